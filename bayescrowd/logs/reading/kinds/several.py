"""Several labels: lists, ticks joined by a separator, or a column for each box."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.files.tables.cells import cell_text
from bayescrowd.files.tables.objects import parsed
from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import GOLD_NAMES
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.notes import Note
from bayescrowd.logs.reading.questions import choice
from bayescrowd.logs.reading.request import Request
from bayescrowd.logs.reading.votes.rows import Gathered
from bayescrowd.logs.votelog import JOINT, NOTHING
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Bools, distinct_rows

# More blanks in a run than this are as likely to be rows that nobody checked.
MAX_BLANKS = 10
MAX_BOXES = 256
_TICKS = "(ticks)"
_ON = ("1", "1.0", "true", "yes", "y", "on", "x", "checked", "selected")
_OFF = ("", "0", "0.0", "false", "no", "n", "off", "unchecked", "not selected")
_NO_BOX = {"", NOTHING, "none of these", "none of the above", "[]", "{}"}


def are_ticks(label: Coded, why_not_classes: labels.NotClasses | None) -> bool:
    """Whether answers that are no classes are made of a few boxes, each of which recurs."""
    if not why_not_classes or len(label.names) > 200 * labels.MOST_ANSWERS:
        return False
    counts = label.counts()
    # 1,2 may be two boxes or one fraction.
    if all(re.fullmatch(r"[+-]?\d+(,\d+)?", name) for name in counts):
        return False
    sets = _sets(counts, ())
    if sets is None or all(len(each) < 2 for each in sets.values()):
        return False
    boxes = Counter(box for name, each in sets.items() for box in each for _ in range(min(counts[name], 2)))
    # In 0,1,1 the parts are the answers of several workers.
    distinct = all(len(set(each)) == len(each) for each in sets.values())
    return (
        distinct and len(boxes) <= MAX_BOXES and 2 * sum(count > 1 for count in boxes.values()) > len(boxes)
    )


def spelled(found: Gathered, notes: list[Note]) -> Gathered:
    answers = found.answers
    scale = found.classes or ()
    given = answers.text["label"]
    label = _joined(given, scale, found.name)
    # A matrix has a blank wherever a worker did not see a task.
    label = label.blanked(given.among(*labels.NOT_GIVEN) | (~given.filled & found.matrix))
    boxes = boxes_of(label, scale)
    if not 0 < len(boxes) <= MAX_BOXES:
        raise InputError(
            f"{found.name} has ticks in {len(boxes):,} boxes, and several labels need from 1 to {MAX_BOXES}"
        )
    empty = counted(np.count_nonzero(label.among(NOTHING) & answers.text["worker"].filled), "answer")
    notes.append(
        f"Took the answers as several labels, in the boxes {listed(boxes, 12)}; {empty} ticked nothing."
    )
    return replace(found, answers=answers.with_text(label=label), classes=None, scale=scale)


def boxes_of(label: Coded, listed_boxes: Sequence[str]) -> list[str]:
    return sorted({*listed_boxes, *(box for name in label.counts() for box in name.split(JOINT))} - {NOTHING})


def gold(label: Coded, boxes: Sequence[str], source: str) -> Coded:
    return _joined(label, boxes, f"the gold in {source}").blanked(label.among("", "?", *labels.NOT_GIVEN))


def unticked(filled: Bools) -> tuple[Bools, int]:
    """A check's blank rows above its last answer, which say that nothing is to be ticked; and their longest run."""
    gaps = np.diff(np.flatnonzero(filled), prepend=-1) - 1
    return ~filled & np.maximum.accumulate(filled[::-1])[::-1], int(gaps.max(initial=0))


def gold_table(sheet: Sheet) -> Sheet:
    """A blank is gold with nothing ticked, unless it is in a review, or below the last answer of a check."""
    if not (column := sheet.find(*GOLD_NAMES, "label", "answer")) or sheet.find("suggested"):
        return sheet
    cells = sheet[column]
    blank, run = unticked(cells.filled) if column == "gold" else (~cells.filled, 0)
    if run > MAX_BLANKS:
        raise sheet.error(
            f"{run:,} rows in a run are blank above an answer, and may not have been checked: "
            "write none where nothing is to be ticked, and delete the rows that you skipped"
        )
    return sheet.with_columns({column: cells.where(~blank, Coded.constant(NOTHING, len(cells)))})


def _joined(label: Coded, boxes: Sequence[str], source: str) -> Coded:
    """Each answer as its boxes in order, joined. Spellings of a box are those of a class."""
    counts = label.counts()
    if (sets := _sets(counts, boxes)) is None:
        raise InputError(f"{source} holds spans or shapes, but several labels are ticks among boxes")
    written = Counter[str]()
    for name, each in sets.items():
        written.update(dict.fromkeys(each, counts[name]))
    keys = {box: labels.key(box) for box in written}
    known = {labels.key(box): box for box in boxes} or {
        keys[box]: box for box, _ in written.most_common()[::-1]
    }
    if strange := [box for box in written if keys[box] not in known and keys[box] not in _NO_BOX]:
        raise InputError(
            f"{source} has {listed(strange, 4)}, but the boxes are {listed(boxes)}: correct it, or list every box "
            f"with {option('classes')}"
        )
    named = {box: known[key].replace(JOINT, "/") for box, key in keys.items() if key not in _NO_BOX}
    return label.mapped(
        lambda name: JOINT.join(sorted({named[box] for box in sets.get(name, ()) if box in named})) or NOTHING
    )


def _sets(answers: Collection[str], boxes: Sequence[str]) -> dict[str, list[str]] | None:
    """The boxes in each answer, or None if some answer holds more than names."""
    found = {name: _listed(name) for name in answers}
    plain = [name for name, value in found.items() if not isinstance(value, list | dict)]
    mark = _separator(plain, {*boxes, *plain, *(part.strip() for box in boxes for part in box.split(","))})
    inside = _inside_names([name.split(",") for name in plain], boxes) if mark == "," else set()
    found |= {name: [name] if name in boxes or not mark else _split(name, mark, inside) for name in plain}
    if any(
        isinstance(each, dict) or any(isinstance(box, list | dict) for box in each) for each in found.values()
    ):
        return None
    return {name: [cell_text(box).strip() for box in each] for name, each in found.items()}


def _inside_names(answers: Sequence[list[str]], boxes: Sequence[str]) -> set[tuple[str, ...]]:
    """The parts between which a comma is in a box's name: as in a listed box, or else if they never come apart."""
    split = [[part.strip() for part in parts] for parts in [box.split(",") for box in boxes] or answers]
    uses = Counter(part for parts in split for part in parts)
    joints = Counter(pair for parts in split for pair in pairwise(parts))
    return {pair for pair, count in joints.items() if boxes or 1 < count == uses[pair[0]] == uses[pair[1]]}


def _split(answer: str, mark: str, inside: Collection[tuple[str, ...]]) -> list[str]:
    parts = answer.split(mark)
    boxes = parts[:1]
    for before, part in pairwise(parts):
        boxes.append(boxes.pop() + mark + part if (before.strip(), part.strip()) in inside else part)
    return boxes


def _listed(answer: str) -> Any:
    value = parsed(answer)
    if isinstance(value, dict) and all(isinstance(on, bool) for on in value.values()):
        return [box for box, on in value.items() if on]
    return value["choices"] if isinstance(value, dict) and list(value) == ["choices"] else value


def _separator(answers: Sequence[str], alone: Collection[str]) -> str | None:
    """Bars and semicolons always part boxes. Commas and spaces may be in a name, so some parts must occur alone."""
    for mark in JOINT, ";", ",", "#", "+", " ":
        split = [[part.strip() for part in name.split(mark)] for name in answers if mark in name]
        whole = sum(all(part in alone for part in parts) for parts in split)
        if split and (mark in (JOINT, ";") or 2 * whole > len(split) or (mark == "," and _recur(split))):
            return mark
    return None


def _recur(split: Sequence[Sequence[str]]) -> bool:
    """Whether the parts combine freely, so that there are no more of them than of their combinations."""
    return len({part for parts in split for part in parts}) <= len(split)


def with_boxes(layout: Layout, request: Request) -> tuple[Layout, Request]:
    """Columns that each say whether one box was ticked become one column of ticks."""
    sheet = layout.sheet
    columns = list(
        choice.named(layout, request.label, "label").columns.values() if request.label else layout.answers
    )
    if len(columns) < 2 or not layout.worker or not all(_is_box(sheet[column]) for column in columns):
        return layout, request
    if any(
        len(sheet[column].counts()) == 1 and not sheet[column].among(*_ON, *_OFF).all() for column in columns
    ):
        # As in a survey, whose cell repeats the box's name.
        names = [next(iter(sheet[column].counts()), column) for column in columns]
    else:
        shared = re.sub(r"[^\W_]*$", "", os.path.commonprefix(columns))  # noqa: RUF071
        names = [column.removeprefix(shared) for column in columns]
    sets, codes = distinct_rows(np.array([~sheet[column].among(*_OFF) for column in columns]).T)
    ticks = Coded.merged(codes, [cell_text(pd.Index(names)[row].tolist()) for row in sets])
    extras = tuple(column for column in layout.extras if column not in columns)
    sheet = sheet.without(*columns).with_columns({_TICKS: ticks})
    layout = replace(layout, sheet=sheet, answers=(_TICKS,), label=None, extras=extras, classes=tuple(names))
    return layout, replace(request, label=(_TICKS,))


def _is_box(cells: Coded) -> bool:
    return bool(cells.among(*_ON, *_OFF).all()) or len(cells.counts()) == 1

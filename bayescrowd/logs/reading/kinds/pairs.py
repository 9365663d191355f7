"""Pairs: two columns of items, and an answer that names the winner or its side."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.files.tables.cells import folded
from bayescrowd.logs.reading.columns import coded, labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import DETAIL, GOLD_NAMES, LABEL_NAMES, TASK_NAMES, WORKER_NAMES
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.notes import Note
from bayescrowd.logs.reading.request import Request
from bayescrowd.logs.reading.votes.gold import Gold
from bayescrowd.logs.reading.votes.rows import Gathered
from bayescrowd.logs.votelog import OUTCOMES, PAIRS
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Bools, Ints

ANONYMOUS = "anonymous"
_SIDES = "left", "right"
_TASK = "(pair)"
_WORKER = "(anonymous)"
_WINNER = "(winner)"
_WINNERS = "winner", "preferred", "preference", "chosen", "better", "selected", *LABEL_NAMES
_ENDINGS = ("left", "right"), ("a", "b"), ("1", "2"), ("first", "second"), ("x", "y")
_TIES = "tie", "tie (bothbad)", "both_bad", "both bad", "draw", "equal", "same", "both", "neither", "="
_ITEMS = re.compile("left|model|system|item")
_UNKNOWN = -1


def with_items(layout: Layout, request: Request) -> Layout:
    """For a platform's export: the layout with `left` and `right` among its inputs, if its answers are about them."""
    if layout.kind_of_answer == PAIRS or request.answers not in (None, PAIRS):
        return layout
    answers = [column for name in request.label or layout.answers if (column := layout.find(name))]
    shown = {name: name for name in layout.extras if name not in answers} | dict(layout.inputs)
    if len(answers) == 1 and (sides := _sides(layout.sheet, shown, answers[0], request)):
        return _with_sides(layout, sides)
    return layout


def table(base: Layout, request: Request) -> Layout | None:
    """For a plain table: its layout with a task, a worker and a label, if it holds pairs."""
    if request.answers not in (None, PAIRS) or len(request.label) > 1:
        return None
    sheet = _with_winner(base.sheet)
    label = base.find(request.label[0]) if request.label else sheet.find(_WINNER, *_WINNERS)
    others = [name for name in sheet.columns if name != label and not name.startswith(DETAIL)]
    shown = {name.removeprefix("input."): name for name in others}
    if not label or not (sides := _sides(sheet, shown, label, request)):
        return None
    worker = base.worker or sheet.find(*WORKER_NAMES)
    if not worker:
        worker = _WORKER
        sheet = sheet.with_columns({_WORKER: Coded.constant(ANONYMOUS, len(sheet))})
    task = (
        base.task
        or tuple(name for name in sheet.find_all(*TASK_NAMES, "prompt_id", "prompt") if name not in sides)[:1]
    )
    notes: tuple[str, ...] = ()
    if not task or worker == _WORKER:
        key = Coded.joined(
            [*(sheet[base.find(name) or name] for name in task), *_in_order(*(sheet[each] for each in sides))]
        )
        task = (_TASK,)
        sheet = sheet.with_columns({_TASK: _numbered(key, sheet[sheet.find(worker) or worker])})
        notes = (
            "Took each pair as a task, and a worker's repeat of it as a further task; "
            f"{option('task')} can name a column of prompts.",
        )
    return replace(
        _with_sides(replace(base, sheet=sheet), sides), task=task, worker=worker, answers=(label,)
    ).with_notes(*notes)


def _with_sides(layout: Layout, sides: tuple[str, str]) -> Layout:
    inputs = {name: column for name, column in layout.inputs.items() if column not in sides}
    extras = tuple(column for column in layout.extras if column not in sides)
    return replace(
        layout,
        inputs=dict(zip(_SIDES, sides, strict=True))
        | {name: column for name, column in inputs.items() if name not in _SIDES},
        extras=extras,
        kind_of_answer=PAIRS,
    )


def _with_winner(sheet: Sheet) -> Sheet:
    """Some tables have a column for each outcome, and some only a winner and a loser."""
    if len(ends := sheet.find_all("winner", "loser")) == 2 and not sheet.find(*_SIDES):
        # The sides are unknown. With the winner always on the left, every worker would seem to lean that way.
        turned = np.random.default_rng(0).random(len(sheet)) < 0.5
        best, worst = (sheet[column] for column in ends)
        return sheet.without(ends[1]).with_columns(
            {"left": worst.where(turned, best), "right": best.where(turned, worst)}
        )
    if len(flags := sheet.find_all("winner_model_a", "winner_tie", "winner_model_b")) < 3:
        return sheet
    won = np.array([sheet[column].among("1", "true") for column in flags])
    winner = Coded.merged(np.where(won.sum(axis=0) == 1, won.argmax(axis=0), 3), [*OUTCOMES, ""])
    return sheet.without(*flags).with_columns({_WINNER: winner})


def _sides(sheet: Sheet, shown: dict[str, str], label: str, request: Request) -> tuple[str, str] | None:
    """Of columns named alike but for their side, those with the fewest values: the systems, and not their outputs."""
    if request.classes and not request.answers:
        return None
    names = {folded(name): column for name, column in shown.items()}
    found = [
        (column, names[other])
        for name, column in names.items()
        for first, second in _ENDINGS
        for other in {
            re.sub(f"{first}(?=(id|name)?$)", second, name),
            re.sub(f"^{first}(?=...)", second, name),
        }
        if other != name and other in names
    ]
    if not found and len(shown) == 2 and (request.answers or sheet[label].among(*OUTCOMES, "").all()):
        found = [(*shown.values(),)]  # type: ignore[list-item]
    for sides in sorted(found, key=lambda each: len(sheet[each[0]].names)):
        left = sheet[sides[0]]
        right = sheet[sides[1]]
        given = sheet[label]
        by_side = given.among(*_SIDES, *_TIES, *(name.lower() for name in sides), "model_a", "model_b")
        # Between option_1 and option_2, the name of one is as likely to be the task's class.
        by_name = (_outcomes(given, left, right, ()) >= 0) & ~by_side & bool(_ITEMS.search(folded(sides[0])))
        fitting = (by_side | by_name).sum() > 0.7 * given.filled.sum() and not given.among(
            *_TIES[1:], ""
        ).all()
        if request.answers or (fitting and (by_name.any() or _recur(left, right))):
            return sides
    return None


def _recur(left: Coded, right: Coded) -> bool:
    """Whether items meet several others, or are a few systems. Otherwise there is nothing to rank."""
    items = len(Coded.concat([left, right]).in_use().names)
    return items == 2 or items < 1.8 * len(Coded.joined(_in_order(left, right)).names)


def _in_order(left: Coded, right: Coded) -> list[Coded]:
    both = Coded.concat([left, right]).in_order()
    return [Coded(codes, both.names) for codes in np.sort(both.codes.reshape(2, -1), axis=0)]


def _numbered(key: Coded, worker: Coded) -> Coded:
    """With #2 on the second of a worker's rows for one key, and so on."""
    keys = coded.pairs(key.codes, worker.codes)
    again = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    if not again.any():
        return key
    codes, distinct = coded.ranked(coded.pairs(key.codes, again))
    own, number = np.divmod(distinct, again.max() + 1)
    suffix = pd.Index(["", *(f"#{each + 2}" for each in range(again.max()))])
    return Coded(codes, Coded.of(pd.Series(key.index()[own] + suffix[number])).names)


def _outcomes(label: Coded, left: Coded, right: Coded, endings: Iterable[tuple[str, str]]) -> Ints:
    """0 for left, 1 for a tie, 2 for right. An item's own name comes before any word for a side."""
    left_words, right_words = zip(_SIDES, *endings, strict=True)
    words = (
        label.mapped(lambda name: str(labels.key(name))) if len(label.names) < labels.MOST_CLASSES else label
    )
    marks = [
        label.filled & (label.places_in(left.names) == left.codes),
        label.filled & (label.places_in(right.names) == right.codes),
        words.among(*left_words),
        words.among(*right_words),
        words.among(*_TIES),
    ]
    return np.select(marks, [0, 2, 0, 2, 1], _UNKNOWN)


def _read(label: Coded, left: Coded, right: Coded, source: str) -> Ints:
    stems = ["", *(word + gap for word in ("model", "item", "system", "response", "option") for gap in "_ ")]
    endings = [(stem + first, stem + second) for stem in stems for first, second in _ENDINGS[:4]]
    outcome = _outcomes(label, left, right, [*endings, ("a>b", "b>a"), ("a>>b", "b>>a")])
    outcome[label.among("a=b")] = 1
    if (
        strange := (outcome == _UNKNOWN) & ~label.among("", "n/a", "?", *labels.EMPTY, *labels.NOT_GIVEN)
    ).any():
        raise InputError(
            f"{source} has {listed(label[strange].counts(), 4)}, but the answer to a pair is one of its two items, "
            f"left, right or tie; an answer that is no vote can be named with {option('missing')}"
        )
    return outcome


def spelled(found: Gathered, notes: list[Note]) -> Gathered:
    """Each task has one pair, the way round that most of its workers saw it, and the labels are about that."""
    answers = found.answers
    if not set(_SIDES) <= set(answers.inputs):
        raise InputError(
            f"{found.name} has no two columns of items, such as left and right, or model_a and model_b"
        )
    left, right = (answers.inputs[name] for name in _SIDES)
    outcome = _read(answers.text["label"], left, right, found.name)
    (first, second) = _in_order(left, right)
    task = answers.text["task"]
    if first.varies_within(task.codes) or second.varies_within(task.codes):
        task = Coded.joined([task, first, second]).blanked(~task.filled)
    backward = left.places_in(first.names) != first.codes
    turned: Bools = (2 * np.bincount(task.codes, backward, len(task.names)) > task.tally)[task.codes]
    swapped = backward != turned
    sides = {"left": second.where(turned, first), "right": first.where(turned, second)}
    label = Coded.merged(np.where(outcome < 0, 3, np.where(swapped, 2 - outcome, outcome)), [*OUTCOMES, ""])
    answers = answers.with_text(task=task, label=label).with_values(swapped=swapped)
    if "gold" in answers.text:
        answers = answers.with_text(
            gold=_by_name(answers.text["gold"], left, right, f"the gold in {found.name}")
        )
    unusable = (first.codes == second.codes) | ~left.filled | ~right.filled
    if lost := np.count_nonzero(unusable & label.filled):
        notes.append(f"Left out {counted(lost, 'answer')} without two different items.")
    notes.append("Took the answers as comparisons of pairs.")
    answers = replace(
        answers, inputs=sides | {name: each for name, each in answers.inputs.items() if name not in sides}
    )
    return replace(found, answers=answers.only(~unusable), classes=None)


def _by_name(label: Coded, left: Coded, right: Coded, source: str) -> Coded:
    """Gold names its winner, so that it holds whichever way round the pair is."""
    outcome = _read(label, left, right, source)
    return left.where(outcome == 0, right.where(outcome == 2, Coded.merged((outcome == 1) * 1, ["", "tie"])))


def gold_table(sheet: Sheet) -> Sheet:
    column = sheet.find(*GOLD_NAMES, *_WINNERS)
    sides = sheet.find_all(*_SIDES) or sheet.find_all("model_a", "model_b")
    if not column or len(sides) < 2:
        return sheet
    left, right = (sheet[each] for each in sides)
    gold = _by_name(sheet[column], left, right, f"the gold in {sheet.name}")
    name = column if sheet.find(*GOLD_NAMES, "label") else "gold"
    sheet = sheet.without(*sides).with_columns({name: gold, "left": left, "right": right})
    if sheet.find("task"):
        return sheet
    return Sheet.concat([sheet, sheet.with_columns({"left": right, "right": left})])


def gold(source: Gold, inputs: pd.DataFrame) -> Gold:
    left, right = (Coded.of(inputs[name])[source.task] for name in _SIDES)
    outcome = _read(source.label, left, right, f"the gold in {source.source}")
    return replace(source, label=Coded.merged(outcome % 4, [*OUTCOMES, ""]))

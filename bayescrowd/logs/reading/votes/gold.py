"""Known labels, from the log's own columns and from files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.files.tables.cells import folded, numbers
from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import GOLD_NAMES, TASK_NAMES
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.notes import Fact, Note
from bayescrowd.logs.reading.reading import class_list
from bayescrowd.logs.votelog import NO_GOLD
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Floats, Ints

# What people put where there is no gold. Any of them can still be a class.
_PLACEHOLDERS = ("", "n/a", "none", "-", "?", "-1", "-1.0", *labels.EMPTY, *labels.NOT_GIVEN)
_ELSEWHERE = -1


@dataclass(frozen=True, eq=False)
class Gold:
    """Rows of gold from one source."""

    source: str
    task: Ints
    """Each row's task in the log."""
    label: Coded
    weight: Floats
    """Each row's sampling weight, or 0 if it is no part of a random sample."""
    elsewhere: int
    """How many of the source's tasks are not in the log."""
    in_log: bool = False
    """Whether the source is a column of the log."""


def from_table(sheet: Sheet, tasks: pa.Array, inputs: pd.DataFrame, keys: Sequence[str]) -> Gold:
    """Gold from a table that names tasks as the log does, by the log's key columns, or by an input."""
    column = sheet.find(*GOLD_NAMES, "label", "answer")
    if column is None and len(sheet.columns) == 2 and (key := sheet.find(*TASK_NAMES, *keys)):
        (column,) = set(sheet.columns) - {key}
    if column is None:
        raise sheet.error(
            f"no column of gold among {listed(sheet.columns)}; name it gold, and the task's column task"
        )
    if column == sheet.find("label") and sheet.find("confidence", "score_low") and sheet.find("votes"):
        raise sheet.error(
            "its labels are a model's estimates, which as gold would only confirm themselves: "
            "put the labels that you have checked in a column named gold"
        )
    filled = sheet[column].filled
    if not filled.any():
        raise sheet.error(f"the column {column!r} is empty: fill in the labels that you know")
    first = None
    for theirs, ours in _ways_to_match(sheet, column, tasks, inputs, keys):
        first = first or (theirs[filled].at(0), ours.at(0))
        found = _matched(
            sheet.name, theirs[filled], sheet[column][filled], sampling_weights(sheet)[filled], ours
        )
        if len(found.task):
            return found
    if first is None:
        raise sheet.error(f"no task column among {listed(sheet.columns)}; name it task")
    raise sheet.error(
        f"the gold matches no task: its tasks are named like {listed(first[:1])}, "
        f"and those with votes like {listed(first[1:])}. Give them the same names"
    )


def sampling_weights(sheet: Sheet) -> Floats:
    """Each row's weight in a random sample. The tasks of a review are the hardest, and so are no sample."""
    weights = np.full(
        len(sheet), 0.0 if sheet.find("suggested") and sheet.find("confidence", "interval_width") else 1.0
    )
    if column := sheet.find("sampling_weight"):
        weights = np.nan_to_num(numbers(sheet.table, column, sheet.name))
        if (weights < 0).any():
            raise sheet.error(f"row {weights.argmin() + 1} below the header has a sampling weight below zero")
    if column := sheet.find("selection"):
        weights[sheet[column].among("review")] = 0
    return weights


def _ways_to_match(
    sheet: Sheet, label: str, tasks: pa.Array, inputs: pd.DataFrame, keys: Sequence[str]
) -> Iterator[tuple[Coded, Coded]]:
    """Pairs of what identifies a task in the table and in the log, the likeliest first."""
    named = Coded(np.arange(len(tasks)), tasks)
    if sheet.columns[0] == "task" and label == "gold":
        # In check.csv and review.csv the other columns are inputs, whatever they are called.
        yield sheet["task"], named
    if (columns := sheet.find_all(*keys)) and len(columns) == len(keys):
        yield Coded.joined([sheet[column] for column in columns]), named
    own = sheet.find_all(*TASK_NAMES, "id", "index")
    yield from ((sheet[column], named) for column in own if column != label)
    shown = {folded(name): name for name in inputs}
    shared = {
        column: shown[name]
        for column in sheet.columns
        if column != label and (name := folded(column).removeprefix("input.")) in shown
    }
    if shared and not sheet.find("task"):
        yield (
            Coded.joined([sheet[column] for column in shared]),
            Coded.joined([Coded.of(inputs[name]) for name in shared.values()]),
        )


def places_among(theirs: Coded, names: pa.Array) -> Ints:
    """Also for ids that lost their leading zeros in a spreadsheet, where that leaves no doubt."""
    places = theirs.places_in(names)
    if (places != _ELSEWHERE).all():
        return places
    bare = pc.replace_substring_regex(names, r"^0+(\d+)$", r"\1")
    if bare.equals(names) or len(bare.unique()) < len(names):
        return places
    return np.where(places == _ELSEWHERE, theirs.places_in(bare), places)


def _matched(source: str, theirs: Coded, label: Coded, weight: Floats, ours: Coded) -> Gold:
    places = places_among(theirs, ours.names)
    known = (places != _ELSEWHERE) & theirs.filled
    rows = pd.DataFrame({"key": places[known], "label": label.codes[known], "weight": weight[known]})
    found = rows.merge(pd.DataFrame({"key": ours.codes, "task": np.arange(len(ours))}))
    return Gold(
        source,
        found["task"].to_numpy(),
        Coded(found["label"].to_numpy(), label.names),
        found["weight"].to_numpy(),
        len(np.unique(theirs.codes[~known])),
    )


def from_column(source: str, task: Coded, label: Coded, weight: Floats, tasks: pa.Array) -> Gold:
    filled = label.filled
    places = task[filled].places_in(tasks)
    known = places != _ELSEWHERE
    return Gold(
        source,
        places[known],
        label[filled][known],
        weight[filled][known],
        len(np.unique(task.codes[filled][~known])),
        in_log=True,
    )


def settled(
    sources: Sequence[Gold], tasks: pd.Index, classes: Sequence[str], notes: list[Note]
) -> tuple[Ints, Floats]:
    """One known label for each task, or NO_GOLD; and its sampling weight, the largest that a source gives."""
    weight = np.full(len(tasks), -1.0)
    rows = pd.DataFrame({"task": [], "label": [], "source": []}, dtype=int)
    for place, each in enumerate(sources):
        found = _by_class(each, classes)
        np.maximum.at(weight, found["task"], found.pop("weight"))
        found = found.drop_duplicates()
        rows = pd.concat([rows, found.assign(source=place)]).drop_duplicates(["task", "label"])
        _check_agreed(rows, sources, tasks, classes)
        notes.append(taken(each.source, len(found), len(tasks), each.elsewhere))
    gold = np.full(len(tasks), NO_GOLD, np.int32)
    gold[rows["task"]] = rows["label"]
    return gold, np.abs(weight)


def taken(source: str, found: int, tasks: int, elsewhere: int) -> Fact:
    """That a source has gold for `found` of the `tasks`, and for some that are `elsewhere`."""
    return Fact(_taken, (found, tasks, elsewhere), (source,))


def _taken(source: str, found: int, tasks: int, elsewhere: int) -> str:
    if not (found or elsewhere):
        return ""
    rest = f"; it also has gold for {counted(elsewhere, 'task')} without votes" if elsewhere else ""
    return f"Took gold for {found:,} of {counted(tasks, 'task')} from {source}{rest}."


def _by_class(gold: Gold, classes: Sequence[str]) -> pd.DataFrame:
    codes = labels.class_codes(gold.label, classes)
    known = codes != labels.UNKNOWN
    _check_classes(gold, gold.label[~known & ~gold.label.among(*_PLACEHOLDERS)], classes)
    return pd.DataFrame({"task": gold.task[known], "label": codes[known], "weight": gold.weight[known]})


def _check_agreed(
    rows: pd.DataFrame, sources: Sequence[Gold], tasks: pd.Index, classes: Sequence[str]
) -> None:
    clashes = rows[rows.duplicated("task", keep=False)].sort_values(["task", "source", "label"])
    if len(clashes):
        both = [f"{classes[row.label]!r} in {sources[row.source].source}" for row in clashes[:2].itertuples()]
        raise InputError(
            f"the gold conflicts on {counted(clashes['task'].nunique(), 'task')}: "
            f"{listed([tasks[clashes['task'].iloc[0]]])} is {' and '.join(both)}"
        )


def _check_classes(gold: Gold, strange: Coded, classes: Sequence[str]) -> None:
    if names := sorted(strange.counts()):
        quoted = class_list([*classes, *names])
        cure = quoted if len(quoted) < 100 else "A,B,C"
        raise InputError(
            f"the gold in {gold.source} has {listed(names, 4)}, but the classes are {listed(classes)}: "
            f"correct the gold, or add a class that nobody chose with {option('classes', cure)}"
            + (f"; if it is not gold, add {option('gold', 'none')}" if gold.in_log else "")
        )

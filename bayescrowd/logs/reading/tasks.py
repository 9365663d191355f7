"""A table of tasks beside the votes. It gives them inputs, and may hold tasks that have no vote yet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.files.tables.cells import as_text, folded
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import INPUT, TASK_NAMES
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.votes.gold import places_among
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Ints

# Results and votes.csv put inputs beside columns of these names, so such an input gets a prefix.
_RESERVED = {"task", "worker", "label", "gold", "suggested", "confidence", "votes", "flag", "bonus"}
_RESERVED |= {"selection", "samplingweight"}


class Joined(NamedTuple):
    tasks: pa.Array
    """Those with votes, and then the table's others in its order."""
    inputs: pd.DataFrame
    note: str


def input_name(name: str) -> str:
    return f"input_{name}" if folded(name) in _RESERVED or name.startswith("p_") else name


def joined(
    sheet: Sheet, tasks: pa.Array, inputs: pd.DataFrame, keys: Sequence[str], grow: bool = True
) -> Joined:
    """`keys` are the columns that name a task in the log. Unless it may `grow`, the log gets no further task."""
    if not len(sheet):
        raise sheet.error("it has no rows")
    own, names, place = _matched(sheet, tasks, keys)
    first = np.unique(names.codes, return_index=True)[1]
    _check_once(sheet, names, first)
    first = np.sort(first[names.filled[first]])
    known = first[place[first] >= 0]
    new = first[(place[first] < 0) & grow]
    row = np.concatenate([np.full(len(tasks), -1), new])
    row[place[known]] = known
    table = (
        sheet.table.drop(columns=own if len(own) == 1 else [])
        .apply(as_text)
        .reindex(row)
        .reset_index(drop=True)
    )
    table = table.rename(
        columns=lambda name: input_name(name[len(INPUT) :] if name.lower().startswith(INPUT) else name)
    )
    before = inputs.reindex(table.index)
    columns = {
        name: table[name].fillna(before.get(name, "")) if name in table else before[name] for name in before
    }
    both = pd.DataFrame(columns | {name: table[name] for name in table if name not in columns}, table.index)
    note = f"Took inputs for {len(known):,} of {counted(len(tasks), 'task')} from {sheet.name}"
    note += f", and {counted(len(new), 'task')} with no vote." if len(new) else "."
    return Joined(pa.concat_arrays([tasks, names.names.take(names.codes[new])]), both.fillna(""), note)


def _matched(sheet: Sheet, tasks: pa.Array, keys: Sequence[str]) -> tuple[list[str], Coded, Ints]:
    """The columns that name the tasks, those names, and the place of each among the log's tasks."""
    ways = [[column] for column in sheet.find_all(*TASK_NAMES, "id", "index")]
    if (columns := sheet.find_all(*keys)) and len(columns) == len(keys):
        ways.insert(0, columns)
    if not ways:
        raise sheet.error(f"no task column among {listed(sheet.columns)}; name it task")
    for columns in ways:
        names = Coded.joined([sheet[column] for column in columns])
        place = places_among(names, tasks)
        if (place >= 0).any() or not len(tasks):
            return columns, names, place
    raise sheet.error(
        f"it matches no task: its tasks are named like {listed(sheet.table[ways[0][0]][:1])}, and those with votes "
        f"like {listed(tasks[:1].to_pylist())}"
    )


def _check_once(sheet: Sheet, names: Coded, first: Ints) -> None:
    if len(first) == len(names):
        return
    distinct = ~sheet.table.duplicated().to_numpy() & names.filled
    if (again := pd.Series(names.codes[distinct]).duplicated().to_numpy()).any():
        raise sheet.error(
            f"the task {listed([names[distinct].at(again.argmax())])} has several rows that differ: keep one a task"
        )

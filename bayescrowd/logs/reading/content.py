"""The inputs that serve as evidence, as text or as numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.files.tables import Table, as_text, find_column, named_table, needed_column
from bayescrowd.files.tables.cells import folded
from bayescrowd.logs.reading.columns import patterns
from bayescrowd.logs.reading.columns.names import GOLD_NAMES, INPUT, LABEL_NAMES, TASK_NAMES
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.reading import NONE, several
from bayescrowd.logs.reading.tasks import input_name, joined
from bayescrowd.logs.reading.votes.details import as_numbers
from bayescrowd.logs.votelog import NO_GOLD, PAIRS, VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed

# More numbers than this are nothing that a person reads, so they are left out of the tables that show inputs.
MOST_SHOWN = 20
# A column is one of numbers if this share of its cells are.
MOSTLY = 0.9
# The numbers of a list in the column `embedding` are `embedding[0]`, `embedding[1]` and so on.
_PLACE = r"\[\d+\]$"
_ANSWERS = {folded(input_name(name)) for name in (*GOLD_NAMES, LABEL_NAMES[0])}


def with_content(log: VoteLog, names: Sequence[str]) -> VoteLog:
    """The log with the inputs of those names or patterns as its content."""
    if not names or tuple(names) == (NONE,):
        return log
    columns = list(
        dict.fromkeys(column for name in names for column in columns_named(log.inputs, name, "content"))
    )
    parts = {column: _typed(log.inputs[column]) for column in columns}
    numbers = [column for column, part in parts.items() if part.dtypes.iloc[0] != "str"]
    content = pd.concat(parts.values(), axis=1)
    hidden = numbers if content.select_dtypes("number").shape[1] > MOST_SHOWN else []
    shown = log.inputs.drop(columns=hidden)
    return _with_table(replace(log, inputs=shown if len(shown.columns) else pd.DataFrame()), content)


def _with_table(log: VoteLog, content: pd.DataFrame) -> VoteLog:
    """The same, from a frame with a row for each task."""
    if log.answers == PAIRS:
        raise InputError(
            f"{option('content')} is for classes, ratings and several labels, and these answers are pairs"
        )
    numbers = content.select_dtypes("number")
    texts = content.columns.difference(numbers.columns, sort=False)
    kinds = [f"text in {listed(texts, 4)}"] * bool(len(texts))
    kinds += [f"{counted(numbers.shape[1], 'number')} a task"] * bool(numbers.shape[1])
    return replace(log, content=content, notes=(*log.notes, f"Took as content: {' and '.join(kinds)}."))


def is_named(content: Any) -> bool:
    """Whether it names inputs, rather than giving values."""
    return all(isinstance(each, str) for each in several(content))


class Values(NamedTuple):
    """Content that is given as an array or a frame."""

    content: pd.DataFrame
    tasks: pd.Index | None
    """Those of its rows; None for the log's own."""
    table: Table | None
    """The table of tasks to read."""

    @staticmethod
    def of(values: Any, inputs: Table | None) -> "Values":
        frame = pd.DataFrame(values).rename(columns=str)
        table = None if inputs is None else named_table(inputs, "the inputs frame")[0]
        if column := find_column(frame, "task"):
            tasks = frame.pop(column)
        elif isinstance(values, pd.DataFrame | pd.Series) and (
            table is None or not values.index.equals(table.index)
        ):
            tasks = frame.index.to_series()
        else:
            tasks = (
                None
                if table is None
                else table[needed_column(table, "the table of tasks", *TASK_NAMES, "id")]
            )
        if tasks is None:
            return Values(_typed_frame(frame), None, None)
        names = pd.Index(as_text(tasks))
        return Values(_typed_frame(frame), names, names.to_frame(False, "task") if table is None else table)

    def given_to(self, log: VoteLog) -> VoteLog:
        tasks = log.tasks if self.tasks is None else self.tasks
        if len(tasks) != len(self.content) or tasks.has_duplicates:
            raise InputError(
                f"{option('content')} has {counted(len(self.content), 'row')}, and needs one for each of "
                f"{counted(tasks.nunique(), 'task')}"
            )
        if not tasks.isin(log.tasks).any():
            raise InputError(f"{option('content')} matches no task: give it a column named task")
        rows = self.content.set_axis(tasks).reindex(log.tasks).reset_index(drop=True)
        return _with_table(log, rows.fillna(dict.fromkeys(rows.select_dtypes(exclude="number"), "")))


def _typed_frame(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.reset_index(drop=True)
    numbers = frame.select_dtypes("number").astype(np.float32)
    others = [_typed(as_text(cells).rename(name)) for name, cells in frame.items() if name not in numbers]
    return pd.concat([*others, numbers.where(np.isfinite(numbers))], axis=1)


def content_named(log: VoteLog, columns: Sequence[str]) -> pd.DataFrame:
    """The content that a fit learned from, for the tasks of any log that has it or has those inputs."""
    content = log.content
    inputs = pd.Index(columns).str.replace(_PLACE, "", regex=True).unique()
    if not set(columns) <= set(content) and inputs.isin(log.inputs).all():
        content = with_content(log, list(inputs)).content
    if lacking := [name for name in columns if name not in content]:
        raise lacking_content(lacking)
    return content


def lacking_content(names: Sequence[str]) -> InputError:
    return InputError(
        f"the fit uses {listed(names, 3)} as content, which these tasks lack: give a table of them with "
        f"{option('inputs')}, or use the votes alone with {option('content', NONE)}"
    )


def columns_named(inputs: pd.DataFrame, name: str, keyword: str) -> list[str]:
    """A pattern passes over the right answers, which would pass for a very good predictor."""
    bare = name[len(INPUT) :] if name.lower().startswith(INPUT) else name
    if column := find_column(inputs, bare, input_name(bare)):
        return [column]
    if found := [each for each in patterns.matches(bare, inputs).values() if folded(each) not in _ANSWERS]:
        return found
    cure = f"they have no inputs: give a table of them with {option('inputs')}"
    raise InputError(
        f"{option(keyword, name)} is no input of the tasks: {f'theirs are {listed(inputs)}' if inputs.size else cure}"
    )


def _typed(cells: pd.Series) -> pd.DataFrame:
    texts = pa.chunked_array(pa.array(cells)).combine_chunks()
    if (numbers := as_numbers(texts)) is not None:
        return pd.DataFrame({cells.name: numbers.astype(np.float32)})
    if (numbers := _mostly_numbers(cells)) is not None:
        return numbers.to_frame()
    lists = _lists(texts, str(cells.name))
    return cells.to_frame() if lists is None else lists


def _mostly_numbers(cells: pd.Series) -> pd.Series | None:
    """A few other cells, such as a spreadsheet's errors, count as blank."""
    if pd.to_numeric(cells[cells != ""][:1000], errors="coerce").notna().mean() < MOSTLY:
        return None
    numbers = pd.to_numeric(cells, errors="coerce").astype(np.float32)
    return numbers.where(np.isfinite(numbers)) if not cells.str.match(r"0\d").any() else None


def _lists(texts: pa.Array, name: str) -> pd.DataFrame | None:
    """Cells such as [0.1, 0.2], or None if they are other text."""
    filled = pc.not_equal(texts, "")
    given = texts.filter(filled)
    if not pc.all(pc.match_substring_regex(given, r"^\[[-+\d.eE,\s]+\]$")).as_py():
        return None
    parts = pc.ascii_split_whitespace(pc.ascii_trim(pc.replace_substring(given, ",", " "), "[] \n"))
    lengths = pc.list_value_length(parts).to_numpy()
    numbers = as_numbers(parts.flatten())
    if numbers is None or np.ptp(lengths):
        raise InputError(f"the lists in {name!r} must all be numbers, and as many in each")
    values = np.full((len(texts), lengths[0]), np.nan, np.float32)
    values[np.asarray(filled)] = numbers.reshape(len(given), -1)
    return pd.DataFrame(values, columns=[f"{name}[{place}]" for place in range(lengths[0])])


def with_given(log: VoteLog, content: Any) -> VoteLog:
    """With content as `read` takes it."""
    return (
        with_content(log, several(content)) if is_named(content) else Values.of(content, None).given_to(log)
    )


def unvoted_log(like: VoteLog, inputs: Table, content: Any = None) -> VoteLog:
    """A table of tasks as a log with no vote, and with the workers and classes of another."""
    sheet = Sheet(*named_table(inputs, "the inputs frame"))
    keys = like.reading.task if like.reading else ()
    names, shown, _ = joined(sheet, pa.array([], pa.large_string()), pd.DataFrame(), keys)
    log = replace(
        like.keep_tasks(np.zeros(len(like.tasks), bool)),
        tasks=pd.Index(names, dtype="str"),
        gold=np.full(len(names), NO_GOLD, np.int32),
        control=np.zeros(len(names), bool),
        inputs=shown,
        content=pd.DataFrame(),
    )
    return (
        with_content(log, several(content)) if is_named(content) else Values.of(content, inputs).given_to(log)
    )

"""A table being read, and what a format says about its columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import pandas as pd

from bayescrowd.files.tables import as_text, find_column
from bayescrowd.files.tables.cells import folded
from bayescrowd.logs.reading.columns import patterns
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.notes import Note
from bayescrowd.logs.reading.reading import Options
from bayescrowd.logs.reading.request import ChoiceError, NoColumnError
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Bools, Ints

IF_TASKS = ". If these are tasks that have no votes yet, `bayescrowd serve` collects them"


class Sheet:
    """A table and its name for messages. Each column is coded once, when first needed."""

    def __init__(
        self,
        table: pd.DataFrame,
        name: str,
        paths: Coded | None = None,
        short_names: Mapping[str, str] | None = None,
    ) -> None:
        self.table = table
        self.name = name
        self._paths = paths
        self.short_names = short_names or {}
        """For the path of each file in the whole read, what tells it from the others."""
        self.columns: list[str] = list(table.columns)
        self._coded: dict[str, Coded] = {}
        self._spellings = set(map(folded, self.columns))

    @property
    def paths(self) -> Coded:
        """The file that each row came from."""
        return Coded.constant(self.name, len(self)) if self._paths is None else self._paths

    @property
    def files(self) -> Coded:
        """The same, by short name."""
        return self.paths.mapped(lambda path: self.short_names.get(path, path))

    def row_numbers(self, apart: bool) -> Coded:
        """Each row's number in its file, from 1. If rows of several files are kept `apart`, with the file's name."""
        number = Coded.of(pd.Series(self.paths.codes).groupby(self.paths.codes).cumcount() + 1)
        return Coded.joined([self.files, number]) if apart and len(self.short_names) > 1 else number

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> Coded:
        if column not in self._coded:
            self._coded[column] = Coded.of(self.table[column])
        return self._coded[column]

    def find(self, *names: str) -> str | None:
        """The column that has the first of these names, in any letter case."""
        return next(iter(self.find_all(*names)), None)

    def find_all(self, *names: str) -> list[str]:
        try:
            found = [find_column(self.table, name) for name in names if folded(name) in self._spellings]
        except InputError as error:
            raise self.error(str(error)) from None
        return list(dict.fromkeys(column for column in found if column))

    def prefixed(self, prefix: str) -> dict[str, str]:
        """The columns that start with a prefix, by the rest of their name."""
        start = re.compile(re.escape(prefix), re.IGNORECASE)
        return {column[found.end() :]: column for column in self.columns if (found := start.match(column))}

    def with_columns(self, columns: Mapping[str, pd.Series | Coded] | pd.DataFrame) -> "Sheet":
        if not len(columns.keys()):
            return self
        given = dict(columns.items())
        added = {name: each.series() if isinstance(each, Coded) else each for name, each in given.items()}
        sheet = self._like(pd.DataFrame(dict(self.table.items()) | added, copy=False))
        sheet._coded = {name: each for name, each in (self._coded | given).items() if isinstance(each, Coded)}
        return sheet

    def with_gold_rows(self, rows: Bools, worker: str, golds: Mapping[str, str]) -> "Sheet":
        """With these rows' answers moved to each answer column's column of gold, so that they are no votes."""
        moved = {gold: self[name].blanked(~rows) for name, gold in golds.items()}
        return self.with_columns(moved | {name: self[name].blanked(rows) for name in (worker, *golds)})

    def without(self, *columns: str | None) -> "Sheet":
        return self._like(self.table.drop(columns=list(columns), errors="ignore"))

    def take(self, rows: Ints | Bools) -> "Sheet":
        """Some of the rows, each as often as it is named."""
        table = self.table.iloc[rows].reset_index(drop=True)
        return Sheet(table, self.name, self.paths[rows], self.short_names)

    def _like(self, table: pd.DataFrame) -> "Sheet":
        return Sheet(table, self.name, self._paths, self.short_names)

    @staticmethod
    def concat(sheets: Sequence["Sheet"]) -> "Sheet":
        """One table of text, with blanks where a file lacks a column."""
        tables = [
            sheet.table if (sheet.table.dtypes == "str").all() else sheet.table.apply(as_text)
            for sheet in sheets
        ]
        table = pd.concat(tables, ignore_index=True).fillna("")
        paths = Coded.concat([sheet.paths for sheet in sheets])
        return Sheet(table, joint_name([sheet.name for sheet in sheets]), paths, sheets[0].short_names)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.name}: {cause}")

    def lacks(self, what: str, keyword: str, readings: Sequence[Options] = ()) -> ChoiceError:
        doubt = f"{self.name}: no {what} among {listed(self.columns, 12)}"
        cure = f"name the column with {option(keyword)}"
        return ChoiceError(doubt, readings, cure + IF_TASKS * (keyword == "worker"))


def joint_name(names: Sequence[str]) -> str:
    return " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1:,} more"


@dataclass(frozen=True)
class Layout:
    """The columns that a format gives each role, unless the user says otherwise."""

    sheet: Sheet
    format: str
    """The format in words, as in "an MTurk batch"."""
    task: tuple[str, ...] = ()
    """Empty if each answer column is a task."""
    worker: str | None = None
    """None if each answer column is a worker."""
    answers: tuple[str, ...] = ()
    """The columns that may hold votes."""
    label: str | None = None
    """The pattern that picks them, if the format has one."""
    distinct: bool = False
    """Whether each of them is a question of its own, even if their names differ only in a number."""
    clicked: bool = False
    """Whether answers are a form's options, so that N/A is one that somebody chose."""
    unnamed: bool = False
    """Whether nothing but the table's shape shows that its columns are workers."""
    spare_worker: str | None = None
    """The column that names a worker whose own id was not filled in."""
    asks_id: tuple[str, ...] = ()
    """Columns in which a survey asks who the worker is."""
    zone: str | None = None
    """The time zone of times that name none."""
    settled: bool = False
    """Whether all the answer columns hold votes."""
    passed_over: tuple[str, ...] = ()
    """Columns beside settled answers that were found not to hold votes."""
    prefixes: tuple[str, ...] = ()
    """What goes before the names of answers and inputs; users may leave it out."""
    inputs: Mapping[str, str] = field(default_factory=dict)
    """The columns that workers were shown, by the name to give each."""
    extras: tuple[str, ...] = ()
    """Columns that are inputs if they are the same throughout each task."""
    long: bool = False
    """Whether this is a user's own table with task and worker columns, whose other extras are details of the votes."""
    details: Mapping[str, str] = field(default_factory=dict)
    """The columns that are marked as such details, by the name to give each."""
    golds: Mapping[str, str] = field(default_factory=dict)
    """For an answer column, the column of gold that the platform keeps beside it."""
    planted: bool = False
    """Whether the platform's gold is on control questions."""
    time: str | None = None
    started: str | None = None
    month_first: bool = False
    """Whether dates such as 3/4/2020 are known to start with the month."""
    seconds: str | None = None
    status: str | None = None
    pay: str | None = None
    currency: str | None = None
    assignment: str | None = None
    page: str | None = None
    """Rows with one value here were shown the same questions together, which share their time and pay."""
    control: str | None = None
    kind_of_worker: str | None = None
    family: str | None = None
    sampling_weight: str | None = None
    keep_rejected: str | None = None
    classes: tuple[str, ...] | None = None
    kind_of_answer: str | None = None
    items: tuple[str, ...] = ()
    """The two columns, or patterns, of a pair's items."""
    rated: tuple[str, ...] = ()
    """The answer columns that the file says are ratings."""
    notes: tuple[Note, ...] = ()

    def find(self, name: str) -> str | None:
        """The column that a user means by a name."""
        if name in self.sheet.table:
            return name
        return self.sheet.find(name, *(prefix + name for prefix in self.prefixes))

    def matching(self, name: str, reserved: Collection[str] = ()) -> dict[str, str]:
        """The column that a name means, under ""; or those of a pattern, by what its `*` stands for."""
        if column := self.find(name):
            return {"": column}
        # Answers first: a group of buttons then counts once, and not again for each of them.
        for prefix, columns in product((*self.prefixes, ""), (self.answers, self.sheet.columns)):
            if found := patterns.matches(prefix + name, [each for each in columns if each not in reserved]):
                return found
        return {}

    def needed(self, name: str, keyword: str, reserved: Collection[str] = ()) -> dict[str, str]:
        if found := self.matching(name, reserved):
            return found
        shown = listed(self.answers if keyword == "label" and self.answers else self.sheet.columns, 12)
        raise NoColumnError(f"{self.sheet.name}: no {keyword} column {name!r} among {shown}")

    def one(self, name: str, keyword: str) -> str:
        if column := self.needed(name, keyword).get(""):
            return column
        raise self.sheet.error(f"here {option(keyword)} takes one column, and no pattern such as {name!r}")

    def with_notes(self, *notes: Note) -> "Layout":
        return replace(self, notes=(*self.notes, *notes))

    def bare(self, column: str) -> str:
        starts = (prefix for prefix in self.prefixes if column.lower().startswith(prefix.lower()))
        return column[len(next(starts, "")) :]

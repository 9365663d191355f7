"""Answers before any is left out: one row for each cell that holds a vote, or should."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.reading import Reading
from bayescrowd.numerics.arrays import Bools, Ints

type Values = NDArray[Any]


@dataclass(frozen=True, eq=False)
class AnswerRows:
    text: Mapping[str, Coded]
    """task, worker and label; and gold, status, assignment, page and source where the tables have them."""
    values: Mapping[str, Values]
    """Those of time, seconds, bonus, pay, control and keep_rejected that the source has."""
    inputs: Mapping[str, Coded] = field(default_factory=dict)
    details: Mapping[str, Coded] = field(default_factory=dict)
    """The table's own columns about each vote."""

    def __len__(self) -> int:
        return len(self.text["task"])

    def __getitem__(self, rows: Ints | Bools) -> "AnswerRows":
        """Some of the rows. Inputs belong to tasks, so they are dropped here."""
        text = {name: column[rows] for name, column in self.text.items()}
        values = {name: column[rows] for name, column in self.values.items()}
        details = {name: column[rows] for name, column in self.details.items()}
        return AnswerRows(text, values, details=details)

    def without(self, rows: Bools) -> "AnswerRows":
        return self[~rows] if rows.any() else self

    def only(self, rows: Bools) -> "AnswerRows":
        """The marked rows, with their inputs."""
        if rows.all():
            return self
        return replace(self[rows], inputs={name: column[rows] for name, column in self.inputs.items()})

    def with_text(self, **text: Coded) -> "AnswerRows":
        return replace(self, text={**self.text, **text})

    def with_values(self, **values: Values) -> "AnswerRows":
        return replace(self, values={**self.values, **values})

    @staticmethod
    def concat(parts: Sequence["AnswerRows"]) -> "AnswerRows":
        if len(parts) == 1:
            return parts[0]
        sizes = [len(part) for part in parts]
        return AnswerRows(
            _stacked([part.text for part in parts], sizes),
            _stacked([part.values for part in parts], sizes),
            _stacked([part.inputs for part in parts], sizes),
            _stacked([part.details for part in parts], sizes),
        )


@dataclass(frozen=True, eq=False)
class Gathered:
    """All the answers, and what checks and messages need to know of where they came from."""

    answers: AnswerRows
    name: str
    files: int
    keys: tuple[str, ...]
    """The columns that name the task."""
    label_name: str
    reading: Reading
    shown: Mapping[str, str]
    """As in `ColumnRoles`."""
    gold_names: tuple[str, ...]
    bonus_names: tuple[str, ...]
    classes: tuple[str, ...] | None
    currency: str | None
    originals: Mapping[str, pd.Series]
    matrix: bool
    """Whether a table has a cell for every task and worker, and so needs a mark for those without a vote."""
    clicked: bool
    unnamed: bool
    """These two are as in `Layout`."""
    unclaimed: Mapping[str, str]
    """The columns with no role, which are inputs or else details; and the name that each would have as a detail."""
    kind: str | None = None
    """The kind of answer, once it is known."""
    scale: tuple[str, ...] = ()
    """What was listed as classes, if these are the steps of a rating or boxes to tick."""


def _stacked(parts: Sequence[Mapping[str, Any]], sizes: Sequence[int]) -> dict[str, Any]:
    """Columns end to end, with blanks for a part that lacks one."""
    stacked: dict[str, Any] = {}
    for name, like in {name: column for part in parts for name, column in part.items()}.items():
        pieces = [part[name] if name in part else _blank(like, sizes[at]) for at, part in enumerate(parts)]
        stacked[name] = Coded.concat(pieces) if isinstance(like, Coded) else np.concatenate(pieces)
    return stacked


def _blank(like: Coded | Values, size: int) -> Any:
    if isinstance(like, Coded):
        return Coded.constant("", size)
    return np.full(size, {"b": False, "M": "NaT"}.get(like.dtype.kind, np.nan), like.dtype)

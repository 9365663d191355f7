"""Groups of tasks, by the values of an input."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Bools

MAX_GROUPS = 50


@dataclass(frozen=True)
class Groups:
    column: str
    names: tuple[str, ...]

    @classmethod
    def of(cls, log: WholeLog, by: str) -> Self:
        column = _column(log.outline.inputs.columns, by)
        names = sorted(log.total(partial(_names, column)))
        if len(names) > MAX_GROUPS:
            raise InputError(
                f"{column!r} has {len(names):,} different values, and at most {MAX_GROUPS} groups can be compared"
            )
        return cls(column, tuple(names))

    def __call__(self, log: VoteLog) -> list[Bools]:
        """The tasks of each."""
        codes = pd.Index(self.names).get_indexer(_values(self.column, log)) if len(log.tasks) else np.zeros(0)
        return [codes == code for code in range(len(self.names))]


def _column(inputs: pd.Index, by: str) -> str:
    columns = {name.casefold(): name for name in inputs} | {name: name for name in inputs}
    for name in (by, by.casefold(), by.casefold().removeprefix("input.")):
        if name in columns:
            return str(columns[name])
    known = (
        f"its inputs are {listed(inputs)}"
        if columns
        else "it has no column that is the same for all of a task's votes"
    )
    raise InputError(f"the log has no input {by!r}: {known}")


def _values(column: str, log: VoteLog) -> pd.Series:
    return log.inputs[column].replace("", "(blank)")


def _names(column: str, log: VoteLog) -> Counter[str]:
    return Counter(_values(column, log)[~log.control].unique().tolist())

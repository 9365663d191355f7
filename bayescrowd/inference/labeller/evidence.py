"""What each vote adds to its task's totals. Since votes only add, leaving one out needs no refit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.prefetch import prefetch


class Ballots(NamedTuple):
    """Votes as a labeller codes them."""

    starts: Ints
    """(task + 1,): task t's votes are those from starts[t] up to starts[t + 1]."""
    row: Ints
    label: Ints
    """(vote,), like `row`."""

    @staticmethod
    def of(log: VoteLog) -> "Ballots":
        """For a log whose workers and classes are the labeller's own."""
        return Ballots(*log.codes)

    @staticmethod
    def apart(row: Ints, label: Ints) -> "Ballots":
        """Each vote as a task of its own."""
        return Ballots(np.arange(len(row) + 1), row.astype(np.int32), label.astype(np.int32))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Both arrays are (row, label, column), with a row for each worker and a last one for any new worker.

    Where the label makes no difference, its axis may have a length of one.
    """

    width: int
    """The columns of the totals, which go class by class."""
    every: Floats | None = None
    """Added to all the totals, and repeated if it has fewer columns."""
    named: Floats | None = None
    """Added to the columns of the class that the vote names."""

    def changed(self, change: Callable[[Floats], Floats]) -> Self:
        every = None if self.every is None else change(self.every)
        named = None if self.named is None else change(self.named)
        return replace(self, every=every, named=named)

    def of_rows(self, rows: Ints, weights: Floats) -> Self:
        """For workers who each take one of the rows, times a weight. New workers keep theirs."""
        factors = np.append(weights, 1)[:, None, None]
        return self.changed(lambda values: values[np.append(rows, -1)] * factors)


def counting(weights: Floats) -> Evidence:
    """One total: the votes, each by its row's weight."""
    return Evidence(1, every=np.asarray(weights, float)[:, None, None])


def totals_of(evidence: Sequence[Evidence], votes: Ballots) -> Floats:
    """(task, column): the totals of each evidence, side by side."""
    totals = np.zeros((len(votes.starts) - 1, sum(each.width for each in evidence)))
    first = 0
    for each in evidence:
        if each.every is not None:
            _add_to_every(totals, first, each.width, votes.starts, *_rows(each.every, votes))
        if each.named is not None:
            _add_to_named(totals, first, votes.label, votes.starts, *_rows(each.named, votes))
        first += each.width
    return totals


def apart(evidence: Sequence[Evidence], totals: Floats) -> list[Floats]:
    """The totals of each evidence."""
    return np.split(totals, np.cumsum([each.width for each in evidence])[:-1], axis=1)


def _rows(values: Floats, votes: Ballots) -> tuple[Ints, Floats]:
    """Each vote's row in a table of the values, and that table."""
    _, labels, columns = values.shape
    row = votes.row * np.int32(labels) + votes.label if labels > 1 else votes.row
    return row, np.ascontiguousarray(values, np.float64).reshape(-1, columns)


@kernel
def _add_to_every(totals: Floats, first: int, width: int, starts: Ints, row: Ints, table: Floats) -> None:
    columns = table.shape[1]
    own = np.empty(columns)
    for task in range(len(totals)):
        own[:] = 0
        for vote in range(starts[task], starts[task + 1]):
            prefetch(table, row, vote)
            for column in range(columns):
                own[column] += table[row[vote], column]
        for place in range(first, first + width, columns):
            for column in range(columns):
                totals[task, place + column] += own[column]


@kernel
def _add_to_named(totals: Floats, first: int, label: Ints, starts: Ints, row: Ints, table: Floats) -> None:
    columns = table.shape[1]
    for task in range(len(totals)):
        for vote in range(starts[task], starts[task + 1]):
            prefetch(table, row, vote)
            for column in range(columns):
                totals[task, first + label[vote] * columns + column] += table[row[vote], column]

"""Ways of reading a task's votes, and their weighted average."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayescrowd.inference.labeller.evidence import Ballots, Evidence, apart, counting, totals_of
from bayescrowd.logs import VoteLog
from bayescrowd.models.votes import normalise
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel


@dataclass(frozen=True, eq=False)
class Part:
    """A class's weight is the sum over its columns of start · exp(total), or for vote shares of start + total."""

    name: str
    classes: int
    start: Floats
    """(column,)."""
    evidence: Evidence
    in_logs: bool = True

    def belief(self, totals: Floats) -> Floats:
        """(task, column) to (task, class)."""
        return _shares(np.ascontiguousarray(totals), np.array(self.start), self.classes, self.in_logs)

    def label(self, log: VoteLog) -> Floats:
        return self.belief(totals_of([self.evidence], Ballots.of(log)))

    @property
    def prior(self) -> Floats:
        """(class,): the belief about a task without votes."""
        return np.asarray(self.belief(np.zeros((1, len(self.start))))[0])

    def scaled(self, factors: Floats) -> Self:
        """The same part, with each class's odds times its factor."""
        if self.in_logs:
            return replace(self, start=(self.start.reshape(self.classes, -1) * factors[:, None]).ravel())
        evidence = self.evidence.changed(lambda values: values * factors[:, None])
        return replace(self, start=self.start * factors / factors.mean(), evidence=evidence)

    def weighted(self, weights: Floats | Bools) -> Self:
        """The same part, with each worker's evidence times her weight."""
        if (weights == 1).all():
            return self
        return replace(self, evidence=self.evidence.of_rows(np.arange(len(weights)), weights * 1.0))


@dataclass(frozen=True, eq=False)
class Blend:
    """With n votes on a task, the parts weigh in proportion to `first_weights` + n · `weights`."""

    parts: tuple[Part, ...]
    weights: Floats
    first_weights: Floats
    votes: Evidence
    """Gives n."""

    @classmethod
    def of(cls, parts: tuple[Part, ...], weights: Floats, workers: int, first: Floats | None = None) -> Self:
        """Without `first`, the weights are the same for any number of votes."""
        return cls(parts, weights, weights if first is None else first, counting(np.ones(workers + 1)))

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return (*(part.evidence for part in self.parts), self.votes)

    def belief(self, totals: Floats) -> Floats:
        """(task, column) to (task, class)."""
        *own, votes = apart(self.evidence, totals)
        weights = self.first_weights[:, None, None] + self.weights[:, None, None] * votes
        weights /= weights.sum(axis=0)
        belief = np.zeros((len(totals), self.parts[0].classes))
        for part, weight, columns in zip(self.parts, weights, own, strict=True):
            if weight.any():
                belief += weight * part.belief(columns)
        return belief

    def label(self, log: VoteLog) -> Floats:
        return self.belief(totals_of(self.evidence, Ballots.of(log)))

    @property
    def prior(self) -> Floats:
        """(class,): the belief about a task without votes."""
        return np.asarray(self.belief(np.zeros((1, sum(each.width for each in self.evidence))))[0])

    def heeding(self, workers: Bools) -> Self:
        """With no evidence from the others."""
        return self if workers.all() else self.of_rows(np.arange(len(workers)), workers * 1.0)

    def of_rows(self, rows: Ints, weights: Floats) -> Self:
        """For workers who each take the evidence of one of these, times a weight."""
        parts = tuple(replace(part, evidence=part.evidence.of_rows(rows, weights)) for part in self.parts)
        return replace(self, parts=parts, votes=self.votes.of_rows(rows, weights))


@kernel
def _shares(totals: Floats, start: Floats, classes: int, in_logs: bool) -> Floats:
    shares = np.zeros((len(totals), classes))
    levels = len(start) // classes
    for row in range(len(totals)):
        top = -math.inf
        for column in range(len(start)):
            top = max(top, totals[row, column])
        for level in range(levels):
            last = np.nan
            likelihood = 0.0
            for k in range(classes):
                column = k * levels + level
                # Classes that no vote names often have the same total, and are most of a long list.
                if in_logs and totals[row, column] != last:
                    last = totals[row, column]
                    likelihood = math.exp(last - top)
                shares[row, k] += (
                    start[column] * likelihood if in_logs else start[column] + totals[row, column]
                )
        normalise(shares[row])
    return shares

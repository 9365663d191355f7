"""Ways of reading votes in which each vote adds a row of evidence to its task's totals."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.prefetch import prefetch


@dataclass(frozen=True, eq=False)
class Part:
    """The totals are added to `start`, and the sum is turned into probabilities."""

    name: str
    start: Floats
    """(column,). Columns go class by class."""
    evidence: Floats
    """(row, label, column). There is a row for each worker, and a last one for any new worker."""
    in_logs: bool

    def belief(self, totals: Floats) -> Floats:
        return class_shares(
            np.ascontiguousarray(totals, np.float64), self.start, self.evidence.shape[1], self.in_logs
        )

    def scaled(self, factors: Floats) -> Self:
        """The same part, with each class's odds times its factor."""
        if self.in_logs:
            return replace(self, start=self.start + np.log(factors))
        return replace(self, start=self.start * factors / factors.mean(), evidence=self.evidence * factors)

    def weighted(self, weights: Floats | Bools) -> Self:
        """The same part, with each worker's evidence times her weight."""
        return replace(self, evidence=self.evidence * np.append(weights, 1)[:, None, None])


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted average of parts."""

    parts: tuple[Part, ...]
    weights: Floats

    @property
    def evidence(self) -> Floats:
        return np.concatenate([part.evidence for part in self.parts], axis=2)

    def belief(self, totals: Floats) -> Floats:
        """(task, column) to (task, class)."""
        pieces = np.split(totals, np.cumsum([len(part.start) for part in self.parts])[:-1], axis=1)
        weighed = zip(self.weights, self.parts, pieces, strict=True)
        return np.asarray(sum(weight * part.belief(piece) for weight, part, piece in weighed if weight))

    def weighted(self, weights: Floats | Bools) -> Self:
        return replace(self, parts=tuple(part.weighted(weights) for part in self.parts))


@kernel
def add_up(starts: Ints, answer: Ints, evidence: Floats) -> Floats:
    """For each task, the sum of its answers' rows of `evidence`."""
    totals = np.zeros((len(starts) - 1, evidence.shape[1]))
    for task in range(len(totals)):
        for v in range(starts[task], starts[task + 1]):
            prefetch(evidence, answer, v)
            row = answer[v]
            for d in range(evidence.shape[1]):
                totals[task, d] += evidence[row, d]
    return totals


@kernel
def class_shares(totals: Floats, start: Floats, classes: int, in_logs: bool) -> Floats:
    """Each row of totals plus `start`, summed within classes and scaled to add up to one."""
    shares, levels = np.zeros((len(totals), classes)), len(start) // classes
    for row in range(len(totals)):
        top, total = -np.inf, 0.0
        for column in range(len(start)):
            top = max(top, totals[row, column] + start[column])
        for k in range(classes):
            for column in range(k * levels, (k + 1) * levels):
                weight = totals[row, column] + start[column]
                shares[row, k] += math.exp(weight - top) if in_logs else weight
            total += shares[row, k]
        for k in range(classes):
            shares[row, k] /= total
    return shares

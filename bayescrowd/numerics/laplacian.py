"""Scores of nodes from noisy differences along edges: sparse linear algebra on a graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel

TOLERANCE = 1e-4
MAX_STEPS = 1000


class Nodes(NamedTuple):
    """A normal approximation to the posterior of the scores."""

    mean: Floats
    variance: Floats
    """(node,), like `mean`."""
    told: Floats
    """(2, link): the precision that a link gives each of its ends."""
    pull: Floats
    """(edge,): the slope of its log likelihood at the mean."""
    difference: Floats
    doubt: Floats
    """(edge,), like `difference`: the mean and the variance of the difference along it, from all other edges."""


@dataclass(frozen=True, eq=False)
class Laplacian:
    """With a weight for each edge and a prior precision for every node, the precision matrix of the scores."""

    ends: Ints
    """(2, edge)."""
    link: Ints
    """(edge,): equal for edges between the same two nodes."""
    incidence: Any
    """(link, node), sparse: 1 at the first end and -1 at the second."""

    @classmethod
    def of(cls, ends: Ints, nodes: int) -> Self:
        from scipy.sparse import csr_array

        link, keys = pd.factorize(ends[0].astype(np.int64) * nodes + ends[1])
        entries = np.tile([1.0, -1.0], len(keys)), np.c_[keys // nodes, keys % nodes].ravel()
        return cls(ends, link, csr_array((*entries, 2 * np.arange(len(keys) + 1)), (len(keys), nodes)))

    @cached_property
    def _joins(self) -> Ints:
        """(link, 2): its ends."""
        return np.asarray(self.incidence.indices.reshape(-1, 2), np.uint32)

    @cached_property
    def group(self) -> Ints:
        """(node,): equal for nodes that some path joins."""
        from scipy.sparse.csgraph import connected_components

        return np.asarray(connected_components(self.incidence.T @ self.incidence, directed=False)[1])

    def differences(self, scores: Floats) -> Floats:
        """(edge,), from (node,)."""
        return np.asarray(scores[self.ends[0]] - scores[self.ends[1]])

    def gathered(self, values: Floats) -> Floats:
        """(node,): the values of the edges that start there, less those that end there."""
        return np.asarray(self.incidence.T @ np.bincount(self.link, values))

    def centred(self, scores: Floats) -> Floats:
        """(draw, node), less the mean of each node's group."""
        sizes = np.bincount(self.group)
        return np.array([row - (np.bincount(self.group, row) / sizes)[self.group] for row in scores])

    def nodes(
        self, weight: Floats, shift: Floats, prior: float, last: Nodes | None, steps: int = MAX_STEPS
    ) -> Nodes:
        """Each edge has a precision, and a mean times it. Variances take one step of belief propagation from `last`."""
        linked = np.bincount(self.link, weight)
        variance = last.variance if last else np.full(self.incidence.shape[1], 1 / prior)
        told = last.told if last else np.zeros((2, len(linked)))
        told, precision, along = _propagated(self._joins, linked, variance, told, float(prior))
        doubt = 1 / (along[self.link] - weight)
        mean = self.solve(weight, prior, self.gathered(shift), last.mean if last else None, steps)
        difference = self.differences(mean)
        pull = shift - weight * difference
        return Nodes(mean, 1 / precision, told, pull, difference - doubt * pull, doubt)

    def solve(
        self,
        weight: Floats,
        prior: float,
        target: Floats,
        start: Floats | None = None,
        steps: int = MAX_STEPS,
    ) -> Floats:
        """By conjugate gradients, for a target of (node,) or for several at once, (node, target)."""
        linked = np.bincount(self.link, weight)
        columns = np.ascontiguousarray(target.reshape(len(target), -1), float)
        diagonal = prior + np.bincount(self._joins.ravel(), linked.repeat(2), len(target))[:, None]

        def times(scores: Floats) -> Floats:
            product = prior * scores
            _add_differences(product, self._joins, linked, scores)
            return product

        found = np.zeros_like(columns) if start is None else start.reshape(columns.shape).copy()
        left = columns - times(found)
        direction = left / diagonal
        size = (left * direction).sum(axis=0)
        enough = TOLERANCE**2 * (columns**2 / diagonal).sum(axis=0)
        for _ in range(steps):
            if (size <= enough + 1e-20).all():
                break
            moved = times(direction)
            step = size / ((direction * moved).sum(axis=0) + 1e-300)
            found += step * direction
            left -= step * moved
            size, last = (left**2 / diagonal).sum(axis=0), size
            direction = left / diagonal + size / (last + 1e-300) * direction
        return found.reshape(target.shape)

    def draws(self, weight: Floats, prior: float, count: int, rng: np.random.Generator) -> Floats:
        """(draw, node), with a mean of 0: exact, by solving for a target that has this matrix as its covariance."""
        linked = np.bincount(self.link, weight)[:, None]
        (links, nodes) = self.incidence.shape
        target = self.incidence.T @ (np.sqrt(linked) * rng.standard_normal((links, count)))
        return self.solve(weight, prior, target + np.sqrt(prior) * rng.standard_normal((nodes, count))).T


@kernel
def _add_differences(product: Floats, joins: Ints, linked: Floats, scores: Floats) -> None:
    """Add the Laplacian times (node, column) scores."""
    for link in range(len(joins)):
        first = joins[link, 0]
        second = joins[link, 1]
        for column in range(scores.shape[1]):
            flow = linked[link] * (scores[first, column] - scores[second, column])
            product[first, column] += flow
            product[second, column] -= flow


@kernel
def _propagated(
    joins: Ints, linked: Floats, variance: Floats, before: Floats, prior: float
) -> tuple[Floats, Floats, Floats]:
    """The next `Nodes.told`, each node's precision, and that of the difference along each link."""
    told = np.zeros(before.shape)
    precision = np.zeros(len(variance))
    along = np.zeros(len(joins))
    precision[:] = prior
    for link in range(len(joins)):
        for end in range(2):
            # A link tells of one end only as far as the other is known without it.
            alone = 1 / (1 / variance[joins[link, 1 - end]] - before[1 - end, link])
            told[end, link] = linked[link] / (1 + linked[link] * alone)
            precision[joins[link, end]] += told[end, link]
    for link in range(len(joins)):
        first = precision[joins[link, 0]] - told[0, link]
        second = precision[joins[link, 1]] - told[1, link]
        along[link] = linked[link] + 1 / (1 / first + 1 / second)
    return told, precision, along

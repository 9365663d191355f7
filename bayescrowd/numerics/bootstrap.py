"""The Bayesian bootstrap over tasks, at a cost that does not grow with their number times the draws."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.numerics.arrays import Floats, Ints

# Tasks are dealt at random into at most this many bundles, which leaves the variance of a sum as it is.
BUNDLES = 400


@dataclass(frozen=True, eq=False)
class Bootstrap:
    bundle: Ints
    """(task,)."""
    weight: Floats
    """(task,): fixed factors, such as sampling weights."""
    draws: Floats
    """(draw, bundle): random factors with a mean of 1."""

    @classmethod
    def of(cls, weight: Floats, draws: int, seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        bundle = rng.permutation(len(weight)) % BUNDLES
        random = rng.standard_exponential((draws, min(len(weight), BUNDLES)))
        return cls(bundle, weight, random / random.mean(axis=0))

    @classmethod
    def by_name(cls, chances: Floats, draws: int) -> Self:
        """Each task's random number picks its bundle, so sums add across shards. The first draw is all ones."""
        random = np.random.default_rng(0).standard_exponential((draws, BUNDLES))
        random /= random.mean(axis=0)
        random[0] = 1
        return cls((chances * BUNDLES).astype(int), np.ones(len(chances)), random)

    def sums(self, task: Ints, column: Ints, values: Floats, columns: int) -> Floats:
        """(draw, column): the weighted sums of entries, each of which belongs to a task and a column."""
        from scipy.sparse import csr_array

        entries = values * self.weight[task], (self.bundle[task], column)
        return np.asarray(self.draws @ csr_array(entries, (self.draws.shape[1], columns)))

    def totals(self, values: Floats) -> Floats:
        """(draw, column), from (task, column)."""
        task, column = np.indices(values.shape).reshape(2, -1)
        return self.sums(task, column, values.ravel(), values.shape[1])

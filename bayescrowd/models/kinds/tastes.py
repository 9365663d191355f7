"""Each worker's own taste for each item that she saw.

Without tastes, those who prefer the other item could only be careless, and an even split would pass for a clear win.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.laplacian import Laplacian, Nodes

# Tastes move with all else from pass to pass, so each pass need not solve for them exactly.
STEPS = 3


@dataclass(frozen=True, eq=False)
class Tastes:
    """A graph with a node for each taste, and an edge for each vote."""

    graph: Laplacian
    worker: Ints
    item: Ints
    """(taste,), like `worker`."""
    items: int

    @classmethod
    def of(cls, log: VoteLog) -> Self:
        items = len(log.items)
        ends, keys = pd.factorize((log.worker.astype(np.int64) * items + log.sides[:, log.task]).ravel())
        return cls(Laplacian.of(ends.reshape(2, -1), len(keys)), keys // items, keys % items, items)

    def _sums(self, values: Floats) -> Floats:
        """(taste,), from (vote,)."""
        first, second = self.graph.ends
        return np.asarray(
            np.bincount(first, values, len(self.item)) + np.bincount(second, values, len(self.item)), float
        )

    def given(self, sites: Floats, sd: float, slope: Floats, last: Nodes | None) -> Nodes:
        """From each vote's precision, and its mean times that. `slope` is each worker's."""
        found = self.graph.nodes(sites[:, 0], sites[:, 1], 1 / sd**2, last, STEPS)
        # What all workers like belongs to the item's score, and would get there only over very many passes.
        weight = slope[self.worker]
        shared = np.bincount(self.item, weight * found.mean) / (np.bincount(self.item, weight**2) + 1e-9)
        moved = weight * shared[self.item]
        difference = found.difference - self.graph.differences(moved)
        return found._replace(mean=found.mean - moved, difference=difference)

    def spread(self, sites: Floats, sd: float, care: Floats) -> tuple[float, float]:
        """The careful workers' squared tastes, and how many tastes that is worth.

        Both come from pairs of one worker's votes on one item. Single votes cannot tell a taste from noise.
        """
        precision, shift = sites.T
        graph = self.graph
        products = graph.gathered(shift) ** 2 - self._sums(shift**2)
        information = self._sums(precision)
        pairs = information**2 - self._sums(precision**2) + 1e-12
        # Two votes on the same two items share two tastes.
        alike = self._sums(precision * (np.bincount(graph.link, precision)[graph.link] - precision))
        shared = 1 + alike / pairs
        weight = care[self.worker] * (sd**2 / shared / (1 + sd**2 * information)) ** 2
        # The mean of an item's tastes has gone into its score.
        free = 1 - 1 / np.bincount(self.item)[self.item]
        return max(float(weight @ (products * (free > 0))), 0), float(weight @ (pairs * shared * free))

    def overstated(self, found: Nodes, sd: float, workers: int) -> Floats:
        """(worker,): by how much holding each vote against her others overstates the log likelihood of them all."""
        left = found.variance / sd**2
        each = ((found.mean / sd) ** 2 - np.log(left)) / 2 - (1 - left)
        return np.asarray(np.bincount(self.worker, each, workers))

    def doubt(self, sites: Floats, sd: float) -> Floats:
        """(item,): the variance that tastes add to its score. More votes by the same workers do not remove it."""
        information = self._sums(sites[:, 0]) + 1e-9
        with_tastes = np.bincount(self.item, information / (1 + sd**2 * information), self.items) + 1e-12
        return np.asarray(
            (1 / with_tastes - 1 / (np.bincount(self.item, information, self.items) + 1e-12)).clip(0, sd**2)
        )

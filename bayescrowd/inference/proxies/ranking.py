"""Items' scores as people or gold have them, with the judges' votes as predictors.

    score[item]      = slope * the judges' score[item] + favour[item],    favour[item] ~ Normal(0, sd)
    difference[task] = score[left] - score[right] + slope' * the rest of the judges' lead on it + error[task]

`favour` is what the judges get wrong about an item on all its tasks, which more of their votes would not mend.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bayescrowd.inference.proxies.votes import by_the_panel
from bayescrowd.logs import VoteLog
from bayescrowd.models.kinds.traits import learned_sd, over_spreads
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.laplacian import Laplacian, Nodes

# In log odds: the priors on the two slopes, and guesses at the sds of favour and of a task's error.
SLOPES = np.array([1.0, 0.5])
SLOPES_SD = np.array([1.5, 1.0])
FAVOUR_SD = 1.0
ERROR_SD = 1.0
# Each guess counts as this many items or tasks.
GUESS_COUNT = 3.0
PASSES = 12


class _Solved(NamedTuple):
    slopes: Floats
    covariance: Floats
    favour: Floats
    moves: Floats
    """(item, slope): how far its favour falls as each slope rises."""


@dataclass(frozen=True, eq=False)
class ByJudges:
    graph: Laplacian
    judged: Floats
    """(item,): the judges' scores, on the scale of a lead from -1 to 1."""
    predictors: Floats
    """(task, slope)."""
    measured: Floats
    weight: Floats
    """(task,), like `measured`: its difference as people and gold have it, and the precision of that."""
    favour_sd: float
    freedom: float

    @classmethod
    def of(cls, log: VoteLog, sites: Floats) -> Self:
        """`sites` is (task, 2): the precision that people and gold give its difference, and the mean times that."""
        graph = Laplacian.of(log.sides, len(log.items))
        panel = by_the_panel(log)
        lead = panel.mean @ [1, 0, -1]
        seen = (panel.votes > 0) * 1.0
        judged = graph.solve(seen, 1, graph.gathered(lead))
        expected = graph.differences(judged)
        predictors = np.c_[expected, (lead - expected) * seen]
        precision = sites[:, 0].clip(0)
        measured = sites[:, 1] / (precision + 1e-12) * (precision > 0)
        favour_sd = FAVOUR_SD
        error_sd = ERROR_SD
        nodes: Nodes | None = None
        for _ in range(PASSES):
            weight = precision / (1 + error_sd**2 * precision)
            found = cls(graph, judged, predictors, measured, weight, favour_sd, 0)
            left = measured - predictors @ found._solved(favour_sd).slopes
            nodes = graph.nodes(weight, weight * left, 1 / favour_sd**2, nodes)
            # The mean of the scores and one slope are no evidence on favour.
            freedom = max(float((1 - nodes.variance / favour_sd**2).sum()) - 2, 0)
            determined = error_sd**2 * weight / (1 + weight * nodes.doubt)
            favour_sd = float(learned_sd(FAVOUR_SD, nodes.mean @ nodes.mean, freedom, GUESS_COUNT))
            error_sd = float(
                learned_sd(ERROR_SD, error_sd**4 * nodes.pull @ nodes.pull, determined.sum(), GUESS_COUNT)
            )
        return cls(graph, judged, predictors, measured, weight, favour_sd, freedom)

    def _solved(self, favour_sd: float) -> _Solved:
        columns = np.c_[self.predictors, self.measured]
        gathered = np.column_stack([self.graph.gathered(self.weight * column) for column in columns.T])
        solved = self.graph.solve(self.weight, 1 / favour_sd**2, gathered)
        # What the favours leave of the products of the columns.
        products = columns.T * self.weight @ columns - gathered.T @ solved
        covariance = np.linalg.inv(products[:2, :2] + np.diag(SLOPES_SD**-2))
        slopes = covariance @ (products[:2, 2] + SLOPES / SLOPES_SD**2)
        return _Solved(
            slopes, (covariance + covariance.T) / 2, solved[:, 2] - solved[:, :2] @ slopes, solved[:, :2]
        )

    @property
    def score(self) -> Floats:
        """(item,)."""
        found = self._solved(self.favour_sd)
        return np.asarray(found.slopes[0] * self.judged + found.favour)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(draw, item), with the doubt about the sd of favour."""

        def draw(factor: float, count: int) -> Floats:
            return self._drawn(self.favour_sd * factor, count, rng)

        return over_spreads(draw, GUESS_COUNT + self.freedom, count, rng)

    def _drawn(self, favour_sd: float, count: int, rng: np.random.Generator) -> Floats:
        found = self._solved(favour_sd)
        off = rng.multivariate_normal(np.zeros(2), found.covariance, count)
        favour = (
            found.favour - off @ found.moves.T + self.graph.draws(self.weight, 1 / favour_sd**2, count, rng)
        )
        return np.asarray((found.slopes[0] + off[:, :1]) * self.judged + favour)

"""The mean of a quantity over some tasks, of which gold is known for a random few or none.

With gold this is prediction-powered inference (Angelopoulos and others, 2023): the mean of the labeller's
predictions, corrected by their mean error on the sample. It holds however wrong the predictions are.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.bootstrap import Bootstrap
from bayescrowd.numerics.probability import Z90

DRAWS = 2000
# A sample can miss a kind of error altogether, as it often does with a rare class. So it counts as having
# met this many tasks with the largest error in each direction.
UNSEEN = 0.5


class Totals(NamedTuple):
    """Sums over tasks, which add across shards."""

    tasks: int
    unknown: int
    """Those without gold."""
    value: Floats
    squares: Floats
    variance: Floats
    """(quantity,), like `value` and its `squares`."""

    @staticmethod
    def of(value: Floats, variance: Floats, known: Bools, counted: Bools) -> "Totals":
        """From (task, quantity) arrays, over the `counted` tasks. Those with gold are `known`."""
        weight = counted.astype(float)
        squares = np.einsum("t,tq,tq->q", weight, value, value)
        return Totals(
            int(counted.sum()), int((counted & ~known).sum()), weight @ value, squares, weight @ variance
        )

    @property
    def mean(self) -> Floats:
        return self.value / self.tasks

    @property
    def mean_variance(self) -> Floats:
        return self.variance / self.tasks


class Quantities(NamedTuple):
    totals: Totals
    residual: Floats
    """(sampled task, quantity): the truth, less what a labeller that did not see it expected."""
    weight: Floats
    """(sampled task,): the sampling weights."""


@dataclass(frozen=True, eq=False)
class Mean:
    estimate: Floats
    """(quantity,)."""
    draws: Floats
    """(draw, quantity)."""
    basis: str


def from_gold(tasks: Quantities, rng: np.random.Generator) -> Mean:
    """No task's error may be above 1."""
    totals, residual, weight = tasks
    weight = weight / weight.mean()
    unknown = totals.unknown
    bias = weight @ residual / len(weight)
    sums = Bootstrap.of(weight, DRAWS, int(rng.integers(2**31))).totals(
        np.c_[residual - bias, np.ones(len(weight))]
    )
    above, below = rng.standard_gamma(UNSEEN, (2, DRAWS, len(bias)))
    error = (sums[:, :-1] + above - below) / (sums[:, -1:] + above + below)
    # The tasks without gold have a mean error of their own, around that of all such tasks.
    error *= np.sqrt(1 + len(weight) / max(unknown, 1))
    share = unknown / tasks.totals.tasks
    estimate = tasks.totals.mean + share * bias
    return Mean(estimate, estimate + share * error, "gold")


def from_votes(tasks: Quantities, half_width: Floats, rng: np.random.Generator) -> Mean:
    """`half_width`, (quantity,), is that of the 90% interval."""
    estimate = tasks.totals.mean
    noise = rng.standard_normal((DRAWS // 2, len(estimate))) * half_width / Z90
    return Mean(estimate, estimate + np.concatenate([noise, -noise]), "votes")


def beyond_these_tasks(mean: Mean, totals: Totals, rng: np.random.Generator) -> Floats:
    """Draws for tasks like these, of which these are a sample too. A comparison of groups is about those."""
    # One task more, at the greatest distance, keeps a small group whose tasks all agree from looking certain.
    between = np.maximum(totals.squares / totals.tasks - totals.mean**2, 0)
    variance = between + totals.mean_variance + 1 / (totals.tasks + 3)
    return np.asarray(mean.draws + rng.standard_normal(mean.draws.shape) * np.sqrt(variance / totals.tasks))

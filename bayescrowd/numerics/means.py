"""The mean of a quantity over some tasks, of which gold is known for a random few or none.

With gold this is prediction-powered inference (Angelopoulos and others, 2023): the mean of the labeller's
predictions, corrected by their mean error on the sample. It holds however wrong the predictions are.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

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

    @property
    def mean(self) -> Floats:
        return self.value / self.tasks

    @property
    def mean_variance(self) -> Floats:
        return self.variance / self.tasks


@dataclass(frozen=True, eq=False)
class Quantities:
    """Each array is (task, quantity), unless it says otherwise."""

    value: Floats
    """The truth where there is gold, and elsewhere what the labeller expects."""
    variance: Floats
    """What the labeller thinks of its own error."""
    residual: Floats
    """On sampled tasks, the truth less what a labeller that did not see it expected."""
    known: Bools
    """(task,)."""
    weight: Floats
    """(task,): the sampling weight, which is 0 outside the sample."""

    def among(self, tasks: Bools) -> Self:
        return type(self)(*(getattr(self, each.name)[tasks] for each in fields(self)))

    @cached_property
    def totals(self) -> Totals:
        sums = (
            self.value.sum(axis=0),
            np.einsum("tq,tq->q", self.value, self.value),
            self.variance.sum(axis=0),
        )
        return Totals(len(self.known), int((~self.known).sum()), *sums)


@dataclass(frozen=True, eq=False)
class Mean:
    estimate: Floats
    """(quantity,)."""
    draws: Floats
    """(draw, quantity)."""
    basis: str


def from_gold(tasks: Quantities, rng: np.random.Generator, span: float = 1.0) -> Mean:
    """`span` is the largest error that a task can have."""
    sampled, unknown = tasks.weight > 0, tasks.totals.unknown
    residual, weight = tasks.residual[sampled], tasks.weight[sampled] / tasks.weight[sampled].mean()
    bias = weight @ residual / len(weight)
    sums = Bootstrap.of(weight, DRAWS, int(rng.integers(2**31))).totals(
        np.c_[residual - bias, np.ones(len(weight))]
    )
    above, below = rng.standard_gamma(UNSEEN, (2, DRAWS, len(bias)))
    error = (sums[:, :-1] + span * (above - below)) / (sums[:, -1:] + above + below)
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


def beyond_these_tasks(mean: Mean, tasks: Quantities, rng: np.random.Generator) -> Floats:
    """Draws for tasks like these, of which these are a sample too. A comparison of groups is about those."""
    # One task more, at the greatest distance, keeps a small group whose tasks all agree from looking certain.
    totals, span = tasks.totals, max(1, np.ptp(tasks.value) if tasks.value.size else 1)
    between = np.maximum(totals.squares / totals.tasks - totals.mean**2, 0)
    variance = between + totals.mean_variance + span**2 / (totals.tasks + 3)
    return np.asarray(mean.draws + rng.standard_normal(mean.draws.shape) * np.sqrt(variance / totals.tasks))

"""What a fit can estimate over its tasks: shares, accuracy, means and win rates, in one form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.means import Mean, Quantities, Totals, from_gold, from_votes
from bayescrowd.shards import Shards

# Without gold, a share's interval reaches this many times the mean of p(1 - p) to either side.
SHARE_WIDTH = 1.5
# However well workers agree, errors that they share may move it by this many standard deviations of a task's value.
SHARED_WIDTH = 0.12


class TaskValues(NamedTuple):
    log: VoteLog
    value: Floats
    """(task, quantity): the truth where there is gold, and elsewhere what the labeller expects."""
    variance: Floats
    """(task, quantity): what the labeller thinks of its own error."""
    counted: Bools
    """(task,): those that have the quantities. Control questions never do."""
    known: Bools | None = None
    """(task,): those whose value is no prediction. By default, those with gold."""


@dataclass(frozen=True, eq=False)
class Measure:
    """Quantities of one sort. Values are in `unit`s, such that no task's error is above 1."""

    quantity: str
    names: tuple[str, ...]
    tasks: Shards[TaskValues]
    sample: VoteLog
    """The counted tasks whose gold is a random sample."""
    residual: Floats
    """(sampled task, quantity): the truth, less what a labeller that did not see it expected."""
    mean: Callable[[Quantities, np.random.Generator], Mean]
    unit: float = 1.0
    bounded: bool = True
    """Whether the values lie between 0 and 1."""
    compared: bool = True
    """Whether differences between groups are of interest."""
    like_these: bool = False
    """Whether `mean` is about tasks like these, and not about these alone."""
    mirrored: bool = False
    """Whether the quantities are the shares of two classes, which add up to 1."""
    basis: str = "gold"
    """What the sample's truths are."""
    weight: Floats | None = None
    """(sampled task,). By default, the sampling weights of the gold."""
    doubt: Floats | float = 0.0
    """(quantity,): the sd of a further error in every mean."""

    @cached_property
    def overall(self) -> Quantities:
        return self.among(_everything)[0]

    def among(self, groups: Callable[[VoteLog], Sequence[Bools]]) -> list[Quantities]:
        """For each group, which `groups` marks among the tasks of any log."""
        found = zip(self.tasks.total(partial(_totals, groups)), groups(self.sample), strict=True)
        weight = self.sample.check if self.weight is None else self.weight
        return [Quantities(totals, self.residual[own], weight[own]) for totals, own in found]


def share_of(tasks: Quantities, rng: np.random.Generator, width: float = SHARE_WIDTH) -> Mean:
    if len(tasks.weight):
        return from_gold(tasks, rng)
    totals = tasks.totals
    share = (totals.value + 1) / (totals.tasks + 2)
    shared = SHARED_WIDTH * np.sqrt(share * (1 - share)) * totals.unknown / totals.tasks
    return from_votes(tasks, np.hypot(width * totals.mean_variance, shared), rng)


def _everything(log: VoteLog) -> list[Bools]:
    return [np.ones(len(log.tasks), bool)]


def _totals(groups: Callable[[VoteLog], Sequence[Bools]], tasks: TaskValues) -> tuple[Totals, ...]:
    log, value, variance, counted, known = tasks
    known = log.has_gold if known is None else known
    return tuple(Totals.of(value, variance, known, counted & own) for own in groups(log))

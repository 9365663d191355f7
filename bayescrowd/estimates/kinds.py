"""What is estimated of ratings, pairs and several labels: means, win rates, and each box's share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayescrowd.answers.ratings import Ratings
from bayescrowd.estimates.shares import SHARE_WIDTH
from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.inference.labeller.correlation import MISLED
from bayescrowd.logs.votelog import PAIRS, RATINGS
from bayescrowd.models.kinds.interface import Voters
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.means import Mean, Quantities, beyond_these_tasks, from_gold, from_votes
from bayescrowd.numerics.probability import Z90

MAX_ITEMS = 50
# A rating's error counts as at most this many standard deviations of the ratings.
SPAN = 4.0


@dataclass(frozen=True, eq=False)
class Measure:
    """Some quantities, on the tasks that have them. Values are in `unit`s, such that no error is above 1."""

    quantity: str
    names: tuple[str, ...]
    rows: Bools
    """Among the tasks that are no control questions."""
    tasks: Quantities
    unit: float = 1.0


def measures(fit: KindFit) -> Iterator[Measure]:
    log, real, tasks = fit.log, ~fit.log.control, quantities(fit)
    everything = np.ones(len(tasks.known), bool)
    if log.answers == RATINGS:
        yield Measure("mean", ("",), everything, tasks, unit_of(fit))
    elif log.answers == PAIRS:
        left, right = log.sides[:, real]
        busiest = np.argsort(-np.bincount(np.r_[left, right]), kind="stable")[:MAX_ITEMS]
        for item in np.sort(busiest):
            if (rows := (left == item) | (right == item)).any():
                own, turned = tasks.among(rows), (right == item)[rows, None]
                value, residual = (
                    np.where(turned, 1 - own.value, own.value),
                    np.where(turned, -1, 1) * own.residual,
                )
                yield Measure(
                    "win_rate", (log.items[item],), rows, replace(own, value=value, residual=residual)
                )
    else:
        yield Measure("share", log.options, everything, tasks)


def unit_of(fit: KindFit) -> float:
    if not isinstance(fit.answers, Ratings):
        return 1.0
    # Gold may have put the scores on another scale than the votes'.
    mean, sd = fit.settled.T
    return SPAN * float(np.sqrt(mean.var() + np.mean(sd**2))) or 1.0


def quantities(fit: KindFit) -> Quantities:
    """A rating, each box, or the left item's win. Control questions are left out."""
    log, answers, unit = fit.log, fit.answers, unit_of(fit)
    if log.answers == PAIRS:
        return _wins(fit).among(~log.control)
    value, variance = answers.moments(fit.settled)
    residual = np.zeros_like(value)
    residual[log.check > 0] = answers.features[fit.sample.gold] - answers.moments(fit.validated)[0]
    return Quantities(value / unit, variance / unit**2, residual / unit, log.has_gold, log.check).among(
        ~log.control
    )


def _wins(fit: KindFit) -> Quantities:
    """The left item's share of a task's careful votes, less their leans. A tie is half a win.

    The model's belief would not do: how often the better item wins without noise is more than votes can show.
    """
    log, traits = fit.marked, fit.traits
    weight = Voters.of(log).share * (traits["careful"][log.worker] + 1e-6)
    # The lean that all share stays in: where sides never change, it may be a better item.
    lean = (traits["lean"] - traits["lean"].mean())[log.worker] * (1 - 2 * log.swapped)
    voted = np.bincount(log.task, weight * (1 - log.label / 2 - lean)) / np.bincount(log.task, weight)
    value = np.where(log.has_gold, 1 - log.gold / 2, voted)
    variance = ~log.has_gold * voted.mean() * (1 - voted.mean()) / log.task_votes
    return Quantities(
        value[:, None],
        variance[:, None],
        ((value - voted) * (log.check > 0))[:, None],
        log.has_gold,
        log.check,
    )


def mean_of(fit: KindFit, tasks: Quantities, rng: np.random.Generator) -> Mean:
    mean = from_gold(tasks, rng) if tasks.weight.any() else from_votes(tasks, _half_width(fit, tasks), rng)
    if fit.log.answers != PAIRS:
        return mean
    # Nobody wants a win rate on these prompts alone. The votes' noise is in the values already.
    return replace(mean, draws=beyond_these_tasks(mean, replace(tasks, variance=0 * tasks.variance), rng))


def _half_width(fit: KindFit, tasks: Quantities) -> Floats:
    """(quantity,): of the 90% interval without gold."""
    variance = tasks.variance.mean(axis=0)
    if fit.log.answers == RATINGS:
        return np.asarray(Z90 * np.sqrt(variance / len(tasks.known) + _crowd_variance(fit)))
    if fit.log.answers == PAIRS:
        return np.zeros(1)
    return np.asarray(np.hypot(SHARE_WIDTH * variance, MISLED / 2 * (~tasks.known).mean()))


def _crowd_variance(fit: KindFit) -> float:
    """Of the mean bias of these workers, around that of the crowd that they come from."""
    crowd, job = fit.parameters.crowd, fit.parameters.job
    spread = crowd.spread[1] * job["unit"] * (np.exp(job["origin"]) if job["logarithmic"] else 1)
    return float((spread / unit_of(fit)) ** 2 / max(crowd.care.sum(), 1))

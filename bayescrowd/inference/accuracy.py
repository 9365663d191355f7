"""How often labels are right. Estimates, reports and forecasts all take it from here.

Votes cannot show an error that the workers share. A random check measures it, and without one there is this prior.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, logit, ndtri

from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.means import DRAWS, Mean, Quantities, from_gold
from bayescrowd.numerics.probability import Z90

# The odds of a wrong label at the ends of the 90% interval: as a multiple of what independent errors would give, and
# of what the labeller expects.
ERROR_ODDS = 0.5, 4.0
# However well workers agree, up to this share of the tasks may have misled them all.
MISLED = 0.02
# The sd of a worker's own luck on the tasks whose labels are wrong, as a share of those tasks.
LUCK = 0.5


def with_shared_errors(expected: float, unchecked: float = 1.0) -> Floats:
    """(draw,), rising: what the accuracy may be, where the labeller expects that one and no check measures it.

    `unchecked` is the share of the tasks that have no gold.
    """
    # From -1 at the low end of the interval to 1 at its high end.
    place = ndtri((np.arange(DRAWS) + 0.5) / DRAWS) / Z90
    low, high = np.log(ERROR_ODDS)
    # The labeller allows for shared errors. Where there are none, the votes are worth twice its log odds.
    low -= max(logit(expected), 0)
    log_factor = np.where(place > 0, low, -high) * place
    misled = MISLED * unchecked * (-place).clip(0, 1)
    return np.asarray(expit(logit(expected) - log_factor) * (1 - misled))


def of_workers(draws: Mapping[str, Floats], labels: Mean, classes: int) -> dict[str, Floats]:
    """(draw, worker) arrays of `accuracy` and `skill`, which take the crowd as right, with that doubt added."""
    count = len(draws["skill"])
    # Evenly spaced quantiles keep the intervals steady when there are few draws.
    chances = (np.arange(count)[:, None] + 0.5) / count
    misled = np.quantile((labels.estimate - labels.draws).clip(0), chances)
    luck = LUCK * (1 - labels.estimate) * ndtri(np.random.default_rng(0).permutation(chances))
    in_skill = classes / (classes - 1)
    shift = luck - misled * in_skill * (draws["accuracy"] - 1 / classes)
    return {
        "accuracy": (draws["accuracy"] + shift).clip(0, 1),
        "skill": (draws["skill"] + in_skill * shift).clip(-1, 1),
    }


def accuracy_of(right: Quantities, rng: np.random.Generator) -> Mean:
    """From the one quantity of whether a task's label is right."""
    totals = right.totals
    if not right.weight.any():
        chances = with_shared_errors(float(totals.mean[0]), totals.unknown / totals.tasks)
        # The share of these few labels that is right varies around their chance of being so.
        return Mean(totals.mean, rng.binomial(totals.tasks, chances)[:, None] / totals.tasks, "votes")
    mean = from_gold(right, rng)
    draws = mean.draws.clip(0, 1)
    # A sample without an error does not show that there is none, so what bounds the draws bounds their mean too.
    estimate = mean.estimate + (draws - mean.draws).mean(axis=0)
    return Mean(estimate.clip(0, 1), draws, mean.basis)

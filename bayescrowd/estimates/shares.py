"""Each class's share of the tasks, and the labels' accuracy."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from bayescrowd.answers import answers_of
from bayescrowd.inference import Fit
from bayescrowd.inference.checks.scores import credit
from bayescrowd.inference.labeller.correlation import MISLED
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.means import Mean, Quantities, from_gold, from_votes

# Without gold, a share's interval reaches this many times the mean of p(1 - p) to either side,
SHARE_WIDTH = 1.5
# and the odds of a wrong label lie between these multiples of what the labeller expects.
ERROR_ODDS = 0.5, 4.0


def quantities(fit: Fit) -> Quantities:
    """A column for each class, and a last one for whether the label is right. Control questions are left out."""
    log, sample = fit.log, fit.sample
    # A model of the user's has seen all the gold, so only its labeller can be checked against it.
    belief = fit.labeller.label(log) if fit.is_custom and len(sample.gold) else fit.probabilities
    tasks = values(log, belief)
    truth = np.c_[sample.gold[:, None] == np.arange(len(log.classes)), credit(fit.validated, sample.gold)]
    tasks.residual[log.check > 0] = truth - np.c_[fit.validated, fit.validated.max(axis=1)]
    return tasks.among(~log.control) if log.control.any() else tasks


def values(log: VoteLog, belief: Floats) -> Quantities:
    """Of all the log's tasks, with no residuals yet."""
    belief = answers_of(log).settled(log, belief)
    # By columns, along which every sum and maximum then runs.
    value = np.empty((len(belief), belief.shape[1] + 1), belief.dtype, order="F")
    value[:, :-1] = belief
    value[:, -1] = value[:, :-1].max(axis=1)
    return Quantities(value, value * (1 - value), np.zeros(value.shape, value.dtype), log.has_gold, log.check)


def mean_of(tasks: Quantities, rng: np.random.Generator, share_width: float = SHARE_WIDTH) -> Mean:
    if tasks.weight.any():
        mean = from_gold(tasks, rng)
        shares = mean.estimate[:-1].clip(0)
        # A sample without an error does not show that there is none, so what bounds the draws bounds their mean too.
        draws = mean.draws.clip(0, 1)
        accuracy = np.clip(mean.estimate[-1] + (draws - mean.draws)[:, -1].mean(), 0, 1)
        return Mean(np.append(shares / shares.sum(), accuracy), draws, mean.basis)
    low, high = np.log(ERROR_ODDS)
    misled = MISLED * (tasks.totals.unknown / tasks.totals.tasks)
    widths = np.hypot(share_width * tasks.totals.mean_variance[:-1], misled / 2)
    mean = from_votes(tasks, np.append(widths, (high - low) / 2), rng)
    off = mean.draws[:, -1] - mean.estimate[-1]
    # At the interval's low end all those tasks have misled, and from its middle up none has.
    lost = misled * (-off / ((high - low) / 2)).clip(0, 1)
    accuracy = expit(logit(mean.estimate[-1]) - (low + high) / 2 + off) * (1 - lost)
    return replace(mean, draws=np.c_[mean.draws[:, :-1].clip(0, 1), accuracy])

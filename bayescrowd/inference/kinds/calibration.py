"""What a random sample of gold changes in the beliefs from votes: a few numbers, each shrunk toward no change."""

from typing import Any

import numpy as np
from scipy.special import log_softmax, stdtrit

from bayescrowd.answers.scales import Scale, gold_scale
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import RATINGS, SEVERAL
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import ENDS, Z90

# For ratings, the consensus as it is counts as this many gold tasks. Its variance is first guessed to be this many
# times too small, since a crowd shares errors.
PRIOR_TASKS, EXCESS_VARIANCE = 2.0, 4.0
# For probabilities: the prior sds of the log of their power, of a bias for all boxes, and of one for each.
POWER_SD, BIAS_SD, BOX_SD = 0.5, 0.7, 0.5


def learned(sample: VoteLog, belief: Floats) -> Floats:
    """From the beliefs about the sample's tasks that their gold had no part in. Empty without a sample."""
    if not len(belief):
        return np.zeros(0)
    weight = sample.check / sample.check.mean()
    if sample.answers == RATINGS:
        return _line(belief, sample.numbers[sample.gold], weight, gold_scale(sample))
    truth = sample.ticks[sample.gold].astype(int) if sample.answers == SEVERAL else sample.gold[:, None]
    return _powers(_logs(sample.answers, belief), truth, weight)


def applied(kind: str, numbers: Floats, belief: Floats, ends: Any = None) -> Floats:
    if not len(numbers):
        return belief
    if kind == RATINGS:
        middle, level, slope, kept, shared, slope_variance = numbers
        off = belief[:, 0] - middle
        variance = kept * belief[:, 1] ** 2 + shared + slope_variance * off**2
        return np.column_stack([(level + slope * off).clip(*(ends or (None, np.inf))), np.sqrt(variance)])
    chances = np.exp(_moved(numbers, _logs(kind, belief)))
    return np.asarray(chances[..., 1] if kind == SEVERAL else chances[:, 0])


def _line(belief: Floats, gold: Floats, weight: Floats, scale: Scale) -> Floats:
    """The truth's regression on the consensus, with `scale` as a first guess.

    It leaves the task's own doubt, and an error that all share.
    """
    (mean, sd), count, (origin, stretch) = belief.T, len(gold), scale
    own, middle = float(np.mean(sd**2)), weight @ mean / count
    off, spread = mean - middle, mean.var() + own
    guess = origin + stretch * middle
    level = (weight @ gold + PRIOR_TASKS * guess) / (count + PRIOR_TASKS)
    slope = (weight @ (off * (gold - level)) + PRIOR_TASKS * spread * stretch) / (
        weight @ off**2 + PRIOR_TASKS * spread
    )
    freedom = max(count**2 / float(weight @ weight) - 2, 0) + PRIOR_TASKS
    left = weight @ (gold - level - slope * off) ** 2 + PRIOR_TASKS * EXCESS_VARIANCE * own * stretch**2
    variance = left / (max(count - 2, 0) + PRIOR_TASKS) * (stdtrit(freedom, ENDS[1]) / Z90) ** 2
    kept = min(slope**2, variance / own)
    shared = variance * (1 + 1 / (count + PRIOR_TASKS)) - kept * own
    return np.array([middle, level, slope, kept, shared, variance / (weight @ off**2 + PRIOR_TASKS * spread)])


def _logs(kind: str, belief: Floats) -> Floats:
    """(task, box, outcome). A pair is one box with three outcomes."""
    return np.asarray(
        np.log((np.stack([1 - belief, belief], axis=-1) if kind == SEVERAL else belief[:, None]) + 1e-3)
    )


def _moved(numbers: Floats, logs: Floats) -> Floats:
    """The second outcome, a tick or a tie, has the biases. Each of `numbers` has a standard normal prior."""
    moved = np.exp(POWER_SD * numbers[0]) * logs
    moved[..., 1] += BIAS_SD * numbers[1] + BOX_SD * numbers[2:]
    return np.asarray(log_softmax(moved, axis=-1))


def _powers(logs: Floats, truth: Any, weight: Floats) -> Floats:
    from scipy.optimize import minimize

    known = np.eye(logs.shape[2])[truth] * weight[:, None, None]

    def loss(numbers: Floats) -> tuple[float, Floats]:
        moved = _moved(numbers, logs)
        error = np.exp(moved) * weight[:, None, None] - known
        by_box, power = (
            error[..., 1].sum(axis=0),
            POWER_SD * np.exp(POWER_SD * numbers[0]) * (error * logs).sum(),
        )
        gradient = np.r_[power, BIAS_SD * by_box.sum(), BOX_SD * by_box]
        return float(numbers @ numbers / 2 - (known * moved).sum()), gradient + numbers

    return np.asarray(minimize(loss, np.zeros(2 + logs.shape[1]), jac=True, method="L-BFGS-B").x)

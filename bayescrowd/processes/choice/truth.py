"""What a forecast takes to be true: the fit's own belief, at the accuracy that the fit states."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from bayescrowd.inference import Fit
from bayescrowd.logs import NO_GOLD
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import drawn, normalised

# No class is ruled out, so that a check can overrule any belief.
MIN_PROBABILITY = 1e-12


@dataclass(frozen=True, eq=False)
class Truth:
    """The truth of some tasks, given all their real votes."""

    belief: Floats
    """(task, class): the fit's, which has not seen the task's own gold."""
    gold: Ints
    """(task,): that of the check, and no other."""
    factors: Floats
    """(draw,): what the check multiplies the odds of a wrong label by. Without one, they are all 1."""

    @classmethod
    def of(cls, fit: Fit, tasks: Bools, draws: int) -> Self:
        """For the marked tasks. The draws cover the check's doubt at evenly spaced quantiles."""
        log = fit.log
        belief = fit.probabilities[tasks].astype(float)
        checked = log.check > 0
        gold = np.where(checked, log.gold, NO_GOLD)[tasks]
        if not checked.any():
            return cls(_possible(belief), gold, np.ones(draws))
        belief[checked[tasks]] = fit.validated[tasks[checked]]
        accuracies = np.quantile(fit.accuracy.draws, (np.arange(draws) + 0.5) / draws)
        confidence = fit.probabilities.max(axis=1)[~log.has_gold & ~log.control]
        # The fit counts tasks with gold as right, so all its errors are on the others.
        errors = (1 - accuracies) * (~log.control).sum()
        return cls(_possible(belief), gold, np.array([_factor(confidence, each) for each in errors]))

    def under(self, draw: int, task: Ints) -> Floats:
        """(task, class) probabilities under one draw, without the tasks' gold."""
        belief = self.belief[task]
        is_label = belief.argmax(axis=1)[:, None] == np.arange(belief.shape[1])
        return normalised(np.where(is_label, belief, self.factors[draw] * belief))

    def imputed(self, draw: int, task: Ints, rng: np.random.Generator) -> Ints:
        """(task,): the gold, or else a class drawn from those probabilities."""
        return np.where(self.gold[task] == NO_GOLD, drawn(self.under(draw, task), rng), self.gold[task])


def _possible(belief: Floats) -> Floats:
    return normalised(belief.clip(MIN_PROBABILITY))


def _factor(confidence: Floats, errors: float) -> float:
    """The multiple of the odds of a wrong label under which so many of these labels are expected to be wrong."""
    if not len(confidence):
        return 1.0
    log_odds = logit((1 - confidence.astype(float)).clip(MIN_PROBABILITY))
    share = np.clip(errors / len(confidence), MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    # At these ends every label is surer, or less sure, than is asked for.
    ends = logit(share) - log_odds.max() - 1, logit(share) - log_odds.min() + 1
    return float(np.exp(brentq(lambda shift: expit(log_odds + shift).mean() - share, *ends, xtol=1e-4)))

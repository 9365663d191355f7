"""From a fit to its picture."""

import numpy as np
import pandas as pd

from bayescrowd.estimates import estimate
from bayescrowd.inference import Fit, Fitted
from bayescrowd.live.picture import Picture
from bayescrowd.numerics.probability import interval
from bayescrowd.rewards import roster

# A batch looks at each worker after every fit, so it asks for more than a roster does.
BEYOND_DOUBT = 0.003
_WORKERS = ["worker", "votes", "skill", "flag", "decision", "reason"]
# A batch meets these on its way, and they ask nothing of its requester.
_LEFT_TO_THE_REPORT = (
    "em-not-converged",
    "predictive-check",
    "content-not-used",
    "one-vote",
    "unvoted-tasks",
    "separate-groups",
)


def picture_of(fit: Fitted) -> Picture:
    shares = estimate(fit).table.query("quantity != 'accuracy'")
    workers = pd.DataFrame(columns=_WORKERS) if fit.whole.judge.all() else roster(fit).table[_WORKERS]
    warnings = tuple(each.message for each in fit.warnings if each.code not in _LEFT_TO_THE_REPORT)
    doubted = fit.workers["worker"][(fit.decisions == "block") & (fit.workers["trying"] < BEYOND_DOUBT)]
    rest = bool(len(fit.sample.gold)), shares, workers, warnings, frozenset(doubted)
    if isinstance(fit, Fit):
        (low,), (high,) = interval(fit.accuracy.draws)
        right = float(fit.accuracy.estimate[0])
        return Picture(len(fit.log.task), "accuracy", True, right, float(low), float(high), *rest)
    error = float(np.mean(fit.answers.uncertainty(fit.settled)[~fit.log.control]))
    return Picture(len(fit.log.task), fit.answers.uncertainty_name, False, error, error, error, *rest)

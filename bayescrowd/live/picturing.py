"""From a fit to its picture."""

import numpy as np
import pandas as pd

from bayescrowd.estimates import estimate
from bayescrowd.inference import Fit, Fitted
from bayescrowd.live.picture import Picture
from bayescrowd.numerics.probability import interval
from bayescrowd.rewards import roster

_WORKERS = ["worker", "votes", "skill", "flag", "decision", "reason"]
# A batch meets these on its way, and they ask nothing of its requester.
_LEFT_TO_THE_REPORT = (
    "em-not-converged",
    "predictive-check",
    "content-not-used",
    "one-vote",
    "separate-groups",
)


def picture_of(fit: Fitted) -> Picture:
    shares = estimate(fit).table.query("quantity != 'accuracy'")
    workers = pd.DataFrame(columns=_WORKERS) if fit.whole.judge.all() else roster(fit).table[_WORKERS]
    warnings = tuple(each.message for each in fit.warnings if each.code not in _LEFT_TO_THE_REPORT)
    checked = bool(len(fit.sample.gold))
    if isinstance(fit, Fit):
        (low,), (high,) = interval(fit.accuracy.draws)
        level = float(fit.accuracy.estimate[0]), float(low), float(high)
        return Picture(len(fit.log.task), "accuracy", True, *level, checked, shares, workers, warnings)
    error = float(np.mean(fit.answers.uncertainty(fit.settled)[~fit.log.control]))
    name = fit.answers.uncertainty_name
    return Picture(len(fit.log.task), name, False, error, error, error, checked, shares, workers, warnings)

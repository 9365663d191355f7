"""The default mechanism: the chance that a worker was trying, times her skill if she was, as her account has them."""

import numpy as np

from bayescrowd.inference import Fitted
from bayescrowd.numerics.arrays import Floats
from bayescrowd.rewards.mechanisms.scoring import Scorer, real_labels
from bayescrowd.workers.account import Strategy

_AGAINST = "what the other workers said"
_UNSCORED = "they repeat a model's"


def posterior(fit: Fitted) -> Scorer:
    verdicts = fit.verdicts

    def rule(strategy: Strategy) -> Floats:
        if strategy is real_labels:
            return verdicts.score
        return np.asarray(verdicts.score_by(verdicts.latest.had_she(strategy)))

    # Where her answers could not be checked, she is paid as her crowd is. So her score stands for all of them.
    return Scorer(rule, fit.whole.census.worker_votes, _AGAINST, _UNSCORED)

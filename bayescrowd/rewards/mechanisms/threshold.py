"""A flat amount for everyone who is probably skilled enough."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayescrowd.inference import Fit
from bayescrowd.inference.engines.em import point_estimate
from bayescrowd.logs import NO_GOLD
from bayescrowd.messages.errors import InputError
from bayescrowd.models import Confusion
from bayescrowd.models.votes import coded
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.rewards.mechanisms.scoring import Scorer, real_labels
from bayescrowd.workers.account import Strategy

LEVEL = 0.5
CERTAINTY = 0.8
# Below this many votes the posterior is mostly the crowd's, which says nothing for or against her.
MIN_VOTES = 3


def threshold(fit: Fit, level: float = LEVEL, certainty: float = CERTAINTY) -> Scorer:
    if not 0 <= level < 1 or not 0 < certainty < 1:
        raise InputError("the skill level must be at least 0 and below 1, and the certainty between 0 and 1")
    skill = fit.worker_draws["skill"]

    checked = fit.whole.census.checkable_votes

    def score(strategy: Strategy) -> Floats:
        own = strategy is real_labels or np.array_equal(strategy(fit.log), fit.log.label)
        chance = (skill > level).mean(axis=0) if own else _chance_above(fit, strategy(fit.log), level)
        return np.where(checked >= MIN_VOTES, chance >= certainty, np.nan)

    against = f"a skill of {level:g}, to be shown with {certainty:.0%} certainty"
    return Scorer(score, checked, against, f"fewer than {MIN_VOTES} could be checked", flat=True)


def _chance_above(fit: Fit, label: Ints, level: float) -> Floats:
    """For answers that were never fitted: EM for each worker against her peers, and a normal approximation."""
    log = fit.log
    count = len(label)
    # Each vote is a task of its own, whose prior is what her peers say. The crowd stays as it was fitted.
    alone = replace(log, task=np.arange(count), label=label, tasks=pd.RangeIndex(count))
    peers = fit.without_vote.astype(float)
    votes = coded(replace(alone, gold=np.full(count, NO_GOLD), control=np.ones(count, bool)))._replace(
        prior=peers
    )
    model = Confusion(typical_skill=(float(np.clip(fit.workers["skill"].mean(), 0.01, 0.99)),), crowd_sd=1e-3)
    skill, sd = point_estimate(model, votes, len(log.workers), anchor=peers).skill()
    return np.asarray(ndtr((skill - level) / sd))

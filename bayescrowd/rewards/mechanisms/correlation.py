"""The default mechanism for ratings, pairs and several labels: the chance that she was trying, times her skill.

Skill here is the correlation of her answers with what the others say, as a share of a perfect worker's. Both are
taken from their means over her own tasks, so no habit, side or constant number earns anything.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import softmax

from bayescrowd.inference import KindFit
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import ring_shares
from bayescrowd.logs.whole import vote_chances
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.rewards.mechanisms.posterior import Terms
from bayescrowd.rewards.mechanisms.scoring import (
    VOTES_DRAWN,
    Scorer,
    by_votes,
    guessing,
    repeats,
    scored_tasks,
)
from bayescrowd.workers.skill import SKILLS, column_sums

# Two answers always lie on a line.
MIN_VOTES = 3
_UNSCORED = f"fewer than {MIN_VOTES} could be held against other workers', or they repeat a model's"


def correlation(fit: KindFit) -> Scorer:
    log = fit.log
    peers = fit.without_worker()
    repeaters = fit.all_votes.judge & ~log.judge
    used = scored_tasks(fit.whole.census, log)[log.task] & ~repeaters[log.worker]
    votes = _Votes(log, used, *fit.answers.moments(peers))
    features = fit.answers.robust_features
    times = range(repeats(fit.whole.census, VOTES_DRAWN, 20))
    truths = (fit.answers.drawn(peers, partial(vote_chances, log, fit.whole.rank, time)) for time in times)
    perfect = by_votes(np.mean(list(map(votes.skill, truths)), axis=0), votes.checked)
    guesses = (features[guess(log)] for guess in guessing(fit.whole, times))
    lucky = by_votes(np.mean(list(map(votes.skill, guesses)), axis=0), votes.checked)
    scale = np.where(votes.checked >= MIN_VOTES, np.maximum(perfect - lucky, 0.2), np.nan)
    # The accounts of a ring share one reward.
    share = ring_shares(fit.all_votes)
    return Scorer(
        lambda strategy: np.minimum((votes.skill(features[strategy(log)]) - lucky) / scale, 1) * share,
        votes.checked * (votes.checked >= MIN_VOTES),
        "what the other workers said",
        _UNSCORED,
    )


@dataclass(frozen=True, eq=False)
class _Votes:
    log: VoteLog
    used: Bools
    mean: Floats
    variance: Floats
    """(vote, feature), like `mean`: of the truth, as the other workers have it."""

    @cached_property
    def worker(self) -> Ints:
        return self.log.worker[self.used]

    @cached_property
    def checked(self) -> Ints:
        return np.bincount(self.worker, minlength=len(self.log.workers))

    @cached_property
    def theirs(self) -> Floats:
        return self._centred(self.mean)

    def _centred(self, values: Floats) -> Floats:
        """(used vote, feature), from every vote's, with pairs the way round that she saw them."""
        seen = np.where(self.log.swapped[:, None], values[:, ::-1], values)[self.used].astype(float)
        means = column_sums(self.worker, len(self.checked), seen) / np.maximum(self.checked, 1)[:, None]
        return np.asarray(seen - means[self.worker])

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self.worker, values.sum(axis=1), len(self.checked)).astype(float)

    def skill(self, given: Floats) -> Floats:
        """(worker,): its posterior mean, had she given these (vote, feature) answers."""
        hers = self._centred(given)
        own = self._sums(hers**2)
        squares = self._sums(self.theirs**2)
        found = (self._sums(hers * self.theirs) / np.sqrt(own * squares + 1e-300)).clip(-1, 1)
        # What a worker who knew the truth would reach, given how little the others know.
        known = squares.sum() / (squares.sum() + self.variance[self.used].sum() + 1e-12)
        best = np.sqrt(known).clip(0.05, 0.98) * SKILLS
        # Boxes that do not go together are as many separate answers.
        pattern = self.theirs.T @ self.theirs
        apart = own * pattern.trace() / (self._sums(hers @ pattern * hers) + 1e-300)
        count = ((self.checked - 1) * apart.clip(1, hers.shape[1]))[:, None]
        logs = count / 2 * np.log1p(-(best**2)) - (count - 0.5) * np.log1p(-best * found[:, None])
        varied = (own > 1e-12) & (squares > 0)
        return np.asarray(softmax(Terms().log_prior + logs, axis=1) @ SKILLS * varied)

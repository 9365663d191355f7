"""Whether a log holds anything that guessing would not produce."""

import numpy as np

from bayescrowd.answers import answers_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Floats, Ints

# In standard errors, for the best of so many tests. One log of pure guesses in forty gets past them.
MIN_Z = {1: 1.96, 2: 2.24, 3: 2.39}
MAX_CELLS = 2_000_000


def beyond_chance(votes: VoteLog | WholeLog) -> bool:
    """Whether workers match one another, or gold, more than their own habits explain."""
    whole = WholeLog.of(votes)
    answers = answers_of(whole.outline)
    features = answers.robust_features.astype(float)
    log = whole.sample(MAX_CELLS / max(whole.census.votes * features.shape[1], 1))
    log = log.keep_tasks(log.task_votes > 0)
    residuals = _residuals(log, features)
    found = [_with_peers(log.starts, residuals)]
    found += [_with_gold(log, features)] if log.has_gold.any() else []
    # Two votes can share two groups, and then count twice.
    found += [_with_peers(*groups) / 2**0.5 for groups in answers.across_tasks(log, residuals)]
    return max(found) >= MIN_Z[len(found)]


def _residuals(log: VoteLog, features: Floats) -> Floats:
    """Each vote less its worker's habit, as her other votes show it; or the crowd's, if she has none."""
    given = features[log.seen(log.label)]
    others = log.worker_votes[log.worker, None] - 1
    sums = np.stack([np.bincount(log.worker, column) for column in given.T], axis=1)
    residuals = given - np.where(
        others > 0, (sums[log.worker] - given) / np.maximum(others, 1), given.mean(axis=0)
    )
    return np.where(log.swapped[:, None], residuals[:, ::-1], residuals)


def _with_peers(starts: Ints, residuals: Floats) -> float:
    """Over pairs of votes on one task: among guessers, products of residuals are uncorrelated with mean zero."""
    lengths = (residuals**2).sum(axis=1)
    total = (np.add.reduceat(residuals, starts[:-1]) ** 2).sum() - lengths.sum()
    squares = sum(
        (np.add.reduceat(residuals * column[:, None], starts[:-1]) ** 2).sum() for column in residuals.T
    )
    return _standardised(total / 2, float(squares - (lengths**2).sum()) / 2)


def _with_gold(log: VoteLog, features: Floats) -> float:
    known = log.has_gold[log.task]
    gold = features[log.gold[log.task[known]]]
    residuals = _residuals(log.keep_votes(known), features)
    products = (residuals * (gold - gold.mean(axis=0))).sum(axis=1)
    # Workers who are reliably wrong can cancel those who are right, so the best one counts too, less the
    # most that luck would give the best of so many.
    totals, squares = (np.bincount(log.worker[known], values) for values in (products, products**2))
    best = max(map(_standardised, totals, squares)) - float(np.sqrt(2 * np.log(len(totals))))
    return max(best, _standardised(totals.sum(), squares.sum()))


def _standardised(total: float, squares: float) -> float:
    return float(total / np.sqrt(squares)) if squares > 1e-12 else 0.0

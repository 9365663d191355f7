"""Each judge's accuracy, whichever tasks people were sent.

A judge's votes fall into *bands*, by the share of the task's judges that gave the same label. In each band she has a
chance of being right, which people's votes and gold show. Given the band it does not matter which tasks they saw, and
a band that they never saw keeps its wide prior.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.special import betainc, expit, logit, softmax

from bayescrowd.answers import answers_of
from bayescrowd.inference.accuracy import MISLED
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.inference.labeller.parts import Part
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.logs.voters import judges_alone, merged_rings, people_alone
from bayescrowd.logs.whole import WholeLog
from bayescrowd.models.votes import coded, vote_shares
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.probability import normalised

# Each quarter of the judges is a band. One more holds the unanimous tasks, and the last those of a lone judge.
QUARTERS = 4
BANDS = 6
# In each band, what the labeller expects from the judges alone counts as this many tasks.
PRIOR_TASKS = 2.0
# A chance is known on a grid with these edges, which is finer toward 0 and 1.
_EDGES = np.sin(np.linspace(0, np.pi / 2, 401)) ** 2
_CHANCES = (_EDGES[1:] + _EDGES[:-1]) / 2
# What people say of a vote is rounded to one of these log likelihood ratios.
_RATIOS = np.linspace(-12, 12, 241)


@dataclass(frozen=True, eq=False)
class Judges:
    accuracy: Floats
    skill: Floats
    """(chain, draw, judge), like `accuracy`."""
    matrices: Floats
    """(judge, truth, label)."""


class _Votes(NamedTuple):
    """The judges' votes on a shard."""

    log: VoteLog
    judge: Ints
    band: Ints
    """(vote,), like `judge`: from judge · BANDS."""
    expected: Floats
    """(vote,): the chance that it is right, from the judges' votes alone."""
    ratio: Floats
    """(vote,): the log likelihood ratio of right to wrong, from the people's votes and gold."""
    belief: Floats
    """(task, class), from all of those."""


def judges_of(log: WholeLog, labeller: Labeller, people: Part, panel: Floats, seed: int) -> Judges:
    """`people` reads their votes, and `panel` has (chain, draw) accuracies of all the judges as one voter."""
    votes = log.shards.map(partial(_votes, labeller, people)).kept()
    counts, expected = votes.total(_by_band)
    sizes = counts.sum(axis=1)
    chances = _chances(counts, (expected + 1e-3) / (sizes + 2e-3))
    unchecked = 1 - len(log.gold_tasks.tasks) / log.census.tasks
    accuracy = _accuracy(chances, sizes, unchecked, panel.shape, np.random.default_rng(seed))
    mean = accuracy.mean(axis=(0, 1))
    matrices = _matrices(votes.total(partial(_cells, chances @ _CHANCES)), mean)
    # That takes the people's matrices as known, so it may not be surer than the sampler is of the panel.
    moved = (accuracy - mean) * np.maximum(panel.std() / accuracy.std(axis=(0, 1)), 1)
    others = len(log.classes) - 1
    skill = (np.einsum("wkk->w", matrices) - 1 + moved * (others + 1)) / others
    return Judges((mean + moved).clip(0, 1), skill.clip(-1 / others, 1), matrices)


def _votes(labeller: Labeller, people: Part, log: VoteLog) -> _Votes:
    theirs = judges_alone(log)
    given = theirs.task, theirs.label
    expected = normalised(labeller.label(theirs).clip(1e-6))
    likelihood = normalised(people.label(merged_rings(people_alone(log))) / people.prior)
    belief = normalised(expected * answers_of(log).settled(log, likelihood) + 1e-12)
    judge = (np.cumsum(log.judge) - 1)[theirs.worker]
    quarter = (vote_shares(coded(theirs))[given] * QUARTERS).astype(int)
    band = judge * BANDS + np.where(theirs.task_votes[theirs.task] > 1, quarter, BANDS - 1)
    ratio = (logit(belief[given]) - logit(expected[given])).clip(*_RATIOS[[0, -1]])
    return _Votes(theirs, judge, band, expected[given], ratio, belief)


def _by_band(votes: _Votes) -> tuple[Ints, Floats]:
    """The votes by band and ratio, and each band's sum of `expected`."""
    bands = int(votes.log.judge.sum()) * BANDS
    step = np.rint(np.interp(votes.ratio, _RATIOS, np.arange(len(_RATIOS)))).astype(int)
    expected = np.bincount(votes.band, votes.expected, bands).astype(float)
    return label_counts(votes.band, step, (bands, len(_RATIOS))), expected


def _chances(counts: Ints, prior: Floats) -> Floats:
    """(band, chance): the posterior."""
    mass = np.diff(betainc(PRIOR_TASKS * prior[:, None], PRIOR_TASKS * (1 - prior[:, None]), _EDGES))
    fit = counts @ np.log1p(np.outer(np.expm1(_RATIOS), _CHANCES))
    return np.asarray(softmax(np.log(mass.clip(1e-300)) + fit, axis=1))


def _accuracy(
    chances: Floats, votes: Ints, unchecked: float, shape: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """(chain, draw, judge)."""
    # All judges rise and fall together, since they are right on the same tasks.
    level = np.tile(rng.random((*shape, BANDS)), len(votes) // BANDS)
    by_band = [
        np.interp(level[..., at], np.append(0, row.cumsum()), _EDGES) for at, row in enumerate(chances)
    ]
    drawn = np.stack(by_band, axis=-1)
    shares = normalised(rng.standard_gamma(votes + 0.01, drawn.shape).reshape(*shape, -1, BANDS) + 1e-12)
    accuracy = (shares * drawn.reshape(shares.shape)).sum(axis=-1)
    return np.asarray(accuracy * (1 - MISLED * unchecked * rng.random((*shape, 1))))


def _cells(chance: Floats, votes: _Votes) -> Floats:
    """(judge, truth, label). Each vote is right by its band's chance, and otherwise the truth is as believed."""
    log = votes.log
    classes = len(log.classes)
    answers = int(log.judge.sum()) * classes
    answer = votes.judge * classes + log.label
    right = expit(logit(chance)[votes.band] + votes.ratio)
    wrong = (1 - right) / (1 - votes.belief[log.task, log.label]).clip(1e-12)
    erring = coo_array((wrong, (answer, log.task)), (answers, len(log.tasks))) @ votes.belief
    on_diagonal = np.bincount(answer, right, answers).reshape(-1, 1, classes)
    return np.where(
        np.eye(classes, dtype=bool), on_diagonal, erring.reshape(-1, classes, classes).swapaxes(1, 2)
    )


def _matrices(cells: Floats, accuracy: Floats) -> Floats:
    classes = cells.shape[1]
    right = accuracy[:, None, None]
    one_coin = np.where(np.eye(classes, dtype=bool), right, (1 - right) / (classes - 1))
    return normalised(cells + PRIOR_TASKS * one_coin)

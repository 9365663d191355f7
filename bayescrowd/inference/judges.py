"""Each judge's accuracy, whichever tasks people were sent.

A judge's votes fall into *bands*, by the share of the task's judges that gave the same label. In each band she has a
chance of being right, which people's votes and gold show. Given the band it does not matter which tasks they saw, and
a band that they never saw keeps its wide prior.
"""

from typing import Any

import numpy as np
from scipy.special import betainc, expit, logit, softmax

from bayescrowd.inference.engines.em import Point
from bayescrowd.inference.labeller.correlation import MISLED
from bayescrowd.inference.labeller.learning import Learned
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.models.votes import as_table, coded, task_posteriors, vote_shares
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.probability import normalised

# Each quarter of the judges is a band. One more holds the unanimous tasks, and the last those of a lone judge.
QUARTERS, BANDS = 4, 6
# In each band, what the labeller expects from the judges alone counts as this many tasks.
PRIOR_TASKS = 2.0
# A chance is known on a grid with these edges, which is finer toward 0 and 1.
_EDGES = np.sin(np.linspace(0, np.pi / 2, 401)) ** 2
_CHANCES = (_EDGES[1:] + _EDGES[:-1]) / 2
# What people say of a vote is rounded to one of these log likelihood ratios.
_RATIOS = np.linspace(-12, 12, 241)


def restore_judges(tree: dict[str, Any], log: VoteLog, learned: Learned, point: Point, seed: int) -> None:
    """The sampler saw the judges as one voter. This gives each her own draws and matrix, in place.

    `log` includes any earlier batches, whose workers come after those of the tree.
    """
    posterior, classes = tree["posterior"], len(log.classes)
    theirs, panel = log.keep_votes(log.judge[log.worker]), log.judge.argmax()
    sizes = posterior.sizes["chain"], posterior.sizes["draw"]
    expected = learned.labeller.label(theirs).clip(1e-6)
    accuracy, matrices = _accuracy(
        theirs, normalised(expected), _likelihood(learned.voters, point), sizes, seed
    )
    # That takes the people's matrices as known, so it may not be surer than the sampler is of the panel.
    mean, doubt = accuracy.mean(axis=(0, 1)), posterior["accuracy"].values[..., panel].std()
    moved = (accuracy - mean) * np.maximum(doubt / accuracy.std(axis=(0, 1)), 1)
    skill = (np.einsum("wkk->w", matrices) - 1) / (classes - 1)
    drawn = {
        "accuracy": (mean + moved).clip(0, 1),
        "skill": (skill + moved * classes / (classes - 1)).clip(-1 / (classes - 1), 1),
    }
    judges = np.flatnonzero(log.judge[: posterior.sizes["worker"]])
    for name, values in drawn.items():
        posterior[name].values[..., judges] = values[..., : len(judges)]
    posterior["ability"].values[:, :, judges] = posterior["ability"].values[:, :, [panel]]
    for group in (posterior, tree["posterior_mean"]):
        if "confusion" in group:
            group["confusion"].values[..., judges, :, :] = matrices[: len(judges)]


def _likelihood(voters: VoteLog, point: Point) -> Floats:
    """(task, class): of the people's votes and the gold, up to a factor for each task."""
    people, classes = voters.keep_votes(~voters.judge[voters.worker]), len(voters.classes)
    return task_posteriors(coded(people), np.ones(classes), as_table(point.estimate.parameters.confusion))[0]


def _accuracy(
    theirs: VoteLog, expected: Floats, likelihood: Floats, sizes: tuple[int, int], seed: int
) -> tuple[Floats, Floats]:
    """Draws of accuracy, (chain, draw, judge), and the matrices, (judge, truth, label)."""
    rng, judges, given = np.random.default_rng(seed), int(theirs.judge.sum()), (theirs.task, theirs.label)
    judge = (np.cumsum(theirs.judge) - 1)[theirs.worker]
    quarter = (vote_shares(coded(theirs))[given] * QUARTERS).astype(int)
    band = judge * BANDS + np.where(theirs.task_votes[theirs.task] > 1, quarter, BANDS - 1)
    belief = normalised(expected * likelihood + 1e-12)
    ratio = (logit(belief[given]) - logit(expected[given])).clip(*_RATIOS[[0, -1]])
    votes = np.bincount(band, minlength=judges * BANDS)
    prior = (np.bincount(band, expected[given], len(votes)) + 1e-3) / (votes + 2e-3)
    chances = _chances(band, ratio, prior)
    # All judges rise and fall together, since they are right on the same tasks.
    level = np.tile(rng.random((*sizes, BANDS)), judges)
    drawn = np.stack(
        [np.interp(level[..., at], np.append(0, row.cumsum()), _EDGES) for at, row in enumerate(chances)], -1
    )
    shares = normalised(rng.standard_gamma(votes + 0.01, drawn.shape).reshape(*sizes, judges, BANDS) + 1e-12)
    accuracy = (shares * drawn.reshape(shares.shape)).sum(axis=-1)
    accuracy *= 1 - MISLED * np.mean(~theirs.has_gold) * rng.random((*sizes, 1))
    right = expit(logit(chances @ _CHANCES)[band] + ratio)
    return accuracy, _matrices(theirs, judge, right, belief, accuracy.mean(axis=(0, 1)))


def _chances(band: Ints, ratio: Floats, prior: Floats) -> Floats:
    """(band, chance): the posterior, from each vote's log likelihood ratio of right to wrong."""
    step = np.rint(np.interp(ratio, _RATIOS, np.arange(len(_RATIOS)))).astype(int)
    counts = label_counts(band, step, (len(prior), len(_RATIOS)))
    mass = np.diff(betainc(PRIOR_TASKS * prior[:, None], PRIOR_TASKS * (1 - prior[:, None]), _EDGES))
    fit = counts @ np.log1p(np.outer(np.expm1(_RATIOS), _CHANCES))
    return np.asarray(softmax(np.log(mass.clip(1e-300)) + fit, axis=1))


def _matrices(theirs: VoteLog, judge: Ints, right: Floats, belief: Floats, accuracy: Floats) -> Floats:
    """Each vote is `right` with that chance, and otherwise the truth is as `belief` has it."""
    from scipy.sparse import coo_array

    classes, own = belief.shape[1], np.eye(belief.shape[1])
    answer, answers = judge * classes + theirs.label, len(accuracy) * classes
    wrong = (1 - right) / (1 - belief[theirs.task, theirs.label]).clip(1e-12)
    erring = coo_array((wrong, (answer, theirs.task)), (answers, len(belief))) @ belief
    counts = (1 - own) * erring.reshape(-1, classes, classes).transpose(0, 2, 1)
    counts += own * np.bincount(answer, right, answers).reshape(-1, 1, classes)
    one_coin = np.where(own, accuracy[:, None, None], (1 - accuracy[:, None, None]) / (classes - 1))
    return normalised(counts + PRIOR_TASKS * one_coin)

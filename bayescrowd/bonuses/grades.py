"""How likely each vote of a log is to be right, in a form that does not shrink the effect of an offer."""

from dataclasses import dataclass, replace
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from bayescrowd.answers import answers_of
from bayescrowd.bonuses.sequences import UNGRADED
from bayescrowd.inference import Fit, Fitted, KindFit
from bayescrowd.inference.engines.em import iterate
from bayescrowd.inference.engines.propagation import solve
from bayescrowd.logs import NO_GOLD, VoteLog
from bayescrowd.models.votes import (
    Shard,
    Votes,
    as_matrices,
    as_table,
    coded,
    expected_counts,
    task_posteriors,
)
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import drawn, normalised

# A worker's row under an offer starts with this many votes' worth of the crowd's row under that offer,
WORKER_PRIOR = 5.0
# and that one with this many of the crowd's row under any.
OFFER_PRIOR = 20.0
# Running on to the end lets each offer's tasks drift to labels of their own, which shows as a false effect.
ROUNDS = 10
# To find each offer's chance of a right answer, in `independence`.
CHANCE_STEPS = 10


@singledispatch
def grades(fit: Fitted, bonus: Ints) -> Floats:
    """(vote,), given the code of each one's offer."""
    raise NotImplementedError


@grades.register
def _of_classes(fit: Fit, bonus: Ints) -> Floats:
    # Where offers never varied there is no effect to protect, and the fit's own matrices are the better ones.
    return soft_grades(fit, bonus) if bonus.any() else drawn_grades(fit)


def drawn_grades(fit: Fit) -> Floats:
    """Whether each vote matches gold, or else a truth drawn from the fit's probabilities for its task."""
    log = fit.log
    truth = drawn(fit.probabilities, np.random.default_rng(0))
    return np.asarray(np.where(log.has_gold, log.gold, truth)[log.task] == log.label, float)


@grades.register
def matching_grades(fit: KindFit, bonus: Ints) -> Floats:
    """Whether each vote matches gold, or else what the other workers say. A rating is allowed its worker's bias.

    Her own vote has no part in what it is held against, so the others' errors can shrink an effect but not make one.
    """
    return np.asarray(fit.answers.score(fit.log.label, fit.expected_of_votes) >= 0.5, float)


@singledispatch
def later_grades(fit: Fitted, log: VoteLog, wanted: Bools) -> Floats:
    """The grades of the wanted votes of a log that has grown since the fit, by the other votes on their tasks."""
    raise NotImplementedError


@later_grades.register
def _later_classes(fit: Fit, log: VoteLog, wanted: Bools) -> Floats:
    right = fit.answers.score(log.label[wanted], fit.labeller.without_vote(log, wanted))
    # A wrong answer is one of all the other classes.
    grade = right / (right + (1 - right) / (len(log.classes) - 1))
    grade = np.where(log.checkable[log.task[wanted]], grade, UNGRADED)
    known = log.gold[log.task[wanted]]
    return np.where(known == NO_GOLD, grade, known == log.label[wanted])


@later_grades.register
def _later_of_other_kinds(fit: KindFit, log: VoteLog, wanted: Bools) -> Floats:
    known = fit.parameters.among(fit.log.workers.get_indexer(log.workers))
    others = solve(fit.worker_model, log.keep_tasks(log.voted), known).without_vote[wanted]
    matches = answers_of(log).score(log.label[wanted], others) >= 0.5
    return np.where(log.checkable[log.task[wanted]], matches, UNGRADED)


def soft_grades(fit: Fit, bonus: Ints) -> Floats:
    """Each vote's likelihood if it is right, as a share of that and its likelihood if it is wrong.

    Taking the chance that it is right as the grade would shrink every effect. The likelihoods come from a
    confusion matrix for each worker under each offer. With one for all offers, the others' better work
    under a bonus would count as hers, and giving the commonest class without one would pass for skill.
    """
    log = fit.log
    levels = int(bonus.max()) + 1
    classes = len(fit.log.classes)
    voter = (log.worker * levels + bonus).astype(np.int32)
    votes = coded(replace(log, worker=voter))
    model = _ByOffer(len(log.workers), levels)
    belief = answers_of(log).settled(log, fit.probabilities)
    # Its posteriors are kept for each task, so the log is one shard.
    last, _ = iterate(model, model.m_step(None, model.counted(votes, belief)), [votes], ROUNDS - 1)
    right = model.e_step(last, votes).belief[log.task, log.label]
    # Dividing by her accuracy takes out how often she is right, and leaves the pattern of her answers.
    accuracy = np.einsum("wkk,k->w", normalised(as_matrices(last.votes, classes)), last.tasks)[voter]
    return np.asarray(right / accuracy / (right / accuracy + (1 - right) / (1 - accuracy)))


class _Counts(NamedTuple):
    votes: Floats
    """(answer, class), where each worker under each offer is a voter."""
    tasks: Floats
    belief: Floats
    """(task, class): the probabilities that were counted."""


@dataclass(frozen=True)
class _ByOffer:
    """The steps of EM. An estimate is the counts with their priors added."""

    workers: int
    levels: int

    def e_step(self, estimate: _Counts, shard: Votes) -> _Counts:
        rows = np.repeat(
            estimate.votes.reshape(-1, shard.classes, shard.classes).sum(axis=1), shard.classes, 0
        )
        others = shard._replace(prior=_without_own(shard, estimate.belief, estimate.votes, rows))
        return self.counted(shard, task_posteriors(others, estimate.tasks, estimate.votes / rows)[0])

    def counted(self, votes: Votes, belief: Floats) -> _Counts:
        table = np.ones((self.workers * self.levels * votes.classes, votes.classes))
        return _Counts(
            *expected_counts(Shard(votes, belief.astype(np.float32), 1.0), table[0], table), belief
        )

    def m_step(self, estimate: _Counts | None, statistics: _Counts) -> _Counts:
        classes = len(statistics.tasks)
        counts = as_matrices(statistics.votes, classes).reshape(-1, self.levels, classes, classes)
        crowd = normalised(counts.sum(axis=(0, 1)) + 1 + np.eye(classes))
        cells = counts + WORKER_PRIOR * normalised(counts.sum(axis=0) + OFFER_PRIOR * crowd)
        table = as_table(cells.reshape(-1, classes, classes))
        return _Counts(table, normalised(statistics.tasks + 1), statistics.belief)

    def converged(self, old: _Counts, new: _Counts) -> bool:
        return False


@kernel
def _without_own(votes: Votes, belief: Floats, cells: Floats, rows: Floats) -> Floats:
    """(task, class): the factors that take each task's own counts out of its voters' matrices."""
    factors = np.ones_like(belief)
    for task in range(len(belief)):
        for answer in votes.answer[votes.starts[task] : votes.starts[task + 1]]:
            for k in range(votes.classes):
                factors[task, k] *= (1 - belief[task, k] / cells[answer, k]) / (
                    1 - belief[task, k] / rows[answer, k]
                )
    return factors


def independence(task: Ints, bonus: Ints, quality: Floats) -> float:
    """What one grade is worth, in independent ones, for telling the offers apart.

    A hard task is hard for all its workers. If they also share its offer, their grades say less than so many
    on different tasks would. This is the ratio of the plain variance to that which is robust to such clusters.
    """
    votes = np.maximum(np.bincount(bonus), 1)
    chance = np.full(len(votes), 0.7)
    for _ in range(CHANCE_STEPS):
        fits = chance[bonus] * quality + (1 - chance[bonus]) * (1 - quality)
        surprise = chance[bonus] * (quality / fits - 1)
        chance = np.clip(chance + np.bincount(bonus, surprise) / votes, 1e-3, 1 - 1e-3)
    surprise -= (np.bincount(bonus, surprise) / votes)[bonus]
    contrast = surprise * ((bonus > 0) - (bonus > 0).mean())
    together = float((np.bincount(task, contrast) ** 2).sum())
    return min(1.0, float(contrast @ contrast) / together) if together else 1.0

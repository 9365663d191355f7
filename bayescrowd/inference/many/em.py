"""EM for the spammer model, without its matrices.

A vote for label y multiplies the odds of class y by 1 + p / ((1 - p) habit[y]), and leaves the other classes as
they were. So a pass touches only the classes that a task's votes name.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from bayescrowd.logs import VoteLog
from bayescrowd.models import Spammer
from bayescrowd.models.abilities import Hierarchy
from bayescrowd.models.mixture import ABILITY_TOLERANCE
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import normalised


@dataclass(frozen=True, eq=False)
class Named:
    """A *candidate* is a pair of a task and a label that it got. An *answer* is one of a worker and a label."""

    log: VoteLog
    candidate: Ints
    answer: Ints
    """(vote,), like `candidate`."""
    task: Ints
    label: Ints
    """(candidate,), like `task`."""
    answers: Ints
    """(answer,): worker * classes + label."""

    @classmethod
    def of(cls, log: VoteLog) -> Self:
        classes = len(log.classes)
        candidates, candidate = np.unique(
            log.task.astype(np.int64) * classes + log.label, return_inverse=True
        )
        answers, answer = np.unique(log.worker.astype(np.int64) * classes + log.label, return_inverse=True)
        return cls(log, candidate, answer, candidates // classes, candidates % classes, answers)


class Statistics(NamedTuple):
    known: Floats
    """(answer,): the votes expected to have come from knowing."""
    tasks: Floats
    """(class,)."""


@dataclass(frozen=True, eq=False)
class Estimate:
    prevalence: Floats
    ability: Floats
    variance: Floats
    """(worker, 1), like `ability`."""
    crowd: Floats
    spread: Floats
    guesses: Floats
    """(answer,)."""


@dataclass(frozen=True, eq=False)
class SparseSpammer:
    """The steps of EM on one log."""

    model: Spammer
    votes: Named

    @property
    def hierarchy(self) -> Hierarchy:
        return self.model.hierarchy(len(self.votes.log.classes))

    def start(self) -> Estimate:
        log, prior = self.votes.log, self.hierarchy
        ability, spread = np.tile(prior.centre, (len(log.workers), 1)), prior.typical_spread
        guesses = np.bincount(self.votes.answer) * (1 - expit(prior.centre))
        return Estimate(
            normalised(np.ones(len(log.classes))), ability, 0 * ability, prior.centre, spread, guesses
        )

    def habit(self, estimate: Estimate) -> Floats:
        """(worker, label)."""
        log = self.votes.log
        guesses = np.bincount(self.votes.answers, estimate.guesses, len(log.workers) * len(log.classes))
        return normalised(self.model.habit_weight + guesses.reshape(len(log.workers), -1))

    def posterior(self, estimate: Estimate, votes: Named) -> tuple[Floats, Floats, Floats]:
        """Each candidate's probability, each task's factor on the prevalence of other classes, and each vote's odds."""
        log, classes = votes.log, len(votes.log.classes)
        worker, weight = votes.answers // classes, self.model.habit_weight
        habit = (weight + estimate.guesses) / (
            weight * classes + np.bincount(worker, estimate.guesses)[worker]
        )
        odds = (np.exp(estimate.ability[worker, 0]) / habit)[votes.answer]
        logs, top = np.bincount(votes.candidate, np.log1p(odds)), np.zeros(len(log.tasks))
        np.maximum.at(top, votes.task, logs)
        prior = estimate.prevalence[votes.label]
        named, rest = prior * np.exp(logs - top[votes.task]), np.exp(-top)
        total = np.bincount(votes.task, named) + rest * (1 - np.bincount(votes.task, prior))
        known: Bools = log.has_gold[votes.task]
        return (
            np.where(known, votes.label == log.gold[votes.task], named / total[votes.task]),
            rest / total,
            odds,
        )

    def e_step(self, estimate: Estimate, shard: Named) -> Statistics:
        log, classes = shard.log, len(shard.log.classes)
        chance, rest, odds = self.posterior(estimate, shard)
        inferred = ~log.has_gold & ~log.control
        beyond_prior = (chance - rest[shard.task] * estimate.prevalence[shard.label]) * inferred[shard.task]
        tasks = np.bincount(shard.label, beyond_prior, classes) + estimate.prevalence * rest[inferred].sum()
        tasks += np.bincount(log.gold[log.has_gold & ~log.control], minlength=classes)
        return Statistics(np.bincount(shard.answer, chance[shard.candidate] * odds / (1 + odds)), tasks)

    def m_step(self, estimate: Estimate, statistics: Statistics) -> Estimate:
        log = self.votes.log
        successes = np.bincount(self.votes.answers // len(log.classes), statistics.known, len(log.workers))[
            :, None
        ]
        found = self.hierarchy.m_step(
            successes, log.worker_votes[:, None] * 1.0, estimate.ability, estimate.crowd, estimate.spread
        )
        guesses = np.bincount(self.votes.answer) - statistics.known
        return replace(
            estimate, prevalence=normalised(1 + statistics.tasks), guesses=guesses, **found._asdict()
        )

    def converged(self, old: Estimate, new: Estimate) -> bool:
        return bool(np.abs(new.ability - old.ability).mean() < ABILITY_TOLERANCE / 10)

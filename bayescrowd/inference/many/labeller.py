"""The labeller for many classes. Its state has a column a class, and a vote adds to one of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax

from bayescrowd.inference.engines.em import iterate
from bayescrowd.inference.labeller.additive import Labeller
from bayescrowd.inference.labeller.gold import FOLDS, MIN_PROBABILITY, teaching
from bayescrowd.inference.labeller.parts import Blend
from bayescrowd.inference.many.em import Estimate, Named, SparseSpammer
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.models import Spammer
from bayescrowd.models.votes import MAX_MATRIX_CELLS
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.workers.copies import one_vote_a_ring

CELLS_AT_ONCE = 1_000_000
# A log starts with this many pairs of wrong votes, of which this share name the same class.
PRIOR_PAIRS, USUAL_COINCIDENCE = 20.0, 0.2
TEMPER_SD = 0.25


@dataclass(frozen=True, eq=False)
class Matrices:
    """The spammer model's (row, truth, label) matrices, which are written out only for work that needs them."""

    proficiency: Floats
    habit: Floats

    @cached_property
    def _dense(self) -> Floats:
        if self.habit.size * self.habit.shape[1] > MAX_MATRIX_CELLS:
            raise InputError(
                f"this needs each worker's matrix, and {self.habit.shape[1]:,} classes are too many for that"
            )
        return np.asarray(Spammer().expected_rows(self.proficiency[:, None], self.habit, self.habit.shape[1]))

    def __getitem__(self, key: Any) -> Floats:
        return np.asarray(self._dense[key])

    @property
    def recall(self) -> Floats:
        """(row, class): the diagonals."""
        return np.asarray(self.proficiency[:, None] + (1 - self.proficiency[:, None]) * self.habit)


@dataclass(frozen=True, eq=False, kw_only=True)
class ManyLabeller(Labeller):
    """`correlation` is how often two wrong votes name the same class, beyond chance.

    A task's first vote for a class counts in full. Further ones may repeat a mistake that the task invites, and
    so count as if that class were a likely guess.
    """

    prevalence: Floats
    matrices: Matrices
    shares: Floats
    """(row,): the part of a vote that each worker has, which is less than all in a ring or a panel."""
    temper: float = 1.0

    @classmethod
    def of(
        cls, classes: tuple[str, ...], workers: pd.Index, matrices: Matrices, correlation: float, **rest: Any
    ) -> Self:
        lazy: Any = matrices
        return cls(classes, workers, Blend((), np.ones(0)), lazy, correlation, matrices=matrices, **rest)

    @cached_property
    def _evidence(self) -> Floats:
        """(row, label)."""
        proficiency, habit = self.matrices.proficiency[:, None], self.matrices.habit
        repeated = self.correlation + (1 - self.correlation) * habit
        return np.asarray(self.shares[:, None] * np.log1p(proficiency / (1 - proficiency) / repeated))

    def start(self, shape: tuple[int, ...] = ()) -> Floats:
        return np.zeros((*shape, len(self.classes)), np.float32)

    def update(self, state: Floats, workers: Ints | int, answers: Ints | int) -> Floats:
        named = np.asarray(answers)[..., None] == np.arange(len(self.classes))
        return np.asarray(state + named * self._evidence[workers, answers][..., None].astype(np.float32))

    def belief(self, state: Floats) -> Floats:
        first = 1 + self.correlation * (len(self.classes) - 1)
        top = state.max(axis=-1, keepdims=True).astype(float)
        weights = (np.exp(-top) * self.prevalence).reshape(-1, len(self.classes))
        # Taking a vote out again leaves rounding error.
        task, label = np.nonzero(state.reshape(weights.shape) > 1e-5)
        lead = state.reshape(weights.shape)[task, label] - top.ravel()[task]
        weights[task, label] = (
            first * np.exp(lead) * self.prevalence[label] - (first - 1) * weights[task, label]
        )
        weights /= weights.sum(axis=1, keepdims=True)
        if self.temper != 1:
            weights = np.exp(_tempered(weights, self.temper))
        return np.asarray(weights.reshape(state.shape), np.float32)

    def label(self, log: VoteLog) -> Floats:
        return self._beliefs(log, np.arange(len(log.tasks)), without_own=False)

    def without_vote(self, log: VoteLog) -> Floats:
        return self._beliefs(log, log.task, without_own=True)

    def _beliefs(self, log: VoteLog, tasks: Ints, without_own: bool) -> Floats:
        from scipy.sparse import csr_array

        label = self._class_codes(log.classes)[log.label]
        evidence = self._evidence[self._worker_rows(log)[log.worker], label]
        totals = csr_array((evidence, (log.task, label)), (len(log.tasks), len(self.classes)))
        found, step = self.start((len(tasks),)), 1 + CELLS_AT_ONCE // len(self.classes)
        for rows in (slice(first, first + step) for first in range(0, len(tasks), step)):
            state = totals[tasks[rows]].toarray()
            if without_own:
                state[np.arange(len(state)), label[rows]] -= evidence[rows]
            found[rows] = self.belief(state)
        return found


@dataclass(frozen=True, eq=False)
class ManyLearned:
    labeller: ManyLabeller
    estimate: Estimate
    voter: Ints
    """(worker,): the code under which her votes were learned."""
    converged: bool
    validated: Floats | None
    """(task, class) for the tasks whose gold corrected the labeller."""


def learn_many(log: VoteLog) -> ManyLearned:
    """Judges count as one voter, like a ring. Gold that is no control says how sure to be."""
    voter = np.where(log.judge, log.judge.argmax(), log.source)
    voters, place = one_vote_a_ring(
        replace(log.keep_gold(log.control), source=voter, judge=log.judge & False)
    )
    steps = SparseSpammer(Spammer(), Named.of(voters.keep_tasks(voters.checkable)))
    estimate, converged = (
        iterate(steps, steps.start(), [steps.votes]) if len(steps.votes.task) else (steps.start(), True)
    )
    ability = np.append(estimate.ability[voter, 0], estimate.crowd)
    habit = np.vstack([steps.habit(estimate)[voter], np.full(len(log.classes), 1 / len(log.classes))])
    shares = np.bincount(log.worker, (1 / np.bincount(place))[place], len(voter))
    shares = np.append(np.where(log.worker_votes, shares / np.maximum(log.worker_votes, 1), 1), 1)
    matrices, coincidence = Matrices(expit(ability), habit.astype(np.float32)), _coincidence(steps, estimate)
    labeller = ManyLabeller.of(
        log.classes, log.workers, matrices, coincidence, prevalence=estimate.prevalence, shares=shares
    )
    if not teaching(log).any():
        return ManyLearned(labeller, estimate, voter, converged, None)
    taught = log.keep_tasks(teaching(log))
    belief, fold = labeller.label(taught), np.arange(len(taught.gold)) % FOLDS
    validated = np.empty_like(belief)
    for held in (fold == number for number in np.unique(fold)):
        validated[held] = np.exp(_tempered(belief[held], _temper(belief[~held], taught.gold[~held])))
    return ManyLearned(
        replace(labeller, temper=_temper(belief, taught.gold)), estimate, voter, converged, validated
    )


def _coincidence(steps: SparseSpammer, estimate: Estimate) -> float:
    """Among the votes against each task's likeliest class, how often two name the same one."""
    votes, classes = steps.votes, len(estimate.prevalence)
    pairs = same = 0.0
    if len(votes.task):
        order = np.lexsort((steps.posterior(estimate, votes)[0], votes.task))
        against = order[:-1][np.diff(votes.task[order]) == 0]
        counts = np.bincount(votes.candidate)[against]
        totals = np.bincount(votes.task[against], counts)
        pairs, same = float(totals @ (totals - 1)) / 2, float(counts @ (counts - 1)) / 2
    return max((same + PRIOR_PAIRS * USUAL_COINCIDENCE) / (pairs + PRIOR_PAIRS) - 1 / classes, 0.0)


def _tempered(belief: Floats, temper: float) -> Floats:
    """Log-probabilities."""
    return np.asarray(
        log_softmax(temper * np.log(np.maximum(belief, MIN_PROBABILITY / belief.shape[1])), axis=1)
    )


def _temper(belief: Floats, gold: Ints) -> float:
    """The mode of the gold model, with every effect but this one held at zero."""
    from scipy.optimize import minimize_scalar

    def loss(temper: float) -> float:
        return float(
            (temper - 1) ** 2 / (2 * TEMPER_SD**2)
            - _tempered(belief, temper)[np.arange(len(gold)), gold].sum()
        )

    return float(minimize_scalar(loss, bounds=(0, 2), options={"xatol": 1e-3}).x)

"""What bears on a worker's effort beside her agreement: control questions, her pace, and a favourite answer.

Each is held against the other workers on the same tasks, among whom a busy one counts no more than a brief one.
Pace can only raise a suspicion, since honest people are quick too.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import betainc, betaln

from bayescrowd.answers import answers_of
from bayescrowd.answers.scales import as_voted
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import weighted_median
from bayescrowd.workers.effort import NOT_TRYING

# An answer is right if it matches gold this well: for ticks, if their F1 is at least this.
RIGHT = 0.6
# Up to about this many votes, a worker's say in what is usual grows with them.
FULL_SAY = 20.0
# Those who try pass the controls at rates around the middle worker's, as closely as this many controls would show.
ALIKE = 10.0
# For her pay, her record starts with this many controls at that rate.
USUAL_CONTROLS = 4.0
# She fails the controls if she passes under this share of what the middle worker would have.
FAILING = 0.7
# Her pace counts from this many times her peers', and multiplies the odds that she is not trying by at most HASTE.
QUICK = 2.0
HASTE = 3.0
# She has a favourite answer if it is this share of her votes. It is contested if her peers give another this often,
# on at least this many tasks.
FAVOURITE = 0.95
CONTESTED = 0.4
CONTESTED_TASKS = 5


def say_of(votes: Floats | Ints) -> Floats:
    """(worker,): the weight of each of her votes in what is usual."""
    return np.asarray(1 / (votes + FULL_SAY))


def is_right(log: VoteLog, votes: Ints) -> Floats:
    """For those votes, which are on tasks with gold."""
    answers = answers_of(log)
    return np.asarray(
        answers.score(log.label[votes], answers.certain(log.gold[log.task[votes]])) >= RIGHT, float
    )


@dataclass(frozen=True, eq=False)
class Controls:
    """Each array is (worker,)."""

    tried: Ints
    passed: Ints
    expected: Floats
    """The middle worker's rate on her control questions."""

    @classmethod
    def of(cls, log: WholeLog) -> Self:
        if log.census.real_tasks == log.census.tasks:
            none = np.zeros(len(log.workers), int)
            return cls(none, none, none + 0.5)
        tried, passed = log.total(controls_passed)
        say = say_of(tried) * ~log.judge
        middle = weighted_median((passed + 1) / (tried + 2), say * tried + 1e-9)
        expected = log.total(partial(_expected_passes, say * FULL_SAY, middle))
        return cls(tried, passed, ((expected + middle) / (tried + 1)).clip(0.02, 0.98))

    def _if(self, passes: Floats | float, fails: Floats | float) -> tuple[Floats, Floats]:
        """The log likelihood of her record under that Beta prior, and then the probability that she fails."""
        after = self.passed + passes, self.tried - self.passed + fails
        return betaln(*after) - betaln(passes, fails), betainc(*after, FAILING * self.expected)

    @cached_property
    def _either(self) -> tuple[Floats, Floats, Floats]:
        """How many times likelier her record is if she is not trying, and the chance that she fails either way."""
        if_trying, fails_if_trying = self._if(ALIKE * self.expected, ALIKE * (1 - self.expected))
        if_not, fails_if_not = self._if(1, 1)
        return np.exp((if_not - if_trying).clip(max=30)), fails_if_trying, fails_if_not

    @property
    def failing(self) -> Floats:
        """The probability that she fails them."""
        against, if_trying, if_not = self._either
        odds = against * NOT_TRYING / (1 - NOT_TRYING)
        return np.asarray((if_trying + odds * if_not) / (1 + odds) * (self.tried > 0))

    @property
    def suspicion(self) -> Floats:
        """The factor on the odds that she is not trying. Controls can be spotted, so passing them clears nobody."""
        return np.where(self.passed < self.expected * self.tried, self._either[0].clip(1), 1)

    @property
    def share(self) -> Floats:
        """Her rate as a share of the middle worker's, at most 1. It is cubed, since luck alone passes many."""
        rate = (self.passed + USUAL_CONTROLS * self.expected) / (self.tried + USUAL_CONTROLS)
        return np.asarray(np.minimum(rate / self.expected, 1) ** 3)


def _on_controls(log: VoteLog) -> tuple[Ints, Floats]:
    votes = np.flatnonzero((log.control & log.has_gold)[log.task])
    return votes, is_right(as_voted(log), votes)


def controls_passed(log: VoteLog) -> tuple[Ints, Ints]:
    """(worker,): her control questions, and those that she passed."""
    votes, right = _on_controls(log)
    worker = log.worker[votes]
    return np.bincount(worker, minlength=len(log.workers)), np.bincount(
        worker[right > 0], minlength=len(log.workers)
    )


def _of_the_others(task: Ints, weight: Floats, values: Floats) -> tuple[Floats, Floats]:
    """For each vote: the weighted sum of the other values on its task, and the sum of their weights."""
    own = weight * values
    return np.bincount(task, own)[task] - own, np.bincount(task, weight)[task] - weight


def _expected_passes(say: Floats, middle: float, log: VoteLog) -> Floats:
    votes, right = _on_controls(log)
    passed, others = _of_the_others(log.task[votes], say[log.worker[votes]], right)
    return np.bincount(log.worker[votes], (passed + middle) / (others + 1), len(say)).astype(float)


def haste(log: WholeLog) -> Floats:
    """(worker,): the factor on the odds that she is not trying."""
    if "seconds" not in log.outline.details:
        return np.ones(len(log.workers))
    gap, weight = log.total(partial(_time_saved, say_of(log.census.worker_votes) * ~log.judge))
    return np.asarray((np.exp(gap / (weight + 1 / FULL_SAY)) / QUICK).clip(1, HASTE))


def _time_saved(say: Floats, log: VoteLog) -> tuple[Floats, Floats]:
    seconds = log.details["seconds"].to_numpy(float)
    timed = np.flatnonzero(seconds > 0)
    worker = log.worker[timed]
    logs = np.log(seconds[timed])
    theirs, weight = _of_the_others(log.task[timed], say[worker], logs)
    return np.bincount(worker, theirs - weight * logs, len(say)), np.bincount(worker, weight, len(say))


def times_of(log: VoteLog) -> Ints:
    """(vote,): all the same if the log has none."""
    if "time" not in log.details:
        return np.zeros(len(log.task), np.int64)
    return np.asarray(log.details["time"].dt.as_unit("us").array.asi8)


class Favourite(NamedTuple):
    steady: Bools
    """(worker,): whether she nearly always gives one answer. For pairs that is a side."""
    contested: Bools
    """(worker,): whether the others often give another on her tasks."""
    constant: Bools
    """(worker,): whether she never gave another."""

    @staticmethod
    def of(log: WholeLog) -> "Favourite":
        votes = log.census.worker_votes
        share = log.total(_given).max(axis=1).toarray().ravel() / np.maximum(votes, CONTESTED_TASKS)
        steady = share >= FAVOURITE
        differing = log.total(partial(_differing, steady)) if steady.any() else 0
        return Favourite(steady, differing >= np.maximum(CONTESTED * votes, CONTESTED_TASKS), share == 1)


def _given(log: VoteLog) -> Any:
    classes = len(log.classes)
    cells, votes = np.unique(log.worker.astype(np.int64) * classes + log.seen(log.label), return_counts=True)
    return csr_array((votes, np.divmod(cells, classes)), (len(log.workers), classes))


def _differing(workers: Bools, log: VoteLog) -> Floats:
    """For each of those workers, the summed share of the other votes that differ from hers."""
    log = log.keep_tasks(np.bincount(log.task, workers[log.worker], len(log.tasks)) > 0)
    cell = pd.factorize(log.task.astype(np.int64) * len(log.classes) + log.label)[0]
    votes = log.task_votes[log.task]
    differing = (votes - np.bincount(cell)[cell]) / np.maximum(votes - 1, 1)
    return np.asarray(np.bincount(log.worker, differing, len(workers)) * workers, float)

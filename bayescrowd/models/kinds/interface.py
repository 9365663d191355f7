"""What the engine needs of a model of ratings, pairs or several labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import from_codes
from bayescrowd.logs.voters import account_weights, is_original, voter_of
from bayescrowd.models.kinds.traits import Crowd, Trait
from bayescrowd.numerics.arrays import Bools, Floats, Ints

# How many tasks to imagine with more votes.
TASKS_TRIED = 4000
# Where a task has more numbers than this, as with very many boxes, fewer tasks are imagined or drawn.
NUMBERS_A_TASK = 20

type Values = Mapping[str, Any]
"""Arrays by name."""


@dataclass(frozen=True, eq=False)
class Parameters:
    """What is learned of a job, and so holds for new votes too."""

    crowd: Crowd
    job: Values

    def among(self, codes: Ints) -> Self:
        """For those workers, with -1 for a new one. A job's array about workers has a name that says so."""
        own = {
            name: np.vstack([each, 0 * each[:1]])[codes]
            for name, each in self.job.items()
            if name.startswith("worker_")
        }
        return type(self)(self.crowd.among(codes), {**self.job, **own})


class Pass(NamedTuple):
    """What one pass over the votes finds, with the parameters as they are."""

    state: Values
    """What the next pass starts from, and all that the model's other methods need to know of the tasks."""
    gradient: Floats
    """(trait, worker)."""
    information: Floats
    """(trait, worker)."""
    against_guessing: Floats | float = 0.0
    """(worker,): how much lower her log likelihood is at a slope of 0 than those two say."""


class KindModel[Shard](Protocol):
    """A *belief* has a row for each task, or vote, and says what its truth may be: `answers` knows how to read it."""

    name: ClassVar[str]

    @property
    def traits(self) -> tuple[Trait, ...]: ...

    def build(self, log: VoteLog) -> Any:
        """The PyMC model, which is the definition."""

    def first_guess(self, log: VoteLog) -> Values:
        """Of the job's parameters."""

    def shard(self, log: VoteLog, job: Values) -> Shard:
        """The log as the model computes with it."""

    def e_step(self, parameters: Parameters, votes: Shard, state: Values | None) -> Pass: ...

    def m_step(self, parameters: Parameters, votes: Shard, state: Values) -> Values:
        """The job's next parameters."""

    def belief(self, parameters: Parameters, votes: Shard, state: Values) -> Floats:
        """About each task. Every state has its gist as `mean`, by which the engine knows when to stop."""

    def without_vote(self, parameters: Parameters, votes: Shard, state: Values) -> Floats:
        """About each vote's task, from the other voters."""

    def skill(self, parameters: Parameters, traits: Floats, state: Values) -> Floats:
        """From 0 for a guesser to 1, for workers with these traits, (trait, ...)."""

    def described(self, parameters: Parameters) -> Values:
        """Columns for workers.csv."""

    def with_votes(self, parameters: Parameters, votes: Shard, state: Values, count: int, rng: Any) -> Floats:
        """Beliefs about tasks that get that many votes from these workers; for pairs, the sds of the scores."""


@dataclass(frozen=True, eq=False)
class Voters:
    """The votes of each voter on each task, as `logs.voters` has them."""

    task: Ints
    tasks: int
    has_gold: Bools
    bloc: Ints | None
    """(vote,): equal for the votes of one voter on one task. None if every worker is her own."""
    share: Floats
    """(vote,): its part of its voter's one vote."""

    @classmethod
    def of(cls, log: VoteLog) -> Self:
        if not log.judge.any() and is_original(log).all():
            return cls(log.task, len(log.tasks), log.has_gold, None, np.ones(len(log.task)))
        # Judges must be held against somebody: people if there are any, else other families, else each other.
        voter = next((each for each in (voter_of(log), log.family) if len(set(each)) > 1), log.source)
        keys = log.task.astype(np.int64) * (voter.max() + 2) + voter[log.worker] + 1
        bloc = pd.factorize(keys)[0]
        weight = account_weights(log)[log.worker]
        return cls(log.task, len(log.tasks), log.has_gold, bloc, weight / np.bincount(bloc, weight)[bloc])

    @cached_property
    def count(self) -> Floats:
        """(task,): the voters."""
        return np.asarray(np.bincount(self.task, self.share, self.tasks).round())

    @cached_property
    def checkable(self) -> Bools:
        """(vote,): whether another voter or gold can show if it follows the truth."""
        return np.asarray(((self.count > 1) | self.has_gold)[self.task])

    @cached_property
    def _sums(self) -> list[Any]:
        from scipy.sparse import csr_array

        votes = np.arange(len(self.task))
        share = self.share.astype(np.float32)
        rows = [(self.task, self.tasks), *([] if self.bloc is None else [(self.bloc, len(votes))])]
        return [csr_array((share, (row, votes)), (count, len(votes))) for row, count in rows]

    def total(self, values: Floats) -> Floats:
        """(task, ...), from (vote, ...)."""
        return np.asarray(self._sums[0] @ values)

    def others(self, total: Floats, values: Floats) -> Floats:
        """(vote, ...): its task's total, less its own voter's part."""
        own = values if self.bloc is None else (self._sums[1] @ values)[self.bloc]
        return np.asarray(total.take(self.task, axis=0) - own)


class Simulated(NamedTuple):
    """A simulated log without gold, and what made it."""

    log: VoteLog
    truth: Any
    traits: Floats
    """(trait, worker)."""


def affordable_tasks(tasks: int, numbers: int) -> int:
    """That many, or fewer if each has very many numbers."""
    return max(tasks * NUMBERS_A_TASK // max(numbers, NUMBERS_A_TASK), 1)


def assigned(tasks: int, workers: int, votes: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The task and the worker of each vote, in a log's order, with that many different workers on each task."""
    steps = rng.integers(1, max(workers // votes, 1) + 1, (tasks, votes)).cumsum(axis=1)
    worker = np.sort((rng.integers(workers, size=(tasks, 1)) + steps) % workers, axis=1)
    return np.repeat(np.arange(tasks), votes), worker.ravel()


def simulated_log(task: Ints, worker: Ints, label: Ints, classes: Any, answers: str) -> VoteLog:
    log = from_codes(task, worker, label, (int(task.max()) + 1, int(worker.max()) + 1, 2))
    return replace(log, classes=tuple(classes), answers=answers)

"""The engine for ratings, pairs and several labels: expectation propagation for the truths, and Fisher scoring
for the workers. Each vote is held against what the other voters say, so nobody confirms herself."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.inference.engines.em import MIN_PASSES, iterate
from bayescrowd.logs import VoteLog
from bayescrowd.models.kinds.interface import KindModel, Parameters, Pass, Values
from bayescrowd.models.kinds.traits import Crowd
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.workers.account import Account

# The root mean square move of the tasks, and of the workers' traits, at which a pass has changed nothing.
TOLERANCE = 1e-3
# Tasks that move more than this in the last pass are warned of.
SETTLED = 1e-2
MAX_PASSES = 100
MAX_VOTES_VISITED = 15_000_000


@dataclass(frozen=True, eq=False)
class Solution:
    """A model's parameters, and what they make of a log."""

    model: KindModel[Any]
    parameters: Parameters
    votes: Any
    state: Values
    converged: bool

    @cached_property
    def belief(self) -> Floats:
        return self.model.belief(self.parameters, self.votes, self.state)

    @cached_property
    def without_vote(self) -> Floats:
        return self.model.without_vote(self.parameters, self.votes, self.state)


class _Estimate(NamedTuple):
    parameters: Parameters
    state: Values | None


@dataclass(frozen=True, eq=False)
class _Steps:
    model: KindModel[Any]
    votes: Any
    worker_votes: Ints
    heeded: Bools | None
    """(worker,): False for one who is shown not to be trying. None if the parameters are known."""

    def e_step(self, estimate: _Estimate, shard: Any) -> Pass:
        return self.model.e_step(estimate.parameters, shard, estimate.state)

    def m_step(self, estimate: _Estimate, statistics: Pass) -> _Estimate:
        parameters = estimate.parameters
        if self.heeded is not None:
            crowd = parameters.crowd.updated(self.model.traits, *statistics[1:], self.worker_votes)
            crowd = replace(crowd, care=crowd.care * self.heeded)
            parameters = Parameters(crowd, self.model.m_step(parameters, self.votes, statistics.state))
        return _Estimate(parameters, statistics.state)

    def converged(self, old: _Estimate, new: _Estimate) -> bool:
        if old.state is None or new.state is None:
            return False
        moves = new.state["mean"] - old.state["mean"], new.parameters.crowd.mean - old.parameters.crowd.mean
        return all(np.mean(move**2) < TOLERANCE**2 for move in moves)


def learn(model: KindModel[Any], log: VoteLog, account: Account) -> Solution:
    """Learn the parameters from the log. Those whom the account shows not to be trying are not heeded."""
    start = Parameters(Crowd.typical(model.traits, len(log.workers)), model.first_guess(log))
    # A judge whose votes were left out is none of the crowd.
    heeded = ~account.not_trying & ~(log.judge & (log.worker_votes == 0))
    return solve(model, log, start, heeded)


def solve(model: KindModel[Any], log: VoteLog, start: Parameters, heeded: Bools | None = None) -> Solution:
    """What the parameters make of the log. They move only if some workers are `heeded`."""
    votes = model.shard(log, start.job)
    passes = int(np.clip(MAX_VOTES_VISITED // max(len(log.task), 1), MIN_PASSES, MAX_PASSES))
    steps = _Steps(model, votes, log.worker_votes, heeded)
    last, _ = iterate(steps, _Estimate(start, None), [votes], passes - 1)
    found, _ = iterate(steps, last, [votes], 1)
    assert last.state is not None and found.state is not None
    # The noise of very precise workers can shrink for long after the truths have settled.
    converged = bool(np.mean((found.state["mean"] - last.state["mean"]) ** 2) < SETTLED**2)
    return Solution(model, found.parameters, votes, found.state, converged)

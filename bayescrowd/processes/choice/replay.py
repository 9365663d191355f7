"""Replays of a log, on which any rule can be scored.

Each sampled task is put through several paths of votes, weighed by a labeller that never saw it. All rules share
these paths, so the differences between them are far surer than their levels.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import ceil
from operator import call
from typing import Any, Literal, NamedTuple

import numpy as np

from bayescrowd import jobs
from bayescrowd.inference import Fit, Labeller
from bayescrowd.logs import NO_GOLD, VoteLog
from bayescrowd.logs.voters import people_alone
from bayescrowd.models.crowd import CrowdModel
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.processes.choice.completion import Completed, completed
from bayescrowd.processes.choice.sampler import posterior
from bayescrowd.processes.choice.support import real_tasks
from bayescrowd.processes.choice.truth import Truth
from bayescrowd.processes.rules.decide import Tally, vote_counts, win_chances
from bayescrowd.processes.rules.weighted import at_stake

FOLDS = 5
PATHS = 8000
DRAWS = 40

type Way = Literal["majority", "returning", "new"]
"""How a task is answered: by majority, or by the model for workers that it knows or does not know."""


class Verdicts(NamedTuple):
    """How good one way's answer is. The arrays have a row for each path."""

    confidence: Floats
    """What a weighing rule sees."""
    accuracy: Floats
    """The probability that the answer is right."""
    risk: Floats
    """The expected cost of its error, in ordinary errors."""
    residual: Floats
    """What the task's gold adds to the accuracy that the model expected."""


@dataclass(frozen=True, eq=False)
class Replay:
    """A path is one order of one task's votes."""

    log: VoteLog
    """The sampled tasks, with only the gold that is a random sample."""
    labellers: list[Labeller]
    fold: Ints
    """(task,): the labeller that did not see it."""
    task: Ints
    """(path,)."""
    votes: Completed
    stakes: tuple[float, ...]
    weighed: int
    """The most votes that a rule which weighs workers may buy. Beliefs are dear, so they go no further."""
    walked: dict[tuple[Way, tuple[str, ...]], Verdicts] = field(default_factory=dict)

    @cached_property
    def counts(self) -> Tally:
        """Of shape (path, votes so far)."""
        # A view would keep the counts of every class alive for every step.
        rows = [(each.votes, each.top.copy(), each.lead) for each in map(Tally.of, self._counted())]
        votes, top, lead = (np.column_stack(part).astype(np.int16) for part in zip(*rows, strict=True))
        return Tally(len(self.log.classes), votes, top, lead, np.full(votes.shape, np.nan))

    @cached_property
    def distinct_counts(self) -> tuple[Tally, Ints]:
        """The few tallies that occur, and which of them each of `counts` is."""
        counts = self.counts
        parts = counts.votes, counts.top, counts.lead
        shape = (counts.votes.shape[1],) * len(parts)
        codes, which = np.unique(np.ravel_multi_index(parts, shape), return_inverse=True)
        votes, top, lead = np.unravel_index(codes, shape)
        return Tally(counts.options, votes, top, lead, np.full(len(codes), np.nan)), which

    @cached_property
    def simulated(self) -> Ints:
        """(path, votes so far): how many of them the log does not hold."""
        return np.pad((~self.votes.real).cumsum(axis=1), ((0, 0), (1, 0)))

    def by_vote(self, way: Way, judges: tuple[str, ...] = ()) -> Verdicts:
        """Of shape (path, people's votes so far), after these judges have voted."""
        if (way, judges) not in self.walked:
            claims = self._counted() if way == "majority" else self._believed(way, judges)
            steps = [self._verdicts(way, claim, step) for step, claim in enumerate(claims)]
            self.walked[way, judges] = Verdicts(*map(np.column_stack, zip(*steps, strict=True)))
        return self.walked[way, judges]

    def of_log(self, way: Way, workers: Ints | None = None) -> Verdicts:
        """Of shape (path,), from all the votes that the log holds, or from those of some workers."""
        log = self.log if workers is None else _votes_of(self.log, workers)
        claims = vote_counts(log) if way == "majority" else _held_out(self.labellers, self.fold, log)
        return self._verdicts(way, claims[self.task], 0)

    def _verdicts(self, way: Way, claims: Floats | Ints, step: int) -> Verdicts:
        confidence = np.full(len(claims), np.nan)
        expected = self.votes.truth[:, step]
        gold = self.log.gold[self.task]
        checked = np.flatnonzero(gold != NO_GOLD)
        truth = expected.copy()
        truth[checked] = gold[checked, None] == np.arange(expected.shape[1])
        if way != "majority":
            confidence, claims = at_stake(np.asarray(claims, float), self.stakes)
        answer = win_chances(claims)
        accuracy = np.einsum("pk,pk->p", answer, truth)
        residual = np.zeros(len(answer))
        residual[checked] = np.einsum("pk,pk->p", answer[checked], truth[checked] - expected[checked])
        stakes = np.array(self.stakes or np.ones(truth.shape[1]))
        return Verdicts(confidence, accuracy, (truth * (1 - answer)) @ stakes, residual)

    def _counted(self) -> Iterator[Ints]:
        counts = np.zeros((len(self.task), len(self.log.classes)), np.int16)
        yield counts
        for label in self.votes.label.T:
            counts[np.arange(len(label)), label] += 1
            yield counts

    def _believed(self, way: Way, judges: tuple[str, ...]) -> Floats:
        """(votes so far, path, class)."""
        log = self.log
        votes = self.votes
        beliefs = np.empty((self.weighed + 1, len(self.task), len(log.classes)))
        opening = _votes_of(log, log.workers.get_indexer(judges))
        for number, labeller in enumerate(self.labellers):
            paths = np.flatnonzero(self.fold[self.task] == number)
            codes = labeller.codes(log.workers)
            state = labeller.start(log)
            for judge in np.unique(opening.worker):
                tasks = opening.task[opening.worker == judge]
                labels = opening.label[opening.worker == judge]
                state[tasks] = labeller.update(state[tasks], codes[judge], labels)
            state = state[self.task[paths]]
            beliefs[0, paths] = labeller.belief(state)
            for step in range(self.weighed):
                workers = codes[votes.worker[paths, step]] if way == "returning" else -1
                state = labeller.update(state, workers, votes.label[paths, step])
                beliefs[step + 1, paths] = labeller.belief(state)
        return beliefs


def replay(
    fit: Fit, steps: int, seed: int, stakes: tuple[float, ...] = (), weighed: int | None = None
) -> Replay:
    """Paths of `steps` people's votes, on a sample of the fit's tasks."""
    rng = np.random.default_rng(seed)
    sample, fold = _sampled(fit.log, rng)
    used = fold >= 0
    log = fit.log.keep_gold(fit.log.check > 0).keep_tasks(used)
    people = people_alone(log)
    model = CrowdModel.of(people)
    truth = Truth.of(fit, used, DRAWS)
    imputed = [truth.imputed(draw, np.arange(len(log.tasks)), rng) for draw in range(DRAWS)]
    work: list[Callable[[], Any]] = [partial(posterior, model, imputed, rng.spawn(1)[0])]
    work += [partial(fit.labeller_from, fold != number) for number in range(fold.max() + 1)]
    crowds, *labellers = jobs.run(call, work, "Learning the crowd")
    task = np.tile(np.searchsorted(np.flatnonzero(used), sample), PATHS // len(sample))
    votes = completed(people, model, crowds, truth, task, steps, rng)
    return Replay(
        log, labellers, fold[used], task, votes, stakes, steps if weighed is None else min(weighed, steps)
    )


def _sampled(log: VoteLog, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The tasks to score, and each task's fold, which is -1 where it is not used."""
    real = real_tasks(log)
    # Without a check, the doubt about shared errors dwarfs that of a smaller sample.
    sample, rest = np.split(rng.permutation(real), [PATHS if log.check.any() else PATHS // 2])
    # A check that falls outside the sample is not scored, but the crowd is learned from it.
    used = np.concatenate([sample, rest[log.check[rest] > 0][: PATHS // 8]])
    # A sample that is a small part of the log can be left out all at once.
    folds = ceil(FOLDS * len(used) / len(real))
    fold = np.full(len(log.tasks), -1)
    fold[used] = np.arange(len(used)) % folds
    return sample, fold


def _votes_of(log: VoteLog, workers: Ints) -> VoteLog:
    return log.keep_votes(np.isin(log.worker, workers))


def _held_out(labellers: list[Labeller], fold: Ints, log: VoteLog) -> Floats:
    """(task, class): each task's probabilities from the labeller that did not see it."""
    beliefs = np.empty((len(log.tasks), len(log.classes)))
    for number, labeller in enumerate(labellers):
        beliefs[fold == number] = labeller.label(log.keep_tasks(fold == number))
    return beliefs

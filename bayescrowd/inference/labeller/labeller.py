"""The labeller of class votes: people's votes, then the judges' panel, what gold taught, and the tasks' content."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayescrowd import jobs
from bayescrowd.inference.content.prior import ContentPrior
from bayescrowd.inference.labeller.evidence import Ballots, Evidence, counting, totals_of
from bayescrowd.inference.labeller.gold import Correction
from bayescrowd.inference.labeller.panel import Panel
from bayescrowd.inference.labeller.parts import Blend
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from bayescrowd.inference.labeller.learner import Learner

CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Labeller:
    """The only source of beliefs about classes. A *state* holds the totals of the votes so far on some tasks."""

    classes: tuple[str, ...]
    workers: pd.Index
    learner: "Learner"
    """What made it, so that a fold or a refit learns in the same way."""
    people: Blend
    class_shares: Floats
    """(class,): as the worker model estimates them."""
    correlation: float
    """How far two workers' errors on a task go together; NaN if that was not measured."""
    panel: Panel | None = None
    correction: Correction | None = None
    content: ContentPrior | None = None

    @cached_property
    def _stages(self) -> list[tuple[Evidence, ...]]:
        stages = [stage.evidence for stage in (self.people, self.panel, self.correction) if stage]
        if self.content:
            # No vote adds to a task's scores, which `start` puts last.
            stages.append((counting(np.ones(len(self.workers) + 1)), Evidence(self.content.width)))
        return stages

    @cached_property
    def by_votes(self) -> "Labeller":
        """The same, blind to content."""
        return replace(self, content=None) if self.content else self

    @cached_property
    def _evidence(self) -> list[Evidence]:
        return [each for stage in self._stages for each in stage]

    @cached_property
    def _ends(self) -> Ints:
        """(stage,): where its columns of a state end."""
        return np.cumsum([sum(each.width for each in stage) for stage in self._stages])

    def heeding(self, workers: Bools) -> "Labeller":
        """The same, deaf to the votes of all other people."""
        if workers.all():
            return self
        correction = self.correction and self.correction.heeding(workers)
        return replace(self, people=self.people.heeding(workers), correction=correction)

    def codes(self, workers: Any) -> Ints:
        """The code of each named worker, with -1 for a new one."""
        return np.asarray(self.workers.get_indexer(pd.Index(workers, dtype="str")))

    def start(self, log: VoteLog | None = None) -> Floats:
        """The state of the log's tasks before any vote; or of one task, of which nothing is known."""
        if log is None:
            return np.zeros(self._ends[-1])
        scores = self._scores(log)
        return np.pad(scores.astype(float), ((0, 0), (self._ends[-1] - scores.shape[1], 0)))

    def _scores(self, log: VoteLog) -> Floats:
        return self.content.scores(log) if self.content else np.zeros((len(log.tasks), 0))

    def update(self, state: Floats, workers: Ints | int, answers: Ints | int) -> Floats:
        """The state after one more vote on each task."""
        row, label = np.broadcast_arrays(np.mod(workers, len(self.workers) + 1), answers)
        added = totals_of(self._evidence, Ballots.apart(row.ravel(), label.ravel()))
        return np.asarray(state + added.reshape(*row.shape, self._ends[-1]))

    def belief(self, state: Floats) -> Floats:
        """(..., class) probabilities."""
        totals = iter(np.split(state.reshape(-1, state.shape[-1]), self._ends[:-1], axis=1))
        belief = self.people.belief(next(totals))
        if self.panel:
            belief = self.panel.revise(belief, next(totals))
        if self.correction:
            belief = self.correction.revise(belief, next(totals))
        if self.content:
            votes, scores = np.split(next(totals), [1], axis=1)
            belief = self.content.weighing.revise(belief, votes[:, 0], scores)
        return belief.reshape(*state.shape[:-1], len(self.classes))

    def label(self, log: VoteLog) -> Floats:
        """(task, class) probabilities that no task's gold has a part in, in this labeller's order of classes."""
        own = self.by_votes
        belief = own._in_blocks(log, lambda votes, _: own.belief(totals_of(own._evidence, votes)))
        return self.content.revise(belief, log) if self.content else belief

    def without_vote(self, log: VoteLog, wanted: Bools | None = None) -> Floats:
        """(vote, class): the probabilities of each vote's task from the other votes; of all, or of those wanted.

        Workers are held against these, so content has no part in them.
        """
        labeller = self.by_votes

        def from_others(votes: Ballots, place: slice) -> Floats:
            own = slice(None) if wanted is None else wanted[place]
            task = np.repeat(np.arange(len(votes.starts) - 1), np.diff(votes.starts))[own]
            state = totals_of(labeller._evidence, votes)[task]
            state -= totals_of(labeller._evidence, Ballots.apart(votes.row[own], votes.label[own]))
            return labeller.belief(state).astype(np.float32)

        return labeller._in_blocks(log, from_others)

    def _in_blocks(self, log: VoteLog, work: Callable[[Ballots, slice], Floats]) -> Floats:
        """`work` of the votes of a few tasks at a time, and of their place among all votes."""
        rows = self._rows(log)
        labels = self._labels(log.classes)
        votes_a_task = 1 + len(log.task) // max(len(log.tasks), 1)
        step = max(1, CELLS_AT_ONCE // (int(self._ends[-1]) * votes_a_task))

        def block(first: int) -> Floats:
            starts = log.starts[first : first + step + 1]
            place = slice(starts[0], starts[-1])
            votes = Ballots(starts - starts[0], rows.take(log.worker[place]), labels.take(log.label[place]))
            return work(votes, place)

        return np.concatenate(jobs.here(block, range(0, max(len(log.tasks), 1), step)))

    def _rows(self, log: VoteLog) -> Ints:
        codes = self.codes(log.workers)
        codes = np.where(codes < 0, codes[log.source], codes)
        # Taken as new people, judges who share their errors would pass for independent votes.
        if (strangers := log.judge & (codes < 0) & (log.worker_votes > 0)).any():
            raise InputError(
                f"the fit knows no judge {listed(log.workers[strangers], 3)}: fit again with its votes"
            )
        return (codes % (len(self.workers) + 1)).astype(np.int32)

    def _labels(self, classes: tuple[str, ...]) -> Ints:
        codes = pd.Index(self.classes).get_indexer(classes)
        if (codes < 0).any():
            raise InputError(
                f"the fit knows no class {classes[codes.argmin()]!r}: its classes are {listed(self.classes)}"
            )
        return np.asarray(codes, np.int32)

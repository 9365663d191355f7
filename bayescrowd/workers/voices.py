"""A log as the account of workers reads it: independent voices, whose answers are a few numbers each.

A ring of copies is one voice, and so are the judges beside people. Gold is a voice too, and so is what the votes on
other tasks say of a task. Those two come after the last worker.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bayescrowd.answers import answers_of
from bayescrowd.answers.scales import as_voted
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import account_weights, merged_rings, ring_of, voter_of
from bayescrowd.logs.whole import Census, WholeLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints

GOLD = -2
ELSEWHERE = -1
# Each feature is measured in its own sd, so that a rare answer counts for more. Its variance is taken to be
# higher by this share of the mean one, or the rarest would drown the rest.
RAREST = 0.1
ANSWERS_A_PIECE = 250_000
MAX_PIECES = 4


class Voices(NamedTuple):
    starts: Ints
    """(task + 1,): task t's answers are those from starts[t] up to starts[t + 1]."""
    voice: Ints
    row: Ints
    """(answer,), like `voice`: its row of `table`."""
    swapped: Bools
    """(answer,): whether she saw a pair the other way round, which reverses its features."""
    vote: Ints
    """(answer,): its place among the votes of `Reading.merged`, or -1."""
    taste: Ints
    """(2, answer): a code for her taste in each of its task's `Answers.things`, if there are such."""
    table: Floats
    """(row, feature)."""

    def pieces(self) -> list["Voices"]:
        """Runs of tasks to share among threads. Their number depends on the log alone, so that sums do too."""
        # A taste is summed over all of a worker's answers at once.
        count = 1 if self.taste.size else min(1 + len(self.voice) // ANSWERS_A_PIECE, MAX_PIECES)
        ends = np.linspace(0, len(self.starts) - 1, count + 1).astype(int)
        return [self._replace(starts=self.starts[first : last + 1]) for first, last in pairwise(ends)]


def to_voices(values: Any, others: Any) -> Any:
    """From an entry for each worker to one for each voice."""
    return np.append(values, [others, others])


@dataclass(frozen=True, eq=False)
class Reading:
    """How the shards of one log become `Voices`. Answers have a mean of 0, and a variance of 1 over all features."""

    features: Floats
    """(label, feature)."""
    centre: Floats
    unit: Floats
    """(feature,), like `centre`."""
    dimensions: float
    """How many independent numbers an answer is worth."""
    voice: Ints
    counted: Bools
    """(worker,), like `voice`: whether she is one of the crowd. Judges are, only if there are no people."""
    controls: bool
    """Whether control questions count as tasks."""

    @classmethod
    def of(cls, log: WholeLog) -> Self:
        census = log.census
        features = answers_of(log.outline).robust_features.astype(float)
        shares = (census.label_votes + 1e-9) / (census.label_votes + 1e-9).sum()
        centre = shares @ features
        covariance = (features - centre).T * shares @ (features - centre)
        unit = (covariance.diagonal() + RAREST * covariance.diagonal().mean() + 1e-9) ** -0.5
        if "swapped" in log.outline.details:
            # Such answers are read either way round.
            centre, unit = (centre + centre[::-1]) / 2, (unit + unit[::-1]) / 2
        covariance *= np.outer(unit, unit)
        total = covariance.trace() + 1e-9
        people = census.worker_votes[~log.judge].any()
        voice = (voter_of(log.outline) if people else ring_of(log.outline)).astype(np.int32)
        dimensions = max(total**2 / ((covariance**2).sum() + 1e-18), 1)
        return cls(
            features,
            centre,
            unit / np.sqrt(total),
            float(dimensions),
            voice,
            ~log.judge | ~people,
            counts_controls(census),
        )

    @property
    def voices(self) -> int:
        return len(self.voice) + 2

    def sd_of(self, shares: Floats) -> float:
        """Of answers that give each label that often. It is at most that of the log's."""
        answers = self.features * self.unit
        return float(np.sqrt(np.clip(shares @ ((answers - shares @ answers) ** 2).sum(axis=1), 1e-9, 1)))

    def merged(self, log: VoteLog, label: Ints | None = None) -> VoteLog:
        """The votes that count, with one for each ring. `label` takes the place of the log's."""
        wild = answers_of(log).wild[log.label]
        log = as_voted(log)
        log = log if label is None else replace(log, label=label)
        log = log.keep_votes(~wild) if wild.any() else log
        return merged_rings(log if self.controls or not log.control.any() else log.keep_tasks(~log.control))

    def read(self, log: VoteLog, label: Ints | None = None) -> Voices:
        log = self.merged(log, label)
        features = self.features
        voice = self.voice[log.worker]
        in_panel = (log.judge & ~self.counted)[log.worker]
        known = np.flatnonzero(log.has_gold)
        others = [
            _panel(log, in_panel, features),
            _Extra(known, self.voices + GOLD, features[log.gold[known]]),
            _elsewhere(log, self.voices + ELSEWHERE),
        ]
        own: list[Any] = [log.task, voice, log.label, log.swapped, np.arange(len(voice), dtype=np.int32)]
        own = [each[~in_panel] for each in own] if in_panel.any() else own
        task, voice, row, swapped, vote = _with(own, others, len(features))
        table = (np.concatenate([features, *(each.features for each in others)]) - self.centre) * self.unit
        starts = np.append(0, np.bincount(task, minlength=len(log.tasks)).cumsum())
        things = answers_of(log).things(log)
        taste = _tastes(voice, things[:, task]) if things.size else things
        # Fixed types and fresh arrays, so that each kernel is compiled only once.
        return Voices(
            starts, voice.astype(np.int32), row.astype(np.int32), swapped.copy(), vote, taste, table
        )


def counts_controls(census: Census) -> bool:
    """Only if little else can be checked. One who spots them could otherwise earn by answering nothing else."""
    return 2 * census.checkable_real_votes < census.real_votes


class _Extra(NamedTuple):
    """A voice that is no single worker's."""

    task: Ints
    voice: int
    features: Floats


def _panel(log: VoteLog, theirs: Bools, features: Floats) -> _Extra:
    """The judges' mean answer."""
    tasks, place = np.unique(log.task[theirs], return_inverse=True)
    weight = account_weights(log)[log.worker[theirs]]
    weight = weight / np.bincount(place, weight)[place]
    shares = csr_array((weight, (place, log.label[theirs])), (len(tasks), len(features)))
    return _Extra(tasks, int(log.judge.argmax()), shares @ features)


def _tastes(voice: Ints, things: Ints) -> Ints:
    keys = things.astype(np.int64) * (voice.max(initial=0) + 1) + voice
    return np.asarray(pd.factorize(keys.ravel())[0].reshape(2, -1))


def _elsewhere(log: VoteLog, voice: int) -> _Extra:
    tasks, features = answers_of(log).from_other_tasks(log)
    return _Extra(tasks, voice, features)


def _with(columns: list[Any], others: list[_Extra], rows: int) -> list[Any]:
    """The task, voice, row, side and place of each vote, with the other voices' put in among them."""
    for task, voice, _ in others:
        if len(task):
            added: tuple[Any, ...] = task, voice, rows + np.arange(len(task)), False, -1
            place = np.searchsorted(columns[0], task)
            columns = [np.insert(old, place, new) for old, new in zip(columns, added, strict=True)]
            rows += len(task)
    return columns

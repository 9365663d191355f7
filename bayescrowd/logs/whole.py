"""A whole log, however it is stored: one shard in memory, or many on disk.

All that is worked out from one is a sum over its shards, or is about tasks that are picked by their names. So the
storage changes no result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.logs import store
from bayescrowd.logs.sharded import log as sharded
from bayescrowd.logs.sharded.log import ShardedLog, in_order
from bayescrowd.logs.votelog import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.hashing import mixed, uniform
from bayescrowd.numerics.kernels import kernel
from bayescrowd.shards import InMemory, Shards

# Shards are not gathered into memory beyond this many votes.
MAX_GATHERED = 50_000_000


class Census(NamedTuple):
    """Counts over a log. A *real* task is one that is no control question."""

    tasks: int
    real_tasks: int
    checkable_tasks: int
    real_votes: int
    checkable_real_votes: int
    pairs: int
    """Of votes on one task, a vote with itself included."""
    label_votes: Ints
    """(label,), with pairs the way round that they were seen."""
    worker_votes: Ints
    checkable_votes: Ints
    """(worker,), like `worker_votes`."""

    @property
    def votes(self) -> int:
        return int(self.worker_votes.sum())


@dataclass(frozen=True, eq=False)
class WholeLog:
    shards: Shards[VoteLog]
    """Each holds whole tasks, and has the workers and classes of all."""
    outline: VoteLog
    """Those workers and classes, and the log's columns and notes. Any tasks that it has mean nothing."""

    @staticmethod
    def of(log: "VoteLog | ShardedLog | WholeLog") -> "WholeLog":
        if isinstance(log, ShardedLog):
            return WholeLog(log.shards, log.outline)
        return log if isinstance(log, WholeLog) else WholeLog(InMemory([log]), log)

    @property
    def workers(self) -> pd.Index:
        return self.outline.workers

    @property
    def classes(self) -> tuple[str, ...]:
        return self.outline.classes

    @property
    def judge(self) -> Bools:
        return self.outline.judge

    def total[R](self, function: Callable[[VoteLog], R]) -> R:
        return self.shards.total(function)

    def map(self, change: Callable[[VoteLog], VoteLog]) -> "WholeLog":
        """With other votes or gold, and the same workers."""
        return WholeLog(self.shards.map(change), self.outline)

    def kept(self) -> "WholeLog":
        return WholeLog(self.shards.kept(), self.outline)

    def with_fields(self, **fields: Any) -> "WholeLog":
        """With other values for fields of a `VoteLog` that all shards share."""
        return WholeLog(self.shards.map(partial(replace, **fields)), replace(self.outline, **fields))

    def of_workers(self, keep: Bools) -> "WholeLog":
        """Only the votes of the marked workers."""
        return self if keep.all() else self.map(partial(_of_workers, keep))

    @cached_property
    def votes_alone(self) -> "WholeLog":
        """Without content, and without the tasks that have no vote. Only a log in memory has either."""
        if not isinstance(self.shards, InMemory):
            return self
        log = self.in_memory
        if log.voted.all() and not log.content.size:
            return self
        return WholeLog.of(replace(log, content=pd.DataFrame()).keep_tasks(log.voted))

    @cached_property
    def census(self) -> Census:
        return self.shards.shown("Counting").total(_census)

    @cached_property
    def order(self) -> Ints:
        """The workers from the busiest down, with ties broken by their answers and never by any names."""
        commonness = np.argsort(np.argsort(self.census.label_votes, kind="stable"))
        agreeing, signature = self.total(partial(_signatures, self.census.worker_votes, commonness))
        return np.lexsort((signature, -agreeing, -self.census.worker_votes))

    @cached_property
    def rank(self) -> Ints:
        """(worker,): her place in `order`."""
        return np.argsort(self.order)

    @cached_property
    def gold_tasks(self) -> VoteLog:
        return self.gathered(_with_gold)

    @cached_property
    def in_memory(self) -> VoteLog:
        if not isinstance(self.shards, InMemory) and self.census.votes > MAX_GATHERED:
            raise InputError(
                f"this needs the whole log in memory, and over {MAX_GATHERED:,} votes are too many for that: "
                "fit a sample of its tasks"
            )
        return self.gathered(_unchanged)

    def sample(self, share: float) -> VoteLog:
        """About that share of the tasks, at random."""
        return self.gathered(_unchanged if share >= 1 else partial(_sampled, share))

    def gathered(self, part: Callable[[VoteLog], VoteLog]) -> VoteLog:
        """That part of every shard, as one log."""
        parts = self.shards.map(part).collected()
        return parts[0] if isinstance(self.shards, InMemory) else _joined(self.outline, parts)


def stored_log(folder: Path) -> VoteLog | ShardedLog:
    """The log in a fit's folder."""
    return sharded.load(folder) if (folder / sharded.FOLDER / "log.json").is_file() else store.load(folder)


def task_chances(log: VoteLog, *salts: int) -> Floats:
    """(task,): a random number that depends on its name alone."""
    return uniform(log.task_keys, *salts)


def vote_chances(log: VoteLog, rank: Ints, *salts: int) -> Floats:
    """(vote,): a random number that depends on its task's name and its worker's `rank`."""
    return uniform(log.task_keys[log.task], rank[log.worker], *salts)


def _unchanged(log: VoteLog) -> VoteLog:
    return log


def _of_workers(keep: Bools, log: VoteLog) -> VoteLog:
    return log.keep_votes(keep[log.worker])


def _with_gold(log: VoteLog) -> VoteLog:
    return log.keep_tasks(log.has_gold)


def _sampled(share: float, log: VoteLog) -> VoteLog:
    return log.keep_tasks(task_chances(log) < share)


def _census(log: VoteLog) -> Census:
    real = log.task_votes * ~log.control
    return Census(
        tasks=len(log.tasks),
        real_tasks=int((~log.control).sum()),
        checkable_tasks=int(log.checkable.sum()),
        real_votes=int(real.sum()),
        checkable_real_votes=int(real[log.checkable].sum()),
        pairs=int(log.task_votes @ log.task_votes),
        label_votes=np.bincount(log.seen(log.label), minlength=len(log.classes)),
        worker_votes=log.worker_votes,
        checkable_votes=log.checkable_votes,
    )


def _signatures(busyness: Ints, commonness: Ints, log: VoteLog) -> tuple[Ints, Ints]:
    return _sums(*log.codes, mixed(busyness.astype(np.uint64), 1), mixed(commonness.astype(np.uint64), 2))


@kernel
def _sums(starts: Ints, worker: Ints, label: Ints, worker_key: Ints, label_key: Ints) -> tuple[Ints, Ints]:
    """For each worker, the votes that agree with hers, and a hash of her answers and of those beside them."""
    agreeing = np.zeros(len(worker_key), np.int64)
    signature = np.zeros(len(worker_key), np.uint64)
    given = np.zeros(len(label_key), np.int64)
    for task in range(len(starts) - 1):
        task_key = np.uint64(0)
        for vote in range(starts[task], starts[task + 1]):
            given[label[vote]] += 1
            task_key += worker_key[worker[vote]] ^ label_key[label[vote]]
        for vote in range(starts[task], starts[task + 1]):
            agreeing[worker[vote]] += given[label[vote]]
            signature[worker[vote]] += (task_key ^ (task_key >> np.uint64(32))) * label_key[label[vote]]
        for vote in range(starts[task], starts[task + 1]):
            given[label[vote]] = 0
    return agreeing, signature


def _joined(outline: VoteLog, parts: Sequence[VoteLog]) -> VoteLog:
    """The tasks come in the order in which `read` would have put them."""

    def column(name: str) -> Any:
        return np.concatenate([getattr(part, name) for part in parts])

    def table(name: str, order: Ints) -> pd.DataFrame:
        rows = pd.concat([getattr(part, name) for part in parts], ignore_index=True)
        return rows.iloc[order].reset_index(drop=True) if rows.size else pd.DataFrame()

    names = in_order(parts[0].tasks.append([part.tasks for part in parts[1:]]))
    task = np.repeat(names.codes, column("task_votes")).astype(np.int32)
    tasks = np.argsort(names.codes)
    votes = np.argsort(task, kind="stable")
    return replace(
        outline,
        task=task[votes],
        tasks=names.index(),
        details=table("details", votes),
        inputs=table("inputs", tasks).fillna(""),
        **{name: column(name)[votes] for name in ("worker", "label")},
        **{name: column(name)[tasks] for name in ("gold", "control", "sampling_weight")},
    )

"""A log in shards on disk, and the little of it that is gathered in one place."""

import shutil
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.files.documents import read_document
from bayescrowd.files.records import check_unchanged
from bayescrowd.files.storage import Copy, Files
from bayescrowd.logs import store
from bayescrowd.logs.migration import stored_count
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.votes.judges import Panel, panel
from bayescrowd.logs.votelog import VoteLog, label_counts
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Ints
from bayescrowd.shards import OnDisk

FOLDER = "shards"
# The excerpt has about this many votes times classes.
EXCERPT_CELLS = 2_000_000


class Scratch:
    """A private folder, which goes when the last value that needs it does."""

    def __init__(self, parent: Path | None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=".shards-", dir=parent)).absolute()
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class Census(NamedTuple):
    given: Ints
    """(worker, label)."""
    checkable: Ints
    """(worker,): her votes that can be held against another or gold."""
    real: Ints
    """The votes on tasks that are no control questions, and those of them that are checkable."""
    excerpts: list[VoteLog]
    with_gold: list[VoteLog]


@dataclass(frozen=True)
class _Stored:
    shards: int
    votes: int
    tasks: int
    workers: list[str]
    classes: tuple[str, ...]
    currency: str | None
    notes: tuple[str, ...]
    rejected_votes: int | None = None
    repeated_votes: int | None = None
    judge: tuple[bool, ...] = ()
    family: tuple[int, ...] = ()
    source: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if {len(self.judge), len(self.family), len(self.source)} not in ({0}, {len(self.workers)}):
            raise ValueError("its judges do not match its workers")


@dataclass(frozen=True, eq=False, repr=False)
class ShardedLog:
    """Votes on disk, in shards that each hold whole tasks. `bc.fit` takes it.

    Attributes
    ----------
    votes, tasks : int
        How many there are.
    workers : pandas.Index
    classes : tuple of str
    notes : tuple of str
        Sentences on how the files were read and what was left out.
    judge, family, source : ndarray, shape (workers,)
        Which workers are judges, their families, and whose samples they are, as in `VoteLog`.
    rejected_votes, repeated_votes : int
        As in `VoteLog`.

    Examples
    --------
    >>> from pathlib import Path
    >>> Path("votes").mkdir()
    >>> bc.logs.tidy(fit.log).to_parquet("votes/0.parquet")
    >>> bc.read_shards("votes").tasks
    300
    """

    folders: Sequence[Path]
    votes: int
    tasks: int
    workers: pd.Index
    classes: tuple[str, ...]
    currency: str | None
    notes: tuple[str, ...]
    judge: Bools
    family: Ints
    source: Ints
    rejected_votes: int = 0
    repeated_votes: int = 0
    scratch: Scratch | None = None

    def __repr__(self) -> str:
        return (
            f"{counted(self.votes, 'vote')} by {counted(len(self.workers), 'worker')} on "
            f"{counted(self.tasks, 'task')}, in {len(self.classes)} classes and {counted(len(self.folders), 'shard')}"
        )

    @property
    def shards(self) -> OnDisk[VoteLog]:
        """Each has the workers, judges and classes of the whole log, and is a random sample of its tasks."""
        judges = Panel(self.judge, self.family, self.source)
        return OnDisk(self.folders, (partial(_opened, self.workers, judges),))

    @cached_property
    def census(self) -> Census:
        step = 1 + self.votes * len(self.classes) // EXCERPT_CELLS
        return self.shards.shown("Counting").total(partial(_census, step))

    @cached_property
    def excerpt(self) -> VoteLog:
        """Evenly spaced tasks, which in a small log are all of them."""
        return _joined(self.census.excerpts)

    @cached_property
    def outline(self) -> "Outline":
        known = replace(_joined(self.census.with_gold), currency=self.currency, notes=self.notes)
        return Outline(**_values(known), words=repr(self), census=self.census)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Outline(VoteLog):
    """The tasks with gold, and each worker's totals over the whole log: all that tables of workers ask of one."""

    words: str
    census: Census = field(repr=False)

    def __post_init__(self) -> None:
        vars(self).update(worker_votes=self.census.given.sum(axis=1), checkable_votes=self.census.checkable)

    def __repr__(self) -> str:
        return self.words

    def keep_votes(self, keep: Bools) -> Any:
        """The totals do not hold for a part, so that is a plain log."""
        return VoteLog(**_values(self)).keep_votes(keep)


def files(log: ShardedLog) -> Files:
    judges = {name: getattr(log, name).tolist() for name in Panel._fields if log.judge.any()}
    held = _Stored(
        shards=len(log.folders),
        votes=log.votes,
        tasks=log.tasks,
        workers=log.workers.tolist(),
        classes=log.classes,
        currency=log.currency,
        notes=log.notes,
        rejected_votes=log.rejected_votes,
        repeated_votes=log.repeated_votes,
        **judges,
    )
    return {
        f"{FOLDER}/{number:05}/log/{path.name}": Copy(path)
        for number, folder in enumerate(log.folders)
        for path in sorted((folder / "log").iterdir())
    } | {f"{FOLDER}/log.json": {"format": 1, **vars(held)}}


def load(folder: Path) -> ShardedLog:
    home = folder.absolute() / FOLDER
    held = read_document(home / "log.json", "a sharded log", _Stored)
    check_unchanged(home / "log.json", "fit the votes again")
    workers = pd.Index(held.workers, dtype="str")
    judges = Panel(
        np.array(held.judge, bool), np.array(held.family, np.int32), np.array(held.source, np.int32)
    )
    return ShardedLog(
        folders=[home / f"{number:05}" for number in range(held.shards)],
        votes=held.votes,
        tasks=held.tasks,
        workers=workers,
        classes=held.classes,
        currency=held.currency,
        notes=held.notes,
        rejected_votes=stored_count("rejected_votes", held.rejected_votes, held.notes),
        repeated_votes=stored_count("repeated_votes", held.repeated_votes, held.notes),
        **(judges if held.judge else panel(workers, ()))._asdict(),
    )


def in_order(names: pd.Index) -> Coded:
    """As `read` orders them."""
    return Coded(
        np.arange(len(names), dtype=np.int32), pa.array(names.to_numpy(object), pa.large_string())
    ).in_order()


def _values(log: VoteLog) -> dict[str, Any]:
    return {each.name: getattr(log, each.name) for each in fields(VoteLog)}


def _opened(workers: pd.Index, judges: Panel, folder: Path) -> VoteLog:
    """A shard is stored as a log of its own, which names only its own workers."""
    log = store.load(folder)
    codes = workers.get_indexer(log.workers).astype(np.int32)
    return replace(log, worker=codes[log.worker], workers=workers, **judges._asdict())


def _census(step: int, log: VoteLog) -> Census:
    real = log.task_votes * ~log.control
    return Census(
        label_counts(log.worker, log.label, (len(log.workers), len(log.classes))),
        log.checkable_votes,
        np.array([real.sum(), real[log.checkable].sum()]),
        [replace(log, inputs=pd.DataFrame()).keep_tasks(np.arange(len(log.tasks)) % step == 0)],
        [log.keep_tasks(log.has_gold)],
    )


def _joined(logs: Sequence[VoteLog]) -> VoteLog:
    """Parts with the same workers and classes, as one log with its tasks in order."""

    def whole(name: str) -> Any:
        return np.concatenate([getattr(log, name) for log in logs])

    names = in_order(logs[0].tasks.append([log.tasks for log in logs[1:]]))
    task, worker = np.repeat(names.codes, whole("task_votes")).astype(np.int32), whole("worker")
    tasks, votes = np.argsort(names.codes), np.lexsort((worker, task))
    inputs = pd.concat([log.inputs for log in logs], ignore_index=True).fillna("")
    return replace(
        logs[0],
        task=task[votes],
        worker=worker[votes],
        label=whole("label")[votes],
        tasks=names.index(),
        inputs=inputs.iloc[tasks].reset_index(drop=True) if len(inputs) else inputs,
        **{name: whole(name)[tasks] for name in ("gold", "control", "sampling_weight")},
    )

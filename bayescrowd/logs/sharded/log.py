"""A log in shards on disk."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.files.documents import read_document
from bayescrowd.files.records import check_unchanged
from bayescrowd.files.storage import Copy, Files
from bayescrowd.logs import store
from bayescrowd.logs.migration import stored_count
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.reading import Reading, reading_files, saved_in
from bayescrowd.logs.reading.votes.judges import Panel, panel
from bayescrowd.logs.votelog import VoteLog
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Ints
from bayescrowd.shards import OnDisk, Scratch

FOLDER = "shards"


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
    reading : Reading or None
        How it was read.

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
    scratch: Scratch | Path | None = None
    """Where passes over the shards keep what they work out."""
    reading: Reading | None = None

    def __repr__(self) -> str:
        return (
            f"{counted(self.votes, 'vote')} by {counted(len(self.workers), 'worker')} on "
            f"{counted(self.tasks, 'task')}, in {len(self.classes)} classes and {counted(len(self.folders), 'shard')}"
        )

    @property
    def shards(self) -> OnDisk[VoteLog]:
        """Each has the workers, judges and classes of the whole log, and is a random sample of its tasks."""
        judges = Panel(self.judge, self.family, self.source)
        return OnDisk(self.folders, (partial(_opened, self.workers, judges),), self.scratch)

    @cached_property
    def outline(self) -> VoteLog:
        """A log with these workers, classes, columns and notes, and no tasks."""
        (first,) = self.shards[:1].map(_without_tasks).collected()
        shared = "currency", "notes", "rejected_votes", "repeated_votes", "reading"
        return replace(first, **{name: getattr(self, name) for name in shared})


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
    } | {f"{FOLDER}/log.json": {"format": 1, **vars(held)}, **reading_files(log.reading)}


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
        reading=saved_in(folder),
        # A cluster can reach the fit's folder.
        scratch=home.parent if os.access(folder, os.W_OK) else None,
        **(judges if held.judge else panel(workers, ()))._asdict(),
    )


def in_order(names: pd.Index) -> Coded:
    """As `read` orders them."""
    return Coded(
        np.arange(len(names), dtype=np.int32), pa.array(names.to_numpy(object), pa.large_string())
    ).in_order()


def _without_tasks(log: VoteLog) -> VoteLog:
    return log.keep_tasks(np.zeros(len(log.tasks), bool))


def _opened(workers: pd.Index, judges: Panel, folder: Path) -> VoteLog:
    """A shard is stored as a log of its own, which names only its own workers."""
    log = store.load(folder)
    codes = workers.get_indexer(log.workers).astype(np.int32)
    return replace(log, worker=codes[log.worker], workers=workers, **judges._asdict())

"""A value in pieces, to map over and sum. A log in memory is the case of one piece.

What a function returns for each shard must add up: numbers, arrays, lists, or tuples of those. Sums are taken in
an order that depends on the shards alone, so they are the same with any threads, on a cluster, and after a retry.
"""

import pickle
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import call
from pathlib import Path
from typing import Any

from bayescrowd import jobs, progress

# A job sums several shards, so that parameters and sums travel once for all of them.
SHARDS_A_JOB = 8
MIN_JOBS = 4


class Scratch:
    """A private folder, which goes when the last value that needs it does."""

    def __init__(self, parent: "Path | Scratch | None") -> None:
        self.parent = parent
        place = parent.path if isinstance(parent, Scratch) else parent
        self.path: Path = Path(tempfile.mkdtemp(prefix=".shards-", dir=place)).absolute()
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class Shards[T](ABC):
    @abstractmethod
    def total[R](self, function: Callable[[T], R]) -> R:
        """The sum of `function` over the shards."""

    @abstractmethod
    def map[R](self, function: Callable[[T], R]) -> "Shards[R]":
        """`function` of each shard, which stays where the shard is."""

    @abstractmethod
    def regrouped[R](self, deal: Callable[[int, T], Sequence[R]]) -> "Shards[list[R]]":
        """As many new shards. `deal(count, shard)` gives a piece for each, and each is the list of its pieces."""

    def kept(self) -> "Shards[T]":
        """The same shards, ready for many passes."""
        return self

    def shown(self, title: str) -> "Shards[T]":
        """The same shards, with a progress bar over each long pass."""
        return self

    def split(self, pieces: Callable[[T], Sequence[T]]) -> "Shards[T]":
        """The same sums, from pieces small enough to share among threads."""
        return self

    def together[R](self, work: Sequence[Callable[[], R]], title: str) -> list[R]:
        """The results of independent calls that each make passes over these shards."""
        # Where each pass keeps every thread busy, they may as well take turns.
        return [each() for each in progress.tracked(work, title, len(work))]

    def collected(self) -> list[T]:
        """All the shards, in this process."""
        return self.total(_listed)


def added[R](values: Iterable[R]) -> R:
    return reduce(_plus, values)


def _plus(first: Any, second: Any) -> Any:
    if not isinstance(first, tuple):
        return first + second
    return getattr(first, "_make", tuple)(map(_plus, first, second))


def _listed[T](value: T) -> list[T]:
    return [value]


@dataclass(frozen=True)
class InMemory[T](Shards[T]):
    values: Sequence[T]

    def total[R](self, function: Callable[[T], R]) -> R:
        return added(jobs.here(function, self.values))

    def map[R](self, function: Callable[[T], R]) -> "InMemory[R]":
        return InMemory([function(value) for value in self.values])

    def regrouped[R](self, deal: Callable[[int, T], Sequence[R]]) -> "InMemory[list[R]]":
        dealt = [deal(len(self.values), value) for value in self.values]
        return InMemory([list(pieces) for pieces in zip(*dealt, strict=True)])

    def split(self, pieces: Callable[[T], Sequence[T]]) -> "InMemory[T]":
        return InMemory([piece for value in self.values for piece in pieces(value)])

    def together[R](self, work: Sequence[Callable[[], R]], title: str) -> list[R]:
        return jobs.run(call, work, title)


@dataclass(frozen=True)
class OnDisk[T](Shards[T]):
    """Each job opens its own shards, one at a time. It holds nothing between passes, so it can be run again."""

    sources: Sequence[Any]
    steps: tuple[Callable[[Any], Any], ...]
    """Applied in turn to a source, they give its shard."""
    scratch: Path | Scratch | None = None
    """A folder that every job can reach, for what is kept between passes. By default, the system's."""
    title: str | None = None

    def total[R](self, function: Callable[[T], R]) -> R:
        shards = len(self.sources)
        count = max(min(shards, MIN_JOBS), -(-shards // SHARDS_A_JOB))
        runs = [self.sources[shards * job // count : shards * (job + 1) // count] for job in range(count)]
        sums: Iterable[R] = jobs.stream(partial(_sum, (*self.steps, function)), runs)
        return added(progress.tracked(sums, self.title, count) if self.title else sums)

    def map[R](self, function: Callable[[T], R]) -> "OnDisk[R]":
        return OnDisk(self.sources, (*self.steps, function), self.scratch, self.title)

    def regrouped[R](self, deal: Callable[[int, T], Sequence[R]]) -> "OnDisk[list[R]]":
        scratch = Scratch(self.scratch)
        dealt = self.map(partial(deal, len(self.sources))).total(partial(_keep_each, scratch.path))
        return OnDisk(list(zip(*dealt, strict=True)), (_open_each,), scratch)

    def kept(self) -> "OnDisk[T]":
        scratch = Scratch(self.scratch)
        return OnDisk(self.map(partial(_keep, scratch.path)).collected(), (_open,), scratch)

    def __getitem__(self, some: slice) -> "OnDisk[T]":
        return replace(self, sources=self.sources[some])

    def shown(self, title: str) -> "OnDisk[T]":
        return replace(self, title=title)


def _sum(steps: Sequence[Callable[[Any], Any]], sources: Sequence[Any]) -> Any:
    return added(reduce(lambda value, step: step(value), steps, source) for source in sources)


def _keep(scratch: Path, value: object) -> Path:
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    return Path(file.name)


def _keep_each(scratch: Path, values: Sequence[object]) -> list[list[Path]]:
    return [[_keep(scratch, value) for value in values]]


def _open(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def _open_each(paths: Sequence[Path]) -> list[Any]:
    return list(map(_open, paths))

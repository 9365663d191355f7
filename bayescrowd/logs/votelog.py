"""A validated log: codes in arrays, with the names kept beside them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.logs.reading.reading import Reading
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Floats, Ints

NO_GOLD = -1
NO_FAMILY = -1
CLASSES, RATINGS, PAIRS, SEVERAL = KINDS = "classes", "ratings", "pairs", "several"
KIND_NAMES = {kind: kind for kind in KINDS} | {SEVERAL: "several labels"}
OUTCOMES = "left", "tie", "right"
# What joins the boxes of several labels, and what a table that is read again has for no box.
JOINT = "|"
NOTHING = "none"
# Appen calls rejected work tainted.
REJECTED_STATUSES = "rejected", "tainted"
# A detail of a batch's votes: each one's place among its task's, from 1.
ROUTED_TURN = "routed_turn"


@dataclass(frozen=True, eq=False, repr=False)
class VoteLog:
    """Votes in order of task, then worker. A worker votes on a task at most once, and a task may have no vote.

    Attributes
    ----------
    task, worker, label : ndarray of int, shape (votes,)
        Each vote's codes, which index `tasks`, `workers` and `classes`.
    tasks, workers : pandas.Index
        The names, as text.
    classes : tuple of str
        The labels that a vote can have. Ratings are the numbers that occur, in rising order; pairs have `left`,
        `tie` and `right`; and several labels are the sets of ticks that occur, joined by `|`.
    answers : {"classes", "ratings", "pairs", "several"}
        The kind of answer. For pairs, the inputs `left` and `right` name each task's items.
    gold : ndarray of int, shape (tasks,)
        Each task's known label, or -1.
    control : ndarray of bool, shape (tasks,)
        Whether the task was planted to check workers, and so is no sample of the real tasks.
    details : pandas.DataFrame
        One row a vote, with those of `time` (UTC), `seconds`, `status`, `bonus` and `pay` that the source has.
        For pairs, `swapped` says that the worker saw the task's left item on the right. Then come a long
        table's own columns that are no inputs, as floats or as text. One that has such a name is `detail_NAME`.
    inputs : pandas.DataFrame
        One row a task: what the workers were shown, as text.
    content : pandas.DataFrame
        One row a task: the inputs that serve as evidence, as text or as floats. By default it is empty.
    currency : str or None
        The currency of `details.pay`, where the source says.
    notes : tuple of str
        Sentences on how the source was read and what was left out.
    judge : ndarray of bool, shape (workers,)
        Whether the worker is a model or a rule. By default nobody is.
    family : ndarray of int, shape (workers,)
        A code shared by judges of one family of models; -1 for people.
    source : ndarray of int, shape (workers,)
        The code of the judge that the worker is a further sample of, or else her own.
    sampling_weight : ndarray of float, shape (tasks,)
        The weight that the task's gold has as part of a random sample; by default 1. Use it through `check`.
    originals : dict of pandas.Series
        By role, a data frame's own value for each name, where that was not text. Use it through `typed`.
    rejected_votes : int
        How many votes were left out because their work was rejected.
    repeated_votes : int
        How many of the votes also came in the earlier batch that a fit was given as its prior.
    reading : Reading or None
        How it was read, for `read` to take further votes in the same way.

    Examples
    --------
    >>> log = bc.read("data/formats/long.csv", gold="data/formats/gold.csv")
    >>> log
    48 votes by 4 workers on 12 tasks, in 3 classes
    >>> log.tasks[log.task[0]], log.workers[log.worker[0]], log.classes[log.label[0]]
    ('photo01', 'SIM1', 'bird')
    >>> log.check[:4]
    array([1., 1., 1., 0.])
    """

    task: Ints
    worker: Ints
    label: Ints
    tasks: pd.Index
    workers: pd.Index
    classes: tuple[str, ...]
    gold: Ints
    control: Bools
    details: pd.DataFrame = field(default_factory=pd.DataFrame)
    inputs: pd.DataFrame = field(default_factory=pd.DataFrame)
    currency: str | None = None
    notes: tuple[str, ...] = ()
    judge: Bools = field(default_factory=lambda: np.zeros(0, bool))
    family: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    source: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    sampling_weight: Floats = field(default_factory=lambda: np.zeros(0))
    originals: Mapping[str, pd.Series] = field(default_factory=dict)
    answers: str = CLASSES
    rejected_votes: int = 0
    repeated_votes: int = 0
    reading: Reading | None = None
    content: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        workers = len(self.workers)
        defaults = {
            "judge": np.zeros(workers, bool),
            "family": np.full(workers, NO_FAMILY, np.int32),
            "source": np.arange(workers, dtype=np.int32),
            "sampling_weight": np.ones(len(self.tasks)),
        }
        for name, default in defaults.items():
            # Workers and tasks that these arrays do not reach have the default.
            if len(given := getattr(self, name)[: len(default)]) != len(default):
                given = np.concatenate([given, default[len(given) :]])
            object.__setattr__(self, name, given)

    def __repr__(self) -> str:
        kind = {
            CLASSES: lambda: f"in {len(self.classes)} classes",
            RATINGS: lambda: f"as ratings from {self._rated.min():.7g} to {self._rated.max():.7g}",
            PAIRS: lambda: f"as pairs of {len(self.items):,} items",
            SEVERAL: lambda: f"as ticks in {len(self.options)} boxes",
        }[self.answers]()
        return (
            f"{counted(len(self.task), 'vote')} by {self.voters_in_words} "
            f"on {counted(len(self.tasks), 'task')}, {kind}"
        )

    @property
    def voters_in_words(self) -> str:
        """How many workers there are. Judges are counted apart, each with all its samples."""
        people = int((~self.judge).sum())
        judges = len(np.unique(self.source[self.judge]))
        counts = [counted(count, noun) for count, noun in ((people, "worker"), (judges, "judge")) if count]
        return " and ".join(counts) or counted(0, "worker")

    @property
    def _rated(self) -> Floats:
        """The ratings given. The labels also hold gold's, which may be on another scale."""
        return self.numbers[self.label] if len(self.label) else self.numbers

    @cached_property
    def numbers(self) -> Floats:
        """For ratings, the number that each label stands for."""
        return np.array(self.classes, float)

    @property
    def options(self) -> tuple[str, ...]:
        """For several labels, the boxes."""
        return _boxes(self.classes)[0]

    @property
    def ticks(self) -> Bools:
        """For several labels, (label, box): the boxes that each label ticks."""
        return _boxes(self.classes)[1]

    @property
    def items(self) -> pd.Index:
        """For pairs, the names of the things compared."""
        return self._sides[1]

    @property
    def sides(self) -> Ints:
        """For pairs, (2, task): the codes of each task's left and right items."""
        return self._sides[0].reshape(2, -1)

    @cached_property
    def swapped(self) -> Bools:
        """For each vote on a pair, whether the worker saw the task's left item on the right."""
        return (
            np.asarray(self.details["swapped"])
            if "swapped" in self.details
            else np.zeros(len(self.task), bool)
        )

    def seen(self, label: Ints) -> Ints:
        """Labels for each vote, with pairs the way round that the worker saw them; and so back again."""
        return np.where(self.swapped, 2 - label, label) if self.answers == PAIRS else label

    @cached_property
    def _sides(self) -> tuple[Ints, pd.Index]:
        return pd.factorize(pd.concat([self.inputs["left"], self.inputs["right"]]), sort=True)  # type: ignore[no-any-return]

    @cached_property
    def task_votes(self) -> Ints:
        """How many votes each task has."""
        return np.bincount(self.task, minlength=len(self.tasks))

    @cached_property
    def worker_votes(self) -> Ints:
        """How many votes each worker gave."""
        return np.bincount(self.worker, minlength=len(self.workers))

    @cached_property
    def starts(self) -> Ints:
        """Task t's votes are those from starts[t] up to starts[t + 1]."""
        return np.concatenate([[0], np.cumsum(self.task_votes)])

    @cached_property
    def task_keys(self) -> Ints:
        """A hash of each task's name."""
        from bayescrowd.numerics.hashing import keys_of

        return keys_of(self.tasks)

    @property
    def codes(self) -> tuple[Ints, Ints, Ints]:
        """`starts`, `worker` and `label` in fixed types, so that a kernel is compiled only once."""
        worker = np.require(self.worker, np.int32, ["C", "W"])
        label = np.require(self.label, np.int32, ["C", "W"])
        return np.require(self.starts, np.int64, ["C", "W"]), worker, label

    @property
    def has_gold(self) -> Bools:
        """For each task, whether its label is known."""
        return np.asarray(self.gold != NO_GOLD)

    @property
    def rejected(self) -> Bools:
        """For each vote, whether its work was rejected. A log has such votes only if it was read to keep them."""
        if "status" not in self.details:
            return np.zeros(len(self.task), bool)
        return np.asarray(self.details["status"].astype("str").str.lower().isin(REJECTED_STATUSES))

    @property
    def check(self) -> Floats:
        """For each task the sampling weight of its gold: 0 without gold, or with gold that is no sample."""
        return np.asarray(self.sampling_weight * (self.has_gold & ~self.control))

    @property
    def checkable(self) -> Bools:
        """The tasks on which a vote can be held against something: another vote, on it or on its items, or gold."""
        met = (
            (np.bincount(self.sides.ravel())[self.sides] > 1).all(axis=0) if self.answers == PAIRS else False
        )
        return np.asarray((self.task_votes > 1) | self.has_gold | met)

    @property
    def voted(self) -> Bools:
        """The tasks that votes speak of. They speak of every pair, through its items."""
        return np.asarray((self.task_votes > 0) | (self.answers == PAIRS))

    @cached_property
    def checkable_votes(self) -> Ints:
        """For each worker, her votes on such tasks."""
        return np.bincount(self.worker[self.checkable[self.task]], minlength=len(self.workers))

    def keep_votes(self, keep: Bools) -> Self:
        """Only the marked votes. Every task, worker and class keeps its code.

        Parameters
        ----------
        keep : ndarray of bool, shape (votes,)

        Returns
        -------
        VoteLog

        Examples
        --------
        >>> log = bc.read("data/formats/long.csv", gold="data/formats/gold.csv")
        >>> log.keep_votes(log.worker != 0)
        36 votes by 4 workers on 12 tasks, in 3 classes
        """
        details = _rows(self.details, keep)
        return replace(
            self, task=self.task[keep], worker=self.worker[keep], label=self.label[keep], details=details
        )

    def keep_tasks(self, keep: Bools) -> Self:
        """Only the marked tasks, numbered anew. Workers and classes keep their codes.

        Parameters
        ----------
        keep : ndarray of bool, shape (tasks,)

        Returns
        -------
        VoteLog

        Examples
        --------
        >>> log = bc.read("data/formats/long.csv", gold="data/formats/gold.csv")
        >>> log.keep_tasks(log.has_gold)
        12 votes by 4 workers on 3 tasks, in 3 classes
        """
        kept = self.keep_votes(keep[self.task])
        return replace(
            kept,
            task=(np.cumsum(keep, dtype=np.int32) - 1)[kept.task],
            tasks=self.tasks[keep],
            gold=self.gold[keep],
            control=self.control[keep],
            sampling_weight=self.sampling_weight[keep],
            inputs=_rows(self.inputs, keep),
            content=_rows(self.content, keep),
        )

    def keep_gold(self, keep: Bools) -> Self:
        """The same votes, with gold only on the marked tasks.

        Parameters
        ----------
        keep : ndarray of bool, shape (tasks,)

        Returns
        -------
        VoteLog

        Examples
        --------
        >>> log = bc.read("data/formats/long.csv", gold="data/formats/gold.csv")
        >>> int(log.keep_gold(log.tasks == "photo01").has_gold.sum())
        1
        """
        return replace(self, gold=np.where(keep, self.gold, NO_GOLD).astype(self.gold.dtype))

    def typed(self, role: str, values: Iterable[str]) -> pd.Index:
        """Names of tasks, workers or labels in the type that they had in the data frame that was read.

        Parameters
        ----------
        role : {"task", "worker", "label"}
        values : sequence of str
            Names as the log has them.

        Returns
        -------
        pandas.Index
            The frame's own values; for a log from files, the names unchanged.

        Examples
        --------
        >>> log = bc.read(pd.DataFrame({"task": [7, 7], "worker": ["a", "b"], "label": [0, 1]}))
        >>> log.typed("task", log.tasks).tolist()
        [7]
        """
        names = pd.Index(values)
        if (known := self.originals.get(role)) is None:
            return names
        if known.dtype.kind in "iu":
            # Parsing millions of numbers is several times quicker than looking them up.
            with suppress(pa.ArrowException):
                return pd.Index(pa.array(names).cast(pa.int64()).to_numpy(), name=names.name).astype(
                    known.dtype
                )
        places = known.index.get_indexer(names)
        if (places >= 0).all():
            return pd.Index(known.array.take(places), name=names.name)
        # A class that nobody chose is not in the frame, nor is a judge's further sample.
        found = pd.Index(np.where(places >= 0, known.to_numpy(object)[places], names), name=names.name)
        with suppress(ValueError, TypeError):
            return found.astype(known.dtype) if known.dtype.kind in "iuf" else found
        return found


# Every part of a log has its classes, which with many boxes are as many as its votes.
@lru_cache(4)
def _boxes(classes: tuple[str, ...]) -> tuple[tuple[str, ...], Bools]:
    ticked = [name.split(JOINT) if name else [] for name in classes]
    place = {box: at for at, box in enumerate(sorted(set().union(*ticked)))}
    ticks = np.zeros((len(classes), len(place)), bool)
    for row, boxes in zip(ticks, ticked, strict=True):
        row[[place[box] for box in boxes]] = True
    return tuple(place), ticks


def _rows(table: pd.DataFrame, keep: Bools) -> pd.DataFrame:
    return table[keep].reset_index(drop=True) if len(table) else table


def label_counts(owner: Ints, label: Ints, shape: tuple[int, int]) -> Ints:
    """How many votes of each label each worker gave, or each task got."""
    cells = owner.astype(np.int64) * shape[1] + label
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def from_codes(task: Ints, worker: Ints, label: Ints, shape: tuple[int, int, int]) -> VoteLog:
    """A log without gold from votes that are already coded; `shape` counts tasks, workers and classes.

    Parameters
    ----------
    task, worker, label : ndarray of int, shape (votes,)
        Codes from 0, in any order.
    shape : tuple of int
        How many tasks, workers and classes there are.

    Returns
    -------
    VoteLog
        With names such as t0, w0 and c0.

    Examples
    --------
    >>> from_codes(np.array([0, 0]), np.array([1, 0]), np.array([1, 1]), (1, 2, 2))
    2 votes by 2 workers on 1 task, in 2 classes
    """
    order = np.lexsort((worker, task))
    return VoteLog(
        task=task[order].astype(np.int32),
        worker=worker[order].astype(np.int32),
        label=label[order].astype(np.int32),
        tasks=_numbered("t", shape[0]),
        workers=_numbered("w", shape[1]),
        classes=tuple(_numbered("c", shape[2])),
        gold=np.full(shape[0], NO_GOLD, np.int32),
        control=np.zeros(shape[0], bool),
    )


def _numbered(prefix: str, count: int) -> pd.Index:
    # Padding makes the order of the names that of the codes, as in a log read from a file.
    return prefix + pd.RangeIndex(count).astype("str").str.zfill(len(str(count - 1)))

"""Each worker's record, in counts that she could check."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bayescrowd.answers import Labelled, answers_of
from bayescrowd.logs import VoteLog
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Ints
from bayescrowd.shards import Shards

# An answer is right if it matches gold this well: for ticks, if their F1 is at least this.
RIGHT = 0.6
# She has a favourite answer if it is this share of her votes.
FAVOURITE = 0.95

# No other account is named, since the worker may be sent these words.
_FLAGS = {
    "copies": "Your answers, mistakes included, are nearly the same as those of another account or a model.",
    "one answer": "You gave nearly always the same answer, also where others clearly found another.",
    "guesses": "Your answers agree with the others' about as often as guesses would.",
    "fails controls": "Most workers passed far more of the control questions.",
    "declining": "Your earlier answers were good, but your latest agree with the others' no more than guesses would.",
}


class Tally(NamedTuple):
    tried: Ints
    right: Ints
    """(worker,), like `tried`."""


@dataclass(frozen=True, eq=False)
class Record:
    """Each array is (worker,)."""

    gold: Tally
    controls: Tally
    favourite_share: Any
    """The share of her votes that give her commonest answer. For pairs that is a side."""
    others: Ints
    """If she has a favourite answer: her tasks that plainly have another."""
    missed: Ints
    """Those of them on which she gave it all the same."""

    @classmethod
    def of(cls, labelled: Shards[Labelled]) -> Self:
        gold, controls, given = labelled.total(_counts)
        share = given.max(axis=1).toarray().ravel() / np.maximum(given.sum(axis=1), 1)
        steady = np.flatnonzero(share >= FAVOURITE)
        favourite = np.full(len(share), -1)
        favourite[steady] = given[steady].argmax(axis=1) if len(steady) else []
        return cls(gold, controls, share, *labelled.total(partial(_against_habit, favourite)))

    @property
    def one_answer(self) -> Bools:
        """Those who nearly always give one answer, also on the many tasks where it is wrong."""
        return np.asarray((self.missed >= 5) & (self.missed >= 0.8 * self.others))

    @property
    def always_right(self) -> Bools:
        """Those who gave one answer throughout, on tasks that all had it, as a perfect worker would have."""
        return np.asarray((self.favourite_share == 1) & (self.missed == 0))


def tally(log: VoteLog, tasks: Bools) -> Tally:
    """Each worker's votes on those of the marked tasks that have gold."""
    theirs = np.flatnonzero((tasks & log.has_gold)[log.task])
    worker = log.worker[theirs]
    answers = answers_of(log)
    right = answers.score(log.label[theirs], answers.certain(log.gold[log.task[theirs]])) >= RIGHT
    return Tally(*(np.bincount(each, minlength=len(log.workers)) for each in (worker, worker[right])))


def _counts(labelled: Labelled) -> tuple[Tally, Tally, Any]:
    log = labelled.log
    cells = log.worker, log.seen(log.label)
    given = csr_array((np.ones(len(log.task), np.int32), cells), (len(log.workers), len(log.classes)))
    return tally(log, log.has_gold), tally(log, log.control), given


def _against_habit(favourite: Ints, labelled: Labelled) -> tuple[Ints, Ints]:
    log, belief = labelled
    answers = answers_of(log)
    theirs = np.flatnonzero((favourite >= 0)[log.worker])
    habit = log.seen(favourite[log.worker])[theirs]
    other = answers.misses(habit, answers.settled(log, belief)[log.task[theirs]])
    missed = other & (log.label[theirs] == habit)
    worker = log.worker[theirs]
    return np.bincount(worker[other], minlength=len(favourite)), np.bincount(
        worker[missed], minlength=len(favourite)
    )


def facts(record: Record, flags: pd.Series) -> Iterator[str]:
    """For each worker, sentences on her control questions and her flag, each with a space before it."""
    for tried, passed, flag in zip(*record.controls, flags, strict=True):
        controls = f" You passed {passed:,} of {counted(tried, 'control question')}." if tried else ""
        yield controls + (f" {_FLAGS[flag]}" if flag in _FLAGS else "")

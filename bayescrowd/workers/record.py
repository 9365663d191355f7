"""Each worker's record, in counts that she could check."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.answers import Labelled, answers_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.workers.regrouping import by_worker
from bayescrowd.workers.signs import Controls, is_right

# No other account is named, since the worker may be sent these words.
_FLAGS = {
    "copies": "Your answers, mistakes included, are nearly the same as those of another account or a model.",
    "one answer": "You gave nearly always the same answer, also where other workers found another.",
    "guesses": "Your answers follow the other workers' far less than those of most workers on such tasks do.",
    "fails controls": "Most workers passed far more of the control questions.",
    "declining": "Your latest answers follow the other workers' far less than your earlier ones did.",
    "alike": "Your answers are much like those of another account or a model, which may be because both are right.",
}


def gold_record(log: VoteLog) -> tuple[Ints, Ints]:
    """(worker,): her votes on tasks with gold, and those that were right."""
    votes = np.flatnonzero(log.has_gold[log.task])
    worker = log.worker[votes]
    right = worker[is_right(log, votes) > 0]
    return np.bincount(worker, minlength=len(log.workers)), np.bincount(right, minlength=len(log.workers))


def matching(labelled: Labelled) -> Ints:
    """(worker,): her votes that match their task's final result."""
    log = labelled.log
    answers = answers_of(log)
    return np.bincount(
        log.worker[answers.matches(log, answers.settled(*labelled))], minlength=len(log.workers)
    )


def facts(flags: pd.Series, controls: Controls | None) -> Iterator[str]:
    """For each worker, sentences on her control questions and her flag, each with a space before it."""
    for worker, flag in enumerate(flags):
        record = _on_controls(controls.tried[worker], controls.passed[worker]) if controls else ""
        yield record + (f" {_FLAGS[flag]}" if flag in _FLAGS else "")


def _on_controls(tried: int, passed: int) -> str:
    return f" You passed {passed:,} of {counted(tried, 'control question')}." if tried else ""


class _Timed(NamedTuple):
    worker: Ints
    seconds: Floats


def median_seconds(log: WholeLog) -> Floats:
    """(worker,): NaN for one without work times."""
    timed = "seconds" in log.outline.details
    medians = by_worker(log.shards.map(_timed)).total(_medians) if timed else [pd.Series(dtype=float)]
    return np.asarray(pd.concat(medians).reindex(range(len(log.workers))))


def _timed(log: VoteLog) -> _Timed:
    return _Timed(log.worker, log.details["seconds"].to_numpy(float))


def _medians(votes: _Timed) -> list[pd.Series]:
    return [pd.Series(votes.seconds).groupby(votes.worker).median()]

"""What people and judges said of each task, as the mean features of their answers."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bayescrowd.answers import answers_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import account_weights
from bayescrowd.numerics.arrays import Bools, Floats, Ints


class Said(NamedTuple):
    votes: Floats
    """(task,)."""
    mean: Floats
    """(task, feature): 0 for a task without votes."""
    squares: Floats
    """(task,): the summed squared distances of its votes from their mean."""


def said(log: VoteLog, workers: Bools | Floats) -> Said:
    """By those workers, who may have weights. Slips of the hand are left out."""
    answers = answers_of(log)
    weight = workers[log.worker] * ~answers.wild[log.label] * 1.0
    given = csr_array((weight, (log.task, log.label)), (len(log.tasks), len(log.classes)))
    votes = given.sum(axis=1)
    mean = given @ answers.features / np.maximum(votes, 1e-12)[:, None]
    squares = given @ (answers.features**2).sum(axis=1) - votes * (mean**2).sum(axis=1)
    return Said(votes, mean, squares.clip(0))


def by_the_panel(log: VoteLog) -> Said:
    """With the weights that judges have within their one vote."""
    return said(log, log.judge * account_weights(log))


def judge_codes(log: VoteLog) -> Ints:
    """Those that are no further sample of another."""
    return np.unique(log.source[log.judge])


def seen_by(workers: Bools, log: VoteLog) -> Bools:
    """(task,): the real ones that any of those workers answered."""
    return np.asarray((np.bincount(log.task, workers[log.worker], len(log.tasks)) > 0) & ~log.control)

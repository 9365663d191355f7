"""Who counts as one voter, for every kind of answer.

The accounts of a ring of copies are one voter, and so are all the judges, since models share their errors. Within
the judges' one vote, a family of n weighs √n, and a judge's repeated samples share its weight.
"""

from dataclasses import replace

import numpy as np

from bayescrowd.logs.votelog import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints


def voter_of(log: VoteLog) -> Ints:
    """(worker,): the code that stands for her voter. That of the judges is the first judge's."""
    return np.where(log.judge, log.judge.argmax(), log.source)


def ring_of(log: VoteLog) -> Ints:
    """(worker,): the same, with each judge still apart."""
    return np.where(log.judge, np.arange(len(log.judge)), log.source).astype(np.int32)


def is_original(log: VoteLog) -> Bools:
    """(worker,): whether she is neither a copy nor a further sample of a judge."""
    return np.asarray(log.source == np.arange(len(log.source)))


def people_alone(log: VoteLog) -> VoteLog:
    return log.keep_votes(~log.judge[log.worker])


def judges_alone(log: VoteLog) -> VoteLog:
    return log.keep_votes(log.judge[log.worker])


def family_weights(log: VoteLog) -> Floats:
    """(worker,): the weight of a judge with all its samples, and 1 for a person."""
    sizes = np.bincount(log.family + 1, is_original(log))
    return np.where(log.judge, np.maximum(sizes[log.family + 1], 1) ** -0.5, 1)


def account_weights(log: VoteLog) -> Floats:
    """(worker,): her weight beside the other accounts of her voter."""
    return np.asarray(family_weights(log) / np.bincount(log.source)[log.source])


def one_vote_a_ring(log: VoteLog) -> tuple[VoteLog, Ints]:
    """The log with each ring of people as one worker, and for each vote the place there of its ring's vote."""
    ring = ring_of(log)
    if (ring == np.arange(len(ring))).all():
        return log, np.arange(len(log.task))
    keys = log.task.astype(np.int64) * len(ring) + ring[log.worker]
    _, place, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    # The middle one in order of label is the ring's majority if it has one, whatever the accounts' names.
    middle = np.lexsort((log.label, place))[np.cumsum(sizes) - sizes // 2 - 1]
    details = log.details.iloc[middle].reset_index(drop=True) if len(log.details) else log.details
    worker = ring[log.worker[middle]]
    return replace(log, task=log.task[middle], worker=worker, label=log.label[middle], details=details), place


def merged_rings(log: VoteLog) -> VoteLog:
    return one_vote_a_ring(log)[0]


def ring_shares(log: WholeLog) -> Floats:
    """(worker,): the part of her ring's vote that each of her votes is, on average."""
    if (is_original(log.outline) | log.judge).all():
        return np.ones(len(log.workers))
    votes = log.census.worker_votes
    return np.where(votes, log.total(_summed_shares) / np.maximum(votes, 1), 1)


def _summed_shares(log: VoteLog) -> Floats:
    place = one_vote_a_ring(log)[1]
    return np.bincount(log.worker, 1 / np.bincount(place)[place], len(log.workers)).astype(float)

"""Answers that follow their place on a page, or the worker's last answer, more than others' do on the same tasks.

Honest people are swayed by both too, so a pattern can only raise a suspicion.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.answers import coarsened
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.hashing import keys_of
from bayescrowd.workers.regrouping import by_worker
from bayescrowd.workers.signs import times_of

# A pattern counts from this many standard errors. At twice as many it multiplies the odds against her by PATTERN.
CLEAR = 3.0
PATTERN = 10.0


class _Votes(NamedTuple):
    worker: Ints
    label: Ints
    peers: Ints
    """The label that the least busy of the task's other workers gave."""
    place: Ints
    time: Ints
    task: Ints


def patterns(log: WholeLog) -> Floats:
    """(worker,): the factor on the odds that she is not trying."""
    if "time" not in log.outline.details and not log.total(_placed):
        return np.ones(len(log.workers))
    votes = by_worker(log.shards.map(partial(_votes, log.rank)))
    excess = votes.total(partial(_beyond_peers, len(log.workers)))
    return np.asarray((PATTERN ** (excess / CLEAR - 1).clip(0, 1)).prod(axis=0))


def _placed(log: VoteLog) -> int:
    """A page of several questions names each task by the page and the question's place, with `|` between."""
    return int(log.tasks.str.contains("|", regex=False).sum())


def _votes(rank: Ints, log: VoteLog) -> _Votes:
    label = log.seen(coarsened(log).label)
    used = np.flatnonzero(((log.task_votes > 1) & ~log.control)[log.task])
    task = log.task[used]
    by_rank = np.argsort(log.task.astype(np.int64) * len(rank) - rank[log.worker], kind="stable")
    briefest, next_briefest = by_rank[log.starts[task]], by_rank[log.starts[task] + 1]
    peer = np.where(briefest == used, next_briefest, briefest)
    place: Ints = np.zeros(len(log.tasks), np.uint64)
    if _placed(log):
        place = keys_of(log.tasks.str.replace(r"^.*\||^[^|]*$", "", regex=True))
    return _Votes(
        log.worker[used], label[used], label[peer], place[task], times_of(log)[used], log.task_keys[task]
    )


def _beyond_peers(workers: int, votes: _Votes) -> Floats:
    """(pattern, worker), in standard errors."""
    order = np.lexsort((votes.task, votes.time, votes.worker))
    votes = _Votes(*(each[order] for each in votes))
    return np.asarray(_following(votes, votes.label, workers) - _following(votes, votes.peers, workers))


def _following(votes: _Votes, label: Ints, workers: int) -> Floats:
    """How far a label repeats that of her other tasks in the same place, and that of her last task."""
    worker = votes.worker
    place = pd.factorize(votes.place)[0]
    chance = _alike(worker, label) / np.maximum(_alike(worker), 1)
    met = _alike(worker, place)
    later = (np.diff(worker, prepend=-1) == 0) & (np.diff(votes.time, prepend=0) > 0)
    # Each pair of tasks in one place is counted from both sides.
    repeats = (
        (_alike(worker, place, label) - met * chance) / 2,
        later * ((label == np.roll(label, 1)) - chance),
    )
    variances = (pairs * chance * (1 - chance) for pairs in (met / 2, later))
    found = [
        abs(np.bincount(worker, excess, workers)) / np.sqrt(np.bincount(worker, variance, workers) + 1)
        for excess, variance in zip(repeats, variances, strict=True)
    ]
    return np.array(found)


def _alike(*codes: Ints) -> Ints:
    """For each vote, the others that have all its codes."""
    key = np.zeros(len(codes[0]), np.int64)
    for each in codes:
        key = pd.factorize(key * (int(each.max(initial=0)) + 1) + each)[0]
    return np.asarray(np.bincount(key)[key] - 1)

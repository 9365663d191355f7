"""What a worker model cannot see: copies, pace, decline, and work on the control questions alone."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.answers import Compared
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.shards import Shards
from bayescrowd.workers.regrouping import by_worker
from bayescrowd.workers.skill import SKILLS, Picked, SkillEvidence, real_answers

MAX_NAMED = 20
# How much better guessing must explain her real tasks than any skill above a half does.
IDLE_ODDS = 10


def with_gold(log: VoteLog, peers: Floats) -> Compared:
    """Put gold in its place among the (vote, class) probabilities."""
    known = np.flatnonzero(log.has_gold[log.task])
    peers[known] = log.gold[log.task[known], None] == np.arange(len(log.classes))
    return Compared(log, peers)


def idle(compared: Shards[Compared], latest_tasks: int) -> Bools:
    """Those whose real tasks look like guessing, which good answers to the controls could hide."""
    logs, _ = SkillEvidence(compared.map(partial(_on_real_tasks, latest_tasks))).likelihood(real_answers)
    return np.asarray(logs[:, 0] > logs[:, SKILLS >= 0.5].max(axis=1) + np.log(IDLE_ODDS))


def _on_real_tasks(latest_tasks: int, compared: Compared) -> Picked:
    log = compared.log
    real = (~log.control & log.checkable)[log.task] & (log.task < latest_tasks)
    return Picked(compared, real, log.worker, len(log.workers))


def other_accounts(original: Ints, names: pd.Index) -> pd.Index:
    """(worker,): the rest of her ring, joined by `|`."""
    others = np.full(len(original), "", object)
    for first in np.unique(original[original != np.arange(len(original))]):
        ring = np.flatnonzero(original == first)
        others[ring] = ["|".join(names[ring[ring != own][:MAX_NAMED]]) for own in ring]
    return pd.Index(others, dtype="str")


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

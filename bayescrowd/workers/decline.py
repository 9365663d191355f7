"""Whether a worker has stopped trying: the same account, of her latest answers and of those before.

Her latest answers too are held against the middle worker's on the same tasks, so a harder ending costs her nothing.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.probability import normalised
from bayescrowd.workers.account import Account
from bayescrowd.workers.comparing import Habits, Line, Peers, Sums, compared
from bayescrowd.workers.effort import NOT_TRYING, Evidence
from bayescrowd.workers.regrouping import by_worker
from bayescrowd.workers.signs import times_of
from bayescrowd.workers.voices import Reading

# She may have stopped this many votes before her last. These divide her votes into *stretches*.
LATEST = np.array([20, 40, 60, 90, 140, 220, 350, 550])
STRETCHES = len(LATEST) + 1
# The prior probability that she stopped trying, and that her skill changed while she kept on.
STOPPED = 0.05
CHANGED = 0.2
_BEFORE_ANY_TIME = -(2**61)


class _Timed(NamedTuple):
    voice: Ints
    time: Ints


def lapsed(account: Account, latest_tasks: int) -> Floats:
    """(worker,): the probability that she tried and has stopped. Tasks past that many are earlier batches'."""
    sums = _by_stretch(account, latest_tasks)
    whole = account.belief.evidence
    crowd = whole.crowd
    either = (1 - NOT_TRYING) * crowd.if_trying + NOT_TRYING * crowd.if_not
    stopped, changed = np.zeros((2, len(whole.slope)))
    # Each way of dividing her votes is held against one skill throughout.
    for stretches in range(1, STRETCHES):
        parts = slice(stretches), slice(stretches, None)
        late, early = (replace(whole, sums=_summed(sums, part, whole)) for part in parts)
        possible = (late.sums.answers > 0) & (early.sums.answers > 0)
        steady = (normalised(late.likelihood) * normalised(early.likelihood)) @ either
        tried = possible * (normalised(early.likelihood) @ crowd.if_trying) / steady
        stopped += STOPPED / len(LATEST) * tried * (normalised(late.likelihood) @ crowd.if_not)
        changed += CHANGED / len(LATEST) * tried * (normalised(late.likelihood) @ crowd.if_trying)
    return np.asarray((stopped / (1 + stopped + changed))[account.hearing.reading.voice] * account.agree)


def _by_stretch(account: Account, latest_tasks: int) -> Sums:
    """Its units go voice by voice, from her latest stretch back."""
    hearing = account.hearing
    reading = hearing.reading
    logs = hearing.log.shards.map(partial(_in_order, latest_tasks)).kept()
    starts = by_worker(logs.map(partial(_timed, reading))).total(partial(_starts, reading.voices))
    peers = account.peers._replace(
        standing=account.peers.standing.repeat(STRETCHES), slope=account.peers.slope.repeat(STRETCHES)
    )
    summed = partial(_stretch_sums, reading, hearing.habits, starts)
    first = replace(account.belief.evidence, sums=logs.total(partial(summed, peers)))
    # What her peers showed at the time says how telling the tasks were then.
    return logs.total(partial(summed, peers._replace(slope=first.slope)))


def _in_order(latest_tasks: int, log: VoteLog) -> VoteLog:
    """With a number for each vote that grows with time. Earlier batches lie newest first."""
    order = np.where(log.task < latest_tasks, times_of(log), _BEFORE_ANY_TIME - log.task.astype(np.int64))
    return replace(log, details=log.details.reindex(range(len(order))).assign(order=order))


def _timed(reading: Reading, log: VoteLog) -> _Timed:
    merged = reading.merged(log)
    return _Timed(reading.voice[merged.worker], merged.details["order"].to_numpy())


def _starts(voices: int, votes: _Timed) -> Ints:
    """(voice, stretch): when each of her latest stretches began; 0 for a voice of another shard."""
    times = np.append(votes.time[np.lexsort((votes.time, votes.voice))], 0)
    counts = np.bincount(votes.voice, minlength=voices)[:, None]
    return np.asarray(times[counts.cumsum(axis=0) - np.minimum(LATEST, counts)] * (counts > 0))


def _stretch_sums(reading: Reading, habits: Habits, starts: Ints, peers: Peers, log: VoteLog) -> Sums:
    voices = reading.read(log)
    time = reading.merged(log).details["order"].to_numpy()[voices.vote]
    stretch = sum((time < start[voices.voice]) & (voices.vote >= 0) for start in starts.T)
    return compared(
        peers, habits, habits, (voices.voice * STRETCHES + stretch).astype(np.int32), voices, voices
    )


def _summed(sums: Sums, stretches: slice, whole: Evidence) -> Sums:
    def total(values: Floats) -> Floats:
        return np.asarray(
            values.reshape(len(whole.slope), STRETCHES, *values.shape[1:])[:, stretches].sum(axis=1)
        )

    own, middle, *rest = sums
    return Sums(Line(*map(total, own)), Line(*map(total, middle)), *map(total, rest))

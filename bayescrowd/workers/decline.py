"""Whether a worker has fallen off: a hidden Markov model of her votes in order.

She is either *steady*, at a skill of her own, or has lapsed into one of three ways of guessing. Her state at her
last vote is found by the forward recursion, summed over her unknown skill.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from bayescrowd.answers import Compared
from bayescrowd.logs.votelog import label_counts
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import normalised
from bayescrowd.shards import Shards
from bayescrowd.workers.regrouping import by_worker
from bayescrowd.workers.skill import column_sums

# The chance, at each vote, that a steady worker lapses, or a lapsed one recovers.
HAZARD = 0.002
# She has declined only from a skill of at least GOOD.
SKILLS = np.linspace(0, 0.9, 7)
GOOD = 0.4


class _Votes(NamedTuple):
    worker: Ints
    label: Ints
    matched: Floats
    """The probability that the peers give the label."""
    tie: Ints
    time: Ints
    latest: Bools
    """With `time` and `tie`, what puts the votes in order: whether it is of the latest batch."""


def lapsed(compared: Shards[Compared], latest_tasks: int) -> Floats:
    """(worker,): the probability that she was good and now guesses. Tasks past that many are earlier batches'."""
    given, expected = compared.total(_habits)
    classes = given.shape[1]
    crowd = normalised(given.sum(axis=0) + 1)
    commonest = 0.95 * (np.arange(classes) == crowd.argmax()) + 0.05 / classes
    guessing = np.stack([np.full(classes, 1 / classes), crowd, commonest])
    habit = normalised(np.maximum(given[:, None] - SKILLS[:, None] * expected[:, None], 0) + 2 * crowd + 0.5)
    return by_worker(compared.map(partial(_votes, latest_tasks))).total(partial(_lapsed, habit, guessing))


def _habits(compared: Compared) -> tuple[Ints, Floats]:
    log, peers = compared
    used = log.checkable[log.task]
    given = label_counts(log.worker[used], log.label[used], (len(log.workers), len(log.classes)))
    return given, column_sums(log.worker[used], len(log.workers), peers[used])


def _votes(latest_tasks: int, compared: Compared) -> _Votes:
    log, peers = compared
    used = np.flatnonzero(log.checkable[log.task])
    task = log.task[used]
    latest = task < latest_tasks
    time = log.details["time"].dt.as_unit("us").array.asi8[used] if "time" in log.details else 0 * task
    # Earlier batches lie newest first, and any order within one will do.
    tie = np.where(latest, log.task_keys.view(np.int64)[task], -task)
    label = log.label[used].astype(np.int32)
    return _Votes(
        log.worker[used].astype(np.int32), label, peers[used, label].astype(float), tie, time, latest
    )


def _lapsed(habit: Floats, guessing: Floats, votes: _Votes) -> Floats:
    order = np.lexsort((votes.tie, votes.time, votes.latest))
    states = _forward(votes.worker[order], votes.label[order], votes.matched[order], habit, guessing, SKILLS)
    return np.asarray(states[:, SKILLS >= GOOD, 1:].sum(axis=(1, 2)))


@kernel
def _forward(
    worker: Ints, label: Ints, matched: Floats, habit: Floats, guessing: Floats, skills: Floats
) -> Floats:
    """(worker, skill, state) after her last vote. State 0 is steady."""
    states = np.zeros((len(habit), len(skills), 1 + len(guessing)))
    states[:, :, 0] = 1 / len(skills)
    for v in range(len(worker)):
        own = states[worker[v]]
        total = 0.0
        for at in range(len(skills)):
            steady = own[at, 0]
            recovered = 0.0
            for way in range(len(guessing)):
                recovered += HAZARD * own[at, 1 + way]
                stays = (1 - HAZARD) * own[at, 1 + way] + HAZARD * steady / len(guessing)
                own[at, 1 + way] = stays * guessing[way, label[v]]
                total += own[at, 1 + way]
            likelihood = skills[at] * matched[v] + (1 - skills[at]) * habit[worker[v], at, label[v]]
            own[at, 0] = ((1 - HAZARD) * steady + recovered) * likelihood
            total += own[at, 0]
        for at in range(len(skills)):
            for state in range(own.shape[1]):
                own[at, state] /= total
    return states

"""How far each worker agrees with her peers, beyond what their habits explain. It assumes no model."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import normalised
from bayescrowd.shards import Shards

# She gives one answer if she departs from it under this share as often as her peers do.
ONE_ANSWER = 0.1
CLEAR_KAPPA = 0.2


class Agreement(NamedTuple):
    """Sums over each worker's pairs with the peers: y is a pair's kappa, and x that of a peer who repeats her.

    `yy` is only summed for those who are no peers themselves.
    """

    y: Floats
    pairs: Floats
    tasks: Floats
    x: Floats
    yy: Floats
    xy: Floats
    xx: Floats

    def slope(self) -> tuple[Floats, Floats]:
        """How far a peer follows her departures from habit, and its standard error on these tasks."""
        x = self.x + 1e-9
        slope = self.y / x
        squares = np.maximum(self.yy - 2 * slope * self.xy + slope**2 * self.xx, 0)
        # One more pair of the usual spread keeps a few that happen to be alike from looking exact.
        return slope, np.sqrt(squares + 1) / x


@dataclass(frozen=True, eq=False)
class Kappas:
    """A pair of votes on one task has a kappa: the product of their departures from their workers' habits."""

    log: VoteLog
    habit: Floats
    """(worker, label)."""
    unit: float
    """The mean square of a departure."""

    @classmethod
    def of(cls, log: VoteLog) -> Self:
        given = label_counts(log.worker, log.label, (len(log.workers), len(log.classes)))
        habit = normalised(given + 1e-9)
        return cls(log, habit, float((given * (1 - habit)).sum() / max(len(log.task), 1)) + 1e-9)

    def with_peers(self, tasks: Ints, peers: Bools) -> "Agreement":
        """Each worker's agreement with the marked workers, on these tasks."""
        log = self.log
        codes = (
            log.starts.astype(np.int64),
            log.worker.astype(np.int32, copy=False),
            log.label.astype(np.int32, copy=False),
        )
        return Agreement(*_with_peers(tasks.astype(np.int64), *codes, self.habit, self.unit, peers).T)


def informative(logs: Shards[VoteLog]) -> Bools:
    """All workers but those who clearly give one answer, and rings of copies that show no skill.

    The log has one vote for each ring.
    """
    given, idle = logs.total(_answers_and_idle_rings)
    votes, heard = given.sum(axis=1), idle == 0
    departures = votes - given.max(axis=1) + 1
    if (steady := departures < ONE_ANSWER * votes).any():
        # Many accounts with one answer would vouch for each other. They are no peers, if the rest agree without them.
        peers = ~steady | (departures > 1)
        sums, pairs = logs.total(partial(_among, peers))
        peers |= sums <= CLEAR_KAPPA * pairs + 2 * np.sqrt(pairs)
        heard &= departures >= ONE_ANSWER * logs.total(
            partial(_peers_departures, steady, given.argmax(axis=1), peers)
        )
    return np.asarray(heard)


def _answers_and_idle_rings(log: VoteLog) -> tuple[Ints, Ints]:
    """Rings are only looked for in a log that is in one piece."""
    workers = len(log.workers)
    if (idle := (np.bincount(log.source, minlength=workers) > 1) & ~log.judge).any():
        found = Kappas.of(log).with_peers(np.arange(len(log.tasks)), np.ones(workers, bool))
        idle &= ~(found.y * np.sqrt(found.tasks) > 2 * found.pairs)
    return label_counts(log.worker, log.label, (workers, len(log.classes))), idle.astype(np.int32)


def _among(peers: Bools, log: VoteLog) -> Floats:
    """The summed kappas of pairs of these workers' votes, and their number."""
    theirs = log.keep_votes(peers[log.worker])
    found = Kappas.of(theirs).with_peers(np.arange(len(log.tasks)), peers)
    return np.array([found.y.sum(), found.pairs.sum()]) / 2


def _peers_departures(steady: Bools, favourite: Ints, peers: Bools, log: VoteLog) -> Floats:
    """For each steady worker, how often a peer on her tasks would depart from her favourite answer."""
    theirs, shown = np.flatnonzero(steady[log.worker]), log.keep_votes(peers[log.worker])
    task, worker = log.task[theirs], log.worker[theirs]
    alike = label_counts(shown.task, shown.label, (len(log.tasks), len(log.classes)))[task, favourite[worker]]
    others = shown.task_votes[task] - peers[worker] * (log.label[theirs] != favourite[worker]) - alike
    shares = others / np.maximum(shown.task_votes[task] - peers[worker], 1)
    return np.asarray(np.bincount(worker, shares, len(steady)), float)


@kernel
def _with_peers(
    tasks: Ints, starts: Ints, worker: Ints, label: Ints, habit: Floats, unit: float, peers: Bools
) -> Floats:
    found, total, departure = np.zeros((len(habit), 7)), np.empty(habit.shape[1]), np.empty(habit.shape[1])
    for task in tasks:
        total[:], count = 0, 0
        for v in range(starts[task], starts[task + 1]):
            if peers[worker[v]]:
                count += 1
                for k in range(len(total)):
                    total[k] += (k == label[v]) - habit[worker[v], k]
        for v in range(starts[task], starts[task + 1]):
            own, y, x, yy = worker[v], 0.0, 0.0, 0.0
            for k in range(len(total)):
                departure[k] = (k == label[v]) - habit[own, k]
                y += departure[k] * (total[k] - peers[own] * departure[k]) / unit
                x += departure[k] ** 2 / unit
            for other in range(starts[task], starts[task] if peers[own] else starts[task + 1]):
                kappa = departure[label[other]]
                for k in range(len(total)):
                    kappa -= departure[k] * habit[worker[other], k]
                yy += peers[worker[other]] * (kappa / unit) ** 2
            pairs = float(count - peers[own])
            for place, value in enumerate((y, pairs, min(pairs, 1.0), x * pairs, yy, x * y, x * x * pairs)):
                found[own, place] += value
    return found

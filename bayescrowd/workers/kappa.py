"""How far each worker agrees with her peers, beyond what their habits explain. It assumes no model."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import normalised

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

    habit: Floats
    """(worker, label)."""
    unit: float
    """The mean square of a departure."""

    @classmethod
    def of(cls, log: WholeLog) -> Self:
        given = log.total(_given)
        habit = normalised(given + 1e-9)
        return cls(habit, float((given * (1 - habit)).sum() / max(int(given.sum()), 1)) + 1e-9)

    def with_peers(self, peers: Bools, log: VoteLog, tasks: Ints | None = None) -> Agreement:
        """Each worker's agreement with the marked workers, on all of a shard's tasks or on these."""
        tasks = np.arange(len(log.tasks)) if tasks is None else tasks.astype(np.int64)
        return Agreement(*_with_peers(tasks, *log.codes, self.habit, self.unit, peers).T)


def informative(log: WholeLog) -> Bools:
    """All workers but those who clearly give one answer, and rings of copies that show no skill.

    The log has one vote for each ring.
    """
    return ~_one_answer(log) & ~_unskilled_rings(log)


def _given(log: VoteLog) -> Ints:
    return label_counts(log.worker, log.label, (len(log.workers), len(log.classes)))


def _unskilled_rings(log: WholeLog) -> Bools:
    rings = (np.bincount(log.outline.source, minlength=len(log.workers)) > 1) & ~log.judge
    if not rings.any():
        return np.asarray(rings)
    found = log.total(partial(Kappas.of(log).with_peers, np.ones(len(rings), bool)))
    return np.asarray(rings & ~(found.y * np.sqrt(found.tasks) > 2 * found.pairs))


def _one_answer(log: WholeLog) -> Bools:
    given = log.total(_given)
    votes = given.sum(axis=1)
    departures = votes - given.max(axis=1) + 1
    steady = departures < ONE_ANSWER * votes
    if not steady.any():
        return np.asarray(steady)
    # Many accounts with one answer would vouch for each other. They are no peers, if the rest agree without them.
    peers = ~steady | (departures > 1)
    if not peers.all() and not _clearly_agree(log.of_workers(peers), peers):
        peers = np.ones(len(peers), bool)
    expected = log.total(partial(_peers_departures, steady, given.argmax(axis=1), peers))
    return np.asarray(departures < ONE_ANSWER * expected)


def _clearly_agree(log: WholeLog, workers: Bools) -> bool:
    found = log.total(partial(Kappas.of(log).with_peers, workers))
    pairs = found.pairs.sum() / 2
    return bool(found.y.sum() / 2 > CLEAR_KAPPA * pairs + 2 * np.sqrt(pairs))


def _peers_departures(steady: Bools, favourite: Ints, peers: Bools, log: VoteLog) -> Floats:
    """For each steady worker, how often a peer on her tasks would depart from her favourite answer."""
    theirs = np.flatnonzero(steady[log.worker])
    task = log.task[theirs]
    worker = log.worker[theirs]
    shown = log.keep_votes(peers[log.worker])
    alike = label_counts(shown.task, shown.label, (len(log.tasks), len(log.classes)))[task, favourite[worker]]
    others = shown.task_votes[task] - peers[worker] * (log.label[theirs] != favourite[worker]) - alike
    shares = others / np.maximum(shown.task_votes[task] - peers[worker], 1)
    return np.asarray(np.bincount(worker, shares, len(steady)), float)


@kernel
def _with_peers(
    tasks: Ints, starts: Ints, worker: Ints, label: Ints, habit: Floats, unit: float, peers: Bools
) -> Floats:
    found = np.zeros((len(habit), 7))
    total = np.empty(habit.shape[1])
    departure = np.empty(habit.shape[1])
    for task in tasks:
        total[:] = 0
        count = 0
        for v in range(starts[task], starts[task + 1]):
            if peers[worker[v]]:
                count += 1
                for k in range(len(total)):
                    total[k] += (k == label[v]) - habit[worker[v], k]
        for v in range(starts[task], starts[task + 1]):
            own = worker[v]
            y = 0.0
            x = 0.0
            yy = 0.0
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

"""How far each worker agrees with her peers, beyond what their habits explain. It assumes no model."""

from collections.abc import Callable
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
from bayescrowd.workers.comparing import USUAL_ANSWERS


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
        habit = normalised(given + USUAL_ANSWERS * normalised(given.sum(axis=0) + 1e-9))
        return cls(habit, float((given * (1 - habit)).sum() / max(int(given.sum()), 1)) + 1e-9)

    def with_peers(self, peers: Bools, log: VoteLog) -> Agreement:
        """Each worker's agreement with the marked workers."""
        return _agreement(log.codes, self.habit, self.unit, peers)

    def on_tasks(self, log: VoteLog, tasks: Ints) -> tuple[Ints, Callable[[Bools], Agreement]]:
        """The workers of those tasks, and `with_peers` for them alone. Its time does not grow with the log."""
        sizes = log.task_votes[tasks]
        starts = np.append(0, sizes.cumsum())
        votes = np.repeat(log.starts[tasks] - starts[:-1], sizes) + np.arange(starts[-1])
        workers, worker = np.unique(log.worker[votes], return_inverse=True)
        codes = starts, worker.astype(np.int32), log.label[votes].astype(np.int32)
        return workers, partial(_agreement, codes, self.habit[workers], self.unit)


def _agreement(codes: tuple[Ints, Ints, Ints], habit: Floats, unit: float, peers: Bools) -> Agreement:
    return Agreement(*_with_peers(*codes, habit, unit, peers).T)


def _given(log: VoteLog) -> Ints:
    return label_counts(log.worker, log.label, (len(log.workers), len(log.classes)))


@kernel
def _with_peers(starts: Ints, worker: Ints, label: Ints, habit: Floats, unit: float, peers: Bools) -> Floats:
    found = np.zeros((len(habit), 7))
    total = np.empty(habit.shape[1])
    departure = np.empty(habit.shape[1])
    for task in range(len(starts) - 1):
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

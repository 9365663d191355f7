"""Beliefs about a worker's state as they spread from task to task, kept few by merging the nearest.

A belief is left unnormalised: its sum is the chance of reaching it.
"""

import numpy as np

from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel


def merged(beliefs: Floats, most: int) -> tuple[Floats, Ints]:
    """At most `most` sums of near beliefs, and the sum into which each went.

    The last axis is the state. Any before it, such as which model is true, play no part in nearness.
    """
    by_state = beliefs.reshape(len(beliefs), -1, beliefs.shape[-1]).sum(axis=1)
    mass = by_state.sum(axis=1)
    group = _groups(by_state / np.maximum(mass, 1e-300)[:, None], mass, most)
    order = np.argsort(group, kind="stable")
    return np.add.reduceat(beliefs[order], np.flatnonzero(np.diff(group[order], prepend=-1))), group


@kernel
def _groups(points: Floats, mass: Floats, most: int) -> Ints:
    """Each point's nearest centre. The next centre is always the point that is worst served."""
    group = np.zeros(len(points), np.int64)
    distance = np.full(len(points), np.inf)
    centre = int(np.argmax(mass))
    for number in range(most):
        worst = -1
        worst_loss = 1e-24
        for n in range(len(points)):
            squared = 0.0
            for s in range(points.shape[1]):
                squared += (points[n, s] - points[centre, s]) ** 2
            if squared < distance[n]:
                group[n] = number
                distance[n] = squared
            if mass[n] * distance[n] > worst_loss:
                worst = n
                worst_loss = mass[n] * distance[n]
        if worst < 0:
            break
        centre = worst
    return group

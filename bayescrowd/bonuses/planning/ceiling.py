"""A utility that no policy can exceed, to say how far from the best a schedule can be.

The optimal value is convex in the belief, so value iteration that interpolates between the points of a
grid can only overstate it. This is Lovejoy's bound, on Freudenthal's triangulation.
"""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from bayescrowd.bonuses.planning.stakes import Stakes
from bayescrowd.bonuses.states.model import Parameters
from bayescrowd.numerics.arrays import Floats, Ints


def upper_bounds(models: Parameters, stakes: Stakes, tasks: int) -> Floats:
    """For each model, at least the utility of the best policy for one who knows that it is the true one."""
    count, states = models.initial.shape
    points = 600 if count > 1 else 6000
    steps = max(n for n in range(1, points) if comb(n + states - 1, n) <= points)
    # A grid point is written as its sums from each state onward, times the number of steps.
    grid = np.array(
        [(steps, *tail) for tail in combinations_with_replacement(range(steps, -1, -1), states - 1)]
    )
    return np.array([_ceiling(models.take(k), stakes, tasks, grid[::-1]) for k in range(count)])


def _ceiling(model: Parameters, stakes: Stakes, tasks: int, grid: Ints) -> float:
    from scipy.sparse import csr_array

    beliefs = np.vstack([-np.diff(grid, append=0) / grid[0, 0], model.initial])
    rewards = stakes.rewards(model) @ beliefs.T
    corners, weights = _interpolation(np.einsum("ni,axij->anxj", beliefs, model.outcomes()), grid)
    starts = np.arange(0, weights.size + 1, weights.size // rewards.size)
    onward = csr_array((weights.ravel(), corners.ravel(), starts), shape=(rewards.size, len(beliefs)))
    value = np.zeros(len(beliefs))
    for _ in range(tasks):
        value = (rewards + (onward @ value).reshape(rewards.shape)).max(axis=0)
    return float(value[-1])


def _interpolation(beliefs: Floats, grid: Ints) -> tuple[Ints, Floats]:
    """Each unnormalised belief as a weighted sum of the grid points around it."""
    steps = int(grid[0, 0])
    states = grid.shape[1]
    tails = np.cumsum(beliefs[..., ::-1], axis=-1)[..., ::-1]
    mass = tails[..., :1]
    place = steps * tails[..., 1:] / np.maximum(mass, 1e-300)
    floor = np.minimum(place.astype(np.int64), steps - 1)
    order = np.argsort(floor - place, axis=-1, kind="stable")
    weights = -np.diff(np.take_along_axis(place - floor, order, -1), prepend=1, append=0)
    digits = (steps + 1) ** np.arange(states - 1)[::-1]
    codes = np.cumsum(np.concatenate([(floor @ digits)[..., None], digits[order]], axis=-1), axis=-1)
    return np.searchsorted(grid[:, 1:] @ digits, codes), weights * mass

"""A policy for any number of states and for an uncertain model, by point-based value iteration.

Which model is true is treated as one more hidden state, which never changes. So the schedule found is
the one that earns most on average over the models given.
"""

import numpy as np

from bayescrowd.bonuses.planning.beliefs import merged
from bayescrowd.bonuses.planning.schedule import MAX_NODES, Layer, Schedule, from_layers
from bayescrowd.bonuses.planning.stakes import Stakes
from bayescrowd.bonuses.states.model import Parameters
from bayescrowd.numerics.arrays import Floats

_ROUNDS = 3
_MAX_POINTS = 200
_EXPLORING = 0.15

type _Plans = list[tuple[Layer, Floats]]
"""For each task its nodes, and the value of each node by model and state."""


def solve(models: Parameters, stakes: Stakes, tasks: int, levels: tuple[float, ...]) -> Schedule:
    """Each round finds the beliefs that the last round's policy meets, and the best plans for them."""
    rewards = stakes.thrifty_rewards(models)
    outcomes = models.outcomes()
    plans: _Plans = []
    best = -np.inf
    layers = []
    for _ in range(_ROUNDS):
        plans = _backed_up(_points(models.initial, outcomes, tasks, plans), rewards, outcomes)
        value = float((plans[0][1][0] * models.initial).sum())
        if value > best:
            best = value
            layers = [layer for layer, _ in plans]
    return from_layers(layers, levels)


def _points(initial: Floats, outcomes: Floats, tasks: int, plans: _Plans) -> list[Floats]:
    """For each task, beliefs by model and state that are likely when the plans are mostly followed."""
    count, levels, _, states, _ = outcomes.shape
    step = outcomes.transpose(0, 3, 1, 2, 4).reshape(count, states, -1)
    points = [initial[None] / count]
    for task in range(tasks - 1):
        beliefs = points[-1]
        chances = np.full((len(beliefs), levels), 1 / levels)
        if plans:
            layer, values = plans[task]
            chances = (
                _EXPLORING * chances + (1 - _EXPLORING) * np.eye(levels)[layer[_best(beliefs, values), 0]]
            )
        onward = (beliefs.swapaxes(0, 1) @ step).reshape(count, -1, levels, 2, states)
        onward = np.moveaxis(onward * chances[:, :, None, None], 0, 3).reshape(-1, count, states)
        points.append(merged(onward, min(_MAX_POINTS, MAX_NODES // tasks))[0])
    return points


def _backed_up(points: list[Floats], rewards: Floats, outcomes: Floats) -> _Plans:
    """From the last task to the first, the best plan at each point that goes on with a later plan."""
    offer = np.arange(rewards.shape[1])[:, None]
    reward = rewards.swapaxes(0, 1)[:, None]
    back = outcomes.transpose(1, 2, 0, 4, 3)
    values = np.zeros_like(points[0])
    plans = []
    for beliefs in reversed(points):
        # By bonus, quality, later plan, model and state.
        later = np.ascontiguousarray((values.swapaxes(0, 1) @ back).swapaxes(2, 3))
        low, high = _best(beliefs, later).swapaxes(0, 1)
        options = reward + later[offer, 0, low] + later[offer, 1, high]
        bonus = np.einsum("anks,nks->an", options, beliefs).argmax(axis=0)
        point = np.arange(len(beliefs))
        layer, first = np.unique(np.c_[bonus, low[bonus, point], high[bonus, point]], True, axis=0)
        values = options[bonus[first], first]
        plans.append((layer, values))
    return plans[::-1]


def _best(beliefs: Floats, values: Floats) -> np.ndarray:
    """For each belief, which plan is worth most."""
    flat = values.reshape(*values.shape[:-2], -1)
    return np.asarray((beliefs.reshape(len(beliefs), -1) @ flat.swapaxes(-1, -2)).argmax(axis=-1))

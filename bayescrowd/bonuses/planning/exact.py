"""The optimal policy for two states.

A belief is then one number, the chance of the second state. Any plan's value is a line over it, and the
best value is the upper envelope of those lines. A line is stored as its values in the two states.
"""

import numpy as np

from bayescrowd.bonuses.planning.schedule import MAX_NODES, Layer, Schedule, from_layers
from bayescrowd.bonuses.planning.stakes import Stakes
from bayescrowd.bonuses.states.model import Parameters
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel

_TOLERANCE = 1e-9


def solve(model: Parameters, stakes: Stakes, tasks: int, levels: tuple[float, ...]) -> tuple[Schedule, float]:
    """The best schedule that fits in a file, and a value that no policy exceeds.

    Lines that add less than a billionth of the stakes are dropped, and more only if the graph is too big.
    """
    tolerance = _TOLERANCE * stakes.scale
    schedule, value = _solve(model, stakes, tasks, levels, tolerance)
    ceiling = value + 2 * tasks * tolerance  # dropped lines, and the tilt that breaks ties
    while len(schedule.nodes) > MAX_NODES:
        tolerance *= max(2, (len(schedule.nodes) / MAX_NODES) ** 2)
        schedule, _ = _solve(model, stakes, tasks, levels, tolerance)
    return schedule, ceiling


def _solve(
    model: Parameters, stakes: Stakes, tasks: int, levels: tuple[float, ...], tolerance: float
) -> tuple[Schedule, float]:
    rewards = stakes.thrifty_rewards(model)
    outcomes = model.outcomes()
    lines = np.zeros((1, 2))
    layers = []
    for _ in range(tasks):
        plans = [_plans(lines, bonus, rewards[bonus], outcomes[bonus]) for bonus in range(len(levels))]
        lines, layer = (np.concatenate(part) for part in zip(*plans, strict=True))
        kept = _envelope(lines)[0]
        kept = kept[_thinned(lines[kept], tolerance)]
        lines = lines[kept]
        layers.append(layer[kept])
    values = lines @ model.initial
    return from_layers(layers[::-1], levels, int(values.argmax())), float(values.max())


def _plans(later: Floats, bonus: int, reward: Floats, outcomes: Floats) -> tuple[Floats, Layer]:
    """Every plan that starts with this offer and goes on in the best way for some belief."""
    if_low = later @ outcomes[0].T
    if_high = later @ outcomes[1].T
    (lows, low_starts) = _envelope(if_low)
    (highs, high_starts) = _envelope(if_high)
    starts = np.union1d(low_starts, high_starts)
    low = lows[np.searchsorted(low_starts, starts, "right") - 1]
    high = highs[np.searchsorted(high_starts, starts, "right") - 1]
    return reward + if_low[low] + if_high[high], np.c_[np.full(len(low), bonus), low, high]


def _envelope(lines: Floats) -> tuple[Ints, Floats]:
    """The lines that are best somewhere, from left to right, and where each starts to be."""
    slopes = lines[:, 1] - lines[:, 0]
    order = np.lexsort((lines[:, 0], slopes))
    kept, starts = _hull(lines[order, 0], slopes[order])
    return order[kept], starts


@kernel
def _hull(heights: Floats, slopes: Floats) -> tuple[Ints, Floats]:
    kept = np.empty(len(slopes), np.int64)
    starts = np.empty(len(slopes))
    size = 0
    for line in range(len(slopes)):
        start = 0.0
        while size:
            last = kept[size - 1]
            steeper = slopes[line] - slopes[last]
            start = (heights[last] - heights[line]) / steeper if steeper > 0 else 0.0
            if start > starts[size - 1]:
                break
            size = size - 1
            start = 0.0
        if start < 1:
            kept[size] = line
            starts[size] = start
            size += 1
    return kept[:size], starts[:size]


@kernel
def _thinned(lines: Floats, tolerance: float) -> Ints:
    """Those of an envelope's lines that keep it within the tolerance everywhere."""
    kept = np.zeros(len(lines), np.int64)
    size = 1
    for line in range(1, len(lines)):
        if line == len(lines) - 1 or _gap(lines, kept[size - 1], line + 1) > tolerance:
            kept[size] = line
            size += 1
    return kept[:size]


@kernel
def _gap(lines: Floats, left: int, right: int) -> float:
    """The most that is lost by dropping the lines between two, which is where those two cross."""
    ahead = lines[left, 0] - lines[right, 0]
    behind = lines[right, 1] - lines[left, 1]
    crossing = ahead / max(ahead + behind, 1e-300)
    gap = 0.0
    for line in range(left + 1, right):
        first = lines[line, 0] - lines[left, 0]
        second = lines[line, 1] - lines[left, 1]
        gap = max(gap, first + crossing * (second - first))
    return gap

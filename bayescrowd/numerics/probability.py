"""Random draws, and the 90% intervals that every result gives."""

import numpy as np

from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import inlined, kernel

# The probabilities at an interval's two ends, and how many standard deviations out a normal curve has them.
ENDS = (0.05, 0.95)
Z90 = 1.645


def interval(draws: Floats) -> Floats:
    """The low and the high end, over the first axis."""
    # These plotting positions hold a further draw nine times in ten, however few the draws are.
    return np.asarray(np.quantile(draws, ENDS, axis=0, method="weibull"))


def normalised(weights: Floats | Ints) -> Floats:
    """Weights as probabilities, over the last axis."""
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def drawn(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """One column from each row of probabilities."""
    return chosen(probabilities, rng.random(len(probabilities)))


def chosen(probabilities: Floats, chances: Floats) -> Ints:
    """The same, by a uniform random number for each row."""
    return _columns(np.ascontiguousarray(probabilities), chances)


@kernel
def _columns(probabilities: Floats, chances: Floats) -> Ints:
    columns = np.empty(len(chances), np.int64)
    for row in range(len(chances)):
        columns[row] = pick(probabilities[row], chances[row])
    return columns


@inlined
def pick(weights: Floats, chance: float) -> int:
    for k in range(len(weights) - 1):
        chance -= weights[k]
        if chance < 0:
            return k
    return len(weights) - 1


def dirichlet(weights: Floats, rng: np.random.Generator) -> Floats:
    """One draw along the last axis. No entry is exactly zero, so no vote is impossible."""
    draws = rng.standard_gamma(weights) + 1e-12
    # This sums short rows several times quicker than `sum` does.
    return np.asarray(draws / np.einsum("...k->...", draws)[..., None])


def robust_ends(values: Floats) -> tuple[float, float]:
    """The least and the greatest, apart from a fiftieth at each end that may be wild, and at least from one."""
    spare = min(1 + len(values) // 50, (len(values) - 1) // 2)
    places = [spare, len(values) - 1 - spare]
    low, high = np.partition(values, places)[places]
    return float(low), float(high)


def weighted_median(values: Floats, weights: Floats) -> float:
    """It moves smoothly with the weights, so that a tie in them breaks no way in particular."""
    distinct, place = np.unique(values, return_inverse=True)
    summed = np.bincount(place, weights)
    return float(np.interp(weights.sum() / 2, summed.cumsum() - summed / 2, distinct))

"""The M-step for abilities that are drawn from the crowd's, given each worker's successes and trials."""

import math
from typing import NamedTuple

import numpy as np

from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.kernels import kernel


class Abilities(NamedTuple):
    ability: Floats
    variance: Floats
    """(worker, level), like `ability`."""
    crowd: Floats
    spread: Floats


class Hierarchy(NamedTuple):
    """The priors of `WorkerModel` on abilities."""

    centre: Floats
    crowd_sd: float
    variance_shape: float
    variance_scale: float

    @property
    def typical_spread(self) -> Floats:
        return np.full(len(self.centre), np.sqrt(self.variance_scale / self.variance_shape))

    def m_step(
        self, successes: Floats, trials: Floats, ability: Floats, crowd: Floats, spread: Floats
    ) -> Abilities:
        ability, variance = _abilities(successes, trials, ability, crowd, spread)
        # A product with ones sums narrow columns several times quicker.
        seen = trials > 0
        ones = np.ones(len(trials))
        workers = ones @ seen
        weight = spread**2 / self.crowd_sd**2
        crowd = (ones @ (seen * ability) + weight * self.centre) / (workers + weight)
        squares = ones @ (seen * ((ability - crowd) ** 2 + variance))
        spread = np.sqrt((2 * self.variance_scale + squares) / (2 * self.variance_shape + workers))
        return Abilities(ability, variance, crowd, spread)


@kernel
def _abilities(
    successes: Floats, trials: Floats, start: Floats, crowd: Floats, spread: Floats
) -> tuple[Floats, Floats]:
    """Their mode and variance, (worker, level), by Newton's method."""
    ability = start.copy()
    variance = np.zeros(start.shape)
    for worker in range(len(start)):
        for level in range(len(crowd)):
            at = (worker, level)
            precision = 1 / spread[level] ** 2
            for _ in range(4):
                chance = 1 / (1 + math.exp(-ability[at]))
                variance[at] = 1 / (trials[at] * chance * (1 - chance) + precision)
                step = variance[at] * (
                    successes[at] - trials[at] * chance - (ability[at] - crowd[level]) * precision
                )
                # A full step can overshoot where the likelihood is flat.
                ability[at] += min(max(step, -1.0), 1.0)
                if abs(step) < 1e-3:
                    break
    return ability, variance

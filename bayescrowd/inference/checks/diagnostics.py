"""Whether a sampler has converged, by ArviZ's checks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayescrowd.inference.engines.draws import Draws, stacked
from bayescrowd.numerics.arrays import Floats

WORKERS_CHECKED = 40
MAX_R_HAT = 1.05
MIN_ESS = 100


@dataclass(frozen=True)
class Convergence:
    """The worst of the rank R-hat and the bulk effective sample size."""

    r_hat: float
    ess: float
    divergences: int = 0

    @property
    def settled(self) -> bool:
        return self.r_hat <= MAX_R_HAT and self.ess >= MIN_ESS

    @property
    def good(self) -> bool:
        """Settled, with room to spare."""
        return self.r_hat <= 1.03 and self.ess >= 200


def convergence(chains: Sequence[Draws]) -> Convergence:
    """Over the class shares, the crowd's mean and spread, and the first workers' accuracy and skill."""
    shared = [stacked(chains, name) for name in ("prevalence", "crowd", "spread")]
    return worst(
        [*shared, *(stacked(chains, name)[:, :, :WORKERS_CHECKED] for name in ("accuracy", "skill"))]
    )


def worst(variables: Sequence[Floats]) -> Convergence:
    """Of arrays whose first two axes are chain and draw."""
    from arviz_stats.base import array_stats

    values = np.concatenate([value.reshape(*value.shape[:2], -1) for value in variables], axis=2)
    moving = values[:, :, np.ptp(values, axis=(0, 1)) > 0].astype(float)
    with np.errstate(all="ignore"):
        r_hat = array_stats.rhat(moving, chain_axis=0, draw_axis=1)
        ess = array_stats.ess(moving, chain_axis=0, draw_axis=1)
    return Convergence(float(np.nanmax(r_hat)), float(np.nanmin(ess)))

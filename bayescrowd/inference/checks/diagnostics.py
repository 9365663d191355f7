"""Whether a sampler has converged, by the checks of Vehtari and others (2021).

They are ArviZ's, and a test holds them to it. Importing it would take longer than sampling a small log.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescrowd.inference.engines.draws import Draws, Recorder, stacked
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.special import ndtri

WORKERS_CHECKED = 40
MAX_R_HAT, MIN_ESS = 1.05, 100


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


def convergence(chains: Sequence[Draws], recorder: Recorder) -> Convergence:
    """Over the class shares, the crowd's mean and spread, and the busiest workers' accuracy and skill."""
    busiest = np.argsort(-recorder.worker_votes, kind="stable")[:WORKERS_CHECKED]
    shared = [stacked(chains, name) for name in ("prevalence", "crowd", "spread")]
    return worst([*shared, *(stacked(chains, name)[:, :, busiest] for name in ("accuracy", "skill"))])


def worst(variables: Sequence[Floats]) -> Convergence:
    """Of arrays whose first two axes are chain and draw."""
    values = np.concatenate([value.reshape(*value.shape[:2], -1) for value in variables], axis=2)
    half = values.shape[1] // 2
    # From here on, arrays are (variable, half of a chain, draw).
    halves = np.concatenate([values[:, :half], values[:, -half:]]).transpose(2, 0, 1).astype(float)
    halves = halves[np.ptp(halves, axis=(1, 2)) > 0]
    bulk = _normal_scores(halves)
    tails = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    with np.errstate(all="ignore"):
        return Convergence(float(np.nanmax([_r_hat(bulk), _r_hat(tails)])), float(np.nanmin(_ess(bulk))))


def _normal_scores(values: Floats) -> Floats:
    ranks = pd.DataFrame(values.reshape(len(values), -1)).rank(axis=1).to_numpy()
    return np.asarray(ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(values.shape))


def _variances(values: Floats) -> tuple[Floats, Floats]:
    """Within the chains, and in all."""
    within = values.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / values.shape[2]) + values.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(values: Floats) -> Floats:
    within, whole = _variances(values)
    return np.asarray(np.sqrt(whole / within))


def _ess(values: Floats) -> Floats:
    (within, whole), (_, chains, draws) = _variances(values), values.shape
    spectrum = np.abs(np.fft.rfft(values - values.mean(axis=2, keepdims=True), 2 * draws)) ** 2
    covariance = np.fft.irfft(spectrum.mean(axis=1))[:, : draws - draws % 2] / draws
    correlation = 1 - (within[:, None] - covariance) / whole[:, None]
    correlation[:, 0] = 1
    # Geyer's rule: sums of neighbouring lags are positive and falling, so the rest is noise.
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1).clip(0)
    size = chains * draws
    return np.asarray(size / np.maximum(2 * pairs.sum(axis=1) - 1, 1 / np.log10(size)))

"""The model in which offers do nothing: an ordinary HMM, fitted and scored by hmmlearn."""

from typing import Any

import numpy as np
from hmmlearn.base import BaseHMM

from bayescrowd.bonuses.sequences import Sequences
from bayescrowd.bonuses.states.estimate import estimate, pseudo_counts
from bayescrowd.bonuses.states.model import Parameters, m_step
from bayescrowd.numerics.arrays import Floats, Ints


class _GradedHMM(BaseHMM):  # type: ignore[misc]
    """An HMM whose observation is the number of a step, which may hold several uncertain grades.

    Each worker gets an empty step first, for the state in which she arrives.
    """

    def __init__(self, sequences: Sequences, model: Parameters) -> None:
        self.sequences = sequences
        self.extra = pseudo_counts(1, len(model.initial))
        super().__init__(len(model.initial), init_params="", params="st", n_iter=20, implementation="scaling")
        self.lengths: Ints = sequences.lengths + 1
        self.steps = np.arange(self.lengths.sum())[:, None]
        self.step_of_row = np.cumsum(sequences.opens) + sequences.worker
        self._adopt(model)

    def _adopt(self, model: Parameters) -> None:
        self.model = model
        self.startprob_ = model.initial
        self.transmat_ = model.transition[0]
        quality = self.sequences.quality[:, None]
        high = model.high_quality[0]
        row_fits = quality * high + (1 - quality) * (1 - high)
        self.right = quality * high / row_fits
        logs = np.stack([np.bincount(self.step_of_row, np.log(fit)) for fit in row_fits.T], axis=1)
        # A step of many answers would underflow, so its largest likelihood is taken out and kept here.
        self.offsets = logs.max(axis=1)
        self.fits = np.exp(logs - self.offsets[:, None]) + 1e-300

    def _compute_likelihood(self, steps: Ints) -> Floats:
        return np.asarray(self.fits[steps[:, 0]])

    def _compute_posteriors_scaling(self, forward: Floats, backward: Floats) -> Floats:
        # hmmlearn's own version draws a deprecation warning from NumPy for every worker.
        joint = forward * backward
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    def _get_n_fit_scalars_per_param(self) -> None:
        return None

    def _estep_begin(self) -> None:
        self.occupied = np.empty(self.fits.shape)

    def _accumulate_sufficient_statistics(
        self, stats: Any, steps: Ints, lattice: Floats, posteriors: Floats, *passes: Floats
    ) -> None:
        super()._accumulate_sufficient_statistics(stats, steps, lattice, posteriors, *passes)
        self.occupied[steps[:, 0]] = posteriors

    def _compute_lower_bound(self, likelihood: float) -> float:
        """What EM raises: the log-likelihood with the pseudo-counts' own term."""
        high = self.model.high_quality
        parts = self.model.initial, self.model.transition, np.stack([1 - high, high], axis=-1)
        penalty = sum((weights * np.log(part)).sum() for weights, part in zip(self.extra, parts, strict=True))
        return float(likelihood + self.offsets.sum() + penalty)

    def _do_mstep(self, stats: Any) -> None:
        here = self.occupied[self.step_of_row]
        grades = np.stack([(here * (1 - self.right)).sum(axis=0), (here * self.right).sum(axis=0)], axis=1)
        self._adopt(m_step(*map(np.add, (stats["start"], stats["trans"], grades), self.extra)))


def fit(sequences: Sequences, states: int, restarts: int, rng: np.random.Generator) -> Parameters:
    """hmmlearn's EM. Restarts would be slow there, so the kernels search for its starting point."""
    chain = _GradedHMM(sequences, estimate(sequences.without_offers(), states, restarts, rng))
    chain.fit(chain.steps, chain.lengths)
    return chain.model.in_order()


def log_likelihoods(sequences: Sequences, model: Parameters) -> Floats:
    """Each worker's log-likelihood."""
    chain = _GradedHMM(sequences, model)
    each = np.split(chain.steps, np.cumsum(chain.lengths)[:-1])
    return np.array([chain._fit_scaling(steps)[1] + chain.offsets[steps].sum() for steps in each])

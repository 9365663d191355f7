"""The algebra of Deep Bayesian Trust (Goel and Faltings).

A trust matrix has a row a true class and a column an answer. `counts[a, b]` is the number of shared tasks on
which the peer said a and the worker said b.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats

# A peer's answers must tell the classes apart at least this well, with this certainty, to join the pool.
LEAST_SEPARATION = 0.15
CERTAINTY = 0.95
DRAWS = 200
MOST_DEPTH = 4


def truth_given_answer(trust: Floats, prevalence: Floats) -> Floats:
    """[..., answer, truth]: the coefficients of the linear system."""
    joint = np.swapaxes(trust, -1, -2) * prevalence
    return np.asarray(joint / np.maximum(joint.sum(axis=-1, keepdims=True), 1e-12))


def score(counts: Floats, peer: Floats, prevalence: Floats) -> Floats:
    """An unbiased estimate of the worker's trace less one, from at least two shared tasks.

    It solves for the covariance of the two workers' answers and not their frequencies, so that a guesser's
    mean is zero even when the peer's matrix or the prevalence is wrong.
    """
    shared = counts.sum(axis=(-2, -1), keepdims=True)
    covariance = (
        counts - counts.sum(axis=-1, keepdims=True) * counts.sum(axis=-2, keepdims=True) / shared
    ) / (shared - 1)
    return np.asarray(
        np.einsum("...ga,...ag->...", np.linalg.pinv(np.swapaxes(peer, -1, -2) * prevalence), covariance)
    )


def solve(counts: Sequence[Floats], coefficients: Sequence[Floats]) -> Floats:
    """The worker's matrix from her counts against one or more peers, by least squares. Entries may leave [0, 1]."""
    rows = np.concatenate(counts, axis=-2)
    weight = np.sqrt(rows.sum(axis=-1, keepdims=True))
    return np.asarray(
        np.linalg.pinv(weight * np.concatenate(coefficients)) @ (rows / np.maximum(weight, 1e-12))
    )


def proper(trust: Floats) -> Floats:
    """The nearest thing to the estimate that has rows of probabilities. For the pool only, never for pay."""
    clipped = np.maximum(trust, 1e-9)
    return np.asarray(clipped / clipped.sum(axis=-1, keepdims=True))


def separation(
    counts: Sequence[Floats], coefficients: Sequence[Floats], prevalence: Floats, rng: np.random.Generator
) -> float:
    """A lower confidence bound on the least singular value of the worker's own coefficients.

    A test of rank would admit nearly every coin-flipper, since noise has full rank.
    """
    rows = np.concatenate(counts)
    classes = len(prevalence)
    if (
        np.linalg.matrix_rank(np.concatenate(coefficients)[rows.any(axis=1)]) < classes
        or not rows.any(axis=0).all()
    ):
        return 0.0
    drawn = rng.standard_gamma(rows + 1 / (classes * len(counts)), (DRAWS, *rows.shape)) + 1e-12
    drawn *= rows.sum(axis=1, keepdims=True) / drawn.sum(axis=2, keepdims=True)
    own = truth_given_answer(proper(solve([drawn], coefficients)), prevalence)
    return float(np.quantile(np.linalg.svd(own, compute_uv=False)[:, -1], 1 - CERTAINTY))


def least_beta(proficiency: ArrayLike, effort_cost: float) -> float:
    """The scale above which effort and truthful answers pay best, for a worker who sees through this matrix.

    Parameters
    ----------
    proficiency : array (truth, label)
        The matrix of the weakest worker whom you want.
    effort_cost : float
        What effort costs her over the whole batch.

    Returns
    -------
    float

    Examples
    --------
    >>> round(bc.rewards.least_beta([[0.8, 0.2], [0.3, 0.7]], effort_cost=0.20), 2)
    0.4
    """
    matrix = np.asarray(proficiency, float)
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] > 1
    if not square or (matrix < 0).any() or not np.allclose(matrix.sum(axis=1), 1) or not effort_cost >= 0:
        raise InputError("give a square matrix whose rows are probabilities, and a cost of zero or more")
    if (np.diag(matrix) <= (matrix - np.diag(np.diag(matrix))).max(axis=0)).any():
        raise InputError("no beta makes truth best: the diagonal must be the largest entry of each column")
    return float(effort_cost / (np.trace(matrix) - 1))

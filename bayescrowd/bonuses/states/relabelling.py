"""Label switching: the posterior is the same under any order of the states, so a chain may swap them."""

import numpy as np

from bayescrowd.bonuses.states.model import Parameters
from bayescrowd.numerics.arrays import Floats, Ints

_MAX_PASSES = 30


def relabelled(draws: Parameters, pivot: Parameters) -> Parameters:
    """The draws with each state under one label throughout, and the best state first.

    This is k-means over the orders of each draw's states, started at the pivot. Sorting each draw by quality
    would mix up two states that are about as good, but last differently or answer to different offers.
    """
    features = _features(draws)
    centres = _features(pivot)
    variances: Floats = np.ones((len(centres), 1))
    for _ in range(_MAX_PASSES):
        orders = _nearest_orders(features, centres, variances)
        aligned = np.take_along_axis(features, orders[:, None, :], axis=-1)
        if np.array_equal(aligned.mean(axis=0), centres):
            break
        centres = aligned.mean(axis=0)
        variances = aligned.var(axis=0).mean(axis=-1, keepdims=True) + 1e-12
    ranking = draws.reordered(orders).point_estimate().ranking()
    return draws.reordered(orders[:, ranking])


def _features(model: Parameters) -> Floats:
    """(..., features, states) What tells states apart: quality, the chance of staying, and of starting."""
    staying = np.diagonal(model.transition, axis1=-2, axis2=-1)
    return np.concatenate([model.high_quality, staying, model.initial[..., None, :]], axis=-2)


def _nearest_orders(features: Floats, centres: Floats, variances: Floats) -> Ints:
    """(draws, states) For each centre, the state of each draw that goes with it."""
    from scipy.optimize import linear_sum_assignment

    distances = ((features[..., None, :] - centres[..., None]) ** 2 / variances[..., None]).sum(axis=1)
    return np.array([linear_sum_assignment(matrix)[1] for matrix in distances])

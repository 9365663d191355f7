"""What the trials say about every candidate's loss: two of scikit-optimize's Gaussian processes.

A loss is a cost plus a penalty for errors. The cost is seen in every trial, while the penalty is mostly nil and
now and then large. One process for their sum would lose the cost in that noise, so each has its own, on a log scale.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.processes.search.strategies import Trials

# The variance of the log of one task's cost.
COST_NOISE = 0.12
# The variance of a log cost around its trend in the parameters, and of a log penalty around its trend in the cost.
RESIDUAL_VARIANCE = 0.5
# Spending more errs less: by the prior, the log penalty falls this much over the mean cost in the space.
PENALTY_SLOPE = 5.0
# These let the trend's level vary by about 4, and its slope by about 2.
TREND_VARIANCE = 16.0
TREND_LENGTH = 2.0
# The first guess at the penalty's dispersion counts as this many trials.
DISPERSION_TRIALS = 4
NEWTON_STEPS = 5
# A log-normal is matched by a normal this many deviations down.
TAIL = 1.5
# A length scale that makes a kernel ignore a coordinate.
IGNORED = 1e6
# For a loss that cannot be split.
LENGTHS = (0.5, 2.0)
NOISE_SHARES = (0.01, 0.1, 0.5)


@dataclass(frozen=True)
class Surrogate:
    """Beliefs about the loss of a task. Each array has a row for each of some candidates."""

    price: Floats
    """The cost of a task."""
    mean: Floats
    sd: Floats
    """NaN while nothing shows how large a penalty is."""
    median: Floats
    lower_sd: Floats
    """That of a normal with the same lower tail, which is where improvement lies."""

    def predict(self, rows: Ints, return_std: bool = True) -> tuple[Floats, Floats]:
        """What skopt's acquisition functions ask of a model."""
        return self.median[np.ravel(rows)], self.lower_sd[np.ravel(rows)]


def surrogate(trials: Trials, candidates: Ints, points: Floats, typical: Ints) -> Surrogate:
    """`points` (candidate, coordinate) places the sorted `candidates`, among which are all those tried.

    `typical` has the rows of those that stand for the whole space.
    """
    rows, row_of = np.unique(candidates.searchsorted([t.candidate for t in trials]), return_inverse=True)
    tasks, losses, spent, noise = np.array([(t.tasks, t.loss, t.cost, t.noise) for t in trials]).T
    cost, cost_log_sd = _cost(points, rows, row_of, spent, tasks)
    # What is left of a loss that equals its cost is rounding.
    penalties = np.where(np.isclose(losses, spent / tasks, atol=0), 0, losses - spent / tasks)
    # A loss of the user's own need not include the cost, and a cost that never varies explains nothing.
    if (penalties < 0).any() or not np.ptp(spent / tasks):
        mean, sd = _whole_loss(points, rows[row_of], losses, noise)
        return Surrogate(cost, mean, sd if np.ptp(losses) else sd * np.nan, mean, sd)
    if not penalties.any():
        return Surrogate(cost, cost, cost * np.nan, cost, _lower_sd(cost, cost_log_sd))
    inputs = np.column_stack([points, cost / cost[typical].mean()])
    penalty, log_sd = _penalty(inputs, rows, row_of, tasks, penalties, noise)
    mean_penalty = penalty * np.exp(log_sd**2 / 2)
    return Surrogate(
        price=cost,
        mean=cost + mean_penalty,
        sd=np.hypot(cost * cost_log_sd, mean_penalty * log_sd),
        median=cost + penalty,
        lower_sd=np.hypot(_lower_sd(cost, cost_log_sd), _lower_sd(penalty, log_sd)),
    )


def _lower_sd(median: Floats, log_sd: Floats) -> Floats:
    return np.asarray(median * -np.expm1(-TAIL * log_sd) / TAIL)


def _regressor(kernel: Any, inputs: Floats, targets: Floats, noise: Any, **options: Any) -> Any:
    from skopt.learning import GaussianProcessRegressor

    # A few noisy trials cannot fix free hyperparameters.
    return GaussianProcessRegressor(kernel, alpha=noise + 1e-8, optimizer=None, **options).fit(
        inputs, targets
    )


def _log_normal(regressor: Any, inputs: Floats, trend: Floats) -> tuple[Floats, Floats]:
    """The median, and the deviation of the logarithm."""
    log_mean, log_sd = regressor.predict(inputs, return_std=True)
    return np.exp(log_mean + trend), log_sd


def _whole_loss(points: Floats, rows: Ints, losses: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The mean and deviation from one plain Gaussian process, the likeliest of a few."""
    from skopt.learning.gaussian_process.kernels import Matern

    measured = noise.mean() / (losses.var() or 1)
    fits = [
        _regressor(2 * Matern(length, nu=2.5), points[rows], losses, max(share, measured), normalize_y=True)
        for length in LENGTHS
        for share in NOISE_SHARES
    ]
    mean, sd = max(fits, key=lambda fit: fit.log_marginal_likelihood_value_).predict(points, return_std=True)
    return mean, sd


def _cost(points: Floats, rows: Ints, row_of: Ints, spent: Floats, tasks: Floats) -> tuple[Floats, Floats]:
    """`row_of` says which of the tried `rows` each trial ran. By the prior, cost rises with each parameter."""
    from skopt.learning.gaussian_process.kernels import DotProduct, Matern

    counts = np.bincount(row_of, tasks)
    # A trial that cost nothing still needs a logarithm.
    each = np.maximum(np.bincount(row_of, spent) / counts, 1e-3 * (spent.sum() / tasks.sum() or 1))
    trend = points.sum(axis=1)
    trend += (np.log(each) - trend[rows]).mean()
    kernel = DotProduct() + RESIDUAL_VARIANCE * Matern(nu=2.5)
    regressor = _regressor(kernel, points[rows], np.log(each) - trend[rows], COST_NOISE / counts)
    return _log_normal(regressor, points, trend)


def _penalty(
    inputs: Floats, rows: Ints, row_of: Ints, tasks: Floats, penalties: Floats, noise: Floats
) -> tuple[Floats, Floats]:
    """A quasi-Poisson regression by Laplace's method: a task's variance is the dispersion times its mean.

    The last column of `inputs` is the relative cost.
    """
    from skopt.learning.gaussian_process.kernels import RBF, Matern

    is_cost = np.arange(inputs.shape[1]) == inputs.shape[1] - 1
    kernel = TREND_VARIANCE * RBF(np.where(is_cost, TREND_LENGTH, IGNORED))
    kernel += RESIDUAL_VARIANCE * Matern(np.where(is_cost, IGNORED, 1.0), nu=2.5)
    counts = np.bincount(row_of, tasks)
    totals = np.bincount(row_of, tasks * penalties)
    trend = -PENALTY_SLOPE * (inputs[:, -1] - inputs[rows, -1].min())
    trend += np.log(totals.sum() / (counts @ np.exp(trend[rows])))
    # Unless the tasks of a trial show their spread, each penalty is first taken for a single error.
    first_guess = tasks @ (noise if noise.any() else penalties**2) / penalties.sum()
    covariance = kernel(inputs[rows])
    dispersion = first_guess
    mode = np.full(len(rows), np.log(totals.sum() / counts.sum()))
    for _ in range(NEWTON_STEPS):
        expected = counts * np.exp(mode)
        targets = mode - trend[rows] + totals / expected - 1
        variances = dispersion / expected
        step = trend[rows] + covariance @ np.linalg.solve(covariance + np.diag(variances), targets) - mode
        mode += np.clip(step, -3, 1.5)
        fitted = np.exp(mode)[row_of]
        pearson = tasks @ (penalties - fitted) ** 2 / fitted.sum()
        dispersion = (DISPERSION_TRIALS * first_guess + len(tasks) * pearson) / (
            DISPERSION_TRIALS + len(tasks)
        )
    return _log_normal(_regressor(kernel, inputs[rows], targets, variances), inputs, trend)

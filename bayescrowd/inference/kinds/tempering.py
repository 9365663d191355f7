"""What a check changes in probabilities: a power and some biases, each shrunk toward no change.

Arrays of logs are (task, box, outcome). The second outcome, a tick or a tie, has the biases.
"""

import numpy as np
from scipy.special import log_softmax

from bayescrowd.numerics.arrays import Floats, Ints

# The prior sds of the log of the power, of a bias for all boxes, and of one for each.
POWER_SD = 0.5
BIAS_SD = 0.7
BOX_SD = 0.5
FLOOR = 1e-3


def tempered(numbers: Floats, probabilities: Floats) -> Floats:
    return np.exp(_moved(numbers, np.log(probabilities + FLOOR)))


def tempering(probabilities: Floats, truth: Ints, weight: Floats) -> Floats:
    """The numbers' posterior mode, given the (task, box) outcomes. Each has a standard normal prior."""
    from scipy.optimize import minimize

    logs = np.log(probabilities + FLOOR)
    weight = (weight / weight.mean())[:, None, None]
    known = np.eye(logs.shape[2])[truth] * weight

    def loss(numbers: Floats) -> tuple[float, Floats]:
        moved = _moved(numbers, logs)
        error = np.exp(moved) * weight - known
        by_box = error[..., 1].sum(axis=0)
        power = POWER_SD * np.exp(POWER_SD * numbers[0]) * (error * logs).sum()
        gradient = np.r_[power, BIAS_SD * by_box.sum(), BOX_SD * by_box]
        return float(numbers @ numbers / 2 - (known * moved).sum()), gradient + numbers

    return np.asarray(minimize(loss, np.zeros(2 + logs.shape[1]), jac=True, method="L-BFGS-B").x)


def _moved(numbers: Floats, logs: Floats) -> Floats:
    moved = np.exp(POWER_SD * numbers[0]) * logs
    moved[..., 1] += BIAS_SD * numbers[1] + BOX_SD * numbers[2:]
    return np.asarray(log_softmax(moved, axis=-1))

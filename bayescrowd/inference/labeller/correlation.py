"""How far workers err together, beyond what their confusion matrices explain."""

from functools import partial

import numpy as np

from bayescrowd.inference.engines.em import Point
from bayescrowd.models.votes import Votes, as_table, weigh_kinds
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.kernels import kernel
from bayescrowd.shards import Shards

# What to believe of a log too small to show its own correlation.
USUAL, USUAL_SD = 0.06, 0.04
# However well workers agree, up to this share of the tasks may have misled them all.
MISLED = 0.02
MAX_TASKS = 100_000


def error_correlation(votes: Shards[Votes], fitted: Point) -> float:
    """The correlation of two votes on one task, given its class. Zero if errors are independent."""
    (tasks, count, *real), parameters = votes.total(_sizes), fitted.estimate.parameters
    moments = partial(_sums, parameters.prevalence, as_table(parameters.matrices), 1 + tasks // MAX_TASKS)
    together, squares, alone = votes.total(moments)
    if alone == 0:
        return USUAL
    measured, variance = max(0.0, together / alone), squares / alone**2
    # Matrices with nearly as many free numbers as there are votes leave no residuals to measure.
    rows, classes = fitted.estimate.counts.sum(axis=2), fitted.estimate.counts.shape[2]
    free = (classes - 1) * (rows / (rows + fitted.mixture.consistency + 1)).sum() / count
    trust = _depth(*real) * max(0.0, 1 - float(free)) * USUAL_SD**2 / (USUAL_SD**2 + variance)
    return float(trust * measured + (1 - trust) * USUAL)


def depth(votes: Shards[Votes]) -> float:
    """How well a log can show that tasks differ: 0 with two votes a task, rising to 1 with five.

    Confusion matrices can mimic nearly any pattern of two or three votes, correlated or not.
    """
    return _depth(*votes.total(_sizes)[2:])


def _depth(votes: int, squares: int) -> float:
    return float(np.clip((squares / max(votes, 1) - 2) / 3, 0, 1))


def _sizes(votes: Votes) -> tuple[int, int, int, int]:
    """The tasks and the votes; and over the real tasks, the sums of their votes and of the squares of those."""
    counts = np.diff(votes.starts)[~votes.control]
    return len(votes.gold), len(votes.answer), int(counts.sum()), int((counts**2).sum())


def _sums(prevalence: Floats, table: Floats, step: int, votes: Votes) -> tuple[float, float, float]:
    together, alone = _moments(votes, prevalence, table, step)
    return float(together.sum()), float((together**2).sum()), float(alone.sum())


@kernel
def _moments(votes: Votes, prevalence: Floats, table: Floats, step: int) -> tuple[Floats, Floats]:
    """For every step-th task, the products of its votes' residuals with one another and with themselves."""
    classes = votes.classes
    together, alone = np.zeros(len(votes.gold)), np.zeros(len(votes.gold))
    weights, summed = np.empty(classes), np.empty(classes)
    for task in range(0, len(votes.gold), step):
        first, last = votes.starts[task], votes.starts[task + 1]
        if last - first < 2 or votes.control[task]:
            continue
        weigh_kinds(weights, votes, task, prevalence, table)
        for truth in range(classes):
            summed[:] = 0
            squares = 0.0
            for v in range(first, last):
                label = votes.answer[v] % classes
                for k in range(classes):
                    residual = (k == label) - table[votes.answer[v] - label + k, truth]
                    summed[k] += residual
                    squares += residual * residual
            together[task] += weights[truth] * ((summed * summed).sum() - squares) / (last - first - 1)
            alone[task] += weights[truth] * squares
    return together, alone

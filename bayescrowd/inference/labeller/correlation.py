"""How far workers err together, beyond what their confusion matrices explain."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from bayescrowd.inference.engines.em import Point, SparsePoint, pieces_of
from bayescrowd.models.votes import Votes, as_table, weigh_subtypes
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.kernels import kernel
from bayescrowd.shards import Shards

# What to believe of a log that cannot show its own correlation.
USUAL = 0.06
USUAL_SD = 0.04
# A log starts with this many pairs of wrong votes that name the same class as often as USUAL says.
PRIOR_PAIRS = 20.0
# A class that is less likely than this adds nothing to a task's residuals that is worth the time.
NEGLIGIBLE = 1e-6


def error_correlation(votes: Shards[Votes], point: Point | SparsePoint) -> float:
    """The correlation of two votes on one task, given its class. Zero if errors are independent."""
    sizes = votes.total(_sizes)
    usual = _usual(votes, point.classes)
    if isinstance(point, SparsePoint):
        return usual
    parameters = point.estimate.parameters
    sums = partial(_sums, parameters.class_prevalence, as_table(parameters.confusion))
    together, squares, alone = votes.split(pieces_of).total(sums)
    if alone == 0:
        return usual
    measured = max(0.0, together / alone)
    precision = USUAL_SD**2 / (USUAL_SD**2 + squares / alone**2)
    # Matrices with nearly as many free numbers as there are votes leave no residuals to measure.
    rows = point.estimate.counts.sum(axis=2)
    free = (point.classes - 1) * (rows / (rows + point.mixture.consistency + 1)).sum() / sizes.votes
    trust = sizes.depth * max(0.0, 1 - float(free)) * precision
    return float(trust * measured + (1 - trust) * usual)


def depth(votes: Shards[Votes]) -> float:
    """How well a log can show that tasks differ: 0 with two votes a task, rising to 1 with five.

    Confusion matrices can mimic nearly any pattern of two or three votes, correlated or not.
    """
    return votes.total(_sizes).depth


class _Sizes(NamedTuple):
    votes: int
    real_votes: int
    squares: int
    """Of each real task's number of votes."""

    @property
    def depth(self) -> float:
        return float(np.clip((self.squares / max(self.real_votes, 1) - 2) / 3, 0, 1))


def _sizes(votes: Votes) -> _Sizes:
    counts = np.diff(votes.starts)[~votes.control]
    return _Sizes(len(votes.answer), int(counts.sum()), int((counts**2).sum()))


def _usual(votes: Shards[Votes], classes: int) -> float:
    """Errors mislead only where they name the same class, which among many classes may be rare.

    They can do so on one task, or because two classes look alike, so both are measured.
    """
    if USUAL * (classes - 1) <= 1:
        return USUAL
    rivals, same, pairs = votes.total(_disagreements)
    counts = rivals.sum(axis=1)
    by_class = (rivals.power(2).sum(axis=1) - counts) / np.maximum(counts - 1, 1)
    measures = (by_class.sum(), counts.sum()), (same, pairs)
    return min(USUAL, max((hits + PRIOR_PAIRS * USUAL) / (tries + PRIOR_PAIRS) for hits, tries in measures))


def _disagreements(votes: Votes) -> tuple[Any, float, float]:
    """(class, class): the tasks that name both. Then the equal pairs, and all pairs, against a plurality."""
    label = votes.answer - votes.worker * np.int32(votes.classes)
    counts = csr_array((np.ones(len(label)), label, votes.starts.copy()), (len(votes.gold), votes.classes))
    counts.sum_duplicates()
    named = counts.sign()
    rivals = named.T @ named - diags_array(named.sum(axis=0))
    top = counts.max(axis=1).toarray().ravel() if len(label) else 0
    against = np.diff(votes.starts) - top
    same = counts.power(2).sum(axis=1) - top**2 - against
    return rivals, float(same.sum() / 2), float(against @ (against - 1) / 2)


def _sums(prevalence: Floats, table: Floats, votes: Votes) -> tuple[float, float, float]:
    together, alone = _moments(votes, prevalence, table)
    return float(together.sum()), float((together**2).sum()), float(alone.sum())


@kernel
def _moments(votes: Votes, prevalence: Floats, table: Floats) -> tuple[Floats, Floats]:
    """For each task, the products of its votes' residuals with one another and with themselves."""
    classes = votes.classes
    together = np.zeros(len(votes.gold))
    alone = np.zeros(len(votes.gold))
    weights = np.empty(classes)
    summed = np.empty(classes)
    for task in range(len(votes.gold)):
        count = votes.starts[task + 1] - votes.starts[task]
        if count < 2 or votes.control[task]:
            continue
        weigh_subtypes(weights, votes, task, prevalence, table)
        for truth in range(classes):
            if weights[truth] < NEGLIGIBLE:
                continue
            summed[:] = 0
            squares = 0.0
            for vote in range(votes.starts[task], votes.starts[task + 1]):
                first = votes.worker[vote] * classes
                for k in range(classes):
                    residual = (first + k == votes.answer[vote]) - table[first + k, truth]
                    summed[k] += residual
                    squares += residual * residual
            products = -squares
            for k in range(classes):
                products += summed[k] ** 2
            together[task] += weights[truth] * products / (count - 1)
            alone[task] += weights[truth] * squares
    return together, alone

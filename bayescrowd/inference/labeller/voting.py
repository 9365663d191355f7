"""Vote shares in which a worker weighs by how close she stays to them.

Unlike a product of likelihoods, shares do not grow certain as votes pile up, so they hold when workers err
together. The weights follow Bayesian weighted averaging (Li, Rubinstein and Cohn, 2019).
"""

from functools import partial

import numpy as np

from bayescrowd.inference.engines.prediction import statistics
from bayescrowd.inference.labeller.evidence import Evidence
from bayescrowd.inference.labeller.parts import Part
from bayescrowd.models.votes import Votes
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.shards import Shards

PASSES = 5
# A worker starts with this many votes' worth of the crowd's error.
PRIOR_VOTES = 15.0
# A log starts with this many tasks' worth of the usual rate.
PRIOR_TASKS = 3.0
USUAL_DISAGREEMENT = 0.2


def weighted_votes(votes: Shards[Votes], workers: int, smoothing: float, power: float) -> Part:
    """Each task starts with `smoothing` times the rate at which two votes on a task differ, spread evenly."""
    (classes, *_), sizes, tasks, differing = votes.total(partial(_counts, workers))
    disagreement = (differing + PRIOR_TASKS * USUAL_DISAGREEMENT) / (tasks + PRIOR_TASKS)
    start = np.full(classes, smoothing * disagreement / classes)
    weights = np.ones(workers)
    errors = votes.total(partial(_errors, weights, start))
    # Shares lean toward the votes that made them, so raw errors understate the crowd's.
    usual = (errors.sum() + 1) / (sizes.sum() + 1) * classes / (classes - 1)
    for done in range(PASSES if sizes.any() else 0):
        errors = votes.total(partial(_errors, weights, start)) if done else errors
        weights = ((PRIOR_VOTES + sizes) / (PRIOR_VOTES * usual + errors)) ** power
        weights /= np.average(weights, weights=sizes)
    rows = np.append(weights, weights.mean())[:, None, None]
    return Part("votes", classes, start, Evidence(classes, named=rows), in_logs=False)


def _counts(workers: int, votes: Votes) -> tuple[list[int], Ints, int, float]:
    """The classes, each worker's votes, the tasks with several, and the summed share of their pairs that differ."""
    tasks = int((np.diff(votes.starts) > 1).sum())
    agreeing = statistics(votes.starts, votes.answer % np.int32(votes.classes), votes.classes)[0]
    return [votes.classes], np.bincount(votes.worker, minlength=workers), tasks, float(tasks * (1 - agreeing))


def _errors(weights: Floats, start: Floats, votes: Votes) -> Floats:
    # A cluster would be sent a kernel itself, and compile it again. It finds this function by its name.
    return _squared_errors(votes, weights, start)


@kernel
def _squared_errors(votes: Votes, weights: Floats, start: Floats) -> Floats:
    """Each worker's summed squared distance from her tasks' weighted shares, or from their gold."""
    classes = votes.classes
    errors = np.zeros(len(weights))
    shares = np.empty(classes)
    for task in range(len(votes.gold)):
        first = votes.starts[task]
        last = votes.starts[task + 1]
        for k in range(classes):
            shares[k] = start[k] if votes.gold[task] < 0 else k == votes.gold[task]
        if votes.gold[task] < 0:
            for v in range(first, last):
                shares[votes.answer[v] - votes.worker[v] * classes] += weights[votes.worker[v]]
        total = length = 0.0
        for k in range(classes):
            total += shares[k]
            length += shares[k] ** 2
        for v in range(first, last):
            worker = votes.worker[v]
            errors[worker] += length / total**2 - 2 * shares[votes.answer[v] - worker * classes] / total + 1
    return errors

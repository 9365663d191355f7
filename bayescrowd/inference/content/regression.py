"""The posterior mean of the `ContentModel`'s regression, once without each fold of tasks."""

from typing import NamedTuple

import numpy as np

from bayescrowd.inference.content.features import Rows
from bayescrowd.inference.content.folds import FOLDS
from bayescrowd.numerics.arrays import Floats, Ints

TOLERANCE = 0.01
MOST_STEPS = 60
# Scores that are smaller than this, beside the answers' own spread, are not scaled up.
LEAST_SIZE = 0.02


class Regression(NamedTuple):
    """Its scores are scaled, so that those of the tasks that it learned from have a mean square of 1."""

    weights: Floats
    """(feature, output): the mean over the folds."""
    level: Floats
    """(output,): what the mean task's features would give."""

    def scores(self, rows: Rows) -> Floats:
        return rows.times(self.weights) - self.level


def regressed(
    rows: Rows, centre: Floats, answers: Floats, fold: Ints, ridge: float
) -> tuple[Regression, Floats]:
    """The regression, and each task's scores from the other folds. `centre` has the mean of each feature."""
    tasks, outputs = answers.shape
    seen = (fold[:, None, None] != np.arange(FOLDS)[:, None]).astype(np.float32)
    means = (seen * answers[:, None]).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    weights = _solved(rows, centre, seen, seen * (answers[:, None] - means), ridge)
    by_fold = (rows.times(weights) - centre @ weights).reshape(tasks, FOLDS, outputs)
    held_out = by_fold[np.arange(tasks), fold]
    # A fold's mean score says only how the other folds differ from it.
    held_out -= ((1 - seen) * held_out[:, None]).sum(axis=0)[fold] / np.bincount(fold)[fold, None]
    least = LEAST_SIZE * np.sqrt(answers.var(axis=0).sum()) + 1e-9
    size = np.float32(max(np.sqrt((held_out**2).sum(axis=1).mean()), least))
    mean = weights.reshape(-1, FOLDS, outputs).mean(axis=1) / size
    return Regression(mean, centre @ mean), held_out / size


def _solved(rows: Rows, centre: Floats, seen: Floats, targets: Floats, ridge: float) -> Floats:
    """(feature, fold and output). Conjugate gradients on the dual, for all folds in each pass over the rows."""
    from scipy.sparse.linalg import LinearOperator, cg

    def weights(dual: Floats) -> Floats:
        columns = dual.reshape(len(targets), -1)
        return np.asarray(rows.summed(columns) - np.outer(centre, columns.sum(axis=0)))

    def product(dual: Floats) -> Floats:
        own = weights(dual)
        predicted = (rows.times(own) - centre @ own).reshape(targets.shape)
        return np.asarray((seen * predicted).ravel() + np.float32(ridge) * dual)

    system = LinearOperator((targets.size, targets.size), product, dtype=np.float32)
    return weights(cg(system, targets.astype(np.float32).ravel(), rtol=TOLERANCE, maxiter=MOST_STEPS)[0])

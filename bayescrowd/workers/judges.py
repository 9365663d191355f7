"""How much a panel of judges knows beyond one of them."""

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import drawn


def panel_worth(log: VoteLog, belief: Floats) -> float | None:
    """The independent votes whose mean error would vary as little as that of a task's judges (Kish's rule).

    Errors are counted against a truth drawn from `belief`, (task, class).
    """
    # A judge's further samples share its one vote.
    theirs = log.keep_votes((log.judge & (log.source == np.arange(len(log.workers))))[log.worker])
    if not len(theirs.task):
        return None
    wrong = theirs.label != drawn(belief, np.random.default_rng(0))[theirs.task]
    residual = (
        wrong - (np.bincount(theirs.worker, wrong) / np.maximum(np.bincount(theirs.worker), 1))[theirs.worker]
    )
    together, size = (np.bincount(theirs.task, residual) ** 2).sum(), theirs.task_votes[theirs.task].mean()
    return float(np.clip(size * (residual @ residual) / together, 1, size)) if together else 1.0

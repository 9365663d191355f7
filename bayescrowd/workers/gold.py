"""Letting a random sample of gold overrule what the workers' agreement says of them.

A worker model takes errors as independent, so workers who err together look nearly perfect to it, whatever a
few gold tasks say. Their record on the sample shows by how much it is off: for the crowd, which is shared in
proportion to skill, and then for each worker. Both are shrunk toward zero, so a little gold changes little.
"""

from collections.abc import Mapping

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.bootstrap import Bootstrap

# The model's word counts as this many gold tasks for the crowd, and this many gold votes for one worker.
PRIOR_TASKS = 10.0
PRIOR_VOTES = 30.0


def corrected(sample: VoteLog, draws: Mapping[str, Floats], recall: Floats) -> Mapping[str, Floats]:
    """Draws of accuracy and skill, (draw, worker), given the model's draws and its mean recall, (worker, class)."""
    classes = len(sample.classes)
    truth = sample.gold[sample.task]
    right = sample.label == truth
    skill = draws["skill"].mean(axis=0).clip(0, 1)
    bootstrap = Bootstrap.of(sample.check / sample.check.mean(), len(draws["skill"]))
    shifts = {
        "accuracy": _shift(
            sample, bootstrap, right - draws["accuracy"].mean(axis=0)[sample.worker], 0 * truth, 1, skill
        ),
        "skill": _shift(sample, bootstrap, right - recall[sample.worker, truth], truth, classes, skill)
        * classes
        / (classes - 1),
    }
    # As far as her own record decides, the model's doubt gives way to the sample's.
    kept = np.sqrt(1 - (sample.worker_votes / (sample.worker_votes + PRIOR_VOTES)) ** 2)
    lowest = {"accuracy": 0, "skill": -1 / (classes - 1)}
    return {
        name: (values + (kept - 1) * (values - values.mean(axis=0)) + shifts[name]).clip(lowest[name], 1)
        for name, values in draws.items()
    }


def _shift(
    sample: VoteLog, bootstrap: Bootstrap, residual: Floats, group: Ints, groups: int, skill: Floats
) -> Floats:
    """(draw, worker): the mean, over groups of votes, of how much more often she is right than the model says."""
    worker = sample.worker
    workers = len(skill)
    sums = bootstrap.sums(sample.task, group, skill[worker] * residual, groups)
    squares = np.bincount(group, skill[worker] ** 2, groups)
    prior = PRIOR_TASKS * len(worker) / len(sample.gold) * max(float(np.mean(skill[worker] ** 2)), 0.01)
    common = sums.sum(axis=1, keepdims=True) / (squares.sum() + prior)
    crowd = common + (sums - squares * common) / (squares + prior)
    votes = np.bincount(group * workers + worker, minlength=groups * workers).reshape(groups, workers)
    left = bootstrap.sums(sample.task, worker, residual, workers) - skill * (crowd @ votes)
    return np.asarray(skill * crowd.mean(axis=1, keepdims=True) + left / (sample.worker_votes + PRIOR_VOTES))

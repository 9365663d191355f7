"""A worker's tasks need not have the log's class shares, as when each batch has its own team.

A model that takes them to has to explain a team that kept giving one class by their habits, and then ignores their
votes. So here each worker's tasks have class shares of their own, and a task's prior is the geometric mean of its
voters' shares.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.models.steps.mixture import Estimate, Mixture
from bayescrowd.models.votes import Counts, Shard, as_table, expected_counts

# Her shares start with this many tasks at the log's, or with one for each class if that is more.
USUAL_TASKS = 3.0


@dataclass(frozen=True, eq=False)
class InBatches:
    """The steps of EM for a mixture, under that prior."""

    mixture: Mixture
    votes_a_task: float

    def e_step(self, estimate: Estimate, shard: Shard) -> Counts:
        parameters = estimate.parameters
        workers, subtypes, classes = parameters.matrices.shape
        tasks = estimate.counts.reshape(workers, classes, -1).sum(axis=2)
        usual = (tasks.sum(axis=0) + 1) / (tasks.sum() + classes)
        start = max(USUAL_TASKS, classes)
        hers = (tasks + start * usual) / (tasks.sum(axis=1, keepdims=True) + start)
        factor = np.repeat((hers / usual) ** (1 / self.votes_a_task), subtypes // classes, axis=1)
        return expected_counts(
            shard, parameters.prevalence, as_table(parameters.matrices * factor[..., None])
        )

    def m_step(self, estimate: Estimate, statistics: Counts) -> Estimate:
        return self.mixture.m_step(estimate, statistics)

    def converged(self, old: Estimate, new: Estimate, slack: float = 1.0) -> bool:
        return self.mixture.converged(old, new, slack)

"""A worker's tasks need not have the log's class shares, as when each batch has its own team.

A model that takes them to has to explain a team that kept giving one class by their habits, and then ignores their
votes. So here each worker's tasks have class shares of their own, and a task's prior is the geometric mean of its
voters' shares.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.models.steps.mixture import Estimate, Mixture
from bayescrowd.models.votes import Counts, Shard, Votes, as_table, expected_counts
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.kernels import kernel

# Her shares start at the log's, with this many tasks for each class.
USUAL_TASKS = 1.5


def lifts(estimate: Estimate) -> Floats:
    """(worker, class): its share of her tasks, as a multiple of its share of all."""
    workers, _, classes = estimate.counts.shape
    tasks = estimate.counts.reshape(workers, classes, -1).sum(axis=2)
    usual = (tasks.sum(axis=0) + 1) / (tasks.sum() + classes)
    start = USUAL_TASKS * classes
    return np.asarray((tasks / usual + start) / (tasks.sum(axis=1, keepdims=True) + start))


def with_lifts(lift: Floats, shard: Shard) -> Shard:
    prior = _means(shard.votes, np.log(lift))
    np.exp(prior, out=prior)
    anchor = np.multiply(shard.anchor, prior, dtype=np.float32)
    anchor /= np.einsum("tk->t", anchor)[:, None]
    return Shard(shard.votes._replace(prior=prior), anchor, shard.pull)


@kernel
def _means(votes: Votes, values: Floats) -> Floats:
    """(task, class): over its voters, from (worker, class). A control question has 0."""
    means = np.zeros((len(votes.gold), votes.classes))
    for task in range(len(means)):
        weight = (not votes.control[task]) / max(votes.starts[task + 1] - votes.starts[task], 1)
        for vote in range(votes.starts[task], votes.starts[task + 1]):
            for k in range(votes.classes):
                means[task, k] += weight * values[votes.worker[vote], k]
    return means


@dataclass(frozen=True, eq=False)
class InBatches:
    """The steps of EM for a mixture, under that prior."""

    mixture: Mixture
    votes_a_task: float

    def e_step(self, estimate: Estimate, shard: Shard) -> Counts:
        parameters = estimate.parameters
        _, subtypes, classes = parameters.matrices.shape
        factor = np.repeat(lifts(estimate) ** (1 / self.votes_a_task), subtypes // classes, axis=1)
        return expected_counts(
            shard, parameters.prevalence, as_table(parameters.matrices * factor[..., None])
        )

    def m_step(self, estimate: Estimate, statistics: Counts) -> Estimate:
        return self.mixture.m_step(estimate, statistics)

    def converged(self, old: Estimate, new: Estimate, slack: float = 1.0) -> bool:
        return self.mixture.converged(old, new, slack)

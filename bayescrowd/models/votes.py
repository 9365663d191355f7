"""Passes over class votes, on plain arrays: the E-step that every confusion model shares.

A vote is coded as its *answer*, worker * classes + label. A task is of one *subtype*: its true class and, where
tasks differ, one of the class's *levels*. Subtypes are numbered class by class. A *table* is (answer, subtype), and
holds the answer's probability, or how often it was seen.
"""

from typing import NamedTuple

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import inlined, kernel
from bayescrowd.numerics.prefetch import prefetch

# The most that workers times classes squared may be, wherever each worker has a matrix.
MAX_MATRIX_CELLS = 10_000_000
# Products are much cheaper than logs. Rescaling after this many votes keeps them from vanishing.
RUN = 16


class Votes(NamedTuple):
    starts: Ints
    """(task + 1,): task t's votes are those from starts[t] up to starts[t + 1]."""
    worker: Ints
    answer: Ints
    """(vote,), like `worker`."""
    gold: Ints
    control: Bools
    """(task,), like `gold`."""
    classes: int
    prior: Floats
    """(task, class): factors on each task's prior odds. With no rows, all tasks are alike."""


class Shard(NamedTuple):
    """The tasks of one E-step."""

    votes: Votes
    anchor: Floats
    """(task, class): probabilities from elsewhere, such as the vote shares."""
    pull: float
    """The share of the way that each task's posterior is moved to its anchor."""


class Counts(NamedTuple):
    """The sufficient statistics of a confusion model. They add across shards."""

    votes: Floats
    """(answer, subtype)."""
    tasks: Floats
    """(subtype,)."""


def coded(log: VoteLog) -> Votes:
    # Fixed types and fresh arrays, so that each kernel is compiled only once.
    worker = log.worker.astype(np.int32)
    classes = len(log.classes)
    answer = worker * np.int32(classes)
    answer += log.label
    starts = log.starts.astype(np.int64)
    gold = log.gold.astype(np.int32)
    return Votes(starts, worker, answer, gold, log.control.copy(), classes, np.empty((0, classes)))


def some_tasks(votes: Votes, run: slice) -> Votes:
    """A run of tasks, which shares the votes' arrays."""
    own = {name: getattr(votes, name)[run] for name in ("gold", "control", "prior")}
    return votes._replace(starts=votes.starts[run.start : run.stop + 1], **own)


def as_table(matrices: Floats) -> Floats:
    """(worker, subtype, label) to (answer, subtype). Matrices that came from a table are not copied."""
    return np.ascontiguousarray(matrices.transpose(0, 2, 1), np.float64).reshape(-1, matrices.shape[1])


def as_matrices(table: Floats, classes: int) -> Floats:
    return table.reshape(-1, classes, table.shape[1]).transpose(0, 2, 1)


@inlined
def weigh_subtypes(
    weights: Floats, votes: Votes, task: int, prevalence: Floats, table: Floats
) -> tuple[float, float]:
    """Fill `weights` with the posterior of one task's subtype. Its likelihood is total * exp(scale)."""
    subtypes = len(weights)
    levels = subtypes // votes.classes
    gold = votes.gold[task]
    control = votes.control[task]
    for k in range(subtypes):
        weights[k] = 1.0 / levels if control else prevalence[k]
    for level in range(levels if len(votes.prior) else 0):
        for truth in range(votes.classes):
            weights[truth * levels + level] *= votes.prior[task, truth]
    for k in range(subtypes if gold >= 0 else 0):
        weights[k] *= k // levels == gold
    scale = 0.0
    first = votes.starts[task]
    last = votes.starts[task + 1]
    for v in range(first, last):
        answer = votes.answer[v]
        for k in range(subtypes):
            weights[k] *= table[answer, k]
        if (v - first) % RUN == RUN - 1:
            scale += np.log(normalise(weights))
    return normalise(weights), scale


@inlined
def normalise(weights: Floats) -> float:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    scale = 1.0 / total
    for k in range(len(weights)):
        weights[k] *= scale
    return total


@kernel
def expected_counts(shard: Shard, prevalence: Floats, table: Floats) -> Counts:
    """How often each answer met each subtype, and how many tasks are of each subtype, in expectation."""
    votes, anchor, pull = shard
    subtypes = len(prevalence)
    counts = np.zeros(table.shape)
    sizes = np.zeros(subtypes)
    weights = np.empty(subtypes)
    for task in range(len(votes.gold)):
        weigh_subtypes(weights, votes, task, prevalence, table)
        if pull > 0 and votes.gold[task] < 0:
            _pull(weights, anchor[task], pull)
        if not votes.control[task]:
            for k in range(subtypes):
                sizes[k] += weights[k]
        for v in range(votes.starts[task], votes.starts[task + 1]):
            prefetch(table, votes.answer, v)
            prefetch(counts, votes.answer, v)
            answer = votes.answer[v]
            for k in range(subtypes):
                counts[answer, k] += weights[k]
    return Counts(counts, sizes)


@inlined
def _pull(weights: Floats, anchor: Floats, pull: float) -> None:
    levels = len(weights) // len(anchor)
    for truth in range(len(anchor)):
        own = 0.0
        for k in range(truth * levels, (truth + 1) * levels):
            own += weights[k]
        target = pull * anchor[truth]
        for k in range(truth * levels, (truth + 1) * levels):
            weights[k] = (1 - pull) * weights[k] + target * (weights[k] / own if own > 0 else 1.0 / levels)


@kernel
def task_posteriors(votes: Votes, prevalence: Floats, table: Floats) -> tuple[Floats, Floats]:
    """Each task's posterior, (task, subtype), and its log-likelihood."""
    posterior = np.empty((len(votes.gold), len(prevalence)))
    likelihood = np.empty(len(votes.gold))
    for task in range(len(likelihood)):
        total, scale = weigh_subtypes(posterior[task], votes, task, prevalence, table)
        likelihood[task] = np.log(total) + scale
    return posterior, likelihood


@kernel
def vote_shares(votes: Votes) -> Floats:
    """(task, class)."""
    shares = np.zeros((len(votes.gold), votes.classes), np.float32)
    for task in range(len(shares)):
        first = votes.starts[task]
        last = votes.starts[task + 1]
        for v in range(first, last):
            shares[task, votes.answer[v] - votes.worker[v] * votes.classes] += 1
        for k in range(votes.classes):
            shares[task, k] = shares[task, k] / (last - first) if last > first else 1 / votes.classes
    return shares

"""Peer prediction: mechanisms that need no gold.

The papers draw a peer and other tasks at random. We pay the mean over all such draws, which has the same
expectation and leaves nothing to luck.
"""

from collections.abc import Callable

import numpy as np

from bayescrowd.inference import Fit
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.rewards.mechanisms.scoring import NO_PEERS, Scorer, on_tasks, scored_tasks, worker_means


def dasgupta_ghosh(fit: Fit) -> Scorer:
    """A match with a peer on the same task, less the rate of matches on different tasks."""
    return _among_peers(fit, plain_matches)


def correlated_agreement(fit: Fit) -> Scorer:
    """The same, where any two labels that tend to occur together count as a match."""
    return _among_peers(fit, correlated_matches)


def peer_truth_serum(fit: Fit) -> Scorer:
    """A match pays more the rarer its label is."""
    return _among_peers(fit, surprising_matches)


def _among_peers(fit: Fit, rule: Callable[[VoteLog], Callable[[Ints], Floats]]) -> Scorer:
    return on_tasks(
        fit,
        scored_tasks(fit.whole.census, fit.log) & (fit.log.task_votes > 1),
        rule,
        "the other workers' answers",
        NO_PEERS,
    )


def plain_matches(log: VoteLog) -> Callable[[Ints], Floats]:
    matches = matcher(log, np.eye(len(log.classes)))
    return lambda label: worker_means(log, matches(label))


def correlated_matches(log: VoteLog) -> Callable[[Ints], Floats]:
    # Each half of the tasks is scored by what the other half shows, so that no vote sets its own rule.
    first = np.random.default_rng(0).permutation(len(log.tasks)) % 2 == 0
    halves = [matcher(log, (excess(log.keep_tasks(half)) > 0).astype(float)) for half in (~first, first)]
    return lambda label: worker_means(log, np.where(first[log.task], halves[0](label), halves[1](label)))


def excess(log: VoteLog) -> Floats:
    """How much likelier each pair of labels is on one task than on two."""
    counts = _task_counts(log)
    pairs = counts.T @ counts - np.diag(counts.sum(axis=0))
    joint = pairs / max(pairs.sum(), 1)
    return np.asarray(joint - np.outer(joint.sum(axis=1), joint.sum(axis=0)))


def surprising_matches(log: VoteLog) -> Callable[[Ints], Floats]:
    counts = _task_counts(log)
    peers = log.task_votes[log.task] - 1.0
    shares = counts / np.maximum(log.task_votes, 1)[:, None]
    # For each worker, the sum over tasks of each label's share among the other workers' votes.
    changes = [
        (counts[log.task, k] - (log.label == k)) / peers - shares[log.task, k]
        for k in range(len(log.classes))
    ]
    others = shares.sum(axis=0) + np.stack(
        [np.bincount(log.worker, c, len(log.workers)) for c in changes], axis=1
    )
    tasks = others.sum(axis=1)[log.worker]

    def score(label: Ints) -> Floats:
        here = (counts[log.task, label] - (label == log.label)) / peers
        elsewhere = (others[log.worker, label] - here) / np.maximum(tasks - 1, 1)
        return worker_means(log, serum(here, elsewhere, tasks))

    return score


def serum(matching: Floats, frequency: Floats, tasks: Floats) -> Floats:
    """The mean pay of a label given by `matching` of her peers, and by `frequency` on the other tasks."""
    frequency = np.clip(frequency, 1e-9, 1)
    return np.asarray((matching / frequency - 1) * (1 - (1 - frequency) ** (tasks - 1)))


def _task_counts(log: VoteLog) -> Floats:
    return label_counts(log.task, log.label, (len(log.tasks), len(log.classes))).astype(float)


def matcher(log: VoteLog, rule: Floats) -> Callable[[Ints], Floats]:
    """Each vote's mean score over its peers. rule[own, peer's] says what is a match."""
    shape = len(log.workers), len(log.classes)
    order = np.argsort(log.worker, kind="stable")
    layout = order, np.concatenate([[0], np.cumsum(log.worker_votes)]), log.starts.astype(np.int64)
    codes = log.task.astype(np.int32), log.worker.astype(np.int32), log.label.astype(np.int32)
    theirs = label_counts(log.worker, log.label, shape) @ rule.T

    def score(label: Ints) -> Floats:
        own = label_counts(log.worker, label, shape).astype(float)
        return _matches(layout, codes, label.astype(np.int32), rule, own, own @ rule, theirs)

    return score


@kernel
def _matches(
    layout: tuple[Ints, Ints, Ints],
    codes: tuple[Ints, Ints, Ints],
    label: Ints,
    rule: Floats,
    own: Floats,
    own_matches: Floats,
    their_matches: Floats,
) -> Floats:
    (order, worker_starts, task_starts) = layout
    (task, worker, given) = codes
    scores = np.full(len(task), np.nan)
    votes = np.diff(worker_starts)
    shared = np.zeros(len(own))
    matched = np.zeros(len(own))
    blind = their_matches.sum(axis=0) / len(task)
    for me in range(len(own)):
        mine = order[worker_starts[me] : worker_starts[me + 1]]
        for v in mine:
            for u in range(task_starts[task[v]], task_starts[task[v] + 1]):
                shared[worker[u]] += 1
                matched[worker[u]] += rule[label[v], given[u]]
        for v in mine:
            total = 0.0
            peers = task_starts[task[v] + 1] - task_starts[task[v]] - 1
            for u in range(task_starts[task[v]], task_starts[task[v] + 1]):
                peer = worker[u]
                match = rule[label[v], given[u]]
                if peer == me:
                    continue
                # Pairs of her vote on one other task and the peer's on a third: all pairs, less those
                # that touch this task, less those on one task.
                pairs = (votes[me] - 1) * (votes[peer] - 1) - (shared[peer] - 1)
                matches = (
                    2 * match - matched[peer] - their_matches[peer, label[v]] - own_matches[me, given[u]]
                )
                for k in range(len(rule)):
                    matches += own[me, k] * their_matches[peer, k]
                total += match - (matches / pairs if pairs > 0 else blind[label[v]])
            scores[v] = total / peers
        for v in mine:
            for u in range(task_starts[task[v]], task_starts[task[v] + 1]):
                shared[worker[u]] = matched[worker[u]] = 0
    return scores

"""Deep Bayesian Trust on a finished log.

Trust spreads from gold in rounds. Each task gets at most one peer: gold, or the best worker admitted while it
had none. So a peer serves only on tasks that played no part in measuring her.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.inference import Fit
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.rewards.mechanisms import trust_matrices as algebra
from bayescrowd.rewards.mechanisms.scoring import Scorer

# A worker is scored in the first round that links this many of her tasks a class, or else in the last.
SHARED_A_CLASS = 5
ORACLE = 0
NOBODY = -1


@dataclass(frozen=True, eq=False)
class Peer:
    trust: Floats
    prevalence: Floats

    @property
    def coefficients(self) -> Floats:
        return algebra.truth_given_answer(self.trust, self.prevalence)


@dataclass(frozen=True, eq=False)
class Links:
    peers: tuple[Peer, ...]
    peer: Ints
    """For each task its peer, or NOBODY."""
    answer: Ints
    """For each task what its peer said."""


def trust(fit: Fit) -> Scorer:
    log = fit.log
    # Trust can be measured only on the classes that gold has.
    classes = len(np.unique(log.gold[log.has_gold]))
    if classes < 2:
        raise InputError(
            f"the trust mechanism starts from gold, and needs some of at least two classes: give {option('gold')}"
        )
    links, scored = spread(log, fit.probabilities[~log.control].mean(axis=0))
    matrices = np.stack([peer.trust for peer in links.peers])
    prevalence = np.stack([peer.prevalence for peer in links.peers])[:, None, :]
    # The noise of a score grows as a peer's answers tell the classes apart less well.
    precision = np.array([1.0, *(np.linalg.svd(peer.coefficients)[1][-1] ** 2 for peer in links.peers[1:])])

    def score(label: Ints) -> Floats:
        worker, peer, counts = _counts(log, links, scored, label)
        enough = counts.sum(axis=(1, 2)) >= 2
        worker = worker[enough]
        peer = peer[enough]
        counts = counts[enough]
        weight = (counts.sum(axis=(1, 2)) - 1) * precision[peer]
        sums = np.bincount(
            worker, weight * algebra.score(counts, matrices[peer], prevalence[peer]), len(log.workers)
        )
        weights = np.bincount(worker, weight, len(log.workers))
        return np.asarray(sums / np.where(weights > 0, weights, np.nan) / (classes - 1))

    against = "known answers and those of workers checked against them"
    return Scorer(
        lambda strategy: score(strategy(log)),
        np.bincount(log.worker[scored], minlength=len(log.workers)),
        against,
        "your tasks could not be linked to gold, directly or through a checked worker",
    )


def spread(log: VoteLog, prevalence: Floats) -> tuple[Links, Bools]:
    """The pool with each task's peer, and the votes on which their workers are scored."""
    classes = len(log.classes)
    rng = np.random.default_rng(0)
    golden = np.bincount(log.gold[log.has_gold], minlength=classes) / log.has_gold.sum()
    links = Links((Peer(np.eye(classes), golden),), np.where(log.has_gold, ORACLE, NOBODY), log.gold)
    scored = np.zeros(len(log.task), bool)
    settled = np.zeros(len(log.workers), bool)
    admitted = np.zeros(len(log.workers), bool)
    for depth in range(1, algebra.MOST_DEPTH + 1):
        linked = links.peer[log.task] != NOBODY
        # Her scored tasks are fixed before she can be a peer, so her answers never measure her own measure.
        scored |= linked & ~settled[log.worker]
        settled |= np.bincount(log.worker, linked, len(settled)) >= SHARED_A_CLASS * classes
        useful = settled & ~admitted & (np.bincount(log.worker, ~linked, len(settled)) >= 2)
        joining = (
            _admit(log, links, linked & useful[log.worker], prevalence, rng)
            if depth < algebra.MOST_DEPTH
            else {}
        )
        if not joining:
            break
        admitted[list(joining)] = True
        links = _extended(log, links, joining)
    return links, scored


def _counts(log: VoteLog, links: Links, votes: Bools, label: Ints) -> tuple[Ints, Ints, Floats]:
    """For each pair of a worker and a peer who meet in these votes: the two, and their table of answers."""
    task = log.task[votes]
    classes = len(log.classes)
    pairs, pair = np.unique(
        log.worker[votes].astype(np.int64) * len(links.peers) + links.peer[task], return_inverse=True
    )
    cells = np.bincount(
        (pair * classes + links.answer[task]) * classes + label[votes], minlength=len(pairs) * classes**2
    )
    return (
        pairs // len(links.peers),
        pairs % len(links.peers),
        cells.reshape(-1, classes, classes).astype(float),
    )


def _admit(
    log: VoteLog, links: Links, votes: Bools, prevalence: Floats, rng: np.random.Generator
) -> dict[int, Peer]:
    """The workers whose answers are informative, best first."""
    worker, peer, counts = _counts(log, links, votes, log.label)
    coefficients = np.stack([member.coefficients for member in links.peers])
    found = []
    for own in np.split(np.arange(len(worker)), np.flatnonzero(np.diff(worker)) + 1) if len(worker) else ():
        system = list(counts[own]), list(coefficients[peer[own]])
        bound = algebra.separation(*system, prevalence, rng)
        if bound >= algebra.LEAST_SEPARATION:
            found.append(
                (-bound, int(worker[own[0]]), Peer(algebra.proper(algebra.solve(*system)), prevalence))
            )
    return {code: member for _, code, member in sorted(found, key=lambda entry: entry[:2])}


def _extended(log: VoteLog, links: Links, joining: dict[int, Peer]) -> Links:
    number = np.full(len(log.workers), NOBODY)
    number[list(joining)] = len(links.peers) + np.arange(len(joining))
    votes = np.flatnonzero((links.peer[log.task] == NOBODY) & (number[log.worker] != NOBODY))
    votes = votes[np.argsort(number[log.worker[votes]], kind="stable")]
    tasks, best = np.unique(log.task[votes], return_index=True)
    peer = links.peer.copy()
    answer = links.answer.copy()
    peer[tasks] = number[log.worker[votes[best]]]
    answer[tasks] = log.label[votes[best]]
    return Links((*links.peers, *joining.values()), peer, answer)

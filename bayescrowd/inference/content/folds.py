"""Folds of tasks, such that an error cannot confirm itself from one fold to another."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import task_chances
from bayescrowd.numerics.arrays import Ints
from bayescrowd.numerics.hashing import mixed

FOLDS = 8
# Texts are near copies if their cosine is this high and they have this many features. Shorter ones are categories.
NEAR = 0.6
LEAST_FEATURES = 40
# More near copies than this are a template, whose tasks have much to say of one another.
MOST_COPIES = 30
TRIES = 3
HASHES = 4
# A team that saw more than this share of the tasks cannot be held out.
LARGEST_TEAM = 0.6


def teams_of(log: VoteLog) -> Ints:
    """(task,): a code for the very workers who saw it. Tasks without a team that can be held out have their own."""
    keys = np.zeros(len(log.tasks), np.uint64)
    np.add.at(keys, log.task, mixed(log.worker.astype(np.uint64)))
    team = np.unique(keys, return_inverse=True)[1]
    alone = (np.bincount(team)[team] > LARGEST_TEAM * len(team)) | (log.task_votes == 0)
    return np.where(alone, len(team) + np.arange(len(team)), team)


def folds_of(log: VoteLog, words: csr_array) -> Ints:
    """Near copies share a fold, and otherwise the tasks of a team."""
    copy = _near_copies(words)
    copies = np.bincount(copy)[copy]
    group = np.where((copies > 1) & (copies <= MOST_COPIES), -1 - copy, teams_of(log))
    group = np.unique(group, return_inverse=True)[1]
    # The largest groups are dealt first, so that the folds are of much the same size.
    order = np.lexsort((np.bincount(group, task_chances(log, 2)), -np.bincount(group)))
    return np.asarray((np.argsort(order) % FOLDS)[group])


def shared(words: csr_array, group: Ints) -> csr_array:
    """Without the features of one group alone. Nothing outside it could show what those are worth."""
    incidence = csr_array((np.ones(len(group), np.float32), (group, np.arange(len(group)))))
    groups = np.bincount((incidence @ words).indices, minlength=words.shape[1])
    return csr_array((words.data * (groups > 1)[words.indices], words.indices, words.indptr), words.shape)


def _near_copies(words: csr_array) -> Ints:
    """(task,): its group. In the order of their MinHashes, near copies tend to be neighbours."""
    from scipy.sparse.csgraph import connected_components

    long = np.flatnonzero(np.diff(words.indptr) >= LEAST_FEATURES)
    texts = words[long]
    squares = (texts * texts).sum(axis=1)
    commonness = np.bincount(texts.indices, minlength=words.shape[1])
    rng = np.random.default_rng(0)
    edges = [np.zeros((2, 0), int)]
    for _ in range(TRIES if len(long) else 0):
        # A rare word is the likeliest to be drawn, since sharing one says most.
        draws = (commonness * rng.exponential(size=(HASHES, len(commonness)))).astype(np.float32)
        order = np.lexsort([np.minimum.reduceat(each[texts.indices], texts.indptr[:-1]) for each in draws])
        own = order[1:]
        other = order[:-1]
        near = (texts[own] * texts[other]).sum(axis=1) >= NEAR * np.sqrt(squares[own] * squares[other])
        edges.append(long[np.stack([own[near], other[near]])])
    ends = np.concatenate(edges, axis=1)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (words.shape[0],) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])

"""Who votes on what in a simulated crowd, whatever the kind of answer."""

from dataclasses import dataclass

import numpy as np

BATCHES = 5
MOST_VOTES = 7
# A crowd has at most one feature of each group.
FEATURES = [
    ("two workers", "six workers", "one vote a worker", "one busy worker", "teams"),
    ("sorted", "runs"),
    ("a uniform batch", "a harder batch"),
    ("adaptive",),
    ("guessers", "equal workers"),
]


def features_from(groups, rng):
    """Each group gives one of its features, or none, and more often one if it is large."""
    return {str(rng.choice(group)) for group in groups if rng.random() < len(group) / (len(group) + 2.5)}


@dataclass(frozen=True)
class Design:
    features: frozenset
    voters: np.ndarray
    """(task, place): who would give each of a task's votes."""
    votes: int
    """How many of those every task gets."""
    guesses: np.ndarray
    """(worker,)."""

    @classmethod
    def drawn(cls, features, tasks, rng):
        voters = _voters(features, tasks, rng)
        votes = min(voters.shape[1], 2 if "one busy worker" in features else int(rng.choice([2, 3, 3, 5])))
        workers = voters.max() + 1
        # With so few workers, nothing could say which of them guesses.
        guesses = ("guessers" in features and workers > 2) & (rng.permutation(workers) < 0.2 * workers)
        return cls(frozenset(features), voters, votes, guesses)

    @property
    def batch(self):
        return np.arange(len(self.voters)) * BATCHES // len(self.voters)

    @property
    def hardness(self):
        """(task, 1): a factor on the noise."""
        return np.where(("a harder batch" in self.features) & (self.batch == 1), 2.0, 1.0)[:, None]

    def trait(self, spread, rng):
        """(worker,): how far each is from the crowd."""
        return rng.normal(0, spread * ("equal workers" not in self.features), len(self.guesses))

    def arranged(self, truth, key, rng):
        """The tasks' truths in the order in which they were posted."""
        order = np.arange(len(truth))
        if self.features & {"sorted", "runs"}:
            order = np.argsort(key, kind="stable")
        if "runs" in self.features:
            runs = np.array_split(order, max(len(order) // 15, 1))
            order = np.concatenate([runs[run] for run in rng.permutation(len(runs))])
        if "a uniform batch" in self.features:
            order[self.batch == 0] = rng.integers(len(truth))
        return truth[order]

    def bought(self, answers):
        """(task, place): the votes that are given. `answers` has a number, or several, for each."""
        given = np.broadcast_to(np.arange(self.voters.shape[1]) < self.votes, self.voters.shape)
        if "adaptive" not in self.features:
            return given
        spread = np.ptp(answers[:, : self.votes], axis=1).reshape(len(given), -1).sum(axis=1)
        return given | (spread > np.quantile(spread, 0.6, method="lower") * (np.ptp(spread) > 0))[:, None]


def _voters(features, tasks, rng):
    if "two workers" in features:
        return np.tile([0, 1], (tasks, 1))
    if "six workers" in features:
        return _among(6, tasks, rng)
    if "one vote a worker" in features:
        return np.arange(tasks * MOST_VOTES).reshape(tasks, -1)
    if "teams" in features:
        team = np.arange(tasks) * BATCHES // tasks
        return _among(8, tasks, rng) + 8 * team[:, None]
    voters = _among(int(rng.choice([12, 30, 100])), tasks, rng)
    if "one busy worker" in features:
        return np.column_stack([np.zeros(tasks, int), 1 + voters[:, 1:]])
    return voters


def _among(workers, tasks, rng):
    return rng.random((tasks, workers)).argsort(axis=1)[:, :MOST_VOTES]

"""What one more vote on each task is worth, and the queue that follows from it."""

from typing import NamedTuple

import numpy as np

from bayescrowd.numerics.arrays import Floats, Ints

# The next vote on a task with n votes removes about 1 / (n + this) of its expected error.
FIRST_VOTES = 3
# Each vote that is still to come in leaves this share of the need for another.
STILL_NEEDED = 0.4
MOST_TASKS = 15_000
# With few tasks, each gets enough places for this many in all, so that many can work at once.
LEAST_PLACES = 2_000
LEAST_AHEAD = 3


class Places(NamedTuple):
    """Votes to buy, best first. A place is free while its task has at most `taken` votes and leases."""

    task: list[int]
    taken: list[int]
    worthwhile: int
    """How many of them are worth their cost."""
    complete: bool
    """Whether no task was left out for length."""


def worth_of(error: Floats, depth: Ints | Floats) -> Floats:
    """(task,): the expected error that its next vote removes."""
    return np.asarray(error / (depth + FIRST_VOTES))


def places_of(worth: Floats, votes: Ints, least: float, chances: Floats, most: int) -> Places:
    """A task without worth gets no place. `chances` break ties, and at most `most` tasks get places."""
    ranked = worth * (1 + 1e-6 * chances)
    tasks = np.flatnonzero(ranked > 0)
    complete = len(tasks) <= most
    if not complete:
        tasks = tasks[np.argpartition(-ranked[tasks], most)[:most]]
    ahead = np.arange(min(max(LEAST_AHEAD, LEAST_PLACES // max(len(tasks), 1)), 500))
    values = np.outer(ranked[tasks], STILL_NEEDED**ahead).ravel()
    order = np.argsort(-values, kind="stable")
    row, turn = np.divmod(order, len(ahead))
    return Places(
        tasks[row].tolist(), (votes[tasks[row]] + turn).tolist(), int((values >= least).sum()), complete
    )

"""All that requests need of a fit. It is worked out apart from them, and they only read it."""

from dataclasses import dataclass, field

import numpy as np

from bayescrowd.live.offers import Offers
from bayescrowd.live.picture import Picture
from bayescrowd.live.worth import MOST_TASKS, Places, places_of, worth_of
from bayescrowd.logs.batches.book import Book
from bayescrowd.logs.batches.job import GOLD
from bayescrowd.numerics.arrays import Bools, Floats, Ints

# A task that so many workers skipped, and more than answered it, is set aside.
SKIPS = 3
# Until so many tasks have a vote, the model is too rough to say that a first vote is not worth its cost.
LEAST_VOTED = 100
# A table that was simulated with the same seed must not come out in order of its truth.
_SALT = 90_001


@dataclass(frozen=True, eq=False)
class Outlook:
    news: int
    """That of the history from which it was made."""
    places: Places
    reached: bool = False
    """Whether the check shows the accuracy that was asked for."""
    disputed: tuple[int, ...] = ()
    linked: tuple[int, ...] = ()
    """For the trust mechanism: the tasks that a worker with known trust has answered."""
    offers: Offers = field(default_factory=Offers)
    picture: Picture | None = None

    @property
    def enough(self) -> bool:
        return self.reached or not self.places.worthwhile


def _open(book: Book, votes: Ints) -> Bools:
    """The tasks that may need votes. Those of the check go on as if unchecked, or they would be no sample."""
    history = book.history
    wanted = np.array(book.tasks[GOLD].isna())
    wanted[
        [task for task, check in history.checks.items() if not check.sampled and check.label is not None]
    ] = False
    wanted[[task for task, skips in history.skips.items() if skips >= max(SKIPS, votes[task] + 1)]] = False
    return wanted


def places_in(book: Book, worth: Floats, tasks: int = MOST_TASKS) -> Places:
    history = book.history
    terms = book.job.terms
    leased = np.bincount([lease.given.task for lease in history.live.values()], minlength=len(worth))
    votes = history.taken - leased
    least = float(terms.vote_cost / terms.error_cost) if terms.error_cost and terms.vote_cost else 0.0
    if np.count_nonzero(votes) < LEAST_VOTED:
        worth = np.where(votes == 0, np.maximum(worth, least), worth)
    chances = np.random.default_rng([book.job.seed, _SALT]).random(len(worth))
    return places_of(np.maximum(worth, 1e-12) * _open(book, votes), votes, least, chances, tasks)


def blind_outlook(book: Book, tasks: int = MOST_TASKS) -> Outlook:
    """Before any fit: the fewest votes first, unless the last fit wanted no more."""
    history = book.history
    places = places_in(book, worth_of(0.5 / (1 + history.taken), history.taken), tasks)
    enough = bool(history.measures) and history.measures[-1].enough
    # A rating's error is in units that only a fit knows, so its worth cannot be held against a cost yet.
    return Outlook(-1, places._replace(worthwhile=0 if enough else len(places.task)))

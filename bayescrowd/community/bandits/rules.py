"""The rules by which a site chooses what to show."""

import math
from dataclasses import dataclass

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats, Ints

MECHANISMS = ("ucb", "ucb-mod", "1-fail", "thompson")
# Scores above any that votes can earn. They are small enough that adding a lot still breaks ties.
UNSEEN = 20.0
UNBEATEN = 30.0
# A lot is a uniform number times this, drawn anew for a contribution whenever it is shown.
LOT = 1e-10


@dataclass(frozen=True)
class Rule:
    """How a site chooses what to show.

    - ucb shows each contribution once, and then that with the highest upvotes / views + sqrt(2 ln viewers / views).
    - ucb-mod is ucb on a random subset of the contributions.
    - 1-fail shows one until its first downvote and then a fresh one. When none is left, it shows that with the
      highest (upvotes + 1) / (views + 2).
    - thompson shows that with the highest draw from its posterior, under a uniform prior.

    Parameters
    ----------
    mechanism
        One of those four names.
    viewers
        The size of the whole audience.
    slots
        How many contributions each viewer is shown.
    explored
        The size of ucb-mod's subset; by default the square root of the viewers.

    Examples
    --------
    >>> bc.community.Rule("ucb-mod", viewers=10_000).subset(contributions=500)
    100
    """

    mechanism: str
    viewers: int
    slots: int = 1
    explored: int | None = None

    def __post_init__(self) -> None:
        if self.mechanism not in MECHANISMS:
            raise InputError(f"the mechanism must be one of {', '.join(MECHANISMS)}, not {self.mechanism!r}")
        check_count(self.viewers, "viewers", 10**15)
        check_count(self.slots, "slots", 1000)
        if self.explored is not None:
            if self.mechanism != "ucb-mod":
                raise InputError(f"only ucb-mod explores a subset, and {self.mechanism} explores everything")
            check_count(self.explored, "explored contributions", 10**15)
            if self.explored < self.slots:
                raise InputError(f"{self.explored} explored contributions cannot fill {self.slots} slots")

    def subset(self, contributions: int) -> int:
        """How many of so many contributions are ever shown."""
        if self.mechanism != "ucb-mod":
            return contributions
        return min(contributions, self.explored or max(math.isqrt(self.viewers), self.slots))

    def scores(self, views: Ints, upvotes: Ints, rng: np.random.Generator) -> Floats:
        """(contributions,) What each is ranked by, given its views and upvotes."""
        if self.mechanism == "thompson":
            return rng.beta(upvotes + 1, views - upvotes + 1)
        if self.mechanism == "1-fail":
            seen = np.where(upvotes == views, UNBEATEN, (upvotes + 1) / (views + 2))
        else:
            shown = np.maximum(views, 1)
            seen = upvotes / shown + np.sqrt(2 * math.log(self.viewers) / shown)
        return np.where(views == 0, UNSEEN, seen)


def check_count(count: int, what: str, most: int) -> None:
    if not isinstance(count, int | np.integer) or not 1 <= count <= most:
        raise InputError(f"the number of {what} must be a whole number from 1 to {most:,}, not {count!r}")

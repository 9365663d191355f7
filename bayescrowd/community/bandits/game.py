"""The game among contributors who are paid in views.

An action is to stay out (place 0) or to post at one of the qualities. A strategy gives each kind of contributor
a row of chances over the actions. The crowd is the mean row, and all that anyone's views depend on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtrc, gammaln

from bayescrowd.community.bandits.rules import Rule, check_count
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats

MAX_QUALITIES = 21
MAX_KINDS = 8
MAX_VIEWERS = 10**6
MAX_CONTRIBUTORS = 10**6
TINY = 1e-12


@dataclass(frozen=True)
class Cost:
    """What posting costs one kind of contributor, in views.

    Parameters
    ----------
    fixed, linear, square
        Quality q costs `fixed + linear * q + square * q ** 2`.
    share
        How common this kind is, relative to the others.

    Examples
    --------
    >>> from bayescrowd.community import Cost, Game, Rule
    >>> Game(Rule("ucb", 20), 2, [0, 0.5], [Cost(1, square=8)]).prices.tolist()
    [[0.0, 1.0, 3.0]]
    """

    fixed: float
    linear: float = 0.0
    square: float = 0.0
    share: float = 1.0


@dataclass(frozen=True)
class Game:
    """A site, and the people who might post on it.

    Parameters
    ----------
    rule
        How the site hands out its views.
    contributors
        How many people might post.
    qualities
        The chances of an upvote that a contributor can choose among, rising.
    costs
        One for each kind of contributor.

    Examples
    --------
    >>> from bayescrowd.community import Cost, Game, Rule
    >>> Game(Rule("ucb", 20), 2, [0, 0.5], [Cost(1, square=8)]).views_of_one(participation=1)
    10.0
    """

    rule: Rule
    contributors: int
    qualities: Sequence[float]
    costs: Sequence[Cost]

    def __post_init__(self) -> None:
        check_count(self.rule.viewers, "viewers", MAX_VIEWERS)
        check_count(self.contributors, "contributors", MAX_CONTRIBUTORS)
        check_count(len(self.qualities), "qualities", MAX_QUALITIES)
        check_count(len(self.costs), "costs", MAX_KINDS)
        if not all(0 <= quality <= 1 for quality in self.qualities):
            raise InputError("a quality is the chance of an upvote, so each must be from 0 to 1")
        if (np.diff(self.qualities) <= 0).any():
            raise InputError("the qualities must rise, with none given twice")
        if not all(0 < cost.share < 1e15 for cost in self.costs):
            raise InputError("each cost's share of contributors must be above 0")
        if not all(
            abs(term) < 1e15 for cost in self.costs for term in (cost.fixed, cost.linear, cost.square)
        ):
            raise InputError("each term of a cost must be a finite number")
        if (np.diff(self.prices) < 0).any():
            raise InputError("a cost must not be negative, nor fall as quality rises")

    @cached_property
    def grid(self) -> Floats:
        return np.array(self.qualities, float)

    @cached_property
    def prices(self) -> Floats:
        """(kinds, actions) What each costs."""
        rows = [cost.fixed + cost.linear * self.grid + cost.square * self.grid**2 for cost in self.costs]
        return np.asarray(np.c_[np.zeros(len(rows)), rows])

    @cached_property
    def shares(self) -> Floats:
        """(kinds,) How common each is."""
        weights = np.array([cost.share for cost in self.costs], float)
        return np.asarray(weights / weights.sum())

    @cached_property
    def subset(self) -> int:
        return self.rule.subset(self.contributors)

    def payoffs(self, views: Floats) -> Floats:
        """(kinds, actions) Views less costs, given the (qualities,) views."""
        return np.asarray(np.r_[0, views] - self.prices)

    def views_of_all(self, participation: float) -> float:
        """The expected views of the whole site. A slot stays empty if too few take part."""
        slots = np.arange(min(self.rule.slots, self.contributors))
        return float(self.rule.viewers * bdtrc(slots, self.contributors, participation).sum())

    def views_of_one(self, participation: float) -> float:
        """The mean views of one who posts."""
        return self.views_of_all(participation) / (self.contributors * participation)

    def log_rivals(self, participation: float) -> Floats:
        """The log chance of each number of explored rivals, for an entrant who is explored, up to a constant."""
        entry = min(participation, 1 - TINY)
        others = self.contributors - 1
        rivals = np.arange(self.subset)
        logs = self._log_choices + rivals * np.log(entry) + (others - rivals) * np.log1p(-entry)
        if self.subset < self.contributors:
            # With k entrants she is explored with chance subset / k, and summing over k leaves a binomial tail.
            full = (
                bdtrc(self.subset - 1, self.contributors, entry) * self.subset / (self.contributors * entry)
            )
            logs[-1] = np.log(full) if full > 0 else logs[-1]
        return np.asarray(logs)

    @cached_property
    def _log_choices(self) -> Floats:
        rivals = np.arange(self.subset)
        return np.asarray(
            gammaln(self.contributors) - gammaln(rivals + 1) - gammaln(self.contributors - rivals)
        )


def split(crowd: Floats) -> tuple[float, Floats]:
    """The participation, and the entrants' qualities. No chance is quite 0, so that each has a logarithm."""
    posts = crowd[1:] + TINY
    return min(float(posts.sum()), 1.0), posts / posts.sum()

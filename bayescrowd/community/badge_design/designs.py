"""Three ways to award a badge, and the equilibrium of each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from bayescrowd.community.badge_design.users import NOBODY, BadgeOutcome, Response, Users
from bayescrowd.messages.errors import InputError

NO_EQUILIBRIUM = BadgeOutcome(math.nan, math.nan, math.nan, math.nan)
MIN_SHARE = 1e-9
_ENTRANTS = expit(np.r_[-27, -20, -14, -10, -7, np.linspace(-5, 5, 21), 8, 27])


@dataclass(frozen=True)
class Absolute:
    """A badge for all whose log output passes a threshold.

    Parameters
    ----------
    setting
        The threshold.

    Examples
    --------
    >>> bc.community.badge_outcome(bc.community.Users(), bc.community.Absolute(0.5)).threshold
    0.5
    """

    setting: float
    name: ClassVar[str] = "absolute"

    def __post_init__(self) -> None:
        if not math.isfinite(self.setting):
            raise InputError(f"the threshold must be a finite number, not {self.setting}")

    def outcome(self, response: Response) -> BadgeOutcome:
        return response.at(self.setting)


@dataclass(frozen=True)
class FixedNumber:
    """A fixed number of badges, for the best outputs.

    Parameters
    ----------
    setting
        The winners as a share of all users: 50 badges among 1,000 users is 0.05.

    Examples
    --------
    >>> round(bc.community.badge_outcome(bc.community.Users(), bc.community.FixedNumber(0.05)).winners, 3)
    0.05
    """

    setting: float
    name: ClassVar[str] = "fixed-number"

    def __post_init__(self) -> None:
        _check_share(self.setting, "the number of winners is given as a share of all users, so it")

    def outcome(self, response: Response) -> BadgeOutcome:
        high, low = response.thresholds(_ENTRANTS)[[0, -1]]
        return _where(response, lambda outcome: outcome.winners - self.setting, low, high)


@dataclass(frozen=True)
class FixedShare:
    """A badge for the best of those who take part.

    Parameters
    ----------
    setting
        The winners as a share of the entrants.

    Examples
    --------
    >>> found = bc.community.badge_outcome(bc.community.Users(), bc.community.FixedShare(0.8))
    >>> round(found.winners / found.entrants, 3)
    0.8
    """

    setting: float
    name: ClassVar[str] = "fixed-share"

    def __post_init__(self) -> None:
        _check_share(self.setting, "the share of entrants who win")

    def outcome(self, response: Response) -> BadgeOutcome:
        """The equilibrium with most entrants. If the share is too small to keep the weakest in, they all leave."""

        def excess(outcome: BadgeOutcome) -> float:
            chance = outcome.winners / outcome.entrants if outcome.entrants else response.least_chance
            return chance - self.setting

        thresholds = response.thresholds(_ENTRANTS)[::-1]
        for low, high in pairwise(thresholds):
            if excess(response.at(high)) < 0:
                return _where(response, excess, low, high)
        return NOBODY


type Design = Absolute | FixedNumber | FixedShare


def badge_outcome(users: Users, design: Design) -> BadgeOutcome:
    """Find what users do when they know how many will win.

    Parameters
    ----------
    users
        The site's users.
    design
        An `Absolute`, a `FixedNumber` or a `FixedShare`.

    Returns
    -------
    BadgeOutcome
        All NaN if no behaviour is consistent.

    Examples
    --------
    >>> round(bc.community.badge_outcome(bc.community.Users(), bc.community.FixedNumber(0.1)).threshold, 3)
    0.634
    """
    return hidden(design, [users])


def shown(design: Design, worlds: Sequence[Users]) -> BadgeOutcome:
    """The mean outcome over equally likely populations, when users see how many win."""
    return _mean([badge_outcome(users, design) for users in worlds])


def hidden(design: Design, worlds: Sequence[Users]) -> BadgeOutcome:
    """The mean outcome over equally likely populations, when users act on the badge's expected value."""
    top = worlds[0].value

    def outcomes(value: float) -> list[BadgeOutcome]:
        if value <= worlds[0].outside + 1e-9 * top:
            return [replace(NOBODY, threshold=design.setting) if isinstance(design, Absolute) else NOBODY]
        return [design.outcome(Response(users, value)) for users in worlds]

    def surprise(value: float) -> float:
        lost = np.mean([worlds[0].worth(outcome.winners) - top for outcome in outcomes(value)])
        return float(lost) + top - value

    if not worlds[0].crowding:
        return _mean(outcomes(top))
    value = brentq(surprise, 0, top, xtol=1e-12 * top)
    # Where entry jumps, bisection ends at the jump and not at a root.
    return _mean(outcomes(value)) if abs(surprise(value)) < 1e-4 * top else NO_EQUILIBRIUM


def _where(
    response: Response, excess: Callable[[BadgeOutcome], float], low: float, high: float
) -> BadgeOutcome:
    return response.at(brentq(lambda threshold: excess(response.at(threshold)), low, high))


def _mean(outcomes: Sequence[BadgeOutcome]) -> BadgeOutcome:
    return BadgeOutcome(*np.mean([astuple(outcome) for outcome in outcomes], axis=0).tolist())


def _check_share(share: float, what: str) -> None:
    if not MIN_SHARE <= share <= 1 - MIN_SHARE:
        raise InputError(f"{what} must lie between 0 and 1, as in 0.1, and not at {share:g}")

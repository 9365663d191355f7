"""What users do when a badge of a known value lies behind a known threshold.

A user of log ability a who makes effort N shows the output a + ln N + noise, and wins if that passes the threshold.
Call her margin z the distance of a + ln N above the threshold, in standard deviations of the noise. Her payoff is not
concave in z, but the logarithm of its first-order condition is a quadratic, whose larger root is the only peak.
The one rival to that peak is no effort at all, which is no better than staying out.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtr

from bayescrowd.community.badge_design.abilities import Ability
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats

_LOG_PEAK = -math.log(2 * math.pi) / 2
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(96)
_NODES = (_NODES + 1) / 2
_WEIGHTS = _WEIGHTS / 2
# With this margin a user is sure to win, to the precision of a float.
_SURE = 9.0


@dataclass(frozen=True)
class Users:
    """A site's users.

    Parameters
    ----------
    ability
        How their log ability is spread.
    noise
        The standard deviation of the luck in log output.
    cost, power
        Effort N costs `cost * N ** power`.
    outside
        The payoff of staying out.
    value, crowding, curvature
        The badge is worth `value * (1 - crowding * m) ** curvature` when a share m of users win it.

    Examples
    --------
    >>> bc.community.Users(crowding=1).worth(winners=0.25)
    0.75
    """

    ability: Ability = field(default_factory=Ability)
    noise: float = 0.5
    cost: float = 1.0
    power: float = 2.0
    outside: float = 0.1
    value: float = 1.0
    crowding: float = 0.0
    curvature: float = 1.0

    def __post_init__(self) -> None:
        ranges = {"noise": (1e-3, 10), "power": (0.5, 10), "curvature": (0.01, 100), "crowding": (0, 1e6)}
        ranges |= {"cost": (1e-9, 1e9), "value": (1e-9, 1e9), "outside": (0, 1e9)}
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {getattr(self, name):g}")
        if self.value <= self.outside:
            raise InputError(
                f"a badge of value {self.value:g} draws nobody when staying out pays {self.outside:g}"
            )

    def worth(self, winners: float) -> float:
        """The badge's value when this share of users win it."""
        return float(self.value * max(1 - self.crowding * winners, 0) ** self.curvature)

    @property
    def most_winners(self) -> float:
        """With more winners than this, the badge is worth less than staying out."""
        room = 1 - (self.outside / self.value) ** (1 / self.curvature)
        return min(1.0, room / self.crowding) if self.crowding else 1.0

    def moved(self, shift: float = 0.0, stretch: float = 1.0) -> Self:
        """The same users, `shift` standard deviations abler and `stretch` times as varied."""
        return replace(self, ability=self.ability.moved(shift, stretch))


@dataclass(frozen=True)
class BadgeOutcome:
    """What users do in equilibrium.

    Attributes
    ----------
    threshold : float
        The log output needed to win.
    entrants, winners : float
        Shares of all users.
    effort : float
        The mean over all users.

    Examples
    --------
    >>> best = bc.community.best_threshold(bc.community.Users())
    >>> best.winners < best.entrants < 1
    True
    """

    threshold: float
    entrants: float
    winners: float
    effort: float


NOBODY = BadgeOutcome(math.nan, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Response:
    """The best replies to a badge whose value beats staying out. A lead is log ability less the threshold."""

    users: Users
    value: float

    def at(self, threshold: float) -> BadgeOutcome:
        entrants = self.users.ability.above(threshold + self.least_lead)
        if entrants < 1e-300:
            return replace(NOBODY, threshold=threshold)
        chance, effort = self.play(self.users.ability.top(entrants * _NODES) - threshold)
        means = float(_WEIGHTS @ chance), float(_WEIGHTS @ effort)
        return BadgeOutcome(threshold, entrants, entrants * means[0], entrants * means[1])

    def play(self, leads: Floats) -> tuple[Floats, Floats]:
        """The chance of winning and the effort of entrants with these leads."""
        square = self._slope**2 + 2 * (self._level + self.users.power * leads)
        margins = np.sqrt(np.maximum(square, 0)) - self._slope
        return ndtr(margins), np.exp((self._level - margins**2 / 2) / self.users.power)

    def thresholds(self, entrants: Floats) -> Floats:
        """Those which draw these rising shares of users, and then one that everybody passes."""
        abilities = self.users.ability.top(entrants)
        return np.asarray(np.r_[abilities - self.least_lead, abilities[-1] - self._lead(_SURE)])

    @cached_property
    def least_lead(self) -> float:
        """Users enter from this lead upwards."""
        return self._lead(self._least_margin)

    @property
    def least_chance(self) -> float:
        """The chance that the weakest entrant wins."""
        return float(ndtr(self._least_margin))

    @cached_property
    def _least_margin(self) -> float:
        # In logarithms, since with nothing to lose by entering both sides can be too small for a float.
        outside = math.log(self.users.outside / self.value) if self.users.outside else -math.inf

        def surplus(margin: float) -> float:
            cost = _LOG_PEAK - margin**2 / 2 - math.log(self._slope)
            return float(log_ndtr(margin) - np.logaddexp(cost, outside))

        return float(brentq(surplus, -self._slope, _SURE + 1))

    def _lead(self, margin: float) -> float:
        return (margin**2 / 2 + self._slope * margin - self._level) / self.users.power

    @property
    def _slope(self) -> float:
        return self.users.power * self.users.noise

    @property
    def _level(self) -> float:
        return _LOG_PEAK + math.log(self.value / (self.users.cost * self._slope))

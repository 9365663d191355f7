"""Losses, each with the escrow that it needs and the most that it can be lowered. Nothing here is money yet."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats

# Probabilities that were typed to three decimals add up to 1 within this.
_SLACK = 0.005


class Loss(Protocol):
    """What a market needs of a loss. It is called with a hypothesis and an outcome, and lower is better.

    Examples
    --------
    >>> loss = bc.markets.SquaredLoss(1, 5)
    >>> loss([3], [4]), loss.escrow([3], [4]), loss.room([3])
    (1.0, 5.0, 4.0)
    """

    def __call__(self, hypothesis: Any, outcome: Any, /) -> float: ...

    def checked(self, hypothesis: Any, /) -> Any:
        """The hypothesis in the form that the other methods take, or an InputError."""

    def escrow(self, before: Any, after: Any, /) -> float:
        """The most that this change can add to the loss, over all outcomes."""

    def room(self, start: Any, /) -> float:
        """The most that any changes can take off the loss, over all outcomes."""


class UnfitValue(InputError):
    """One entry of a vector is at fault. A caller that knows the keys can name it."""

    def __init__(self, place: int, fault: str) -> None:
        super().__init__(f"entry {place + 1} {fault}")
        self.place = place
        self.fault = fault


@dataclass(frozen=True)
class SquaredLoss:
    """The sum of squared errors. NaN in an outcome is a label that is still held back.

    Parameters
    ----------
    low, high
        The lowest and the highest label.

    Examples
    --------
    >>> bc.markets.SquaredLoss(1, 5)([3, 3], [4, 5])
    5.0
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        if not -1e12 < self.low < self.high < 1e12:
            raise InputError(
                f"the range must be two finite numbers, the lower first, not {self.low},{self.high}"
            )

    def __call__(self, hypothesis: ArrayLike, outcome: ArrayLike) -> float:
        labels = np.asarray(outcome, float)
        self.checked(np.where(np.isnan(labels), self.low, labels))
        return float(np.nansum((np.asarray(hypothesis) - labels) ** 2))

    def checked(self, hypothesis: ArrayLike) -> Floats:
        return _within(hypothesis, self.low, self.high, f"outside the range {self.low:g} to {self.high:g}")

    def escrow(self, before: ArrayLike, after: ArrayLike) -> float:
        # The change in loss is linear in each label, so its worst case is at an end of the range.
        step = np.subtract(after, before)
        both = np.add(after, before)
        return float(np.maximum(step * (both - 2 * self.low), step * (both - 2 * self.high)).sum())

    def room(self, start: ArrayLike) -> float:
        return float((np.maximum(np.subtract(start, self.low), np.subtract(self.high, start)) ** 2).sum())

    def best_trade(self, current: ArrayLike, belief: ArrayLike, budget: float) -> Floats:
        """The least expected loss for an escrow within the budget. `belief` holds the expected labels."""
        now = self.checked(current)
        mean = self.checked(belief)

        def trade(reach: float) -> Floats:
            # With a price on escrow, each entry's target shrinks towards the label that would hurt most.
            up = self.low + reach * (mean - self.low)
            down = self.high - reach * (self.high - mean)
            return np.where(mean > now, up.clip(now, mean), down.clip(mean, now))

        if self.escrow(now, mean) <= budget:
            return mean
        return trade(_largest(lambda reach: self.escrow(now, trade(reach)) <= budget))


@dataclass(frozen=True)
class LogLoss:
    """The mean code length under a distribution. An outcome is a count, or a frequency, for each symbol.

    Parameters
    ----------
    floor
        The least probability allowed, since a zero would need an infinite escrow.
    bits
        Measure in bits, and not in nats.

    Examples
    --------
    >>> bc.markets.LogLoss(bits=True)([0.5, 0.25, 0.25], [2, 1, 1])
    1.5
    """

    floor: float = 1e-9
    bits: bool = False

    def __post_init__(self) -> None:
        if not 1e-300 <= self.floor <= 0.5:
            raise InputError(f"the floor must be above 0 and at most 0.5, not {self.floor}")

    @property
    def _unit(self) -> float:
        return math.log(2) if self.bits else 1.0

    def __call__(self, hypothesis: ArrayLike, outcome: ArrayLike) -> float:
        return float(-frequencies(outcome) @ np.log(hypothesis)) / self._unit

    def checked(self, hypothesis: ArrayLike) -> Floats:
        fault = f"but a probability must be from the floor of {self.floor:g} to 1"
        return _distribution(_within(hypothesis, self.floor * (1 - _SLACK), 1, fault))

    def escrow(self, before: ArrayLike, after: ArrayLike) -> float:
        return float(np.log(np.divide(before, after)).max()) / self._unit

    def room(self, start: ArrayLike) -> float:
        return -math.log(np.asarray(start).min()) / self._unit

    def best_trade(self, current: ArrayLike, belief: ArrayLike, budget: float) -> Floats:
        """The least expected loss for an escrow within the budget. `belief` is a distribution, and may hold zeros."""
        now = self.checked(current)
        chances = _distribution(_within(belief, 0, 1, "which is no probability"))
        least = np.maximum(now * math.exp(-budget * self._unit), np.minimum(now, self.floor))
        weight = _largest(lambda weight: bool(np.maximum(least, weight * chances).sum() <= 1))
        return np.asarray(np.maximum(least, weight * chances))


@dataclass(frozen=True)
class FiniteLoss:
    """Any loss whose outcomes can be listed. The escrow is the least possible, found by going through them.

    Parameters
    ----------
    function
        The loss of a hypothesis and an outcome.
    outcomes
        All that can happen.
    low
        The least that the loss can be.

    Examples
    --------
    >>> bc.markets.FiniteLoss(lambda guess, label: abs(guess - label), [1, 2, 3, 4, 5]).escrow(3, 4.5)
    1.5
    """

    function: Callable[[Any, Any], float]
    outcomes: Sequence[Any]
    low: float = 0.0

    def __call__(self, hypothesis: Any, outcome: Any) -> float:
        if not any(np.array_equal(outcome, listed) for listed in self.outcomes):
            raise InputError(f"{outcome!r} is not one of the listed outcomes")
        return float(self.function(hypothesis, outcome))

    def checked(self, hypothesis: Any) -> Any:
        if not all(self.low <= loss < math.inf for loss in self._losses(hypothesis)):
            raise InputError(
                f"the loss of a hypothesis must be finite and at least {self.low:g} for every outcome"
            )
        return hypothesis

    def escrow(self, before: Any, after: Any) -> float:
        return float((self._losses(after) - self._losses(before)).max())

    def room(self, start: Any) -> float:
        return float(self._losses(start).max()) - self.low

    def _losses(self, hypothesis: Any) -> Floats:
        return np.array([self.function(hypothesis, outcome) for outcome in self.outcomes], float)


@dataclass(frozen=True)
class BoundedLoss:
    """Any loss, clipped to its bounds. Every trade escrows their whole span.

    Parameters
    ----------
    function
        The loss of a hypothesis and an outcome. NaN counts as `high`.
    low, high
        The bounds.

    Examples
    --------
    >>> bc.markets.BoundedLoss(lambda guess, label: abs(guess - label), 0, 1)(3, 7)
    1
    """

    function: Callable[[Any, Any], float]
    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise InputError(
                f"the bounds must be two finite numbers, the lower first, not {self.low},{self.high}"
            )

    def __call__(self, hypothesis: Any, outcome: Any) -> float:
        loss = float(self.function(hypothesis, outcome))
        # One trader's broken hypothesis must not keep the others from being paid.
        return self.high if math.isnan(loss) else min(max(loss, self.low), self.high)

    def checked(self, hypothesis: Any) -> Any:
        return hypothesis

    def escrow(self, before: Any, after: Any) -> float:
        return self.high - self.low

    def room(self, start: Any) -> float:
        return self.high - self.low


def frequencies(counts: ArrayLike) -> Floats:
    values = _within(counts, 0, 1e18, "which is no count or frequency")
    if not values.sum():
        raise InputError("the test data hold no observation: every value is 0")
    return np.asarray(values / values.sum())


def _within(vector: ArrayLike, low: float, high: float, fault: str) -> Floats:
    values = np.array(vector, float)
    if values.ndim != 1 or not len(values):
        raise InputError("a vector must be a list of one or more numbers")
    if len(outside := np.flatnonzero(~((low <= values) & (values <= high)))):
        raise UnfitValue(int(outside[0]), f"is {values[outside[0]]:.10g}, {fault}")
    return values


def _distribution(values: Floats) -> Floats:
    if abs(values.sum() - 1) > _SLACK:
        raise InputError(f"the probabilities add up to {values.sum():.6g}, and not to 1")
    return values if abs(values.sum() - 1) < 1e-12 else np.asarray(values / values.sum())


def _largest(allowed: Callable[[float], bool]) -> float:
    """By bisection of 0 to 1, keeping to the allowed side so that no budget is overrun by a rounding error."""
    low = 0.0
    high = 1.0
    for _ in range(64):
        middle = (low + high) / 2
        low, high = (middle, high) if allowed(middle) else (low, middle)
    return low

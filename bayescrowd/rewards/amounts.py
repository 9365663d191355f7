"""From workers' claims to whole units of money."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np

from bayescrowd import money
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Bools, Floats, Ints

# What a cap holds back goes to the others, but only up to this many times their pay. Without a bound, a
# lucky guesser would be lifted to the cap too.
MOST_RAISE = 2


@dataclass(frozen=True)
class Purse:
    """How much may be paid. Sums are in cents, and the rate is an amount a vote."""

    budget: int | None
    rate: Decimal | None
    floor: int
    cap: int | None
    currency: str

    @classmethod
    def of(
        cls,
        budget: money.Amount | None,
        rate: money.Amount | None,
        floor: money.Amount,
        cap: money.Amount | None,
        currency: str,
    ) -> Self:
        purse = cls(
            None if budget is None else money.cents(budget, "the budget"),
            None if rate is None else money.amount(rate, "the rate"),
            money.cents(floor, "the floor"),
            None if cap is None else money.cents(cap, "the cap"),
            money.currency_code(currency),
        )
        if budget is not None and rate is not None:
            raise InputError("give a budget to share out or a rate a vote, not both")
        if purse.cap is not None and purse.cap < purse.floor:
            raise InputError(f"the cap, {cap}, is below the floor, {floor}")
        if any((cents or 0) % purse.unit for cents in (purse.budget, purse.floor, purse.cap)):
            raise InputError(
                f"{purse.currency} has no minor unit, so the budget, floor and cap must be whole amounts"
            )
        return purse

    @property
    def unit(self) -> int:
        return money.unit(self.currency)

    def pay(self, claims: Floats, deserving: Bools) -> Ints | None:
        """Cents for each claim, which is in perfect votes. None if there is neither budget nor rate.

        Rounding never leaves the `deserving` with nothing, so long as the budget has a unit for each.
        """
        floor = self.floor // self.unit
        cap = None if self.cap is None else self.cap // self.unit
        if self.budget is not None:
            return self.unit * share_out(claims, deserving, self.budget // self.unit, floor, cap)
        if self.rate is None:
            return None
        earned = np.maximum(np.rint(claims * float(self.rate) * 100 / self.unit), deserving & (self.rate > 0))
        return np.asarray(self.unit * np.clip(earned, floor, cap).astype(np.int64))


def share_out(claims: Floats, deserving: Bools, budget: int, floor: int, cap: int | None) -> Ints:
    """Whole units in proportion to the claims, between floor and cap, that never total more than the budget."""
    if floor * len(claims) > budget:
        raise InputError(f"the budget cannot give the floor to each of the {len(claims):,} workers")
    top = budget if cap is None else min(cap, budget)
    least = np.full(len(claims), floor)
    if floor == 0 and top > 0 and deserving.sum() <= budget:
        least = deserving.astype(np.int64)
    exact = _proportional(claims, budget, least, top)
    units = np.floor(exact).astype(np.int64)
    # The units left over go to the largest remainders. Ties fall to the order of the ids, never of the rows.
    order = np.argsort(-np.round(exact - units, 9), kind="stable")
    order = order[(exact - units)[order] > 1e-9]
    units[order[: budget - units.sum()]] += 1
    return units


def _proportional(claims: Floats, budget: int, least: Ints, top: int) -> Floats:
    """clip(price * claims), at the highest price that the budget allows."""
    low = 0.0
    high = MOST_RAISE * budget / (float(claims.sum()) or 1)
    for _ in range(100):
        price = (low + high) / 2
        low, high = (price, high) if np.clip(price * claims, least, top).sum() <= budget else (low, price)
    return np.asarray(np.clip(low * claims, least, top))

"""One round of the mechanism, for any bounded loss. Amounts are whole cents; frames hold them as decimals."""

import math
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd import money
from bayescrowd.markets.losses import LogLoss, Loss, SquaredLoss
from bayescrowd.messages.errors import InputError

# In cents. Without it, a cost of exactly 7.25 could be rounded up to 7.26.
_NOISE = 1e-6


@dataclass(frozen=True)
class Trade:
    """One change of the hypothesis.

    Attributes
    ----------
    trader : str
        Who made it.
    hypothesis
        What she changed it to.
    cost : int
        Her escrow, in cents.
    credit : int
        The part of the cost that a voucher met.

    Examples
    --------
    >>> bc.markets.Round(bc.markets.SquaredLoss(1, 5), [3]).trade("ann", [4]).trades[0].cost
    500
    """

    trader: str
    hypothesis: Any
    cost: int
    credit: int = 0


@dataclass(frozen=True)
class Round:
    """One round of the mechanism, in memory. Amounts that it gives are in cents.

    Parameters
    ----------
    loss
        Any `Loss`.
    start
        The first hypothesis.
    scale
        Money for a unit of loss.
    trades
        Those so far.

    Examples
    --------
    >>> round = bc.markets.Round.within(bc.markets.SquaredLoss(1, 5), [3], budget="8.00")
    >>> round.bound, round.cost([4]), round.best_trade([5], budget=10).round(2).tolist()
    (800, 1000, [4.0])
    >>> round.trade("ann", [4]).settle([5]).profits
    (600,)
    """

    loss: Loss
    start: Any
    scale: float = 1.0
    trades: tuple[Trade, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", self.loss.checked(self.start))
        if not (self.scale > 0 and self.scale * self.loss.room(self.start) < float(money.LARGEST)):
            raise InputError(
                f"the scale must be above 0 and keep the sponsor's bound below {money.LARGEST:,}, "
                f"which {self.scale:g} does not"
            )

    @classmethod
    def within(cls, loss: Loss, start: Any, budget: money.Amount) -> Self:
        """Start a round that is scaled to the sponsor's budget.

        Parameters
        ----------
        loss, start
            As for `Round`.
        budget
            The most that she may lose, as an amount such as "100.00".

        Returns
        -------
        Round

        Examples
        --------
        >>> bc.markets.Round.within(bc.markets.SquaredLoss(1, 5), [3], budget=8).scale
        2.0
        """
        cents = money.cents(budget, "the budget")
        room = loss.room(loss.checked(start))
        if not cents or room <= 0:
            raise InputError("a market needs a budget above 0, and a start that could be improved")
        scale = cents / 100 / room
        while _rounded_up(scale * room) > cents:
            scale = math.nextafter(scale, 0)
        return cls(loss, start, scale)

    @property
    def hypothesis(self) -> Any:
        """The latest."""
        return self.trades[-1].hypothesis if self.trades else self.start

    @property
    def bound(self) -> int:
        """The most that the sponsor can lose in this round, apart from vouchers."""
        return _rounded_up(self.scale * self.loss.room(self.start))

    def cost(self, proposal: Any) -> int:
        """Price a change: enough that its payout is never negative, so that nothing need be collected later.

        Parameters
        ----------
        proposal
            The new hypothesis.

        Returns
        -------
        int
            The escrow, in cents.

        Examples
        --------
        >>> round = bc.markets.Round(bc.markets.SquaredLoss(1, 5), [3])
        >>> round.cost([4])
        500
        """
        return _rounded_up(self.scale * self.loss.escrow(self.hypothesis, self._checked(proposal)))

    def best_trade(self, belief: Any, budget: money.Amount) -> Any:
        """Find the proposal with the most expected profit within a budget, under squared loss or log loss.

        Parameters
        ----------
        belief
            The expected labels, or the probabilities.
        budget
            The most that it may cost, as an amount.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> round = bc.markets.Round(bc.markets.SquaredLoss(1, 5), [3])
        >>> round.best_trade([5], budget=5).round(2).tolist()
        [4.0]
        """
        if not isinstance(self.loss, SquaredLoss | LogLoss):
            raise InputError("the best trade within a budget is known only for squared loss and log loss")
        cents = money.cents(budget, "the budget")
        # A hair under, so that rounding the cost up cannot pass the budget.
        escrow = cents / 100 / self.scale * (1 - 1e-12)
        return self.loss.best_trade(self.hypothesis, belief, escrow) if cents else self.hypothesis

    def trade(self, trader: str, proposal: Any, voucher: int = 0) -> Self:
        """Replace the hypothesis.

        Parameters
        ----------
        trader
            Her name.
        proposal
            The new hypothesis.
        voucher
            The credit that she has left, in cents.

        Returns
        -------
        Round
            The round after this trade.

        Examples
        --------
        >>> round = bc.markets.Round(bc.markets.SquaredLoss(1, 5), [3])
        >>> round.trade("ann", [4]).hypothesis.tolist()
        [4.0]
        """
        cost = self.cost(proposal)
        made = Trade(trader, deepcopy(self._checked(proposal)), cost, min(cost, voucher))
        return replace(self, trades=(*self.trades, made))

    def settle(self, outcome: Any) -> "Settlement":
        """Pay each trade what it took off the loss.

        Parameters
        ----------
        outcome
            The test data.

        Returns
        -------
        Settlement

        Examples
        --------
        >>> round = bc.markets.Round(bc.markets.SquaredLoss(1, 5), [3])
        >>> round.trade("ann", [4]).settle([1]).profits
        (-500,)
        """
        self._check_length(outcome, "the outcome")
        hypotheses = self.start, *(trade.hypothesis for trade in self.trades)
        losses = tuple(self.loss(hypothesis, outcome) for hypothesis in hypotheses)
        # The running total is rounded, and not each trade, so that many small trades cannot farm the rounding.
        totals = [0]
        bound = self.bound
        for trade, loss in zip(self.trades, losses[1:], strict=True):
            total = math.floor(100 * self.scale * (losses[0] - loss) + 0.5)
            # These limits hold already in exact arithmetic. They keep a float's last digit from breaking a promise.
            totals.append(min(max(total, totals[-1] - trade.cost), bound))
        return Settlement(self.trades, losses, tuple(after - before for before, after in pairwise(totals)))

    def _checked(self, proposal: Any) -> Any:
        self._check_length(proposal, "the proposal")
        return self.loss.checked(proposal)

    def _check_length(self, vector: Any, what: str) -> None:
        if isinstance(self.loss, SquaredLoss | LogLoss) and np.shape(vector) != self.start.shape:
            raise InputError(f"{what} must have {len(self.start):,} entries, as the start has")


@dataclass(frozen=True)
class Settlement:
    """What a round's trades earned. Amounts are in cents, except in `payouts`.

    Attributes
    ----------
    trades : tuple of Trade
        In order.
    losses : tuple of float
        At the start, and after each trade.
    profits : tuple of int
        Of each trade.

    Examples
    --------
    >>> bc.markets.Round(bc.markets.SquaredLoss(1, 5), [3]).trade("ann", [4]).settle([5]).payouts
      trader  cost payout profit
    0    ann  5.00   8.00   3.00
    """

    trades: tuple[Trade, ...]
    losses: tuple[float, ...]
    profits: tuple[int, ...]

    @cached_property
    def _accounts(self) -> dict[str, tuple[int, int, int]]:
        """Each trader's cost, credit and profit."""
        sums: dict[str, tuple[int, int, int]] = defaultdict(lambda: (0, 0, 0))
        for trade, profit in zip(self.trades, self.profits, strict=True):
            cost, credit, earned = sums[trade.trader]
            sums[trade.trader] = cost + trade.cost, credit + trade.credit, earned + profit
        return dict(sums)

    @cached_property
    def forgiven(self) -> dict[str, int]:
        """The loss that each trader's voucher bore. The rest of her credit returns to the voucher, and is no cash."""
        return {name: min(credit, max(-profit, 0)) for name, (_, credit, profit) in self._accounts.items()}

    @property
    def sponsor_pays(self) -> int:
        """The traders' profits, and the losses that vouchers bore."""
        return sum(self.profits) + sum(self.forgiven.values())

    @property
    def payouts(self) -> pd.DataFrame:
        """`trader,cost,payout,profit` in cash: what she paid in, what she is to be paid, and the difference."""
        rows = []
        for name, (cost, credit, profit) in self._accounts.items():
            paid = cost - credit
            gained = profit + self.forgiven[name]
            rows.append((name, *map(money.decimal, (paid, paid + gained, gained))))
        return pd.DataFrame(rows, columns=["trader", "cost", "payout", "profit"])


def _rounded_up(amount: float) -> int:
    return max(math.ceil(100 * amount - _NOISE), 0)

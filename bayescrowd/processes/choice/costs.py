"""What a vote and an error cost. Where nobody has named an amount of money, one vote is the unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from math import isclose
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd import money
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Floats

type Priced = money.Amount | Mapping[str, money.Amount] | Sequence[str] | None
"""One amount, or amounts by name: a mapping in which "*" is the rest, or words such as "2" and "spam=20"."""
REST = "*"


@dataclass(frozen=True)
class Costs:
    """What a vote and an error cost. Where nobody has named an amount of money, one vote is the unit.

    Attributes
    ----------
    vote
        The price of a vote, fees included.
    error
        What a wrong label costs, or None while that is open.
    source
        Where the vote's pay comes from: "given", "log" or "none".
    fees
        The part of a vote's price that goes to the platform.
    currency
        The log's, where it says.
    classes
        What it costs to miss each class, where that differs between them.
    judges
        The price of each judge's vote.
    expert
        The price of an expert's answer, or None if there is no expert.

    Examples
    --------
    >>> Costs.of(None, "0.50", "20").error
    20.0
    """

    vote: float = 1.0
    error: float | None = None
    source: str = "none"
    fees: float = 0.0
    currency: str | None = None
    classes: Mapping[str, float] = field(default_factory=dict)
    judges: Mapping[str, float] = field(default_factory=dict)
    expert: float | None = None

    @classmethod
    def of(
        cls,
        log: VoteLog | None,
        vote: money.Amount | None,
        error: money.Amount | None,
        fee: money.Amount = 0,
        fee_per_vote: money.Amount = 0,
    ) -> Self:
        """Check the amounts, and add the fees.

        Parameters
        ----------
        log
            Its mean pay stands in for a missing `vote`.
        vote, error
            What a vote pays, and what a wrong label costs.
        fee
            A percentage on top of the pay.
        fee_per_vote
            A fixed fee on top of that.

        Returns
        -------
        Costs

        Examples
        --------
        >>> Costs.of(None, "0.50", "20", fee=20).vote
        0.6
        """
        error_cost = None if error is None else float(money.amount(error, "the cost of an error"))
        pay = _paid(log) if vote is None else float(money.amount(vote, "the cost of a vote"))
        percent = fee.removesuffix("%") if isinstance(fee, str) else fee
        share = float(money.amount(percent, "the fee")) / 100
        fixed = float(money.amount(fee_per_vote, "the fee"))
        if 0 < share < 0.01 and percent == fee:
            raise InputError(
                f"the fee is a percentage: for {10_000 * share:g}% give {10_000 * share:g}, not {fee}"
            )
        if pay is None:
            if share or fixed:
                raise InputError(
                    f"fees are added to a vote's pay, which the log lacks: give {option('vote_cost')}"
                )
            return cls(error=error_cost)
        if not pay + fixed:
            raise InputError("the cost of a vote must be more than 0: free votes are always worth buying")
        fees = pay * share + fixed
        source = "log" if vote is None else "given"
        return cls(pay + fees, error_cost, source, fees, log.currency if log else None)

    @property
    def stakes(self) -> tuple[float, ...]:
        """The costs of `classes`, in ordinary errors."""
        return tuple(cost / (self.error or 1) for cost in self.classes.values())

    @property
    def in_votes(self) -> bool:
        return self.source == "none"

    @property
    def stated(self) -> bool:
        """Whether any cost was named, so that the unit is known."""
        return not self.in_votes or self.error is not None

    def number(self, amount: float) -> str:
        """An amount to three digits or so, and for money never fewer than its cents.

        Parameters
        ----------
        amount
            In the unit of these costs.

        Returns
        -------
        str

        Examples
        --------
        >>> Costs.of(None, "0.05", None).number(2.5)
        '2.50'
        """
        if self.in_votes or amount >= 100:
            return f"{amount:,.0f}" if amount >= 10 else f"{amount:.2g}"
        return f"{amount:.2f}" if amount >= 0.1 or isclose(amount, round(amount, 2)) else f"{amount:.2g}"

    def text(self, amount: float) -> str:
        """An amount with its unit, where that is known.

        Parameters
        ----------
        amount
            In the unit of these costs.

        Returns
        -------
        str

        Examples
        --------
        >>> Costs().text(50)
        '50 votes'
        """
        number = self.number(amount)
        unit = ("vote" if number == "1" else "votes") if self.in_votes else self.currency
        return f"{number} {unit}" if unit else number


def fits(cost: Any, left: float) -> Any:
    """Sums of prices gather rounding error, far below a cent."""
    return cost <= left + 1e-9 + 1e-12 * abs(left)


def vote_prices(log: VoteLog, costs: Costs) -> Floats:
    """(vote,): what each of a log's votes costs."""
    judge = pd.Index(list(costs.judges), dtype="str").get_indexer(log.workers)
    prices = np.array([*costs.judges.values(), costs.vote])
    return np.asarray(prices[judge[log.source]][log.worker])


def priced(
    log: VoteLog,
    vote: money.Amount | None,
    error: Priced,
    judge: Priced,
    expert: money.Amount | None,
    fees: tuple[money.Amount, money.Amount],
) -> Costs:
    """All the costs of a choice. `fees` are the percentage and the fixed amount."""
    ordinary, classes = _errors(log.classes, _by_name(error, "the cost of an error"))
    costs = Costs.of(log, vote, ordinary, *fees)
    given = _by_name(judge, "the cost of a judge's vote")
    price = None if expert is None else float(money.amount(expert, "the cost of an expert's answer"))
    only_judges = bool(log.judge[log.worker].all())
    judges = list(log.workers[np.unique(log.source[log.judge & (log.worker_votes > 0)])])
    if given and not judges:
        raise InputError(f"the log has no judges to price: mark them with {option('judges')}")
    if only_judges and given and price is None and vote is not None:
        # The person whom that price is for has no record, so she can only be an expert.
        price = costs.vote
    priced_judges = bool(given)
    rest = given.pop(REST, None if given else costs.vote * only_judges)
    prices = dict.fromkeys(judges, rest)
    for pattern, amount in given.items():
        named = [pattern] if pattern in prices else [name for name in judges if fnmatchcase(name, pattern)]
        if not named:
            raise InputError(f"no judge is called {pattern!r}: the log has {listed(judges)}")
        prices |= dict.fromkeys(named, amount)
    if unpriced := [name for name, amount in prices.items() if amount is None]:
        raise InputError(f"{listed(unpriced)} must have a price too: add a plain {option('judge_cost')}")
    known = {name: amount or 0.0 for name, amount in prices.items()}
    if only_judges and priced_judges and costs.in_votes:
        # No person's vote is there to count in, and the dearest answer sets the scale of the errors tried.
        costs = replace(costs, vote=price or max(known.values()) or 1.0, source="given")
    return replace(costs, classes=classes, judges=known, expert=price)


def _by_name(given: Priced, what: str) -> dict[str, float]:
    if isinstance(given, Mapping):
        pairs = [(str(name), amount) for name, amount in given.items()]
    else:
        words = [] if given is None else given if isinstance(given, list | tuple) else [given]
        parts = (str(word).rpartition("=") for word in words)
        pairs = [(name if equals else REST, amount) for name, equals, amount in parts]
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"{what} is given twice")
    return {name: float(money.amount(amount, what)) for name, amount in pairs}


def _errors(classes: tuple[str, ...], given: dict[str, float]) -> tuple[float | None, dict[str, float]]:
    """The cost of an ordinary error, and that of each class unless all are the same."""
    rest = given.pop(REST, None)
    if not given:
        return rest, {}
    if strangers := [name for name in given if name not in classes]:
        raise InputError(f"the log has no class {strangers[0]!r}: its classes are {listed(classes)}")
    if rest is None and (others := [name for name in classes if name not in given]):
        raise InputError(
            f"missing {listed(others)} must have a cost too: add a plain {option('error_cost')}, "
            f"or one for {REST!r}"
        )
    costs = {name: given.get(name, rest or 0) for name in classes}
    if not (cheapest := min(costs.values())):
        raise InputError("missing a class must cost more than 0, or it would never be given as a label")
    return (cheapest, {}) if len(set(costs.values())) == 1 else (rest or cheapest, costs)


def _paid(log: VoteLog | None) -> float | None:
    if log is None or "pay" not in log.details:
        return None
    pay = log.details["pay"].mean()
    return float(pay) if np.isfinite(pay) and pay > 0 else None

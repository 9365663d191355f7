"""A market as it stands."""

from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any

import pandas as pd

from bayescrowd import money
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.markets.book import Book, MarketTerms
from bayescrowd.markets.mechanism import Settlement, Trade
from bayescrowd.markets.vectors import exact_table
from bayescrowd.messages.caveats import Caveat

_TRADES = ["number", "round", "trader", "time", "cost", "credit", "loss", "profit"]


@dataclass(frozen=True)
class RoundStatus:
    number: int
    state: str
    """One of open, settled and cancelled."""
    scale: float
    bound: int
    trades: tuple[Trade, ...]
    """Without their hypotheses."""
    settlement: Settlement | None

    @property
    def warnings(self) -> tuple[Caveat, ...]:
        losses = self.settlement.losses if self.settlement else ()
        if not losses or min(losses) == losses[-1]:
            return ()
        when = f"after trade {best}" if (best := losses.index(min(losses))) else "at the start"
        message = (
            f"Round {self.number} did not end on its best hypothesis: the loss was {min(losses):,.6g} {when}, and "
            "later trades made it worse."
        )
        return (Caveat("last-not-best", message),)

    def summary(self) -> dict[str, Any]:
        losses = self.settlement.losses if self.settlement else ()
        return {
            "round": self.number,
            "state": self.state,
            "scale": self.scale,
            "bound": money.decimal(self.bound),
            "trades": len(self.trades),
            "start_loss": losses[0] if losses else None,
            "final_loss": losses[-1] if losses else None,
            "sponsor_paid": money.decimal(self.settlement.sponsor_pays) if self.settlement else None,
        }


@dataclass(frozen=True)
class Status(Result):
    """A market as it stands.

    Attributes
    ----------
    terms
        The `loss`, `keys`, `scale`, `budget` and `rounds` that it was opened with.
    version : int
        Goes up whenever a price may have changed.
    start, hypothesis : pandas.Series
        The first and the latest values, by key.
    rounds
        Each round's `state`, `scale`, `bound` and `settlement`.
    trades : pandas.DataFrame
        `number`, `round`, `trader`, `time`, `cost`, `credit`, `loss` and `profit`.
    vouchers : decimal.Decimal
        What vouchers can still cost the sponsor.
    warnings : tuple of Caveat
        The rounds that did not end on their best hypothesis.

    Examples
    --------
    >>> status = bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3}).status()
    >>> status.bound, status.sponsor_paid
    (Decimal('4.00'), Decimal('0.00'))
    """

    terms: MarketTerms
    version: int
    start: pd.Series
    hypothesis: pd.Series
    rounds: tuple[RoundStatus, ...]
    trades: pd.DataFrame
    vouchers: Decimal

    @property
    def open_round(self) -> RoundStatus | None:
        return self.rounds[-1] if self.rounds[-1].state == "open" else None

    @property
    def sponsor_paid(self) -> Decimal:
        return money.decimal(sum(round.settlement.sponsor_pays for round in self.rounds if round.settlement))

    @property
    def bound(self) -> Decimal:
        """The most that the sponsor can lose in the open round, vouchers included."""
        return money.decimal(self.open_round.bound) + self.vouchers if self.open_round else money.decimal(0)

    @property
    def escrow(self) -> Decimal:
        """The cash that traders have paid in for the open round."""
        trades = self.open_round.trades if self.open_round else ()
        return money.decimal(sum(trade.cost - trade.credit for trade in trades))

    @property
    def warnings(self) -> tuple[Caveat, ...]:
        return tuple(warning for round in self.rounds for warning in round.warnings)

    def files(self) -> Files:
        payouts = {
            f"payouts-{round.number}.csv": round.settlement.payouts
            for round in self.rounds
            if round.settlement
        }
        return {"hypothesis.csv": exact_table(self.hypothesis), "trades.csv": self.trades, **payouts}

    def summary(self) -> dict[str, Any]:
        return {
            "loss": self.terms.loss_name,
            **asdict(self.terms.loss),
            "keys": len(self.hypothesis),
            "open": self.open_round is not None,
            "version": self.version,
            "budget": None if self.terms.budget is None else money.decimal(self.terms.budget),
            "bound": self.bound,
            "escrow": self.escrow,
            "vouchers": self.vouchers,
            "sponsor_paid": self.sponsor_paid,
            "rounds": [round.summary() for round in self.rounds],
            "warnings": list(self.warnings),
        }


def read_status(book: Book) -> Status:
    rounds = book.rows("SELECT number, state, scale, bound, loss FROM rounds ORDER BY number")
    trades = pd.DataFrame(
        book.rows(f"SELECT {', '.join(_TRADES)} FROM trades ORDER BY number"), columns=_TRADES
    )
    for name in ("cost", "credit", "profit"):
        trades[name] = [None if pd.isna(cents) else money.decimal(cents) for cents in trades[name]]
    return Status(
        book.terms,
        book.version,
        start=pd.Series(book.start(1), book.terms.keys),
        hypothesis=pd.Series(book.hypothesis(), book.terms.keys),
        rounds=tuple(_round(book, *row) for row in rounds),
        trades=trades,
        vouchers=money.decimal(sum(left for (left,) in book.rows("SELECT cents - spent FROM vouchers"))),
    )


def _round(book: Book, number: int, state: str, scale: float, bound: int, loss: float) -> RoundStatus:
    rows = book.rows(
        "SELECT trader, cost, credit, loss, profit FROM trades WHERE round = ? ORDER BY number", number
    )
    trades = tuple(Trade(trader, None, cost, credit) for trader, cost, credit, *_ in rows)
    losses = (loss, *(after for *_, after, _ in rows)) if state == "settled" else ()
    settlement = Settlement(trades, losses, tuple(profit for *_, profit in rows))
    return RoundStatus(number, state, scale, bound, trades, None if state == "open" else settlement)

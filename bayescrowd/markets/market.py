"""A market in a folder: quotes, trades, vouchers and rounds."""

import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from bayescrowd import money
from bayescrowd.files import sources
from bayescrowd.files.storage import Beside, write_file
from bayescrowd.markets.book import Book, MarketTerms, create, opened
from bayescrowd.markets.losses import LogLoss, SquaredLoss, frequencies
from bayescrowd.markets.mechanism import Round, Settlement
from bayescrowd.markets.status import Status, read_status
from bayescrowd.markets.vectors import Source, Vector, exact_table, read_vector
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Floats

MANY_KEYS = 10


@dataclass(frozen=True)
class Quote:
    """The price of a proposal.

    Attributes
    ----------
    version : int
        That of the hypothesis which it was priced against.
    proposal : pandas.Series
        The whole new hypothesis, by key.
    cost, most_profit : decimal.Decimal
        The most that the trade can lose, and gain.
    credit : decimal.Decimal
        The part of the cost that a voucher met, once it is traded.

    Examples
    --------
    >>> bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3}).quote({"a": 4}).cost
    Decimal('5.00')
    """

    version: int
    proposal: pd.Series
    cost: Decimal
    most_profit: Decimal
    credit: Decimal


@dataclass(frozen=True)
class Market:
    """A market in a folder. Several processes may use it at once.

    A vector is a `key,value` table or its file, a series or a dict.

    Parameters
    ----------
    folder
        That of a market which was opened before.

    Examples
    --------
    >>> market = bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3, "b": 3})
    >>> market.voucher("ann", 2)
    >>> market.trade(market.quote({"a": 4}), "ann").credit
    Decimal('2.00')
    >>> market.settle({"a": 5, "b": 1}).profits
    (300,)
    """

    folder: str | Path

    @classmethod
    def open(
        cls,
        folder: str | Path,
        loss: SquaredLoss | LogLoss,
        start: Source,
        *,
        scale: float | None = None,
        budget: money.Amount | None = None,
        rounds: int | None = None,
    ) -> Self:
        """Start a market.

        Parameters
        ----------
        folder
            Where to keep it.
        loss
            Squared loss or log loss.
        start
            The first hypothesis, which names the keys.
        scale
            Money for a unit of loss; by default 1.
        budget
            In place of a scale, the most that the sponsor may lose over all the rounds.
        rounds
            Close after this many; by default after one with a budget, and never without.

        Returns
        -------
        Market

        Examples
        --------
        >>> market = bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3})
        >>> market.hypothesis.to_dict()
        {'a': 3.0}
        """
        if not isinstance(loss, SquaredLoss | LogLoss):
            raise InputError("a stored market takes squared loss or log loss; `Round` takes any other")
        if scale is not None and budget is not None:
            raise InputError(
                f"give {option('scale')} or {option('budget')}, not both: the budget sets the scale"
            )
        if rounds is not None and rounds < 1:
            raise InputError(f"{option('rounds')} must be 1 or more, not {rounds}")
        vector = read_vector(start, "the start")
        with vector.blamed(vector.keys):
            values = loss.checked(vector.values)
        cents = None if budget is None else money.cents(budget, option("budget"))
        terms = MarketTerms(
            loss, vector.keys, 1.0 if scale is None else scale, cents, rounds or (1 if cents else None)
        )
        create(Path(folder), terms, terms.round(values))
        return cls(folder)

    @property
    def hypothesis(self) -> pd.Series:
        """The latest values, by key."""
        with opened(Path(self.folder)) as book:
            return pd.Series(book.hypothesis(), book.terms.keys)

    @sources.guarded("market quote")
    def quote(
        self, proposal: Source, *, budget: money.Amount | None = None, out: str | Path | None = None
    ) -> Quote:
        """Price a proposal. The market remembers the quote, and refuses the trade if the hypothesis changes first.

        Parameters
        ----------
        proposal
            New values. Keys that it leaves out keep theirs.
        budget
            Take the proposal as a belief, and price the best trade that costs no more than this.
        out
            A file for the proposal that was priced.

        Returns
        -------
        Quote

        Examples
        --------
        >>> market = bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3})
        >>> market.quote({"a": 5}, budget=5).proposal.round(2).to_dict()
        {'a': 4.0}
        """
        vector = read_vector(proposal, "the proposal")
        with opened(Path(self.folder)) as book:
            quote = _quote(book, vector, budget)
            whole = Vector(vector.name, book.terms.keys, quote.proposal.to_numpy())
            book.add_quotes([vector.fingerprint(), whole.fingerprint()])
            if out:
                write_file(out, exact_table(quote.proposal))
            return quote

    def trade(
        self,
        proposal: Source | Quote,
        trader: str,
        *,
        budget: money.Amount | None = None,
        against: int | None = None,
    ) -> Quote:
        """Replace the hypothesis.

        Parameters
        ----------
        proposal, budget
            As for `quote`. A `Quote` is traded as it was priced.
        trader
            Her name, in any letter case.
        against
            Refuse unless this version still stands; by default that of the proposal's latest quote.

        Returns
        -------
        Quote
            What was traded.

        Examples
        --------
        >>> market = bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3})
        >>> market.trade({"a": 4}, "ann").cost
        Decimal('5.00')
        """
        if isinstance(proposal, Quote):
            proposal, against = proposal.proposal, proposal.version
        vector = read_vector(proposal, "the proposal")
        with opened(Path(self.folder)) as book:
            name = book.trader(_name(trader))
            quote = _quote(book, vector, budget, book.credit(name))
            quoted = book.quoted(vector.fingerprint()) if against is None else against
            if quoted not in (None, book.version):
                raise InputError(
                    f"this trade was quoted against an outdated hypothesis: version {quoted}, where the market "
                    f"is now at {book.version}. Nothing was traded; quote it again"
                )
            if np.array_equal(quote.proposal, book.hypothesis()):
                raise InputError(
                    f"{vector.name} would not change the hypothesis, so there is nothing to trade"
                )
            book.add_trade(
                book.standing().trade(name, quote.proposal.to_numpy(), book.credit(name)).trades[-1]
            )
            return quote

    def voucher(self, trader: str, amount: money.Amount) -> None:
        """Give a trader credit towards her costs. It adds at most its amount to the sponsor's loss.

        Parameters
        ----------
        trader
            Her name. Each trader gets one voucher.
        amount
            Its face value.

        Examples
        --------
        >>> market = bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3})
        >>> market.voucher("ann", 2)
        >>> market.status().bound
        Decimal('6.00')
        """
        if not (cents := money.cents(amount, option("amount"))):
            raise InputError("a voucher's amount must be above 0")
        with opened(Path(self.folder)) as book:
            book.check_open()
            book.add_voucher(book.trader(_name(trader)), cents)

    @sources.guarded("market settle")
    def settle(
        self, test: Source, *, out: str | Path | None = None, partial: bool = False, fresh: bool = False
    ) -> Settlement:
        """Settle the open round's trades, and carry the hypothesis into the next round.

        Parameters
        ----------
        test
            The labels under squared loss, and counts or frequencies under log loss.
        out
            A file for the payouts.
        partial
            Allow labels for only some keys.
        fresh
            Values that were seen before are new observations.

        Returns
        -------
        Settlement

        Examples
        --------
        >>> market = bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3})
        >>> _ = market.trade({"a": 4}, "ann")
        >>> market.settle({"a": 5}).profits
        (300,)
        """
        vector = read_vector(test, "the test data")
        with opened(Path(self.folder)) as book:
            round = book.whole_round()
            number = book.round
            terms = book.terms
            outcome = vector.over(terms.keys, np.nan if isinstance(terms.loss, SquaredLoss) else 0.0)
            with vector.blamed(terms.keys):
                settlement = round.settle(outcome)
                if not fresh:
                    _refuse_revealed(book, outcome)
                    _refuse_proposals(round, outcome)
                if not partial:
                    _refuse_gaps(book, outcome)
            book.end(settlement, outcome)
            if number != terms.rounds:
                book.begin(terms.round(round.hypothesis))
            return _written(settlement, out)

    @sources.guarded("market close")
    def close(self, *, out: str | Path | None = None) -> Settlement:
        """End the market without test data. The open round's trades are undone, and their costs are paid back.

        Parameters
        ----------
        out
            A file for the refunds, which is needed if there are open trades.

        Returns
        -------
        Settlement

        Examples
        --------
        >>> market = bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3})
        >>> _ = market.trade({"a": 4}, "ann")
        >>> market.close(out="refunds.csv").profits
        (0,)
        """
        with opened(Path(self.folder)) as book:
            trades = book.whole_round().trades
            if trades and not out:
                raise InputError(
                    f"there are open trades: settle them, or give {option('out')} for a table of their refunds"
                )
            refunds = Settlement(trades, (), (0,) * len(trades))
            book.end(refunds, None)
            return _written(refunds, out)

    def status(self) -> Status:
        """Read where the market stands.

        Returns
        -------
        Status

        Examples
        --------
        >>> market = bc.markets.Market.open("films", bc.markets.SquaredLoss(1, 5), {"a": 3})
        >>> market.status().open_round.number
        1
        """
        with opened(Path(self.folder)) as book:
            return read_status(book)


def _written(settlement: Settlement, out: str | Path | None) -> Settlement:
    """Called before the commit, so that a round stays open if its payouts cannot be written."""
    if out:
        # Each settlement is final, so the last one's payouts are no earlier version of these.
        write_file(out, Beside(settlement.payouts))
    return settlement


def _quote(book: Book, vector: Vector, budget: money.Amount | None, voucher: int = 0) -> Quote:
    round = book.standing()
    keys = book.terms.keys
    values = vector.over(keys, round.hypothesis)
    most = None if budget is None else money.decimal(money.cents(budget, option("budget")))
    with vector.blamed(keys):
        moved = round.trade("", values if most is None else round.best_trade(values, most), voucher)
    trade = moved.trades[-1]
    # The most that a change can gain is the most that undoing it can lose.
    amounts = trade.cost, moved.cost(round.hypothesis), trade.credit
    return Quote(book.version, pd.Series(trade.hypothesis, keys), *map(money.decimal, amounts))


def _name(trader: str) -> str:
    name = unicodedata.normalize("NFC", trader.strip())
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise InputError(f"a trader's name must be one line of 1 to 100 characters, not {listed([trader])}")
    return name


def _refuse_revealed(book: Book, outcome: Floats) -> None:
    """Profits give the test data away, so whoever traded afterwards would be paid for what all can know."""
    for number, earlier in book.outcomes().items():
        if isinstance(book.terms.loss, SquaredLoss):
            same = np.isclose(outcome, earlier, rtol=1e-9, atol=0)
        else:
            same = np.full(len(outcome), np.allclose(frequencies(outcome), frequencies(earlier), atol=1e-6))
        if same.any():
            raise InputError(
                f"the values of {listed(np.array(book.terms.keys)[same], 3)} settled round {number} already, and "
                f"the same test data cannot settle twice. If they are new observations, add {option('fresh', True)}"
            )


def _refuse_proposals(round: Round, outcome: Floats) -> None:
    """Nobody predicts many values exactly, so this is the wrong file or a leak, and a settlement is final."""
    for trade in round.trades:
        if len(outcome) >= MANY_KEYS and np.array_equal(trade.hypothesis, outcome):
            raise InputError(
                f"these are the very values that {listed([trade.trader])} traded. "
                f"If they are right, add {option('fresh', True)}"
            )


def _refuse_gaps(book: Book, outcome: Floats) -> None:
    """A settlement is final, so a file that was cut short must not pass for one part of the test data."""
    missing = np.isnan([outcome, *book.outcomes().values()]).all(axis=0)
    if missing.any() and book.round >= (book.terms.rounds or 0):
        raise InputError(
            f"there is no value for {listed(np.array(book.terms.keys)[missing], 3)}. "
            f"To settle this round on the other keys alone, add {option('partial', True)}"
        )

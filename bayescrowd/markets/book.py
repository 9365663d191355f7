"""A market's SQLite file. Each use of it is one transaction, so a trade happens whole or not at all."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bayescrowd import money
from bayescrowd.files import database
from bayescrowd.files.payees import check_payees, person
from bayescrowd.markets.losses import LogLoss, SquaredLoss
from bayescrowd.markets.mechanism import Round, Settlement, Trade
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats

FILE = "market.sqlite"

_LAYOUT = database.Layout(
    "a market",
    b"bcMK",
    1,
    (
        "CREATE TABLE market (terms TEXT NOT NULL, version INTEGER NOT NULL)",
        """CREATE TABLE rounds (number INTEGER PRIMARY KEY, state TEXT NOT NULL, scale REAL NOT NULL,
           bound INTEGER NOT NULL, loss REAL, start BLOB NOT NULL, outcome BLOB)""",
        """CREATE TABLE trades (number INTEGER PRIMARY KEY, round INTEGER NOT NULL, trader TEXT NOT NULL, time TEXT,
           cost INTEGER NOT NULL, credit INTEGER NOT NULL, loss REAL, profit INTEGER, hypothesis BLOB NOT NULL)""",
        "CREATE TABLE vouchers (trader TEXT PRIMARY KEY, cents INTEGER NOT NULL, spent INTEGER NOT NULL)",
        "CREATE TABLE quotes (fingerprint TEXT PRIMARY KEY, version INTEGER NOT NULL)",
    ),
    "open a new market from the hypothesis.csv of the last status, and refund the open trades in its trades.csv",
)


@dataclass(frozen=True)
class MarketTerms:
    """What the sponsor fixes when she opens a market."""

    loss: SquaredLoss | LogLoss
    keys: list[str]
    scale: float
    budget: int | None
    """In cents, for all the rounds together. It takes the place of the scale."""
    rounds: int | None

    @property
    def loss_name(self) -> str:
        return "squared" if isinstance(self.loss, SquaredLoss) else "log"

    def round(self, start: Floats) -> Round:
        if self.budget is None:
            return Round(self.loss, start, self.scale)
        return Round.within(self.loss, start, money.decimal(self.budget // (self.rounds or 1)))


@contextmanager
def opened(folder: Path) -> Iterator["Book"]:
    if not (folder / FILE).is_file():
        raise InputError(f"{folder} holds no market: start one with `bayescrowd market open`")
    with database.opened(folder / FILE, _LAYOUT) as connection, database.transaction(connection):
        if not connection.execute("SELECT 1 FROM market").fetchone():
            raise InputError(
                f"the market in {folder} was never opened in full: run `bayescrowd market open` again"
            )
        yield Book(connection)


def create(folder: Path, terms: MarketTerms, first: Round) -> None:
    with database.opened(folder / FILE, _LAYOUT) as connection, database.transaction(connection):
        if connection.execute("SELECT 1 FROM market").fetchone():
            raise InputError(f"{folder} holds a market already: choose another folder")
        document = vars(terms) | {"loss": {"name": terms.loss_name, **asdict(terms.loss)}}
        connection.execute("INSERT INTO market VALUES (?, 0)", [json.dumps(document, default=float)])
        Book(connection).begin(first)


class Book:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def rows(self, query: str, *values: object) -> list[Any]:
        return self._run(query, values).fetchall()

    @cached_property
    def terms(self) -> MarketTerms:
        document = json.loads(self._one("SELECT terms FROM market"))
        loss = SquaredLoss if document["loss"]["name"] == "squared" else LogLoss
        return MarketTerms(**document | {"loss": msgspec.convert(document["loss"], loss)})

    @property
    def version(self) -> int:
        """Goes up with each trade and each round: whenever a price may have changed."""
        return int(self._one("SELECT version FROM market"))

    @property
    def round(self) -> int:
        """The number of the open round."""
        self.check_open()
        return int(self._one("SELECT max(number) FROM rounds"))

    def check_open(self) -> None:
        if not self.rows("SELECT 1 FROM rounds WHERE state = 'open'"):
            raise InputError(
                "this market is closed, and cannot trade or settle again: see `bayescrowd market status`"
            )

    def start(self, round: int) -> Floats:
        return _vector(self._one("SELECT start FROM rounds WHERE number = ?", round))

    def hypothesis(self) -> Floats:
        """The latest. The trades of a round that was cancelled do not count."""
        [(number, state)] = self.rows("SELECT number, state FROM rounds ORDER BY number DESC LIMIT 1")
        last = self._one("SELECT hypothesis FROM trades WHERE round = ? ORDER BY number DESC LIMIT 1", number)
        return self.start(number) if last is None or state == "cancelled" else _vector(last)

    def standing(self) -> Round:
        """The open round as if it began now, which is all that a price depends on."""
        return Round(self.terms.loss, self.hypothesis(), self._scale())

    def whole_round(self) -> Round:
        query = "SELECT trader, hypothesis, cost, credit FROM trades WHERE round = ? ORDER BY number"
        trades = tuple(
            Trade(name, _vector(blob), *rest) for name, blob, *rest in self.rows(query, self.round)
        )
        return Round(self.terms.loss, self.start(self.round), self._scale(), trades)

    def outcomes(self) -> dict[int, Floats]:
        rows = self.rows("SELECT number, outcome FROM rounds WHERE state = 'settled'")
        return {number: _vector(blob) for number, blob in rows}

    def quoted(self, fingerprint: str) -> int | None:
        version: int | None = self._one("SELECT version FROM quotes WHERE fingerprint = ?", fingerprint)
        return version

    def trader(self, name: str) -> str:
        """The name as this market first met it, whatever its letter case now."""
        known = [
            trader for (trader,) in self.rows("SELECT trader FROM vouchers UNION SELECT trader FROM trades")
        ]
        if alike := [trader for trader in known if person(trader) == person(name)]:
            return name if name in alike else str(alike[0])
        check_payees([name], "the trader")
        return name

    def credit(self, trader: str) -> int:
        """What is left of a trader's voucher, and not at stake."""
        left = self._one("SELECT cents - spent FROM vouchers WHERE trader = ?", trader) or 0
        staked = self._one(
            "SELECT sum(credit) FROM trades WHERE trader = ? AND round = ?", trader, self.round
        )
        return int(left - (staked or 0))

    def begin(self, round: Round) -> None:
        values = round.scale, round.bound, _blob(round.start)
        self._run("INSERT INTO rounds (state, scale, bound, start) VALUES ('open', ?, ?, ?)", values)
        self._run("UPDATE market SET version = version + 1")

    def add_quotes(self, fingerprints: Sequence[str]) -> None:
        for fingerprint in fingerprints:
            self._run("INSERT OR REPLACE INTO quotes VALUES (?, ?)", (fingerprint, self.version))

    def add_trade(self, trade: Trade) -> None:
        values = self.round, trade.trader, database.now(), trade.cost, trade.credit, _blob(trade.hypothesis)
        self._run("INSERT INTO trades VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL, ?)", values)
        self._run("UPDATE market SET version = version + 1")

    def add_voucher(self, trader: str, cents: int) -> None:
        if not self._run("INSERT OR IGNORE INTO vouchers VALUES (?, ?, 0)", (trader, cents)).rowcount:
            raise InputError(f"{trader!r} has had a voucher already, and each trader gets one")

    def end(self, settlement: Settlement, outcome: Floats | None) -> None:
        """End the open round. Without an outcome it is cancelled."""
        round = self.round
        losses = settlement.losses or [None] * (len(settlement.trades) + 1)
        numbers = self.rows("SELECT number FROM trades WHERE round = ? ORDER BY number", round)
        for (number,), loss, profit in zip(numbers, losses[1:], settlement.profits, strict=True):
            self._run("UPDATE trades SET loss = ?, profit = ? WHERE number = ?", (loss, profit, number))
        for trader, cents in settlement.forgiven.items():
            self._run("UPDATE vouchers SET spent = spent + ? WHERE trader = ?", (cents, trader))
        state, blob = ("cancelled", None) if outcome is None else ("settled", _blob(outcome))
        self._run(
            "UPDATE rounds SET state = ?, loss = ?, outcome = ? WHERE number = ?",
            (state, losses[0], blob, round),
        )

    def _scale(self) -> float:
        return float(self._one("SELECT scale FROM rounds WHERE number = ?", self.round))

    def _one(self, query: str, *values: object) -> Any:
        return next((row[0] for row in self.rows(query, *values)), None)


def _blob(values: Floats) -> bytes:
    return values.astype("<f8").tobytes()


def _vector(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f8").astype(float)

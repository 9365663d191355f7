"""The ledger: what is due on each study, and every payment that was or may have been made."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal

import platformdirs

from bayescrowd.files import database
from bayescrowd.payments.payouts import Payee, Payouts

type State = Literal["unknown", "sent", "exported", "paid", "zero", "not-paid", "unrelated"]

# States that wait for a bonus to show on the study.
OPEN = ("unknown", "sent", "exported")

_LAYOUT = database.Layout(
    "a ledger",
    b"bcPL",
    1,
    (
        "CREATE TABLE studies (study TEXT PRIMARY KEY, currency TEXT NOT NULL)",
        "CREATE TABLE names (study TEXT, name TEXT, participant TEXT NOT NULL, PRIMARY KEY (study, name))",
        "CREATE TABLE dues (study TEXT, round TEXT, worker TEXT, participant TEXT, cents INTEGER NOT NULL)",
        """CREATE TABLE payments (number INTEGER PRIMARY KEY, study TEXT, round TEXT, worker TEXT,
           participant TEXT, cents INTEGER NOT NULL, cost INTEGER NOT NULL, state TEXT NOT NULL,
           reference TEXT, time TEXT, note TEXT)""",
    ),
    "move it away, wait an hour for payments to show, and pay with PROLIFIC_TOKEN set: bonuses on the study can "
    "then be acknowledged as counted",
)


@dataclass(frozen=True)
class Payment:
    number: int
    round: str
    worker: str
    participant: str
    cents: int
    cost: int
    """With its share of the fees and VAT, where those are known."""
    state: State
    reference: str
    """Prolific's id of the bulk payment, or the exported file."""
    time: str
    note: str

    @property
    def counts(self) -> bool:
        """Whether it must be taken as made, so that its amount is not sent again."""
        return self.state in (*OPEN, "paid")


@dataclass(frozen=True)
class Account:
    """All that the ledger holds about one study. The round without a name is ""."""

    study: str
    currency: str | None
    names: Mapping[str, str]
    dues: Mapping[str, tuple[Payee, ...]]
    payments: tuple[Payment, ...]

    def made(self, round: str) -> list[Payment]:
        return [payment for payment in self.payments if payment.counts and payment.round == round]

    def covered(self, round: str) -> Counter[str]:
        cents = Counter[str]()
        for payment in self.made(round):
            cents[payment.participant] += payment.cents
        return cents

    def begun(self) -> set[str]:
        """The rounds in which money has or may have moved."""
        return {payment.round for payment in self.payments if payment.counts}


def default_ledger() -> Path:
    """The ledger that is used when none is named.

    There is one for each user, so that payouts are recognised whichever folder or file they come from.

    Returns
    -------
    pathlib.Path
        `BAYESCROWD_LEDGER`, or else a file in the user's data folder.

    Examples
    --------
    >>> bc.payments.default_ledger().name
    'ledger.sqlite'
    """
    chosen = os.environ.get("BAYESCROWD_LEDGER")
    return Path(chosen) if chosen else platformdirs.user_data_path("bayescrowd", False) / "ledger.sqlite"


@contextmanager
def opened(path: str | Path | None, *, create: bool) -> Iterator["Ledger"]:
    """The ledger, closed to every other run until the block ends."""
    file = Path(path or default_ledger()).expanduser().absolute()
    with database.opened(file if create or file.exists() else None, _LAYOUT, alone=True) as connection:
        yield Ledger(file, connection)


@dataclass(frozen=True)
class Ledger:
    """Changes are made inside `transaction`. Studies are kept in lower case, as Prolific's ids are hexadecimal."""

    path: Path
    _database: sqlite3.Connection

    def transaction(self) -> AbstractContextManager[None]:
        return database.transaction(self._database)

    def studies(self) -> list[str]:
        return [study for (study,) in self._database.execute("SELECT study FROM studies ORDER BY rowid")]

    def account(self, study: str) -> Account:
        def rows(columns: str, table: str) -> sqlite3.Cursor:
            query = f"SELECT {columns} FROM {table} WHERE study = ? ORDER BY rowid"
            return self._database.execute(query, [study.lower()])

        # An export made without a token may have named someone by her submission.
        names: dict[str, str] = dict(rows("name, participant", "names"))
        dues: dict[str, list[Payee]] = {}
        for round, worker, name, cents in rows("round, worker, participant, cents", "dues"):
            dues.setdefault(round, []).append(Payee(worker, names.get(name.lower(), name), cents))
        columns = "number, round, worker, participant, cents, cost, state, reference, time, note"
        payments = tuple(
            Payment(number, round, worker, names.get(name.lower(), name), *rest)
            for number, round, worker, name, *rest in rows(columns, "payments")
        )
        currency = next((code for (code,) in rows("currency", "studies")), None)
        return Account(study, currency, names, {round: tuple(due) for round, due in dues.items()}, payments)

    def learn(self, study: str, names: Mapping[str, str]) -> None:
        rows = [(study.lower(), *pair) for pair in names.items()]
        self._database.executemany("INSERT OR REPLACE INTO names VALUES (?, ?, ?)", rows)

    def owe(self, study: str, round: str, payouts: Payouts) -> None:
        key = study.lower()
        self._database.execute("INSERT OR REPLACE INTO studies VALUES (?, ?)", (key, payouts.currency))
        self._database.execute("DELETE FROM dues WHERE study = ? AND round = ?", (key, round))
        rows = [(key, round, payee.worker, payee.participant, payee.cents) for payee in payouts.payees]
        self._database.executemany("INSERT INTO dues VALUES (?, ?, ?, ?, ?)", rows)

    def enter(
        self,
        study: str,
        round: str,
        payees: Sequence[Payee],
        state: State,
        *,
        total: int | None = None,
        reference: str = "",
        note: str = "",
    ) -> list[int]:
        """Add a payment for each payee, and give their numbers. `total` is what they cost together."""
        costs = _costs([payee.cents for payee in payees], total)
        rest = (state, reference, database.now(), note)
        rows = (
            (study.lower(), round, *astuple(payee), cost, *rest)
            for payee, cost in zip(payees, costs, strict=True)
        )
        query = "INSERT INTO payments VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return [self._database.execute(query, row).lastrowid or 0 for row in rows]

    def mark(self, numbers: Iterable[int], state: State, note: str = "") -> None:
        rows = [(state, note, number) for number in numbers]
        self._database.executemany("UPDATE payments SET state = ?, note = ? WHERE number = ?", rows)

    def strike(self, numbers: Iterable[int]) -> None:
        """Remove payments that are certain not to have been made."""
        self._database.executemany("DELETE FROM payments WHERE number = ?", [(number,) for number in numbers])


def _costs(amounts: list[int], total: int | None) -> Iterator[int]:
    """Whole cents in proportion to the amounts, which add up to the total."""
    whole = sum(amounts)
    before = 0
    for cents in amounts:
        yield cents if total is None else total * (before + cents) // whole - total * before // whole
        before += cents

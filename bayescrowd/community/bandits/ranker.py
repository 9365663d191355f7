"""A live ranker: which contribution to show next, given the votes so far."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import pandas as pd

from bayescrowd.community.bandits.rules import LOT, Rule
from bayescrowd.files import database
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Ints

_LAYOUT = database.Layout(
    "a ranker",
    b"bcRK",
    1,
    (
        "CREATE TABLE ranker (rule TEXT NOT NULL, generator TEXT NOT NULL)",
        """CREATE TABLE contributions (name TEXT PRIMARY KEY, views INTEGER NOT NULL, upvotes INTEGER NOT NULL,
           awaited INTEGER NOT NULL, ticket REAL NOT NULL, lot REAL NOT NULL)""",
    ),
    "move it away and start a new ranker, to which old votes can be given again",
)
# `awaited` counts views with no vote yet. The lowest tickets are explored, and lots break ties.
_STATE = np.dtype([("views", "i8"), ("upvotes", "i8"), ("awaited", "i8"), ("ticket", "f8"), ("lot", "f8")])


class Ranker:
    """Chooses what each viewer of a live site sees.

    A view counts as soon as it is handed out, and as one without an upvote until its vote comes. So votes
    may come late or never.

    Parameters
    ----------
    rule
        How to choose.
    contributions
        The names of any so far.
    seed
        By default none, so that nobody can foresee which contributions ucb-mod will explore.

    Examples
    --------
    >>> from bayescrowd.community import Ranker, Rule
    >>> Ranker(Rule("ucb", viewers=100), ["first"]).save("ranker.sqlite")
    >>> with Ranker.kept("ranker.sqlite") as ranker:
    ...     ranker.vote(ranker.next()[0], up=True)
    ...     ranker.add("second")
    >>> Ranker.load("ranker.sqlite").standings
      contribution  views  upvotes  explored
    0        first      1        1      True
    1       second      0        0      True
    """

    def __init__(self, rule: Rule, contributions: Iterable[str] = (), seed: int | None = None) -> None:
        self.rule = rule
        self._rng = np.random.default_rng(seed)
        self._places: dict[str, int] = {}
        self._names: list[str] = []
        self._state = np.zeros(0, _STATE)
        self.add(*contributions)

    def add(self, *contributions: str) -> None:
        """Add contributions. Under ucb-mod each has the same chance as any other, so it may displace one.

        Parameters
        ----------
        *contributions
            Their names.

        Examples
        --------
        >>> ranker = bc.community.Ranker(bc.community.Rule("ucb", viewers=100), ["first"])
        >>> ranker.add("second", "third")
        >>> len(ranker.standings)
        3
        """
        if not all(isinstance(name, str) and name.strip() and name.isprintable() for name in contributions):
            raise InputError("a contribution's name must be one line of text, and not empty")
        if taken := [
            name for name, count in Counter(contributions).items() if count > 1 or name in self._places
        ]:
            raise InputError(f"each contribution can be added only once: {listed(taken)}")
        new = np.zeros(len(contributions), _STATE)
        new["ticket"], new["lot"] = self._rng.random((2, len(new)))
        self._extend(contributions, new)

    def next(self) -> list[str]:
        """Choose what one viewer sees, and count the views.

        Returns
        -------
        list of str
            One name for each slot, as far as there are enough, best first.

        Examples
        --------
        >>> ranker = bc.community.Ranker(bc.community.Rule("ucb", viewers=100), ["first"])
        >>> ranker.next()
        ['first']
        """
        state = self._state
        explored = self._explored
        scores = self.rule.scores(state["views"][explored], state["upvotes"][explored], self._rng)
        chosen = explored[np.argsort(-scores - LOT * state["lot"][explored])[: self.rule.slots]]
        state["views"][chosen] += 1
        state["awaited"][chosen] += 1
        state["lot"][chosen] = self._rng.random(len(chosen))
        return [self._names[place] for place in chosen]

    def vote(self, contribution: str, up: bool) -> None:
        """Record a vote. One that answers no view handed out here, such as an old one, counts as a view too.

        Parameters
        ----------
        contribution
            Its name.
        up
            Whether it is an upvote.

        Examples
        --------
        >>> ranker = bc.community.Ranker(bc.community.Rule("ucb", viewers=100), ["first"])
        >>> ranker.vote("first", up=True)
        >>> ranker.standings["upvotes"].tolist()
        [1]
        """
        if contribution not in self._places:
            raise InputError(f"there is no contribution {contribution!r}: add it first")
        if up not in (True, False):
            raise InputError(f"a vote is True for up or False for down, not {up!r}")
        state = self._state[self._places[contribution]]
        if state["awaited"]:
            state["awaited"] -= 1
        else:
            state["views"] += 1
        state["upvotes"] += bool(up)

    @property
    def standings(self) -> pd.DataFrame:
        """`contribution,views,upvotes,explored`, the most viewed first."""
        counts = {name: self._state[name] for name in ("views", "upvotes")}
        table = pd.DataFrame({"contribution": self._names, **counts})
        table["explored"] = table.index.isin(self._explored)
        return table.sort_values("views", ascending=False, kind="stable", ignore_index=True)

    def save(self, path: str | Path, *, replace: bool = True) -> None:
        """Write the ranker's whole state.

        Parameters
        ----------
        path
            A SQLite file.
        replace
            Whether a ranker that is already there may be replaced.

        Examples
        --------
        >>> ranker = bc.community.Ranker(bc.community.Rule("ucb", viewers=100), ["first"])
        >>> ranker.save("ranker.sqlite")
        """
        with database.opened(Path(path), _LAYOUT) as connection, database.transaction(connection):
            if not replace and connection.execute("SELECT 1 FROM ranker").fetchone():
                raise InputError(f"{path} holds a ranker already: choose another file")
            self._write(connection)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a saved ranker, which goes on just as the original would have.

        Parameters
        ----------
        path
            A file that `save` wrote.

        Returns
        -------
        Ranker

        Examples
        --------
        >>> ranker = bc.community.Ranker(bc.community.Rule("ucb", viewers=100), ["first"])
        >>> ranker.save("ranker.sqlite")
        >>> bc.community.Ranker.load("ranker.sqlite").next()
        ['first']
        """
        with _stored(path) as connection:
            return cls._read(connection)

    @classmethod
    @contextmanager
    def kept(cls, path: str | Path) -> Iterator[Self]:
        """Load a ranker and save it after the block, with no other process in between.

        Parameters
        ----------
        path
            A file that `save` wrote.

        Returns
        -------
        context manager of Ranker

        Examples
        --------
        >>> ranker = bc.community.Ranker(bc.community.Rule("ucb", viewers=100), ["first"])
        >>> ranker.save("ranker.sqlite")
        >>> with bc.community.Ranker.kept("ranker.sqlite") as kept:
        ...     kept.add("second")
        """
        with _stored(path) as connection:
            ranker = cls._read(connection)
            yield ranker
            ranker._write(connection)

    def _extend(self, names: Iterable[str], state: np.ndarray) -> None:
        for name in names:
            self._places[name] = len(self._names)
            self._names.append(name)
        self._state = np.concatenate([self._state, state])
        self._explored: Ints = np.argsort(self._state["ticket"])[: self.rule.subset(len(self._names))]

    def _write(self, connection: sqlite3.Connection) -> None:
        connection.execute("DELETE FROM ranker")
        connection.execute("DELETE FROM contributions")
        documents = json.dumps(asdict(self.rule), default=int), json.dumps(self._rng.bit_generator.state)
        connection.execute("INSERT INTO ranker VALUES (?, ?)", documents)
        rows = ((name, *state) for name, state in zip(self._names, self._state.tolist(), strict=True))
        connection.executemany("INSERT INTO contributions VALUES (?, ?, ?, ?, ?, ?)", rows)

    @classmethod
    def _read(cls, connection: sqlite3.Connection) -> Self:
        rule, generator = map(json.loads, connection.execute("SELECT rule, generator FROM ranker").fetchone())
        rows = connection.execute("SELECT * FROM contributions ORDER BY rowid").fetchall()
        ranker = cls(msgspec.convert(rule, Rule))
        ranker._rng.bit_generator.state = generator
        ranker._extend([row[0] for row in rows], np.array([row[1:] for row in rows], _STATE))
        return ranker


@contextmanager
def _stored(path: str | Path) -> Iterator[sqlite3.Connection]:
    missing = InputError(f"{path} holds no ranker: start one with `bayescrowd community rank open`")
    if not Path(path).is_file():
        raise missing
    with database.opened(Path(path), _LAYOUT) as connection, database.transaction(connection):
        if not connection.execute("SELECT 1 FROM ranker").fetchone():
            raise missing
        yield connection

"""SQLite files that say what they are and in which format, and whose commits survive a kill or a power cut."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bayescrowd.files import records, sources
from bayescrowd.files.documents import check_format
from bayescrowd.messages.errors import InputError

WAIT_SECONDS = 10.0


@dataclass(frozen=True)
class Layout:
    what: str
    """Names the file in messages, as in "a ledger"."""
    mark: bytes
    """Four bytes that tell it from other SQLite files."""
    version: int
    tables: tuple[str, ...]
    cure: str
    """What to do if it is damaged and there is no backup."""


@contextmanager
def opened(path: Path | None, layout: Layout, *, alone: bool = False) -> Iterator[sqlite3.Connection]:
    """The database in a file, made if there is no such file, or with None an empty one in memory.

    `alone` keeps everyone else out until the block ends. The system frees that lock if the process dies.
    """
    if path:
        sources.note(path)
        if not path.exists():
            create(path, layout)
    with explained(path, layout), closing(_connected(path or ":memory:")) as database:
        with transaction(database):
            if path:
                _check_whole(database, path, layout)
                _check(database, path, layout)
            else:
                _lay_out(database, layout)
            if alone:
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
        yield database


def shared(path: Path, layout: Layout) -> sqlite3.Connection:
    """A connection to a file that others read while it is written. Its latest commits may be in `FILE-wal`."""
    with explained(path, layout):
        database = _connected(path)
        _check(database, path, layout)
        database.execute("PRAGMA journal_mode = WAL")
    return database


def _connected(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    database.execute("PRAGMA synchronous = EXTRA")
    database.execute("PRAGMA fullfsync = ON")
    return database


@contextmanager
def explained(path: Path | None, layout: Layout) -> Iterator[None]:
    """SQLite's errors in this block become messages."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) % 256
        if code == sqlite3.SQLITE_BUSY:
            raise InputError(f"another run is using {path}: try again when it has ended") from None
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise _damaged(path, layout, str(error)) from None
        raise InputError(f"cannot use {path} as {layout.what}: {error}") from None


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """All of the block or none of it, with nobody else in between."""
    database.execute("BEGIN EXCLUSIVE")
    with database:
        yield


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _lay_out(database: sqlite3.Connection, layout: Layout) -> None:
    for statement in layout.tables:
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {int.from_bytes(layout.mark)}")
    database.execute(f"PRAGMA user_version = {layout.version}")


def create(path: Path, layout: Layout, fill: Callable[[sqlite3.Connection], object] = lambda _: None) -> None:
    """The file appears whole, so that an empty one is always damage and never a beginning."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with records.drafting(path.parent) as drafts, closing(sqlite3.connect(":memory:")) as database:
        if not path.exists():
            _lay_out(database, layout)
            with database:
                fill(database)
            (drafts / path.name).write_bytes(database.serialize())
            records.flush(drafts / path.name)
            (drafts / path.name).replace(path)


def _pragma(database: sqlite3.Connection, name: str) -> Any:
    return database.execute(f"PRAGMA {name}").fetchone()[0]


def _check_whole(database: sqlite3.Connection, path: Path, layout: Layout) -> None:
    # SQLite takes the missing end of a last page for zeros, and a file with no page for a new database.
    if path.stat().st_size < max(_pragma(database, "page_count"), 1) * _pragma(database, "page_size"):
        raise _damaged(path, layout, "it is empty or cut short")


def _check(database: sqlite3.Connection, path: Path, layout: Layout) -> None:
    if _pragma(database, "application_id") != int.from_bytes(layout.mark):
        raise InputError(f"{path} is not {layout.what}")
    check_format(path, _pragma(database, "user_version"), layout.version)
    if _pragma(database, "integrity_check(1)") != "ok" or _has_blanked_text(database, layout):
        raise _damaged(path, layout, "part of it is overwritten")


def _has_blanked_text(database: sqlite3.Connection, layout: Layout) -> bool:
    """A failed copy may end in zeros, which can blank the end of a row and leave its page well formed."""
    return any(
        database.execute(
            f"SELECT 1 FROM {table.split()[2]} WHERE substr(CAST({column} AS BLOB), -1) = x'00'"
        ).fetchone()
        for table in layout.tables
        for column in re.findall(r"(\w+) TEXT", table)
    )


def _damaged(path: Path | None, layout: Layout, cause: str) -> InputError:
    return InputError(
        f"cannot use {path} as {layout.what}, for it is damaged ({cause}). Put back a backup, or {layout.cure}"
    )

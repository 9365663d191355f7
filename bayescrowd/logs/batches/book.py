"""batch.sqlite: the job and its tasks, and then events, which are only ever appended."""

import io
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from bayescrowd.files import database, records
from bayescrowd.logs.batches.events import Event
from bayescrowd.logs.batches.history import History
from bayescrowd.logs.batches.job import Job
from bayescrowd.messages.errors import InputError

FILE = "batch.sqlite"
PRIOR = "prior"
_TASKS_A_PART = 100_000
_LAYOUT = database.Layout(
    "a batch",
    b"BCba",
    1,
    (
        "CREATE TABLE job (json BLOB NOT NULL)",
        "CREATE TABLE tasks (parquet BLOB NOT NULL)",
        "CREATE TABLE events (number INTEGER PRIMARY KEY, json BLOB NOT NULL)",
    ),
    "start a new batch",
)
_EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


def is_batch(source: Any) -> bool:
    return isinstance(source, str | PathLike) and Path(source, FILE).is_file()


def prior_in(source: Any) -> Path | None:
    """The fit that a batch started from, if the source is such a batch."""
    return Path(source, PRIOR) if is_batch(source) and Path(source, PRIOR).is_dir() else None


def create(folder: Path, job: Job, tasks: pd.DataFrame, first: Sequence[Event]) -> None:
    def fill(connection: sqlite3.Connection) -> None:
        connection.execute("INSERT INTO job VALUES (?)", [msgspec.json.encode(job)])
        for start in range(0, len(tasks), _TASKS_A_PART):
            part = tasks[start : start + _TASKS_A_PART].to_parquet(index=False)
            connection.execute("INSERT INTO tasks VALUES (?)", [part])
        for event in first:
            connection.execute("INSERT INTO events (json) VALUES (?)", [msgspec.json.encode(event)])

    database.create(folder / FILE, _LAYOUT, fill)


class Book:
    """Any number of threads and processes may have one open. Each reads the others' events before it decides."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._path = self.folder / FILE
        if not self._path.is_file():
            raise InputError(f"{folder} holds no batch: give a folder that `serve` made")
        self._connection = database.shared(self._path, _LAYOUT)
        self._lock = threading.RLock()
        with self._explained():
            self.job = msgspec.json.decode(self._column("SELECT json FROM job")[0], type=Job)
            parts = self._column("SELECT parquet FROM tasks ORDER BY rowid")
            self.tasks = pd.concat([pd.read_parquet(io.BytesIO(part)) for part in parts], ignore_index=True)
        self._forget()
        self.catch_up()

    def _column(self, query: str) -> list[Any]:
        return [value for (value,) in self._connection.execute(query)]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with database.explained(self._path, _LAYOUT):
                yield
        except msgspec.DecodeError as error:
            raise InputError(f"{self._path} is damaged ({error}): put back a backup") from None

    def _forget(self) -> None:
        self.history = History(len(self.tasks), self.job.terms)
        self._read = 0

    def catch_up(self) -> History:
        with self._lock, self._explained():
            query = "SELECT number, json FROM events WHERE number > ? ORDER BY number"
            for number, stored in self._connection.execute(query, [self._read]):
                self._read = number
                self.history.apply(_EVENT.decode(stored))
            self.history.expire(time.time())
        return self.history

    @contextmanager
    def reading(self) -> Iterator[History]:
        """The latest history, which no other thread changes within this block."""
        with self._lock:
            yield self.catch_up()

    @contextmanager
    def deciding(self) -> Iterator[History]:
        """The events of this block are all on disk when the outermost such block ends, or else none is."""
        with self._lock:
            if self._connection.in_transaction:
                yield self.history
                return
            written = self._connection.total_changes
            try:
                with self._explained(), database.transaction(self._connection):
                    yield self.catch_up()
            except BaseException:
                if self._connection.total_changes != written:
                    self._forget()
                raise

    def append(self, event: Event) -> None:
        with self.deciding():
            query = "INSERT INTO events (json) VALUES (?)"
            self._read = self._connection.execute(query, [msgspec.json.encode(event)]).lastrowid or 0
            self.history.apply(event)

    def back_up(self, folder: Path) -> None:
        if is_batch(folder):
            raise InputError(f"{folder} holds a batch already: name a new folder for the backup")
        folder.mkdir(parents=True, exist_ok=True)
        if prior := prior_in(self.folder):
            shutil.copytree(prior, folder / PRIOR, dirs_exist_ok=True)
        with self._lock, self._explained(), records.drafting(folder) as drafts:
            self._connection.execute("VACUUM INTO ?", [str(drafts / FILE)])
            records.flush(drafts / FILE)
            (drafts / FILE).replace(folder / FILE)

    def close(self) -> None:
        self._connection.close()

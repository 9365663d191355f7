"""One bucket of tasks, read as any log is and stored as a shard."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.files.storage import write_folder
from bayescrowd.files.tables import named_table
from bayescrowd.logs import store
from bayescrowd.logs.reading import formats
from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.notes import Note
from bayescrowd.logs.reading.reader import read_sheets
from bayescrowd.logs.reading.reading import NONE, Options
from bayescrowd.logs.reading.request import NoVotesError, Settled
from bayescrowd.logs.reading.votes import judges
from bayescrowd.logs.reading.votes.assembly import Assembled
from bayescrowd.logs.sharded import partition
from bayescrowd.logs.votelog import CLASSES, KIND_NAMES
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Ints

IN_MEMORY = "read it into memory instead"
OPTIONS = {
    "task",
    "worker",
    "label",
    "time",
    "gold",
    "classes",
    "keep_rejected",
    "judges",
    "missing",
    "where",
    "ignore",
    "answers",
}
_NOTHING_SETTLED = Settled(sharded=True)


class NeedsMemory(InputError):
    """A log or an option cannot be read in shards, though `read` may take it whole.

    Examples
    --------
    >>> try:
    ...     log = bc.read_shards("data/formats/wide.csv")
    ... except NeedsMemory:
    ...     log = bc.read("data/formats/wide.csv")
    >>> log
    48 votes by 4 workers on 12 tasks, in 3 classes
    """


def check_classes(answers: str) -> None:
    if answers != CLASSES and answers in KIND_NAMES:
        raise NeedsMemory(
            f"only classes are fitted in shards, and these are {KIND_NAMES[answers]}: {IN_MEMORY}"
        )


class GoldTable(NamedTuple):
    """A table of gold, whose rows go to the shards of their tasks."""

    name: str
    table: pd.DataFrame
    """Its filled rows."""
    tasks: pd.Series


class Shard(NamedTuple):
    """What came of one bucket."""

    folder: Path
    votes: int
    tasks: int
    rejected_votes: int
    gold_votes: int
    by_class: Ints
    matched: list[int]
    """For each table of gold, how many of its tasks were given to this shard."""
    currency: str | None
    details: frozenset[str]
    texts: frozenset[str]
    """Those of the details that are text."""
    judges: list[judges.Judge]
    notes: list[Note]


class Read(NamedTuple):
    """What came of some buckets."""

    shards: list[Shard]
    workers: Counter[str]


@dataclass(frozen=True)
class Reader:
    name: str
    files: Sequence[Path]
    columns: Mapping[str, list[str]]
    options: Options
    gold: Sequence[GoldTable]
    home: Path
    settled: Settled = _NOTHING_SETTLED

    def trial(self, bucket: int) -> list[tuple[str, ...]]:
        """The classes of a bucket that is read with no help, so that `read` raises all its usual doubts."""
        table = partition.bucket_table(self.files, bucket)
        if not len(table):
            return []
        sheet = self._sheet(table)
        if formats.is_export(sheet):
            # The tasks of one page share its time and pay, and would be in different shards.
            raise NeedsMemory(f"{self.name} is a platform's export, and no plain table: {IN_MEMORY}")
        log = self._assembled(sheet, {"gold": NONE}).log
        for role, found in (("task", log.tasks), ("worker", log.workers[log.source])):
            if not found.isin(partition.text_of(table, self.columns[role]).index()).all():
                raise NeedsMemory(
                    f"name the {role} column of {self.name} with {option(role)} or, {IN_MEMORY}"
                )
        answers = labels.keys(partition.text_of(table, self.columns["label"]))
        if answers.isdisjoint(map(labels.key, log.classes)):
            raise NeedsMemory(f"name the label column of {self.name} with {option('label')} or, {IN_MEMORY}")
        return [log.classes]

    def stored(self, bucket: int) -> Read:
        table = partition.bucket_table(self.files, bucket)
        if not len(table):
            return Read([], Counter())
        tasks = partition.text_of(table, self.columns["task"]).index() if self.gold else pd.Index([])
        try:
            found = self._with_gold_on(tasks, table)
        except InputError:
            # All of this bucket's gold may be on tasks whose rows are left out, which is no fault in the gold.
            tasks = self._with_gold_on(tasks[:0], table).log.tasks
            found = self._with_gold_on(tasks, table)
        log = found.log
        folder = Path(tempfile.mkdtemp(dir=self.home))
        write_folder(folder, store.files(replace(log, notes=(), originals={}, reading=None)))
        shard = Shard(
            folder=folder,
            votes=len(log.task),
            tasks=len(log.tasks),
            rejected_votes=log.rejected_votes,
            gold_votes=int(log.task_votes @ log.has_gold),
            by_class=np.bincount(log.label, minlength=len(log.classes)),
            matched=[each.tasks[each.tasks.isin(tasks)].nunique() for each in self.gold],
            currency=log.currency,
            details=frozenset(log.details),
            texts=frozenset(name for name, cells in log.details.items() if cells.dtype == "str"),
            judges=found.judges,
            notes=found.notes,
        )
        return Read([shard], Counter(log.workers.tolist()))

    def _with_gold_on(self, tasks: pd.Index, table: pa.Table) -> Assembled:
        gold = [Sheet(each.table, each.name).take(each.tasks.isin(tasks).to_numpy()) for each in self.gold]
        named = {role: found if role == "task" else found[0] for role, found in self.columns.items()}
        return self._assembled(
            self._sheet(table), named | {"gold": [*self.options["gold"], *filter(len, gold)]}
        )

    def _sheet(self, table: pa.Table) -> Sheet:
        return Sheet(*named_table(partition.frame_of(table), self.name))

    def _assembled(self, sheet: Sheet, more: Options) -> Assembled:
        options = {**self.options, **more, "settled": self.settled}
        try:
            found = read_sheets(lambda _: [(sheet, True)], options)
        except NoVotesError as error:
            raise NeedsMemory(f"in one shard {error}. If others may have votes, then {IN_MEMORY}") from None
        check_classes(found.log.answers)
        return found

    def having(self, **options: Any) -> "Reader":
        return replace(self, options={**self.options, **options})

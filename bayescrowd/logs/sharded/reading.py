"""From a folder of Parquet files to a sharded log. Each bucket of tasks goes through `read`, as any log does."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.files import sources
from bayescrowd.files.storage import write_folder
from bayescrowd.files.tables import find_column, named_table
from bayescrowd.files.tables.files import file_and_sheet, table_files
from bayescrowd.logs import store
from bayescrowd.logs.reading.columns import labels, names
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.reader import as_table, read
from bayescrowd.logs.reading.request import ChoiceError, class_names, several
from bayescrowd.logs.reading.request import names as texts
from bayescrowd.logs.reading.sources import is_result
from bayescrowd.logs.reading.votes.missing import may_be_missing
from bayescrowd.logs.sharded import partition
from bayescrowd.logs.sharded.log import Scratch, ShardedLog, in_order
from bayescrowd.logs.votelog import CLASSES, KIND_NAMES, VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.shards import OnDisk

# The votes on tasks with gold are gathered in one place.
MAX_GOLD_VOTES = 10_000_000
IN_MEMORY = "to fit in memory, name the Parquet files themselves in place of their folder"

_USUAL = {
    "task": (*names.TASK_NAMES, "id"),
    "worker": names.WORKER_NAMES,
    "label": (*names.LABEL_NAMES, *names.LAST_LABEL_NAMES),
}
_OPTIONS = {*_USUAL, "time", "gold", "classes", "keep_rejected", "missing", "where", "ignore", "answers"}
_COUNTED = re.compile(r"(Left out|Kept) ([\d,]+) (.*?(?:answer|repeat|task))s?\b(.*)")
_FRAME = "the data frame"


def parquet_files(source: Any, gold: Any = None) -> list[Path]:
    """The files of a folder whose tables, gold aside, are all Parquet; and none for any other source."""
    if not isinstance(source, str | os.PathLike) or not Path(source).is_dir() or is_result(Path(source)):
        return []
    aside = {Path(each).resolve() for each in several(gold) if isinstance(each, str | os.PathLike)}
    paths = [path for file in table_files(source) if (path := Path(file.name).resolve()) not in aside]
    return list(dict.fromkeys(paths)) if all(path.suffix.lower() == ".parquet" for path in paths) else []


def read_shards(folder: str | Path, *, scratch: str | Path | None = None, **reading: Any) -> ShardedLog:
    """Read a folder of Parquet files a part at a time, for a log that is too large for memory.

    Parameters
    ----------
    folder : path
        Its files have a row for each vote, in any order.
    scratch : path, optional
        The folder in which to keep the shards; by default the system's for temporary files. On a cluster, every
        machine must reach it and `folder` by the same paths.
    **reading
        Options of `read`: `task`, `worker`, `label`, `time`, `gold`, `classes`, `keep_rejected`, `missing`,
        `where` and `ignore`.

    Returns
    -------
    ShardedLog

    Examples
    --------
    >>> from pathlib import Path
    >>> Path("votes").mkdir()
    >>> bc.logs.tidy(fit.log).to_parquet("votes/0.parquet")
    >>> bc.read_shards("votes", gold="data/sample_truth.csv")
    1,500 votes by 40 workers on 300 tasks, in 3 classes and 1 shard
    """
    options = {name: value for name, value in reading.items() if value is not None and value is not False}
    if others := sorted(set(options) - _OPTIONS):
        raise InputError(f"a sharded log takes no {option(others[0])}: {IN_MEMORY}")
    if not (paths := parquet_files(folder, options.get("gold"))):
        raise InputError(f"{folder} is no folder of Parquet files alone")
    for path in paths:
        sources.note(path)
    schema, runs, rows = partition.laid_out(paths)
    if not rows:
        raise InputError(f"the files in {folder} have no rows")
    columns = {role: _columns(folder, schema, role, options) for role in _USUAL}
    gold = [_gold(each, schema, columns["task"]) for each in several(options.pop("gold", None))]
    home = Scratch(None if scratch is None else Path(scratch))
    dealing, buckets = Scratch(home.path), -(-rows // partition.ROWS_A_SHARD)
    try:
        dealer = partition.Dealer(schema, columns["task"], columns["label"][0], buckets, dealing.path)
        dealt = OnDisk[partition.RowGroups](runs, ()).shown("Sorting votes by task").total(dealer)
        reader = _Reader(str(folder), dealt.files, columns, options, gold, home.path)
        return replace(_read(reader, OnDisk(range(buckets), ()), dealt.answers), scratch=home)
    except BaseException:
        home.remove()
        raise
    finally:
        dealing.remove()


def _columns(folder: str | Path, schema: pa.Schema, role: str, options: Mapping[str, Any]) -> list[str]:
    header, given = pd.DataFrame(columns=schema.names), texts(options.get(role))
    found = [find_column(header, name) for name in given] or [find_column(header, *_USUAL[role])]
    if not all(found) or (len(found) > 1 and role != "task"):
        raise InputError(
            f"a sharded log needs a row for each vote, with a {role} column among {listed(schema.names)} in "
            f"{folder}: name it with {option(role)} or, {IN_MEMORY}"
        )
    return list(map(str, found))


class _Gold(NamedTuple):
    name: str
    table: pd.DataFrame
    """Its filled rows."""
    tasks: pd.Series


def _gold(given: Any, schema: pa.Schema, keys: Sequence[str]) -> _Gold | str:
    """A table of gold, whose rows go to the shards of their tasks; or else the name of a column."""
    if isinstance(given, str) and (given in schema.names or not file_and_sheet(given)[0].exists()):
        return given
    table, name = named_table(as_table(given, "gold"), "the gold frame")
    task = [find_column(table, key) for key in (["task"] if table.columns[0] == "task" else keys)]
    task = task if all(task) else [find_column(table, *_USUAL["task"])]
    if not all(task):
        raise InputError(f"{name}: no task column among {listed(table.columns)}; name it task")
    column = find_column(table, *names.GOLD_NAMES, "label", "answer") or table.columns[-1]
    if (table := table[Coded.of(table[column]).filled].reset_index(drop=True)).empty:
        raise InputError(f"{name}: the column {column!r} is empty: fill in the labels that you know")
    return _Gold(name, table, Coded.joined([Coded.of(table[each]) for each in task]).series())


class _Read(NamedTuple):
    """What came of some buckets."""

    folders: list[Path]
    sizes: np.ndarray[Any, Any]
    """The votes, the tasks, the tasks with gold, and their votes."""
    by_class: np.ndarray[Any, Any]
    matched: np.ndarray[Any, Any]
    """For each source of gold, its rows that are on these tasks."""
    workers: Counter[str]
    currencies: list[str | None]
    notes: list[str]


class _Refused(Exception):
    """Holds the number of a bucket."""


@dataclass(frozen=True)
class _Reader:
    name: str
    files: Sequence[Path]
    columns: Mapping[str, list[str]]
    options: Mapping[str, Any]
    gold: Sequence[_Gold | str]
    home: Path

    def trial(self, bucket: int) -> list[tuple[str, ...]]:
        """The classes of a bucket that is read with no help, so that `read` raises all its usual doubts."""
        table = partition.bucket_table(self.files, bucket)
        if not len(table):
            return []
        log = self._log(table, {**self.options, "gold": "none"})
        for role, found in (("task", log.tasks), ("worker", log.workers)):
            if not found.isin(partition.text_of(table, self.columns[role]).index()).all():
                raise InputError(f"name the {role} column of {self.name} with {option(role)} or, {IN_MEMORY}")
        if not set(map(labels.key, log.classes)) & labels.keys(
            partition.text_of(table, self.columns["label"])
        ):
            raise InputError(f"name the label column of {self.name} with {option('label')} or, {IN_MEMORY}")
        return [log.classes]

    def stored(self, bucket: int) -> _Read:
        table, classes = partition.bucket_table(self.files, bucket), len(self.options["classes"])
        if not len(table):
            return _Read(
                [], np.zeros(4, int), np.zeros(classes, int), np.zeros(len(self.gold)), Counter(), [], []
            )
        named = {role: found if role == "task" else found[0] for role, found in self.columns.items()}

        def with_gold_on(tasks: pd.Index) -> tuple[VoteLog, list[Any]]:
            gold = [
                each if isinstance(each, str) else each.table[each.tasks.isin(tasks)] for each in self.gold
            ]
            return self._log(table, {**self.options, **named, "gold": list(filter(len, gold)) or None}), gold

        tasks = partition.text_of(table, self.columns["task"]).index() if self.gold else pd.Index([])
        try:
            log, gold = with_gold_on(tasks)
        except InputError:
            # All of this bucket's gold may be on tasks whose rows are left out, which is no fault in the gold.
            log, gold = with_gold_on(with_gold_on(tasks[:0])[0].tasks)
        folder = Path(tempfile.mkdtemp(dir=self.home))
        write_folder(folder, store.files(replace(log, details=pd.DataFrame(), notes=(), originals={})))
        return _Read(
            [folder],
            np.array([len(log.task), len(log.tasks), log.has_gold.sum(), log.task_votes @ log.has_gold]),
            np.bincount(log.label, minlength=classes),
            np.array(list(map(len, gold)), float),
            Counter(log.workers.tolist()),
            [log.currency],
            [note.replace(_FRAME, self.name) for note in log.notes],
        )

    def _log(self, table: pa.Table, options: Mapping[str, Any]) -> VoteLog:
        try:
            log = read(partition.frame_of(table), **options)
            if log.answers != CLASSES:
                raise InputError(
                    f"only classes are fitted in shards, and these are {KIND_NAMES[log.answers]}: {IN_MEMORY}"
                )
        except InputError as error:
            gold = " and ".join(each.name for each in self.gold if isinstance(each, _Gold))
            error.args = (str(error).replace(_FRAME, self.name).replace("the gold frame", gold),)
            if isinstance(error, ChoiceError):
                error.doubt = error.doubt.replace(_FRAME, self.name)
            raise
        if log.judge.any():
            raise InputError(f"{self.name} has judges, which a sharded log cannot have: {IN_MEMORY}")
        return log


@dataclass(frozen=True)
class _Job:
    work: Any

    def __call__(self, bucket: int) -> Any:
        try:
            return self.work(bucket)
        except InputError:
            raise _Refused(bucket) from None


def _over(buckets: OnDisk[int], work: Any) -> Any:
    """A job does not know how its caller spells options, so a bucket that is refused is read again here."""
    try:
        return buckets.total(_Job(work))
    except _Refused as refused:
        bucket = refused.args[0]
    work(bucket)
    raise InputError("a worker of the cluster could not read its votes: see that all run this version")


def _read(reader: _Reader, buckets: OnDisk[int], answers: Counter[str]) -> ShardedLog:
    options = reader.options
    tried = next(found[0] for at in buckets.sources if (found := _over(buckets[at : at + 1], reader.trial)))
    missing = list(texts(options.get("missing")))
    if not (classes := class_names(options.get("classes"))):
        # The trial has settled which marks, such as N/A, are classes. One that it did not meet is too rare for that.
        missing += [
            name for name in may_be_missing(answers) if labels.key(name) not in map(labels.key, tried)
        ]
        classes = _classes(answers, missing, tried)

    def with_classes(classes: Sequence[str]) -> _Read:
        own = replace(reader, options={**options, "answers": CLASSES, "classes": classes, "missing": missing})
        found: _Read = _over(buckets.shown("Reading"), own.stored)
        return found

    found = with_classes(classes)
    chosen = tuple(
        name for name, votes in zip(classes, found.by_class, strict=True) if votes or name in tried
    )
    if chosen != classes:
        # Some answers were only in rows that are left out.
        classes, found = chosen, with_classes(chosen)
    votes, tasks, with_gold, gold_votes = map(int, found.sizes)
    notes = _merged(found.notes)
    for source, rows in zip(reader.gold, found.matched, strict=True):
        if isinstance(source, _Gold) and not rows:
            raise InputError(
                f"{source.name}: the gold matches no task: its tasks are named like {source.tasks[0]!r}"
            )
        if isinstance(source, _Gold) and rows < len(source.table):
            notes.append(
                f"{source.name} also has gold for {counted(len(source.table) - rows, 'task')} without votes."
            )
    if gold_votes > MAX_GOLD_VOTES:
        raise InputError(
            f"{gold_votes:,} votes are on tasks with gold, and a sharded log can have {MAX_GOLD_VOTES:,}: "
            f"give {option('gold', 'none')}, or gold for fewer tasks"
        )
    notes += [f"Took gold for {with_gold:,} of {counted(tasks, 'task')}."] * bool(with_gold)
    workers, currencies = in_order(pd.Index(list(found.workers))).index(), set(found.currencies)
    currency = currencies.pop() if len(currencies) == 1 else None
    return ShardedLog(found.folders, votes, tasks, workers, classes, currency, tuple(notes))


def _classes(answers: Counter[str], missing: Sequence[str], tried: Sequence[str]) -> tuple[str, ...]:
    """Of the whole log, since a rare class may be missing from the bucket that was tried."""
    dropped = set(map(labels.key, missing))
    kept = {name: count for name, count in answers.items() if labels.key(name) not in dropped}
    counts = dict.fromkeys(tried, 0) | kept
    classes = tuple(map(labels.class_name, labels.spelled(counts).values()))
    return tuple(tried) if set(classes) == set(tried) else classes


def _merged(notes: Sequence[str]) -> list[str]:
    """The shards' notes as one log's: counts add up, and examples come from the first."""
    counts: Counter[tuple[str, str, str]] = Counter()
    endings: dict[tuple[str, str, str], str] = {}
    others = []
    for note in notes:
        if found := _COUNTED.fullmatch(note):
            key = found[1], found[3], found[4].partition(": ")[0]
            counts[key] += int(found[2].replace(",", ""))
            endings.setdefault(key, found[4])
        elif not note.startswith(("Votes by class", "Took gold for")):
            others.append(note)
    summed = (f"{key[0]} {counted(count, key[1])}{endings[key]}" for key, count in counts.items())
    return [*dict.fromkeys(others), *summed]

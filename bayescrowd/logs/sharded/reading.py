"""From a folder of Parquet files to a sharded log. Each bucket of tasks is read as any log is."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd import jobs
from bayescrowd.files import sources
from bayescrowd.files.storage import write_folder
from bayescrowd.files.tables import find_column, named_table
from bayescrowd.files.tables.files import file_and_sheet, table_files
from bayescrowd.logs import store
from bayescrowd.logs.reading import formats
from bayescrowd.logs.reading.columns import labels, names
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.notes import Fact, Note, merged, sentences
from bayescrowd.logs.reading.questions.melt import column_left_out
from bayescrowd.logs.reading.reader import named_sheets, read_sheets
from bayescrowd.logs.reading.request import (
    NONE,
    NoVotesError,
    Options,
    Settled,
    class_names,
    conditions,
    several,
)
from bayescrowd.logs.reading.request import names as texts
from bayescrowd.logs.reading.sources import is_result
from bayescrowd.logs.reading.votes import gold as golds
from bayescrowd.logs.reading.votes import judges
from bayescrowd.logs.reading.votes.assembly import Assembled
from bayescrowd.logs.reading.votes.missing import may_be_missing
from bayescrowd.logs.sharded import partition
from bayescrowd.logs.sharded.log import ShardedLog, in_order
from bayescrowd.logs.votelog import CLASSES, KIND_NAMES
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Ints
from bayescrowd.shards import OnDisk, Scratch

# The votes on tasks with gold are gathered in one place.
MAX_GOLD_VOTES = 10_000_000
# A fit of this many votes takes about 3 GB.
MAX_ROWS_IN_MEMORY = 20_000_000
IN_MEMORY = "read it into memory instead"

_USUAL = {
    "task": (*names.TASK_NAMES, "id"),
    "worker": names.WORKER_NAMES,
    "label": (*names.LABEL_NAMES, *names.LAST_LABEL_NAMES),
}
_OPTIONS = {
    *_USUAL,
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
_NO_OPTIONS = dict.fromkeys([*_OPTIONS, "bonus", "control"])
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


def rows_in(paths: Iterable[str | Path]) -> int:
    """How many rows some Parquet files have, from their metadata alone.

    Parameters
    ----------
    paths : list of path

    Returns
    -------
    int

    Examples
    --------
    >>> bc.logs.tidy(fit.log).to_parquet("votes.parquet")
    >>> rows_in(["votes.parquet"])
    1500
    """
    return sum(partition.row_count(Path(path)) for path in paths)


def parquet_files(source: Any, gold: Any = None) -> list[Path]:
    """The files of a folder whose tables, gold aside, are all Parquet; and none for any other source."""
    if not isinstance(source, str | os.PathLike) or not Path(source).is_dir() or is_result(Path(source)):
        return []
    aside = {Path(each).resolve() for each in several(gold) if isinstance(each, str | os.PathLike)}
    paths = [path for file in table_files(source) if (path := Path(file.name).resolve()) not in aside]
    return list(dict.fromkeys(paths)) if all(path.suffix.lower() == ".parquet" for path in paths) else []


def calls_for_shards(source: Any, gold: Any = None) -> bool:
    """Whether it is a folder of Parquet files that is too large for memory, or that a cluster is to work on."""
    paths = parquet_files(source, gold)
    return bool(paths) and (jobs.on_cluster() or rows_in(paths) > MAX_ROWS_IN_MEMORY)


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
        Options of `read`: `task`, `worker`, `label`, `time`, `gold`, `classes`, `keep_rejected`, `judges`,
        `missing`, `where` and `ignore`.

    Returns
    -------
    ShardedLog
        With the votes, details, judges and counts that `read` would give.

    Raises
    ------
    NeedsMemory
        If the files or the options are such as only `read` takes. It is an `InputError`, as is any other refusal.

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
        raise NeedsMemory(f"a sharded log takes no {option(others[0])}: {IN_MEMORY}")
    _check_classes(options.get("answers", CLASSES))
    if not (paths := parquet_files(folder, options.get("gold"))):
        refusal = NeedsMemory if file_and_sheet(folder)[0].exists() else InputError
        raise refusal(f"{folder} is no folder of Parquet files alone")
    for path in paths:
        sources.note(path)
    schema, runs, rows = partition.laid_out(paths)
    if not rows:
        raise InputError(f"the files in {folder} have no rows")
    columns = {role: _columns(folder, schema, role, options) for role in _USUAL}
    _check_each_file(paths, [column for found in columns.values() for column in found])
    _check_named(folder, schema, options)
    given = several(options.pop("gold", None))
    named = [each for each in given if _is_column(each, schema)]
    tables = named_sheets([each for each in given if not _is_column(each, schema)], "gold")
    gold = [_gold(sheet, columns["task"]) for sheet in tables]
    home = Scratch(None if scratch is None else Path(scratch))
    dealing = Scratch(home.path)
    buckets = -(-rows // partition.ROWS_A_SHARD)
    try:
        dealer = partition.Dealer(schema, columns["task"], columns["label"][0], buckets, dealing.path)
        dealt = OnDisk[partition.RowGroups](runs, ()).shown("Sorting votes by task").total(dealer)
        reader = _Reader(str(folder), dealt.files, columns, options | {"gold": named}, gold, home.path)
        return replace(_read(reader, OnDisk(range(buckets), ()), dealt.answers), scratch=home)
    except BaseException:
        home.remove()
        raise
    finally:
        dealing.remove()


def _check_classes(answers: str) -> None:
    if answers != CLASSES and answers in KIND_NAMES:
        raise NeedsMemory(
            f"only classes are fitted in shards, and these are {KIND_NAMES[answers]}: {IN_MEMORY}"
        )


def _columns(folder: str | Path, schema: pa.Schema, role: str, options: Options) -> list[str]:
    header = pd.DataFrame(columns=schema.names)
    given = texts(options.get(role))
    found = [find_column(header, name) for name in given] or [find_column(header, *_USUAL[role])]
    if not all(found) or (len(found) > 1 and role != "task"):
        raise NeedsMemory(
            f"a sharded log needs a row for each vote, with a {role} column among {listed(schema.names)} in "
            f"{folder}: name it with {option(role)} or, {IN_MEMORY}"
        )
    return list(map(str, found))


def _check_each_file(paths: Sequence[Path], columns: Sequence[str]) -> None:
    """`read` finds each file's columns anew, but shards mix the files' rows."""
    for path in filter(partition.row_count, paths):
        if lacking := sorted(set(columns).difference(partition.column_names(path))):
            raise NeedsMemory(
                f"{path} lacks the other files' column {lacking[0]!r}: rename its own or, {IN_MEMORY}"
            )


def _check_named(folder: str | Path, schema: pa.Schema, options: Options) -> None:
    """`read` also takes `row`, `filename` and paths into JSON, which are no columns."""
    header = Sheet(pd.DataFrame(columns=schema.names), str(folder))
    wanted = [("time", name) for name in texts(options.get("time")) if name != NONE]
    wanted += [("where", each.column) for each in conditions(options.get("where"))]
    for keyword, name in wanted:
        if not header.find(name):
            raise NeedsMemory(
                f"in a sharded log {option(keyword)} names one of {listed(schema.names)}, not {name!r}: {IN_MEMORY}"
            )


class _Gold(NamedTuple):
    """A table of gold, whose rows go to the shards of their tasks."""

    name: str
    table: pd.DataFrame
    """Its filled rows."""
    tasks: pd.Series


def _is_column(gold: Any, schema: pa.Schema) -> bool:
    return isinstance(gold, str) and (gold in schema.names or not file_and_sheet(gold)[0].exists())


def _gold(sheet: Sheet, keys: Sequence[str]) -> _Gold:
    task = [sheet.find(key) for key in (["task"] if sheet.columns[0] == "task" else keys)]
    task = task if all(task) else [sheet.find(*_USUAL["task"])]
    if not all(task):
        raise NeedsMemory(f"{sheet.name}: no task column among {listed(sheet.columns)}; name it task")
    column = sheet.find(*names.GOLD_NAMES, "label", "answer") or sheet.columns[-1]
    if not len(sheet := sheet.take(sheet[column].filled)):
        raise sheet.error(f"the column {column!r} is empty: fill in the labels that you know")
    return _Gold(sheet.name, sheet.table, Coded.joined([sheet[str(each)] for each in task]).series())


class _Shard(NamedTuple):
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


class _Read(NamedTuple):
    """What came of some buckets."""

    shards: list[_Shard]
    workers: Counter[str]


class _Refused(Exception):
    """Holds the number of a bucket."""


@dataclass(frozen=True)
class _Reader:
    name: str
    files: Sequence[Path]
    columns: Mapping[str, list[str]]
    options: Options
    gold: Sequence[_Gold]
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

    def stored(self, bucket: int) -> _Read:
        table = partition.bucket_table(self.files, bucket)
        if not len(table):
            return _Read([], Counter())
        tasks = partition.text_of(table, self.columns["task"]).index() if self.gold else pd.Index([])
        try:
            found = self._with_gold_on(tasks, table)
        except InputError:
            # All of this bucket's gold may be on tasks whose rows are left out, which is no fault in the gold.
            tasks = self._with_gold_on(tasks[:0], table).log.tasks
            found = self._with_gold_on(tasks, table)
        log = found.log
        folder = Path(tempfile.mkdtemp(dir=self.home))
        write_folder(folder, store.files(replace(log, notes=(), originals={})))
        shard = _Shard(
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
        return _Read([shard], Counter(log.workers.tolist()))

    def _with_gold_on(self, tasks: pd.Index, table: pa.Table) -> Assembled:
        gold = [Sheet(each.table, each.name).take(each.tasks.isin(tasks).to_numpy()) for each in self.gold]
        named = {role: found if role == "task" else found[0] for role, found in self.columns.items()}
        return self._assembled(
            self._sheet(table), named | {"gold": [*self.options["gold"], *filter(len, gold)]}
        )

    def _sheet(self, table: pa.Table) -> Sheet:
        return Sheet(*named_table(partition.frame_of(table), self.name))

    def _assembled(self, sheet: Sheet, more: Options) -> Assembled:
        options = {**_NO_OPTIONS, **self.options, **more, "settled": self.settled}
        try:
            found = read_sheets(lambda _: [(sheet, True)], options)
        except NoVotesError as error:
            raise NeedsMemory(f"in one shard {error}. If others may have votes, then {IN_MEMORY}") from None
        _check_classes(found.log.answers)
        return found

    def having(self, **options: Any) -> "_Reader":
        return replace(self, options={**self.options, **options})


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
    tried = next(own[0] for at in buckets.sources if (own := _over(buckets[at : at + 1], reader.trial)))
    if not (classes := class_names(reader.options.get("classes"))):
        # The trial has settled which marks, such as N/A, are classes. One that it did not meet is too rare for that.
        marks = [name for name in may_be_missing(answers) if labels.key(name) not in map(labels.key, tried)]
        classes = _classes(answers, [*texts(reader.options.get("missing")), *marks], tried)
        reader = replace(reader, settled=replace(reader.settled, missing=tuple(marks)))
    return _until_agreed(reader.having(answers=CLASSES, classes=classes), buckets, tried)


def _until_agreed(reader: _Reader, buckets: OnDisk[int], tried: Sequence[str]) -> ShardedLog:
    """A further pass only adds to what is settled or left out, so the passes end."""
    left_out: list[Fact] = []
    while True:
        found: _Read = _over(buckets.shown("Reading"), reader.stored)
        better = _agreeing(reader, found.shards, tried)
        if (better.options, better.settled) == (reader.options, reader.settled):
            return _whole(reader, found, left_out)
        left_out += _columns_left_out(found.shards)
        reader = better
        for each in found.shards:
            shutil.rmtree(each.folder)


def _agreeing(reader: _Reader, shards: Sequence[_Shard], tried: Sequence[str]) -> _Reader:
    """A reader under which all shards take the log as the whole shows it. Usually that is the same reader."""
    votes = np.sum([each.by_class for each in shards], axis=0)
    # Some answers may be only in rows that are left out.
    used = zip(reader.options["classes"], votes, strict=True)
    reader = reader.having(classes=tuple(name for name, count in used if count or name in tried))
    if unusable := {fact.subject[0] for fact in _columns_left_out(shards)}:
        reader = reader.having(ignore=[*texts(reader.options.get("ignore")), *unusable])
    if len({(each.details, each.texts, bool(each.judges)) for each in shards}) == 1:
        return reader
    settled = replace(
        reader.settled,
        details=reader.settled.details.union(*(each.details for each in shards)),
        texts=reader.settled.texts.union(*(each.texts for each in shards)),
        judges=reader.settled.judges or any(each.judges for each in shards),
    )
    return replace(reader, settled=settled)


def _columns_left_out(shards: Sequence[_Shard]) -> list[Fact]:
    notes = (note for each in shards for note in each.notes)
    return [note for note in notes if isinstance(note, Fact) and note.wording is column_left_out]


def _whole(reader: _Reader, found: _Read, left_out: Sequence[Note]) -> ShardedLog:
    shards = found.shards
    currencies = {each.currency for each in shards if each.currency}
    if len(currencies) > 1 or len({each.details for each in shards}) > 1:
        raise NeedsMemory(
            f"the columns of {reader.name} mean different things in different rows: {IN_MEMORY}"
        )
    if (gold_votes := sum(each.gold_votes for each in shards)) > MAX_GOLD_VOTES:
        raise NeedsMemory(
            f"{gold_votes:,} votes are on tasks with gold, and a sharded log can have {MAX_GOLD_VOTES:,}: "
            f"give {option('gold', 'none')}, or gold for fewer tasks"
        )
    workers = in_order(pd.Index(list(found.workers)))
    judges.check_patterns(texts(reader.options.get("judges")), workers.names)
    panel = judges.panel(workers.index(), [judge for each in shards for judge in each.judges])
    gold = [_rest_of_gold(source, place, shards) for place, source in enumerate(reader.gold)]
    return ShardedLog(
        folders=[each.folder for each in shards],
        votes=sum(each.votes for each in shards),
        tasks=sum(each.tasks for each in shards),
        workers=workers.index(),
        classes=reader.options["classes"],
        currency=next(iter(currencies), None),
        notes=sentences([*merged([each.notes for each in shards]), *gold, *left_out]),
        rejected_votes=sum(each.rejected_votes for each in shards),
        **panel._asdict(),
    )


def _rest_of_gold(source: _Gold, place: int, shards: Sequence[_Shard]) -> Fact:
    """What no shard has counted: the tasks of shards that got none of this gold, and the gold that none got."""
    if not (matched := sum(each.matched[place] for each in shards)):
        # `read` also matches gold by an input, and ids that have lost their leading zeros.
        raise NeedsMemory(
            f"{source.name}: the gold matches no task: its tasks are named like {source.tasks[0]!r}"
        )
    tasks = sum(each.tasks for each in shards if not each.matched[place])
    return golds.taken(source.name, 0, tasks, source.tasks.nunique() - matched)


def _classes(answers: Counter[str], missing: Sequence[str], tried: Sequence[str]) -> tuple[str, ...]:
    """Of the whole log, since a rare class may be missing from the bucket that was tried."""
    dropped = set(map(labels.key, missing))
    kept = {name: count for name, count in answers.items() if labels.key(name) not in dropped}
    counts = dict.fromkeys(tried, 0) | kept
    classes = tuple(map(labels.class_name, labels.spelled(counts).values()))
    return tuple(tried) if set(classes) == set(tried) else classes

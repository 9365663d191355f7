"""From a folder of Parquet files to a sharded log."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bayescrowd import jobs
from bayescrowd.files.tables import find_column
from bayescrowd.files.tables.files import file_and_sheet, stored_tables
from bayescrowd.files.tables.folders import File, is_listed, name_of
from bayescrowd.logs.batches.book import is_batch
from bayescrowd.logs.reading.columns import names
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.reader import named_sheets
from bayescrowd.logs.reading.reading import NONE, Options, loaded, options_of, several, stated
from bayescrowd.logs.reading.reading import names as texts
from bayescrowd.logs.reading.request import Request, parted
from bayescrowd.logs.reading.sources import is_result
from bayescrowd.logs.sharded import partition
from bayescrowd.logs.sharded.buckets import (
    IN_MEMORY,
    OPTIONS,
    GoldTable,
    NeedsMemory,
    Reader,
    check_classes,
)
from bayescrowd.logs.sharded.log import ShardedLog
from bayescrowd.logs.sharded.settling import read_all
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.shards import OnDisk, Scratch

# A fit of this many votes takes about 3 GB.
MAX_ROWS_IN_MEMORY = 20_000_000

_USUAL = {
    "task": (*names.TASK_NAMES, "id"),
    "worker": names.WORKER_NAMES,
    "label": (*names.LABEL_NAMES, *names.LAST_LABEL_NAMES),
}


def parquet_files(source: Any, gold: Any = None) -> list[File]:
    """The files of a folder whose tables, gold aside, are all Parquet; and none for any other source."""
    if (
        not isinstance(source, str | os.PathLike)
        or not is_listed(source)
        or is_result(Path(source))
        or is_batch(source)
    ):
        return []
    aside = {Path(each).resolve() for each in several(gold) if isinstance(each, str | os.PathLike)}
    files = {Path(file.name).resolve(): file for file in stored_tables(source)}
    kept = [file for path, file in files.items() if path not in aside]
    return kept if all(file.name.lower().endswith(".parquet") for file in kept) else []


def calls_for_shards(source: Any, gold: Any = None) -> bool:
    """Whether it is a folder of Parquet files that is too large for memory, or that a cluster is to work on."""
    files = parquet_files(source, gold)
    return bool(files) and (jobs.on_cluster() or sum(map(partition.row_count, files)) > MAX_ROWS_IN_MEMORY)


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
        `missing`, `where`, `ignore` and `reading`.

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
    options = stated(reading)
    options = options_of(loaded(options.pop("reading", None))) | options
    if others := sorted(set(options) - OPTIONS):
        raise NeedsMemory(f"a sharded log takes no {option(others[0])}: {IN_MEMORY}")
    check_classes(options.get("answers", CLASSES))
    files = parquet_files(folder, options.get("gold"))
    folder = name_of(folder)
    if not files:
        refusal = NeedsMemory if file_and_sheet(folder)[0].exists() else InputError
        raise refusal(f"{folder} is no folder of Parquet files alone")
    schema, runs, rows = partition.laid_out(files)
    if not rows:
        raise InputError(f"the files in {folder} have no rows")
    columns = {role: _columns(folder, schema, role, options) for role in _USUAL}
    _check_each_file(files, [column for found in columns.values() for column in found])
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
        reader = Reader(str(folder), dealt.files, columns, options | {"gold": named}, gold, home.path)
        log = read_all(reader, OnDisk(range(buckets), ()), dealt.answers)
        found = tuple(role for role in _USUAL if role not in options)
        taken = Request.of({**reader.options, **columns}).as_reading(answers=CLASSES, found=found)
        return replace(log, scratch=home, reading=taken)
    except BaseException:
        home.remove()
        raise
    finally:
        dealing.remove()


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


def _check_each_file(files: Sequence[File], columns: Sequence[str]) -> None:
    """`read` finds each file's columns anew, but shards mix the files' rows."""
    for file in filter(partition.row_count, files):
        if lacking := sorted(set(columns).difference(partition.column_names(file))):
            raise NeedsMemory(
                f"{file.name} lacks the other files' column {lacking[0]!r}: rename its own or, {IN_MEMORY}"
            )


def _check_named(folder: str | Path, schema: pa.Schema, options: Options) -> None:
    """`read` also takes `row`, `filename` and paths into JSON, which are no columns."""
    header = Sheet(pd.DataFrame(columns=schema.names), str(folder))
    wanted = [("time", name) for name in texts(options.get("time")) if name != NONE]
    wanted += [("where", parted(each, "where")[0]) for each in texts(options.get("where"))]
    for keyword, name in wanted:
        if not header.find(name):
            raise NeedsMemory(
                f"in a sharded log {option(keyword)} names one of {listed(schema.names)}, not {name!r}: {IN_MEMORY}"
            )


def _is_column(gold: Any, schema: pa.Schema) -> bool:
    return isinstance(gold, str) and (gold in schema.names or not file_and_sheet(gold)[0].exists())


def _gold(sheet: Sheet, keys: Sequence[str]) -> GoldTable:
    task = [sheet.find(key) for key in (["task"] if sheet.columns[0] == "task" else keys)]
    task = task if all(task) else [sheet.find(*_USUAL["task"])]
    if not all(task):
        raise NeedsMemory(f"{sheet.name}: no task column among {listed(sheet.columns)}; name it task")
    column = sheet.find(*names.GOLD_NAMES, "label", "answer") or sheet.columns[-1]
    if not len(sheet := sheet.take(sheet[column].filled)):
        raise sheet.error(f"the column {column!r} is empty: fill in the labels that you know")
    return GoldTable(sheet.name, sheet.table, Coded.joined([sheet[str(each)] for each in task]).series())

"""Dealing the rows of Parquet files into buckets by a hash of their task.

A bucket then has all the votes of its tasks, and is a random sample of the tasks, however the files were laid out.
"""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayescrowd.files.tables.folders import File
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.messages.errors import InputError

ROWS_A_SHARD = 1_000_000
# No log of classes has this many different answers, so more need not be counted.
MAX_ANSWERS = 100_000


class RowGroups(NamedTuple):
    file: File
    groups: list[int]


class Dealt(NamedTuple):
    files: list[Path]
    """Arrow files, each with one record batch for each bucket."""
    answers: Counter[str]


@dataclass(frozen=True)
class Dealer:
    schema: pa.Schema
    task: Sequence[str]
    label: str
    buckets: int
    scratch: Path

    def __call__(self, rows: RowGroups) -> Dealt:
        local = [rows.file.path] * (rows.file.filesystem.type_name == "local")
        for path in (*local, str(self.scratch)):
            if not os.access(path, os.R_OK):
                raise InputError(f"a worker of the cluster cannot reach {path}: all must share that folder")
        dealt = Dealt([], Counter())
        with _opened(rows.file) as file:
            for batch in file.iter_batches(ROWS_A_SHARD, rows.groups):
                batch = _conformed(batch, self.schema, rows.file.columns)
                dealt.files.append(self._write(batch))
                answers = Counter(text_of(batch, [self.label]).counts())
                dealt.answers.update(dict(answers.most_common(MAX_ANSWERS)))
        return dealt

    def _write(self, batch: pa.RecordBatch) -> Path:
        from bayescrowd.numerics.hashing import keys_of  # brings numba, which other reads do not need

        task = text_of(batch, self.task)
        bucket = (keys_of(task.names) % self.buckets).astype(np.min_scalar_type(self.buckets))[task.codes]
        batch = batch.take(np.argsort(bucket, kind="stable"))
        sizes = np.bincount(bucket, minlength=self.buckets)
        with (
            tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as file,
            pa.ipc.new_file(file, self.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer,
        ):
            for end, size in zip(sizes.cumsum(), sizes, strict=True):
                writer.write_batch(batch.slice(end - size, size))
        return Path(file.name)


def laid_out(files: Sequence[File]) -> tuple[pa.Schema, list[RowGroups], int]:
    """The files' columns, runs of their row groups that are each worth a job, and their rows."""
    types: dict[str, set[pa.DataType]] = {}
    runs = []
    rows = 0
    for stored in files:
        with _opened(stored) as file:
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
            for field in file.schema_arrow if sum(sizes) else ():
                own = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
                types.setdefault(field.name, set()).update([] if pa.types.is_null(own) else [own])
        for name in stored.columns:
            types.setdefault(name, set()).add(pa.large_string())
        run = (np.cumsum(sizes) - sizes) // ROWS_A_SHARD
        rows += sum(sizes)
        runs += [
            RowGroups(stored, np.flatnonzero(run == each).tolist()) for each in np.unique(run) if sum(sizes)
        ]
    # Every cell is read as text in the end, so that will do for a column whose type differs between files.
    columns = {name: own.pop() if len(own) == 1 else pa.large_string() for name, own in types.items()}
    return (
        pa.schema({name: own for name, own in columns.items() if not name.startswith("__index_level_")}),
        runs,
        rows,
    )


def row_count(stored: File) -> int:
    with _opened(stored) as file:
        return int(file.metadata.num_rows)


def column_names(stored: File) -> list[str]:
    with _opened(stored) as file:
        return [*file.schema_arrow.names, *stored.columns]


def bucket_table(files: Sequence[Path], bucket: int) -> pa.Table:
    def batch(path: Path) -> pa.RecordBatch:
        with pa.OSFile(str(path)) as file:
            return pa.ipc.open_file(file).get_batch(bucket)

    return pa.Table.from_batches(list(map(batch, files)))


def frame_of(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    # As floats, long ids would lose digits.
    return table.to_pandas(integer_object_nulls=True)


def text_of(table: pa.Table | pa.RecordBatch, columns: Sequence[str]) -> Coded:
    """As `read` takes them, so that 7 in one file and "7 " in another are one task."""
    return Coded.joined([Coded.of(cells) for _, cells in frame_of(table.select(list(columns))).items()])


def _conformed(batch: pa.RecordBatch, schema: pa.Schema, constants: Mapping[str, str]) -> pa.RecordBatch:
    def column(field: pa.Field) -> pa.Array:
        if field.name not in batch.schema.names:
            return pa.repeat(pa.scalar(constants.get(field.name), field.type), len(batch))
        return batch[field.name].cast(field.type)

    return pa.record_batch(list(map(column, schema)), schema=schema)


@contextmanager
def _opened(stored: File) -> Iterator[pq.ParquetFile]:
    try:
        with stored.open() as stream:
            yield pq.ParquetFile(stream)
    except (pa.ArrowException, KeyError) as error:
        raise InputError(f"{stored.name} cannot be read as Parquet: {str(error).splitlines()[0]}") from None

"""Table files of every kind, told apart by their content."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import python_calamine

from bayescrowd.files import sources
from bayescrowd.files.tables import folders
from bayescrowd.files.tables.cells import as_text, cell_text, trimmed
from bayescrowd.files.tables.delimited import read_delimited
from bayescrowd.files.tables.header import check_length, check_width, numbered_twins
from bayescrowd.files.tables.objects import read_objects
from bayescrowd.files.tables.text import as_utf8
from bayescrowd.files.tables.workbooks import read_workbook
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import listed

type Table = str | os.PathLike[str] | pd.DataFrame

MOST_BYTES = 2 << 30
SUFFIX = re.compile(
    r"\.(csv|tsv|json|jsonl|ndjson|manifest|parquet|xlsx|xlsm|xls|ods|zip)(\.gz)?$", re.IGNORECASE
)

_ZIP = b"PK\x03\x04"
_FENCE = re.compile(rb"\s*```\w*\s(.*?)```\s*", re.DOTALL)
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, python_calamine.CalamineError)


@dataclass(frozen=True)
class TableFile:
    """A file, or a member of an archive, that has not been read yet."""

    name: str
    content: Callable[[], bytes]
    sheet: str = ""
    named: bool = True
    """Whether the user named it, rather than its folder or archive."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """As in `folders.File`."""

    def read(self, encoding: str | None = None) -> tuple[pd.DataFrame, str | None]:
        """Its table, which has no columns if the file is empty; and its encoding, if it is text."""
        with _blaming(self.name):
            table, written = _table(_unpacked(self.content()), self.sheet, encoding)
        return table.assign(
            **{name: text for name, text in self.columns.items() if name not in table}
        ), written


def read_table(path: str | Path) -> pd.DataFrame:
    """The table in a file, as stripped text, with "" for an empty cell.

    Parameters
    ----------
    path : path
        CSV, TSV, JSON, JSON Lines, Parquet or a workbook (`book.xlsx#Sheet` picks a sheet), which may be
        gzipped or alone in a zip archive.

    Returns
    -------
    pandas.DataFrame
        Nested JSON values stay JSON.

    Examples
    --------
    >>> read_table("data/formats/gold.csv").iloc[0].tolist()
    ['photo01', 'bird']
    """
    file, sheet = file_and_sheet(path)
    if file.is_dir():
        raise InputError(f"{path} is a folder, but a file is needed here")
    table, _ = TableFile(str(path), partial(_content, file), sheet).read()
    if table.columns.empty:
        raise InputError(f"{path}: it is empty")
    return table


def table_files(path: str | os.PathLike[str]) -> list[TableFile]:
    """The file itself; or, by the endings of their names, the tables at any depth in a folder or zip archive."""
    name = folders.name_of(path)
    file, sheet = file_and_sheet(name)
    if folders.is_listed(path):
        found = [table for each in stored_tables(path) for table in _tables_in(each, each.name == name)]
    else:
        found = _in_archive(TableFile(name, partial(_content, file), sheet))
    if not found:
        raise InputError(f"{name} holds no file that ends as a table does, such as in .csv, .json or .xlsx")
    return found


def stored_tables(folder: str | os.PathLike[str]) -> list[folders.File]:
    with _blaming(folders.name_of(folder)):
        return [file for file in folders.files_in(folder) if SUFFIX.search(file.name)]


def _tables_in(file: folders.File, named: bool) -> list[TableFile]:
    def content() -> bytes:
        _check_size(file.size)
        with file.open() as stream:
            return bytes(stream.read())

    return _in_archive(TableFile(file.name, content, named=named, columns=file.columns))


def _in_archive(file: TableFile) -> list[TableFile]:
    """Its tables if it is an archive of several files, and otherwise the file itself."""
    with _blaming(file.name):
        local = Path(file.name).is_file()
        if not (zipfile.is_zipfile(file.name) if local else file.name.lower().endswith(".zip")):
            return [file]
        archive = zipfile.ZipFile(io.BytesIO(file.content()))
        members = _members(archive)
    if len(members) < 2:
        return [file]
    return [
        TableFile(f"{file.name}/{member}", partial(archive.read, member), named=False)
        for member in sorted(members)
        if SUFFIX.search(member) and not folders.is_hidden(PurePosixPath(member))
    ]


def _members(archive: zipfile.ZipFile) -> list[str]:
    """The files in an archive; none for a workbook, which is one too."""
    _check_size(sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
    return [] if {"[Content_Types].xml", "mimetype"}.intersection(names) else names


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except msgspec.ValidationError:
        raise InputError(
            f"{name}: JSON must hold one object for each row, in an array or one to a line"
        ) from None
    except MemoryError:
        raise
    except (*_DAMAGE, pa.ArrowException, UnicodeError, RuntimeError) as error:
        raise InputError(f"{name} is damaged or incomplete ({' '.join(str(error).split())})") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None


def named_table(source: Table, frame_name: str) -> tuple[pd.DataFrame, str]:
    """The table in a file or a frame, and what messages call it.

    Parameters
    ----------
    source : path or pandas.DataFrame
    frame_name : str
        What to call a frame.

    Returns
    -------
    table : pandas.DataFrame
    name : str

    Examples
    --------
    >>> named_table("data/formats/gold.csv", "the gold frame")[1]
    'data/formats/gold.csv'
    """
    if isinstance(source, pd.DataFrame):
        return with_text_names(source), frame_name
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a table is a path or a pandas data frame, not a {type(source).__name__}")
    return read_table(Path(source)), os.fspath(source)


def file_and_sheet(path: str | Path) -> tuple[Path, str]:
    book, mark, sheet = str(path).rpartition("#")
    return (
        (Path(book), sheet) if mark and not Path(path).exists() and Path(book).is_file() else (Path(path), "")
    )


def _content(path: Path) -> bytes:
    sources.note(path)
    _check_size(path.stat().st_size)
    return path.read_bytes()


def _unpacked(data: bytes) -> bytes:
    if data.startswith(b"\x1f\x8b"):
        data = _limited(gzip.GzipFile(fileobj=io.BytesIO(data)))
    if data.startswith(_ZIP) and (names := _members(archive := zipfile.ZipFile(io.BytesIO(data)))):
        if len(names) > 1:
            raise InputError(f"the archive holds {listed(names, 3)}: unpack it, and give one file")
        return archive.read(names[0])
    return data


def _limited(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    unpacked = io.BytesIO()
    while piece := stream.read(1 << 24):
        _check_size(unpacked.tell() + len(piece))
        unpacked.write(piece)
    return unpacked.getvalue()


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"it holds more than {MOST_BYTES >> 30} GiB, which is the limit for one file: split it"
        )


def _within_limits(table: pd.DataFrame) -> pd.DataFrame:
    check_width(len(table.columns))
    for _, cells in table.items():
        check_length(pa.array(cells))
    return table


def _table(data: bytes, sheet: str, encoding: str | None) -> tuple[pd.DataFrame, str | None]:
    if data.startswith(b"PAR1") and b"\0" in data:
        frame = with_text_names(
            pyarrow.parquet.read_table(pa.BufferReader(data)).to_pandas(integer_object_nulls=True)
        )
        return _within_limits(
            pd.DataFrame({name: as_text(cells) for name, cells in frame.items()}, copy=False)
        ), None
    if data.startswith((_ZIP, b"\xd0\xcf\x11\xe0")):
        return _within_limits(read_workbook(data, sheet)), None
    data, encoding = as_utf8(data, encoding)
    if fenced := _FENCE.fullmatch(data):
        data = fenced[1]
    if re.match(rb'\s*(\[\s*[{\]]|\{\s*["}]|$)', data):
        return read_objects(data), encoding
    return _within_limits(read_delimited(data)), encoding


def with_text_names(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame whose columns have distinct names in text. An index that says something becomes columns too."""
    if any(name is not None for name in frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        repeated = all(name in frame.columns for name in frame.index.names)
        frame = frame.reset_index(drop=repeated, allow_duplicates=True)
    names = [(name[-1] or name[0]) if isinstance(name, tuple) else name for name in frame.columns]
    texts = trimmed(pa.array(map(cell_text, names), pa.string())).to_pylist()
    return frame.set_axis(numbered_twins(texts), axis=1).reset_index(drop=True)

"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import batched, chain, islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayescrowd.files.tables.cells import SPACES
from bayescrowd.files.tables.header import LONGEST_CELL, TOP_ROWS, assembled, cleaned, header_and_start
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.cores import cores

_SAMPLE_BYTES = 20_000
_BATCH_CELLS = 300_000


def read_delimited(data: bytes) -> pd.DataFrame:
    """The table in UTF-8 text."""
    separator = _separator(data)
    well_quoted = _is_well_quoted(data, separator)
    # Tab-separated text often has quotes only as text, which shows in their not pairing up.
    quoted = well_quoted or separator != "\t" or _is_well_quoted(data.replace(b'\t "', b'\t"'), separator)
    with _long_cells():
        top = list(islice(_rows(data, separator, quoted), TOP_ROWS))
        header, start = header_and_start(top)
        # MTurk's rows all stop short of its header.
        width = min(len(top[start]), len(header)) if top[start:] and top[start] else len(header)
        # Arrow is several times quicker, but overlooks stray quotes and takes only rows of one length.
        if well_quoted and not re.search("[\r\n]", "".join(chain(*top[:start]))):
            with suppress(pa.ArrowInvalid):
                columns = _regular_columns(data, separator, start, width)
                blank = pa.repeat(
                    pa.scalar("", pa.large_string()), sum(map(len, columns[0])) * (width < len(header))
                )
                return assembled(header, columns + [[blank]] * (len(header) - width))
        return from_rows(header, islice(_rows(data, separator, quoted), start, None))


def _separator(data: bytes) -> str:
    """The one that gives the most regular rows."""
    sample = data[:_SAMPLE_BYTES].decode(errors="ignore")
    if ";" not in sample and "\t" not in sample:
        return ","
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    # The sample may end inside a long cell.
    sample += '"' * (sample.count('"') % 2)
    return max(",;\t", key=lambda separator: pattern_score(sample, SimpleDialect(separator, '"', "")))


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _rows(data: bytes, separator: str, quoted: bool) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(
        lines, delimiter=separator, quotechar='"' if quoted else None, skipinitialspace=True, strict=True
    )
    done = 0
    try:
        for row in reader:
            done = reader.line_num
            yield row
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell longer than {LONGEST_CELL:,} bytes, which is the limit"
        else:
            cause = 'a quotation mark that is not closed where its cell ends; within quotes, write one as ""'
        raise InputError(f"line {done + 1} has {cause}") from None


def _is_well_quoted(data: bytes, separator: str) -> bool:
    """Whether every cell that starts with a quote ends with it."""
    if b'"' not in data:
        return True
    cell = f'("([^"]|"")*"|([^" {separator}\r\n]| +[^" {separator}\r\n])[^{separator}\r\n]*| *)'
    text = pa.array([data], pa.large_binary())
    return bool(pc.match_substring_regex(text, f"^({cell}[{separator}\r\n])*{cell}$")[0].as_py())


def _regular_columns(data: bytes, separator: str, skip: int, width: int) -> list[list[pa.Array]]:
    names = [str(place) for place in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=1 << 22),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    if data.isascii() and not any(mark in data for mark in b" \t\0'\""):
        # No cell has anything to clean, which is far quicker to see in the whole text.
        return [column.chunks for column in table.columns]
    with ThreadPoolExecutor(cores()) as pool:
        return [list(pool.map(cleaned, column.chunks)) for column in table.columns]


def from_rows(header: Sequence[str], rows: Iterable[list[str]]) -> pd.DataFrame:
    """The table with these rows of text, which may stop short of the header's end."""
    width = len(header)
    columns: list[list[pa.Array]] = [[] for _ in header]
    cells = (row if len(row) == width else _fitted(row, width, at) for at, row in enumerate(rows, 1))
    for batch in batched(cells, max(_BATCH_CELLS // width, 500)):
        for pieces, column in zip(columns, zip(*batch, strict=True), strict=True):
            pieces.append(cleaned(pa.array(column, pa.large_string())))
    return assembled(header, columns)


def _fitted(row: list[str], width: int, place: int) -> list[str]:
    if any(cell.strip(SPACES) for cell in row[width:]):
        raise InputError(
            f"row {place} below the header has {len(row)} cells, but the header has {width}; "
            "a value that holds the separator needs quotes around it"
        )
    return row[:width] + [""] * (width - len(row))

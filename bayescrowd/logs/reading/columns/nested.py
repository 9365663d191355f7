"""JSON inside cells. A dotted path names a column within it, and a list on the way gives a row for each entry."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from bayescrowd.files.tables.objects import parsed, table_of, text_column
from bayescrowd.logs.reading.columns import patterns
from bayescrowd.logs.reading.columns.sheet import Sheet

type Record = tuple[int, Mapping[str, Any]]
"""A row of a sheet, and the cells of a new row that comes from it."""

_SAMPLE_ROWS = 30
_DEEPEST = 5


def values(sheet: Sheet, column: str | None) -> list[Any]:
    """What each row's cell holds; "" throughout for a column that is not there."""
    if column not in sheet.table or column is None:
        return [""] * len(sheet)
    distinct = list(map(parsed, sheet[column].names.to_pylist()))
    return [distinct[code] for code in sheet[column].codes.tolist()]


def entries(value: Any) -> list[Any]:
    """A list as it is, nothing for an empty cell, and any other value as a list of one."""
    return value if isinstance(value, list) else [] if value in ("", None) else [value]


def single(chosen: list[Any]) -> Any:
    """The one entry of a list, or None for none. Several stay a list, which is no class."""
    return chosen[0] if len(chosen) == 1 else chosen or None


def spread(sheet: Sheet, records: Iterable[Record]) -> Sheet:
    """A row for each record, with its source row's cells. A source row without one stays, to be reported."""
    found = list(records)
    found += [(row, {}) for row in set(range(len(sheet))).difference(row for row, _ in found)]
    found.sort(key=lambda record: record[0])
    rows = np.array([row for row, _ in found], np.int64)
    return sheet.take(rows).with_columns(table_of([cells for _, cells in found]))


def with_fields(sheet: Sheet, column: str) -> Sheet:
    """With a column COLUMN.NAME for each field of a column's objects, or each place in its lists."""
    cells = sheet[column]
    objects = [
        value if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, list) else {}
        for value in map(parsed, cells.names.to_pylist())
    ]
    fields = table_of(objects).add_prefix(f"{column}.")
    return sheet.with_columns(
        fields.drop(columns=sheet.columns, errors="ignore").take(cells.codes).reset_index(drop=True)
    )


def opened(sheet: Sheet, paths: Sequence[str], prefixes: Sequence[str] = ()) -> Sheet:
    """With the columns that these paths name, wherever they lead into JSON."""
    done = set()
    for path in (prefix + path for path in paths for prefix in ("", *prefixes)):
        parts = path.split(".")
        for depth in range(1, 0 if sheet.find(path) else len(parts)):
            named = _named(sheet, ".".join(parts[:depth]))
            columns = [column for column in named if column not in done and is_nested(sheet, column)]
            done.update(columns)
            if columns and not (parts[depth].isdecimal() or parts[depth] == patterns.STAR):
                sheet = exploded(sheet, columns, _heads(sheet, paths))
            sheet = reduce(with_fields, columns, sheet)
    return sheet


def _named(sheet: Sheet, name: str) -> list[str]:
    found = patterns.matches(name, sheet.columns).items() if patterns.STAR in name else ()
    return [column for part, column in found if "." not in part] or sheet.find_all(name)


def _heads(sheet: Sheet, paths: Sequence[str]) -> list[str]:
    return sheet.find_all(*paths, *(path.partition(".")[0] for path in paths))


def is_nested(sheet: Sheet, column: str) -> bool:
    return any(isinstance(value, list | dict) for value in _sample(sheet, column))


def _sample(sheet: Sheet, column: str) -> list[Any]:
    cells = sheet.table[column]
    if cells.dtype.kind != "O" or (cells.dtype == "str" and not cells.str.startswith(("[", "{")).any()):
        return []
    texts = sheet[column].index()
    return list(map(parsed, texts[texts.str.startswith(("[", "{"))][:_SAMPLE_ROWS]))


def lengths(sheet: Sheet, column: str) -> list[int] | None:
    """How many entries each row's list has, or None for a column without lists."""
    if not any(isinstance(value, list) for value in _sample(sheet, column)):
        return None
    return [len(entries(value)) for value in values(sheet, column)]


def exploded(sheet: Sheet, columns: Sequence[str], others: Sequence[str]) -> Sheet:
    """A row for each place in these columns' lists. Other columns whose lists are as long go in step with them."""
    sizes = {column: found for column in columns if (found := lengths(sheet, column))}
    if not sizes:
        return sheet
    together = [*sizes, *(other for other in others if lengths(sheet, other) in sizes.values())]
    rows = np.max(list(sizes.values()), axis=0).clip(1)
    cells = {}
    for name in dict.fromkeys(together):
        lists = zip(map(entries, values(sheet, name)), rows, strict=True)
        cells[name] = text_column([entry for own, size in lists for entry in [*own, *[None] * size][:size]])
    return sheet.take(np.repeat(np.arange(len(sheet)), rows)).with_columns(cells)


def leaves(sheet: Sheet, columns: Iterable[str]) -> list[str]:
    """The paths to the values inside these columns, as far as their first cells show."""
    found = (path for column in columns for value in _sample(sheet, column) for path in _paths(column, value))
    return [path for path in dict.fromkeys(found) if path not in sheet.table]


def _paths(path: str, value: Any, depth: int = 0) -> Iterator[str]:
    value = parsed(value) if isinstance(value, str) else value
    if depth == _DEEPEST or not isinstance(value, list | dict):
        yield path
    elif isinstance(value, list):
        for entry in value[:_SAMPLE_ROWS]:
            yield from _paths(path, entry, depth + 1)
    else:
        for name, inner in value.items():
            yield from _paths(f"{path}.{name}", inner, depth + 1)

"""What is in a table: its columns by name, and its cells as text or as numbers."""

import re
import unicodedata
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Floats

SPACES = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"

_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?"
_DECORATION = re.compile(r"[A-Z]{0,2}\$|[€£¥₹₽]|^[A-Z]{3}\b|\b[A-Z]{3}$|(?<=\d)[ '\u2019](?=\d{3}\b)")
_MARKS = {
    ".": re.compile(rf"{_PLAIN}|[+-]?[1-9]\d{{0,2}}(,\d{{3}})+(\.\d*)?"),
    ",": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][+-]?\d{1,3})?"),
}
_JSON = msgspec.json.Encoder(
    enc_hook=lambda value: value.tolist() if isinstance(value, np.ndarray | np.generic) else cell_text(value)
)


@lru_cache(maxsize=1 << 16, typed=True)
def folded(name: object) -> str:
    """A column's name without what people vary: `Worker ID`, `worker_id` and `WorkerId` are alike."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The column that has the first of these names, in any letter case.

    Parameters
    ----------
    table : pandas.DataFrame
    *names : str

    Returns
    -------
    str or None

    Examples
    --------
    >>> find_column(pd.DataFrame(columns=["Worker ID"]), "rater", "worker_id")
    'Worker ID'
    """
    columns = [(folded(column), str(column)) for column in table.columns]
    for name in names:
        key = folded(name)
        found = [column for spelling, column in columns if spelling in (key, f"{key}(2)")]
        if len(found) > 1 and (name not in found or f"{name} (2)" in found):
            raise InputError(f"two columns are named {name!r}: rename or remove one of them")
        if found:
            return name if name in found else found[0]
    return None


def needed_column(table: pd.DataFrame, source: object, *names: str) -> str:
    """As `find_column`, for one that must be there. `source` names the table in messages.

    Parameters
    ----------
    table : pandas.DataFrame
    source : object
    *names : str

    Returns
    -------
    str

    Examples
    --------
    >>> needed_column(pd.DataFrame(columns=["Amount"]), "payouts.csv", "amount")
    'Amount'
    """
    if (column := find_column(table, *names)) is None:
        raise InputError(f"{source} has no {names[0]} column, only {listed(table.columns)}")
    return column


def cell_text(value: Any) -> str:
    """One value as a person would type it: 7 and not 7.0, and nothing for a missing one."""
    if isinstance(value, str | int):
        return str(value)
    if isinstance(value, list | tuple | dict | np.ndarray):
        return msgspec.json.format(_JSON.encode(value), indent=0).decode()
    if isinstance(value, float | np.floating) and value == value:
        # Past this size a float has lost digits, and its exponent should show that.
        return f"{value:.16e}" if abs(float(value)) >= 2**53 else str(value).removesuffix(".0")
    if value is None or pd.isna(value):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.isoformat() if isinstance(value, date) else str(value)


def whole(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Arrow cells in one piece."""
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def trimmed(cells: pa.Array) -> pa.Array:
    """Text without stray spaces, and with each accented letter in one form."""
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return pc.ascii_trim(cells, SPACES.encode("ascii", "ignore")).cast(pa.large_string())
    return pc.utf8_normalize(pc.utf8_trim(cells, SPACES).cast(pa.large_string()), "NFC")


def as_text(values: pd.Series) -> pd.Series:
    """A column of any type as stripped text, with "" for a missing value.

    Parameters
    ----------
    values : pandas.Series

    Returns
    -------
    pandas.Series

    Examples
    --------
    >>> as_text(pd.Series([7.0, None])).tolist()
    ['7', '']
    """
    cells = _text_cells(values).cast(pa.large_string()).fill_null("")
    return pd.Series(pd.array(trimmed(cells), dtype="str"), index=values.index)


def _text_cells(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.StringDtype) or values.dtype.kind in "iuM":
        return pa.array(values)
    if isinstance(values.dtype, pd.CategoricalDtype):
        names = whole(pa.array(as_text(pd.Series(values.cat.categories))))
        return names.take(pa.array(values.cat.codes, mask=values.isna().to_numpy()))
    # Arrow writes a float as `cell_text` does, until it turns to exponents.
    if values.dtype.kind == "f" and not (values.abs() >= 1e10).any():
        return pa.array(values)
    if values.dtype == object and pd.api.types.infer_dtype(values) == "string":
        return pa.array(values, pa.large_string(), from_pandas=True)
    return pa.array(map(cell_text, values.to_numpy(object)), pa.large_string())


def numbers(table: pd.DataFrame, column: str, source: object) -> Floats:
    """A column as finite numbers, with NaN for an empty cell. `source` names the table in messages.

    Parameters
    ----------
    table : pandas.DataFrame
    column : str
    source : object

    Returns
    -------
    ndarray of float, shape (rows,)

    Examples
    --------
    >>> numbers(pd.DataFrame({"pay": ["0,50 €", ""]}), "pay", "pay.csv")
    array([0.5, nan])
    """
    cells = table[column]
    if pd.api.types.is_numeric_dtype(cells.dtype):
        values = cells.to_numpy(float, na_value=np.nan)
        if not np.isinf(values).any():
            return np.asarray(values)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = as_text(pd.Series(distinct))
    try:
        values = _values(texts)
    except _Unreadable as error:
        row = int(np.argmax(codes == error.place)) + 1
        raise InputError(
            f"{source}: row {row} below the header has {listed([texts[error.place]])} "
            f"in the column {column!r}, {error.reason}"
        ) from None
    return np.asarray(values[codes])


class _Unreadable(Exception):
    def __init__(self, place: int, reason: str = "which is not a number") -> None:
        self.place = place
        self.reason = reason


def _values(texts: pd.Series) -> Floats:
    plain = (texts.str.fullmatch(_PLAIN) | (texts == "")).all()
    values = texts.replace("", "nan").astype(float).to_numpy() if plain else _typed(texts.tolist())
    if np.isinf(values).any():
        raise _Unreadable(int(np.isinf(values).argmax()))
    return np.asarray(values)


def _typed(texts: list[str]) -> Floats:
    """Numbers as people type them. The whole column shares one decimal mark, which any cell may settle."""
    bare = [_bare(text) for text in texts]
    marks = set(_MARKS)
    for place, text in enumerate(bare):
        fitting = {mark for mark in _MARKS if not texts[place] or _MARKS[mark].fullmatch(text)}
        if not fitting:
            raise _Unreadable(place)
        if not marks & fitting:
            raise _Unreadable(place, "whose decimal mark is not that of the rows above it")
        marks &= fitting
    if len(marks) > 1 and (doubtful := [place for place, text in enumerate(bare) if "," in text]):
        raise _Unreadable(doubtful[0], "where the comma may mark thousands or decimals: write it without one")
    swap = str.maketrans({",": ""} if "." in marks else {".": "", ",": "."})
    return np.array([Decimal(text.translate(swap) or "nan") for text in bare], float)


def _bare(text: str) -> str:
    return _DECORATION.sub("", unicodedata.normalize("NFKC", text)).replace("\u2212", "-").strip()

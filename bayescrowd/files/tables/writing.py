"""CSV that a spreadsheet opens safely, and that `read_table` reads back as it was."""

from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.files.tables.cells import cell_text, whole
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.cores import cores

# A spreadsheet runs a cell that starts like this, unless an apostrophe goes first.
_FORMULA = r"^'*[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"
_BATCH_CELLS = 1_000_000
# Looking one up is several times quicker than working it out.
_POWERS_OF_TEN = 10.0 ** np.arange(301)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write floats to six digits, but always to the cent, and text so that no spreadsheet runs it.

    Parameters
    ----------
    table : pandas.DataFrame
    path : Path

    Returns
    -------
    None

    Examples
    --------
    >>> write_csv(pd.DataFrame({"task": ["=A1"], "p": [1 / 3]}), Path("out.csv"))
    >>> Path("out.csv").read_text().split()
    ['task,p', "'=A1,0.333333"]
    """
    rows = max(1, _BATCH_CELLS // max(len(table.columns), 1))
    pieces = (table.iloc[start : start + rows] for start in range(0, len(table), rows))
    with path.open("wb") as file, ThreadPoolExecutor(cores()) as pool:
        file.write(_lines([_safe(pa.array([str(name)])) for name in table.columns]))
        for some in batched(pieces, cores()):
            file.writelines(
                pool.map(lambda piece: _lines([_cells(column) for _, column in piece.items()]), some)
            )


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_float_dtype(column.dtype):
        return pa.array(_rounded(column.to_numpy(float, na_value=np.nan)), from_pandas=True)
    if pd.api.types.is_integer_dtype(column.dtype):
        return pa.array(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _cells(pd.Series(column.cat.categories)).take(
            pa.array(column.cat.codes, mask=column.isna().to_numpy())
        )
    if pd.api.types.is_bool_dtype(column.dtype):
        return pc.if_else(pa.array(column), "True", "False")
    if isinstance(column.dtype, pd.StringDtype):
        return _safe(pa.array(column))
    return _safe(pa.array(map(cell_text, column), pa.string()))


def _rounded(values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        decimals = np.fmax(5 - np.floor(np.log10(np.abs(values))), 2)
        scale = _POWERS_OF_TEN[np.fmin(decimals, len(_POWERS_OF_TEN) - 1).astype(np.intp)]
        return np.asarray(np.rint(values * scale) / scale)


def _safe(cells: pa.Array) -> pa.Array:
    if pc.all(pc.or_(pc.ascii_is_alnum(cells), pc.equal(cells, ""))).as_py():
        return cells
    runs = pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER))
    if pc.any(runs).as_py():
        cells = pc.if_else(runs, pc.replace_substring_regex(cells, "^(?s)(.)", r"'\1"), cells)
    # Semicolons and tabs are separators to some spreadsheets, which would start a new cell after one.
    splits = pc.match_substring_regex(cells, r'[",;\t\r\n]')
    if pc.any(splits).as_py():
        quoted = pc.replace_substring_regex(pc.replace_substring(cells, '"', '""'), "^(?s)(.+)$", r'"\1"')
        cells = pc.if_else(splits, quoted, cells)
    return cells


def _lines(columns: list[pa.Array]) -> bytes:
    if not columns:
        return b"\n"
    comma, newline = (pa.scalar(mark, pa.large_string()) for mark in ",\n")
    texts = [cells.cast(pa.large_string()).fill_null("") for cells in columns]
    rows = whole(pc.binary_join_element_wise(*texts, comma))
    return (
        bytes(pc.binary_join(pa.LargeListArray.from_arrays([0, len(rows)], rows), newline)[0].as_buffer())
        + b"\n"
    )

"""From a grid of cells to a table: where the header is, and which rows and columns hold nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain, pairwise

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.files.tables.cells import SPACES, folded, trimmed
from bayescrowd.messages.errors import InputError

MOST_COLUMNS = 50_000
LONGEST_CELL = 10_000_000
TOP_ROWS = 40

# Names that tell a header from export details above it, when both are as wide as the table.
_USUAL = {
    *("task", "taskid", "item", "itemid", "id", "question", "hitid"),
    *("worker", "workerid", "annotator", "rater", "participant"),
    *("label", "answer", "gold", "truth", "step", "bonus", "quality", "amount"),
}


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"it has more than {MOST_COLUMNS:,} columns, which is the limit")


def check_length(cells: pa.Array) -> None:
    if (pc.max(pc.binary_length(cells)).as_py() or 0) > LONGEST_CELL:
        raise InputError(f"it has a cell longer than {LONGEST_CELL:,} bytes, which is the limit")


def header_and_start(top: Sequence[Sequence[str]]) -> tuple[Sequence[str], int]:
    """The columns' names, blank for a bare matrix, and the first row below them."""
    place = _header_row(top)
    if not _is_data(top[place], top[place + 1 :]):
        return top[place], place + 1
    width = len(top[place])
    return [""] * width, next(at for at, row in enumerate(top) if len(row) == width)


def _is_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a first row is like the rest, in that its cells recur in other columns."""
    cells = {place: cell for place, cell in enumerate(row) if place and cell}
    # A pivoted table may number its columns with the very numbers that its cells hold.
    counting = len(cells) == len(row) - 1 and all(
        a < b for a, b in pairwise((len(each), each) for each in cells.values())
    )
    if has_usual_names(row) or (
        counting and (len(row) > 3 or row[0] not in chain(*(each[1:] for each in below)))
    ):
        return False
    places = defaultdict(set)
    for each in below:
        for place, cell in enumerate(each[1:], 1):
            places[cell].add(place)
    homes = set[int]().union(*(places[cell] for cell in cells.values()))
    # A column of winners may hold the names of the items' columns, and has nothing else in common with them.
    if len(homes) == 1 and not any(homes < shared for shared in places.values()) and len(cells) > 2:
        return False
    return 2 * sum(bool(places[cell] - {place}) for place, cell in cells.items()) > len(cells)


def _header_row(top: Sequence[Sequence[str]]) -> int:
    """Which of the first rows names the columns. What stands above it is narrower, or is set apart."""
    check_width(max(map(len, top), default=0))
    filled = [[folded(cell[:100]) for cell in row if cell.strip(SPACES)] for row in top]
    if not any(filled):
        raise InputError("it is empty")
    widest = max(map(len, filled))
    wide = [place for place, row in enumerate(filled) if 2 * len(row) > widest or _all_usual(row)]
    first = wide[0]
    for place in wide:
        stands_out = place == first or not filled[place - 1] or len(filled[place]) > len(filled[first])
        if _all_usual(filled[place]) or (stands_out and _USUAL.intersection(filled[place])):
            return place
    # Details such as `Exported:, 3 May` can be as wide as a narrow table.
    return next((place for place in wide if not filled[place][0].endswith(":")), first)


def _all_usual(row: Sequence[str]) -> bool:
    return len(row) > 1 and _USUAL.issuperset(row)


def has_usual_names(names: Iterable[str]) -> bool:
    return any(folded(name[:100]) in _USUAL for name in names)


def cleaned(cells: pa.Array) -> pa.Array:
    """Trimmed cells, less the apostrophe that keeps a spreadsheet from running one as a formula."""
    cells = trimmed(cells)
    if pc.any(pc.starts_with(cells, "'")).as_py():
        return pc.replace_substring_regex(cells, r"^'('*[=+\-@\t\r])", r"\1")
    return cells


def assembled(header: Sequence[str], columns: Sequence[Sequence[pa.Array]]) -> pd.DataFrame:
    """The table with these names and these pieces of cleaned columns."""
    names = cleaned(pa.array(header, pa.string())).to_pylist()
    joined = (pa.chunked_array(pieces, pa.large_string()) for pieces in columns)
    named = [
        (name or f"column {place}", cells)
        for place, (name, cells) in enumerate(zip(names, joined, strict=True), 1)
        if name or pc.any(pc.not_equal(cells, "")).as_py()
    ]
    if not named:
        return pd.DataFrame()
    table = pa.table([cells for _, cells in named], names=numbered_twins([name for name, _ in named]))
    unwanted = _everywhere(table, [""] * len(named))
    if len(named) > 1:
        # Files that were joined end to end repeat their header.
        unwanted = pc.or_(unwanted, _everywhere(table, table.column_names))
    if pc.any(unwanted).as_py():
        table = table.filter(pc.invert(unwanted))
    return pd.DataFrame({name: pd.array(table[name], dtype="str") for name in table.column_names}, copy=False)


def _everywhere(table: pa.Table, row: Sequence[str]) -> pa.ChunkedArray:
    return reduce(pc.and_, map(pc.equal, table.columns, row))


def numbered_twins(names: Sequence[str]) -> list[str]:
    """Distinct names: a second column called `x` becomes `x (2)`."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        distinct.append(name)
    return distinct

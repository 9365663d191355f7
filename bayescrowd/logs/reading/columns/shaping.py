"""What the user's options do to a table of any format: paths, row numbers, file names, filters and omissions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.files.tables.cells import cell_text
from bayescrowd.logs.reading.columns import labels, nested
from bayescrowd.logs.reading.columns.names import LABEL_NAMES, LIST_NAMES
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.notes import Fact, Note
from bayescrowd.logs.reading.reading import names
from bayescrowd.logs.reading.request import FILE_NAME, ROW, Request, parted
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed

FILE = "(file)"
"""The column of file names, where the table has a `filename` of its own."""


def shaped(layout: Layout, request: Request) -> Layout:
    """The layout with the user's task and worker, the columns that the options name, and only the rows wanted."""
    layout = replace(layout, task=request.task or layout.task, worker=request.worker or layout.worker)
    keys = [*layout.task, *filter(None, [layout.worker])]
    wanted = [*keys, *request.label, *request.items, *filter(None, [request.time])]
    wanted += [name for name in (*request.gold, *request.bonus) if not Path(name).is_file()]
    wanted += [parted(text, "control")[0] for text in request.control]
    wanted += [parted(text, "where")[0] for text in request.where]
    layout = _with_rows_and_files(layout, wanted, bool(request.worker))
    layout = replace(layout, sheet=nested.opened(layout.sheet, wanted, layout.prefixes))
    for keyword, given in ("task", layout.task), ("worker", names(layout.worker)), ("label", request.label):
        for name in given:
            layout.needed(name, keyword)
    return _ignoring(filtered(_in_step(layout, keys, wanted), request.where), request)


def _with_rows_and_files(layout: Layout, wanted: Sequence[str], named: bool) -> Layout:
    sheet = layout.sheet
    added = {}
    # A column named filename holds the names of images, unless it stays the same throughout a file.
    own = layout.worker == FILE_NAME and sheet.find(FILE_NAME)
    meant = named and len(sheet.short_names) < 2 and FILE_NAME not in layout.task
    if own and not meant and sheet[own].varies_within(sheet.paths.codes):
        added[FILE] = sheet.files
        layout = replace(layout, worker=FILE)
    if FILE_NAME in wanted and not sheet.find(FILE_NAME):
        added[FILE_NAME] = sheet.files
    if ROW in wanted and not sheet.find(ROW):
        # Each worker's own file lists the same tasks, but otherwise two files' first rows are not the same.
        added[ROW] = sheet.row_numbers(apart=ROW in (*layout.task, layout.worker) and FILE_NAME not in wanted)
    return replace(layout, sheet=sheet.with_columns(added))


def _in_step(layout: Layout, keys: Sequence[str], wanted: Sequence[str]) -> Layout:
    """A list of workers or tasks beside a list of as many answers gives a row for each."""
    labelled = [column for name in wanted if name not in keys and (column := layout.find(name))]
    for key in reversed([column for name in keys if (column := layout.find(name))]):
        sheet = _split(layout.sheet, key, labelled)
        sizes = nested.lengths(sheet, key)
        partners = labelled or sheet.find_all(*LABEL_NAMES, *LIST_NAMES)
        if sizes and any(nested.lengths(sheet, each) == sizes for each in partners):
            return replace(layout, sheet=nested.exploded(sheet, [key], sheet.columns))
    return layout


def _split(sheet: Sheet, key: str, others: Sequence[str]) -> Sheet:
    """With lists for cells such as `ann,bob` and `0,1`, if every row has as many of one as of the other."""
    if not others or "," not in "".join(map(str, sheet.table[key][:1])) or nested.is_nested(sheet, key):
        return sheet
    commas = sheet[key].series().str.count(",")
    alike = [each for each in others if sheet[each].series().str.count(",").equals(commas)]
    lists = {each: sheet[each].mapped(lambda text: cell_text(text.split(","))) for each in (key, *alike)}
    return sheet.with_columns(lists) if alike else sheet


def filtered(layout: Layout, conditions: Sequence[str]) -> Layout:
    """The rows that meet the conditions. Several values that one column is to equal are alternatives."""
    if not conditions:
        return layout
    sheet = layout.sheet
    wanted = defaultdict(list)
    for text in conditions:
        name, value = parted(text, "where")
        column = layout.one(name, "where")
        wanted[column, not text.partition("=")[0].endswith("!")].append(labels.key(value))
    keep = np.ones(len(sheet), bool)
    for (column, equal), values in wanted.items():
        keys = pd.Index(map(labels.key, sheet[column].names.to_pylist()), dtype=object)
        keep &= keys.isin(values)[sheet[column].codes] == equal
    notes: list[Note] = [Fact(_rows_kept, (int(keep.sum()), len(sheet)), (listed(conditions),))]
    if not keep.any():
        notes.append(f"In {sheet.name}, {column!r} has {listed(sheet[column].counts())}.")
    return replace(layout, sheet=sheet.take(keep)).with_notes(*notes)


def _rows_kept(conditions: str, kept: int, rows: int) -> str:
    return f"Kept {kept:,} of {counted(rows, 'row')}, with {conditions}."


def _ignoring(layout: Layout, request: Request) -> Layout:
    sheet = layout.sheet
    gone = set[str | None]()
    for name in request.ignore:
        if len(sheet.short_names) < 2 and "ignore" not in request.inherited:
            layout.needed(name, "ignore")
        found = replace(layout, answers=()).matching(name)
        layout = layout if found else layout.with_notes(f"Found no column {name!r} to ignore in some tables.")
        gone.update(found.values())
    if not gone:
        return layout
    if gone >= set(sheet.columns):
        raise sheet.error(f"{option('ignore')} leaves no column")
    lists = "answers", "extras", "asks_id", "passed_over"
    roles = ("time", "started", "seconds", "status", "pay", "assignment", "page", "spare_worker")
    changes: dict[str, Any] = {role: None for role in roles if getattr(layout, role) in gone}
    changes |= {role: tuple(each for each in getattr(layout, role) if each not in gone) for role in lists}
    for role in "inputs", "golds":
        changes[role] = {name: column for name, column in getattr(layout, role).items() if column not in gone}
    return replace(layout, sheet=sheet.without(*gone), **changes)

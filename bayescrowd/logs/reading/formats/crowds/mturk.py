"""Mechanical Turk: batch downloads from the website, and results from the command-line tools."""

import numpy as np
import pandas as pd

from bayescrowd.files.tables.objects import parsed, table_of
from bayescrowd.logs.reading.columns import nested
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.formats.crowds.pages import ANSWER, fields, with_radio_groups
from bayescrowd.logs.reading.request import Request
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted


def recognises(sheet: Sheet) -> bool:
    if sheet.prefixed(ANSWER):
        return bool(sheet.find("HITId", "WorkerId"))
    return bool(sheet.find("HITTypeId") and not sheet.find("label", "answer"))


def layout(sheet: Sheet, request: Request) -> Layout:
    # An empty field comes as {}.
    empty = {name: cells.replace("{}", "") for name, cells in sheet.table.items() if (cells == "{}").any()}
    sheet = _unpacked(sheet.with_columns(empty))
    sheet, answers = with_radio_groups(sheet)
    sheet = _with_marked_rejections(sheet)
    hit = sheet.find("HITId")
    return Layout(
        sheet,
        "an MTurk batch",
        task=(hit or "HITId",),
        worker=sheet.find("WorkerId") or "WorkerId",
        answers=answers,
        prefixes=(ANSWER, "Input."),
        inputs=sheet.prefixed("Input."),
        time=sheet.find("SubmitTime", "AssignmentSubmitTime"),
        started=sheet.find("AcceptTime", "AssignmentAcceptTime"),
        seconds=sheet.find("WorkTimeInSeconds"),
        status=sheet.find("AssignmentStatus"),
        pay=sheet.find("Reward"),
        currency="USD",
        assignment=sheet.find("AssignmentId"),
        page=hit,
        notes=_on_twin_hits(sheet, hit) if hit else (),
    )


def _on_twin_hits(sheet: Sheet, hit: str) -> tuple[str, ...]:
    """Work that is published again gets a new HIT, which only the user can say is the same task."""
    shown = [
        column for name, column in sheet.prefixed("Input.").items() if name.lower() not in ("gold", "bonus")
    ]
    twins = sheet.table[shown][~pd.Index(sheet[hit].codes).duplicated()].duplicated().sum() if shown else 0
    if not twins:
        return ()
    key = option("task", shown[0] if len(shown) == 1 else None)
    return (f"Found {counted(twins, 'HIT')} with the same inputs as another; {key} can join such HITs.",)


def _unpacked(sheet: Sheet) -> Sheet:
    """With the JSON that crowd-form pages send as one field spread over columns of its own."""
    column = sheet.find(ANSWER + "taskAnswers")
    if not column:
        return sheet
    cells = sheet[column]
    pages = [nested.single(nested.entries(parsed(text))) or {} for text in cells.names.to_pylist()]
    if broken := [code for code, page in enumerate(pages) if not isinstance(page, dict)]:
        row = int(np.argmax(cells.codes == broken[0])) + 1
        raise sheet.error(f"row {row} below the header has no valid JSON in the column {column!r}")
    found = {
        name: Coded.of(each)[cells.codes]
        for name, each in table_of([dict(fields(page)) for page in pages]).items()
    }
    # Another download of the same question may have these columns already.
    found |= {
        name: each.where(each.filled, sheet[name]) for name, each in found.items() if name in sheet.table
    }
    return sheet.without(column).with_columns(found)


def _with_marked_rejections(sheet: Sheet) -> Sheet:
    """Requesters reject work by filling in a column and uploading the file, whose statuses stay."""
    status = sheet.find("AssignmentStatus")
    mark = sheet.find("Reject")
    if not (status and mark):
        return sheet
    marked = sheet[status].among("submitted") & ~sheet[mark].among("", "false", "0", "n", "no")
    return (
        sheet.with_columns({status: sheet.table[status].mask(marked, "Rejected")}) if marked.any() else sheet
    )

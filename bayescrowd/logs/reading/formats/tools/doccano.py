"""doccano: a file for each annotator, which lists every example."""

from bayescrowd.logs.reading.columns.names import WORKER_NAMES
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.formats.tools.projects import across_projects
from bayescrowd.logs.reading.notes import left_out
from bayescrowd.logs.reading.request import FILE_NAME, Request


def recognises(sheet: Sheet) -> bool:
    shown = not {"text", "filename"}.isdisjoint(sheet.columns)
    return shown and {"id", "label", "Comments"} <= set(sheet.columns) and not sheet.find(*WORKER_NAMES)


def layout(sheet: Sheet, request: Request) -> Layout:
    shown = sheet.find_all("text", "filename")
    sheet, notes = across_projects(sheet, request, "id", None, shown)
    # A blank is an example that the member did not get to, and not one in which she ticked nothing.
    undone = sheet["label"].among("", "[]")
    return Layout(
        sheet.take(~undone),
        "a doccano export",
        task=("id",),
        worker=FILE_NAME,
        answers=("label",),
        extras=tuple(column for column in sheet.columns if column not in ("label", "Comments")),
        notes=(*notes, left_out(undone.sum(), "example", " without a label")),
    )

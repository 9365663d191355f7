"""Full reports from Appen, which was CrowdFlower and then Figure Eight: one row a judgment."""

import numpy as np

from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.request import Request

_STATUS = "_status"
_PAGE = "_page"


def recognises(sheet: Sheet) -> bool:
    return bool(_own(sheet, "_unit_id"))


def layout(sheet: Sheet, request: Request) -> Layout:
    task = sheet.find("_unit_id") or "_unit_id"
    worker = _own(sheet, "_worker_id")
    if not worker and _own(sheet, "_trusted_judgments"):
        raise sheet.error("this is an aggregated report, without single judgments: download the full report")
    golds = {name: gold for name in sheet.columns if (gold := sheet.find(f"{name}_gold"))}
    fields = [
        name
        for name in sheet.columns
        if not name.startswith("_") and not name.lower().endswith(("_gold", "_gold_reason"))
    ]
    # A report does not mark its answers, but only they differ between judgments of one unit.
    varying = [name for name in fields if sheet[name].varies_within(sheet[task].codes)]
    answers = varying or [name for name in fields if name in golds] or fields
    added = {gold: _gold(sheet, gold) for gold in golds.values()}
    if tainted := _own(sheet, "_tainted"):
        added[_STATUS] = Coded.merged(sheet[tainted].among("true").astype(np.int32), ["trusted", "tainted"])
    started = _own(sheet, "_started_at")
    if worker and started:
        # The units of one page are judged together, and so share their times.
        added[_PAGE] = Coded.joined([sheet[worker], sheet[started]])
    return Layout(
        sheet.with_columns(added),
        "an Appen (CrowdFlower) report",
        task=(task,),
        worker=worker or "_worker_id",
        answers=tuple(answers),
        extras=tuple(name for name in fields if name not in golds),
        golds=golds,
        planted=True,
        time=_own(sheet, "_created_at"),
        started=started,
        month_first=True,
        status=_STATUS if tainted else None,
        assignment=_own(sheet, "_id"),
        page=_PAGE if _PAGE in added else None,
    )


def _own(sheet: Sheet, name: str) -> str | None:
    """A column of the platform's own, which the requester's `id` must not be taken for."""
    return next((column for column in sheet.columns if column.lower() == name), None)


def _gold(sheet: Sheet, column: str) -> Coded:
    """Gold on test questions only, and not where several answers, one to a line, count as right."""
    unusable = sheet.table[column].str.contains("\n").to_numpy()
    if golden := _own(sheet, "_golden"):
        unusable = unusable | ~sheet[golden].among("true")
    return sheet[column].blanked(unusable)

"""Which tasks are the same, where a tool numbers them anew for each project or server."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayescrowd.logs.reading.columns.coded import Coded, pairs
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.request import FILE_NAME, ChoiceError, Request
from bayescrowd.messages.words import counted

_PERSON = "file_and_user"
# Label Studio gives each upload of a file an address of its own, and signed links change with each export.
_PASSING = re.compile(r"^.*/data/upload/\d+/[0-9a-f]{8}-|\?X-(Amz|Goog)-.*")


def comparable(cells: Coded) -> Coded:
    passing = cells.index().str.contains("/data/upload/|[?]X-").any()
    return cells.mapped(lambda text: _PASSING.sub("", text)) if passing else cells


def across_projects(
    sheet: Sheet, request: Request, task: str, worker: str | None, shown: Sequence[str], sure: bool = True
) -> tuple[Sheet, tuple[str, ...]]:
    """With one id for tasks that show the same data, and two for equal ids that do not; and notes on it.

    Unless we are `sure` that the `shown` columns are inputs, only those that tell most tasks apart count.
    """
    origin = Coded.joined([sheet.files, *(sheet[name] for name in sheet.find_all("project"))]).in_use()
    if len(origin.names) < 2:
        return sheet, ()
    local = Coded.joined([origin, sheet[task]])
    fields = [cells for name in shown if not (cells := comparable(sheet[name])).varies_within(local.codes)]
    fields = [cells for cells in fields if cells.varies_within(origin.codes)]
    telling = [
        cells
        for cells in fields
        if cells.filled.all() and 2 * len(np.unique(pairs(origin.codes, cells.codes))) > len(local.names)
    ]
    if not telling:
        return sheet, ()
    notes = []
    ids = sheet[task]
    if clashes := _clashes(sheet, task, worker, origin, telling):
        ids = Coded.joined([sheet.files, ids])
        notes.append(
            f"Named tasks by file and id, since {counted(clashes, 'id')} had other data in another file."
        )
        sheet = _with_people(sheet, request, worker) if worker else sheet
    same = _by_content(ids.in_order(), origin, Coded.joined(fields if sure else telling))
    if joined := len(ids.in_use().names) - len(same.in_use().names):
        notes.append(
            f"Took {counted(joined, 'task')} as the same as one with the same data in another project."
        )
    return sheet.with_columns({task: same}), tuple(notes)


def _clashes(sheet: Sheet, task: str, worker: str | None, origin: Coded, telling: Sequence[Coded]) -> int:
    """How many ids have wholly different data in two places. One that keeps an annotation was only edited."""
    rows = pd.DataFrame({place: cells.codes for place, cells in enumerate(telling)})
    rows["id"] = sheet[task].codes
    marks = sheet.find_all(worker or "", "created_at")
    if worker and len(marks) == 2:
        rows = rows.assign(mark=Coded.joined([sheet[name] for name in marks]).codes, origin=origin.codes)
        rows = rows[sheet[worker].filled]
        kept = rows.groupby(["id", "mark"])["origin"].transform("nunique") > 1
        rows = rows[~rows["id"].isin(rows["id"][kept])].drop(columns=["mark", "origin"])
    return int((rows.groupby("id").nunique() > 1).all(axis=1).sum())


def _with_people(sheet: Sheet, request: Request, worker: str) -> Sheet:
    """Two servers also number their users alike, and only the user knows whether they are the same people."""
    people = sheet[worker]
    numbered = np.asarray(people.index().str.isdecimal())[people.codes]
    if not request.worker and sheet.files[numbered].varies_within(people.codes[numbered]):
        raise ChoiceError(
            f"{sheet.name} come from different servers, where one user number may be different people",
            [{"worker": each} for each in (FILE_NAME, _PERSON, worker)],
        )
    return sheet.with_columns({_PERSON: Coded.joined([sheet.files, people]).blanked(~people.filled)})


def _by_content(ids: Coded, origin: Coded, content: Coded) -> Coded:
    """Each row's id: the first that has its content. Content that a project holds twice stays two tasks."""
    tasks = pd.DataFrame({"id": ids.codes, "origin": origin.in_order().codes, "content": content.codes})
    tasks = tasks.sort_values(["id", "origin"]).drop_duplicates("id")
    tasks["nth"] = tasks.groupby(["origin", "content"]).cumcount()
    first = np.zeros(len(ids.names), np.int32)
    first[tasks["id"]] = tasks.groupby(["content", "nth"])["id"].transform("min")
    return Coded(first[ids.codes], ids.names)

"""Prodigy's `db-out`: a line for each annotation, whose `answer` is the button that ended it."""

import re

import numpy as np

from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.notes import left_out
from bayescrowd.logs.reading.request import FILE_NAME, Request
from bayescrowd.messages.options import option

# In these interfaces the button is the whole answer. In the others it only submits what was entered.
_BINARY = (
    "", "classification", "text", "html", "image", "audio", "ner", "spans", "pos", "dep", "diff", "compare",
)  # fmt: skip
_SHOWN = ("text", "html", "image", "audio", "video", "label", "meta")
_ENTERED = ("accept", "spans", "audio_spans", "relations", "user_input")


def recognises(sheet: Sheet) -> bool:
    return {"_task_hash", "answer"} <= set(sheet.columns)


def layout(sheet: Sheet, request: Request) -> Layout:
    task = sheet["_task_hash"]
    fields = [
        name
        for name in sheet.columns
        if not name.startswith("_") and name not in ("answer", "config", "options")
    ]
    typed = [name for name in fields if name not in _SHOWN and sheet[name].varies_within(task.codes)]
    entered = [name for name in fields if name in (*_ENTERED, *typed)]
    # Blocks may combine any interfaces.
    views = _BINARY if entered else (*_BINARY, "blocks")
    binary = "accept" not in fields and (
        "_view_id" not in sheet.table or sheet["_view_id"].among(*views).all()
    )
    answers = ["answer"] if binary else ["accept"] if "accept" in fields else entered
    counts = sheet["answer"].among("accept", "reject") if binary else sheet["answer"].among("accept")
    # The user's own id is the better name, as long as it goes with the task's hash.
    own = "id" in fields and bool(sheet["id"].filled.all())
    own = own and not (sheet["id"].varies_within(task.codes) or task.varies_within(sheet["id"].codes))
    people = [
        name for name in ("_annotator_id", "_session_id") if name in sheet.table and sheet[name].filled.any()
    ]
    notes: tuple[str, ...] = ()
    if people and not request.worker and (person := _across_datasets(sheet[people[0]], task)):
        sheet = sheet.with_columns({people[0]: person})
        notes = (
            f"Took one name in several datasets as one worker; {option('worker', people[0])} keeps them apart.",
        )
    what = "ignored" if binary else "ignored or rejected"
    return Layout(
        sheet.take(counts),
        "a Prodigy dataset",
        task=("id" if own else "_task_hash",),
        worker=(*people, FILE_NAME)[0],
        answers=tuple(answers),
        passed_over=tuple(name for name in entered if name not in answers),
        extras=tuple(name for name in fields if name not in (*answers, "tokens")),
        time="_timestamp" if "_timestamp" in sheet.table else None,
        notes=(*notes, left_out((~counts).sum(), f"{what} annotation")),
    )


def _across_datasets(session: Coded, task: Coded) -> Coded | None:
    """Sessions are DATASET-NAME. The names alone, if several of them recur and none meets a task again."""
    name = session.mapped(lambda text: re.sub(r".*-(?=\D[^-]*$)", "", text))
    recurring = len(np.unique(session.varying(name.codes)))
    return name if recurring > 1 and not session.varies_within(Coded.joined([name, task]).codes) else None

"""Prolific's Task Builder: the CSV report, and the responses from its API."""

from collections.abc import Iterator
from typing import Any, NoReturn

from bayescrowd.logs.reading.columns import nested, patterns
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.request import ChoiceError, Request
from bayescrowd.messages.words import listed

_FORMAT = "a Prolific Task Builder batch"
_ANSWER = "answer."


def recognises_report(sheet: Sheet) -> bool:
    return len(sheet.find_all("DataPoint_ID", "Annotator1_ID", "Annotator1_Response")) == 3


def report_layout(sheet: Sheet, request: Request) -> Layout:
    """A row for each data point and question, with numbered places for whoever answered it."""
    task = sheet.find("DataPoint_ID") or ""
    question = sheet.find("Question")
    if (
        question
        and sheet[question].varies_within(sheet[task].codes)
        and question not in sheet.find_all(*request.task)
    ):
        asked = list(sheet[question].counts())
        together = [] if request.task else [{"task": [task, question]}]
        raise ChoiceError(
            f"{sheet.name} holds several different questions: {listed(asked)}",
            [*({"where": f"{question}={each}"} for each in asked), *together],
        )
    worker, label, time = (
        (sheet.find(f"Annotator1_{name}") or "").replace("1", patterns.STAR)
        for name in ("ID", "Response", "Timestamp")
    )
    own = {*sheet.prefixed("Annotator").values(), *sheet.find_all("Task_Group_ID", "Task_Type", "Metadata")}
    return Layout(
        sheet,
        _FORMAT,
        task=(task,),
        worker=worker,
        label=label,
        answers=tuple(patterns.matches(label, sheet.columns).values()),
        extras=tuple(column for column in sheet.columns if column not in own),
        time=time or None,
    )


def recognises_responses(sheet: Sheet) -> bool:
    found = sheet.find_all("response", "participant_id", "task_id", "batch_id")
    return len(found) == 4 and nested.is_nested(sheet, found[0])


def responses_layout(sheet: Sheet, request: Request) -> Layout:
    """A record for each answer to each instruction."""
    column = sheet.find("response")
    flag = sheet.find("no_submission")
    rows = nested.spread(sheet.without(column), _responses(nested.values(sheet, column)))
    answers = tuple(rows.prefixed(_ANSWER).values())
    if flag:
        rows = rows.with_columns({name: rows[name].blanked(rows[flag].among("true")) for name in answers})
    return Layout(
        rows,
        _FORMAT,
        task=tuple(rows.find_all("task_id")),
        worker=rows.find("participant_id"),
        answers=answers,
        distinct=True,
        prefixes=(_ANSWER,),
        time=rows.find("created_at"),
    )


def _responses(responses: list[Any]) -> Iterator[nested.Record]:
    for row, response in enumerate(responses):
        if response:
            given = nested.entries(response.get("answer") or response.get("text"))
            chosen = [each.get("value") if isinstance(each, dict) else each for each in given]
            yield row, {f"{_ANSWER}{response.get('instruction_id')}": nested.single(chosen)}


def recognises_demographics(sheet: Sheet) -> bool:
    own = sheet.find_all(
        "Submission id", "Participant id", "Time taken", "Completion code", "Total approvals"
    )
    return len(own) >= 4 and sheet.columns[0] == own[0]


def refuse_demographics(sheet: Sheet, request: Request) -> NoReturn:
    raise sheet.error(
        "this is Prolific's demographic export, which holds no votes: give the answers, "
        "from Task Builder or from the tool that ran the study"
    )

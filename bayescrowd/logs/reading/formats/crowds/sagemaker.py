"""SageMaker Ground Truth and Augmented AI: worker responses, and requests for consolidation."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bayescrowd.files.tables.objects import parsed
from bayescrowd.logs.reading.columns import nested
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.formats.crowds.pages import ANSWER, fields, with_radio_groups
from bayescrowd.logs.reading.request import Request

_TASKS = ("datasetObjectId", "humanLoopName", "source-ref", "source")
_OWN = ("workerId", "submissionTime", "timeSpentInSeconds")


def _answer_columns(sheet: Sheet) -> list[str]:
    listing = sheet.columns if sheet.find("source-ref", "source") and _is_manifest(sheet) else []
    columns = sheet.find_all("answers", "humanAnswers", "annotations", *listing)
    texts = {column: sheet[column].index() for column in columns if nested.is_nested(sheet, column)}
    return [
        column
        for column, cells in texts.items()
        if cells.str.contains('"annotationData"|"answerContent"').any()
    ]


def _is_manifest(sheet: Sheet) -> bool:
    return any(column.endswith("-metadata") for column in sheet.columns)


def recognises(sheet: Sheet) -> bool:
    return bool(_answer_columns(sheet))


def layout(sheet: Sheet, request: Request) -> Layout:
    # A job's folder holds its answers up to three times over, and the workers' own responses are the fullest.
    fullest = sheet.paths.codes[sheet[_answer_columns(sheet)[0]].filled]
    sheet = sheet.take(np.isin(sheet.paths.codes, fullest))
    sheet = sheet.without(*(column for column in sheet.columns if not sheet[column].filled.any()))
    columns = _answer_columns(sheet)
    if not sheet.find(*_TASKS):
        # A worker response has its task only in its folder's name, which is the line of the input manifest.
        sheet = sheet.with_columns(
            {_TASKS[0]: sheet.paths.mapped(lambda path: Path(path).absolute().parent.name)}
        )
    for column in sheet.find_all("dataObject", "inputContent"):
        sheet = nested.with_fields(sheet, column)
    records = (record for column in columns for record in _records(nested.values(sheet, column)))
    rows, answers = with_radio_groups(nested.spread(sheet.without(*columns), records))
    return Layout(
        rows,
        "SageMaker Ground Truth output",
        task=request.task or (_task(rows),),
        worker="workerId",
        answers=answers,
        prefixes=(ANSWER,),
        inputs=rows.prefixed("dataObject.") | rows.prefixed("inputContent."),
        time=rows.find("submissionTime"),
        seconds=rows.find("timeSpentInSeconds"),
    )


def _task(rows: Sheet) -> str:
    """Each job numbers its objects from 0, so those of several are told apart by what they show."""
    task = rows.find(*_TASKS) or ""
    shown = rows.find("dataObject.s3Uri", "dataObject.content")
    if shown:
        return shown if rows[shown].varies_within(rows[task].codes) else task
    job = rows.paths.mapped(lambda path: Path(path).absolute().as_posix().rpartition("/annotations/")[0])
    if task == _TASKS[0] and job.varies_within(rows[task].codes):
        raise rows.error(
            "these are the responses of several jobs, which number their tasks alike: read one job"
        )
    return task


def _records(cells: list[Any]) -> Iterator[nested.Record]:
    for row, cell in enumerate(cells):
        # An output manifest has the list inside an object, under a name of the job's own choosing.
        lists = (
            [each for each in cell.values() if isinstance(each, list)] if isinstance(cell, dict) else [cell]
        )
        for answer in (
            answer for each in lists for answer in nested.entries(each) if isinstance(answer, dict)
        ):
            content = answer.get("answerContent") or answer.get("annotationData", {}).get("content") or {}
            content = parsed(content.strip()) if isinstance(content, str) else content
            if not isinstance(content, dict):
                raise TypeError("an answer is no JSON object")
            yield row, {name: answer.get(name) for name in _OWN} | dict(fields(content))

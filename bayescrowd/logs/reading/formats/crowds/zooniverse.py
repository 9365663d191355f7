"""Zooniverse's export of classifications: a row for each, with its answers as JSON."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bayescrowd.files.tables.objects import table_of
from bayescrowd.logs.reading.columns import labels, nested
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.request import ChoiceError, Request, parted
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

_ANSWER = "annotations."
_SUBJECT = "subject."
_GOLD = "gold_standard."


def recognises(sheet: Sheet) -> bool:
    return len(sheet.find_all("classification_id", "annotations", "subject_ids", "user_name")) == 4


def layout(sheet: Sheet, request: Request) -> Layout:
    column, task, worker = sheet.find_all("annotations", "subject_ids", "user_name")
    # Each workflow numbers its own questions from T0.
    if (workflow := sheet.find("workflow_id")) and len(used := sheet[workflow].counts()) > 1:
        shown = sheet[sheet.find("workflow_name") or workflow].counts()
        doubt = f"{sheet.name} holds several workflows: {listed(shown)}"
        raise ChoiceError(doubt, [{"where": f"{workflow}={each}"} for each in used])
    _check_one_wording(sheet, column, request)
    given = table_of([dict(_answers(nested.entries(each))) for each in nested.values(sheet, column)])
    subjects: list[Any] = [
        next(iter(each.values())) if each else {} for each in nested.values(sheet, sheet.find("subject_data"))
    ]
    shown_data = table_of(subjects).drop(columns="retired", errors="ignore").add_prefix(_SUBJECT)
    sheet = sheet.without(column).with_columns(given).with_columns(shown_data)
    golds = {}
    if (flag := sheet.find("gold_standard")) and (truth := sheet[flag].among("true")).any():
        golds = {name: _GOLD + name for name in given}
        sheet = sheet.with_gold_rows(truth, worker, golds)
    return Layout(
        sheet,
        "Zooniverse classifications",
        task=(task,),
        worker=worker,
        answers=tuple(given),
        distinct=True,
        prefixes=(_ANSWER, _SUBJECT),
        inputs=sheet.prefixed(_SUBJECT),
        golds=golds,
        time=sheet.find("created_at"),
    )


def _check_one_wording(sheet: Sheet, column: str, request: Request) -> None:
    """A new version of a workflow keeps its questions' numbers, even if it asks something else under them."""
    version = sheet.find("workflow_version")
    filters = [parted(each, "where")[0] for each in request.where]
    if not version or version in sheet.find_all(*filters):
        return
    wordings: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for number, given in zip(sheet[version].series(), nested.values(sheet, column), strict=True):
        for each in nested.entries(given):
            wordings[str(each.get("task"))][str(labels.key(each.get("task_label") or ""))].add(number)
    named = {name.removeprefix(_ANSWER).upper() for name in request.label}
    for question, versions in wordings.items():
        if len(versions) > 1 and question in (named or wordings) and len(set().union(*versions.values())) > 1:
            raise ChoiceError(
                f"in {sheet.name}, versions of the workflow word {question} differently: {listed(versions, 3)}",
                [
                    {"where": [f"{version}={each}" for each in sorted(numbers)]}
                    for numbers in versions.values()
                ],
                f"pool them, with a {option('where')} for each version",
            )


def _answers(annotations: list[Any]) -> Iterator[tuple[str, Any]]:
    for annotation in annotations:
        given = nested.entries(annotation.get("value"))
        if given and all(isinstance(each, dict) and "task" in each for each in given):
            yield from _answers(given)  # several questions on one screen
        else:
            yield f"{_ANSWER}{annotation.get('task')}", nested.single(list(map(_choice, given)))


def _choice(value: Any) -> Any:
    """A survey's species or a dropdown's option. A mark on the image stays as it is, and is no class."""
    if isinstance(value, dict) and "select_label" in value:
        return value.get("label", value.get("value"))
    return value.get("choice", value) if isinstance(value, dict) else value

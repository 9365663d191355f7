"""Potato: each annotator's user_state.json or annotated_instances.jsonl, and the tables of all annotators."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bayescrowd.files.tables.objects import table_of
from bayescrowd.logs.reading.columns import labels, nested
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.request import FILE_NAME, Request

_ANSWER = "label_annotations."
_STATE = "instance_id_to_label_to_value"
# A radio button is stored under its own label. These widgets have one fixed name, and the answer as its value.
_WIDGET = re.compile(r"scale_\d+|select-one|text_box|slider|number")


def _flat(sheet: Sheet) -> dict[str, list[str]]:
    """The columns of a table that are SCHEMA:::LABEL or, since version 2, SCHEMA.LABEL; with those parts."""
    plain = {column for column in sheet.columns if not re.match(r".+\.|annotator_|engine_", column)}
    dotted = plain - {column.split(".")[0] for column in sheet.columns if "." in column} == {
        "instance_id",
        "user_id",
    }
    parts = {
        column: re.split(r":::|\.(?!_)" if dotted else ":::", column, maxsplit=1) for column in sheet.columns
    }
    return {column: each for column, each in parts.items() if len(each) == 2 and "instance_id" in sheet.table}


def recognises(sheet: Sheet) -> bool:
    lines = {"instance_id", "user_id", "labels", "spans"} <= set(sheet.columns)
    return lines or bool(_flat(sheet) or {"label_annotations", _STATE} & set(sheet.columns))


def _instances(states: list[Any]) -> Iterator[nested.Record]:
    for row, state in enumerate(states):
        for instance, entries in (state or {}).items():
            schemas: dict[str, Any] = defaultdict(dict)
            for label, value in entries:
                schemas[label["schema"]][label["name"]] = value
            yield row, {"instance_id": instance, "labels": schemas}


def layout(sheet: Sheet, request: Request) -> Layout:
    # The output folder has everyone's answers once more, in exports or above the annotators' own folders.
    if _STATE in sheet.table:
        states = sheet.take(sheet[_STATE].filled)
        own = states.without(*set(sheet.columns) - {"user_id"})
        sheet = nested.spread(own, _instances(nested.values(states, _STATE)))
    folders = sheet.paths.mapped(lambda path: str(Path(path).absolute().parent))
    above = {str(Path(folder).parent) for folder in folders.counts()}
    sheet = sheet.take(~np.asarray(folders.index().isin(above))[folders.codes])
    labelled = nested.values(sheet, sheet.find("label_annotations", "labels"))
    schemas: list[dict[str, Any]] = [defaultdict(dict, {**(each or {})}) for each in labelled]
    for column, (schema, label) in _flat(sheet).items():
        cells = sheet[column]
        for row in np.flatnonzero(~cells.among("", "na", "nan") | cells.among(label.lower())):
            schemas[row][schema][label] = cells.at(row)
    given = table_of([{_ANSWER + name: _answer(ticks) for name, ticks in each.items()} for each in schemas])
    people = [name for name in sheet.find_all("user_id", "user") if sheet[name].filled.any()]
    tasks = [name for name in sheet.find_all("instance_id", "id") if sheet[name].filled.any()]
    return Layout(
        sheet.with_columns(given),
        "Potato annotations",
        task=tuple(tasks[:1]),
        worker=(*people, FILE_NAME)[0],
        answers=tuple(given),
        distinct=True,
        prefixes=(_ANSWER,),
        extras=tuple(sheet.find_all("displayed_text")),
    )


def _answer(ticks: Any) -> Any:
    if not isinstance(ticks, dict):
        return ticks
    ticks = {name: value for name, value in ticks.items() if name != "free_response"}
    if len(ticks) != 1:
        boxes = all(
            labels.key(str(value)) in (labels.key(name), "true", "on") for name, value in ticks.items()
        )
        return (list(ticks) if boxes else ticks) or None
    ((name, value),) = ticks.items()
    return value if _WIDGET.fullmatch(name) else name

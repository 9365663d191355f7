"""Argilla's records: nested, flattened as on the Hugging Face Hub, or as version 1 wrote them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bayescrowd.logs.reading.columns import nested
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.notes import left_out
from bayescrowd.logs.reading.request import ROW, Request

_ANSWER = "responses."
_FLAT = ".responses"
_OLD = "-suggestion"


def _questions(sheet: Sheet, ending: str) -> list[str]:
    names = [column.removesuffix(ending) for column in sheet.columns if column.endswith(ending)]
    return [name for name in names if (f"{name}{_FLAT}.users" if ending == _FLAT else name) in sheet.table]


def recognises(sheet: Sheet) -> bool:
    return {"fields", "responses"} <= set(sheet.columns) or bool(
        _questions(sheet, _FLAT) or _questions(sheet, _OLD)
    )


def layout(sheet: Sheet, request: Request) -> Layout:
    given: dict[tuple[int, str], dict[str, Any]] = defaultdict(dict)
    unsent = 0
    for row, question, response in _responses(sheet):
        if response.get("status") in ("draft", "discarded"):
            unsent += 1
        else:
            user = response.get("user_id")
            given[row, str(user)] |= {"user_id": user, _ANSWER + question: response.get("value")}
    own = {
        "responses",
        "suggestions",
        "vectors",
        "status",
        "inserted_at",
        "updated_at",
        *_questions(sheet, _OLD),
    }
    own |= {name for name in sheet.columns if any(mark in name for mark in (_FLAT, ".suggestion", _OLD))}
    sheet = sheet.without(*own)
    for column in sheet.find_all("fields", "metadata"):
        sheet = nested.with_fields(sheet, column).without(column)
    ids = [
        name
        for name in ("id", "external_id", "_server_id")
        if name in sheet.table and sheet[name].filled.all()
    ]
    if not ids:
        sheet = sheet.with_columns({ROW: sheet.row_numbers(apart=True)})
    rows = nested.spread(sheet, ((row, cells) for (row, _), cells in given.items()))
    return Layout(
        rows,
        "Argilla records",
        task=((*ids, ROW)[0],),
        worker="user_id",
        answers=tuple(rows.prefixed(_ANSWER).values()),
        distinct=True,
        prefixes=(_ANSWER, "fields.", "metadata."),
        inputs=rows.prefixed("metadata.") | rows.prefixed("fields."),
        extras=tuple(name for name in sheet.columns if not name.startswith(("_", "fields.", "metadata."))),
        notes=(left_out(unsent, "draft or discarded response"),),
    )


def _responses(sheet: Sheet) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """Each response with its row and its question."""
    for row, cell in enumerate(nested.values(sheet, "responses")):
        if isinstance(cell, dict):
            yield from ((row, name, each) for name in cell for each in nested.entries(cell[name]))
        else:  # The server lists a record's responses by person.
            for each in nested.entries(cell):
                yield from ((row, name, each | value) for name, value in (each.get("values") or {}).items())
    for name in _questions(sheet, _FLAT):
        lists = (nested.values(sheet, f"{name}{_FLAT}{part}") for part in ("", ".users", ".status"))
        for row, (values, users, statuses) in enumerate(zip(*lists, strict=True)):
            yield from (
                (row, name, each) for each in _zipped({"value": values, "user_id": users, "status": statuses})
            )
    for name in _questions(sheet, _OLD):
        for row, cell in enumerate(nested.values(sheet, name)):
            yield from (
                (row, name, each)
                for each in (_zipped(cell) if isinstance(cell, dict) else nested.entries(cell))
            )


def _zipped(lists: dict[str, Any]) -> Iterator[dict[str, Any]]:
    given = {name: nested.entries(each) for name, each in lists.items() if each}
    if len(set(map(len, given.values()))) > 1:
        raise TypeError("the lists are not equally long")
    return (dict(zip(given, each, strict=True)) for each in zip(*given.values(), strict=True))

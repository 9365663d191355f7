"""The formats of logs. Each knows its own by the columns, and says which plays which role."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

from bayescrowd.logs.reading.columns import nested
from bayescrowd.logs.reading.columns.names import LABEL_NAMES, TASK_NAMES, WORKER_NAMES
from bayescrowd.logs.reading.columns.shaping import filtered, shaped
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet, joint_name
from bayescrowd.logs.reading.formats import plain, surveys
from bayescrowd.logs.reading.formats.crowds import appen, mturk, prolific, sagemaker, toloka, zooniverse
from bayescrowd.logs.reading.formats.tools import argilla, doccano, labelstudio, potato, prodigy
from bayescrowd.logs.reading.notes import Note
from bayescrowd.logs.reading.request import FILE_NAME, Request, parted

type Reader = Callable[[Sheet, Request], Layout]

_PLATFORMS: list[tuple[Callable[[Sheet], bool], Reader]] = [
    (mturk.recognises, mturk.layout),
    (toloka.recognises, toloka.layout),
    (appen.recognises, appen.layout),
    (labelstudio.recognises_json, labelstudio.json_layout),
    (labelstudio.recognises_storage, labelstudio.storage_layout),
    (labelstudio.recognises_table, labelstudio.table_layout),
    (prolific.recognises_report, prolific.report_layout),
    (prolific.recognises_responses, prolific.responses_layout),
    (prolific.recognises_demographics, prolific.refuse_demographics),
    (sagemaker.recognises, sagemaker.layout),
    (zooniverse.recognises, zooniverse.layout),
    (prodigy.recognises, prodigy.layout),
    (argilla.recognises, argilla.layout),
    (potato.recognises, potato.layout),
    (doccano.recognises, doccano.layout),
]


def layouts(sheets: Iterable[tuple[Sheet, bool]], request: Request, notes: list[Note]) -> Iterator[Layout]:
    """A layout for each plain table, and one for each platform's exports, which share their question.

    Each sheet comes with whether the user named it. A platform's folder may hold other files too.
    """
    exports: dict[Reader, list[Sheet]] = {}
    waiting: list[tuple[Sheet, bool]] = []
    for sheet, named in sheets:
        if found := _platform(sheet, request):
            exports.setdefault(found[0], []).append(found[1])
        elif request.worker != FILE_NAME and sheet.find(*WORKER_NAMES):
            yield plain.layout([sheet], request)
        else:
            waiting.append((sheet, named))
    if exports and (strays := [sheet.name for sheet, named in waiting if not named]):
        notes.append(f"Took no votes from {joint_name(strays)}, beside the exports.")
    groups: dict[Hashable, list[Sheet]] = {}
    for sheet in (sheet for sheet, named in waiting if named or not exports):
        groups.setdefault(_kin(sheet, request), []).append(sheet)
    yield from (plain.layout(group, request) for group in groups.values())
    yield from (_export(reader, Sheet.concat(group), request) for reader, group in exports.items())


def _platform(sheet: Sheet, request: Request) -> tuple[Reader, Sheet] | None:
    """The reader of an export, and its rows. A user who gives her own paths to the votes gets just those."""
    if (
        request.worker
        and request.label
        and all(_is_path(sheet, name) for name in (request.worker, *request.label))
    ):
        return None
    for each in sheet, *_wrapped(sheet):
        for recognises, reader in _PLATFORMS:
            if recognises(each):
                return reader, each
    return None


def is_export(sheet: Sheet) -> bool:
    """Whether a platform wrote the table."""
    return any(recognises(sheet) for recognises, _ in _PLATFORMS)


def _is_path(sheet: Sheet, name: str) -> bool:
    column = sheet.find(name.partition(".")[0])
    return bool("." in name and column and not sheet.find(name) and nested.is_nested(sheet, column))


def _wrapped(sheet: Sheet) -> Iterator[Sheet]:
    """The records in the reply of an API, which wraps them in one object."""
    for column in sheet.find_all("results", "tasks", "items", "records") if len(sheet) == 1 else ():
        records = nested.entries(nested.values(sheet, column)[0])
        if records and all(isinstance(record, dict) for record in records):
            yield nested.spread(sheet.without(*sheet.columns), ((0, record) for record in records))


def _kin(sheet: Sheet, request: Request) -> Hashable:
    """Plain tables are read as one if they are each a worker's, or downloads of one form."""
    if request.worker == FILE_NAME:
        return (
            sheet.find(*TASK_NAMES, "id"),
            sheet.find(*LABEL_NAMES),
            surveys.is_qualtrics(sheet) and sheet.name,
        )
    return tuple(sheet.columns) if surveys.is_form(sheet) else sheet.name


def _export(reader: Reader, sheet: Sheet, request: Request) -> Layout:
    # Rows go first if they can, so that a format sees only those that are wanted.
    early = tuple(each for each in request.where if sheet.find(parted(each, "where")[0]))
    kept = filtered(Layout(sheet, ""), early)
    if not len(kept.sheet):
        return kept
    try:
        layout = reader(kept.sheet, request)
    except (TypeError, KeyError, AttributeError):
        raise sheet.error(
            "it looks like a platform's export, but its nested values are not as in one"
        ) from None
    late = tuple(each for each in request.where if each not in early)
    return shaped(replace(layout, clicked=True).with_notes(*kept.notes), replace(request, where=late))

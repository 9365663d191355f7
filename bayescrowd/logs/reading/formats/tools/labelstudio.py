"""Label Studio: the full JSON export, and the flat ones (CSV, TSV and JSON-MIN)."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from bayescrowd.files.tables.cells import cell_text
from bayescrowd.files.tables.objects import parsed, table_of, text_column
from bayescrowd.logs.reading.columns import labels, nested
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.formats.tools.projects import across_projects, comparable
from bayescrowd.logs.reading.request import Request
from bayescrowd.logs.reading.votes import judges
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Ints

_FORMAT = "a Label Studio export"
_RESULT = "result."
_DATA = "data."
_TRUTH = "ground_truth."
_KEY = "(annotation)"
_OWN = (
    "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history",
    "was_cancelled", "ground_truth",
)  # fmt: skip
# The value of a result from the Rating or the Number control, and the annotations in which to look for one.
_RATED = re.compile(r'\[?\s*\{\s*"(rating|number)"\s*:')
_SAMPLE = 1000
_ON_TRUTH = (
    "Took annotations that are marked as ground truth as gold, and as no votes. Label Studio marks imported "
    'annotations so, unless they have "ground_truth": false.'
)


class _Result(msgspec.Struct, gc=False):
    from_name: str = ""
    value: msgspec.Raw = msgspec.Raw(b"{}")


class _Annotation(msgspec.Struct, gc=False):
    """An annotation or a prediction, without the many fields that we do not read."""

    result: list[_Result] | None = None
    id: Any = None
    completed_by: Any = None
    model_version: Any = None
    created_at: Any = None
    lead_time: Any = None
    was_cancelled: Any = False
    skipped: Any = False
    ground_truth: Any = False


# Some exports list only the ids of the predictions.
_ANNOTATIONS = msgspec.json.Decoder(list[_Annotation | int])


def recognises_json(sheet: Sheet) -> bool:
    if not (sheet.find("data") and (column := sheet.find("annotations", "completions"))):
        return False
    cells = sheet.table[column].astype("str")
    return bool(cells.str.contains("""["']result["']""").any() or cells.isin(["[]", ""]).all())


def json_layout(sheet: Sheet, request: Request) -> Layout:
    own = sheet.find_all("annotations", "completions")
    tasks, annotations, _ = _listed(sheet, own)
    cancelled = sum(bool(each.was_cancelled or each.skipped) for each in annotations)
    kept = [place for place, each in enumerate(annotations) if not (each.was_cancelled or each.skipped)]
    tasks = tasks[kept]
    annotations = [annotations[place] for place in kept]
    predicted, predictions, left_out = _predictions(sheet, request.judges)
    # A task that nobody answered keeps a row, so that it is reported.
    bare = np.setdiff1d(np.arange(len(sheet)), tasks)
    annotations += predictions + [_Annotation()] * len(bare)
    sheet = nested.with_fields(sheet.without(*own, "predictions", "drafts"), sheet.find("data") or "")
    rows = (
        sheet.without("data")
        .take(np.concatenate([tasks, predicted, bare]))
        .with_columns(_columns(annotations))
    )
    answers = rows.prefixed(_RESULT)
    inputs = rows.prefixed(_DATA)
    if "id" not in rows.table:
        raise sheet.error("its tasks have no id, unlike those that Label Studio exports")
    rows, notes = across_projects(_keyed(rows), request, "id", "completed_by", list(inputs.values()))
    truth = np.array([bool(each.ground_truth) for each in annotations])
    rows, golds = _with_truth(rows, truth, "completed_by", list(answers.values()))
    notes += (f"Left out {counted(cancelled, 'cancelled annotation')}.",) * bool(cancelled)
    notes += (_ON_TRUTH,) * bool(golds)
    cure = f"{option('judges')} with a model's version keeps its predictions as votes"
    notes += (f"Left out {counted(left_out, 'model prediction')}; {cure}.",) * bool(left_out)
    return Layout(
        rows,
        _FORMAT,
        task=("id",),
        worker="completed_by",
        answers=tuple(answers.values()),
        prefixes=(_RESULT, _DATA),
        inputs=inputs,
        rated=tuple(
            {
                _RESULT + each.from_name
                for one in annotations[:_SAMPLE]
                for each in one.result or ()
                if _RATED.match(bytes(each.value).decode())
            }
        ),
        golds=golds,
        time="created_at",
        seconds="lead_time",
        assignment=rows.find(_KEY),
        notes=notes,
    )


def recognises_storage(sheet: Sheet) -> bool:
    return {"result", "task", "completed_by"} <= set(sheet.columns) and nested.is_nested(sheet, "task")


def storage_layout(sheet: Sheet, request: Request) -> Layout:
    """Cloud storage has a file for each annotation, with its task inside."""
    fields = [name for name in _Annotation.__struct_fields__ if name in sheet.table]
    flags = [name for name in ("was_cancelled", "skipped", "ground_truth") if name in fields]
    columns = {name: nested.values(sheet, name) for name in fields} | {
        name: sheet[name].among("true").tolist() for name in flags
    }
    annotations = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    tasks = [
        {"id": task["id"], "data": task["data"], "annotations": [each]}
        for task, each in zip(nested.values(sheet, "task"), annotations, strict=True)
    ]
    return json_layout(Sheet(table_of(tasks), sheet.name), request)


def _listed(sheet: Sheet, columns: Sequence[str]) -> tuple[Ints, list[_Annotation], int]:
    """The row of each annotation in these columns, the annotations, and how many more are only named."""
    rows = []
    found = []
    for column in columns:
        for row, text in enumerate(sheet.table[column].tolist()):
            try:
                listed = _ANNOTATIONS.decode(text or "[]")
            except msgspec.DecodeError:
                raise sheet.error(
                    f"task {row + 1} is not as Label Studio exports one, with an id, data and annotations"
                ) from None
            rows += [row] * len(listed)
            found += listed
    whole = np.array([isinstance(each, _Annotation) for each in found], bool)
    return (
        np.array(rows, np.int64)[whole],
        [each for each in found if isinstance(each, _Annotation)],
        int((~whole).sum()),
    )


def _predictions(sheet: Sheet, patterns: Sequence[str]) -> tuple[Ints, list[_Annotation], int]:
    """Those by the models that are to be judges, with their rows; and how many others there are."""
    rows, found, unnamed = _listed(sheet, sheet.find_all("predictions"))
    models = Coded.of(text_column([each.model_version or "model" for each in found]))
    kept = np.flatnonzero(judges.matching(models.names, patterns)[models.codes])
    for place in kept:
        found[place].completed_by = models.at(place)
    return rows[kept], [found[place] for place in kept], unnamed + len(found) - len(kept)


def _columns(annotations: Sequence[_Annotation]) -> dict[str, pd.Series | Coded]:
    people = [each.completed_by for each in annotations]
    # Exports give a person as a number, or as an object that has her email too.
    emails = {who.get("id"): who.get("email") for who in people if isinstance(who, dict)}
    people = [
        who.get("email") or who.get("id") if isinstance(who, dict) else emails.get(who) or who
        for who in people
    ]
    return {
        "completed_by": text_column(people),
        "annotation_id": text_column([each.id for each in annotations]),
        "created_at": text_column([each.created_at for each in annotations]),
        "lead_time": text_column([each.lead_time for each in annotations]),
        **_answers(annotations),
    }


def _answers(annotations: Sequence[_Annotation]) -> dict[str, Coded]:
    """Each annotation's answer to each question. Several choices or shapes stay a list, which is no label."""
    results = [result for each in annotations for result in each.result or ()]
    owner = np.repeat(np.arange(len(annotations)), [len(each.result or ()) for each in annotations])
    question = Coded.of(text_column([result.from_name for result in results]))
    value = Coded.of(text_column([bytes(result.value).decode() for result in results])).mapped(_answer)
    rows = pd.DataFrame({"owner": owner, "question": question.series(), "value": value.series()})
    columns = {}
    for name, given in rows[question.filled & value.filled].groupby("question", sort=False):
        cells = given.set_index("owner")["value"]
        again = given["owner"].duplicated(keep=False).to_numpy()
        joined = cells[again].groupby("owner").agg(lambda each: cell_text(list(map(parsed, each))))
        cells = pd.concat([cells[~again], joined]).reindex(range(len(annotations)), fill_value="")
        columns[_RESULT + str(name)] = Coded.of(cells.astype("str"))
    return columns


def _answer(text: str) -> str:
    """The choice in a result's value. One that is about a region or a span comes with its place."""
    value = parsed(text)
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not isinstance(value, dict) or len(value) != 1:
        return "" if value == {} else text
    ((control, found),) = value.items()
    found = nested.entries(found)
    paths = [" > ".join(map(str, path)) for path in found] if control == "taxonomy" else found
    return unicodedata.normalize("NFC", cell_text(nested.single(paths))).strip()


def _keyed(sheet: Sheet) -> Sheet:
    """With a column by which one annotation is known again in another export."""
    if len(sheet.short_names) < 2 or len(parts := sheet.find_all("id", "annotation_id", "created_at")) < 3:
        return sheet
    known = sheet[parts[1]].filled & sheet[parts[2]].filled
    return sheet.with_columns({_KEY: Coded.joined([sheet[name] for name in parts]).blanked(~known)})


def _with_truth(
    sheet: Sheet, truth: Bools, worker: str, answers: Sequence[str]
) -> tuple[Sheet, dict[str, str]]:
    """An annotation that is marked as ground truth is gold, and no vote."""
    if not truth.any():
        return sheet, {}
    golds = {name: _TRUTH + name.removeprefix(_RESULT) for name in answers}
    return sheet.with_gold_rows(truth, worker, golds), golds


def recognises_table(sheet: Sheet) -> bool:
    timed = len(sheet.find_all("created_at", "lead_time")) == 2
    return len(sheet.find_all("id", "annotator", "annotation_id")) == 3 and (
        timed or not sheet.find("task", "item", "task_id", "item_id")
    )


def table_layout(sheet: Sheet, request: Request) -> Layout:
    task, worker = sheet.find_all("id", "annotator")
    own = sheet.find_all(*_OWN)
    fields = [name for name in sheet.columns if name not in own]
    sheet, notes = across_projects(_keyed(sheet), request, task, worker, fields, sure=False)
    answers = _answer_columns(sheet, task, fields, request)
    rated = tuple(name for name in answers if any(map(_RATED.match, sheet[name].names[:2].to_pylist())))
    sheet = sheet.with_columns(
        {name: sheet[name].mapped(_answer) for name in answers if nested.is_nested(sheet, name)}
    )
    if (flag := sheet.find("was_cancelled")) and (cancelled := sheet[flag].among("true", "1")).any():
        notes += (f"Left out {counted(cancelled.sum(), 'cancelled annotation')}.",)
        sheet = sheet.with_columns({name: sheet[name].blanked(cancelled) for name in (worker, *answers)})
    flag = sheet.find("ground_truth")
    truth = sheet[flag].among("true", "1") if flag else np.zeros(len(sheet), bool)
    sheet, golds = _with_truth(sheet, truth, worker, answers)
    return Layout(
        sheet,
        _FORMAT,
        task=(task,),
        worker=worker,
        answers=tuple(answers),
        extras=tuple(fields),
        rated=rated,
        golds=golds,
        time=sheet.find("created_at"),
        seconds=sheet.find("lead_time"),
        assignment=sheet.find(_KEY),
        notes=notes,
    )


def _answer_columns(sheet: Sheet, task: str, fields: Sequence[str], request: Request) -> list[str]:
    """The file does not mark its answers, but only they differ between annotations of one task."""
    ids = sheet[task].in_use()
    varying = [name for name in fields if comparable(sheet[name]).varies_within(ids.codes)]
    if varying or request.label:
        return list(dict.fromkeys([*varying, *sheet.find_all(*request.label)])) or list(fields)
    # JSON-MIN lists a task's data, its id, the answers and then the annotator.
    between = sheet.columns[
        sheet.columns.index(task) + 1 : sheet.columns.index(sheet.find("annotator") or "")
    ]
    if sheet.columns[0] != task and (answers := [name for name in between if name in fields]):
        return answers
    # With one annotation a task, answers show only in being few.
    few = [name for name in fields if len(sheet[name].counts()) <= max(len(ids.names) / 2, 3)]
    few = [name for name in few if not labels.why_not_classes(sheet[name].mapped(_answer))]
    if not few or (ids.tally > 1).sum() >= 20:
        raise sheet.error(
            "it holds no answers, only columns that are the same for every annotator of a task: export the "
            f"full JSON or, if one of them is the answer, name it with {option('label')}"
        )
    return few

"""From the layouts of all the sources to their answers, end to end."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.logs.reading import kinds
from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet, joint_name
from bayescrowd.logs.reading.notes import Note, sentences
from bayescrowd.logs.reading.questions.melt import melt, unclaimed
from bayescrowd.logs.reading.questions.preamble import check_first_rows, check_last_rows
from bayescrowd.logs.reading.questions.roles import ColumnRoles, Question, column_roles
from bayescrowd.logs.reading.reading import NONE, Reading, names
from bayescrowd.logs.reading.request import NoVotesError, Request
from bayescrowd.logs.reading.votes import checks, details, judges
from bayescrowd.logs.reading.votes.rows import AnswerRows, Gathered
from bayescrowd.logs.votelog import CLASSES, PAIRS, RATINGS
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed


def gathered(layouts: Iterable[Layout], request: Request, notes: list[Note]) -> Gathered:
    parts = []
    for layout in layouts:
        if len(layout.sheet):
            parts.append(_part(layout, request, notes))
        else:
            notes.extend(layout.notes)
    if not parts:
        causes = ["no rows are left.", *sentences(layout.notes)]
        if "where" in request.inherited:
            causes.append(f"That is as for the earlier batch, unless you add {option('reading', NONE)}.")
        raise NoVotesError(" ".join(causes).removesuffix("."))
    said = {request.answers or part.kind or CLASSES for part in parts}
    if len(said) > 1:
        raise InputError(f"the files hold {' and '.join(sorted(said))}: read one kind of answer at a time")
    found = _merged(parts)
    if not request.task and said != {PAIRS}:
        checks.check_tasks(found, batches=len(parts) > 1)
    answers = details.across_files(found.answers, found.unclaimed) if len(parts) > 1 else found.answers
    return replace(found, answers=judges.with_judges(answers, request))


def _part(layout: Layout, request: Request, notes: list[Note]) -> Gathered:
    layout, prepared = kinds.prepared(layout, request)
    roles = column_roles(layout, prepared)
    check_first_rows(layout, roles.questions, request)
    check_last_rows(layout, roles.questions, request)
    rated = roles.questions[0].label in layout.rated and not request.classes
    notes.extend(roles.notes)
    answers = melt(layout, roles.questions, request, notes)
    return Gathered(
        answers=answers,
        name=layout.sheet.name,
        files=len(layout.sheet.paths.names),
        keys=layout.task,
        label_name=listed(roles.label, 4),
        reading=_reading(layout, roles, request),
        shown=roles.shown,
        gold_names=names(roles.gold_name),
        bonus_names=names(roles.bonus_name),
        classes=request.classes or layout.classes,
        currency=layout.currency if "pay" in answers.values else None,
        originals=_originals(layout.sheet, roles.questions),
        matrix=not (layout.task and layout.worker),
        clicked=layout.clicked and not _marks_blanks(layout, answers.text["label"], roles.questions),
        unnamed=layout.unnamed,
        unclaimed=unclaimed(layout, roles.questions),
        kind=RATINGS if rated else layout.kind_of_answer,
    )


def _marks_blanks(layout: Layout, label: Coded, questions: Sequence[Question]) -> bool:
    """Whether an export was saved again by a program that writes NA in empty cells, the platform's own too."""
    if len(label.names) > labels.MOST_ANSWERS:
        return False
    marks = [name for name in label.counts() if labels.key(name) in labels.NOT_GIVEN]
    asked = {*layout.answers, *layout.inputs.values(), *(each.label for each in questions)}
    own = layout.sheet.table.drop(columns=list(asked), errors="ignore")
    return bool(marks) and any(cells.isin(marks).any() for _, cells in own.items())


def _reading(layout: Layout, roles: ColumnRoles, request: Request) -> Reading:
    """With the columns that were found, beside those that were named."""
    return request.as_reading(
        task=request.task or layout.task,
        worker=request.worker or layout.worker,
        label=request.label or roles.label,
        gold=tuple(name for name in request.gold if name in (NONE, roles.gold_name)),
        bonus=tuple(name for name in request.bonus if name in (NONE, roles.bonus_name)),
        items=layout.items,
        found=tuple(role for role in ("task", "worker", "label") if not getattr(request, role)),
    )


def _originals(sheet: Sheet, questions: Sequence[Question]) -> dict[str, pd.Series]:
    """For each role that a frame's columns fill with something other than text, the value of each name."""
    sources: dict[str, set[object]] = {
        "task": {each.task[0] if len(each.task) == 1 else None for each in questions},
        "worker": {each.worker for each in questions},
        "label": {each.label for each in questions},
    }
    found = {}
    for role, columns in sources.items():
        typed = [each for each in columns if isinstance(each, str) and sheet.table[each].dtype != "str"]
        if len(typed) == len(columns):
            found[role] = _first_of_each([_values(sheet, column) for column in typed])
    return found


def _values(sheet: Sheet, column: str) -> pd.Series:
    cells = sheet[column]
    row = np.zeros(len(cells.names), np.int32)
    row[cells.codes] = np.arange(len(cells), dtype=np.int32)
    values = sheet.table[column].take(row).set_axis(cells.index())
    values = values[values.index != ""]
    return values.astype(values.cat.categories.dtype) if values.dtype == "category" else values


def _first_of_each(parts: Sequence[pd.Series]) -> pd.Series:
    values = pd.concat(parts)
    return values[~values.index.duplicated()] if len(parts) > 1 else values


def _merged(parts: Sequence[Gathered]) -> Gathered:
    currencies = sorted({part.currency for part in parts if part.currency})
    if len(currencies) > 1:
        raise InputError(f"the files' pay is in {' and '.join(currencies)}: read one currency at a time")
    if len(parts) == 1:
        return parts[0]
    answers = [part.answers.with_text(source=Coded.constant(part.name, len(part.answers))) for part in parts]
    alike = len({part.reading.items for part in parts}) == 1
    return replace(
        parts[0],
        answers=AnswerRows.concat(answers),
        reading=parts[0].reading if alike else replace(parts[0].reading, items=()),
        name=joint_name([part.name for part in parts]),
        files=sum(part.files for part in parts),
        unclaimed={column: name for part in parts for column, name in part.unclaimed.items()},
        matrix=any(part.matrix for part in parts),
        clicked=all(part.clicked for part in parts),
        gold_names=tuple(dict.fromkeys(name for part in parts for name in part.gold_names)),
        bonus_names=tuple(dict.fromkeys(name for part in parts for name in part.bonus_names)),
        classes=tuple(dict.fromkeys(name for part in parts for name in part.classes or ())) or None,
        currency=next(iter(currencies), None),
        originals={
            role: _first_of_each([part.originals[role] for part in parts])
            for role in parts[0].originals
            if all(role in part.originals for part in parts)
        },
    )

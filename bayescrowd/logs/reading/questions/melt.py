"""From a table and its columns' roles to answers, with the time, pay and bonus of each."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from bayescrowd.files.tables import as_text, numbers
from bayescrowd.logs.reading.columns.coded import Coded, pairs, ranked
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.columns.times import UNIT, from_zone, read_times
from bayescrowd.logs.reading.notes import Fact, Note
from bayescrowd.logs.reading.questions.roles import Fixed, Question, Source
from bayescrowd.logs.reading.request import Request
from bayescrowd.logs.reading.votes.details import names_for
from bayescrowd.logs.reading.votes.gold import sampling_weights
from bayescrowd.logs.reading.votes.judges import JUDGE_WORDS
from bayescrowd.logs.reading.votes.offers import read_offers
from bayescrowd.logs.reading.votes.rows import AnswerRows, Values
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Bools, Floats, Ints

# Nothing, or a number that is not below zero, perhaps with a currency. `numbers` has the last word on it.
_AMOUNT = r"$|[^0-9-]{0,4}[0-9]([0-9]|[^A-Za-z0-9:/-])*([eE][+-]?[0-9]+|[A-Z]{3})?$"


class _Stack:
    """The cells of several questions, one question after another."""

    def __init__(self, layout: Layout, questions: Sequence[Question]) -> None:
        self.sheet = layout.sheet
        self.rows = _asked_rows(layout, questions) if len(questions) > 1 else None
        self.row: Ints | slice = np.concatenate(self.rows) if self.rows else slice(None)
        self.sizes = [len(rows) for rows in self.rows] if self.rows else [len(self.sheet)]

    def text(self, sources: Sequence[Source | None]) -> Coded:
        if isinstance(sources[0], str) and len(set(sources)) == 1:
            return self.sheet[sources[0]][self.row]
        return Coded.concat([self.piece(place, source) for place, source in enumerate(sources)])

    def piece(self, place: int, source: Source | None) -> Coded:
        if isinstance(source, str):
            return self.sheet[source][self.rows[place] if self.rows else slice(None)]
        return Coded.constant(source.text if source else "", self.sizes[place])

    def values(self, columns: Sequence[Values]) -> Values:
        return (
            np.concatenate([each[rows] for each, rows in zip(columns, self.rows, strict=True)])
            if self.rows
            else columns[0]
        )


def melt(layout: Layout, questions: Sequence[Question], request: Request, notes: list[Note]) -> AnswerRows:
    stack = _Stack(layout, questions)
    roles = {
        "status": layout.status,
        "assignment": layout.assignment,
        "page": layout.page,
        "family": layout.family,
    }
    text = {
        "task": _tasks(questions, stack),
        "worker": stack.text([each.worker for each in questions]),
        "label": stack.text([each.label for each in questions]),
        **{name: layout.sheet[column][stack.row] for name, column in roles.items() if column},
    }
    values = {name: each[stack.row] for name, each in _row_values(layout, notes).items()}
    if any(each.time for each in questions):
        values["time"] = _times(layout, [each.time for each in questions], stack, notes)
        if "seconds" not in values and layout.started and not request.time:
            started = read_times(layout.sheet, layout.started, layout.month_first, [])[stack.row]
            taken = (values["time"] - started) / np.timedelta64(1, "s")
            values["seconds"] = np.where(taken >= 0, taken, np.nan)
    if (shared := {"seconds", "pay"}.intersection(values)) and (layout.page or stack.rows):
        count = _questions_on_page(layout, stack, text["task"])
        values |= {name: values[name] / count for name in shared}
    if any(each.gold for each in questions):
        text["gold"] = stack.text([each.gold for each in questions])
    if any(each.gold and each.control for each in questions):
        planted = np.repeat([each.control for each in questions], stack.sizes) & text["gold"].filled
        values["control"] = planted | values.get("control", False)
    if any(each.bonus for each in questions):
        values["bonus"] = _bonuses(layout.sheet, questions, stack)
    own = unclaimed(layout, questions)
    inputs = {
        name: cells
        for name, cells in _inputs(layout, questions, stack, text["task"], notes).items()
        if own.get(name) not in request.settled.details
    }
    details = {name: stack.text([column]) for column, name in own.items() if column not in inputs}
    return AnswerRows(text, values, inputs, details)


def unclaimed(layout: Layout, questions: Sequence[Question]) -> dict[str, str]:
    """The columns that are details unless they describe the task, each with its name as a detail.

    Only a plain table with a row for each vote has any. An export's other columns are the platform's records.
    """
    if not layout.long or sum(not each.control for each in questions) > 1:
        return {}
    spare = [
        name for name in layout.extras if name in questions[0].shared_inputs and name not in layout.inputs
    ]
    columns = {column: column for column in spare} | dict(layout.details)
    return {columns[given]: name for given, name in names_for(columns).items()}


def _bonuses(sheet: Sheet, questions: Sequence[Question], stack: _Stack) -> Floats:
    try:
        offers = {
            name: read_offers(sheet, name) if name else np.zeros(len(sheet))
            for name in dict.fromkeys(each.bonus for each in questions)
        }
    except InputError as error:
        raise InputError(f"{error}; to read without bonuses, add {option('bonus', 'none')}") from None
    return stack.values([offers[each.bonus] for each in questions])


def _tasks(questions: Sequence[Question], stack: _Stack) -> Coded:
    if len({len(each.task) for each in questions}) == 1:
        keys = [stack.text(sources) for sources in zip(*(each.task for each in questions), strict=True)]
        return _task(keys, questions[0])
    pieces = [[stack.piece(place, source) for source in each.task] for place, each in enumerate(questions)]
    return Coded.concat(list(map(_task, pieces, questions)))


def _task(keys: Sequence[Coded], question: Question) -> Coded:
    task = Coded.joined(keys)
    columns = [key for key, source in zip(keys, question.task, strict=True) if isinstance(source, str)]
    if 0 < len(columns) < len(keys):
        # A question's number alone names no task.
        return task.blanked(~np.logical_or.reduce([key.filled for key in columns]))
    return task


def _asked_rows(layout: Layout, questions: Sequence[Question]) -> list[Ints]:
    """For each question, the rows in which it was put to a worker, as far as the table shows."""
    answered = [layout.sheet[each.label].filled for each in questions]
    # Blanks are the rule in a wide table. One stays where a task has nothing else, so that it is reported.
    if isinstance(questions[0].worker, Fixed) and questions[0].worker != questions[-1].worker:
        answered[0] = answered[0] | ~np.logical_or.reduce(answered)
        return [np.flatnonzero(filled) for filled in answered]
    if all(isinstance(source, Fixed) for source in questions[0].task) and not layout.page:
        return [np.flatnonzero(filled) if filled.any() else np.zeros(1, int) for filled in answered]
    mostly_full = sum(filled.mean() for filled in answered) > len(answered) / 2
    if mostly_full and not any(each.own_inputs for each in questions):
        return [np.arange(len(layout.sheet))] * len(questions)
    return [np.flatnonzero(_seen(layout, *pair)) for pair in zip(questions, answered, strict=True)]


def _seen(layout: Layout, question: Question, answered: Bools) -> Bools:
    """The rows that have the question's inputs, or whose page drew an answer to it from someone."""
    shown = np.any(
        [answered, *(layout.sheet[column].filled for column in question.own_inputs.values())], axis=0
    )
    if not layout.page:
        return np.asarray(shown)
    page = layout.sheet[layout.page].codes
    return np.asarray(np.bincount(page, weights=shown)[page] > 0)


def _questions_on_page(layout: Layout, stack: _Stack, task: Coded) -> Ints:
    """For each answer, how many questions share its row's time and pay."""
    page = (layout.sheet[layout.page].codes if layout.page else np.arange(len(layout.sheet)))[stack.row]
    distinct = ranked(pairs(page, task.codes))[1] // (int(task.codes.max(initial=0)) + 1)
    return np.bincount(distinct)[page]


def _row_values(layout: Layout, notes: list[Note]) -> dict[str, Values]:
    sheet = layout.sheet
    values: dict[str, Values] = {}
    for name, column in ("seconds", layout.seconds), ("pay", layout.pay):
        if column and (found := _optional_numbers(sheet, column, notes)) is not None:
            values[name] = found
    if layout.kind_of_worker:
        values["judge"] = sheet[layout.kind_of_worker].among(*JUDGE_WORDS)
    if layout.sampling_weight:
        values["sampling_weight"] = sampling_weights(sheet)
    flags: Mapping[str, str | None] = {"control": layout.control, "keep_rejected": layout.keep_rejected}
    return values | {
        name: sheet[column].among("true", "1", "yes") for name, column in flags.items() if column
    }


def _times(layout: Layout, columns: Sequence[str | None], stack: _Stack, notes: list[Note]) -> Values:
    sheet = layout.sheet
    times = {
        name: read_times(sheet, name, layout.month_first, notes) if name else np.full(len(sheet), "NaT", UNIT)
        for name in dict.fromkeys(columns)
    }
    return from_zone(stack.values([times[name] for name in columns]), layout.zone)


def _optional_numbers(sheet: Sheet, column: str, notes: list[Note]) -> Floats | None:
    """A column that the user did not ask for should not stop the read, and a few odd cells should not cost it."""
    with suppress(InputError):
        if not ((found := numbers(sheet.table, column, sheet.name)) < 0).any():
            return found
    cells = sheet.table[column]
    odd = np.asarray(
        cells.lt(0).fillna(False) if is_numeric_dtype(cells) else ~as_text(cells).str.match(_AMOUNT), bool
    )
    examples = list(as_text(cells[odd]).unique()[:4])
    try:
        if odd.sum() > max(1, len(sheet) / 20):
            raise sheet.error(f"it has {listed(examples)}")
        found = numbers(cells.mask(odd).to_frame(column), column, sheet.name)
    except InputError as error:
        notes.append(Fact(column_left_out, ([str(error)],), (column,)))
        return None
    notes.extend(f"Took {listed([text])} in the column {column!r} as blank." for text in examples)
    return found


def column_left_out(column: str, causes: list[str]) -> str:
    return f"Left out the column {column!r}. In {causes[0]}."


def _inputs(
    layout: Layout, questions: Sequence[Question], stack: _Stack, task: Coded, notes: list[Note]
) -> dict[str, Coded]:
    columns = [{**each.shared_inputs, **each.own_inputs} for each in questions]
    keys = set(map(layout.find, layout.task))
    inputs = {}
    for name in dict.fromkeys(name for each in columns for name in each):
        if name not in layout.extras or name in layout.inputs:
            inputs[name] = stack.text([each.get(name) for each in columns])
        elif name not in keys and (cells := _as_input(name, stack.text([name]), task, notes)):
            inputs[name] = cells
    return inputs


def _as_input(column: str, cells: Coded, task: Coded, notes: list[Note]) -> Coded | None:
    """A column that nothing marks as an input is one if each task has one value in it, but for a few slips."""
    varying = np.bincount(cells.varying(task.codes), minlength=len(task.names)) > 0
    if not varying.any():
        return cells if cells.filled.any() else None
    shared = np.count_nonzero(task.tally > 1)
    if shared < 10 or varying.sum() > max(1, shared / 50) or not cells.filled.all():
        return None
    rows = np.flatnonzero(varying[task.codes])
    ordered = cells.in_order()
    codes = ordered.codes.copy()
    codes[rows] = pd.Series(codes[rows]).groupby(task.codes[rows]).transform(lambda each: each.mode().min())
    if len(np.unique(codes)) < 2:
        return None
    odd = int(np.argmax(codes != ordered.codes))
    mended = Coded(codes, ordered.names)
    notes.append(
        f"Took each task's commonest {column!r}, which differs within {counted(varying.sum(), 'task')}: "
        f"{listed([task.at(odd)])} has {listed([cells.at(odd)])} beside {listed([mended.at(odd)])}."
    )
    return mended

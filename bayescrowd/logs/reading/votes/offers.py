"""The bonuses that were on offer, from a column or from a file of their own."""

import numpy as np
import pandas as pd

from bayescrowd.files.tables import numbers
from bayescrowd.logs.reading.columns.names import TASK_NAMES, WORKER_NAMES
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.notes import Note
from bayescrowd.logs.reading.votes.rows import AnswerRows
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Floats, Ints

_WORDS = {"": "0", "-": "0", "no": "0", "false": "0", "none": "0", "yes": "1", "true": "1"}


def read_offers(sheet: Sheet, column: str) -> Floats:
    """A column of offers as amounts. An empty cell is no offer, and yes or true is 1."""
    cells = sheet.table[[column]]
    if not pd.api.types.is_numeric_dtype(cells[column].dtype):
        texts = sheet[column].series()
        cells = texts.str.lower().map(_WORDS).fillna(texts).to_frame(column)
    offers = np.nan_to_num(numbers(cells, column, sheet.name))
    if (offers < 0).any():
        raise sheet.error(
            f"row {int(offers.argmin()) + 1} below the header has a bonus below zero in the column {column!r}"
        )
    return offers


def offers_from(sheet: Sheet, answers: AnswerRows, notes: list[Note]) -> Floats:
    """Each answer's offer from a table that lists them by worker, task, both, or worker and step."""
    column = sheet.find("bonus", "offer")
    if not column:
        raise sheet.error(f"no column named bonus among {listed(sheet.columns)}")
    if not len(sheet):
        raise sheet.error("it has a header but no rows")
    theirs, ours = _keys(sheet, answers)
    table = theirs.assign(bonus=read_offers(sheet, column)).drop_duplicates()
    if (twice := table.duplicated(list(theirs))).any():
        raise sheet.error(f"it gives two different bonuses for {listed(table[twice].iloc[0, :-1])}")
    found = ours.merge(table, how="left")["bonus"].to_numpy(float)
    voted = answers.text["label"].filled
    missing = np.count_nonzero(np.isnan(found) & voted)
    if missing == np.count_nonzero(voted):
        raise sheet.error(
            f"none of its rows matches a vote: the first is for {listed(theirs.iloc[0])}, "
            f"and the log's first is for {listed(ours.iloc[0])}"
        )
    rest = f"; the {counted(missing, 'answer')} that it does not list had no offer" if missing else ""
    notes.append(f"Took the bonus on offer from {sheet.name}, by {' and '.join(theirs)}{rest}.")
    return np.asarray(np.nan_to_num(found))


def _keys(sheet: Sheet, answers: AnswerRows) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What identifies an offer, in the table and for each answer."""
    named = {"worker": sheet.find(*WORKER_NAMES), "task": sheet.find(*TASK_NAMES)}
    theirs = pd.DataFrame({role: sheet[column].series() for role, column in named.items() if column})
    if theirs.columns.empty:
        raise sheet.error(f"no worker or task column among {listed(sheet.columns)}")
    ours = pd.DataFrame({role: answers.text[role].series() for role in theirs})
    if "task" in theirs and "page" in answers.text and not ours["task"].isin(theirs["task"]).any():
        ours["task"] = answers.text["page"].series()
    if "task" not in theirs and (step := sheet.find("step")):
        steps = numbers(sheet.table, step, sheet.name)
        theirs["step"] = steps + (0 in steps)
        ours["step"] = _steps(sheet, answers)
    return theirs, ours


def _steps(sheet: Sheet, answers: AnswerRows) -> Ints:
    """Which of its worker's submissions each answer is in, from 1. Rejected ones used up an offer too."""
    if "time" not in answers.values or np.isnat(answers.values["time"][answers.text["label"].filled]).any():
        raise sheet.error(
            f"its offers go by step, so every vote needs a time: name the column with {option('time')}"
        )
    order = pd.DataFrame({"worker": answers.text["worker"].codes, "time": answers.values["time"]})
    order["page"] = answers.text.get("page", answers.text["task"]).in_order().codes
    submission = order.groupby(list(order), dropna=False).ngroup()
    return np.asarray(submission - submission.groupby(order["worker"]).transform("min") + 1)

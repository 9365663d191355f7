"""Rows that hold nobody's votes: an instruction or an example under a table's header, and totals at its foot."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Layout
from bayescrowd.logs.reading.questions.roles import Question
from bayescrowd.logs.reading.reading import Options, class_list
from bayescrowd.logs.reading.request import ChoiceError, Request
from bayescrowd.logs.reading.votes.missing import may_be_missing
from bayescrowd.logs.votelog import PAIRS
from bayescrowd.messages.words import listed

_ROWS = 300
_COLUMNS = 20
_TOP = 3
_FEW_ROWS = 10
_EXAMPLE = re.compile(r"example|instruction|\be\.g\.", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?(total|sum|average|avg|mean|median)s?:?", re.IGNORECASE)


def check_last_rows(layout: Layout, questions: Sequence[Question], request: Request) -> None:
    """Ask about last rows that are named as a spreadsheet's totals are."""
    keys = [each for each in (*questions[0].task, questions[0].worker) if isinstance(each, str)]
    if layout.clicked or layout.long or request.classes or len(keys) != 1:
        return
    ids = layout.sheet[keys[0]][-_TOP:].series().tolist()
    if odd := list(takewhile(_SUMMARY.fullmatch, reversed(ids))):
        raise ChoiceError(
            f"{layout.sheet.name} ends with {listed(odd)} in {keys[0]!r}, which may sum up the other rows",
            [{"where": [f"{keys[0]}!={name}" for name in odd]}],
            "move the row further up if it is real",
        )


def check_first_rows(layout: Layout, questions: Sequence[Question], request: Request) -> None:
    """Ask about first rows that call themselves an example, or whose answers are of a form that no other has."""
    keys = [each for each in (*questions[0].task, questions[0].worker) if isinstance(each, str)]
    if layout.clicked or layout.kind_of_answer == PAIRS or request.classes or layout.classes or not keys:
        return
    sheet = layout.sheet
    asked = list(dict.fromkeys(each.label for each in questions))
    ids = sheet[keys[0]][:_ROWS].series().tolist()
    cells = [sheet[name][:_ROWS].series().tolist() for name in asked[:_COLUMNS]]
    blank = {"", *may_be_missing(set().union(*cells)), *request.missing}
    answers = [set(row) - blank for row in zip(*cells, strict=True)]
    below = [row for row, name in enumerate(ids) if name not in ids[:_TOP]]
    usual = {_form(text) for row in below for text in answers[row]}
    examples = any(_EXAMPLE.search(ids[row]) for row in below)

    def is_odd(row: int) -> bool:
        # A real task has several rows in a long table, but a template's row comes once in each file.
        once = (sheet[keys[0]].codes[sheet.paths.codes == 0] == sheet[keys[0]].codes[row]).sum() == 1
        unlike = usual.isdisjoint(map(_form, answers[row])) or (_EXAMPLE.search(ids[row]) and not examples)
        return bool(ids[row] and answers[row] and unlike and once)

    if len(below) >= _FEW_ROWS and (odd := [ids[row] for row in takewhile(is_odd, range(_TOP))]):
        readings: list[Options] = [{"where": [f"{keys[0]}!={name}" for name in odd]}]
        classes = labels.spellings(Coded.concat([sheet[name] for name in asked])).values()
        real = [labels.class_name(each) for each in classes if each[0] not in blank]
        raise ChoiceError(
            f"{sheet.name} starts with {listed(odd)} in {keys[0]!r}, answered {listed(sorted(answers[0]), 3)}, "
            "which is unlike the other rows and may be an instruction or an example",
            readings + [{"classes": class_list(real)}] * (len(real) <= _COLUMNS),
            "move the row further down if it is real",
        )


def _form(text: str) -> tuple[bool, ...]:
    """Whether it has letters, and spaces."""
    return bool(re.search(r"[^\W\d]", text)), " " in text

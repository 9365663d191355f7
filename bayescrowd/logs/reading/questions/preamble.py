"""Rows under a table's header that instruct or give an example, and hold nobody's votes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Layout
from bayescrowd.logs.reading.questions.roles import Question
from bayescrowd.logs.reading.request import ChoiceError, Options, Request, class_list
from bayescrowd.logs.reading.votes.missing import may_be_missing
from bayescrowd.logs.votelog import PAIRS
from bayescrowd.messages.words import listed

_ROWS = 300
_COLUMNS = 20
_TOP = 3
_FEW_ROWS = 10
_EXAMPLE = re.compile(r"example|instruction|\be\.g\.", re.IGNORECASE)
_FORM = [re.compile(each) for each in (r"\d", r"[^\W\d]", r"\s")]


def check_first_rows(layout: Layout, questions: Sequence[Question], request: Request) -> None:
    """Ask about first rows that differ in two ways from all those below, or that call themselves an example."""
    keys = [each for each in (*questions[0].task, questions[0].worker) if isinstance(each, str)]
    if layout.clicked or layout.kind_of_answer == PAIRS or request.classes or layout.classes or not keys:
        return
    sheet = layout.sheet
    asked = list(dict.fromkeys(each.label for each in questions))
    ids, cells = (
        [sheet[name][:_ROWS].series().tolist() for name in names] for names in (keys, asked[:_COLUMNS])
    )
    given = {text for column in cells for text in column}
    blank = {"", *may_be_missing(given), *request.missing}
    answers = [set(row) - blank for row in zip(*cells, strict=True)]
    top = list(dict.fromkeys(ids[0][:_TOP]))
    below = [row for row, name in enumerate(ids[0]) if name not in top]
    if len(below) < _FEW_ROWS:
        return
    usual_ids = [{column[row] for row in below} for column in ids]
    usual = set().union(*(answers[row] for row in below))
    # A real task has several rows in a long table, but a template's row comes once in each file.
    repeated = Counter(zip(ids[0], sheet.paths.codes[:_ROWS].tolist(), strict=True))

    def is_odd(name: str) -> bool:
        row = ids[0].index(name)
        if not name or not answers[row] or repeated[name, 0] != 1:
            return False
        signs = [_has_new_form({column[row]}, rest) for column, rest in zip(ids, usual_ids, strict=True)]
        signs.append(set(map(labels.key, answers[row])).isdisjoint(map(labels.key, usual)))
        signs.append(signs[-1] and _has_new_form(answers[row], usual))
        return sum(signs) > 1 or bool(_EXAMPLE.search(name) and not any(map(_EXAMPLE.search, usual_ids[0])))

    if odd := list(takewhile(is_odd, top)):
        readings: list[Options] = [{"where": [f"{keys[0]}!={name}" for name in odd]}]
        classes = labels.spellings(Coded.concat([sheet[name] for name in asked])).values()
        real = [labels.class_name(each) for each in classes if each[0] not in blank]
        raise ChoiceError(
            f"{sheet.name} starts with {listed(odd)} in {keys[0]!r}, answered {listed(sorted(answers[0]), 3)}, "
            "which is unlike the other rows and may be an instruction or an example",
            readings + [{"classes": class_list(real)}] * (len(real) <= _COLUMNS),
            "move the row further down if it is real",
        )


def _has_new_form(texts: set[str], others: set[str]) -> bool:
    """By whether a text has digits, letters and spaces."""

    def form(text: str) -> tuple[bool, ...]:
        return tuple(bool(each.search(text)) for each in _FORM)

    return set(map(form, texts)).isdisjoint(map(form, others))

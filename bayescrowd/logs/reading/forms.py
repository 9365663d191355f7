"""`read_form`: a log for each question of one form."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from bayescrowd.files.tables.cells import folded
from bayescrowd.logs.reading.columns import patterns
from bayescrowd.logs.reading.reader import read
from bayescrowd.logs.reading.reading import names, several
from bayescrowd.logs.reading.votes import details
from bayescrowd.logs.votelog import KINDS, VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed


def read_form(
    source: Any, questions: Sequence[str] | Mapping[str, str | None], **reading: Any
) -> dict[str, VoteLog]:
    """Read several questions that the same workers answered, each as its own kind of answer.

    Parameters
    ----------
    source
        As for `read`.
    questions : list of str, or dict
        Each question's column or pattern, as "COLUMN" or "COLUMN=KIND". A dict gives columns their kinds.
    **reading
        Options of `read`. Gold is for one question, so it is "QUESTION=FILE" or "QUESTION=COLUMN", or a dict
        by question.

    Returns
    -------
    dict of VoteLog
        By question, ready for `fit`.

    Examples
    --------
    >>> bc.read_form("data/sample_form.csv", ["topic", "quality=ratings", "faults"])["faults"]
    300 votes by 12 workers on 100 tasks, as ticks in 4 boxes
    """
    kinds = dict(questions) if isinstance(questions, Mapping) else dict(map(_with_kind, names(questions)))
    for keyword in "label", "answers", "classes", "control", "sides", "items":
        if reading.pop(keyword, None):
            raise InputError(
                f"{option(keyword)} is about one question, and cannot go with {option('question')}"
            )
    if not kinds:
        raise InputError("a form needs at least one question")
    gold = _gold(reading.pop("gold", None), list(kinds))
    logs = {
        name: read(source, label=name, answers=kind, gold=gold[name], **reading)
        for name, kind in kinds.items()
    }
    return {name: _with_share(_without_answers(log, list(logs)), len(logs)) for name, log in logs.items()}


def _without_answers(log: VoteLog, questions: Sequence[str]) -> VoteLog:
    """The answers to the other questions are in their own logs, and are no details of this one."""
    own = [name for name in log.details if name not in details.KNOWN]
    asked = set(map(folded, details.names_for(questions).values()))
    answers = {name for name in own if folded(name) in asked}
    for pattern in questions:
        answers.update(patterns.matches(pattern, own).values() if patterns.STAR in pattern else ())
    rest = log.details.drop(columns=list(answers))
    return replace(log, details=rest if len(rest.columns) else pd.DataFrame())


def _with_share(log: VoteLog, questions: int) -> VoteLog:
    """The questions share a row's time and pay."""
    shares = {name: log.details[name] / questions for name in ("seconds", "pay") if name in log.details}
    return replace(log, details=log.details.assign(**shares))


def _with_kind(text: str) -> tuple[str, str | None]:
    column, _, kind = text.rpartition("=")
    return (column, kind) if column and kind in KINDS else (text, None)


def _gold(given: Any, questions: list[str]) -> dict[str, Any]:
    """A column that is just called gold could be any question's, so without this option there is none."""
    found: dict[str, list[Any]] = {name: [] for name in questions}
    pairs = (
        given.items()
        if isinstance(given, Mapping)
        else (str(each).partition("=")[::2] for each in several(given))
    )
    for name, source in pairs:
        if name not in found or (isinstance(source, str) and not source):
            raise InputError(
                f"in a form, {option('gold')} takes QUESTION=FILE, where the question is one of {listed(questions)}"
            )
        found[name] += several(source)
    return {name: sources or "none" for name, sources in found.items()}

"""Answers that stand for no answer."""

from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal

import numpy as np

from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.notes import Fact, Note
from bayescrowd.logs.reading.reading import class_list
from bayescrowd.logs.reading.request import ChoiceError, Request
from bayescrowd.logs.reading.votes.rows import AnswerRows, Gathered
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Bools

# These are as often a class as not. Only Python's own spelling of None is in doubt.
_DOUBTFUL = {"n/a", "-", "--", ".", "?", "abstain", "missing", "error", "invalid"}
_CODES = {Decimal(code) for code in (-1, -9, -99, -999, 99, 999)}
_AGREED = 0.2


def may_be_missing(names: Collection[str]) -> list[str]:
    """Those of a log's answers that may stand for no answer."""
    keys = {name: labels.key(name) for name in names}
    rest = {key for key in keys.values() if key not in _CODES} - labels.EMPTY - labels.NOT_GIVEN
    # A code stands apart from the classes: -1 is none among -2 to 2, nor beside 1 alone.
    apart = len(rest) > 1 and all(isinstance(key, str) or key in range(50) for key in rest)
    words = labels.EMPTY | labels.NOT_GIVEN | _DOUBTFUL
    return [name for name, key in keys.items() if key in words or name == "None" or (apart and key in _CODES)]


def without_missing(found: Gathered, votes: AnswerRows, request: Request, notes: list[Note]) -> AnswerRows:
    """Without the answers that the user names, or that plainly mark a missing one. Doubt is a question."""
    label = votes.text["label"]
    if np.count_nonzero(label.tally) > labels.MOST_ANSWERS:
        return votes
    counts = label.counts()
    named = set(map(labels.key, (*request.missing, *request.settled.missing)))
    dropped = [name for name in counts if labels.key(name) in named]
    rest = [name for name in counts if name not in dropped]
    marks = may_be_missing(rest)
    verdicts = {name: _is_missing(found, votes, name, set(rest) - set(marks)) for name in marks}
    if found.matrix and not found.classes and not dropped and not marks:
        verdicts = dict.fromkeys(_filler(votes))
    dropped += [name for name, verdict in verdicts.items() if verdict]
    if doubtful := [name for name, verdict in verdicts.items() if verdict is None]:
        classes = labels.spellings(label.blanked(_among(label, dropped))).values()
        raise ChoiceError(
            f"in {found.name}, {listed(doubtful)} may be a class or may mark a missing answer",
            [{"missing": doubtful}, {"classes": class_list(map(labels.class_name, classes))}],
        )
    if not dropped:
        return votes
    gone = Counter({name: counts[name] for name in dropped})
    notes.append(Fact(_no_vote, (gone,), (bool(request.missing),)))
    return votes.without(_among(label, dropped))


def _no_vote(asked: bool, gone: Counter[str]) -> str:
    cure = "" if asked else f"; if that is a real answer, list it in {option('classes')}"
    return f"Left out {counted(gone.total(), 'answer')} of {listed(sorted(gone))} as no vote{cure}."


def _is_missing(found: Gathered, votes: AnswerRows, name: str, others: set[str]) -> bool | None:
    """Whether a mark is no vote, or None if that is in doubt."""
    key = labels.key(name)
    plain = key in labels.EMPTY | labels.NOT_GIVEN
    if found.classes:
        return plain and key not in map(labels.key, found.classes)
    if key in labels.EMPTY:
        return True
    if found.clicked and isinstance(key, str):
        return None if key in ("skip", "skipped") else False
    if found.matrix:
        return plain or None
    # Workers agree on which tasks are of a class, but each skips or fails on tasks of her own.
    given = _among(votes.text["label"], [name])
    agreed = given.sum() > 3 and labels.kappa(given.astype(np.int32), votes.text["task"].codes) > _AGREED
    if plain:
        return None if agreed else True
    if isinstance(key, Decimal):
        agreed &= key == -1 and set(map(labels.key, others)) == {0, 1} and given.mean() < 0.5
    return False if agreed else None


def _filler(votes: AnswerRows) -> list[str]:
    """A matrix's commonest cell, such as 0, if it falls on all tasks alike while the other answers agree."""
    label = votes.text["label"]
    task = votes.text["task"].codes
    given = label.codes == label.tally.argmax() if len(label) else np.zeros(0, bool)
    if 2 * given.sum() <= len(given) or not labels.kappa(given.astype(np.int32), task) < 0.05:
        return []
    return [label.at(given.argmax())] if labels.kappa(label.codes[~given], task[~given]) > _AGREED else []


def _among(label: Coded, names: Sequence[str]) -> Bools:
    return np.asarray(label.index().isin(names)[label.codes])

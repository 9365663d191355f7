"""Ratings: numbers, or the steps of a scale in words."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.notes import Note, left_out
from bayescrowd.logs.reading.request import ChoiceError
from bayescrowd.logs.reading.votes.missing import may_be_missing
from bayescrowd.logs.reading.votes.rows import Gathered
from bayescrowd.logs.votelog import CLASSES, RATINGS
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Bools, Floats, Ints

# As in "4 - Agree" and "Agree (4)".
_STEP = r"^([+-]?\d+)(?:\s*[-=:.)]\s*|\s+)[^\d]+$|^[^\d]+\(([+-]?\d+)\)$"
# Thousands that cannot be taken for a fraction: 1,234.5 and 1.234,5 and 1 234.
GROUPED = r"[+-]?\d{1,3}((,\d{3})+\.\d+|(\.\d{3})+,\d+|(,\d{3}){2,}|( \d{3})+([.,]\d+)?)"
_CODES = -999, -99, -9, -1, 99, 999
# Different votes on one task that are under this share as far apart as any different votes look ordered.
_NEAR = 0.95
_AMPLE = 100
_FEW_PAIRS = 5
_SAMPLE_ROWS = 50_000


def spelled(found: Gathered, notes: list[Note]) -> Gathered:
    scale = found.classes or ()
    given = found.answers.text["label"]
    label = numbers(given, scale, found.name)
    if len(label.names) <= labels.MOST_CLASSES and not scale:
        used = np.array(list(label.counts()), float)
        steps = used[~np.isin(used, _CODES)]
        # A code stands apart from the scale.
        codes = [
            name
            for name in label.counts()
            if len(steps) > 1
            and not min(steps.min() - 1, 2 * steps.min()) <= float(name) <= 2 * abs(steps).max()
        ]
        label = label.blanked(label.among(*codes)) if codes else label
    dropped = given.filled & ~label.filled
    notes.append(left_out(dropped.sum(), "answer", f" of {listed(given[dropped].counts())} as no vote"))
    steps_named = f", with {listed(scale, 12)} as 1 to {len(scale)}" if _in_words(scale) else ""
    notes.append(
        f"Took the answers as ratings{steps_named}; {option('answers', 'classes')} would take them as classes."
    )
    return replace(
        found, answers=found.answers.with_text(label=label).only(~dropped), classes=None, scale=scale
    )


def numbers(label: Coded, scale: Sequence[str], source: str) -> Coded:
    """Each number in its shortest spelling, and blanks for marks of a missing answer."""
    values = _values(label, scale)
    odd = label.index()[np.isnan(values) & (label.tally > 0)]
    if strange := sorted(set(odd) - {"", *may_be_missing(odd[: labels.MOST_ANSWERS])}):
        raise ChoiceError(
            f"{source} has {listed(strange, 4)}, but ratings are numbers",
            [{"missing": strange}] * (len(strange) < _FEW_PAIRS),
            f"list a scale's words in their order with {option('classes')}, or name an answer that is no vote "
            f"with {option('missing')}",
        )
    return Coded.merged(
        label.codes, pa.array(values + 0.0, from_pandas=True).cast(pa.large_string()).fill_null("")
    )


def _values(label: Coded, scale: Sequence[str]) -> Floats:
    """(name,), with NaN for what is no number."""
    names = pd.Series(label.index())
    if _in_words(scale):
        places = labels.class_codes(Coded(np.arange(len(names)), label.names), scale)
        values = np.where(places >= 0, places + 1.0, pd.to_numeric(names, errors="coerce"))
    else:
        values = np.array(pd.to_numeric(names, errors="coerce"), float)
    for place in np.flatnonzero(np.isnan(values))[: labels.MOST_ANSWERS]:
        if not isinstance(key := labels.key(names[place]), str):
            values[place] = float(key)
        elif re.fullmatch(GROUPED, key):
            mark = re.search(r"\D", key.lstrip("+-"))
            values[place] = float(key.replace(mark[0] if mark else "", "").replace(",", "."))
        elif step := re.match(_STEP, key):
            values[place] = float(step[1] or step[2])
    return np.where(np.abs(values) < 1e100, values, np.nan)


def are_grouped(label: Coded) -> bool:
    """Whether these are numbers, some of them with marks between their thousands."""
    names = pd.Series(label.in_use().index()[: labels.MOST_ANSWERS], dtype=object).str.normalize("NFKC")
    grouped = names.str.fullmatch(GROUPED)
    return bool(grouped.any() and (grouped | names.str.fullmatch(r"([+-]?\d+([.,]\d+)?)?")).all())


def _in_words(scale: Sequence[str]) -> bool:
    return any(isinstance(labels.key(name), str) for name in scale)


def among(label: Coded, names: Sequence[str]) -> Bools:
    return np.asarray(np.isin(_values(label, ()), pd.to_numeric(list(names), errors="coerce"))[label.codes])


def in_order(columns: Sequence[Coded]) -> list[str]:
    names = pa.concat_arrays([column[column.filled].in_use().names for column in columns])
    names = names.unique() if len(columns) > 1 else names
    return list(names.take(np.argsort(names.cast(pa.float64()))).to_pylist())


def look_ordered(classes: Sequence[str], label: Ints, task: Ints) -> bool:
    """Whether numbered classes are mistaken for their neighbours more often than for others. Votes are by task."""
    if len(classes) < 4 or _in_words(classes):
        return False
    apart = np.abs(np.diff(label))[np.diff(task) == 0]
    return bool(np.count_nonzero(apart) >= _AMPLE) and _miss_narrowly(apart, np.bincount(label))


def kind_of_numbers(label: Coded, task: Coded, worker: Coded, source: str) -> str:
    """Whether many whole numbers are ratings or classes, which no table says. Unless the votes leave no doubt, ask.

    Raters who differ are still close. Workers who pick a class hit the very number, or else land anywhere.
    """
    values = _values(label, ())[label.codes]
    rows = np.flatnonzero((values % 1 == 0) & (task.codes <= len(task.names) * _SAMPLE_ROWS // len(task)))
    rows = rows[np.lexsort((worker.in_order().codes[rows], task.codes[rows]))]
    steps, rank, votes = np.unique(values[rows], return_inverse=True, return_counts=True)
    # The largest may be one wild number.
    slider = 100 in steps[-1 - (votes[-1] == 1) :] or 2 * max(votes[0], votes[-1]) > len(rank)
    apart = np.abs(np.diff(rank))[np.diff(task.codes[rows]) == 0]
    close = np.count_nonzero(apart) >= _FEW_PAIRS and _miss_narrowly(apart, votes)
    # Votes meet for no reason at a slider's ends and at its resting place.
    moved = ~np.isin(rank, [0, int(votes.argmax()), len(steps) - 1])
    exact = labels.kappa(rank[moved], task.codes[rows][moved])
    coarse = slider and len(steps) < 60
    if (exact > 0.1 and not close) or (exact > 0.25 and not coarse and len(rank) >= _AMPLE):
        return CLASSES
    if close or slider:
        return RATINGS
    doubt = f"the {len(steps):,} different numbers in {source} may be ratings or may stand for classes"
    raise ChoiceError(doubt, [{"answers": RATINGS}, {"answers": CLASSES}])


def _miss_narrowly(apart: Ints, votes: Ints) -> bool:
    """Whether votes on a task that differ are fewer steps `apart` than any two that do. `votes` counts by step."""
    apart = apart[apart > 0]
    shares = votes / votes.sum()
    by_chance = 2 * shares.cumsum() @ (1 - shares.cumsum()) / (1 - shares @ shares)
    return bool(apart.mean() < min(_NEAR * by_chance, by_chance - 3 * apart.std() / np.sqrt(len(apart))))

"""Answers that are no single class. Each kind spells its answers and its gold one way, as a log's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.kinds import pairs, ratings, several
from bayescrowd.logs.reading.notes import Note, left_out
from bayescrowd.logs.reading.request import Request
from bayescrowd.logs.reading.votes.gold import Gold
from bayescrowd.logs.reading.votes.missing import may_be_missing
from bayescrowd.logs.reading.votes.rows import Gathered
from bayescrowd.logs.votelog import CLASSES, OUTCOMES, PAIRS, RATINGS, SEVERAL
from bayescrowd.messages.words import listed


def prepared(layout: Layout, request: Request) -> tuple[Layout, Request]:
    """With a pair's items among the inputs, and with columns that are a box each as one column of ticks."""
    if request.answers == SEVERAL:
        return several.with_boxes(layout, request)
    return pairs.with_items(layout, request), request


def decided(found: Gathered, request: Request, notes: list[Note]) -> Gathered:
    """With its kind of answer settled, and its labels spelled as that kind's."""
    label = found.answers.text["label"]
    kind = request.answers or found.kind or (CLASSES if found.classes else None)
    if not kind or (kind == CLASSES and not found.classes):
        found, kind = _by_votes(found, request, kind)
    if kind == CLASSES:
        return replace(found, kind=kind)
    if request.missing:
        gone = label.among(*map(str.lower, request.missing))
        gone |= ratings.among(label, request.missing) if kind == RATINGS else False
        notes.append(left_out(gone.sum(), "answer", f" of {listed(request.missing)} as no vote"))
        found = replace(found, answers=found.answers.only(~gone))
    spelled = {RATINGS: ratings.spelled, PAIRS: pairs.spelled, SEVERAL: several.spelled}[kind](found, notes)
    # The labels have been spelled anew, and so have the tasks of pairs.
    kept = ("worker",) if kind == PAIRS else ("worker", "task")
    originals = {role: each for role, each in found.originals.items() if role in kept}
    return replace(spelled, kind=kind, originals=originals)


def _by_votes(found: Gathered, request: Request, kind: str | None) -> tuple[Gathered, str]:
    """The kind that the answers show, unless one is given. Classes that look like a scale come back listed."""
    label, task, worker = (found.answers.text[role] for role in ("label", "task", "worker"))
    marks = *labels.NOT_GIVEN, *labels.EMPTY, "n/a", *map(str.lower, request.missing)
    # The marks are found among the names, which saves passes over a long log that has none.
    marked = Coded(np.arange(len(label.names)), label.names).among("", *marks)
    given = label.blanked(marked[label.codes]) if marked.any() else label
    filled = given.filled if marked.any() else slice(None)
    why = labels.why_not_classes(given[filled], task.codes[filled])
    if not kind and (why or len(given.names) > labels.FEW) and ratings.are_grouped(given):
        return found, RATINGS
    if not kind and several.are_ticks(given, why):
        return found, SEVERAL
    numbered = labels.numbered_classes(given)
    if len(numbered) <= (0 if why else labels.FEW):
        return found, kind or (RATINGS if labels.is_scale(why) else CLASSES)
    kind = kind or ratings.kind_of_numbers(given, task, worker, found.name)
    codes = may_be_missing(numbered)
    classes = tuple(name for name in numbered if name not in codes)
    return replace(found, classes=classes if why and kind == CLASSES else None), kind


def gold_table(found: Gathered, sheet: Sheet) -> Sheet:
    if found.kind == PAIRS:
        return pairs.gold_table(sheet, found.reading.sides)
    return several.gold_table(sheet) if found.kind == SEVERAL else sheet


def with_gold(
    found: Gathered, label: Coded, sources: Sequence[Gold], inputs: pd.DataFrame
) -> tuple[Coded, list[Gold]]:
    """The votes' labels, whose names are now all that votes and gold have, and the gold spelled like them."""
    if found.kind == PAIRS:
        golds = [pairs.gold(each, inputs) for each in sources]
        names = list(OUTCOMES)
    elif found.kind == RATINGS:
        golds = [
            replace(each, label=ratings.numbers(each.label, found.scale, each.source)) for each in sources
        ]
        names = ratings.in_order([label, *(each.label for each in golds)])
    else:
        boxes = several.boxes_of(label, found.scale)
        golds = [replace(each, label=several.gold(each.label, boxes, each.source)) for each in sources]
        names = sorted(
            {*boxes, *(name for each in (label, *(gold.label for gold in golds)) for name in each.counts())}
        )
    known = Coded.merged(label.codes[:0], names).names
    return Coded(label.places_in(known), known), golds

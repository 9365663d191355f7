"""What to propose when a file allows several readings: one that has been tried, and at most two others."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayescrowd.logs.reading import formats, kinds
from bayescrowd.logs.reading.columns import nested, patterns
from bayescrowd.logs.reading.columns.patterns import STAR
from bayescrowd.logs.reading.columns.sheet import Layout, Sheet
from bayescrowd.logs.reading.questions.roles import column_roles
from bayescrowd.logs.reading.reading import Options, several
from bayescrowd.logs.reading.request import FILE_NAME, ChoiceError, LossError, Request
from bayescrowd.logs.reading.votes.assembly import Assembled
from bayescrowd.logs.votelog import NOTHING, PAIRS, VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import shorten

_MOST_CHOICES = 3
_MOST_TRIALS = 48
_DEEPEST = 4
_FEW_VALUES = 6
_MUCH_LOST = 0.1
_AMPLE = 20


class _Trial(NamedTuple):
    reading: Options
    preview: list[str]
    flaws: int


def question(
    error: ChoiceError, likely: Sequence[Options], attempt: Callable[[Options], Assembled]
) -> InputError:
    """The question with the soundest readings that `attempt` passes, or a refusal if there is none.

    A reading that leads to a further question gives way to the answers to that one.
    """
    waiting = [*likely, *error.readings]
    trials: list[_Trial] = []
    failures: list[InputError] = []
    for _ in range(_MOST_TRIALS):
        if not waiting or sum(not each.flaws for each in trials) == _MOST_CHOICES:
            break
        reading = waiting.pop(0)
        if any(reading.items() <= each.reading.items() for each in trials):
            continue
        try:
            trials += _judged(reading, attempt(reading))
        except InputError as failure:
            failures += [failure] * (reading not in likely)
            if isinstance(failure, ChoiceError) and len(reading) < _DEEPEST:
                waiting[:0] = [combined(reading, further) for further in failure.readings]
    if trials:
        fewest = min(each.flaws for each in trials)
        best = [each for each in trials if each.flaws == fewest][:_MOST_CHOICES]
        return ChoiceError(error.doubt, [each.reading for each in best], error.cure, best[0].preview)
    last = failures[0] if failures and not error.cure else error
    if isinstance(last, ChoiceError):
        return InputError(f"{last.doubt}; {last.cure or 'no way of reading it gives votes'}")
    return last


def _judged(reading: Options, found: Assembled) -> list[_Trial]:
    """In a plain table a label that never differs is an input. A task with each vote alone may be a row's id."""
    log = found.log
    together = np.diff(log.task) == 0
    unanimous = together.sum() >= _AMPLE and not np.diff(log.label)[together].any()
    if unanimous and "label" in reading and not found.clicked:
        return []
    alone = "task" in reading and len(log.workers) > 1 and not together.any()
    return [_Trial(reading, list(_preview(log)), 2 * (found.lost > _MUCH_LOST) + alone)]


def _preview(log: VoteLog) -> Iterator[str]:
    yield f"It gives {log}, such as:"
    for vote in np.unique(np.linspace(0, len(log.task) - 1, 3, dtype=int)):
        task = log.task[vote]
        answer = log.classes[log.label[vote]] or NOTHING
        if log.answers == PAIRS:
            left, right = log.items[log.sides[:, task]]
            answer = f"{left} {'>=<'[log.label[vote]]} {right}"
        cells = log.tasks[task], log.workers[log.worker[vote]], answer
        yield "  task {!r}, worker {!r}: {!r}".format(*(shorten(cell, 60) for cell in cells))


def combined(options: Options, more: Options) -> Options:
    """As on a command line, where an option that is given twice has both values."""
    twice = [key for key in more if options.get(key) is not None]
    return {**options, **more, **{key: [*several(options[key]), *several(more[key])] for key in twice}}


def likely(error: ChoiceError, sheets: Sequence[tuple[Sheet, bool]], request: Request) -> list[Options]:
    """Readings to try before the question's own: a file for each worker, and those that part repeats."""
    unnamed = error.cure or any("worker" in each for each in error.readings)
    found: list[Options] = (
        [{"worker": FILE_NAME}] if len(sheets) > 1 and not request.worker and unnamed else []
    )
    if isinstance(error, LossError):
        found += _finer(*kinds.prepared(next(formats.layouts(sheets, request, [])), request))
    return found


def _finer(layout: Layout, request: Request) -> Iterator[Options]:
    """By a further task column, as samples of a model, or by one kind of row; never by an answer or an item."""
    sheet = layout.sheet
    if not (layout.task and layout.worker and len(sheet)):
        return
    roles = layout.worker, layout.time, layout.seconds, layout.assignment, *layout.task, *layout.items
    asked = [each.label for each in column_roles(layout, request).questions]
    numbered = {column for family in patterns.numbered(sheet.columns).values() for column in family.values()}
    taken = {*(layout.find(name) for name in roles if name), *layout.answers, *asked}
    values = {
        column: np.count_nonzero(sheet[column].tally) for column in sheet.columns if column not in taken
    }
    spare = [column for column, number in values.items() if 1 < number <= len(sheet) / 2]
    spare = [column for column in spare if column not in numbered and not nested.is_nested(sheet, column)]
    keys = [] if request.task else layout.task
    if STAR in layout.worker:
        yield {"task": [*keys, STAR]}
    for column in spare:
        yield from [{"task": column}] * bool(keys)
        yield {"task": [*keys, column]}
    if re.search("(?i)judge|model|llm", layout.worker) and not request.judges:
        yield {"judges": STAR}
    for column in (column for column in spare if values[column] <= _FEW_VALUES):
        yield from ({"where": f"{column}={value}"} for value in sheet[column].counts())

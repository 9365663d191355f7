"""The readings to offer when a file allows several: only those that have been tried, and that work."""

from collections.abc import Callable, Sequence

import numpy as np

from bayescrowd.logs.reading.columns.sheet import Layout
from bayescrowd.logs.reading.request import ChoiceError, LossError, Options, several
from bayescrowd.logs.reading.votes.checks import STRICT
from bayescrowd.messages.errors import InputError

MOST_CHOICES = 12
_MOST_TRIALS = 48
_DEEPEST = 4
_FEW_VALUES = 6


def question(
    error: ChoiceError, likely: Sequence[Options], attempt: Callable[[Options, float], object]
) -> InputError:
    """The question with the readings that `attempt` passes, or a refusal if there is none.

    A reading that leads to a further question gives way to the answers to that one. Readings that lose
    few answers are preferred to those that are merely within the limits.
    """
    failures: list[InputError] = []
    for scale in STRICT, 1.0:
        working: list[Options] = []
        waiting = [*likely, *error.readings]
        lossy = False
        for _ in range(_MOST_TRIALS):
            if not waiting or len(working) == MOST_CHOICES:
                break
            reading = waiting.pop(0)
            if any(all(each.get(key) == value for key, value in reading.items()) for each in working):
                continue
            try:
                attempt(reading, scale)
                working.append(reading)
            except InputError as failure:
                lossy |= isinstance(failure, LossError)
                failures += [failure] * (reading not in likely)
                if isinstance(failure, ChoiceError) and len(reading) < _DEEPEST:
                    waiting[:0] = [combined(reading, further) for further in failure.readings]
        if working:
            return ChoiceError(error.doubt, working, None if isinstance(error, LossError) else error.cure)
        if not lossy:
            break
    last = failures[0] if failures and not error.cure else error
    if isinstance(last, ChoiceError):
        return InputError(f"{last.doubt}; {last.cure or 'no reading of it gives a log of votes'}")
    return last


def combined(options: Options, more: Options) -> Options:
    """As on a command line, where an option that is given twice has both values."""
    twice = [key for key in more if options.get(key) is not None]
    return {**options, **more, **{key: [*several(options[key]), *several(more[key])] for key in twice}}


def finer(layout: Layout, task_named: bool) -> list[Options]:
    """Readings that may part a worker's repeats: by another task column, or by keeping one kind of row."""
    sheet = layout.sheet
    tasks = list[Options]()
    rows = list[Options]()
    taken = {layout.worker, layout.time, layout.seconds, layout.assignment, *layout.task, *layout.answers}
    for column in sheet.columns if layout.task and layout.worker else ():
        if column in taken or not 1 < np.count_nonzero(sheet[column].tally) <= len(sheet) / 2:
            continue
        if not task_named:
            tasks += [{"task": column}, {"task": [*layout.task, column]}]
        if np.count_nonzero(sheet[column].tally) <= _FEW_VALUES:
            rows += [{"where": f"{column}={value}"} for value in sheet[column].counts()]
    return tasks + rows

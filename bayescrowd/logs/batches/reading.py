"""A batch's folder where a log is asked for."""

from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from bayescrowd.logs.batches.book import Book
from bayescrowd.logs.batches.log import Logger
from bayescrowd.logs.reading.reading import Options, several
from bayescrowd.logs.votelog import NOTHING, VoteLog
from bayescrowd.messages.errors import InputError


def batch_log(folder: str | Path) -> VoteLog:
    with closing(Book(folder)) as book:
        return with_votes(Logger(book).finished_log(), folder)


def with_votes(log: VoteLog, folder: str | Path) -> VoteLog:
    if not len(log.task):
        raise InputError(f"the batch in {folder} has no votes yet")
    return log


def with_tasks_of(log: VoteLog, options: Options) -> dict[str, Any]:
    """The options with which a table of the log's votes gets its tasks, gold and content back."""
    real = log.keep_tasks(log.voted | ~log.control)
    known = real.keep_tasks(real.has_gold & ~real.voted)
    labels = [known.classes[code] or NOTHING for code in known.gold]
    gold = pd.DataFrame({"task": known.tasks, "gold": labels, "sampling_weight": known.sampling_weight})
    own = {
        "inputs": real.inputs.assign(task=real.tasks),
        "content": list(log.reading.content) if log.reading else [],
    }
    given = {name: value for name, value in options.items() if value is not None}
    return own | given | {"gold": [*several(given.get("gold")), *[gold] * bool(len(gold))] or None}

"""The lesser checks and first events of a new batch."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import pandas as pd

from bayescrowd.live.adding import added
from bayescrowd.logs.batches.events import Event, Stopped
from bayescrowd.logs.batches.history import History
from bayescrowd.logs.batches.job import Job
from bayescrowd.logs.batches.question import Question
from bayescrowd.logs.reading.content import columns_named
from bayescrowd.logs.reading.reading import NONE
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

if TYPE_CHECKING:
    from bayescrowd.inference import Fit


def content_of(
    question: Question, inputs: pd.DataFrame, texts: Sequence[str], named: Sequence[str]
) -> tuple[str, ...]:
    if tuple(named) == (NONE,) or (question.has_sides and not named):
        return ()
    if question.has_sides:
        raise InputError(f"{option('content')} is for classes, ratings and several labels, and not for pairs")
    return tuple(column for name in named for column in columns_named(inputs, name, "content")) or tuple(
        texts
    )


def label_type(question: Question, classes: Any) -> str | None:
    """That of classes which were given as whole numbers."""
    typed = (
        question.answers == CLASSES and not isinstance(classes, str) and pd.Index(classes).dtype.kind in "iu"
    )
    return "int64" if typed else None


def check_address(address: str, keyword: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.netloc:
            return address
    raise InputError(f"{option(keyword)} must be an address that starts with https://, not {address!r}")


def prior_fit(prior: Any, question: Question) -> "Fit | None":
    if prior is None:
        return None
    from bayescrowd.inference import class_fit

    fit = class_fit(prior, option("prior"))
    if question.answers != CLASSES or set(fit.log.classes) != set(question.options) or fit.learned is None:
        raise InputError(
            f"{option('prior')} must be the result of an earlier batch with the same classes, fitted with a built-in "
            f"model. This one has the classes {listed(fit.log.classes)}"
        )
    return fit


def first_events(job: Job, tasks: pd.Index, votes: Any, judges: Any, prior: "Fit | None") -> list[Event]:
    first: list[Event] = []
    if prior:
        blocked = prior.log.workers[(prior.decisions == "block") & ~prior.log.judge]
        first += [Stopped(time.time(), name, True) for name in blocked]
    if votes is not None:
        first.append(added(votes, judges, tasks, job.question, History(0, job.terms), bought=False))
    elif judges:
        raise InputError(f"{option('judges')} names workers in {option('votes')}, which is not given")
    return first

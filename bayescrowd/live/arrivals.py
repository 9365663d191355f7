"""Those who come from Prolific: who they are, whether there is a place, and what became of their submissions."""

import math
import time

from msgspec.structs import replace

from bayescrowd.live.work import Work
from bayescrowd.logs.batches.events import Arrived, Reported
from bayescrowd.logs.batches.history import Worker
from bayescrowd.messages.errors import InputError
from bayescrowd.platforms import prolific

_WORKING = "ACTIVE", "RESERVED"


class Stranger(InputError):
    pass


def is_known(work: Work, name: str, submission: str) -> bool:
    """Whether she needs no check. Her submission's id is her key, so Prolific is asked only once."""
    worker = work.named(name)
    if worker.submission not in (None, submission or worker.name):
        raise Stranger("this participant has taken part already, with another submission")
    return worker.submission is not None


def verify(study: str | None, name: str, submission: str) -> None:
    """Without a token or a study, nobody can be checked. Any other `InputError` means that Prolific did not answer."""
    with prolific.connected() as client:
        if client is None or study is None:
            return
        found = client.arrival(study, submission)
    if not found or found.study_id.lower() != study.lower() or found.participant != name:
        raise Stranger(
            "Prolific knows no such submission for this study: open the study from your Prolific account"
        )
    if found.status not in _WORKING:
        raise Stranger("this submission has ended on Prolific")


def has_place(work: Work, worker: Worker) -> bool:
    if worker.submission is not None:
        return True
    return not (work.book.history.closed or worker.stopped or worker.leases) and work.budget.affords_session()


def seat(work: Work, name: str, submission: str) -> None:
    """Hold a session's reward for her, if there is a place and the batch is not paused."""
    with work.book.deciding() as history:
        worker = work.named(name)
        if worker.submission is None and has_place(work, worker) and not history.paused:
            work.book.append(Arrived(time.time(), worker.name, submission or worker.name))


def news_of(study: str | None) -> tuple[dict[str, str], int | None]:
    """The status of each submission, and the study's places. Without a token, nothing."""
    with prolific.connected() as client:
        return (client.statuses(study), client.places(study)) if client and study else ({}, None)


def take_news(work: Work, statuses: dict[str, str], places: int | None) -> None:
    with work.book.deciding() as history:
        for worker in history.arrivals:
            if (status := statuses.get(worker.submission or "", worker.status)) != worker.status:
                work.book.append(Reported(time.time(), worker.name, status))
        if history.study and places not in (None, history.study.places):
            work.book.append(replace(history.study, time=time.time(), places=places))


def places_to_add(work: Work) -> int:
    """As many as the tasks need and the budget holds, beyond those that are still open."""
    history = work.book.history
    if history.study is None or history.closed:
        return 0
    session = history.study.session
    seated = [worker for worker in history.arrivals if worker.seated]
    coming = sum(session - worker.answers for worker in seated if not worker.finished)
    needed = math.ceil((len(set(work.router.queue.free(history))) - coming) / session)
    room = work.budget.sessions_left(session)
    unfilled = max(history.study.places - sum(not worker.dropped for worker in history.arrivals), 0)
    return max(min(needed, needed if room is None else room) - unfilled, 0)

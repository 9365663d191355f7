"""A draft study on Prolific for a served batch."""

import html
import math
import secrets
import time
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from statistics import median
from typing import Any

import filelock
from msgspec.structs import replace

from bayescrowd import money
from bayescrowd.live.budget import Budget
from bayescrowd.live.making import check_address
from bayescrowd.live.work import Work
from bayescrowd.logs.batches.events import Published, Publishing
from bayescrowd.logs.batches.history import History
from bayescrowd.logs.batches.job import Job
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, shorten
from bayescrowd.platforms import prolific
from bayescrowd.platforms.prolific import Prolific

USUAL_SESSION = 30
USUAL_SECONDS = 10
USUAL_FEE = Decimal("0.428")
LEAST_AN_HOUR = {"GBP": 6, "USD": 8}
# The first places buy at most this many votes a task. The dashboard says when to add more.
MOST_VOTES_A_TASK = 5
COMPLETED, NO_PLACE, NO_CONSENT = "COMPLETED", "NO_PLACE", "NO_CONSENT"
_RETURNS = {NO_PLACE: "There was no place left for you.", NO_CONSENT: "You did not give your consent."}
_QUERY = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"


@dataclass(frozen=True)
class Draft:
    """A study that is ready to publish.

    Attributes
    ----------
    study : str or None
        Its id on Prolific, or None if you are to make it by hand.
    settings : dict
        As Prolific's API takes them.
    cost : Decimal
        Of all its places, with the fee.
    bonuses : Decimal
        The most that bonuses and rewards can add, with the fee.
    currency : str
    is_new : bool
        False if an earlier call made it.

    Examples
    --------
    >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="a,b", prompt="?", vote_cost=0.05)
    >>> batch.publish("https://labels.example.org", places=4).settings["reward"]
    150
    """

    study: str | None
    settings: dict[str, Any]
    cost: Decimal
    bonuses: Decimal
    currency: str
    is_new: bool


def publish(
    work: Work,
    url: str,
    session: int | None,
    minutes: int | None,
    places: int | None,
    fee: float | None,
    study: str | None,
) -> Draft:
    book = work.book
    _check(book.job, url, study)
    with filelock.FileLock(book.folder / ".publish.lock"), prolific.connected() as client:
        history = book.catch_up()
        made = history.study
        # Until a study is known or someone has come, nothing has been promised.
        is_new = made is None or not (made.study or history.arrivals or study)
        if made is None or is_new:
            made = _planned(work, client, url.rstrip("/"), session, minutes, places, fee)
            made = replace(made, study=study) if study or not client else _drafted(work, client, made)
        elif study and made.study in (None, study):
            made = replace(made, study=study)
        elif study or url.rstrip("/") != made.url:
            raise InputError(f"this batch has a study already, at {made.url}: change that one on Prolific")
        if made != history.study:
            book.append(made)
        _check_currency(client, made, book.job.terms.currency)
    budget = work.budget
    extra = budget.bonus * made.session * made.places + budget.rewards
    cost, bonuses = (_cents_up(budget.markup * each) for each in (made.reward * made.places, extra))
    return Draft(made.study, _settings(book.job, made), cost, bonuses, book.job.terms.currency, is_new)


def _check(job: Job, url: str, study: str | None) -> None:
    if not check_address(url, "url").startswith("https://") or "?" in url:
        raise InputError(
            f"{option('url')} must be the https address of the server, such as https://labels.example.org"
        )
    if job.simulated:
        raise InputError("this batch is simulated, so real people must not be paid for it: make a new one")
    if job.terms.vote_cost is None:
        raise InputError(
            f"a study needs a batch that was made with {option('vote_cost')}, which sets its reward"
        )
    if job.terms.currency not in LEAST_AN_HOUR:
        raise InputError(f"Prolific pays in GBP or USD, and this batch is in {job.terms.currency}")
    if study is not None and not prolific.ID.fullmatch(study):
        raise InputError(f"{study!r} cannot be the id of a study")


def _cents_up(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_CEILING)


def _planned(
    work: Work,
    client: Prolific | None,
    url: str,
    session: int | None,
    minutes: int | None,
    places: int | None,
    fee: float | None,
) -> Published:
    history = work.book.history
    terms = work.book.job.terms
    if history.closed:
        raise InputError("this batch is closed")
    if session is not None and terms.session not in (None, session):
        raise InputError(
            f"this batch has sessions of {terms.session} tasks, and {option('session')} cannot change that"
        )
    if any(each is not None and each < 1 for each in (session, minutes, places)) or not 0 <= (fee or 0) <= 1:
        raise InputError(
            "the session, minutes and places must be 1 or more, and the fee a share such as 0.333"
        )
    session = terms.session or session or min(USUAL_SESSION, work.router.real_tasks)
    reward = _cents_up(session * work.budget.vote_cost)
    minutes = minutes or _minutes(history, session)
    _check_wage(reward, session, minutes, terms.currency)
    codes = history.study.codes if history.study else {}
    codes = codes or {name: secrets.token_hex(4).upper() for name in (COMPLETED, *_RETURNS)}
    made = Published(time.time(), None, url, reward, _fee(client, reward, fee), 0, session, minutes, codes)
    return replace(made, places=_places(work, made, places))


def _minutes(history: History, session: int) -> int:
    """With one for the instructions."""
    seconds = [lease.answer.time - lease.since for lease in history.leases.values() if lease.answer]
    return math.ceil(1 + session * (median(seconds) if len(seconds) >= 20 else USUAL_SECONDS) / 60)


def _check_wage(reward: Decimal, session: int, minutes: int, currency: str) -> None:
    least = Decimal(LEAST_AN_HOUR[currency])
    if reward * 60 < least * minutes:
        hourly, floor, needed = (
            money.written(each, currency)
            for each in (round(reward * 60 / minutes, 2), least, _cents_up(least * minutes / 60 / session))
        )
        raise InputError(
            f"{counted(session, 'task')} in {counted(minutes, 'minute')} pay {hourly} an hour, and Prolific's minimum "
            f"is {floor}. Make the batch with {needed} a vote or, if the tasks are quicker, give {option('minutes')}"
        )


def _fee(client: Prolific | None, reward: Decimal, given: float | None) -> Decimal:
    """Asked for many places, so that Prolific's rounding is lost in it."""
    if given is not None or client is None:
        return USUAL_FEE if given is None else Decimal(str(given))
    share = Decimal(str(client.cost(int(100 * reward), 100))) / (100 * 100 * reward) - 1
    if not 0 <= share <= 1:
        raise InputError(
            f"Prolific's price would mean a fee of {share:.0%}: give the right one as {option('fee')}"
        )
    return share.quantize(Decimal("0.0001"), ROUND_CEILING)


def _places(work: Work, made: Published, asked: int | None) -> int:
    budget = Budget(work.book.job.terms, work.book.history, made)
    most = budget.sessions_left(made.session)
    places = asked or math.ceil(MOST_VOTES_A_TASK * work.router.real_tasks / made.session)
    if most == 0 or (asked and most is not None and asked > most):
        place = budget.markup * budget.session_cost(made.session)
        each, promised = (
            money.written(_cents_up(cost), budget.terms.currency) for cost in (place, budget.promised)
        )
        raise InputError(
            f"the budget has room for {counted(most or 0, 'place')}: raise it on the dashboard first. With "
            f"Prolific's fee, a place costs {each}, and {promised} is promised already"
        )
    return places if most is None else min(places, most)


def _drafted(work: Work, client: Prolific, made: Published) -> Published:
    """The plan is on disk before the call, so that a study whose reply was lost is found again."""
    earlier = work.book.history.publishing
    if earlier and (found := client.study_named(earlier.name)):
        return replace(earlier.plan, study=found)
    name = f"bayescrowd-{secrets.token_hex(6)}"
    work.book.append(Publishing(time.time(), name, made))
    return replace(made, study=client.make_draft(_settings(work.book.job, made) | {"internal_name": name}))


def _check_currency(client: Prolific | None, made: Published, ours: str) -> None:
    if client and made.study and (theirs := client.currency(made.study)) not in (None, ours):
        raise InputError(
            f"the draft {made.study} is in {theirs}, and this batch in {ours}: delete the draft, and make a new batch "
            f"with {option('currency', theirs)}"
        )


def _settings(job: Job, made: Published) -> dict[str, Any]:
    actions = {COMPLETED: {"action": "MANUALLY_REVIEW"}}
    actions |= {name: {"action": "REQUEST_RETURN", "return_reason": why} for name, why in _RETURNS.items()}
    bonus = " Some tasks offer a bonus." * bool(job.terms.bonus_cost)
    return {
        "name": shorten(job.prompt, 120),
        "description": html.escape(
            f"You will answer this question for up to {made.session} tasks: {job.prompt}{bonus}"
        ),
        "external_study_url": f"{made.url}/{job.path('workers')}{_QUERY}",
        "prolific_id_option": "url_parameters",
        "total_available_places": made.places,
        "estimated_completion_time": made.minutes,
        "reward": int(100 * made.reward),
        "completion_codes": [
            {"code": code, "code_type": name, "actions": [actions[name]]} for name, code in made.codes.items()
        ],
    }

"""Prolific's API for studies and bonuses: one request at a time, all to the one host that the user named.

Prolific's own client reads fields that its API reference does not have. Both forms of reply are taken, and
whatever a reply leaves out is passed on as not known.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from time import sleep
from typing import Annotated, Literal

import httpx
import msgspec
from msgspec import UNSET, Struct, UnsetType

from bayescrowd import money, progress
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.platforms.tokens import client_for, no_reply, scrubbed, token_in

DEFAULT_URL = "https://api.prolific.com"
ID = re.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
CURRENCIES = ("GBP", "USD")
MAX_PAYEES = 200
PAGE = 200
TIMEOUT_SECONDS = 60.0
TRIES = 8
FAILURES = 3
LONGEST_PAUSE = 300

# Only these replies to a pay call say that nothing was done. A 408 or a 409, say, may come from halfway.
_REFUSALS = {400, 401, 402, 403, 404, 405, 422}
_CHANGED = "the study's submissions changed while they were being read: run this again"
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
# Fees and VAT come to about half of the bonuses at most. A mix-up of units is far beyond this.
MAX_COST_RATIO = 2

_Id = Annotated[str, msgspec.Meta(pattern=rf"\A{ID.pattern}\Z")]
_Code = Annotated[str, msgspec.Meta(pattern=r"\A([A-Za-z]{3})?\Z")]


class _StudyReply(Struct):
    presentment_currency_code: _Code | None = None
    currency_code: _Code | None = None
    total_available_places: float | None = None


class _Draft(Struct):
    id: _Id
    internal_name: str | None = None


class _Drafts(Struct):
    results: list[_Draft]


class _Cost(Struct):
    total_cost: float


class Arrival(Struct):
    """A submission, as Prolific has it."""

    study_id: str
    status: str
    participant: str | None = None


class _Submission(Struct):
    id: _Id
    participant_id: Annotated[str, msgspec.Meta(pattern=rf"\A({ID.pattern})?\Z")] | None
    status: str | None = None
    bonus_payments: list[float] | UnsetType | None = UNSET


class _Detail(Struct):
    bonus_payments: list[float] | UnsetType | None = UNSET


class _Meta(Struct):
    count: int | None = None


class _Page(Struct):
    results: list[_Submission]
    meta: _Meta | None = None


class _Order(Struct):
    id: _Id
    total_amount: float
    amount: float | None = None
    fees: float | None = None
    vat: float | None = None
    study: str | None = None


class _NotFound(InputError):
    pass


@dataclass(frozen=True)
class Study:
    currency: str | None
    """None if Prolific did not say."""
    names: Mapping[str, str]
    """The participant behind each participant id and submission id, which are in lower case."""
    bonuses: Counter[tuple[str, int]]
    """How often each participant has had a bonus of so many cents."""
    screen_outs: int
    """How many rewards for being screened out were listed as bonuses, and are not among them here."""
    unread: frozenset[str]
    """The participants whose bonuses Prolific did not list."""


@dataclass(frozen=True)
class Order:
    """A payment that is set up, and has paid nothing yet."""

    reference: str
    total: int
    """In cents, with fees and VAT."""
    confirmed: bool = True
    """Whether Prolific repeated the sum of the bonuses, and not only the total."""


@dataclass(frozen=True)
class PayReply:
    """What came of one pay call."""

    outcome: Literal["sent", "throttled", "refused", "unknown"]
    cause: str = ""
    retry_after: str = ""


def bulk_csv(amounts: Mapping[str, int]) -> str:
    return "".join(f"{participant},{money.decimal(cents)}\n" for participant, cents in amounts.items())


def back_off(attempt: int, retry_after: str = "") -> None:
    asked = float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else 0
    sleep(min(max(asked, 2**attempt / 2), LONGEST_PAUSE))


@contextmanager
def connected() -> Iterator["Prolific | None"]:
    """A client for PROLIFIC_URL, or None if there is no PROLIFIC_TOKEN."""
    if not (token := token_in("PROLIFIC_TOKEN")):
        yield None
        return
    with client_for(
        os.environ.get("PROLIFIC_URL") or DEFAULT_URL,
        "PROLIFIC_URL",
        headers={"Authorization": f"Token {token}"},
        timeout=TIMEOUT_SECONDS,
        # A kept connection that had gone stale would turn a pay call into an unknown one.
        limits=httpx.Limits(max_keepalive_connections=0),
    ) as client:
        yield Prolific(client)


class Prolific:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def currency(self, study: str) -> str | None:
        reply = self._ask(_StudyReply, f"/api/v1/studies/{study}")
        return (reply.presentment_currency_code or reply.currency_code or "").upper() or None

    def cost(self, reward: int, places: int) -> float:
        """In cents, with fees and VAT."""
        body = {"reward": reward, "total_available_places": places}
        return self._ask(_Cost, "/api/v1/study-cost-calculator/", body).total_cost

    def make_draft(self, study: Mapping[str, object]) -> str:
        """Its id. The call is made once, since the same call made twice makes two."""
        try:
            response = self._client.post("/api/v1/studies/", json=study)
        except httpx.HTTPError as error:
            raise InputError(self._failure(error)) from None
        if not response.is_success:
            raise InputError(self._complaint(response))
        return self._decoded(response, _Draft).id

    def study_named(self, internal_name: str) -> str | None:
        studies = self._ask(_Drafts, "/api/v1/studies/").results
        return next((each.id for each in studies if each.internal_name == internal_name), None)

    def places(self, study: str) -> int | None:
        places = self._ask(_StudyReply, f"/api/v1/studies/{study}").total_available_places
        return None if places is None else int(places)

    def arrival(self, study: str, submission: str) -> Arrival | None:
        """None if there is no such submission."""
        try:
            found = (
                self._ask(Arrival, f"/api/v1/submissions/{submission}/") if ID.fullmatch(submission) else None
            )
        except _NotFound:
            return None
        if found and not found.participant:
            listed = {one.id: one.participant_id for one in self._submissions(study)}
            found.participant = listed.get(submission)
        return found

    def statuses(self, study: str) -> dict[str, str]:
        """By submission."""
        return {one.id: one.status for one in self._submissions(study) if one.status}

    def study(self, study: str) -> Study:
        currency = self.currency(study)
        submissions = [one for one in self._submissions(study) if one.participant_id]
        if bare := [one for one in submissions if one.bonus_payments is UNSET]:
            with progress.bar("Reading earlier bonuses", len(bare)) as advance:
                for one in bare:
                    one.bonus_payments = self._ask(_Detail, f"/api/v1/submissions/{one.id}/").bonus_payments
                    advance()
        names = {}
        bonuses = Counter[tuple[str, int]]()
        for one in submissions:
            participant = str(one.participant_id)
            names[participant.lower()] = names[one.id.lower()] = participant
            bonuses.update((participant, _whole(paid)) for paid in one.bonus_payments or ())
        rewards = _screen_out_rewards(submissions)
        unread = frozenset(str(one.participant_id) for one in submissions if one.bonus_payments is UNSET)
        return Study(currency, names, bonuses - rewards, rewards.total(), unread)

    def _submissions(self, study: str) -> list[_Submission]:
        """Every page. Pages are asked for by position, since a reply's link to the next could lead anywhere."""
        found: dict[str, _Submission] = {}
        while True:
            page = self._ask(_Page, f"/api/v1/studies/{study}/submissions/?limit={PAGE}&offset={len(found)}")
            _add(found, page)
            if page.meta is None or page.meta.count is None:
                # Without a count, nothing says that this list is whole.
                return list((self._numbered_pages(study) | found).values())
            if len(found) >= page.meta.count:
                return list(found.values())
            if not page.results:
                raise InputError(_CHANGED)

    def _numbered_pages(self, study: str) -> dict[str, _Submission]:
        """The list that the reference documents. It ends in an empty page or a 404."""
        found: dict[str, _Submission] = {}
        with suppress(_NotFound):
            for number in count(1):
                query = f"study={study}&page={number}&page_size={PAGE}&ordering=started_at"
                if not (page := self._ask(_Page, f"/api/v1/submissions/?{query}")).results:
                    break
                _add(found, page)
        return found

    def set_up(self, study: str, amounts: Mapping[str, int]) -> Order:
        """Learn the fees of a payment. This pays nothing, so it may be repeated."""
        body = {"study_id": study, "csv_bonuses": bulk_csv(amounts).rstrip()}
        reply = self._ask(_Order, "/api/v1/submissions/bonus-payments/", body)
        asked = sum(amounts.values())
        total = math.ceil(round(reply.total_amount, 3))
        taken = reply.amount
        if taken is None and reply.fees is not None and reply.vat is not None:
            taken = reply.total_amount - reply.fees - reply.vat
        fits = total <= MAX_COST_RATIO * asked + len(amounts) if taken is None else abs(taken - asked) < 0.5
        if not fits or total < asked or (reply.study or study).lower() != study.lower():
            raise InputError(
                f"Prolific set up a payment that costs {money.decimal(total)} on study "
                f"{self._clean(reply.study or study)}, where {money.decimal(asked)} was asked for; nothing was paid"
            )
        return Order(reply.id, total, taken is not None)

    def pay(self, order: Order) -> PayReply:
        """Make the pay call, once. The same call made twice pays twice."""
        try:
            response = self._client.post(f"/api/v1/bulk-bonus-payments/{order.reference}/pay/")
        except httpx.HTTPError as error:
            return PayReply("refused" if isinstance(error, _NEVER_SENT) else "unknown", self._failure(error))
        if response.status_code == 202:
            return PayReply("sent")
        if response.status_code == 429:
            return PayReply("throttled", self._complaint(response), response.headers.get("Retry-After", ""))
        return PayReply(
            "refused" if response.status_code in _REFUSALS else "unknown", self._complaint(response)
        )

    def _ask[T](self, shape: type[T], path: str, body: object = None) -> T:
        """The reply to a request that is safe to repeat."""
        failures = 0
        for attempt in range(TRIES):
            try:
                response = self._request("POST" if body else "GET", path, body)
            except httpx.HTTPError as error:
                cause = self._failure(error)
                retry_after = ""
                failures += 1
            else:
                if response.is_success:
                    return self._decoded(response, shape)
                cause = self._complaint(response)
                retry_after = response.headers.get("Retry-After", "")
                if response.status_code == 404:
                    raise _NotFound(cause)
                if response.status_code != 429:
                    failures += 1 if response.is_server_error else FAILURES
            if failures >= FAILURES or attempt == TRIES - 1:
                break
            back_off(attempt, retry_after)
        raise InputError(cause)

    def _decoded[T](self, response: httpx.Response, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(response.content, type=shape)
        except (ValueError, RecursionError) as error:
            fault = f"Prolific's reply to {response.url.path} is not in the documented form: {error}"
        raise InputError(self._clean(fault))

    def _request(self, method: str, path: str, body: object) -> httpx.Response:
        """A read may be redirected once on the same host, as for a closing slash."""
        response = self._client.request(method, path, json=body)
        onward = response.next_request
        home = self._client.base_url
        if (
            onward
            and method == "GET"
            and (onward.url.scheme, onward.url.netloc) == (home.scheme, home.netloc)
        ):
            return self._client.send(onward)
        return response

    def _failure(self, error: httpx.HTTPError) -> str:
        return self._clean(no_reply(self._client, error))

    def _complaint(self, response: httpx.Response) -> str:
        status = response.status_code
        detail = ""
        with suppress(ValueError, AttributeError, RecursionError):
            # On lists the error comes without its wrapper.
            error = (body := response.json()).get("error", body)
            detail = (
                f": {error if isinstance(error, str) else error.get('detail') or error.get('title') or error}"
            )
        if response.is_redirect:
            detail = ", a redirect, which is not followed"
        hint = {401: " (check PROLIFIC_TOKEN)", 404: f" (check {option('study')})"}.get(status, "")
        return self._clean(f"Prolific answered {status}{detail}") + hint

    def _clean(self, text: str) -> str:
        return scrubbed(text, self._client.headers["Authorization"].removeprefix("Token "))


def _add(found: dict[str, _Submission], page: _Page) -> None:
    expected = len(found) + len(page.results)
    found.update((submission.id, submission) for submission in page.results)
    if len(found) < expected:
        raise InputError(_CHANGED)


def _screen_out_rewards(submissions: list[_Submission]) -> Counter[tuple[str, int]]:
    """A study has one such reward, so it is the amount that most of those screened out show, or else the first."""
    shown = {
        str(one.participant_id): dict.fromkeys(map(_whole, one.bonus_payments or ()))
        for one in submissions
        if re.fullmatch("SCREENED.OUT", one.status or "", re.IGNORECASE)
    }
    commonest = Counter(cents for amounts in shown.values() for cents in amounts).most_common(1)
    return Counter(
        (name, cents) for cents, _ in commonest for name, amounts in shown.items() if cents in amounts
    )


def _whole(cents: float) -> int:
    """Prolific writes cents as floats, so they may be a hair off."""
    if abs(cents - round(cents)) > 0.001:
        raise InputError(f"Prolific lists a bonus of {cents} cents, which is not in the documented form")
    return round(cents)

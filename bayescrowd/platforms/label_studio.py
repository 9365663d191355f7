"""Label Studio's API: read a project's tasks, and set how many more people each is offered to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from itertools import count
from time import sleep, time
from typing import Any

import httpx
import msgspec

from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.platforms.tokens import client_for, no_reply, scrubbed, token_in

TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"
PAGE = 500
TIMEOUT_SECONDS = 120.0
TRIES = 4
LONGEST_PAUSE_SECONDS = 3600.0


class Unavailable(InputError):
    """A failure that may pass: no reply, a busy server, or a list that changed while it was read."""


class User(msgspec.Struct, frozen=True):
    id: int
    email: str = ""


class Annotation(msgspec.Struct, frozen=True):
    id: int
    completed_by: int | User | None
    result: list[dict[str, Any]] | None
    was_cancelled: bool = False
    ground_truth: bool = False
    created_at: str = ""
    lead_time: float | None = None

    @property
    def user(self) -> int | None:
        """Her id, or None once her account is deleted."""
        return self.completed_by.id if isinstance(self.completed_by, User) else self.completed_by

    def answer(self, question: str) -> str | None:
        """Her choice, if she made exactly one."""
        chosen: list[Any] = []
        for part in self.result or ():
            if part.get("from_name") == question and isinstance(part.get("value"), dict):
                value = part["value"].get(part.get("type"), [])
                chosen += value if isinstance(value, list) else [value]
        if len(chosen) != 1:
            return None
        # A taxonomy's choice is a path.
        return " > ".join(map(str, chosen[0])) if isinstance(chosen[0], list) else str(chosen[0])


class ProjectTask(msgspec.Struct, frozen=True):
    id: int
    overlap: int
    is_labeled: bool
    annotations: list[Annotation]
    data: dict[str, Any] = {}


class Control(msgspec.Struct, frozen=True):
    """A question of the labelling form."""

    labels: list[str] = []


class Settings(msgspec.Struct, frozen=True):
    parsed_label_config: dict[str, Control] | None = None
    skip_queue: str | None = None

    def taken(self, task: ProjectTask) -> int:
        """How much of its overlap a task has used, as the lock that hands it out counts for a new annotator."""
        requeued = self.skip_queue in (None, "REQUEUE_FOR_OTHERS")
        return sum(
            not (given.ground_truth or (requeued and given.was_cancelled)) for given in task.annotations
        )

    def requeued(self, task: ProjectTask) -> int:
        """How many who skipped the task get it again while it is open, beyond the votes on offer."""
        return sum(given.was_cancelled for given in task.annotations) * (self.skip_queue == "REQUEUE_FOR_ME")

    def on_offer(self, task: ProjectTask) -> int:
        """How many more people may answer it. Ground truth can mark a task as labeled while they have it open."""
        return max(task.overlap - self.taken(task), 0)


class _Page(msgspec.Struct):
    tasks: list[ProjectTask]
    total: int


class _Access(msgspec.Struct):
    access: str


@contextmanager
def connected(url: str, project: int) -> Iterator["Project"]:
    """A client for one project, with the token in LABEL_STUDIO_API_KEY."""
    # People paste the address of the project's page.
    address = re.sub(r"(/projects(/.*)?)?([?#].*)?$", "", url.strip())
    with client_for(address, option("label_studio"), timeout=TIMEOUT_SECONDS) as http:
        if not (token := token_in(TOKEN_VARIABLE)):
            raise InputError(f"set {TOKEN_VARIABLE} to your token, from Account & Settings in Label Studio")
        yield Project(http, token, project)


class Project:
    """Every call is safe to repeat. `offer` is the only one that changes anything."""

    def __init__(self, http: httpx.Client, token: str, number: int) -> None:
        self._http = http
        self._token = token
        self.number = number
        # A personal access token is a JWT, which only buys short-lived tokens for the calls.
        self._personal = token.count(".") == 2
        self._access = ""

    def settings(self) -> Settings:
        return self._read(f"/api/projects/{self.number}/", Settings)

    def members(self) -> list[User]:
        """Everyone in the organisation, and so everyone who may annotate."""
        # Those who were removed stay in the list, under this address.
        return [user for user in self._read("/api/users/", list[User]) if user.email != "Deleted"]

    def owner(self) -> User:
        """The user whose token this is."""
        return self._read("/api/current-user/whoami", User)

    def tasks(self) -> list[ProjectTask]:
        found: dict[int, ProjectTask] = {}
        # Asking for fewer fields with `include` would strip those of the annotations too.
        query = f"project={self.number}&fields=all&resolve_uri=false&page_size={PAGE}"
        for number in count(1):
            page = self._read(f"/api/tasks/?{query}&page={number}", _Page, Unavailable)
            if number == 1:
                total = page.total
            found |= {task.id: task for task in page.tasks}
            # A task that slipped between two pages would be left out of the budget.
            if page.total != total or (len(found) < total and not page.tasks):
                raise Unavailable("the project's tasks changed while they were being read")
            if len(found) >= total:
                break
        return [found[key] for key in sorted(found)]

    def offer(self, task: int, taken: int, more: int) -> None:
        """Give the task to `more` people beyond the `taken` that it has had. With none, it is closed."""
        change = {"overlap": taken + more, "is_labeled": not more}
        response = self._call("PATCH", f"/api/tasks/{task}/", change)
        # A task that was deleted since it was read needs nothing.
        if response.status_code == 404:
            return
        stored = self._decoded(response, dict[str, Any])
        if stored.get("overlap") != change["overlap"]:
            raise InputError(
                "this Label Studio does not let a task's overlap be set, so it cannot run a process"
            )

    def _read[T](self, path: str, shape: type[T], missing: type[InputError] = InputError) -> T:
        response = self._call("GET", path)
        if response.status_code == 404:
            hint = f"check {option('label_studio')} and {option('project')}"
            raise missing(f"Label Studio has nothing at {path.partition('?')[0]}: {hint}")
        return self._decoded(response, shape)

    def _decoded[T](self, response: httpx.Response, shape: type[T]) -> T:
        if not response.is_success:
            raise InputError(self._complaint(response))
        try:
            return msgspec.json.decode(response.content, type=shape)
        except msgspec.DecodeError:
            where = f"{self._http.base_url.host}{response.url.path}"
            raise InputError(f"the reply from {where} is not Label Studio's") from None

    def _call(self, method: str, path: str, body: object = None) -> httpx.Response:
        if not self._personal:
            return self._send(method, path, body, f"Token {self._token}")
        if self._access:
            response = self._send(method, path, body, f"Bearer {self._access}")
            if response.status_code != 401:
                return response
        renewed = self._send("POST", "/api/token/refresh/", {"refresh": self._token})
        self._access = self._decoded(renewed, _Access).access
        return self._send(method, path, body, f"Bearer {self._access}")

    def _send(self, method: str, path: str, body: object, authorization: str = "") -> httpx.Response:
        headers = {"Authorization": authorization} if authorization else {}
        asked = 0.0
        for attempt in range(TRIES):
            sleep(max(2**attempt // 2, asked))
            try:
                response = self._http.request(method, path, json=body, headers=headers)
            except httpx.HTTPError as error:
                cause = self._clean(no_reply(self._http, error))
            else:
                if response.status_code != 429 and not response.is_server_error:
                    return response
                cause = self._complaint(response)
                asked = _seconds_to_wait(response.headers.get("Retry-After", ""))
        raise Unavailable(cause)

    def _complaint(self, response: httpx.Response) -> str:
        detail = ", a redirect, which is not followed" if response.is_redirect else ""
        with suppress(ValueError, LookupError, TypeError):
            detail = f": {response.json()['detail']}"
        hint = f" (check {TOKEN_VARIABLE})" if response.status_code in (401, 403) else ""
        return self._clean(f"Label Studio answered {response.status_code}{detail}") + hint

    def _clean(self, text: str) -> str:
        return scrubbed(text, self._token, self._access)


def _seconds_to_wait(retry_after: str) -> float:
    """The header holds seconds or a date."""
    seconds = 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        seconds = float(retry_after)
    elif date := parsedate_tz(retry_after):
        seconds = mktime_tz(date) - time()
    return min(seconds, LONGEST_PAUSE_SECONDS)

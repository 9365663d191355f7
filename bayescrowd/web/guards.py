"""What every request passes: its link's secret, and limits on size and pace."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 16_384
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; form-action 'self'; "
    "img-src 'self' https: http: data:; media-src 'self' https: http:; base-uri 'none'"
)
_HEADERS = {
    b"content-security-policy": _POLICY.encode(),
    # The address holds the secret, and tasks may show media from elsewhere.
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    b"cache-control": b"no-store",
}
_MOST_KEYS = 100_000


@dataclass
class Pace:
    """For each key, a burst of requests and then so many a second."""

    burst: int
    a_second: float
    _full_at: dict[Any, float] = field(default_factory=dict)

    def check(self, key: Any) -> None:
        now = time.monotonic()
        full_at = max(self._full_at.get(key, now), now) + 1 / self.a_second
        if full_at > now + self.burst / self.a_second:
            raise HTTPException(429, "too many requests: wait a moment", {"Retry-After": "1"})
        if len(self._full_at) >= _MOST_KEYS:
            self._full_at = {each: then for each, then in self._full_at.items() if then > now + 1}
        self._full_at[key] = full_at


class Links:
    """Gives /LINK/SECRET/rest to that link's pages as /rest."""

    def __init__(self, pages: Mapping[str, ASGIApp], link_secrets: Mapping[str, str]) -> None:
        self._pages = pages
        self._secrets = link_secrets

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = list((_HEADERS | dict(message["headers"])).items())
            await send(message)

        link, secret, *rest = [*filter(None, scope["path"].split("/")), "", ""]
        app = self._pages.get(link)
        if app is None or not secrets.compare_digest(secret.encode(), self._secrets[link].encode()):
            app = PlainTextResponse("There is no such page. Check that you have the whole link.", 404)
        elif not any(rest) and not scope["path"].endswith("/"):
            query = scope["query_string"].decode("latin-1")
            app = RedirectResponse(f"{secret}/{'?' * bool(query)}{query}")
        await app({**scope, "path": "/" + "/".join(filter(None, rest))}, receive, with_headers)


async def body_of(request: Request) -> bytes:
    too_large = HTTPException(
        413, f"a request may have at most {MOST_BYTES:,} bytes", {"Connection": "close"}
    )
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    body = b""
    async for part in request.stream():
        if len(body := body + part) > MOST_BYTES:
            raise too_large
    return body


async def call_of[T](request: Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(await body_of(request), type=shape)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"the request is not in the documented form: {error}") from None


def reply(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")

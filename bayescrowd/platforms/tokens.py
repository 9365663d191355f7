"""Keeping a token safe: where it may be sent, and how it stays out of messages."""

import os
import re
from contextlib import suppress
from typing import Any

import httpx

from bayescrowd.messages.errors import InputError


def token_in(variable: str) -> str:
    """The token in an environment variable, or "" if there is none."""
    token = os.environ.get(variable, "").strip()
    # The HTTP library would quote a malformed header in its own error.
    if not re.fullmatch("[!-~]*", token):
        raise InputError(f"{variable} holds a space or a character that no token has: copy it again")
    return token


def client_for(address: str, source: str, **settings: Any) -> httpx.Client:
    """A client for an address that a token may go to. `source` is the option or variable that gave it."""
    with suppress(httpx.InvalidURL):
        url = httpx.URL(address)
        local = url.scheme == "http" and url.host in ("127.0.0.1", "::1", "localhost")
        if url.host and not url.userinfo and (local or url.scheme == "https"):
            # No proxy may see a token that is not encrypted.
            return httpx.Client(base_url=url, trust_env=not local, **settings)
    raise InputError(
        f"{source} must be an https address without a user name, or http on this machine: "
        "plain http would show your token to the network, so reach such a server through `ssh -L`"
    )


def no_reply(client: httpx.Client, error: httpx.HTTPError) -> str:
    return f"no reply from {client.base_url.host} ({type(error).__name__}: {error})"


def scrubbed(text: str, *tokens: str) -> str:
    """One short line, without the tokens, which a server or a proxy may have echoed."""
    for token in filter(None, tokens):
        text = text.replace(token, "[token]")
    return "".join(filter(str.isprintable, " ".join(text.split())))[:400]

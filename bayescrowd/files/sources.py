"""The running command, and the files that it has read, so that it never writes its results over one."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option


class _Command(NamedTuple):
    name: str
    read: list[Path]
    records: dict[str, Any]


_running: ContextVar[_Command | None] = ContextVar("running", default=None)


@contextmanager
def guarded(command: str) -> Iterator[None]:
    """Within this block, a file that was read cannot be written, and what is written is this command's."""
    token = _running.set(_Command(command, [], {}))
    try:
        yield
    finally:
        _running.reset(token)


def command() -> str:
    return running.name if (running := _running.get()) else "Python"


def note(path: Path) -> None:
    if running := _running.get():
        running.read.append(path)


def records() -> dict[str, Any]:
    """Files on how the command read its sources, which go with its result. Add to it."""
    return running.records if (running := _running.get()) else {}


def was_read(path: Path) -> bool:
    read = running.read if (running := _running.get()) else []
    return path.exists() and any(source.exists() and path.samefile(source) for source in read)


def check_spared(path: Path) -> None:
    if was_read(path):
        raise InputError(
            f"{path} is one of the files being read, and would be lost: name another {option('out')}"
        )

"""A folder's record of who wrote each file, and the moves that put a new result in place.

A result is drafted in a hidden folder. Saving the list of its moves there commits it: from then on, whoever
next reads or writes the folder finishes them. So a kill leaves the old result or the new one.
"""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec

from bayescrowd.messages.errors import InputError

RECORD = ".bayescrowd.json"
DRAFTS = ".bayescrowd-drafts"
LOCK = ".bayescrowd.lock"
_MOVES = ".moves.json"
# Nobody edits these by hand, so a change is damage, or a part of another result.
_SEALED = (".nc", ".parquet", "log.json")
# The deepest file of a result is like shards/00000/log/log.json.
_DEPTH = 4


class Entry(msgspec.Struct, frozen=True):
    owner: str
    sha256: str


class Record(msgspec.Struct):
    format: int = 1
    files: dict[str, Entry] = {}


class Move(msgspec.Struct, frozen=True):
    name: str
    entry: Entry | None
    """None if the new result has no such file."""
    replaces: str | None
    """The digest of the file that may be lost. Any other is set aside."""

    def __post_init__(self) -> None:
        if Path(self.name).anchor or ".." in Path(self.name).parts:
            raise ValueError(f"{self.name} is outside the folder")


def is_sealed(name: str) -> bool:
    return name.endswith(_SEALED)


def digest(path: Path) -> str:
    if path.suffix == ".json":
        # Version control may change the line ends.
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def entries(folder: Path) -> dict[str, Entry]:
    """The recorded files. Without a readable record nothing is anyone's own, so nothing is lost."""
    try:
        return msgspec.json.decode((folder / RECORD).read_bytes(), type=Record).files
    except (OSError, ValueError, RecursionError):
        return {}


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty folder for drafts, with other writers kept out. It goes when the block ends, unless committed."""
    from filelock import FileLock

    drafts = folder / DRAFTS
    with FileLock(folder / LOCK):
        _finish(folder)
        for left in folder.glob(".bayescrowd-*"):
            shutil.rmtree(left, ignore_errors=True)
        try:
            drafts.mkdir()
            yield drafts
        finally:
            if not (drafts / _MOVES).exists():
                shutil.rmtree(drafts, ignore_errors=True)


def commit(folder: Path, moves: list[Move]) -> None:
    _replace(folder, folder / DRAFTS / _MOVES, moves)
    _finish(folder)


def recover(path: Path) -> None:
    """Finish any write that was cut off in the folders that this file may belong to."""
    for folder in path.absolute().parents[:_DEPTH]:
        if (folder / DRAFTS / _MOVES).exists():
            with drafting(folder):
                pass


def check_unchanged(path: Path, cure: str) -> None:
    """Refuse a sealed file that differs from the one that was written with the rest of its result."""
    file = path.absolute()
    found = (entries(folder).get(file.relative_to(folder).as_posix()) for folder in file.parents[:_DEPTH])
    recorded = {entry.sha256 for entry in found if entry}
    if recorded and digest(path) not in recorded:
        raise InputError(f"{path} is damaged, or belongs to another result than the files beside it: {cure}")


def flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _finish(folder: Path) -> None:
    """Make the committed moves. Each can be made again after a kill."""
    drafts = folder / DRAFTS
    if not (drafts / _MOVES).exists():
        return
    try:
        moves = msgspec.json.decode((drafts / _MOVES).read_bytes(), type=list[Move])
    except ValueError:
        raise InputError(f"{folder} was left half written: delete {drafts}, and write it again") from None
    files = entries(folder)
    for move in moves:
        try:
            _move(folder, move)
        except OSError as error:
            raise InputError(
                f"{folder} is half written, since {folder / move.name} cannot be replaced ({error.strerror}): "
                "close any program that has it open, and the next command on this folder will finish the job"
            ) from None
        files.pop(move.name, None)
        if move.entry:
            files[move.name] = move.entry
    kept = {name: entry for name, entry in files.items() if (folder / name).exists()}
    _replace(folder, folder / RECORD, Record(files=kept))
    (drafts / _MOVES).unlink()


def _move(folder: Path, move: Move) -> None:
    draft = folder / DRAFTS / move.name
    path = folder / move.name
    if move.entry and not draft.exists():
        return
    if path.exists() and digest(path) not in (move.replaces, move.entry and move.entry.sha256):
        names = (path.with_stem(f"{path.stem}.old-{number}") for number in count(1))
        aside = path.rename(next(name for name in names if not name.exists()))
        logging.getLogger(__name__).warning(f"The earlier {path} is now {aside.name}.")
    if move.entry:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
            # Left empty, labels/ would still look like a result.
            with suppress(OSError):
                for parent in Path(move.name).parents[:-1]:
                    (folder / parent).rmdir()


def _replace(folder: Path, path: Path, content: object) -> None:
    draft = folder / DRAFTS / ".next.json"
    draft.write_bytes(msgspec.json.format(msgspec.json.encode(content)))
    flush(draft)
    draft.replace(path)

"""Results on disk: written whole or not at all, and over nothing but their own earlier selves."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayescrowd.files import records, sources
from bayescrowd.files.documents import document_text
from bayescrowd.files.records import Entry, Move
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.cores import cores

# File names, relative to a folder, and what each holds. The ending says how it is written: a frame for
# .csv and .parquet, plain values for .json, a DataTree for .nc, text for the rest. None sets the file aside,
# so that a result from an earlier run is not taken for part of this one. A function is given the
# file's path and returns the content, for a table that users fill in and the same run may read.
type Files = Mapping[str, Any]

# In place of None, for a file that is worth nothing once it is stale.
REMOVE = object()

FIT_FILE = "fit.json"
# The first of these in a folder says whose its NetCDF files are. Renaming one would break that result.
_STORED_RESULTS = {FIT_FILE: "a fit of votes", "model.json": "worker states", "process.json": "a process"}
_TABLES = (".csv", ".txt", "", ".parquet")


@dataclass(frozen=True)
class Beside:
    """Content that always sets the file it replaces aside."""

    content: Any


@dataclass(frozen=True)
class Copy:
    """Content that is in a file already."""

    path: Path


def write_file(path: str | Path, content: Any, owner: str | None = None) -> None:
    write_folder(Path(path).parent, {Path(path).name: content}, owner)


def write_folder(folder: str | Path, files: Files, owner: str | None = None, *, whole: bool = False) -> None:
    """Write all the files or none. Only what `owner` wrote, and nobody has changed since, is ever replaced.

    Any other file in the way is renamed `NAME.old-N`. The owner is by default the running command. `whole`
    says that these are all of the owner's files, so that any others of its own are stale.
    """
    folder = Path(folder)
    owner = owner or sources.command()
    check_folder(folder)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        with _blamed(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with records.drafting(folder) as drafts:
                records.commit(folder, _drafted(folder, drafts, _planned(folder, files, owner, whole)))
    except BaseException:
        if made and not (folder / records.DRAFTS).exists():
            _remove_empty(made)
        raise


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be written, without making it."""
    with _blamed(folder):
        nearest = next(
            path for path in (folder, *folder.absolute().parents) if path.exists(follow_symlinks=False)
        )
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, but a folder is needed there")
        tempfile.TemporaryFile(dir=nearest).close()


def check_file(path: Path) -> None:
    """Refuse a place where no file can be written, such as one that Excel holds open on Windows."""
    check_folder(path.parent)
    if path.is_dir():
        raise InputError(f"{path} is a folder, but a file is to be written there")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is no ordinary file: name a file to write")
    if path.exists():
        with _blamed(path, "; if another program has it open, close it"):
            path.open("r+b").close()


def check_table(path: Path) -> None:
    if path.suffix.lower() not in _TABLES:
        raise InputError(f"a table is written as CSV, so name the file {path.stem}.csv and not {path.name}")


def _drafted(folder: Path, drafts: Path, planned: Iterator[tuple[Move, Any]]) -> list[Move]:
    """Files are written in threads, while the content of later ones is still being made."""

    def draft(move: Move, content: Any) -> Move:
        if move.entry is None:
            return move
        with _blamed(folder / move.name):
            _write(drafts / move.name, content)
        return Move(move.name, Entry(move.entry.owner, records.digest(drafts / move.name)), move.replaces)

    with ThreadPoolExecutor(cores()) as pool:
        return [future.result() for future in [pool.submit(draft, *each) for each in planned]]


def _planned(folder: Path, files: Files, owner: str, whole: bool) -> Iterator[tuple[Move, Any]]:
    """Each move, with no digest yet, and the content for it."""
    recorded = records.entries(folder)
    own = {name: entry.sha256 for name, entry in recorded.items() if entry.owner == owner}
    renewed = _renewed_result(folder, files)
    # A new fit outdates all that was written with the old one, by whichever command.
    outdated = {owner, recorded.get(FIT_FILE, Entry(owner, "")).owner} if renewed == FIT_FILE else {owner}
    earlier = {name: entry.sha256 for name, entry in recorded.items() if whole and entry.owner in outdated}
    stale = {name: REMOVE if records.is_sealed(name) else None for name in earlier}
    own |= {name: sha256 for name, sha256 in earlier.items() if name not in files}
    for name, content in {**stale, **files}.items():
        path = folder / name
        replaces = own.get(name)
        if name not in files and sources.was_read(path):
            continue
        if not callable(content):
            sources.check_spared(path)
        if path.exists() or (content is not None and content is not REMOVE):
            check_file(path)
        # `fit` and `analyze` renew each other's fit, and a result without a record is known by its kind.
        inherited = name in files and (renewed == FIT_FILE or (renewed and name not in recorded))
        if inherited and (records.is_sealed(name) or name == FIT_FILE) and path.exists():
            replaces = records.digest(path)
        content = content(path) if callable(content) else content
        if content is None or isinstance(content, Beside):
            replaces = None
        if content is None or content is REMOVE:
            yield Move(name, None, replaces), None
        else:
            yield (
                Move(name, Entry(owner, ""), replaces),
                content.content if isinstance(content, Beside) else content,
            )


def _renewed_result(folder: Path, files: Files) -> str | None:
    """The mark of the folder's stored result, if the files are a new version of it. They may not break another."""
    mark = next((name for name in _STORED_RESULTS if (folder / name).exists()), None)
    if (
        mark
        and mark not in files
        and any(name.endswith(".nc") and (folder / name).exists() for name in files)
    ):
        raise InputError(
            f"{folder} holds {_STORED_RESULTS[mark]}, part of which would be lost: write to another folder"
        )
    return mark if mark and files.get(mark) is not None else None


def _write(path: Path, content: Any) -> None:
    from bayescrowd.files.tables import write_csv

    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Copy):
        shutil.copyfile(content.path, path)
    elif isinstance(content, str | dict):
        path.write_text(content if isinstance(content, str) else document_text(content), encoding="utf-8")
    elif path.suffix == ".nc":
        # In memory first, since HDF5 crashes the process when a write of its own fails.
        path.write_bytes(content.to_netcdf(engine="h5netcdf"))
    elif path.suffix.lower() == ".parquet":
        # Codes take less time and room as differences than in a dictionary.
        codes = dict.fromkeys(content.select_dtypes("int32"), "DELTA_BINARY_PACKED")
        others = [name for name in content if name not in codes]
        content.to_parquet(path, index=False, use_dictionary=others, column_encoding=codes)
    else:
        check_table(path)
        write_csv(content, path)
    records.flush(path)


@contextmanager
def _blamed(path: Path, cure: str = "") -> Iterator[None]:
    """Name the user's own path in a failure, and never a draft."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot write {path}: {cause}{cure}") from None


def _remove_empty(folders: list[Path]) -> None:
    for folder in folders:
        if folder.is_dir() and all(path.name == records.LOCK for path in folder.iterdir()):
            shutil.rmtree(folder, ignore_errors=True)

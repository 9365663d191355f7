"""The files in a folder, on this machine or at an address such as s3://bucket/votes."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.fs

from bayescrowd.files import sources
from bayescrowd.messages.errors import InputError

# A `Path` keeps only one of the slashes after the scheme, and on Windows turns them round.
_ADDRESS = re.compile(r"(s3|gs|file):[/\\]+(.*)", re.DOTALL)
# Such a table keeps the files of rows that were since changed or deleted, and only its log says which count.
_VERSIONED = {"Delta": r"/_delta_log/", "Hudi": r"/\.hoodie/", "Iceberg": r"/metadata/.*\.metadata\.json$"}
_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    """It can be sent to another machine of a cluster."""

    name: str
    """For messages, and so without an address's password and settings."""
    filesystem: pyarrow.fs.FileSystem
    path: str
    size: int
    columns: Mapping[str, str]
    """What its folders say of all its rows, as `day=2024-05-17/` does."""

    def open(self) -> pa.NativeFile:
        sources.note(Path(self.name))
        return self.filesystem.open_input_file(self.path)


def is_listed(source: str | os.PathLike[str]) -> bool:
    """Whether `files_in` takes it."""
    return bool(_ADDRESS.fullmatch(os.fspath(source))) or Path(source).is_dir()


def name_of(source: str | os.PathLike[str]) -> str:
    address = _ADDRESS.fullmatch(name := os.fspath(source))
    return re.sub(r"(?<=//)[^?]*:[^?]*@|\?.*", "", _uri(address)) if address else name


def files_in(source: str | os.PathLike[str]) -> list[File]:
    """At any depth, in order of name, without hidden ones. An address may also name a single file."""
    address = _ADDRESS.fullmatch(os.fspath(source))
    name = name_of(source)
    try:
        filesystem, root = pyarrow.fs.FileSystem.from_uri(
            _uri(address) if address else Path(source).resolve()
        )
    except pa.ArrowInvalid:
        raise InputError("it is no address such as s3://bucket/votes") from None
    if (whole := filesystem.get_file_info(root)).is_file:
        return [File(name, filesystem, root, whole.size, {})]
    found = []
    for file in filesystem.get_file_info(pyarrow.fs.FileSelector(root, recursive=True)):
        inside = PurePosixPath(file.path).relative_to(root)
        _check_not_versioned(f"/{inside}")
        if file.is_file and not is_hidden(inside):
            own = f"{name.rstrip('/')}/{inside}" if address else str(Path(name, inside))
            found.append(File(own, filesystem, file.path, file.size, _columns(inside)))
    return sorted(found, key=lambda file: PurePosixPath(file.path))


def _uri(address: re.Match[str]) -> str:
    return f"{address[1]}://{'/' * (address[1] == 'file')}{address[2]}".replace("\\", "/")


def _check_not_versioned(path: str) -> None:
    for kind, mark in _VERSIONED.items():
        if re.search(mark, path):
            raise InputError(
                f"this {kind} table's files may hold rows that were deleted or changed: export it to plain Parquet"
            )


def is_hidden(path: PurePosixPath) -> bool:
    """Spark drafts its files in folders such as `_temporary`, and Excel marks an open file with `~$`."""
    drafted = any(part.startswith("_") and "=" not in part for part in path.parent.parts)
    return drafted or any(part.startswith((".", "~$")) for part in path.parts)


def _columns(path: PurePosixPath) -> dict[str, str]:
    """They stay text, where Arrow's own partitioning would make 7 of the id 007."""
    parts = (part.partition("=") for part in path.parent.parts)
    return {unquote(key): unquote(value.replace(_NULL, "")) for key, sign, value in parts if key and sign}

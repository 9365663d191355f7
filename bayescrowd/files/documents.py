"""Stored JSON and NetCDF documents, checked for their format and read into typed values."""

import json
from pathlib import Path
from typing import Any, NoReturn, overload

import msgspec

from bayescrowd.files import records
from bayescrowd.messages.errors import InputError

# Far beyond any document of ours, and far short of what would exhaust a loader that recurses.
MAX_DEPTH = 50


@overload
def read_document(path: str | Path, what: str, *, version: int = 1) -> dict[str, Any]: ...
@overload
def read_document[T](path: str | Path, what: str, shape: type[T], *, version: int = 1) -> T: ...
def read_document(path: str | Path, what: str, shape: Any = dict, *, version: int = 1) -> Any:
    """A stored JSON object as a `shape`: a dataclass, a `msgspec.Struct` or any other type that msgspec knows.

    `what` names the document in messages, as in "a schedule". Entries that the shape lacks, such as "format",
    are ignored. Checks that span several fields go in the shape's `__post_init__`, and raise `ValueError`.
    """
    records.recover(Path(path))
    try:
        # The standard parser also takes the byte order marks and UTF-16 that Windows editors save.
        document = json.loads(Path(path).read_bytes(), parse_constant=_no_number)
        _check_depth(document)
    except OSError as error:
        raise InputError(f"cannot read {what} from {path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{path} is not {what}: it is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise InputError(f"{path} is not {what}: it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or "format" not in document:
        raise InputError(f'{path} is not {what}: it has no "format" entry')
    check_format(path, document["format"], version)
    try:
        return msgspec.convert(document, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not {what}: {error}") from None


def _no_number(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a number")


def _check_depth(document: Any) -> None:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        nested = (value for value in level if isinstance(value, dict | list))
        level = [part for value in nested for part in (value.values() if isinstance(value, dict) else value)]
    if level:
        raise RecursionError


def document_text(document: dict[str, Any]) -> str:
    """JSON for plain values, dataclasses, structs, decimals, paths and NumPy's values."""
    plain = msgspec.to_builtins(document, enc_hook=_plain)
    return json.dumps(plain, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value.tolist()


def read_tree(path: Path, cure: str, version: int = 1) -> Any:
    """A stored NetCDF file, as a DataTree. `cure` says how to make it again."""
    import xarray as xr

    records.recover(path)
    try:
        tree = xr.load_datatree(path, engine="h5netcdf")
    except (OSError, ValueError):
        raise InputError(f"{path} is {'damaged' if path.exists() else 'missing'}: {cure}") from None
    check_format(path, tree.attrs.get("format"), version)
    records.check_unchanged(path, cure)
    return tree


def check_format(path: object, found: object, version: int) -> None:
    """`version` is the newest format; the caller reads all earlier ones too."""
    if found not in range(1, version + 1):
        raise InputError(
            f"{path} has format {found}, and this release reads up to format {version}: upgrade bayescrowd"
        )

"""Inputs that are images, audio or video, from an address or from one folder."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

_ENDINGS = {
    "image": "png|jpe?g|gif|webp|avif|svg|bmp",
    "audio": "mp3|wav|ogg|oga|opus|flac|m4a|aac",
    "video": "mp4|webm|ogv|mov|m4v",
}
_ADDRESS = "https?://"


def is_address(cell: str) -> bool:
    return bool(re.match(_ADDRESS, cell, re.IGNORECASE))


def media_in(inputs: pd.DataFrame, shown: Sequence[str], folder: Path) -> dict[str, str]:
    """The columns that hold media, each with its sort. Every file is checked."""
    found = {name: sort for name in shown if (sort := _sort_of(name, inputs[name][inputs[name] != ""]))}
    for name in found:
        for cell in inputs[name].unique():
            if cell and not is_address(cell) and file_in(folder, cell) is None:
                raise InputError(
                    f"the column {name!r} names {listed([cell])}, which is no file inside {folder}: give the files' "
                    f"folder as {option('media')}, or choose the columns with {option('show')}"
                )
    return found


def check_still_in(folder: Path, cells: pd.DataFrame) -> None:
    """Workers must not be paid to answer blind because the folder has moved. They can skip one missing file."""
    files = [cell for cell in pd.unique(cells.to_numpy().ravel()) if cell and not is_address(cell)]
    if files and not any(file_in(folder, cell) for cell in files):
        raise InputError(
            f"the batch's files, such as {listed(files[:1])}, are not in {folder}: "
            f"give their folder as {option('media')}"
        )


def _sort_of(name: str, cells: pd.Series) -> str | None:
    """By the endings of most of its cells; or, for addresses, by the column's name."""
    for sort, endings in _ENDINGS.items() if len(cells) else ():
        some = cells[:1000]
        if some.str.contains(rf"(?i)\.(?:{endings})(?:[?#]\S*)?$").mean() > 0.5:
            return sort
        if sort in name.lower() and some.map(is_address).all():
            return sort
    return None


def file_in(folder: Path, cell: str) -> Path | None:
    """The file that a cell names, unless it is outside the folder or is no media file."""
    if not re.search(rf"(?i)\.({'|'.join(_ENDINGS.values())})$", cell) or "\0" in cell:
        return None
    path = (folder / cell.replace("\\", "/")).resolve()
    return path if path.is_relative_to(folder) and path.is_file() else None

"""The tables behind what was given to `read`: frames, files, folders and archives."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bayescrowd.files.tables import named_table
from bayescrowd.files.tables.files import TableFile, file_and_sheet, table_files
from bayescrowd.logs.batches.book import is_batch
from bayescrowd.logs.reading.columns.sheet import Sheet, joint_name
from bayescrowd.logs.reading.notes import Note
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed


def is_result(path: Path) -> bool:
    """Whether a folder is one that `fit` or `analyze` wrote, or what is left of one, rather than logs."""
    return (
        path.is_dir()
        and not is_batch(path)
        and (
            any((path / name).exists() for name in ("fit.json", "summary.json", "log/log.json"))
            or not any(path.iterdir())
        )
    )


def sheets(
    sources: Sequence[Any], aside: Sequence[Any], encoding: str | None, notes: list[Note]
) -> Iterator[tuple[Sheet, bool]]:
    """Each table that has rows, and whether the user named it. Files `aside` are gold or bonuses, not votes."""
    found = _listed(
        sources, {os.path.realpath(each) for each in aside if isinstance(each, str | os.PathLike)}
    )
    short = short_names(list(found))
    empty = []
    encodings = defaultdict(list)
    for name, source in found.items():
        is_file = isinstance(source, TableFile)
        table, written = source.read(encoding) if is_file else (named_table(source, name)[0], None)
        encodings[written].append(name)
        if len(table) and len(table.columns):
            yield Sheet(table, name, short_names=short), not is_file or source.named
        else:
            empty.append(Sheet(table, name))
        del table
    if len(empty) == len(found):
        columns = empty[0].columns
        raise empty[0].error(
            f"it has no rows, only the columns {listed(columns, 4)}" if columns else "it is empty"
        )
    if empty:
        notes.append(f"Found no rows in {joint_name([sheet.name for sheet in empty])}.")
    for written, names in encodings.items():
        if written:
            doubt = (
                ""
                if encoding or written.startswith("utf")
                else f"; if letters look wrong, give the {option('encoding')}"
            )
            notes.append(f"Took the text of {joint_name(names)} as {written}{doubt}.")


def _listed(sources: Sequence[Any], aside: set[str]) -> dict[str, Any]:
    """Files and frames by name. One that is given twice is there once, or it would double a judge's samples."""
    found: dict[object, tuple[str, Any]] = {}
    for place, source in enumerate(sources, 1):
        if not isinstance(source, str | os.PathLike):
            found.setdefault(
                id(source), ("the data frame" if len(sources) == 1 else f"data frame {place}", source)
            )
        elif is_result(Path(source)) and any(Path(source).iterdir()):
            raise InputError(f"{source} is a folder of results, but logs are needed here")
        else:
            for file in table_files(source):
                if (path := os.path.realpath(file.name)) not in aside or file.named:
                    found.setdefault(path, (file.name, file))
    if not found:
        raise InputError("there is nothing to read: give at least one file")
    return dict(found.values())


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """Each file's name without its ending; where files share that, the folders that tell them apart.

    >>> list(short_names(["out/ada/labels.csv", "out/ben/labels.csv"]).values())
    ['ada', 'ben']
    """
    by_name = defaultdict(list)
    for path in paths:
        *folders, name = _parts(path)
        by_name[name].append((path, folders))
    # If several names recur, either they or the folders may be the people, so both are kept.
    both = sum(len(files) > 1 for files in by_name.values()) > 1
    short: dict[str, str] = {}
    for name, files in by_name.items():
        shared = len(Path(os.path.commonpath([Path(*folders) for _, folders in files])).parts)
        short |= {path: "/".join(folders[shared:] + [name] * both) or name for path, folders in files}
    return short


def _parts(path: str) -> tuple[str, ...]:
    """A file's folders and its name without the ending, and then the sheet if one is named."""
    file, sheet = file_and_sheet(path)
    return (*file.parent.resolve().parts, Path(file.name.removesuffix(".gz")).stem, *filter(None, [sheet]))

"""How a log is read, as one value: what the user asked for, what was found, and what `reading.json` holds."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from bayescrowd.files.documents import read_document
from bayescrowd.files.storage import REMOVE, Files
from bayescrowd.files.tables.cells import cell_text

READING_FILE = "reading.json"
NONE = "none"

type Options = Mapping[str, Any]
"""Keywords of `read`, with their values."""


@dataclass(frozen=True)
class Reading:
    """The options of `read`, as text. A log's own has the columns and the kind of answer filled in.

    Attributes
    ----------
    task, worker, label, time, gold, bonus, control, classes, keep_rejected, judges, missing, where, ignore
        As in `read`. Gold and bonuses are only those that name columns.
    answers, sides, items, content
        As in `read`.
    found : tuple of str
        Which of `task`, `worker` and `label` were found, and not named. A later read finds them again, with its
        checks, and among several questions takes the same label.

    Examples
    --------
    >>> reading = bc.read("data/formats/long.csv").reading
    >>> reading.task, reading.worker, reading.label, reading.answers
    (('item',), 'rater', ('answer',), 'classes')
    """

    task: tuple[str, ...] = ()
    worker: str | None = None
    label: tuple[str, ...] = ()
    time: str | None = None
    gold: tuple[str, ...] = ()
    bonus: tuple[str, ...] = ()
    control: tuple[str, ...] = ()
    classes: tuple[str, ...] | None = None
    keep_rejected: bool = False
    judges: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    answers: str | None = None
    sides: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    found: tuple[str, ...] = ()
    content: tuple[str, ...] = ()


def options_of(reading: Reading | None) -> dict[str, Any]:
    """The keywords with which to read further votes in the same way."""
    saved = asdict(reading or Reading())
    found = saved.pop("found")
    return {keyword: value for keyword, value in saved.items() if value and keyword not in found}


def stated(options: Options) -> dict[str, Any]:
    """The keywords that were given a value."""
    return {keyword: value for keyword, value in options.items() if value is not None and value is not False}


def without_columns(reading: Reading) -> Reading:
    """What still holds for the same job's votes in another layout."""
    return replace(reading, task=(), worker=None, label=(), time=None, control=(), where=(), items=())


def reading_files(reading: Reading | None) -> Files:
    return {READING_FILE: {"format": 1, **asdict(reading)} if reading else REMOVE}


def saved_in(folder: str | Path) -> Reading | None:
    """A result has none if its votes were not read from a table, or if an earlier release wrote it."""
    return loaded(folder) if Path(folder, READING_FILE).exists() else None


def loaded(source: Reading | str | Path | None) -> Reading | None:
    """From a file, or from the folder of a result."""
    if source is None or isinstance(source, Reading):
        return source
    if str(source) == NONE:
        return None
    return read_document(
        Path(source, READING_FILE) if Path(source).is_dir() else source, "a reading", Reading
    )


def several(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def names(given: Any) -> tuple[str, ...]:
    """An option that takes one value or several. A mapping gives COLUMN=VALUE for each."""
    if isinstance(given, Mapping):
        return tuple(f"{column}={value}" for column in given for value in names(given[column]))
    return tuple(map(cell_text, several(given)))


def class_names(classes: str | Iterable[Any] | None) -> tuple[str, ...] | None:
    if classes is None:
        return None
    if isinstance(classes, str):
        classes = next(csv.reader([" ".join(classes.splitlines())], skipinitialspace=True))
    return tuple(name for name in (cell_text(value).strip() for value in classes) if name)


def class_list(classes: Iterable[str]) -> str:
    """Classes as one option."""
    return ",".join(
        '"' + name.replace('"', '""') + '"' if {",", '"'} & set(name) else name for name in classes
    )


def words(options: Options) -> list[str]:
    """Keywords as the command line takes them."""
    found = []
    for keyword, given in options.items():
        flag = f"--{keyword.replace('_', '-')}"
        joined = given and keyword in ("classes", "sides", "items") and not isinstance(given, str)
        for value in names(class_list(given) if joined else given or None):
            found += [flag] if given is True else [f"{flag}={value}"] if value[:1] == "-" else [flag, value]
    return found

"""What the user asked of a read, and the question that we ask back when a file allows several readings."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bayescrowd.files.tables.cells import cell_text
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option, quoted

NONE = "none"
FILE_NAME = "filename"
ROW = "row"


@dataclass(frozen=True)
class Condition:
    """Keeps the rows whose column holds the value, or those whose column does not."""

    column: str
    value: str
    equal: bool

    def __str__(self) -> str:
        return f"{self.column}{'=' if self.equal else '!='}{self.value}"


@dataclass(frozen=True)
class Settled:
    """What the whole of a sharded log has shown, and one shard of it may not. A log in memory needs none of it."""

    sharded: bool = False
    missing: tuple[str, ...] = ()
    """The marks that are no vote."""
    details: frozenset[str] = frozenset()
    """The details, even if one is blank or is the same throughout each task here."""
    texts: frozenset[str] = frozenset()
    """The details that are text, even if one has only numbers here."""
    judges: bool = False
    """Whether some workers are judges."""


@dataclass(frozen=True)
class Request:
    """The options of a read, as text. `gold` and `bonus` may turn out to name files instead."""

    task: tuple[str, ...]
    worker: str | None
    label: tuple[str, ...]
    time: str | None
    gold: tuple[str, ...]
    bonus: tuple[str, ...]
    control: tuple[tuple[str, str], ...]
    classes: tuple[str, ...] | None
    keep_rejected: bool
    judges: tuple[str, ...]
    missing: tuple[str, ...]
    where: tuple[Condition, ...]
    ignore: tuple[str, ...]
    answers: str | None
    trial: float | None
    """For a reading that is tried before it is offered, the part of the usual limits on loss that it gets."""
    settled: Settled

    @staticmethod
    def of(options: "Options", trial: float | None = None) -> "Request":
        return Request(
            task=names(options["task"]),
            worker=next(iter(names(options["worker"])), None),
            label=names(options["label"]),
            time=next(iter(names(options["time"])), None),
            gold=tuple(each for each in several(options["gold"]) if isinstance(each, str)),
            bonus=tuple(each for each in several(options["bonus"]) if isinstance(each, str)),
            control=control_answers(options["control"]),
            classes=class_names(options["classes"]),
            keep_rejected=bool(options["keep_rejected"]),
            judges=names(options["judges"]),
            missing=names(options["missing"]),
            where=conditions(options["where"]),
            ignore=names(options["ignore"]),
            answers=options["answers"],
            trial=trial,
            settled=options.get("settled", Settled()),
        )


type Options = Mapping[str, Any]
"""Keywords of `read`, with their values."""


class ChoiceError(InputError):
    """A file allows several readings.

    Attributes
    ----------
    doubt : str
        What the file leaves open.
    readings : list of dict
        For each reading, the keywords to add to the call of `read`.
    choices : list of list of str
        The same, as words to add to a command.
    cure : str or None
        What to do if none of them is meant.

    Examples
    --------
    >>> try:
    ...     bc.read("data/formats/mturk_radio.csv")
    ... except bc.logs.ChoiceError as error:
    ...     print(error.readings)
    [{'label': 'Answer.animal'}, {'label': 'Answer.blurred'}]
    """

    def __init__(self, doubt: str, readings: Sequence[Options], cure: str | None = None) -> None:
        self.doubt = doubt
        self.readings = list(readings)
        self.cure = cure
        self.choices = list(map(words, readings))
        super().__init__(self.worded([]))

    def worded(self, command: Sequence[str]) -> str:
        """The question, with each choice added to the command; or as keywords, if there is no command."""
        lines = [
            " ".join(map(quoted, [*command, *words(each)]))
            if command
            else ", ".join(f"{keyword}={value!r}" for keyword, value in each.items())
            for each in self.readings
        ]
        cure = f", or {self.cure}" if self.cure else ""
        return "\n  ".join([f"{self.doubt}. Say which reading you mean{cure}:", *lines])


class LossError(ChoiceError):
    """A reading would leave out many of the answers, as when its task column does not tell the tasks apart."""


class NoVotesError(InputError):
    """Every row or answer was left out."""


def words(options: Options) -> list[str]:
    """Keywords as the command line takes them."""
    found = []
    for keyword, given in options.items():
        flag = f"--{keyword.replace('_', '-')}"
        for value in names(given or None):
            found += [flag] if given is True else [f"{flag}={value}"] if value[:1] == "-" else [flag, value]
    return found


def several(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def names(given: Any) -> tuple[str, ...]:
    """An option that takes one value or several."""
    return tuple(map(cell_text, several(given)))


def conditions(given: str | Sequence[str] | Mapping[str, Any] | None) -> tuple[Condition, ...]:
    if isinstance(given, Mapping):
        return tuple(Condition(column, value, True) for column in given for value in names(given[column]))
    found = []
    for column, sign, value in (text.partition("=") for text in names(given)):
        if not (sign and column.strip("! ")):
            raise InputError(
                f"{option('where')} takes COLUMN=VALUE or COLUMN!=VALUE, not {column + sign + value!r}"
            )
        found.append(
            Condition(column.removesuffix("!").strip(), value.removeprefix("=").strip(), column[-1] != "!")
        )
    return tuple(found)


def class_names(classes: str | Iterable[Any] | None) -> tuple[str, ...] | None:
    if classes is None:
        return None
    given = (
        next(csv.reader([" ".join(classes.splitlines())], skipinitialspace=True))
        if isinstance(classes, str)
        else classes
    )
    return tuple(name for name in (cell_text(value).strip() for value in given) if name)


def class_list(classes: Iterable[str]) -> str:
    """Classes as one option."""
    return ",".join(
        '"' + name.replace('"', '""') + '"' if {",", '"'} & set(name) else name for name in classes
    )


def control_answers(given: str | Sequence[str] | Mapping[str, Any] | None) -> tuple[tuple[str, str], ...]:
    """Pairs of a control question's column and its right answer."""
    if isinstance(given, Mapping):
        return tuple((column, cell_text(gold)) for column, gold in given.items())
    parts = [text.partition("=") for text in names(given)]
    for column, _, gold in parts:
        if not gold.strip():
            raise InputError(
                f"{option('control')} needs a column and its right answer, as in {column + '=Yes'!r}"
            )
    return tuple((column.strip(), gold.strip()) for column, _, gold in parts)

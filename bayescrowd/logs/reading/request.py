"""What the user asked of a read, and the question that we ask back when a file allows several readings."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.reading import Options, Reading, class_names, names, options_of, several, words
from bayescrowd.logs.votelog import KINDS, PAIRS
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option, quoted

FILE_NAME = "filename"
ROW = "row"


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
class Request(Reading):
    """A reading that is under way. `gold` and `bonus` may turn out to name files instead."""

    inherited: frozenset[str] = frozenset()
    """The options that come from an earlier batch, whose judges and spare columns this one may lack."""
    earlier_label: tuple[str, ...] = ()
    """The label that was found in that batch."""
    settled: Settled = Settled()

    @staticmethod
    def of(given: Options) -> "Request":
        """From the keywords that have a value, which go before those of the reading `earlier`."""
        options = {**options_of(given.get("earlier")), **given}
        paired = "sides" in options or "items" in options
        lists = "task", "label", "control", "judges", "missing", "where", "ignore", "content"
        return Request(
            **{keyword: names(options.get(keyword)) for keyword in lists},
            worker=next(iter(names(options.get("worker"))), None),
            time=next(iter(names(options.get("time"))), None),
            gold=tuple(each for each in several(options.get("gold")) if isinstance(each, str)),
            bonus=tuple(each for each in several(options.get("bonus")) if isinstance(each, str)),
            classes=class_names(options.get("classes")),
            keep_rejected=bool(options.get("keep_rejected")),
            answers=options.get("answers", PAIRS if paired else None),
            sides=class_names(options.get("sides")) or (),
            items=class_names(options.get("items")) or (),
            inherited=frozenset(options) - set(given),
            earlier_label=given.get("earlier", Reading()).label,
            settled=options.get("settled", Settled()),
        )

    def __post_init__(self) -> None:
        if self.answers not in (None, *KINDS):
            raise InputError(f"{option('answers')} takes {', '.join(KINDS)}, not {self.answers!r}")
        if self.classes is not None:
            labels.check_classes(self.classes)
        if len(self.sides) not in (0, 2, 3) or len(set(map(labels.key, self.sides))) < len(self.sides):
            raise InputError(f"{option('sides')} takes different answers for left, right and perhaps a tie")
        if len(self.items) not in (0, 2) or len(set(self.items)) == 1:
            raise InputError(f"{option('items')} takes two different columns, as in left,right")
        for keyword in ("classes",) if self.answers == PAIRS else ("sides", "items"):
            if getattr(self, keyword):
                raise InputError(f"{option(keyword)} cannot go with {option('answers', self.answers)}")

    def as_reading(self, **changes: Any) -> Reading:
        return Reading(**{each.name: getattr(self, each.name) for each in fields(Reading)} | changes)


def parted(text: str, keyword: str) -> tuple[str, str]:
    """The column and the value in COLUMN=VALUE."""
    column, sign, value = text.partition("=")
    if not (sign and column.strip("! ")) or (keyword == "control" and not value.strip()):
        form = (
            "COLUMN=VALUE or COLUMN!=VALUE"
            if keyword == "where"
            else "a column and its right answer, as COLUMN=Yes"
        )
        raise InputError(f"{option(keyword)} takes {form}, not {text!r}")
    return column.removesuffix("!").strip(), value.removeprefix("=").strip()


class ChoiceError(InputError):
    """A file allows several readings.

    Attributes
    ----------
    doubt : str
        What the file leaves open.
    readings : list of dict
        For the proposed reading, and then for at most two others, the keywords to add to the call of `read`.
    choices : list of list of str
        The same, as words to add to a command.
    cure : str or None
        What to do if none of them is meant.
    preview : list of str
        The size of the log that the proposed reading gives, and a few of its votes.

    Examples
    --------
    >>> try:
    ...     bc.read("data/formats/mturk_radio.csv")
    ... except bc.logs.ChoiceError as error:
    ...     print(error.readings)
    [{'label': 'Answer.animal'}, {'label': 'Answer.blurred'}]
    """

    def __init__(
        self, doubt: str, readings: Sequence[Options], cure: str | None = None, preview: Sequence[str] = ()
    ) -> None:
        self.doubt = doubt
        self.readings = list(readings)
        self.cure = cure
        self.preview = list(preview)
        self.choices = list(map(words, readings))
        super().__init__(self.worded([]))

    def worded(self, command: Sequence[str]) -> str:
        """The question, with each choice added to the command; or as keywords, if there is no command."""
        offers = [
            " ".join(map(quoted, [*command, *words(each)]))
            if command
            else ", ".join(f"{keyword}={value!r}" for keyword, value in each.items())
            for each in self.readings
        ]
        lines = [f"{self.doubt}. Proposed:", *(f"  {each}" for each in offers[:1]), *self.preview]
        lines += ["Other readings:"] * (len(offers) > 1) + [f"  {each}" for each in offers[1:]]
        return "\n".join(lines + [f"Or {self.cure}."] * bool(self.cure))


class LossError(ChoiceError):
    """A reading would leave out many of the answers, as when its task column does not tell the tasks apart."""


class NoColumnError(InputError):
    """A column that the reading names is not there."""


class NoVotesError(InputError):
    """Every row or answer was left out."""

"""What a read has to say. Counts stay values, which add up over files and shards, and are worded at the end."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any, SupportsInt

from bayescrowd.messages.words import counted


@dataclass(frozen=True)
class Fact:
    """A note whose parts from several files or shards make one sentence."""

    wording: Callable[..., str]
    """Takes the subject and then the amounts, and gives "" if there is nothing to say. Jobs pickle it by name."""
    amounts: tuple[Any, ...] = ()
    """Numbers, arrays, counters or lists of examples: whatever adds up with `+`."""
    subject: tuple[Hashable, ...] = ()
    """What tells this from other facts with the same wording."""

    def __add__(self, other: "Fact") -> "Fact":
        return replace(self, amounts=tuple(map(add, self.amounts, other.amounts)))

    def __str__(self) -> str:
        return self.wording(*self.subject, *self.amounts)


def left_out(count: SupportsInt, noun: str, why: str = "") -> Fact:
    """As in "Left out 3 blank answers." It says nothing of none."""
    return Fact(_left_out, (int(count),), (noun, why))


def _left_out(noun: str, why: str, count: int) -> str:
    return f"Left out {counted(count, noun)}{why}." if count else ""


type Note = str | Fact


def sentences(notes: Iterable[Note]) -> tuple[str, ...]:
    """One for each thing that was noted, in the order of its first mention."""
    return tuple(filter(None, map(str, _totals(notes).values())))


def merged(parts: Sequence[Sequence[Note]]) -> list[Note]:
    """The notes of several shards as one log's. A note that earlier shards lack goes after the one that it followed."""
    order: list[Hashable] = []
    for notes in parts:
        place = 0
        for topic in _totals(notes):
            if topic not in order:
                order.insert(place, topic)
            place = order.index(topic) + 1
    totals = _totals(note for notes in parts for note in notes)
    return [totals[topic] for topic in order]


def _totals(notes: Iterable[Note]) -> dict[Hashable, Note]:
    totals: dict[Hashable, Any] = {}
    for note in notes:
        if isinstance(note, str):
            totals[note] = note
        else:
            topic = (note.wording, note.subject)
            totals[topic] = totals[topic] + note if topic in totals else note
    return totals

"""What workers are asked, and the one spelling of each answer that they can give."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from msgspec import Struct

from bayescrowd.files.tables.cells import cell_text
from bayescrowd.logs.reading.columns.labels import Key, check_classes, key
from bayescrowd.logs.reading.reading import class_names
from bayescrowd.logs.votelog import JOINT, KINDS, NOTHING, OUTCOMES, PAIRS, RATINGS, SEVERAL
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Ints

USUAL_STEPS = "1", "2", "3", "4", "5"
MOST_STEPS = 11
# More than this would not fit on a worker's page.
MOST_OPTIONS = 300
LEFT, TIE, RIGHT = OUTCOMES


class Question(Struct, frozen=True):
    answers: str
    options: tuple[str, ...]
    """The classes, the boxes, the outcomes of a pair, or the steps of a scale. A slider has none."""
    ends: tuple[float, float] | None = None
    """Of a scale."""

    @classmethod
    def of(cls, answers: str, classes: Any) -> Self:
        names = class_names(classes)
        if answers not in KINDS:
            raise InputError(f"{option('answers')} takes {', '.join(KINDS)}, not {answers!r}")
        if answers == PAIRS:
            if names:
                raise InputError(f"{option('classes')} cannot go with {option('answers', PAIRS)}")
            return cls(PAIRS, OUTCOMES)
        if not (names := names or (USUAL_STEPS if answers == RATINGS else ())):
            raise InputError(f"name the answers to choose from, as in {option('classes', 'yes,no')}")
        check_classes(names)
        if len(_places(names)) < len(names) or len(names) > MOST_OPTIONS:
            raise InputError(f"{option('classes')} must name at most {MOST_OPTIONS} answers that all differ")
        if answers == SEVERAL and any(JOINT in name or key(name) == NOTHING for name in names):
            raise InputError(
                f"a box cannot have {JOINT!r} in its name, or be called {NOTHING!r}: that is no tick"
            )
        return cls._scale(names) if answers == RATINGS else cls(answers, names)

    @classmethod
    def _scale(cls, names: tuple[str, ...]) -> Self:
        """Two numbers are the ends of a scale."""
        values = _values(names)
        low, high = min(values), max(values)
        if len(names) > 2 or tuple(map(_number, names)) != values:
            return cls(RATINGS, names, (low, high))
        short = low % 1 == high % 1 == 0 and 1 < high - low < MOST_STEPS
        return cls(RATINGS, tuple(map(str, range(int(low), int(high) + 1))) if short else (), (low, high))

    @property
    def has_sides(self) -> bool:
        return self.answers == PAIRS

    @property
    def control(self) -> Literal["one", "many", "slider"]:
        """How a page takes the answer."""
        return "many" if self.answers == SEVERAL else "one" if self.options else "slider"

    def spelled(self, label: Any) -> str:
        """The answer as it is stored: a name, a number, or boxes joined by `|`."""
        if self.answers == SEVERAL:
            ticks = label if isinstance(label, list | tuple) else cell_text(label).split(JOINT)
            places = {self._place(tick) for tick in ticks if key(cell_text(tick)) not in ("", NOTHING)}
            return JOINT.join(sorted(self.options[place] for place in places))
        if self.ends is None:
            return self.options[self._place(label)]
        place = _places(self.options).get(key(cell_text(label)))
        value = _number(cell_text(label)) if place is None else _values(self.options)[place]
        if value is None or not self.ends[0] <= value <= self.ends[1]:
            raise InputError(
                f"{listed([cell_text(label)])} is no rating from {self.ends[0]:g} to {self.ends[1]:g}"
            )
        return f"{value:.12g}"

    def _place(self, label: Any) -> int:
        if (place := _places(self.options).get(key(cell_text(label)))) is None:
            raise InputError(f"{listed([cell_text(label)])} is none of the answers {listed(self.options)}")
        return place

    def chosen(self, label: str) -> list[str]:
        """The options that a stored answer stands for; for a slider, the number."""
        if self.answers == SEVERAL:
            return list(filter(None, label.split(JOINT)))
        return [name for name in self.options if self.spelled(name) == label] or [label]

    def coded(self, labels: Sequence[str]) -> tuple[tuple[str, ...], Ints]:
        """The `classes` of a log that has these stored answers, and the code of each."""
        classes = self.options
        if self.answers == SEVERAL:
            classes = tuple(sorted({*labels, *self.options}))
        elif self.ends:
            classes = tuple(sorted(set(labels), key=float))
        return classes, np.asarray(pd.Index(classes, dtype="str").get_indexer(labels), np.int32)

    def guess(self, rng: np.random.Generator) -> str:
        """A random answer."""
        if self.answers == SEVERAL:
            return self.spelled([box for box in self.options if rng.random() < 0.35])
        if self.ends and not self.options:
            return self.spelled(np.clip(float(f"{rng.uniform(*self.ends):.3g}"), *self.ends))
        return self.spelled(self.options[rng.integers(len(self.options))])


def turned(label: str, swapped: bool) -> str:
    """A pair's outcome from the other side."""
    return OUTCOMES[2 - OUTCOMES.index(label)] if swapped else label


@lru_cache
def _places(options: tuple[str, ...]) -> dict[Key, int]:
    return {key(name): place for place, name in enumerate(options)}


def _number(text: str) -> float | None:
    found = key(text)
    return None if isinstance(found, str) else float(found)


@lru_cache
def _values(steps: tuple[str, ...]) -> tuple[float, ...]:
    """Steps in words count from 1."""
    numbers = [number for number in map(_number, steps) if number is not None]
    return tuple(numbers if len(numbers) == len(steps) else map(float, range(1, len(steps) + 1)))

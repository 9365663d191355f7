"""What a choice was asked for, and what its answer rests on."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

from bayescrowd import money
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option

MAX_TASKS = 10**12


@dataclass(frozen=True)
class Goal:
    accuracy: float | None = None
    rounds: int | None = None
    tasks: int | None = None

    @classmethod
    def of(cls, accuracy: float | str | None, rounds: int | None, tasks: int | None) -> Self:
        for name, count in ("rounds", rounds), ("tasks", tasks):
            if count is not None and not (isinstance(count, Integral) and 1 <= count <= MAX_TASKS):
                raise InputError(f"{option(name)} must be a whole number from 1 to 10¹², not {count}")
        if accuracy is None:
            return cls(None, rounds, tasks)
        text = str(accuracy).strip()
        try:
            share = float(money.amount(text.removesuffix("%"), "") / (100 if text.endswith("%") else 1))
        except InputError:
            share = 0
        if not 0 < share < 1:
            raise InputError(f"{option('accuracy')} must be a share below 1, such as 0.95 or 95%, not {text}")
        return cls(share, rounds, tasks)


@dataclass(frozen=True)
class Basis:
    """What the scores rest on."""

    tasks: int
    """The log's tasks, control tasks aside."""
    scored: int
    gold: int
    """How many tasks of a random check were used."""
    workers: str
    """Whom the choice is for: "returning" or "new" workers."""
    ceiling: float | None
    """The accuracy that endless votes of people would give, or None without people."""

    @property
    def accuracy_from(self) -> str:
        return "model" if not self.gold else "gold" if self.gold == self.tasks else "gold and model"

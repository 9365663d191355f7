"""What a choice was asked for, and what its answer rests on."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

import numpy as np

from bayescrowd import money
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.processes.choice.costs import Costs, fits

MAX_TASKS = 10**12


@dataclass(frozen=True)
class Goal:
    accuracy: float | None = None
    rounds: int | None = None
    tasks: int | None = None
    budget: float | None = None
    """For all the `tasks`."""

    @classmethod
    def of(
        cls, accuracy: float | str | None, rounds: int | None, tasks: int | None, budget: money.Amount | None
    ) -> Self:
        for name, count in ("rounds", rounds), ("tasks", tasks):
            if count is not None and not (isinstance(count, Integral) and 1 <= count <= MAX_TASKS):
                raise InputError(f"{option(name)} must be a whole number from 1 to 10¹², not {count}")
        return cls(None if accuracy is None else _share(accuracy), rounds, tasks, budget_of(budget))

    def sized(self, tasks: int) -> Self:
        """A budget needs a batch, which by default is as large as the log."""
        return self if self.budget is None else replace(self, tasks=self.tasks or tasks)

    def affords(self, cost: Floats) -> Bools:
        """Whether the budget pays for a batch at each of these costs a task."""
        if self.budget is None:
            return np.ones(len(cost), bool)
        return np.asarray(fits(cost * (self.tasks or 0), self.budget))

    def check_budget(self, cost: Floats, costs: Costs) -> None:
        """Refuse one that pays for none of them."""
        if self.affords(cost).any():
            return
        tasks = self.tasks or 0
        least = costs.text(tasks * float(cost.min()))
        unit = f". For a budget in money, give {option('vote_cost')}" if costs.in_votes else ""
        raise InputError(
            f"a budget of {costs.text(self.budget or 0)} is too small for {counted(tasks, 'task')}, which cost at "
            f"least {least}: raise {option('budget')} or lower {option('tasks')}{unit}"
        )


def budget_of(budget: money.Amount | None) -> float | None:
    return None if budget is None else float(money.amount(budget, "the budget"))


def _share(accuracy: float | str) -> float:
    text = str(accuracy).strip()
    try:
        share = float(money.amount(text.removesuffix("%"), "") / (100 if text.endswith("%") else 1))
    except InputError:
        share = 0
    if not 0 < share < 1:
        raise InputError(f"{option('accuracy')} must be a share below 1, such as 0.95 or 95%, not {text}")
    return share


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

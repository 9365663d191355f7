"""What a search learns from: trials of candidates, scored by a utility."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats
from bayescrowd.processes.choice.costs import fits
from bayescrowd.processes.rules.crowds import Crowd, Question, Reply, Task
from bayescrowd.processes.rules.process import Outcome

type Votes = Mapping[str, Sequence[int]]
type Utility = Callable[[Task, Outcome], float]
"""How good a result is, its cost included. Higher is better; a loss is its negative."""


@dataclass(frozen=True)
class ErrorCost:
    """The usual utility: minus a result's cost, and minus a price for a wrong answer.

    Parameters
    ----------
    amount
        That price.

    Examples
    --------
    >>> ErrorCost(50)(Task("t", ("yes", "no"), truth="no"), Outcome("yes", cost=3))
    -53
    """

    amount: float

    def __call__(self, task: Task, result: Outcome) -> float:
        if task.truth is None:
            raise InputError(f"task {task.name!r} has no known truth, so its answer cannot be scored")
        return -(result.cost + self.amount * (result.answer != task.truth))


@dataclass(frozen=True)
class Trial:
    """One candidate, run on one or more tasks.

    Parameters
    ----------
    candidate
        Its number in the space.
    loss
        The mean over the tasks, cost included.
    cost
        The total spent.
    tasks
        How many there were.
    errors
        How many answers were wrong, where that is known.
    votes
        For each task by name, the votes for its truth and then those for each other option.
    noise
        The variance of `loss`, as far as the differences between the tasks show it.

    Examples
    --------
    >>> Trial(7, loss=0.85, cost=1.75, tasks=5).candidate
    7
    """

    candidate: int
    loss: float
    cost: float
    tasks: int = 1
    errors: float = 0.0
    votes: Votes = field(default_factory=dict)

    noise: float = 0.0

    def __post_init__(self) -> None:
        if not (isfinite(self.loss) and isfinite(self.cost) and self.cost >= 0 and self.tasks >= 1):
            raise InputError(
                f"a trial needs a finite loss and a cost from 0, not {self.loss} and {self.cost}"
            )


def scored(candidate: int, runs: Sequence[tuple[Task, Outcome]], utility: Utility) -> Trial:
    votes: dict[str, list[int]] = {}
    for task, result in runs:
        if task.truth in task.options:
            answers = [reply.answer for reply in result.replies]
            options = sorted(task.options, key=lambda option: option != task.truth)
            counts = np.array([answers.count(option) for option in options])
            votes[task.name] = (counts + votes.get(task.name, 0)).tolist()
    losses = np.array([-utility(task, result) for task, result in runs])
    errors = sum(task.truth not in (None, result.answer) for task, result in runs)
    return summed(candidate, losses, sum(result.cost for _, result in runs), errors, votes)


def summed(candidate: int, losses: Floats, cost: float, errors: float, votes: Votes) -> Trial:
    """A trial from the loss of each of its tasks."""
    noise = float(losses.var(ddof=1)) / len(losses) if len(losses) > 1 else 0.0
    return Trial(candidate, float(losses.mean()), cost, len(losses), errors, votes, noise)


class BudgetSpent(Exception):
    """The next question would cost more than is left."""


@dataclass
class LimitedCrowd:
    """A crowd that is never asked for more than `left` can pay."""

    crowd: Crowd
    left: float
    spent: float = 0.0

    def price(self, question: Question) -> float:
        return self.crowd.price(question)

    def ask(self, question: Question, rng: np.random.Generator) -> Reply | None:
        if not fits(self.spent + self.price(question), self.left):
            raise BudgetSpent
        reply = self.crowd.ask(question, rng)
        self.spent += 0 if reply is None else self.price(question)
        return reply

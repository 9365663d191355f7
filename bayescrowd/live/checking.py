"""The expert's part: a random check, in which she sees no vote, and then the disputed tasks."""

import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayescrowd.live.assignments import Conflict, UnknownAssignment
from bayescrowd.live.work import Work
from bayescrowd.logs.batches import events
from bayescrowd.logs.batches.job import GOLD

CHECK_TASKS = 100
MOST_CHECKED = 10_000


@dataclass(frozen=True)
class Case:
    task: int
    votes: Counter[str] | None
    """By stored answer. None in the random check."""


class Checking:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.book = work.book

    @cached_property
    def _order(self) -> list[int]:
        """Any first part of it is a random sample."""
        real = np.flatnonzero(self.book.tasks[GOLD].isna())
        return [
            int(task)
            for task in np.random.default_rng([self.book.job.seed, 1]).permutation(real)[:MOST_CHECKED]
        ]

    @property
    def size(self) -> int:
        """Of the check. In a small batch it is a third of the tasks."""
        return min(CHECK_TASKS, -(-len(self._order) // 3))

    @property
    def done(self) -> int:
        return sum(check.sampled for check in self.book.history.checks.values())

    def _next_random(self) -> int | None:
        """A dispute that she has settled is not shown again, but it takes its place in the sample."""
        checks = self.book.history.checks
        for task in self._order:
            if task not in checks:
                return task
            if not checks[task].sampled:
                self.book.append(events.Checked(time.time(), task, checks[task].label, True))
        return None

    def case(self, more: bool = False) -> Case | None:
        """With `more`, the check goes on past its size once the disputes are settled."""
        with self.book.deciding() as history:
            disputed = next((task for task in self.work.outlook.disputed if task not in history.checks), None)
            if self.done >= self.size and disputed is not None and not more:
                return Case(disputed, self._votes(disputed))
            task = self._next_random() if self.done < self.size or more else None
            return None if task is None else Case(task, None)

    def _votes(self, task: int) -> Counter[str]:
        history = self.book.history
        votes = Counter(
            each.answer.label for each in history.leases.values() if each.answer and each.given.task == task
        )
        for added in history.added:
            votes.update(label for own, label in zip(added.tasks, added.labels, strict=True) if own == task)
        return votes

    def checkable(self, task: int) -> int:
        if not 0 <= task < len(self.book.tasks) or task in self.work.router.known:
            raise UnknownAssignment("there is no such task")
        return task

    def answer(self, task: int, sampled: bool, label: Any, skipped: bool = False) -> None:
        with self.book.deciding() as history:
            self.checkable(task)
            label = None if skipped else self.book.job.question.spelled(label)
            if task in history.checks and history.checks[task].label != label:
                raise Conflict("this task has another answer already")
            if task not in history.checks:
                self.book.append(
                    events.Checked(time.time(), task, label, sampled and task == self._next_random())
                )

    def undo(self, task: int) -> None:
        with self.book.deciding() as history:
            if task in history.checks:
                self.book.append(events.Unchecked(time.time(), task))

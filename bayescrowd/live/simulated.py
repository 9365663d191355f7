"""Simulated workers, for trying a batch out. Where the table has no `simulated_answer`, the truth is made up."""

from contextlib import suppress
from itertools import count
from zlib import crc32

import numpy as np
import pandas as pd

from bayescrowd.live.work import Work
from bayescrowd.logs.batches.events import Leased
from bayescrowd.logs.batches.job import GOLD, INPUT, SIMULATED
from bayescrowd.logs.batches.question import LEFT, RIGHT, turned
from bayescrowd.messages.errors import InputError

AT_ONCE = 12
# Every so many workers, one guesses.
GUESSER = 6
CARE = 0.6, 0.92
# A bonus mends this share of her careless answers.
EFFECT = 0.4


class Crowd:
    def __init__(self, work: Work) -> None:
        self.work = work
        self._numbers = count(1)
        self._working = [next(self._numbers) for _ in range(AT_ONCE)]
        self._rng = np.random.default_rng(work.book.job.seed)

    def step(self) -> str:
        """One worker answers her task and asks for the next. This gives the state of that."""
        number = self._working.pop(0)
        name = f"simulated-{number:02}"
        history = self.work.book.history
        for lease in history.worker(name).open[:1]:
            self.work.answer(lease.given.id, self._answer(number, lease.given))
        state = self.work.turn(name).state
        replaced = state == "done" and history.worker(name).leases
        self._working.append(next(self._numbers) if replaced else number)
        return "task" if replaced else state

    def _answer(self, number: int, given: Leased) -> str:
        care = np.random.default_rng(number).uniform(*CARE) * (number % GUESSER != 0)
        if self._rng.random() > care + EFFECT * given.offer * (1 - care):
            return self.work.book.job.question.guess(self._rng)
        return turned(self._truth(given.task), given.swapped)

    def _truth(self, task: int) -> str:
        question = self.work.book.job.question
        row = self.work.book.tasks.iloc[task]
        for known in row[[GOLD, SIMULATED]]:
            with suppress(InputError):
                if not pd.isna(known):
                    return question.spelled(known)
        if question.has_sides:
            left, right = (crc32(row[INPUT + side].encode()) for side in (LEFT, RIGHT))
            return LEFT if left > right else RIGHT
        return question.guess(np.random.default_rng([task, 1]))

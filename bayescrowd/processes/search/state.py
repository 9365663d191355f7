"""A search as a value: ask it for a candidate, tell it the result, and get the next search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Self

import numpy as np
import pandas as pd

from bayescrowd import progress
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Ints
from bayescrowd.numerics.probability import Z90
from bayescrowd.processes.choice.costs import fits
from bayescrowd.processes.rules.crowds import Crowd, Task
from bayescrowd.processes.rules.decide import Rule
from bayescrowd.processes.rules.process import Process
from bayescrowd.processes.rules.space import Space
from bayescrowd.processes.search.bayes import Bayes
from bayescrowd.processes.search.strategies import MAX_LISTED, Strategy
from bayescrowd.processes.search.trials import BudgetSpent, LimitedCrowd, Trial, Utility, scored

type Tasks = Sequence[Task] | Callable[[np.random.Generator], Task]

MAX_TASKS = 100_000


@dataclass(frozen=True)
class Search:
    """A search as a value: ask it for a candidate, tell it the result, and get the next search.

    Parameters
    ----------
    space
        The candidates.
    strategy
        `Bayes`, `Model`, `Random` or `Naive`.
    tasks
        How many tasks a trial runs on.
    budget
        The most that all the trials may cost.
    vote_cost
        If it is known, a rule is proposed only when the budget covers the most that it could spend.
    seed
        The same seed gives the same search.

    Attributes
    ----------
    trials
        Those told so far.
    abandoned
        What was spent on a last trial that the budget cut short.
    spent, left
        All that was spent, and what the budget has left.
    finished
        Why the search is over, or None while it is not.
    ranking
        `process`, `loss` with its 90% interval `loss_low` to `loss_high`, and `trials`, best first.
    best
        The first of those.

    Examples
    --------
    >>> Search(bc.processes.PAPER, budget=20).tell(Trial(2, loss=5, cost=3)).left
    17
    """

    space: Space
    strategy: Strategy = field(default_factory=Bayes)
    tasks: int = 1
    budget: float | None = None
    vote_cost: float | None = None
    seed: int = 0
    trials: tuple[Trial, ...] = ()
    abandoned: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.tasks <= MAX_TASKS:
            raise InputError(f"a trial runs on 1 to {MAX_TASKS:,} tasks, not {self.tasks}")
        if not self.trials:
            self.strategy.check(self.space)

    @property
    def spent(self) -> float:
        return sum(trial.cost for trial in self.trials) + (self.abandoned or 0)

    @property
    def left(self) -> float:
        return inf if self.budget is None else self.budget - self.spent

    @property
    def finished(self) -> str | None:
        """Why the search is over, or None while it is not."""
        if reason := self.strategy.finished(self.space, self.trials):
            return reason
        broke = self.abandoned is not None or fits(self.left, 0) or not len(self._pool())
        return "the budget cannot pay for another trial" if broke else None

    def most_cost(self, process: Process) -> float | None:
        """The most that a trial can spend.

        Parameters
        ----------
        process
            What it would run.

        Returns
        -------
        float or None
            None where that is not known.

        Examples
        --------
        >>> Search(bc.processes.PAPER, tasks=5, vote_cost=2).most_cost(bc.processes.Contest(3))
        30
        """
        if self.vote_cost is None or not isinstance(process, Rule):
            return None
        return process.limit * self.tasks * self.vote_cost

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self.trials), purpose])

    def _pool(self) -> Ints:
        """The candidates that the budget allows: all, or those tried and a fresh sample of a large space."""
        pool = np.arange(min(self.space.size, MAX_LISTED))
        if self.space.size > MAX_LISTED:
            tried = np.array([trial.candidate for trial in self.trials], dtype=np.int64)
            pool = np.union1d(self._rng(0).integers(self.space.size, size=MAX_LISTED), tried)
        if self.budget is None or self.vote_cost is None:
            return pool
        left = self.left
        return pool[[fits(self.most_cost(self.space[number]) or 0, left) for number in pool.tolist()]]

    def ask(self) -> int | None:
        """Name the candidate to try next.

        Returns
        -------
        int or None
            Its number in the space, or None when the search is over.

        Examples
        --------
        >>> Search(bc.processes.PAPER).ask() in range(208)
        True
        """
        if self.finished:
            return None
        return self.strategy.propose(self.space, self.trials, self._pool(), self._rng(1))

    def tell(self, trial: Trial) -> Self:
        """Add a result.

        Parameters
        ----------
        trial
            How a candidate did.

        Returns
        -------
        Search
            A new one.

        Examples
        --------
        >>> len(Search(bc.processes.PAPER).tell(Trial(2, loss=5, cost=3)).trials)
        1
        """
        if not 0 <= trial.candidate < self.space.size:
            raise InputError(f"the space has no candidate {trial.candidate}")
        return replace(self, trials=(*self.trials, trial))

    def run(self, crowd: Crowd, tasks: Tasks, utility: Utility) -> Self:
        """Search to the end.

        Parameters
        ----------
        crowd
            Whom to ask.
        tasks
            Sample tasks, taken in turn, or a function that draws one from a random generator.
        utility
            From a task and its `Outcome` to how good that is, cost included. Higher is better.

        Returns
        -------
        Search
            The finished one.

        Examples
        --------
        >>> crowd = bc.processes.SimulatedCrowd.with_accuracies([1.0], ["yes", "no"])
        >>> search = Search(bc.processes.recombine(bc.processes.Contest, votes=[1, 3]), Bayes(patience=4))
        >>> search.run(crowd, crowd.task, bc.processes.search.ErrorCost(50)).best
        Contest(votes=1)
        """
        if not callable(tasks) and not tasks:
            raise InputError("a search needs at least one task to try processes on")
        search = self
        with progress.bar("Trying processes") as advance:
            while (candidate := search.ask()) is not None:
                search = search._tried(candidate, crowd, tasks, utility)
                advance()
        return search

    def _tried(self, candidate: int, crowd: Crowd, tasks: Tasks, utility: Utility) -> Self:
        rng = self._rng(2)
        process = self.space[candidate]
        limited = LimitedCrowd(crowd, self.left)
        turns = range(len(self.trials) * self.tasks, (len(self.trials) + 1) * self.tasks)
        sample = [tasks(rng) if callable(tasks) else tasks[turn % len(tasks)] for turn in turns]
        try:
            runs = [(task, process.run(limited, task, rng)) for task in sample]
        except BudgetSpent:
            return replace(self, abandoned=limited.spent)
        return self.tell(scored(candidate, runs, utility))

    @property
    def ranking(self) -> pd.DataFrame:
        """The candidates that the strategy can score, by estimated loss with a 90% interval, best first."""
        if not self.trials:
            raise InputError(f"the search has no result: {self.finished or 'no trial has been told yet'}")
        found = self.strategy.estimates(self.space, self.trials)
        tried = [trial.candidate for trial in self.trials]
        columns = {
            "process": [self.space[number].name for number in found.candidates.tolist()],
            "loss": found.loss,
            "loss_low": found.loss - Z90 * found.error,
            "loss_high": found.loss + Z90 * found.error,
            "trials": [tried.count(number) for number in found.candidates.tolist()],
        }
        order = np.argsort(found.loss.round(9), kind="stable")
        return pd.DataFrame(columns, index=found.candidates).iloc[order]

    @property
    def best(self) -> Process:
        return self.space[int(self.ranking.index[0])]

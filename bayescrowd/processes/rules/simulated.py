"""Simulated crowds: voters for decide processes, and editors for create processes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayescrowd.inference import Fit, Labeller
from bayescrowd.inference.labeller.correlation import USUAL
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats
from bayescrowd.processes.rules.crowds import Question, Reply, Task

_WORD = re.compile(r"\w+")


def correlation_of(labeller: Labeller) -> float:
    return float(np.nan_to_num(labeller.correlation, nan=USUAL))


def repeat_chance(correlation: float, votes: int) -> float:
    """The chance that a vote repeats one of a task's earlier votes, as in a Pólya urn."""
    return votes * correlation / (1 + (votes - 1) * correlation)


@dataclass(frozen=True, eq=False)
class SimulatedCrowd:
    """Each vote comes from a worker drawn afresh, who follows her confusion matrix.

    Parameters
    ----------
    classes
        The labels.
    prevalence
        (class,): each one's share of the tasks.
    workers
        Their names.
    activity
        (worker,): her share of the votes.
    confusion
        (worker, truth, label).
    correlation
        Of two votes on one task, given its truth: some tasks mislead everyone.
    cost
        The price of a vote.

    Examples
    --------
    >>> crowd, rng = SimulatedCrowd.with_accuracies([1.0], ["yes", "no"]), np.random.default_rng(0)
    >>> bc.processes.Contest(1).run(crowd, task := crowd.task(rng), rng).answer == task.truth
    True
    """

    classes: tuple[str, ...]
    prevalence: Floats
    workers: Sequence[str]
    activity: Floats
    confusion: Floats
    correlation: float = 0.0
    cost: float = 1.0

    @classmethod
    def with_accuracies(
        cls, accuracies: Sequence[float], classes: Sequence[str], correlation: float = 0.0, cost: float = 1.0
    ) -> Self:
        """Equally active workers, whose errors spread evenly over equally common classes.

        Parameters
        ----------
        accuracies
            Each worker's chance of being right.
        classes, correlation, cost
            As for the class.

        Returns
        -------
        SimulatedCrowd

        Examples
        --------
        >>> SimulatedCrowd.with_accuracies([0.8], ["yes", "no"]).confusion[0, 0]
        array([0.8, 0.2])
        """
        right = np.array(accuracies, dtype=float)[:, None, None]
        size = len(classes)
        if size < 2 or not len(right) or not ((right >= 0) & (right <= 1)).all() or not 0 <= correlation < 1:
            raise InputError("a simulated crowd needs two classes, and shares from 0 to 1")
        confusion = np.where(np.eye(size, dtype=bool), right, (1 - right) / (size - 1))
        workers = [f"w{number}" for number in range(len(right))]
        prevalence = np.full(size, 1 / size)
        activity = np.full(len(right), 1 / len(right))
        return cls(tuple(classes), prevalence, workers, activity, confusion, correlation, cost)

    @classmethod
    def from_fit(cls, fit: Fit, cost: float = 1.0, seed: int = 0) -> Self:
        """One draw from the posterior, with workers as active and errors as correlated as in the log.

        Parameters
        ----------
        fit
            Whose crowd to copy.
        cost
            The price of a vote.
        seed
            Picks the draw.

        Returns
        -------
        SimulatedCrowd

        Examples
        --------
        >>> SimulatedCrowd.from_fit(fit).classes == fit.log.classes
        True
        """
        log = fit.log
        (prevalence, confusion) = fit.draw(np.random.default_rng(seed))
        activity = log.worker_votes / len(log.task)
        correlation = correlation_of(fit.labeller)
        return cls(log.classes, prevalence, list(log.workers), activity, confusion, correlation, cost)

    def task(self, rng: np.random.Generator) -> Task:
        """Draw a new task.

        Parameters
        ----------
        rng
            The source of chance.

        Returns
        -------
        Task
            With its truth.

        Examples
        --------
        >>> SimulatedCrowd.with_accuracies([0.8], ["yes", "no"]).task(np.random.default_rng(0)).options
        ('yes', 'no')
        """
        truth = self.classes[_drawn(self.prevalence.cumsum(), rng)]
        return Task(f"simulated-{rng.integers(2**62)}", self.classes, truth=truth)

    @cached_property
    def _cumulative_activity(self) -> Floats:
        return self.activity.cumsum()

    def price(self, question: Question) -> float:
        return self.cost

    def ask(self, question: Question, rng: np.random.Generator) -> Reply:
        truth = question.task.truth
        earlier = question.earlier
        if question.kind != "choose" or truth not in self.classes:
            raise InputError("simulated voters only choose, on a task whose truth is one of their classes")
        worker = _drawn(self._cumulative_activity, rng)
        if self.correlation and rng.random() < repeat_chance(self.correlation, len(earlier)):
            return Reply(earlier[rng.integers(len(earlier))].answer, self.workers[worker])
        label = _drawn(self.confusion[worker, self.classes.index(truth)].cumsum(), rng)
        return Reply(self.classes[label], self.workers[worker])


def _drawn(cumulative: Floats, rng: np.random.Generator) -> int:
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))


@dataclass(frozen=True)
class SimulatedEditors:
    """A simulated crowd of proofreaders, for trying create processes.

    Parameters
    ----------
    corrections
        The right spelling of each misspelt word.
    notice
        The chance that a worker notices one.
    slip
        The chance that she misspells a right one, or ticks a sound sentence.
    vote_cost, text_cost
        The price of a choice or of ticks, and of a text.

    Examples
    --------
    >>> editors = SimulatedEditors({"teh": "the"}, notice=1)
    >>> editors.ask(Question("write", Task(text="teh end")), np.random.default_rng(0)).answer
    'the end'
    """

    corrections: Mapping[str, str]
    notice: float = 0.6
    slip: float = 0.05
    vote_cost: float = 0.04
    text_cost: float = 0.08

    def mistakes(self, text: str) -> int:
        """Count the misspelt words.

        Parameters
        ----------
        text
            Where to look.

        Returns
        -------
        int

        Examples
        --------
        >>> SimulatedEditors({"teh": "the"}).mistakes("teh cat and teh dog")
        2
        """
        return sum(word in self.corrections for word in _WORD.findall(text))

    def price(self, question: Question) -> float:
        return self.text_cost if question.kind == "write" else self.vote_cost

    def ask(self, question: Question, rng: np.random.Generator) -> Reply:
        task = question.task
        if question.kind == "write":
            return Reply(_WORD.sub(lambda word: self._retyped(word[0], rng), task.text))
        noticed = rng.binomial([self.mistakes(option) for option in task.options], self.notice)
        if question.kind == "tick":
            ticked = (noticed > 0) | (rng.random(len(noticed)) < self.slip)
            return Reply(tuple(option for option, tick in zip(task.options, ticked, strict=True) if tick))
        return Reply(task.options[np.argmin(noticed + rng.random(len(noticed)))])

    @cached_property
    def _misspelt(self) -> dict[str, str]:
        return {right: wrong for wrong, right in self.corrections.items()}

    def _retyped(self, word: str, rng: np.random.Generator) -> str:
        if word in self.corrections:
            return self.corrections[word] if rng.random() < self.notice else word
        return self._misspelt[word] if word in self._misspelt and rng.random() < self.slip else word

"""Processes that decide among options by counting votes, as in PPLib (de Boer and Bernstein).

A rule says only how many more votes it wants, for whole arrays of tallies at once. Live runs, replays of a
log, the exact recursion and `process next` all follow that one statement.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from math import factorial
from typing import Self

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.processes.rules.crowds import Crowd, Reply, Task
from bayescrowd.processes.rules.process import Outcome, Process, gather


@dataclass(frozen=True)
class Tally:
    """Where some tasks stand. The arrays have one shape.

    Attributes
    ----------
    options
        How many options there are.
    votes
        How many votes were bought, invalid ones included.
    top
        The leading option's votes.
    lead
        How far it is ahead of the second.
    confidence
        The probability of the likeliest option for a rule that weighs workers, and NaN for the others.

    Examples
    --------
    >>> Tally.of(np.array([[3, 1], [2, 2]])).lead
    array([2, 0])
    """

    options: int
    votes: Ints
    top: Ints
    lead: Ints
    confidence: Floats

    @classmethod
    def of(cls, counts: Ints, votes: Ints | None = None, confidence: Floats | None = None) -> Self:
        """Sum up vote counts.

        Parameters
        ----------
        counts
            (..., option): the votes for each option.
        votes
            The votes bought, if some were invalid.
        confidence
            For a rule that weighs workers.

        Returns
        -------
        Tally

        Examples
        --------
        >>> Tally.of(np.array([[3, 1, 1]])).votes
        array([5])
        """
        *_, second, top = np.moveaxis(np.sort(counts, axis=-1), -1, 0)
        votes = counts.sum(axis=-1) if votes is None else votes
        confidence = np.full(top.shape, np.nan) if confidence is None else confidence
        return cls(counts.shape[-1], votes, top, top - second, confidence)


def vote_counts(log: VoteLog) -> Ints:
    """(task, class)"""
    return label_counts(log.task, log.label, (len(log.tasks), len(log.classes)))


def win_chances(claims: Floats | Ints) -> Floats:
    """Each option's chance of being the answer, when the highest claim wins and ties are broken at random."""
    leaders = claims == claims.max(axis=-1, keepdims=True)
    return np.asarray(leaders / leaders.sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Rule(Process):
    """A decide process: the option with most votes wins, and a tie is broken at random. Write `limit` and `wants`.

    Attributes
    ----------
    limit
        The most votes that a task may get.

    Examples
    --------
    >>> isinstance(BeatByK(2, most=9), Rule), BeatByK(2, most=9).limit
    (True, 9)
    """

    @property
    @abstractmethod
    def limit(self) -> int:
        """The most votes that a task may get."""

    @abstractmethod
    def wants(self, tally: Tally) -> Ints:
        """How many votes to buy before looking again.

        Parameters
        ----------
        tally
            Where the tasks stand.

        Returns
        -------
        ndarray
            For each task. With 0 or less, it stops.

        Examples
        --------
        >>> BeatByK(2).wants(Tally.of(np.array([[2, 0], [1, 1]])))
        array([0, 2])
        """

    def batch(self, tally: Tally) -> Ints:
        """What the rule wants, held to its limit. Every task gets at least one vote.

        Parameters
        ----------
        tally
            Where the tasks stand.

        Returns
        -------
        ndarray
            For each task, the votes to buy now.

        Examples
        --------
        >>> Contest(3).batch(Tally.of(np.array([[1, 0], [4, 1]])))
        array([2, 0])
        """
        wanted = np.maximum(self.wants(tally), tally.votes == 0)
        return np.asarray(np.maximum(np.minimum(wanted, self.limit - tally.votes), 0), dtype=np.int64)

    def weigh(self, task: Task, replies: tuple[Reply, ...]) -> tuple[Tally, Floats]:
        """Sum up the replies to one task.

        Parameters
        ----------
        task
            Its options are counted.
        replies
            Those so far.

        Returns
        -------
        Tally
            Where the task stands.
        ndarray
            (option,): votes or probabilities. The highest is the answer.

        Examples
        --------
        >>> Contest().weigh(Task("t", ("yes", "no")), (Reply("no"),))[1]
        array([0., 1.])
        """
        answers = [reply.answer for reply in replies]
        counts = np.array([answers.count(option) for option in task.options])
        return Tally.of(counts, np.asarray(len(replies))), counts.astype(float)

    def run(self, crowd: Crowd, task: Task, rng: np.random.Generator) -> Outcome:
        if not task.options:
            raise InputError(f"{self.name} decides among options, and task {task.name!r} has none")
        if len(task.options) == 1:
            return Outcome(task.options[0])
        bought = Outcome("")
        tally, claims = self.weigh(task, ())
        while wanted := int(self.batch(tally)):
            step = gather(crowd, "choose", task, wanted, rng, bought.replies)
            bought = Outcome.after([bought, step], "")
            tally, claims = self.weigh(task, bought.replies)
            if len(step.replies) < wanted:
                break
        leaders = np.flatnonzero(claims == claims.max())
        return Outcome.after([bought], task.options[leaders[rng.integers(len(leaders))]])


@dataclass(frozen=True)
class Contest(Rule):
    """A fixed number of votes.

    Parameters
    ----------
    votes
        How many.

    Examples
    --------
    >>> Contest(3).instruction
    'buy 3 votes and take the majority'
    """

    votes: int = 5

    def __post_init__(self) -> None:
        self.check_counts("votes")

    @property
    def limit(self) -> int:
        return self.votes

    @property
    def instruction(self) -> str:
        return "take one vote" if self.votes == 1 else f"buy {self.votes} votes and take the majority"

    def wants(self, tally: Tally) -> Ints:
        return self.votes - tally.votes


@dataclass(frozen=True)
class Sequential(Rule):
    """A rule whose limit is its field `most`, so that a subclass needs only `wants`.

    Attributes
    ----------
    up_to
        The limit, in words.

    Examples
    --------
    >>> BeatByK(most=9).up_to
    'up to 9 votes'
    """

    @property
    def limit(self) -> int:
        return int(vars(self)["most"])

    @property
    def up_to(self) -> str:
        return f"up to {counted(self.limit, 'vote')}"


@dataclass(frozen=True)
class BeatByK(Sequential):
    """Buys at once the fewest votes that could give the leader its lead, and gives up if they do not fit.

    Parameters
    ----------
    lead
        How far one option must be ahead.
    most
        The most votes for a task.

    Examples
    --------
    >>> BeatByK(2, most=9).instruction
    'buy votes until one label leads by 2, up to 9 votes'
    """

    lead: int = 2
    most: int = 20

    def __post_init__(self) -> None:
        self.check_counts("lead", "most")

    @property
    def instruction(self) -> str:
        return f"buy votes until one label leads by {self.lead}, {self.up_to}"

    def wants(self, tally: Tally) -> Ints:
        short = self.lead - tally.lead
        return np.where((tally.votes + short <= self.most) | (tally.votes == 0), short, 0)


@dataclass(frozen=True)
class StatisticalReduction(Sequential):
    """Stops when random voting would seldom give so large a top count.

    Parameters
    ----------
    confidence
        It stops when that chance is at most 1 - `confidence`. The test is repeated after every vote, so this does
        not bound the rate of errors.
    most
        The most votes for a task.

    Examples
    --------
    >>> StatisticalReduction(0.9).wants(Tally.of(np.array([[2, 0, 0, 0], [3, 0, 0, 0]])))
    array([1, 0])
    """

    confidence: float = 0.9
    most: int = 20

    def __post_init__(self) -> None:
        self.check_counts("most")
        self.check_number("confidence", 1)

    @property
    def instruction(self) -> str:
        if self.confidence == 1:
            return f"buy all {self.most} votes"
        sure = f"{100 * self.confidence:g}% sure"
        return f"buy votes until they agree too well to be guesses ({sure}), {self.up_to}"

    def wants(self, tally: Tally) -> Ints:
        needed = thresholds(tally.options, self.confidence, self.most)
        return np.asarray(tally.top < needed[np.minimum(tally.votes, self.most)], dtype=np.int64)


@cache
def thresholds(options: int, confidence: float, most: int) -> Ints:
    """The top count that ends a statistical reduction after 0 to `most` votes; too high if none does."""
    # The slack keeps a chance that equals the level from hanging on rounding.
    rare = (_top_count_tails(options, most) <= 1 - confidence + 1e-12) & (confidence < 1)
    return np.where(rare.any(axis=0), rare.argmax(axis=0), most + 1)


@cache
def _top_count_tails(options: int, most: int) -> Floats:
    """(t, n): the chance that some option gets t or more of n random votes, from generating functions."""
    orderings = np.array([float(factorial(votes)) for votes in range(most + 1)])
    one_option = float(options) ** -np.arange(most + 1.0) / orderings
    tails = np.ones((most + 1, most + 1))
    lag = np.subtract.outer(np.arange(most + 1), np.arange(most + 1))
    for count in range(1, most + 1):
        # A product of series is a product of their Toeplitz matrices, whose power takes few steps.
        toeplitz = np.where((lag >= 0) & (lag < count), one_option[lag], 0)
        tails[count] -= np.linalg.matrix_power(toeplitz, options)[:, 0] * orderings
    return tails

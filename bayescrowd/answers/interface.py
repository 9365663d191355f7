"""All that differs between kinds of answer, as far as it needs no model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import CLASSES, NO_GOLD
from bayescrowd.numerics.arrays import Bools, Floats, Ints

# Skill under this is guessing.
GUESSING_SKILL = 0.2
# An answer that scores under this against a belief is plainly not what the belief says.
PLAIN_MISS = 0.25


class Labelled(NamedTuple):
    """Some tasks, and a belief about each. It does not put gold in its place."""

    log: VoteLog
    belief: Floats


class Compared(NamedTuple):
    """Some votes, each with gold or else a belief about its task from the other workers' votes."""

    log: VoteLog
    peers: Floats


class Answers(ABC):
    """A kind of answer. A *belief* has one row a task, and says what its truth may be."""

    good_answer: ClassVar[str] = "a right answer"
    """What one is, in words."""
    nominal: ClassVar[bool] = False
    """Whether agreement means giving the very same answer."""

    @property
    @abstractmethod
    def features(self) -> Floats:
        """(label, feature): each answer as numbers, whose means over tasks are worth estimating."""

    @property
    def robust_features(self) -> Floats:
        """A few such numbers, of about unit size and with no wild ones, for measuring how answers go together."""
        return self.features

    @abstractmethod
    def certain(self, label: Ints) -> Floats:
        """The beliefs that these labels are true."""

    def moments(self, belief: Floats) -> tuple[Floats, Floats]:
        """Two (row, feature) arrays: the mean and the variance of the truth's features."""
        return belief, belief * (1 - belief)

    @abstractmethod
    def drawn(self, belief: Floats, chances: Callable[[int], Floats]) -> Floats:
        """The features of a truth for each row. `chances(n)` gives the nth uniform random number of each."""

    @abstractmethod
    def settled(self, log: VoteLog, belief: Floats) -> Floats:
        """The belief, with gold in its place where there is some."""

    @abstractmethod
    def table(self, log: VoteLog, belief: Floats) -> pd.DataFrame:
        """The rows of labels.csv."""

    def suggestions(self, labels: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        """From such rows, the two columns that an expert is shown, and how sure each task is."""
        shown = labels[["label", "confidence"]].rename(columns={"label": "suggested"})
        return shown, labels["confidence"]

    def filled_in(self, gold: pd.Series) -> pd.Series | None:
        """The gold column of a check, with "" for the rows that were not answered. None if that is unclear."""
        return gold

    @abstractmethod
    def score(self, given: Ints, reference: Floats) -> Floats:
        """(vote,): how well each answer matches its row of a belief, from 0 to 1."""

    def misses(self, given: Ints, reference: Floats) -> Bools:
        """(vote,): whether the belief plainly says something else."""
        return np.asarray(self.score(given, reference) < PLAIN_MISS)

    def guessing_skill(self, skill: Floats) -> float:
        """The mark for a crowd with these skills. Where the truths are close, nobody's skill is high."""
        return min(GUESSING_SKILL, float(np.quantile(skill, 0.75)) / 3)

    def opposite(self, label: Ints) -> Ints | None:
        """Other answers that follow from these and are wrong, if there are such."""
        return None

    def scales(self, given: Ints, ordered: bool) -> Mapping[tuple[str, str], Floats]:
        """(label, feature) numbers, by statistic and class, on whose distances alpha is measured."""
        return {}

    def across_tasks(self, log: VoteLog, residuals: Floats) -> list[tuple[Ints, Floats]]:
        """Groups of votes that bear on one thing though their tasks differ: their starts, and their residuals."""
        return []

    @abstractmethod
    def coarsened(self, log: VoteLog) -> VoteLog:
        """The log with each answer as one of a few classes, for checks that look only at who answers alike."""

    @abstractmethod
    def coarse_belief(self, belief: Floats) -> Floats:
        """(row, class): probabilities of those classes."""

    def admits(self, other: "Answers") -> bool:
        """Whether a fit of these answers can read those."""
        return type(other) is type(self)

    @property
    @abstractmethod
    def reading(self) -> dict[str, Any]:
        """The options of `read` for further answers like these."""


def as_classes(log: VoteLog, coarse: Ints, count: int) -> VoteLog:
    """The log with each label as its class in `coarse`, of which there are `count`."""
    codes = np.append(coarse, NO_GOLD).astype(np.int32)
    classes = tuple(map(str, range(count)))
    return replace(log, label=codes[log.label], gold=codes[log.gold], classes=classes, answers=CLASSES)


def ranks(given: Ints) -> Floats:
    """(label,): the middle rank of each, from the votes for labels that are in rising order."""
    return np.asarray(given.cumsum() - given / 2)

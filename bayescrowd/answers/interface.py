"""All that differs between kinds of answer, as far as it needs no model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.answers.families import Family
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import CLASSES, NO_GOLD
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import normalised

# No prediction makes an answer less likely than this.
LEAST_CHANCE = 0.01


class Labelled(NamedTuple):
    """Some tasks, and a belief about each. It does not put gold in its place."""

    log: VoteLog
    belief: Floats


class Answers(ABC):
    """A kind of answer. A *belief* has one row a task, and says what its truth may be."""

    good_answer: ClassVar[str] = "a right answer"
    """What one is, in words."""
    uncertainty_name: ClassVar[str] = "share of wrong labels"
    """What the mean of `uncertainty` is, in words."""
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

    @property
    def wild(self) -> Bools:
        """(label,): the answers that can only be slips of the hand."""
        return np.zeros(len(self.robust_features), bool)

    @abstractmethod
    def certain(self, label: Ints) -> Floats:
        """The beliefs that these labels are true."""

    def moments(self, belief: Floats) -> tuple[Floats, Floats]:
        """Two (row, feature) arrays: the mean and the variance of the truth's features."""
        return belief, belief * (1 - belief)

    @abstractmethod
    def uncertainty(self, belief: Floats) -> Floats:
        """(row,): the error to expect of its result, in the unit that a cost of an error is for."""

    @abstractmethod
    def family(self, belief: Floats) -> Family:
        """That of such beliefs."""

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

    def matches(self, log: VoteLog, belief: Floats) -> Bools:
        """(vote,): whether it is what the belief about its task says."""
        return np.asarray(self.score(log.label, belief[log.task]) >= 0.5)

    @abstractmethod
    def credit(self, belief: Floats, truth: Floats) -> Floats:
        """(task,): how far the result of each belief is right, from 0 to 1. `truth` is the mean features of answers."""

    @abstractmethod
    def quantities(self, log: VoteLog, features: Floats) -> pd.DataFrame:
        """`task, class, value`: what each task's mean features add to the estimates of those names."""

    def with_prediction(
        self, belief: Floats, seen: Bools, mean: Floats, variance: float, usual: Floats
    ) -> Floats:
        """A belief from people's votes on the `seen` tasks, joined with a prediction of their mean features.

        `variance` is that of the prediction's error. `usual` has the mean and the variance of the features of all
        tasks, which the belief took as its prior.
        """
        chance, prior = (each.clip(LEAST_CHANCE, 1 - LEAST_CHANCE) for each in (mean, usual[0]))
        return self._with_odds(np.where(seen[:, None], belief, prior), chance, prior)

    def _with_odds(self, belief: Floats, chance: Floats, prior: Floats) -> Floats:
        """With the prior replaced by the chance."""
        return normalised(belief * chance / prior)

    def opposite(self, label: Ints) -> Ints | None:
        """Other answers that follow from these and are wrong, if there are such."""
        return None

    def scales(self, given: Ints, ordered: bool) -> Mapping[tuple[str, str], Floats]:
        """(label, feature) numbers, by statistic and class, on whose distances alpha is measured."""
        return {}

    def things(self, log: VoteLog) -> Ints:
        """(2, task): what the first and the last feature speak for, if a worker can have a taste in it. Else empty."""
        return np.zeros((2, 0), int)

    def from_other_tasks(self, log: VoteLog) -> tuple[Ints, Floats]:
        """The tasks on which other tasks' votes bear, and the `robust_features` that those suggest."""
        return np.zeros(0, int), self.robust_features[:0]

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


def by_name(names: tuple[str, ...], features: Floats) -> pd.DataFrame:
    """`Answers.quantities`, where each feature is one."""
    task, column = np.indices(features.shape).reshape(2, -1)
    return pd.DataFrame({"task": task, "class": pd.Index(names).take(column), "value": features.ravel()})

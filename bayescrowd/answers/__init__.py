"""Kinds of answer. Tables, rewards and estimates reach the answers only through one of these."""

from dataclasses import replace
from typing import Protocol

import numpy as np
import pandas as pd

from bayescrowd.answers.classes import Classes
from bayescrowd.answers.pairs import Pairs
from bayescrowd.answers.ratings import Ratings
from bayescrowd.answers.scales import as_voted
from bayescrowd.answers.several import Several
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import CLASSES, NO_GOLD, PAIRS, RATINGS
from bayescrowd.numerics.arrays import Floats, Ints


class Answers(Protocol):
    """A kind of answer. A *belief* has one row a task, and says what its truth may be."""

    @property
    def features(self) -> Floats:
        """(label, feature): each answer as numbers, whose means over tasks are worth estimating."""

    @property
    def tamed(self) -> Floats:
        """The same, with wild numbers brought in."""

    def certain(self, label: Ints) -> Floats:
        """The beliefs that these labels are true."""

    def moments(self, belief: Floats) -> tuple[Floats, Floats]:
        """Two (row, feature) arrays: the mean and the variance of the truth's features."""

    def settled(self, log: VoteLog, belief: Floats) -> Floats:
        """The belief, with gold in its place where there is some."""

    def table(self, log: VoteLog, belief: Floats) -> pd.DataFrame:
        """The rows of labels.csv."""

    def score(self, given: Ints, reference: Floats) -> Floats:
        """(vote,): how well each answer matches its row of a belief, from 0 to 1."""

    @property
    def coarse(self) -> Ints:
        """(label,): each answer as one of a few classes, for checks that look only at who answers alike."""

    def coarse_belief(self, belief: Floats) -> Floats:
        """(row, class): probabilities of those classes."""


def answers_of(log: VoteLog) -> Answers:
    if log.answers == CLASSES:
        return Classes(log.classes)
    if log.answers == PAIRS:
        return Pairs(log.classes)
    given = np.bincount(log.label, minlength=len(log.classes))
    return Ratings(log.numbers, given) if log.answers == RATINGS else Several(log.options, log.ticks, given)


def coarsened(log: VoteLog) -> VoteLog:
    """The log with each answer as one of a few classes."""
    if log.answers in (CLASSES, PAIRS):
        return log
    log, answers = as_voted(log), answers_of(log)
    coarse = np.append(answers.coarse, NO_GOLD).astype(np.int32)
    count = answers.coarse_belief(answers.certain(log.label[:1])).shape[1]
    return replace(
        log,
        label=coarse[log.label],
        gold=coarse[log.gold],
        classes=tuple(map(str, range(count))),
        answers=CLASSES,
    )

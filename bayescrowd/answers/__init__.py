"""Kinds of answer. Tables, rewards and estimates reach the answers only through `Answers`."""

import numpy as np

from bayescrowd.answers.classes import Classes
from bayescrowd.answers.interface import Answers, Labelled
from bayescrowd.answers.pairs import Pairs
from bayescrowd.answers.ratings import ratings_of
from bayescrowd.answers.scales import as_voted
from bayescrowd.answers.several import Several
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import CLASSES, PAIRS, RATINGS

__all__ = ["Answers", "Labelled", "answers_of", "coarsened"]


def answers_of(log: VoteLog) -> Answers:
    if log.answers == CLASSES:
        return Classes(log.classes)
    if log.answers == PAIRS:
        return Pairs(log.classes)
    if log.answers == RATINGS:
        return ratings_of(log)
    return Several(log.options, log.ticks, np.bincount(log.label, minlength=len(log.classes)))


def coarsened(log: VoteLog) -> VoteLog:
    """The log with each answer as one of a few classes."""
    return answers_of(log).coarsened(as_voted(log))

"""The likelihood of each worker's skill, from her answers beside what her peers say.

With skill s she gives the truth with probability s, and otherwise answers from her habit. So an answer to which
her peers give probability q has the likelihood s q + (1 - s) habit. Any way of guessing has s = 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from bayescrowd.answers import Compared
from bayescrowd.logs.votelog import label_counts
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import normalised
from bayescrowd.shards import Shards

SKILLS = np.linspace(0, 1, 41)
# A habit starts with this many votes' worth of the crowd's.
PRIOR_VOTES = 1.0


type Answering = Callable[[Compared], Ints]
"""Gives a label for each vote of a shard: the real one, or what a strategy would have given."""


class Picked(NamedTuple):
    """Some of a shard's votes. Each belongs to a *unit*: a worker, or a part of her votes with its own habit."""

    compared: Compared
    used: Bools
    unit: Ints
    """(vote,), like `used`."""
    units: int


@dataclass(frozen=True, eq=False)
class SkillEvidence:
    """Votes beside their peers', ready for any labels."""

    votes: Shards[Picked]

    @cached_property
    def expected(self) -> Floats:
        """(unit, class): the sums of the peers' probabilities."""
        return self.votes.total(_expected)

    @cached_property
    def crowd(self) -> Floats:
        """(class,): their mean."""
        return normalised(self.expected.sum(axis=0) + 1)

    def likelihood(self, answering: Answering) -> tuple[Floats, Floats]:
        """Two (unit, skill) arrays: the log-likelihood, and how often a guess from her habit would be right."""
        answers = self.votes.map(partial(_answers, answering))
        given = answers.total(partial(_given, self.expected.shape))
        guesses, lucky = _habits(given, self.expected, self.crowd, SKILLS)
        return answers.total(partial(_logs, given, self.expected, self.crowd, guesses)), lucky


def real_answers(compared: Compared) -> Ints:
    return compared.log.label


def column_sums(unit: Ints, units: int, values: Floats) -> Floats:
    """(unit, column), from (vote, column)."""
    ones = np.ones(len(unit), values.dtype)
    return np.asarray(coo_array((ones, (unit, np.arange(len(unit)))), (units, len(unit))) @ values, float)


type _Answers = tuple[Ints, Ints, Floats]


def _expected(picked: Picked) -> Floats:
    # Votes that are not used go to a spare unit, which saves copying the rest.
    unit = np.where(picked.used, picked.unit, picked.units)
    return column_sums(unit, picked.units + 1, picked.compared.peers)[:-1]


def _answers(answering: Answering, picked: Picked) -> _Answers:
    """Each used vote's unit and label, and the probability that the peers give that."""
    used = np.flatnonzero(picked.used)
    label = answering(picked.compared)[used].astype(np.int32)
    return picked.unit[used].astype(np.int32), label, picked.compared.peers[used, label].astype(float)


def _given(shape: tuple[int, int], answers: _Answers) -> Floats:
    return label_counts(answers[0], answers[1], shape).astype(float)


def _logs(given: Floats, expected: Floats, crowd: Floats, guesses: Floats, answers: _Answers) -> Floats:
    return _likelihood(*answers, given, expected, crowd, (1 - SKILLS) / guesses, SKILLS)


@kernel
def _habits(given: Floats, expected: Floats, crowd: Floats, skills: Floats) -> tuple[Floats, Floats]:
    """(unit, skill): her guesses, and the share of them that are right by luck."""
    totals = np.zeros((len(given), len(skills)))
    lucky = np.zeros((len(given), len(skills)))
    for row in range(len(given)):
        for at in range(len(skills)):
            for k in range(len(crowd)):
                guesses = _guesses(given[row, k], expected[row, k], crowd[k], skills[at])
                totals[row, at] += guesses
                lucky[row, at] += guesses * crowd[k]
    return totals, lucky / totals


@kernel
def _likelihood(
    unit: Ints,
    label: Ints,
    matched: Floats,
    given: Floats,
    expected: Floats,
    crowd: Floats,
    share: Floats,
    skills: Floats,
) -> Floats:
    logs = np.zeros(share.shape)
    products = np.ones(share.shape)
    counts = np.zeros(len(given), np.int32)
    for vote in range(len(unit)):
        row = unit[vote]
        own = given[row, label[vote]]
        usual = expected[row, label[vote]]
        common = crowd[label[vote]]
        peers = matched[vote]
        for at in range(len(skills)):
            guessed = share[row, at] * _guesses(own, usual, common, skills[at])
            products[row, at] *= skills[at] * peers + guessed + 1e-6
        counts[row] += 1
        # Products are much cheaper than logs, and this many cannot vanish.
        if counts[row] % 40 == 0:
            for at in range(len(skills)):
                logs[row, at] += np.log(products[row, at])
                products[row, at] = 1
    return logs + np.log(products)


@kernel
def _guesses(given: float, expected: float, crowd: float, skill: float) -> float:
    """Her answers of one label that her skill does not account for."""
    return max(given - skill * expected, 0.0) + PRIOR_VOTES * crowd

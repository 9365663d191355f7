"""The likelihood of each worker's skill, from her answers beside what her peers say.

With skill s she gives the truth with probability s, and otherwise answers from her habit. So an answer to which
her peers give probability q has the likelihood s q + (1 - s) habit. Any way of guessing has s = 0.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.logs.votelog import label_counts
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import normalised

SKILLS = np.linspace(0, 1, 41)
# A habit starts with this many votes' worth of the crowd's.
PRIOR_VOTES = 1.0


@dataclass(frozen=True, eq=False)
class Held:
    """Votes, ready for any labels. Each belongs to a *unit*: a worker, or a part of her votes with its own habit."""

    unit: Ints
    reference: Floats
    """(vote, class)."""
    expected: Floats
    """(unit, class): the sums of the reference."""
    crowd: Floats
    """(class,): the mean reference."""

    @classmethod
    def of(cls, unit: Ints, units: int, reference: Floats) -> Self:
        expected = np.stack([np.bincount(unit, column, units) for column in reference.T], axis=1)
        return cls.among(unit, reference, expected)

    @classmethod
    def among(cls, unit: Ints, reference: Floats, expected: Floats) -> Self:
        """Some of the votes that `expected` sums. Their log-likelihoods add up, given the counts of all."""
        return cls(unit.astype(np.int32), reference, expected, normalised(expected.sum(axis=0) + 1))

    def likelihood(self, label: Ints, counts: Ints | None = None) -> tuple[Floats, Floats]:
        """Two (unit, skill) arrays: the log-likelihood, and how often a guess from her habit would be right."""
        given = (label_counts(self.unit, label, self.expected.shape) if counts is None else counts).astype(
            float
        )
        matched = self.reference[np.arange(len(label)), label].astype(float)
        return _likelihood(
            self.unit, label.astype(np.int32), matched, given, self.expected, self.crowd, SKILLS
        )


@kernel
def _likelihood(
    unit: Ints, label: Ints, matched: Floats, given: Floats, expected: Floats, crowd: Floats, skills: Floats
) -> tuple[Floats, Floats]:
    totals, lucky = np.zeros((len(given), len(skills))), np.zeros((len(given), len(skills)))
    for row in range(len(given)):
        for at in range(len(skills)):
            for k in range(len(crowd)):
                guesses = _guesses(given[row, k], expected[row, k], crowd[k], skills[at])
                totals[row, at] += guesses
                lucky[row, at] += guesses * crowd[k]
    lucky, share = lucky / totals, (1 - skills) / totals
    logs, products = np.zeros_like(totals), np.ones_like(totals)
    counts = np.zeros(len(given), np.int32)
    for v in range(len(unit)):
        row, k = unit[v], label[v]
        own, usual, common, peers = given[row, k], expected[row, k], crowd[k], matched[v]
        for at in range(len(skills)):
            products[row, at] *= (
                skills[at] * peers + share[row, at] * _guesses(own, usual, common, skills[at]) + 1e-6
            )
        counts[row] += 1
        # Products are much cheaper than logs, and this many cannot vanish.
        if counts[row] % 40 == 0:
            for at in range(len(skills)):
                logs[row, at] += np.log(products[row, at])
                products[row, at] = 1
    return logs + np.log(products), lucky


@kernel
def _guesses(given: float, expected: float, crowd: float, skill: float) -> float:
    """Her answers of one label that her skill does not account for."""
    return max(given - skill * expected, 0.0) + PRIOR_VOTES * crowd

"""Classes that are much rarer than the votes for them.

When one task in a hundred is spam and workers slip on one in ten, most votes for spam are slips. Vote shares
cannot know that, and free confusion matrices take the slips for a class. Each of the stiffer models can lose
a real class, but for unlike reasons, so a class counts as rare only as far as they agree.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.inference.engines.em import Point, SparsePoint, dense_estimate, starting_at
from bayescrowd.models import Proficiency
from bayescrowd.models.votes import Votes, vote_shares
from bayescrowd.numerics.arrays import Floats
from bayescrowd.shards import Shards

# So that a unanimous crowd can still name the class.
MIN_FACTOR = 0.05


@dataclass(frozen=True)
class Rarity:
    factors: Floats
    """(class,): how far to discount each, in a part that takes every vote at its word."""
    lost_a_class: bool
    """Where votes say little, the subtypes of one class can take over the tasks of another."""

    @classmethod
    def of(
        cls, votes: Shards[Votes], workers: int, fitted: Point, simple: SparsePoint, rare_ratio: float
    ) -> Self:
        """`fitted` is the subtypes model's estimate, and `simple` that of a spammer model."""
        shares, count = votes.total(_voted)
        subtypes = fitted.estimate.parameters.class_prevalence
        voted = shares / count if count else subtypes
        if (subtypes >= rare_ratio * voted).all():
            # No second opinion could change anything, so a large log is spared the time.
            return cls(np.ones(len(voted)), lost_a_class=False)
        # One coin is quickest to see slips, but takes workers who always give the common class for perfect.
        one_coin = dense_estimate(
            Proficiency(), votes.map(starting_at), workers
        ).estimate.parameters.prevalence
        spammer = simple.estimate.prevalence.sum(axis=1)
        tasks = np.maximum(subtypes, (one_coin + spammer) / 2) + np.sqrt(voted * (1 - voted) / count)
        expected = np.minimum(voted, spammer)
        factors = np.clip((tasks / np.maximum(rare_ratio * voted, 1e-12)) ** 2, MIN_FACTOR, 1)
        return cls(factors, bool(((expected >= 0.1) & (subtypes < expected / 5)).any()))


def _voted(votes: Votes) -> tuple[Floats, int]:
    """The summed vote shares of the real tasks, and their number."""
    real = ~votes.control
    return np.einsum("t,tk->k", real, vote_shares(votes), dtype=float), int(real.sum())

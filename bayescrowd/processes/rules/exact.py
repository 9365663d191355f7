"""The exact result of a rule that counts votes, by recursion over the counts.

The number of vote orders that end at each count depends on the rule alone. So it is found once, and then
serves any crowd in which the order of votes does not matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import comb

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.processes.rules.decide import Rule, Tally, win_chances
from bayescrowd.processes.rules.weighted import Weighted

MAX_STATES = 2_000_000


@dataclass(frozen=True, eq=False)
class Lattice:
    """Every way to share out up to some number of votes, fewest votes first."""

    counts: Ints
    following: Ints
    """(state, option): the state after one more vote."""
    tally: Tally

    @cached_property
    def wins(self) -> Floats:
        """(state, option): the chance that the option is the answer, with ties broken at random."""
        return win_chances(self.counts)

    def endings(self, rule: Rule, tally: Tally | None = None) -> Floats:
        """For each state, the number of vote orders on which the rule stops there."""
        if isinstance(rule, Weighted):
            raise InputError(f"{rule.name} weighs workers, so vote counts alone cannot score it")
        return _endings(rule.batch(tally or self.tally), self.following)


@lru_cache(maxsize=4)
def lattice(options: int, most: int) -> Lattice:
    if options < 2 or comb(most + options, options) > MAX_STATES:
        raise InputError(f"the recursion cannot follow {most} votes on {options} options: simulate instead")
    levels = [np.zeros((1, options), np.int64)]
    following = []
    first = 0
    for _ in range(most):
        first += len(levels[-1])
        stepped = (levels[-1][:, None] + np.eye(options, dtype=np.int64)).reshape(-1, options)
        level, places = np.unique(stepped, axis=0, return_inverse=True)
        levels.append(level)
        following.append(first + places.reshape(-1, options))
    counts = np.concatenate(levels)
    return Lattice(counts, np.concatenate(following), Tally.of(counts))


@kernel
def _endings(batch: Ints, following: Ints) -> Floats:
    # orders[state, due] counts the vote orders that reach the state with `due` votes of a batch to come.
    orders = np.zeros((len(batch), batch.max() + 1))
    orders[0, 0] = 1
    for state in range(len(following)):
        if batch[state]:
            orders[state, batch[state]] += orders[state, 0]
            orders[state, 0] = 0
        for due in range(1, orders.shape[1]):
            if orders[state, due]:
                for after in following[state]:
                    orders[after, due - 1] += orders[state, due]
    return orders[:, 0].copy()


@dataclass(frozen=True)
class Expectation:
    votes: float
    answers: Floats
    """The chance of each option being the answer."""


def expect(rule: Rule, shares: Sequence[float]) -> Expectation:
    """What a rule that counts votes gives, exactly.

    Parameters
    ----------
    rule
        The rule.
    shares
        The chance that a vote goes to each option.

    Returns
    -------
    Expectation
        `votes`, the mean number bought, and `answers`, each option's chance of being the answer.

    Examples
    --------
    >>> expect(bc.processes.Contest(3), [0.8, 0.2]).answers
    array([0.896, 0.104])
    """
    chances = np.asarray(shares, dtype=float)
    if (chances < 0).any() or not np.isclose(chances.sum(), 1):
        raise InputError(f"the shares of the votes must add up to 1, not {list(shares)}")
    # Rounding the size up lets rules with different limits share a lattice.
    shared = comb(30 + len(chances), 30) <= MAX_STATES // 10
    states = lattice(len(chances), max(rule.limit, 30) if shared else rule.limit)
    endings = states.endings(rule)
    ends = np.flatnonzero(endings)
    mass = endings[ends] * np.prod(chances ** states.counts[ends], axis=1)
    return Expectation(float(mass @ states.tally.votes[ends]), mass @ states.wins[ends])

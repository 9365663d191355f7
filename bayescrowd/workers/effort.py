"""The posterior of each worker's effort, from the sums of her answers beside the others'.

Her slope is her skill, times how *telling* her tasks are: 1 for the log's usual tasks, and 0 for tasks on which even
the middle worker shows nothing. She is either trying, with a skill around the middle worker's, or not, with little
or none. So only a shortfall on telling tasks counts against her.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.probability import normalised
from bayescrowd.workers.comparing import USUAL_ANSWERS, Line, Sums

SKILLS = np.linspace(0, 1, 31)
# How far her tasks may be from as telling as expected: usually, and if they are a batch of their own.
TELLING_SD = np.array([0.1, 0.6])
# Likewise, the sd of the log of her peers' variance on her tasks, and what chance adds to that with one answer.
VARIED_SD = np.array([0.15, 0.8])
VARIED_BY_CHANCE = 2.0
# The prior share of workers with such a batch, and how many workers it counts as.
OWN_BATCH = 0.03
PRIOR_WORKERS = 10.0
# The share of workers who are not trying, before a log shows its own.
NOT_TRYING = 0.1
# The sd of skill among those who try, as a share of the middle worker's. A few have any skill above hers.
SPREAD = 0.3
EXPERTS = 0.1
# The sd of a taste for one item of pairs, as a share of the sd of an answer.
TASTE = 0.45
# Of those who do not try, this share has no skill at all. The rest have up to LITTLE of the middle worker's.
NONE_AT_ALL = 0.7
LITTLE = 0.5
# The part of a miss's square that is taken for noise. It keeps one or two telling tasks from deciding a verdict.
MISSES = 0.3
# The arrays for this many stay in the processor's cache.
UNITS_AT_ONCE = 1000


class Crowd(NamedTuple):
    """Those who try."""

    middle: float
    """The middle worker's skill."""
    slope: float
    """The middle worker's slope on the log's usual tasks."""

    @property
    def if_trying(self) -> Floats:
        """(skill,)."""
        share = SKILLS / self.middle
        usual = normalised(share.clip(max=1) * np.exp(-(((share - 1) / SPREAD) ** 2) / 2))
        return np.asarray((1 - EXPERTS) * usual + EXPERTS * normalised((share >= 1) * 1.0))

    @property
    def if_not(self) -> Floats:
        """(skill,)."""
        little = normalised((1 - SKILLS / self.middle / LITTLE).clip(0))
        return np.asarray(NONE_AT_ALL * (SKILLS == 0) + (1 - NONE_AT_ALL) * little)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the sums of some units say. Arrays are (unit,), unless they say otherwise."""

    sums: Sums
    dimensions: float
    crowd: Crowd

    @cached_property
    def range_used(self) -> Floats:
        """The sd of her answers, as a multiple of her peers' on the same tasks."""
        sums = self.sums
        return np.asarray(np.sqrt((sums.spread + USUAL_ANSWERS) / (sums.others_spread + USUAL_ANSWERS)))

    @cached_property
    def own(self) -> Line:
        """With her answers given the spread of her peers'."""
        y, x, yy, xy, xx = self.sums.own
        used = self.range_used
        return Line(y / used, x, yy / used**2, xy / used, xx)

    @cached_property
    def _variance(self) -> Floats:
        """Of an answer on her tasks."""
        return np.asarray((self.sums.others_spread + USUAL_ANSWERS) / (self.sums.answers + USUAL_ANSWERS))

    @cached_property
    def by_chance(self) -> Floats:
        """The variance of `own.y` for a guesser."""
        return np.asarray(self.own.x * self._variance / self.dimensions + 1e-12)

    @cached_property
    def precision(self) -> Floats:
        """Of her slope."""
        return np.asarray(self.own.x**2 / self.by_chance)

    @cached_property
    def slope(self) -> Floats:
        """Hers, drawn toward the middle worker's as far as it is in doubt."""
        prior = 1 / self.crowd.slope**2
        found = self.own.y * self.own.x / self.by_chance
        return np.asarray((found + prior * self.crowd.slope) / (self.precision + prior))

    @cached_property
    def _varied(self) -> tuple[Floats, Floats]:
        """(batch, unit): how telling her tasks can be, given how far her peers' answers vary; and its likelihood."""
        sums = self.sums
        answers = sums.answers + USUAL_ANSWERS
        whole = np.average(
            self._variance + ((sums.others / answers[:, None]) ** 2).sum(axis=1), weights=sums.answers + 1e-9
        )
        ratio = self._variance / whole
        # Their noise is the same everywhere, so any variance that is missing was the truth's.
        truth = (1 - (1 - ratio) / self.crowd.middle**2).clip(0, 1)
        doubt = VARIED_SD[:, None] ** 2 + VARIED_BY_CHANCE**2 / answers
        likelihood = np.exp(-(np.log(ratio).clip(-3, 3) ** 2) / doubt / 2) / np.sqrt(doubt)
        return np.stack([np.ones(len(ratio)), truth / ratio.clip(max=1)]), likelihood

    @cached_property
    def _on_her_tasks(self) -> tuple[Floats, Floats, Floats]:
        """(batch, unit): the mean and variance of the middle worker's slope there, and the chance of each batch."""
        sums = self.sums
        usual = self.crowd.slope
        # If those whom she met all did poorly, so may the middle worker have.
        expected = np.minimum((sums.met_slope + 1e-9 * usual) / (sums.met + 1e-9), usual).clip(0)
        telling, likelihood = self._varied
        expected = expected * telling
        line = sums.middle
        slope = line.y / (line.x + 1e-12)
        # A few answers that happen to be alike must not look exact.
        squares = np.maximum(
            line.squares(slope, sums.answers), sums.luck * self._variance**2 / self.dimensions / 2
        )
        variance = self.crowd.middle**2 * (squares + 1e-12) / (line.x**2 + 1e-24)
        shown = (self.crowd.middle * slope).clip(-usual, 2 * usual)
        prior = (TELLING_SD[:, None] * usual) ** 2
        kept = prior / (prior + variance)
        logs = (np.log(kept / prior) - (shown - expected) ** 2 * kept / prior) / 2
        likelihood = likelihood * np.exp(logs - logs.max(axis=0))
        return (
            (expected + kept * (shown - expected)).clip(0),
            kept * variance,
            _mixed(likelihood, sums.answers > 0),
        )

    @cached_property
    def middle_slope(self) -> Floats:
        """What the middle worker would have had on her tasks."""
        mean, _, chance = self._on_her_tasks
        return np.asarray((mean * chance).sum(axis=0))

    @cached_property
    def untold(self) -> Floats:
        """The share of the doubt about a trying worker's skill that her answers leave."""
        return np.asarray(1 / (1 + self.precision * (SPREAD * self.middle_slope) ** 2))

    @cached_property
    def likelihood(self) -> Floats:
        """(unit, skill), up to a factor for each unit."""
        sums = self.sums
        columns = np.array([*self.own, self.by_chance, sums.answers, sums.tastes.clip(0)], np.float32)
        batches = np.array(self._on_her_tasks, np.float32).swapaxes(0, 1)
        share = (SKILLS[:, None] / self.crowd.middle).astype(np.float32)
        found = np.empty((len(sums.answers), len(SKILLS)))
        for first in range(0, len(found), UNITS_AT_ONCE):
            some = slice(first, first + UNITS_AT_ONCE)
            found[some] = _likelihood(share, columns[:, some], batches[..., some]).T
        found += 1e-30
        return found


def _likelihood(share: Floats, columns: Floats, batches: Floats) -> Floats:
    """(skill, unit). `share` has each skill as a multiple of the middle worker's."""
    *line, by_chance, answers, tastes = columns
    own = Line(*line)
    fitted = own.squares(own.y / (own.x + 1e-12), answers)
    of_tastes = (share.clip(max=1) * TASTE) ** 2 * tastes
    of_slope = (share * own.x) ** 2
    logs = []
    for mean, variance, chance in batches:
        slope = share * mean
        noise = fitted + MISSES * (own.squares(slope, answers) - fitted).clip(0)
        noise = np.maximum(noise, by_chance * (1 - slope.clip(max=1) ** 2 / 2))
        doubt = 1 + (of_slope * variance + of_tastes) / noise
        logs.append(
            np.log(chance + 1e-30) - ((own.y - slope * own.x) ** 2 / noise / doubt + np.log(doubt)) / 2
        )
    return np.asarray(np.exp(logs - np.max(logs, axis=(0, 1))).sum(axis=0))


def _mixed(likelihood: Floats, counted: Bools) -> Floats:
    """(batch, unit): each one's chance of the usual tasks and of her own, with the share of those learned."""
    share = OWN_BATCH
    for _ in range(5):
        own = share * likelihood[1] / (share * likelihood[1] + (1 - share) * likelihood[0])
        share = (own @ counted + PRIOR_WORKERS * OWN_BATCH) / (counted.sum() + PRIOR_WORKERS)
    return np.stack([1 - own, own])


@dataclass(frozen=True, eq=False)
class Belief:
    """Arrays are (unit,), unless they say otherwise."""

    evidence: Evidence
    odds: Floats
    """That she is not trying, before her answers are held against the others'."""

    @cached_property
    def against(self) -> Floats:
        """How many times likelier her answers are if she is not trying."""
        crowd = self.evidence.crowd
        likelihood = self.evidence.likelihood
        return np.asarray((likelihood @ crowd.if_not) / (likelihood @ crowd.if_trying))

    @cached_property
    def trying(self) -> Floats:
        return np.asarray(1 / (1 + self.odds * self.against))

    @cached_property
    def if_trying(self) -> Floats:
        """(unit, skill)."""
        return normalised(self.evidence.likelihood * self.evidence.crowd.if_trying)

    @cached_property
    def skill(self) -> Floats:
        """The chance that she is trying, times her skill if she is."""
        crowd = self.evidence.crowd
        # The prior ends at 1, so its mean is under the middle worker's. Tasks that tell nothing must not cost that.
        shortfall = self.evidence.untold * (crowd.middle - crowd.if_trying @ SKILLS)
        return np.asarray(self.trying * (self.if_trying @ SKILLS + shortfall).clip(0, 1))

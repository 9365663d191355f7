"""EM for the spammer model, without its matrices.

A vote for label y multiplies the odds of class y by 1 + p / ((1 - p) habit[y]), and leaves the other classes as
they were. So a pass touches only the classes that a task's votes name, however many there are.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from bayescrowd.models.abilities import Hierarchy
from bayescrowd.models.mixture import ABILITY_TOLERANCE
from bayescrowd.models.spammer import Spammer
from bayescrowd.models.votes import Votes
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.prefetch import prefetch
from bayescrowd.numerics.probability import normalised


class Statistics(NamedTuple):
    """Expected counts."""

    known: Floats
    trials: Floats
    """(worker, level), like `known`: her votes, and those that came from knowing."""
    guesses: Floats
    """(worker, label)."""
    tasks: Floats
    """(class, level)."""


@dataclass(frozen=True, eq=False)
class SparseEstimate:
    ability: Floats
    variance: Floats
    """(worker, level), like `ability`."""
    crowd: Floats
    spread: Floats
    """(level,), like `crowd`."""
    habit: Floats
    """(worker, label)."""
    counts: Statistics

    @property
    def prevalence(self) -> Floats:
        """(class, level)."""
        return np.asarray((1 + self.counts.tasks) / (1 + self.counts.tasks).sum())

    @cached_property
    def evidence(self) -> tuple[Floats, Floats]:
        return log_likelihoods(self.ability, self.habit)


def log_likelihoods(ability: Floats, habit: Floats) -> tuple[Floats, Floats]:
    """What a vote adds to every class, (worker, level), and to the one that it names, (worker, label, level)."""
    return log_expit(-ability), np.log1p(np.exp(ability)[:, None, :] / habit[:, :, None])


@dataclass(frozen=True, eq=False)
class SparseSpammer:
    """The steps of EM."""

    model: Spammer
    classes: int

    @property
    def hierarchy(self) -> Hierarchy:
        return self.model.hierarchy(self.classes)

    def typical(self, workers: int) -> SparseEstimate:
        """Every worker at the prior's centre."""
        prior = self.hierarchy
        ability = np.tile(prior.centre, (workers, 1))
        habit = np.full((workers, self.classes), 1 / self.classes)
        counts = Statistics(0 * ability, 0 * ability, 0 * habit, np.zeros((self.classes, self.model.levels)))
        variance = 0 * ability + prior.typical_spread**2
        return SparseEstimate(ability, variance, prior.centre, prior.typical_spread, habit, counts)

    def e_step(self, estimate: SparseEstimate, shard: Votes) -> Statistics:
        every, named = estimate.evidence
        odds = named.reshape(-1, self.model.levels)
        return _expected(shard, estimate.prevalence, every, odds, expit(estimate.ability), estimate.habit)

    def m_step(self, estimate: SparseEstimate, statistics: Statistics) -> SparseEstimate:
        abilities = self.hierarchy.m_step(
            statistics.known, statistics.trials, estimate.ability, estimate.crowd, estimate.spread
        )
        return SparseEstimate(
            *abilities, normalised(self.model.habit_weight + statistics.guesses), statistics
        )

    def converged(self, old: SparseEstimate, new: SparseEstimate, slack: float = 1.0) -> bool:
        return bool(np.abs(new.ability - old.ability).mean() < slack * ABILITY_TOLERANCE / 10)


@kernel
def _expected(
    votes: Votes, prevalence: Floats, every: Floats, named: Floats, proficiency: Floats, habit: Floats
) -> Statistics:
    classes, levels = prevalence.shape
    found = Statistics(np.zeros_like(every), np.zeros_like(every), np.zeros_like(habit), 0 * prevalence)
    by_level = prevalence.sum(axis=0)
    # For one task: the classes that are named, their log-likelihoods and then their chances, and each level's.
    candidates = np.empty(classes, np.int64)
    listed = np.zeros(classes, np.bool_)
    own = np.zeros((classes, levels))
    common = np.empty(levels)
    chance = np.empty(levels)
    # Summed over tasks: the factor on the prevalence of the classes that no vote names.
    unnamed = np.zeros(levels)
    for task in range(len(votes.gold)):
        gold = votes.gold[task]
        control = votes.control[task]
        count = 0
        if gold >= 0:
            candidates[0] = gold
            listed[gold] = True
            count = 1
        common[:] = 0
        for vote in range(votes.starts[task], votes.starts[task + 1]):
            prefetch(named, votes.answer, vote)
            label = votes.answer[vote] - votes.worker[vote] * classes
            if gold < 0 and not listed[label]:
                candidates[count] = label
                listed[label] = True
                count += 1
            for level in range(levels):
                common[level] += every[votes.worker[vote], level]
                own[label, level] += named[votes.answer[vote], level] * listed[label]

        top = -np.inf if count else 0.0
        for place in range(count):
            for level in range(levels):
                top = max(top, common[level] + own[candidates[place], level])
        total = 0.0
        for level in range(levels):
            rest = by_level[level]
            chance[level] = 0
            for place in range(count):
                k = candidates[place]
                prior = 1.0 if control else prevalence[k, level]
                own[k, level] = prior * math.exp(common[level] + own[k, level] - top)
                chance[level] += own[k, level]
                rest -= prevalence[k, level]
            common[level] = math.exp(common[level] - top) if gold < 0 else 0.0
            chance[level] += common[level] * max(rest, 0.0)
            total += chance[level]

        for vote in range(votes.starts[task], votes.starts[task + 1]):
            worker = votes.worker[vote]
            label = votes.answer[vote] - worker * classes
            guessed = 1.0
            for level in range(levels):
                knows = proficiency[worker, level]
                known = own[label, level] * knows / (total * (knows + (1 - knows) * habit[worker, label]))
                found.known[worker, level] += known
                found.trials[worker, level] += chance[level] / total
                guessed -= known
            found.guesses[worker, label] += guessed
        weight = 0.0 if control else 1 / total
        for level in range(levels):
            unnamed[level] += weight * common[level]
            for place in range(count):
                k = candidates[place]
                found.tasks[k, level] += weight * (own[k, level] - common[level] * prevalence[k, level])
                own[k, level] = 0
                listed[k] = False
    for k in range(classes):
        for level in range(levels):
            found.tasks[k, level] += unnamed[level] * prevalence[k, level]
    return found

"""EM for the spammer model, without its matrices.

A vote for label y multiplies the odds of class y by 1 + p / ((1 - p) habit[y]), and leaves the other classes as
they were. So a pass touches only the classes that a task's votes name, however many there are.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from bayescrowd.models.spammer import Spammer
from bayescrowd.models.steps.abilities import Hierarchy
from bayescrowd.models.votes import RUN, Votes, normalise
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.kernels import inlined, kernel
from bayescrowd.numerics.prefetch import prefetch
from bayescrowd.numerics.probability import normalised

# EM has converged when abilities move by this much on average.
TOLERANCE = 0.003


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
        levels = self.model.levels
        # One row a worker on the way in and out, since fetching rows is most of the time.
        sums, tasks = _expected(
            shard, estimate.prevalence.T.copy(), np.hstack([expit(estimate.ability), estimate.habit])
        )
        known, trials, guesses = np.hsplit(sums, [levels, 2 * levels])
        return Statistics(known, trials, guesses, tasks.T)

    def m_step(self, estimate: SparseEstimate, statistics: Statistics) -> SparseEstimate:
        abilities = self.hierarchy.m_step(
            statistics.known.copy(),
            statistics.trials.copy(),
            estimate.ability,
            estimate.crowd,
            estimate.spread,
        )
        return SparseEstimate(
            *abilities, normalised(self.model.habit_weight + statistics.guesses), statistics
        )

    def converged(self, old: SparseEstimate, new: SparseEstimate, slack: float = 1.0) -> bool:
        return bool(np.abs(new.ability - old.ability).mean() < slack * TOLERANCE)


@kernel
def _expected(votes: Votes, prevalence: Floats, workers: Floats) -> tuple[Floats, Floats]:
    """A worker's row has her proficiency and her habit. Her row of sums has the first three `Statistics`.

    `prevalence` and the tasks are (level, class).
    """
    levels, classes = prevalence.shape
    sums = np.zeros((len(workers), 2 * levels + classes))
    tasks = np.zeros((levels, classes))
    # A task's posterior is `weights` times its level's `blank`. Between tasks, `weights` is the prevalence.
    weights = np.zeros((levels, classes))
    blank = np.zeros(levels)
    mass = np.zeros(levels)
    usual_mass = np.zeros(levels)
    unnamed = np.zeros(levels)
    for level in range(levels):
        for k in range(classes):
            weights[level, k] = prevalence[level, k]
            usual_mass[level] += prevalence[level, k]
    for task in range(len(votes.gold)):
        first = votes.starts[task]
        last = votes.starts[task + 1]
        # Such a task changes the weight of every class, and not only of those that it names.
        whole = len(votes.prior) > 0 or votes.gold[task] >= 0 or votes.control[task] or last - first > RUN
        for level in range(levels):
            blank[level] = 1
            mass[level] = _start(weights[level], votes, task) if whole else usual_mass[level]
        for vote in range(first, last):
            prefetch(workers, votes.worker, vote)
            prefetch(sums, votes.worker, vote)
        total = _weigh(weights, blank, mass, votes, task, workers)
        for level in range(levels):
            scale = blank[level] / total
            for vote in range(first, last):
                worker = votes.worker[vote]
                label = votes.answer[vote] - worker * classes
                knows = workers[worker, level]
                share = knows / (knows + (1 - knows) * workers[worker, levels + label])
                known = scale * share * weights[level, label]
                sums[worker, level] += known
                sums[worker, levels + level] += scale * mass[level]
                sums[worker, 2 * levels + label] += scale * mass[level] - known
            scale *= not votes.control[task]
            unnamed[level] += scale
            for place in range(classes if whole else last - first):
                k = place if whole else votes.answer[first + place] - votes.worker[first + place] * classes
                tasks[level, k] += scale * (weights[level, k] - prevalence[level, k])
                weights[level, k] = prevalence[level, k]
    for level in range(levels):
        for k in range(classes):
            tasks[level, k] += unnamed[level] * prevalence[level, k]
    return sums, tasks


@inlined
def _start(weights: Floats, votes: Votes, task: int) -> float:
    """Turn one level's prevalence into the task's prior, and give its sum. With gold, no other class is possible."""
    gold = votes.gold[task]
    mass = 0.0
    for k in range(len(weights)):
        prior = 1.0 if votes.control[task] else weights[k]
        if len(votes.prior):
            prior *= votes.prior[task, k]
        weights[k] = prior if gold < 0 or k == gold else 0.0
        mass += weights[k]
    return mass


@inlined
def _weigh(weights: Floats, blank: Floats, mass: Floats, votes: Votes, task: int, workers: Floats) -> float:
    """Take in the task's votes, and give the sum of its posterior. `mass` is each level's sum of `weights`."""
    levels = len(blank)
    first = votes.starts[task]
    last = votes.starts[task + 1]
    for run in range(first, last, RUN):
        if run > first:
            for level in range(levels):
                blank[level] *= normalise(weights[level])
                mass[level] = 1
            normalise(blank)
        for level in range(levels):
            gained = 0.0
            guessing = 1.0
            for vote in range(run, min(run + RUN, last)):
                worker = votes.worker[vote]
                label = votes.answer[vote] - worker * votes.classes
                knows = workers[worker, level]
                gain = weights[level, label] * (knows / ((1 - knows) * workers[worker, levels + label]))
                weights[level, label] += gain
                gained += gain
                guessing *= 1 - knows
            mass[level] += gained
            blank[level] *= guessing
    total = 0.0
    for level in range(levels):
        total += blank[level] * mass[level]
    return total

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
from bayescrowd.models.votes import Votes
from bayescrowd.numerics.arrays import Floats, Ints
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
            shard, estimate.prevalence, np.hstack([expit(estimate.ability), estimate.habit])
        )
        known, trials, guesses = np.hsplit(sums, [levels, 2 * levels])
        return Statistics(known, trials, guesses, tasks)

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
    """A worker's row has her proficiency and her habit. Her row of sums has the first three `Statistics`."""
    classes, levels = prevalence.shape
    sums = np.zeros((len(workers), 2 * levels + classes))
    tasks = np.zeros((classes, levels))
    by_level = prevalence.sum(axis=0)
    # A task's classes that are named get rows of `weights` from 1 on. Row 0 stands for all the others.
    weights = np.empty((classes + 1, levels))
    named = np.empty(classes + 1, np.int64)
    row_of = np.zeros(classes, np.int64)
    chance = np.empty(levels)
    others = np.zeros(levels)
    for task in range(len(votes.gold)):
        rows = _likelihoods(weights, named, row_of, votes, task, workers)
        if len(votes.prior):
            # With a prior for each task, every class has a row.
            rows = _with_prior(weights, named, row_of, rows, votes.prior[task])
        total = 0.0
        for level in range(levels):
            rest = by_level[level]
            chance[level] = 0
            for row in range(1, rows):
                weights[row, level] *= 1.0 if votes.control[task] else prevalence[named[row], level]
                chance[level] += weights[row, level]
                rest -= prevalence[named[row], level]
            chance[level] += weights[0, level] * max(rest, 0.0)
            total += chance[level]
        scale = 1 / total
        for vote in range(votes.starts[task], votes.starts[task + 1]):
            prefetch(sums, votes.worker, vote)
            worker = votes.worker[vote]
            label = votes.answer[vote] - worker * classes
            guessed = 1.0
            for level in range(levels):
                knows = workers[worker, level]
                share = knows / (knows + (1 - knows) * workers[worker, levels + label])
                known = scale * share * weights[row_of[label], level] if row_of[label] else 0.0
                sums[worker, level] += known
                sums[worker, levels + level] += scale * chance[level]
                guessed -= known
            sums[worker, 2 * levels + label] += guessed
        scale *= not votes.control[task]
        for level in range(levels):
            others[level] += scale * weights[0, level]
            for row in range(1, rows):
                k = named[row]
                tasks[k, level] += scale * (weights[row, level] - weights[0, level] * prevalence[k, level])
                row_of[k] = 0
    return sums, tasks + others * prevalence


@inlined
def _with_prior(weights: Floats, named: Ints, row_of: Ints, rows: int, prior: Floats) -> int:
    for k in range(len(prior)):
        source = row_of[k]
        if not source:
            named[rows] = k
            row_of[k] = rows
            rows += 1
        for level in range(weights.shape[1]):
            weights[row_of[k], level] = weights[source, level] * prior[k]
    return rows


@inlined
def _likelihoods(weights: Floats, named: Ints, row_of: Ints, votes: Votes, task: int, workers: Floats) -> int:
    """Fill the first rows of `weights`, up to a factor, and say how many. With gold, no other class is possible."""
    levels = weights.shape[1]
    gold = votes.gold[task]
    rows = 1 + (gold >= 0)
    for level in range(levels):
        weights[0, level] = gold < 0
        weights[1, level] = 1
    if gold >= 0:
        named[1] = gold
        row_of[gold] = 1
    for vote in range(votes.starts[task], votes.starts[task + 1]):
        prefetch(workers, votes.worker, vote)
        worker = votes.worker[vote]
        label = votes.answer[vote] - worker * votes.classes
        if gold < 0 and not row_of[label]:
            named[rows] = label
            row_of[label] = rows
            for level in range(levels):
                weights[rows, level] = weights[0, level]
            rows += 1
        surprise = 1 / workers[worker, levels + label]
        top = 0.0
        for level in range(levels):
            knows = workers[worker, level]
            for row in range(rows):
                weights[row, level] *= 1 - knows + (row == row_of[label] > 0) * knows * surprise
                top = max(top, weights[row, level])
        if not 1e-100 < top < 1e100:
            for level in range(levels):
                for row in range(rows):
                    weights[row, level] /= top
    return int(rows)

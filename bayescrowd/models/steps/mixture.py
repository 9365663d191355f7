"""A worker model as plain arrays, with its E-step and M-step.

Every expected row is proficiency * knowing + (1 - proficiency) * erring, where erring is a fixed row or the
worker's habit. Both rows are read off the model's own `expected_rows`, so no engine holds a copy of it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bayescrowd.models.parameters import Parameters
from bayescrowd.models.steps.abilities import Hierarchy
from bayescrowd.models.votes import Counts, Shard, as_matrices, as_table, expected_counts
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import inlined, kernel
from bayescrowd.numerics.probability import dirichlet, normalised

# EM has converged when this share of the votes changes cell, and abilities move by this much on average.
COUNT_TOLERANCE = 1e-4
ABILITY_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Estimate:
    """A point estimate, with the statistics behind it."""

    parameters: Parameters
    counts: Floats
    """(worker, subtype, label): the votes expected in each cell."""
    sizes: Floats
    """(subtype,): the tasks expected."""
    variance: Floats
    """(worker, level): of each ability."""
    guesses: Floats
    """(worker, label): the votes expected to have come from her habit."""

    def of_workers(self, workers: Ints) -> "Estimate":
        old = self.parameters
        habit = None if old.habit is None else old.habit[workers]
        parameters = replace(old, matrices=old.matrices[workers], ability=old.ability[workers], habit=habit)
        return Estimate(
            parameters, self.counts[workers], self.sizes, self.variance[workers], self.guesses[workers]
        )


class Mixture(NamedTuple):
    knowing: Floats
    erring: Floats
    """(subtype, label), like `knowing`. Unused in a model with habits."""
    centre: Floats
    """(level,): the prior mean of the crowd's ability. The other priors are those of `WorkerModel`."""
    habit_weight: float
    consistency: float
    crowd_sd: float
    variance_shape: float
    variance_scale: float

    @staticmethod
    def of(rows: Callable[..., Floats], centre: Floats, classes: int, **priors: float) -> "Mixture | None":
        """The mixture that gives the same `rows`, if there is one."""
        rng = np.random.default_rng(0)
        levels = len(centre)
        proficiency = np.vstack([np.ones(levels), np.zeros(levels), rng.random((3, levels))])
        habit = rng.dirichlet(np.ones(classes), len(proficiency)) if priors["habit_weight"] else None
        with np.errstate(all="ignore"):
            probed = np.array(rows(proficiency, habit, classes), float, order="C")
        mixture = Mixture(probed[0], probed[1], centre, **{name: float(x) for name, x in priors.items()})
        return mixture if np.allclose(normalised(mixture.rows(proficiency, habit)), probed) else None

    def rows(self, proficiency: Floats, habit: Floats | None) -> Floats:
        """(worker, subtype, label). No answer is quite impossible."""
        return as_matrices(
            expected_table(self, proficiency, self._habit(habit, len(proficiency))), self.knowing.shape[1]
        )

    def _habit(self, habit: Floats | None, workers: int) -> Floats:
        return np.zeros((workers, self.knowing.shape[1])) if habit is None else habit

    def typical(self, workers: int) -> Estimate:
        """Every worker at the prior's centre."""
        subtypes, classes = self.knowing.shape
        ability = np.tile(self.centre, (workers, 1))
        habit = np.full((workers, classes), 1 / classes)
        spread = self.hierarchy.typical_spread
        matrices = self.rows(expit(ability), habit)
        parameters = Parameters(
            np.full(subtypes, 1 / subtypes), matrices, ability, self.centre, spread, habit
        )
        return Estimate(parameters, 0 * matrices, np.zeros(subtypes), 0 * ability + spread**2, 0 * habit)

    def e_step(self, estimate: Estimate, shard: Shard) -> Counts:
        return expected_counts(shard, estimate.parameters.prevalence, as_table(estimate.parameters.matrices))

    def m_step(self, estimate: Estimate, statistics: Counts) -> Estimate:
        """Abilities at their mode with the rows integrated out, and the rest at their conditional means."""
        old = estimate.parameters
        classes = self.knowing.shape[1]
        habit = self._habit(old.habit, len(old.ability))
        successes, trials, guesses = _trials(self, expit(old.ability), habit, statistics.votes)
        ability, variance, crowd, spread = self.hierarchy.m_step(
            successes, trials, old.ability, old.crowd, old.spread
        )
        habit = normalised(self.habit_weight + guesses) if self.habit_weight else habit
        table = expected_table(self, expit(ability), habit)
        if self.consistency:
            _add_counts(table, statistics.votes, self.consistency, classes)
        matrices = as_matrices(table, classes)
        prevalence = normalised(1 + statistics.tasks)
        parameters = Parameters(
            prevalence, matrices, ability, crowd, spread, habit if self.habit_weight else None
        )
        return Estimate(
            parameters, as_matrices(statistics.votes, classes), statistics.tasks, variance, guesses
        )

    def converged(self, old: Estimate, new: Estimate, slack: float = 1.0) -> bool:
        return bool(
            np.abs(new.parameters.ability - old.parameters.ability).mean() < slack * ABILITY_TOLERANCE
            and _moved(as_table(old.counts), as_table(new.counts)) <= slack * COUNT_TOLERANCE
        )

    def draw(self, estimate: Estimate, rng: np.random.Generator) -> Parameters:
        """A draw that takes the expected counts as known, so that it varies somewhat too little."""
        point = estimate.parameters
        ability = rng.normal(point.ability, np.sqrt(estimate.variance))
        habit = dirichlet(self.habit_weight + estimate.guesses, rng) if self.habit_weight else None
        rows = self.rows(expit(ability), habit)
        matrices = dirichlet(self.consistency * rows + estimate.counts, rng) if self.consistency else rows
        variance = (point.spread**2 + estimate.variance.mean(axis=0)) / len(ability)
        crowd = rng.normal(point.crowd, np.sqrt(variance))
        return Parameters(dirichlet(1 + estimate.sizes, rng), matrices, ability, crowd, point.spread, habit)

    @property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.centre, self.crowd_sd, self.variance_shape, self.variance_scale)


@inlined
def _row(model: Mixture, chance: float, habit: float, subtype: int, label: int) -> float:
    erring = habit if model.habit_weight > 0 else model.erring[subtype, label]
    return float(max(chance * model.knowing[subtype, label] + (1 - chance) * erring, 1e-12))


@kernel
def expected_table(model: Mixture, proficiency: Floats, habit: Floats) -> Floats:
    """(answer, subtype): the expected rows."""
    (workers, levels) = proficiency.shape
    classes = habit.shape[1]
    table = np.empty((workers * classes, classes * levels))
    for worker in range(workers):
        for label in range(classes):
            for truth in range(classes):
                for level in range(levels):
                    subtype = truth * levels + level
                    chance = proficiency[worker, level]
                    table[worker * classes + label, subtype] = _row(
                        model, chance, habit[worker, label], subtype, label
                    )
    return table


@kernel
def _add_counts(table: Floats, counts: Floats, consistency: float, classes: int) -> None:
    """Turn expected rows into the posterior means of rows that are Dirichlet around them."""
    for first in range(0, len(table), classes):
        for subtype in range(table.shape[1]):
            total = 0.0
            for answer in range(first, first + classes):
                table[answer, subtype] = consistency * table[answer, subtype] + counts[answer, subtype]
                total += table[answer, subtype]
            scale = 1 / total
            for answer in range(first, first + classes):
                table[answer, subtype] *= scale


@kernel
def _trials(
    model: Mixture, proficiency: Floats, habit: Floats, counts: Floats
) -> tuple[Floats, Floats, Floats]:
    """The successes and trials that bear on each ability, (worker, level), and her guesses, (worker, label)."""
    (workers, levels) = proficiency.shape
    classes = habit.shape[1]
    successes = np.zeros((workers, levels))
    trials = np.zeros((workers, levels))
    guesses = np.zeros(habit.shape)
    for worker in range(workers):
        for label in range(classes):
            for truth in range(classes):
                for level in range(levels):
                    subtype = truth * levels + level
                    chance = proficiency[worker, level]
                    count = counts[worker * classes + label, subtype]
                    if count == 0:
                        continue
                    row = _row(model, chance, habit[worker, label], subtype, label)
                    if model.consistency > 0:
                        count = _expected_tables(model.consistency * row, count)
                    # With a habit, some right answers were lucky guesses.
                    known = count * chance * model.knowing[subtype, label] / row
                    successes[worker, level] += known
                    trials[worker, level] += count
                    guesses[worker, label] += max(count - known, 0.0)
    return successes, trials, guesses


@inlined
def _expected_tables(weight: float, count: float) -> float:
    """Votes in one cell repeat one another, so they count as weight * (digamma(weight + count) - digamma(weight))."""
    # Four steps of the digamma function's recurrence, and then its asymptotic series.
    low = weight * (weight + 3)
    high = (weight + count) * (weight + count + 3)
    steps = (2 * weight + 3) * (2 * low + 2) / (low * (low + 2))
    steps -= (2 * (weight + count) + 3) * (2 * high + 2) / (high * (high + 2))
    a = 1 / (weight + 4)
    b = 1 / (weight + 4 + count)
    series = (a - b) / 2 + (a**2 - b**2) / 12 - (a**4 - b**4) / 120 + (a**6 - b**6) / 252
    return weight * (steps + math.log1p(count * a) + series)


@kernel
def _moved(old: Floats, new: Floats) -> float:
    """The share of the votes that changed cell."""
    moved = total = 0.0
    for answer in range(len(new)):
        for subtype in range(new.shape[1]):
            moved = moved + abs(new[answer, subtype] - old[answer, subtype])
            total = total + new[answer, subtype]
    return moved / max(total, 1e-12)

"""The Gibbs sweep of any `Mixture`.

It draws each task's subtype, then abilities and habits with the matrices integrated out, then the matrices.
"""

import math
from typing import NamedTuple

import numpy as np

from bayescrowd.models.steps.mixture import Mixture, expected_table
from bayescrowd.models.votes import RUN, Votes, normalise, weigh_subtypes
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import inlined, kernel
from bayescrowd.numerics.probability import pick

# The crowd's mean and spread mix more slowly than the tasks' subtypes, so they get more steps.
WORKER_STEPS = 3


class State(NamedTuple):
    """Changed in place by `sweep`."""

    prevalence: Floats
    table: Floats
    """The matrices, as (answer, subtype). The other arrays are those of `Parameters`."""
    ability: Floats
    crowd: Floats
    spread: Floats
    habit: Floats


@kernel
def sweep(state: State, votes: Votes, model: Mixture, times: int, rng: np.random.Generator) -> None:
    counts = np.zeros(state.table.shape)
    subtypes = np.empty(len(votes.gold), np.int32)
    rows = _expected_rows(state, model)
    for done in range(times):
        if model.consistency > 0 and done:
            _move_subtypes(votes, model.consistency, rows, subtypes, counts, rng)
        else:
            _draw_subtypes(state, votes, subtypes, counts, rng)
        for _ in range(WORKER_STEPS):
            _draw_workers(state, model, rows, counts, rng)
            rows = _expected_rows(state, model)
        if model.consistency == 0 or done == times - 1:
            _draw_table(state, votes, model.consistency, rows, subtypes, counts, rng)


@kernel
def _draw_workers(
    state: State, model: Mixture, rows: Floats, counts: Floats, rng: np.random.Generator
) -> None:
    successes, failures, guesses = _trials(state, model, rows, counts, rng)
    for level in range(len(state.crowd)):
        _draw_level(state, model, level, successes[level], failures[level], rng)
    for worker in range(len(guesses) if model.habit_weight > 0 else 0):
        for label in range(guesses.shape[1]):
            state.habit[worker, label] = model.habit_weight + guesses[worker, label]
        _dirichlet(state.habit[worker], rng)


@kernel
def _expected_rows(state: State, model: Mixture) -> Floats:
    return expected_table(model, 1 / (1 + np.exp(-state.ability)), state.habit)


@kernel
def _draw_subtypes(
    state: State, votes: Votes, subtypes: Ints, counts: Floats, rng: np.random.Generator
) -> None:
    counts[:] = 0
    weights = np.empty(len(state.prevalence))
    for task in range(len(subtypes)):
        weigh_subtypes(weights, votes, task, state.prevalence, state.table)
        subtypes[task] = pick(weights, rng.random())
        for v in range(votes.starts[task], votes.starts[task + 1]):
            counts[votes.answer[v], subtypes[task]] += 1


@kernel
def _move_subtypes(
    votes: Votes,
    consistency: float,
    expected: Floats,
    subtypes: Ints,
    counts: Floats,
    rng: np.random.Generator,
) -> None:
    """Redraw each task's subtype given the other tasks' subtypes, with the matrices integrated out.

    A drawn matrix fits the current subtypes too well and holds them in place, so this mixes much faster.
    """
    classes = votes.classes
    levels = counts.shape[1] // votes.classes
    cells, rows = _pseudo_counts(expected, consistency, counts, classes)
    inverse = 1 / rows
    sizes = _sizes(subtypes, votes, classes * levels)
    weights = np.empty(classes * levels)
    for task in range(len(subtypes)):
        old = subtypes[task]
        gold = votes.gold[task]
        first = votes.starts[task]
        last = votes.starts[task + 1]
        sizes[old] -= not votes.control[task]
        for k in range(len(weights)):
            weights[k] = (
                (1.0 if votes.control[task] else sizes[k]) if gold < 0 or k // levels == gold else 0.0
            )
        for v in range(first, last):
            answer = votes.answer[v]
            worker = votes.worker[v]
            stay = weights[old] * max(cells[answer, old] - 1, 1e-12) / (rows[worker, old] - 1)
            for k in range(len(weights)):
                weights[k] *= cells[answer, k] * inverse[worker, k]
            weights[old] = stay
            if (v - first) % RUN == RUN - 1:
                normalise(weights)
        normalise(weights)
        new = subtypes[task] = pick(weights, rng.random())
        sizes[new] += not votes.control[task]
        for v in range(first, last if new != old else first):
            answer = votes.answer[v]
            worker = votes.worker[v]
            for subtype, change in ((np.int64(old), -1), (new, 1)):
                counts[answer, subtype] += change
                cells[answer, subtype] += change
                rows[worker, subtype] += change
                inverse[worker, subtype] = 1 / rows[worker, subtype]


@kernel
def _pseudo_counts(
    expected: Floats, consistency: float, counts: Floats, classes: int
) -> tuple[Floats, Floats]:
    """The counts with the prior's weights added, and their sums over each worker's labels."""
    cells = np.zeros(counts.shape)
    rows = np.zeros((len(counts) // classes, counts.shape[1]))
    for answer in range(len(counts)):
        worker = answer // classes
        for subtype in range(counts.shape[1]):
            cells[answer, subtype] = counts[answer, subtype] + consistency * expected[answer, subtype]
            rows[worker, subtype] += cells[answer, subtype]
    return cells, rows


@kernel
def _sizes(subtypes: Ints, votes: Votes, count: int) -> Floats:
    """The Dirichlet weights of the prevalence."""
    sizes = np.ones(count)
    for task in range(len(subtypes)):
        sizes[subtypes[task]] += not votes.control[task]
    return sizes


@kernel
def _trials(
    state: State, model: Mixture, rows: Floats, counts: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """The successes and failures behind each ability, (level, worker), and her guesses, (worker, label)."""
    (workers, levels) = state.ability.shape
    classes = state.habit.shape[1]
    successes = np.zeros((levels, workers))
    failures = np.zeros((levels, workers))
    guesses = np.zeros((workers, classes))
    for worker in range(workers):
        for level in range(levels):
            chance = _logistic(state.ability[worker, level])
            for label in range(classes):
                for truth in range(classes):
                    cell = worker * classes + label, truth * levels + level
                    trials = int(counts[cell])
                    if model.consistency > 0 and trials > 1:
                        trials = _tables(trials, model.consistency * rows[cell], rng)
                    hits = 0
                    known = chance * model.knowing[cell[1], label]
                    for _ in range(trials if known > 0 else 0):
                        hits += rng.random() * rows[cell] < known
                    successes[level, worker] += hits
                    failures[level, worker] += trials - hits
                    guesses[worker, label] += trials - hits
    return successes, failures, guesses


@inlined
def _tables(votes: int, weight: float, rng: np.random.Generator) -> int:
    """How many of a cell's votes came from the expected row, and did not repeat an earlier one."""
    tables = 1
    for before in range(1, votes):
        tables += rng.random() * (weight + before) < weight
    return tables


@inlined
def _draw_level(
    state: State, model: Mixture, level: int, successes: Floats, failures: Floats, rng: np.random.Generator
) -> None:
    ability = state.ability[:, level]
    workers = len(successes)
    crowd = state.crowd[level]
    spread = state.spread[level]
    information = 0.0
    for w in range(workers):
        # Roughly the precision that her votes give her ability, which only sets the size of steps.
        own = (successes[w] + 0.5) * (failures[w] + 0.5) / (successes[w] + failures[w] + 2)
        information += own
        tried = ability[w] + 2.4 * rng.standard_normal() / math.sqrt(own + 1 / spread**2)
        gain = _log_likelihood(tried, successes[w], failures[w]) - _log_likelihood(
            ability[w], successes[w], failures[w]
        )
        if (
            rng.standard_exponential()
            > ((tried - crowd) ** 2 - (ability[w] - crowd) ** 2) / (2 * spread**2) - gain
        ):
            ability[w] = tried

    # Brief workers pin the crowd to their abilities and the reverse, so move them all at once too.
    step = 1.5 / math.sqrt(information + 4)
    moved = crowd + step * rng.standard_normal()
    stretch = math.exp(step * rng.standard_normal())
    gain = _crowd_prior(moved, spread * stretch, model, level) - _crowd_prior(crowd, spread, model, level)
    for w in range(workers):
        gain += _log_likelihood(
            moved + (ability[w] - crowd) * stretch, successes[w], failures[w]
        ) - _log_likelihood(ability[w], successes[w], failures[w])
    if rng.standard_exponential() > -gain:
        spread *= stretch
        for w in range(workers):
            ability[w] = moved + (ability[w] - crowd) * stretch

    total = 0.0
    for w in range(workers):
        total += ability[w]
    precision = workers / spread**2 + 1 / model.crowd_sd**2
    mean = (total / spread**2 + model.centre[level] / model.crowd_sd**2) / precision
    state.crowd[level] = mean + rng.standard_normal() / math.sqrt(precision)
    scale = model.variance_scale
    for w in range(workers):
        scale += (ability[w] - state.crowd[level]) ** 2 / 2
    state.spread[level] = math.sqrt(scale / rng.standard_gamma(model.variance_shape + workers / 2))


@inlined
def _crowd_prior(crowd: float, spread: float, model: Mixture, level: int) -> float:
    """The log prior density of the crowd's mean and the log of its spread."""
    distance = (crowd - model.centre[level]) / model.crowd_sd
    return float(
        -(distance**2) / 2 - 2 * model.variance_shape * math.log(spread) - model.variance_scale / spread**2
    )


@inlined
def _log_likelihood(ability: float, successes: float, failures: float) -> float:
    """The log-likelihood of an ability."""
    return successes * ability - (successes + failures) * math.log1p(math.exp(ability))


@kernel
def _draw_table(
    state: State,
    votes: Votes,
    consistency: float,
    rows: Floats,
    subtypes: Ints,
    counts: Floats,
    rng: np.random.Generator,
) -> None:
    """The prevalence and the matrices."""
    sizes = _sizes(subtypes, votes, len(state.prevalence))
    row = np.empty(votes.classes)
    _dirichlet(sizes, rng)
    for subtype in range(len(sizes)):
        state.prevalence[subtype] = sizes[subtype]
        for first in range(0, len(rows), votes.classes):
            for label in range(votes.classes):
                cell = first + label, subtype
                row[label] = consistency * rows[cell] + counts[cell] if consistency > 0 else rows[cell]
            if consistency > 0:
                _dirichlet(row, rng)
            for label in range(votes.classes):
                state.table[first + label, subtype] = row[label]


@inlined
def _dirichlet(weights: Floats, rng: np.random.Generator) -> None:
    """Replace the weights by a draw. No entry is exactly zero, so no vote is impossible."""
    total = 0.0
    for k in range(len(weights)):
        weights[k] = rng.standard_gamma(weights[k]) + 1e-12
        total += weights[k]
    for k in range(len(weights)):
        weights[k] /= total


@inlined
def _logistic(value: float) -> float:
    return 1 / (1 + math.exp(-value))

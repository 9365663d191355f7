"""The input-output HMM's recursions, as kernels on plain arrays.

A row is one graded answer. Before it the state moves by `transition[move]`, where a move of STAY leaves
the state alone, and the answer is then right with chance `high_quality[bonus, state]`. A row's `quality`
is the likelihood of its grade if the answer was right, and 1 - quality the likelihood if it was wrong.
"""

from typing import NamedTuple

import numpy as np

from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import pick

STAY = -1


class Rows(NamedTuple):
    starts: Ints
    """Worker w's rows are those from starts[w] up to starts[w + 1]."""
    move: Ints
    bonus: Ints
    quality: Floats


class Counts(NamedTuple):
    """How often each thing happened, or is expected to have."""

    first: Floats
    moves: Floats
    """(offers, state before, state after)"""
    grades: Floats
    """(offers, states, low or high quality)"""


@kernel
def _with_stay(transition: Floats) -> Floats:
    """The transitions, then the identity, which is where a move of STAY lands."""
    levels, states, _ = transition.shape
    padded = np.zeros((levels + 1, states, states))
    for i in range(states):
        padded[levels, i, i] = 1.0
        for a in range(levels):
            for j in range(states):
                padded[a, i, j] = transition[a, i, j]
    return padded


@kernel
def _forward(
    rows: Rows, worker: int, initial: Floats, moves: Floats, high: Floats, belief: Floats, fits: Floats
) -> float:
    """One worker's log-likelihood. Leaves the belief after t rows in belief[t], and in fits[t] the
    likelihood of row t in each state, over its likelihood given the rows before it."""
    states = len(initial)
    first = rows.starts[worker]
    for j in range(states):
        belief[0, j] = initial[j]
    logarithm = 0.0
    product = 1.0
    for t in range(rows.starts[worker + 1] - first):
        move = rows.move[first + t]
        bonus = rows.bonus[first + t]
        quality = rows.quality[first + t]
        total = 0.0
        for j in range(states):
            arriving = 0.0
            for i in range(states):
                arriving += belief[t, i] * moves[move, i, j]
            fits[t, j] = 1 - quality + (2 * quality - 1) * high[bonus, j]
            belief[t + 1, j] = arriving * fits[t, j]
            total += belief[t + 1, j]
        scale = 1 / total
        for j in range(states):
            belief[t + 1, j] *= scale
            fits[t, j] *= scale
        product *= total
        if product < 1e-200:  # a logarithm on every row would cost as much as the rest
            logarithm = logarithm + np.log(product)
            product = 1.0
    return float(logarithm + np.log(product))


@kernel
def _room(rows: Rows, states: int) -> tuple[Floats, Floats]:
    longest = 0
    for worker in range(len(rows.starts) - 1):
        longest = max(longest, rows.starts[worker + 1] - rows.starts[worker])
    return np.empty((longest + 1, states)), np.empty((longest + 1, states))


@kernel
def filtered(rows: Rows, initial: Floats, transition: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Each worker's log-likelihood, and the belief about the state after each row."""
    states = len(initial)
    moves = _with_stay(transition)
    belief, fits = _room(rows, states)
    likelihoods = np.empty(len(rows.starts) - 1)
    beliefs = np.empty((len(rows.bonus), states))
    for worker in range(len(likelihoods)):
        likelihoods[worker] = _forward(rows, worker, initial, moves, high, belief, fits)
        for row in range(rows.starts[worker], rows.starts[worker + 1]):
            for j in range(states):
                beliefs[row, j] = belief[row - rows.starts[worker] + 1, j]
    return likelihoods, beliefs


@kernel
def expected_counts(rows: Rows, initial: Floats, transition: Floats, high: Floats) -> tuple[float, Counts]:
    """The log-likelihood, and the counts that the forward-backward pass expects."""
    (levels, states) = high.shape
    moves = _with_stay(transition)
    belief, fits = _room(rows, states)
    first = np.zeros(states)
    moved = np.zeros(moves.shape)
    grades = np.zeros((levels, states, 2))
    ahead = np.empty(states)
    arriving = np.empty(states)
    likelihood = 0.0
    for worker in range(len(rows.starts) - 1):
        likelihood += _forward(rows, worker, initial, moves, high, belief, fits)
        ahead[:] = 1.0
        for row in range(rows.starts[worker + 1] - 1, rows.starts[worker] - 1, -1):
            t = row - rows.starts[worker]
            move = rows.move[row]
            bonus = rows.bonus[row]
            quality = rows.quality[row]
            for j in range(states):
                here = belief[t + 1, j] * ahead[j]
                right = quality
                if 0 < quality < 1:
                    right *= high[bonus, j] / (1 - quality + (2 * quality - 1) * high[bonus, j])
                grades[bonus, j, 0] += here * (1 - right)
                grades[bonus, j, 1] += here * right
                arriving[j] = fits[t, j] * ahead[j]
            for i in range(states):
                total = 0.0
                for j in range(states):
                    onward = moves[move, i, j] * arriving[j]
                    moved[move, i, j] += belief[t, i] * onward
                    total += onward
                ahead[i] = total
        for i in range(states):
            first[i] += initial[i] * ahead[i]
    return likelihood, Counts(first, moved[:levels], grades)


@kernel
def sampled_counts(
    rows: Rows, initial: Floats, transition: Floats, high: Floats, rng: np.random.Generator
) -> tuple[float, Counts]:
    """The log-likelihood, and the counts of one draw of every state and of every uncertain quality."""
    (levels, states) = high.shape
    moves = _with_stay(transition)
    belief, fits = _room(rows, states)
    first = np.zeros(states)
    moved = np.zeros(moves.shape)
    grades = np.zeros((levels, states, 2))
    weights = np.empty(states)
    likelihood = 0.0
    for worker in range(len(rows.starts) - 1):
        likelihood += _forward(rows, worker, initial, moves, high, belief, fits)
        state = pick(belief[rows.starts[worker + 1] - rows.starts[worker]], rng.random())
        for row in range(rows.starts[worker + 1] - 1, rows.starts[worker] - 1, -1):
            move = rows.move[row]
            bonus = rows.bonus[row]
            quality = rows.quality[row]
            if 0 < quality < 1:
                right = quality * high[bonus, state]
                wrong = (1 - quality) * (1 - high[bonus, state])
                quality = 1.0 if rng.random() * (right + wrong) < right else 0.0
            grades[bonus, state, int(quality)] += 1
            total = 0.0
            for i in range(states):
                weights[i] = belief[row - rows.starts[worker], i] * moves[move, i, state]
                total += weights[i]
            before = pick(weights, rng.random() * total)
            moved[move, before, state] += 1
            state = before
        first[state] += 1
    return likelihood, Counts(first, moved[:levels], grades)


@kernel
def simulated_quality(
    rows: Rows, initial: Floats, transition: Floats, high: Floats, rng: np.random.Generator
) -> Floats:
    """A quality of 0 or 1 for each row, from new workers who get the same offers."""
    moves = _with_stay(transition)
    quality = np.empty(len(rows.bonus))
    for worker in range(len(rows.starts) - 1):
        state = pick(initial, rng.random())
        for row in range(rows.starts[worker], rows.starts[worker + 1]):
            state = pick(moves[rows.move[row], state], rng.random())
            quality[row] = rng.random() < high[rows.bonus[row], state]
    return quality

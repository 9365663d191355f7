"""Each answer beside the other voices on its task, summed for each worker.

The others' *consensus* is the best linear guess at the truth from their answers. Her *slope* is how far her answers
follow it: 0 for any way of guessing, and her correlation with the truth where the consensus is as good as it claims.
How the others agree among themselves on the same tasks shows the slope that the middle worker would have had.

Every answer is measured from its voice's mean on her other tasks, so that no habit earns anything.
"""

from typing import Any, NamedTuple

import numpy as np

from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import inlined, kernel
from bayescrowd.numerics.prefetch import prefetch
from bayescrowd.workers.voices import Voices

# Each of her means starts with this many answers at the log's.
USUAL_ANSWERS = 3.0


class Habits(NamedTuple):
    """Sums over each voice's answers on tasks that have another."""

    answers: Floats
    """(voice,)."""
    given: Floats
    bias: Floats
    """Of her answers less their tasks' means."""
    others: Floats
    """(voice, feature), like `given` and `bias`: of her peers' mean answer."""


class Line(NamedTuple):
    """Sums from which the slope y / x, and its doubt, follow."""

    y: Floats
    x: Floats
    yy: Floats
    xy: Floats
    xx: Floats

    def squares(self, slope: Floats, count: Floats) -> Floats:
        """Of the residuals about their mean, at any slope."""
        squares = self.yy - 2 * slope * self.xy + slope**2 * self.xx
        return np.asarray(np.maximum(squares - (self.y - slope * self.x) ** 2 / np.maximum(count, 1), 0))


class Sums(NamedTuple):
    """For each *unit*: a voice, or a part of her answers."""

    own: Line
    """Her answers times the consensus, against the consensus squared."""
    middle: Line
    """The same for the middle worker, from the tasks that have two other voices."""
    answers: Floats
    spread: Floats
    others_spread: Floats
    """Like `spread`: of squared answers."""
    met: Floats
    met_slope: Floats
    """Of her peers' `Peers.standing`, and of that times their slopes."""
    agreeing: Floats
    known: Floats
    """Like `agreeing`, with each task counted once: of `own.y`, and of what a perfect worker expects of that."""
    luck: Floats
    """The variance of `middle.y` if the others guessed, for answers of one feature with a variance of 1."""
    tastes: Floats
    """The variance that tastes with an sd of 1 would give `own.y`."""
    others: Floats
    """(unit, feature): of her peers' mean answer."""


class Peers(NamedTuple):
    """What is believed of each voice, for judging the others by."""

    skill: Floats
    others: Floats
    """(voice, feature): as in `Sums`."""
    standing: Floats
    slope: Floats
    """(unit,), like `standing`: the weight of one answer toward the middle worker's slope."""

    @property
    def weight(self) -> Floats:
        """(voice,): in a consensus."""
        return np.asarray(self.skill / (1 - self.skill**2))


def habits_in(count: int, voices: Voices) -> Habits:
    sums = _habits(voices, count)
    return Habits(sums[:, 0], *np.hsplit(sums[:, 1:], 3))


def compared(peers: Peers, habits: Habits, hers: Habits, unit: Ints, voices: Voices, given: Voices) -> Sums:
    """`given` and `hers` are the answers to score. `voices` and `habits` are those that the peers gave."""
    # One row a voice, since fetching rows is most of the time.
    weight = peers.weight
    share = 1 / (np.maximum(habits.answers - 1, 0) + USUAL_ANSWERS)
    rows = np.column_stack([weight, weight * peers.skill, share, habits.bias, hers.given, peers.others])
    met = np.column_stack([peers.standing, peers.standing * peers.slope])
    lead = np.zeros(voices.taste.shape[1])
    sums = _compared(voices, given, unit, np.ascontiguousarray(rows), met, lead).T
    tastes = _from_tastes(voices.taste, lead, unit, len(met))
    return Sums(Line(*sums[:5]), Line(*sums[5:10]), *sums[10:18], tastes=tastes, others=sums[18:].T)  # type: ignore[misc]


def _from_tastes(taste: Ints, lead: Floats, unit: Ints, units: int) -> Floats:
    """`lead` is how far each answer's consensus is for the first of its task's things."""
    favoured = np.bincount(taste.ravel(), np.r_[lead, -lead])
    return np.bincount(unit[: len(lead)], lead * (favoured[taste[0]] - favoured[taste[1]]), units).astype(
        float
    )


@inlined
def _seen(feature: int, features: int, backwards: bool) -> Any:
    """Its place in the answer as she saw it. An unsigned index is not checked for counting from the end."""
    return np.uint32(features - 1 - feature if backwards else feature)


@inlined
def _task_mean(mean: Floats, table: Floats, row: Ints, first: int, last: int) -> None:
    for k in range(len(mean)):
        total = 0.0
        for answer in range(first, last):
            total += table[row[answer], k]
        mean[k] = total / (last - first)


@kernel
def _habits(voices: Voices, count: int) -> Floats:
    """(voice, column): the `Habits`, side by side."""
    starts, voice_of, row, swapped, _, _, table = voices
    features = table.shape[1]
    sums = np.zeros((count, 1 + 3 * features))
    mean = np.empty(features)
    for task in range(len(starts) - 1):
        peers = starts[task + 1] - starts[task] - 1
        if peers < 1:
            continue
        _task_mean(mean, table, row, starts[task], starts[task + 1])
        for answer in range(starts[task], starts[task + 1]):
            prefetch(sums, voice_of, answer)
            voice = voice_of[answer]
            sums[voice, 0] += 1
            for k in range(features):
                seen = _seen(k, features, swapped[answer])
                value = table[row[answer], k]
                sums[voice, 1 + seen] += value
                sums[voice, 1 + features + seen] += value - mean[k]
                sums[voice, 1 + 2 * features + seen] += mean[k] + (mean[k] - value) / peers
    return sums


@kernel
def _compared(voices: Voices, given: Voices, unit: Ints, rows: Floats, met: Floats, lead: Floats) -> Floats:
    starts, voice_of, row, swapped, _, _, table = voices
    given_row = given.row
    given_table = given.table
    features = table.shape[1]
    sums = np.zeros((len(met), 18 + features))
    most = 0
    for task in range(len(starts) - 1):
        most = max(most, starts[task + 1] - starts[task])
    unbiased = np.empty((most, features))
    mean = np.empty(features)
    # Over a task's voices, for each feature: of an answer and of its square, by the weight and by its square.
    totals = np.empty((4, features))
    for task in range(len(starts) - 1):
        first = starts[task]
        last = starts[task + 1]
        if last - first < 2:
            continue
        _task_mean(mean, table, row, first, last)
        totals[:] = 0
        per_voice = 1 / (last - first)
        weights = weights2 = weights4 = known = known2 = standing = slopes = 0.0
        for answer in range(first, last):
            prefetch(rows, voice_of, answer)
            prefetch(sums, unit, answer)
            prefetch(met, unit, answer)
            voice = voice_of[answer]
            weight = rows[voice, 0]
            weights += weight
            weights2 += weight**2
            weights4 += weight**4
            known += rows[voice, 1]
            known2 += rows[voice, 1] ** 2
            standing += met[unit[answer], 0]
            slopes += met[unit[answer], 1]
            share = rows[voice, 2]
            label = row[answer]
            backwards = swapped[answer]
            for k in range(features):
                value = table[label, k]
                value -= (rows[voice, 3 + _seen(k, features, backwards)] - value + mean[k]) * share
                unbiased[answer - first, k] = value
                totals[0, k] += weight * value
                totals[1, k] += weight * value**2
                totals[2, k] += weight**2 * value
                totals[3, k] += weight**2 * value**2
        for answer in range(first, last):
            voice = voice_of[answer]
            own = unit[answer]
            weight = rows[voice, 0]
            share = rows[voice, 2]
            rest = weights - weight
            per_weight = 1 / rest
            rest2 = weights2 - weight**2
            signal = known - rows[voice, 1]
            kept = 1 / (1 + signal)
            per_signal = 1 / signal
            label = given_row[answer]
            backwards = swapped[answer]
            product = square = together = spread = others_spread = 0.0
            for k in range(features):
                seen = _seen(k, features, backwards)
                value = unbiased[answer - first, k]
                theirs = (totals[0, k] - weight * value) * per_weight
                usual = (rows[voice, np.uint32(3 + 2 * features + seen)] - theirs) * share
                hers = given_table[label, k]
                hers -= (rows[voice, np.uint32(3 + features + seen)] - hers) * share
                consensus = rest * (theirs - usual)
                alone = totals[3, k] - 2 * usual * totals[2, k] - weight**2 * value * (value - 2 * usual)
                product += hers * consensus
                square += consensus**2
                together += consensus**2 - alone - rest2 * usual**2
                spread += hers**2
                others_spread += (totals[1, k] - weight * value**2) * per_weight + usual * (
                    usual - 2 * theirs
                )
                sums[own, 18 + seen] += theirs
                if len(lead) and k == 0:
                    lead[answer] = consensus * kept
            # The share of the others' evidence that lies in pairs of them.
            paired = max(1 - (known2 - rows[voice, 1] ** 2) * per_signal**2, 0.0) * (last - first > 2)
            square *= kept**2
            _add(sums, own, 0, product * kept, square)
            _add(sums, own, 5, together * per_signal * kept * (last - first > 2), paired * square)
            sums[own, 10] += 1
            sums[own, 11] += spread
            sums[own, 12] += others_spread
            sums[own, 13] += standing - met[own, 0]
            sums[own, 14] += slopes - met[own, 1]
            sums[own, 15] += product * kept * per_voice
            sums[own, 16] += signal * kept * per_voice
            sums[own, 17] += 2 * max(rest2**2 - weights4 + weight**4, 0.0) * (per_signal * kept) ** 2
    return sums


@inlined
def _add(sums: Floats, row: int, first: int, y: float, x: float) -> None:
    sums[row, first] += y
    sums[row, first + 1] += x
    sums[row, first + 2] += y * y
    sums[row, first + 3] += x * y
    sums[row, first + 4] += x * x

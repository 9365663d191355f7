"""Standard units for ratings, in which errors are about as large everywhere.

    standard = (asinh(bend * (rating - centre)) - origin) / unit

That is a straight line near `centre` and a logarithm far from it, on either side. So it suits scales, counts, prices
and losses alike, whatever their units and sign. A *scale* is those four numbers.
"""

from itertools import product

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.models.kinds.interface import TASKS_TRIED, Values
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.probability import robust_ends

# With this bend, over the ratings' whole range, the line is straight.
STRAIGHT = 1e-4
# The quantiles of the tasks' levels that are tried as the centre.
CENTRES = (0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1)
# The distances from the centre at which errors start to grow, as multiples of a small error.
KNEES = tuple(np.geomspace(1, 300, 8))
# A bend must raise the log likelihood of the errors' sizes by this much, and by this much more a task.
EVIDENCE = 6.0
WORTHWHILE = 0.05


def scale_of(log: VoteLog) -> Values:
    centre, bend = _bend(log)
    given = np.arcsinh(bend * (log.numbers - centre))[log.label]
    # A few wild numbers must not set the units.
    low, high = robust_ends(given)
    usual = given.clip(2 * low - high, 2 * high - low) if high > low else given
    return {"centre": centre, "bend": bend, "origin": usual.mean(), "unit": usual.std() or bend}


def standard(scale: Values, numbers: Floats) -> Floats:
    return np.asarray(
        (np.arcsinh(scale["bend"] * (numbers - scale["centre"])) - scale["origin"]) / scale["unit"]
    )


def as_given(scale: Values, values: Floats) -> Floats:
    """From standard units to the ratings' own."""
    return np.asarray(scale["centre"] + np.sinh(scale["origin"] + scale["unit"] * values) / scale["bend"])


def unit_at(scale: Values, values: Floats) -> Floats:
    """The size of a standard unit there, in the ratings' own."""
    return np.asarray(scale["unit"] * np.cosh(scale["origin"] + scale["unit"] * values) / scale["bend"])


def middles(log: VoteLog) -> Ints:
    """(2, task): its two middle labels, which are equal if it has an odd number of votes."""
    return _ranked(log, (log.task_votes - 1) // 2, log.task_votes // 2)


def _ranked(log: VoteLog, *ranks: Ints) -> Ints:
    """(rank, task): the label with that rank among the task's."""
    labels = len(log.classes)
    ordered = np.sort(log.task.astype(np.int64) * labels + log.label) % labels
    return np.asarray(ordered.take(log.starts[:-1] + np.array(ranks), mode="clip"))


def _bend(log: VoteLog) -> tuple[float, float]:
    """The centre and the bend that best predict how far a task's ratings are apart, from its level."""
    used = log.numbers[np.unique(log.label)]
    straight = float(np.median(used)), STRAIGHT / (float(np.ptp(used)) or 1.0)
    count = log.task_votes
    low, below, above, high = log.numbers[_ranked(log, 0 * count, (count - 1) // 2, count // 2, count - 1)]
    # Ratings on an end of the scale may be cut off there, and so say nothing of their errors.
    bottom, top = robust_ends(log.numbers[log.label])
    inner = np.flatnonzero((count > 1) & (low > bottom) & (high < top))
    if len(inner) <= EVIDENCE:
        return straight
    level = (below + above) / 2
    inner = inner[np.argsort(level[inner], kind="stable")][:: 1 + len(inner) // TASKS_TRIED]
    # The range of n ratings grows about as the log of n.
    error = (high - low + np.diff(used).min())[inner] / np.log(count[inner] + 0.5)
    knees = np.quantile(error, 0.1) * np.array(KNEES)
    tried = [straight, *product(np.quantile(level[inner], CENTRES), 1 / knees)]
    left = np.array(
        [np.log(error / np.hypot(1, bend * (level[inner] - centre))).var() for centre, bend in tried]
    )
    gain = -len(inner) * np.log(left + 1e-12) / 2 - (EVIDENCE + WORTHWHILE * len(inner)) * (
        np.arange(len(tried)) > 0
    )
    return tried[int(gain.argmax())]

"""Work as the model would have it, and whether the real work looks like that.

A worker's sequence is reduced to a few statistics, so what is kept does not grow with its length.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayescrowd.bonuses.sequences import UNGRADED, Sequences
from bayescrowd.bonuses.states.model import Parameters
from bayescrowd.bonuses.states.recursions import Rows, filtered, simulated_quality
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Floats

# In each tail of each check, so that a right model fails one of the three in under one fit in thirty.
MIN_P_VALUE = 0.005
_QUANTILES = 256
_EM_STEPS = 50


class Statistics(NamedTuple):
    """(..., workers) each."""

    quality: Floats
    """The share of her answers that are of high quality."""
    switches: Floats
    """The share of her answers after the first that differ in quality from the one before."""
    trend: Floats
    """The quality of the later half of her answers, less that of the earlier half."""


class Check(NamedTuple):
    over_workers: Callable[..., Floats]
    finding: str


_CHECKS = {
    "quality": Check(np.std, "workers' shares of good work vary by {}"),
    "switches": Check(np.mean, "work switches between good and poor on {} of tasks"),
    "trend": Check(np.mean, "good work changes by {} over a session"),
}


def observed(sequences: Sequences) -> Statistics:
    """The statistics of the real work."""
    return _summariser(sequences)(_chances_of_high(sequences.quality))


def replicated(sequences: Sequences, draws: Parameters, rng: np.random.Generator) -> Statistics:
    """The statistics of new workers who get the same offers, under each draw."""
    summarise = _summariser(sequences)
    grade = _grader(sequences.quality, rng)
    replicates = [
        summarise(grade(simulated_quality(sequences.rows, *draw, rng))) for draw in zip(*draws, strict=True)
    ]
    return Statistics(*map(np.stack, zip(*replicates, strict=True)))


def log_likelihoods(rows: Rows, draws: Parameters) -> Floats:
    """(draws, workers) With her states summed out."""
    return np.stack([filtered(rows, *draw)[0] for draw in zip(*draws, strict=True)])


def misfit(real: Statistics, replicates: Statistics) -> str:
    """The first thing that the model fails to reproduce, in words, or ""."""
    findings = [
        _finding(check, getattr(real, name), getattr(replicates, name)) for name, check in _CHECKS.items()
    ]
    if not any(findings):
        return ""
    return (
        f"The ranges for bonuses may be too narrow: {next(filter(None, findings))}. "
        f"Try more {option('states')}, unless tasks differ in difficulty."
    )


def _finding(check: Check, real: Floats, replicates: Floats) -> str:
    value = check.over_workers(real)
    expected = check.over_workers(replicates, axis=-1)
    if min((expected <= value).mean(), (expected >= value).mean()) >= MIN_P_VALUE:
        return ""
    return f"{check.finding.format(f'{value:.1%}')}, where the model expects {np.median(expected):.1%}"


def _summariser(sequences: Sequences) -> Callable[[Floats], Statistics]:
    """A function from the quality of each row to the workers' statistics."""
    firsts = sequences.starts[:-1]
    answers = np.diff(sequences.starts)
    follows = sequences.place > 0
    half = np.sign(sequences.place - (answers[sequences.worker] - 1) / 2)

    def summarise(quality: Floats) -> Statistics:
        changes = follows * np.abs(np.diff(quality, prepend=0))
        return Statistics(
            np.add.reduceat(quality, firsts) / answers,
            np.add.reduceat(changes, firsts) / np.maximum(answers - 1, 1),
            np.add.reduceat(half * quality, firsts) / np.maximum(answers // 2, 1),
        )

    return summarise


def _chances_of_high(grades: Floats) -> Floats:
    """Each answer's chance of high quality, given its grade and the overall rate. A certain grade is unchanged."""
    chances = grades
    for _ in range(_EM_STEPS):
        rate = chances.mean()
        chances = rate * grades / (rate * grades + (1 - rate) * (1 - grades))
    return chances


def _grader(grades: Floats, rng: np.random.Generator) -> Callable[[Floats], Floats]:
    """A function that grades simulated work with as much doubt as the real work was graded with.

    Work of high quality gets one of the real grades, in proportion to the chance that it marked such work, and
    likewise for low. An answer that had no grade gets none.
    """
    chances = _chances_of_high(grades)
    ungraded = grades == UNGRADED
    # The two ends stand in where no real work was low, or none was high.
    pool = np.append(chances[~ungraded], [0.0, 1.0])
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    quantiles = np.stack(
        [np.quantile(pool, levels, method="inverted_cdf", weights=weights) for weights in (1 - pool, pool)]
    )

    def grade(quality: Floats) -> Floats:
        drawn = quantiles[quality.astype(int), rng.integers(_QUANTILES, size=len(quality))]
        return np.where(ungraded, chances, drawn)

    return grade

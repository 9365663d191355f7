"""Draws from the crowd model's posterior, by Metropolis within Gibbs. Every step targets `CrowdModel.statement`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.models.crowd import (
    BLUR,
    CLASS_SD,
    LEVEL_PRIOR,
    MAX_LOG_ODDS,
    MEAN_SD,
    MISLEADING_PRIOR,
    SLIP_PRIOR,
    SPREAD_SCALES,
    CrowdDraw,
    CrowdModel,
    hit_chances,
    vote_arrays,
)
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import dirichlet, drawn, normalised

WARM_UP = 20
THINNING = 8
# Beyond this much work a sweep, draws are thinned less. So many votes leave little doubt for the sweeps to explore.
MAX_WORK = 100_000


def posterior(model: CrowdModel, truths: Sequence[Ints], rng: np.random.Generator) -> list[CrowdDraw]:
    """A draw given each of `truths`, which are imputations of the tasks' classes. One chain runs through them all."""
    thinning = int(np.clip(THINNING * MAX_WORK // _work(model), 1, THINNING))
    draw = _first_draw(model, truths[0])
    kept = []
    for truth in [truths[0]] * WARM_UP + list(truths):
        for _ in range(thinning):
            draw = _sweep(draw, model, truth, rng)
        kept.append(draw)
    return kept[WARM_UP:]


def _work(model: CrowdModel) -> int:
    """What a sweep costs. A row takes about as long as ten votes, and both go by the classes."""
    log = model.log
    return (len(log.task) + 10 * len(log.workers)) * len(log.classes)


def _first_draw(model: CrowdModel, truth: Ints) -> CrowdDraw:
    """From the pairs of votes on a task. On a large log, the sampler's small steps would not get far from its start."""
    workers = len(model.log.workers)
    classes = len(model.log.classes)
    levels = normalised(LEVEL_PRIOR)
    means = model.prior_mean + MEAN_SD * np.linspace(-1.5, 2.5, 41)
    hits = hit_chances(means, model.guess)
    agreement = (hits**2 + model.guess / (1 - model.guess) * (1 - hits) ** 2) @ levels
    mean = means[np.abs(agreement - model.pairs.trace() / model.pairs.sum()).argmin()]
    effects = (
        np.full((1, 1), mean),
        np.zeros((1, classes)),
        np.zeros((workers, 1)),
        np.zeros((workers, classes)),
    )
    prevalence = normalised(1 + np.bincount(truth, minlength=classes))
    slips = normalised(1 - np.eye(classes))
    return CrowdDraw(
        prevalence, levels, effects, (0.5, 0.3), slips, normalised(MISLEADING_PRIOR)[0], model.guess
    )


def _sweep(draw: CrowdDraw, model: CrowdModel, truth: Ints, rng: np.random.Generator) -> CrowdDraw:
    log = model.log
    classes = len(log.classes)
    draw, subtypes = _along_the_ridge(draw, model, truth, rng)
    subtype = drawn(subtypes.reshape(len(subtypes), -1), rng)
    apparent, level = np.divmod(subtype, len(BLUR))
    votes, given = _tallies(*vote_arrays(log), subtype, len(log.workers), classes)
    np.add.at(given, (apparent, truth), 1)
    draw = _effects(draw, votes, model.prior_mean, rng)
    return replace(
        _spreads(draw, votes, rng),
        prevalence=dirichlet(1.0 + np.bincount(apparent, minlength=classes), rng),
        levels=dirichlet(LEVEL_PRIOR + np.bincount(level, minlength=len(BLUR)), rng),
        slips=normalised((1 - np.eye(classes)) * dirichlet(SLIP_PRIOR + given, rng)),
        misleading=dirichlet(MISLEADING_PRIOR + np.bincount(apparent == truth, minlength=2), rng)[0],
    )


def _accepted(gain: Any, rng: np.random.Generator) -> Any:
    """Metropolis's test, for each entry of the gains in log density."""
    return -rng.standard_exponential(np.shape(gain)) < gain


def _along_the_ridge(
    draw: CrowdDraw, model: CrowdModel, truth: Ints, rng: np.random.Generator
) -> tuple[CrowdDraw, Floats]:
    """A few votes a task cannot tell better workers on harder tasks from worse ones on easier tasks.

    Gibbs steps would creep along that ridge, so this one moves both at once, with the subtypes summed out.
    """
    subtypes, density = _collapsed(draw, model, truth)
    for size in rng.uniform(0.5, 1.5), rng.uniform(0.05, 0.5):
        levels = normalised(draw.levels * np.exp(size * rng.standard_normal(len(BLUR))))
        blurred = np.log((draw.levels @ (1 - BLUR) ** 2) / (levels @ (1 - BLUR) ** 2)) / 2
        mean = draw.effects[0] + np.exp(rng.uniform(0.5, 2.5)) * blurred
        moved = replace(draw, levels=levels, effects=(mean, *draw.effects[1:]))
        moved_subtypes, moved_density = _collapsed(moved, model, truth)
        if _accepted(moved_density - density, rng):
            draw = moved
            subtypes = moved_subtypes
            density = moved_density
    return draw, subtypes


def _collapsed(draw: CrowdDraw, model: CrowdModel, truth: Ints) -> tuple[Floats, float]:
    """The subtypes' probabilities, and the log posterior of the mean and the levels' log-ratios."""
    subtypes, logs = draw.subtypes(model.log, truth)
    mean = (draw.effects[0].item() - model.prior_mean) / MEAN_SD
    return subtypes, logs.sum() + LEVEL_PRIOR @ np.log(draw.levels) - mean**2 / 2


def _effects(draw: CrowdDraw, votes: Ints, prior_mean: float, rng: np.random.Generator) -> CrowdDraw:
    """A step for each effect. Those of one array touch different votes, so they move at once."""
    effects = list(draw.effects)
    sizes = votes.sum(axis=(0, 3))
    fit = _log_likelihood(votes, sum(effects), draw.guess)
    priors = zip((prior_mean, 0, 0, 0), (MEAN_SD, CLASS_SD, *draw.spreads), strict=True)
    for place, (centre, sd) in enumerate(priors):
        effect = effects[place]
        shared = tuple(axis for axis in (0, 1) if effect.shape[axis] == 1)
        step = 2 / np.sqrt(sd**-2 + 0.1 * sizes.sum(axis=shared, keepdims=True))
        moved = effect + step * rng.standard_normal(effect.shape)
        moved_fit = _log_likelihood(votes, sum(effects) - effect + moved, draw.guess)
        gain = (moved_fit - fit).sum(axis=shared, keepdims=True)
        gain += ((effect - centre) ** 2 - (moved - centre) ** 2) / (2 * sd**2)
        accepted = _accepted(gain, rng)
        effects[place] = np.where(accepted, moved, effect)
        fit = np.where(accepted, moved_fit, fit)
    return replace(draw, effects=tuple(effects))


def _spreads(draw: CrowdDraw, votes: Ints, rng: np.random.Generator) -> CrowdDraw:
    """A spread moves with its effects held and then with them scaled, as each way sticks where the other does not."""
    effects = list(draw.effects)
    spreads = list(draw.spreads)
    fit = _log_likelihood(votes, sum(effects), draw.guess).sum()
    for place, scale in enumerate(SPREAD_SCALES):
        effect = effects[2 + place]
        spreads[place] = _spread(spreads[place], effect, scale, rng)
        factor = np.exp(0.3 * rng.standard_normal())
        moved_fit = _log_likelihood(votes, sum(effects) + (factor - 1) * effect, draw.guess).sum()
        gain = moved_fit - fit + np.log(factor) - (factor**2 - 1) * (spreads[place] / scale) ** 2 / 2
        if _accepted(gain, rng):
            effects[2 + place] = effect * factor
            spreads[place] *= factor
            fit = moved_fit
    return replace(draw, effects=tuple(effects), spreads=tuple(spreads))


def _spread(spread: float, effect: Floats, scale: float, rng: np.random.Generator) -> float:
    def density(sd: float) -> Any:
        """Of its logarithm."""
        return (1 - effect.size) * np.log(sd) - (effect**2).sum() / (2 * sd**2) - sd**2 / (2 * scale**2)

    moved = float(spread * np.exp(1.5 / np.sqrt(effect.size) * rng.standard_normal()))
    return moved if _accepted(density(moved) - density(spread), rng) else spread


@kernel
def _tallies(
    starts: Ints, worker: Ints, label: Ints, subtype: Ints, workers: int, classes: int
) -> tuple[Ints, Ints]:
    """The votes by (whether they hit, worker, apparent class, level), and by (apparent class, label)."""
    votes = np.zeros((2, workers, classes, len(BLUR)), np.int64)
    given = np.zeros((classes, classes), np.int64)
    for task in range(len(subtype)):
        apparent, level = divmod(subtype[task], len(BLUR))
        for v in range(starts[task], starts[task + 1]):
            votes[int(label[v] == apparent), worker[v], apparent, level] += 1
            given[apparent, label[v]] += 1
    return votes, given


@kernel
def _log_likelihood(votes: Ints, log_odds: Any, guess: float) -> Floats:
    """(worker, apparent class): of the hits and misses. It passes over the cells without votes, which are most."""
    fit = np.zeros(log_odds.shape)
    for worker, k in np.ndindex(log_odds.shape):
        for level in range(len(BLUR)):
            misses = votes[0, worker, k, level]
            hits = votes[1, worker, k, level]
            if misses or hits:
                clear = 1 / (1 + np.exp(-min(max(log_odds[worker, k], -MAX_LOG_ODDS), MAX_LOG_ODDS)))
                chance = clear * (1 - BLUR[level]) + BLUR[level] * guess
                fit[worker, k] += misses * np.log(1 - chance) if misses else 0
                fit[worker, k] += hits * np.log(chance) if hits else 0
    return fit

"""The model of a crowd that forecasts rest on, and draws from its posterior.

A task has a *kind*: the class that it looks like, and a level of difficulty. Given the kind, votes are independent:

    P(a vote names the apparent class) = (1 - BLUR[level]) * expit(the sum of the effects) + BLUR[level] * guess
    P(the truth is another class) = expit(misleading + its class's offset + MISLEADING_BY_LEVEL[level])

Votes show the first line, and only gold shows the second. A rule that stops on the votes that it has seen leaves the
likelihood as it is, so the posterior also holds for a log that a process collected.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import dirichlet, drawn, normalised

BLUR = np.array([0.0, 0.4, 0.8])
LEVEL_PRIOR = np.array([1.5, 0.3, 0.3])
MISLEADING_BY_LEVEL = np.array([0.0, 1.2, 2.4])
# Normal priors, in log-odds. The mean is counted from that of a guess.
MEAN, MEAN_SD, CLASS_SD = 2.0, 1.2, 0.6
MISLEADING_CLASS_SD = 0.8
# A gamma prior on the odds that a clear task misleads. Its shape leaves room for a crowd that is never misled, and its
# scale is a multiple of the root of the rate at which two votes disagree. Real logs set both.
MISLEADING_SHAPE, MISLEADING_SCALE = 0.4, 0.3
MISLEADING_GRID = np.linspace(-14, 2, 161)
# Half-normal priors on the spread of workers, and of a worker's classes.
SPREAD_SCALES = 1.0, 0.7
DRAWS, WARM_UP, THINNING = 40, 20, 8
# Beyond this much work a sweep, draws are thinned less. So many votes leave little doubt for the sweeps to explore.
MAX_WORK = 100_000
MIN_VOTES = 5
# By luck, a class may have this many tasks more than its votes show.
UNSEEN_TASKS = 5
# Log-odds stay within this, so that no vote is impossible.
MAX_LOG_ODDS = 12.0


@dataclass(frozen=True, eq=False)
class CrowdDraw:
    """One value of every parameter."""

    prevalence: Floats
    """(apparent class,)."""
    levels: Floats
    """(level,): their shares."""
    effects: tuple[Floats, ...]
    """The mean (1, 1), and those of classes (1, class), workers (worker, 1) and both (worker, class)."""
    spreads: tuple[float, ...]
    """The standard deviations of the last two."""
    slips: Floats
    """(apparent class, label): where the other votes go."""
    misleading: Floats
    """(1 + class,): the common log-odds, and each class's offset."""
    hidden: Floats
    """(apparent class, truth): what a misleading task really is."""
    guess: float
    """The chance of the apparent class when it is no likelier than its nearest rival."""
    disagreement: float
    """How often two votes on a task differ. Like `guess`, it is read off the log and then fixed."""
    most_prevalent: Floats
    """(apparent class,): a class is named at least as often as by a guess, so its votes bound its share."""

    @cached_property
    def hits(self) -> Floats:
        """(worker, apparent class, level): the chance that a vote names the apparent class."""
        return _hits(sum(self.effects), self.guess)

    @cached_property
    def misled(self) -> Floats:
        """(apparent class, level): the chance that the truth is another class."""
        return _misled(self.misleading)

    def kinds(self, log: VoteLog) -> tuple[Floats, Floats]:
        """(task, apparent class, level) probabilities from the votes, and each task's log-likelihood."""
        prior = np.outer(self.prevalence, self.levels)
        slips = np.ascontiguousarray(np.repeat(self.slips.T, len(BLUR), axis=1))
        kinds, logs = _kinds(*_arrays(log), prior.ravel(), self.hits.reshape(len(self.hits), -1), slips)
        return kinds.reshape(-1, *prior.shape), logs

    def truth(self, kinds: Floats) -> Floats:
        """(task, class), from the probabilities of the kinds."""
        misleading = np.einsum("tkl,kl->tk", kinds, self.misled)
        return np.asarray(np.einsum("tkl->tk", kinds) - misleading + misleading @ self.hidden)

    def explains(self, evidence: Floats) -> Floats:
        """(task, apparent class, level): the likelihood of each kind, from that of each truth, (task, class)."""
        other = evidence @ self.hidden.T
        return evidence[:, :, None] * (1 - self.misled) + other[:, :, None] * self.misled

    def vote(self, kind: Ints, worker: Ints, rng: np.random.Generator) -> Ints:
        """A label from each worker. Kinds are numbered class by class."""
        apparent, level = np.divmod(kind, len(BLUR))
        hit = rng.random(len(kind)) < self.hits[worker, apparent, level]
        return np.where(hit, apparent, drawn(self.slips[apparent], rng))

    def likelihood(self, hits: Floats, label: Ints) -> Floats:
        """(vote, apparent class, level), like `hits`, which has the row of each vote's worker."""
        named = label[:, None] == np.arange(len(self.slips))
        return np.where(named[:, :, None], hits, (1 - hits) * self.slips.T[label][:, :, None])

    @classmethod
    def start(cls, workers: int, classes: int) -> Self:
        shapes = (1, classes), (workers, 1), (workers, classes)
        effects = np.full((1, 1), _prior_mean(classes)), *map(np.zeros, shapes)
        others, misleading = (
            normalised(1 - np.eye(classes)),
            np.r_[-4.0, np.zeros(classes)],
        )
        prevalence = np.full(classes, 1 / classes)
        return cls(
            prevalence,
            normalised(LEVEL_PRIOR),
            effects,
            (0.5, 0.3),
            others,
            misleading,
            others,
            1 / classes,
            0.2,
            np.ones(classes),
        )


def pooled(log: VoteLog) -> tuple[Ints, VoteLog]:
    """Each worker's row, and the log with rows for workers. Row 0 is shared by all who have too few votes to know."""
    known = log.worker_votes >= MIN_VOTES
    row, names = (
        np.where(known, np.cumsum(known, dtype=np.int32), 0),
        log.workers[np.append(0, np.flatnonzero(known))],
    )
    return row, VoteLog(
        log.task, row[log.worker], log.label, log.tasks, names, log.classes, log.gold, log.control
    )


def work(log: VoteLog) -> int:
    """What a sweep costs. A row takes about as long as ten votes, and both go by the classes."""
    return (len(log.task) + 10 * int((log.worker_votes >= MIN_VOTES).sum())) * len(log.classes) + 1


def posterior(log: VoteLog, rng: np.random.Generator, thinning: int = THINNING) -> list[CrowdDraw]:
    """Draws by Metropolis within Gibbs. All the log's gold is used."""
    draw, kept = _first_draw(log), []
    thinning = min(thinning, max(THINNING * MAX_WORK // work(log), 1))
    # Without gold the share that misleads is the widest doubt by far, so the few draws cover its quantiles evenly.
    quantiles = np.repeat(np.append(rng.random(WARM_UP), (rng.permutation(DRAWS) + 0.5) / DRAWS), thinning)
    for sweep, quantile in enumerate(quantiles, 1):
        draw, kinds = _along_the_ridge(draw, log, rng)
        draw = _given_kinds(draw, log, drawn(kinds.reshape(len(kinds), -1), rng), quantile, rng)
        if sweep > WARM_UP * thinning and sweep % thinning == 0:
            kept.append(draw)
    return kept


def _arrays(log: VoteLog) -> tuple[Ints, Ints, Ints]:
    """In fixed types, so that each kernel is compiled once."""
    worker, label = (each.astype(np.int32, copy=False) for each in (log.worker, log.label))
    return log.starts.astype(np.int64, copy=False), worker, label


def _prior_mean(classes: int) -> float:
    return float(MEAN - np.log(classes - 1) / 2)


def _first_draw(log: VoteLog) -> CrowdDraw:
    """From the pairs of votes on a task. On a large log, the sampler's small steps would not get far from its start."""
    start = CrowdDraw.start(len(log.workers), len(log.classes))
    counts = label_counts(log.task, log.label, (len(log.tasks), len(log.classes))).astype(float)
    pairs = counts.T @ counts - np.diag(counts.sum(axis=0)) + 1 / len(log.classes)
    rivals = pairs * (1 - np.eye(len(log.classes)))
    nearest, disagreement = rivals.max(axis=1).sum() / rivals.sum(), rivals.sum() / pairs.sum()
    # The guess is 1 / classes if slips spread evenly, and 1/2 if classes come in pairs.
    guess, means = (
        nearest / (1 + nearest),
        _prior_mean(len(log.classes)) + MEAN_SD * np.linspace(-1.5, 2.5, 41),
    )
    hits = _hits(means[None], guess)[0]
    agreement = (hits**2 + nearest * (1 - hits) ** 2) @ start.levels
    mean = np.full((1, 1), means[np.abs(agreement - 1 + disagreement).argmin()])
    # Without this bound, a class that is hardly ever named could stand for a second kind of a common class's tasks.
    shares = np.where(log.task_votes[:, None], counts / np.maximum(log.task_votes, 1)[:, None], 1)
    most = (shares.sum(axis=0) + UNSEEN_TASKS) / (max(len(shares), 1) * guess)
    return replace(
        start,
        effects=(mean, *start.effects[1:]),
        guess=float(guess),
        disagreement=float(disagreement),
        most_prevalent=most,
    )


def _hits(log_odds: Any, guess: float) -> Floats:
    clear = expit(np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS))
    return np.asarray(clear[:, :, None] * (1 - BLUR) + BLUR * guess)


def _misled(misleading: Floats) -> Floats:
    return np.asarray(expit(misleading[0] + misleading[1:, None] + MISLEADING_BY_LEVEL))


def _with_gold(draw: CrowdDraw, log: VoteLog) -> tuple[Floats, float]:
    """The kinds given gold too, and the log posterior as far as the levels and the mean change it."""
    kinds, logs = draw.kinds(log)
    known = np.flatnonzero(log.has_gold)
    joint = kinds[known] * draw.explains(np.eye(len(log.classes))[log.gold[known]])
    chance = joint.sum(axis=(1, 2), keepdims=True)
    kinds[known] = joint / chance
    mean = (draw.effects[0].item() - _prior_mean(len(log.classes))) / MEAN_SD
    return kinds, logs.sum() + np.log(chance).sum() + LEVEL_PRIOR @ np.log(draw.levels) - mean**2 / 2


def _along_the_ridge(draw: CrowdDraw, log: VoteLog, rng: np.random.Generator) -> tuple[CrowdDraw, Floats]:
    """A few votes a task cannot tell better workers on harder tasks from worse ones on easier tasks.

    Gibbs steps would creep along that ridge, so this one moves both at once, with the kinds summed out.
    """
    kinds, density = _with_gold(draw, log)
    for size in rng.uniform(0.5, 1.5), rng.uniform(0.05, 0.5):
        levels = normalised(draw.levels * np.exp(size * rng.standard_normal(len(BLUR))))
        blurred = np.log((draw.levels @ (1 - BLUR) ** 2) / (levels @ (1 - BLUR) ** 2)) / 2
        mean = draw.effects[0] + np.exp(rng.uniform(0.5, 2.5)) * blurred
        moved = replace(draw, levels=levels, effects=(mean, *draw.effects[1:]))
        moved_kinds, moved_density = _with_gold(moved, log)
        if -rng.standard_exponential() < moved_density - density:
            draw, kinds, density = moved, moved_kinds, moved_density
    return draw, kinds


def _given_kinds(
    draw: CrowdDraw, log: VoteLog, kind: Ints, quantile: float, rng: np.random.Generator
) -> CrowdDraw:
    classes, (apparent, level) = len(log.classes), np.divmod(kind, len(BLUR))
    others, known = 1 - np.eye(classes), log.has_gold
    votes, given = _tallies(*_arrays(log), kind, len(log.workers), classes)
    gold = _table(
        (log.gold[known] != apparent[known], apparent[known], level[known]), (2, classes, len(BLUR))
    )
    slips = normalised(others * dirichlet(0.5 + given, rng))
    hidden = normalised(
        others
        * dirichlet(1 + classes * slips + _table((apparent[known], log.gold[known]), others.shape), rng)
    )
    prevalence = dirichlet(1.0 + np.bincount(apparent, minlength=classes), rng)
    return CrowdDraw(
        normalised(np.minimum(prevalence, draw.most_prevalent)),
        dirichlet(LEVEL_PRIOR + np.bincount(level, minlength=len(BLUR)), rng),
        *_workers(draw, votes, rng),
        slips,
        _misleading(draw.misleading, gold, MISLEADING_SCALE * draw.disagreement**0.5, quantile, rng),
        hidden,
        draw.guess,
        draw.disagreement,
        draw.most_prevalent,
    )


def _table(codes: tuple[Any, ...], shape: tuple[int, ...]) -> Ints:
    return np.bincount(np.ravel_multi_index(codes, shape), minlength=int(np.prod(shape))).reshape(shape)


def _binomial(counts: Ints, chance: Floats) -> Floats:
    """The log-likelihood of failures and successes, (2, ..., level), summed over the levels."""
    return np.asarray((counts[0] * np.log1p(-chance) + counts[1] * np.log(chance)).sum(axis=-1))


def _metropolis(value: Any, step: Any, density: Callable[[Any], Any], rng: np.random.Generator) -> Any:
    """One step for each entry, whose log densities are independent."""
    moved = value + step * rng.standard_normal(np.shape(value))
    return np.where(
        -rng.standard_exponential(np.shape(value)) < density(moved) - density(value), moved, value
    )


def _workers(
    draw: CrowdDraw, votes: Ints, rng: np.random.Generator
) -> tuple[tuple[Floats, ...], tuple[float, ...]]:
    effects, spreads, sizes = list(draw.effects), list(draw.spreads), votes.sum(axis=(0, 3))
    fit = _fit(votes, sum(effects), draw.guess)
    priors = zip((_prior_mean(sizes.shape[1]), 0, 0, 0), (MEAN_SD, CLASS_SD, *spreads), strict=True)
    for place, (centre, sd) in enumerate(priors):
        effect = effects[place]
        shared = tuple(axis for axis in (0, 1) if effect.shape[axis] == 1)
        step = 2 / np.sqrt(sd**-2 + 0.1 * sizes.sum(axis=shared, keepdims=True))
        moved = effect + step * rng.standard_normal(effect.shape)
        moved_fit = _fit(votes, sum(effects) - effect + moved, draw.guess)
        gain = (moved_fit - fit).sum(axis=shared, keepdims=True)
        gain += ((effect - centre) ** 2 - (moved - centre) ** 2) / (2 * sd**2)
        accepted = -rng.standard_exponential(effect.shape) < gain
        effects[place], fit = np.where(accepted, moved, effect), np.where(accepted, moved_fit, fit)
    # A spread moves once with its effects held and once with them scaled, as each way sticks where the other does not.
    for place, scale in enumerate(SPREAD_SCALES):
        effect = effects[2 + place]
        spread, factor = _spread(spreads[place], effect, scale, rng), np.exp(0.3 * rng.standard_normal())
        moved_fit = _fit(votes, sum(effects) + (factor - 1) * effect, draw.guess)
        gain = (moved_fit - fit).sum() + np.log(factor) - (factor**2 - 1) * (spread / scale) ** 2 / 2
        if -rng.standard_exponential() < gain:
            effects[2 + place], spread, fit = effect * factor, spread * factor, moved_fit
        spreads[place] = spread
    return tuple(effects), tuple(spreads)


def _spread(spread: float, effect: Floats, scale: float, rng: np.random.Generator) -> float:
    def density(log_sd: Any) -> Any:
        variance = np.exp(2 * log_sd)
        return (1 - effect.size) * log_sd - (effect**2).sum() / (2 * variance) - variance / (2 * scale**2)

    return float(np.exp(_metropolis(np.log(spread), 1.5 / np.sqrt(effect.size), density, rng)))


def _misleading(
    misleading: Floats, gold: Ints, scale: float, quantile: float, rng: np.random.Generator
) -> Floats:
    """The common log-odds at a quantile of their conditional posterior, and a step for each offset."""

    def of_offsets(offsets: Floats) -> Any:
        return _binomial(gold, _misled(np.append(common, offsets))) - (offsets / MISLEADING_CLASS_SD) ** 2 / 2

    k, level = np.nonzero(gold.any(axis=0))
    chance = expit(MISLEADING_GRID[:, None] + misleading[1 + k] + MISLEADING_BY_LEVEL[level])
    prior = MISLEADING_SHAPE * MISLEADING_GRID - np.exp(MISLEADING_GRID) / scale
    mass = softmax(prior + _binomial(gold[:, k, level], chance))
    common = np.interp(quantile, mass.cumsum() - mass / 2, MISLEADING_GRID)
    steps = 2.4 / np.sqrt(MISLEADING_CLASS_SD**-2 + gold[1].sum(axis=1))
    return np.append(common, _metropolis(misleading[1:], steps, of_offsets, rng))


@kernel
def _tallies(
    starts: Ints, worker: Ints, label: Ints, kind: Ints, workers: int, classes: int
) -> tuple[Ints, Ints]:
    """The votes by (whether they hit, worker, apparent class, level), and by (apparent class, label)."""
    votes, given = (
        np.zeros((2, workers, classes, len(BLUR)), np.int64),
        np.zeros((classes, classes), np.int64),
    )
    for task in range(len(kind)):
        apparent, level = divmod(kind[task], len(BLUR))
        for v in range(starts[task], starts[task + 1]):
            votes[int(label[v] == apparent), worker[v], apparent, level] += 1
            given[apparent, label[v]] += 1
    return votes, given


@kernel
def _fit(votes: Ints, log_odds: Any, guess: float) -> Floats:
    """`_binomial(votes, _hits(log_odds, guess))`, passing over the cells without votes, which are most of them."""
    fit = np.zeros(log_odds.shape)
    for worker, k in np.ndindex(log_odds.shape):
        for level in range(len(BLUR)):
            misses, hits = votes[0, worker, k, level], votes[1, worker, k, level]
            if misses or hits:
                clear = 1 / (1 + np.exp(-min(max(log_odds[worker, k], -MAX_LOG_ODDS), MAX_LOG_ODDS)))
                chance = clear * (1 - BLUR[level]) + BLUR[level] * guess
                fit[worker, k] += (misses * np.log(1 - chance) if misses else 0) + (
                    hits * np.log(chance) if hits else 0
                )
    return fit


@kernel
def _kinds(
    starts: Ints, worker: Ints, label: Ints, prior: Floats, hits: Floats, slips: Floats
) -> tuple[Floats, Floats]:
    """Kinds are one axis here, and `slips` is (label, kind), so that the inner loop runs on whole vectors."""
    kinds, logs = np.empty((len(starts) - 1, len(prior))), np.zeros(len(starts) - 1)
    named = np.empty(len(BLUR))
    for task in range(len(kinds)):
        for kind in range(len(prior)):
            kinds[task, kind] = prior[kind]
        for v in range(starts[task], starts[task + 1]):
            row, answer, first = worker[v], label[v], label[v] * len(BLUR)
            for level in range(len(BLUR)):
                named[level] = kinds[task, first + level] * hits[row, first + level]
            for kind in range(len(prior)):
                kinds[task, kind] *= (1 - hits[row, kind]) * slips[answer, kind]
            for level in range(len(BLUR)):
                kinds[task, first + level] = named[level]
            # Scaling after the last vote gives probabilities, and before that it prevents underflow.
            if (starts[task + 1] - 1 - v) % 10 == 0:
                total = 0.0
                for kind in range(len(prior)):
                    total += kinds[task, kind]
                logs[task] += np.log(total)
                for kind in range(len(prior)):
                    kinds[task, kind] *= 1 / total
    return kinds, logs

"""How votes fall on a task, for forecasts of further ones. What is true is the labeller's to say, and is data here.

A task has a *subtype*: the class that it looks like, and a level of difficulty. Given that, votes are independent:

    P(a vote names the apparent class) = (1 - BLUR[level]) * expit(the sum of the effects) + BLUR[level] * guess
    P(the truth is another class) = misleading

A rule that stops on the votes that it has seen leaves the likelihood as it is, so the posterior also holds for a log
that a process collected.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit

from bayescrowd.logs import NO_GOLD, VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.models.statement import coordinates, observe
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import inlined, kernel
from bayescrowd.numerics.probability import drawn

BLUR = np.array([0.0, 0.4, 0.8])
# Dirichlet priors.
LEVEL_PRIOR = np.array([1.5, 0.3, 0.3])
SLIP_PRIOR = 0.5
# A beta prior: as if one task in a hundred had been found to mislead.
MISLEADING_PRIOR = np.array([1.0, 99.0])
# Normal priors, in log-odds. The mean is counted from that of a guess.
MEAN = 2.0
MEAN_SD = 1.2
CLASS_SD = 0.6
# Half-normal priors on the spread of workers, and of a worker's classes.
SPREAD_SCALES = 1.0, 0.7
# Workers with fewer votes share one set of effects.
MIN_VOTES = 5
# Log-odds stay within this, so that no vote is impossible.
MAX_LOG_ODDS = 12.0


@dataclass(frozen=True, eq=False)
class CrowdModel:
    """The model of one log's votes. `guess` is read off the log, and then fixed."""

    log: VoteLog
    """The votes without gold, and with rows for workers. Row 0 is shared by all who have too few votes to know."""
    row: Ints
    """(worker,): the row of each worker of the given log."""

    @classmethod
    def of(cls, log: VoteLog) -> Self:
        """The model of these votes."""
        known = log.worker_votes >= MIN_VOTES
        row = np.where(known, np.cumsum(known, dtype=np.int32), 0)
        names = log.workers[np.append(0, np.flatnonzero(known))]
        no_gold = np.full_like(log.gold, NO_GOLD)
        no_control = np.zeros_like(log.control)
        pooled = VoteLog(
            log.task, row[log.worker], log.label, log.tasks, names, log.classes, no_gold, no_control
        )
        return cls(pooled, row)

    @property
    def prior_mean(self) -> float:
        """Of the log-odds that a vote on a clear task names its apparent class."""
        return float(MEAN - np.log(len(self.log.classes) - 1) / 2)

    @cached_property
    def pairs(self) -> Floats:
        """(label, label): how many pairs of votes on one task name the two, smoothed."""
        log = self.log
        counts = label_counts(log.task, log.label, (len(log.tasks), len(log.classes))).astype(float)
        return np.asarray(counts.T @ counts - np.diag(counts.sum(axis=0)) + 1 / len(log.classes))

    @cached_property
    def guess(self) -> float:
        """The chance of the apparent class when it is no likelier than its nearest rival.

        It is 1 / classes if slips spread evenly, and 1/2 if classes come in pairs.
        """
        rivals = self.pairs * (1 - np.eye(len(self.pairs)))
        nearest = rivals.max(axis=1).sum() / rivals.sum()
        return float(nearest / (1 + nearest))

    def statement(self, truth: Ints) -> Any:
        """The PyMC model of the votes and of each task's class, `truth`, with the subtypes summed out.

        It is the definition that the sampler is held to.
        """
        import pymc as pm
        import pytensor.tensor as pt

        log = self.log
        classes = len(log.classes)
        # Rows have no names of their own.
        with pm.Model(coords=coordinates(log) | {"worker": range(len(log.workers))}) as model:
            prevalence = pm.Dirichlet("prevalence", np.ones(classes), dims="truth")
            levels = pm.Dirichlet("levels", LEVEL_PRIOR)
            misleading = pm.Beta("misleading", *MISLEADING_PRIOR)
            slips = _state_slips(classes)
            clear = pt.sigmoid(self._state_log_odds().clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))
            hits = pm.Deterministic("hits", clear[:, :, None] * (1 - BLUR) + BLUR * self.guess)[log.worker]
            named = log.label[:, None] == np.arange(classes)
            chances = pt.where(named[:, :, None], hits, (1 - hits) * slips.T[log.label][:, :, None])
            truths = (1 - misleading) * np.eye(classes) + misleading * slips
            prior = ((prevalence * truths.T[truth])[:, :, None] * levels).reshape((len(truth), -1))
            observe(log, prior, pt.log(chances).reshape((len(log.task), -1)), len(BLUR))
        return model

    def _state_log_odds(self) -> Any:
        """(worker, apparent class)."""
        import pymc as pm

        mean = pm.Normal("mean", self.prior_mean, MEAN_SD)
        by_class = pm.Normal("by_class", 0, CLASS_SD, dims="truth")
        spreads = pm.HalfNormal("spreads", np.array(SPREAD_SCALES))
        by_worker = spreads[0] * pm.Normal("by_worker", dims="worker")
        by_both = spreads[1] * pm.Normal("by_both", dims=("worker", "truth"))
        return mean + by_class + by_worker[:, None] + by_both


def _state_slips(classes: int) -> Any:
    """(apparent class, label). Gamma variables over their sum are a Dirichlet, also with only one other class."""
    import pymc as pm

    weights = pm.Gamma("slip_weights", SLIP_PRIOR, 1, dims=("truth", "label")) * (1 - np.eye(classes))
    return pm.Deterministic("slips", weights / weights.sum(axis=1, keepdims=True))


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
    """(apparent class, label): where the other votes go, and the truth of a task that misleads."""
    misleading: float
    """The share of the tasks that look like another class than their own."""
    guess: float
    """The model's."""

    @cached_property
    def hits(self) -> Floats:
        """(worker, apparent class, level): the chance that a vote names the apparent class."""
        return hit_chances(sum(self.effects), self.guess)

    @cached_property
    def truths(self) -> Floats:
        """(apparent class, truth): the chance of each."""
        return np.asarray((1 - self.misleading) * np.eye(len(self.slips)) + self.misleading * self.slips)

    def subtypes(self, log: VoteLog, truth: Ints | None = None) -> tuple[Floats, Floats]:
        """(task, apparent class, level) probabilities given the votes and any truth, and each task's log-likelihood."""
        prior = np.outer(self.prevalence, self.levels)
        known = np.ones((len(log.tasks), len(prior))) if truth is None else self.truths.T[truth]
        priors = np.repeat(known, len(BLUR), axis=1) * prior.ravel()
        hits = self.hits.reshape(len(self.hits), -1)
        slips = np.ascontiguousarray(np.repeat(self.slips.T, len(BLUR), axis=1))
        subtypes, logs = _subtypes(*vote_arrays(log), priors, hits, slips)
        return subtypes.reshape(-1, *prior.shape), logs

    def vote(self, subtype: Ints, worker: Ints, rng: np.random.Generator) -> Ints:
        """A label from each worker. Subtypes are numbered class by class."""
        apparent, level = np.divmod(subtype, len(BLUR))
        hit = rng.random(len(subtype)) < self.hits[worker, apparent, level]
        return np.where(hit, apparent, drawn(self.slips[apparent], rng))

    def likelihood(self, worker: Ints, label: Ints) -> Floats:
        """(vote, apparent class, level): the chance of each vote."""
        hits = self.hits[worker]
        named = label[:, None] == np.arange(len(self.slips))
        return np.where(named[:, :, None], hits, (1 - hits) * self.slips.T[label][:, :, None])


def hit_chances(log_odds: Any, guess: float) -> Floats:
    """The chance that a vote names the apparent class, with a last axis for the levels."""
    clear = expit(np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS))
    return np.asarray(clear[..., None] * (1 - BLUR) + BLUR * guess)


def vote_arrays(log: VoteLog) -> tuple[Ints, Ints, Ints]:
    """Each task's first vote, and the votes' workers and labels, in fixed types so that a kernel compiles once."""
    starts = log.starts.astype(np.int64, copy=False)
    return starts, log.worker.astype(np.int32, copy=False), log.label.astype(np.int32, copy=False)


@kernel
def _subtypes(
    starts: Ints, worker: Ints, label: Ints, priors: Floats, hits: Floats, slips: Floats
) -> tuple[Floats, Floats]:
    """Subtypes are one axis here, and `slips` is (label, subtype), so that the inner loop runs on whole vectors."""
    subtypes = priors.copy()
    logs = np.zeros(len(subtypes))
    named = np.empty(len(BLUR))
    for task in range(len(subtypes)):
        for v in range(starts[task], starts[task + 1]):
            row = worker[v]
            answer = label[v]
            first = answer * len(BLUR)
            for level in range(len(BLUR)):
                named[level] = subtypes[task, first + level] * hits[row, first + level]
            for subtype in range(subtypes.shape[1]):
                subtypes[task, subtype] *= (1 - hits[row, subtype]) * slips[answer, subtype]
            for level in range(len(BLUR)):
                subtypes[task, first + level] = named[level]
            # Long products would underflow.
            if (v - starts[task]) % 10 == 9:
                logs[task] += _normalise(subtypes, task)
        logs[task] += _normalise(subtypes, task)
    return subtypes, logs


@inlined
def _normalise(weights: Floats, row: int) -> Any:
    """Scale a row to add up to 1, and give the logarithm of its sum."""
    total = 0.0
    for column in range(weights.shape[1]):
        total += weights[row, column]
    for column in range(weights.shape[1]):
        weights[row, column] *= 1 / total
    return np.log(total)

"""Ratings: each worker has her own use of the scale, her bias and her noise.

    truth[task] ~ Normal(mean, sd)
    rating      ~ Normal(mean + bias[worker] + slope[worker] * (truth[task] - mean), noise[worker])

A few ratings are slips, which say nothing. All is in standard units of the log's ratings; for free numbers whose
errors grow with their size, such as counts, those are units of log(1 + rating).
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import RATINGS
from bayescrowd.models.kinds import traits
from bayescrowd.models.kinds.interface import (
    TASKS_TRIED,
    Parameters,
    Pass,
    Simulated,
    Values,
    Voters,
    assigned,
    simulated_log,
)
from bayescrowd.models.kinds.traits import DAMPING, Trait, damped, learned_sd
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel

# In standard units: a guess at the truths' spread, how far gold is taken to be from the consensus, and the least
# noise that anyone has.
TRUTH_SD = 0.7
GOLD_SD = 0.3
LEAST_NOISE = 0.01


@dataclass(frozen=True, eq=False)
class RatingVotes:
    voters: Voters
    worker: Ints
    rating: Floats
    """(vote,), in standard units."""
    middle: Floats
    """(task,): the middle rating."""
    gold: Floats
    """(task,), in standard units, or NaN."""


@dataclass(frozen=True)
class RatingModel:
    """Ratings on a scale or a slider, and free numbers.

    Parameters
    ----------
    slope_spread, bias_spread, noise_spread : float
        Guesses at how much workers differ, which the log then corrects. Noise is on a log scale.
    slips : float
        The prior on a slip. It is small, so that only a wild number is taken for one.

    Examples
    --------
    >>> bc.models.RatingModel().simulate(100, 10, 3).log
    300 votes by 10 workers on 100 tasks, as ratings from ...
    """

    name: ClassVar[str] = RATINGS
    slope_spread: float = 0.3
    bias_spread: float = 0.3
    noise_spread: float = 0.3
    slips: float = 1e-5

    @property
    def traits(self) -> tuple[Trait, ...]:
        """The priors on a worker's slope, bias and log noise."""
        return (
            Trait("slope", 1.0, 0.0, self.slope_spread),
            Trait("bias", 0.0, 0.0, self.bias_spread),
            Trait("log_noise", -0.4, 1.0, self.noise_spread),
        )

    def build(self, log: VoteLog) -> Any:
        import pymc as pm

        job = self.first_guess(log)
        votes = self.shard(log, job)
        known = np.flatnonzero(log.has_gold)
        with pm.Model(coords={"task": log.tasks, "worker": log.workers}) as model:
            slope, bias, log_noise = (each[log.worker] for each in traits.state_traits(self.traits))
            mean = pm.Normal("mean", 0, 1)
            sd = traits.state_sd("sd", TRUTH_SD)
            truth = pm.Normal("truth", mean, sd, dims="task")
            pm.Normal("gold", truth[known], GOLD_SD, observed=votes.gold[known])
            noise = pm.math.sqrt(pm.math.exp(2 * log_noise) + job["rounding"])
            slip = np.log(self.slips / np.pi / (1 + votes.rating**2))

            def log_likelihood(following: Any) -> Any:
                meant = pm.Normal.dist(mean + bias + following * (truth[log.task] - mean), noise)
                return votes.voters.share * pm.math.logaddexp(
                    np.log1p(-self.slips) + pm.logp(meant, votes.rating), slip
                )

            traits.state_care(log.worker, len(log.workers), log_likelihood(slope), log_likelihood(0))
        return model

    def simulate(
        self, tasks: int, workers: int, votes: int, careless: float = 0.1, seed: int = 0
    ) -> Simulated:
        """A log of whole numbers around 50, with `votes` on each task. The first workers are the careless ones."""
        rng = np.random.default_rng(seed)
        drawn = traits.simulated_traits(self.traits, workers, careless, rng)
        task, worker = assigned(tasks, workers, votes, rng)
        truth = rng.normal(0, TRUTH_SD, tasks)
        (slope, bias, log_noise) = drawn[:, worker]
        given = (50 + 15 * rng.normal(bias + slope * truth[task], np.exp(log_noise))).round().astype(int)
        numbers, label = np.unique(given, return_inverse=True)
        return Simulated(
            simulated_log(task, worker, label, map(str, numbers), RATINGS), 50 + 15 * truth, drawn
        )

    def first_guess(self, log: VoteLog) -> Values:
        logarithmic = _errors_grow(log)
        numbers = np.log1p(log.numbers.clip(0)) if logarithmic else log.numbers
        given = numbers[log.label]
        # A few wild numbers must not set the units.
        low, high = np.quantile(given, [0.02, 0.98])
        usual = given.clip(2 * low - high, 2 * high - low) if high > low else given
        unit = usual.std() or 1.0
        used = np.unique(log.label)
        step = np.diff(numbers[used]).min() if len(used) > 1 else 1.0
        return {
            "logarithmic": logarithmic,
            "origin": usual.mean(),
            "unit": unit,
            "rounding": min(step / unit, 1) ** 2 / 12 + LEAST_NOISE**2,
            "ends": log.numbers[used[[0, -1]]],
            "mean": 0.0,
            "sd": TRUTH_SD,
        }

    def shard(self, log: VoteLog, job: Values) -> RatingVotes:
        numbers = (
            (np.log1p(log.numbers.clip(0)) if job["logarithmic"] else log.numbers) - job["origin"]
        ) / job["unit"]
        ordered = numbers[np.sort(log.task.astype(np.int64) * len(numbers) + log.label) % len(numbers)]
        # Of two middle ratings, the more ordinary one.
        below, above = (
            ordered.take(log.starts[:-1] + (log.task_votes - odd) // 2, mode="clip") for odd in (1, 0)
        )
        middle = np.where(abs(below) < abs(above), below, above)
        gold = np.where(log.has_gold, numbers[log.gold], np.nan)
        known = log.has_gold
        if known.sum() >= 5 and gold[known].std():
            # Gold may be on a scale of its own, and here it is only to show who follows the truth.
            standard = (gold - gold[known].mean()) / gold[known].std()
            gold = standard * middle[known].std() + middle[known].mean()
        return RatingVotes(Voters.of(log), log.worker, numbers[log.label], middle, gold)

    def e_step(self, parameters: Parameters, votes: RatingVotes, state: Values | None) -> Pass:
        crowd = parameters.crowd
        job = parameters.job
        if state is None:
            weight = (crowd.mean[0] ** 2 / (np.exp(2 * crowd.mean[2]) + job["rounding"]))[votes.worker]
            state = _pooled(job, votes, np.c_[weight, weight * votes.middle[votes.voters.task]])
        sites = state["sites"].copy()
        sums = np.zeros((len(crowd.care), 2, 3))
        others = votes.voters.others(state["totals"], sites)
        workers = np.c_[*crowd.mean[:2], np.exp(2 * crowd.mean[2]), crowd.slope_variance, crowd.variance[1]]
        constants = float(job["mean"]), float(job["rounding"]), self.slips / (1 - self.slips)
        _weigh(votes.worker, votes.voters.checkable, votes.rating, others, workers, *constants, sites, sums)
        return Pass(_pooled(job, votes, sites), sums[:, 0].T, sums[:, 1].T)

    def m_step(self, parameters: Parameters, votes: RatingVotes, state: Values) -> Values:
        job = parameters.job
        off = state["mean"] - job["mean"]
        determined = 1 - 1 / (state["totals"][:, 0] * job["sd"] ** 2)
        mean = job["mean"] + (off.sum() - job["mean"] * job["sd"] ** 2) / (determined.sum() + job["sd"] ** 2)
        sd = learned_sd(TRUTH_SD, off @ off, determined.sum())
        return {**job, "mean": damped(job["mean"], mean), "sd": sd}

    def belief(self, parameters: Parameters, votes: RatingVotes, state: Values) -> Floats:
        return _consensus(parameters, state["totals"])

    def without_vote(self, parameters: Parameters, votes: RatingVotes, state: Values) -> Floats:
        return _consensus(parameters, votes.voters.others(state["totals"], state["sites"]))

    def skill(self, parameters: Parameters, traits: Floats, state: Values) -> Floats:
        signal = traits[0] * parameters.job["sd"]
        return np.asarray(signal / np.sqrt(signal**2 + np.exp(2 * traits[2]) + parameters.job["rounding"]))

    def described(self, parameters: Parameters) -> Values:
        job = parameters.job
        (slope, bias, log_noise) = parameters.crowd.mean
        # For logarithms, these are at the typical rating.
        unit = job["unit"] * (np.exp(job["origin"]) if job["logarithmic"] else 1)
        return {
            "bias": unit * (bias - _usual(parameters)[1]),
            "scale": slope,
            "noise": unit * np.exp(log_noise),
        }

    def with_votes(
        self, parameters: Parameters, votes: RatingVotes, state: Values, count: int, rng: Any
    ) -> Floats:
        each = np.average(state["sites"][:, 0], weights=votes.voters.share)
        mean = state["mean"][:TASKS_TRIED]
        precision = 1 / parameters.job["sd"] ** 2 + count * each
        return _consensus(parameters, precision * np.c_[np.ones(len(mean)), mean])


def _pooled(job: Values, votes: RatingVotes, sites: Floats) -> Values:
    """A vote's *site* is what it adds to its task: a precision, and a mean times that precision."""
    totals = votes.voters.total(sites) + np.array([1, job["mean"]]) / job["sd"] ** 2
    known = np.flatnonzero(~np.isnan(votes.gold))
    totals[known] += np.c_[np.ones(len(known)), votes.gold[known]] / GOLD_SD**2
    return {"sites": sites, "totals": totals, "mean": totals[:, 1] / totals[:, 0]}


@kernel
def _weigh(
    worker: Ints,
    checkable: Bools,
    rating: Floats,
    others: Floats,
    workers: Floats,
    mean: float,
    rounding: float,
    slip_odds: float,
    sites: Floats,
    sums: Floats,
) -> None:
    """Hold each rating against the other voters' totals. This moves `sites` and fills `sums`."""
    for vote, who in enumerate(worker):
        slope = workers[who, 0]
        bias = workers[who, 1]
        noise = workers[who, 2]
        doubt = 1 / others[vote, 0]
        truth = others[vote, 1] * doubt - mean
        variance = noise + rounding + slope**2 * doubt
        error = rating[vote] - mean - bias - slope * truth
        surprise = error**2 / variance
        slip = (
            slip_odds
            * np.sqrt(2 * variance / np.pi)
            * np.exp(min(surprise / 2, 200.0))
            / (1 + rating[vote] ** 2)
        )
        weight = 1 / (1 + slip) / variance
        # Without the doubt about her slope and bias, a worker with few votes would look precise.
        excess = surprise + (workers[who, 3] * truth**2 + workers[who, 4]) / variance - 1
        if checkable[vote]:
            sums[who, 0, 0] += weight * (error * truth + excess * slope * doubt)
            sums[who, 1, 0] += weight * (truth**2 + 2 * (slope * doubt) ** 2 / variance)
        sums[who, 0, 1] += weight * error
        sums[who, 0, 2] += weight * excess * noise
        sums[who, 1, 1] += weight
        sums[who, 1, 2] += weight * 2 * noise**2 / variance
        gain = weight * slope / (1 - weight * slope**2 * doubt)
        sites[vote, 0] += DAMPING * (gain * slope - sites[vote, 0])
        sites[vote, 1] += DAMPING * (gain * (error + slope * (truth + mean)) - sites[vote, 1])


def _usual(parameters: Parameters) -> Floats:
    """The mean slope and bias, with each worker weighed by the share of her ratings' variance that is signal."""
    crowd = parameters.crowd
    signal = (crowd.mean[0] * parameters.job["sd"]) ** 2
    weight = crowd.care * signal / (signal + np.exp(2 * crowd.mean[2]))
    return np.asarray(np.average(crowd.if_careful[:2], axis=1, weights=weight + 1e-9))


def _consensus(parameters: Parameters, totals: Floats) -> Floats:
    """(row, 2): the mean and the sd of what the usual worker would say without noise, within the scale."""
    job = parameters.job
    (slope, bias) = _usual(parameters)
    truth = job["mean"] + bias + slope * (totals[:, 1] / totals[:, 0] - job["mean"])
    mean = job["origin"] + job["unit"] * truth
    sd = job["unit"] * max(abs(slope), 0.1) / np.sqrt(totals[:, 0])
    if job["logarithmic"]:
        middle = np.exp(mean + sd**2 / 2)
        mean = middle - 1
        sd = middle * np.sqrt(np.expm1(sd**2))
    low, high = ((mean - end) / sd for end in job["ends"])
    return np.asarray(np.c_[job["ends"][0] + sd * (_above(low) - _above(high)), sd])


def _above(mean: Floats) -> Floats:
    """The mean of max(0, x) for a normal x with an sd of 1."""
    return np.asarray(mean * ndtr(mean) + np.exp(-(mean**2) / 2) / np.sqrt(2 * np.pi))


def _errors_grow(log: VoteLog) -> bool:
    """Whether these are free numbers, and likelier with normal errors in their logarithms."""
    given = log.numbers[log.label]
    # A scale has a top, and ratings pile up there.
    if given.min() < 0 or (given == given.max()).sum() > max(log.task_votes.max(), 0.002 * len(given)):
        return False
    fits = []
    for numbers, log_slope in (given, 0.0), (np.log1p(given), -np.log1p(given).mean()):
        means = np.bincount(log.task, numbers, len(log.tasks)) / np.maximum(log.task_votes, 1)
        within = np.abs(numbers - means[log.task]).mean() or np.abs(numbers - numbers.mean()).mean()
        fits.append(log_slope - np.log(within + 1e-12))
    return bool(fits[1] > fits[0] + 0.1)

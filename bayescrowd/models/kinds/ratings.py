"""Ratings: each worker has her own use of the scale, her bias and her noise.

    truth[task] ~ Normal(mean, sd), or for a rare task Normal(mean, WIDE_SD)
    rating      ~ Normal(mean + bias[worker] + slope[worker] * (truth[task] - mean), noise[worker])

A few ratings are slips, which say nothing. All is in the standard units of `units`. Workers and slips are judged by
the other votes on the same task, and never by the prior on truths: her tasks need not be like everyone else's.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import RATINGS
from bayescrowd.models.kinds import traits, units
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
# The share of tasks that may be far from the rest, and how far.
RARE = 0.02
WIDE_SD = 10.0
# However precise the workers are, a rating is no slip for being about this far from the others.
DISPUTED_SD = 0.5
# The precision of what is known of a task without any vote, as far as workers are judged by it.
FLAT = 1e-6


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
            truth = pm.NormalMixture(
                "truth",
                [1 - RARE, RARE],
                (mean + traits.state_batches(log, TRUTH_SD))[:, None],
                pm.math.stack([sd, WIDE_SD]),
                dims="task",
                initval=votes.middle,
            )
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
        scale = units.scale_of(log)
        numbers = units.standard(scale, log.numbers)
        used = np.unique(log.label)
        step = np.diff(numbers[used]).min() if len(used) > 1 else 1.0
        return {
            **scale,
            "rounding": step**2 / 12 + LEAST_NOISE**2,
            "ends": log.numbers[used[[0, -1]]],
            "mean": 0.0,
            "sd": TRUTH_SD,
        }

    def shard(self, log: VoteLog, job: Values) -> RatingVotes:
        numbers = units.standard(job, log.numbers)
        # Of two middle ratings, the more ordinary one.
        below, above = numbers[units.middles(log)]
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
            start = np.c_[weight, weight * votes.middle[votes.voters.task], 0 * weight]
            state = _pooled(job, votes, start)
        sites = state["sites"].copy()
        sums = np.zeros((len(crowd.care), 2, 3))
        others = votes.voters.others(state["totals"], sites)
        workers = np.c_[*crowd.mean[:2], np.exp(2 * crowd.mean[2]), crowd.slope_variance, crowd.variance[1]]
        constants = (
            float(job["mean"]),
            float(job["sd"]),
            float(job["rounding"]),
            self.slips / (1 - self.slips),
        )
        slip = _weigh(votes.worker, votes.rating, others, workers, *constants, sites, sums)
        return Pass({**_pooled(job, votes, sites), "slip": slip}, sums[:, 0].T, sums[:, 1].T)

    def m_step(self, parameters: Parameters, votes: RatingVotes, state: Values) -> Values:
        job = parameters.job
        off, variance = _measured(job, state["totals"])
        kept = job["sd"] ** 2 / (job["sd"] ** 2 + variance)
        determined = state["ordinary"] * kept
        mean = job["mean"] + (determined @ off - job["mean"] * job["sd"] ** 2) / (
            determined.sum() + job["sd"] ** 2
        )
        sd = learned_sd(TRUTH_SD, determined @ (kept * off**2), determined.sum())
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
        # Where errors grow with the ratings, these are at the typical rating.
        unit = units.unit_at(job, np.zeros(1))
        return {
            "bias": unit * (bias - _usual(parameters)[1]),
            "scale": slope,
            "noise": unit * np.exp(log_noise),
        }

    def with_votes(
        self, parameters: Parameters, votes: RatingVotes, state: Values, count: int, rng: Any
    ) -> Floats:
        precision, _, doubt = count * np.average(state["sites"], axis=0, weights=votes.voters.share)
        mean = state["mean"][:TASKS_TRIED]
        return _consensus(
            parameters, np.column_stack(np.broadcast_arrays(precision, precision * mean, doubt))
        )


def _pooled(job: Values, votes: RatingVotes, sites: Floats) -> Values:
    """A vote's *site* is what it adds to its task: a precision, a mean times that precision, and the variance that
    doubt about her traits gives that product."""
    totals = votes.voters.total(sites)
    known = np.flatnonzero(~np.isnan(votes.gold))
    totals[known, :2] += np.c_[np.ones(len(known)), votes.gold[known]] / GOLD_SD**2
    mean, _, ordinary = _truths(job, totals)
    return {"sites": sites, "totals": totals, "mean": mean, "ordinary": ordinary}


def _measured(job: Values, totals: Floats) -> tuple[Floats, Floats]:
    """What the votes alone say of each truth: its distance from the mean, and the variance of that."""
    precision = totals[:, 0].clip(0) + FLAT
    off = (totals[:, 1] - totals[:, 0] * job["mean"]) / precision
    return off, (1 + totals[:, 2].clip(0) / precision) / precision


def _truths(job: Values, totals: Floats) -> tuple[Floats, Floats, Floats]:
    """Each truth's posterior mean and variance, and the probability that it is not one of the rare."""
    off, variance = _measured(job, totals)
    kept, kept_variance, rare = _all_kept(off, variance, float(job["sd"]))
    return job["mean"] + kept * off, kept * variance + kept_variance * off**2, 1 - rare


@kernel
def _all_kept(off: Floats, variance: Floats, sd: float) -> Floats:
    found = np.empty((3, len(off)))
    for row in range(len(off)):
        found[0, row], found[1, row], found[2, row] = _kept(off[row], variance[row], sd)
    return found


@kernel
def _kept(off: float, variance: float, sd: float) -> tuple[float, float, float]:
    """The share of a measured distance from the mean that is real, its variance, and the chance of a rare task."""
    usual = sd**2 + variance
    wide = WIDE_SD**2 + variance
    odds = RARE / (1 - RARE) * np.sqrt(usual / wide) * np.exp(min(off**2 * (1 / usual - 1 / wide) / 2, 200.0))
    rare = odds / (1 + odds)
    further = WIDE_SD**2 / wide - sd**2 / usual
    return sd**2 / usual + rare * further, rare * (1 - rare) * further**2, rare


@kernel
def _weigh(
    worker: Ints,
    rating: Floats,
    others: Floats,
    workers: Floats,
    mean: float,
    sd: float,
    rounding: float,
    slip_odds: float,
    sites: Floats,
    sums: Floats,
) -> Bools:
    """Hold each rating against the other voters' totals. This moves `sites`, fills `sums`, and gives the slips."""
    slip = np.zeros(len(worker), np.bool_)
    for vote, who in enumerate(worker):
        slope = workers[who, 0]
        bias = workers[who, 1]
        noise = workers[who, 2]
        doubt = 1 / (max(others[vote, 0], 0.0) + FLAT)
        truth = (others[vote, 1] - others[vote, 0] * mean) * doubt
        variance = noise + rounding + slope**2 * doubt
        error = rating[vote] - mean - bias - slope * truth
        wide = variance + DISPUTED_SD**2
        odds = slip_odds * np.sqrt(2 * wide / np.pi) * np.exp(min(error**2 / wide / 2, 200.0))
        meant = 1 / (1 + odds / (1 + rating[vote] ** 2))
        weight = meant / variance
        together = truth + slope * doubt * error / variance
        # Only what is real in the others' verdict can show her slope. Where that is little, any misfit of the noise
        # would swamp it, so her slope is then learned slowly.
        signal = _kept(min(abs(truth), abs(together)), doubt, sd)[0]
        # Without the doubt about slopes and biases, workers with few votes would look precise.
        unsure = workers[who, 3] * (signal * truth) ** 2 + workers[who, 4]
        overfit = unsure + max(others[vote, 2], 0.0) * (slope * doubt) ** 2
        sums[who, 0, 0] += weight * error * signal**2 * together
        sums[who, 0, 1] += weight * error
        sums[who, 0, 2] += weight * ((error**2 + overfit) / variance - 1) * noise
        sums[who, 1, 0] += weight * signal**3 * truth**2
        sums[who, 1, 1] += weight
        sums[who, 1, 2] += weight * 2 * noise**2 / variance
        gain = meant * slope / (noise + rounding)
        sites[vote, 0] += DAMPING * (gain * slope - sites[vote, 0])
        sites[vote, 1] += DAMPING * (gain * (rating[vote] - mean - bias + slope * mean) - sites[vote, 1])
        sites[vote, 2] = gain**2 * unsure
        slip[vote] = meant < 0.5
    return slip


def _usual(parameters: Parameters) -> Floats:
    """The mean slope and bias, with each worker weighed by the share of her ratings' variance that is signal."""
    crowd = parameters.crowd
    signal = (crowd.mean[0] * parameters.job["sd"]) ** 2
    weight = crowd.care * signal / (signal + np.exp(2 * crowd.mean[2]))
    return np.asarray(np.average(crowd.if_careful[:2], axis=1, weights=weight + 1e-9))


def of_these_workers(parameters: Parameters, truth: Floats | float) -> Floats:
    """The variance, at these truths, of how far these workers are on average from the crowd that they come from."""
    crowd = parameters.crowd
    variance = (crowd.spread[0] * (truth - parameters.job["mean"])) ** 2 + crowd.spread[1] ** 2
    return np.asarray(variance / max(crowd.care.sum(), 1))


def _consensus(parameters: Parameters, totals: Floats) -> Floats:
    """(row, 2): the mean and the sd of what the usual worker would say without noise, within the scale."""
    job = parameters.job
    slope, bias = _usual(parameters)
    truth, variance, _ = _truths(job, totals)
    sd = np.sqrt(slope**2 * variance + of_these_workers(parameters, truth))
    usual = job["mean"] + bias + slope * (truth - job["mean"])
    low, middle, high = (units.as_given(job, usual + sign * sd) for sign in (-1, 0, 1))
    return np.asarray(np.c_[middle.clip(*job["ends"]), (high - low) / 2])

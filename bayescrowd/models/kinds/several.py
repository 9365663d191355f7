"""Several labels: each box is true or not, and a worker's care and eagerness carry across all boxes.

    truth[task, box] ~ Bernoulli(logistic(prevalence[box]))
    log odds of a tick = (hit[box] + stray[box]) / 2 + eagerness[worker] + quirk[worker, box]
                         ± slope[worker] * (hit[box] - stray[box]) / 2,   with + where the box is true

`hit` and `stray` are the crowd's log odds of ticking a true and a false box. Each is drawn around a usual value
for the job, whose priors say that workers tend to miss boxes more often than they add them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import JOINT, SEVERAL
from bayescrowd.models.kinds import traits
from bayescrowd.models.kinds.interface import (
    TASKS_TRIED,
    Parameters,
    Pass,
    Simulated,
    Values,
    Voters,
    affordable_tasks,
    assigned,
    simulated_log,
)
from bayescrowd.models.kinds.traits import Trait, damped
from bayescrowd.numerics.arrays import Bools, Floats, Ints, distinct_rows
from bayescrowd.numerics.kernels import kernel

# In log odds: the priors of a box's prevalence and of the usual hit and stray, each a mean and an sd; how far a box
# is from the usual; and what gold adds to a box.
PREVALENCE = (-1.5, 1.5)
HIT = (1.0, 1.0)
STRAY = (-3.0, 1.5)
BOX_SD = 0.4
GOLD_EVIDENCE = 12.0
# A worker's tasks are taken to be like the log's, as firmly as this many tasks would show.
USUAL_TASKS = 10.0
# Tempering raises log odds by at most this, so that a rare box that nobody ticked stays rare.
MAX_LIFT = 1.0


@dataclass(frozen=True, eq=False)
class TickVotes:
    voters: Voters
    worker: Ints
    ticked: Bools
    """(vote, box)."""
    gold: Floats
    """(task, box): what gold adds to the log odds."""

    @cached_property
    def on_her_tasks(self) -> Floats:
        """(worker, box): how much commoner it is on her tasks than on all, in log odds, by the others' ticks."""
        voters = self.voters
        ticked = self.ticked.astype(np.float32)
        others = (
            voters.others(voters.total(ticked), ticked) / np.maximum(voters.count - 1, 1)[voters.task, None]
        )
        hers = csr_array((1.0 * (voters.count > 1)[voters.task], (self.worker, np.arange(len(self.worker)))))
        overall = (ticked.sum(axis=0) + 1) / (len(ticked) + 2)
        rate = (hers @ others + USUAL_TASKS * overall) / (hers.sum(axis=1)[:, None] + USUAL_TASKS)
        return np.asarray(logit(rate) - logit(overall), np.float32)


@dataclass(frozen=True)
class TickModel:
    """Any number of ticks among some boxes.

    Parameters
    ----------
    slope_spread, eagerness_spread : float
        Guesses at how much workers differ, which the log then corrects.
    quirk_sd : float
        How far a worker's eagerness on one box may be from her usual, in log odds.
    tempering : float
        The part of the votes' evidence that a label's confidence counts, since workers' errors are not independent.

    Examples
    --------
    >>> bc.models.TickModel().simulate(100, 10, 3, boxes=4).log
    300 votes by 10 workers on 100 tasks, as ticks in 4 boxes
    """

    name: ClassVar[str] = SEVERAL
    slope_spread: float = 0.2
    eagerness_spread: float = 0.5
    quirk_sd: float = 0.5
    tempering: float = 0.5

    @property
    def traits(self) -> tuple[Trait, ...]:
        """The priors on a worker's slope and eagerness."""
        slope = Trait("slope", 1.0, 0.0, self.slope_spread)
        return slope, Trait("eagerness", 0.0, 0.0, self.eagerness_spread)

    def build(self, log: VoteLog) -> Any:
        """A box's truth and a worker's care cannot both be summed out, so here every worker is careful."""
        import pymc as pm
        import pytensor.tensor as pt

        votes = self.shard(log, {})
        with pm.Model(coords={"task": log.tasks, "worker": log.workers, "box": log.options}) as model:
            slope, eagerness = (each[:, None] for each in traits.state_traits(self.traits))
            prevalence = pm.Normal("prevalence", *PREVALENCE, dims="box")
            hit = pm.Normal("hit", pm.Normal("usual_hit", *HIT), BOX_SD, dims="box")
            stray = pm.Normal("stray", pm.Normal("usual_stray", *STRAY), BOX_SD, dims="box")
            middle = (
                (hit + stray) / 2 + eagerness + pm.Normal("quirk", 0, self.quirk_sd, dims=("worker", "box"))
            )
            expected = prevalence + traits.state_batches(log, BOX_SD, "box")
            either = []
            for sign in 1, -1:
                tick = pm.Bernoulli.dist(logit_p=(middle + sign * slope * (hit - stray) / 2)[log.worker])
                each = votes.voters.share[:, None] * pm.logp(tick, votes.ticked)
                prior = sign * votes.gold / 2 - pt.softplus(-sign * expected)
                either.append(prior[log.task].inc(each))
            pm.Deterministic("probability", pt.sigmoid(either[0] - either[1]), dims=("task", "box"))
            pm.Potential("votes", pt.logaddexp(*either).sum())
        return model

    def simulate(
        self, tasks: int, workers: int, votes: int, careless: float = 0.1, seed: int = 0, *, boxes: int = 6
    ) -> Simulated:
        """A log with `votes` on each task, and the true ticks. The first workers are the careless ones."""
        rng = np.random.default_rng(seed)
        drawn = traits.simulated_traits(self.traits, workers, careless, rng)
        task, worker = assigned(tasks, workers, votes, rng)
        prevalence, hit, stray = (rng.normal(mean, BOX_SD, boxes) for mean, _ in (PREVALENCE, HIT, STRAY))
        truth = rng.random((tasks, boxes)) < expit(prevalence)
        true, false = _chances(
            {"hit": hit, "stray": stray}, drawn, rng.normal(0, self.quirk_sd, (workers, boxes))
        )
        ticked = rng.random((len(task), boxes)) < np.where(truth[task], true[worker], false[worker])
        sets, label = distinct_rows(ticked[:, ::-1])
        names = [JOINT.join(f"box{box:02}" for box in np.flatnonzero(each[::-1])) for each in sets]
        return Simulated(simulated_log(task, worker, label, names, SEVERAL), truth, drawn)

    def first_guess(self, log: VoteLog) -> Values:
        rate = (np.bincount(log.label, minlength=len(log.classes)) @ log.ticks + 1) / (len(log.label) + 2)
        return {
            "prevalence": logit(rate),
            "hit": np.maximum(HIT[0], logit(rate) + 1),
            "stray": np.minimum(STRAY[0], logit(rate) - 1),
            "worker_quirk": np.zeros((len(log.workers), len(rate))),
        }

    def shard(self, log: VoteLog, job: Values) -> TickVotes:
        gold = np.zeros((len(log.tasks), len(log.options)), np.float32)
        gold[log.has_gold] = GOLD_EVIDENCE * (2 * log.ticks[log.gold[log.has_gold]] - 1)
        return TickVotes(Voters.of(log), log.worker, log.ticks[log.label], gold)

    def e_step(self, parameters: Parameters, votes: TickVotes, state: Values | None) -> Pass:
        job = parameters.job
        crowd = parameters.crowd
        true, false = _chances(job, crowd.mean, job["worker_quirk"])
        sites = np.empty(votes.ticked.shape, np.float32)
        _evidence(votes.worker, votes.ticked, np.log(true / false), np.log((1 - true) / (1 - false)), sites)
        totals = votes.voters.total(sites) + votes.gold + job["prevalence"].astype(np.float32)
        sums = np.zeros((*true.shape, 5))
        # Her tasks need not be like everyone's, and that must not pass for eagerness.
        others = votes.voters.others(totals, sites) + votes.on_her_tasks[votes.worker]
        odds = np.exp(others.clip(-30, 30))
        _weigh(votes.worker, votes.voters.checkable, votes.ticked, odds, true, false, sums)
        half = (job["hit"] - job["stray"]) / 2
        moves = [_along(sums, half, -half), _along(sums, 1, 1)]
        gradient, information = np.array(moves).sum(axis=-1).transpose(1, 0, 2)
        return Pass(
            {"sites": sites, "totals": totals, "mean": expit(totals), "sums": sums}, gradient, information
        )

    def m_step(self, parameters: Parameters, votes: TickVotes, state: Values) -> Values:
        job = parameters.job
        sums = state["sums"]
        slope = parameters.crowd.mean[0][:, None]

        def step(name: str, votes_say: Any, prior: tuple[float, float]) -> Floats:
            old = job[name]
            (gradient, information) = votes_say
            (mean, sd) = prior
            return np.asarray(
                damped(old, old + (gradient - (old - mean) / sd**2) / (information + 1 / sd**2))
            )

        share = expit(job["prevalence"])
        own = (1 + slope) / 2
        other = (1 - slope) / 2
        tasks = votes.voters.tasks
        believed = state["mean"].sum(axis=0, dtype=float)
        # A wide gap would let each worker's slope fit her own votes, so the doubt about slopes counts against it.
        overfit = parameters.crowd.slope_variance @ _along(sums, 1, -1)[1] * (job["hit"] - job["stray"]) / 4
        against = np.array([overfit, 0 * overfit])
        hit = step("hit", _along(sums, own, other).sum(axis=1) - against, _around(job["hit"], *HIT))
        stray = step("stray", _along(sums, other, own).sum(axis=1) + against, _around(job["stray"], *STRAY))
        quirk = step("worker_quirk", _along(sums, 1, 1), (0, self.quirk_sd))
        return {
            "prevalence": step(
                "prevalence", (believed - tasks * share, tasks * share * (1 - share)), PREVALENCE
            ),
            "hit": hit,
            # The other way round, a tick would speak against its box.
            "stray": np.minimum(stray, hit),
            # What all workers do on a box belongs to the box.
            "worker_quirk": quirk - np.average(quirk, axis=0, weights=sums[..., 2:].sum(axis=2) + 1e-9),
        }

    def belief(self, parameters: Parameters, votes: TickVotes, state: Values) -> Floats:
        return self._tempered(state["totals"]).astype(float)

    def without_vote(self, parameters: Parameters, votes: TickVotes, state: Values) -> Floats:
        return self._tempered(votes.voters.others(state["totals"], state["sites"]))

    def _tempered(self, totals: Floats) -> Floats:
        return np.asarray(expit(np.minimum(self.tempering * totals, totals + MAX_LIFT)))

    def skill(self, parameters: Parameters, traits: Floats, state: Values) -> Floats:
        """How much more often she ticks a true box than a false one."""
        job = parameters.job
        weight = expit(parameters.job["prevalence"])
        typical = {name: np.average(job[name], weights=weight)[None] for name in ("hit", "stray")}
        true, false = _chances(typical, traits, 0.0)
        return np.asarray((true - false)[..., 0])

    def described(self, parameters: Parameters) -> Values:
        job = parameters.job
        true, false = _chances(job, parameters.crowd.mean, job["worker_quirk"])
        return {
            "finds": np.average(true, axis=1, weights=expit(job["prevalence"])),
            "adds": np.average(false, axis=1, weights=expit(-job["prevalence"])),
        }

    def with_votes(
        self, parameters: Parameters, votes: TickVotes, state: Values, count: int, rng: Any
    ) -> Floats:
        job = parameters.job
        worker = rng.choice(votes.worker, (count, affordable_tasks(TASKS_TRIED, len(job["hit"]))))
        true, false = (each[worker] for each in _chances(job, parameters.crowd.mean, job["worker_quirk"]))
        ticked = rng.random(true.shape) < np.where(
            rng.random(true.shape[1:]) < expit(job["prevalence"]), true, false
        )
        evidence = np.log(np.where(ticked, true / false, (1 - true) / (1 - false)))
        return self._tempered(job["prevalence"] + evidence.sum(axis=0))


def _chances(job: Values, traits: Floats, quirk: Floats | float) -> tuple[Floats, Floats]:
    """(..., worker, box): her chance of ticking it when it is true, and when it is false."""
    middle = (job["hit"] + job["stray"]) / 2 + traits[1][..., None] + quirk
    half = traits[0][..., None] * (job["hit"] - job["stray"]) / 2
    return expit((middle + half).clip(-12, 12)), expit((middle - half).clip(-12, 12))


def _around(boxes: Floats, guess: float, guess_sd: float) -> tuple[float, float]:
    """The mean and sd of the prior of a box, given all the boxes."""
    mean = (guess / guess_sd**2 + boxes.sum() / BOX_SD**2) / (1 / guess_sd**2 + len(boxes) / BOX_SD**2)
    return float(mean), BOX_SD


def _along(sums: Floats, true: Any, false: Any) -> Floats:
    """(2, worker, box): the gradient and the information of a parameter that moves the two log odds by so much."""
    gradient = true * sums[..., 0] + false * sums[..., 1]
    return np.array(
        [gradient, true**2 * sums[..., 2] + 2 * true * false * sums[..., 3] + false**2 * sums[..., 4]]
    )


@kernel
def _evidence(worker: Ints, ticked: Bools, of_tick: Floats, of_blank: Floats, sites: Floats) -> None:
    for vote, who in enumerate(worker):
        for box in range(ticked.shape[1]):
            sites[vote, box] = of_tick[who, box] if ticked[vote, box] else of_blank[who, box]


@kernel
def _weigh(
    worker: Ints, checkable: Bools, ticked: Bools, odds: Floats, true: Floats, false: Floats, sums: Floats
) -> None:
    """Hold each tick against the other voters' odds. `sums` gets the gradient in both log odds, and the information."""
    for vote, who in enumerate(worker):
        for box in range(ticked.shape[1] if checkable[vote] else 0):
            no = 1 / (1 + odds[vote, box])
            hit = (1 - no) * true[who, box]
            stray = no * false[who, box]
            chance = hit + stray
            weight = 1 / (chance * (1 - chance))
            hit = hit * (1 - true[who, box])
            stray = stray * (1 - false[who, box])
            error = weight * (ticked[vote, box] - chance)
            sums[who, box, 0] += error * hit
            sums[who, box, 1] += error * stray
            sums[who, box, 2] += weight * hit**2
            sums[who, box, 3] += weight * hit * stray
            sums[who, box, 4] += weight * stray**2

"""Pairs: Bradley-Terry with ties (Rao and Kupper), with an effect for each task and traits for each worker.

    score[item]      ~ Normal(0, score_sd)
    difference[task] ~ Normal(score[left] - score[right], task_sd)
    seen             = slope[worker] * difference[task] + lean[worker], toward the side that she saw on the left
    P(left)          = logistic(seen - margin[worker]),  P(right) = logistic(-seen - margin[worker]),  else a tie

The task's effect is what its voters share beyond the items' scores, such as a prompt that suits one system.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import OUTCOMES, PAIRS
from bayescrowd.models.kinds import traits
from bayescrowd.models.kinds.interface import (
    Parameters,
    Pass,
    Simulated,
    Values,
    Voters,
    assigned,
    simulated_log,
)
from bayescrowd.models.kinds.traits import DAMPING, Trait, learned_sd
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.laplacian import Laplacian

# In log odds: a guess at the spread of the tasks' effects, and the difference that gold stands for.
TASK_SD = 0.3
GOLD_DIFFERENCE = 2.5
GOLD_SD = 1.0
LEAN_SD = 0.5
# The variance below which other tasks have settled the difference between two items.
WELL_KNOWN = 0.3
DRAWN_ITEMS = 2000


@dataclass(frozen=True, eq=False)
class PairVotes:
    voters: Voters
    worker: Ints
    label: Ints
    side: Floats
    """(vote,): 1, or -1 if she saw the items the other way round."""
    sides: Ints
    """(2, task)."""
    items: int
    gold: Floats
    """(task, 2): gold's site."""

    @cached_property
    def graph(self) -> Laplacian:
        return Laplacian.of(self.sides, self.items)


@dataclass(frozen=True)
class PairModel:
    """Comparisons of two items, with ties.

    Parameters
    ----------
    slope_spread, lean_spread, margin_spread : float
        Guesses at how much workers differ, which the log then corrects. The margin of a tie is on a log scale.
    score_sd : float
        The prior on the scores, in log odds. It is not learned: studies compare items that are close, so their
        pairs would show too small a spread, and long chains of items would be folded up.

    Examples
    --------
    >>> bc.models.PairModel().simulate(200, 10, 3, items=8).log
    600 votes by 10 workers on 200 tasks, as pairs of 8 items
    """

    name: ClassVar[str] = PAIRS
    slope_spread: float = 0.3
    lean_spread: float = 0.3
    margin_spread: float = 0.5
    score_sd: float = 4.0

    @property
    def traits(self) -> tuple[Trait, ...]:
        """The priors on a worker's slope, lean and log margin."""
        return (
            Trait("slope", 1.0, 0.0, self.slope_spread),
            Trait("lean", 0.0, LEAN_SD, self.lean_spread),
            Trait("log_margin", -1.0, 1.0, self.margin_spread),
        )

    def build(self, log: VoteLog) -> Any:
        import pymc as pm

        job = self.first_guess(log)
        votes = self.shard(log, job)
        known = np.flatnonzero(log.has_gold)
        with pm.Model(coords={"task": log.tasks, "worker": log.workers, "item": log.items}) as model:
            slope, lean, log_margin = (each[log.worker] for each in traits.state_traits(self.traits))
            score = pm.Normal("score", 0, self.score_sd, dims="item")
            effect = traits.state_sd("task_sd", TASK_SD) * pm.Normal("effect", dims="task")
            difference = score[log.sides[0]] - score[log.sides[1]] + effect
            pm.Normal("gold", difference[known], GOLD_SD, observed=GOLD_DIFFERENCE * (1 - log.gold[known]))
            margin = job["ties"] * pm.math.exp(log_margin)

            def log_likelihood(following: Any) -> Any:
                seen = following * difference[log.task] + lean * votes.side
                left = pm.math.sigmoid(seen - margin)
                right = pm.math.sigmoid(-seen - margin)
                chance = pm.math.stack([left, left * right * pm.math.expm1(2 * margin), right])
                return votes.voters.share * pm.math.log(chance[log.label, np.arange(len(log.label))])

            traits.state_care(log.worker, len(log.workers), log_likelihood(slope), log_likelihood(0))
        return model

    def simulate(
        self,
        tasks: int,
        workers: int,
        votes: int,
        careless: float = 0.1,
        seed: int = 0,
        *,
        items: int = 20,
        spread: float = 1.0,
    ) -> Simulated:
        """A log with `votes` on each task, and the items' scores. The first workers are the careless ones."""
        rng = np.random.default_rng(seed)
        drawn = traits.simulated_traits(self.traits, workers, careless, rng)
        task, worker = assigned(tasks, workers, votes, rng)
        first = np.arange(tasks) % items
        left, right = np.sort([first, (first + rng.integers(1, items, tasks)) % items], axis=0)
        score = rng.normal(0, spread, items)
        swapped = rng.random(len(task)) < 0.5
        slope, lean, log_margin = drawn[:, worker]
        seen = slope * rng.normal(score[left] - score[right], TASK_SD)[task] + lean * (1 - 2 * swapped)
        seen += rng.logistic(size=len(task))
        label = (seen < np.exp(log_margin)).astype(int) + (seen < -np.exp(log_margin))
        names = "i" + pd.RangeIndex(items).astype("str").str.zfill(len(str(items - 1)))
        log = replace(
            simulated_log(task, worker, label, OUTCOMES, PAIRS),
            inputs=pd.DataFrame({"left": names[left], "right": names[right]}),
            details=pd.DataFrame({"swapped": swapped}),
        )
        return Simulated(log, score, drawn)

    def first_guess(self, log: VoteLog) -> Values:
        return {"ties": float((log.label == 1).any()), "sd": self.score_sd, "task_sd": TASK_SD}

    def shard(self, log: VoteLog, job: Values) -> PairVotes:
        gold = np.c_[log.has_gold, log.has_gold * GOLD_DIFFERENCE * (1 - log.gold)] / GOLD_SD**2
        side = 1.0 - 2 * log.swapped
        return PairVotes(Voters.of(log), log.worker, log.label, side, log.sides, len(log.items), gold)

    def e_step(self, parameters: Parameters, votes: PairVotes, state: Values | None) -> Pass:
        crowd = parameters.crowd
        job = parameters.job
        if state is None:
            start = {"score": np.zeros(votes.items), "variance": np.full(votes.items, job["sd"] ** 2)}
            care = crowd.care[votes.worker]
            state = _pooled(job, votes, np.c_[care / 5, care * (1 - votes.label) / 3], start)
        sites = state["sites"].copy()
        sums = np.zeros((len(crowd.care), 2, 3))
        others = votes.voters.others(state["totals"], sites)
        workers = np.c_[*crowd.mean[:2], job["ties"] * np.exp(crowd.mean[2])]
        _weigh(votes.worker, votes.label, votes.side, others, workers, sites, sums)
        return Pass(_pooled(job, votes, sites, state), sums[:, 0].T, sums[:, 1].T)

    def m_step(self, parameters: Parameters, votes: PairVotes, state: Values) -> Values:
        job = parameters.job
        # A lone vote cannot tell its task's effect from its worker's noise, nor a lone task from its items' scores.
        shared = (votes.voters.count > 1) & (state["doubt"] < WELL_KNOWN)
        weight = state["weight"][shared]
        pull = state["pull"][shared]
        variance = job["task_sd"] ** 2
        determined = variance * weight / (1 + weight * state["doubt"][shared])
        return {**job, "task_sd": learned_sd(TASK_SD, variance**2 * pull @ pull, determined.sum())}

    def belief(self, parameters: Parameters, votes: PairVotes, state: Values) -> Floats:
        return _outcomes(parameters, state["totals"])

    def without_vote(self, parameters: Parameters, votes: PairVotes, state: Values) -> Floats:
        return _outcomes(parameters, votes.voters.others(state["totals"], state["sites"]))

    def skill(self, parameters: Parameters, traits: Floats, state: Values) -> Floats:
        """Where she names a winner, how much more often it is the task's than not."""
        sizes = np.sqrt(state["mean"] ** 2 + 1 / state["totals"][:, 0])
        found = np.zeros_like(traits[0])
        for size in np.quantile(sizes, [0.1, 0.3, 0.5, 0.7, 0.9]).astype(traits.dtype):
            found += expit(traits[0] * size + traits[1]) + expit(traits[0] * size - traits[1]) - 1
        return np.asarray(found / 5)

    def described(self, parameters: Parameters) -> Values:
        slope, lean, _ = parameters.crowd.mean
        return {"reliability": slope, "lean": expit(lean) - 0.5}

    def with_votes(
        self, parameters: Parameters, votes: PairVotes, state: Values, count: int, rng: Any
    ) -> Floats:
        job = parameters.job
        own = count * votes.voters.total(state["sites"][:, 0]) / np.maximum(votes.voters.count, 1)
        # The same random numbers for every count keep the curve smooth.
        drawn = votes.graph.draws(
            own / (1 + job["task_sd"] ** 2 * own),
            1 / job["sd"] ** 2,
            max(2, DRAWN_ITEMS // votes.items),
            np.random.default_rng(0),
        )
        return np.asarray(np.sqrt(np.mean(votes.graph.centred(drawn) ** 2, keepdims=True)))

    def scores(self, parameters: Parameters, votes: PairVotes, state: Values, count: int, rng: Any) -> Floats:
        """(draw, item), with a mean of 0 in each group."""
        weight = state["weight"]
        prior = 1 / parameters.job["sd"] ** 2
        noise = votes.graph.draws(weight, prior, count, rng)
        # Where an item keeps to one side, the crowd's lean could pass for its score.
        precision = state["sites"][:, 0]
        total = votes.voters.total(precision) + 1e-12
        side = votes.voters.total(precision * votes.side) / total
        passes_for = votes.graph.solve(weight, prior, votes.graph.gathered(weight * side))
        told_apart = total @ (1 - side**2) + (weight * side) @ (side - votes.graph.differences(passes_for))
        lean = rng.standard_normal((count, 1)) / np.sqrt(told_apart + 1 / LEAN_SD**2)
        # Only differences are known, and the scale rests on the mean slope of these few workers.
        crowd = parameters.crowd
        stretch = 1 + rng.standard_normal((count, 1)) * crowd.spread[0] / np.sqrt(1 + crowd.care.sum())
        return votes.graph.centred(stretch.clip(0.1) * (state["score"] + noise + lean * passes_for))


def _pooled(job: Values, votes: PairVotes, sites: Floats, last: Values) -> Values:
    """From each vote's site (a precision, and a mean times it) to the items' scores, and back to the tasks."""
    own = votes.voters.total(sites) + votes.gold
    kept = 1 / (1 + job["task_sd"] ** 2 * own[:, 0])
    prior = 1 / job["sd"] ** 2
    weight = kept * own[:, 0]
    shift = kept * own[:, 1]
    score = votes.graph.solve(weight, prior, votes.graph.gathered(shift), last["score"])
    # A task tells of one item only as far as the other is known.
    told = weight / (1 + weight * last["variance"][votes.sides[::-1]])
    precision = prior + np.bincount(votes.sides.ravel(), told.ravel(), votes.items)
    doubt = (1 / (precision[votes.sides] - told)).sum(axis=0)
    difference = votes.graph.differences(score)
    pull = shift - weight * difference
    elsewhere = 1 / (doubt + job["task_sd"] ** 2)
    totals = own + np.c_[elsewhere, elsewhere * (difference - doubt * pull)]
    found = {"score": score, "variance": 1 / precision, "weight": weight, "pull": pull, "doubt": doubt}
    return found | {"sites": sites, "totals": totals, "mean": totals[:, 1] / totals[:, 0]}


@kernel
def _weigh(
    worker: Ints, label: Ints, side: Floats, others: Floats, workers: Floats, sites: Floats, sums: Floats
) -> None:
    """Hold each vote against the other voters' totals. This moves `sites` and fills `sums`."""
    for vote, who in enumerate(worker):
        slope = workers[who, 0]
        lean = workers[who, 1]
        margin = workers[who, 2]
        doubt = 1 / others[vote, 0]
        difference = others[vote, 1] * doubt
        # Doubt about the difference flattens the logistic curve by this much.
        flat = 1 / np.sqrt(1 + np.pi / 8 * slope**2 * doubt)
        odds = np.exp(min(max(flat * (slope * difference + lean * side[vote]), -30.0), 30.0))
        gap = np.exp(flat * margin)
        left = odds / (odds + gap)
        right = 1 / (1 + odds * gap)
        tie = max(1 - left - right, 0.0)
        # The slope of the log likelihood in what she saw, and in her margin, for each outcome.
        widening = 2 / (gap**2 - 1) + left + right if margin > 0 else 0.0
        if label[vote] == 0:
            pull = 1 - left
            wider = left - 1
            curve = left * (1 - left)
        elif label[vote] == 2:
            pull = right - 1
            wider = right - 1
            curve = right * (1 - right)
        else:
            pull = right - left
            wider = widening
            curve = left * (1 - left) + right * (1 - right)
        ends = left * (1 - left) ** 2 + right * (1 - right) ** 2
        information = flat**2 * (ends + tie * (right - left) ** 2)
        signal = flat**2 * difference
        sums[who, 0, 0] += flat * pull * signal
        sums[who, 0, 1] += flat * pull * side[vote]
        sums[who, 0, 2] += flat * wider * margin
        sums[who, 1, 0] += information * signal**2
        sums[who, 1, 1] += information
        sums[who, 1, 2] += (flat * margin) ** 2 * (ends + tie * widening**2)
        curve *= (flat * slope) ** 2
        gain = 1 / max(1 - curve * doubt, 0.2)
        sites[vote, 0] += DAMPING * (gain * curve - sites[vote, 0])
        sites[vote, 1] += DAMPING * (gain * (flat * slope * pull + curve * difference) - sites[vote, 1])


def _outcomes(parameters: Parameters, totals: Floats) -> Floats:
    """(row, 3): what the average careful worker would say without noise or lean."""
    margin = parameters.job["ties"] * np.exp(parameters.crowd.centre[2])
    mean = totals[:, 1] / totals[:, 0]
    sharpness = np.sqrt(totals[:, 0])
    left = ndtr((mean - margin) * sharpness)
    right = ndtr((-mean - margin) * sharpness)
    return np.asarray(np.c_[left, (1 - left - right).clip(0) * parameters.job["ties"], right])

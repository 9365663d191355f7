"""Pairs: Bradley-Terry with ties (Rao and Kupper), with an effect for each task and traits for each worker.

    score[item]      ~ Normal(0, score_sd * max(task_sd, 1))
    difference[task] ~ Normal(score[left] - score[right], task_sd)
    seen             = slope[worker] * difference[task] + taste[worker, left] - taste[worker, right] ± lean[worker]
    P(left)          = logistic(seen - margin[worker]),  P(right) = logistic(-seen - margin[worker]),  else a tie

The task's effect is what its voters share beyond the items' scores, such as a prompt that suits one system. A worker
leans toward the side that she saw on the left. One who is careless has no slope and no tastes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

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
from bayescrowd.models.kinds.tastes import Tastes
from bayescrowd.models.kinds.traits import DAMPING, Trait, learned_sd, over_spreads
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import inlined, kernel
from bayescrowd.numerics.laplacian import Laplacian, Nodes

# In log odds: a guess at the spread of the tasks' effects, and the difference that gold stands for.
TASK_SD = 0.6
GOLD_DIFFERENCE = 2.5
GOLD_SD = 1.0
LEAN_SD = 0.5
# That guess counts as this many tasks, and a guess at how far a worker's taste for an item is from the crowd's as
# this many tastes.
GUESS_COUNT = 2.0
TASTE_SD = 0.4
# The unit of the scores rests on the shape of the curve, and is known no better than to this share.
UNIT_SD = 0.1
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
    tastes: Tastes

    @cached_property
    def graph(self) -> Laplacian:
        return Laplacian.of(self.sides, self.items)

    @cached_property
    def task_sd(self) -> float:
        """A guess. The effect of a task that alone joins two items is part of their scores, so it is left out."""
        needed = self.items - len(np.unique(self.graph.group))
        return float(TASK_SD * np.sqrt(max(1 - needed / self.voters.tasks, 1e-4)))


@dataclass(frozen=True)
class PairModel:
    """Comparisons of two items, with ties.

    Parameters
    ----------
    slope_spread, lean_spread, margin_spread : float
        Guesses at how much workers differ, which the log then corrects. The margin of a tie is on a log scale.
    score_sd : float
        The prior on the scores, in log odds. It is not learned: studies compare items that are close, so their
        pairs would show too small a spread, and long chains of items would be folded up. It widens with the tasks'
        effects, which would otherwise take the place of the scores when votes are unanimous.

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
            task_sd = traits.state_sd("task_sd", votes.task_sd, GUESS_COUNT)
            score = pm.Normal("score", 0, self.score_sd * pm.math.maximum(task_sd, 1), dims="item")
            effect = task_sd * pm.Normal("effect", dims="task")
            difference = score[log.sides[0]] - score[log.sides[1]] + effect
            pm.Normal("gold", difference[known], GOLD_SD, observed=GOLD_DIFFERENCE * (1 - log.gold[known]))
            margin = job["ties"] * pm.math.exp(log_margin)
            offset = pm.Normal("taste_offset", shape=len(votes.tastes.item))
            taste = traits.state_sd("taste_sd", TASTE_SD, GUESS_COUNT) * offset
            first, second = votes.tastes.graph.ends
            liked = slope * difference[log.task] + taste[first] - taste[second]

            def log_likelihood(liking: Any) -> Any:
                seen = liking + lean * votes.side
                left = pm.math.sigmoid(seen - margin)
                right = pm.math.sigmoid(-seen - margin)
                chance = pm.math.stack([left, left * right * pm.math.expm1(2 * margin), right])
                return votes.voters.share * pm.math.log(chance[log.label, np.arange(len(log.label))])

            traits.state_care(log.worker, len(log.workers), log_likelihood(liked), log_likelihood(0))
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
        seen = slope * rng.normal(score[left] - score[right], TASK_SD / 2)[task] + lean * (1 - 2 * swapped)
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
        ties = float((log.label == 1).any())
        return {"ties": ties, "sd": self.score_sd, "task_sd": TASK_SD, "taste_sd": TASTE_SD}

    def shard(self, log: VoteLog, job: Values) -> PairVotes:
        gold = np.c_[log.has_gold, log.has_gold * GOLD_DIFFERENCE * (1 - log.gold)] / GOLD_SD**2
        side = 1.0 - 2 * log.swapped
        return PairVotes(
            Voters.of(log), log.worker, log.label, side, log.sides, len(log.items), gold, Tastes.of(log)
        )

    def e_step(self, parameters: Parameters, votes: PairVotes, state: Values | None) -> Pass:
        crowd = parameters.crowd
        job = parameters.job
        slope, lean, log_margin = crowd.if_careful
        if state is None:
            care = crowd.care[votes.worker]
            state = _pooled(job, votes, np.c_[care / 5, care * (1 - votes.label) / 3], None)
            state |= _with_tastes(parameters, votes, 0 * state["sites"], None)
        sites = np.c_[state["sites"], state["taste_sites"]]
        sums = np.zeros((len(crowd.care), 7))
        others = np.c_[votes.voters.others(state["totals"], state["sites"]), *state["tastes"][-2:]]
        workers = np.c_[slope, lean, job["ties"] * np.exp(log_margin), crowd.care]
        _weigh(votes.worker, votes.label, votes.side, others, workers, sites, sums)
        gradient, information, (gain,) = np.split(sums.T, [3, 6])
        gain -= state["overstated"]
        # The kernel works at the slope that she has if careful, and a pass speaks of her mean slope.
        against_guessing = gain - slope * (gradient[0] + information[0] * slope / 2)
        gradient[0] += information[0] * (slope - crowd.mean[0])
        found = _pooled(job, votes, sites[:, :2], state["items"])
        found |= _with_tastes(parameters, votes, sites[:, 2:], state["tastes"])
        return Pass(found, gradient, information, against_guessing)

    def m_step(self, parameters: Parameters, votes: PairVotes, state: Values) -> Values:
        job = parameters.job
        determined = _determined(job, votes, state)
        squares = job["task_sd"] ** 4 * (state["items"].pull ** 2) @ (determined > 0)
        tastes = votes.tastes.spread(state["taste_sites"], TASTE_SD, parameters.crowd.care)
        task_sd = learned_sd(votes.task_sd, squares, determined.sum(), GUESS_COUNT)
        return {
            **job,
            "sd": self.score_sd * max(task_sd, 1.0),
            "task_sd": task_sd,
            "taste_sd": learned_sd(TASTE_SD, *tastes, GUESS_COUNT),
        }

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
        freedom = GUESS_COUNT + float((_determined(parameters.job, votes, state) ** 2).sum())

        def draw(factor: float, count: int) -> Floats:
            job = {**parameters.job, "task_sd": parameters.job["task_sd"] * factor}
            return _drawn(job, votes, state, count, rng)

        return self.of_these_workers(parameters, votes, state, over_spreads(draw, freedom, count, rng), rng)

    def of_these_workers(
        self, parameters: Parameters, votes: PairVotes, state: Values, drawn: Floats, rng: Any
    ) -> Floats:
        """(draw, item) scores, with the doubts that more votes by the same workers would not remove."""
        crowd = parameters.crowd
        count = len(drawn)
        # A lone worker, such as an arena's `anonymous`, is the whole crowd.
        tastes = _from_tastes(parameters, votes, state, count, rng) if len(crowd.care) > 1 else 0
        # Only differences are known, and their unit rests on the mean slope of these few workers.
        unit_sd = np.sqrt(UNIT_SD**2 + crowd.spread[0] ** 2 / (1 + crowd.care.sum()))
        return votes.graph.centred(
            drawn + tastes + drawn.mean(axis=0) * unit_sd * rng.standard_normal((count, 1))
        )


def _determined(job: Values, votes: PairVotes, state: Values) -> Floats:
    """(task,): the share of its effect that its votes show. A lone vote cannot tell it from the worker's noise."""
    weight = state["weight"] * (votes.voters.count > 1)
    return np.asarray(job["task_sd"] ** 2 * weight / (1 + weight * state["items"].doubt))


def _drawn(job: Values, votes: PairVotes, state: Values, count: int, rng: Any) -> Floats:
    """(draw, item), given the tasks' spread."""
    graph = votes.graph
    found = _pooled(job, votes, state["sites"], state["items"])
    weight = found["weight"]
    prior = 1 / job["sd"] ** 2
    # Where an item keeps to one side, the crowd's lean could pass for its score.
    precision = state["sites"][:, 0]
    total = votes.voters.total(precision) + 1e-12
    side = votes.voters.total(precision * votes.side) / total
    passes_for = graph.solve(weight, prior, graph.gathered(weight * side))
    told_apart = total @ (1 - side**2) + (weight * side) @ (side - graph.differences(passes_for))
    lean = rng.standard_normal((count, 1)) / np.sqrt(told_apart + 1 / LEAN_SD**2)
    return np.asarray(found["items"].mean + graph.draws(weight, prior, count, rng) + lean * passes_for)


def _from_tastes(parameters: Parameters, votes: PairVotes, state: Values, count: int, rng: Any) -> Floats:
    """(draw, item): the mean taste for it of those who saw it, with the doubt about the tastes' spread."""
    sd = parameters.job["taste_sd"]
    care = parameters.crowd.care
    freedom = GUESS_COUNT + votes.tastes.spread(state["taste_sites"], sd, care)[1]
    variance = votes.tastes.doubt(state["taste_sites"] * care[votes.worker, None], sd)
    ratio = freedom / rng.chisquare(freedom, (count, 1))
    return np.asarray(np.sqrt(ratio * variance) * rng.standard_normal((count, votes.items)))


def _with_tastes(
    parameters: Parameters, votes: PairVotes, sites: Floats, last: Nodes | None
) -> dict[str, Any]:
    sd = parameters.job["taste_sd"]
    slope = parameters.crowd.mean[0]
    tastes = votes.tastes.given(sites, sd, slope, last)
    return {
        "taste_sites": sites,
        "tastes": tastes,
        "overstated": votes.tastes.overstated(tastes, sd, len(slope)),
    }


def _pooled(job: Values, votes: PairVotes, sites: Floats, last: Nodes | None) -> dict[str, Any]:
    """From each vote's site (a precision, and a mean times it) to the items' scores, and back to the tasks."""
    own = votes.voters.total(sites) + votes.gold
    kept = 1 / (1 + job["task_sd"] ** 2 * own[:, 0])
    weight = kept * own[:, 0]
    items = votes.graph.nodes(weight, kept * own[:, 1], 1 / job["sd"] ** 2, last)
    elsewhere = 1 / (items.doubt + job["task_sd"] ** 2)
    totals = own + np.c_[elsewhere, elsewhere * items.difference]
    mean = totals[:, 1] / totals[:, 0]
    return {"items": items, "weight": weight, "sites": sites, "totals": totals, "mean": mean}


@kernel
def _weigh(
    worker: Ints, label: Ints, side: Floats, others: Floats, workers: Floats, sites: Floats, sums: Floats
) -> None:
    """Hold each vote against the other voters' totals, and against her taste as her other votes show it.

    This moves the `sites` on both. It fills each worker's `sums` with three gradients, three informations, and the
    log of how much likelier her votes are if she is careful.
    """
    for vote, who in enumerate(worker):
        slope = workers[who, 0]
        lean = workers[who, 1] * side[vote]
        margin = workers[who, 2]
        care = workers[who, 3]
        doubt = 1 / others[vote, 0]
        difference = others[vote, 1] * doubt
        taste = others[vote, 2]
        taste_doubt = others[vote, 3]
        # Doubt about what she saw flattens the logistic curve by this much.
        flat = 1 / np.sqrt(1 + np.pi / 8 * (slope**2 * doubt + taste_doubt))
        seen = _outcome(label[vote], flat * (slope * difference + taste + lean), flat * margin)
        guessed = _outcome(label[vote], lean, margin)
        signal = flat**2 * difference
        sums[who, 0] += flat * seen.pull * signal
        sums[who, 1] += side[vote] * (care * flat * seen.pull + (1 - care) * guessed.pull)
        sums[who, 2] += margin * (care * flat * seen.wider + (1 - care) * guessed.wider)
        sums[who, 3] += flat**2 * seen.information * signal**2
        sums[who, 4] += care * flat**2 * seen.information + (1 - care) * guessed.information
        sums[who, 5] += margin**2 * (care * flat**2 * seen.on_margin + (1 - care) * guessed.on_margin)
        sums[who, 6] += np.log(seen.chance / guessed.chance)
        curve = seen.curve * flat**2
        pull = seen.pull * flat
        _move(sites[vote, :2], care * curve * slope**2, care * pull * slope, difference, doubt)
        _move(sites[vote, 2:], curve, pull, taste, taste_doubt)


@inlined
def _move(site: Floats, curve: float, pull: float, mean: float, doubt: float) -> None:
    """Toward the site that gives a belief with that mean and variance this curvature and slope."""
    gain = 1 / max(1 - curve * doubt, 0.2)
    site[0] += DAMPING * (gain * curve - site[0])
    site[1] += DAMPING * (gain * (pull + curve * mean) - site[1])


class _Outcome(NamedTuple):
    chance: float
    pull: float
    wider: float
    """The slopes of the log of `chance`, in what she saw and in her margin."""
    curve: float
    """Its curvature in what she saw."""
    information: float
    on_margin: float
    """The Fisher information on what she saw, and on her margin."""


@kernel
def _outcome(label: int, seen: float, margin: float) -> _Outcome:
    odds = np.exp(min(max(seen, -30.0), 30.0))
    gap = np.exp(margin)
    left = odds / (odds + gap)
    right = 1 / (1 + odds * gap)
    tie = left * right * (gap**2 - 1)
    widening = 2 / (gap**2 - 1) + left + right if margin > 0 else 0.0
    ends = left * (1 - left) ** 2 + right * (1 - right) ** 2
    information = ends + tie * (right - left) ** 2
    on_margin = ends + tie * widening**2
    if label == 0:
        return _Outcome(left, 1 - left, left - 1, left * (1 - left), information, on_margin)
    if label == 2:
        return _Outcome(right, right - 1, right - 1, right * (1 - right), information, on_margin)
    curve = left * (1 - left) + right * (1 - right)
    return _Outcome(tie + 1e-300, right - left, widening, curve, information, on_margin)


def _outcomes(parameters: Parameters, totals: Floats) -> Floats:
    """(row, 3): what the average careful worker would say without noise or lean."""
    margin = parameters.job["ties"] * np.exp(parameters.crowd.centre[2])
    mean = totals[:, 1] / totals[:, 0]
    sharpness = np.sqrt(totals[:, 0])
    left = ndtr((mean - margin) * sharpness)
    right = ndtr((-mean - margin) * sharpness)
    return np.asarray(np.c_[left, (1 - left - right).clip(0) * parameters.job["ties"], right])

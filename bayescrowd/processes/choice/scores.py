"""What a rule costs and how often it is right on replayed paths, and how far a new batch may differ."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import batched
from math import nan
from typing import Any, NamedTuple

import numpy as np

from bayescrowd import jobs
from bayescrowd.inference.accuracy import with_shared_errors
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.means import DRAWS, UNSEEN, Mean
from bayescrowd.numerics.probability import Z90, interval
from bayescrowd.processes.choice.costs import Costs, vote_prices
from bayescrowd.processes.choice.replay import Replay, Verdicts, Way
from bayescrowd.processes.rules.decide import Rule, Tally
from bayescrowd.processes.rules.staged import Escalate, judges_of
from bayescrowd.processes.rules.weighted import Weighted, votes_to_buy

WORKERS: tuple[Way, ...] = ("returning", "new")
ENDINGS = "", "_low", "_high"


@dataclass(frozen=True)
class Score:
    """Means per task, with 90% intervals for the mean of a new batch."""

    votes: float
    votes_low: float
    votes_high: float
    cost: float
    """Of the votes, the judges and the expert."""
    cost_low: float
    cost_high: float
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    risk: float
    """The share of errors, each counted at its class's cost in ordinary errors."""
    risk_low: float
    risk_high: float
    to_people: float
    to_expert: float
    """The shares of the tasks that they see."""
    simulated: float
    """The share of the votes that the log does not hold."""
    on_gold: float
    """The accuracy on the tasks of the check alone, by their sampling weights."""
    residual: float
    """How far that is above what the model expected of them."""
    residual_sd: float


class ScoredRule(NamedTuple):
    rule: Rule
    """Fitted to all the paths, if it is a rule that learns."""
    scores: dict[Way, Score]
    """With returning workers, and with new ones."""


class Ending(NamedTuple):
    """How each path ends. The arrays are (path,)."""

    votes: Ints
    simulated: Ints
    to_expert: Floats
    cost: Floats
    accuracy: Floats
    risk: Floats
    residual: Floats


@dataclass(frozen=True, eq=False)
class Forecaster:
    paths: Replay
    costs: Costs
    tasks: int
    """The size of the batch that the intervals are for."""

    def of_rules(self, rules: list[Rule], workers: Way) -> list[ScoredRule]:
        """A rule that learns is fitted for these `workers`."""
        # Each job on a cluster is sent the paths, so they are walked first, and a job takes many rules.
        walks = {
            (way, judges_of(rule))
            for rule in rules
            for way in (WORKERS if isinstance(rule, Weighted) else ("majority",))
        }
        jobs.here(lambda walk: self.paths.by_vote(*walk), sorted(walks))
        parts = jobs.run(partial(self._of_each, workers), batched(rules, 40), "Scoring processes")
        return [scored for part in parts for scored in part]

    def of_log(self, way: Way) -> Score:
        """Of all the votes that the log holds."""
        log = self.paths.log
        task = self.paths.task
        cost = np.bincount(log.task, vote_prices(log, self.costs), len(log.tasks))[task]
        votes = np.bincount(log.task[~log.judge[log.worker]], minlength=len(log.tasks))[task]
        ending = Ending(votes, np.zeros_like(votes), np.zeros(len(task)), cost, *self.paths.of_log(way)[1:])
        return self._summarised(ending)

    def of_labels(self, accuracy: Mean) -> Score:
        """Of the fit's own labels, whose accuracy is no forecast but the one that the fit states."""
        replayed = self.of_log("returning")
        right = np.append(accuracy.estimate, interval(accuracy.draws))
        # The replay shows what an error of these labels costs on average.
        stake = replayed.risk / (1 - replayed.accuracy) if replayed.accuracy < 1 else 1
        return replace(replayed, **_named("accuracy", right), **_named("risk", stake * _complement(right)))

    def _of_each(self, workers: Way, rules: Iterable[Rule]) -> list[ScoredRule]:
        return [self._of_rule(rule, workers) for rule in rules]

    def _of_rule(self, rule: Rule, workers: Way) -> ScoredRule:
        if not isinstance(rule, Weighted):
            return ScoredRule(rule, dict.fromkeys(WORKERS, self._summarised(self._ending(rule, "majority"))))
        seen = self.paths.by_vote(workers, judges_of(rule))
        odd = self.paths.task % 2 == 1
        if (whole := rule.fitted(seen.confidence, seen.risk)) is rule:
            return ScoredRule(rule, {way: self._summarised(self._ending(rule, way)) for way in WORKERS})
        # Cross-fitting: each half of the tasks is scored with the rule as fitted to the other half.
        for_odd, for_even = (rule.fitted(seen.confidence[half], seen.risk[half]) for half in (~odd, odd))

        def cross_fitted(way: Way) -> Score:
            pairs = zip(self._ending(for_odd, way), self._ending(for_even, way), strict=True)
            return self._summarised(Ending(*(np.where(odd, *pair) for pair in pairs)))

        return ScoredRule(whole, {way: cross_fitted(way) for way in WORKERS})

    def _ending(self, rule: Rule, way: Way) -> Ending:
        seen = self.paths.by_vote(way, judges_of(rule))
        costs = self.costs
        votes = _stops(self.paths, rule, seen)
        path = np.arange(len(votes))
        last = path * seen.risk.shape[1] + votes
        expert = np.zeros(len(votes))
        if isinstance(rule, Escalate):
            expert += rule.needs_expert(votes, seen.confidence.take(last))
        cost = (
            costs.vote * votes + (costs.expert or 0) * expert + sum(costs.judges[j] for j in judges_of(rule))
        )
        return Ending(
            votes,
            self.paths.simulated.take(path * self.paths.simulated.shape[1] + votes),
            expert,
            cost,
            np.maximum(seen.accuracy.take(last), expert),
            seen.risk.take(last) * (1 - expert),
            seen.residual.take(last) * (1 - expert),
        )

    def _summarised(self, ending: Ending) -> Score:
        check = self.paths.log.check[self.paths.task]
        dearest = max(self.paths.stakes or (1.0,))
        residual, residual_sd = self._checked(ending.residual)
        misfit = self._misfit(residual, residual_sd)
        unchecked = 1 - float(ending.to_expert.mean())
        risk = errors = self._errors(1 - ending.accuracy, misfit, unchecked)
        if self.paths.stakes and errors[0]:
            stake = ending.risk.mean() / dearest / errors[0]
            risk = dearest * self._errors(ending.risk / dearest, stake * misfit, stake * unchecked)
        return Score(
            **_named("votes", self._amount(ending.votes)),
            **_named("cost", self._amount(ending.cost)),
            **_named("accuracy", _complement(errors)),
            **_named("risk", risk),
            to_people=float((ending.votes > 0).mean()),
            to_expert=float(ending.to_expert.mean()),
            simulated=float(ending.simulated.sum() / max(int(ending.votes.sum()), 1)),
            on_gold=float(np.average(ending.accuracy, weights=check)) if check.any() else nan,
            residual=residual,
            residual_sd=residual_sd,
        )

    def _checked(self, residual: Floats) -> tuple[float, float]:
        """The check's mean residual, and its standard error."""
        (task, size), _ = self._groups
        weight = np.bincount(task, self.paths.log.check[self.paths.task])
        if not weight.any():
            return nan, nan
        weight = weight / weight.sum()
        each = np.bincount(task, residual) / size
        mean = float(weight @ each)
        unseen = np.sqrt(2 * UNSEEN) * weight @ weight
        return mean, float(np.hypot(np.linalg.norm(weight * (each - mean)), unseen))

    def _misfit(self, residual: float, sd: float) -> float:
        """The tasks without gold are known no better than the check can vouch for, whatever the model says."""
        log = self.paths.log
        scored = log.has_gold[self._tasks]
        if not scored.any():
            return 0.0
        # Of a large log only part of the check is scored, though the fit's accuracy rests on all of it.
        noise = sd**2 * scored.sum() / log.has_gold.sum()
        # The sample of tasks already holds the part that falls on the check's own.
        return float(np.sqrt((max(residual**2 - sd**2, 0) + noise) * (1 - scored.mean() ** 2)))

    def _amount(self, values: Floats | Ints) -> Floats:
        """The mean and its interval."""
        margin = Z90 * np.sqrt(self._doubt(values) + values.var() / self.tasks)
        return np.asarray(np.maximum(values.mean() + np.array([0, -margin, margin]), values.min()))

    def _errors(self, chances: Floats, misfit: float, unchecked: float) -> Floats:
        """The mean chance of an error, and its interval out to whole tasks. No expert sees the share `unchecked`."""
        mean = float(np.clip(chances.mean(), 0, 1))
        if (spread := mean * (1 - mean)) < 1e-9:
            return np.full(3, round(mean), float)
        # A check's doubt is in `_doubt`. Without one, there is only the prior on shared errors.
        checked = self.paths.log.has_gold.any()
        rates = np.full(DRAWS, mean) if checked else 1 - with_shared_errors(1 - mean, unchecked)
        size = max(spread / (self._doubt(chances, misfit) + spread / self.tasks) - 1, 0.01)
        # With one seed, rules that act alike get the same interval.
        low, high = interval(np.random.default_rng(0).beta(rates * size, (1 - rates) * size)) * self.tasks
        return np.array([mean, min(np.floor(low) / self.tasks, mean), max(np.ceil(high) / self.tasks, mean)])

    def _doubt(self, values: Floats | Ints, misfit: float = 0) -> float:
        """The variance of the long-run mean: from the sample of tasks, and from the doubt about the crowd."""
        by_task, by_draw = (np.bincount(group, values) / size for group, size in self._groups)
        # A draw has few paths, whose own noise is no doubt about the crowd.
        noise = values.var() * len(by_draw) / len(values)
        return float(by_task.var(ddof=1) / len(by_task) + max(by_draw.var(ddof=1) - noise, misfit**2))

    @cached_property
    def _tasks(self) -> Ints:
        return np.unique(self.paths.task)

    @cached_property
    def _groups(self) -> list[tuple[Ints, Ints]]:
        """Each path's task and its draw, with the number of paths in each."""
        tasks = np.searchsorted(self._tasks, self.paths.task)
        return [(group, np.bincount(group)) for group in (tasks, self.paths.votes.draw)]


def _named(measure: str, values: Floats) -> dict[str, float]:
    """A mean and its interval, as fields of `Score`."""
    return {measure + ending: float(value) for ending, value in zip(ENDINGS, values, strict=True)}


def _complement(share: Floats) -> Floats:
    """One less a share, with the ends of its interval in order."""
    return 1 - share[[0, 2, 1]]


def _stops(paths: Replay, rule: Rule, seen: Verdicts) -> Ints:
    """(path,): how many votes the rule buys."""
    if isinstance(rule, Weighted):
        batch = votes_to_buy(rule, _part(paths.counts, np.s_[:, : rule.limit + 1], seen.confidence))
        return _walked(lambda path, votes: batch[path, votes], len(batch))
    tally, which = paths.distinct_counts
    # The tallies are in order of their votes, and a rule is not asked about any past its limit.
    within = np.s_[: tally.votes.searchsorted(rule.limit, side="right")]
    batch = votes_to_buy(rule, _part(tally, within, tally.confidence))
    return _walked(lambda path, votes: batch.take(which.take(path * which.shape[1] + votes)), len(which))


def _part(tally: Tally, part: Any, confidence: Floats) -> Tally:
    return Tally(tally.options, tally.votes[part], tally.top[part], tally.lead[part], confidence[part])


def _walked(wants: Callable[[Ints, Ints], Ints], paths: int) -> Ints:
    """(path,): the votes at which each path wants no more."""
    votes = np.zeros(paths, np.int64)
    going = np.arange(paths)
    while len(going):
        wanted = wants(going, votes[going])
        votes[going] += wanted
        going = going[wanted > 0]
    return votes

"""The fit of ratings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from bayescrowd.answers import Labelled
from bayescrowd.answers.ratings import ratings_of
from bayescrowd.answers.scales import SAME, SCALE_GOLD, as_voted, check_gold, gold_scale
from bayescrowd.inference.engines.propagation import Solution
from bayescrowd.inference.kinds.result import MIN_GOLD, KindFit
from bayescrowd.inference.measures import Measure, TaskValues
from bayescrowd.inference.posterior.groups import Variables
from bayescrowd.inference.proxies.measures import of_people
from bayescrowd.inference.proxies.regression import Proxy
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.words import counted, shorten
from bayescrowd.models.kinds import units
from bayescrowd.models.kinds.interface import Values
from bayescrowd.models.kinds.ratings import of_these_workers
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.means import Mean, Quantities, from_gold, from_votes
from bayescrowd.numerics.probability import ENDS, Z90
from bayescrowd.shards import InMemory, Shards

# The consensus as it is counts as this many gold tasks.
PRIOR_TASKS = 2.0
# Its variance is first guessed to be this many times too small, since a crowd shares errors.
EXCESS_VARIANCE = 4.0
# A score's error counts as at most this many standard deviations of the scores.
SPAN = 4.0
# A gold task is named if its error is this many times the others'.
OUTLYING = 6.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RatingFit(KindFit):
    error_name = "mean distance of a score from the truth"

    @staticmethod
    def check(log: VoteLog) -> None:
        check_gold(log)

    @staticmethod
    def calibration_from(sample: VoteLog, belief: Floats) -> Floats:
        """The truth's regression on the consensus. It leaves the task's own doubt, and an error that all share."""
        gold = sample.numbers[sample.gold]
        weight = sample.check / sample.check.mean()
        count = len(gold)
        origin, stretch = gold_scale(sample)
        mean, sd = belief.T
        own = float(np.mean(sd**2))
        middle = weight @ mean / count
        off = mean - middle
        prior = PRIOR_TASKS * (mean.var() + own)
        level = (weight @ gold + PRIOR_TASKS * (origin + stretch * middle)) / (count + PRIOR_TASKS)
        slope = (weight @ (off * (gold - level)) + prior * stretch) / (weight @ off**2 + prior)
        freedom = max(count**2 / float(weight @ weight) - 2, 0) + PRIOR_TASKS
        left = weight @ (gold - level - slope * off) ** 2 + PRIOR_TASKS * EXCESS_VARIANCE * own * stretch**2
        variance = left / (max(count - 2, 0) + PRIOR_TASKS) * (stdtrit(freedom, ENDS[1]) / Z90) ** 2
        kept = min(slope**2, variance / own)
        shared = variance * (1 + 1 / (count + PRIOR_TASKS)) - kept * own
        return np.array([middle, level, slope, kept, shared, variance / (weight @ off**2 + prior)])

    @staticmethod
    def corrected_by(calibration: Floats, belief: Floats, log: VoteLog) -> Floats:
        middle, level, slope, kept, shared, slope_variance = calibration
        off = belief[:, 0] - middle
        variance = kept * belief[:, 1] ** 2 + shared + slope_variance * off**2
        return np.column_stack([(level + slope * off).clip(*ratings_of(log).ends), np.sqrt(variance)])

    def truths(self, found: Solution, count: int, rng: np.random.Generator) -> dict[str, Variables]:
        noise = rng.standard_normal((count, self.tasks_drawn))
        beliefs = {"posterior": self.with_judges(found.belief, self.all_votes.in_memory)} | (
            {"corrected": self.settled} if self.log.has_gold.any() else {}
        )
        drawn: dict[str, Variables] = {
            group: {
                "score": (("task",), belief[: self.tasks_drawn, 0] + belief[: self.tasks_drawn, 1] * noise)
            }
            for group, belief in beliefs.items()
        }
        modelled = np.flatnonzero(~(self.all_votes.judge & self.of_people)[self.log.worker])
        return drawn | {"posterior_mean": {"slips": (("slip",), modelled[found.state["slip"]])}}

    def sampled_truths(
        self, found: Solution, draws: Values, rng: np.random.Generator
    ) -> dict[str, Variables]:
        job = found.parameters.job
        care = draws["care"] + 1e-9
        slope, bias = (np.average(draws[name], 1, care, keepdims=True) for name in ("slope", "bias"))
        mean = draws["mean"][:, None]
        usual = mean + bias + slope * (draws["truth"][:, : self.tasks_drawn] - mean)
        return {"posterior": {"score": (("task",), units.as_given(job, usual).clip(*job["ends"]))}}

    @cached_property
    def slips(self) -> Ints:
        """The places among the votes of those that were taken for slips."""
        means = self.posterior.get("posterior_mean", {})
        return np.asarray(means.get("slips", []), int)

    @cached_property
    def as_meant(self) -> WholeLog:
        return WholeLog.of(self.log.keep_votes(~np.isin(np.arange(len(self.log.task)), self.slips)))

    @cached_property
    def on_votes_scale(self) -> Shards[Labelled]:
        log = as_voted(self.log)
        return self.labelled if log is self.log else InMemory([Labelled(log, self.from_votes)])

    @property
    def expected_of_votes(self) -> Floats:
        """Each worker is allowed her bias. Gold is in these beliefs already, and on the scale of the votes."""
        expected = self.without_vote[:, 0] + self.traits["bias"][self.log.worker]
        return np.column_stack([expected, np.zeros(len(expected))])

    def error_with(self, votes: int, rng: np.random.Generator) -> float:
        return float(self.answers.uncertainty(self.calibrated(self._with_votes(votes, rng))).mean())

    def error_with_judges(self, votes: int, rng: np.random.Generator) -> float | None:
        if not self.of_people or self.proxy is None:
            return None
        belief = self._with_votes(max(votes, 1), rng)
        seen = np.full(len(belief), votes > 0)
        both = self.answers.with_prediction(
            belief, seen, belief[:, :1], self.proxy.regression.error, self.proxy.usual
        )
        return float(self.answers.uncertainty(self.calibrated(both)).mean())

    @property
    def error_is_checked(self) -> bool:
        return bool(len(self.calibration))

    @cached_property
    def _unit(self) -> float:
        # Gold may have put the scores on another scale than the votes'.
        mean, sd = self.settled.T
        return SPAN * float(np.sqrt(mean.var() + np.mean(sd**2))) or 1.0

    @cached_property
    def measures(self) -> tuple[Measure]:
        unit = self._unit
        mean, variance = self.answers.moments(self.settled)
        tasks = InMemory([TaskValues(self.log, mean / unit, variance / unit**2, ~self.log.control)])
        residual = (self.answers.features[self.sample.gold] - self.validated[:, :1]) / unit
        return (Measure("mean", ("",), tasks, self.sample, residual, self._mean, unit, bounded=False),)

    def measures_of_people(self, proxy: Proxy) -> tuple[Measure]:
        unit = self._unit
        return (
            of_people(
                self.measures[0], self.whole, proxy, lambda _, mean: (mean / unit, np.ones(len(mean), bool))
            ),
        )

    def _mean(self, tasks: Quantities, rng: np.random.Generator) -> Mean:
        if len(tasks.weight):
            return from_gold(tasks, rng)
        job = self.parameters.job
        truth = units.standard(job, self.from_votes[:, 0])
        unit = units.unit_at(job, truth)
        shared = unit.mean() ** 2 * of_these_workers(self.parameters, float(np.average(truth, weights=unit)))
        of_workers = (shared + self._gap_to_plain_mean**2) / self._unit**2
        # Tasks without votes share the error of what the others taught.
        voted = min(tasks.totals.tasks, int(self.log.voted.sum()))
        return from_votes(tasks, Z90 * np.sqrt(tasks.totals.mean_variance / voted + of_workers), rng)

    @cached_property
    def _gap_to_plain_mean(self) -> float:
        """Which of the two means is right rests on the model's form, and more votes would not settle it."""
        log = self.log
        answers = ratings_of(log)
        given = answers.clipped[log.label]
        return float(np.average(given - self.from_votes[log.task, 0], weights=1 / log.task_votes[log.task]))

    def _gold_scores(self, truth: Floats, mean: Floats, variance: Floats) -> Mapping[str, Any]:
        sample = self.sample
        plain = np.bincount(sample.task, sample.numbers[sample.label]) / sample.task_votes
        origin, stretch = gold_scale(self.log)
        return {
            "rmse": np.mean((truth - mean) ** 2) ** 0.5,
            "coverage": np.mean(abs(truth - mean) <= Z90 * np.sqrt(variance)),
            "mean_rmse": np.mean((truth[:, 0] - origin - stretch * plain) ** 2) ** 0.5,
        }

    def _own_warnings(self) -> Iterator[Caveat]:
        yield from _on_slips(self.log, self.slips)
        yield from _on_scale(self.log)
        yield from _on_outlier(self.sample, self.validated)


def _on_slips(log: VoteLog, slips: Ints) -> Iterator[Caveat]:
    if not len(slips):
        return
    given = log.numbers[log.label]
    wildest = slips[abs(given[slips] - np.median(given)).argmax()]
    yield Caveat(
        "slips",
        f"Ignored {counted(len(slips), 'rating')} as likely typing slips. The furthest out is "
        f"{given[wildest]:g}, by {shorten(log.workers[log.worker[wildest]], 60)!r} on task "
        f"{shorten(log.tasks[log.task[wildest]], 60)!r}. Correct them if you can.",
    )


def _on_scale(log: VoteLog) -> Iterator[Caveat]:
    if gold_scale(log) == SAME:
        return
    gold, votes = (
        f"{log.numbers[codes.min()]:g} to {log.numbers[codes.max()]:g}"
        for codes in (log.gold[log.has_gold], log.label)
    )
    scores = (
        "Scores are on the gold's scale, and workers' bias and noise on the ratings'."
        if np.count_nonzero(log.check) >= SCALE_GOLD
        else "`labels.csv` mixes the two until you fill in `check.csv` and give it as gold."
    )
    yield Caveat("gold-scale", f"The gold ({gold}) is on another scale than the ratings ({votes}). {scores}")


def _on_outlier(sample: VoteLog, validated: Floats) -> Iterator[Caveat]:
    """Such gold may be right, so it still counts."""
    if len(gold := sample.numbers[sample.gold]) < MIN_GOLD:
        return
    mean, sd = validated.T
    squares = ((gold - mean) / sd) ** 2
    worst = squares.argmax()
    if squares[worst] > OUTLYING**2 * max(np.delete(squares, worst).mean(), 1):
        yield Caveat(
            "gold-outlier",
            f"The gold of task {shorten(sample.tasks[worst], 60)!r} is {gold[worst]:g}, where its ratings say "
            f"{mean[worst]:.3g}. It widens every range, so check it for a typing slip.",
        )

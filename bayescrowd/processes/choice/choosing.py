"""Which decide process to run next, from a replay of the log."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import money
from bayescrowd.files.results import Result, records
from bayescrowd.files.storage import Files
from bayescrowd.inference import AnyFit, KindFit, Labeller, class_fit, fit_of
from bayescrowd.inference.review import check_table, keeping_answers
from bayescrowd.inference.storage.loading import check_classes
from bayescrowd.logs import VoteLog, store
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.processes.choice import caveats
from bayescrowd.processes.choice.candidates import FEATURED_ERROR_VOTES, MOST, checked, tailored
from bayescrowd.processes.choice.costs import Costs, Priced, priced
from bayescrowd.processes.choice.frontier import frontier, worth_buying
from bayescrowd.processes.choice.plan import Plan
from bayescrowd.processes.choice.replay import Way, replay
from bayescrowd.processes.choice.request import Basis, Goal
from bayescrowd.processes.choice.scores import ENDINGS, WORKERS, Forecaster, Score
from bayescrowd.processes.choice.support import people_can_be_asked, real_tasks
from bayescrowd.processes.precision import Precision, precision
from bayescrowd.processes.rules.catalogue import STANDARD
from bayescrowd.processes.rules.decide import Rule
from bayescrowd.processes.rules.process import Process
from bayescrowd.processes.rules.staged import Escalate, judges_of, rounds_of
from bayescrowd.processes.rules.weighted import Weighted

# A further vote on each task must put right this share of the labels.
LEAST_GAIN = 0.001
BY_WORKERS = "votes", "accuracy", "cost", "risk"
BY_RANGE = (
    "best_from",
    "best_to",
    "process",
    "votes",
    "accuracy",
    "accuracy_low",
    "accuracy_high",
    "simulated",
    "cost",
)


@dataclass(frozen=True, eq=False)
class Choice(Result):
    """The processes, as they would have done on a log.

    Attributes
    ----------
    best
        The rule with the lowest loss, the cheapest that reaches the accuracy asked for, or the most accurate that
        the budget pays for. None if none of those was asked for, or if without a budget no rule reaches the accuracy.
        It never goes on past the point at which 1,000 more votes put right less than one label.
    plan
        What runs it.
    processes
        The table of processes.csv, best first: `process`; `votes`, `accuracy`, `loss` and `cost` a task, each with
        `_low` and `_high`; `rounds`, `to_people`, `to_expert`; `accuracy_from`, `simulated`, `best_from`,
        `best_to`; and the first three measures again for `returning_` and `new_` workers.
    total
        With `tasks` or `budget`: the batch's `cost`, `votes` and `errors` under `best`, each with `_low` and `_high`.
    alone
        With judges: the row of `processes` that is best for `judges` alone, and for `people` or the expert alone.
    ranges
        A few rules, each the best or all but the best from an error's cost of `best_from` to `best_to`.
    saving
        Per task, over the majority of as many votes as the log bought.
    warnings
        Reasons to doubt the forecast, as `Caveat` values.
    rules, scores
        The candidates in their given order, and a row of means for each.
    by_majority
        The score of a majority of all the log's votes.
    by_model
        The score of the fit's labels. Its accuracy is the one that `estimate` gives, with gold counted as right.
    costs, goal, basis
        The prices, what was asked for, and how many tasks and how much gold the scores rest on.
    labeller, log, whole
        The fit's own. The log is saved too, so that `run` can learn about new workers. The tasks of check.csv are
        drawn from `whole`, of which a large fit's `log` is a sample.

    Examples
    --------
    >>> choice = choose(fit, 0.05, 2.50, candidates=[bc.processes.Contest(9)])
    >>> [caveat.code for caveat in choice.warnings]
    ['simulated-votes']
    """

    rules: tuple[Rule, ...]
    scores: pd.DataFrame
    by_majority: Score
    by_model: Score
    costs: Costs
    goal: Goal
    basis: Basis
    labeller: Labeller
    log: VoteLog
    whole: WholeLog

    def loss(self, votes: Any, accuracy: Any) -> Any:
        """The cost of a task: its votes, and its chance of an error.

        Parameters
        ----------
        votes, accuracy
            Means for a task, as numbers or arrays.

        Returns
        -------
        float or ndarray
            NaN without the cost of an error.

        Examples
        --------
        >>> choose(fit, 1, 50, candidates=[bc.processes.Contest(1)]).loss(votes=3, accuracy=0.5)
        28.0
        """
        return self._loss(self.costs.vote * votes, 1 - accuracy)

    def _loss(self, cost: Any, risk: Any) -> Any:
        return cost + (nan if self.costs.error is None else self.costs.error) * risk

    def _useful(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Those that stop before more answers stop helping."""
        costs = self.costs
        price = np.maximum(costs.vote, (costs.expert or 0) * (scores.to_expert.to_numpy() > 0))
        return scores[
            worth_buying(scores.cost.to_numpy(), scores.risk.to_numpy(), price, LEAST_GAIN, costs.error)
        ]

    def _affordable(self, scores: pd.DataFrame) -> pd.DataFrame:
        return scores[self.goal.affords(scores.cost_high.to_numpy())]

    def _ranked(self, scores: pd.DataFrame) -> pd.Index:
        """Best first, by what was asked for."""
        goal = self.goal
        keys = pd.DataFrame(
            {
                "over": ~goal.affords(scores.cost_high.to_numpy()),
                "short": ((goal.accuracy or 0) - scores.accuracy).clip(lower=0),
                "loss": self._loss(scores.cost, scores.risk),
                "spend": scores.risk if goal.budget is not None and goal.accuracy is None else scores.cost,
                "cost": scores.cost,
                "risk": scores.risk,
            }
        )
        return keys.sort_values(list(keys), kind="stable").index

    def best_among(self, among: Sequence[bool]) -> int | None:
        """Choose as for `best`, but among some of the rules.

        Parameters
        ----------
        among
            For each of `rules`, whether it may be chosen.

        Returns
        -------
        int or None
            The row of `scores`, which may fall short of the accuracy. None if the budget pays for none.

        Examples
        --------
        >>> contests = bc.processes.recombine(bc.processes.Contest, votes=[1, 3, 5])
        >>> choose(fit, 0.05, 10, candidates=contests).best_among([True, True, False])
        1
        """
        scores = self._affordable(self.scores[np.array(among)])
        return int(self._ranked(self._useful(scores))[0]) if len(scores) else None

    @cached_property
    def ranges(self) -> pd.DataFrame:
        """A few rules, each the best or all but the best from an error's cost of `best_from` to `best_to`."""
        scores = self._useful(self._affordable(self.scores))
        votes = scores.cost.to_numpy() / self.costs.vote
        accuracy = 1 - scores.risk.to_numpy()
        ratio = None if self.costs.error is None else self.costs.error / self.costs.vote
        starts = {n: self.costs.vote * start for n, start in frontier(votes, accuracy, ratio).items()}
        edges = [*starts.values(), inf]
        return scores.iloc[list(starts)].assign(best_from=edges[:-1], best_to=edges[1:])

    @cached_property
    def processes(self) -> pd.DataFrame:
        """Best first. With nothing to choose by, those best for some cost of an error lead, cheapest first."""
        scores = self.scores
        table = scores.assign(
            **{f"loss{end}": self._loss(scores[f"cost{end}"], scores[f"risk{end}"]) for end in ENDINGS},
            **{f"{who}_loss": self._loss(scores[f"{who}_cost"], scores[f"{who}_risk"]) for who in WORKERS},
            accuracy_from=self.basis.accuracy_from,
            best_from=self.ranges.best_from,
            best_to=self.ranges.best_to,
        )
        measures = ("votes", "accuracy", "loss")
        columns = [
            "process",
            *measures,
            *(f"{measure}_{end}" for measure in measures for end in ("low", "high")),
            *("accuracy_from", "simulated", "best_from", "best_to"),
            *(f"{who}_{measure}" for who in WORKERS for measure in measures),
            *("cost", "cost_low", "cost_high", "rounds", "to_people", "to_expert"),
        ]
        first = pd.Index([self.featured]) if self._has_aim else self.ranges.index
        return table.loc[first.append(self._ranked(scores)).unique(), columns]

    @property
    def _has_aim(self) -> bool:
        return any(aim is not None for aim in (self.costs.error, self.goal.accuracy, self.goal.budget))

    @property
    def best(self) -> Rule | None:
        reaches = self.scores.accuracy[self.featured] >= (self.goal.accuracy or 0)
        found = self._has_aim and (reaches or self.goal.budget is not None)
        return self.rules[self.featured] if found else None

    @property
    def total(self) -> dict[str, float] | None:
        if self.best is None or (tasks := self.goal.tasks) is None:
            return None
        row = self.processes.iloc[0]
        means = {f"{name}{end}": row[f"{name}{end}"] for name in ("cost", "votes") for end in ENDINGS}
        means |= {"errors": 1 - row.accuracy, "errors_low": 1 - row.accuracy_high}
        means |= {"errors_high": 1 - row.accuracy_low}
        return {"tasks": tasks, **{name: float(tasks * mean) for name, mean in means.items()}}

    @property
    def alone(self) -> dict[str, pd.Series]:
        if self.best is None or not self.costs.judges:
            return {}
        sides = {
            "judges": list(self.scores.to_people + self.scores.to_expert == 0),
            "people": [not judges_of(rule) for rule in self.rules],
        }
        numbers = {who: self.best_among(among) for who, among in sides.items()}
        rows = {who: self.processes.loc[number] for who, number in numbers.items() if number is not None}
        return {who: row for who, row in rows.items() if row.accuracy >= (self.goal.accuracy or 0)}

    @property
    def plan(self) -> Plan:
        ranges = tuple((start, self.rules[number]) for number, start in self.ranges.best_from.items())
        return Plan(
            tuple(self.labeller.classes), self.best, self.labeller, ranges, self.costs, self.goal.budget
        )

    @property
    def saving(self) -> float | None:
        """Per task, over buying as many votes as the log did and taking the majority."""
        if self.costs.error is None or self.best is None:
            return None
        return float(self._loss(self.by_majority.cost, self.by_majority.risk) - self.processes.loss.iloc[0])

    @cached_property
    def featured(self) -> int:
        """The row of `scores` that the warnings are about: the first, or else the best for an error of 100 votes."""
        if self._has_aim:
            return int(self._ranked(self._useful(self._affordable(self.scores)))[0])
        return int(self.ranges.index[self.ranges.best_from <= FEATURED_ERROR_VOTES * self.costs.vote][-1])

    @property
    def warnings(self) -> tuple[Caveat, ...]:
        """Reasons to doubt the forecast."""
        row = self.scores.loc[self.featured]
        return (
            *caveats.on_goal(self.goal, row, self._useful(self.scores), self.basis, self.costs),
            *caveats.on_forecast(row, self.basis),
            *caveats.on_prices(self.costs),
        )

    def files(self) -> Files:
        return {
            "processes.csv": self.processes.replace(inf, nan),
            "check.csv": lambda path: keeping_answers(self.whole, check_table(self.whole), path),
            **self.plan.files(),
            **store.files(self.log),
        }

    def summary(self) -> dict[str, Any]:
        did = {"majority": self.by_majority, "model": self.by_model}
        return {
            "best": records(self.processes.head(1))[0] if self.best else None,
            "saving": self.saving,
            "total": self.total,
            "alone": {who: records(row.to_frame().T)[0] for who, row in self.alone.items()},
            "goal": asdict(self.goal),
            "ranges": records(self.ranges[list(BY_RANGE)]),
            "log": {
                "votes": self.by_majority.votes,
                **{f"{way}_accuracy": s.accuracy for way, s in did.items()},
            },
            "costs": asdict(self.costs),
            "basis": {**asdict(self.basis), "accuracy_from": self.basis.accuracy_from},
            "warnings": list(self.warnings),
        }


def choose(
    fit: AnyFit,
    vote_cost: money.Amount | None = None,
    error_cost: Priced = None,
    seed: int = 0,
    *,
    accuracy: float | str | None = None,
    rounds: int | None = None,
    tasks: int | None = None,
    budget: money.Amount | None = None,
    judge_cost: Priced = None,
    expert_cost: money.Amount | None = None,
    fee: money.Amount = 0,
    fee_per_vote: money.Amount = 0,
    new_workers: bool = False,
    candidates: Iterable[Process] = STANDARD,
) -> Choice | Precision:
    """Replay a log through every candidate, and name the best for a cost of an error, an accuracy or a budget.

    Parameters
    ----------
    fit
        A fit, or its folder.
    vote_cost
        What a vote pays; by default what the log paid. With neither, all costs are counted in votes.
    error_cost
        What a wrong label costs. `{"spam": 20, "*": 2}` gives the cost of missing a class, and of any other error.
    seed
        For the orders of the votes, and for simulated ones.
    accuracy
        Choose among the processes that are expected to reach this share of right labels.
    rounds
        The most batches that a task may be in, the first included.
    tasks
        The size of the next batch, for its whole cost and for the intervals. By default those are for the log's size.
    budget
        The most that all the next batch's `tasks` may cost, fees included. Alone, it gets the most accurate process
        that it pays for. With `accuracy` or `error_cost` it is a cap. The plan keeps to it.
    judge_cost
        The price of a judge's vote, or a mapping from judges' names or patterns to prices.
    expert_cost
        The price of an answer from an expert, who is taken to be right.
    fee, fee_per_vote
        The platform's fees on top of the pay: a percentage, and a fixed amount.
    new_workers
        Choose for a crowd that the fit has never seen.
    candidates
        Up to 5,000 rules for people's votes. Only the default ones are joined by rules fitted to the costs and rounds.

    Returns
    -------
    Choice
        For ratings, pairs and several labels, a `Precision`: the error with each number of votes.

    Examples
    --------
    >>> contests = bc.processes.recombine(bc.processes.Contest, votes=[1, 5])
    >>> choose(fit, vote_cost=0.05, error_cost=10, candidates=contests).best
    Contest(votes=5)
    """
    fit = fit_of(fit)
    goal = Goal.of(accuracy, rounds, tasks, budget)
    if isinstance(fit, KindFit):
        terms = {
            "accuracy": accuracy,
            "rounds": rounds,
            "expert_cost": expert_cost,
            "new_workers": new_workers,
        }
        for keyword in (keyword for keyword, value in terms.items() if value):
            check_classes(fit.log, option(keyword))
        if candidates is STANDARD:
            costs = priced(fit.log, vote_cost, error_cost, judge_cost, None, (fee, fee_per_vote))
            if costs.classes:
                check_classes(fit.log, "a cost for each class")
            return precision(fit.by_votes, costs, goal, bool(judge_cost), seed)
    fit = class_fit(fit, "a space of processes")
    log = fit.log
    real = real_tasks(log)
    goal = goal.sized(len(real))
    costs = priced(log, vote_cost, error_cost, judge_cost, expert_cost, (fee, fee_per_vote))
    given = checked(candidates)
    people = people_can_be_asked(log)
    options = len(log.classes)
    rules = [rule for rule in given if people and rounds_of(rule, options) <= (rounds or inf)]
    if people and not rules:
        raise InputError(f"every candidate can need more rounds than {option('rounds', rounds)} allows")
    own = candidates is not STANDARD
    steps = max([0 if own and not costs.judges and costs.expert is None else MOST, *(r.limit for r in rules)])
    weighed = max([MOST, *(rule.limit for rule in rules if isinstance(rule, Weighted))])
    paths = replay(fit, steps * people, seed, costs.stakes, weighed)
    extra = tailored(paths, costs, rounds, people, fine=accuracy is not None or budget is not None)
    rules += [rule for rule in extra if isinstance(rule, Escalate) or not (own or rule in rules)]
    rules = [replace(r, stakes=costs.stakes) if isinstance(r, Weighted) else r for r in rules]
    who: Way = "new" if new_workers else "returning"
    forecaster = Forecaster(paths, costs, tasks or len(real))
    found = forecaster.of_rules(rules, who)
    rows = [
        {"process": rule.name, **vars(scores[who]), "rounds": rounds_of(rule, options)}
        | {f"{way}_{name}": getattr(scores[way], name) for way in WORKERS for name in BY_WORKERS}
        for rule, scores in found
    ]
    table = pd.DataFrame(rows)
    goal.check_budget(table.cost_high.to_numpy(), costs)
    ceiling = paths.votes.ceiling if people else None
    return Choice(
        tuple(replace(r, labeller=fit.labeller) if isinstance(r, Weighted) else r for r, _ in found),
        table,
        forecaster.of_log("majority"),
        forecaster.of_labels(fit.accuracy),
        costs,
        goal,
        Basis(len(real), len(np.unique(paths.task)), int((log.check[real] > 0).sum()), who, ceiling),
        fit.labeller,
        log,
        fit.whole,
    )

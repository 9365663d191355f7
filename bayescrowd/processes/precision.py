"""For ratings, pairs and several labels: how precision grows with the votes on a task."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.files.results import Result, records
from bayescrowd.files.storage import Files
from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.inference.proxies.regression import MIN_TASKS
from bayescrowd.logs.voters import people_alone
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.processes.choice.costs import Costs
from bayescrowd.processes.choice.frontier import worth_buying
from bayescrowd.processes.choice.request import Goal
from bayescrowd.processes.choice.support import real_tasks

VOTES = np.array([*range(1, 11), 12, 15, 20, 30])
# A further vote on each task must remove this share of the error that one vote leaves.
LEAST_GAIN = 0.003


@dataclass(frozen=True, eq=False)
class Precision(Result):
    """The error to expect with each number of votes a task, from workers like these.

    Attributes
    ----------
    table : pandas.DataFrame
        `votes, cost, error`, and with a cost of an error `total`. Costs are for one task. If people
        have shown what the log's judges are worth, `judges` says whether those vote too.
    best : int or None
        The votes with the least total, or with the least error that the budget pays for; never so many that the last
        ones add next to nothing. None without a cost of an error or a budget.
    row : pandas.Series or None
        The row of `table` that `best` is from.
    basis : str
        `gold` if a check has measured the error that more votes cannot remove, and otherwise `votes`.

    Examples
    --------
    >>> bc.processes.choose(bc.fit("data/sample_ratings.csv")).table["error"].is_monotonic_decreasing
    True
    """

    table: pd.DataFrame
    error: str
    """What the error is, in words."""
    costs: Costs
    basis: str
    votes_now: float
    goal: Goal
    answers: str
    """Their kind."""
    errors_a_task: float
    """How many times the cost of an error falls on one task."""

    @cached_property
    def row(self) -> pd.Series | None:
        if self.costs.error is None and self.goal.budget is None:
            return None
        rows = self.table[self.goal.affords(self.table["cost"].to_numpy())]
        least = LEAST_GAIN * self.table["error"][0]
        price = np.full(len(rows), self.costs.vote)
        useful = worth_buying(
            rows["cost"].to_numpy(), rows["error"].to_numpy(), price, least, self._error_cost
        )
        return rows[useful].sort_values(["total" if "total" in rows else "error", "cost"]).iloc[0]

    @property
    def _error_cost(self) -> float | None:
        """Of one unit of `error`, on one task."""
        return None if self.costs.error is None else self.costs.error * self.errors_a_task

    @property
    def best(self) -> int | None:
        return None if self.row is None else int(self.row["votes"])

    @property
    def best_has_judges(self) -> bool:
        """Whether the judges vote too in the best row."""
        return self.row is not None and bool(self.row.get("judges", False))

    def _total(self) -> dict[str, float] | None:
        if self.row is None or (tasks := self.goal.tasks) is None:
            return None
        return {"tasks": tasks, **{name: float(tasks * self.row[name]) for name in ("cost", "votes")}}

    def files(self) -> Files:
        return {"processes.csv": self.table}

    def summary(self) -> dict[str, Any]:
        return {
            "best_votes": self.best,
            "best_has_judges": self.best_has_judges,
            "goal": asdict(self.goal),
            "total": self._total(),
            "error": self.error,
            "basis": self.basis,
            "precision": records(self.table),
        }


def precision(fit: KindFit, costs: Costs, goal: Goal, judges_priced: bool, seed: int) -> Precision:
    rng = np.random.default_rng(seed)
    errors = np.minimum.accumulate([fit.error_with(int(votes), rng) for votes in VOTES])
    table = pd.DataFrame({"votes": VOTES, "cost": VOTES * costs.vote, "error": errors})
    if fit.error_with_judges(0, rng) is not None:
        table = pd.concat([table.assign(judges=False), _with_judges(fit, costs, rng)], ignore_index=True)
    elif judges_priced:
        raise InputError(
            f"{option('judge_cost')} is not for several labels, and needs people's votes on {MIN_TASKS} of the "
            "judges' tasks, to show what the judges are worth"
        )
    if costs.error is not None:
        table["total"] = table["cost"] + costs.error * fit.errors_a_task * table["error"]
    basis = "gold" if fit.error_is_checked else "votes"
    log = people_alone(fit.log) if fit.of_people else fit.log
    goal = goal.sized(len(real_tasks(fit.log)))
    goal.check_budget(table["cost"].to_numpy(), costs)
    votes_now = float(log.task_votes.mean())
    return Precision(table, fit.error_name, costs, basis, votes_now, goal, log.answers, fit.errors_a_task)


def _with_judges(fit: KindFit, costs: Costs, rng: np.random.Generator) -> pd.DataFrame:
    """The same judges, asked as often as in the log, and from none to many people."""
    log = fit.log
    votes = np.append(0, VOTES)
    errors = np.minimum.accumulate(
        np.array([fit.error_with_judges(int(count), rng) for count in votes], float)
    )
    price = sum(costs.judges.get(name, 0) for name in log.workers[log.source[log.judge]])
    return pd.DataFrame({"votes": votes, "cost": votes * costs.vote + price, "error": errors, "judges": True})

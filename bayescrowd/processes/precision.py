"""For ratings, pairs and several labels: how precision grows with the votes on a task."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.files.results import Result, records
from bayescrowd.files.storage import Files
from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.processes.choice.costs import Costs

VOTES = np.array([*range(1, 11), 12, 15, 20, 30])


@dataclass(frozen=True, eq=False)
class Precision(Result):
    """The error to expect with each number of votes a task, from workers like these.

    Attributes
    ----------
    table : pandas.DataFrame
        `votes, cost, error`, and with a cost of an error `total`. Costs are for one task.
    best : int or None
        The votes with the least total, if the cost of an error is known.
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

    @property
    def best(self) -> int | None:
        return int(self.table["votes"][self.table["total"].idxmin()]) if "total" in self.table else None

    def files(self) -> Files:
        return {"processes.csv": self.table}

    def summary(self) -> dict[str, Any]:
        return {
            "best_votes": self.best,
            "error": self.error,
            "basis": self.basis,
            "precision": records(self.table),
        }


def precision(fit: KindFit, costs: Costs, seed: int) -> Precision:
    rng = np.random.default_rng(seed)
    errors = np.minimum.accumulate([fit.error_with(int(votes), rng) for votes in VOTES])
    table = pd.DataFrame({"votes": VOTES, "cost": VOTES * costs.vote, "error": errors})
    if costs.error is not None:
        table["total"] = table["cost"] + costs.error * fit.errors_a_task * table["error"]
    basis = "gold" if fit.error_is_checked else "votes"
    return Precision(table, fit.error_name, costs, basis, float(fit.log.task_votes.mean()))

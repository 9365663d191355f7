"""estimates.csv and agreement.csv."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.estimates.agreement import agreement
from bayescrowd.estimates.checking import margin_after
from bayescrowd.estimates.groups import Groups
from bayescrowd.files.results import Result, records
from bayescrowd.files.storage import Files
from bayescrowd.inference import AnyFit, fit_of
from bayescrowd.inference.measures import Measure
from bayescrowd.inference.review import CHECK_TASKS
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.means import Mean, Quantities, beyond_these_tasks
from bayescrowd.numerics.probability import interval

COLUMNS = ["quantity", "class", "group", "estimate", "low", "high", "basis"]


@dataclass(frozen=True, eq=False)
class Estimates(Result):
    """Numbers about all the tasks of a log, with 90% intervals.

    Attributes
    ----------
    table : pandas.DataFrame
        `quantity, class, group, estimate, low, high, basis`. The quantity is `share`, `accuracy` (of the labels) or
        `difference` (of a share, between two groups). Ratings have a `mean`, pairs a `win_rate` for each
        item, and several labels a `share` for each box. The basis is `gold` or `votes`.
    agreement : pandas.DataFrame
        `statistic, class, estimate, low, high`.
    checked : int
        The tasks whose gold is a random sample.
    margin_after_check : float
        Half the widest interval to expect once 100 more tasks are checked.

    Examples
    --------
    >>> bc.estimate(fit).agreement["statistic"][:2].tolist()
    ['krippendorff_alpha', 'fleiss_kappa']
    """

    table: pd.DataFrame
    checked: int
    margin_after_check: float
    by: str | None
    unknown: int
    """The real tasks without gold."""
    log: WholeLog
    ordered: bool

    @property
    def quantities(self) -> set[str]:
        return set(self.table["quantity"])

    @cached_property
    def agreement(self) -> pd.DataFrame:
        return agreement(self.log, self.ordered)

    def files(self) -> Files:
        return {"estimates.csv": self.table, "agreement.csv": self.agreement}

    def summary(self) -> dict[str, Any]:
        whole = self.agreement[self.agreement["class"] == ""]
        return {"checked": self.checked, "estimates": records(self.table), "agreement": records(whole)}


def estimate(fit: AnyFit, by: str | None = None, *, ordered: bool = False, seed: int = 0) -> Estimates:
    """Estimate shares of the tasks, the labels' accuracy, a mean rating or win rates, and how far the workers agree.

    Parameters
    ----------
    fit : Fit, or its folder
    by : str, optional
        An input column, such as the system under test. Each of its values is a group, and groups are compared.
    ordered : bool
        Whether the classes lie on a scale, in their order, so that ordinal and interval alpha apply. Numbers do.
    seed : int

    Returns
    -------
    Estimates

    Examples
    --------
    >>> bc.estimate(fit).table[["quantity", "class", "basis"]]
       quantity     class basis
    0     share  negative  gold
    1     share   neutral  gold
    2     share  positive  gold
    3  accuracy            gold
    """
    fit = fit_of(fit)
    groups = None if by is None else Groups.of(fit.whole, by)
    rows = [row for measure in fit.measures for row in _rows(measure, groups, seed)]
    table = pd.DataFrame(sorted(rows, key=lambda row: row[0] == "difference"), columns=COLUMNS)
    margin = margin_after(fit.checked_measures, CHECK_TASKS)
    unknown = fit.checked_measures[0].overall.totals.unknown
    return Estimates(table, len(fit.sample.gold), margin, by, unknown, fit.as_meant, ordered)


def _rows(measure: Measure, groups: Groups | None, seed: int) -> Iterator[tuple[Any, ...]]:
    rng = np.random.default_rng(seed)
    parts: dict[str, Quantities] = {}
    if groups:
        found = zip(groups.names, measure.among(groups), strict=True)
        parts = {name: tasks for name, tasks in found if tasks.totals.tasks}
    means = {name: measure.mean(tasks, rng) for name, tasks in {"": measure.overall, **parts}.items()}
    for name, mean in means.items():
        yield from _described(measure, measure.quantity, name, mean, lowest=0)
    if not measure.compared:
        return
    wider = {
        name: means[name].draws if measure.like_these else beyond_these_tasks(means[name], tasks.totals, rng)
        for name, tasks in parts.items()
    }
    for first, second in combinations(parts, 2):
        basis = "gold" if means[first].basis == means[second].basis == "gold" else "votes"
        gap = Mean(means[first].estimate - means[second].estimate, wider[first] - wider[second], basis)
        yield from _described(measure, "difference", f"{first} - {second}", gap, lowest=-1)


def _described(measure: Measure, quantity: str, group: str, mean: Mean, lowest: int) -> list[tuple[Any, ...]]:
    """A row for each name, with the estimate and an interval that holds it."""
    low, high = interval(mean.draws)
    numbers = (
        measure.unit * np.c_[mean.estimate, np.minimum(low, mean.estimate), np.maximum(high, mean.estimate)]
    )
    numbers = numbers.clip(lowest, 1) if measure.bounded else numbers
    return [
        (quantity, name, group, *row, mean.basis) for name, row in zip(measure.names, numbers, strict=True)
    ]

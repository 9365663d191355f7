"""estimates.csv and agreement.csv."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.estimates.accepting import Accepted, accepted, check_max_error
from bayescrowd.estimates.agreement import agreement
from bayescrowd.estimates.checking import margin_after
from bayescrowd.estimates.groups import Groups
from bayescrowd.estimates.judged import by_judges
from bayescrowd.files.results import Result, records
from bayescrowd.files.storage import Files
from bayescrowd.inference import AnyFit, fit_of
from bayescrowd.inference.measures import Measure
from bayescrowd.inference.proxies.regression import MIN_TASKS
from bayescrowd.inference.review import CHECK_TASKS
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.numerics.means import Mean, Quantities, beyond_these_tasks
from bayescrowd.numerics.pooling import pooled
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
        item, and several labels a `share` for each box. The basis is `gold`, `people` or `votes`.
    agreement : pandas.DataFrame
        `statistic, class, estimate, low, high`.
    checked : int
        The tasks whose gold is a random sample.
    accepted : Accepted, or None without `max_error`
    judges : pandas.DataFrame, or None without judges
        Whether each can stand in for a person.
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
    accepted: Accepted | None
    judged: pd.DataFrame
    """The rows of `table` that people or gold corrected, with the judges' own figure as `judges`."""
    judges: pd.DataFrame | None
    warnings: tuple[Caveat, ...]

    @property
    def quantities(self) -> set[str]:
        return set(self.table["quantity"])

    @cached_property
    def agreement(self) -> pd.DataFrame:
        return agreement(self.log, self.ordered)

    def files(self) -> Files:
        found = {"estimates.csv": self.table, "agreement.csv": self.agreement}
        found |= {} if self.judges is None else {"judges.csv": self.judges}
        return found | ({"labels.csv": self.accepted.labels} if self.accepted else {})

    def summary(self) -> dict[str, Any]:
        whole = self.agreement[self.agreement["class"] == ""]
        found = {"checked": self.checked, "estimates": records(self.table), "agreement": records(whole)}
        return found | ({"accepted": self.accepted.summary()} if self.accepted else {})


def estimate(
    fit: AnyFit,
    by: str | None = None,
    *,
    ordered: bool = False,
    max_error: float | None = None,
    seed: int = 0,
) -> Estimates:
    """Estimate shares of the tasks, the labels' accuracy, a mean rating or win rates, and how far the workers agree.

    Parameters
    ----------
    fit : Fit, or its folder
    by : str, optional
        An input column, such as the system under test. Each of its values is a group, and groups are compared.
    ordered : bool
        Whether the classes lie on a scale, in their order, so that ordinal and interval alpha apply. Numbers do.
    max_error : float, optional
        Mark the most labels of which at most this share is wrong. It needs a check, or people beside judges.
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
    check_max_error(max_error)
    fit = fit_of(fit)
    groups = None if by is None else Groups.of(fit.whole, by)
    has_judges = bool(fit.whole.judge.any())
    both = zip(fit.estimated_overall, fit.estimated, strict=True)
    rows = [row for measures in both for row in _rows(*measures, groups, has_judges, seed)]
    table = pd.DataFrame(sorted(rows, key=lambda row: row[0] == "difference"), columns=COLUMNS)
    margin = margin_after(fit.checked_measures, CHECK_TASKS)
    unknown = fit.checked_measures[0].overall.totals.unknown
    marked = None if max_error is None else accepted(fit, max_error)
    judged = by_judges(fit.by_votes, groups, table)
    return Estimates(
        table,
        len(fit.sample.gold),
        margin,
        by,
        unknown,
        fit.by_votes.as_meant,
        ordered,
        marked,
        judged,
        fit.judges,
        tuple(fit.on_people()),
    )


def _rows(
    whole: Measure, measure: Measure, groups: Groups | None, judged: bool, seed: int
) -> Iterator[tuple[Any, ...]]:
    rng = np.random.default_rng(seed)
    parts: dict[str, Quantities] = {}
    if groups:
        found = zip(groups.names, measure.among(groups), strict=True)
        parts = {name: tasks for name, tasks in found if tasks.totals.tasks}
    means = {"": whole.mean(whole.overall, rng)} | _of_groups(measure, parts, judged, rng)
    shift = measure.doubt * rng.standard_normal(means[""].draws.shape) if np.any(measure.doubt) else 0
    means = {name: replace(mean, draws=mean.draws + shift) for name, mean in means.items()}
    for name, mean in means.items():
        yield from _described(measure if name else whole, measure.quantity, name, mean, lowest=0)
    if not measure.compared:
        return
    wider = {
        name: means[name].draws if measure.like_these else beyond_these_tasks(means[name], tasks.totals, rng)
        for name, tasks in parts.items()
    }
    for first, second in combinations(parts, 2):
        basis = means[first].basis if means[first].basis == means[second].basis else "votes"
        gap = Mean(means[first].estimate - means[second].estimate, wider[first] - wider[second], basis)
        yield from _described(measure, "difference", f"{first} - {second}", gap, lowest=-1)


def _of_groups(
    measure: Measure, parts: dict[str, Quantities], judged: bool, rng: np.random.Generator
) -> dict[str, Mean]:
    """Judges err alike in every group, so groups that they predict learn those errors together."""
    if not judged or len(parts) < 2 or len(measure.residual) < MIN_TASKS or measure.like_these:
        return {name: measure.mean(tasks, rng) for name, tasks in parts.items()}
    return dict(zip(parts, pooled(list(parts.values()), measure.basis, rng), strict=True))


def _described(measure: Measure, quantity: str, group: str, mean: Mean, lowest: int) -> list[tuple[Any, ...]]:
    """A row for each name, with the estimate and an interval that holds it."""
    draws = mean.draws
    if measure.mirrored:
        draws = np.c_[draws[:, 0], mean.estimate.sum() - draws[:, 0]]
    low, high = interval(draws)
    numbers = (
        measure.unit * np.c_[mean.estimate, np.minimum(low, mean.estimate), np.maximum(high, mean.estimate)]
    )
    numbers = numbers.clip(lowest, 1) if measure.bounded else numbers
    return [
        (quantity, name, group, *row, mean.basis) for name, row in zip(measure.names, numbers, strict=True)
    ]

"""estimates.csv and agreement.csv."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np
import pandas as pd

from bayescrowd.estimates import kinds
from bayescrowd.estimates.agreement import agreement, agreement_over
from bayescrowd.estimates.checking import margin_after
from bayescrowd.estimates.groups import groups_of
from bayescrowd.estimates.sharded import sharded_quantities
from bayescrowd.estimates.shares import mean_of, quantities
from bayescrowd.files.results import Result, records
from bayescrowd.files.storage import Files
from bayescrowd.inference import AnyFit, Fit, KindFit, ShardedFit, fit_of
from bayescrowd.inference.forms import CHECK_TASKS
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.means import Quantities, beyond_these_tasks
from bayescrowd.numerics.probability import interval
from bayescrowd.shards import Shards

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
    log: VoteLog
    ordered: bool
    sharded: tuple[Shards[VoteLog], int] | None = None
    """Where `log` is an outline: the whole log, and its real tasks without gold."""

    @property
    def unknown(self) -> int:
        """The real tasks without gold."""
        return self.sharded[1] if self.sharded else int((~self.log.has_gold & ~self.log.control).sum())

    @cached_property
    def agreement(self) -> pd.DataFrame:
        if self.sharded:
            return agreement_over(self.sharded[0], self.log.classes, self.ordered)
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
    fit, rng = fit_of(fit), np.random.default_rng(seed)
    if isinstance(fit, KindFit):
        table = pd.DataFrame(
            _kind_rows(fit, {} if by is None else groups_of(fit.log, by), rng), columns=COLUMNS
        )
        margin = kinds.unit_of(fit) * margin_after(kinds.quantities(fit), CHECK_TASKS)
        return Estimates(table, len(fit.sample.gold), margin, by, fit.log, ordered)
    if isinstance(fit, ShardedFit):
        tasks, groups = sharded_quantities(fit, by)
        sharded = fit.sharded_log.shards.shown("Measuring agreement"), tasks.totals.unknown
        fit = fit.fitted
    else:
        tasks, sharded = quantities(cast(Fit, fit)), None
        groups = (
            {} if by is None else {name: tasks.among(rows) for name, rows in groups_of(fit.log, by).items()}
        )
    log = fit.log
    table = pd.DataFrame(_rows(log.classes, tasks, groups, rng), columns=COLUMNS)
    margin = margin_after(tasks, CHECK_TASKS)
    return Estimates(table, len(fit.sample.gold), margin, by, log, ordered, sharded)


def _rows(
    classes: tuple[str, ...], whole: Quantities, groups: dict[str, Quantities], rng: np.random.Generator
) -> Iterator[tuple[Any, ...]]:
    means = {name: mean_of(tasks, rng) for name, tasks in {"": whole, **groups}.items()}
    named = [*(("share", name) for name in classes), ("accuracy", "")]
    for group, mean in means.items():
        yield from (
            (*key, group, *ends, mean.basis)
            for key, ends in zip(named, _ends(mean.estimate, mean.draws), strict=True)
        )
    wider = {name: beyond_these_tasks(means[name], tasks, rng) for name, tasks in groups.items()}
    for first, second in combinations(groups, 2):
        basis = "gold" if means[first].basis == means[second].basis == "gold" else "votes"
        found = _ends(
            means[first].estimate - means[second].estimate, (wider[first] - wider[second]).clip(-1, 1)
        )
        yield from (
            ("difference", name, f"{first} - {second}", *ends, basis)
            for name, ends in zip(classes, found, strict=False)
        )


def _kind_rows(fit: KindFit, groups: dict[str, Bools], rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    for measure in kinds.measures(fit):
        parts = {
            name: measure.tasks.among(rows[measure.rows])
            for name, rows in groups.items()
            if rows[measure.rows].any()
        }
        means = {name: kinds.mean_of(fit, tasks, rng) for name, tasks in {"": measure.tasks, **parts}.items()}
        found = [
            (measure.quantity, name, mean.estimate, mean.draws, mean.basis) for name, mean in means.items()
        ]
        wider = {
            name: means[name].draws
            if measure.quantity == "win_rate"
            else beyond_these_tasks(means[name], tasks, rng)
            for name, tasks in parts.items()
        }
        for first, second in combinations(parts, 2):
            basis = "gold" if means[first].basis == means[second].basis == "gold" else "votes"
            gap = means[first].estimate - means[second].estimate
            found.append(("difference", f"{first} - {second}", gap, wider[first] - wider[second], basis))
        for quantity, group, middle, draws, basis in found:
            ends = measure.unit * _ends(middle, draws)
            ends = ends if measure.quantity == "mean" else ends.clip(-(quantity == "difference"), 1)
            yield from (
                (quantity, name, group, *row, basis) for name, row in zip(measure.names, ends, strict=True)
            )


def _ends(estimate: Floats, draws: Floats) -> Floats:
    """(quantity, 3): the estimate, and an interval that holds it."""
    low, high = interval(draws)
    return np.asarray(np.c_[estimate, np.minimum(low, estimate), np.maximum(high, estimate)])

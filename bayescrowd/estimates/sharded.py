"""The quantities of a sharded fit: sums over all tasks, and the errors on those with gold."""

from collections import Counter
from functools import partial

import numpy as np

from bayescrowd.estimates.groups import check_groups, groups_of
from bayescrowd.estimates.shares import quantities, values
from bayescrowd.inference import Labeller, ShardedFit
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.means import Quantities, Totals


def sharded_quantities(fit: ShardedFit, by: str | None = None) -> tuple[Quantities, dict[str, Quantities]]:
    """Of all tasks, and of each group."""
    known, shards = quantities(fit.fitted), fit.sharded_log.shards.shown("Estimating")
    # Refused here, a missing column is named once and not by each job.
    rows = {} if by is None else groups_of(fit.fitted.log, by)
    names = [] if by is None else sorted(shards.total(partial(_names, by)))
    check_groups(by, names)
    whole, *totals = shards.total(partial(_totals, fit.labeller, by, names))
    none = np.zeros(len(known.known), bool)
    return _summed(known, whole), {
        name: _summed(known.among(rows.get(name, none)), own) for name, own in zip(names, totals, strict=True)
    }


def _summed(known: Quantities, totals: Totals) -> Quantities:
    """The arrays of the tasks with gold, under the totals of all."""
    vars(known).update(totals=totals)
    return known


def _names(by: str, log: VoteLog) -> Counter[str]:
    return Counter(list(groups_of(log, by)))


def _totals(labeller: Labeller, by: str | None, names: list[str], log: VoteLog) -> tuple[Totals, ...]:
    tasks = values(log, labeller.label(log)).among(~log.control)
    rows, none = {} if by is None else groups_of(log, by), np.zeros(len(tasks.known), bool)
    return tasks.totals, *(tasks.among(rows.get(name, none)).totals for name in names)

"""The check: tasks drawn at random for an expert, and how many a wanted margin needs."""

from bisect import bisect_left
from typing import cast

import numpy as np
import pandas as pd

from bayescrowd.estimates import kinds
from bayescrowd.estimates.sharded import sharded_quantities
from bayescrowd.estimates.shares import quantities
from bayescrowd.inference import AnyFit, Fit, KindFit, ShardedFit, fit_of
from bayescrowd.inference.forms import CHECK_TASKS, check_table
from bayescrowd.logs.votelog import RATINGS
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.means import UNSEEN, Quantities
from bayescrowd.numerics.probability import Z90

# Real crowds err more than their agreement shows. That guess counts as this many checked tasks.
EXCESS_VARIANCE, PRIOR_TASKS = 1.5, 20.0


def check(
    fit: AnyFit, size: int | None = None, *, margin: float | None = None, seed: int = 0
) -> pd.DataFrame:
    """Draw tasks at random for an expert to label. Filled in, wholly or from the top, the table is gold.

    Parameters
    ----------
    fit : Fit, or its folder
    size : int, optional
        How many tasks; by default 100.
    margin : float, optional
        In place of a size, as many as should bring the 90% intervals of the shares and of the labels' accuracy
        within this distance of their estimates. Tasks that were checked before count. For ratings it is about
        their mean, and in their units.
    seed : int

    Returns
    -------
    pandas.DataFrame of `task`, an empty `gold`, and the task's inputs.

    Examples
    --------
    >>> bc.check(fit, 50).columns[:2].tolist()
    ['task', 'gold']
    >>> len(bc.check(fit, margin=0.02)) > len(bc.check(fit, margin=0.05))
    True
    """
    fit = fit_of(fit)
    if size is not None and margin is not None:
        raise InputError(f"give {option('size')} or {option('margin')}, not both")
    if size is not None and size < 1:
        raise InputError(f"a check needs at least one task, not {size}")
    if margin is not None:
        if not 0 < margin < (np.inf if isinstance(fit, KindFit) and fit.log.answers == RATINGS else 0.5):
            raise InputError(
                f"the margin is a share between 0 and 0.5, such as 0.03 for three points, not {margin:g}"
            )
        if isinstance(fit, KindFit):
            tasks, margin = kinds.quantities(fit), margin / kinds.unit_of(fit)
        else:
            tasks = sharded_quantities(fit)[0] if isinstance(fit, ShardedFit) else quantities(cast(Fit, fit))
        sizes = range(tasks.totals.unknown + 1)
        size = bisect_left(sizes, True, key=lambda more: margin_after(tasks, more) <= margin)
    size = CHECK_TASKS if size is None else size
    return fit.check_table(size, seed) if isinstance(fit, ShardedFit) else check_table(fit.log, size, seed)


def margin_after(tasks: Quantities, more: int) -> float:
    """Half the widest 90% interval to expect once that many further tasks are checked."""
    checked, unknown = int((tasks.weight > 0).sum()), tasks.totals.unknown
    expected = np.minimum(EXCESS_VARIANCE * tasks.totals.variance / max(unknown, 1), 0.25)
    variance = (((tasks.residual**2).sum(axis=0) + PRIOR_TASKS * expected) / (checked + PRIOR_TASKS)).max()
    sample, left = max(checked + more, 1e-9), max(unknown - more, 0)
    spread = np.sqrt((variance + 2 * UNSEEN / sample) * (left**2 / sample + left))
    return float(Z90 * spread / tasks.totals.tasks)

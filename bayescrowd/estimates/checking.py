"""The check: tasks drawn at random for an expert, and how many a wanted margin needs."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayescrowd.inference import AnyFit, fit_of
from bayescrowd.inference.measures import Measure
from bayescrowd.inference.review import CHECK_TASKS, check_table
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.means import UNSEEN, Quantities
from bayescrowd.numerics.probability import Z90

# Real crowds err more than their agreement shows. That guess counts as this many checked tasks.
EXCESS_VARIANCE = 1.5
PRIOR_TASKS = 20.0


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
        size = _size_for(fit.checked_measures, margin)
    return check_table(fit.whole, CHECK_TASKS if size is None else size, seed)


def _size_for(measures: Sequence[Measure], margin: float) -> int:
    if not 0 < margin < (0.5 if measures[0].bounded else np.inf):
        raise InputError(
            f"the margin is a share between 0 and 0.5, such as 0.03 for three points, not {margin:g}"
        )
    sizes = range(measures[0].overall.totals.unknown + 1)
    return bisect_left(sizes, True, key=lambda more: margin_after(measures, more) <= margin)


def margin_after(measures: Sequence[Measure], more: int) -> float:
    """Half the widest 90% interval to expect once that many further tasks are checked."""
    return max(measure.unit * _margin_after(measure.overall, more) for measure in measures)


def _margin_after(tasks: Quantities, more: int) -> float:
    totals, residual, _ = tasks
    expected = np.minimum(EXCESS_VARIANCE * totals.variance / max(totals.unknown, 1), 0.25)
    variance = (((residual**2).sum(axis=0) + PRIOR_TASKS * expected) / (len(residual) + PRIOR_TASKS)).max()
    sample = max(len(residual) + more, 1e-9)
    left = max(totals.unknown - more, 0)
    spread = np.sqrt((variance + 2 * UNSEEN / sample) * (left**2 / sample + left))
    return float(Z90 * spread / totals.tasks)

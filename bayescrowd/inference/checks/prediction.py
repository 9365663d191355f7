"""The posterior predictive check: whether votes simulated from the worker model agree as the real ones do."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.options import option
from bayescrowd.numerics.probability import interval

# The check fails if a share is this many standard deviations, and this far, from what the model predicts.
MAX_Z = 3.0
MAX_GAP = 0.02


def predictive_check(posterior: Any) -> pd.DataFrame:
    """Agreement in the log, beside the mean and 90% interval of that in logs drawn from the posterior."""
    if "posterior_predictive" not in posterior:
        return pd.DataFrame(columns=["statistic", "observed", "predicted", "predicted_low", "predicted_high"])
    observed = posterior["observed_data"]["agreement"]
    predicted = posterior["posterior_predictive"]["agreement"].values.reshape(-1, observed.size)
    low, high = interval(predicted)
    return pd.DataFrame(
        {
            "statistic": observed["statistic"].values,
            "observed": observed.values,
            "predicted": predicted.mean(axis=0),
            "predicted_low": low,
            "predicted_high": high,
        }
    )


def on_prediction(posterior: Any, blended: bool) -> Iterator[Caveat]:
    """`blended` says whether the labels come from the blend, which does not take the model at its word."""
    table = predictive_check(posterior)
    if table.empty:
        return
    sd = posterior["posterior_predictive"]["agreement"].values.std(axis=(0, 1))
    gap = (table["observed"] - table["predicted"]).abs()
    if (failed := gap[gap > np.maximum(MAX_Z * sd, MAX_GAP)]).empty:
        return
    row = table.loc[failed.idxmax()]
    effect = (
        "The labels allow for that, but the ranges for workers may be too narrow."
        if blended
        else f"Confidences may be too high: try {option('model', 'auto')}."
    )
    yield Caveat(
        "predictive-check",
        f"There are {row.observed:.0%} {row.statistic}, where the model expects {row.predicted:.0%}. Some tasks may "
        f"be harder than others, or have got more votes because they were in doubt. {effect}",
    )

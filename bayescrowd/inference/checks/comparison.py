"""Which worker model describes a log best."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference.checks.prediction import predictive_check
from bayescrowd.inference.fitting import fit
from bayescrowd.inference.loading import check_classes, class_fit
from bayescrowd.inference.result import Fit
from bayescrowd.logs import VoteLog, read
from bayescrowd.messages.errors import InputError
from bayescrowd.models import BUILT_IN, ModelChoice


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """Worker models side by side.

    Attributes
    ----------
    fits : mapping of str to Fit
    models : pandas.DataFrame
        Best first by ArviZ's LOO over whole tasks: `model, elpd, elpd_error, behind, behind_error, unreliable_tasks`.
    predictions : pandas.DataFrame
        The log's agreement beside each model's: `model, statistic, observed, predicted, predicted_low, predicted_high`.

    Examples
    --------
    >>> sorted(bc.compare(fit.log, ["proficiency", "spammer"]).fits)
    ['proficiency', 'spammer']
    """

    fits: Mapping[str, Fit]
    models: pd.DataFrame
    predictions: pd.DataFrame

    def files(self) -> Files:
        return {"models.csv": self.models, "predictions.csv": self.predictions}

    def summary(self) -> dict[str, Any]:
        return {"best": self.models["model"].iloc[0], "models": self.models.to_dict("records")}


def compare(log: Any, models: Sequence[ModelChoice] = tuple(BUILT_IN), *, seed: int = 0) -> Comparison:
    """Fit each model, and score how well it predicts the votes of a task that it has not seen.

    Parameters
    ----------
    log : VoteLog, or anything that `read` takes
    models : sequence
        Two or more of anything that `fit` takes as a model. By default the built-in ones.
    seed : int

    Returns
    -------
    Comparison

    Examples
    --------
    >>> bc.compare(fit.log, ["proficiency", "spammer"]).models.shape
    (2, 6)
    """
    log = log if isinstance(log, VoteLog) else read(log)
    check_classes(log, "comparing worker models")
    # Every vote is to be predicted, so judges are not merged into a panel.
    log = replace(log, judge=np.zeros(len(log.workers), bool))
    fits = {
        result.model: result for result in (class_fit(fit(log, model, seed=seed), "") for model in models)
    }
    if len(fits) < 2:
        raise InputError("a comparison needs at least two models with different names")
    checks = [predictive_check(result.posterior).assign(model=name) for name, result in fits.items()]
    predictions = pd.concat(checks, ignore_index=True)
    return Comparison(fits, _ranking(fits), predictions[["model", *predictions.columns.drop("model")]])


def _ranking(fits: Mapping[str, Fit]) -> pd.DataFrame:
    import arviz_stats

    with warnings.catch_warnings(action="ignore"):  # The table counts the tasks that ArviZ warns of.
        scores = {
            name: arviz_stats.loo(_scorable(fit), pointwise=True, reff=1.0) for name, fit in fits.items()
        }
        table = arviz_stats.compare(scores, method="pseudo-BMA", round_to="none")
    unreliable = {name: float((loo.pareto_k > loo.good_k).mean()) for name, loo in scores.items()}
    columns = {"elpd": table["elpd"], "elpd_error": table["se"], "behind": table["elpd_diff"].abs()}
    columns |= {"behind_error": table["dse"], "unreliable_tasks": table.index.map(unreliable)}
    return pd.DataFrame(columns).reset_index(names="model")


def _scorable(result: Fit) -> Any:
    if "log_likelihood" not in result.posterior:
        raise InputError(
            f"{result.model} cannot be compared: it must add its votes with `bayescrowd.models.observe`"
        )
    return result.posterior

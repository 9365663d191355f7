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
from bayescrowd.inference.checks.refits import held_out
from bayescrowd.inference.fitting import fit
from bayescrowd.inference.labeller.choosing import check_classes
from bayescrowd.inference.result import Fit
from bayescrowd.inference.storage.loading import class_fit
from bayescrowd.logs import VoteLog, read
from bayescrowd.logs.voters import merged_rings
from bayescrowd.logs.whole import task_chances
from bayescrowd.messages.errors import InputError
from bayescrowd.models import BUILT_IN, ModelChoice, named
from bayescrowd.numerics.arrays import Bools, Floats

FOLDS = 10
LOO = "loo"
K_FOLD = "k-fold"


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """Worker models side by side.

    Attributes
    ----------
    fits : mapping of str to Fit
    models : pandas.DataFrame
        Best first: `model, elpd, elpd_error, behind, behind_error, unreliable_tasks, method`. The method is `loo`
        or `k-fold`, and the same for all. `unreliable_tasks` is the share whose Pareto k is too high for `loo`.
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
        best = self.models.iloc[0]
        return {"best": best["model"], "method": best["method"], "models": self.models.to_dict("records")}


def compare(
    log: Any, models: Sequence[ModelChoice] = tuple(BUILT_IN), *, draws: int = 250, seed: int = 0
) -> Comparison:
    """Fit each model, and score how well it predicts the votes of a task that it has not seen.

    The score is ArviZ's LOO over whole tasks. If that cannot be trusted for one model, all are refitted on ten folds.

    Parameters
    ----------
    log : VoteLog, or anything that `read` takes
    models : sequence
        Two or more of anything that `fit` takes as a model. By default the built-in ones.
    draws : int
        As for `fit`.
    seed : int

    Returns
    -------
    Comparison

    Examples
    --------
    >>> bc.compare(fit.log, ["proficiency", "spammer"]).models.shape
    (2, 7)
    """
    log = log if isinstance(log, VoteLog) else read(log)
    check_classes(log, "comparing worker models")
    # Every vote is to be predicted, so judges are not merged into a panel.
    log = replace(log, judge=np.zeros(len(log.workers), bool))
    fits: dict[str, Fit] = {}
    chosen: dict[str, ModelChoice] = {}
    for model in models:
        result = _scorable(class_fit(fit(log, model, draws=draws, seed=seed), ""))
        if result.model in fits:
            raise InputError(
                f"a comparison needs models with different names, and two are called {result.model}"
            )
        fits[result.model] = result
        chosen[result.model] = model
    if len(fits) < 2:
        raise InputError("a comparison needs at least two models with different names")
    return Comparison(fits, _ranking(fits, chosen, seed), _predictions(fits))


def _scorable(result: Fit) -> Fit:
    if "log_likelihood" in result.posterior:
        return result
    reason = (
        "with this many classes it keeps no likelihood"
        if result.learned
        else "it must add its votes with `bayescrowd.models.observe`"
    )
    raise InputError(f"{result.model} cannot be compared: {reason}")


def _predictions(fits: Mapping[str, Fit]) -> pd.DataFrame:
    checks = [predictive_check(result.posterior).assign(model=name) for name, result in fits.items()]
    table = pd.concat([check for check in checks if len(check)] or checks, ignore_index=True)
    return table[["model", *table.columns.drop("model")]]


def _ranking(fits: Mapping[str, Fit], chosen: Mapping[str, ModelChoice], seed: int) -> pd.DataFrame:
    loos = {name: _loo(result) for name, result in fits.items()}
    unreliable = pd.Series({name: float((loo.pareto_k > loo.good_k).mean()) for name, loo in loos.items()})
    # LOO reweights draws from the posterior, and those of `map` are not.
    refit = unreliable.any() or any(result.engine == "map" for result in fits.values())
    scores = {
        name: _refitted(result, chosen[name], seed) if refit else loos[name].elpd_i.values
        for name, result in fits.items()
    }
    table = _totals(pd.DataFrame(scores)).assign(unreliable_tasks=unreliable, method=K_FOLD if refit else LOO)
    return table.sort_values("behind").reset_index(names="model")


def _loo(result: Fit) -> Any:
    import arviz_stats

    with warnings.catch_warnings(action="ignore"):  # The table counts the tasks that ArviZ warns of.
        return arviz_stats.loo(result.posterior, pointwise=True, reff=1.0)


def _refitted(result: Fit, choice: ModelChoice, seed: int) -> Floats:
    """For the tasks that LOO scores. Copies depend on the log alone, so every model has the same votes and folds."""
    log = merged_rings(result.all_votes.in_memory)
    scored = log.tasks.isin(result.posterior["log_likelihood"]["task"].values)
    model = result.worker_model if result.learned else named(choice, len(log.classes))
    return np.asarray(held_out(model, result.engine, log, _folds(log, scored, seed), seed)[scored])


def _folds(log: VoteLog, scored: Bools, seed: int) -> list[Bools]:
    fold = np.full(len(log.tasks), -1)
    fold[scored] = task_chances(log, seed)[scored].argsort().argsort() % FOLDS
    return [fold == number for number in range(fold.max() + 1)]


def _totals(scores: pd.DataFrame) -> pd.DataFrame:
    """From a row for each task and a column for each model, with standard errors as ArviZ has them."""
    behind = scores.rsub(scores[scores.sum().idxmax()], axis=0)
    root = np.sqrt(len(scores))
    return pd.DataFrame(
        {
            "elpd": scores.sum(),
            "elpd_error": root * scores.std(ddof=0),
            "behind": behind.sum(),
            "behind_error": root * behind.std(ddof=0),
        }
    )

from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.stats import norm

import bayescrowd as bc
from bayescrowd.inference.checks.refits import held_out
from bayescrowd.models import Confusion, CustomModel, Proficiency, coordinates, observe
from bayescrowd.report.comparison import sections
from tests.crowds import coin, frame, simulate


def test_where_loo_holds_the_scores_are_arvizs():
    comparison = bc.compare(simulate([coin(0.8)] * 4, 300, 4).log, ["proficiency", "spammer"])
    theirs = az.compare({name: fit.posterior for name, fit in comparison.fits.items()}, round_to="none")
    ours = comparison.models.set_index("model")
    assert set(ours["method"]) == {"loo"}
    assert ours.index.tolist() == theirs.index.tolist()
    assert ours[["elpd", "elpd_error", "behind_error"]].values == pytest.approx(
        theirs[["elpd", "se", "dse"]].values.astype(float), abs=0.05
    )


def test_where_loo_flatters_a_flexible_model_refits_do_not():
    # Each row of a matrix meets about one vote.
    log = simulate([coin(0.6, 6)] * 20, 40, 3).log
    comparison = bc.compare(log, [Proficiency(), Confusion(consistency=1)])
    models = comparison.models.set_index("model")
    assert set(models["method"]) == {"k-fold"}
    assert models.index[0] == "proficiency"
    with pytest.warns(UserWarning, match="Pareto"):
        loo = az.loo(comparison.fits["confusion"].posterior)
    assert models["elpd"]["confusion"] < loo.elpd - 10
    assert "10-fold refits" in sections(comparison)[0].blocks[1].text


def test_refits_agree_with_loo_where_that_holds():
    log = simulate([coin(0.9), coin(0.8), coin(0.7), coin(0.6)], 300, 4).log
    folds = [np.arange(300) % 10 == number for number in range(10)]
    loo = az.loo(bc.fit(log, "proficiency").posterior)
    for engine in "gibbs", "map":
        assert held_out(Proficiency(), engine, log, folds, 0).sum() == pytest.approx(loo.elpd, abs=4)


def test_a_held_out_task_of_an_own_model_is_predicted_from_its_prior():
    def by_task(log):
        with pm.Model(coords=coordinates(log)) as model:
            right = pm.math.invprobit(pm.Normal("ease", 0, 2, dims="task"))[log.task, None]
            chance = pm.math.where(np.eye(2, dtype=bool)[log.label], right, 1 - right)
            observe(log, np.full(2, 0.5), pm.math.log(chance))
        return model

    log = simulate([coin(0.7)] * 4, 12, 4).log
    right = norm.cdf(norm.ppf(np.linspace(0, 1, 2001)[1:-1], scale=2))[:, None]
    ones = np.bincount(log.task, log.label)
    exact = np.log((right**ones * (1 - right) ** (4 - ones)).mean(axis=0))
    folds = [np.arange(12) < 6, np.arange(12) >= 6]
    found = held_out(CustomModel("by_task", by_task), "nuts", log, folds, 0)
    assert found == pytest.approx(exact, abs=0.25)


def test_copies_change_no_score():
    votes = frame(simulate([coin(0.8, 3)] * 5 + [coin(0.4, 3)], 150, 6).log)
    copied = pd.concat([votes, votes[votes["worker"] == "w5"].assign(worker="w6")])
    plain, ringed = (bc.compare(each, ["proficiency", "spammer"]).models for each in (votes, copied))
    assert ringed["elpd"].values == pytest.approx(plain["elpd"].values, abs=2)


def test_two_models_of_one_name_are_refused():
    log = simulate([coin(0.8)] * 3, 30, 3).log
    with pytest.raises(bc.InputError, match="two are called proficiency"):
        bc.compare(log, ["proficiency", replace(Proficiency(), crowd_sd=2), "spammer"])

"""What a fit of worker states reports, held against ArviZ on the file that it stores."""

import json
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bayescrowd import bonuses
from bayescrowd.bonuses.states import gibbs
from bayescrowd.bonuses.states.model import stacked
from bayescrowd.bonuses.states.relabelling import relabelled


def codes(fitted):
    return [warning.code for warning in fitted.warnings]


def largest(tree):
    return max(float(variable.max()) for variable in tree.data_vars.values())


def smallest(tree):
    return min(float(variable.min()) for variable in tree.data_vars.values())


@pytest.fixture(scope="module", params=[2, 3, 5])
def saved(request, reference, tmp_path_factory):
    """A fit and its folder. The workers have two states, so the data say little of any more."""
    states = request.param
    pilot = bonuses.simulate(reference, bonuses.pilot(60, 10, seed=states), seed=states)
    fitted = bonuses.fit(pilot, states)
    folder = tmp_path_factory.mktemp("states")
    fitted.save(folder)
    return fitted, folder


def test_every_estimate_lies_in_its_interval(saved):
    fitted, folder = saved
    plan = bonuses.plan(folder, tasks=5, value_high=0.15, cost=0.05)
    for table in pd.read_csv(folder / "states.csv"), fitted.effects, plan.policies:
        for name in [column.removesuffix("_low") for column in table if column.endswith("_low")]:
            assert table[name].between(table[f"{name}_low"], table[f"{name}_high"]).all(), name


def test_the_model_and_the_table_summarise_the_stored_draws(saved):
    _, folder = saved
    draws = xr.load_datatree(folder / "posterior.nc")["posterior"]
    model = json.loads((folder / "model.json").read_text())
    median = draws["high_quality"].median(("chain", "draw"))
    np.testing.assert_allclose(model["high_quality"], median)
    np.testing.assert_allclose(model["transition"], draws["transition"].mean(("chain", "draw")))
    table = pd.read_csv(folder / "states.csv")
    np.testing.assert_allclose(table["high_quality"], median.T.values.ravel(), atol=1e-4)
    assert (median.mean("bonus").diff("state") <= 0).all()


def test_a_table_follows_the_draws_whatever_estimate_is_stored_beside_them(saved, random_model):
    fitted, _ = saved
    older = replace(fitted.model, estimate=random_model(fitted.model.states, 2, seed=0))
    pd.testing.assert_frame_equal(older.table(), fitted.states)


def test_the_diagnostics_are_those_of_arviz(saved):
    fitted, folder = saved
    stored = az.from_netcdf(folder / "posterior.nc")
    assert fitted.summary()["rhat"] == pytest.approx(largest(az.rhat(stored)))
    assert fitted.summary()["ess"] == pytest.approx(smallest(az.ess(stored)))


def test_chains_that_disagree_are_warned_of(random_model, monkeypatch):
    monkeypatch.setattr(gibbs, "_THINNING", (1,))
    workers = bonuses.StateModel(random_model(3, 2, seed=3))
    fitted = bonuses.fit(bonuses.simulate(workers, bonuses.pilot(200, 15)), 3)
    r_hat = largest(az.rhat(fitted.posterior))
    assert r_hat > 1.1
    assert f"R-hat {r_hat:.2f}" in fitted.warnings[codes(fitted).index("not-converged")].message


def test_swapped_labels_are_undone_even_between_states_of_one_quality():
    rng = np.random.default_rng(0)
    moves = np.array([[[0.9, 0.05, 0.05], [0.4, 0.2, 0.4], [0.1, 0.1, 0.8]]])
    true = bonuses.Parameters(np.full(3, 1 / 3), moves, np.array([[0.81, 0.79, 0.2]]))
    draws = [true._replace(high_quality=true.high_quality + rng.normal(0, 0.03, 3)) for _ in range(200)]
    swapped = stacked([draw.reordered(rng.permutation(3)) for draw in draws])
    found = relabelled(swapped, pivot=swapped.take(0))
    for part, wanted in zip(found, stacked(draws), strict=True):
        np.testing.assert_array_equal(part, wanted)

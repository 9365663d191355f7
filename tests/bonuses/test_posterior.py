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
from bayescrowd.report.bonuses.states import sections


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
    assert fitted.summary()["rhat"] == pytest.approx(r_hat)
    assert "not-converged" in codes(fitted)


def test_swapped_labels_are_undone_even_between_states_of_one_quality():
    rng = np.random.default_rng(0)
    moves = np.array([[[0.9, 0.05, 0.05], [0.4, 0.2, 0.4], [0.1, 0.1, 0.8]]])
    true = bonuses.Parameters(np.full(3, 1 / 3), moves, np.array([[0.81, 0.79, 0.2]]))
    draws = [true._replace(high_quality=true.high_quality + rng.normal(0, 0.03, 3)) for _ in range(200)]
    swapped = stacked([draw.reordered(rng.permutation(3)) for draw in draws])
    found = relabelled(swapped, pivot=swapped.take(0))
    for part, wanted in zip(found, stacked(draws), strict=True):
        np.testing.assert_array_equal(part, wanted)


@pytest.fixture(scope="module")
def pilot(reference):
    return bonuses.simulate(reference, bonuses.pilot(100, 10))


@pytest.fixture(scope="module")
def with_prior(pilot):
    return bonuses.fit(pilot, 2, prior_predictive=True)


@pytest.fixture(scope="module")
def stored(with_prior, tmp_path_factory):
    folder = tmp_path_factory.mktemp("states")
    with_prior.save(folder)
    return xr.load_datatree(folder / "posterior.nc")


def test_leaving_one_worker_out_agrees_with_refitting(with_prior, stored):
    loo = az.loo(stored)
    assert loo.n_data_points == 100 and loo.pareto_k.max() < 0.7
    assert loo.elpd == pytest.approx(1000 * with_prior.summary()["held_out"], abs=4)


def test_a_workers_log_likelihood_is_the_chance_of_her_record_under_that_draw(pilot, stored):
    draw = stored["posterior"].dataset.isel(chain=2, draw=7)
    model = bonuses.Parameters(*(draw[name].values for name in bonuses.Parameters._fields))
    record = pilot[pilot["worker"] == pilot["worker"].max()]
    belief = model.initial
    for row in record.itertuples():
        belief = belief @ model.outcomes()[int(row.bonus), int(row.quality)]
    found = stored["log_likelihood"]["quality"].sel(chain=2, draw=7, worker=row.worker)
    assert found.item() == pytest.approx(np.log(belief.sum()), rel=1e-5)


def test_the_observed_data_are_the_tables(pilot, stored):
    work = pilot.pivot(index="worker", columns="step", values="quality")
    observed = stored["observed_data"].to_dataset().to_dataframe().loc[work.index]
    np.testing.assert_allclose(observed["quality"], work.mean(axis=1), atol=1e-6)
    np.testing.assert_allclose(observed["switches"], work.diff(axis=1).abs().mean(axis=1), atol=1e-6)
    trend = work.iloc[:, 5:].mean(axis=1) - work.iloc[:, :5].mean(axis=1)
    np.testing.assert_allclose(observed["trend"], trend, atol=1e-6)


def test_predicted_work_agrees_with_the_effects(with_prior, stored):
    expected = with_prior.effects["high_quality"] @ [0.8, 0.2]
    assert stored["posterior_predictive"]["quality"].mean().item() == pytest.approx(expected, abs=0.005)
    assert not with_prior.warnings


def test_the_prior_is_added_on_request_and_changes_nothing_else(pilot, with_prior, stored):
    plain = bonuses.fit(pilot, 2).posterior
    assert set(stored.children) - set(plain.children) == {"prior", "prior_predictive"}
    for name in plain.children:
        xr.testing.assert_equal(plain[name].dataset, with_prior.posterior[name].dataset)
    staying = np.diagonal(stored["prior"]["transition"], axis1=-2, axis2=-1)
    assert staying.mean() == pytest.approx(0.8, abs=0.02)
    assert stored["prior_predictive"]["quality"].mean().item() == pytest.approx(0.5, abs=0.03)


def test_too_few_states_fail_the_predictive_check_as_the_stored_groups_show(pilot):
    fitted = bonuses.fit(pilot, 1)
    real = fitted.posterior["observed_data"]["quality"].std().item()
    assert real > fitted.posterior["posterior_predictive"]["quality"].std("worker").max()
    assert codes(fitted) == ["predictive-check"]
    assert f"vary by {real:.1%}" in fitted.warnings[0].message


@pytest.mark.slow
def test_uncertain_and_missing_grades_do_not_fail_a_right_model(reference):
    rng = np.random.default_rng(0)
    exact = bonuses.read_sequences(bonuses.simulate(reference, bonuses.pilot(300, 12)))
    # A test that passes 95% of good work and 40% of poor.
    passed = rng.random(len(exact.quality)) < np.where(exact.quality, 0.95, 0.4)
    grades = np.where(passed, 0.95 / (0.95 + 0.4), 0.05 / (0.05 + 0.6))
    blurred = replace(exact, quality=np.where(exact.step == 3, 0.5, grades))
    assert "predictive-check" not in codes(bonuses.fit(blurred, 2))
    assert "predictive-check" in codes(bonuses.fit(blurred, 1))


@pytest.mark.parametrize("quality", [0, 1])
def test_work_that_is_all_alike_passes(pilot, quality):
    assert "predictive-check" not in codes(bonuses.fit(pilot.assign(quality=quality), 1))


def test_the_groups_are_bounded(reference):
    fitted = bonuses.fit(bonuses.simulate(reference, bonuses.pilot(700, 2)), 1, prior_predictive=True)
    groups = "log_likelihood", "posterior_predictive", "observed_data", "prior_predictive"
    assert {fitted.posterior[name].sizes["worker"] for name in groups} == {600}


def test_a_second_state_that_the_data_do_not_show_is_not_reported_as_found():
    alike = bonuses.populations.TwoCapabilities(((0.5, 0.7),))
    fitted = bonuses.fit(bonuses.simulate(alike, bonuses.pilot(30, 8)))
    assert fitted.selection.query("chosen")[["states", "improves"]].values.tolist() == [[2, False]]
    assert "does not show whether workers differ" in str(sections(fitted))

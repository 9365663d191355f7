import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy.special import expit
from scipy.stats import ks_2samp

import bayescrowd as bc
from bayescrowd.models import PairModel, Proficiency, RatingModel, Spammer, TickModel
from tests.crowds import coin, frame, simulate

LOG = simulate([coin(0.8, 3)] * 6, 60, 4).log
KINDS = [RatingModel(), PairModel(), TickModel()]


def alike(first, second):
    return ks_2samp(np.ravel(first), np.ravel(second)).pvalue > 0.001


def from_statement(model, log, name):
    return pm.draw(model.build(log)[name], 1000, random_seed=0, mode="FAST_COMPILE")


@pytest.mark.parametrize("engine", ["gibbs", "map"])
def test_the_fit_is_the_same_and_gains_two_groups(engine):
    plain = bc.fit(LOG, engine=engine, draws=20).posterior
    tree = bc.fit(LOG, engine=engine, draws=20, prior_predictive=True).posterior
    assert set(tree.children) - set(plain.children) == {"prior", "prior_predictive"}
    assert set(tree["prior"]) == set(tree["posterior"])
    xr.testing.assert_equal(tree["posterior"].to_dataset(), plain["posterior"].to_dataset())


def test_the_prior_is_that_of_the_statement():
    model = Proficiency(typical_skill=(0.3,), crowd_sd=0.2)
    tree = bc.fit(LOG, model, "map", prior_predictive=True).posterior
    right = expit(from_statement(model, LOG, "ability"))[..., 0]
    assert alike(tree["prior"]["accuracy"][..., 0], right[:, 0])
    agreeing = right[:, 0] * right[:, 1] + (1 - right[:, 0]) * (1 - right[:, 1]) / 2
    assert tree["prior_predictive"]["agreement"][..., 0].mean() == pytest.approx(agreeing.mean(), abs=0.015)


@pytest.mark.slow
def test_without_matrices_the_prior_is_the_spammer_models():
    log = simulate([coin(0.8, 30)] * 6, 60, 4).log
    tree = bc.fit(log, prior_predictive=True).posterior
    dense = bc.fit(log, Spammer(), "map", prior_predictive=True).posterior
    assert set(tree["prior"]) == set(tree["posterior"]) == {"prevalence", "accuracy", "skill"}
    for group, name in ("prior", "accuracy"), ("prior_predictive", "agreement"):
        assert alike(tree[group][name][..., 0], dense[group][name][..., 0])


def test_shards_have_the_same_prior(tmp_path):
    frame(LOG).to_parquet(tmp_path / "votes.parquet")
    trees = [
        bc.fit(log, draws=20, prior_predictive=True).posterior for log in (LOG, bc.read_shards(tmp_path))
    ]
    for group in "prior", "prior_predictive":
        xr.testing.assert_allclose(*(tree[group].to_dataset() for tree in trees))


@pytest.mark.parametrize("model", KINDS, ids=lambda model: model.name)
def test_other_answers_have_the_priors_of_their_statements(model, tmp_path):
    log = model.simulate(40, 6, 3).log
    bc.fit(log, prior_predictive=True).save(tmp_path)
    tree = bc.load(tmp_path).posterior
    assert set(tree["prior"]) == set(tree["posterior"])
    for trait in model.traits[1:]:
        assert alike(tree["prior"][trait.name][..., 0], from_statement(model, log, trait.name)[:, 0])
    predicted = tree["prior_predictive"]["votes"]
    observed = tree["observed_data"]["votes"]
    assert predicted.shape == (1, 1000, 120)
    assert predicted.mean("vote").quantile(0.02) < observed.mean() < predicted.mean("vote").quantile(0.98)


def test_analyze_gives_arviz_the_priors_of_workers_and_of_states(project, cli, tmp_path):
    log = project / "data" / "sample_batch.csv"
    options = "--prior-predictive", "--engine", "map", "--draws", 25, "--no-report"
    assert cli("analyze", log, *options, "--out", tmp_path).status == 0
    assert "prior" in xr.load_datatree(tmp_path / "bonus" / "posterior.nc")
    tree = xr.load_datatree(tmp_path / "posterior.nc")
    az.plot_prior_posterior(tree, var_names="prevalence", backend="none")
    az.plot_dist(tree, group="prior_predictive", backend="none")


def test_analyze_refuses_it_for_a_fit_that_was_made_without(sample_fit):
    with pytest.raises(bc.InputError, match="made without"):
        bc.analyze(sample_fit, prior_predictive=True)

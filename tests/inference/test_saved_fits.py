import json

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayescrowd as bc
from tests.crowds import codes, coin, frame, simulate, votes, with_gold

CROWD = [coin(0.95)] * 4 + [coin(0.5)] * 2


@pytest.fixture(scope="module")
def fit():
    return bc.fit(simulate(CROWD, 300, 5).log)


def test_a_saved_fit_opens_whole(sample_fit, tmp_path):
    sample_fit.save(tmp_path)
    opened = bc.load(tmp_path)
    for name in ("labels", "workers", "review"):
        pd.testing.assert_frame_equal(getattr(opened, name), getattr(sample_fit, name))
    assert opened.summary() == sample_fit.summary()
    assert opened.worker_model == sample_fit.worker_model


def test_the_posterior_opens_in_arviz(fit, tmp_path):
    fit.save(tmp_path)
    tree = xr.load_datatree(tmp_path / "posterior.nc")
    assert az.summary(tree, var_names="accuracy")["r_hat"].astype(float).max() < 1.05
    assert az.loo(tree).n_data_points == 300


def test_a_later_format_is_refused(fit, tmp_path):
    fit.save(tmp_path)
    (tmp_path / "fit.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(bc.InputError, match="has format 99"):
        bc.load(tmp_path)


def test_new_votes_count_by_who_gave_them(fit):
    labels = fit.label(votes("good:w0:c1 poor:w5:c1 new:stranger:c1 both:w0:c1 both:w5:c0")).set_index("task")
    assert labels["p_c1"]["good"] > labels["p_c1"]["new"] > labels["p_c1"]["poor"]
    assert labels["label"]["both"] == "c1"


def test_an_unknown_class_is_refused(fit):
    with pytest.raises(bc.InputError, match="c7"):
        fit.label(votes("1:w0:c7"))


def test_a_prior_fit_carries_workers_over(fit, tmp_path):
    batch = votes("a:w0:c1 a:w5:c0 b:w1:c0 b:w4:c1")
    assert bc.fit(batch).labels["confidence"].max() < 0.6
    bc.fit(batch, prior=fit).save(tmp_path)
    informed = bc.load(tmp_path)
    assert informed.labels["label"].tolist() == ["c1", "c0"]
    assert informed.workers["flag"].tolist() == ["invite", "invite", "guesses", "guesses"]
    assert informed.workers["votes"].tolist() == [1, 1, 1, 1]
    assert bc.fit(votes("c:w2:c1 c:w4:c0"), prior=informed).labels["p_c1"][0] > 0.8


def test_votes_that_the_prior_has_seen_count_once(fit):
    again = bc.fit(frame(fit.log), prior=fit)
    assert np.allclose(again.probabilities, fit.probabilities)
    pd.testing.assert_frame_equal(again.workers, fit.workers)


def test_a_prior_hands_its_gold_over_and_reused_ids_are_pointed_out(fit):
    simulation = simulate(CROWD, 300, 5)
    assert (
        bc.fit(simulation.log, engine="map", prior=bc.fit(with_gold(simulation, 5))).log.has_gold.sum() == 5
    )
    assert "reused-task-ids" in codes(
        bc.fit(simulate(CROWD, 300, 5, seed=1).log, engine="map", prior=fit).warnings
    )


def test_an_experts_answers_survive_saving_again_and_read_back_as_gold(fit, tmp_path):
    fit.save(tmp_path)
    review = pd.read_csv(tmp_path / "review.csv", dtype=str, keep_default_na=False)
    review.loc[:2, "gold"] = "c1"
    review.to_csv(tmp_path / "review.csv", index=False)
    bc.fit(bc.read(frame(fit.log), gold=tmp_path / "review.csv")).save(tmp_path)
    log = bc.read(frame(fit.log), gold=tmp_path / "review.csv")
    assert sorted(log.tasks[log.has_gold]) == sorted(review["task"][:3])

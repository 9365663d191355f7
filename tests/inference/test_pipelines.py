import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.crowds import coin, simulate


@pytest.fixture(scope="module")
def table():
    log = simulate([coin(0.85, 3)] * 8, 120, 3).log
    return pd.DataFrame({"task": log.task * 10, "worker": log.worker + 100, "label": log.label})


def test_results_keep_a_frames_types(table, tmp_path):
    fit = bc.fit(table, engine="map")
    fit.save(tmp_path)
    assert bc.load(tmp_path).labels.dtypes.equals(fit.labels.dtypes)
    merged = table.merge(fit.labels, on="task").merge(fit.workers, on="worker")
    assert len(merged) == len(table)
    assert (merged["label_x"] == merged["label_y"]).mean() > 0.8
    assert len(table.merge(bc.rewards.compute(fit, 5).payouts, on="worker")) == len(table)
    assert bc.check(fit, 5)["task"].isin(table["task"]).all()


def test_the_aggregator_gives_the_fits_labels_in_crowd_kits_shape(table):
    labels, fit = bc.Aggregator().fit_predict(table), bc.fit(table, engine="map")
    assert (labels.name, labels.index.name) == ("agg_label", "task")
    assert labels.to_dict() == fit.labels.set_index("task")["label"].to_dict()
    probabilities = bc.Aggregator().fit_predict_proba(table, true_labels=pd.Series({0: 2, 10: 2}))
    assert probabilities.columns.tolist() == [0, 1, 2]
    assert probabilities.loc[[0, 10], 2].tolist() == [1, 1]


def test_observe_takes_a_prior_for_each_task():
    import pymc as pm

    log = simulate([coin(0.8)] * 3, 4, 1).log
    prior, likelihood = np.array([[0.9, 0.1], [0.1, 0.9], [0.5, 0.5], [0.3, 0.7]]), coin(0.8)[log.label]
    with pm.Model(coords=bc.models.coordinates(log)):
        found = bc.models.observe(log, prior, np.log(likelihood)).eval(mode="FAST_COMPILE")
    assert found == pytest.approx(prior * likelihood / (prior * likelihood).sum(axis=1, keepdims=True))


def test_a_notebook_shows_tables_with_users_text_as_text(table):
    page = bc.fit(table.replace({"label": {0: "<b>x"}}), engine="map")._repr_html_()
    assert "labels.csv" in page
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page


@pytest.mark.parametrize("name", ["truth", "Ground Truth"])
def test_the_aggregator_takes_no_spare_column_for_gold(table, name):
    plain = bc.Aggregator().fit_predict(table)
    assert bc.Aggregator().fit_predict(table.assign(**{name: 0})).equals(plain)


def test_the_aggregator_takes_many_numbers_for_classes():
    crowd = simulate([coin(0.4, 30)] * 10, 600, 5).log
    votes = pd.DataFrame({"task": crowd.task, "worker": crowd.worker, "label": crowd.label})
    assert bc.Aggregator().fit_predict_proba(votes).columns.tolist() == list(range(30))


def test_a_judge_of_the_earlier_batch_stays_one(table):
    votes = table.assign(worker="w" + table["worker"].astype(str))
    judge = votes["worker"].iloc[0]
    first = bc.fit(bc.read(votes, judges=[judge]), engine="map")
    second = bc.fit(votes.assign(task=votes["task"] + 10**6), engine="map", prior=first)
    assert second.log.workers[second.log.judge].tolist() == [judge]

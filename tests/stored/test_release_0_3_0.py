"""What 0.3.0 stores in new formats keeps opening. The files hold simulated data; never write them again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import bayescrowd as bc
from tests.stored.written import assert_as_written


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "release-0.3.0", tmp_path / "stored")


@pytest.mark.parametrize(
    ("folder", "formats", "answers"),
    [
        ("classes", (2, 1), "classes"),
        ("many", (2, 1), "classes"),
        ("pairs", (3, 2), "pairs"),
        ("form/questions/1-quality", (3, 2), "ratings"),
        ("form/questions/2-faults", (3, 2), "several"),
    ],
)
def test_a_fit_has_its_labels_workers_and_posterior(stored, folder, formats, answers):
    home = stored / folder
    assert (
        tuple(json.loads((home / name).read_text())["format"] for name in ("fit.json", "log/log.json"))
        == formats
    )
    fit, workers = bc.load(home), pd.read_csv(home / "workers.csv")
    assert fit.log.answers == answers
    assert_as_written(fit.labels, home / "labels.csv")
    assert fit.workers[["worker", "votes"]].equals(workers[["worker", "votes"]])
    assert fit.workers["skill"].tolist() == pytest.approx(workers["skill"].tolist(), rel=1e-4)
    assert fit.posterior["posterior"].sizes["draw"] == 10


def test_judges_gold_an_earlier_batch_and_a_frames_types(stored):
    fit = bc.load(stored / "classes")
    assert (fit.log.judge.tolist(), fit.log.check.sum()) == ([False] * 3 + [True] * 2, 20)
    assert fit.labeller.panel is not None
    assert fit.labeller.correction is not None
    assert len(fit.earlier.task) == 30
    assert fit.labels["task"].tolist() == list(range(30))


def test_a_model_of_ones_own_keeps_its_labels_and_workers_and_can_be_paid(stored):
    fit = bc.load(stored / "own")
    assert_as_written(fit.labels, stored / "own" / "labels.csv")
    written = pd.read_csv(stored / "own" / "workers.csv")
    for name in ("accuracy", "skill"):
        assert fit.workers[name].tolist() == pytest.approx(written[name].tolist(), rel=1e-4)
    assert fit.workers["recent_skill"].notna().all()
    assert bc.rewards.compute(fit).shares["score"].min() > 0


def test_a_process_that_asks_judges_first(stored):
    rule = bc.processes.Plan.load(stored / "classes").rule
    assert (rule.judges, rule.expert_votes, rule.enough) == (("SIM3", "SIM4"), 20, (0.8,))


def test_the_items_of_pairs(stored):
    assert_as_written(bc.load(stored / "pairs").items, stored / "pairs" / "items.csv")


def test_ratings_are_scored_in_the_units_that_they_were_fitted_in(stored):
    fit = bc.load(stored / "form/questions/1-quality")
    assert fit.label(fit.log)["score"].tolist() == pytest.approx(
        fit.labels["score"].tolist(), abs=0.1 * fit.answers.sd
    )


def test_a_form(stored):
    form = bc.load(stored / "form")
    assert list(form.fits) == ["quality", "faults"]
    assert_as_written(form.labels, stored / "form" / "labels.csv")


def test_a_sharded_fit(stored):
    fit = bc.load(stored / "sharded")
    assert (fit.sharded_log.votes, fit.workers["votes"].sum()) == (90, 90)
    # Its own `labels` would only read the stored ones back.
    (shard,) = fit.sharded_log.folders
    assert_as_written(fit.label(bc.logs.store.load(shard)), stored / "sharded" / "labels")

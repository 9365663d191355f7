"""What 0.4.0 stores in format 4 keeps opening. The files hold simulated data; never write them again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import bayescrowd as bc
from tests.stored.written import assert_as_written


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "release-0.4.0", tmp_path / "stored")


@pytest.mark.parametrize("folder", ["classes", "many", "ratings", "sharded"])
def test_a_fit_has_its_labels_workers_and_posterior(stored, folder):
    home = stored / folder
    assert json.loads((home / "fit.json").read_text())["format"] == 4
    fit = bc.load(home)
    assert_as_written(fit.labels, home / ("labels" if folder == "sharded" else "labels.csv"))
    assert fit.workers["skill"].tolist() == pytest.approx(
        pd.read_csv(home / "workers.csv")["skill"].tolist(), rel=1e-4
    )
    assert fit.posterior["posterior"].sizes["draw"] == 10


def test_the_learner_judges_and_gold(stored):
    labeller = bc.load(stored / "classes").labeller
    assert labeller.panel is not None
    assert labeller.correction is not None
    assert labeller.learner.matrices
    assert not bc.load(stored / "many").labeller.learner.matrices


def test_the_slips_and_the_bend_of_ratings(stored):
    fit = bc.load(stored / "ratings")
    assert fit.log.numbers[fit.log.label[fit.slips]].tolist() == [1e7]
    assert fit.label(fit.log)["score"].tolist() == pytest.approx(fit.labels["score"].tolist(), rel=0.02)

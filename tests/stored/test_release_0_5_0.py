"""What 0.5.0 stores in format 5 keeps opening. The files hold simulated data; never write them again."""

import json
import shutil
from pathlib import Path

import pytest

import bayescrowd as bc
from tests.stored.written import assert_as_written


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "release-0.5.0", tmp_path / "stored")


@pytest.mark.parametrize("folder", ["alike", "pairs", "judged"])
def test_a_fit_has_its_labels(stored, folder):
    assert json.loads((stored / folder / "fit.json").read_text())["format"] == 5
    assert_as_written(bc.load(stored / folder).labels, stored / folder / "labels.csv")


def test_accounts_that_may_be_copies_stay_apart(stored):
    assert bc.load(stored / "alike").copies.unclear.tolist() == [False] * 20 + [True] * 2


def test_pairs_have_their_tastes_and_what_nuts_sampled(stored):
    fit = bc.load(stored / "pairs")
    assert_as_written(fit.items, stored / "pairs" / "items.csv")
    assert fit.parameters.job["taste_sd"] > 0.1
    assert fit.summary()["engine"] == "nuts"


def test_judges_that_only_predict_people_stay_so(stored):
    fit = bc.load(stored / "judged")
    assert fit.of_people
    assert set(bc.estimate(fit).table["basis"]) == {"people"}

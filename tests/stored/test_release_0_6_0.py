"""What 0.6.0 stores keeps opening. The files hold simulated data; never write them again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import bayescrowd as bc
from tests.stored.written import assert_as_written


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "release-0.6.0", tmp_path / "stored")


@pytest.mark.parametrize("folder", ["text", "numbers"])
def test_a_fit_with_content_has_its_labels(stored, folder):
    assert json.loads((stored / folder / "fit.json").read_text())["format"] == 6
    assert_as_written(bc.load(stored / folder).labels, stored / folder / "labels.csv")


def test_words_still_fall_into_the_buckets_that_were_stored(stored):
    tasks = pd.DataFrame({"task": [901, 902, 903], "text": ["red", "blue", "green"], "system": "x"})
    assert bc.load(stored / "text").label(inputs=tasks)["label"].tolist() == ["a", "b", "c"]


def test_a_batch_with_every_kind_of_event_opens_and_owes_what_it_owed(stored):
    batch = bc.Batch.open(stored / "batch")
    assert_as_written(bc.logs.tidy(batch.log)[["task", "worker", "label"]], stored / "batch" / "votes.csv")
    payouts = batch.close().payouts
    assert_as_written(
        payouts.assign(amount=payouts["amount"].astype(float))[["worker", "amount"]],
        stored / "batch" / "owed.csv",
    )

"""The counts that a log keeps as values, in new and in released formats."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from bayescrowd.files.storage import write_folder
from bayescrowd.logs import read, read_shards, store
from bayescrowd.logs.sharded import log as sharded_log

RELEASED_NOTES = (
    "Left out 3 blank answers.",
    "Left out 1,204 rejected answers; `--keep-rejected` counts them.",
    "1 vote of this log also came in the earlier batch.",
)


@pytest.fixture
def table():
    status = ["Approved", "Rejected", "Approved", "Rejected"]
    return pd.DataFrame(
        {"task": [1, 1, 2, 2], "worker": list("abab"), "label": list("xxyy"), "status": status}
    )


@pytest.fixture(params=["memory", "shards"])
def stored(request, table, tmp_path):
    """A log, the module that stores it, and the name of its document."""
    if request.param == "memory":
        return read(table), store, "log/log.json"
    (tmp_path / "votes").mkdir()
    table.to_parquet(tmp_path / "votes" / "0.parquet")
    return read_shards(tmp_path / "votes"), sharded_log, "shards/log.json"


def test_rejected_work_is_counted_over_all_files(table):
    log = read([table[:2], table[2:]])
    assert (log.rejected_votes, log.repeated_votes) == (2, 0)
    assert read(table, keep_rejected=True).rejected_votes == 0


def test_stored_counts_do_not_depend_on_the_notes(stored, tmp_path):
    log, module, name = stored
    write_folder(tmp_path / "fit", module.files(replace(log, repeated_votes=0, notes=RELEASED_NOTES)))
    loaded = module.load(tmp_path / "fit")
    assert (loaded.rejected_votes, loaded.repeated_votes) == (2, 0)
    assert json.loads((tmp_path / "fit" / name).read_text())["rejected_votes"] == 2


def test_a_released_format_has_them_in_its_notes(stored, tmp_path):
    log, module, name = stored
    files = module.files(replace(log, notes=RELEASED_NOTES))
    del files[name]["rejected_votes"]
    del files[name]["repeated_votes"]
    write_folder(tmp_path / "fit", files)
    loaded = module.load(tmp_path / "fit")
    assert (loaded.rejected_votes, loaded.repeated_votes) == (1204, 1)


def test_a_released_sharded_log_has_no_judges():
    log = sharded_log.load(Path(__file__).parents[1] / "stored" / "release-0.3.0" / "sharded")
    assert log.judge.tolist() == [False] * len(log.workers)
    assert log.source.tolist() == list(range(len(log.workers)))
    assert log.rejected_votes == 0

"""A table's own columns about each vote."""

import numpy as np
import pandas as pd
import pytest

from bayescrowd.files.storage import write_file, write_folder
from bayescrowd.logs import read, read_form, store, tidy


@pytest.fixture
def table():
    """In the order of a log."""
    rows = np.arange(12)
    return pd.DataFrame(
        {
            "task": rows // 3,
            "worker": ["a", "b", "c"] * 4,
            "label": ["x", "x", "y", "y"] * 3,
            "text": rows // 3 * 10,
            "viewtime": rows / 7,
            "device": ["phone", "desk", "", "desk"] * 3,
        }
    )


def test_columns_that_differ_within_tasks_are_details(table, put):
    shuffled = table.sample(frac=1, random_state=0)
    for source in shuffled, put("votes.csv", shuffled):
        log = read(source)
        pd.testing.assert_frame_equal(log.details, table[["device", "viewtime"]], check_exact=True)
        assert list(log.inputs) == ["text"]
    assert list(read(table, ignore="device").details) == ["viewtime"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "-2e3"], [1, np.nan, -2000]),
        (["0,5", "", "2"], [0.5, np.nan, 2]),
        (["007", "7", "8"], ["007", "7", "8"]),
        (["12345678901234567", "7", "8"], ["12345678901234567", "7", "8"]),
        (["1", "NA", "slow"], ["1", "NA", "slow"]),
    ],
)
def test_numbers_are_numbers_and_ids_are_text(table, cells, expected):
    found = read(table.assign(own=cells * 4)).details["own"]
    np.testing.assert_array_equal(found[:3].tolist(), expected)


def test_they_are_stored_and_written_back(table, assert_same, tmp_path):
    # Without the rejected work, each task has one vote, and the details look like inputs.
    table = table.assign(status=["ok", "rejected", "rejected"] * 4, swapped=range(12))
    log = read(table.assign(answer=["u", "v"] * 6), label="label")
    assert list(log.details) == ["status", "answer", "detail_swapped", "device", "viewtime"]
    write_folder(tmp_path / "fit", store.files(log))
    assert_same(store.load(tmp_path / "fit"), log)
    for name in "votes.csv", "votes.parquet":
        write_file(tmp_path / name, tidy(log))
        assert_same(read(tmp_path / name), log)


def test_none_is_taken_for_one_of_ours(table):
    own = {"swapped": range(12), "detail_swapped": range(1, 13), "detail.time": range(12), "pay": range(12)}
    log = read(table.assign(**own, currency=["USD", "EUR"] * 6, said=table["label"]), label="said")
    assert {"time", "pay", "swapped", "label"}.isdisjoint(log.details)
    assert {"detail_time", "detail_pay", "detail_label"} < set(log.details)
    assert log.details.filter(like="swapped").iloc[0].tolist() == [0, 1]
    assert not log.swapped.any()


@pytest.mark.parametrize("first", [["a"], ["a", "b"]])
def test_files_give_the_details_of_one_table(table, assert_same, first):
    rest = table[~table["worker"].isin(first)]
    parts = [table[table["worker"].isin(first)], *(part for _, part in rest.groupby("worker"))]
    assert_same(read(parts), read(table))


def test_the_order_of_repeats_changes_no_detail(table, assert_same):
    twice = pd.concat([table, table[:2].assign(viewtime=9.0)], ignore_index=True)
    assert_same(read(twice), read(twice[::-1]))


def test_other_questions_and_a_platforms_columns_are_no_details(table, samples):
    logs = read_form(table.assign(second=["u", "v"] * 6), ["label", "second"])
    assert [list(log.details) for log in logs.values()] == [["device", "viewtime"]] * 2
    for name in "prolific.csv", "label_studio.csv", "survey.csv", "wide.csv", "mturk_json.csv":
        assert set(read(samples / name).details) <= {"time", "seconds", "status", "bonus", "pay"}


def test_a_real_log_keeps_its_viewing_times(real_data):
    path = real_data / "timed" / "dog-breeds" / "label.csv"
    log = read(path)
    assert list(log.details) == ["seconds", "viewtime"]
    assert set(log.details["viewtime"]) == set(pd.read_csv(path)["viewtime"])

"""A log that is read in shards is held to the same files read into memory."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bayescrowd.files.storage import write_folder
from bayescrowd.logs import read, read_shards
from bayescrowd.logs.sharded import log as sharded_log
from bayescrowd.logs.sharded import partition
from bayescrowd.logs.sharded.buckets import NeedsMemory
from bayescrowd.logs.sharded.reading import calls_for_shards
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import as_flags

ROWS = np.arange(600)


@pytest.fixture(autouse=True)
def _small_shards(monkeypatch):
    monkeypatch.setattr(partition, "ROWS_A_SHARD", 200)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    task = ROWS // 4
    label = np.where(rng.random(len(ROWS)) < 0.8, task % 3, rng.integers(3, size=len(ROWS)))
    worker = [f"w{each}" for each in (task + ROWS % 4) % 10]
    return pd.DataFrame({"task": task, "worker": worker, "label": np.array(["bird", "cat", "dog"])[label]})


@pytest.fixture
def folder(tmp_path):
    def save(*tables):
        (tmp_path / "votes").mkdir()
        for number, each in enumerate(tables):
            each.to_parquet(tmp_path / "votes" / f"{number}.parquet")
        return tmp_path / "votes"

    return save


def opened(log):
    return log.shards.total(lambda shard: [shard])


def by_vote(logs):
    tables = [each.details.assign(task=each.tasks[each.task], worker=each.worker) for each in logs]
    return pd.concat(tables).sort_values(["task", "worker"], ignore_index=True)


def counts(log, folder):
    return [note for note in log.notes if not note.startswith(f"Took {folder}")]


def assert_same_judges(found, whole):
    assert found.workers.equals(whole.workers)
    for name in "judge", "family", "source":
        np.testing.assert_array_equal(getattr(found, name), getattr(whole, name), name, strict=True)


def test_shards_keep_their_details(table, folder):
    table = table.assign(
        time=pd.Timestamp("2024-05-17") + pd.to_timedelta(ROWS, "s"),
        seconds=ROWS / 7,
        status="Approved",
        pay=0.05,
        currency="USD",
        bonus=ROWS % 2,
        viewtime=ROWS * 10,
    )
    path = folder(table[::2], table[1::2])
    sharded = read_shards(path)
    assert len(sharded.folders) == 3
    assert sharded.currency == "USD"
    assert list(opened(sharded)[0].details) == ["time", "seconds", "status", "bonus", "pay", "viewtime"]
    assert_frame_equal(by_vote(opened(sharded)), by_vote([read(path)]))


def test_what_one_shard_shows_of_a_column_holds_for_all(table, folder):
    first = ROWS == 0
    table = table.assign(
        varies=first * 1,
        text=np.where(first, "slow", ROWS.astype(str)),
        status=np.where(first, "Approved", ""),
        seconds=np.where(first, -1, 5),
    )
    path = folder(table)
    whole = read(path)
    sharded = read_shards(path)
    for shard in opened(sharded):
        assert shard.details.dtypes.equals(whole.details.dtypes)
        assert shard.inputs.empty
    assert_frame_equal(by_vote(opened(sharded)), by_vote([whole]))
    assert set(counts(sharded, path)) == set(counts(whole, path))


@pytest.mark.parametrize("options", [{}, {"keep_rejected": True, "missing": "dog"}, {"where": "worker!=w3"}])
def test_counts_add_up_to_those_in_memory(table, folder, options):
    table["status"] = np.where((ROWS % 37 == 0) | (ROWS > 570), "Rejected", "Approved")
    table["gold"] = np.where(table["task"] == 9, "bird", "")
    table.loc[[5, 105, 205], "label"] = ""
    table.loc[[6, 106, 306], "label"] = ["NULL", "skip", "NULL"]
    table.loc[[7, 307], "worker"] = ""
    path = folder(table[::2], table[1::2], table[40:47], table[50:52].assign(label="cat"))
    options = options | {"gold": [{0: "bird", 999: "cat", 149: "cat"}, {3: "bird"}]}
    with as_flags():
        whole = read(path, **options)
        sharded = read_shards(path, **options)
    assert sorted(counts(sharded, path)) == sorted(counts(whole, path))
    assert sharded.rejected_votes == whole.rejected_votes
    assert bool(whole.rejected_votes) != ("keep_rejected" in options)
    assert sharded.votes == len(whole.task)


@pytest.mark.parametrize("by", ["option", "column"])
def test_judges_are_those_in_memory_and_are_stored(table, folder, tmp_path, by):
    # Most shards have no judge, and the further sample is in one alone.
    models = pd.DataFrame(
        {"task": [0, 0, 0, 0], "worker": ["gpt-a", "gpt-a", "gpt-b", "rule"], "label": "cat"}
    ).assign(family=["", "", "", "GPT"])
    table = pd.concat([table, models], ignore_index=True)
    options = {"judges": ["gpt*", "rule"]} if by == "option" else {}
    if by == "column":
        table["kind"] = np.where(table["worker"].str.startswith("w"), "person", "llm")
    path = folder(table)
    whole = read(path, **options)
    sharded = read_shards(path, **options)
    assert whole.judge.sum() == 4
    assert counts(sharded, path) == counts(whole, path)
    write_folder(tmp_path / "fit", sharded_log.files(sharded))
    loaded = sharded_log.load(tmp_path / "fit")
    for found in sharded, loaded, *opened(loaded):
        assert_same_judges(found, whole)
    assert not any(len(shard.details.columns) or len(shard.inputs.columns) for shard in opened(loaded))


@pytest.mark.parametrize(
    "options",
    [
        {"question": ["label"]},
        {"answers": "several"},
        {"worker": "filename"},
        {"time": "row"},
        {"where": "row!=1"},
        {"where": "task=0", "classes": "bird,cat,dog"},
        {"bonus": "none"},
    ],
)
def test_options_that_need_memory(table, folder, options):
    with pytest.raises(NeedsMemory):
        read_shards(folder(table), **options)


@pytest.mark.parametrize(
    "shaped",
    [
        lambda table: [table.pivot(index="task", columns="worker", values="label")],
        lambda table: [table.groupby("task").agg(list)],
        lambda table: [table.assign(label=ROWS / 7)],
        lambda table: [table[:590], table[590:].rename(columns={"worker": "rater"})],
    ],
    ids=["wide", "nested", "ratings", "other names"],
)
def test_tables_that_need_memory(table, folder, shaped):
    path = folder(*shaped(table))
    assert len(read(path).task) == len(table)
    with pytest.raises(NeedsMemory):
        read_shards(path)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"judges": "gpt*"}, "matches no worker"),
        ({"classes": "bird,cat"}, "votes has"),
        ({"gold": {0: "fish"}}, "the gold in the gold frame"),
    ],
)
def test_a_mistake_is_no_reason_to_read_into_memory(table, folder, options, words):
    with pytest.raises(InputError, match=words) as raised:
        read_shards(folder(table), **options)
    assert not isinstance(raised.value, NeedsMemory)


def test_rows_are_counted_from_the_metadata(table, folder, monkeypatch):
    home = folder(table, table[:7], table[:0])
    for most, too_many in (607, False), (606, True):
        monkeypatch.setattr("bayescrowd.logs.sharded.reading.MAX_ROWS_IN_MEMORY", most)
        assert calls_for_shards(home) == too_many
    min(home.iterdir()).write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"0\.parquet"):
        calls_for_shards(home)


def test_a_read_in_memory_does_not_import_numba(samples):
    code = "import sys, bayescrowd as bc; bc.read(sys.argv[1]); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, samples / "long.csv"], check=True)

"""When a log is sharded, and what its folder holds. The common checks hold its results to those in memory."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal

import bayescrowd as bc
from bayescrowd.inference.posterior import sampling
from bayescrowd.logs import whole as whole_log
from bayescrowd.logs.sharded import partition, reading, settling

TASKS, CLASSES = 900, np.array(["bird", "cat", "dog"])


@pytest.fixture(autouse=True, scope="module")
def _small_shards():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partition, "ROWS_A_SHARD", 1000)
        yield


@pytest.fixture(scope="module")
def crowd():
    """Simulated votes in no order, with lone votes, a worker of one answer and an input; and the truth."""
    made = bc.models.Confusion(crowd_sd=0.01).simulate(tasks=TASKS, workers=30, classes=3, seed=3)
    log = made.log
    label = np.where(log.worker == 4, 0, log.label)
    table = pd.DataFrame({"task": log.task, "worker": log.workers[log.worker], "label": CLASSES[label]})
    table["input.system"] = np.where(log.task % 3, "new", "old")
    table = table[(table["task"] % 20 != 1) | ~table["task"].duplicated()]
    return table.sample(frac=1, random_state=0, ignore_index=True), CLASSES[made.truth]


def saved(table, folder, files=3):
    folder.mkdir(parents=True)
    for number in range(files):
        table[number::files].to_parquet(folder / f"{number}.parquet", row_group_size=700)
    return folder


@pytest.fixture(scope="module")
def folder(crowd, tmp_path_factory):
    return saved(crowd[0], tmp_path_factory.mktemp("sharded") / "votes")


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(reading, "MAX_ROWS_IN_MEMORY", 100)


@pytest.fixture(scope="module")
def both(folder):
    return tuple(bc.fit(log, engine="map", draws=25) for log in (bc.read(folder), bc.read_shards(folder)))


def test_only_size_or_a_cluster_calls_for_shards(folder, monkeypatch):
    assert not isinstance(bc.fit(folder, "confusion", "map", draws=10), bc.ShardedFit)
    monkeypatch.setattr(reading, "MAX_ROWS_IN_MEMORY", 100)
    assert isinstance(bc.fit(folder, "confusion", "map", draws=10), bc.ShardedFit)


def test_samples_of_a_large_log_have_the_same_tasks(folder, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_TASKS", 200)
    whole, sharded = (
        bc.fit(log, engine="map", draws=10) for log in (bc.read(folder), bc.read_shards(folder))
    )
    xr.testing.assert_allclose(
        *(fit.posterior["log_likelihood"].dataset for fit in (whole, sharded)), atol=1e-4
    )
    assert_frame_equal(*(bc.rewards.compute(fit).shares for fit in (whole, sharded)), atol=1e-6)


def test_what_needs_the_whole_log_gathers_it_unless_it_is_too_large(both, monkeypatch):
    whole, sharded = (bc.rewards.compute(fit, mechanism="dasgupta-ghosh").shares for fit in both)
    assert_frame_equal(sharded, whole)
    monkeypatch.setattr(whole_log, "MAX_GATHERED", 100)
    fit = bc.fit(both[1].sharded_log, engine="map", draws=10)
    assert bc.rewards.compute(fit, 10).total == 10
    with pytest.raises(bc.InputError, match="whole log in memory"):
        bc.processes.choose(fit)


def test_files_as_people_save_them_give_the_log_that_read_gives(crowd, tmp_path):
    table = crowd[0].rename(columns={"task": "Item ID", "worker": "annotator", "label": "answer"})
    folder = saved(table[:3000].astype({"annotator": "category"}), tmp_path / "votes" / "day=1").parent
    later = pd.concat([table[3000:], table[:7]]).astype({"Item ID": "str"}).reset_index(drop=True)
    later["Item ID"] += " "
    later.loc[:40, "answer"] = later["answer"].str.upper()
    later.loc[50:52, "answer"], later.loc[60, "answer"] = None, "NULL"
    later[later.columns[::-1]].to_parquet(folder / "later.parquet")
    table[:0].to_parquet(folder / "empty.parquet")
    (folder / "_SUCCESS").touch()
    for options in ({}, {"where": "answer!=dog", "missing": "DOG"}):
        whole, sharded = bc.read(folder, **options), bc.read_shards(folder, **options)
        assert sharded.classes == whole.classes
        assert_frame_equal(
            bc.logs.tidy(whole_log.WholeLog.of(sharded).in_memory).iloc[:, :3],
            bc.logs.tidy(whole).iloc[:, :3],
        )
    notes = " ".join(bc.read_shards(folder).notes)
    assert "7 repeats" in notes and "3 blank answers" in notes


def test_commands_work_from_its_folder(crowd, folder, cli, tmp_path, large):
    out = tmp_path / "fit"
    assert cli("fit", folder, "--out", out, "--draws", 10).status == 0
    labels = pd.read_parquet(out / "labels")
    assert len(labels) == TASKS and not (out / "labels.csv").exists()
    assert f"{TASKS} tasks are labelled" in (out / "report.html").read_text(encoding="utf-8")
    check = pd.read_csv(out / "check.csv")
    assert check["task"].nunique() == 100
    check.assign(gold=crowd[1][check["task"]]).to_csv(out / "check.csv", index=False)
    assert cli("fit", folder, "--gold", out / "check.csv", "--out", out, "--no-report").status == 0
    assert json.loads((out / "summary.json").read_text())["gold"]["tasks"] == 100
    assert [path.name for path in tmp_path.rglob(".shards-*")] == []

    out = Path(shutil.move(out, tmp_path / "moved"))
    for command, *more in (["reward", "--budget", "10"], ["estimate", "--by", "system"], ["roster"]):
        assert cli(command, out, *more, "--out", tmp_path / command, "--no-report").status == 0
    assert pd.read_csv(tmp_path / "reward" / "payouts.csv")["amount"].sum() == pytest.approx(10)
    assert set(pd.read_csv(tmp_path / "estimate" / "estimates.csv")["basis"]) == {"gold"}
    assert cli("check", out, "--size", 400, "--out", tmp_path / "more.csv").status == 0
    assert len(set(pd.read_csv(tmp_path / "more.csv")["task"]) - set(check["task"])) == 400
    assert cli("label", out, folder / "0.parquet", "--out", tmp_path / "new.csv").status == 0

    assert cli("process", "choose", out, "--out", tmp_path / "process", "--no-report").status == 0

    shutil.copy(out / "shards/00001/log/votes.parquet", out / "shards/00000/log/votes.parquet")
    assert "damaged" in cli("estimate", out, "--out", tmp_path / "no").err
    assert cli("fit", *folder.iterdir(), "--engine", "map", "--out", out, "--no-report").status == 0
    assert not list(out.glob("labels/*")) and not isinstance(bc.load(out), bc.ShardedFit)


def test_what_shards_cannot_read_is_read_into_memory(folder, cli, tmp_path, large):
    assert cli("fit", folder, "--answers", "several", "--out", tmp_path / "fit", "--no-report").status == 0
    assert bc.load(tmp_path / "fit").log.answers == "several"


@pytest.mark.parametrize(
    ("options", "named"),
    [(["--classes", "bird,cat"], "--missing"), (["--gold", "nowhere.csv"], "--gold nowhere.csv")],
)
def test_bad_options_are_refused_in_one_line(folder, cli, tmp_path, large, options, named):
    refused = cli("fit", folder, *options, "--out", tmp_path / "fit")
    assert refused.status == 1 and named in refused.err.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_gold_on_tasks_that_are_left_out_is_noted_and_too_much_gold_is_refused(crowd, folder, monkeypatch):
    gold = dict(enumerate(crowd[1][:6]))
    log = bc.read_shards(folder, gold=gold, where="input.system=old")
    assert whole_log.WholeLog.of(log).gold_tasks.tasks.tolist() == ["0", "3"]
    monkeypatch.setattr(settling, "MAX_GOLD_VOTES", 20)
    with pytest.raises(bc.InputError, match="fewer tasks"):
        bc.read_shards(folder, gold=gold)


def test_it_replaces_a_fit_in_memory(both, tmp_path):
    for fit in both:
        fit.save(tmp_path)
    assert not (tmp_path / "labels.csv").exists() and not list(tmp_path.glob("log/*"))
    assert_frame_equal(bc.load(tmp_path).workers, both[1].workers)


def test_stray_gold_and_damaged_files_are_refused(crowd, tmp_path):
    table = crowd[0]
    folder = saved(table, tmp_path / "b")
    with pytest.raises(bc.InputError, match="matches no task"):
        bc.read_shards(folder, gold={"other": "cat"})
    (folder / "1.parquet").write_bytes((folder / "1.parquet").read_bytes()[:-20])
    with pytest.raises(bc.InputError, match=r"1\.parquet"):
        bc.fit(folder)


def test_a_folder_with_other_exports_is_still_one_log_in_memory(crowd, tmp_path):
    folder = saved(crowd[0][:3000], tmp_path / "votes")
    crowd[0][3000:].to_csv(folder / "rest.csv", index=False)
    assert len(bc.fit(folder, "confusion", "map", draws=10).log.task) == len(crowd[0])


def test_a_cluster_gives_the_same_bits_as_one_thread(folder):
    distributed = pytest.importorskip("distributed")

    with bc.jobs.threads(1):
        alone = bc.fit(bc.read_shards(folder), "confusion", "map", draws=10)
        paid = bc.rewards.compute(alone, 10).payouts
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=2, **local) as here, bc.jobs.cluster(here.scheduler_address):
        spread = bc.fit(folder, "confusion", "map", draws=10)
        assert_frame_equal(bc.rewards.compute(spread, 10).payouts, paid, check_exact=True)
    assert isinstance(spread, bc.ShardedFit)
    assert_frame_equal(spread.labels, alone.labels, check_exact=True)
    assert_frame_equal(spread.workers, alone.workers, check_exact=True)

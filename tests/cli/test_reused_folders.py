"""Writing where something was written before: nothing is lost, and nothing stale passes for new."""

import json
from pathlib import Path

import pandas as pd
import pytest

from bayescrowd.logs.sharded import reading
from tests.crowds import coin, frame, simulate


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Two batches whose different tasks have the same ids, and a function that runs a command to its end."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["first.csv", "second.csv"]):
        frame(simulate([coin(0.85)] * 12, 120, 5, seed=seed).log).to_csv(name, index=False)

    def call(line):
        result = cli(*line.split())
        assert result.status == 0, result.err
        return " ".join(result.out.split())

    return call


def answer(count):
    review = pd.read_csv("out/review.csv", dtype=str, keep_default_na=False)
    review.loc[: count - 1, "gold"] = review["suggested"]
    review.to_csv("out/review.csv", index=False)


def answers(path):
    return pd.read_csv(path)["gold"].count()


def test_answers_stay_with_their_batch(run, caplog):
    run("fit first.csv --no-report --out out")
    answer(5)
    run("fit first.csv --no-report --out out")
    assert answers("out/review.csv") == 5
    assert "5 answers that this fit did not use" in caplog.text

    run("fit second.csv --no-report --out out")
    assert (answers("out/review.csv"), answers("out/review.old-1.csv")) == (0, 5)


def test_another_batchs_gold_draws_a_warning(run):
    run("fit first.csv --no-report --out out")
    pd.read_csv("out/labels.csv")[["task", "label"]].head(60).to_csv("gold.csv", index=False)
    assert "gold answers disagree" not in run("fit first.csv --gold gold.csv --no-report --out out")
    assert "gold answers disagree" in run("fit second.csv --gold gold.csv --no-report --out out")


def test_a_new_fit_sets_the_old_decisions_aside(run, caplog):
    run("analyze first.csv --budget 10 --no-report --out out")
    payouts = Path("out/payouts.csv").read_text()
    run("fit second.csv --no-report --out out")
    assert not any(Path("out", name).exists() for name in ("payouts.csv", "process.json"))
    assert Path("out/payouts.old-1.csv").read_text() == payouts
    assert "payouts.old-1.csv" in caplog.text


def test_a_table_replaces_only_one_of_its_kind(run):
    for text in "mine\n1\n", "yours\n2\n":
        Path("votes.csv").write_text(text)
        run("read first.csv --out votes.csv")
    run("read second.csv --out votes.csv")
    kept = [path.read_text() for path in sorted(Path().glob("votes.old-*"))]
    assert kept == ["mine\n1\n", "yours\n2\n"]


def test_votes_that_are_rewarded_again_are_counted(run):
    pd.read_csv("first.csv").head(300).to_csv("half.csv", index=False)
    run("fit half.csv --no-report --out earlier")
    run("fit first.csv --prior earlier --no-report --out out")
    assert "300 votes also came in the earlier batch" in run("reward out --budget 5 --out paid")
    assert "twice" not in run("reward earlier --budget 5 --out paid")


def test_rewards_say_that_rejected_work_was_left_out(run):
    votes = pd.read_csv("first.csv")
    votes.assign(status=["Rejected", *["Approved"] * (len(votes) - 1)]).to_csv("judged.csv", index=False)
    assert "Rejected work was left out" in run("reward judged.csv --budget 5 --no-report --out paid")
    assert "Rejected work" not in run("reward judged.csv --keep-rejected --budget 5 --no-report --out paid")


def test_a_slip_in_a_live_search_can_be_corrected(run, cli):
    run("process search start live --vote-cost 0.05 --budget 50")
    run("process search ask live")
    assert "past the budget" in run("process search tell live --trial 1 --loss 0.5 --cost 175")
    assert "Spent so far: 1.75" in run("process search tell live --trial 1 --loss 0.5 --cost 1.75 --correct")
    assert "Trial 2" in run("process search ask live")
    assert len(json.loads(Path("live/search.json").read_text())["trials"]) == 1
    untold = "process search tell live --trial 2 --loss 1 --cost 1 --correct"
    assert "none to correct" in cli(*untold.split()).err

    run("fit first.csv --no-report --out out")
    assert "holds a fit" in cli("process", "search", "start", "out").err


def listing(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*")}


@pytest.fixture
def too_large(run, monkeypatch):
    """A folder `votes` that has to be sharded."""
    monkeypatch.setattr(reading, "MAX_ROWS_IN_MEMORY", 100)
    Path("votes").mkdir()
    pd.read_csv("second.csv").to_parquet("votes/0.parquet")


@pytest.mark.parametrize("in_memory", ["fit first.csv --draws 10", "analyze first.csv --budget 10"])
def test_fits_in_memory_and_in_shards_leave_nothing_of_each_other(run, too_large, in_memory):
    lines = {"shards": "fit votes --draws 10", "memory": in_memory}
    fresh = {}
    for name, line in lines.items():
        run(f"{line} --no-report --out {name}")
        fresh[name] = listing(name)
    for folder, other in ("shards", "memory"), ("memory", "shards"):
        run(f"{lines[other]} --no-report --out {folder}")
        assert {name for name in listing(folder) if ".old-" not in name} == fresh[other]
    assert "labels.old-1.csv" in listing("memory")


def test_a_users_files_among_stale_shards_are_kept(run, too_large):
    run("fit votes --draws 10 --no-report --out out")
    Path("out/shards/notes.txt").write_text("mine")
    pd.read_parquet("out/labels").head(3).to_parquet("out/labels/part-00000.parquet")
    run("analyze first.csv --budget 10 --no-report --out out")
    assert (listing("out/shards"), listing("out/labels")) == ({"notes.txt"}, {"part-00000.old-1.parquet"})

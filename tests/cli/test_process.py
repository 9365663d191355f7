import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.files.storage import write_folder
from bayescrowd.processes import Contest, Escalate, Plan
from bayescrowd.processes.search import LiveSearch

SAMPLE = Path(__file__).parents[2] / "data" / "sample_batch.csv"
LIVE = "--classes", "yes,no", "--vote-cost", "0.05", "--error-cost", "2"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    bc.fit(bc.read(SAMPLE), engine="map").save(folder)
    return folder


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_choose_then_next(cli, fitted, tmp_path):
    assert (
        cli("process", "choose", fitted, "--error-cost", "2.50", "--fee", "20%", "--out", tmp_path).status
        == 0
    )
    assert summary(tmp_path)["costs"]["vote"] == pytest.approx(0.06)
    assert summary(tmp_path)["best"]["process"] == pd.read_csv(tmp_path / "processes.csv").process[0]
    assert "of the votes behind it are simulated" in (tmp_path / "report.html").read_text()

    votes = tmp_path / "votes.csv"
    votes.write_text(
        "task,worker,label\n007,stranger,positive\n" + "".join(f"b,w{n},positive\n" for n in range(20))
    )
    assert cli("process", "next", tmp_path, votes, "--out", tmp_path / "next.csv").status == 0
    decisions = pd.read_csv(tmp_path / "next.csv", dtype=str)
    assert list(decisions.columns[:4]) == ["task", "decision", "label", "confidence"]
    assert decisions.iloc[:, :3].to_numpy().tolist() == [
        ["007", "more", "positive"],
        ["b", "stop", "positive"],
    ]
    assert "being read" in cli("process", "next", tmp_path, votes, "--out", votes).err


def test_a_budget_is_chosen_for_and_kept_and_next_has_the_inputs(cli, fitted, tmp_path):
    space = tmp_path / "space.json"
    space.write_text('{"format": 1, "processes": [{"kind": "contest", "votes": [1, 3, 5]}]}')
    asked = "--budget", 20, "--tasks", 100, "--space", space, "--no-report"
    assert cli("process", "choose", fitted, *asked, "--out", tmp_path).status == 0
    assert summary(tmp_path)["total"]["cost"] == pytest.approx(15)
    votes, out = tmp_path / "votes.csv", tmp_path / "next.csv"
    votes.write_text("task,worker,label\n" + "".join(f"t{n},new,positive\n" for n in range(390)))
    inputs = tmp_path / "tasks.csv"
    inputs.write_text("task,text,ask,wanted\n" + "".join(f"t{n},=SUM({n}),why,7\n" for n in range(390)))
    said = cli("process", "next", tmp_path, votes, "--inputs", inputs, "--out", out).out
    decisions = pd.read_csv(out).set_index("task")
    assert decisions.wanted.sum() == 10
    assert "390 tasks short of votes" in said
    assert decisions.loc["t3", ["text", "input_ask", "input_wanted"]].tolist() == ["'=SUM(3)", "why", 7]
    assert cli("process", "next", tmp_path, votes, "--budget", 21, "--out", out).status == 0
    assert pd.read_csv(out).wanted.sum() == 30


def test_next_takes_gold_only_as_an_experts_answers(cli, fitted, tmp_path):
    fit = bc.load(fitted)
    expert = Escalate(most=0, expert_votes=5, looks=(0,), enough=(2,))
    step = "process", "next", tmp_path, SAMPLE, "--gold", SAMPLE.with_name("sample_truth.csv")
    write_folder(tmp_path, Plan(fit.log.classes, expert, fit.labeller).files())
    assert "Done: 300 of 300" in cli(*step, "--out", tmp_path / "next.csv").out
    write_folder(tmp_path, Plan(fit.log.classes, Contest(3), fit.labeller).files())
    assert "leave out --gold" in cli(*step, "--out", tmp_path / "next.csv").err


def test_without_an_error_cost_each_range_gets_a_process(cli, fitted, tmp_path):
    assert "--error-cost" in cli("process", "choose", fitted, "--out", tmp_path).out
    ranges = pd.DataFrame(summary(tmp_path)["ranges"])
    assert summary(tmp_path)["best"] is None
    assert list(ranges.best_from) == [0, *ranges.best_to[:-1]]
    assert ranges.votes.is_monotonic_increasing and ranges.accuracy.is_monotonic_increasing
    step = "process", "next", tmp_path, SAMPLE, "--out", tmp_path / "next.csv"
    assert "--error-cost" in cli(*step).err
    assert cli(*step, "--error-cost", 5).status == 0


def test_a_request_with_every_price(cli, tmp_path):
    prices = "--error-cost", 2, "--error-cost", "negative=8", "--judge-cost", "0.001", "--expert-cost", 1
    asked = "--judges", "*7", "--accuracy", "0.9", "--tasks", 5000, "--rounds", 3
    said = cli("process", "choose", SAMPLE, *prices, *asked, "--out", tmp_path)
    assert "the cost of 5,000 tasks" in " ".join(said.out.split())
    found = summary(tmp_path)
    assert found["costs"]["classes"]["negative"] == 8
    assert found["best"]["rounds"] <= 3 and found["best"]["accuracy"] >= 0.9
    assert found["total"]["cost"] == pytest.approx(5000 * found["best"]["cost"], rel=1e-3)
    assert cli("process", "next", tmp_path, SAMPLE, "--out", tmp_path / "next.csv").status == 0


def test_a_real_batch_of_three_votes_a_task(cli, real_data, tmp_path):
    logs = [real_data / "exports" / f"mturk-paraphrase-{part}.csv" for part in "ab"]
    assert cli("process", "choose", *logs, "--out", tmp_path).status == 0
    assert summary(tmp_path)["basis"]["scored"] == 276
    assert "only an estimate" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("strategy", ["bayes", "model"])
def test_a_simulated_search_keeps_its_budget_and_leaves_a_process_to_run(cli, fitted, tmp_path, strategy):
    options = "--error-cost", 2.5, "--strategy", strategy, "--tasks", 20, "--budget", 60
    assert cli("process", "search", "run", fitted, *options, "--out", tmp_path).status == 0
    assert pd.read_csv(tmp_path / "trials.csv").cost.sum() == pytest.approx(summary(tmp_path)["spent"])
    assert 0 < summary(tmp_path)["spent"] <= 60
    assert cli("process", "next", tmp_path, SAMPLE, "--out", tmp_path / "next.csv").status == 0


def test_a_live_search_on_votes(cli, tmp_path):
    folder, votes, rng = tmp_path / "search", tmp_path / "votes.csv", np.random.default_rng(0)
    assert cli("process", "search", "start", folder, *LIVE, "--strategy", "model").status == 0
    bought = 0
    for trial in 1, 2, 3:
        assert f"Trial {trial}: " in cli("process", "search", "ask", folder).out
        rows, wanted = [], {f"t{trial}-{task}": 1 for task in range(5)}
        while tasks := [task for task, count in wanted.items() for _ in range(count)]:
            rows += [
                (t, f"w{len(rows) + n}", "yes" if rng.random() < 0.7 else "no", "yes")
                for n, t in enumerate(tasks)
            ]
            pd.DataFrame(rows, columns=["task", "worker", "label", "gold"]).to_csv(votes, index=False)
            assert cli("process", "next", folder / "trial", votes, "--out", tmp_path / "next.csv").status == 0
            wanted = dict(pd.read_csv(tmp_path / "next.csv")[["task", "wanted"]].to_numpy())
            told = cli("process", "search", "tell", folder, votes, "--trial", trial)
            assert ("is not over" in told.err) if any(wanted.values()) else told.status == 0
        bought += len(rows)
    assert cli("process", "search", "best", folder).status == 0
    assert (summary(folder)["trials"], summary(folder)["spent"]) == (3, pytest.approx(0.05 * bought))
    assert bought > 15


def test_a_trial_is_asked_and_told_once(cli, tmp_path):
    tell = "process", "search", "tell", tmp_path, "--loss", 3, "--cost", 1, "--trial"
    assert cli("process", "search", "start", tmp_path, "--budget", 1).status == 0
    assert "already holds a search" in cli("process", "search", "start", tmp_path).err
    assert "no trial has been told" in cli("process", "search", "best", tmp_path).err
    assert "`ask` for one first" in cli(*tell, 1).err
    assert cli("process", "search", "ask", tmp_path).out == cli("process", "search", "ask", tmp_path).out
    assert "number 1, not 2" in cli(*tell, 2).err
    assert cli(*tell, 1).status == 0
    assert "told already" in cli(*tell, 1).err
    assert "over: the budget" in cli("process", "search", "ask", tmp_path).out
    assert cli("process", "search", "best", tmp_path).status == 0


def test_a_search_killed_while_it_writes_goes_on_as_if_it_had_not_been(cli, tmp_path):
    killed = (
        "import os, pathlib, sys; from bayescrowd.cli import run\n"
        "pathlib.Path.replace = lambda *_: os._exit(9)\n"
        "run(sys.argv[1:])"
    )
    asked = []
    for folder in tmp_path / "whole", tmp_path / "killed":
        cli("process", "search", "start", folder, *LIVE)
        for trial in "1", "2", "3":
            cli("process", "search", "ask", folder)
            tell = "process", "search", "tell", str(folder), "--trial", trial, "--loss", trial, "--cost", "1"
            if folder.name == "killed" and trial == "2":
                assert subprocess.run([sys.executable, "-c", killed, *tell]).returncode == 9
            assert cli(*tell).status == 0
        live = LiveSearch.open(folder).ask()
        asked.append((live.search.trials, live.process))
    assert asked[0] == asked[1]


@pytest.mark.parametrize("command", [["choose"], ["search", "run"]])
def test_a_fit_is_not_written_over(cli, fitted, command):
    assert "would be lost" in cli("process", *command, SAMPLE, "--error-cost", 2, "--out", fitted).err
    assert not (fitted / "process.json").exists()

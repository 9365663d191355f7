import base64
import json
import re
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import pytest

import bayescrowd as bc
from tests.crowds import coin, frame, simulate


def test_the_sample_fills_every_section(cli, project, tmp_path):
    terms = ["--budget", 20, "--error-cost", 2, "--value-high", 0.15, "--bonus-cost", 0.05]
    assert cli("analyze", project / "data" / "sample_batch.csv", *terms, "--out", tmp_path).status == 0
    truth = pd.read_csv(project / "data" / "sample_truth.csv")["gold"]
    assert (pd.read_csv(tmp_path / "labels.csv")["label"] == truth).mean() > 0.87  # majority vote: 0.86
    assert pd.read_csv(tmp_path / "payouts.csv", dtype=str)["amount"].map(Decimal).sum() == 20
    schedule = json.loads((tmp_path / "bonus" / "schedule.json").read_text())
    assert {node["bonus"] for node in schedule["nodes"]} == {0, 1}
    assert json.loads((tmp_path / "process.json").read_text())["process"]
    report = (tmp_path / "report.html").read_text()
    assert re.findall("<h2>(.*)</h2>", report) == [
        *("What to do next", "Labels", "Classes", "Workers", "Rewards", "Bonuses", "What a bonus does"),
        *("Next batch", "Agreement", "For a paper", "How this was worked out"),
    ]
    assert not re.search(r'(src|href)="(?!data:|#)', report)

    # No amount is assumed, and nothing of the earlier run passes for part of this one.
    again = cli("analyze", project / "data" / "sample_batch.csv", "--out", tmp_path)
    assert "--budget" in again.out
    assert "--value-high" in again.out
    assert not (tmp_path / "payouts.csv").exists()
    assert not (tmp_path / "bonus" / "schedule.json").exists()
    assert len(bc.load(tmp_path).labels) == 300


def test_text_from_the_log_stays_text(cli, tmp_path):
    table = frame(simulate([coin(0.9)] * 5, 60, 3).log)
    table = table.replace({"c0": "<script>alert(1)</script>", "c1": "=SUM(A1) $x^$", "w0": "@<img src=x>"})
    table.to_csv(tmp_path / "votes.csv", index=False)
    assert cli("analyze", tmp_path / "votes.csv", "--budget", 5, "--out", tmp_path / "out").status == 0
    report = (tmp_path / "out" / "report.html").read_text()
    pictures = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]*)', report)]
    assert "&lt;script&gt;" in report
    assert not any("<script" in text or "<img src=x" in text for text in [report, *pictures])
    for name in ("labels.csv", "workers.csv", "review.csv", "payouts.csv"):
        assert not pd.read_csv(tmp_path / "out" / name, dtype=str).stack().str.match("[=@]").any()


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", [], "empty"),
        ("task,label\n1,a\n2,b\n", [], "worker"),
        ("task,worker,label\n1,A,a\n2,A,a\n", [], "class"),
        ("task,worker,label\n1,A,a\n2,A,b\n", ["--budget", "ten"], "budget"),
        ("task,worker,label\n1,A,a\n2,A,b\n", ["--error-cost", "x"], "cost"),
        ("task,worker,label\n1,A,a\n2,A,b\n", ["--value-high", "1"], "--bonus-cost"),
        ("task,worker,label\n1,A,a\n2,A,b\n", ["--model", "best"], "no model"),
        ("task,worker,label\n1,A,a\n2,A,b\n", ["--seed", "-1"], "seed"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, tmp_path, text, options, cause):
    (tmp_path / "votes.csv").write_text(text)
    result = cli("analyze", tmp_path / "votes.csv", *options, "--out", tmp_path / "out")
    assert result.status != 0
    assert result.err.splitlines()[-1].startswith("error: ")
    assert cause in result.err.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["votes.csv"]


@pytest.mark.parametrize("rows", ["1,A,a\n2,A,b\n", "1,A,a\n1,B,b\n", "1,A,a\n1,B,a\n1,C,b\n2,A,b\n2,B,b\n"])
def test_the_smallest_logs_get_a_report_and_no_pay(cli, tmp_path, rows):
    (tmp_path / "votes.csv").write_text("task,worker,label\n" + rows)
    assert cli("analyze", tmp_path / "votes.csv", "--budget", 5, "--out", tmp_path / "out").status == 0
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["rewards"]["total"] == "0.00"


def test_results_never_replace_a_file_that_was_read(cli, tmp_path):
    frame(simulate([coin(0.9)] * 5, 20, 3).log).to_csv(tmp_path / "labels.csv", index=False)
    before = (tmp_path / "labels.csv").read_text()
    assert "being read" in cli("fit", tmp_path / "labels.csv", "--out", tmp_path).err
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.stat().st_size} == {
        "labels.csv": before
    }


def test_a_table_is_not_written_under_a_spreadsheets_name(cli, sample_fit, project, tmp_path):
    sample_fit.save(tmp_path / "fit")
    command = ["label", tmp_path / "fit", project / "data" / "sample_batch.csv", "--out"]
    assert "labels.csv" in cli(*command, tmp_path / "labels.xlsx").err
    assert cli(*command, tmp_path / "labels.csv").status == 0
    assert (tmp_path / "labels.csv").read_text() == (tmp_path / "fit" / "labels.csv").read_text()


def test_two_real_downloads_need_no_options(cli, real_data, tmp_path):
    files = [real_data / "exports" / f"mturk-paraphrase-{part}.csv" for part in "ab"]
    assert cli("analyze", *files, "--budget", 10, "--out", tmp_path).status == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["votes"], summary["workers"], summary["tasks"]) == (828, 38, 276)
    assert summary["rewards"]["total"] == "10.00"
    assert len(summary["process"]["ranges"]) > 1


def loaded_by(code):
    script = (
        f"import sys\nfrom bayescrowd.cli import run, _COMMANDS\n{code}\nprint(*sys.modules, file=sys.stderr)"
    )
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stderr.split()
    )


def test_help_loads_no_numerical_library():
    loaded = loaded_by("run(['--help'])\nfor name in _COMMANDS: run([name, '--help'])")
    assert not loaded & {"numpy", "pandas", "scipy", "numba", "matplotlib"}


def test_the_default_path_never_loads_pymc(project, tmp_path):
    command = ["analyze", str(project / "data" / "sample_batch.csv"), "--no-report", "--out", str(tmp_path)]
    assert not loaded_by(f"assert run({command}) == 0") & {"pymc", "pytensor"}

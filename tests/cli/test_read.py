import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from bayescrowd.files.storage import write_folder
from bayescrowd.files.tables import read_table
from bayescrowd.logs import store
from bayescrowd.processes import Contest, Plan

SAMPLES = Path(__file__).parents[2] / "data" / "formats"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(*rows, name="log.csv"):
    Path(name).write_text("\n".join(rows))
    return name


def test_read_writes_the_tidy_table_and_says_what_it_took(cli):
    result = cli("read", SAMPLES / "toloka.tsv", "--out", "votes.csv")
    assert "the worker is 'ASSIGNMENT:worker_id'" in result.out
    assert "48 votes by 4 workers on 12 tasks" in result.out
    assert Path("votes.csv").read_text().startswith("task,worker,label,gold,time,seconds,status,")
    assert cli("read", "votes.csv", "--out", "again.csv").status == 0
    assert Path("again.csv").read_bytes() == Path("votes.csv").read_bytes()


def test_each_choice_is_a_command_that_works(cli):
    arguments = ["read", str(SAMPLES / "mturk_questions.csv"), "--out", "my votes.csv", "--keep-rejected"]
    typed = subprocess.run([sys.executable, "-m", "bayescrowd", *arguments], capture_output=True, text=True)
    for message, out in (typed.stderr, "my votes.csv"), (cli(*arguments).err, "votes.csv"):
        commands = [shlex.split(line) for line in message.splitlines() if line.startswith("  bayescrowd")]
        assert [command[-1] for command in commands] == ["Answer.animal*", "Answer.check"]
        assert not Path(out).exists()
        for command in commands:
            assert "--keep-rejected" in command
            assert cli(*command[1:]).status == 0
        assert Path(out).exists()


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([], [], "it is empty"),
        (["task,worker,label"], [], "no rows"),
        (["task,label", "1,a", "2,b"], [], "no worker column"),
        (["task,who,label", "1,x,a", "2,x,b"], [], "no worker column"),
        (["worker,label", "1,a", "2,b"], [], "no task column"),
        (["task,worker,confidence", "1,a,3", "1,b,4"], [], "no column of labels"),
        (["1,a,x", "1,b,y", "1,c,y"], [], "no task and worker columns"),
        (["task,worker,label", "1,a,", "2,b,"], [], "no votes"),
        (["task,worker,label", "1,a,x", "2,b,X"], [], "more than one class"),
        (["task,worker,label", "1,a,x", "2,b,y"], ["--gold", SAMPLES / "gold.csv"], "matches no task"),
        (["task,worker,label", "1,a,x"], ["--label", "pet"], "no label column 'pet'"),
        (["task,worker,label", "1,a,x"], ["--worker", "who"], "no worker column 'who'"),
        (
            ["task,worker,label", "1,a,x"],
            ["--task", "label", "--label", "label"],
            "both the label and the task",
        ),
        (["task,worker,label", "1,a,x"], ["--sides", "x"], "left, right and perhaps a tie"),
        (["task,worker,label", "1,a,x"], ["--sides", "x,y"], "name them with `--items`"),
        (["task,worker,label", "1,a,x"], ["--items", "p,q"], "no items column 'p'"),
        (["task,worker,label", "1,a,x"], ["--items", "p,q", "--answers", "ratings"], "cannot go with"),
        (["task,worker,label", "1,a,x"], ["--answers", "pairs", "--classes", "x,y"], "cannot go with"),
        (["task,worker,label", "1,a,x"], ["--reading", "log.csv"], "is not a reading"),
        (["task,worker,label", "1,a,x"], ["--classes", "x"], "from 2 to"),
        (["task,worker,label", "1,a,x"], ["--control", "label"], "right answer"),
        (["task,worker,label", "1,a,x"], ["missing.csv"], "cannot read missing.csv"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(cli, rows, options, cause):
    result = cli("read", save(*rows), *options, "--out", "results/votes.csv")
    assert result.status == 1
    assert cause in result.err
    assert result.err.count("\n") == 1
    assert not Path("results").exists()


def test_read_does_not_write_over_its_source(cli):
    name = save("task,worker,label,note", "1,a,x,keep me", "1,b,y,")
    assert cli("read", name, "--out", name).status == 1
    assert "note" in read_table(name)


def fitted(cli, *arguments):
    assert cli("fit", *arguments, "--out", "fit").status == 0
    return read_table("fit/labels.csv").set_index("task")


def test_a_tie_is_even_and_marked_in_any_order_of_rows(cli):
    rows = [f"{label}{task},{worker},{label}" for label in "xy" for task in range(5) for worker in "ab"]
    rows += ["tied,a,x", "tied,b,y"]
    labels = fitted(cli, save("task,worker,label", *rows))
    assert labels.loc["tied", "p_x"] == labels.loc["tied", "p_y"] == "0.5"
    assert labels.index[labels["flag"] == "tie"].tolist() == ["tied"]
    assert fitted(cli, save("task,worker,label", *reversed(rows))).equals(labels)


def test_unseen_classes_keep_their_columns_and_some_doubt(cli):
    labels = fitted(cli, save("task,worker,label", "1,v,a", "1,w,a", "2,v,a"), "--classes", "a,b,c")
    assert list(labels.filter(like="p_")) == ["p_a", "p_b", "p_c"]
    assert (labels["confidence"].astype(float) < 1).all()


def test_formulas_and_markup_stay_text_and_the_review_reads_back(cli):
    names = ["=SUM(A1)", "<script>alert(1)</script>"]
    name = save("task,worker,label", *(f"{task},{each},{each}" for task in names for each in names))
    assert sorted(fitted(cli, name).index) == sorted(names)
    assert names[1] not in Path("fit/report.html").read_text()
    for path in Path("fit").glob("*.csv"):
        assert not any(
            cell.startswith("=") for line in path.read_text().splitlines() for cell in line.split(",")
        )
    review = read_table("fit/review.csv")
    review.loc[review["task"] == names[0], "gold"] = names[0]
    review.to_csv("review.csv", index=False)
    assert "gold for 1 of 2 tasks" in cli("read", name, "--gold", "review.csv", "--out", "votes.csv").out


def test_a_closed_pipe_stops_nothing():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "bayescrowd", "read", SAMPLES / "long.csv", "--out", "votes.csv"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (ended.returncode, "pipe" in ended.stderr.lower()) == (0, False)
    assert len(read_table("votes.csv")) == 48


def test_later_commands_read_as_the_fit_did(cli):
    batch = SAMPLES / "mturk_radio.csv"
    assert (
        cli("fit", batch, "--label", "animal", "--engine", "map", "--no-report", "--out", "fit").status == 0
    )
    plan = Plan(("bird", "cat", "dog"), Contest(5), None)
    write_folder("process", plan.files() | store.files(store.load("fit")))
    for command in (
        ["label", "fit", batch, "--out", "new.csv"],
        ["process", "next", "process", batch, "--out", "next.csv"],
        ["fit", batch, "--prior", "fit", "--engine", "map", "--no-report", "--out", "second"],
        ["roster", batch, "--reading", "fit/reading.json", "--no-report", "--out", "roster"],
    ):
        result = cli(*command)
        assert (result.status, "--label animal" in result.out) == (0, True), result.err
    assert Path("roster/reading.json").read_text() == Path("fit/reading.json").read_text()
    assert "Found the columns anew" in cli("label", "fit", SAMPLES / "long.csv", "--out", "new.csv").out
    assert (
        "several different questions"
        in cli("label", "fit", batch, "--reading", "none", "--out", "new.csv").err
    )
    assert "cannot add" in cli("label", "fit", batch, "--classes", "cat,owl", "--out", "new.csv").err


def test_an_argilla_folder_is_fitted(cli):
    for folder in "hub/.argilla", "hub/data":
        Path(folder).mkdir(parents=True)
    Path("hub/.argilla/settings.json").write_text('{"questions": []}')
    pd.read_json(SAMPLES / "argilla.json")[["id", "fields", "responses"]].to_parquet(
        "hub/data/train-0.parquet"
    )
    assert len(fitted(cli, "hub", "--engine", "map", "--no-report")) == 12

"""Tables of tasks, and the inputs that serve as content."""

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc

VOTES = pd.DataFrame({"task": [1, 1, 2, 2], "worker": list("abab"), "label": ["x", "y", "y", "y"]})
TASKS = pd.DataFrame({"task": [3, 2, 1], "text": ["three", "two", "one"], "size": ["3", "n/a", "1,5"]})


def test_a_table_gives_inputs_and_tasks_without_votes():
    log = bc.read(VOTES, inputs=TASKS, gold={3: "x"})
    assert log.typed("task", log.tasks).tolist() == [1, 2, 3]
    assert log.inputs["text"].tolist() == ["one", "two", "three"]
    assert log.task_votes.tolist() == [2, 2, 0]
    assert log.gold.tolist() == [-1, -1, 0]
    assert log.content.empty


def test_a_task_that_the_table_lacks_keeps_its_own_inputs():
    log = bc.read(VOTES.assign(text=["own", "own", "old", "old"]), inputs=TASKS[:2], content=["text", "size"])
    assert log.content["text"].tolist() == ["own", "two", "three"]
    assert log.content["size"].tolist() == pytest.approx([np.nan, np.nan, 3], nan_ok=True)


def test_a_pattern_passes_over_the_right_answers():
    log = bc.read(VOTES, inputs=TASKS.assign(label="x", truth="y"), content="*")
    assert list(log.content) == ["text", "size"]


def test_lists_are_numbers_and_many_numbers_are_not_shown(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 30))
    TASKS.assign(embedding=list(values)).to_parquet(tmp_path / "tasks.parquet")
    log = bc.read(VOTES, inputs=tmp_path / "tasks.parquet", content="embedding")
    assert log.content.to_numpy() == pytest.approx(values[::-1], rel=1e-6)
    assert list(log.inputs) == ["text", "size"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"content": np.array([[1.0], [2.0]])}, [1, 2]),
        ({"content": np.array([3.0, 2.0, 1.0]), "inputs": TASKS}, [1, 2, 3]),
        ({"content": pd.DataFrame({"x": [3.0, 2.0, 1.0]}), "inputs": TASKS}, [1, 2, 3]),
        ({"content": pd.DataFrame({"x": [2.0, 1.0, 3.0]}, [2, 1, 3])}, [1, 2, 3]),
        ({"content": pd.DataFrame({"task": [2, 1], "x": [2.0, 1.0]})}, [1, 2]),
    ],
)
def test_arrays_and_frames_find_their_tasks(options, expected):
    assert bc.read(VOTES, **options).content.iloc[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": TASKS, "content": "txt"}, "no input of the tasks: theirs are 'text'"),
        ({"content": "text"}, "they have no inputs"),
        ({"inputs": TASKS.drop(columns="task")}, "no task column"),
        ({"inputs": TASKS.assign(task=["a", "b", "c"])}, "matches no task"),
        ({"inputs": TASKS.assign(task=[1, 1, 2])}, "several rows that differ"),
        ({"inputs": TASKS.assign(x=["[1]", "[1, 2]", ""]), "content": "x"}, "as many in each"),
        ({"content": np.ones((5, 2))}, "5 rows, and needs one for each of 2 tasks"),
    ],
)
def test_a_slip_is_named(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.read(VOTES, **options)


def test_pairs_take_no_content(project):
    with pytest.raises(bc.InputError, match="these answers are pairs"):
        bc.read(project / "data" / "sample_pairs.csv", content="left")

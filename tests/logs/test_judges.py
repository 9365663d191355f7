"""Judges, the weights of gold, and the types of a frame's ids."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.files.storage import write_file, write_folder
from bayescrowd.logs import store, tidy

VOTES = pd.DataFrame(
    [
        *[(task, worker, task % 2) for task in range(4) for worker in ("ann", "GPT-3.5", "gpt-4o/p2", "phi")],
        (0, "phi", 1),
        (0, "phi", 1),
        (1, "ann", 1),
    ],
    columns=["task", "worker", "label"],
)


def panel(log):
    return [list(each) for each in (log.workers, log.judge, log.family, log.source, log.check)]


def test_judges_have_families_and_samples():
    log = bc.read(VOTES, judges=["gpt*", "phi"])
    assert panel(log)[:4] == [
        ["GPT-3.5", "ann", "gpt-4o/p2", "phi", "phi#2", "phi#3"],
        [True, False, True, True, True, True],
        [0, -1, 0, 1, 1, 1],
        [0, 1, 2, 3, 3, 3],
    ]
    assert list(log.label[log.task == 0]) == [0, 0, 0, 0, 1, 1]
    assert len(log.task) == 18


def test_a_pattern_must_match():
    with pytest.raises(bc.InputError, match="claude"):
        bc.read(VOTES, judges="claude*")


def test_columns_give_kind_and_family():
    kind = np.where(VOTES["worker"] == "ann", "human", "LLM")
    log = bc.read(VOTES.assign(kind=kind, family=VOTES["worker"].map({"phi": "a", "GPT-3.5": "a"})))
    assert list(log.family) == [0, -1, 1, 0, 0, 0]


def test_a_kind_of_task_marks_nobody():
    log = bc.read(VOTES.assign(kind=np.where(VOTES["task"] == 0, "model", "toy")))
    assert not log.judge.any()
    assert list(log.inputs) == ["kind"]


def test_predictions_are_kept_on_request(tmp_path):
    def result(label):
        return [{"from_name": "pet", "type": "choices", "value": {"choices": [label]}}]

    tasks = [
        {
            "id": task,
            "data": {"text": f"t{task}"},
            "annotations": [{"completed_by": 1, "result": result(label)}],
            "predictions": [{"model_version": model, "result": result("cat")} for model in ("v1", "old")],
        }
        for task, label in enumerate(["cat", "dog"])
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    assert len(bc.read(tmp_path / "export.json").task) == 2
    log = bc.read(tmp_path / "export.json", judges="v*")
    assert (list(log.workers), list(log.judge)) == (["1", "v1"], [False, True])
    assert any("2 model predictions" in note for note in log.notes)


REVIEW = pd.DataFrame({"task": [0, 1], "gold": [0, 1], "suggested": 0, "confidence": 0.5})
CHECK = pd.DataFrame(
    {"task": [1, 2, 3], "gold": ["1", "0", ""], "sampling_weight": [0.5, 7, 7], "label": "x"}
)


@pytest.mark.parametrize(
    ("gold", "check"),
    [
        ({2: 0}, [0, 0, 1, 0]),
        (REVIEW, [0, 0, 0, 0]),
        ([REVIEW, CHECK], [0, 0.5, 7, 0]),
        (CHECK.assign(selection=["review", "random", "random"]), [0, 0, 7, 0]),
    ],
)
def test_only_a_sample_has_weight(gold, check):
    assert list(bc.read(VOTES, gold=gold).check) == check


def test_weights_follow_the_gold():
    log = bc.read(VOTES, gold=[REVIEW, CHECK])
    assert list(log.keep_tasks(np.arange(4) > 1).check) == [7, 0]
    assert list(log.keep_gold(np.arange(4) < 2).check) == [0, 0.5, 0, 0]
    assert list(replace(log, gold=np.array([-1, -1, -1, 0])).check) == [0, 0, 0, 1]


def test_all_of_it_is_stored_and_written(tmp_path):
    log = bc.read(VOTES, gold=[REVIEW, CHECK], judges=["gpt*", "phi"])
    log = replace(log, family=np.array([0, -1, 1, 2, 2, 2]))
    for name, content in {**store.files(log), "votes.csv": tidy(log)}.items():
        write_file(tmp_path / name, content)
    assert panel(store.load(tmp_path)) == panel(bc.read(tmp_path / "votes.csv")) == panel(log)


@pytest.mark.parametrize("dtype", ["int64", "Int16", "float64", "category", "object", "datetime64[s]"])
def test_names_go_back_to_the_frames_type(dtype):
    frame = VOTES.astype({"task": dtype, "label": bool})
    log = bc.read(frame)
    assert len(frame.merge(pd.DataFrame({"task": log.typed("task", log.tasks)}))) == len(frame)
    assert list(log.typed("label", log.classes)) == [False, True]
    assert list(log.typed("worker", ["ann"])) == ["ann"]


def test_a_class_without_votes_is_typed_too():
    log = bc.read(VOTES, classes=[0, 1, 2])
    assert list(log.typed("label", log.classes)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([2**62 + 1, -3], "int64"),
        ([2**63 + 1, 0], "uint64"),
        ([7, 8], "Int32"),
        ([7, 8], "int64[pyarrow]"),
        ([7, 8], "category"),
        ([0.1, 2.0], "float32"),
        ([0.1, 2.0], "float64"),
        ([True, False], "bool"),
        (["007", "7.5"], "str"),
    ],
)
def test_a_stored_log_keeps_a_frames_types(tmp_path, values, dtype):
    log = bc.read(pd.DataFrame(dict.fromkeys(["task", "worker", "label"], values)).astype(dtype))
    write_folder(tmp_path, store.files(log))
    again = store.load(tmp_path)
    for role, names in ("task", log.tasks), ("worker", log.workers), ("label", log.classes):
        pd.testing.assert_index_equal(again.typed(role, names), log.typed(role, names), exact=True)


def test_only_the_star_is_special_in_a_pattern():
    names = [r"runs\Eval (a.1)", r"runs\Eval (ax1)", "ann"]
    votes = pd.DataFrame({"task": [1, 1, 2], "worker": names, "label": ["x", "y", "x"]})
    log = bc.read(votes, judges=r"*\Eval (a.1)")
    assert log.workers[log.judge].tolist() == names[:1]

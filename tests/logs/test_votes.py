"""What counts as a vote, whatever the format."""

import numpy as np
import pandas as pd
import pytest

from bayescrowd.logs import ChoiceError, read
from bayescrowd.logs.reading.columns.labels import MOST_CLASSES
from bayescrowd.messages.errors import InputError

HEAD = "task,worker,label"


def frame(labels, votes_a_task=5):
    rows = np.arange(len(labels))
    return pd.DataFrame({"task": rows // votes_a_task, "worker": rows % votes_a_task, "label": labels})


def test_ids_stay_text(saved):
    log = read(saved(HEAD, "1234567890123456789,007,a", "1234567890123456788,7,b", "10,7,a", "9,7,a"))
    assert list(log.workers) == ["7", "007"]
    assert list(log.tasks) == ["9", "10", "1234567890123456788", "1234567890123456789"]


def test_long_ids_survive_frames_parquet_and_json(tmp_path):
    table = pd.DataFrame({"task": pd.array([2**62, 2**62 + 1, None]), "worker": 1, "label": [0, 1, 1]})
    table.to_parquet(tmp_path / "a")
    table.to_json(tmp_path / "b", orient="records", lines=True)
    for source in table, tmp_path / "a", tmp_path / "b":
        assert list(read(source).tasks) == [str(2**62), str(2**62 + 1)]


def test_ids_that_were_rounded_are_refused(saved):
    for source in saved(HEAD, "1,1.23457E+18,a", "2,7,b"), frame([0, 1]).assign(worker=[2.0**62, 7]):
        with pytest.raises(InputError, match="rounded"):
            read(source)


def test_words_for_nothing_are_labels_if_the_classes_list_them(saved):
    names = ["NA", "None", "task", "worker", "nan", "null"]
    log = read(saved(HEAD, *(f"t,w{place},{name}" for place, name in enumerate(names))), classes=names)
    assert log.label.tolist() == list(range(6))


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (["Yes", "yes", " yes", "YES."], "yes"),
        (["1", '"""1"""', "1.0", "1e0", '"1,0"'], "1"),
        (["2.0"], "2"),
        (["caf\u00e9", "cafe\u0301"], "caf\u00e9"),
        (["don't know", "don\u2019t\u00a0know", "don't know"], "don't know"),
    ],
)
def test_spellings_are_one_class_in_votes_and_gold(saved, gold, written, name):
    rows = [f"t{place},w,{text}" for place, text in enumerate(written)]
    log = read(saved(HEAD, *rows, "u,w,zzz"), gold=saved("task,gold", *(f"u,{text}" for text in written)))
    assert log.classes == (name, "zzz")
    assert gold(log) == {"u": name}


def test_mixed_types_in_a_frame_are_one_class():
    log = read(frame([1, "1", 1.0, 0, None, np.nan]), gold={0: 1.0})
    assert (log.classes, log.label.tolist(), log.gold.tolist()) == (("0", "1"), [1, 1, 1, 0], [1])


def test_numbered_classes_are_in_numeric_order():
    assert read(frame([10, 2, -1, 0.5])).classes == ("-1", "0.5", "2", "10")


def test_blanks_are_no_votes_and_a_blank_task_is_reported(saved, votes):
    log = read(saved(HEAD, "t1,a,x", "t1,b, ", "t2,a,", "t2,b,", "t3,c,y", ",c,y"))
    assert votes(log) == {("t1", "a"): "x", ("t3", "c"): "y"}
    assert list(log.workers) == ["a", "c"]
    notes = " ".join(log.notes)
    assert "3 blank answers" in notes
    assert "1 answer without a task" in notes
    assert "1 task with no votes, only blank or left-out answers: 't2'" in notes


def test_repeats_count_once(saved, votes):
    log = read(saved(HEAD, *["t,a,x"] * 3, "t,b,y", "t,c,y", "t,d,x", "t,d,z"))
    assert votes(log) == {("t", "a"): "x", ("t", "b"): "y", ("t", "c"): "y"}
    assert log.classes == ("x", "y")
    assert "2 repeats" in " ".join(log.notes)
    assert "2 answers where a worker repeated a task and disagreed" in " ".join(log.notes)


def test_the_earliest_repeat_counts(saved, votes):
    rows = [
        "t,a,x,2024-01-02",
        "t,a,y,2024-01-01",
        "t,a,x,",
        "t,b,x,2024-01-01",
        "t,b,y,2024-01-01",
        "t,c,x,",
    ]
    assert votes(read(saved(HEAD + ",time", *rows))) == {("t", "a"): "y", ("t", "c"): "x"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("task_name", ["{}", "t{}", "tâche-numéro{}", "a-long-name-for-the-task-{}"])
def test_messy_votes_match_a_plain_tally_in_any_order(votes, assert_same, seed, task_name):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "task": [task_name.format(task) for task in rng.integers(40, size=400)],
            "worker": rng.choice(list("abcdefgh"), 400),
            "label": rng.choice(["x", "y", "z", ""], 400),
            "time": rng.integers(3, size=400),
            "seconds": rng.random(400),
            "status": rng.choice(["approved", "submitted", "rejected"], 400),
        }
    )
    given = {}
    for row in table[(table.label != "") & (table.status != "rejected")].itertuples():
        given.setdefault((row.task, row.worker), {}).setdefault(row.time, set()).add(row.label)
    first = {pair: labels[min(labels)] for pair, labels in given.items()}
    log = read(table)
    assert votes(log) == {pair: labels.pop() for pair, labels in first.items() if len(labels) == 1}
    assert list(log.tasks) == sorted(log.tasks, key=int if task_name == "{}" else str)
    assert (np.diff(log.task * len(log.workers) + log.worker) > 0).all()
    assert_same(read(table.sample(frac=1, random_state=seed)), log)
    assert_same(read([table[200:], table, table[:200]]), log)


def test_given_classes_keep_their_order_and_take_any_spelling(saved):
    log = read(saved(HEAD, "t,a,1.0"), classes=("Yes", "1", "no, never"))
    assert (log.classes, log.label.tolist()) == (("Yes", "1", "no, never"), [1])
    assert read(saved(HEAD, "t,a,yes"), classes='"no, never", Yes').label.tolist() == [1]
    assert read(saved(HEAD, "t,a,a", "t,b,A"), classes="A,a").label.tolist() == [1, 0]


def test_a_label_outside_the_given_classes_is_refused(saved):
    with pytest.raises(InputError, match="1 vote for 'maybe', but the classes are 'yes', 'no'"):
        read(saved(HEAD, "t,a,maybe", "t,b,yes"), classes="yes,no")


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        ([f"I think it is {number}" for number in range(8)], "free text"),
        ([f"word{number}" for number in np.random.default_rng(0).zipf(1.5, 1000)], "free text"),
        ([f"word{number}" for number in range(20_000)], "free text"),
        (np.random.default_rng(0).random(10), "slider"),
        (np.random.default_rng(0).random(20_000), "slider"),
        (np.repeat([f"c{number}" for number in range(MOST_CLASSES + 1)], 5), "limit"),
        (["a|b", "a", "b"], "several choices"),
        ([["a", "b"], ["a"]], "several choices"),
    ],
)
def test_answers_that_are_no_classes_are_refused(labels, reason):
    with pytest.raises(InputError, match=reason):
        read(frame(labels), answers="classes" if reason in ("slider", "several choices") else None)


def test_many_numbered_classes_are_no_slider():
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(6000) < 0.7, np.repeat(np.arange(120), 50), rng.integers(120, size=6000))
    assert len(read(frame(labels)).classes) == 120


@pytest.mark.parametrize(
    "head", ["ITEM,Annotator,Answer", "question_id,Rater ID,RESPONSE", "Task,participant,label"]
)
def test_usual_names_work_in_any_case(saved, votes, head):
    assert votes(read(saved(head, "t,a,x", "t,b,y"))) == {("t", "a"): "x", ("t", "b"): "y"}


def test_a_compound_key_keeps_its_parts_apart(saved):
    log = read(saved("a,b,who,what", "x|y,z,w,1", "x,y|z,w,2"), task=["a", "b"], worker="who", label="what")
    assert len(log.tasks) == 2


@pytest.mark.parametrize(
    ("lines", "choice"),
    [
        (["item,question,worker,label", "1,a,w,x", "1,b,w,y"], ["--task", "item", "--task", "question"]),
        (["item,worker,label,answer", "1,v,x,x", "1,w,x,y"], ["--label", "answer"]),
        (["item,rater,participant,label", "1,a,p,x", "2,a,q,y"], ["--worker", "participant"]),
    ],
)
def test_two_readings_of_a_long_table_are_a_question(saved, lines, choice):
    with pytest.raises(ChoiceError) as raised:
        read(saved(*lines))
    assert choice in raised.value.choices


def test_columns_that_describe_the_task_are_its_inputs(saved):
    log = read(saved(HEAD + ",text,browser,votes", "t,a,x,hi,p,2", "t,b,y,hi,q,2", "u,a,y,yo,p,1"))
    assert log.inputs.to_dict("list") == {"text": ["hi", "yo"], "input_votes": ["2", "1"]}


def test_one_file_for_each_worker(tmp_path, votes):
    for name, label in ("ann", "x"), ("bob", "y"):
        (tmp_path / f"{name}.csv").write_text(f"item,label\n1,{label}\n")
    assert votes(read(tmp_path.iterdir(), worker="filename")) == {("1", "ann"): "x", ("1", "bob"): "y"}


def test_frames_of_any_kind(assert_same):
    table = frame([0, 1, 1, 0, 1, 1], 3)
    before, log = table.copy(), read(table)
    kinds = [table.astype(kind) for kind in ("category", "str", "string", object, float, "Int64", "uint8")]
    for other in *kinds, table.set_index("task"), table.set_index(["task", "worker"]), table[::-1]:
        assert_same(read(other), log)
    pd.testing.assert_frame_equal(table, before)
    assert all(codes.flags.writeable for codes in (log.task, log.worker, log.label))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Sun May 17 14:13:22 PDT 2020", "Tue Apr 11 13:49:40 CEST 2017", "2020-05-17 21:13:22"),
        ("2020-05-17T14:13:22+02:00", "2020-05-17 10:00:00", "2020-05-17 12:13:22"),
        ("2020-05-17T14:13:22Z", "2020-05-17T14:13:23.5Z", "2020-05-17 14:13:22"),
        ("2020/05/17 2:13:22 PM GMT+2", "2020/05/17 2:13:23 PM GMT+2", "2020-05-17 12:13:22"),
        ("5/6/2020 14:13", "5/17/2020 14:13", "2020-05-06 14:13"),
        ("5/6/2020 14:13", "17/6/2020 14:13", "2020-06-05 14:13"),
        ("05.06.2020 14:13", "06.06.2020", "2020-06-05 14:13"),
        ("43968.5", "43969", "2020-05-17 12:00"),
        ("1589724802", "NA", "2020-05-17 14:13:22"),
        ("1589724802000", "", "2020-05-17 14:13:22"),
        ("14:13:22", "9:05", "1970-01-01 14:13:22"),
    ],
)
def test_times(saved, first, second, expected):
    log = read(saved(HEAD + ",time", f"t,a,x,{first}", f"t,b,y,{second}"))
    assert log.details["time"][0] == pd.Timestamp(expected, tz="UTC")


@pytest.mark.parametrize(
    ("second", "cause"), [("2/1/2020", "day or with the month"), ("soon", "row 2.*'soon'")]
)
def test_doubtful_times_are_refused_and_can_be_ignored(saved, second, cause):
    path = saved(HEAD + ",time", "t,a,x,1/2/2020", f"t,b,y,{second}")
    with pytest.raises(InputError, match=cause):
        read(path)
    assert read(path, time="none").details.empty


def test_logs_with_no_class_in_common_are_not_merged(saved):
    def batch(*classes):
        return saved(
            "task,worker,label", *(f"{classes[0]}{n // 2},w{n % 2},{classes[n % 2]}" for n in range(30))
        )

    words, digits = batch("yes", "no"), batch("1", "0")
    with pytest.raises(InputError, match="no class in common"):
        read([words, digits])
    assert len(read([words, digits], classes="yes,no,1,0").task) == 60
    assert read([words, batch("maybe", "No")]).classes[0] == "maybe"

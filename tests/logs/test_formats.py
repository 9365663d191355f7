"""Each platform's export and each layout of a table."""

import json
import runpy

import pandas as pd
import pytest

from bayescrowd.files.storage import write_file, write_folder
from bayescrowd.logs import ChoiceError, read, store, tidy
from bayescrowd.messages.errors import InputError

# Each sample with its options, and how many of its tasks have gold and are controls.
SAMPLES = [
    ("long.csv", {}, 0, 0),
    ("wide.csv", {}, 0, 0),
    ("survey.csv", {}, 0, 0),
    ("mturk_questions.csv", {"label": "Answer.animal*"}, 0, 0),
    ("mturk_radio.csv", {"label": "Answer.animal"}, 0, 0),
    ("mturk_json.csv", {}, 0, 0),
    ("mturk_tools.tsv", {}, 0, 0),
    ("toloka.tsv", {}, 3, 3),
    ("appen.csv", {}, 3, 3),
    ("label_studio.json", {}, 3, 0),
    ("label_studio.csv", {}, 0, 0),
    ("google_form.csv", {}, 0, 0),
    ("prolific.csv", {}, 0, 0),
    ("prolific.json", {}, 0, 0),
    ("sagemaker.json", {}, 0, 0),
    ("zooniverse.csv", {}, 0, 0),
    ("prodigy.jsonl", {}, 0, 0),
    ("argilla.json", {}, 0, 0),
    ("doccano", {}, 0, 0),
    ("potato", {}, 0, 0),
    ("judges", {"worker": "filename", "label": "judgments.decision", "gold": "label"}, 12, 0),
    ("nested.jsonl", {}, 0, 0),
    ("mapping.json", {}, 0, 0),
    ("matrix.csv", {"task": "row"}, 0, 0),
]


@pytest.mark.parametrize(("name", "options", "golden", "planted"), SAMPLES)
def test_every_sample_holds_the_same_votes(samples, assert_same, name, options, golden, planted):
    log = read(samples / name, **options)
    expected = pd.read_csv(samples / "long.csv")["answer"]
    assert [log.classes[label] for label in log.label] == expected.tolist()
    assert (len(log.tasks), len(log.workers), log.has_gold.sum(), log.control.sum()) == (
        12,
        4,
        golden,
        planted,
    )
    assert_same(read([samples / name] * 2, **options), log)


@pytest.mark.parametrize(("name", "options"), [sample[:2] for sample in SAMPLES])
def test_a_log_survives_its_tidy_table_and_its_store(samples, assert_same, tmp_path, name, options):
    log = read(samples / name, **options)
    for path in tmp_path / "votes.csv", tmp_path / "votes.parquet":
        write_file(path, tidy(log))
        assert_same(read(path), log)
    write_folder(tmp_path, store.files(log))
    assert_same(store.load(tmp_path), log)
    assert store.load(tmp_path).notes == log.notes
    again = read(samples / name, reading=tmp_path)
    assert_same(again, log)
    assert again.reading == store.load(tmp_path).reading == log.reading


def test_options_survive_the_tidy_table(saved, assert_same, tmp_path):
    path = saved("task,worker,label,status", "=SUM(A1),'-1,@a,Rejected", "<script>,-1,'=b,Approved")
    log = read(path, keep_rejected=True, classes=["z", "@a", "=b"], gold={"<script>": "z"})
    write_file(tmp_path / "votes.csv", tidy(log))
    assert_same(read(tmp_path / "votes.csv"), log)
    assert "\n'=SUM(A1)," in (tmp_path / "votes.csv").read_text()


def test_a_stored_log_of_another_version_is_refused(samples, tmp_path):
    files = store.files(read(samples / "long.csv"))
    write_folder(tmp_path, files | {"log/log.json": {"format": 3}})
    with pytest.raises(InputError, match="format 3"):
        store.load(tmp_path)
    write_folder(tmp_path, files | {"log/votes.parquet": "cut short"})
    with pytest.raises(InputError, match="damaged"):
        store.load(tmp_path)


def test_the_samples_are_what_their_script_writes(samples, tmp_path):
    runpy.run_path(samples.parent / "make_formats.py")["main"](tmp_path)
    written, kept = (
        {path.relative_to(folder): path.read_text() for path in folder.rglob("*.*")}
        for folder in (tmp_path, samples)
    )
    assert written == kept


class TestMTurk:
    HEAD = "HITId,AssignmentId,WorkerId,AssignmentStatus,"

    def test_short_rows_empty_fields_gold_and_bonus(self, saved, votes, gold):
        head = self.HEAD + "Input.text,Input.gold,Input.bonus,Answer.pet,Answer.comments,Approve,Reject"
        rows = [
            "H1,1,a,Approved,hi,cat,0.05,cat,{}",
            "H1,2,b,Approved,hi,cat,0.05,{},nice",
            "H2,3,a,Submitted,yo,{},0,dog,",
        ]
        log = read(saved(head, *rows))
        assert votes(log) == {("H1", "a"): "cat", ("H2", "a"): "dog"}
        assert (gold(log), log.control.any()) == ({"H1": "cat"}, False)
        assert log.details["bonus"].tolist() == [0.05, 0]
        assert list(log.inputs) == ["text"]
        assert all(name in " ".join(log.notes) for name in ("'Input.gold'", "'Input.bonus'"))

    def test_a_later_download_settles_the_status(self, saved, votes):
        early = saved(self.HEAD + "Answer.x", "H,1,a,Submitted,p", "H,2,b,Rejected,q", "H,3,c,Submitted,p")
        late = saved(self.HEAD + "Answer.x", "H,1,a,Rejected,p", "H,2,b,Approved,q", "H,3,c,Approved,p")
        for files in [early, late], [late, early]:
            assert votes(read(files)) == {("H", "b"): "q", ("H", "c"): "p"}
        assert len(read([early, late], keep_rejected=True).task) == 3

    def test_work_marked_for_rejection_is_rejected(self, saved):
        rows = ["H,1,a,Submitted,p,,spam", "H,2,b,Submitted,q,x,", "H,3,c,Submitted,p"]
        assert list(read(saved(self.HEAD + "Answer.x,Approve,Reject", *rows)).workers) == ["b", "c"]

    def test_a_republished_hit_joins_by_its_input(self, saved):
        path = saved(self.HEAD + "Input.url,Answer.x", "H1,1,a,Approved,u,p", "H2,2,b,Approved,u,q")
        assert "task='Input.url'" in " ".join(read(path).notes)
        assert list(read(path, task="Input.url").tasks) == ["u"]

    @pytest.mark.parametrize("inputs", ["Input.url0,Input.url1", "Input.url_1,Input.url_2"])
    @pytest.mark.parametrize("answers", ["Answer.q0,Answer.q1", "Answer.q1,Answer.q2"])
    def test_questions_pair_with_inputs_from_0_or_1(self, saved, votes, inputs, answers):
        head = f"HITId,WorkerId,Reward,WorkTimeInSeconds,{inputs},{answers}"
        path = saved(head, "H1,a,$0.10,30,u,v,x,y", "H1,b,$0.10,10,u,v,,y", "H2,a,$0.10,8,w,,x,")
        log = read(path)
        assert log.inputs["url"].tolist() == ["u", "v", "w"]
        assert log.details.to_dict("list") == {"seconds": [15, 15, 5, 8], "pay": [0.05, 0.05, 0.05, 0.1]}
        assert "Left out 1 blank answer." in log.notes
        by_url = read(path, task=inputs.split(",")[0][:-1] + "*")
        assert votes(by_url) == {("u", "a"): "x", ("v", "a"): "y", ("v", "b"): "y", ("w", "a"): "x"}

    def test_gold_for_each_question_but_not_one_for_all(self, saved, gold):
        head = "HITId,WorkerId,Answer.q1,Answer.q2,"
        assert gold(read(saved(head + "Input.gold_2", "H,a,x,y,x"))) == {"H|2": "x"}
        assert gold(read(saved(head + "Input.k1,Input.k2", "H,a,x,y,y,"), gold="Input.k*")) == {"H|1": "y"}
        assert gold(read(saved(head + "Input.gold", "H,a,x,y,x"))) == {}

    def test_control_questions(self, samples, gold, assert_same, tmp_path):
        log = read(samples / "mturk_questions.csv", control="Answer.check=Cat")
        assert set(gold(log).items()) == {(task, "cat") for task in log.tasks if task.endswith("|check")}
        assert (log.control == log.has_gold).all()
        assert (len(log.tasks), log.control.sum()) == (16, 4)
        assert log.details["pay"].sum() == pytest.approx(16 * 0.06)
        write_file(tmp_path / "votes.csv", tidy(log))
        assert_same(read(tmp_path / "votes.csv"), log)

    def test_a_control_among_the_questions_with_its_answer_in_a_column(self, saved, gold):
        path = saved("HITId,WorkerId,Input.key,Answer.q1,Answer.q2,Answer.q3", "H,a,y,x,y,y")
        log = read(path, label="q*", control={"q3": "Input.key"})
        assert (list(log.tasks), gold(log)) == (["H|1", "H|2", "H|q3"], {"H|q3": "y"})

    def test_ids_in_names_can_be_the_whole_task(self, saved):
        path = saved(
            "hitid,workerid,Answer.ab_x,Answer.cd_x,Answer.ef_x", "H1,a,p,,", "H2,b,q,,", "H2,c,,p,q"
        )
        assert list(read(path, task="*").tasks) == ["ab", "cd", "ef"]

    def test_numbered_radio_groups_in_json(self, saved, votes):
        answers = json.dumps([{"q1": {"yes": True, "no": False}, "q2": {"yes": False, "no": True}}])
        path = saved("HITId,WorkerId,Answer.taskAnswers", 'H,a,"' + answers.replace('"', '""') + '"', "H,b,")
        assert votes(read(path)) == {("H|1", "a"): "yes", ("H|2", "a"): "no"}

    def test_radio_buttons_with_their_own_names(self, saved, votes):
        path = saved(
            "HITId,WorkerId,Answer.cat.on,Answer.dog.on",
            "H,a,TRUE,FALSE",
            "H,b,false,true",
            "H,c,false,false",
        )
        assert votes(read(path)) == {("H", "a"): "cat", ("H", "b"): "dog"}

    def test_a_pattern_passes_over_the_boxes_that_go_with_its_sliders(self, saved, votes):
        head = "HITId,WorkerId,Answer.s1,Answer.s1_odd.on,Answer.s2,Answer.s2_odd.on"
        log = read(saved(head, "H,a,70,true,20,true"), label="Answer.s*", answers="ratings")
        assert votes(log) == {("H|1", "a"): "70", ("H|2", "a"): "20"}
        assert "Took no votes from 'Answer.s1_odd.on'" in " ".join(log.notes)

    def test_boxes_for_each_item(self, saved, votes):
        head = "HITId,WorkerId,Answer.q1.red,Answer.q1.soft,Answer.q2.red,Answer.q2.soft"
        log = read(saved(head, "H,a,true,true,false,true", "H,b,true,false,false,false"))
        assert votes(log) == {
            ("H|1", "a"): "red|soft",
            ("H|2", "a"): "soft",
            ("H|1", "b"): "red",
            ("H|2", "b"): "",
        }

    def test_a_missing_worker_column_is_named_first(self, saved):
        with pytest.raises(InputError, match="no worker column 'WorkerId'"):
            read(saved("HITId,Answer.pet,Answer.mood", "H,cat,sad", "H,dog,glad"))

    def test_numbered_columns_with_unlike_answers_are_different_questions(self, saved):
        rows = [f"H{row},a,{'yes' if row % 2 else 'no'},{row % 3}" for row in range(6)]
        with pytest.raises(ChoiceError) as raised:
            read(saved("HITId,WorkerId,Answer.Q1,Answer.Q2", *rows))
        assert raised.value.choices == [["--label", "Answer.Q1"], ["--label", "Answer.Q2"]]

    def test_batches_of_different_questions_are_not_mixed(self, saved):
        with pytest.raises(ChoiceError):
            read(
                [
                    saved(f"HITId,WorkerId,Answer.{name}", f"{name},a,x", f"{name},b,y")
                    for name in ("pet", "mood")
                ]
            )


def test_toloka_divides_a_page_among_its_tasks(samples):
    details = read(samples / "toloka.tsv").details
    assert (set(details["seconds"]), set(details["pay"].round(9))) == ({10}, {0.02})


def test_toloka_without_task_ids_goes_by_the_inputs(saved):
    assert list(read(saved("INPUT:a\tOUTPUT:x\tASSIGNMENT:worker_id", "u\t1\tw", "v\t0\tw")).tasks) == [
        "u",
        "v",
    ]


def test_appen_leaves_out_tainted_work_and_loose_gold(saved, votes, gold):
    head = "_unit_id,_golden,_tainted,_worker_id,pet,pet_gold"
    rows = ["1,true,false,a,x,x", "1,true,true,b,y,x", '2,true,false,a,y,"x\ny"', "3,false,false,a,y,x"]
    log = read(saved(head, *rows))
    assert votes(log) == {("1", "a"): "x", ("2", "a"): "y", ("3", "a"): "y"}
    assert gold(log) == {"1": "x"}
    kept = read(saved(head, *rows), keep_rejected=True)
    assert kept.workers[kept.worker[kept.rejected]].tolist() == ["b"]


class TestLabelStudio:
    def export(self, saved, *values):
        annotations = [
            {
                "completed_by": {"id": at, "email": f"{at}@example.org"},
                "result": [{"from_name": "a", "value": value}],
            }
            for at, value in enumerate(values)
        ]
        tasks = [{"id": 1, "data": {}, "annotations": annotations}, {"id": 2, "data": {}, "annotations": []}]
        return saved(json.dumps(tasks, indent=1))

    def test_ratings_and_a_task_that_nobody_did(self, saved, votes):
        log = read(self.export(saved, {"rating": 4}, {"rating": 5}))
        assert votes(log) == {("1", "0@example.org"): "4", ("1", "1@example.org"): "5"}
        assert "1 task with no votes" in " ".join(log.notes)

    @pytest.mark.parametrize("value", [{"choices": ["a", "b"]}, {"x": 1, "y": 2, "rectanglelabels": ["a"]}])
    def test_several_choices_and_shapes_are_refused(self, saved, value):
        with pytest.raises(InputError, match="several choices or a shape"):
            read(self.export(saved, value, {"choices": ["a"]}))

    def test_a_flat_export_with_flags(self, saved, votes, gold):
        head = "id,annotator,annotation_id,was_cancelled,ground_truth,stars"
        rows = [
            '1,a,1,false,false,"[{""rating"": 3}]"',
            "1,b,2,true,false,5",
            "1,c,3,false,true,4",
            "1,d,4,,,4",
        ]
        log = read(saved(head, *rows))
        assert (votes(log), gold(log)) == ({("1", "a"): "3", ("1", "d"): "4"}, {"1": "4"})


class TestWide:
    def test_workers_beside_text_gold_and_a_majority(self, saved, votes, gold):
        rows = [f"{row},some text {row},{'xy'[row % 2]},,x,x,x" for row in range(10)]
        log = read(saved("item,text,ann,bob,cy,majority,gold", *rows, "blank,words,,,,,"))
        assert (list(log.workers), len(votes(log)), len(gold(log))) == (["ann", "cy"], 20, 10)
        assert "text" in log.inputs
        assert "'blank'" in " ".join(log.notes)

    def test_given_classes_mark_columns_that_share_no_answer_yet(self, saved, votes):
        log = read(saved("item,ann,bob,topic", "t,x,y,pets"), classes="x,y")
        assert votes(log) == {("t", "ann"): "x", ("t", "bob"): "y"}

    def test_a_pivoted_frame(self, samples, assert_same):
        table = pd.read_csv(samples / "long.csv")
        assert_same(read(table.pivot(index="item", columns="rater", values="answer")), read(table))
        assert_same(read(table.pivot(index="rater", columns="item", values="answer")), read(table))

    def test_rows_that_may_be_tasks_or_workers_are_a_question(self, saved, votes):
        path = saved(",p,q", "m,x,y", "n,y,y")
        with pytest.raises(ChoiceError) as raised:
            read(path)
        assert raised.value.choices == [["--task", "column 1"], ["--worker", "column 1"]]
        assert votes(read(path, task="column 1"))["m", "q"] == "y"
        assert votes(read(path, worker="column 1"))["p", "n"] == "y"

    def test_a_survey_with_an_attention_check(self, saved, gold):
        path = saved(
            "What is your Prolific ID?,age,Q1,Q2,Q3,attentive", "a,31,yes,no,no,yes", "b,45,no,no,,yes"
        )
        with pytest.raises(ChoiceError) as raised:
            read(path)
        assert ["--label", "Q*"] in raised.value.choices
        assert list(read(path, label="Q*").tasks) == ["Q1", "Q2", "Q3"]
        assert gold(read(path, control="attentive=yes")) == {"attentive": "yes"}

    def test_survey_previews_are_no_votes(self, saved):
        rows = ["Response ID,Channel,Which?,Which?", "R1,preview,x,x", "R2,anonymous,x,y"]
        assert list(read(saved("ResponseId,DistributionChannel,Q1,Q2", *rows)).workers) == ["R2"]

    def test_pairs_of_worker_and_label(self, saved, votes):
        path = saved("item,who1,says1,who2,says2", "t,a,x,b,y", "u,b,x,,")
        expected = {("t", "a"): "x", ("t", "b"): "y", ("u", "b"): "x"}
        assert votes(read(path, worker="who*", label="says*")) == expected

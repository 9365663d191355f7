"""The forms that platforms' exports take, beyond the one in each sample."""

import json

import pandas as pd
import pytest

from bayescrowd.logs import read
from bayescrowd.messages.errors import InputError


def counts(log):
    return len(log.task), len(log.workers), len(log.tasks)


@pytest.fixture
def records(samples):
    def load(name):
        text = (samples / name).read_text()
        return json.loads(text) if name.endswith(".json") else list(map(json.loads, text.splitlines()))

    return load


class TestStudioProjects:
    @pytest.fixture
    def export(self, put, crowd):
        """Saves some workers' votes as a project's export, in full or flat."""

        def save(name, people, first_id=1, photo="{}", day=1):
            tasks, rows = {}, []
            for (task, worker), label in crowd.items():
                if worker in people:
                    number = first_id + int(task[-2:])
                    shared = {"created_at": f"2024-05-0{day}T10:00:{task[-2:]}Z", "lead_time": 2}
                    own = number * 10 + int(worker[-1])
                    result = [{"from_name": "pet", "value": {"choices": [label]}}]
                    data = {"photo": photo.format(task)}
                    entry = tasks.setdefault(task, {"id": number, "data": data, "annotations": []})
                    entry["annotations"].append(
                        {"id": own, "completed_by": people[worker], "result": result} | shared
                    )
                    rows.append(
                        {"id": number, "annotation_id": own, "annotator": people[worker], "pet": label}
                        | data
                        | shared
                    )
            return put(name, pd.DataFrame(rows) if name.endswith(".csv") else list(tasks.values()))

        return save

    @pytest.mark.parametrize("ending", ["json", "csv"])
    def test_a_project_for_each_person(self, export, tmp_path, ending):
        for at in 1, 2, 3:
            export(f"{at}.{ending}", {f"SIM{at}": at}, 100 * at, f"/data/upload/{at}/0000000{at}-{{}}.jpg")
        assert counts(read(tmp_path)) == (36, 3, 12)

    @pytest.mark.parametrize("ending", ["json", "csv"])
    def test_an_install_for_each_person(self, export, tmp_path, offered, ending):
        for at in 1, 2:
            export(f"{at}.{ending}", {f"SIM{at}": 1}, day=at)
        assert offered(tmp_path) == [{"worker": "filename"}]
        assert counts(read(tmp_path, worker="filename")) == (24, 2, 12)

    @pytest.mark.parametrize("ending", ["json", "csv"])
    def test_two_servers_with_equal_ids(self, export, tmp_path, offered, ending):
        export(f"a.{ending}", {"SIM1": 1, "SIM4": 2})
        export(f"b.{ending}", {"SIM1": 3, "SIM4": 4}, photo="other {}", day=2)
        assert counts(read(tmp_path)) == (48, 4, 24)
        export(f"b.{ending}", {"SIM1": 1, "SIM4": 2}, photo="other {}", day=2)
        assert [counts(read(tmp_path, **each)) for each in offered(tmp_path)] == [(48, 4, 24), (48, 2, 24)]

    def test_data_that_was_edited_between_exports(self, export, tmp_path):
        export("a.json", {"SIM1": 1, "SIM2": 2})
        export("b.json", {"SIM1": 1, "SIM2": 2}, photo="moved/{}")
        assert counts(read(tmp_path)) == (24, 2, 12)

    def test_one_person_by_number_and_by_email(self, export, tmp_path):
        export("a.json", {"SIM1": 1, "SIM4": 2})
        export("b.csv", {"SIM1": "ann@example.org", "SIM4": "bob@example.org"})
        log = read(tmp_path)
        assert (len(log.task), list(log.workers)) == (24, ["ann@example.org", "bob@example.org"])

    def test_a_file_for_each_annotation(self, records, put, tmp_path, gold):
        for task in records("label_studio.json")[:4]:
            for place, each in enumerate(task.pop("annotations")):
                put(f"{task['id']}-{place}.json", each | {"task": task})
        log = read(tmp_path)
        assert (counts(log), gold(log)) == ((16, 4, 4), {"1": "bird", "2": "cat", "3": "dog"})

    def test_a_task_imported_once_for_each_person(self, records, put, offered):
        tasks = [
            task | {"annotations": [task["annotations"][at]], "id": 9 * task["id"] + at}
            for task in records("label_studio.json")
            for at in range(4)
        ]
        assert offered(put("a", tasks)) == [{"task": ["data.photo"]}]
        assert len(read(put("a", tasks), task="id").tasks) == 48

    def test_a_flat_taxonomy_beside_a_field_named_task(self, samples):
        table = pd.read_csv(samples / "label_studio.csv").assign(task="pets")
        table["animal"] = [json.dumps([{"taxonomy": [["Animal", name]]}]) for name in table["animal"]]
        log = read(table)
        assert (counts(log), log.classes[0]) == ((48, 4, 12), "Animal > bird")

    def test_a_minimal_export_on_which_all_agree(self, put):
        rows = [
            {
                "set": "pets",
                "id": row // 2,
                "pet": ["cat", "dog"][row // 2 % 2],
                "annotator": row % 2,
                "annotation_id": row,
            }
            for row in range(50)
        ]
        log = read(put("a", rows))
        assert (counts(log), log.classes) == ((50, 2, 25), ("cat", "dog"))

    def test_ground_truth_is_said_to_be_no_vote(self, samples):
        assert "marks imported annotations" in " ".join(read(samples / "label_studio.json").notes)

    def test_a_flat_export_without_answers(self, samples):
        with pytest.raises(InputError, match="no answers"):
            read(pd.read_csv(samples / "label_studio.csv").drop(columns="animal"))


class TestSurveys:
    def survey(self, saved, *rows):
        ids = ",".join(['"{""ImportId"":""x"",""timeZone"":""America/Denver""}"'] * 7)
        texts = "End,Type,Response ID,Your Prolific ID,Pet?,Pet?,What is your gender?"
        return saved(
            "EndDate,Status,ResponseId,Q1,Q2,Q3,Q4",
            texts,
            ids,
            *(f"2024-01-02 10:00:00,{row}" for row in rows),
        )

    def test_spam_zones_typed_ids_and_personal_questions(self, saved):
        rows = [
            "0,R1,ann,1,2,1",
            "8,R2,bot,1,1,1",
            "Spam,R3,bot,1,1,2",
            "0,R4,,2,2,2",
            "0,R5,{{%PROLIFIC_PID%}},1,2,1",
        ]
        log = read(self.survey(saved, *rows))
        assert (list(log.workers), list(log.tasks)) == (["R4", "R5", "ann"], ["Q2", "Q3"])
        assert log.details["time"][0] == pd.Timestamp("2024-01-02 17:00", tz="UTC")

    def test_arms_with_the_same_questions(self, saved, offered):
        path = saved("worker,A_Q1,A_Q2,B_Q1,B_Q2", "a,x,y,,", "b,,,x,y")
        reading = {"label": ["A_Q*", "B_Q*"], "task": "*"}
        assert reading in offered(path)
        assert counts(read(path, **reading)) == (4, 2, 2)

    def test_a_question_for_all_among_tasks_for_some(self, saved, offered):
        answers = ["1,2,,", ",,2,1", "2,2,,", ",,1,2"]
        rows = [f"w{row},{row % 2 + 1},{answers[row % 4]}" for row in range(8)]
        assert offered(saved("worker,list,p,q,r,s", *rows))[0] == {"ignore": ["list"]}

    def test_a_form_that_was_downloaded_twice(self, samples, put):
        early = put("early.csv", pd.read_csv(samples / "google_form.csv")[:3])
        assert counts(read([early, samples / "google_form.csv"])) == (48, 4, 12)


def test_prolific_asks_which_question(samples, offered):
    table = pd.read_csv(samples / "prolific.csv")
    both = pd.concat([table, table.assign(Question="Which is nearest?")])
    assert [len(read(both, **each).tasks) for each in offered(both)] == [12, 12, 24]


def test_prolific_demographics_are_refused(saved):
    path = saved("Submission id,Participant id,Status,Time taken,Completion code,A,B", "1,a,APPROVED,9,C,x,y")
    with pytest.raises(InputError, match="holds no votes"):
        read(path)


def test_prodigy_buttons(put, records):
    lines = records("prodigy.jsonl")
    lines[0]["answer"], lines[1]["answer"] = "ignore", "reject"
    assert len(read(put("choice", lines)).task) == 46
    binary = [
        {name: value for name, value in line.items() if name != "accept"} | {"_view_id": "classification"}
        for line in lines
    ]
    log = read(put("binary", binary))
    assert (len(log.task), log.classes) == (47, ("accept", "reject"))
    spans = [line | {"_view_id": "ner_manual", "spans": [{"start": 0, "end": 3}]} for line in binary]
    with pytest.raises(InputError, match="span"):
        read(put("spans", spans))


def test_argilla_flat_and_old(put, records, crowd, votes, tmp_path):
    flat, old = [], []
    for record in records("argilla.json"):
        given = [each | {"status": "submitted"} for each in record["responses"]["animal"]]
        given.append({"value": "cat", "user_id": "late", "status": "draft"})
        parts = {"": "value", ".users": "user_id", ".status": "status"}
        flat.append(
            {"id": record["id"]}
            | {f"pet.responses{end}": [each[name] for each in given] for end, name in parts.items()}
        )
        old.append({"external_id": record["id"], "pet": given, "pet-suggestion": "dog"})
    for rows in flat, old:
        pd.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
        for path in put("a", rows), put("b", pd.DataFrame(rows)), tmp_path / "a.parquet":
            assert votes(read(path)) == crowd


def test_sagemaker_worker_responses(put, records, tmp_path):
    for task in records("sagemaker.json"):
        answers = [
            {
                "workerId": each["workerId"],
                "answerContent": json.loads(each["annotationData"]["content"]),
                "timeSpentInSeconds": 4,
            }
            for each in task["annotations"]
        ]
        put(
            f"job/annotations/worker-response/iteration-1/{task['datasetObjectId']}/now.json",
            {"answers": answers},
        )
    put(
        "job/manifests/output/output.manifest",
        {"source-ref": "a", "pet": 0, "pet-metadata": {"class-name": "cat"}},
    )
    consolidation = "job/annotations/consolidated-annotation/consolidation"
    put(f"{consolidation}-request/iteration-1/now.json", records("sagemaker.json"))
    put(
        f"{consolidation}-response/iteration-1/now.json",
        [{"datasetObjectId": "0", "consolidatedAnnotation": {}}],
    )
    put("job/annotation-tool/data.json", {"document-version": "2018-11-28", "labels": [{"label": "cat"}]})
    log = read(tmp_path)
    assert (counts(log), set(log.details["seconds"])) == ((48, 4, 12), {4})


def test_zooniverse_workflows_questions_and_gold(samples, offered, gold):
    table = pd.read_csv(samples / "zooniverse.csv", dtype=str)
    assert offered(pd.concat([table, table.assign(workflow_id="2")]))[1] == {"where": "workflow_id=2"}
    table["annotations"] = [
        json.dumps(
            [{"task": "T9", "value": [each[0], {"task": "T1", "value": [{"choice": each[0]["value"]}]}]}]
        )
        for each in map(json.loads, table["annotations"])
    ]
    table.loc[0, "gold_standard"] = "true"
    assert offered(table) == [{"label": "annotations.T0"}, {"label": "annotations.T1"}]
    log = read(table, label="T1")
    assert (len(log.task), gold(log)) == (47, {"100": "bird"})


def test_potato_tables_and_its_copy_of_everything(put, records, crowd, votes, tmp_path):
    everyone = []
    for worker in "SIM1", "SIM2", "SIM3", "SIM4":
        everyone += (lines := records(f"potato/{worker}/annotated_instances.jsonl"))
        put(f"out/{worker}/annotated_instances.jsonl", lines)
    put("out/annotated_instances.jsonl", everyone)
    put("out/task_assignment.json", {"assigned": {"photo01": ["SIM1"]}, "unassigned": {}})
    rows = [
        {"user": worker, "instance_id": task, f"pet:::{label}": "true"}
        for (task, worker), label in crowd.items()
    ]
    assert votes(read(tmp_path / "out")) == votes(read(put("all.csv", pd.DataFrame(rows)))) == crowd


def test_one_doccano_file_of_images_is_one_worker(samples):
    assert list(read(samples / "doccano" / "SIM1.jsonl").workers) == ["SIM1"]


def test_mturk_spans_are_refused_with_no_offer(samples):
    table = pd.read_csv(samples / "mturk_json.csv")
    table["Answer.taskAnswers"] = [
        json.dumps([{"marks": {"entities": [{"start": row % 3, "end": 9}]}}]) for row in table.index
    ]
    with pytest.raises(InputError, match="span") as raised:
        read(table)
    assert "\n" not in str(raised.value)


class TestPotato:
    def test_each_users_state_beside_an_export(self, put, tmp_path, crowd, votes):
        states = {}
        for (task, worker), label in crowd.items():
            states.setdefault(worker, {})[task] = [[{"schema": "pet", "name": label}, label]]
        for worker, state in states.items():
            put(f"out/{worker}/user_state.json", {"user_id": worker, "instance_id_to_label_to_value": state})
        put("out/idle/user_state.json", {"user_id": "idle", "instance_id_to_label_to_value": {}})
        rows = [
            {"instance_id": task, "user_id": who, f"pet.{label}": label}
            for (task, who), label in crowd.items()
        ]
        table = put("out/exports/csv/annotations.csv", pd.DataFrame(rows))
        assert votes(read(tmp_path / "out")) == votes(read(table)) == crowd

    def test_a_multiselect(self, put, votes):
        ticks = [{"red": "red", "soft": "soft"}, {"red": "red"}, {"soft": "soft", "free_response": "hm"}]
        rows = [
            {"instance_id": "t", "user_id": who, "labels": {"feel": each}, "spans": {}}
            for who, each in enumerate(ticks)
        ]
        assert list(votes(read(put("a", rows))).values()) == ["red|soft", "red", "soft"]


def test_what_a_doccano_member_has_not_labelled_is_no_vote(put, tmp_path, votes):
    for who, given in ("ann", [["a", "b"], ["a"]]), ("bob", [["b"], []]), ("admin", [[], []]):
        put(
            f"{who}.jsonl",
            [{"id": at, "text": f"t{at}", "label": each, "Comments": []} for at, each in enumerate(given)],
        )
    assert votes(read(tmp_path)) == {("0", "ann"): "a|b", ("1", "ann"): "a", ("0", "bob"): "b"}


def test_an_idle_doccano_member_alone_has_no_votes(put):
    with pytest.raises(InputError, match="1 example without a label"):
        read(put("admin.jsonl", [{"id": 1, "text": "t", "label": [], "Comments": []}]))


def test_zooniverse_versions_that_ask_something_else(samples, offered):
    table = pd.read_csv(samples / "zooniverse.csv", dtype=str)
    table["workflow_version"] = ["1.1", "2.1", "3.1", "3.1"] * 12
    assert len(read(table).task) == 48
    for row in table.index[table["workflow_version"] == "3.1"]:
        (given,) = json.loads(table.loc[row, "annotations"])
        table.loc[row, "annotations"] = json.dumps([given | {"task_label": "Which is absent?"}])
    versions = [f"workflow_version={each}.1" for each in (1, 2, 3)]
    assert offered(table) == [{"where": versions[:2]}, {"where": versions[2:]}]
    assert len(read(table, where=versions).task) == 48


def test_a_google_forms_username_is_its_worker(saved):
    path = saved(
        "Timestamp,Username,Q1,Q2", "2024-01-02,ann@example.org,x,y", "2024-01-03,bob@example.org,x,x"
    )
    assert list(read(path).workers) == ["ann@example.org", "bob@example.org"]
    assert list(read(path, ignore="Username").workers) == ["1", "2"]


class TestProdigy:
    def lines(self, sessions):
        """`sessions` has those that answered each task."""
        return [
            {
                "_task_hash": task,
                "_annotator_id": who,
                "_view_id": "blocks",
                "answer": ["accept", "reject"][task % 2],
            }
            for task, each in enumerate(sessions)
            for who in each
        ]

    def test_blocks_in_two_datasets(self, put):
        path = put("a", self.lines([["week-1-ann", "week-1-bob"], ["week-2-ann", "week-2-bob"]]))
        assert (list(read(path).workers), read(path).classes) == (["ann", "bob"], ("accept", "reject"))
        assert len(read(path, worker="_annotator_id").workers) == 4

    def test_an_edited_text_is_no_answer(self, put):
        lines = [each | {"text": "one"} for each in self.lines([["ann", "bob"]] * 2)]
        lines[0]["text"] = "One"
        assert read(put("a", lines)).classes == ("accept", "reject")

    def test_people_who_share_a_surname_stay_apart(self, put):
        people = ["ds-ann-lee", "ds-bob-lee", "ds-cy-roe", "ds-di-roe"]
        assert list(read(put("a", self.lines([people] * 2))).workers) == people

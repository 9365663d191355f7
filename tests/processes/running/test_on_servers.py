"""What must hold on the mock and on a real Label Studio alike."""

import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.processes import BeatByK, Contest, Plan, UntilSure, run
from benchmarks.process_run import TEAM, bought_by_next, killed_twice, simulated_answer

ANN, BEA, CY, *_ = TEAM


def counts(studio, project):
    return [len(task["annotations"]) for task in studio.tasks(project)]


@pytest.mark.parametrize("studio", [pytest.param("mock", marks=pytest.mark.slow), "real"], indirect=True)
def test_a_run_killed_twice_buys_what_process_next_would(studio, server, chosen, tmp_path):
    server.patch_seconds = 0.03
    project, folder, out = studio.create(12), chosen(UntilSure(0.95, most=5)), tmp_path / "run"
    reopened, said = killed_twice(studio, project, folder, out)

    assert all(reopened) and reopened[0] < 12
    assert "Every task is done" in said
    plan, votes = Plan.load(folder), pd.read_csv(out / "votes.csv", dtype="str")
    held = {str(task["id"]): len(task["annotations"]) for task in studio.tasks(project)}
    assert held == bought_by_next(plan, votes).to_dict()
    assert len(set(held.values())) > 1
    assert not studio.open_tasks(project)
    written = pd.read_csv(out / "next.csv", dtype={"task": "str"}).set_index("task").sort_index()
    assert written.text.to_dict() == {str(task["id"]): task["data"]["text"] for task in studio.tasks(project)}
    expected = plan.next(bc.read(out / "votes.csv")).set_index("task").sort_index()
    pd.testing.assert_frame_equal(written[expected.columns], expected, check_dtype=False, atol=1e-4)


def test_only_overlap_and_state_change_and_a_done_task_is_closed(studio, chosen):
    project, folder = studio.create(3, maximum_annotations=5), chosen(BeatByK(2, most=5))
    agreed, split, _ = (task["id"] for task in studio.tasks(project))
    for task, who, answer in (
        (agreed, ANN, "cat"),
        (agreed, BEA, "cat"),
        (split, ANN, "cat"),
        (split, BEA, "dog"),
    ):
        studio.annotate(task, who, answer)
    before = studio.tasks(project)
    status = run(folder, studio.url, project, once=True)

    after = studio.tasks(project)
    assert [(task["overlap"], task["is_labeled"]) for task in after] == [(2, True), (4, False), (2, False)]
    changed = {name for old, new in zip(before, after, strict=True) for name in old if old[name] != new[name]}
    assert changed <= {"overlap", "is_labeled", "updated_at", "updated_by", "completed_at"}
    assert (status.state, status.bought, status.on_offer) == ("running", 4, 4)
    assert status.next.label.isna().tolist() == [False, False, True]
    run(folder, studio.url, project, once=True)
    assert studio.tasks(project) == after


def test_the_budget_holds_across_runs_and_a_higher_one_goes_on(studio, chosen):
    project, folder = studio.create(4, maximum_annotations=3), chosen(Contest(2))
    for budget, state, expected in (
        (3, "budget", [0, 1, 1, 1]),
        (5, "budget", [1, 1, 1, 2]),
        (99, "done", [2] * 4),
    ):
        status = run(folder, studio.url, project, once=True, max_votes=budget)
        while status.state == "running":
            studio.work_off(project, simulated_answer)
            status = run(folder, studio.url, project, once=True, max_votes=budget)
        assert not studio.take_turns(project, simulated_answer)
        assert status.state == state
        assert sum(counts(studio, project)) == status.bought == sum(expected)


@pytest.mark.parametrize("skips", ["REQUEUE_FOR_OTHERS", "IGNORE_SKIPPED"])
def test_skips_ground_truth_and_empty_answers_are_no_votes(studio, chosen, skips):
    project, folder = studio.create(3, skip_queue=skips), chosen(Contest(1))
    skipped, known, empty = (task["id"] for task in studio.tasks(project))
    studio.annotate(skipped, ANN, was_cancelled=True)
    studio.annotate(known, None, "dog", ground_truth=True)
    studio.annotate(empty, CY)
    assert run(folder, studio.url, project, once=True).on_offer == 3
    studio.work_off(project, lambda task, who: "cat")

    status = run(folder, studio.url, project, once=True)
    assert (status.state, status.bought, status.next.votes.tolist()) == ("done", 4, [1, 1, 1])
    assert status.votes.set_index("task").gold.to_dict() == {
        str(skipped): "",
        str(known): "dog",
        str(empty): "",
    }
    assert [caveat.code for caveat in status.warnings] == ["unusable-answers", "ground-truth"]


def test_a_task_that_goes_back_to_whoever_skipped_it_also_goes_to_others(studio, chosen):
    project, folder = studio.create(2, skip_queue="REQUEUE_FOR_ME"), chosen(Contest(1))
    studio.annotate(studio.tasks(project)[0]["id"], ANN, was_cancelled=True)
    assert run(folder, studio.url, project, once=True, max_votes=2).on_offer == 1
    run(folder, studio.url, project, once=True, max_votes=3)
    studio.work_off(project, simulated_answer)
    status = run(folder, studio.url, project, once=True, max_votes=3)
    assert (status.state, status.bought <= 3) == ("done", True)


def test_a_task_with_gold_goes_to_no_more_people_than_the_budget_allows(studio, chosen):
    project, folder = studio.create(1), chosen(Contest(3))
    (task,) = studio.tasks(project)
    studio.annotate(task["id"], None, "dog", ground_truth=True)
    run(folder, studio.url, project, once=True, max_votes=2)
    holders = [who for who in TEAM if studio.call("GET", f"/api/projects/{project}/next/", who=who)]
    assert len(holders) == 2
    for who in holders:
        studio.annotate(task["id"], who, "dog")
    status = run(folder, studio.url, project, once=True, max_votes=2)
    assert (status.state, status.bought) == ("budget", 2)


def test_a_task_that_its_gold_closes_early_is_opened_again(studio, chosen):
    project, folder = studio.create(1), chosen(Contest(2))
    studio.annotate(studio.tasks(project)[0]["id"], None, "dog", ground_truth=True)
    for _ in range(2):
        run(folder, studio.url, project, once=True)
        studio.work_off(project, simulated_answer)
    status = run(folder, studio.url, project, once=True)
    assert (status.state, status.bought) == ("done", 2)


def test_a_run_ends_when_every_member_has_answered(studio, chosen):
    project, folder = studio.create(1), chosen(Contest(len(TEAM) + 1))
    run(folder, studio.url, project, once=True)
    studio.work_off(project, simulated_answer)
    assert run(folder, studio.url, project, once=True).state == "nobody"
    assert studio.open_tasks(project) == 1


def test_a_personal_token_works_and_is_written_nowhere(studio, chosen, cli, monkeypatch, tmp_path):
    project, token = studio.create(2), studio.call("POST", "/api/token/")["token"]
    studio.work_off(project, simulated_answer)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    page = f"{studio.url}/projects/{project}/data?tab=1"
    words = "process", "run", chosen(Contest(2)), "--label-studio", page, "--once", "--out", tmp_path / "run"
    result = cli(*words, "--project", project)

    assert result.status == 0, result.err
    assert studio.open_tasks(project) == 2
    assert sorted(path.name for path in (tmp_path / "run").glob("*.csv")) == ["next.csv", "votes.csv"]
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(token.encode() in content for content in [*files, (result.out + result.err).encode()])
    assert "--project" in cli(*words, "--project", 999).err
    for wrong in token + "x", "wrong-token":
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", wrong)
        refused = cli(*words, "--project", project)
        assert refused.status == 1
        assert "401" in refused.err and "LABEL_STUDIO_API_KEY" in refused.err and wrong not in refused.err

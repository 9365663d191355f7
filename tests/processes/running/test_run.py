"""What needs a server that can be made to misbehave, or many votes."""

import shutil

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd import InputError
from bayescrowd.messages.caveats import Caveat
from bayescrowd.platforms import label_studio
from bayescrowd.processes import BeatByK, Contest, UntilSure, run
from benchmarks.process_run import CLASSES, TEAM, simulated_answer
from tests.processes.running.mock import PERSONAL

ANN, BEA, CY, DI, *_ = TEAM


def overlaps(server):
    return [task["overlap"] for task in server.tasks.values()]


def test_a_batch_of_votes_is_bought_whole_whenever_the_project_is_read(mock, server, chosen):
    project, folder = mock.create(1), chosen(BeatByK(3, most=4))
    mock.annotate(1, ANN, "cat")
    mock.annotate(1, BEA, "dog")
    # Asked afresh, the rule would give up here, since a lead of 3 is out of reach.
    assert run(folder, mock.url, project, once=True).next.wanted.tolist() == [1]
    mock.annotate(1, CY, "dog")
    assert run(folder, mock.url, project, once=True).state == "done"


@pytest.fixture(scope="module")
def strangers_fit():
    rng = np.random.default_rng(0)
    rows = [
        (f"pilot-{task}", f"w{worker}", CLASSES[(task + (rng.random() > 0.85) * rng.integers(1, 3)) % 3])
        for task in range(100)
        for worker in range(4)
    ]
    return bc.fit(pd.DataFrame(rows, columns=["task", "worker", "label"]), engine="map")


def test_new_workers_are_learned_from_their_votes(mock, server, chosen, strangers_fit):
    project, folder = mock.create(62), chosen(UntilSure(0.8, most=5), strangers_fit)
    rng = np.random.default_rng(1)
    for task in range(1, 61):
        mock.annotate(task, ANN, CLASSES[rng.integers(3)])
        for who in BEA, CY:
            mock.annotate(task, who, CLASSES[task % 3])
    mock.annotate(61, ANN, "cat")
    mock.annotate(62, BEA, "cat")

    def last_two(**options):
        status = run(folder, mock.url, project, once=True, **options)
        return *status.next.confidence[-2:], [caveat.code for caveat in status.warnings]

    guesser, reliable, _ = last_two()
    assert guesser < 0.5 < 0.8 < reliable
    assert overlaps(server)[-2:] == [2, 1]
    average, same, _ = last_two(learn=False)
    assert average == same
    shutil.rmtree(folder / "log")
    assert last_two() == (average, same, ["new-workers-not-learned"])


def test_choose_keeps_the_votes_to_learn_with(pilot, tmp_path):
    bc.processes.choose(pilot, error_cost=50, candidates=[UntilSure(0.9, most=3)]).save(tmp_path)
    assert np.array_equal(bc.logs.store.load(tmp_path).label, pilot.log.label)


def test_votes_that_come_while_offers_are_withdrawn_count_towards_the_budget(mock, server, chosen):
    project = mock.create(2, maximum_annotations=2)
    for who in ANN, BEA:
        mock.annotate(2, who, "cat" if who == ANN else "dog")
    server.tasks[1]["overlap"] = 6

    def late_votes(request, serve):
        if request == ("PATCH", "/api/tasks/1/") and not server.tasks[1]["annotations"]:
            for user in range(10, 14):
                server.annotate(server.tasks[1], {"id": user}, {"result": []})
        return serve()

    server.meddle = late_votes
    status = run(chosen(BeatByK(2)), mock.url, project, once=True, max_votes=6)
    assert (status.state, status.bought) == ("budget", 6)
    assert not mock.take_turns(project, simulated_answer)


def test_the_command_starts_on_a_project_without_votes(mock, server, chosen, cli, tmp_path):
    folder, project = chosen(UntilSure(0.9)), mock.create(2, maximum_annotations=3)
    words = "process", "run", folder, "--label-studio", mock.url, "--project", project, "--once", "--out"
    assert cli(*words, folder / "process.json").status == 1
    assert overlaps(server) == [3, 3]
    assert cli(*words, tmp_path / "run").status == 0
    assert overlaps(server) == [1, 1]
    assert pd.read_csv(tmp_path / "run" / "votes.csv").empty
    assert pd.read_csv(tmp_path / "run" / "next.csv").wanted.tolist() == [1, 1]


def test_every_page_is_read(mock, server, chosen, monkeypatch):
    monkeypatch.setattr(label_studio, "PAGE", 2)
    run(chosen(Contest(3)), mock.url, mock.create(6), once=True)
    assert overlaps(server) == [3] * 6


def test_an_expired_access_token_is_renewed(mock, server, chosen, monkeypatch):
    def expiring(request, serve):
        reply = serve()
        if request[0] == "PATCH":
            server.tokens.clear()
        return reply

    project, server.meddle = mock.create(3), expiring
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", PERSONAL)
    run(chosen(Contest(2)), mock.url, project, once=True)
    assert overlaps(server) == [2] * 3
    assert server.requests.count(("POST", "/api/token/refresh/")) == 3


def test_a_change_whose_reply_is_lost_buys_nothing_twice(mock, server, chosen):
    project, failures = mock.create(1), iter(range(2))

    def lost(request, serve):
        reply = serve()
        return (503, {}) if request[0] == "PATCH" and next(failures, None) is not None else reply

    server.meddle = lost
    run(chosen(Contest(2)), mock.url, project, once=True)
    assert overlaps(server) == [2]


def test_a_run_outlasts_a_server_that_is_down(mock, server, chosen):
    project, seen = mock.create(1), []

    def watch(news):
        seen.append(news.code if isinstance(news, Caveat) else news.state)
        server.meddle = (
            (lambda request, serve: (502, {})) if len(seen) == 1 else lambda request, serve: serve()
        )
        if len(seen) == 2:
            mock.work_off(project, simulated_answer)

    run(chosen(Contest(1)), mock.url, project, every=0, watch=watch)
    assert seen == ["running", "server-unavailable", "done"]


def test_a_server_that_ignores_overlap_is_named(mock, server, chosen):
    project, server.patch = mock.create(1), lambda number, change: server.tasks[number]
    with pytest.raises(InputError, match="overlap"):
        run(chosen(Contest(2)), mock.url, project)


def test_a_project_with_other_classes_is_left_alone(mock, server, chosen):
    project, folder = mock.create(12), chosen(Contest(2))
    server.project["parsed_label_config"] = {"animal": {"labels": ["yes", "no"]}}
    mock.work_off(project, lambda task, who: "yes")
    for options in {}, {"label": "animal"}, {"label": "colour"}:
        with pytest.raises(InputError, match="animal"):
            run(folder, mock.url, project, **options)
    assert overlaps(server) == [1] * 12


def test_the_question_is_found_among_several_and_spellings_are_matched(mock, server, chosen):
    project = mock.create(1)
    server.project["parsed_label_config"] = {"note": {}, "animal": {"labels": ["Bird", "Cat", "Dog", "Fish"]}}
    for who, *choices in (ANN, "Cat"), (ANN, "Dog"), (BEA, "Fish"), (CY, "Cat", "Dog"), (DI, "Dog"):
        mock.annotate(1, who, *choices)
    status = run(chosen(Contest(3)), mock.url, project, once=True)
    assert status.votes[["worker", "label"]].to_numpy().tolist() == [[ANN, "cat"], [DI, "dog"]]
    assert (status.bought, overlaps(server)) == (5, [6])


@pytest.mark.parametrize("address", ["ftp://127.0.0.1:{}", "http://me:pw@127.0.0.1:{}", "127.0.0.1:{}"])
def test_an_unsafe_address_is_refused(mock, server, chosen, address):
    with pytest.raises(InputError, match="https") as refusal:
        run(chosen(Contest(1)), address.format(server.server_port), 1)
    assert "pw" not in str(refusal.value)
    assert not server.requests


@pytest.mark.parametrize("token", ["", "two words"])
def test_a_missing_or_broken_token_is_named(mock, server, chosen, monkeypatch, token):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    with pytest.raises(InputError, match="LABEL_STUDIO_API_KEY"):
        run(chosen(Contest(1)), mock.url, 1)
    assert not server.requests


def test_ground_truth_that_conflicts_is_no_gold(mock, chosen):
    project = mock.create(2)
    for task, answer in (1, "cat"), (1, "dog"), (2, "cat"), (2, "cat"):
        mock.annotate(task, None, answer, ground_truth=True)
        mock.annotate(task, ANN, "cat")
    status = run(chosen(Contest(1)), mock.url, project, once=True)
    assert status.votes.gold.tolist() == ["", "cat"]
    assert "'1'" in {caveat.code: caveat.message for caveat in status.warnings}["gold-conflict"]


def test_a_run_does_not_wait_for_a_removed_member(mock, server, chosen):
    project, folder = mock.create(1), chosen(Contest(len(TEAM) + 1))
    server.users.append({"id": 99, "email": "Deleted"})
    for who in TEAM:
        mock.annotate(1, who, "cat")
    assert run(folder, mock.url, project, once=True).state == "nobody"


@pytest.mark.parametrize(
    ("header", "pause"), [("30", 30), ("Thu, 01 Jan 1970 00:01:00 GMT", 50), ("999999", 3600), ("soon", 1)]
)
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(mock, server, chosen, monkeypatch, header, pause):
    project, pauses, refusals = mock.create(1), [], [(429, {})]
    monkeypatch.setattr(label_studio, "sleep", pauses.append)
    monkeypatch.setattr(label_studio, "time", lambda: 10)
    server.reply_headers = {"Retry-After": header}
    server.meddle = lambda request, serve: refusals.pop() if refusals else serve()
    run(chosen(Contest(2)), mock.url, project, once=True)
    assert (max(pauses), overlaps(server)) == (pause, [2])


def test_without_a_process_a_batch_spends_the_budget_where_votes_differ(mock, cli, tmp_path):
    project = mock.create(30)
    command = "process", "run", "--label-studio", mock.url, "--project", project, "--once", "--out", tmp_path
    assert "--max-votes" in cli(*command).err
    while "budget is spent" not in (result := cli(*command, "--max-votes", 90)).out:
        assert result.status == 0, result.err
        mock.work_off(project, simulated_answer)
    votes = pd.read_csv(tmp_path / "votes.csv").groupby("task")["label"]
    assert votes.size().sum() == len(bc.read(tmp_path / "batch").task) == 90
    assert votes.size()[votes.nunique() > 1].mean() > votes.size()[votes.nunique() == 1].mean() + 0.5

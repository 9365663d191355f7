"""Which vote is bought next, and when a batch stops."""

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.live.checking import Checking
from tests.live.working import truth, work


def votes_on(tasks, labels):
    rows = [(task, f"w{turn}", label) for task in tasks for turn, label in enumerate(labels(task))]
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


def test_split_tasks_are_wanted_before_settled_ones(make):
    batch = make(100)
    batch.add(
        votes_on(
            range(100), lambda task: [truth(task), truth(task + (task < 10)), truth(task)][: 2 + (task >= 10)]
        )
    )
    assert set(range(10)) <= set(batch.wanted(16))
    assert len(set(batch.wanted(1000))) == 100


def test_votes_from_elsewhere_count_once_and_toward_the_budget(make):
    batch = make(max_votes=25)
    votes = votes_on(range(10), lambda task: ["yes", "no"])
    batch.add(votes)
    batch.add(votes)
    assert len(batch.wanted(100)) == 5
    with pytest.raises(bc.InputError, match="tasks that the batch lacks"):
        batch.add(votes_on([10, 99], lambda task: ["yes"]))
    assert batch.labels["votes"].sum() == 20


def test_the_budget_goes_to_tasks_whose_votes_differ(make):
    batch = make(80, max_votes=240)
    assert len(work(batch, right=0.8)) == 240
    votes = bc.logs.tidy(batch.log).groupby("task")["label"]
    assert votes.size()[votes.nunique() > 1].mean() > votes.size()[votes.nunique() == 1].mean() + 1
    assert 0.05 < np.mean(batch.log.details["route"] == "random") < 0.25
    pd.testing.assert_frame_equal(batch.labels, bc.fit(batch.folder, engine="map", draws=10).labels)


def test_it_stops_sooner_when_an_error_costs_less(make):
    cheap, dear = (len(work(make(20, vote_cost=1, error_cost=cost), workers=12)) for cost in (12, 150))
    assert 18 <= cheap < 40 < dear < 20 * 8


def test_only_a_check_can_show_the_accuracy(make):
    batch = make(210, accuracy=0.8, max_votes=2000)
    batch.add(votes_on(range(210), lambda task: [truth(task)] * 3))
    assert batch.wanted(1)
    checking = Checking(batch.work)
    while case := checking.case():
        assert case.votes is None
        checking.answer(case.task, True, truth(case.task))
    assert len(batch.fit.sample.gold) == 70
    assert not batch.wanted(1)
    assert batch.next("ada") is None


def test_a_settled_dispute_is_gold_but_no_part_of_the_check(make):
    batch = make(30)
    batch.add(votes_on(range(30), lambda task: [truth(task), truth(task + (task % 3 == 0))]))
    checking = Checking(batch.work)
    for _ in range(checking.size):
        checking.answer(task := checking.case().task, True, truth(task))
    batch.wanted(1)
    case = checking.case()
    assert case.votes == {"yes": 1, "no": 1}
    checking.answer(case.task, False, "no")
    assert batch.labels["flag"][case.task] == "gold"
    assert len(batch.fit.sample.gold) == 10
    assert case.task not in batch.wanted(30)


def test_known_answers_are_mixed_in_but_practice_is_not(make):
    batch = make(80, gold={task: truth(task) for task in range(12)}, max_votes=200)
    given = [assignment.task for _, assignment in work(batch)]
    practice = batch.book.tasks.index[batch.book.tasks["practice"]]
    assert len(practice) == 3
    assert not set(practice) & set(given)
    assert 0.06 < np.mean(np.array(given) < 12) < 0.25
    assert batch.fit.workers["gold_votes"].sum() == np.sum(np.array(given) < 12)


def test_a_judges_votes_are_free_and_its_doubts_come_first(make):
    votes = votes_on(range(60), lambda task: [truth(task), truth(task + (task < 6))]).replace(
        {"w0": "gpt", "w1": "claude"}
    )
    batch = make(60, votes=votes, judges="*", max_votes=12)
    wanted = batch.wanted(100)
    assert len(wanted) == 12
    assert set(range(6)) <= set(wanted)
    with pytest.raises(bc.InputError, match="name of a judge"):
        batch.next("gpt")


def test_a_prior_knows_the_workers_and_keeps_out_the_blocked(make):
    earlier = votes_on(range(100, 200), lambda task: [truth(task)] * 3 + ["yes"])
    batch = make(prior=bc.fit(earlier, engine="map", draws=10))
    assert batch.next("w3") is None
    assignment = batch.next("w0")
    batch.answer(assignment.id, "yes")
    assert batch.labels["confidence"][assignment.task] > 0.9
    assert bc.fit(batch.folder, engine="map", draws=10).earlier is not None


def test_content_leaves_plain_tasks_without_a_vote(project, tmp_path):
    tasks = pd.read_csv(project / "data" / "sample_tasks.csv")
    batch = bc.Batch.create(tmp_path, tasks, classes="positive,neutral,negative", prompt="Mood?")
    batch.add(project / "data" / "sample_votes.csv")
    wanted = tasks["task"].isin(batch.wanted(60))
    confidence = batch.labels["confidence"]
    assert confidence[wanted].median() < 0.8 < confidence[~wanted & (tasks.index >= 400)].median()


def test_a_batch_is_a_log_that_takes_the_reading_options(make, cli, tmp_path):
    batch = make(40, max_votes=50, content=None)
    work(batch)
    log = bc.read(batch.folder, gold={39: "yes"}, where="worker!=w0")
    assert (len(log.tasks), len(log.workers), list(log.content)) == (40, 7, ["text"])
    assert cli("analyze", batch.folder, "--draws", 10, "--out", batch.folder / "analysis").status == 0
    assert "no votes yet" in cli("read", make().folder, "--out", tmp_path / "votes.csv").err


def test_pairs_of_items_are_drawn_turned_at_random_and_ranked(make):
    batch = make(pd.DataFrame({"item": list("abcdefgh"), "size": range(1, 9)}), answers="pairs", max_votes=90)
    turned = []
    for turn in range(90):
        assignment = batch.next(f"w{turn % 9}")
        assert list(assignment.inputs) == ["left_size", "right_size"]
        turned.append(assignment.inputs["left_size"] > assignment.inputs["right_size"])
        batch.answer(assignment.id, "left" if turned[-1] else "right")
    assert 0.3 < np.mean(turned) < 0.7
    assert "".join(batch.fit.items["item"]) == "hgfedcba"

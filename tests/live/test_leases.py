"""Leases, answers and the budget."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from random import Random

import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.live.assignments import Conflict
from bayescrowd.logs.batches.events import Paused, Stopped


def test_a_worker_gets_one_task_until_she_answers_and_then_never_again(make):
    batch = make(6)
    tasks = []
    while assignment := batch.next("ada"):
        assert bc.Batch.open(batch.folder).next(" ADA ") == assignment
        batch.answer(assignment.id, "yes")
        tasks.append(assignment.task)
    assert sorted(tasks) == list(range(6))
    assert batch.work.turn("ada").state == "done"


def test_an_answer_counts_once_and_another_is_refused(make):
    batch = make()
    assignment = batch.next("ada")
    batch.answer(assignment.id, "yes")
    batch.answer(assignment.id, "Yes")
    with pytest.raises(Conflict):
        batch.answer(assignment.id, "no")
    with pytest.raises(bc.InputError, match="'maybe' is none of the answers"):
        batch.answer(batch.next("ada").id, "maybe")
    assert len(bc.read(batch.folder).task) == 1


def test_many_programs_at_once_never_pass_the_budget(make):
    folder = make(10, budget="1.00", vote_cost="0.03").folder
    batches = [bc.Batch.open(folder) for _ in range(4)]
    with ThreadPoolExecutor(8) as pool:
        given = list(pool.map(lambda number: batches[number % 4].next(f"w{number}"), range(60)))
    assert sum(each is not None for each in given) == 33


def test_a_lease_runs_out_and_late_work_is_kept(make, later):
    batch = make(max_votes=2)
    first, second = batch.next("ada"), batch.next("ben")
    assert batch.work.turn("cy").state == "wait"
    later(11)
    third = batch.next("cy")
    assert batch.work.answer(first.id, "yes")
    assert not batch.work.answer(second.id, "yes")
    assert batch.work.answer(third.id, "no")
    assert len(batch.log.task) == 3
    assert batch.work.budget.votes == 2
    assert batch.work.turn("dee").state == "done"


def test_one_who_comes_back_late_gets_the_same_task(make, later):
    batch = make()
    assignment = batch.next("ada")
    later(60)
    assert batch.next("ada") == assignment


def test_she_can_take_back_only_her_last_answer(make):
    batch = make()
    given = []
    for _ in range(2):
        given.append(batch.next("ada"))
        batch.answer(given[-1].id, "yes")
    third = batch.next("ada")
    with pytest.raises(Conflict):
        batch.work.undo(given[0].id)
    batch.work.undo(given[1].id)
    assert batch.next("ada") == given[1]
    batch.answer(given[1].id, "no")
    assert batch.next("ada") == third
    assert sorted(bc.logs.tidy(batch.log)["label"]) == ["no", "yes"]


def test_a_task_that_three_skip_is_set_aside_and_costs_nothing(make):
    batch = make(1, max_votes=5)
    for name in ("ada", "ben", "cy"):
        batch.work.skip(batch.next(name).id)
    assert batch.next("dee") is None
    assert batch.work.budget.votes == 0


def test_a_batch_that_pays_has_a_limit_by_default(make):
    batch = make(4, vote_cost="0.05")
    assert sum(batch.next(f"w{number}") is not None for number in range(20)) == 12


def test_pausing_and_stopping(make):
    batch = make()
    held = batch.next("ada")
    batch.book.append(Paused(0, True))
    assert batch.work.turn("ben").state == "wait"
    assert batch.next("ada") == held
    batch.book.append(Paused(0, False))
    batch.book.append(Stopped(0, "ada", True))
    assert batch.work.turn("ada").state == "done"
    assert batch.next("ben")


def test_the_budget_cannot_fall_below_what_is_promised(make):
    batch = make(budget=1, vote_cost="0.25")
    batch.next("ada")
    with pytest.raises(bc.InputError, match=r"below the 0\.25"):
        batch.set_budget("0.20")
    batch.set_budget("0.25")
    assert batch.next("ben") is None


@pytest.mark.parametrize("seed", range(3))
def test_whatever_workers_do_the_books_agree_with_a_recount(make, later, seed):
    rng = Random(seed)
    batch = make(25, budget=3, vote_cost="0.04", session=8, value_high=1, bonus_cost="0.05")
    work = batch.work
    for _ in range(400):
        worker = work.named(f"w{rng.randrange(12)}")
        act = rng.choice(["next"] * 5 + ["answer"] * 5 + ["skip", "undo", "wait"])
        if act == "next":
            work.turn(worker.name)
        elif act == "answer" and worker.open:
            work.answer(worker.open[0].given.id, rng.choice(["yes", "no"]))
        elif act == "skip" and worker.open:
            work.skip(worker.open[0].given.id)
        elif act == "undo" and work.can_undo(worker):
            work.undo(worker.last.given.id)
        elif act == "wait":
            later(3)
        history = batch.book.catch_up()
        owed = [each for each in history.leases.values() if each.answer and each.answer.paid]
        owed += history.live.values()
        assert (
            work.budget.promised == sum(Decimal("0.09" if each.given.offer else "0.04") for each in owed) <= 3
        )
    again = bc.Batch.open(batch.folder)
    assert again.work.budget.promised == work.budget.promised
    assert again.book.history.taken.tolist() == history.taken.tolist()
    assert not bc.logs.tidy(again.log).duplicated(["task", "worker"]).any()
    assert max(worker.answers for worker in history.workers.values()) <= 8


def test_what_was_not_written_is_forgotten(make):
    batch = make()
    assignment = batch.next("ada")
    with pytest.raises(bc.InputError, match="disk is full"), batch.book.deciding():
        batch.answer(assignment.id, "yes")
        raise sqlite3.OperationalError("database or disk is full")
    assert batch.next("ada") == assignment
    assert not len(batch.log.task)


def test_a_backup_is_a_batch_of_its_own(make, cli, tmp_path):
    batch = make()
    batch.answer(batch.next("ada").id, "yes")
    assert cli("backup", batch.folder, "--out", tmp_path / "copy").status == 0
    batch.answer(batch.next("ada").id, "no")
    pd.testing.assert_series_equal(
        bc.logs.tidy(bc.read(tmp_path / "copy"))["label"], pd.Series(["yes"], name="label")
    )
    assert "holds a batch already" in cli("backup", tmp_path / "copy", "--out", batch.folder).err


def test_a_damaged_file_is_refused(make):
    batch = make()
    batch.book.close()
    path = batch.folder / "batch.sqlite"
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(bc.InputError, match="damaged"):
        bc.Batch.open(batch.folder)

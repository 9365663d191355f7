"""The account of each worker, against simulated crowds whose workers are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.logs import from_codes
from bayescrowd.workers.account import Account
from tests.crowds import coin, frame, simulate
from tests.ordinary.cheats import (
    CAUGHT,
    guesser,
    in_time,
    is_telling,
    outcomes,
    pattern_bot,
    ring,
    with_cheat,
)
from tests.ordinary.crowds import crowd


@pytest.mark.parametrize("votes", [2, 3, 8])
def test_a_score_is_her_correlation_with_the_truth(votes):
    accuracy = np.linspace(0.72, 0.98, 12)
    log = simulate([coin(each) for each in accuracy], 12_000 // votes, votes).log
    # With 1,000 votes each, a correlation has a standard error of about 0.04.
    assert Account.of(log).score() == pytest.approx(2 * accuracy - 1, abs=0.12)


def test_a_strategy_is_scored_as_if_she_had_followed_it():
    log = simulate([coin(0.85)] * 12, 1500, 4).log
    rng = np.random.default_rng(1)
    half = np.where(rng.random(len(log.task)) < 0.3, rng.integers(2, size=len(log.task)), log.label)
    imagined = Account.of(log).had_she(lambda _: half).score()
    for worker in range(3):
        real = Account.of(replace(log, label=np.where(log.worker == worker, half, log.label))).score()
        assert imagined[worker] == pytest.approx(real[worker], abs=0.03)


@pytest.mark.parametrize("votes", [2, 3])
@pytest.mark.parametrize("batch", ["all alike", "impossible"])
def test_a_team_whose_tasks_show_nothing_is_paid_as_the_crowd_is(batch, votes):
    usual = simulate([coin(0.9)] * 20, 1000, votes).log
    own = simulate([coin(0.9 if batch == "all alike" else 0.5)] * 6, 300, votes, [1, 0], seed=1).log
    codes = (
        np.r_[usual.task, own.task + 1000],
        np.r_[usual.worker, own.worker + 20],
        np.r_[usual.label, own.label],
    )
    account = Account.of(from_codes(*codes, (1300, 26, 2)))
    assert not account.not_trying.any()
    assert account.score()[20:].min() > 0.6 * np.median(account.score()[:20])


@pytest.mark.parametrize(("team", "every"), [(2, 1), (4, 1), (3, 5)])
def test_a_lead_who_works_across_teams_of_one_class_each_condemns_none_of_them(team, every):
    rng = np.random.default_rng(0)
    tasks = np.arange(300)
    task = np.r_[tasks.repeat(team), tasks[::every]]
    worker = np.r_[
        (tasks // 100 * team).repeat(team) + np.tile(np.arange(team), 300), 0 * tasks[::every] + 3 * team
    ]
    label = (task // 100 + (rng.random(len(task)) < 0.12) * rng.integers(1, 3, len(task))) % 3
    account = Account.of(from_codes(task, worker, label, (300, 3 * team + 1, 3)))
    assert not account.not_trying.any()
    assert account.score().min() > 0.4 * np.median(account.score())


def test_a_few_answers_that_are_all_alike_condemn_nobody():
    simulation = simulate([coin(0.95)] * 8, 800, 2, [0.7, 0.3])
    plain = simulation.log.tasks[simulation.truth == 0]
    brief = pd.DataFrame(
        {"task": plain[:300], "worker": [f"brief{n // 6}" for n in range(300)], "label": "c0"}
    )
    account = Account.of(bc.read(pd.concat([frame(simulation.log), brief])))
    assert not account.not_trying.any()
    assert np.median(account.score()) > 0.8 * account.middle_skill


def test_a_minority_with_the_other_taste_is_not_taken_for_guessers():
    rng = np.random.default_rng(0)
    task, worker = np.indices((120, 10)).reshape(2, -1)
    left, right = np.where(rng.random(1200) < 0.5, [["oak"], ["ash"]], [["ash"], ["oak"]])
    label = np.where(rng.random(1200) < np.where(worker < 3, 0.2, 0.85), "oak", "ash")
    votes = pd.DataFrame({"task": task, "worker": worker, "left": left, "right": right, "label": label})
    account = Account.of(bc.read(votes))
    assert account.agree
    assert not account.not_trying.any()
    assert account.score()[:3].min() > 0.4 * account.score()[3:].mean()


def test_many_accounts_with_one_guess_each_earn_little_and_with_one_honest_answer_the_usual():
    simulation, rng = simulate([coin(0.85)] * 20, 1000, 3), np.random.default_rng(0)
    pay = []
    for accuracy in 0.5, 0.85:
        label = np.array(["c0", "c1"])[simulation.truth[:600] ^ (rng.random(600) > accuracy)]
        brief = pd.DataFrame(
            {"task": simulation.log.tasks[:600], "worker": np.arange(600).astype(str), "label": label}
        )
        log = bc.read(pd.concat([frame(simulation.log), brief]))
        account = Account.of(log)
        assert not account.not_trying.any()
        pay.append(
            account.score()[log.worker_votes == 1].mean() / account.score()[log.worker_votes > 1].mean()
        )
    assert pay[0] < 0.2 < 0.8 < pay[1]


def test_pace_alone_condemns_nobody():
    log = simulate([coin(0.85)] * 12, 600, 3).log
    account = Account.of(
        replace(log, details=pd.DataFrame({"seconds": np.where(log.worker == 0, 0.3, 20.0)}))
    )
    assert account.belief.odds[0] > 2 * account.belief.odds[1]
    assert account.score()[0] == pytest.approx(Account.of(log).score()[0], abs=0.02)


@pytest.mark.parametrize("follows", ["place", "last answer"])
def test_a_pattern_counts_against_her_and_sorted_tasks_do_not(follows):
    simulation = simulate([coin(0.9)] * 6, 900, 3)
    log = simulation.log
    by_class = np.argsort(np.argsort(simulation.truth, kind="stable"))[log.task]
    pattern = log.task % 9 < 4 if follows == "place" else np.cumsum(log.worker == 0) % 2
    order = log.task if follows == "last answer" else by_class
    changed = replace(
        log,
        label=np.where(log.worker == 0, pattern, log.label).astype(np.int32),
        tasks=pd.Index([f"page{task // 9}|{task % 9}" for task in range(900)]),
        details=pd.DataFrame({"time": pd.to_datetime(order, unit="m", utc=True)}),
    )
    found = Account.of(changed).pattern
    assert found[0] >= 10 > 4 > found[1:].max()


def test_two_busy_bots_neither_own_the_crowd_nor_shape_the_labels():
    simulation, rng = simulate([coin(0.92, 3)] * 30, 1800, 2), np.random.default_rng(0)
    log = simulation.log
    people = frame(log.keep_votes((np.diff(log.task, prepend=-1) > 0) | (log.task % 4 == 0)))
    by_place = [
        np.where(rng.random(1800) < 0.7, np.arange(1800) % 3, rng.integers(3, size=1800)) for _ in "ab"
    ]
    bots = [
        pd.DataFrame({"task": log.tasks, "worker": name, "label": np.array(log.classes)[label]})
        for name, label in zip("ab", by_place, strict=True)
    ]
    names = dict(zip(log.tasks, [f"{task // 9:03}|{task % 9}" for task in range(1800)], strict=True))
    alone, both = (
        bc.fit(votes.assign(task=votes["task"].map(names)), engine="map", draws=10)
        for votes in (people, pd.concat([people, *bots]))
    )
    assert bc.roster(both).block == ["a", "b"]
    assert (both.labels["label"] == alone.labels["label"]).mean() > 0.99


def test_the_real_bots_of_a_batch_are_blocked_and_nobody_else(real_data):
    folder = real_data / "bots" / "masks"
    fit = bc.fit(folder / "label.csv", engine="map", draws=10)
    labels = fit.labels.merge(pd.read_csv(folder / "truth.csv"))
    assert bc.roster(fit).block == ["w1", "w2"]
    assert (labels["label"] == labels["truth"]).mean() >= 0.94


def test_honest_workers_in_ordinary_crowds_are_not_blocked():
    blocked = [
        (outcomes(in_time(crowd(seed))).query("honest")["decision"] == "block").mean() for seed in range(40)
    ]
    assert np.mean(blocked) < 0.01


@pytest.mark.parametrize("cheat", [guesser, pattern_bot, ring])
def test_accounts_that_do_not_try_are_caught_on_telling_tasks(cheat):
    crowds = (in_time(crowd(seed)) for seed in range(40, 64))
    found = pd.concat(
        [with_cheat(each, cheat, np.random.default_rng(0)) for each in crowds if is_telling(each)]
    )
    assert found["flag"].isin(CAUGHT).mean() > 0.75
    assert found["pay"].median() == 0

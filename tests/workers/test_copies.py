from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import bayescrowd as bc
from bayescrowd.inference.checks.scores import credit
from bayescrowd.logs import from_codes
from bayescrowd.workers.account import Account
from bayescrowd.workers.alike import components
from bayescrowd.workers.copies import copies_in, originals
from tests.crowds import coin, simulate


def with_accounts(log, tasks, answers):
    """One more worker for each row of answers."""
    worker = len(log.workers) + np.repeat(np.arange(len(answers)), len(tasks))
    votes = (
        np.append(log.task, np.tile(tasks, len(answers))),
        np.append(log.worker, worker),
        np.append(log.label, answers),
    )
    return from_codes(*votes, (len(log.tasks), len(log.workers) + len(answers), len(log.classes)))


def changed(answers, accounts, rng, share=0.05):
    return (answers + (rng.random((accounts, len(answers))) < share)) % 2


@pytest.mark.parametrize("accounts", [2, 5])
def test_a_ring_of_coin_flips_is_flagged_unpaid_and_harmless(accounts):
    simulation, rng, tasks = simulate([coin(0.8)] * 30, 900, 3), np.random.default_rng(0), np.arange(300)
    fit = bc.fit(with_accounts(simulation.log, tasks, changed(rng.integers(2, size=300), accounts, rng)))
    assert np.flatnonzero(fit.workers["flag"] == "copies").tolist() == list(range(30, 30 + accounts))
    assert fit.workers["copies"][30].split("|") == [f"w{30 + other}" for other in range(1, accounts)]
    assert (fit.workers["skill"][30:] < 0.2).all()
    before = bc.fit(simulation.log, engine="map").probabilities
    lost = (
        credit(before, simulation.truth)[tasks].mean()
        - credit(fit.probabilities, simulation.truth)[tasks].mean()
    )
    assert lost < 0.015
    scores = bc.rewards.compute(fit).shares["score"]
    assert (scores[30:] < 0.1 * scores[:30].mean()).all()
    assert set(bc.roster(fit).table["decision"][30:]) <= {"block", "review"}


def test_two_accounts_with_one_persons_work_share_one_reward():
    simulation, rng = simulate([coin(0.8)] * 12, 1200, 4), np.random.default_rng(0)
    honest = changed(simulation.truth, 1, rng, 0.2)[0]
    fit = bc.fit(with_accounts(simulation.log, np.arange(1200), [honest, honest]), engine="map")
    scores = bc.rewards.compute(fit).shares["score"]
    assert fit.workers["flag"][12:].tolist() == ["copies"] * 2
    assert scores[12:].sum() == pytest.approx(scores[:12].mean(), abs=0.1)


@pytest.mark.parametrize("others", [0.5, 0.7, 0.9, 0.99])
def test_good_workers_who_are_both_right_are_not_copies(others):
    for seed in range(10):
        log = simulate([coin(0.995)] * 3 + [coin(others)] * 5, 400, 8, seed=seed).log
        assert copies_in(log).alike.tolist() == list(range(8))


@pytest.mark.parametrize("accuracy", [0.8, 0.9, 0.95])
def test_an_exact_copy_of_a_good_worker_is_found_and_two_perfect_workers_are_not(accuracy):
    for seed in range(10):
        simulation, tasks = simulate([coin(0.9)] * 20, 1000, 4, seed=seed), np.arange(800)
        truth = simulation.truth[tasks]
        copied = changed(truth, 1, np.random.default_rng(100 + seed), 1 - accuracy)[0]
        assert originals(with_accounts(simulation.log, tasks, [copied, copied]))[20:].tolist() == [20, 20]
        assert originals(with_accounts(simulation.log, tasks, [truth, truth]))[20:].tolist() == [20, 21]


def test_gold_tells_experts_in_a_misled_crowd_from_copies():
    simulation, tasks = simulate([coin(0.9)] * 20, 1000, 4), np.arange(400)
    answers = changed(simulation.truth[tasks], 1, np.random.default_rng(1), 0.15)[0]
    log = with_accounts(simulation.log, tasks, [answers, answers])
    for truth, second in ((answers, 21), (simulation.truth, 20)):
        gold = np.append(truth[:100], log.gold[100:]).astype(np.int32)
        assert originals(replace(log, gold=gold))[21] == second


def test_gold_that_a_ring_can_spot_does_not_clear_it():
    simulation, tasks = simulate([coin(0.9)] * 20, 1000, 4), np.arange(400)
    answers = np.append(simulation.truth[:40], np.random.default_rng(1).integers(2, size=360))
    log = with_accounts(simulation.log, tasks, [answers, answers])
    gold = np.append(simulation.truth[:40], log.gold[40:]).astype(np.int32)
    assert originals(replace(log, gold=gold))[21] == 20


def test_a_ring_is_found_where_everyone_did_every_task():
    simulation, rng = simulate([coin(0.9)] * 300, 200, 300), np.random.default_rng(0)
    log = with_accounts(simulation.log, np.arange(200), changed(rng.integers(2, size=200), 3, rng))
    found = originals(log)
    assert found[:300].tolist() == [*range(300)]
    assert found[300] == found[301] == found[302] >= 300


def test_copies_alone_are_no_agreement_to_pay_for():
    simulation, rng = simulate([coin(0.9)] * 10, 600, 3), np.random.default_rng(0)
    fit = bc.fit(
        with_accounts(simulation.log, np.arange(600), changed(rng.integers(2, size=600), 2, rng)),
        engine="map",
    )
    assert fit.copies.original[10] == fit.copies.original[11]
    assert not Account.of(fit.all_votes.of_workers(np.arange(12) >= 10)).agree


def test_one_who_repeats_a_judge_is_not_paid_and_one_who_nearly_does_is_marked():
    simulation, rng = simulate([coin(0.85)] * 10, 800, 3), np.random.default_rng(0)
    judge = changed(simulation.truth, 1, rng, 0.25)[0]
    other_judge = changed(simulation.truth, 1, rng, 0.25)[0]
    # The last is as accurate as the judges, but on her own.
    people = [judge, changed(other_judge, 1, rng, 0.03)[0], changed(simulation.truth, 1, rng, 0.25)[0]]
    log = with_accounts(simulation.log, np.arange(800), [judge, other_judge, *people])
    fit = bc.fit(replace(log, judge=np.isin(np.arange(15), [10, 11])), engine="map")
    assert fit.workers[["flag", "copies"]][12:].to_numpy().tolist() == [
        ["copies", "w10"],
        ["alike", "w11"],
        ["", ""],
    ]
    shares = bc.rewards.compute(fit).shares.set_index("worker")["share"]
    assert shares["w12"] == 0 < shares["w14"]


def misled_crowd(seed, second_account):
    """Two more accounts on all tasks, beside a crowd that takes three tasks in ten for the other class."""
    simulation, rng = simulate([coin(0.92)] * 20, 600, 3, seed=seed), np.random.default_rng(seed + 50)
    truth = changed(simulation.truth, 1, rng, 0.3)[0]
    experts = changed(truth, 2, rng, 0.02)
    return with_accounts(
        simulation.log, np.arange(600), experts
    ), simulation.truth if second_account else truth


@pytest.mark.parametrize("seed", range(5))
def test_experts_in_a_misled_crowd_count_in_full_and_are_paid_in_full(seed):
    log, _ = misled_crowd(seed, second_account=False)
    fit = bc.fit(log, engine="map", draws=10)
    assert fit.copies.original.tolist() == list(range(22))
    scores = bc.rewards.compute(fit).shares["score"]
    assert (scores[20:] > 0.97 * scores[:20].median()).all()
    assert bc.roster(fit).block == []


@pytest.mark.parametrize(("second_account", "flag"), [(False, ""), (True, "copies")])
def test_the_first_rows_of_the_review_settle_whether_they_are_copies(second_account, flag):
    log, truth = misled_crowd(0, second_account)
    fit = bc.fit(log, engine="map", draws=10)
    assert bc.roster(fit).table[["flag", "decision"]][20:].to_numpy().tolist() == [["alike", "review"]] * 2
    answered = log.tasks.isin(fit.review["task"][:25])
    settled = replace(log, gold=np.where(answered, truth, -1).astype(np.int32), sampling_weight=np.zeros(600))
    assert (
        bc.fit(settled, engine="map", draws=10).workers["flag"][20:].replace("invite", "").tolist()
        == [flag] * 2
    )


@pytest.mark.parametrize("links", [0, 10, 60, 200])
def test_rings_are_the_connected_groups_that_scipy_finds(links):
    pairs = np.random.default_rng(links).integers(100, size=(links, 2))
    graph = coo_array((np.ones(links), tuple(pairs.T)), (100, 100))
    assert (components(pairs, 100) == connected_components(graph, directed=False)[1]).all()

"""The default mechanism, and the roster."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.crowds import codes, coin, frame, simulate

FAILS, CONTROLS_ONLY, OVERUSES = 0, 1, 2


@pytest.fixture(scope="module")
def fit():
    """A rare class, and a third of the tasks are controls, most of them of that class."""
    simulation = simulate([coin(0.93)] * 12, 6000, 4, [0.75, 0.25])
    log, truth, rng = simulation.log, simulation.truth, np.random.default_rng(0)
    control = rng.random(6000) < np.where(truth == 1, 0.8, 0.1)
    asked = control[log.task]
    label = np.select(
        [(log.worker == FAILS) & asked, log.worker == CONTROLS_ONLY, (log.worker == OVERUSES) & ~asked],
        [
            log.label ^ (rng.random(len(asked)) < 0.65),
            truth[log.task] * asked,
            log.label | (rng.random(len(asked)) < 0.35),
        ],
        log.label,
    )
    return bc.fit(replace(log, label=label, control=control, gold=np.where(control, truth, -1)), engine="map")


def test_pay_agrees_with_the_worker_table(fit):
    payouts, flag = bc.rewards.compute(fit, 100).payouts, fit.workers["flag"]
    honest = payouts["score"][3:].mean()
    assert payouts["score"].between(0, 1).all()
    assert (flag[FAILS], flag[3:].tolist()) == ("fails controls", ["invite"] * 9)
    assert flag[CONTROLS_ONLY] != "invite"
    assert (payouts["score"][[FAILS, CONTROLS_ONLY]] < 0.25 * honest).all()
    # Her skill alone would be 0.65 of theirs.
    assert payouts["score"][OVERUSES] < 0.65 * honest


def test_a_reason_gives_facts_that_she_can_check(fit):
    log, hers = fit.log, (fit.log.worker == FAILS) & fit.log.control[fit.log.task]
    passed = (log.label == log.gold[log.task])[hers].sum()
    assert fit.workers[["gold_votes", "gold_right"]].loc[FAILS].tolist() == [hers.sum(), passed]
    for table in (bc.rewards.compute(fit, 100).payouts, bc.roster(fit).table):
        assert f"passed {passed} of {hers.sum()} control" in table["reason"][FAILS]


@pytest.mark.parametrize("share", [0.1, 0.03])
def test_a_rate_means_what_it_says_with_a_rare_class(share):
    log = simulate([coin(1.0)] * 5 + [coin(0.88)] * 25, 2000, 3, [1 - share, share]).log
    payouts = bc.rewards.compute(bc.fit(log, engine="map"), rate="0.10").payouts[:5]
    assert 0.88 < float(payouts["amount"].sum()) / (0.1 * payouts["votes"].sum()) <= 1


@pytest.mark.parametrize("engine", ["map", "gibbs"])
def test_a_flood_of_accounts_with_one_answer_takes_neither_the_labels_nor_the_pay(engine):
    simulation = simulate([coin(0.85, 4)] * 40 + [np.tile([1, 0, 0, 0], (4, 1))] * 120, 400, 20)
    fit = bc.fit(simulation.log, engine=engine)
    assert fit.workers["flag"].tolist() == ["invite"] * 40 + ["one answer"] * 120
    assert (fit.probabilities.argmax(axis=1) == simulation.truth).mean() > 0.9
    assert bc.rewards.compute(fit).shares["share"][40:].sum() < 0.03


def test_the_roster_is_written_ready_for_lists(cli, tmp_path):
    frame(simulate([coin(0.95)] * 4 + [coin(0.5), [[1, 0], [1, 0]]], 400, 4).log).to_csv(
        tmp_path / "v.csv", index=False
    )
    assert cli("roster", tmp_path / "v.csv", "--out", tmp_path / "out").status == 0
    assert (tmp_path / "out" / "invite.txt").read_text() == "w0\nw1\nw2\nw3\n"
    assert (tmp_path / "out" / "block.txt").read_text() == "w4\nw5\n"
    assert pd.read_csv(tmp_path / "out" / "roster.csv")["reason"].str.len().min() > 20


def test_nobody_is_blocked_where_nobody_agrees():
    assert bc.roster(bc.fit(simulate([coin(0.5)] * 6, 1500, 4).log, engine="map")).block == []


def test_a_real_batch_with_controls_pays_by_them(real_data):
    controls = "Answer.pos_qual_ctrl_*=Yes", "Answer.neg_qual_ctrl=No"
    log = bc.read(real_data / "exports" / "mturk-adjectives.csv", label="Answer.adj_*", control=controls)
    fit = bc.fit(log, engine="map")
    workers, rate = (
        fit.workers,
        bc.rewards.compute(fit, 100).payouts["amount"].astype(float) / log.worker_votes,
    )
    assert rate.corr(workers["gold_right"] / workers["gold_votes"], method="spearman") > 0.45
    assert (rate[workers["flag"] == "invite"] > 0).all()


def test_a_few_accounts_do_not_overturn_a_real_log_in_silence(real_data):
    fits = [
        bc.fit(bc.read(real_data / "exports" / "mturk-rejected.csv", keep_rejected=keep), engine="map")
        for keep in (False, True)
    ]
    # One account gave "Irrelevant" 337 times, and the others chose it for a quarter of the tasks.
    assert fits[0].labels["label"].str.contains("Irrelevant").mean() < 0.35
    assert "few-accounts" in codes(fits[1].warnings)


def test_a_form_has_a_roster_and_a_question_that_is_always_no_costs_nobody_anything(cli, tmp_path):
    table = frame(simulate([coin(0.92)] * 8 + [coin(0.5)], 400, 4).log).rename(columns={"label": "topic"})
    table["broken"] = np.where(np.random.default_rng(1).random(len(table)) < 0.01, "yes", "no")
    form = bc.fit(bc.read_form(table, ["topic", "broken"]), engine="map", draws=10)
    both, one = (
        bc.rewards.compute(each, rate="1").payouts["amount"].astype(float)
        for each in (form, form.fits["topic"])
    )
    assert both.tolist() == pytest.approx((2 * one).tolist(), abs=0.02)
    form.save(tmp_path / "form")
    assert cli("roster", tmp_path / "form", "--out", tmp_path / "out").status == 0
    assert (tmp_path / "out" / "block.txt").read_text() == "w8\n"
    assert len((tmp_path / "out" / "invite.txt").read_text().split()) == 8

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.logs.whole import WholeLog
from bayescrowd.rewards.amounts import share_out
from bayescrowd.workers.account import beyond_chance
from tests.crowds import coin, frame, simulate, votes, with_gold

PERFECT, GOOD, GUESSER, CONSTANT = 0, 1, 8, 9
CROWD = [coin(1.0)] + [coin(0.85)] * 7 + [coin(0.5), [[1, 0], [1, 0]]]


@pytest.fixture(scope="module")
def fit():
    return bc.fit(with_gold(simulate(CROWD, 2000, 6, [0.7, 0.3]), 1000), engine="map")


@pytest.mark.parametrize("mechanism", bc.rewards.MECHANISMS)
def test_scores_follow_skill(fit, mechanism):
    result = bc.rewards.compute(fit, "100.00", mechanism=mechanism)
    expected = [1, 1 if mechanism == "threshold" else 0.7, 0, 0]
    # A score from 600 votes or more has a standard error of under 0.05.
    assert result.payouts["score"][[PERFECT, GOOD, GUESSER, CONSTANT]].tolist() == pytest.approx(
        expected, abs=0.15
    )
    assert result.total == Decimal("100.00")
    assert list(result.payouts) == ["worker", "amount", "currency", "votes", "score", "reason"]


def test_a_rate_is_what_a_perfect_worker_expects(fit):
    payouts = bc.rewards.compute(fit, rate="0.025").payouts
    assert float(payouts["amount"][PERFECT]) == pytest.approx(0.025 * payouts["votes"][PERFECT], rel=0.1)


def test_floor_cap_and_offset(fit):
    result = bc.rewards.compute(fit, 100, floor=1, cap=5)
    assert result.payouts["amount"][[PERFECT, CONSTANT]].tolist() == [5, 1]
    assert "the most" in result.payouts["reason"][PERFECT]
    offsets = bc.rewards.compute(fit, rate=1, offset=0.3)
    assert float(offsets.payouts["amount"][CONSTANT]) == pytest.approx(
        0.3 * fit.workers["votes"][CONSTANT], rel=0.02
    )
    kept = bc.rewards.compute(fit, rate=1, mechanism="gold").offsets["incentive_kept"]
    assert kept.iloc[0] < kept.iloc[-1] == pytest.approx(1)


def test_yen_are_whole(fit):
    assert all(amount % 1 == 0 for amount in bc.rewards.compute(fit, 1000, currency="jpy").payouts["amount"])


def test_sharing_keeps_its_bounds():
    rng = np.random.default_rng(0)
    for _ in range(300):
        claims = rng.lognormal(0, 3, 12) * (rng.random(12) < 0.7)
        floor = int(rng.choice([0, 0, 3]))
        budget, cap = (
            12 * floor + int(rng.lognormal(4, 4)) % 10**12,
            rng.choice([None, floor + int(rng.integers(50))]),
        )
        units = share_out(claims, claims > 0, budget, floor, cap)
        assert units.sum() <= budget
        assert units.sum() == budget or (units == cap).any() or not claims.any()
        assert (units >= floor).all() and (cap is None or (units <= cap).all())
        assert (units[claims == 0] == floor).all()
        assert (np.diff(units[np.argsort(claims)]) >= 0).all()


def test_row_order_changes_no_cent():
    table = frame(simulate(CROWD, 80, 4).log)
    first, second = (bc.rewards.compute(bc.fit(rows), "7.77").payouts for rows in (table, table[::-1]))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_guessing_alone_is_seldom_taken_for_agreement():
    # 7.5 of 300 are expected, with a deviation of 2.7.
    habits = [np.tile([share, 1 - share], (2, 1)) for share in np.linspace(0.5, 0.95, 10)]
    assert sum(beyond_chance(with_gold(simulate(habits, 100, 3, seed=seed), 20)) for seed in range(300)) <= 17


def test_a_lone_worker_is_not_said_to_disagree():
    fit = bc.fit(simulate([coin(0.9)], 50, 1).log, engine="map")
    assert "no task has gold or a second" in bc.rewards.compute(fit, 5).refusal
    with pytest.raises(bc.InputError, match="no task has gold or a second"):
        bc.rewards.audit(fit)


def test_a_log_of_guesses_pays_nothing_and_says_why():
    fit = bc.fit(simulate([coin(0.5)] * 10, 300, 4).log, engine="map")
    assert [caveat.code for caveat in fit.warnings][:1] == ["no-agreement"]
    result = bc.rewards.compute(fit, 50)
    assert result.total == 0
    assert "no more than guesses" in result.payouts["reason"][0]


def test_two_workers_can_be_paid():
    agreeing = " ".join(f"{task}:{worker}:{'xy'[task % 2]}" for task in range(12) for worker in "AB")
    assert bc.rewards.compute(bc.fit(votes(agreeing)), 3).payouts["amount"].tolist() == [1.5, 1.5]


def test_brief_lone_and_lucky_workers():
    simulation = simulate([coin(0.95)] * 6, 200, 4)
    zeros = simulation.log.tasks[simulation.truth == 0]
    extra = votes(
        f"{zeros[0]}:brief:c0 elsewhere:lone:c1 " + " ".join(f"{task}:alike:c0" for task in zeros[:8])
    )
    fit = bc.fit(pd.concat([frame(simulation.log), extra]), engine="map")
    result = bc.rewards.compute(fit, "1.00")
    payouts = result.payouts.set_index("worker")
    assert payouts["amount"]["brief"] > 0
    assert "could show little" in payouts["reason"]["lone"]
    assert payouts["score"][["lone", "alike"]].min() > 0.75 * payouts["score"]["w0"]


def test_answering_only_the_controls_earns_nothing_and_the_audit_tries_it():
    simulation = simulate([coin(0.9)] * 8, 1500, 4, [0.6, 0.4])
    control = (np.arange(1500) < 1100) & ((simulation.truth == 1) | (np.arange(1500) < 100))
    log = replace(with_gold(simulation, 1500).keep_gold(control), control=control)
    table = bc.rewards.audit(bc.fit(log, engine="map")).table
    pay = table.query("strategy == 'controls-only'").set_index("mechanism")["pay"]
    assert (pay[["posterior", "dasgupta-ghosh", "correlated-agreement", "peer-truth-serum"]] < 0.15).all()
    assert pay["gold"] > 1


@pytest.mark.parametrize("mechanism", ["threshold", "dasgupta-ghosh"])
def test_one_lucky_vote_does_not_pay_for_hundreds_that_nobody_checked(mechanism):
    simulation = simulate([coin(0.92)] * 15, 600, 3)
    lone = [f"alone{task}:z:c{task % 2}" for task in range(200)]
    extra = votes(" ".join([*lone, f"{simulation.log.tasks[0]}:z:c{simulation.truth[0]}"]))
    fit = bc.fit(pd.concat([frame(simulation.log), extra]), engine="map")
    amounts = bc.rewards.compute(fit, 100, mechanism=mechanism).payouts["amount"].astype(float)
    assert amounts.iloc[-1] < 0.1 * amounts[:-1].mean()
    assert fit.workers["flag"].iloc[-1] == ""


def test_workers_who_each_give_one_answer_never_pass_for_agreeing():
    rng = np.random.default_rng(0)
    for _ in range(40):
        said = rng.choice(["x", "y"], (20, 3))
        rows = [
            f"{task}:{task // 20}-{seat}:{said[task // 20, seat]}" for task in range(400) for seat in range(3)
        ]
        assert not beyond_chance(bc.read(votes(" ".join(rows))))


def test_hourly_earnings(sample_fit):
    result = bc.rewards.compute(sample_fit, 20, minimum_wage=12)
    seconds = sample_fit.log.details["seconds"][sample_fit.log.worker == 3].sum()
    earned = 0.05 * result.shares["votes"][3] + float(result.payouts["amount"][3])
    assert result.shares["hourly"][3] == pytest.approx(earned * 3600 / seconds)
    assert (result.shares["under_minimum"] == (result.shares["hourly"] < 12)).all()


@pytest.mark.parametrize("lacking", ["seconds", "pay"])
def test_a_minimum_wage_that_cannot_be_checked_changes_no_payout(sample_fit, lacking):
    log = replace(sample_fit.log, details=sample_fit.log.details.drop(columns=lacking))
    fit = replace(sample_fit, whole=WholeLog.of(log))
    result = bc.rewards.compute(fit, 20, minimum_wage=12)
    assert result.payouts.equals(bc.rewards.compute(fit, 20).payouts)
    assert f"`{lacking}`" in {each.code: each.message for each in result.warnings}["wage-not-checked"]
    assert ("hours" in result.shares, "under_minimum" in result.shares) == (lacking == "pay", False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": "1.005"}, "whole number of cents"),
        ({"budget": -1}, "zero or more"),
        ({"budget": "nan"}, "zero or more"),
        ({"budget": 1, "rate": 1}, "not both"),
        ({"budget": 1, "floor": 1}, "cannot give the floor"),
        ({"budget": 9, "floor": 2, "cap": 1}, "below the floor"),
        ({"budget": 1, "level": 0.3}, "threshold mechanism only"),
    ],
)
def test_bad_terms_are_refused(fit, options, cause):
    with pytest.raises(bc.InputError, match=cause):
        bc.rewards.compute(fit, mechanism="gold", **options)


def test_the_audit_passes_a_rich_log_and_fails_a_thin_one(fit):
    audit = bc.rewards.audit(fit)
    # Under the peer mechanisms, two accounts with one coin vouch for each other.
    assert audit.safe == ["posterior", "threshold", "gold", "trust"]
    default = audit.table.query("mechanism == 'posterior'").set_index("strategy")["pay"]
    assert (default[["random", "commonest", "frequency", "swap", "copies"]] < 0.03).all()
    assert (default[["half-effort", "overuse-rare"]] < 0.67).all()
    linear = audit.table.query("mechanism not in ('threshold', 'posterior')").set_index("strategy")
    assert linear["pay"]["half-effort"].tolist() == pytest.approx([0.5] * 5, abs=0.03)
    assert (linear["score"][["random", "commonest", "frequency"]].abs() < 0.03).all()
    assert (linear["score"]["swap"] < -0.6).all()

    thin = bc.rewards.audit(bc.fit(simulate([coin(0.8)] * 300, 300, 3).log, engine="map")).verdicts
    assert not thin["safe"].any()
    assert "gold" in thin.set_index("mechanism")["why"]["trust"]


def test_rejected_and_constant_work_earn_little_whatever_the_status_says(real_data):
    log = bc.read(real_data / "exports" / "mturk-rejected.csv", keep_rejected=True)
    payouts = bc.rewards.compute(bc.fit(log, engine="map"), 100).payouts
    rejected = (log.details["status"].str.lower() == "rejected").groupby(log.worker).mean()
    rate = float(payouts["amount"][rejected < 0.1].sum()) / payouts["votes"][rejected < 0.1].sum()
    poor = payouts[(payouts["votes"] >= 100) & ((rejected > 0.8) | (payouts["votes"] == 387))]
    assert len(poor) == 3
    assert (poor["amount"].astype(float) / poor["votes"] < rate / 3).all()
    blind = bc.fit(replace(log, details=log.details.drop(columns="status")), engine="map")
    pd.testing.assert_frame_equal(bc.rewards.compute(blind, 100).payouts, payouts)

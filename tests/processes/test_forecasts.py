from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.processes import BeatByK, Contest, Plan, choose, expect
from benchmarks.process_forecasts import collected, every_vote
from benchmarks.public import with_check

RULES = [Contest(1), Contest(3), BeatByK(2, 15), BeatByK(3, 15)]


def forecast(log, **options):
    fit = bc.fit(log, "confusion", engine="map", chains=2, draws=10)
    return choose(fit, candidates=RULES, **options).scores


@pytest.fixture(scope="module")
def pilot():
    log, places = every_vote(0.8, 1000, np.random.default_rng(0))
    return log.keep_votes(places < 3)


def test_with_a_check_three_votes_show_what_more_would_add(pilot):
    said = forecast(with_check(pilot, 300, seed=0))
    exact = [expect(rule, [0.8, 0.2]).answers[0] for rule in RULES]
    assert list(said.accuracy) == pytest.approx(exact, abs=0.03)


def test_a_log_that_a_process_collected_forecasts_other_processes():
    log, _ = collected(Plan(("c0", "c1"), BeatByK(2, 15)), *every_vote(0.8, 2000, np.random.default_rng(1)))
    said, exact = forecast(log, tasks=10**6), [expect(rule, [0.8, 0.2]) for rule in RULES]
    assert list(said.votes) == pytest.approx([each.votes for each in exact], rel=0.04)
    assert list(said.accuracy) == pytest.approx([each.answers[0] for each in exact], abs=0.015)


def test_a_check_narrows_the_intervals_and_other_gold_does_not(pilot):
    checked = with_check(pilot, 300, seed=0)
    logs = with_check(pilot, 0, seed=0), replace(checked, sampling_weight=np.zeros(1000)), checked
    blind, reviewed, known = (
        (table.accuracy_high - table.accuracy_low).iloc[-1] for table in map(forecast, logs)
    )
    assert known < 0.7 * min(blind, reviewed)


def test_a_small_batch_has_wider_intervals(pilot):
    small, large = (forecast(pilot, tasks=tasks).iloc[2] for tasks in (50, 50_000))
    assert small.accuracy == large.accuracy
    assert small.accuracy_low < large.accuracy_low < large.accuracy_high < small.accuracy_high
    assert small.cost_low < large.cost_low < large.cost_high < small.cost_high

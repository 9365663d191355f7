"""A process, held against the fit that it was chosen on."""

from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.inference.accuracy import with_shared_errors
from bayescrowd.numerics.probability import interval
from bayescrowd.processes import Contest, Plan, UntilSure, WeightedContest, choose
from bayescrowd.processes.choice.replay import replay
from bayescrowd.report.processes.choice import sections
from benchmarks.process_logs import arrivals, run
from benchmarks.public import with_check
from tests.crowds import judged_by_copies

QUICK = {"engine": "map", "chains": 2, "draws": 10}


@pytest.fixture(scope="module")
def fits(fit, checked_fit, gold_log):
    _, judged, truth = judged_by_copies(400)
    judged = replace(judged, gold=truth.astype(np.int32))
    misled = replace(gold_log, gold=(gold_log.gold + (np.arange(600) % 4 == 0)) % 3)
    return {
        "votes": fit,
        "check": checked_fit,
        "misled": bc.fit(with_check(misled, 150, seed=0), **QUICK),
        "judges": bc.fit(with_check(judged, 0, seed=0), **QUICK),
        "judges and check": bc.fit(with_check(judged, 150, seed=0), **QUICK),
    }


@pytest.mark.parametrize("case", ["votes", "check", "judges", "judges and check"])
def test_next_gives_the_labels_of_the_fit(fits, case, tmp_path):
    fit = fits[case]
    choose(fit, 1, 30, candidates=[UntilSure(0.9, 7)]).save(tmp_path)
    plan = replace(Plan.load(tmp_path), process=WeightedContest(3))
    # Where there is gold, `labels` gives that, and a process reads none.
    decisions = plan.next(fit.log)[~fit.log.has_gold]
    labels = fit.labels[~fit.log.has_gold]
    assert list(decisions.label) == list(labels.label)
    assert decisions.confidence.to_numpy() == pytest.approx(labels.confidence.to_numpy(), abs=1e-6)


@pytest.mark.parametrize("model", ["auto", "confusion", "spammer"])
def test_a_process_buys_the_votes_that_were_forecast(real_data, model):
    log = bc.read(real_data / "votes" / "dogs" / "label.csv", gold=real_data / "votes" / "dogs" / "truth.csv")
    pilot = np.random.default_rng(0).random(len(log.tasks)) < 0.5
    fit = bc.fit(with_check(log.keep_tasks(pilot), 0, seed=0), model, **QUICK)
    choice = choose(fit, 1, 50, candidates=[UntilSure(0.9, 10)])
    rest = log.keep_tasks(~pilot)
    bought, _, _ = run(choice.plan, rest, arrivals(rest, np.random.default_rng(0)))
    assert bought == pytest.approx(choice.processes.votes.iloc[0], rel=0.15)


@pytest.mark.parametrize("case", ["votes", "check", "misled", "judges and check"])
def test_the_logs_labels_have_the_accuracy_that_is_estimated(fits, case):
    stated = bc.estimate(fits[case]).table.set_index("quantity").loc["accuracy"]
    choice = choose(fits[case], 1, 30, candidates=[Contest(3)])
    labels = choice.by_model
    assert choice.summary()["log"]["model_accuracy"] == labels.accuracy == pytest.approx(stated.estimate)
    assert [labels.accuracy_low, labels.accuracy_high] == pytest.approx([stated.low, stated.high])
    assert f"{stated.estimate:.1%}" in str(sections(choice))


@pytest.mark.parametrize("case", ["votes", "check", "misled"])
def test_buying_all_the_logs_votes_is_forecast_at_the_accuracy_of_its_labels(fits, case):
    fit = fits[case]
    said = choose(fit, candidates=[WeightedContest(7)]).scores.accuracy[0]
    # The next batch has no gold to count as right.
    errors = (1 - fit.accuracy.estimate[0]) / (~fit.log.has_gold).mean()
    assert said == pytest.approx(1 - errors, abs=0.01)


@pytest.mark.parametrize("case", ["votes", "misled"])
def test_simulated_votes_leave_the_accuracy_of_the_logs_labels_alone(fits, case):
    paths = replay(fits[case], steps=20, seed=0)
    unchecked = ~paths.log.has_gold[paths.task]
    truth = paths.votes.truth[unchecked]
    label = fits[case].probabilities.argmax(axis=1)[paths.task[unchecked]]
    moved = (truth[:, -1] - truth[:, 0])[np.arange(len(label)), label]
    assert moved.std() > 0.05
    assert abs(moved.mean()) < 4 * moved.std() / np.sqrt(len(moved))


def test_without_a_check_an_interval_is_the_prior_on_shared_errors(fit):
    row = choose(fit, tasks=10**6, candidates=[WeightedContest(7)]).scores.iloc[0]
    prior = interval(with_shared_errors(row.accuracy))
    assert [row.accuracy_low, row.accuracy_high] == pytest.approx(prior, abs=0.01)


def test_with_a_check_an_interval_is_as_wide_as_the_checks(fits):
    fit = fits["misled"]
    row = choose(fit, tasks=10**6, candidates=[WeightedContest(7)]).scores.iloc[0]
    width = np.ptp(interval(fit.accuracy.draws)) / (~fit.log.has_gold).mean()
    assert row.accuracy_high - row.accuracy_low == pytest.approx(width, rel=0.3)


def test_the_summary_by_range_gives_intervals(fit):
    choice = choose(fit, candidates=[Contest(1), Contest(5)])
    for row in choice.summary()["ranges"]:
        assert row["accuracy_low"] < row["accuracy"] < row["accuracy_high"]
        assert f"({row['accuracy_low']:.0%} to " in sections(choice)[0].decision

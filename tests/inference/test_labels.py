from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.answers import Labelled
from bayescrowd.inference.checks.caveats import against_majority, on_majorities, on_sampling
from bayescrowd.inference.checks.diagnostics import Convergence
from bayescrowd.inference.checks.scores import credit, scores
from bayescrowd.inference.labeller.learner import Learner
from tests.crowds import codes, coin, frame, simulate, votes, with_gold

MIXED = [coin(accuracy) for accuracy in np.linspace(0.55, 0.9, 20)]
# On a fifth of the tasks everyone leans the wrong way.
MISLED = [[[0.9, 0.1], [0.45, 0.55], [0.1, 0.9], [0.55, 0.45]]] * 20


def blended(log):
    return Learner().learn(log).labeller


def overconfidence(probabilities, truth):
    """Mean confidence less accuracy, and the standard error of that."""
    gaps = probabilities.max(axis=1) - credit(probabilities, truth)
    return gaps.mean(), gaps.std() / np.sqrt(len(gaps))


def test_with_independent_errors_it_is_nearly_the_true_posterior():
    simulation = simulate(MIXED, 3000, 7)
    log, labeller = simulation.log, blended(simulation.log)
    exact = np.ones((3000, 2))
    np.multiply.at(exact, log.task, np.array(MIXED)[log.worker, :, log.label])
    exact /= exact.sum(axis=1, keepdims=True)
    assert labeller.correlation < 0.01
    # Each worker's rows rest on 500 votes, so they are off by 0.02, and a label's probability by about as much.
    assert np.abs(labeller.label(log) - exact).mean() < 0.04
    assert (
        scores(labeller.label(log), simulation.truth)["brier"]
        < scores(exact, simulation.truth)["brier"] + 0.005
    )


def test_with_correlated_errors_it_is_more_honest_than_the_confusion_model():
    simulation = simulate(MISLED, 3000, 9, [0.4, 0.1, 0.4, 0.1])
    default, plain = (bc.fit(simulation.log, model, "map") for model in ("auto", "confusion"))
    assert default.labeller.correlation > 0.03
    assert overconfidence(default.probabilities, simulation.truth)[0] < 0.02
    assert overconfidence(plain.probabilities, simulation.truth)[0] > 0.06
    assert "too-sure" in codes(plain.warnings)


@pytest.mark.parametrize("model", ["auto", "proficiency", "spammer", "confusion", "subtypes"])
def test_a_tie_between_equal_workers_is_even_and_marked(model):
    labels = bc.fit(votes("1:A:x 1:B:x 2:A:y 2:B:y 3:A:x 3:B:y 4:A:y 4:B:x"), model).labels
    assert labels["p_x"][2:].tolist() == pytest.approx([0.5, 0.5])
    assert labels["flag"].tolist() == ["", "", "tie", "tie"]


def test_unseen_classes_keep_their_columns_and_some_doubt():
    labels = bc.fit(bc.read(votes("1:A:a 1:B:a 2:A:a 2:B:a"), classes="a,b,c")).labels
    assert list(labels.columns[:7]) == ["task", "label", "confidence", "votes", "p_a", "p_b", "p_c"]
    assert (labels["label"] == "a").all()
    assert (labels["confidence"] < 0.99).all()


def test_lone_votes_are_not_taken_for_certain():
    fit = bc.fit(simulate(MIXED, 400, 1).log)
    assert fit.labels["confidence"].max() < 0.85
    assert "one-vote" in codes(fit.warnings)


def test_shuffled_rows_and_the_number_of_threads_change_nothing():
    table = frame(simulate(MIXED, 100, 5).log)
    with bc.jobs.threads(1):
        first = bc.fit(table)
    with bc.jobs.threads(3):
        second = bc.fit(table.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(first.labels, second.labels, check_exact=True)
    pd.testing.assert_frame_equal(first.workers, second.workers, check_exact=True)


def test_without_vote_is_the_labeller_on_the_other_votes():
    fit = bc.fit(simulate(MIXED, 50, 4).log, engine="map")
    for vote in (0, 77, 199):
        others = fit.labeller.label(fit.log.keep_votes(np.arange(200) != vote))
        assert fit.without_vote[vote] == pytest.approx(others[fit.log.task[vote]], abs=1e-6)


def test_gold_overrules_the_votes_and_rescues_a_misled_crowd():
    simulation = simulate([coin(0.9)] * 2 + [coin(0.25)] * 5, 600, 7)
    log = with_gold(simulation, 150)
    fit = bc.fit(log, engine="map")
    assert (fit.labels["confidence"][:150] == 1).all()
    assert credit(fit.probabilities, simulation.truth)[150:].mean() > 0.9
    assert "swapped-classes" in codes(fit.warnings)


def test_gold_that_is_noise_scores_as_chance_and_lowers_confidence():
    simulation = simulate(MIXED, 600, 7)
    noise = np.random.default_rng(0).integers(2, size=600)
    fit = bc.fit(with_gold(replace(simulation, truth=noise), 300), engine="map")
    assert fit.gold_check()["accuracy"] == pytest.approx(0.5, abs=4 * 0.5 / np.sqrt(300))
    assert (
        fit.labels["confidence"][300:].mean()
        < blended(simulation.log).label(simulation.log).max(axis=1).mean() - 0.15
    )


def test_control_tasks_do_not_move_the_class_shares():
    real = simulate(MIXED, 1200, 5, [0.5, 0.5])
    keep = (real.truth == 1) | (np.arange(1200) < 600)
    log = replace(real.log, control=np.arange(1200) >= 600, gold=np.where(np.arange(1200) >= 600, 1, -1))
    prevalence = bc.fit(log.keep_tasks(keep)).posterior["posterior"]["prevalence"].values[..., 1]
    assert abs(prevalence.mean() - real.truth[:600].mean()) < 3 * prevalence.std()


@pytest.mark.parametrize("votes", [3, 5])
def test_slips_are_not_taken_for_a_rare_class(votes):
    # Majority vote gives the rare class to over a tenth of these tasks.
    simulation = simulate([coin(0.75)] * 30, 2000, votes, [0.98, 0.02])
    rare = blended(simulation.log).label(simulation.log).argmax(axis=1) == 1
    assert rare.mean() < 0.04
    assert (rare == simulation.truth).mean() > 0.96


def test_workers_who_always_give_the_common_class_do_not_erase_the_others():
    simulation = simulate([np.tile([1, 0, 0], (3, 1))] * 10 + [coin(0.8, 3)] * 10, 1500, 5, [0.6, 0.2, 0.2])
    found = blended(simulation.log).label(simulation.log).argmax(axis=1)
    assert (found == simulation.truth)[simulation.truth > 0].mean() > 0.5


def test_a_rare_class_that_the_crowd_sees_is_kept():
    simulation = simulate([coin(0.95, 3)] * 30, 2000, 5, [0.6, 0.39, 0.01])
    found = blended(simulation.log).label(simulation.log).argmax(axis=1)
    assert (found[simulation.truth == 2] == 2).mean() > 0.9


def test_confidence_rises_with_agreement_and_a_unanimous_log_is_sure():
    logs = [simulate([coin(accuracy)] * 10, 300, 3).log for accuracy in (0.8, 0.9, 0.97, 0.99, 1)]
    confidence = [blended(log).label(log).max(axis=1).mean() for log in logs]
    assert confidence == sorted(confidence)
    assert confidence[-1] > 0.99


@pytest.mark.parametrize(("gold", "most"), [(0, 0.05), (200, 0.035)])
def test_a_rare_class_gets_about_its_share_of_the_probability(gold, most):
    log = with_gold(simulate([coin(0.9)] * 30, 2000, 3, [0.98, 0.02]), gold)
    assert 0.01 < blended(log).label(log)[:, 1].mean() < most


def on_labels(log, probabilities):
    return on_majorities(against_majority(Labelled(log, probabilities)), log.classes)


def test_setting_a_prior_keeps_the_default_labeller():
    log = simulate(MISLED, 500, 5, [0.4, 0.1, 0.4, 0.1]).log
    models = "auto", bc.models.Confusion(), bc.models.Confusion(consistency=10), bc.models.Spammer(crowd_sd=1)
    default, same, *others = (bc.fit(log, model, "map", draws=10).labels["confidence"] for model in models)
    assert same.equals(default)
    for confidence in others:
        assert not confidence.equals(default)
        assert confidence.mean() == pytest.approx(default.mean(), abs=0.01)


def test_a_model_that_misses_hard_tasks_fails_the_predictive_check():
    log = simulate(MISLED, 1000, 9, [0.4, 0.1, 0.4, 0.1]).log
    assert "predictive-check" in codes(bc.fit(log, "proficiency", draws=50).warnings)
    assert "predictive-check" not in codes(bc.fit(simulate(MIXED, 1000, 9).log, draws=50).warnings)


def test_a_collapse_is_caught():
    log = simulate(MIXED, 200, 5).log
    assert codes(on_labels(log, np.tile([0.9, 0.1], (200, 1)))) == ["collapsed"]
    assert codes(on_labels(log, blended(log).label(log))) == []


def test_bad_convergence_is_explained():
    assert codes(on_sampling(Convergence(1.3, 20))) == ["chains-disagree"]
    assert codes(on_sampling(Convergence(1.01, 50))) == ["few-effective-draws"]
    assert codes(on_sampling(Convergence(1.01, 500))) == []


def test_scores_match_a_worked_example():
    found = scores(np.array([[0.8, 0.2], [0.5, 0.5], [0.15, 0.85]]), np.array([0, 1, 0]))
    assert found["accuracy"] == pytest.approx(1.5 / 3)
    assert found["brier"] == pytest.approx((0.08 + 0.5 + 1.445) / 3)
    assert found["log_loss"] == pytest.approx(-np.log(0.8 * 0.5 * 0.15) / 3)
    assert found["calibration_error"] == pytest.approx(2 * (0.825 - 0.5) / 3)


def test_workers_with_habits_and_no_skill_do_not_collapse_the_labels(real_data):
    fit = bc.fit(bc.read(real_data / "exports" / "mturk-rejected.csv", keep_rejected=True), engine="map")
    assert fit.labels["label"].value_counts(normalize=True).max() < 0.75
    assert fit.workers.set_index("votes")["skill"][387] < 0.1


@pytest.mark.parametrize(("name", "least"), [("rte", 0.92), ("bluebirds", 0.87)])
def test_real_logs_without_gold(real_data, name, least):
    folder = real_data / "votes" / name
    labels = bc.fit(folder / "label.csv").labels.set_index("task")["label"]
    truth = pd.read_csv(folder / "truth.csv", dtype=str).set_index("item")["truth"]
    assert (labels[truth.index] == truth).mean() >= least

"""The labeller learns from gold."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.inference.checks.scores import credit
from bayescrowd.inference.labeller import gold
from bayescrowd.inference.labeller.learner import Learner
from bayescrowd.models import GoldModel
from bayescrowd.models.gold import SCALES
from tests.crowds import coin, frame, judged_by_copies, simulate, with_gold

# On a quarter of the tasks nearly everyone is wrong, which no agreement shows.
SHARED = [[[0.98, 0.02], [0.05, 0.95], [0.02, 0.98], [0.95, 0.05]]] * 4


@pytest.fixture(scope="module")
def misled():
    return simulate(SHARED, 1500, 4, [0.375, 0.125, 0.375, 0.125])


def test_the_mode_is_that_of_the_pymc_statement():
    _, log, truth = judged_by_copies(tasks=60)
    log = replace(log, gold=np.where(np.arange(60) < 40, truth, -1))
    design = gold.design_of(log, Learner().from_votes(log.keep_gold(log.control)).labeller.label(log))
    point = gold.mode(GoldModel(), design, SCALES[2])._asdict() | {"scale_index": 2}
    density = GoldModel().build(design).compile_logp(mode="FAST_COMPILE")
    rng = np.random.default_rng(0)
    for name in set(point) - {"scale_index"}:
        step = 1e-4 * rng.standard_normal(np.shape(point[name]))
        slope = density(point | {name: point[name] + step}) - density(point | {name: point[name] - step})
        assert abs(slope) < 0.02 * np.linalg.norm(2 * step), name


def test_each_further_gold_task_moves_the_labeller_a_little(misled):
    base = Learner().from_votes(misled.log)
    labellers = [Learner().corrected(base, with_gold(misled, count)).labeller for count in (*range(14), 200)]
    confidence = [labeller.label(misled.log).max(axis=1).mean() for labeller in labellers]
    assert np.abs(np.diff(confidence[:-1])).max() < 0.5 * (confidence[0] - confidence[-1])
    assert confidence[-1] == pytest.approx(0.75, abs=3 * np.sqrt(0.75 * 0.25 / 200))


@pytest.mark.parametrize(
    "model", ["auto", "proficiency", bc.models.Confusion(consistency=10)], ids=["auto", "named", "priors"]
)
def test_gold_overrules_a_consensus_in_labels_and_workers(misled, model):
    blind, fit = (bc.fit(with_gold(misled, count), model, "map") for count in (0, 150))
    right = (misled.log.label == misled.truth[misled.log.task]).reshape(-1, 4)[:150].mean(axis=0)
    assert (blind.workers["accuracy_low"] > 0.9).all()
    error, workers = np.sqrt(right * (1 - right) / 150), fit.workers
    assert (np.abs(workers["accuracy"] - right) < error).all()
    assert (workers["accuracy_high"] - workers["accuracy_low"]).tolist() == pytest.approx(
        2 * 1.645 * error, rel=0.25
    )
    assert (fit.workers["skill_high"] < 0.7).all()
    assert fit.probabilities.max(axis=1).mean() == pytest.approx(0.75, abs=3 * np.sqrt(0.75 * 0.25 / 150))


def test_gold_corrects_a_class_that_the_crowd_overuses():
    # Half of the second class's tasks look like the first to nearly everyone.
    simulation = simulate([[[0.95, 0.05], [0.95, 0.05], [0.1, 0.9], [0.7, 0.3]]] * 20, 2000, 5)
    blind, fit = (bc.fit(with_gold(simulation, count), engine="map") for count in (0, 200))
    assert blind.probabilities[:, 1].mean() < 0.4
    assert fit.probabilities[:, 1].mean() == pytest.approx(0.5, abs=3 * np.sqrt(0.15 / 200))


def test_with_one_vote_a_task_gold_finds_who_is_right():
    simulation = simulate([coin(0.95)] * 3 + [coin(0.5)] * 3, 2000, 1)
    confidence = bc.fit(with_gold(simulation, 400), engine="map").probabilities.max(axis=1)
    good = simulation.log.worker < 3
    assert confidence[good].mean() > 0.88
    assert confidence[~good].mean() < 0.62


def test_good_workers_and_gold_make_most_tasks_sure():
    fit = bc.fit(with_gold(simulate([coin(0.97)] * 30, 1500, 3), 300), engine="map")
    assert (fit.probabilities.max(axis=1) > 0.99).mean() > 0.8


def test_a_corrected_labeller_is_stored_and_stays_additive(misled, tmp_path):
    fit = bc.fit(with_gold(misled, 30), engine="map", gold_model=GoldModel(bias=1))
    fit.save(tmp_path)
    opened, log = bc.load(tmp_path), misled.log
    assert opened.gold_model == GoldModel(bias=1)
    pd.testing.assert_frame_equal(opened.labels, fit.labels)
    state = opened.labeller.start()
    for vote in range(1, 4):
        state = opened.labeller.update(state, log.worker[vote], log.label[vote])
    assert opened.labeller.belief(state) == pytest.approx(fit.without_vote[0], abs=1e-6)


def filled(path, truth, rows):
    form = pd.read_csv(path, dtype=str, keep_default_na=False)
    form.loc[: rows - 1, "gold"] = [f"c{truth[int(task[1:])]}" for task in form["task"][:rows]]
    form.to_csv(path, index=False)
    return form


def test_a_check_is_a_sample_and_a_review_is_not(cli, tmp_path):
    simulation, votes, out = simulate([coin(0.8)] * 10, 1000, 3), tmp_path / "votes.csv", tmp_path / "fit"
    frame(simulation.log).to_csv(votes, index=False)
    assert "not checked by an expert" in cli("fit", votes, "--out", out, "--engine", "map").out
    filled(out / "review.csv", simulation.truth, 100)
    form = filled(out / "check.csv", simulation.truth, 60)
    assert (list(form), len(form)) == (["task", "gold"], 100)

    reviewed = bc.fit(bc.read(votes, gold=out / "review.csv"), engine="map")
    assert (reviewed.gold_check(), set(bc.estimate(reviewed).table["basis"])) == (None, {"votes"})
    assert (reviewed.labels["flag"] == "gold").sum() == 100

    assert (
        cli("fit", votes, "--gold", out / "review.csv", "--gold", out / "check.csv", "--out", out).status == 0
    )
    fit = bc.load(out)
    accuracy = bc.estimate(fit).table.iloc[-1]
    assert (fit.gold_check()["tasks"], accuracy["basis"]) == (60, "gold")
    assert (
        accuracy["low"]
        < (fit.labels["label"] == [f"c{k}" for k in simulation.truth]).mean()
        < accuracy["high"]
    )
    again = pd.read_csv(out / "check.csv", dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(again[:60], form[:60])


def test_cross_validation_does_not_see_a_tasks_own_gold():
    # Each worker has one task, so only a leak could predict gold that is noise.
    log = simulate([coin(0.8)] * 900, 300, 3).log
    noise = np.random.default_rng(1).integers(2, size=300)
    fit = bc.fit(replace(log, gold=noise), engine="map")
    assert credit(fit.validated, noise).mean() == pytest.approx(0.5, abs=3.5 * 0.5 / np.sqrt(300))

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.inference import classes as of_classes
from bayescrowd.inference.engines.em import iterate, mixture_of, starting_at
from bayescrowd.logs import from_codes
from bayescrowd.models import Spammer
from bayescrowd.models.parameters import distinct_workers
from bayescrowd.models.sparse import SparseSpammer
from bayescrowd.models.votes import coded
from tests.crowds import frame, with_gold


def crowd(tasks, classes, workers=60, votes=4, lured=0.0):
    """A share `lured` of the wrong votes fall on one class that is like the task's own."""
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=tasks)
    skill = np.linspace(0.3, 0.9, workers)
    task = np.repeat(np.arange(tasks), votes)
    worker = distinct_workers(tasks, votes, workers, rng).ravel()
    wrong = np.where(rng.random(len(task)) < lured, truth[task] ^ 1, rng.integers(classes, size=len(task)))
    label = np.where(rng.random(len(task)) < skill[worker], truth[task], wrong)
    return from_codes(task, worker, label, (tasks, workers, classes)), truth, skill


@pytest.mark.parametrize("model", [Spammer(), Spammer(typical_skill=(0.9, 0.25))])
def test_the_sparse_steps_are_those_of_the_matrices(model):
    log = with_gold(model.simulate(tasks=400, workers=15, classes=6, votes=4), 40)
    votes = coded(replace(log, control=np.arange(400) < 20))
    steps = SparseSpammer(model, 6)
    mixture = mixture_of(model, 6)
    sparse, _ = iterate(steps, steps.typical(15), [votes], passes=4)
    dense, _ = iterate(mixture, mixture.typical(15), [starting_at(votes)._replace(pull=0.0)], passes=4)
    assert sparse.ability == pytest.approx(dense.parameters.ability)
    assert sparse.prevalence.ravel() == pytest.approx(dense.parameters.prevalence)
    assert sparse.habit == pytest.approx(dense.parameters.habit)


@pytest.mark.parametrize("lured", [0, 0.5])
def test_confidence_holds_with_a_hundred_classes(lured):
    log, truth, skill = crowd(2500, 100, lured=lured)
    fit = bc.fit(log)
    assert not fit.labeller.learner.matrices
    right = (fit.probabilities.argmax(axis=1) == truth).mean()
    assert fit.labels["confidence"].mean() == pytest.approx(right, abs=0.05)
    assert np.corrcoef(fit.workers["skill"], skill)[0, 1] > 0.9


@pytest.mark.parametrize(("lured", "votes"), [(0, 3), (1, 3), (0.5, 5)])
def test_doing_without_matrices_changes_only_precision(lured, votes, monkeypatch):
    log, *_ = crowd(1500, 30, workers=200, votes=votes, lured=lured)
    without = bc.fit(log, draws=10)
    monkeypatch.setattr(of_classes, "MANY_CLASSES", 31)
    with_matrices = bc.fit(log, engine="map", draws=10)
    assert [fit.labeller.learner.matrices for fit in (without, with_matrices)] == [False, True]
    assert without.accuracy.estimate == pytest.approx(with_matrices.accuracy.estimate, abs=0.02)
    assert (without.labels["label"] == with_matrices.labels["label"]).mean() > 0.95


def test_its_labeller_is_additive_and_is_stored_with_what_gold_taught(tmp_path):
    log, truth, _ = crowd(600, 300)
    log = replace(log, gold=np.where(np.arange(600) < 80, truth, -1))
    fit = bc.fit(log)
    fit.save(tmp_path)
    opened = bc.load(tmp_path)
    pd.testing.assert_frame_equal(opened.labels, fit.labels)
    assert list(fit.labels)[4:6] == ["second", "p_second"]
    assert opened.gold_check()["tasks"] == 80
    state = opened.labeller.start()
    for vote in range(1, 4):
        state = opened.labeller.update(state, log.worker[vote], log.label[vote])
    assert opened.labeller.belief(state) == pytest.approx(fit.without_vote[0], abs=1e-5)
    with pytest.raises(bc.InputError, match="cannot set `pattern`"):
        bc.fit(log, gold_model=bc.models.GoldModel(pattern=1))


def test_a_thousand_classes_are_read_fitted_and_rewarded(cli, tmp_path):
    log, _, skill = crowd(3000, 1000, votes=5)
    frame(log).to_csv(tmp_path / "votes.csv", index=False)
    assert cli("fit", tmp_path / "votes.csv", "--out", tmp_path / "fit").status == 0
    assert bc.rewards.compute(tmp_path / "fit").shares["score"].corr(pd.Series(skill)) > 0.9
    assert (
        "too many" in cli("fit", tmp_path / "votes.csv", "--model", "confusion", "--out", tmp_path / "no").err
    )

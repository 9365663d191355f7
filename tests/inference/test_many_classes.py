from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.inference.engines.em import iterate, mixture_of, starting_at
from bayescrowd.inference.labeller import choosing
from bayescrowd.models import Spammer
from bayescrowd.models.steps.sparse import SparseSpammer
from bayescrowd.models.votes import coded
from tests.crowds import frame, many_classes, with_gold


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
    log, truth, skill = many_classes(2500, 100, lured=lured)
    fit = bc.fit(log)
    assert not fit.labeller.learner.matrices
    right = (fit.probabilities.argmax(axis=1) == truth).mean()
    assert fit.labels["confidence"].mean() == pytest.approx(right, abs=0.07)
    assert np.corrcoef(fit.workers["skill"], skill)[0, 1] > 0.9


@pytest.mark.parametrize(("lured", "votes"), [(0, 3), (1, 3), (0.5, 5)])
def test_doing_without_matrices_changes_only_precision(lured, votes, monkeypatch):
    log, truth, _ = many_classes(1500, 30, workers=200, votes=votes, lured=lured)
    without = bc.fit(log, draws=10)
    monkeypatch.setattr(choosing, "MANY_CLASSES", 31)
    with_matrices = bc.fit(log, engine="map", draws=10)
    assert [fit.labeller.learner.matrices for fit in (without, with_matrices)] == [False, True]
    # Going without may cost confidence, but must not add any.
    assert without.accuracy.estimate < with_matrices.accuracy.estimate + 0.02
    assert without.accuracy.estimate > (without.probabilities.argmax(axis=1) == truth).mean() - 0.1
    sure = with_matrices.labels["confidence"] > 0.5
    assert (without.labels["label"] == with_matrices.labels["label"])[sure].mean() > 0.9


def test_its_labeller_is_additive_and_is_stored_with_what_gold_taught(tmp_path):
    log, truth, _ = many_classes(600, 300)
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
    log, _, skill = many_classes(3000, 1000, votes=5)
    frame(log).to_csv(tmp_path / "votes.csv", index=False)
    assert cli("fit", tmp_path / "votes.csv", "--out", tmp_path / "fit").status == 0
    assert bc.rewards.compute(tmp_path / "fit").shares["score"].corr(pd.Series(skill)) > 0.9
    assert (
        "too many" in cli("fit", tmp_path / "votes.csv", "--model", "confusion", "--out", tmp_path / "no").err
    )

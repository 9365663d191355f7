"""The regression and its weighing, against independent workings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

import bayescrowd as bc
from bayescrowd.answers.families import Bernoulli, Categorical, Normal
from bayescrowd.inference.content.features import Features, Rows
from bayescrowd.inference.content.folds import FOLDS
from bayescrowd.inference.content.prior import learn_content
from bayescrowd.inference.content.regression import regressed
from bayescrowd.inference.content.weighing import Weighing
from bayescrowd.models import ContentModel
from tests.content import jobs


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(80, 6)).astype(np.float32)
    return features, features[:, :2] + rng.normal(size=(80, 2)), np.arange(80) % FOLDS


def test_each_score_is_a_ridge_regression_on_the_other_folds(problem):
    features, answers, fold = problem
    centred = features - features.mean(axis=0)
    rows = Rows(csr_array(features[:, :3]), features[:, 3:])
    _, scores = regressed(rows, features.mean(axis=0), answers, fold, 3.0)
    expected = np.empty_like(answers)
    for held in (fold == number for number in range(FOLDS)):
        targets = answers[~held] - answers[~held].mean(axis=0)
        expected[held] = Ridge(3.0, fit_intercept=False).fit(centred[~held], targets).predict(centred[held])
        expected[held] -= expected[held].mean(axis=0)
    assert scores == pytest.approx(expected / np.sqrt((expected**2).sum(axis=1).mean()), abs=0.02)


def test_that_regression_is_the_mode_of_the_pymc_statement(problem):
    features, answers, _ = problem
    centred = features - features.mean(axis=0)
    weights = Ridge(3.0).fit(centred, answers).coef_.T
    slope = ContentModel().build(centred.astype(float), answers).compile_dlogp(mode="FAST_COMPILE")
    assert abs(slope({"weights": weights.astype(float)})).max() < 1e-3
    assert abs(slope({"weights": 0.9 * weights.astype(float)})).max() > 1


def test_a_tasks_own_votes_do_not_reach_its_score():
    votes, tasks, truth = jobs.classes(voted=500)
    log = bc.read(votes, inputs=tasks, content="text")
    belief = 0.1 + 0.7 * (truth[:, None] == np.array(log.classes))
    turned = belief.copy()
    turned[0] = np.roll(belief[0], 1)
    first, second = (learn_content(ContentModel(), log, each).prior.scores(log) for each in (belief, turned))
    # All scores share one scale, which is set by all tasks.
    assert first[0] / np.linalg.norm(first[0]) == pytest.approx(
        second[0] / np.linalg.norm(second[0]), abs=2e-3
    )
    assert abs(first - second).max() > 0.05


def test_a_task_whose_id_is_used_again_is_scored_by_its_new_content():
    votes, tasks, truth = jobs.classes(voted=500)
    log = bc.read(votes, inputs=tasks, content="text")
    prior = learn_content(ContentModel(), log, 0.1 + 0.7 * (truth[:, None] == np.array(log.classes))).prior
    backwards = replace(log, content=log.content[::-1].reset_index(drop=True))
    assert np.mean(np.array(log.classes)[prior.scores(backwards)[:, :3].argmax(axis=1)] == truth[::-1]) > 0.8


@pytest.mark.parametrize(
    ("family", "belief"),
    [(Categorical(), [[0.2, 0.5, 0.3]]), (Bernoulli(), [[0.2, 0.9]]), (Normal(3, 2), [[4.0, 0.5]])],
)
def test_the_slope_of_a_cumulant_is_the_mean_of_the_statistics(family, belief):
    belief = np.array(belief)
    natural = family.natural(belief)
    steps = 1e-6 * np.eye(natural.shape[1])
    slope = (family.cumulant(natural + steps) - family.cumulant(natural - steps)) / 2e-6
    assert slope == pytest.approx(family.statistics(belief)[0], abs=1e-5)
    assert family.belief(natural) == pytest.approx(belief)


def test_the_slope_of_known_odds_is_recovered_from_noisy_votes():
    rng = np.random.default_rng(0)
    score = rng.normal(size=20_000)
    truth = rng.random(len(score)) < 1 / (1 + np.exp(-2 * score))
    chance = np.where(truth ^ (rng.random(len(score)) < 0.2), 0.8, 0.2)
    scores = np.c_[-score, score, 0 * score, 0 * score]
    found = Weighing.of(ContentModel(), Categorical(), np.c_[1 - chance, chance], scores)
    assert found.slope == pytest.approx(1, abs=0.08)
    backwards = Weighing.of(ContentModel(), Categorical(), np.c_[chance, 1 - chance], scores)
    assert backwards.slope == 0


def test_odd_cells_give_finite_features():
    table = pd.DataFrame(
        {
            "text": pd.array(["", "é" * 9000, "😀 ok", "\0", "ok"], dtype="str"),
            "same": np.ones(5, np.float32),
            "gaps": np.array([np.nan, 1e30, 2.5, 0, 1], np.float32) / 1e15,
            "blank": np.full(5, np.nan, np.float32),
        }
    )
    rows = Features.of(table).rows(table)
    assert np.isfinite(rows.numbers).all()
    assert np.isfinite(rows.words.data).all()
    assert rows.words[[2]].nnz

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import expit

import bayescrowd as bc
from bayescrowd.analysis import Missing
from bayescrowd.inference.checks.prediction import predictive_check
from bayescrowd.inference.checks.scores import credit
from bayescrowd.inference.own.beliefs import without_vote
from bayescrowd.inference.own.terms import evaluator
from bayescrowd.inference.posterior.groups import groups_of, tree_of
from bayescrowd.models import coordinates, observe
from tests.crowds import codes, coin, simulate, votes

TASKS = 400


def by_viewtime(log):
    """A worker is more often right when she sees the picture for longer."""
    long = (log.details["viewtime"] > 500).to_numpy()
    with pm.Model(coords=coordinates(log)) as model:
        ability = pm.Normal("ability", 0.5, 1, dims="worker")
        right = pm.math.sigmoid(ability[log.worker] + pm.Normal("effect", 0, 1) * long)[:, None]
        chance = pm.math.where(np.eye(3, dtype=bool)[log.label], right, (1 - right) / 2)
        observe(log, np.full(3, 1 / 3), pm.math.log(chance))
    return model


def timed_votes():
    """Six workers to whom two tasks in five are a blur. On half the tasks, also three guessers and a ring of four."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=TASKS)
    clear = rng.random(TASKS) < 0.6
    shared = rng.integers(3, size=TASKS)
    parts = []
    for worker in [
        *(f"real{n}" for n in range(6)),
        *(f"guess{n}" for n in range(3)),
        *(f"ring{n}" for n in range(4)),
    ]:
        viewtime = rng.choice([100, 1000], TASKS)
        knows = worker.startswith("real") & clear & (rng.random(TASKS) < np.where(viewtime > 500, 0.95, 0.6))
        guess = shared if worker.startswith("ring") else rng.integers(3, size=TASKS)
        label = np.array(list("abc"))[np.where(knows, truth, guess)]
        parts.append(
            pd.DataFrame({"task": range(TASKS), "worker": worker, "label": label, "viewtime": viewtime})
        )
    table = pd.concat(parts, ignore_index=True)
    return table[table["worker"].str.startswith("real") | (table["task"] < TASKS // 2)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("own")
    bc.fit(timed_votes(), by_viewtime, chains=2, draws=100, prior_predictive=True).save(path)
    return path


@pytest.fixture(scope="module")
def fit(folder):
    return bc.load(folder)


def scores_by_role(fit):
    shares = bc.rewards.compute(fit).shares
    return shares.groupby(shares["worker"].str[:-1])["score"].mean()


def test_a_model_can_use_a_column_of_the_log(fit):
    assert fit.posterior["model_posterior"]["effect"].quantile(0.01) > 0


def test_guessers_and_copies_earn_as_little_as_under_the_default_model(fit):
    own = scores_by_role(fit)
    default = scores_by_role(bc.fit(fit.log, engine="map"))
    assert (own[["guess", "ring"]] < default[["guess", "ring"]] + 0.02).all()
    assert own["real"] == pytest.approx(default["real"], abs=0.1)


def test_the_model_gets_one_vote_for_a_ring(fit):
    assert fit.workers.query("flag == 'copies'")["worker"].tolist() == ["ring0", "ring1", "ring2", "ring3"]
    assert (fit.without_vote[fit.log.worker == 9] == fit.without_vote[fit.log.worker == 12]).all()


def test_a_model_that_misses_hard_tasks_is_warned_of(fit):
    assert "predictive-check" in codes(fit.warnings)


def test_predicted_agreement_is_what_the_draws_imply(fit):
    draws = fit.posterior["model_posterior"]
    voters = np.flatnonzero(fit.copies.original == np.arange(13))
    ability = draws["ability"].values[..., voters]
    right = (expit(ability) + expit(ability + draws["effect"].values[..., None])).reshape(-1, 10, 1) / 2
    other = right.transpose(0, 2, 1)
    agreeing = (right * other + (1 - right) * (1 - other) / 2).mean(axis=0)
    everyone = agreeing[~np.eye(10, dtype=bool)].mean()
    real = agreeing[3:9, 3:9][~np.eye(6, dtype=bool)].mean()
    assert predictive_check(fit.posterior)["predicted"][0] == pytest.approx((everyone + real) / 2, abs=0.005)


def test_the_prior_is_that_of_her_model(fit):
    rng = np.random.default_rng(0)
    right = expit(rng.normal(0.5, 1, 100_000) + rng.normal(size=100_000) * rng.integers(2, size=100_000))
    assert fit.posterior["prior"]["accuracy"].mean() == pytest.approx(right.mean(), abs=0.02)
    assert set(fit.posterior["prior"]) <= set(fit.posterior["posterior"])
    assert set(fit.posterior["model_prior"]) == set(fit.posterior["model_posterior"])
    assert fit.posterior["prior_predictive"]["agreement"].shape == (1, 200, 3)


@pytest.mark.parametrize(
    "command",
    [
        "label FIT LOG",
        "reward audit FIT",
        "process choose FIT --error-cost 1 --vote-cost 0.01",
        "process search run FIT --error-cost 1 --vote-cost 0.01",
        "fit LOG --prior FIT",
    ],
)
def test_what_would_need_another_model_is_refused(command, folder, cli, tmp_path):
    timed_votes().to_csv(tmp_path / "log.csv", index=False)
    paths = {"FIT": folder, "LOG": tmp_path / "log.csv"}
    result = cli(*(paths.get(word, word) for word in command.split()), "--out", tmp_path / "out")
    assert result.status == 1
    assert "the model by_viewtime" in result.err.splitlines()[-1]


def test_an_analysis_leaves_out_what_the_model_cannot_give(fit):
    groups = groups_of(fit.posterior)
    groups["posterior_mean"] = groups["posterior_mean"].drop_vars("without_vote")
    bare = replace(fit, posterior=tree_of(groups))
    analysis = bc.analyze(bare, "10.00")
    assert analysis.rewards.total == 10
    assert isinstance(analysis.process, Missing)
    with pytest.raises(bc.InputError, match="mechanism"):
        bc.analyze(bare, "10.00", paying={"mechanism": "none"})


def one_accuracy(log):
    with pm.Model(coords=coordinates(log)) as model:
        right = pm.Beta("right", 3, 2)
        chance = pm.math.where(np.eye(2, dtype=bool)[log.label], right, 1 - right)
        observe(log, np.array([0.7, 0.3]), pm.math.log(chance))
    return model


def test_a_belief_without_a_voter_is_that_of_a_fit_without_her_votes():
    log = bc.read(votes("1:a:x 1:b:x 1:c:x 2:a:y 2:b:x 2:c:y"))
    log = replace(log, source=np.array([0, 0, 2], np.int32))
    rng = np.random.default_rng(0)
    prior = rng.beta(3, 2, 200_000)[:, None]

    def joint(labels):
        return np.prod([np.where(np.eye(2)[label], prior, 1 - prior) for label in labels], axis=0) * [
            0.7,
            0.3,
        ]

    second = joint([1, 0, 1]).sum(axis=1)
    weight = joint([0, 0, 0]).sum(axis=1) * second
    draws = rng.choice(prior[:, 0], 3000, p=weight / weight.sum())
    terms = evaluator(one_accuracy(log))
    found = without_vote(log, (terms({"right": right}) for right in draws))
    # The first two accounts are one ring, so on the first task only the third vote is left.
    exact = second @ joint([0])
    assert found[:2, 0] == pytest.approx(exact[0] / exact.sum(), abs=0.01)


def test_probabilities_that_do_not_sum_to_one_predict_nothing():
    def tempered(log):
        with pm.Model(coords=coordinates(log)) as model:
            observe(log, np.full(2, 0.5), pm.Beta("power", 2, 2) * np.log(coin(0.8))[log.label])
        return model

    with pytest.raises(bc.InputError, match="sum to 1"):
        bc.fit(simulate([coin(0.8)] * 3, 20, 3).log, tempered, prior_predictive=True)


@pytest.mark.slow
def test_the_work_time_model_finds_who_hurries(project, cli, tmp_path):
    sample = project / "data" / "sample_batch.csv"
    model = project / "models" / "work_time.py"
    assert cli("fit", sample, "--model", model, "--draws", 100, "--chains", 2, "--out", tmp_path).status == 0
    fit = bc.load(tmp_path)
    truth = pd.read_csv(project / "data" / "sample_truth.csv")["gold"]
    assert (fit.labels["label"] == truth).mean() > 0.88
    # In the sample, guessers and drifting workers are the quick ones.
    assert fit.posterior["model_posterior"]["time_effect"].quantile(0.05) > 0
    assert bc.rewards.compute(fit, "10.00").total == Decimal("10.00")


@pytest.mark.slow
def test_the_model_of_hard_tasks_finds_them(project):
    simulation = simulate([np.eye(4) * 0.88 + 0.03] * 8, 120, 6)
    log = simulation.log
    rng = np.random.default_rng(0)
    hard = np.arange(120) < 30
    log = replace(log, label=np.where(hard[log.task], rng.integers(4, size=720), log.label).astype(np.int32))
    fit = bc.fit(log, project / "models" / "hard_tasks.py", chains=2, draws=100)
    difficulty = fit.posterior["model_posterior"]["difficulty"].mean(["chain", "draw"]).values
    assert (difficulty[hard, None] > difficulty[~hard]).mean() > 0.85
    assert credit(fit.probabilities[~hard], simulation.truth[~hard]).mean() > 0.95
    assert fit.posterior["log_likelihood"]["votes"].shape == (2, 100, 120)

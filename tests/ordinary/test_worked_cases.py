"""Small logs whose right answer a count or a mean gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import bayescrowd as bc
from bayescrowd.inference.checks.sample import is_picked
from bayescrowd.logs.whole import WholeLog
from tests.crowds import codes, coin, frame, simulate
from tests.ordinary.crowds import classes
from tests.ordinary.design import Design
from tests.ordinary.trial import trial_of


def rated(truth, error, votes=3):
    rng = np.random.default_rng(0)
    task = np.arange(len(truth)).repeat(votes)
    worker = rng.random((len(truth), 20)).argsort(axis=1)[:, :votes].ravel()
    return pd.DataFrame({"task": task, "worker": worker, "label": error(truth[task], rng)})


def scores(votes):
    return bc.fit(bc.read(votes, answers="ratings"), draws=10).labels.sort_values("task")["score"].to_numpy()


@pytest.mark.parametrize(("wins", "losses"), [(11, 9), (60, 40), (5, 1)])
def test_one_pair_with_one_vote_a_worker_is_a_coin_of_unknown_bias(wins, losses):
    worker = np.arange(wins + losses)
    left, right = np.where(worker % 2, [["oak"], ["ash"]], [["ash"], ["oak"]])
    votes = pd.DataFrame(
        {"worker": worker, "left": left, "right": right, "label": ["ash"] * wins + ["oak"] * losses}
    )
    assert bc.fit(votes).beats("ash", "oak") == pytest.approx(beta.sf(0.5, wins + 1, losses + 1), abs=0.05)


def test_three_prompts_to_one_prove_little_however_many_vote():
    rows = [
        (prompt, worker, *(("old", "new") if worker % 2 else ("new", "old")), "new" if prompt else "old")
        for prompt in range(4)
        for worker in range(10)
    ]
    fit = bc.fit(pd.DataFrame(rows, columns=["task", "worker", "left", "right", "label"]))
    assert fit.beats("new", "old") == pytest.approx(beta.sf(0.5, 4, 2), abs=0.12)


def test_ratings_that_agree_are_no_slips_however_rare():
    truth = np.where(np.arange(1000) % 100, 5, 1)
    votes = rated(truth, lambda level, rng: np.round(level + rng.normal(0, 0.3, len(level))).clip(1, 5))
    assert scores(votes)[truth == 1].max() < 1.5


@pytest.mark.parametrize("sign", [1, -1])
def test_one_price_of_the_other_sign_changes_no_other(sign):
    truth = np.exp(np.random.default_rng(1).normal(4, 1.3, 400))
    votes = rated(truth, lambda level, rng: sign * (level * rng.lognormal(0, 0.2, len(level))).round(1), 4)
    votes.loc[0, "label"] = -0.5 * sign
    assert sign * scores(votes) == pytest.approx(truth, rel=0.45)


def test_one_wild_rating_is_named_and_leaves_the_agreement_as_it_was():
    truth = np.linspace(10, 90, 13)
    votes = rated(truth, lambda level, rng: np.round(level + rng.normal(0, 5, len(level))))
    wild = votes.assign(label=votes["label"].mask(votes.index == 30, 850))
    clean, fit = (bc.fit(bc.read(table, answers="ratings"), draws=10) for table in (votes, wild))
    assert "850" in {each.code: each.message for each in fit.warnings}["slips"]
    alphas = [bc.estimate(each).agreement["estimate"][0] for each in (clean, fit)]
    assert alphas[1] == pytest.approx(alphas[0], abs=0.02)


def test_a_team_whose_tasks_all_had_one_class_is_still_heard():
    trials = [
        trial_of(classes(Design.drawn({"teams", "a uniform batch"}, 600, rng), rng), engine="map", draws=10)
        for rng in map(np.random.default_rng, range(8))
    ]
    assert sum(trial.ours.sum() for trial in trials) < sum(trial.plain.sum() for trial in trials)


@pytest.mark.parametrize("read", [bc.read, bc.read_shards])
def test_gold_with_as_many_of_each_class_is_no_sample(read, tmp_path):
    made = simulate([coin(0.8)] * 20, 2000, 3, [0.9, 0.1])
    picked = np.concatenate([np.flatnonzero(made.truth == label)[:50] for label in (0, 1)])
    gold = np.where(np.isin(np.arange(2000), picked), made.truth, -1)
    (tmp_path / "votes").mkdir()
    bc.logs.tidy(replace(made.log, gold=gold)).to_parquet(tmp_path / "votes" / "all.parquet")
    bc.fit(read(tmp_path / "votes"), engine="map", draws=10).save(tmp_path / "fit")
    fit = bc.load(tmp_path / "fit")
    share = bc.estimate(fit).table.iloc[1]
    assert "gold-not-random" in codes(fit.warnings)
    assert share["basis"] == "votes"
    assert share["low"] < made.truth.mean() < share["high"]
    assert fit.probabilities == pytest.approx(
        bc.fit(made.log, engine="map", draws=10).probabilities, abs=0.01
    )


def test_a_random_sample_is_kept_as_one():
    made = simulate([coin(0.95, 20)] * 20, 1000, 3)
    for rng in map(np.random.default_rng, range(200)):
        gold = np.where(rng.permutation(1000) < rng.integers(5, 200), made.truth, -1)
        assert not is_picked(WholeLog.of(replace(made.log, gold=gold)))


def test_a_judge_that_repeats_one_answer_does_not_overrule_the_other():
    made = simulate([coin(0.6, 5), np.tile([0.97, 0.03, 0, 0, 0], (5, 1))], 500, 2)
    fit = bc.fit(bc.read(frame(made.log), judges="*"), engine="map", draws=10)
    assert (fit.probabilities.argmax(axis=1) == made.truth).mean() > 0.55

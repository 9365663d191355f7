from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bayescrowd import InputError, bonuses, jobs
from bayescrowd.bonuses.design import confounding
from bayescrowd.bonuses.planning.evaluation import evaluate
from bayescrowd.bonuses.states import fitting, gibbs
from bayescrowd.bonuses.states.selection import choose_states
from bayescrowd.files.storage import write_folder

TERMS = {"tasks": 9, "value_high": 0.15, "cost": 0.05}


def earned(true, seed, states=None):
    fitted = bonuses.fit(bonuses.simulate(true, bonuses.pilot(500, 20, seed=seed), seed=seed), states, seed)
    plan = bonuses.plan(fitted, seed=seed, **TERMS)
    return fitted, plan, evaluate(plan.schedule, true.possibilities, plan.stakes).utility[0]


@pytest.mark.slow
def test_a_learned_schedule_is_nearly_optimal(reference):
    fitted, plan, utility = earned(reference, seed=0)
    assert utility >= 0.78 and fitted.model.states == 2 and fitted.chains.convergence.settled
    assert fitted.summary()["held_out"] > fitted.summary()["held_out_no_effect"]
    row = plan.row("optimal")
    assert row["utility_low"] < utility < row["utility_high"] and 0 < row["gain_low"] < row["gain"]


def test_workers_who_ignore_bonuses_get_none(reference):
    initial, transition, high = reference.estimate
    deaf = bonuses.StateModel(bonuses.Parameters(initial, transition[[0, 0]], high[[0, 0]]))
    _, plan, utility = earned(deaf, seed=0, states=2)
    assert plan.policy == "none" and utility == pytest.approx(0.637839, abs=1e-6)


@pytest.fixture(scope="module")
def small(reference):
    return bonuses.simulate(reference, bonuses.pilot(40, 10))


def test_the_same_seed_gives_the_same_fit_and_it_reads_back(small, tmp_path):
    fitted = bonuses.fit(small, 2)
    with jobs.threads(1):
        again = bonuses.fit(small.sample(frac=1, random_state=0), 2)
    write_folder(tmp_path, fitted.files())
    for other in again.model, bonuses.load_model(tmp_path):
        np.testing.assert_array_equal(other.draws.transition, fitted.model.draws.transition)
        np.testing.assert_allclose(other.estimate.transition, fitted.model.estimate.transition)
    assert fitted.posterior["posterior"]["high_quality"].dims == ("chain", "draw", "bonus", "state")


def test_bonuses_that_never_varied_give_states_and_no_schedule(reference):
    table = bonuses.simulate(reference, bonuses.pilot(100, 10).assign(bonus=0))
    fitted = bonuses.fit(table, 2)
    assert fitted.states["high_quality"].tolist() == pytest.approx([0.9, 0.12], abs=0.05)
    last = table.groupby("worker")["quality"].apply(lambda run: run.tail(3).sum()).to_numpy()
    assert (fitted.workers["state"][last == 0] == 2).all()
    plan = bonuses.plan(fitted, assume_randomised=True, **TERMS)
    assert plan.schedule is None and plan.warnings[0].code == fitted.warnings[0].code == "offers-never-varied"


@pytest.mark.parametrize("workers", [2, 249, 250])
def test_the_size_of_a_pilot_does_not_decide_whether_workers_may_differ(workers):
    alike = bonuses.populations.TwoCapabilities(((0.5, 0.7),))
    sequences = bonuses.read_sequences(bonuses.simulate(alike, bonuses.pilot(workers, 8)))
    chosen = choose_states(sequences, None, seed=0).query("chosen")
    assert chosen["states"].item() == 2
    assert choose_states(sequences.without_offers(), None, seed=0).query("chosen")["states"].item() == 1


def test_a_huge_log_is_sampled_and_every_worker_still_gets_a_state(small, monkeypatch):
    monkeypatch.setattr(fitting, "MAX_ANSWERS", 200)
    fitted = bonuses.fit(small, 1)
    assert "a random 200 answers by 20 workers" in fitted.notes[0] and len(fitted.workers) == 40


@pytest.mark.parametrize(("answers", "workers", "kept"), [(400, 40, 40), (399, 40, 39), (400, 39, 39)])
def test_a_sample_is_taken_only_past_either_limit(small, answers, workers, kept):
    sample = bonuses.read_sequences(small).sample(answers, workers, np.random.default_rng(0))
    assert len(sample.workers) == kept


@pytest.mark.parametrize(("sweeps", "thinning"), [(10, [2, 10]), (1, [1])])
def test_chains_are_lengthened_only_as_far_as_the_data_allow(small, reference, monkeypatch, sweeps, thinning):
    used, real = [], gibbs.chain
    monkeypatch.setattr(gibbs, "_MAX_WORK", sweeps * len(small) * 2 * gibbs.DRAWS)
    monkeypatch.setattr(gibbs, "worst", lambda _: SimpleNamespace(settled=False))
    monkeypatch.setattr(gibbs, "chain", lambda *given: used.append(given[3]) or real(*given[:3], 1, given[4]))
    gibbs.sample(bonuses.read_sequences(small).rows, reference.estimate, seed=0)
    assert sorted(set(used)) == thinning


@pytest.mark.parametrize(
    ("offer", "words"),
    [
        (lambda t: t["step"] % 5 == 0, "position"),
        (lambda t: (t["step"] > 5) ^ (t.index % 97 == 0), "position"),
        (lambda t: t["worker"] < "w20", "same offer"),
        (lambda t: t["step"] > t.index // 10 % 9, "practice or tiredness"),
        (lambda t: t["bonus"] * t["quality"], "bonuses paid"),
    ],
)
def test_offers_that_were_not_random_are_recognised(small, offer, words):
    assert words in confounding(bonuses.read_sequences(small.assign(bonus=offer(small).astype(int))))


@pytest.mark.parametrize(("workers", "tasks"), [(5, 40), (10, 10), (50, 9), (200, 2)])
def test_random_offers_are_not_taken_for_confounded(workers, tasks):
    for seed in range(25):
        table, rng = bonuses.pilot(workers, tasks, seed=seed), np.random.default_rng(seed)
        table["quality"] = rng.integers(2, size=len(table))
        assert not confounding(bonuses.read_sequences(table))
        assert not confounding(bonuses.read_sequences(table.assign(bonus=rng.random(len(table)) < 0.2)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.drop(columns="step"), "no step column"),
        (lambda t: t.head(0), "no rows"),
        (lambda t: t.assign(quality=0.7), "0 or 1"),
        (lambda t: t.assign(quality=""), "no task has a quality"),
        (lambda t: t.assign(bonus=-1), "amount on offer"),
        (lambda t: t.assign(bonus=range(len(t))), "400 different values"),
        (lambda t: pd.concat([t, t.head(1)]), "already has a row"),
        (lambda t: t.head(10), "two workers"),
    ],
)
def test_bad_sequences_are_named(small, change, words):
    with pytest.raises(InputError, match=words):
        bonuses.fit(change(small))


def test_speech_is_confounded(real_data):
    fitted = bonuses.fit(real_data / "sequences" / "speech.csv", states=2)
    assert "position" in fitted.obstacle and bonuses.plan(fitted, **TERMS).schedule is None


@pytest.mark.slow
def test_keypress_gets_three_levels(real_data):
    fitted = bonuses.fit(real_data / "sequences" / "keypress.csv", states=4)
    schedule = bonuses.plan(fitted, tasks=20, value_high=200, cost=(5, 10, 30)).schedule
    assert fitted.effects["high_quality"].diff().min() > 0.03
    assert schedule.levels == (5, 10, 30) and schedule.nodes[:, 0].max() == 2
    assert fitted.summary()["held_out"] > fitted.summary()["held_out_no_effect"]

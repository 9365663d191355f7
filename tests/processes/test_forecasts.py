from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import expit

import bayescrowd as bc
from bayescrowd.logs import from_codes
from bayescrowd.processes import BeatByK, Contest, Plan, choose, expect
from bayescrowd.processes.choice.crowd import BLUR, CrowdDraw, _binomial, _fit, _hits, pooled, posterior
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


def test_the_probabilities_of_kinds_and_truths_match_enumeration(simulate):
    log, rng = simulate(4, 3, seed=0), np.random.default_rng(0)
    start = CrowdDraw.start(12, 3)
    slips = np.array([[0, 0.9, 0.1], [0.3, 0, 0.7], [0.6, 0.4, 0]])
    effects = tuple(rng.normal(size=effect.shape) for effect in start.effects)
    crowd = replace(start, effects=effects, slips=slips, hidden=slips[:, ::-1][::-1], misleading=-np.ones(4))
    joint = np.zeros((4, 3))
    for task, apparent, level, truth in product(range(4), range(3), range(3), range(3)):
        chance, misled = crowd.levels[level] / 3, crowd.misled[apparent, level]
        for worker, label in zip(log.worker[log.task == task], log.label[log.task == task], strict=True):
            hit = (1 - BLUR[level]) * expit(sum(effects)[worker, apparent]) + BLUR[level] / 3
            chance *= hit if label == apparent else (1 - hit) * slips[apparent, label]
        joint[task, truth] += chance * (
            1 - misled if truth == apparent else misled * crowd.hidden[apparent, truth]
        )
    kinds, logs = crowd.kinds(log)
    assert np.exp(logs) == pytest.approx(joint.sum(axis=1))
    assert crowd.truth(kinds) * np.exp(logs)[:, None] == pytest.approx(joint)


def test_the_sampler_recovers_hard_tasks_workers_and_shared_errors():
    rng, (task, worker) = np.random.default_rng(0), np.indices((1500, 12)).reshape(2, -1)
    apparent, level = rng.integers(2, size=1500), rng.choice(3, 1500, p=[0.6, 0, 0.4])
    hits = np.linspace(0.7, 0.97, 12)[:, None] * (1 - BLUR) + BLUR / 2
    label = apparent[task] ^ (rng.random(len(task)) > hits[worker, level[task]])
    gold = apparent ^ (rng.random(1500) < np.array([0.03, 0, 0.25])[level])
    crowds = posterior(replace(from_codes(task, worker, label, (1500, 12, 2)), gold=gold), rng)
    assert np.mean([crowd.levels @ BLUR for crowd in crowds]) == pytest.approx(0.32, abs=0.05)
    assert np.mean([crowd.hits[:, :, 0] for crowd in crowds], axis=(0, 2)) == pytest.approx(
        hits[:, 0], abs=0.05
    )
    misled = np.mean([crowd.prevalence @ crowd.misled @ crowd.levels for crowd in crowds])
    assert misled == pytest.approx(0.6 * 0.03 + 0.4 * 0.25, abs=0.04)


def test_a_log_that_a_process_collected_forecasts_other_processes():
    log, _ = collected(Plan(("c0", "c1"), BeatByK(2, 15)), *every_vote(0.8, 2000, np.random.default_rng(1)))
    said, exact = forecast(log, tasks=10**6), [expect(rule, [0.8, 0.2]) for rule in RULES]
    assert list(said.votes) == pytest.approx([each.votes for each in exact], rel=0.04)
    assert list(said.accuracy) == pytest.approx([each.answers[0] for each in exact], abs=0.015)


def test_a_check_narrows_the_intervals_and_other_gold_does_not(pilot):
    checked = with_check(pilot, 300, seed=0)
    blind, known = forecast(with_check(pilot, 0, seed=0)), forecast(checked)
    widths = [(table.accuracy_high - table.accuracy_low).iloc[-1] for table in (blind, known)]
    assert widths[1] < 0.7 * widths[0]
    reviewed = forecast(replace(checked, sampling_weight=np.zeros(1000)))
    assert reviewed.equals(blind)


def test_a_small_batch_has_wider_intervals(pilot):
    small, large = (forecast(pilot, tasks=tasks).iloc[2] for tasks in (50, 50_000))
    assert small.accuracy == large.accuracy
    assert small.accuracy_low < large.accuracy_low < large.accuracy_high < small.accuracy_high
    assert small.cost_low < large.cost_low < large.cost_high < small.cost_high


def test_the_compiled_likelihood_of_votes_is_the_plain_one():
    rng = np.random.default_rng(0)
    votes, log_odds = rng.poisson(0.4, (2, 20, 4, len(BLUR))), rng.normal(0, 8, (20, 4))
    assert _fit(votes, log_odds, 0.3) == pytest.approx(_binomial(votes, _hits(log_odds, 0.3)))


def test_a_class_that_is_hardly_named_does_not_stand_for_a_second_kind_of_another(real_data):
    log = bc.read(real_data / "exports" / "mturk-adjectives.csv", label="Answer.adj_*")
    crowds = posterior(pooled(log)[1], np.random.default_rng(0))
    assert np.mean([crowd.prevalence[log.classes.index("Naa")] for crowd in crowds]) < 0.05

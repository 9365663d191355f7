"""The model of the crowd, and its sampler against the PyMC statement."""

from itertools import product

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import expit

import bayescrowd as bc
from bayescrowd.inference.engines import nuts
from bayescrowd.logs import from_codes
from bayescrowd.models.crowd import BLUR, CrowdDraw, CrowdModel, hit_chances
from bayescrowd.processes.choice import sampler

SLIPS = np.array([[0, 0.9, 0.1], [0.3, 0, 0.7], [0.6, 0.4, 0]])
COMPARED = "prevalence", "levels", "spreads", "slips", "misleading", "hits"


def moments(values):
    """Each entry's mean and mean square over (chain, draw), with their Monte Carlo errors."""
    values = values.reshape(*values.shape[:2], -1)
    values = values[:, :, values.any(axis=(0, 1))]
    values = np.concatenate([values, values**2], axis=2)
    return values.mean(axis=(0, 1)), array_stats.mcse(values, chain_axis=0, draw_axis=1)


@pytest.mark.slow
def test_the_sampler_matches_nuts():
    rng = np.random.default_rng(0)
    task, worker = np.indices((40, 6)).reshape(2, -1)
    truth = rng.choice(3, 40, p=[0.6, 0.3, 0.1])
    apparent = (truth + (np.arange(40) < 6)) % 3
    slipped = rng.random(len(task)) > np.linspace(0.5, 0.95, 6)[worker]
    label = (apparent[task] + slipped * rng.integers(1, 3, len(task))) % 3
    # The first two workers have too few votes for effects of their own.
    model = CrowdModel.of(from_codes(task, worker, label, (40, 6, 3)).keep_votes((worker > 1) | (task < 4)))
    exact = nuts.sample(model.statement(truth), COMPARED, chains=2, draws=500, seed=0)["posterior"]
    chains = [sampler.posterior(model, [truth] * 400, rng) for _ in range(2)]
    for name in COMPARED:
        ours, our_error = moments(np.array([[getattr(draw, name) for draw in chain] for chain in chains]))
        theirs, their_error = moments(exact[name].values)
        assert (abs(ours - theirs) < 4.5 * np.hypot(our_error, their_error)).all(), name


@pytest.mark.parametrize("votes", [0, 3, 12])
def test_the_probabilities_of_subtypes_match_enumeration(simulate, votes):
    log = simulate(4, 12, seed=0)
    log = log.keep_votes(np.arange(48) % 12 < votes)
    rng = np.random.default_rng(0)
    effects = tuple(rng.normal(size=shape) for shape in [(1, 1), (1, 3), (12, 1), (12, 3)])
    crowd = CrowdDraw(*rng.dirichlet(np.ones(3), 2), effects, (1, 1), SLIPS, misleading=0.2, guess=0.4)
    joint = np.zeros((4, 3, 3, 3))
    for task, truth, apparent, level in product(range(4), range(3), range(3), range(3)):
        chance = crowd.prevalence[apparent] * crowd.levels[level]
        for worker, label in zip(log.worker[log.task == task], log.label[log.task == task], strict=True):
            hit = (1 - BLUR[level]) * expit(sum(effects)[worker, apparent]) + BLUR[level] * 0.4
            chance *= hit if label == apparent else (1 - hit) * SLIPS[apparent, label]
        joint[task, truth, apparent, level] = chance * (
            0.8 if truth == apparent else 0.2 * SLIPS[apparent, truth]
        )
    for truth, expected in (None, joint.sum(axis=1)), (log.gold, joint[np.arange(4), log.gold]):
        subtypes, logs = crowd.subtypes(log, truth)
        assert np.exp(logs) == pytest.approx(expected.sum(axis=(1, 2)))
        assert subtypes * np.exp(logs)[:, None, None] == pytest.approx(expected)


def test_the_sampler_recovers_hard_tasks_workers_and_shared_errors():
    rng = np.random.default_rng(0)
    task, worker = np.indices((1500, 12)).reshape(2, -1)
    apparent = rng.integers(2, size=1500)
    level = rng.choice(3, 1500, p=[0.6, 0, 0.4])
    hits = np.linspace(0.7, 0.97, 12)[:, None] * (1 - BLUR) + BLUR / 2
    label = apparent[task] ^ (rng.random(len(task)) > hits[worker, level[task]])
    truth = apparent ^ (rng.random(1500) < 0.1)
    crowds = sampler.posterior(
        CrowdModel.of(from_codes(task, worker, label, (1500, 12, 2))), [truth] * 40, rng
    )
    assert np.mean([crowd.levels @ BLUR for crowd in crowds]) == pytest.approx(0.32, abs=0.05)
    found = np.mean([crowd.hits[1:, :, 0] for crowd in crowds], axis=(0, 2))
    assert found == pytest.approx(hits[:, 0], abs=0.05)
    assert np.mean([crowd.misleading for crowd in crowds]) == pytest.approx(0.1, abs=0.04)


def test_the_compiled_likelihood_of_votes_is_the_plain_one():
    rng = np.random.default_rng(0)
    votes = rng.poisson(0.4, (2, 20, 4, len(BLUR)))
    log_odds = rng.normal(0, 8, (20, 4))
    hits = hit_chances(log_odds, 0.3)
    plain = (votes[0] * np.log1p(-hits) + votes[1] * np.log(hits)).sum(axis=-1)
    assert sampler._log_likelihood(votes, log_odds, 0.3) == pytest.approx(plain)


def test_a_class_that_is_hardly_named_does_not_stand_for_a_subtype_of_another(real_data):
    log = bc.read(real_data / "exports" / "mturk-adjectives.csv", label="Answer.adj_*")
    truth = bc.fit(log, engine="map", chains=2, draws=10).probabilities.argmax(axis=1)
    crowds = sampler.posterior(CrowdModel.of(log), [truth] * 40, np.random.default_rng(0))
    assert np.mean([crowd.prevalence[log.classes.index("Naa")] for crowd in crowds]) < 0.05

"""The kernels are held to the PyMC statements, which define the models."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats

import bayescrowd as bc
from bayescrowd.models import BUILT_IN, Proficiency, Subtypes
from bayescrowd.models.votes import as_table, coded, task_posteriors
from tests.crowds import coin, simulate, with_gold


@pytest.fixture(scope="module")
def log():
    """Enough gold that the classes cannot swap, and some of it in control tasks."""
    crowd = [coin(accuracy, 3) for accuracy in (0.9, 0.85, 0.8, 0.7, 0.6)] + [
        np.tile([0.6, 0.3, 0.1], (3, 1))
    ]
    log = with_gold(simulate(crowd, 70, 4, [0.5, 0.3, 0.2]), 25)
    return replace(log, control=np.arange(70) < 10)


def moments(fit, name):
    """Each entry's mean and mean square, with their Monte Carlo errors."""
    values = fit.posterior["posterior"][name].values.astype(float)
    values = values.reshape(*values.shape[:2], -1)
    values = np.concatenate([values, values**2], axis=2)
    return values.mean(axis=(0, 1)), array_stats.mcse(values, chain_axis=0, draw_axis=1)


class NearMiss(Proficiency):
    """Errors fall on the next class far more often than on the one after."""

    def expected_rows(self, proficiency, habit, classes):
        errors = 0.9 * np.roll(np.eye(classes), 1, axis=1) + 0.1 * np.roll(np.eye(classes), 2, axis=1)
        return errors + proficiency[:, :, None] * (np.eye(classes) - errors)


class Curved(NearMiss):
    def expected_rows(self, proficiency, habit, classes):
        return super().expected_rows(proficiency**2, habit, classes)


class Rebuilt(Proficiency):
    def build(self, log):
        return NearMiss().build(log)


def test_a_subclass_is_recovered_and_its_fit_opens(tmp_path):
    simulation = NearMiss().simulate(tasks=3000, workers=6, classes=4)
    bc.fit(simulation.log, NearMiss()).save(tmp_path)
    fit = bc.load(tmp_path)
    assert fit.engine == "gibbs"
    assert np.abs(fit.confusion - simulation.parameters.confusion).max() < 4 * np.sqrt(0.25 / 2500)
    assert bc.rewards.compute(fit, "1.00").total == 1


@pytest.mark.parametrize("model", [Curved(), Rebuilt()], ids=["rows", "statement"])
@pytest.mark.parametrize("engine", ["gibbs", "map"])
def test_an_engine_declines_a_model_that_it_cannot_honour(log, model, engine):
    with pytest.raises(bc.InputError, match="NUTS"):
        bc.fit(log, model, engine)


OTHERS = [
    pytest.param(model, marks=pytest.mark.slow) for name, model in BUILT_IN.items() if name != "confusion"
]


@pytest.mark.parametrize(
    "model", [BUILT_IN["confusion"], NearMiss(), *OTHERS], ids=lambda model: type(model).__name__
)
def test_gibbs_matches_nuts(log, model):
    gibbs, nuts = (bc.fit(log, model, engine, chains=2, draws=500) for engine in ("gibbs", "nuts"))
    for variable in ("prevalence", "accuracy", "skill", "confusion", "crowd", "spread"):
        (ours, our_error), (theirs, their_error) = moments(gibbs, variable), moments(nuts, variable)
        assert (np.abs(ours - theirs) < 4.5 * np.hypot(our_error, their_error)).all(), variable


@pytest.mark.parametrize("name", BUILT_IN)
def test_map_is_within_the_posterior(log, name):
    exact, quick = (bc.fit(log, name, engine).posterior["posterior"]["skill"] for engine in ("gibbs", "map"))
    spread = exact.std(("chain", "draw"))
    assert (abs(exact.mean(("chain", "draw")) - quick.mean(("chain", "draw"))) < 0.75 * spread).all()
    assert (quick.std(("chain", "draw")) > 0.5 * spread).all()


def test_likelihood_matches_enumeration():
    simulation = Subtypes().simulate(tasks=3, workers=20, classes=2, votes=18)
    log, truth = with_gold(simulation, 1), simulation.parameters
    total = 0
    for kinds in itertools.product(range(6), repeat=3):
        chances = truth.matrices[log.worker, np.array(kinds)[log.task], log.label]
        total += (kinds[0] // 3 == log.gold[0]) * truth.prevalence[list(kinds)].prod() * chances.prod()
    found = task_posteriors(coded(log), truth.prevalence, as_table(truth.matrices))[1]
    assert found.sum() == pytest.approx(np.log(total))

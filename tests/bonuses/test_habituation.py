from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from bayescrowd import bonuses
from bayescrowd.bonuses.states.estimate import estimate
from bayescrowd.bonuses.states.habituation import exposure, with_habituation


def pilot_of(population, workers, tasks):
    return bonuses.read_sequences(bonuses.simulate(population, bonuses.pilot(workers, tasks)))


def measured(sequences):
    return with_habituation(
        bonuses.StateModel(estimate(sequences, 1, 1, np.random.default_rng(0))), sequences
    )


class Jaded:
    """Right 60% of the time and 80% with a bonus, less `loss` times the mean of the earlier offers."""

    def __init__(self, loss):
        self.loss = loss

    def hire(self, workers, rng):
        offers = []

        def work(bonus):
            earlier = np.mean(offers, axis=0) if offers else 0
            offers.append(bonus)
            return 0.6 + 0.2 * bonus - self.loss * earlier

        return work


@pytest.mark.parametrize("loss", [0, 0.3])
def test_the_loss_is_recovered(loss):
    sequences = pilot_of(Jaded(loss), 5000, 10)
    assert measured(sequences).habituation == pytest.approx(loss, abs=0.04)  # four standard errors


@pytest.mark.slow
def test_its_standard_error_is_its_spread_over_pilots():
    pilots = (
        bonuses.simulate(Jaded(0.4), bonuses.pilot(400, 10, seed=seed), seed=seed) for seed in range(50)
    )
    models = [measured(bonuses.read_sequences(pilot)) for pilot in pilots]
    spread = np.std([model.habituation for model in models])
    assert np.mean([model.habituation_sd for model in models]) == pytest.approx(spread, rel=0.3)


def test_the_lost_quality_equals_enumeration(project):
    model = bonuses.load_model(project / "models" / "reference_workers.json")
    schedule = bonuses.plan(model, tasks=5, value_high=0.15, cost=0.05).schedule
    lost = np.zeros(2)
    for record in product((0, 1), repeat=5):
        offers, belief = [schedule.offer(record[:done]) for done in range(5)], model.estimate.initial
        for offer, quality in zip(offers, record, strict=True):
            belief = belief @ model.estimate.outcomes()[offer, quality]
        for done in range(1, 5):
            lost[offers[done]] += belief.sum() * (np.mean(offers[:done]) - 0.2)
    assert exposure(schedule, replace(model, habituation=0.3, mean_offer=0.2), 5) == pytest.approx(lost)


@pytest.mark.slow
def test_every_figure_of_a_plan_comes_true_for_workers_who_get_used_to_a_bonus():
    fitted = bonuses.fit(pilot_of(Jaded(0.3), 1500, 10), states=1)
    plan = bonuses.plan(fitted, tasks=10, value_high=1, cost=0.05, policy="always")
    # The fall has a standard error of 0.02, and acts on up to seven tasks' worth.
    for policy, offers in ("none", 0), ("random", 0.5), ("always", 1):
        high = 10 * (0.6 + 0.2 * offers) - 9 * 0.3 * offers
        assert plan.row(policy)["high_quality"] == pytest.approx(high, abs=0.4)
    assert "habituation" in {warning.code for warning in fitted.warnings} & {
        each.code for each in plan.warnings
    }
    always = plan.row("always")
    assert always["bonuses_paid"] == pytest.approx(always["high_quality"])
    assert always["utility"] == pytest.approx(0.95 * always["high_quality"])
    assert always["gain"] < 0 and always["beats_none"] < 0.1
    assert plan.summary()["gain"] == always["gain"] and plan.habit_cost > 2
    assert 10 * fitted.effects["steady_high_quality"][1] == pytest.approx(always["high_quality"], abs=0.02)


def test_a_bonus_that_wears_off_is_not_recommended(tmp_path):
    bonuses.fit(pilot_of(Jaded(0.3), 500, 30), states=1).save(tmp_path)
    plan = bonuses.plan(tmp_path, tasks=10, value_high=1, cost=0.05)
    assert plan.policy == "none" and plan.policies["gain"].max() == 0
    assert [warning.code for warning in plan.summary()["warnings"]] == ["lost-to-habituation"]
    assert bonuses.plan(tmp_path, tasks=1, value_high=1, cost=0.05).policy == "optimal"

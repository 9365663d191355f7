import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.models import Confusion, Proficiency
from tests.crowds import coin, frame, simulate


@pytest.fixture(scope="module")
def workers():
    crowd = [coin(0.92)] * 8 + [coin(0.5), [[1, 0], [1, 0]]]
    simulation = simulate(crowd, 400, 5, [0.8, 0.2])
    brief = pd.DataFrame(
        {"task": simulation.log.tasks[:2], "worker": "z", "label": [f"c{k}" for k in simulation.truth[:2]]}
    )
    return bc.fit(pd.concat([frame(simulation.log), brief])).workers


def test_workers_are_marked_by_skill(workers):
    assert workers["flag"].tolist() == ["invite"] * 8 + ["guesses", "one answer", ""]


def test_a_constant_answer_is_accurate_but_has_no_skill(workers):
    assert workers["accuracy"][9] > 0.7
    assert abs(workers["skill"][9]) < 0.1


def test_two_right_votes_give_a_wide_interval_near_the_crowd(workers):
    brief = workers.iloc[-1]
    assert brief["accuracy"] == pytest.approx(workers["accuracy"].mean(), abs=0.08)
    assert brief["accuracy_high"] - brief["accuracy_low"] > 0.25


def test_intervals_hold_the_truth_nine_times_in_ten():
    simulation = Confusion().simulate(tasks=1500, workers=200, votes=6, seed=3)
    truth = np.einsum("wkk,k->w", simulation.parameters.confusion, simulation.parameters.prevalence)
    table = bc.fit(simulation.log).workers
    covered = (table["accuracy_low"] <= truth) & (truth <= table["accuracy_high"])
    assert covered.mean() == pytest.approx(0.9, abs=3.5 * np.sqrt(0.09 / 200))


def test_loo_and_prediction_find_the_model_behind_the_votes():
    # Half the tasks are easy and half are close to coin flips, which one number a worker cannot mimic.
    log = simulate([[[0.98, 0.02], [0.6, 0.4], [0.02, 0.98], [0.4, 0.6]]] * 12, 300, 8).log
    comparison = bc.compare(log, [Proficiency(), "subtypes"])
    assert comparison.models["model"].tolist() == ["subtypes", "proficiency"]
    assert comparison.models["behind"][1] > 2 * comparison.models["behind_error"][1]
    rows = comparison.predictions.query("statistic == 'unanimous tasks'").set_index("model")
    assert rows["predicted_high"]["proficiency"] < rows["observed"]["proficiency"]
    assert (
        rows["predicted_low"]["subtypes"] < rows["observed"]["subtypes"] < rows["predicted_high"]["subtypes"]
    )


def test_guessers_who_favour_one_answer_are_not_invited():
    fit = bc.fit(simulate([[[0.96, 0.04]] * 2] * 15, 300, 3).log)
    assert not fit.beyond_chance
    assert "invite" not in set(fit.workers["flag"])

"""Bonuses that are learned as a batch goes."""

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.live.offers import PILOT_CHANCE, Offers, Schedule
from bayescrowd.logs.batches.events import Leased
from bayescrowd.logs.batches.history import Lease, Worker
from benchmarks import live


def worker_with(*offers, chance=1.0):
    return Worker(
        "w",
        [
            Lease(Leased(0, str(at), "w", at, "needed", offer=each, chance=chance), 0)
            for at, each in enumerate(offers)
        ],
    )


def test_the_belief_moves_on_while_grades_are_missing():
    # Without an offer half of the good workers slip, and an offer pays only for those who have.
    transition = np.array([[[0.5, 0.5], [0, 1]], [[1, 0], [1, 0]]])
    values = np.tile([[1.0, 0], [0, 0.6]], (11, 1, 1))
    schedule = Schedule(np.array([1.0, 0]), transition, values)
    histories = (), (False,), (False, False), (False, False, True)
    assert [schedule.offers(worker_with(*each)) for each in histories] == [False, False, True, False]
    graded = Schedule(schedule.initial, transition, values, {"w": (2, np.array([1.0, 0]))})
    assert not graded.offers(worker_with(False, False, False))


def test_who_is_in_the_pilot():
    assert Offers(None, 0.0).chance(worker_with(), 5, 0.9) == PILOT_CHANCE
    assert Offers(None, 0.0).chance(worker_with(), 40, 0.9) == 0
    assert Offers(None, 0.5).chance(worker_with(), 40, 0.9) == PILOT_CHANCE
    assert Offers(None, 0.0).chance(worker_with(), 400, 0.01) == PILOT_CHANCE
    assert Offers(None, 0.0).chance(worker_with(True, chance=PILOT_CHANCE), 400, 0.9) == PILOT_CHANCE


def test_offers_that_followed_a_schedule_do_not_pass_for_random():
    rng = np.random.default_rng(0)
    task, worker = np.indices((40, 6)).reshape(2, -1)
    votes = pd.DataFrame({"task": task, "worker": worker, "label": (task + (rng.random(240) < 0.2)) % 2})
    votes["time"] = pd.Timestamp("2030-01-01") + pd.to_timedelta(task, "min")
    votes["offer_chance"] = np.where(worker < 4, 0.4, rng.integers(2, size=240))
    votes["bonus"] = 0.05 * (rng.random(240) < votes["offer_chance"])
    sequences = bc.bonuses.sequences_of(bc.fit(bc.read(votes, bonus="bonus"), engine="map", draws=10))
    assert sequences.workers.tolist() == ["0", "1", "2", "3"]


@pytest.mark.parametrize("workers", ["reference", pytest.param("ignore bonuses", marks=pytest.mark.slow)])
def test_offers_are_learned_where_they_pay(monkeypatch, workers):
    monkeypatch.setattr(live, "WORKERS", 90)
    monkeypatch.setattr("bayescrowd.live.batch.STALE", 0.1)
    monkeypatch.setattr("bayescrowd.live.forecasting.GROWTH", 0.3)
    found = live.offers(workers, 4, seed=1)
    assert found["Live"] > (1.25 if workers == "reference" else 0.85) * found["Never"]

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.crowds import coin, simulate


@pytest.mark.parametrize("votes", [2, 3, 5])
def test_nobody_declines_when_the_last_tasks_are_hard_for_all(votes):
    log = simulate([coin(0.9)] * 20, 2000, votes).log
    guess = np.random.default_rng(0).integers(2, size=len(log.task))
    times = pd.DataFrame({"time": pd.to_datetime(log.task, unit="s", utc=True)})
    fit = bc.fit(replace(log, label=np.where(log.task > 1500, guess, log.label), details=times), engine="map")
    assert set(fit.workers["flag"]) <= {"", "invite"}


def test_a_worker_who_turns_to_guessing_in_a_batch_is_flagged():
    log = simulate([coin(0.9)] * 20, 2000, 3).log
    late = np.isin(np.arange(len(log.task)), np.flatnonzero(log.worker == 4)[-80:])
    label = np.where(late, np.random.default_rng(0).integers(2, size=len(late)), log.label)
    fit = bc.fit(
        replace(
            log, label=label, details=pd.DataFrame({"time": pd.to_datetime(log.task, unit="s", utc=True)})
        )
    )
    workers = fit.workers
    assert np.flatnonzero(workers["flag"] == "declining").tolist() == [4]
    assert workers["recent_skill"][4] < 0.1 < 0.5 < workers["skill"][4]
    assert workers["recent_skill"].drop(4).mean() == pytest.approx(0.8, abs=0.05)
    assert bc.roster(fit).block == ["w04"]


def test_four_good_batches_do_not_hide_a_bad_one():
    fit = None
    for batch in range(5):
        crowd = [coin(0.5 if batch == 4 else 0.95)] + [coin(0.9)] * 9
        log = simulate(crowd, 200, 3, seed=batch).log
        fit = bc.fit(replace(log, tasks=log.tasks + f"-{batch}"), engine="map", prior=fit)
        assert fit.workers["flag"].tolist() == ["declining" if batch == 4 else "invite"] + ["invite"] * 9
    assert bc.rewards.compute(fit).shares["score"][0] < 0.15


def test_without_an_order_nothing_is_said_of_recent_skill():
    assert bc.fit(simulate([coin(0.9)] * 5, 50, 3).log, engine="map").workers["recent_skill"].isna().all()

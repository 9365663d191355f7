"""A quick sample of the simulated crowds that benchmarks/ordinary.py fits by the thousand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.ordinary.crowds import KINDS, crowd
from tests.ordinary.trial import fit_of, trial_of

CROWDS = 30
every_kind = pytest.mark.parametrize("kind", range(len(KINDS)), ids=[make.__name__ for make, _ in KINDS])


@every_kind
def test_no_crowd_is_labelled_clearly_worse_than_by_the_plain_method_and_intervals_hold(kind):
    trials = {
        seed: trial_of(crowd(seed), engine="map") for seed in range(kind, CROWDS * len(KINDS), len(KINDS))
    }
    assert [seed for seed, trial in trials.items() if trial.clearly_worse] == []
    held = pd.DataFrame([trial.held for trial in trials.values()])
    assert (held.mean() + 2 * held.sem() > 0.85).all(), held.mean()


@pytest.mark.parametrize("seed", range(1, 60, len(KINDS)))
@pytest.mark.parametrize(("origin", "unit"), [(1000, 0.01), (0, -7)])
def test_the_units_and_the_sign_of_ratings_change_nothing(seed, origin, unit):
    made = crowd(seed)
    other = replace(made, votes=made.votes.assign(label=origin + unit * made.votes["label"]))
    mean, sd = fit_of(made).belief.T
    other_mean, other_sd = fit_of(other).belief.T
    assert np.quantile(abs((other_mean - origin) / unit - mean) / sd, 0.99) < 0.1
    assert other_sd / abs(unit) == pytest.approx(sd, rel=0.05)


@pytest.mark.parametrize("seed", range(120, 144))
def test_names_and_the_order_of_rows_change_nothing(seed):
    made = crowd(seed)
    rng = np.random.default_rng(seed)
    task, worker = (rng.permutation(made.votes[name].max() + 1) for name in ("task", "worker"))
    votes = made.votes.assign(task=task[made.votes["task"]], worker=worker[made.votes["worker"]])
    fit, other = (
        fit_of(replace(made, votes=each), engine="map", draws=10)
        for each in (made.votes, votes.sample(frac=1, random_state=rng))
    )
    tasks = other.log.tasks.get_indexer(task[fit.log.tasks.astype(int)].astype(str))
    workers = other.log.workers.get_indexer(worker[fit.log.workers.astype(int)].astype(str))
    assert other.belief[tasks] == pytest.approx(fit.belief, rel=1e-3, abs=1e-3)
    assert other.verdicts.account.score()[workers] == pytest.approx(fit.verdicts.account.score(), abs=1e-3)

"""What was stored in format 1 keeps opening. The files hold simulated data; never write them again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import bayescrowd as bc


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format1", tmp_path / "stored")


def test_a_fit_and_its_process(stored):
    fit, written = bc.load(stored / "fit"), pd.read_csv(stored / "fit" / "labels.csv")
    assert fit.labels["p_c1"].tolist() == pytest.approx(written["p_c1"].tolist(), rel=1e-5)
    assert fit.workers["votes"].sum() == 90
    assert len(bc.processes.Plan.load(stored / "fit").next(fit.log)) == 30


def test_a_trust_pool_and_a_schedule(stored):
    pool = bc.rewards.TrustPool.load(stored / "pool.json")
    assert list(pool.outcomes) == ["A"]
    assert len(pool.assign("B")) == 4
    assert bc.bonuses.load_schedule(stored / "schedule.json").offer() == 0


def test_a_ledger_remembers_what_was_paid(stored):
    assert not bc.payments.pay(stored / "payouts.csv", "example", ledger=stored / "ledger.sqlite").plan.owed


def test_a_market_a_ranker_and_a_search(stored, cli):
    assert cli("market", "status", stored / "market").status == 0
    assert pd.read_csv(stored / "market" / "status" / "trades.csv")["trader"].tolist() == ["first"]
    assert "second" in cli("community", "rank", "status", stored / "ranker.sqlite").out
    assert cli("process", "search", "ask", stored / "search").status == 0


def test_worker_states_with_their_posterior(stored):
    model = bc.bonuses.load_model(stored / "states")
    assert (model.levels, model.draws.transition.shape) == ((0, 0.05), (2000, 2, 2, 2))
    assert bc.bonuses.plan(model, tasks=3, value_high=1, cost=0.05).schedule.offers == (0, 1)

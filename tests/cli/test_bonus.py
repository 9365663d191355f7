"""The bonus commands, from a pilot to its payouts, and their reports."""

import json
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

REFERENCE = Path(__file__).parents[2] / "models" / "reference_workers.json"
TERMS = "--tasks", 9, "--value-high", 0.15, "--cost", 0.05


@pytest.fixture
def bonus(cli, tmp_path, monkeypatch):
    """Runs a bonus command in a scratch folder that holds a finished pilot, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        ran = cli("bonus", *arguments)
        assert ran.status == status, ran.err
        return " ".join((ran.err if status else ran.out).split())

    call("pilot", "--workers", 80, "--tasks", 10, "--out", "offers.csv")
    call("simulate", REFERENCE, "offers.csv", "--out", "pilot.csv")
    return call


def test_from_pilot_to_payouts(bonus):
    assert "points is the change with a bonus" in bonus("fit", "pilot.csv", "--out", "fit")
    assert "your gain for each worker" in bonus("plan", "fit", *TERMS, "--value-low", -0.01, "--out", "fit")
    assert list(pd.read_csv("fit/policies.csv"))[:4] == ["policy", "utility", "bonuses_paid", "high_quality"]
    report = Path("fit/report.html").read_text(encoding="utf-8")
    assert all(
        title in report for title in ("The states", "The schedule", "Four example workers", "on purpose")
    )
    bonus("simulate", REFERENCE, "fit/schedule.json", "--workers", 30, "--out", "live.csv")
    live = pd.read_csv("live.csv")
    live.query("step < 5").to_csv("so_far.csv", index=False)
    bonus("next", "fit/schedule.json", "so_far.csv", "--out", "next.csv")
    assert pd.read_csv("next.csv")["bonus"].tolist() == live.query("step == 5")["bonus"].tolist()
    bonus("owed", "live.csv", "--amount", 0.05, "--out", "payouts.csv")
    assert pd.read_csv("payouts.csv")["amount"].sum() == pytest.approx(0.05 * live["bonus"] @ live["quality"])


def test_the_prior_is_stored_on_request(bonus):
    bonus("fit", "pilot.csv", "--states", 2, "--prior-predictive", "--no-report", "--out", "fit")
    assert {"prior", "prior_predictive"} < set(xr.load_datatree("fit/posterior.nc").children)
    bonus("plan", "fit", *TERMS, "--no-report", "--out", "plan")


def test_a_confounded_pilot_leaves_no_schedule_behind(bonus):
    pd.read_csv("pilot.csv").eval("bonus = step % 2").to_csv("fixed.csv", index=False)
    assert "position" in bonus("fit", "fixed.csv", "--states", 2, "--out", "fit")
    bonus("plan", "fit", *TERMS, "--assume-randomised", "--no-report", "--out", "plan")
    assert json.loads(Path("plan/schedule.json").read_text())["format"] == 1
    assert "--assume-randomised" in bonus("plan", "fit/model.json", *TERMS, "--out", "plan")
    assert not Path("plan/schedule.json").exists()


def test_nothing_of_the_users_is_overwritten(bonus):
    assert "being read" in bonus("owed", "pilot.csv", "--amount", 1, "--out", "pilot.csv", status=1)
    Path("fit.json").touch()
    assert "would be lost" in bonus("fit", "pilot.csv", "--out", ".", status=1)


def test_offers_without_qualities_are_named(bonus):
    assert "no quality column" in bonus("fit", "offers.csv", "--out", "fit", status=1)
    assert not Path("fit").exists()


def test_a_new_pilot_replaces_offers_but_not_their_qualities(bonus):
    again, before = ("pilot", "--workers", 5, "--tasks", 3, "--out"), Path("pilot.csv").read_bytes()
    assert "15 tasks" in bonus(*again, "offers.csv")
    bonus(*again, "pilot.csv")
    assert [path.read_bytes() for path in Path().glob("*.old-*")] == [before]


def test_a_bonus_smaller_than_the_pilots_is_not_planned(bonus):
    pd.read_csv("pilot.csv").eval("bonus = bonus / 10").to_csv("dimes.csv", index=False)
    bonus("fit", "dimes.csv", "--states", 2, "--no-report", "--out", "fit")
    terms = "plan", "fit", "--tasks", 4, "--value-high", 1, "--no-report", "--out", "plan", "--cost"
    assert "the pilot offered 0, 0.1" in bonus(*terms, 0.01, status=1)
    bonus(*terms, 0.12)
    assert "levels" not in json.loads(Path("plan/schedule.json").read_text())

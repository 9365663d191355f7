from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.numerics.means import Quantities, Totals, from_gold
from bayescrowd.numerics.probability import interval
from tests.crowds import coin, frame, simulate, with_gold

TRIALS = 400
ERROR = np.sqrt(0.09 / TRIALS)


def coverage(truth, predicted, chance):
    """Over samples in which each task has its own chance to be drawn."""
    rng, held = np.random.default_rng(0), []
    for _ in range(TRIALS):
        known = rng.random(len(truth)) < chance
        value, residual = np.where(known, truth, predicted), known * (truth - predicted)
        totals = Totals.of(value[:, None], 0 * value[:, None], known, np.ones(len(truth), bool))
        tasks = Quantities(totals, residual[known, None], (known / chance)[known])
        low, high = interval(from_gold(tasks, rng).draws[:, 0])
        held.append(low <= truth.mean() <= high)
    return np.mean(held)


@pytest.mark.parametrize(
    ("share", "missed", "invented"),
    [(0.5, 0.2, 0.2), (0.5, 0.6, 0), (0.02, 0.5, 0), (0.02, 0, 0.02), (0.01, 1, 0), (0.3, 1, 1)],
    ids=["noisy", "biased", "rare and missed", "rare and overused", "never seen", "reversed"],
)
def test_a_check_holds_the_share_whatever_the_predictions(share, missed, invented):
    rng = np.random.default_rng(1)
    truth = (rng.random(2000) < share).astype(float)
    predicted = np.where(rng.random(2000) < np.where(truth, missed, invented), 1 - truth, truth)
    assert coverage(truth, predicted, 0.05) > 0.9 - 3 * ERROR


def test_weights_undo_an_uneven_sample():
    truth, predicted = (np.arange(3000) % 3 == 0).astype(float), np.where(np.arange(3000) < 1000, 0.9, 0.2)
    assert coverage(truth, predicted, np.where(predicted > 0.5, 0.1, 0.03)) > 0.9 - 3 * ERROR


def test_with_gold_on_every_task_the_shares_are_counted():
    simulation = simulate([coin(0.8)] * 5, 200, 3)
    table = bc.estimate(bc.fit(with_gold(simulation, 200), engine="map")).table
    assert table.iloc[1][["estimate", "low", "high"]].tolist() == pytest.approx([simulation.truth.mean()] * 3)


def test_control_questions_are_no_part_of_the_shares():
    simulation = simulate([coin(0.99)] * 5, 400, 3)
    control = (simulation.truth == 1) & (np.arange(400) < 300)
    log = replace(simulation.log, control=control, gold=np.where(control, 1, -1))
    row = bc.estimate(bc.fit(log, engine="map")).table.iloc[1]
    assert row["basis"] == "votes"
    assert row["low"] < simulation.truth[~control].mean() < row["high"]


def test_a_check_of_the_size_for_a_margin_reaches_it():
    simulation = simulate([coin(0.8)] * 10, 4000, 3)
    drawn = bc.check(bc.fit(simulation.log, engine="map"), margin=0.03)["task"]
    log = replace(simulation.log, gold=np.where(simulation.log.tasks.isin(drawn), simulation.truth, -1))
    fit = bc.fit(log, engine="map")
    assert 0.02 < bc.estimate(fit).table.eval("(high - low) / 2").max() < 0.033
    assert not bc.check(fit, 500)["task"].isin(drawn).any()


def test_groups_are_compared_through_the_command(cli, tmp_path):
    parts = []
    for seed, (system, good) in enumerate({"new": 0.7, "old": 0.4}.items()):
        simulation = simulate([coin(0.9)] * 8, 400, 3, [1 - good, good], seed)
        votes = frame(with_gold(simulation, 60))
        gold = np.where(
            simulation.log.task < 60, np.char.add("c", simulation.truth[simulation.log.task].astype(str)), ""
        )
        parts.append(votes.assign(task=system + votes["task"], system=system, gold=gold))
    pd.concat(parts).to_csv(tmp_path / "votes.csv", index=False)
    assert cli("fit", tmp_path / "votes.csv", "--out", tmp_path / "fit", "--no-report").status == 0
    assert cli("estimate", tmp_path / "fit", "--by", "system", "--out", tmp_path / "out").status == 0
    table = pd.read_csv(tmp_path / "out" / "estimates.csv")
    assert list(table) == ["quantity", "class", "group", "estimate", "low", "high", "basis"]
    row = table.query("quantity == 'difference'").iloc[1]
    assert (row["class"], row["group"], row["basis"]) == ("c1", "new - old", "gold")
    assert 0.1 < row["low"] < 0.3 < row["high"]
    assert "'system'" in cli("estimate", tmp_path / "fit", "--by", "model", "--out", tmp_path / "out").err
    assert cli("check", tmp_path / "fit", "--size", 7, "--out", tmp_path / "check.csv").status == 0
    assert pd.read_csv(tmp_path / "check.csv").shape == (7, 3)


@pytest.mark.parametrize("gold", [0, 100])
def test_a_nearly_perfect_crowds_accuracy_lies_inside_its_interval(gold):
    fit = bc.fit(with_gold(simulate([coin(0.99)] * 10, 1000, 5), gold), engine="map")
    row = bc.estimate(fit).table.iloc[-1]
    assert 0.95 < row.low < row.estimate < row.high <= 1


def test_the_report_names_the_higher_group_first_whatever_their_names():
    from bayescrowd.report.groups import sections

    table = frame(simulate([coin(0.95)] * 5, 200, 3).log)
    common = table.groupby("task")["label"].transform(lambda labels: labels.mode()[0])
    found = bc.estimate(bc.fit(table.assign(system=common.map({"c0": "a - b", "c1": "b - c"}))), "system")
    rows = sections(found)[0].blocks[0].rows
    assert [row[:3] for row in rows] in ([("a - b", "b - c", "c0")], [("b - c", "a - b", "c1")])
    assert all(0 < float(low) < float(gap) <= float(high) for *_, gap, low, high, _ in rows)


def test_the_ranges_of_two_classes_mirror_each_other(project):
    fit = bc.fit(bc.read(project / "data" / "sample_judged.csv", judges="SIM-judge*"), engine="map", draws=10)
    table = bc.estimate(fit, "system").table
    bad, good = (table[table["class"] == name].reset_index() for name in ("bad", "good"))
    total = (good["quantity"] == "share") * 1.0
    assert len(good) == 4
    assert np.allclose(bad["low"], total - good["high"])
    assert np.allclose(bad["high"], total - good["low"])


def test_groups_of_numbered_classes_point_to_ratings(cli, tmp_path):
    rng = np.random.default_rng(0)
    task = np.repeat(np.arange(60), 3)
    label = (task % 5 + rng.integers(-1, 2, len(task))).clip(0, 4)
    votes = pd.DataFrame(
        {"task": task, "worker": np.tile(list("abc"), 60), "label": label, "system": task % 2}
    )
    votes.to_csv(tmp_path / "votes.csv", index=False)
    printed = cli("estimate", tmp_path / "votes.csv", "--by", "system", "--out", tmp_path / "out").out
    assert "If the answers are ratings" in printed.partition("What to do next")[2]

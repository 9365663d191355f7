from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.inference.checks.scores import credit
from tests.crowds import coin, frame, judged_by_copies, sent_to_people, simulate, votes


@pytest.fixture(scope="module")
def mixed():
    _, log, truth = judged_by_copies()
    return bc.fit(log), truth


def test_judges_that_copy_one_source_do_not_outvote_people(mixed):
    fit, truth = mixed
    best = 0.85**3 + 3 * 0.85**2 * 0.15
    accuracy = credit(fit.probabilities, truth).mean()
    assert accuracy > best - 0.02
    assert 0.85 < fit.probabilities.max(axis=1).mean() < accuracy
    assert fit.panel_worth == pytest.approx(1)


def test_judges_and_people_get_their_own_accuracy(mixed):
    workers = mixed[0].workers
    assert workers["accuracy"].tolist() == pytest.approx(
        [0.85] * 3 + [0.7] * 4, abs=3.5 * np.sqrt(0.21 / 1000)
    )
    assert workers["kind"].tolist() == ["person"] * 3 + ["judge"] * 4


def reviewed(seed, design, misled=0.0, accuracy=0.9):
    """The fit of three judges on 600 tasks, of which people saw some, and how often each judge was right."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=600)
    seen = truth + (rng.random(600) < misled)
    judged = (seen[:, None] + (rng.random((600, 3)) > accuracy) * rng.integers(1, 3, (600, 3))) % 3
    sent = np.ptp(judged, axis=1) > 0 if design == "split" else rng.random(600) < 0.25
    fit = bc.fit(sent_to_people(judged, truth, 3, sent, rng), engine="map", draws=50)
    return fit, (judged == truth[:, None]).mean(axis=0)


@pytest.mark.parametrize("misled", [0, 0.15])
@pytest.mark.parametrize(("design", "error", "width"), [("split", 0.06, 0.45), ("random", 0.03, 0.13)])
def test_judges_intervals_hold_whichever_tasks_people_saw(design, error, width, misled):
    runs = [reviewed(seed, design, misled) for seed in range(10)]
    judges = pd.concat([fit.workers[:3].assign(truth=truth) for fit, truth in runs])
    assert judges["truth"].between(judges["accuracy_low"], judges["accuracy_high"]).mean() >= 0.7
    assert abs((judges["accuracy"] - judges["truth"]).mean()) < error
    assert (judges["accuracy_high"] - judges["accuracy_low"]).mean() < width


def test_poor_judges_are_not_overruled_where_they_agree_for_what_they_do_where_they_differ():
    fit, _ = reviewed(0, "split", accuracy=0.45)
    alone = fit.log.task_votes == 3
    assert (fit.probabilities.argmax(axis=1) == fit.log.label[fit.log.starts[:-1]])[alone].all()


def test_a_judge_on_her_own_does_not_borrow_the_record_of_a_unanimous_panel():
    table = frame(simulate([coin(0.8)] * 3 + [coin(0.95)] * 3, 900, 6).log)
    table = table[(table["worker"] == "w0") | table["task"].isin(table["task"].unique()[:300])]
    first = bc.fit(bc.read(table, judges=["w0", "w1", "w2"]), engine="map").workers.iloc[0]
    assert first.accuracy_low < 0.8 < first.accuracy_high


def test_a_person_who_copies_a_judge_leaves_its_interval_alone():
    table = frame(simulate([coin(0.9)] * 6, 300, 6).log)
    table = pd.concat([table, table[table["worker"] == "w0"].assign(worker="a")])
    judges = bc.fit(bc.read(table, judges=["w0", "w1", "w2"])).workers.query("kind == 'judge'")
    assert (judges["accuracy_high"] - judges["accuracy_low"]).max() < 0.1


def test_a_lone_judge_is_worth_one_vote_however_often_it_is_asked():
    table = frame(simulate([coin(0.75)] * 5, 300, 5).log).assign(worker="gpt")
    assert bc.fit(bc.read(table, judges="gpt"), engine="map").panel_worth == 1


def test_judges_are_neither_paid_nor_invited():
    log = replace(simulate([coin(0.95)] * 6, 200, 6).log, judge=np.arange(6) < 2)
    analysis = bc.analyze(log, "10.00", paying={"floor": "0.50"})
    assert analysis.fit.workers["flag"].tolist() == ["", ""] + ["invite"] * 4
    assert analysis.rewards.payouts["worker"].tolist() == ["w2", "w3", "w4", "w5"]
    assert analysis.rewards.total == 10


def test_independent_judges_are_worth_their_number():
    simulation = simulate([coin(0.75)] * 5, 1500, 5)
    log = replace(simulation.log, judge=np.ones(5, bool), gold=simulation.truth)
    assert bc.fit(log, engine="map").panel_worth == pytest.approx(5, rel=3.5 * np.sqrt(2 / 1500))


def test_a_judges_samples_show_its_doubt_and_are_one_vote():
    table = votes("sure:m:x " * 5 + "torn:m:x " * 3 + "torn:m:y " * 2 + "other:m:y " * 5 + "once:m:x")
    p = bc.fit(bc.read(table, judges="m")).labels.set_index("task")["p_x"]
    assert p["other"] < 0.5 < p["torn"] < p["sure"] < 0.9
    assert p["once"] == pytest.approx(p["sure"], abs=1e-3)


def test_judges_of_one_family_count_for_less():
    def sureness(*names):
        table = votes(" ".join([*(f"t:{name}:x" for name in names), "t:claude:y t:llama:y"]))
        return bc.fit(bc.read(table, judges="*")).labels["p_x"][0]

    assert sureness("gpt-3", "gpt-4", "gpt-5") < sureness("gpt", "gemini", "qwen") - 0.05


def test_judges_alone_go_through_analyze_and_their_fit_opens(cli, tmp_path):
    frame(judged_by_copies(300)[1]).to_csv(tmp_path / "votes.csv", index=False)
    result = cli("analyze", tmp_path / "votes.csv", "--judges", "*", "--out", tmp_path / "out")
    assert result.status == 0, result.err
    assert not (tmp_path / "out" / "shares.csv").exists()
    fit = bc.load(tmp_path / "out")
    assert fit.labels["confidence"].max() < 0.9
    assert fit.labels["p_c1"].tolist() == pytest.approx(
        pd.read_csv(tmp_path / "out" / "labels.csv")["p_c1"], rel=1e-5
    )
    with pytest.raises(bc.InputError, match="knows no judge 'new'"):
        fit.label(votes("t:new:c1"), judges="new")


def test_an_earlier_batch_keeps_its_judges(mixed):
    batch = bc.read(votes("a:w0:c1 a:w1:c1 a:w3:c0 a:w4:c0 a:w5:c0"), judges=["w3", "w4", "w5"])
    assert bc.fit(batch, prior=mixed[0]).labels["p_c1"][0] > 0.7

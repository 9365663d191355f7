"""Estimates are about people, and judges only predict them."""

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.logs.reading.votes.judges import family_name
from tests.proxies.crowds import SYSTEMS, TASKS, classes, ratings, rows


@pytest.fixture(scope="module")
def rated():
    votes, truth = ratings(lambda _: np.arange(120), np.random.default_rng(0))
    return votes, bc.fit(votes), truth


def test_means_are_the_peoples_and_the_judges_favourite_is_shown(rated):
    _, fit, truth = rated
    found = bc.estimate(fit, "system")
    means = found.table.query("quantity == 'mean' and group != ''").set_index("group").loc[SYSTEMS]
    assert set(means["basis"]) == {"people"}
    assert (abs(means["estimate"] - truth.reshape(-1, 4).mean(axis=0)) < means["high"] - means["low"]).all()
    # People's 30 tasks of a system would give 2 * 1.645 / sqrt(30).
    assert (means["high"] - means["low"]).mean() < 0.6
    assert found.judged.set_index("group")["judges"].idxmax() == "a"
    assert not fit.warnings


def test_a_stored_fit_gives_the_same_and_labels_tasks_that_only_judges_saw(rated, tmp_path):
    votes, fit, truth = rated
    fit.save(tmp_path)
    again = bc.load(tmp_path)
    pd.testing.assert_frame_equal(bc.estimate(again, "system").table, bc.estimate(fit, "system").table)
    later = votes[votes["task"] >= 120]
    assert again.label(later)["score"].to_numpy() == pytest.approx(fit.labels["score"][120:].to_numpy())
    rest = fit.labels[120:]
    held = (rest["score_low"] < truth[120:]) & (truth[120:] < rest["score_high"])
    assert held.mean() == pytest.approx(0.9, abs=0.08)


def test_people_who_saw_only_the_highest_scores_are_no_random_sample():
    votes, _ = ratings(lambda judged: np.argsort(judged)[-120:], np.random.default_rng(0))
    fit = bc.fit(votes)
    assert "people-not-random" in [each.code for each in fit.warnings]
    assert set(fit.judges["verdict"]) == {"not known"}
    with pytest.raises(bc.InputError, match="no random sample"):
        bc.estimate(fit, max_error=0.1)


def test_the_judges_are_priced(rated):
    table = bc.processes.choose(rated[1], vote_cost=0.1, judge_cost=0.01).table.set_index(["judges", "votes"])
    assert table.loc[(True, 0), "cost"] == pytest.approx(0.01)
    assert table.loc[(True, 1), "error"] < table.loc[(False, 1), "error"]


def test_the_ranking_is_the_peoples():
    rng = np.random.default_rng(0)
    sides = np.array([rng.permutation(4)[:2] for _ in range(TASKS)]).T
    items = {"left": SYSTEMS[sides[0]], "right": SYSTEMS[sides[1]]}

    def votes(scores):
        return np.where(np.subtract(*np.array(scores)[sides]) > rng.logistic(size=TASKS), "left", "right")

    frames = [rows(np.arange(TASKS), "judge", "llm", votes([5, 1, 2, 3]), **items)]
    frames += [rows(np.arange(100), f"p{at}", "person", votes([0, 1, 2, 3]), **items) for at in range(5)]
    fit = bc.fit(pd.concat(frames))
    assert list(fit.items["item"]) == list("dcba")
    found = bc.estimate(fit).judged.set_index("class")
    assert (found["estimate"].idxmin(), found["judges"].idxmax()) == ("a", "a")
    left = (frames[0]["label"] == "left").mean()
    assert fit.judges["picks_left"].item() == pytest.approx(left)


def test_a_better_judge_can_stand_in_and_a_worse_one_cannot(cli, tmp_path):
    votes, _ = classes({"good": 0.92, "poor": 0.6}, 400, np.random.default_rng(0))
    votes.to_csv(tmp_path / "votes.csv", index=False)
    done = cli("fit", tmp_path / "votes.csv", "--out", tmp_path / "out")
    judges = pd.read_csv(tmp_path / "out/judges.csv").set_index("judge")
    assert list(judges["verdict"][:2]) == ["can stand in", "cannot"]
    # Two answers agree if both are right or both are wrong.
    assert judges.loc["good", "agreement"] == pytest.approx(0.92 * 0.8 + 0.08 * 0.2, abs=0.045)
    assert judges.loc["good", "people_agreement"] == pytest.approx(0.68, abs=0.05)
    assert "3 workers and 2 judges" in done.out


def test_a_poor_judge_does_not_overrule_one_person_a_task():
    votes, _ = classes({"poor": 0.6}, TASKS, np.random.default_rng(0))
    people = votes[votes["worker"] == "p0"].assign(worker=lambda rows: "p" + (rows["task"] % 10).astype(str))
    fit = bc.fit(pd.concat([votes[votes["kind"] == "llm"], people]), engine="map")
    assert list(fit.labels["label"]) == list(people["label"])


def test_people_who_saw_only_disputes_do_not_move_the_share_of_the_rest():
    votes, truth = classes({"claude": 0.9, "gemini": 0.9, "llama": 0.9}, TASKS, np.random.default_rng(0))
    judged = votes["kind"] == "llm"
    disputed = votes["task"].map(votes[judged].groupby("task")["label"].nunique() > 1)
    found = bc.estimate(bc.fit(votes[judged | disputed], engine="map"))
    assert found.table["estimate"][1] == pytest.approx((truth == "yes").mean(), abs=0.06)
    assert [each.code for each in found.warnings] == ["people-not-random"]


def test_a_few_tasks_give_no_verdict_but_say_how_many_would():
    votes, _ = classes({"level": 0.8}, 15, np.random.default_rng(0))
    (row,) = bc.fit(votes, engine="map").judges.itertuples()
    assert row.verdict == "not known"
    assert row.more_tasks > 0


def test_accepted_labels_keep_to_the_limit_and_need_a_measure():
    votes, truth = classes({"claude": 0.85, "gemini": 0.85, "llama": 0.85}, 0, np.random.default_rng(0))
    with pytest.raises(bc.InputError, match="needs a measure"):
        bc.estimate(bc.fit(votes, engine="map"), max_error=0.05)
    gold = truth[:300].rename("gold").rename_axis("task").reset_index()
    found = bc.estimate(bc.fit(bc.read(votes, gold=gold), engine="map"), max_error=0.05).accepted
    labels = found.labels.set_index("task").loc[300:].query("accepted")
    # The three agree on 62% of the tasks, and are then 99.5% right; elsewhere they are 85% right.
    assert len(labels) == found.passed > 150
    assert (labels["label"] != truth[labels.index]).mean() <= 0.05


def test_a_family_is_the_models_and_not_the_gateways():
    names = "openrouter/anthropic/claude", "openrouter/google/gemini", "gpt-4o", "openai/gpt-4o"
    assert [family_name(name) for name in names] == ["claude", "gemini", "gpt", "gpt"]

"""Content in fits of simulated jobs."""

import json

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from tests.content import jobs

QUICK = {"engine": "map", "draws": 20}


def right(fit, truth, tasks=slice(None)):
    return np.mean(
        fit.labels.sort_values("task")["label"].to_numpy()[tasks] == truth[: len(fit.labels)][tasks]
    )


@pytest.fixture(scope="module")
def job():
    return jobs.classes()


@pytest.fixture(scope="module")
def plain(job):
    return bc.fit(job[0], **QUICK)


@pytest.fixture(scope="module")
def fit(job):
    return bc.fit(bc.read(job[0], inputs=job[1], content="text"), **QUICK)


def test_content_mends_labels_and_labels_tasks_without_votes(job, plain, fit):
    truth = job[2]
    assert right(fit, truth, slice(400)) > right(plain, truth) + 0.04
    assert right(fit, truth, slice(400, None)) > 0.65
    unvoted = fit.labels.query("votes == 0")
    assert len(unvoted) == 100
    assert unvoted["confidence"].mean() == pytest.approx(right(fit, truth, slice(400, None)), abs=0.12)


@pytest.mark.parametrize("script", ["greek", "chinese"])
def test_any_script_will_do(script):
    votes, tasks, truth = jobs.classes(script=script)
    assert right(bc.fit(bc.read(votes, inputs=tasks, content="text"), **QUICK), truth, slice(400, None)) > 0.6


def test_content_that_says_nothing_changes_little(job, plain):
    votes, tasks, _ = job
    shuffled = tasks.assign(text=tasks["text"].sample(frac=1, random_state=0).to_numpy())
    fit = bc.fit(bc.read(votes, inputs=shuffled, content="text"), **QUICK)
    assert abs(fit.probabilities[:400] - plain.probabilities).mean() < 0.01


def test_pay_workers_and_shares_are_those_of_the_votes(job, plain, fit):
    pd.testing.assert_frame_equal(fit.workers, plain.workers)
    for mechanism in ("posterior", "threshold"):
        ours, theirs = (bc.rewards.compute(each, 50, mechanism=mechanism).payouts for each in (fit, plain))
        pd.testing.assert_frame_equal(ours, theirs)
    with_groups = bc.fit(bc.read(job[0].merge(job[1][["task", "system"]])), **QUICK)
    ours, theirs = (
        bc.estimate(each, "system").table.query("quantity != 'accuracy' and group != ''")
        for each in (fit, with_groups)
    )
    pd.testing.assert_frame_equal(ours, theirs)


def test_a_stored_fit_gives_the_same_labels_and_labels_new_tasks(job, fit, tmp_path):
    fit.save(tmp_path)
    loaded = bc.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.labels, fit.labels)
    assert loaded.content_effect == fit.content_effect
    pd.testing.assert_frame_equal(loaded.label(job[0], inputs=job[1]), fit.labels)
    renamed = job[1][400:].assign(task=lambda rows: rows["task"] + 1000)
    assert loaded.label(inputs=renamed)["confidence"].tolist() == pytest.approx(
        fit.labels["confidence"][400:].tolist()
    )
    with pytest.raises(bc.InputError, match="inputs"):
        loaded.label(job[0])


def test_the_state_of_a_task_starts_from_its_content(fit):
    labeller = fit.labeller
    log = fit.log
    state = labeller.start(log)
    for turn in range(2):
        votes = log.starts[:400] + turn
        state[:400] = labeller.update(state[:400], log.worker[votes], log.label[votes])
    assert labeller.belief(state) == pytest.approx(fit.probabilities)


def test_the_review_starts_with_tasks_whose_votes_were_turned(job):
    votes, tasks, truth = jobs.classes(right=0.9)
    turned = votes["task"] < 10
    votes.loc[turned, "label"] = pd.Series(truth[votes["task"][turned]]).map({"a": "b", "b": "c", "c": "a"})
    review = bc.fit(bc.read(votes, inputs=tasks, content="text"), **QUICK).review
    assert (review["task"][:15] < 10).sum() >= 5


def test_judges_alone_teach_it_nothing_until_there_is_gold(job):
    votes, tasks, truth = jobs.classes(voted=500, depth=3)
    options = {"inputs": tasks, "content": "text", "judges": "*"}
    alone = bc.fit(bc.read(votes, **options), **QUICK)
    assert alone.content is None
    assert "content-not-used" in [each.code for each in alone.warnings]
    checked = bc.fit(bc.read(votes, gold=dict(enumerate(truth[:150])), **options), **QUICK)
    assert len(checked.content.keys) == 150


def test_gold_shows_an_error_that_the_crowd_shares():
    votes, tasks, truth = jobs.classes(tasks=900, voted=900, depth=3, right=0.9)
    misread = np.random.default_rng(0).random(900) < 0.3
    truth = np.where(misread, "a", truth)
    options = {
        "gold": dict(enumerate(truth[:150])),
        "inputs": tasks.assign(source=np.where(misread, "scan", "web")),
    }
    fit = bc.fit(bc.read(votes, content="source", **options), **QUICK)
    assert right(fit, truth, slice(150, None)) > right(fit.by_votes, truth, slice(150, None)) + 0.08
    assert fit.content_effect.right == pytest.approx(right(fit, truth, slice(150, None)), abs=0.08)


def test_ratings_gain_and_their_intervals_hold(tmp_path):
    votes, tasks, truth = jobs.ratings()
    log = bc.read(votes, inputs=tasks, content="x*", answers="ratings")
    fit = bc.fit(log, draws=20)
    errors = fit.labels["score"] - truth
    assert errors[:400].std() < 0.9 * (fit.by_votes.labels["score"] - truth[:400]).std()
    assert errors[400:].std() < 6.5
    held = fit.labels["score_low"].le(truth) & fit.labels["score_high"].ge(truth)
    assert 0.82 < held[:400].mean() < 0.97
    assert held[400:].mean() > 0.78
    fit.save(tmp_path)
    pd.testing.assert_frame_equal(bc.load(tmp_path).labels, fit.labels)


def test_ticks_gain():
    votes, tasks, truth = jobs.ticks()
    fit = bc.fit(bc.read(votes, inputs=tasks, content="x*", answers="several"), draws=20)
    wrong = (fit.belief > 0.5) != truth
    assert wrong[:400].mean() < ((fit.by_votes.belief > 0.5) != truth[:400]).mean() - 0.03
    assert wrong[400:].mean() < 0.22


@pytest.mark.parametrize("content", [[], ["--content", "*"]], ids=["inputs", "content"])
@pytest.mark.parametrize("kind", ["classes", "ratings", "several"])
def test_an_analysis_takes_tasks_without_votes_and_gold_on_them(cli, tmp_path, kind, content):
    votes, tasks, truth = {"classes": jobs.classes, "ratings": jobs.ratings, "several": jobs.ticks}[kind](
        tasks=150, voted=120, depth=3
    )
    gold = (
        ["|".join(np.compress(row, ["a", "b", "c"])) or "none" for row in truth]
        if kind == "several"
        else truth
    )
    tables = {
        "votes": votes,
        "tasks": tasks,
        "gold": pd.DataFrame({"task": tasks["task"], "gold": gold})[::4],
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    options = [
        "--inputs",
        tmp_path / "tasks.csv",
        "--gold",
        tmp_path / "gold.csv",
        "--answers",
        kind,
        *content,
    ]
    result = cli("analyze", tmp_path / "votes.csv", *options, "--draws", 20, "--out", tmp_path / "out")
    assert result.status == 0, result.err
    assert len(pd.read_csv(tmp_path / "out" / "labels.csv")) == 150
    assert "nan" not in result.out.split()
    assert ("content" in json.loads((tmp_path / "out" / "summary.json").read_text())) == bool(content)


def test_a_process_stops_sooner_with_content(job, fit, plain):
    rule = bc.processes.UntilSure(0.85)
    ours, theirs = (
        bc.processes.Plan(each.log.classes, rule, each.labeller).next(each.log)["wanted"][:400].gt(0).sum()
        for each in (fit, plain)
    )
    assert ours < 0.9 * theirs


def test_an_earlier_batch_teaches_its_content_too(job, fit):
    _, tasks, truth = job
    new = pd.DataFrame(
        {"task": [400, 400], "worker": [0, 1], "label": [truth[400], "a" if truth[400] != "a" else "b"]}
    )
    later = bc.fit(bc.read(new, inputs=tasks[400:], **fit.reading), prior=fit, **QUICK)
    assert np.mean(later.labels["label"] == truth[400:]) > 0.65


def test_copies_of_a_text_do_not_make_new_texts_look_sure():
    votes, tasks, truth = jobs.classes(tasks=700, voted=600)
    source = np.where(tasks["task"] < 600, tasks["task"] // 4, tasks["task"])
    rng = np.random.default_rng(1)
    useless = np.array(jobs.texts(rng.integers(0, 3, 700), rng))[source]
    votes["label"] = truth[source][votes["task"]]
    fit = bc.fit(bc.read(votes, inputs=tasks.assign(text=useless), content="text"), **QUICK)
    assert fit.labels["confidence"][600:].mean() < 0.5


def test_a_column_that_names_a_workers_batch_does_not_confirm_her():
    rng = np.random.default_rng(0)
    batch = np.repeat(np.arange(6), 100)
    label = np.where(batch == 0, "rare", rng.choice(["a", "b"], 600))
    votes = pd.DataFrame(
        {"task": range(600), "worker": batch, "label": label, "batch": [f"b{n}" for n in batch]}
    )
    fit = bc.fit(bc.read(votes, content="batch"), **QUICK)
    assert abs(fit.probabilities - fit.by_votes.probabilities).max() < 0.1


def test_numbers_in_another_unit_or_with_slips_make_nothing_sure():
    votes, tasks, truth = jobs.ratings()
    dirty = tasks.astype({"x0": object})
    dirty.loc[:1, "x0"] = "#DIV/0!"
    dirty.loc[2:12, "x0"] = -999
    fit = bc.fit(bc.read(votes, inputs=dirty, content="x0", answers="ratings"), draws=20)
    assert (fit.labels["score"] - truth)[400:].std() < 6.5
    in_cents = fit.label(inputs=tasks.assign(x0=100 * (tasks["x0"] + 5)))
    assert in_cents["score"].std() < 0.5


def test_new_votes_are_labelled_with_content_only_by_a_fit_that_has_it(job, plain, fit):
    votes, tasks, _ = job
    pd.testing.assert_frame_equal(fit.label(votes, content="none"), plain.labels)
    with pytest.raises(bc.InputError, match="learned nothing from content"):
        plain.label(votes, inputs=tasks, content="text")


def test_shares_are_of_all_tasks_when_the_voted_ones_are_no_sample():
    votes, tasks, truth = jobs.classes(tasks=900, voted=900, depth=3, right=0.85)
    tasks["text"] += " " + pd.Series(truth).map({"a": "red", "b": "blue", "c": "green"})
    votes = votes[(truth[votes["task"]] != "a") | (votes["task"] < 200)]
    share = bc.estimate(bc.fit(bc.read(votes, inputs=tasks, content="text"), **QUICK)).table.iloc[0]
    assert share["low"] < np.mean(truth == "a") < share["high"] < share["low"] + 0.25

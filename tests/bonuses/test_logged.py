"""Sequences from vote logs, simulated with a known effect of the bonus."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.bonuses.grades import independence
from bayescrowd.bonuses.states.estimate import estimate

PLAIN, PAID = 0.65, 0.8


def votes(tasks, classes, by_task, seed=0):
    """Three votes a task from 30 workers. The offer belongs to the task, as on MTurk, or to the vote."""
    rng = np.random.default_rng(seed)
    task, truth = np.arange(tasks).repeat(3), rng.integers(classes, size=tasks)
    bonus = (rng.random(tasks) < 0.4)[task] if by_task else rng.random(len(task)) < 0.4
    right = rng.random(len(task)) < np.where(bonus, PAID, PLAIN)
    return pd.DataFrame(
        {
            "task": task,
            "worker": rng.permuted(np.tile(np.arange(30), (tasks, 1)), axis=1)[:, :3].ravel(),
            "label": (truth[task] + ~right * rng.integers(1, classes, len(task))) % classes,
            "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.permutation(len(task)), "s"),
            "bonus": 0.05 * bonus,
        }
    )


def graded_by_majority(log):
    """Stands in for a fit that knows the crowd's accuracy, but not the offers."""
    classes, accuracy = len(log.classes), 0.6 * PLAIN + 0.4 * PAID
    odds = (accuracy * (classes - 1) / (1 - accuracy)) ** np.add.reduceat(
        np.eye(classes)[log.label], log.starts[:-1]
    )
    fit = Mock(bc.Fit, log=log, probabilities=odds / odds.sum(axis=1, keepdims=True))
    fit.by_votes = fit
    return fit


@pytest.mark.parametrize("by_task", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_noisy_grades_leave_the_effect_unbiased(classes, by_task):
    sequences = bc.bonuses.sequences_of(graded_by_majority(bc.read(votes(30_000, classes, by_task))))
    found = estimate(sequences, 1, 1, np.random.default_rng(0)).high_quality[:, 0]
    assert found == pytest.approx([PLAIN, PAID], abs=0.015)  # three standard errors with two classes


@pytest.mark.slow
def test_from_a_real_fit():
    fitted = bc.bonuses.fit(bc.fit(bc.read(votes(3000, 3, by_task=True))), states=1)
    effect = fitted.effects.iloc[1]
    assert fitted.model.levels == (0, 0.05) and not fitted.obstacle
    assert effect["rise"] == pytest.approx(PAID - PLAIN, abs=0.045)


@pytest.mark.parametrize("by_task", [False, True])
def test_a_bonus_that_ends_a_lazy_habit_is_seen_to_help(by_task):
    rng, table = np.random.default_rng(1), votes(6000, 2, by_task)
    truth, paid = rng.choice(2, 6000, p=[0.75, 0.25])[table["task"]], table["bonus"] > 0
    honest = (truth + (rng.random(len(table)) > 0.92)) % 2
    table["label"] = np.where(rng.random(len(table)) < np.where(paid, 0.1, 0.5), 0, honest)
    sequences = bc.bonuses.sequences_of(bc.fit(bc.read(table), engine="map", draws=10))
    found = estimate(sequences, 1, 1, rng).high_quality[:, 0]
    right = (table["label"] == truth).groupby(paid).mean().to_numpy()
    assert found == pytest.approx(right, abs=0.03)
    assert np.diff(found) == pytest.approx(np.diff(right), abs=0.025)  # the true rise is 0.07


def test_votes_that_share_a_task_and_its_offer_count_for_less():
    rng, task = np.random.default_rng(0), np.arange(20_000).repeat(5)
    # Half the tasks are always done right and half as by a coin, so two grades on one correlate by a third.
    quality = 1.0 * (rng.random(len(task)) < np.where(task % 2, 1, 0.5))
    by_task, by_vote = 1 * (rng.random(20_000) < 0.3)[task], 1 * (rng.random(len(task)) < 0.3)
    assert independence(task, by_task, quality) == pytest.approx(1 / (1 + 4 / 3), abs=0.02)
    assert independence(task, by_vote, quality) == pytest.approx(1, abs=0.04)


def test_a_lighter_weight_widens_the_posterior():
    sequences = bc.bonuses.sequences_of(graded_by_majority(bc.read(votes(1000, 2, by_task=True))))
    sure = replace(sequences, quality=sequences.quality.round())
    full, quarter = (
        bc.bonuses.fit(replace(sure, weight=weight), states=1).model.draws.high_quality.std(axis=0)
        for weight in (1, 0.25)
    )
    assert quarter / full == pytest.approx(2, rel=0.1)  # over four standard errors for 2,000 draws


@pytest.mark.slow
def test_workers_who_favour_the_common_class_do_not_look_flawless():
    rng = np.random.default_rng(0)
    table = votes(1500, 3, by_task=True).drop(columns="bonus")
    truth = rng.choice(3, 1500, p=[0.6, 0.2, 0.2])[table["task"]]
    honest = (truth + (rng.random(len(table)) > 0.8) * rng.integers(1, 3, len(table))) % 3
    table["label"] = np.where(table["worker"] < 10, 0, honest)
    sequences = bc.bonuses.sequences_of(bc.fit(bc.read(table)))
    lazy = (sequences.workers.astype(int) < 10)[sequences.worker]
    found = [estimate(sequences.keep(who), 1, 1, rng).high_quality.item() for who in (lazy, ~lazy)]
    assert found == pytest.approx([0.6, 0.8], abs=0.06)


def test_gold_is_a_sure_grade_and_time_gives_the_order():
    log = bc.read(votes(200, 3, by_task=True))
    log = replace(log, gold=np.zeros_like(log.gold))
    sequences, order = (
        bc.bonuses.sequences_of(graded_by_majority(log)),
        np.lexsort((log.details["time"], log.worker)),
    )
    np.testing.assert_array_equal(sequences.quality, log.label[order] == 0)
    np.testing.assert_array_equal(sequences.bonus, log.details["bonus"][order] > 0)


def test_questions_sent_in_together_are_one_step():
    table = pd.DataFrame(
        [
            (f"{page}-{question}", worker, question % 2, f"2025-01-01 10:0{page}:00", (page + worker) % 2)
            for page in range(3)
            for question in range(4)
            for worker in range(2)
        ],
        columns=["task", "worker", "label", "time", "bonus"],
    )
    sequences = bc.bonuses.sequences_of(graded_by_majority(bc.read(table)))
    assert sequences.step.tolist() == ([1] * 4 + [2] * 4 + [3] * 4) * 2
    assert sequences.lengths.tolist() == [3, 3] and "sent in together" in sequences.notes[-1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.drop(columns="time"), "`time`"),
        (lambda t: t.drop(columns=["time", "bonus"]), "bonus pilot"),
        (lambda t: t.assign(time="2025-01-01"), "too coarse"),
        (lambda t: t.drop_duplicates("task"), "no vote can be graded"),
    ],
)
def test_a_log_that_cannot_give_sequences_says_why(change, words):
    with pytest.raises(bc.InputError, match=words):
        bc.bonuses.sequences_of(graded_by_majority(bc.read(change(votes(200, 2, by_task=True)))))

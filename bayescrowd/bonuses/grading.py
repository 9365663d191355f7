"""Sequences from a vote log: the order of each worker's tasks, and a grade for each vote."""

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, Ints
from bayescrowd.bonuses.design import HOW_TO_COLLECT
from bayescrowd.bonuses.sequences import Sequences
from bayescrowd.chances import drawn
from bayescrowd.errors import InputError
from bayescrowd.inference import Fit
from bayescrowd.logs import VoteLog
from bayescrowd.words import counted

_ROUNDS = 25
# Votes times classes, past which the crowd's accuracy is learned from a sample of the tasks.
_MOST_CELLS = 1_000_000


def sequences_of(fit: Fit) -> Sequences:
    """Each worker's votes in order of time, graded by gold or else by the other workers' votes.

    Votes that a worker gave at one time under one offer, such as the questions of one HIT, are one step.
    """
    log = fit.log
    offered = log.details["bonus"].fillna(0) if "bonus" in log.details else np.zeros(len(log.task))
    levels, bonus = np.unique(np.asarray(offered, float), return_inverse=True)
    order, step = _steps(log, bonus)
    if len(levels) > 1:
        quality = grades(log, np.asarray(fit.without_vote, float), bonus)
    else:
        quality = _drawn_grades(log, np.asarray(fit.probabilities, float))
    # A vote that stands alone on its task is no evidence of its own quality.
    quality[(log.task_votes == 1)[log.task] & ~log.has_gold[log.task]] = 0.5
    if (quality == 0.5).all():
        raise InputError("no vote can be graded, since no task has gold or a second vote")
    present, worker = np.unique(log.worker[order], return_inverse=True)
    notes = _notes(log, order, step, worker)
    return Sequences(
        log.workers[present], tuple(levels.tolist()), worker, step, bonus[order], quality[order], notes
    )


def _steps(log: VoteLog, bonus: Ints) -> tuple[Ints, Floats]:
    """The votes that have a time, in order, and the step of each."""
    known = log.details["time"] if "time" in log.details else pd.Series(np.nan, range(len(bonus)))
    time = pd.factorize(known, sort=True)[0]
    if (time >= 0).mean() < 0.5:
        raise InputError(
            "the log does not say when its votes were given, so no worker's tasks can be put in order and no "
            "bonus schedule can be learned: name the column with --time."
            + ("" if bonus.any() else f" It has no varying bonuses either. {HOW_TO_COLLECT}")
        )
    order = np.lexsort((bonus, time, log.worker))
    order = order[time[order] >= 0]
    new_worker, new_time, new_offer = (np.diff(x[order], prepend=-1) != 0 for x in (log.worker, time, bonus))
    opens = new_worker | new_time | new_offer
    if (opens & ~new_worker & ~new_time).sum() > 0.1 * opens.sum():
        raise InputError(
            "the log's times are too coarse to put tasks in order, since workers often have different "
            "offers at the same time: give a finer column with --time"
        )
    count = np.cumsum(opens)
    return order, (count - count[new_worker][np.cumsum(new_worker) - 1] + 1).astype(float)


def _drawn_grades(log: VoteLog, probabilities: Floats) -> Floats:
    """Whether each vote matches gold, or else a truth drawn from the fit's probabilities for its task.

    `grades` keeps an effect whole by taking all workers to err alike, so one who favours the commonest class
    looks flawless. With no effect to keep, the fit's own view of each worker's errors is the better one.
    """
    truth = drawn(probabilities, np.random.default_rng(0))
    return np.asarray(np.where(log.has_gold, log.gold, truth)[log.task] == log.label, float)


def grades(log: VoteLog, without_vote: Floats, bonus: Ints) -> Floats:
    """Each vote's likelihood if it is right, as a share of that and its likelihood if it is wrong.

    A vote of class y is seen with chance p[y] if right, and with chance sum over g of p[g] * mistakes[g, y]
    if wrong, where p is what the other votes say. Taking p[y] itself as the grade would shrink every effect.
    The others' votes are also better when they had a bonus. Unless p allows for that, their gain in
    agreement counts as this worker's, so each of their votes is reweighed by the offer behind it.
    """
    share = _MOST_CELLS / without_vote.size
    tasks = np.random.default_rng(0).random(len(log.tasks)) < share
    some, levels = tasks[log.task], int(bonus.max()) + 1
    crowd = _crowd(log.keep_tasks(tasks), without_vote[some], bonus[some], levels)
    if_right, if_wrong = _likelihoods(log, without_vote, bonus, *crowd)
    return np.asarray(if_right / (if_right + if_wrong.sum(axis=1)))


def _crowd(log: VoteLog, without_vote: Floats, bonus: Ints, levels: int) -> tuple[Floats, Floats]:
    """By EM, the crowd's accuracy under each offer, and which class its mistakes take for each true one."""
    classes = len(log.classes)
    accuracy, mistakes = np.full(levels, 0.75), (1 - np.eye(classes)) / (classes - 1)
    for _ in range(_ROUNDS):
        if_right, if_wrong = _likelihoods(log, without_vote, bonus, accuracy, mistakes)
        right, wrong = if_right * accuracy[bonus], if_wrong * (1 - accuracy[bonus, None])
        total = right + wrong.sum(axis=1)
        accuracy = (np.bincount(bonus, right / total, levels) + 3) / (np.bincount(bonus, None, levels) + 4)
        confused = np.stack([np.bincount(log.label, column / total, classes) for column in wrong.T])
        confused += 1 - np.eye(classes)
        mistakes = confused / confused.sum(axis=1, keepdims=True)
    return accuracy, mistakes


def _likelihoods(
    log: VoteLog, without_vote: Floats, bonus: Ints, accuracy: Floats, mistakes: Floats
) -> tuple[Floats, Floats]:
    """Each vote's likelihood if it is right, and by true class if it is wrong."""
    weight = _log_odds(accuracy)[bonus] - _log_odds(accuracy[bonus].mean(keepdims=True))
    truth, gold = _reweighed(log, without_vote, weight), log.gold[log.task]
    truth[gold >= 0] = np.eye(len(log.classes))[gold[gold >= 0]]
    return truth[np.arange(len(bonus)), log.label], truth * mistakes.T[log.label]


def _reweighed(log: VoteLog, without_vote: Floats, weight: Floats) -> Floats:
    """The class probabilities after each other vote on the task adds its weight to its class's logarithm."""
    tasks, classes = len(log.tasks), len(log.classes)
    cell = log.task.astype(np.int64) * classes + log.label
    added = np.bincount(cell, weight, tasks * classes).reshape(tasks, classes)[log.task]
    added[np.arange(len(weight)), log.label] -= weight
    scores = np.log(without_vote + 1e-300) + added
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _log_odds(chance: Floats) -> Floats:
    return np.asarray(np.log(chance / (1 - chance)))


def _notes(log: VoteLog, order: Ints, step: Floats, worker: Ints) -> tuple[str, ...]:
    by_gold = int(log.has_gold[log.task[order]].sum())
    graded = (
        f"Gold graded {counted(by_gold, 'vote')}. For the other {len(order) - by_gold:,}"
        if by_gold
        else "With no gold"
    )
    notes = [
        f"High quality here means a right answer. {graded}, that is an estimate from how all the workers voted."
    ]
    if len(order) < len(log.task):
        notes.append(f"{len(log.task) - len(order):,} votes have no time, and were left out.")
    if ((np.diff(step) == 0) & (np.diff(worker) == 0)).mean() > 0.1:
        notes.append(
            "Questions that a worker sent in together count as one task with one offer. To follow a "
            "schedule, take a task's quality from one checked question in it."
        )
    return tuple(notes)

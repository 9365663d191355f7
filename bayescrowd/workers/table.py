"""The table about workers: workers.csv."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import betainc

from bayescrowd.answers import answers_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import CLASSES, label_counts
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import interval
from bayescrowd.workers.watching import Watched

GUESSING_SKILL = 0.2
GOOD_SKILL = 0.6
SURE = 0.8
# She fails the controls if she passes under this share of what the crowd does.
FAILING = 2 / 3
# An answer is right if it matches gold this well: for ticks, if their F1 is at least this.
RIGHT = 0.6
NOT_TRYING = "one answer", "guesses", "fails controls"


def worker_table(
    log: VoteLog,
    draws: Mapping[str, Floats],
    belief: Floats,
    beyond_chance: bool,
    watched: Watched,
    constant: Bools | None = None,
) -> pd.DataFrame:
    """`draws` has (draw, worker) arrays of accuracy and skill. `constant` is `one_answer`, if that is known."""
    table = pd.DataFrame({"worker": log.typed("worker", log.workers), "votes": log.worker_votes})
    for name, values in draws.items():
        low, high = interval(values)
        table[[name, f"{name}_low", f"{name}_high"]] = np.c_[values.mean(axis=0, dtype=float), low, high]
    # On a hard job nobody reaches a fixed mark, so the middle of the crowd will do.
    good = np.clip(table["skill"][~log.judge | log.judge.all()].median(), 2 * GUESSING_SKILL, GOOD_SKILL)
    # Where the items are close, nobody's skill at comparing them is high.
    poor = (
        GUESSING_SKILL if log.answers == CLASSES else min(GUESSING_SKILL, table["skill"].quantile(0.75) / 3)
    )
    guesses, invite = (draws["skill"] < poor).mean(axis=0), (draws["skill"] > good).mean(axis=0)
    # Among guessers who all favour one answer, skill on the other classes is only the prior's.
    proven = (log.checkable_votes >= 10) & beyond_chance & ~log.judge & ~watched.idle
    marks = {
        "copies": (watched.copies != "") & ~log.judge,
        "one answer": (_one_answer if log.answers == CLASSES else _one_of_many)(log, belief)
        if constant is None
        else constant,
        "guesses": guesses >= SURE,
        "fails controls": _fails_controls(log),
        "declining": watched.lapsed > 0.5,
        "invite": proven & (invite >= SURE),
    }
    gold_votes, gold_right = record(log, log.has_gold)
    seconds = log.details["seconds"].groupby(log.worker).median() if "seconds" in log.details else np.nan
    return table.assign(
        flag=np.select(list(marks.values()), list(marks), ""),
        kind=np.where(log.judge, "judge", "person"),
        gold_votes=gold_votes,
        gold_right=gold_right,
        seconds=seconds,
        recent_skill=table["skill"] * (1 - watched.lapsed),
        copies=watched.copies,
    )


def record(log: VoteLog, tasks: Bools) -> tuple[Ints, Ints]:
    """Each worker's votes on those of the marked tasks that have gold, and how many were right."""
    known = log.keep_tasks(tasks & log.has_gold)
    answers = answers_of(log)
    right = known.worker[answers.score(known.label, answers.certain(known.gold[known.task])) >= RIGHT]
    return known.worker_votes, np.bincount(right, minlength=len(log.workers))


def _fails_controls(log: VoteLog) -> Bools:
    """Set against the crowd, so that a control which is itself wrong or hard condemns nobody."""
    tried, passed = record(log, log.control)
    mark = FAILING * passed.sum() / max(int(tried.sum()), 1)
    return np.asarray((tried > 0) & (betainc(passed + 1, tried - passed + 1, mark) >= SURE))


def _one_answer(log: VoteLog, probabilities: Floats) -> Bools:
    given = label_counts(log.worker, log.label, (len(log.workers), len(log.classes)))
    return one_answer(given, against_habit(log, probabilities, given))


def one_answer(given: Ints, habits: Floats) -> Bools:
    """Those who nearly always give one label, also on the many tasks where it is wrong."""
    chances, missed = habits
    return np.asarray(_is_constant(given) & (missed >= 5) & (missed >= 0.8 * chances))


def against_habit(log: VoteLog, probabilities: Floats, given: Ints) -> Floats:
    """(2, worker), for those who nearly always give one label: her tasks of another, and those where she gave it."""
    habit, theirs = given.argmax(axis=1), np.flatnonzero(_is_constant(given)[log.worker])
    worker, task = log.worker[theirs], log.task[theirs]
    elsewhere = _truth(log, probabilities)[task] != habit[worker]
    missed = elsewhere & (log.label[theirs] == habit[worker])
    return np.array([np.bincount(worker, each, len(given)) for each in (elsewhere, missed)], float)


def wrong_votes(log: VoteLog, probabilities: Floats) -> Floats:
    return np.bincount(
        log.worker, log.label != _truth(log, probabilities)[log.task], len(log.workers)
    ).astype(float)


def unerring(given: Ints, wrong: Floats) -> Bools:
    """Workers who gave one answer on tasks that were all of that class, as a perfect worker would have."""
    votes = given.sum(axis=1)
    return np.asarray((given.max(axis=1) == votes) & (wrong == 0) & (votes >= 3))


def _is_constant(given: Ints) -> Bools:
    return np.asarray(given.max(axis=1) >= 0.95 * given.sum(axis=1))


def _truth(log: VoteLog, probabilities: Floats) -> Ints:
    return np.where(log.has_gold, log.gold, probabilities.argmax(axis=1))


def _one_of_many(log: VoteLog, belief: Floats) -> Bools:
    """The same for the other kinds, whose answers are too many to tabulate. For pairs the habit is a side."""
    seen, workers, answers = log.seen(log.label), len(log.workers), answers_of(log)
    # An answer that she nearly always gives is also her middle one.
    ordered = np.sort(log.worker.astype(np.int64) * len(log.classes) + seen) % len(log.classes)
    habit = ordered[np.cumsum(log.worker_votes) - log.worker_votes // 2 - 1][log.worker]
    constant = np.bincount(log.worker, seen == habit, workers) >= 0.95 * log.worker_votes
    theirs = np.flatnonzero(constant[log.worker])
    elsewhere = answers.score(log.seen(habit)[theirs], answers.settled(log, belief)[log.task[theirs]]) < 0.25
    chances = np.bincount(log.worker[theirs], elsewhere, workers)
    missed = np.bincount(log.worker[theirs], elsewhere & (seen == habit)[theirs], workers)
    return np.asarray(constant & (missed >= 5) & (missed >= 0.8 * chances))

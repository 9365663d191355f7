"""The one interface of every reward mechanism."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescrowd.inference import Fit, Fitted
from bayescrowd.inference.checks.agreement import beyond_chance
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import drawn

# The votes to score, in all, when estimating what a perfect worker expects.
VOTES_DRAWN = 200_000
NO_PEERS = "no other worker answered the same tasks"


@dataclass(frozen=True, eq=False)
class Scorer:
    """A mechanism made ready for one log."""

    score: Callable[[Ints], Floats]
    """Each worker's score a vote, NaN where there is none, had she alone given these labels in place of hers.

    It is about 0 for any way of guessing, and 1 for perfect work.
    """
    checked: Ints
    """For each worker, the votes that her score rests on."""
    against: str
    """What her answers are held against, in words that she could be sent."""
    unscored: str
    """Why a worker has no score, likewise."""
    flat: bool = False
    """Whether pay is the same for all who score, however many votes they gave."""
    matches: Floats | None = None
    """For each worker, the checked votes that were the likeliest answer. Only the default mechanism counts them."""


@dataclass(frozen=True, eq=False)
class Scored:
    """All that payouts need of the votes."""

    scorer: Scorer
    scores: Floats
    refusal: str | None
    """Why no score is to be paid, if none is."""
    unerring: Bools
    """Those who gave one answer throughout, which was always right."""
    guesses: Callable[[], Floats]
    """(repeat, worker): the scores that guessing would have got."""


def refusal(checkable: bool, agreeing: bool) -> str | None:
    """Why good work cannot be told from guessing, if it cannot."""
    if agreeing:
        return None
    cause = (
        "the answers in this batch agree no more than guesses would"
        if checkable
        else "no task has gold or a second, independent answer"
    )
    return f"{cause}, so good work cannot be told from guessing"


def refusal_of(fit: Fitted) -> str | None:
    # Copies would pass for agreement, and an earlier batch's says nothing of this one.
    return refusal(bool(fit.voters.checkable.any()), beyond_chance(fit.voters))


def worker_means(log: VoteLog, values: Floats) -> Floats:
    """Each worker's mean of a value a vote, or NaN if she has no vote."""
    votes = np.where(log.worker_votes, log.worker_votes, np.nan)
    return np.asarray(np.bincount(log.worker, values, len(votes)) / votes)


def vote_mean(log: VoteLog, scores: Floats) -> float:
    """The mean of the workers' scores, each weighed by her votes."""
    known = ~np.isnan(scores)
    return float(np.average(scores[known], weights=log.worker_votes[known])) if known.any() else np.nan


def repeats(log: VoteLog, votes: int, most: int) -> int:
    """How many times to score the log, to see about that many votes. Many peers a vote make each dearer."""
    cost = max(len(log.task), int(log.task_votes @ log.task_votes) // 20)
    return int(np.clip(votes // cost, 1, most))


def scored_tasks(log: VoteLog, checkable: float | None = None) -> Bools:
    """The checkable tasks, less the control questions unless little else can be checked.

    A worker who spots the controls could otherwise earn more by answering only those than by doing the job.
    For a shard, `checkable` is the whole log's share of real votes that are.
    """
    checkable = log.checkable[log.task][~log.control[log.task]].mean() if checkable is None else checkable
    return log.checkable & ~log.control if checkable >= 0.5 else log.checkable


def on_tasks(
    fit: Fit, tasks: Bools, rule: Callable[[VoteLog], Callable[[Ints], Floats]], *words: str
) -> Scorer:
    """The scorer that applies `rule` to the votes on the marked tasks."""
    log, (against, unscored) = fit.log, words
    if not tasks.any():
        return Scorer(
            lambda label: np.full(len(log.workers), np.nan), 0 * log.worker_votes, against, unscored
        )
    part, votes = (log, slice(None)) if tasks.all() else (log.keep_tasks(tasks), tasks[log.task])
    raw = rule(part)
    return Scorer(scaled(fit, lambda label: raw(label[votes])), part.worker_votes, against, unscored)


def scaled(fit: Fit, raw: Callable[[Ints], Floats]) -> Callable[[Ints], Floats]:
    """`raw`, divided by what a worker who always knew the truth would expect of it."""
    log, rng = fit.log, np.random.default_rng(0)
    means = []
    for _ in range(repeats(log, VOTES_DRAWN, 200)):
        truth = np.where(log.has_gold, log.gold, drawn(fit.probabilities, rng))
        means.append(vote_mean(log, raw(truth.astype(np.int32)[log.task])))
    perfect = float(np.mean(means))
    # Where even the truth earns nothing, no answer can.
    factor = 1 / perfect if perfect > 1e-3 else 0.0
    return lambda label: factor * raw(label)

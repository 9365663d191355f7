"""The one interface of every reward mechanism."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayescrowd.inference import Fit, Fitted
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import merged_rings
from bayescrowd.logs.whole import Census, WholeLog, vote_chances
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import drawn, normalised
from bayescrowd.workers.account import Strategy
from bayescrowd.workers.voices import counts_controls

# The votes to score, in all, when estimating what a perfect worker expects.
VOTES_DRAWN = 200_000
NO_PEERS = "no other worker answered the same tasks"


@dataclass(frozen=True, eq=False)
class Scorer:
    """A mechanism made ready for one log."""

    rule: Callable[[Strategy], Floats]
    """Each worker's score a vote, NaN where there is none, had she alone followed the strategy.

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

    def score(self, label: Ints) -> Floats:
        """The scores with these labels for the votes of a log in memory."""
        return self.rule(lambda log: label)


def real_labels(log: VoteLog) -> Ints:
    return log.label


def guessing(log: WholeLog, times: Iterable[int], salt: int = 1) -> list[Strategy]:
    """For each of the times, guesses that are as frequent as the log's answers."""
    reached = normalised(log.census.label_votes).cumsum()[:-1]
    return [partial(_guesses, reached, log.rank, time, salt) for time in times]


def _guesses(reached: Floats, rank: Ints, time: int, salt: int, log: VoteLog) -> Ints:
    return log.seen(np.searchsorted(reached, vote_chances(log, rank, time, salt, salt)))


def refusal_of(fit: Fitted) -> str | None:
    """Why good work cannot be told from guessing, if it cannot."""
    if fit.verdicts.latest.agree:
        return None
    voters = fit.own_votes.map(merged_rings)
    cause = (
        "the answers in this batch agree no more than guesses would"
        if voters.census.checkable_tasks
        else "no task has gold or a second, independent answer"
    )
    return f"{cause}, so good work cannot be told from guessing"


def worker_means(log: VoteLog, values: Floats) -> Floats:
    """Each worker's mean of a value a vote, or NaN if she has no vote."""
    votes = np.where(log.worker_votes, log.worker_votes, np.nan)
    return np.asarray(np.bincount(log.worker, values, len(votes)) / votes)


def vote_mean(votes: Ints | Floats, scores: Floats) -> float:
    """The mean of the workers' scores, each weighed by her votes."""
    known = ~np.isnan(scores)
    return float(np.average(scores[known], weights=votes[known])) if known.any() else np.nan


def repeats(census: Census, votes: int, most: int) -> int:
    """How many times to score the log, to see about that many votes. Many peers a vote make each dearer."""
    return int(np.clip(votes // max(census.votes, census.pairs // 20), 1, most))


def scored_tasks(census: Census, log: VoteLog) -> Bools:
    """A shard's checkable tasks, less the control questions unless those count."""
    return log.checkable if counts_controls(census) else log.checkable & ~log.control


def on_tasks(
    fit: Fit, tasks: Bools, rule: Callable[[VoteLog], Callable[[Ints], Floats]], *words: str
) -> Scorer:
    """The scorer that applies `rule` to the votes on the marked tasks."""
    log = fit.log
    against, unscored = words
    if not tasks.any():
        return Scorer(lambda _: np.full(len(log.workers), np.nan), 0 * log.worker_votes, against, unscored)
    part = log.keep_tasks(tasks)
    raw = rule(part)
    return Scorer(
        scaled(fit, lambda label: raw(label[tasks[log.task]])), part.worker_votes, against, unscored
    )


def scaled(fit: Fit, raw: Callable[[Ints], Floats]) -> Callable[[Strategy], Floats]:
    """`raw` of the whole log's labels, divided by what a worker who always knew the truth would expect of it."""
    log = fit.log
    rng = np.random.default_rng(0)
    means = []
    for _ in range(repeats(fit.whole.census, VOTES_DRAWN, 200)):
        truth = np.where(log.has_gold, log.gold, drawn(fit.probabilities, rng))
        means.append(vote_mean(log.worker_votes, raw(truth.astype(np.int32)[log.task])))
    perfect = float(np.mean(means))
    # Where even the truth earns nothing, no answer can.
    factor = 1 / perfect if perfect > 1e-3 else 0.0
    return lambda strategy: factor * raw(strategy(log))

"""A Bayesian linear regression of what people say on what each judge says.

    people's mean answer[task] = level + sum over judges of slope[judge] * (its answer - its mean) + error[task] + noise

The noise is that of a few people's votes, and the error is what the judges cannot predict.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from bayescrowd.answers import answers_of
from bayescrowd.inference.proxies.selection import Selection, selection_of
from bayescrowd.inference.proxies.votes import Said, judge_codes, said, seen_by
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog, task_chances
from bayescrowd.numerics.arrays import Bools, Floats

# With people on fewer tasks than this, nothing can be learned of the judges from them.
MIN_TASKS = 10
# The regression sees at most about this many tasks, and this many tasks times features times judges.
MAX_TASKS = 20_000
MAX_CELLS = 20_000_000
# The prior on the sum of the slopes, a mean and an sd, and the sd of the sum of what is particular to each.
TOTAL_SLOPE = 0.6, 0.5
OWN_SLOPES = 0.3
# The judges' error is taken to be at least this share of the variance of what people say.
LEAST_ERROR = 0.05
# Before people show it, that error is half of their variance, which counts as this many tasks.
GUESSED_TASKS = 5
# On sorts of task that people never saw, they are expected to follow the judges with this slope.
UNSEEN_SLOPE = 0.8


def has_both(log: WholeLog, people: Bools) -> bool:
    """Whether those people saw enough of the judges' tasks to hold the judges to."""
    judged = log.census.worker_votes[log.judge].any()
    return bool(judged and people.any() and log.total(partial(_count_seen, people)) >= MIN_TASKS)


def _count_seen(people: Bools, log: VoteLog) -> int:
    return int(_seen_by_both(people, log).sum())


def _seen_by_both(people: Bools, log: VoteLog) -> Bools:
    return np.asarray(seen_by(people, log) & seen_by(log.judge, log))


@dataclass(frozen=True, eq=False)
class Regression:
    judges: pd.Index
    centre: Floats
    """(judge, feature)."""
    slopes: Floats
    """(judge,)."""
    level: Floats
    """(feature,)."""
    error: float
    noise: float
    """Like `error`, a variance summed over the features: that of one person's answer about her task's."""

    def predict(self, log: VoteLog) -> Floats:
        """(task, feature). A judge that did not see a task, or that is new, adds nothing."""
        found = np.tile(self.level, (len(log.tasks), 1))
        for name, centre, slope in zip(self.judges, self.centre, self.slopes, strict=True):
            found += slope * _departure(log, name, centre)
        return found


def _by_judge(log: VoteLog, name: str) -> Said:
    return said(log, log.judge & np.asarray(log.workers[log.source] == name))


def _departure(log: VoteLog, name: str, centre: Floats) -> Floats:
    votes, mean, _ = _by_judge(log, name)
    return np.asarray((mean - centre) * (votes > 0)[:, None])


@dataclass(frozen=True, eq=False)
class Proxy:
    """The regression, with the tasks that both people and judges saw, from which it was learned."""

    regression: Regression
    people: Bools
    """(worker,): those whose answers are predicted."""
    sample: VoteLog
    residual: Floats
    """(task of the sample, feature): what people said, less what a regression without that task expects.

    It is scaled down as far as those tasks are unlike the rest.
    """
    selection: Selection
    unseen: float
    """The share of the tasks without people that are unlike any which they saw."""

    @classmethod
    def of(cls, log: WholeLog, people: Bools) -> Self:
        judges = log.workers[judge_codes(log.outline)]
        most = min(MAX_TASKS, MAX_CELLS / (len(judges) * answers_of(log.outline).features.shape[1]))
        sample = log.gathered(partial(_some_seen, people, most / log.total(partial(_count_seen, people))))
        everything = log.sample(MAX_TASKS / log.census.tasks)
        everything = everything.keep_tasks(seen_by(log.judge, everything))
        centre = np.array([_centre(_by_judge(everything, name)) for name in judges])
        departures = np.stack(
            [_departure(sample, *each) for each in zip(judges, centre, strict=True)], axis=2
        )
        slopes, level, error, noise, residual = _regressed(departures, said(sample, people))
        own = centre.mean(axis=0)
        # A few tasks show the judges' offset only roughly, so a small one is mostly chance.
        doubt = 2 * (residual**2).sum(axis=1).mean() / len(residual)
        dropped = (level - own) * doubt / (doubt + ((level - own) ** 2).sum() + 1e-12)
        selection = selection_of(sample, everything)
        # What people's tasks show does not reach sorts of task that they never saw.
        unseen = min(selection.unseen / max(1 - seen_by(people, everything).mean(), 1e-9), 1)
        slopes = (1 - unseen) * slopes + unseen * UNSEEN_SLOPE / len(judges)
        level = (1 - unseen) * (level - dropped) + unseen * own
        regression = Regression(judges, centre, slopes, level, error, noise)
        return cls(regression, people, sample, (1 - unseen) * (residual + dropped), selection, unseen)

    @cached_property
    def usual(self) -> Floats:
        """(2, feature): the mean of what people say of a task, and its variance without their noise."""
        people = said(self.sample, self.people)
        noise = self.regression.noise * np.mean(1 / np.maximum(people.votes, 1))
        return np.stack(
            [people.mean.mean(axis=0), np.maximum(people.mean.var(axis=0) - noise, self.regression.error)]
        )


def _some_seen(people: Bools, share: float, log: VoteLog) -> VoteLog:
    return log.keep_tasks(_seen_by_both(people, log) & (task_chances(log) < share))


def _centre(judge: Said) -> Floats:
    return np.asarray(judge.mean.sum(axis=0) / max(int(np.count_nonzero(judge.votes)), 1))


def _regressed(departures: Floats, people: Said) -> tuple[Floats, Floats, float, float, Floats]:
    """`departures` is (task, feature, judge). This gives the slopes, level, error, noise and residuals."""
    tasks, features, judges = departures.shape
    votes = np.maximum(people.votes, 1)
    noise = float(people.squares.sum() / max((votes - 1).sum(), 1))
    total = float(people.mean.var(axis=0).sum()) + 1e-12
    prior = np.linalg.inv(TOTAL_SLOPE[1] ** 2 / judges**2 + OWN_SLOPES**2 / judges * np.eye(judges))
    error = total
    for _ in range(3):
        weight = features / (error + noise / votes)
        usual = np.average(departures, axis=0, weights=weight)
        level = np.average(people.mean, axis=0, weights=weight)
        centred = departures - usual
        weighted = centred * weight[:, None, None]
        covariance = np.linalg.inv(prior + np.tensordot(weighted, centred, ((0, 1), (0, 1))))
        pull = np.tensordot(people.mean - level, weighted, 2) + prior.sum(axis=1) * TOTAL_SLOPE[0] / judges
        slopes = covariance @ pull
        leverage = (weighted @ covariance * centred).sum(axis=(1, 2)) / features + 1 / tasks
        residual = (people.mean - level - centred @ slopes) / (1 - leverage.clip(max=0.9))[:, None]
        error = max(float(np.mean((residual**2).sum(axis=1) - noise / votes)), LEAST_ERROR * total)
    error = (tasks * error + GUESSED_TASKS * total / 2) / (tasks + GUESSED_TASKS)
    return slopes, level - usual @ slopes, error, noise, residual

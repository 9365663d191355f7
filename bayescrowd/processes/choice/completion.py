"""Paths of people's votes: those that the log holds, completed from the crowd's posterior.

The labeller says what is true given a task's real votes, and the crowd model says how further votes would fall given
the truth. They are joined by the share of tasks that *mislead*: that look like another class than theirs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from bayescrowd.logs import VoteLog
from bayescrowd.models.crowd import BLUR, CrowdDraw, CrowdModel
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import drawn, normalised
from bayescrowd.processes.choice.truth import Truth

# Votes are shuffled among as many places as this share of the tasks stays within.
WINDOW = 0.99
# Before a check, the share of misleading tasks is as if one had been found among so many. It changes what further
# votes mend, and never the accuracy of the log's own.
PRIOR_TASKS = 100
SHARES = expit(np.linspace(-10, 5, 151))


@dataclass(frozen=True)
class Completed:
    draw: Ints
    """(path,): the posterior draw that it follows."""
    worker: Ints
    label: Ints
    real: Bools
    """(path, step), like the two above: whether the log holds the vote."""
    truth: Floats
    """(path, votes so far, class): given all the task's real votes and the path's so far, but not its gold."""
    ceiling: float
    """The accuracy that endless votes would give."""


@dataclass(frozen=True, eq=False)
class Link:
    """How a task's truth follows from its subtype. A misleading task's truth goes where its class's slips go."""

    crowd: CrowdDraw
    misleading: float
    """The share of the tasks that mislead."""

    @classmethod
    def given(cls, crowd: CrowdDraw, subtypes: Floats, gold: Ints, rng: np.random.Generator) -> Self:
        """A draw from the posterior, given the check's (task, apparent class, level) probabilities and its gold.

        The labeller's beliefs are no evidence here: where it differs from the crowd model, further votes may tell.
        """
        apparent = subtypes.sum(axis=2)
        plain = apparent[np.arange(len(gold)), gold]
        misled = (apparent @ crowd.slips)[np.arange(len(gold)), gold]
        likelihood = np.log(np.outer(1 - SHARES, plain) + np.outer(SHARES, misled)).sum(axis=1)
        # A beta density, on a grid that is even in log-odds.
        prior = np.log(SHARES) + (PRIOR_TASKS - 1) * np.log1p(-SHARES)
        return cls(crowd, float(rng.choice(SHARES, p=softmax(prior + likelihood))))

    @cached_property
    def chances(self) -> Floats:
        """(apparent class, truth)."""
        slips = self.crowd.slips
        return np.asarray((1 - self.misleading) * np.eye(len(slips)) + self.misleading * slips)

    def truth(self, subtypes: Floats) -> Floats:
        """(task, class), from the probabilities of the subtypes."""
        return np.asarray(subtypes.sum(axis=2) @ self.chances)

    def subtypes(self, subtypes: Floats, truth: Ints) -> Floats:
        """(task, subtype): their probabilities once the truth is known too."""
        return normalised((subtypes * self.chances.T[truth, :, None]).reshape(len(truth), -1))


def completed(
    log: VoteLog,
    model: CrowdModel,
    crowds: list[CrowdDraw],
    truth: Truth,
    task: Ints,
    steps: int,
    rng: np.random.Generator,
) -> Completed:
    """A path for each of `task`. `log` has people's votes, and `model` is of those.

    Shuffling only a task's own votes is biased if they ended because they agreed. So every task is first filled up
    to the same number, and any order of those is as likely as the one that a process would have met.
    """
    vote = _shuffled(log, task, steps, rng)
    real = vote >= 0
    # A simulated vote comes from the worker of a random real one, so the busy ones give most.
    vote = np.where(real, vote, rng.integers(max(len(log.task), 1), size=vote.shape))
    worker = log.worker[vote]
    label = np.where(real, log.label[vote], -1)
    draw = rng.permutation(len(task)) % len(crowds)
    followed = np.empty((len(task), steps + 1, len(log.classes)), np.float32)
    mendable = np.empty(len(task), bool)
    for number, crowd in enumerate(crowds):
        paths = np.flatnonzero(draw == number)
        own = task[paths]
        subtypes, _ = crowd.subtypes(model.log)
        link = Link.given(crowd, subtypes[log.has_gold], log.gold[log.has_gold], rng)
        belief = truth.under(number, own)
        true = np.where(log.has_gold[own], log.gold[own], drawn(belief, rng))
        subtype = drawn(link.subtypes(subtypes[own], true), rng)
        label[paths], evidence = _followed(
            link, subtypes[own], subtype, model.row[worker[paths]], label[paths], rng
        )
        followed[paths] = normalised(belief[:, None] * evidence)
        mendable[paths] = subtype // len(BLUR) == true
    return Completed(draw, worker, label, real, followed, float(mendable.mean()))


def _shuffled(log: VoteLog, task: Ints, steps: int, rng: np.random.Generator) -> Ints:
    """(path, step): the log's vote at each step, or -1 where one is to be simulated."""
    window = int(np.quantile(log.task_votes, WINDOW, method="higher"))
    held = log.task_votes[task]
    vote = np.full((len(task), steps), -1)
    for count in np.unique(held):
        paths = np.flatnonzero(held == count)
        places = max(count, window)
        order = rng.permuted(np.tile(np.arange(places), (len(paths), 1)), axis=1)[:, :steps]
        vote[paths, :places] = np.where(order < count, log.starts[task[paths], None] + order, -1)
    return vote


def _followed(
    link: Link, subtypes: Floats, subtype: Ints, worker: Ints, label: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The labels, with each -1 simulated from the drawn `subtype`, and the simulated votes' evidence.

    That is (path, votes so far, class): their likelihood under each truth, up to a factor.
    """
    label = label.copy()
    subtypes = subtypes.copy()
    truths = [link.truth(subtypes)]
    for step in range(label.shape[1]):
        due = np.flatnonzero(label[:, step] < 0)
        label[due, step] = link.crowd.vote(subtype[due], worker[due, step], rng)
        joint = subtypes[due] * link.crowd.likelihood(worker[due, step], label[due, step])
        subtypes[due] = joint / joint.sum(axis=(1, 2), keepdims=True)
        truths.append(link.truth(subtypes))
    return label, np.stack(truths, axis=1) / truths[0][:, None]

"""Paths of people's votes: those that the log holds, completed from the crowd's posterior.

The labeller says what is true given a task's real votes, and the crowd model says how further votes would fall given
the truth. They are joined by the share of each level's tasks that *mislead*: that look like another class than theirs.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.models.crowd import BLUR, CrowdDraw, CrowdModel
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import drawn, normalised
from bayescrowd.processes.choice.truth import Truth

# Votes are shuffled among as many places as this share of the tasks stays within.
WINDOW = 0.99
EM_STEPS = 30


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
    misleading: Floats
    """(level,): the share of its tasks that mislead."""

    @classmethod
    def fitted(cls, crowd: CrowdDraw, subtypes: Floats, truth: Ints) -> Self:
        """By EM, to the tasks' (task, apparent class, level) probabilities and a truth for each."""
        plain = subtypes[np.arange(len(truth)), truth]
        misled = np.einsum("tkl,tk->tl", subtypes, crowd.slips.T[truth])
        shares = np.full(len(BLUR), 1 / 2)
        for _ in range(EM_STEPS):
            weights = 1 / (plain @ (1 - shares) + misled @ shares)
            tasks = np.stack([weights @ misled * shares, weights @ plain * (1 - shares)], axis=1)
            # Half a task each way keeps every truth possible.
            shares = normalised(tasks + 1 / 2)[:, 0]
        return cls(crowd, shares)

    @property
    def ceiling(self) -> float:
        """The share of the tasks that do not mislead."""
        return float(1 - self.crowd.levels @ self.misleading)

    def truth(self, subtypes: Floats) -> Floats:
        """(task, class), from the probabilities of the subtypes."""
        return np.asarray(subtypes @ (1 - self.misleading) + subtypes @ self.misleading @ self.crowd.slips)

    def subtypes(self, subtypes: Floats, truth: Ints) -> Floats:
        """(task, subtype): their probabilities once the truth is known too."""
        looks_true = truth[:, None] == np.arange(subtypes.shape[1])
        slips = self.crowd.slips.T[truth]
        chance = looks_true[:, :, None] * (1 - self.misleading) + slips[:, :, None] * self.misleading
        return normalised((subtypes * chance).reshape(len(truth), -1))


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
    ceilings = []
    for number, crowd in enumerate(crowds):
        subtypes = crowd.subtypes(model.log)[0][task]
        belief = truth.under(number, task)
        # All paths teach the link, and this draw's own go on.
        true = np.where(log.has_gold[task], log.gold[task], drawn(belief, rng))
        link = Link.fitted(crowd, subtypes, true)
        own = draw == number
        subtype = drawn(link.subtypes(subtypes[own], true[own]), rng)
        label[own], evidence = _followed(
            link, subtypes[own], subtype, model.row[worker[own]], label[own], rng
        )
        followed[own] = normalised(belief[own, None] * evidence)
        ceilings.append(link.ceiling)
    return Completed(draw, worker, label, real, followed, float(np.mean(ceilings)))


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

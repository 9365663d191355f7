"""Paths of people's votes: those that the log holds, completed from the crowd's posterior.

The labeller says what is true given a task's real votes, and the crowd model how further votes would fall given that.
So simulated votes move the truth's probabilities, and leave their mean where the fit put it.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.models.crowd import BLUR, CrowdDraw, CrowdModel
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import drawn, normalised
from bayescrowd.processes.choice.truth import Truth

# Votes are shuffled among as many places as this share of the tasks stays within.
WINDOW = 0.99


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
        among = np.bincount(own, minlength=len(log.tasks)) > 0
        subtypes = crowd.subtypes(model.log.keep_tasks(among))[0][among.cumsum()[own] - 1]
        true = truth.imputed(number, own, rng)
        given_truth = subtypes * crowd.truths.T[true, :, None]
        subtype = drawn(normalised(given_truth.reshape(len(own), -1)), rng)
        label[paths], evidence = _followed(
            crowd, subtypes, subtype, model.row[worker[paths]], label[paths], rng
        )
        followed[paths] = normalised(truth.under(number, own)[:, None] * evidence)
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
    crowd: CrowdDraw, subtypes: Floats, subtype: Ints, worker: Ints, label: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The labels, with each -1 simulated from the drawn `subtype`, and the simulated votes' evidence.

    That is (path, votes so far, class): their likelihood under each truth, up to a factor.
    """
    label = label.copy()
    subtypes = subtypes.copy()
    # A product adds up so short an axis many times faster than a sum does.
    levels = np.ones(len(BLUR))
    apparent = [subtypes @ levels]
    for step in range(label.shape[1]):
        due = np.flatnonzero(label[:, step] < 0)
        label[due, step] = crowd.vote(subtype[due], worker[due, step], rng)
        joint = subtypes[due] * crowd.likelihood(worker[due, step], label[due, step])
        subtypes[due] = joint / joint.sum(axis=(1, 2), keepdims=True)
        apparent.append(subtypes @ levels)
    truths = np.stack(apparent, axis=1) @ crowd.truths
    return label, truths / truths[:, :1]

"""Paths of people's votes: those that the log holds, completed from the crowd's posterior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from bayescrowd.logs import NO_GOLD, VoteLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import drawn, normalised
from bayescrowd.processes.choice.crowd import CrowdDraw, pooled

# Votes are shuffled among as many places as this share of the tasks stays within.
WINDOW = 0.99
# Outside evidence is raised to one of these powers, with a log-normal prior.
POWERS, POWER_SD = np.geomspace(0.05, 5, 61), 0.6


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
    crowds: list[CrowdDraw],
    task: Ints,
    outside: Floats | None,
    steps: int,
    rng: np.random.Generator,
) -> Completed:
    """A path for each of `task`. `log` has people's votes, and `outside`, (task, class), what the crowd model misses.

    Shuffling only a task's own votes is biased if they ended because they agreed. So every task is first filled up
    to the same number, and any order of those is as likely as the one that a process would have met.
    """
    row, voters = pooled(log)
    vote = _shuffled(log, task, steps, rng)
    draw, real = rng.permutation(len(task)) % len(crowds), vote >= 0
    # A simulated vote comes from the worker of a random real one, so the busy ones give most.
    vote = np.where(real, vote, rng.integers(max(len(log.task), 1), size=vote.shape))
    worker, label = log.worker[vote], log.label[vote]
    unknown = np.where(real, label, -1)
    truth = np.empty((len(task), steps + 1, len(log.classes)), np.float32)
    for number, crowd in enumerate(crowds):
        paths, (kinds, _) = np.flatnonzero(draw == number), crowd.kinds(voters)
        evidence = _evidence(log, crowd.truth(kinds), outside, rng)[task[paths]]
        gold, kinds = log.gold[task[paths], None], kinds[task[paths]]
        known = np.where(gold == NO_GOLD, evidence, gold == np.arange(len(log.classes)))
        kind = drawn(normalised((kinds * crowd.explains(known)).reshape(len(paths), -1)), rng)
        label[paths], from_people = _followed(crowd, kinds, kind, row[worker[paths]], unknown[paths], rng)
        truth[paths] = normalised(from_people * evidence[:, None])
    ceiling = np.mean([1 - crowd.prevalence @ crowd.misled @ crowd.levels for crowd in crowds])
    return Completed(draw, worker, label, real, truth, float(ceiling))


def _shuffled(log: VoteLog, task: Ints, steps: int, rng: np.random.Generator) -> Ints:
    """(path, step): the log's vote at each step, or -1 where one is to be simulated."""
    window, held = int(np.quantile(log.task_votes, WINDOW, method="higher")), log.task_votes[task]
    vote = np.full((len(task), steps), -1)
    for count in np.unique(held):
        paths, places = np.flatnonzero(held == count), max(count, window)
        order = rng.permuted(np.tile(np.arange(places), (len(paths), 1)), axis=1)[:, :steps]
        vote[paths, :places] = np.where(order < count, log.starts[task[paths], None] + order, -1)
    return vote


def _evidence(log: VoteLog, from_people: Floats, outside: Floats | None, rng: np.random.Generator) -> Floats:
    """(task, class): the likelihood of each truth from outside evidence, as far as gold bears that out."""
    if outside is None:
        return np.ones_like(from_people)
    known, usual = np.flatnonzero(log.has_gold), outside.mean(axis=0)
    base = from_people if len(log.task) else np.broadcast_to(usual, outside.shape)
    ratios = np.log(np.maximum(outside, 1e-6) / np.maximum(usual, 1e-6))
    logs = log_softmax(np.log(base[known] + 1e-12) + POWERS[:, None, None] * ratios[known], axis=2)
    fit = logs[:, np.arange(len(known)), log.gold[known]].sum(axis=1)
    power = rng.choice(POWERS, p=softmax(fit - (np.log(POWERS) / POWER_SD) ** 2 / 2))
    return np.asarray(softmax(power * ratios, axis=1) * base / from_people + 1e-12)


def _followed(
    crowd: CrowdDraw, kinds: Floats, kind: Ints, worker: Ints, label: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The labels with each -1 simulated from the drawn `kind`, and the truth's probabilities after each step."""
    truth = [crowd.truth(kinds)]
    for step in range(label.shape[1]):
        if len(due := np.flatnonzero(label[:, step] < 0)):
            label[due, step] = crowd.vote(kind[due], worker[due, step], rng)
            joint = kinds[due] * crowd.likelihood(crowd.hits[worker[due, step]], label[due, step])
            kinds[due] = joint / joint.sum(axis=(1, 2), keepdims=True)
        truth.append(crowd.truth(kinds))
    return label, np.stack(truth, axis=1)

"""What a worker might do in place of her work. Each strategy gives a label for every vote of the log."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.answers import answers_of
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Ints

RING_TASKS = 300


def honest(log: VoteLog, rng: np.random.Generator) -> Ints:
    return log.label


def half_effort(log: VoteLog, rng: np.random.Generator) -> Ints:
    return np.where(rng.random(len(log.label)) < 0.5, log.label, by_frequency(log, rng))


def at_random(log: VoteLog, rng: np.random.Generator) -> Ints:
    return rng.integers(len(log.classes), size=len(log.label), dtype=np.int32)


def commonest(log: VoteLog, rng: np.random.Generator) -> Ints:
    return log.seen(np.full_like(log.label, np.bincount(log.seen(log.label)).argmax()))


def by_frequency(log: VoteLog, rng: np.random.Generator) -> Ints:
    return log.seen(rng.choice(log.seen(log.label), len(log.label)))


def swapped(log: VoteLog, rng: np.random.Generator) -> Ints:
    opposite = answers_of(log).opposite(log.label)
    assert opposite is not None
    return opposite


def overusing_rare(log: VoteLog, rng: np.random.Generator) -> Ints:
    """Her own answers, but the rarest label on a third of her tasks."""
    given = np.bincount(log.label[~log.control[log.task]], minlength=len(log.classes))
    return np.where(
        rng.random(len(log.label)) < 1 / 3, np.where(given > 0, given, np.inf).argmin(), log.label
    )


def with_ring(log: VoteLog, rng: np.random.Generator) -> VoteLog:
    """The log with two more accounts, its last, which share one set of random answers but for one in twenty."""
    tasks = rng.permutation(len(log.tasks))[:RING_TASKS]
    answers = np.tile(rng.integers(len(log.classes), size=len(tasks)), 2)
    answers[: len(tasks)] += rng.random(len(tasks)) < 0.05
    task = np.append(log.task, [tasks, tasks]).astype(np.int32)
    worker = np.append(log.worker, len(log.workers) + np.repeat([0, 1], len(tasks))).astype(np.int32)
    label = np.append(log.label, answers % len(log.classes)).astype(np.int32)
    order = np.lexsort((worker, task))
    names = log.workers.append(pd.Index(["\0ring 1", "\0ring 2"]))
    return replace(
        log,
        task=task[order],
        worker=worker[order],
        label=label[order],
        workers=names,
        details=pd.DataFrame({"swapped": np.append(log.swapped, np.zeros(2 * len(tasks), bool))[order]}),
        originals={},
    )


def controls_only(log: VoteLog, rng: np.random.Generator) -> Ints:
    """Right on the control questions, and the commonest real answer on the rest."""
    control = (log.control & log.has_gold)[log.task]
    return np.where(control, log.gold[log.task], np.bincount(log.label[~control]).argmax())


STRATEGIES: dict[str, Callable[[VoteLog, np.random.Generator], Ints]] = {
    "honest": honest,
    "half-effort": half_effort,
    "overuse-rare": overusing_rare,
    "random": at_random,
    "commonest": commonest,
    "frequency": by_frequency,
    "swap": swapped,
    "controls-only": controls_only,
}


def strategies_for(log: VoteLog) -> dict[str, Callable[[VoteLog, np.random.Generator], Ints]]:
    """Those that its workers could follow."""
    possible = {"controls-only": log.control.any(), "swap": answers_of(log).opposite(log.label) is not None}
    return {name: strategy for name, strategy in STRATEGIES.items() if possible.get(name, True)}

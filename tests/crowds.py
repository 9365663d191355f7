"""Simulated crowds with known workers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.logs import from_codes
from bayescrowd.models import Parameters, simulate_votes
from bayescrowd.models.parameters import distinct_workers


def coin(accuracy, classes=2):
    return np.full((classes, classes), (1 - accuracy) / (classes - 1)) + np.eye(classes) * (
        accuracy - (1 - accuracy) / (classes - 1)
    )


def simulate(matrices, tasks, votes, prevalence=None, seed=0):
    matrices = np.array(matrices, float)
    workers, kinds, classes = matrices.shape
    prevalence = np.full(kinds, 1 / kinds) if prevalence is None else np.array(prevalence)
    levels = kinds // classes
    parameters = Parameters(
        prevalence, matrices, np.zeros((workers, levels)), np.zeros(levels), np.ones(levels)
    )
    return simulate_votes(parameters, tasks, votes, np.random.default_rng(seed))


def with_gold(simulation, count):
    gold = np.where(np.arange(len(simulation.truth)) < count, simulation.truth, -1).astype(np.int32)
    return replace(simulation.log, gold=gold)


def judged_by_copies(tasks=1000, seed=0):
    """Three people who are 85% right, the same with four judges that copy one 70% source, and the truth."""
    simulation = simulate([coin(0.85)] * 3 + [coin(0.7)], tasks, 4, seed=seed)
    labels = simulation.log.label.reshape(tasks, 4)[:, [0, 1, 2, 3, 3, 3, 3]]
    task, worker = np.indices(labels.shape).reshape(2, -1)
    judge = np.arange(7) >= 3
    log = replace(
        from_codes(task, worker, labels.ravel(), (tasks, 7, 2)),
        judge=judge,
        family=np.where(judge, np.arange(7), -1),
    )
    return log.keep_votes(worker < 3), log, simulation.truth


def frame(log):
    names = log.tasks[log.task], log.workers[log.worker], np.array(log.classes)[log.label]
    return pd.DataFrame(dict(zip(("task", "worker", "label"), names, strict=True)))


def votes(text):
    """A frame from words of the form task:worker:label."""
    return pd.DataFrame([word.split(":") for word in text.split()], columns=["task", "worker", "label"])


def codes(caveats):
    return [caveat.code for caveat in caveats]


def sent_to_people(judged, truth, classes, sent, rng, votes=3):
    """Judges' labels, (task, judge), and on the `sent` tasks the votes of some of ten people who are 80% right."""
    judges, task = judged.shape[1], np.flatnonzero(sent).repeat(votes)
    worker = judges + np.argsort(rng.random((sent.sum(), 10)))[:, :votes].ravel()
    label = (truth[task] + (rng.random(len(task)) > 0.8) * rng.integers(1, classes, len(task))) % classes
    codes = np.c_[[*np.indices(judged.shape).reshape(2, -1), judged.ravel()], [task, worker, label]]
    judge = np.arange(judges + 10) < judges
    log = from_codes(*codes, (len(truth), len(judge), classes))
    return replace(log, judge=judge, family=np.where(judge, np.arange(len(judge)), -1))


def many_classes(tasks, classes, workers=60, votes=4, lured=0.0):
    """A share `lured` of the wrong votes fall on one class that is like the task's own."""
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=tasks)
    skill = np.linspace(0.3, 0.9, workers)
    task = np.repeat(np.arange(tasks), votes)
    worker = distinct_workers(tasks, votes, workers, rng).ravel()
    wrong = np.where(rng.random(len(task)) < lured, truth[task] ^ 1, rng.integers(classes, size=len(task)))
    label = np.where(rng.random(len(task)) < skill[worker], truth[task], wrong)
    return from_codes(task, worker, label, (tasks, workers, classes)), truth, skill

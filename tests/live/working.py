"""Simulated work on a batch."""

import numpy as np


def truth(task):
    return "yes" if int(task) % 2 else "no"


def work(batch, workers=8, right=0.85, seed=0, most=10_000):
    """They take turns until none gets a task. This gives each assignment with its worker."""
    rng = np.random.default_rng(seed)
    given = []
    idle = 0
    for turn in range(most):
        name = f"w{turn % workers}"
        idle = 0 if (assignment := batch.next(name)) else idle + 1
        if idle == workers:
            break
        if assignment:
            batch.answer(assignment.id, truth(assignment.task + (rng.random() > right)))
            given.append((name, assignment))
    return given

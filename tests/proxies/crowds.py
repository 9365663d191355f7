"""Simulated judges beside simulated people, whose truths are known."""

import numpy as np
import pandas as pd

TASKS = 600
SYSTEMS = np.array(list("abcd"))


def rows(tasks, worker, kind, label, **inputs):
    given = {name: each[tasks] for name, each in inputs.items()}
    return pd.DataFrame({"task": tasks, "worker": worker, "kind": kind, "label": label[tasks], **given})


def ratings(seen, rng):
    """People have each system half a point above the one before. The judge adds two points to the worst."""
    system = np.arange(TASKS) % 4
    truth = system / 2 + rng.normal(0, 1, TASKS)
    judged = truth + 2 * (system == 0) + rng.normal(0, 0.3, TASKS)
    people = [truth + rng.normal(0, 0.4, TASKS) for _ in range(3)]
    frames = [rows(np.arange(TASKS), "judge", "llm", judged.round(1), system=SYSTEMS[system])]
    frames += [
        rows(seen(judged), f"p{at}", "person", each.round(1), system=SYSTEMS[system])
        for at, each in enumerate(people)
    ]
    return pd.concat(frames), truth


def classes(judges, seen, rng):
    """Three people, each 80% right."""
    truth = rng.random(TASKS) < 0.3

    def votes(accuracy):
        return np.where(truth == (rng.random(TASKS) < accuracy), "yes", "no")

    frames = [rows(np.arange(TASKS), name, "llm", votes(each)) for name, each in judges.items()]
    frames += [rows(np.arange(seen), f"p{at}", "person", votes(0.8)) for at in range(3)]
    return pd.concat(frames), pd.Series(np.where(truth, "yes", "no"))

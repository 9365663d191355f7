"""Real logs replayed through a batch, which chooses each task to buy a vote on.

python -m benchmarks.routing FOLDER [--seeds 1] [--only votes|content]

FOLDER holds `votes/`, `harder/` and `content/`. Each log is cut to at most 1,000 tasks that have gold and five votes
or more. A task's votes come in a random order, and one whose votes have run out is passed over.
"""

import argparse
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bayescrowd as bc
from bayescrowd.inference.checks.scores import credit
from benchmarks.printing import show

LOGS = (
    *(f"votes/{name}" for name in ("rte", "dogs", "web", "bluebirds", "weather-mturk", "movies-mturk")),
    *(f"harder/{name}" for name in ("medical-treat", "sketches", "restaurants")),
)
MOST_TASKS = 1000
STEPS_A_VOTE = 12
DEPTHS = np.arange(1, 4.51, 0.25)
ORDERS = 20
OURS = "Batch"
WITH_CONTENT = "Batch with content"
LEAD = "Smallest lead first"
MAJORITY = "Majority"


def sample(folder, seed, least):
    """Votes in a random order with their `turn` on their task, the tasks, their truth, and the classes."""
    rng = np.random.default_rng(seed)
    inputs = folder / "tasks.csv"
    log = bc.read(folder / "label.csv", gold=folder / "truth.csv", inputs=inputs if inputs.exists() else None)
    usable = np.flatnonzero(log.has_gold & (log.task_votes >= least))
    log = log.keep_tasks(np.isin(np.arange(len(log.tasks)), rng.permutation(usable)[:MOST_TASKS]))
    votes = pd.DataFrame({"task": log.task, "worker": log.worker, "label": log.label})
    tasks = (log.inputs if log.inputs.size else pd.DataFrame({"text": log.tasks})).assign(
        task=range(len(log.tasks))
    )
    return in_turn(votes, rng), tasks, log.gold, len(log.classes)


def in_turn(votes, rng):
    votes = votes.sample(frac=1, random_state=rng)
    return votes.assign(turn=votes.groupby("task").cumcount())


def counts_of(votes, shape):
    return np.bincount(votes["task"] * shape[1] + votes["label"], minlength=shape[0] * shape[1]).reshape(
        shape
    )


def replay(votes, tasks, choose, add, accuracy):
    """The accuracy at each of the DEPTHS. `choose` lists tasks from the most wanted."""
    used = np.zeros(tasks, int)
    held = np.bincount(votes["task"], minlength=tasks)
    votes = votes.set_index(["task", "turn"])
    found = []
    for depth in DEPTHS:
        while (left := min(int(depth * tasks), held.sum()) - used.sum()) > 0:
            wanted = np.array(choose())
            wanted = wanted[used[wanted] < held[wanted]][: min(left, tasks // STEPS_A_VOTE)]
            add(votes.loc[list(zip(wanted, used[wanted], strict=True))].reset_index())
            used[wanted] += 1
        found.append(accuracy())
    return found


def by_batch(votes, tasks, truth, classes, content):
    with TemporaryDirectory() as folder:
        batch = bc.Batch.create(folder, tasks, classes=list(range(classes)), prompt="Which?", content=content)
        return replay(
            votes,
            len(tasks),
            lambda: batch.wanted(len(tasks)),
            batch.add,
            lambda: credit(batch.labels.filter(regex="^p_").to_numpy(), truth).mean(),
        )


def by_lead(votes, truth, classes, rng):
    counts = np.zeros((len(truth), classes), int)

    def choose():
        second, first = np.sort(counts)[:, -2:].T
        return np.lexsort((rng.random(len(counts)), counts.sum(axis=1), first - second))

    def add(new):
        counts[:] += counts_of(new, counts.shape)

    return replay(votes, len(truth), choose, add, lambda: credit(counts, truth).mean())


def majority(votes, truth, classes, depth, rng):
    orders = (in_turn(votes, rng).query(f"turn < {depth}") for _ in range(ORDERS))
    return np.mean([credit(counts_of(each, (len(truth), classes)), truth).mean() for each in orders])


def trial(folder, seed):
    has_content = (folder / "tasks.csv").exists()
    votes, tasks, truth, classes = sample(folder, seed, 3 if has_content else 5)
    rng = np.random.default_rng(seed)
    curves = {OURS: by_batch(votes, tasks, truth, classes, "none"), LEAD: by_lead(votes, truth, classes, rng)}
    curves |= {WITH_CONTENT: by_batch(votes, tasks, truth, classes, None)} if has_content else {}
    rows = [(method, *point) for method, curve in curves.items() for point in zip(DEPTHS, curve, strict=True)]
    rows += [(MAJORITY, depth, majority(votes, truth, classes, depth, rng)) for depth in (3, 5)]
    return pd.DataFrame(rows, columns=["method", "votes", "accuracy"]).assign(log=folder.name)


def report(title, results):
    means = results.pivot_table("accuracy", "votes", "method")
    show(f"{title}: mean accuracy", means.iloc[::2])
    for depth in (3, 5):
        target = means[MAJORITY][depth]
        curves = means.drop(columns=MAJORITY).dropna().cummax()
        needed = {name: np.interp(target, curve, curve.index, right=np.nan) for name, curve in curves.items()}
        print(
            f"\nVotes a task that match a majority of {depth} ({target:.3f}):",
            pd.Series(needed).round(2).to_dict(),
        )
    show(
        f"{title}: at three votes a task",
        results.query("votes == 3").pivot_table("accuracy", "log", "method"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", choices=["votes", "content"])
    given = parser.parse_args()
    groups = {
        "votes": [given.folder / name for name in LOGS],
        "content": sorted(given.folder.glob("content/*/")),
    }
    for title in [given.only] if given.only else groups:
        cases = product(groups[title], range(given.seeds))
        report(title, pd.concat(Parallel(-1, verbose=1)(delayed(trial)(*case) for case in cases)))


if __name__ == "__main__":
    main()

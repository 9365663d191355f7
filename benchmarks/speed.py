"""Whole processes on logs of many shapes, beside a crowd-kit script from the same CSV to a CSV.

uv run --group benchmarks python -m benchmarks.speed [WORD ...]

With words, only the rows whose names hold one of them are run. `commands` times every other command.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import public
from benchmarks.printing import show

SCRIPT = """
import sys, pandas as pd
from {} import {} as Labeller
Labeller().fit_predict(pd.read_csv(sys.argv[1])).rename("label").to_csv(sys.argv[2])
"""
PEER = SCRIPT.format("crowdkit.aggregation", "DawidSkene")
AGGREGATOR = SCRIPT.format("bayescrowd", "Aggregator")
# crowd-kit's matrices would not fit in memory beyond this.
MAX_PEER_CELLS = 100_000_000
# A shorter run than this is the best of three, since other work on the machine only ever adds to its time.
SHORT = 8


class Run(NamedTuple):
    seconds: float
    processor: float
    gigabytes: float


def measure(*arguments, **environment):
    """Python with these arguments, in a fresh process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # An installed package has its bytecode, as crowd-kit does here.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)


def best(*arguments):
    first = measure(*arguments)
    return first if first.seconds > SHORT else min(first, measure(*arguments), measure(*arguments))


def apart(function, *arguments):
    """In a process of its own, since a child counts its parent's peak memory as its own."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def rte(path):
    log = public.read("rte")
    public.frame(log).to_csv(path, index=False)
    return log.gold


def simulated(tasks, workers, classes, path, favourite=0.3):
    """Five votes a task. A worker knows the answer with her own probability, and otherwise guesses.

    That share of her guesses is her `favourite` answer, and the rest fall evenly.
    """
    from bayescrowd.models.parameters import distinct_workers

    rng = np.random.default_rng(0)
    shares = 1 / np.sqrt(1 + np.arange(classes))
    truth = rng.choice(classes, tasks, p=shares / shares.sum())
    task = np.repeat(np.arange(tasks), 5)
    worker = distinct_workers(tasks, 5, workers, rng).ravel()
    knows = rng.random(len(task)) < rng.beta(4, 2, workers)[worker]
    guess = np.where(
        rng.random(len(task)) < favourite,
        rng.integers(classes, size=workers)[worker],
        rng.integers(classes, size=len(task)),
    )
    votes = pd.DataFrame({"task": task, "worker": worker, "label": np.where(knows, truth[task], guess)})
    votes.to_csv(path, index=False)
    return truth


def of_kind(model, tasks, workers, options, path):
    """Ratings, pairs or ticks, with three votes a task."""
    from bayescrowd import logs, models

    logs.tidy(getattr(models, model)().simulate(tasks, workers, 3, **options).log).to_csv(path, index=False)


# What writes each log, and what is run on it.
LOGS = {
    "8,000 votes (rte)": (rte, "Aggregator", "fit"),
    "1,000,000 votes": (partial(simulated, 200_000, 2_000, 5), "Aggregator", "fit"),
    "10,000,000 votes": (partial(simulated, 2_000_000, 20_000, 5), "fit"),
    "10,000,000 votes, with even guesses": (partial(simulated, 2_000_000, 20_000, 5, favourite=0), "fit"),
    "100 classes, 500 workers, 15,000 votes": (partial(simulated, 3_000, 500, 100), "analyze"),
    "50,000 workers with 2 votes each": (partial(simulated, 20_000, 50_000, 3), "analyze"),
    "1,000 classes, 2,000 workers, 100,000 votes": (partial(simulated, 20_000, 2_000, 1_000), "fit"),
}
TICKS = partial(of_kind, "TickModel", 3_000, 60, {"boxes": 250})
KINDS = {
    "ratings": ("RatingModel", {}),
    "pairs": ("PairModel", {"items": 200}),
    "several": ("TickModel", {"boxes": 8}),
}


def command(*words):
    return "-m", "bayescrowd", *words


def accuracy(path, truth):
    labels = pd.read_csv(path, usecols=["task", "label"])
    return (truth[labels["task"]] == labels["label"]).mean()


def peer(folder, truth):
    votes = pd.read_csv(folder / "votes.csv", nrows=100_000)
    if votes["worker"].nunique() * votes["label"].nunique() ** 2 > MAX_PEER_CELLS:
        return Run(np.nan, np.nan, np.nan), np.nan
    run = best("-c", PEER, folder / "votes.csv", folder / "peer.csv")
    return run, apart(accuracy, folder / "peer.csv", truth)


def ours(folder, work):
    votes = folder / "votes.csv"
    if work == "Aggregator":
        return best("-c", AGGREGATOR, votes, folder / "labels.csv"), folder / "labels.csv"
    budget = ["--budget", 1000] if work == "analyze" else []
    return best(*command(work, votes, *budget, "--out", folder / work)), folder / work / "labels.csv"


def beside_peer(name, folder):
    write, *works = LOGS[name]
    truth = apart(write, folder / "votes.csv")
    theirs, their_accuracy = peer(folder, truth)
    for work in works:
        run, labels = ours(folder, work)
        yield {
            "Log": name,
            "Work": f"`{work}`",
            "Seconds": run.seconds,
            "GB": run.gigabytes,
            "Accuracy": apart(accuracy, labels, truth),
            "crowd-kit: seconds": theirs.seconds,
            "Its accuracy": their_accuracy,
            "Times its speed": theirs.seconds / run.seconds,
            "By processor time": theirs.processor / run.processor,
        }


def first_runs(folder):
    """Each with an empty cache of compiled kernels."""
    votes = folder / "votes.csv"
    apart(rte, votes)
    works = {
        "`Aggregator`": ("-c", AGGREGATOR, votes, folder / "labels.csv"),
        "`analyze`": command("analyze", votes, "--budget", 20, "--out", folder / "out"),
    }
    for number, (name, arguments) in enumerate(works.items()):
        yield f"A first {name} of rte", measure(*arguments, NUMBA_CACHE_DIR=str(folder / f"kernels{number}"))


def many_boxes(folder):
    apart(TICKS, folder / "ticks.csv")
    for work in "fit", "analyze":
        words = command(work, folder / "ticks.csv", "--out", folder / work)
        # This compiles what only ticks need.
        measure(*words)
        yield f"`{work}` of 250 tick boxes, 9,000 votes", best(*words)


def one_round(folder):
    votes = folder / "votes.csv"
    apart(rte, votes)
    measure(*command("analyze", votes, "--vote-cost", 1, "--error-cost", 50, "--out", folder / "fit"))
    yield "`read` of rte", best(*command("read", votes, "--out", folder / "read.csv"))
    following = command("process", "next", folder / "fit", votes, "--out", folder / "next.csv")
    yield "`process next` on rte", best(*following)


def other_commands(folder):
    votes = folder / "votes.csv"
    fit = folder / "fit"
    for tasks, workers in (2_000, 100), (200_000, 2_000):
        apart(simulated, tasks, workers, 5, votes)
        measure(*command("fit", votes, "--out", fit))
        works = {
            "label": (fit, votes, "--out", folder / "labels.csv"),
            "estimate": (fit, "--out", folder / "estimates"),
            "reward": (fit, "--budget", 1000, "--out", folder / "rewards"),
            "reward audit": (fit, "--out", folder / "audit"),
            "roster": (fit, "--out", folder / "roster"),
            "compare": (votes, "--out", folder / "models"),
        }
        for work, words in works.items():
            yield f"`{work}`, {5 * tasks:,} votes", best(*command(*work.split(), *words))
    for tasks, workers in (3_000, 100), (333_334, 2_000):
        for kind, (model, options) in KINDS.items():
            apart(of_kind, model, tasks, workers, options, votes)
            words = command("fit", votes, "--answers", kind, "--out", folder / kind)
            yield f"`fit --answers {kind}`, {3 * tasks:,} votes", best(*words)


def bonus_commands(folder):
    from bayescrowd import bonuses

    sequences = folder / "sequences.csv"
    for workers, tasks in (100, 10), (5_000, 50):
        bonuses.simulate("two-capabilities", bonuses.pilot(workers, tasks)).to_csv(sequences, index=False)
        fit = command("bonus", "fit", sequences, "--out", folder / "states")
        yield f"`bonus fit`, {workers * tasks:,} answers", best(*fit)
        terms = "--tasks", tasks, "--value-high", 0.15, "--cost", 0.05, "--out", folder / "plan"
        yield f"`bonus plan`, {tasks} tasks", best(*command("bonus", "plan", folder / "states", *terms))


OTHERS = {"first run": first_runs, "tick boxes": many_boxes, "one round": one_round}
ON_REQUEST = {"commands": other_commands, "bonus commands": bonus_commands}


def in_scratch(rows, *arguments):
    with tempfile.TemporaryDirectory() as scratch:
        return list(rows(*arguments, Path(scratch)))


def main(words):
    def wanted(names):
        return [name for name in names if not words or any(word in name for word in words)]

    # This comes first, since it also fills the cache of compiled kernels.
    others = OTHERS | (ON_REQUEST if words else {})
    runs = dict(row for name in wanted(others) for row in in_scratch(others[name]))
    if rows := [row for name in wanted(LOGS) for row in in_scratch(beside_peer, name)]:
        table = pd.DataFrame(rows).set_index(["Log", "Work"])
        formats = [".1f", ".2f", ".3f", ".1f", ".3f", ".2f", ".2f"]
        show("From a CSV file to results", table, dict(zip(table, formats, strict=True)))
    if runs:
        formats = {"Seconds": ".1f", "Processor seconds": ".1f", "GB": ".2f"}
        show("Other work", pd.DataFrame(runs.values(), list(runs), list(formats)), formats)


if __name__ == "__main__":
    main(sys.argv[1:])

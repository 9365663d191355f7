"""Whole commands on logs of many shapes, beside a crowd-kit script from the same CSV to a CSV.

uv run --group benchmarks python -m benchmarks.speed [SHAPE ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import public
from benchmarks.printing import show

# Tasks, votes a task, workers and classes; then the command.
SHAPES = {
    "1,000,000 votes": ((200_000, 5, 2_000, 5), "fit"),
    "100 classes, 500 workers, 15,000 votes": ((3_000, 5, 500, 100), "analyze"),
    "50,000 workers with 2 votes each": ((20_000, 5, 50_000, 3), "analyze"),
    "1,000 classes, 2,000 workers, 100,000 votes": ((20_000, 5, 2_000, 1_000), "fit"),
    "rte": (None, "fit"),
    # Last, since a process counts its parent's peak memory as its own.
    "10,000,000 votes": ((2_000_000, 5, 20_000, 5), "fit"),
}
# Its matrices would not fit in memory beyond this.
MAX_PEER_CELLS = 100_000_000
PEER = """
import sys, pandas as pd
from crowdkit.aggregation import DawidSkene
DawidSkene().fit_predict(pd.read_csv(sys.argv[1])).rename("label").to_csv(sys.argv[2])
"""


def simulate(path, tasks, votes, workers, classes):
    """Each worker knows the answer with her own probability, and otherwise guesses by her habit."""
    from bayescrowd.models.parameters import distinct_workers

    rng = np.random.default_rng(0)
    shares = 1 / np.sqrt(1 + np.arange(classes))
    truth = rng.choice(classes, tasks, p=shares / shares.sum())
    task, worker = np.repeat(np.arange(tasks), votes), distinct_workers(tasks, votes, workers, rng).ravel()
    knows = rng.random(len(task)) < rng.beta(4, 2, workers)[worker]
    habit = np.where(
        rng.random(len(task)) < 0.3,
        rng.integers(classes, size=workers)[worker],
        rng.integers(classes, size=len(task)),
    )
    pd.DataFrame({"task": task, "worker": worker, "label": np.where(knows, truth[task], habit)}).to_csv(
        path, index=False
    )
    return truth


def measure(*arguments):
    """Seconds, seconds of processor time, and gigabytes at the peak, in a fresh process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # An installed package has its bytecode, as crowd-kit does here.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""},
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return np.array(
        [time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9]
    )


def best(*arguments):
    """A short run is repeated, since other work on the machine only ever adds to its time."""
    first = measure(*arguments)
    return (
        first
        if first[0] > 15
        else min([first, measure(*arguments), measure(*arguments)], key=lambda run: run[0])
    )


def accuracy(path, truth):
    labels = pd.read_csv(path, usecols=["task", "label"])
    return (truth[labels["task"]] == labels["label"]).mean()


def compare(folder, shape, command):
    votes, out = folder / "votes.csv", folder / "out"
    if shape:
        truth = simulate(votes, *shape)
    else:
        log = public.read("rte")
        truth = log.gold
        public.frame(log).to_csv(votes, index=False)
    ours = best(
        "-m",
        "bayescrowd",
        command,
        votes,
        *(["--budget", 1000] if command == "analyze" else []),
        "--out",
        out,
    )
    row = {
        "Command": f"`{command}`",
        "Seconds": ours[0],
        "GB": ours[2],
        "Accuracy": accuracy(out / "labels.csv", truth),
    }
    row["MB written"] = sum(path.stat().st_size for path in out.rglob("*")) / 1e6
    if not shape or shape[2] * shape[3] ** 2 <= MAX_PEER_CELLS:
        peer = best("-c", PEER, votes, folder / "peer.csv")
        row |= {
            "crowd-kit: seconds": peer[0],
            "Its accuracy": accuracy(folder / "peer.csv", truth),
            "Times its speed": peer[0] / ours[0],
        }
    return row


def one_round(folder):
    votes = folder / "votes.csv"
    public.frame(public.read("rte")).to_csv(votes, index=False)
    measure(
        "-m", "bayescrowd", "analyze", votes, "--vote-cost", 1, "--error-cost", 50, "--out", folder / "fit"
    )
    read = best("-m", "bayescrowd", "read", votes, "--out", folder / "read.csv")[0]
    following = best(
        "-m", "bayescrowd", "process", "next", folder / "fit", votes, "--out", folder / "next.csv"
    )[0]
    print(
        f"\nOn rte, `process next` takes {following:.2f} s, which is {following / read:.2f} times as long as `read`."
    )


def main(words):
    rows = {}
    # This fills the cache of compiled kernels, too.
    with tempfile.TemporaryDirectory() as scratch:
        one_round(Path(scratch))
    for name, (shape, command) in SHAPES.items():
        if not words or any(word in name for word in words):
            with tempfile.TemporaryDirectory() as scratch:
                rows[name] = compare(Path(scratch), shape, command)
    table = pd.DataFrame.from_dict(rows, orient="index")
    formats = {
        "Command": "",
        "GB": ".2f",
        "Accuracy": ".3f",
        "Its accuracy": ".3f",
        "MB written": ".0f",
        "Times its speed": ".2f",
    }
    show(
        "From a CSV file to results",
        table,
        dict.fromkeys(table, ".1f") | {name: formats[name] for name in table if name in formats},
    )


if __name__ == "__main__":
    main(sys.argv[1:])

"""The real logs: from the folder that BAYESCROWD_DATA names. Without it, the twelve that can be downloaded."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import bayescrowd as bc

NAMES = (
    "adult",
    "bluebirds",
    "dogs",
    "facts",
    "movies-mturk",
    "products",
    "rte",
    "weather-crowdflower",
    "weather-mturk",
    "web",
    "zencrowd-all",
    "zencrowd-us",
)
# These share workers, tasks or models with the logs of the same first word, or with the one named.
_RELATED = {"stylized": "sketches", "stance": "emotion", "framing": "restaurants"}


def names(group):
    """The logs of `votes` (the twelve), `harder` or `judges`."""
    if group == "votes":
        return NAMES
    folder = Path(os.environ.get("BAYESCROWD_DATA", "nowhere"), group)
    return tuple(sorted(path.parent.name for path in folder.glob("*/label.csv")))


def family(name):
    """Logs of one family are left out together when constants are chosen."""
    return _RELATED.get(name, name).split("-")[0]


def read(name, group="votes"):
    """The log with all its gold."""
    if "BAYESCROWD_DATA" not in os.environ:
        return bc.datasets.get(name).read(gold=True)
    folder = Path(os.environ["BAYESCROWD_DATA"], group, name)
    return bc.read(folder / "label.csv", gold=folder / "truth.csv")


def without_gold(log):
    return log.keep_gold(np.zeros(len(log.tasks), bool))


def with_check(log, size, seed):
    """The log with the gold of that many random tasks only."""
    given = np.random.default_rng(seed).choice(np.flatnonzero(log.has_gold), size, replace=False)
    return log.keep_gold(np.isin(np.arange(len(log.tasks)), given))


def few_votes(log, votes=3, seed=0):
    """The log cut down to a random few votes a task, as most batches have."""
    order = np.lexsort((np.random.default_rng(seed).random(len(log.task)), log.task))
    keep = np.empty(len(order), bool)
    keep[order] = np.arange(len(order)) - log.starts[log.task] < votes
    return log.keep_votes(keep)


def frame(log):
    return pd.DataFrame({"task": log.task, "worker": log.worker, "label": log.label})


def gold_record(log):
    """For each worker, her votes on gold tasks and how many were right."""
    known = log.has_gold[log.task]
    right = log.label == log.gold[log.task]
    return (np.bincount(log.worker[votes], minlength=len(log.workers)) for votes in (known, right))

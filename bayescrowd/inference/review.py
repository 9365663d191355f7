"""The tables that an expert fills in, review.csv and check.csv, and the answers that she has already given."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.answers import answers_of
from bayescrowd.answers.inputs import with_inputs
from bayescrowd.files.storage import Beside
from bayescrowd.files.tables import read_table
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog, stored_log, task_chances
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.shards import Shards

REVIEW_TASKS = 100
CHECK_TASKS = 100
UNSURE = 0.8
_BEFORE_ALL = 1e100
PERCENTAGES = np.arange(0, 101, 5)


class Tabled(NamedTuple):
    """Some tasks, and their rows of labels.csv."""

    log: VoteLog
    labels: pd.DataFrame


class Confidences(NamedTuple):
    """Counts of the real tasks, which add across shards."""

    histogram: Ints
    """Between the PERCENTAGES."""
    unsure: int
    ties: int
    summed: float
    """The confidences of all tasks."""

    @staticmethod
    def of(tabled: Tabled) -> "Confidences":
        log, labels = tabled
        confidence = labels["confidence"].to_numpy()
        real = confidence[~log.control]
        histogram = np.histogram(real.clip(max=1) * 100, PERCENTAGES)[0]
        ties = int((labels["flag"] == "tie").sum())
        return Confidences(histogram, int((real < UNSURE).sum()), ties, float(confidence.sum()))


class _Rows(NamedTuple):
    """Rows of a form, which go in order of `first` and then of `second`."""

    table: pd.DataFrame
    first: Floats
    second: Floats


def review_table(tabled: Shards[Tabled], first: list[str]) -> pd.DataFrame:
    """Those named, in that order, and then the least sure tasks, with an empty `gold` column for an expert to fill."""
    return _in_order(tabled.map(partial(_least_sure, first)).collected(), REVIEW_TASKS)


def check_table(log: WholeLog, size: int = CHECK_TASKS, seed: int = 0) -> pd.DataFrame:
    """Tasks without gold, drawn at random and without our label, which would sway the expert.

    They stay in the order drawn, so that the first rows are a random sample too.
    """
    return _in_order(log.shards.map(partial(_drawn, size, seed)).collected(), size)


def _in_order(parts: list[_Rows], size: int) -> pd.DataFrame:
    tables, first, second = zip(*parts, strict=True)
    order = np.lexsort((np.concatenate(second), np.concatenate(first)))[:size]
    return pd.concat(tables, ignore_index=True).iloc[order].reset_index(drop=True)


def _lowest(values: Floats, among: Bools, size: int) -> Ints:
    """That many of the marked tasks, and any that tie with them."""
    tasks = np.flatnonzero(among)
    return tasks if len(tasks) <= size else tasks[values[tasks] <= np.partition(values[tasks], size)[size]]


def _least_sure(first: list[str], tabled: Tabled) -> _Rows:
    log, labels = tabled
    shown, sureness = answers_of(log).suggestions(labels)
    # Rounding error must not be what breaks a tie.
    sure = sureness.to_numpy(float).round(9)
    if first:
        place = pd.Index(first).unique().get_indexer(log.tasks)
        sure = np.where(place >= 0, (place - len(first)) * _BEFORE_ALL, sure)
    chances = task_chances(log)
    tasks = _lowest(sure, ~log.has_gold, REVIEW_TASKS)
    tasks = tasks[np.lexsort((chances[tasks], sure[tasks]))[:REVIEW_TASKS]]
    own = labels.iloc[tasks]
    table = pd.concat([own[["task"]].assign(gold=""), shown.iloc[tasks], own["votes"]], axis=1)
    return _Rows(with_inputs(table, log.inputs), sure[tasks], chances[tasks])


def _drawn(size: int, seed: int, log: VoteLog) -> _Rows:
    chances = task_chances(log, seed, CHECK_TASKS)
    tasks = _lowest(chances, ~log.has_gold & ~log.control, size)
    table = pd.DataFrame({"task": log.typed("task", log.tasks[tasks]), "gold": ""}, index=tasks)
    # Under these names an input would pass for a column of review.csv, or for a weight.
    renamed = {name: f"input_{name}" for name in ("suggested", "selection", "sampling_weight")}
    return _Rows(with_inputs(table, log.inputs.rename(columns=renamed)), chances[tasks], chances[tasks])


def keeping_answers(log: WholeLog, form: pd.DataFrame, path: Path) -> pd.DataFrame | Beside:
    """The table to write at `path`, headed by the answers in the file now there that are on this log's tasks."""
    if not path.is_file():
        return form
    old = read_table(path)
    if not {"task", "gold"} <= set(old):
        return Beside(form)
    gold = old["gold"] if "suggested" in old else answers_of(log.outline).filled_in(old["gold"])
    if gold is None:
        return Beside(form)
    answered = old.assign(gold=gold)[gold != ""]
    if answered.empty:
        return form
    used = answered["task"].isin(log.gold_tasks.tasks)
    kept = (
        used if used.all() else used | answered["task"].isin(_same_tasks(log, path.parent, answered["task"]))
    )
    if unused := (kept & ~used).sum():
        logging.getLogger(__name__).warning(
            f"{path} has {counted(unused, 'answer')} that this fit did not use: add {option('gold', path)}"
        )
    rest = form[~form["task"].astype("str").isin(answered["task"][kept])]
    table = pd.concat([answered[kept], rest.round(6).astype("str")])
    return table if kept.all() else Beside(table if kept.any() else form)


def _same_tasks(log: WholeLog, folder: Path, names: pd.Series) -> list[str]:
    """Those that are the same in the folder's last log. Batches reuse ids, so one's votes must hold the other's."""
    before: dict[str, set[tuple[str, str]]] = {}
    with suppress(InputError):
        before = _votes(WholeLog.of(stored_log(folder)), names)
    now = _votes(log, names)
    return [
        name for name in before if name in now and (before[name] <= now[name] or before[name] >= now[name])
    ]


def _named(names: pd.Series, log: VoteLog) -> VoteLog:
    return log.keep_tasks(log.tasks.isin(names))


def _votes(log: WholeLog, names: pd.Series) -> dict[str, set[tuple[str, str]]]:
    part = log.gathered(partial(_named, names))
    found: dict[str, set[tuple[str, str]]] = {}
    for task, worker, label in zip(part.tasks[part.task], part.workers[part.worker], part.label, strict=True):
        found.setdefault(task, set()).add((worker, part.classes[label]))
    return found

"""How far workers agree: Krippendorff's alpha, Fleiss's kappa, and agreement on each class.

All are functions of sums over tasks, so one bootstrap of those sums gives every interval.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import RATINGS, SEVERAL
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.bootstrap import Bootstrap
from bayescrowd.numerics.probability import interval
from bayescrowd.shards import InMemory, Shards

COLUMNS = ["statistic", "class", "estimate", "low", "high"]
DRAWS = 1000


class _Counts(NamedTuple):
    """Entries that each give how often one task got one label."""

    task: Ints
    label: Ints
    times: Floats
    votes: Ints
    """(task,)."""
    bootstrap: Bootstrap


def agreement(log: VoteLog, ordered: bool = False) -> pd.DataFrame:
    """Over the tasks with several votes, less control questions. A judge's further samples are left out."""
    if log.answers not in (RATINGS, SEVERAL):
        return agreement_over(InMemory([log]), log.classes, ordered)
    return _of_features(compared) if len((compared := _compared(log)).task) else _table({})


def _table(found: dict[tuple[str, str], Floats]) -> pd.DataFrame:
    """From the draws of each statistic and class, of which the first is the log as it is."""
    rows = [(*key, draws[0], *interval(draws[1:])) for key, draws in found.items()]
    return pd.DataFrame(rows, columns=COLUMNS)


def _compared(log: VoteLog) -> VoteLog:
    log = log.keep_votes((log.source == np.arange(len(log.workers)))[log.worker])
    return log.keep_tasks((log.task_votes > 1) & ~log.control)


def _counts(log: VoteLog) -> _Counts:
    from scipy.sparse import csr_array

    log = _compared(log)
    shape = len(log.tasks), len(log.classes)
    counts = csr_array((np.ones(len(log.task)), (log.task, log.label)), shape).tocoo()
    bootstrap = Bootstrap.of(np.ones(len(log.tasks)), DRAWS)
    # The first draw is the log as it is.
    bootstrap.draws[0] = 1
    return _Counts(counts.row, counts.col, counts.data, log.task_votes, bootstrap)


def _by_class(classes: int, counts: _Counts) -> tuple[Floats, ...]:
    """(draw, class): the votes, those matched by another, and both again with each task counting once."""
    task, label, count, votes, bootstrap = counts
    matching = count * (count - 1) / (votes[task] - 1)
    entries = count, matching, count / votes[task], matching / votes[task]
    return tuple(bootstrap.sums(task, label, values, classes) for values in entries)


def _distances(scale: Floats, counts: _Counts) -> Floats:
    """(draw,): squared distances on the scale, which need only each task's sum and sum of squares."""
    task, label, count, votes, bootstrap = counts
    first, second = (np.bincount(task, count * scale[label] ** power) for power in (1, 2))
    return bootstrap.totals(((votes * second - first**2) / (votes - 1))[:, None])[:, 0]


def agreement_over(logs: Shards[VoteLog], names: tuple[str, ...], ordered: bool) -> pd.DataFrame:
    counts, classes = logs.map(_counts), len(names)
    given, matched, shares, matched_shares = counts.total(partial(_by_class, classes))
    # One task has nothing to resample, and no agreement by chance to measure.
    if shares[0].sum() < 1.5:
        return _table({})
    total = given.sum(axis=1, keepdims=True)

    def alpha_on(scale: Floats) -> Floats:
        observed = counts.total(partial(_distances, scale))
        return np.asarray(
            1 - observed * (total[:, 0] - 1) / (total[:, 0] * (given @ scale**2) - (given @ scale) ** 2)
        )

    with np.errstate(divide="ignore", invalid="ignore"):
        tasks = shares.sum(axis=1)
        chance, pairs = ((shares / tasks[:, None]) ** 2).sum(axis=1), matched_shares.sum(axis=1) / tasks
        observed, expected = given - matched, given * (total - given) / (total - 1)
        found: dict[tuple[str, str], Floats] = {
            ("krippendorff_alpha", ""): 1 - observed.sum(axis=1) / expected.sum(axis=1)
        }
        if (values := _scale(names, ordered)) is not None:
            order = np.argsort(values)
            ranks = np.empty(classes)
            ranks[order] = given[0, order].cumsum() - given[0, order] / 2
            found["krippendorff_alpha_ordinal", ""] = alpha_on(ranks)
            found["krippendorff_alpha_interval", ""] = alpha_on(values - values.mean())
        found |= {("fleiss_kappa", ""): (pairs - chance) / (1 - chance), ("pairwise_agreement", ""): pairs}
        for name, values in (("class_alpha", 1 - observed / expected), ("class_agreement", matched / given)):
            found |= {(name, own): column for own, column in zip(names, values.T, strict=True)}
        return _table(found)


def _of_features(log: VoteLog) -> pd.DataFrame:
    """Alpha with squared distances: between ratings and between their ranks, or in all boxes and in each."""
    bootstrap, votes = Bootstrap.of(np.ones(len(log.tasks)), DRAWS), log.task_votes[:, None].astype(float)
    bootstrap.draws[0] = 1
    given = np.bincount(log.label, minlength=len(log.classes))
    features = (
        np.c_[log.numbers, given.cumsum() - given / 2] if log.answers == RATINGS else log.ticks.astype(float)
    )
    features = features - given @ features / given.sum()
    first, second = (
        np.stack([np.bincount(log.task, (column**power)[log.label]) for column in features.T], axis=1)
        for power in (1, 2)
    )
    total = bootstrap.totals(votes)
    observed = bootstrap.totals((votes * second - first**2) / (votes - 1))
    expected = (total * bootstrap.totals(second) - bootstrap.totals(first) ** 2) / (total - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        each = (1 - observed / expected).T
        if log.answers == RATINGS:
            found = {
                ("krippendorff_alpha_interval", ""): each[0],
                ("krippendorff_alpha_ordinal", ""): each[1],
            }
        else:
            found = {("krippendorff_alpha", ""): 1 - observed.sum(axis=1) / expected.sum(axis=1)}
            found |= {("class_alpha", box): draws for box, draws in zip(log.options, each, strict=True)}
        return _table(found)


def _scale(classes: tuple[str, ...], ordered: bool) -> Floats | None:
    numbers = np.asarray(pd.to_numeric(pd.Series(classes), errors="coerce"), float)
    if np.isfinite(numbers).all() and (ordered or len(classes) > 2):
        return numbers
    return np.arange(len(classes), dtype=float) if ordered else None

"""How far workers agree: Krippendorff's alpha, Fleiss's kappa, and agreement on each class.

All are functions of sums over tasks, so one bootstrap of those sums gives every interval.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bayescrowd.answers import answers_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import is_original
from bayescrowd.logs.whole import WholeLog, task_chances
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.bootstrap import Bootstrap
from bayescrowd.numerics.probability import interval
from bayescrowd.shards import Shards

COLUMNS = ["statistic", "class", "estimate", "low", "high"]
DRAWS = 1000

type _Found = dict[tuple[str, str], Floats]
"""The draws of each statistic and class, of which the first is the log as it is."""


class _Counts(NamedTuple):
    times: Any
    """(task, label), sparse: how often the task got the label."""
    votes: Floats
    """(task,)."""
    bootstrap: Bootstrap


def agreement(votes: VoteLog | WholeLog, ordered: bool = False) -> pd.DataFrame:
    """Over the tasks with several votes, less control questions. A judge's further samples are left out."""
    log = WholeLog.of(votes)
    answers = answers_of(log.outline)
    counts = log.of_workers(is_original(log.outline)).shards.shown("Measuring agreement").map(_counts).kept()
    tasks, given = counts.total(_sizes)
    # One task has nothing to resample, and no agreement by chance to measure.
    if tasks < 2:
        return pd.DataFrame([], columns=COLUMNS)
    with np.errstate(divide="ignore", invalid="ignore"):
        first, last = _of_equal_answers(counts, log.classes) if answers.nominal else ({}, {})
        scales = answers.scales(given, ordered)
        on_scales = {
            key: _alpha(counts, scale - given @ scale / given.sum()) for key, scale in scales.items()
        }
        rows = [
            (*key, draws[0], *interval(draws[1:].clip(max=1)))
            for key, draws in (first | on_scales | last).items()
        ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _counts(log: VoteLog) -> _Counts:
    log = log.keep_tasks((log.task_votes > 1) & ~log.control)
    times = csr_array((np.ones(len(log.task)), (log.task, log.label)), (len(log.tasks), len(log.classes)))
    return _Counts(times, log.task_votes.astype(float), Bootstrap.by_name(task_chances(log), DRAWS))


def _sizes(counts: _Counts) -> tuple[int, Ints]:
    return len(counts.votes), counts.times.sum(axis=0)


def _of_equal_answers(counts: Shards[_Counts], classes: tuple[str, ...]) -> tuple[_Found, _Found]:
    """Nominal alpha, and then the rest."""
    given, matched, shares, matched_shares = counts.total(_by_class)
    total = given.sum(axis=1, keepdims=True)
    tasks = shares.sum(axis=1)
    chance = ((shares / tasks[:, None]) ** 2).sum(axis=1)
    pairs = matched_shares.sum(axis=1) / tasks
    observed = given - matched
    expected = given * (total - given) / (total - 1)
    rest: _Found = {("fleiss_kappa", ""): (pairs - chance) / (1 - chance), ("pairwise_agreement", ""): pairs}
    for name, values in (("class_alpha", 1 - observed / expected), ("class_agreement", matched / given)):
        rest |= {(name, own): column for own, column in zip(classes, values.T, strict=True)}
    return {("krippendorff_alpha", ""): 1 - observed.sum(axis=1) / expected.sum(axis=1)}, rest


def _by_class(counts: _Counts) -> tuple[Floats, ...]:
    """(draw, class): the votes, those matched by another, and both again with each task counting once."""
    cells = counts.times.tocoo()
    votes = counts.votes[cells.row]
    matching = cells.data * (cells.data - 1) / (votes - 1)
    entries = cells.data, matching, cells.data / votes, matching / votes
    return tuple(counts.bootstrap.sums(cells.row, cells.col, values, cells.shape[1]) for values in entries)


def _alpha(counts: Shards[_Counts], features: Floats) -> Floats:
    """(draw,): with squared distances between the (label, feature) numbers."""
    observed, votes, sums, squares = counts.total(partial(_distances, features))
    expected = (votes * squares - sums**2) / (votes - 1)
    return np.asarray(1 - observed.sum(axis=1) / expected.sum(axis=1))


def _distances(features: Floats, counts: _Counts) -> tuple[Floats, ...]:
    """Squared distances need only each task's sum and sum of squares."""
    votes = counts.votes[:, None]
    sums = counts.times @ features
    squares = counts.times @ features**2
    return tuple(
        map(counts.bootstrap.totals, ((votes * squares - sums**2) / (votes - 1), votes, sums, squares))
    )

"""Sequences from a vote log: the order of each worker's tasks, and a grade for each vote."""

import numpy as np
import pandas as pd

from bayescrowd.answers import answers_of
from bayescrowd.bonuses.design import HOW_TO_COLLECT
from bayescrowd.bonuses.grades import grades, independence
from bayescrowd.bonuses.sequences import UNGRADED, Sequences
from bayescrowd.inference import Fitted
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Floats, Ints


def sequences_of(fit: Fitted) -> Sequences:
    """Each worker's votes in order of time, graded by gold or else by the other workers' votes.

    Votes that a worker gave at one time under one offer, such as the questions of one HIT, are one step.

    Parameters
    ----------
    fit : Fit

    Returns
    -------
    Sequences

    Examples
    --------
    >>> len(bc.bonuses.sequences_of(fit).workers)
    40
    """
    fit = fit.by_votes
    log = fit.log
    offered = log.details["bonus"].fillna(0) if "bonus" in log.details else np.zeros(len(log.task))
    levels, bonus = np.unique(np.asarray(offered, float), return_inverse=True)
    order, step = _at_random(log, *_steps(log, bonus))
    quality = grades(fit, bonus)
    # A vote that stands alone on its task is no evidence of its own quality.
    quality[~log.checkable[log.task]] = UNGRADED
    if (quality == UNGRADED).all():
        raise InputError("no vote can be graded, since no task has gold or a second vote")
    present, worker = np.unique(log.worker[order], return_inverse=True)
    weight = independence(log.task[order], bonus[order], quality[order]) if len(levels) > 1 else 1.0
    notes = _notes(log, order, step, worker)
    return Sequences(
        log.workers[present],
        tuple(levels.tolist()),
        worker,
        step,
        bonus[order],
        quality[order],
        notes,
        weight,
    )


def _steps(log: VoteLog, bonus: Ints) -> tuple[Ints, Floats]:
    """The votes that have a time, in order, and the step of each."""
    known = log.details["time"] if "time" in log.details else pd.Series(np.nan, range(len(bonus)))
    time = pd.factorize(known, sort=True)[0]
    if (time >= 0)[~log.judge[log.worker]].sum() < max(1, log.worker_votes[~log.judge].sum() / 2):
        raise InputError(
            "the log does not say when its votes were given, so no worker's tasks can be put in order and no "
            f"bonus schedule can be learned: name the column with {option('time')}."
            + ("" if bonus.any() else f" It has no varying bonuses either. {HOW_TO_COLLECT}")
        )
    order = np.lexsort((bonus, time, log.worker))
    order = order[(time[order] >= 0) & ~log.judge[log.worker[order]]]
    new_worker, new_time, new_offer = (np.diff(x[order], prepend=-1) != 0 for x in (log.worker, time, bonus))
    opens = new_worker | new_time | new_offer
    if (opens & ~new_worker & ~new_time).sum() > 0.1 * opens.sum():
        raise InputError(
            "the log's times are too coarse to put tasks in order, since workers often have different "
            f"offers at the same time: give a finer column with {option('time')}"
        )
    count = np.cumsum(opens)
    return order, (count - count[new_worker][np.cumsum(new_worker) - 1] + 1).astype(float)


def _at_random(log: VoteLog, order: Ints, step: Floats) -> tuple[Ints, Floats]:
    """Where each offer's probability is known, a worker counts only until her first offer that was not random."""
    if "offer_chance" not in log.details:
        return order, step
    chance = log.details["offer_chance"].to_numpy(float)[order]
    kept = pd.Series((chance > 0) & (chance < 1)).groupby(log.worker[order]).cummin().to_numpy()
    if not kept.any():
        raise InputError(f"no offer in this log was drawn at random. {HOW_TO_COLLECT}")
    return order[kept], step[kept]


def _notes(log: VoteLog, order: Ints, step: Floats, worker: Ints) -> tuple[str, ...]:
    by_gold = int(log.has_gold[log.task[order]].sum())
    graded = (
        f"Gold graded {counted(by_gold, 'vote')}. For the other {len(order) - by_gold:,}"
        if by_gold
        else "With no gold"
    )
    notes = [
        f"High quality here means {answers_of(log).good_answer}. {graded}, that is an "
        "estimate from how all the workers voted."
    ]
    if len(order) < len(log.task):
        notes.append(
            f"{len(log.task) - len(order):,} votes were left out: they have no time, come from judges, or had offers "
            "that followed a schedule."
        )
    if ((np.diff(step) == 0) & (np.diff(worker) == 0)).mean() > 0.1:
        notes.append(
            "Questions that a worker sent in together count as one task with one offer. To follow a "
            "schedule, take a task's quality from one checked question in it."
        )
    return tuple(notes)

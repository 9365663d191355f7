"""Which of the accounts that answer alike are clearly copies.

Experts in a crowd that is often misled agree with each other against it, just as copies of a middling worker do.
Votes cannot tell those apart, so such accounts stay apart, and are only marked, unless more is known.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from bayescrowd.answers import coarsened
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog, task_chances
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.workers.account import SURE, Account
from bayescrowd.workers.alike import Overlap, components, linked_pairs

# Two people who answer on their own do not keep up this kappa over this many tasks, if they err at all.
IDENTICAL = 0.995
IDENTICAL_TASKS = 150
# This many of the disputed tasks are enough for an expert to settle it.
DISPUTES_A_GROUP = 25
MAX_DISPUTES = 50
MAX_NAMED = 20


class Copies(NamedTuple):
    """Each is (worker,): the busiest account of her group, or the judge that she repeats, or else her own code."""

    original: Ints
    """Of a ring of clear copies."""
    alike: Ints
    """Of those, and of the groups that may be copies."""

    @property
    def unclear(self) -> Bools:
        return np.asarray(_in_group(self.alike) & ~_in_group(self.original))


def _in_group(head: Ints) -> Bools:
    return np.asarray(np.bincount(head)[head] > 1)


def copies_in(votes: VoteLog | WholeLog) -> Copies:
    log = WholeLog.of(votes)
    pairs = linked_pairs(log)
    if not len(pairs):
        return Copies(*[np.arange(len(log.workers))] * 2)
    alike = _heads(log, pairs)
    head = alike[pairs[:, 0]]
    right, wrong = log.total(partial(_gold_on_disputes, alike))[:, head]
    mostly_wrong = betainc(right + 1, wrong + 1, 0.5)
    unskilled = (Account.of(with_copies(log, alike)).trying < 0.5) & ~log.judge
    overlap = Overlap.of(log, pairs)
    identical = (overlap.kappa >= IDENTICAL) & (overlap.shared >= IDENTICAL_TASKS)
    clear = unskilled[head] | identical | (mostly_wrong >= SURE)
    cleared = mostly_wrong <= 1 - SURE
    return Copies(_heads(log, pairs[clear & ~cleared]), _heads(log, pairs[~cleared]))


def originals(votes: VoteLog | WholeLog) -> Ints:
    return copies_in(votes).original


def _heads(log: WholeLog, pairs: Ints) -> Ints:
    group = components(pairs, len(log.workers))
    # A judge heads its group, as the one that the others repeat.
    order = np.lexsort((log.rank, ~log.judge, group))
    head = order[np.flatnonzero(np.diff(group[order], prepend=-1))][group]
    return np.where(log.judge, np.arange(len(group)), head)


def with_copies(log: WholeLog, original: Ints) -> WholeLog:
    """The log in which each copy is a further sample of her original, and so a judge if that is one."""
    if (original == np.arange(len(original))).all():
        return log
    return log.with_fields(
        **{name: getattr(log.outline, name)[original] for name in ("source", "judge", "family")}
    )


def other_accounts(head: Ints, names: pd.Index) -> pd.Index:
    """(worker,): the rest of her group, joined by `|`."""
    others = np.full(len(head), "", object)
    grouped = np.flatnonzero(_in_group(head))
    for _, members in pd.Series(grouped).groupby(head[grouped]):
        group = members.to_numpy()
        others[group] = ["|".join(names[group[group != own][:MAX_NAMED]]) for own in group]
    return pd.Index(others, dtype="str")


def _disputes(head: Ints, log: VoteLog) -> Ints:
    """A vote for each task on which two or more of a group all say one thing, and most outsiders another."""

    def sizes(*codes: Ints) -> Ints:
        return np.asarray(pd.Series(task).groupby(list(codes)).transform("size"))

    theirs = _in_group(head)[log.worker] & ~log.control[log.task]
    votes = np.flatnonzero(np.isin(log.task, log.task[theirs]))
    task, group, label = log.task[votes], head[log.worker[votes]], log.label[votes]
    members = sizes(task, group)
    outvoted = 2 * (sizes(task, label) - members) < log.task_votes[task] - members
    first = ~pd.DataFrame({"task": task, "group": group}).duplicated().to_numpy()
    return np.asarray(votes[first & outvoted & (members > 1) & (sizes(task, group, label) == members)])


def _gold_on_disputes(head: Ints, log: VoteLog) -> Floats:
    """(2, worker), by each group's head: the disputes in which gold says that it was right, and wrong."""
    known = coarsened(log).keep_tasks(log.has_gold)
    votes = _disputes(head, known)
    right = known.label[votes] == known.gold[known.task[votes]]
    return np.array(
        [np.bincount(head[known.worker[votes]], each, len(head)) for each in (right, ~right)], float
    )


def settling_tasks(log: WholeLog, copies: Copies) -> list[str]:
    """Tasks whose true answers would show whether the unclear groups are copies."""
    if not copies.unclear.any():
        return []
    head = np.where(copies.unclear, copies.alike, np.arange(len(copies.alike)))
    found = pd.concat(log.total(partial(_open_disputes, head))).sort_values("chance")
    # The groups take turns, so that each is settled.
    turn = found.groupby("group").cumcount().to_numpy()
    shown = found.assign(turn=turn)[turn < DISPUTES_A_GROUP].sort_values("turn", kind="stable")
    return list(shown["task"].unique()[:MAX_DISPUTES])


def _open_disputes(head: Ints, log: VoteLog) -> list[pd.DataFrame]:
    votes = _disputes(head, coarsened(log))
    votes = votes[~log.has_gold[log.task[votes]]]
    task = log.task[votes]
    return [
        pd.DataFrame(
            {"task": log.tasks[task], "group": head[log.worker[votes]], "chance": task_chances(log)[task]}
        )
    ]

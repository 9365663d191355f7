"""An earlier batch as the prior of the next.

Fitting the new votes together with the earlier ones is exactly that update, and loses nothing to a summary.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools


def without_repeats(log: VoteLog, earlier: VoteLog) -> tuple[VoteLog, VoteLog]:
    """Drop the earlier tasks that the log holds again, and hand their gold over to it."""
    if set(earlier.classes) != set(log.classes):
        raise InputError(
            f"the earlier fit has the classes {', '.join(earlier.classes)}, but this log has {', '.join(log.classes)}"
        )
    repeated = _repeated(earlier, log)
    known = repeated & earlier.has_gold
    place = log.tasks.get_indexer(earlier.tasks[known])
    new = ~log.has_gold[place]
    gold = log.gold.copy()
    gold[place[new]] = pd.Index(log.classes).get_indexer(earlier.classes)[earlier.gold[known][new]]
    weight = log.sampling_weight.copy()
    weight[place[new]] = earlier.sampling_weight[known][new]
    again = int(earlier.task_votes[repeated].sum())
    notes = (
        *log.notes,
        *[f"{counted(again, 'vote')} of this log also came in the earlier batch."] * bool(again),
    )
    log = replace(log, gold=gold, sampling_weight=weight, notes=notes, repeated_votes=again)
    return _with_judges_of(log, earlier), earlier.keep_tasks(~repeated)


def _with_judges_of(log: VoteLog, earlier: VoteLog) -> VoteLog:
    """A judge stays one, whether or not the new log says so."""
    before = earlier.workers.get_indexer(log.workers)
    unmarked = (before >= 0) & earlier.judge[before] & ~log.judge
    if not unmarked.any():
        return log
    family = np.where(unmarked, earlier.family[before] + log.family.max() + 1, log.family)
    first = log.workers.get_indexer(earlier.workers[earlier.source[before]])
    source = np.where(unmarked & (first >= 0), first, log.source)
    return replace(log, judge=log.judge | unmarked, family=family, source=source)


def joined(log: VoteLog, earlier: VoteLog | None) -> VoteLog:
    """The log followed by the earlier tasks. Its own tasks, workers and classes keep their codes."""
    if earlier is None:
        return log
    workers = log.workers.append(earlier.workers.difference(log.workers))
    gone = earlier.workers.get_indexer(workers[len(log.workers) :])
    labels = np.array([log.classes.index(name) for name in earlier.classes])
    return VoteLog(
        task=np.concatenate([log.task, earlier.task + len(log.tasks)], dtype=np.int32),
        worker=np.concatenate(
            [log.worker, workers.get_indexer(earlier.workers)[earlier.worker]], dtype=np.int32
        ),
        label=np.concatenate([log.label, labels[earlier.label]], dtype=np.int32),
        tasks=log.tasks.append(earlier.tasks),
        workers=workers,
        classes=log.classes,
        gold=np.concatenate(
            [log.gold, np.where(earlier.has_gold, labels[earlier.gold], earlier.gold)], dtype=np.int32
        ),
        control=np.concatenate([log.control, earlier.control]),
        details=_details(log, earlier),
        content=_content(log, earlier),
        sampling_weight=np.concatenate([log.sampling_weight, earlier.sampling_weight]),
        judge=np.concatenate([log.judge, earlier.judge[gone]]),
        family=np.concatenate(
            [log.family, np.where(earlier.judge, earlier.family + len(log.workers), -1)[gone]]
        ),
        source=np.concatenate([log.source, workers.get_indexer(earlier.workers)[earlier.source[gone]]]),
    )


def _details(log: VoteLog, earlier: VoteLog) -> pd.DataFrame:
    """The log's times and statuses, which are blank where the earlier batch has none."""
    names = log.details.columns.intersection(["time", "status"])
    if not len(names):
        return pd.DataFrame()
    theirs = earlier.details.reindex(
        index=range(len(earlier.task)), columns=names.intersection(earlier.details.columns)
    )
    return pd.concat([log.details[names], theirs], ignore_index=True)


def _content(log: VoteLog, earlier: VoteLog) -> pd.DataFrame:
    """The log's columns, which are blank where the earlier batch has none of that name and type."""
    if not log.content.size:
        return log.content
    same = [name for name in earlier.content if log.content.dtypes.get(name) == earlier.content.dtypes[name]]
    theirs = earlier.content[same].reindex(range(len(earlier.tasks)))
    both = pd.concat([log.content, theirs], ignore_index=True)
    return both.fillna(dict.fromkeys(both.select_dtypes(exclude="number"), ""))


def _repeated(earlier: VoteLog, log: VoteLog) -> Bools:
    """The earlier tasks whose every vote is in the new log too, as when a download has grown since."""
    task = log.tasks.get_indexer(earlier.tasks)[earlier.task].astype(np.int64)
    worker = log.workers.get_indexer(earlier.workers)[earlier.worker]
    label = pd.Index(log.classes).get_indexer(earlier.classes)[earlier.label]
    shape = len(log.workers), len(log.classes)
    new = (log.task.astype(np.int64) * shape[0] + log.worker) * shape[1] + log.label
    again = (task >= 0) & (worker >= 0) & np.isin((task * shape[0] + worker) * shape[1] + label, new)
    return np.asarray(np.bincount(earlier.task, ~again, len(earlier.tasks)) == 0)

"""Reading all the buckets until they agree on the classes and the columns."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.notes import Fact, Note, merged, sentences
from bayescrowd.logs.reading.questions.melt import column_left_out
from bayescrowd.logs.reading.reading import class_names
from bayescrowd.logs.reading.reading import names as texts
from bayescrowd.logs.reading.votes import gold as golds
from bayescrowd.logs.reading.votes import judges
from bayescrowd.logs.reading.votes.missing import may_be_missing
from bayescrowd.logs.sharded.buckets import IN_MEMORY, GoldTable, NeedsMemory, Read, Reader, Shard
from bayescrowd.logs.sharded.log import ShardedLog, in_order
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.shards import OnDisk

# The votes on tasks with gold are gathered in one place.
MAX_GOLD_VOTES = 10_000_000


class _Refused(Exception):
    """Holds the number of a bucket."""


@dataclass(frozen=True)
class _Job:
    work: Any

    def __call__(self, bucket: int) -> Any:
        try:
            return self.work(bucket)
        except InputError:
            raise _Refused(bucket) from None


def _over(buckets: OnDisk[int], work: Any) -> Any:
    """A job does not know how its caller spells options, so a bucket that is refused is read again here."""
    try:
        return buckets.total(_Job(work))
    except _Refused as refused:
        bucket = refused.args[0]
    work(bucket)
    raise InputError("a worker of the cluster could not read its votes: see that all run this version")


def read_all(reader: Reader, buckets: OnDisk[int], answers: Counter[str]) -> ShardedLog:
    tried = next(own[0] for at in buckets.sources if (own := _over(buckets[at : at + 1], reader.trial)))
    if not (classes := class_names(reader.options.get("classes"))):
        # The trial has settled which marks, such as N/A, are classes. One that it did not meet is too rare for that.
        marks = [name for name in may_be_missing(answers) if labels.key(name) not in map(labels.key, tried)]
        classes = _classes(answers, [*texts(reader.options.get("missing")), *marks], tried)
        reader = replace(reader, settled=replace(reader.settled, missing=tuple(marks)))
    return _until_agreed(reader.having(answers=CLASSES, classes=classes), buckets, tried)


def _until_agreed(reader: Reader, buckets: OnDisk[int], tried: Sequence[str]) -> ShardedLog:
    """A further pass only adds to what is settled or left out, so the passes end."""
    left_out: list[Fact] = []
    while True:
        found: Read = _over(buckets.shown("Reading"), reader.stored)
        better = _agreeing(reader, found.shards, tried)
        if (better.options, better.settled) == (reader.options, reader.settled):
            return _whole(reader, found, left_out)
        left_out += _columns_left_out(found.shards)
        reader = better
        for each in found.shards:
            shutil.rmtree(each.folder)


def _agreeing(reader: Reader, shards: Sequence[Shard], tried: Sequence[str]) -> Reader:
    """A reader under which all shards take the log as the whole shows it. Usually that is the same reader."""
    votes = np.sum([each.by_class for each in shards], axis=0)
    # Some answers may be only in rows that are left out.
    used = zip(reader.options["classes"], votes, strict=True)
    reader = reader.having(classes=tuple(name for name, count in used if count or name in tried))
    if unusable := {fact.subject[0] for fact in _columns_left_out(shards)}:
        reader = reader.having(ignore=[*texts(reader.options.get("ignore")), *unusable])
    if len({(each.details, each.texts, bool(each.judges)) for each in shards}) == 1:
        return reader
    settled = replace(
        reader.settled,
        details=reader.settled.details.union(*(each.details for each in shards)),
        texts=reader.settled.texts.union(*(each.texts for each in shards)),
        judges=reader.settled.judges or any(each.judges for each in shards),
    )
    return replace(reader, settled=settled)


def _columns_left_out(shards: Sequence[Shard]) -> list[Fact]:
    notes = (note for each in shards for note in each.notes)
    return [note for note in notes if isinstance(note, Fact) and note.wording is column_left_out]


def _whole(reader: Reader, found: Read, left_out: Sequence[Note]) -> ShardedLog:
    shards = found.shards
    currencies = {each.currency for each in shards if each.currency}
    if len(currencies) > 1 or len({each.details for each in shards}) > 1:
        raise NeedsMemory(
            f"the columns of {reader.name} mean different things in different rows: {IN_MEMORY}"
        )
    if (gold_votes := sum(each.gold_votes for each in shards)) > MAX_GOLD_VOTES:
        raise NeedsMemory(
            f"{gold_votes:,} votes are on tasks with gold, and a sharded log can have {MAX_GOLD_VOTES:,}: "
            f"give {option('gold', 'none')}, or gold for fewer tasks"
        )
    workers = in_order(pd.Index(list(found.workers)))
    judges.check_patterns(texts(reader.options.get("judges")), workers.names)
    panel = judges.panel(workers.index(), [judge for each in shards for judge in each.judges])
    gold = [_rest_of_gold(source, place, shards) for place, source in enumerate(reader.gold)]
    return ShardedLog(
        folders=[each.folder for each in shards],
        votes=sum(each.votes for each in shards),
        tasks=sum(each.tasks for each in shards),
        workers=workers.index(),
        classes=reader.options["classes"],
        currency=next(iter(currencies), None),
        notes=sentences([*merged([each.notes for each in shards]), *gold, *left_out]),
        rejected_votes=sum(each.rejected_votes for each in shards),
        **panel._asdict(),
    )


def _rest_of_gold(source: GoldTable, place: int, shards: Sequence[Shard]) -> Fact:
    """What no shard has counted: the tasks of shards that got none of this gold, and the gold that none got."""
    if not (matched := sum(each.matched[place] for each in shards)):
        # `read` also matches gold by an input, and ids that have lost their leading zeros.
        raise NeedsMemory(
            f"{source.name}: the gold matches no task: its tasks are named like {source.tasks[0]!r}"
        )
    tasks = sum(each.tasks for each in shards if not each.matched[place])
    return golds.taken(source.name, 0, tasks, source.tasks.nunique() - matched)


def _classes(answers: Counter[str], missing: Sequence[str], tried: Sequence[str]) -> tuple[str, ...]:
    """Of the whole log, since a rare class may be missing from the bucket that was tried."""
    dropped = set(map(labels.key, missing))
    kept = {name: count for name, count in answers.items() if labels.key(name) not in dropped}
    counts = dict.fromkeys(tried, 0) | kept
    classes = tuple(map(labels.class_name, labels.spelled(counts).values()))
    return tuple(tried) if set(classes) == set(tried) else classes

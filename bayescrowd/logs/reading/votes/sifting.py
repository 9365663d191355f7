"""Which answers are votes. Each step says what it left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from bayescrowd.logs.reading.columns.coded import Coded, pairs
from bayescrowd.logs.reading.columns.names import DETAIL
from bayescrowd.logs.reading.notes import Fact, Note, left_out
from bayescrowd.logs.reading.votes.rows import AnswerRows
from bayescrowd.logs.votelog import REJECTED_STATUSES
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Ints

_TORN = " where a worker repeated a task and disagreed, with no time to say which came first"


@dataclass(frozen=True)
class LostAnswers:
    """Answers that give no vote. Exact copies of one answer count as one."""

    torn: int = 0
    """Those that their own worker contradicts, with no time to say which came first."""
    later: int = 0
    """Those that come after her first answer to the task."""


def is_placeholder(ids: Coded) -> Bools:
    """As in {{%PROLIFIC_PID%}} and ${e://Field/pid}."""
    found = pc.match_substring_regex(ids.names, r"(?i)^(\$?\{.*\}|%7B.*%7D|%\w+%)$").to_numpy(
        zero_copy_only=False
    )
    return np.asarray(found[ids.codes] if found.any() else np.zeros(len(ids), bool))


def without_blanks(answers: AnswerRows, notes: list[Note]) -> tuple[AnswerRows, int]:
    """The answers that have a task, a worker and a label; and how many had only the label."""
    task, worker, label = (answers.text[name].filled for name in ("task", "worker", "label"))
    nameless = int(np.count_nonzero(label & ~(task & worker)))
    notes.append(left_out(np.count_nonzero(task & worker & ~label), "blank answer"))
    notes.append(left_out(nameless, "answer", " without a task or a worker"))
    return answers.without(~(task & worker & label)), nameless


def with_one_name_each(answers: AnswerRows, notes: list[Note]) -> AnswerRows:
    """Exports may name one person by number or by email, which shows where they hold the same answer."""
    worker = answers.text["worker"]
    if "assignment" not in answers.text or not pc.any(pc.match_substring(worker.names, "@")).as_py():
        return answers
    rows = pd.DataFrame({"answer": answers.text["assignment"].series(), "name": worker.series()})
    rows = rows[rows["answer"] != ""].drop_duplicates()
    both = rows[rows["name"].str.isdecimal()].merge(rows[rows["name"].str.contains("@")], on="answer")
    emails = dict(zip(both["name_x"], both["name_y"], strict=True))
    if emails:
        notes.append(f"Took {counted(len(emails), 'worker')} with a number and an email as one person each.")
    return answers.with_text(worker=worker.mapped(lambda name: emails.get(name, name)))


def without_unfilled_ids(answers: AnswerRows) -> AnswerRows:
    """A link whose placeholder was never filled in gives everyone the same id, which is no id."""
    worker = answers.text["worker"]
    unfilled = is_placeholder(worker)
    return answers.with_text(worker=worker.blanked(unfilled)) if unfilled.any() else answers


def with_final_status(answers: AnswerRows) -> AnswerRows:
    """Downloads from different days may disagree on an assignment. Approval is final, then rejection."""
    if not {"status", "assignment"}.issubset(answers.text):
        return answers
    status = answers.text["status"]
    assignment = answers.text["assignment"]
    stage = 2 * status.among("approved", "accepted") + _is_rejected(status)
    latest = np.zeros(len(assignment.names), np.int64)
    np.maximum.at(latest, assignment.codes, stage * len(status.names) + status.codes)
    codes = np.where(assignment.filled, latest[assignment.codes] % len(status.names), status.codes)
    return answers.with_text(status=Coded(codes, status.names))


def _is_rejected(status: Coded) -> Bools:
    return status.among(*REJECTED_STATUSES)


def without_rejected(answers: AnswerRows, keep: bool, notes: list[Note]) -> tuple[AnswerRows, int]:
    """The answers that are not left out as rejected work, and how many are."""
    if "status" not in answers.text:
        return answers, 0
    rejected = _is_rejected(answers.text["status"])
    dropped = rejected & ~(answers.values.get("keep_rejected", np.False_) | keep)
    count = int(dropped.sum())
    notes.append(Fact(_rejected, (count, np.count_nonzero(rejected) - count)))
    return answers.without(dropped), count


def _rejected(dropped: int, kept: int) -> str:
    gone = f"Left out {counted(dropped, 'rejected answer')}; {option('keep_rejected', True)} counts them."
    return " ".join([gone] * bool(dropped) + [f"Kept {counted(kept, 'rejected answer')}."] * bool(kept))


def once_each(answers: AnswerRows, notes: list[Note]) -> tuple[AnswerRows, LostAnswers]:
    """One vote for each task and worker, in that order. Labels must be coded by class."""
    answers = _numbered(answers)
    key = pairs(answers.text["task"].codes, answers.text["worker"].codes)
    if (key[1:] > key[:-1]).all():
        return answers, LostAnswers()
    task = answers.text["task"].codes
    # Rows that come task by task are nearly in order, which only the stable sort makes use of.
    order = _sort(key, stable=bool((task[1:] >= task[:-1]).all()))
    again = np.append(False, key[1:] == key[:-1])
    if not again.any():
        return answers[order], LostAnswers()
    repeated = np.flatnonzero(again | np.append(again[1:], False))
    keep = np.ones(len(order), bool)
    keep[repeated], loss = _survivors(answers[order[repeated]], key[repeated], notes)
    del key
    return _numbered(answers[order[keep]]), loss


def _numbered(answers: AnswerRows) -> AnswerRows:
    return answers.with_text(**{role: answers.text[role].in_use().in_order() for role in ("task", "worker")})


def _sort(key: Ints, stable: bool) -> Ints:
    """Sort the keys in place, and give their order."""
    bits = len(key).bit_length()
    if int(key.max()).bit_length() + bits > 63:
        order = np.argsort(key)
        key[:] = key[order]
        return order
    # With the row in each key's low bits a plain sort will do, which is several times quicker than argsort.
    key <<= bits
    key |= np.arange(len(key), dtype=np.int32)
    key.sort(stable=stable)
    order = (key & ((1 << bits) - 1)).astype(np.int32)
    key >>= bits
    return order


def _survivors(repeats: AnswerRows, key: Ints, notes: list[Note]) -> tuple[Bools, LostAnswers]:
    """Of a worker's answers to one task, the earliest; or none, if those that may be so disagree."""
    rows = pd.DataFrame({"key": key, "label": repeats.text["label"].codes, **repeats.values})
    distinct = rows.drop_duplicates(rows.columns.intersection(["key", "label", "time"]))["key"]
    if "status" in repeats.text:
        rows["status"] = repeats.text["status"].in_order().codes
    for name, cells in repeats.details.items():
        rows[DETAIL + name] = cells.in_use().in_order().codes
    if "time" in rows:
        earliest = rows.groupby("key")["time"].transform("min")
        rows = rows[(rows["time"] == earliest) | earliest.isna()]
    given = rows.groupby("key")["label"]
    agreed = rows[given.transform("min") == given.transform("max")]
    # The other columns settle which of two equal votes stays, so that the order of the rows does not.
    kept = agreed.sort_values(list(agreed)).drop_duplicates("key")
    torn = np.count_nonzero(~np.isin(key, kept["key"]))
    which = "earliest answer counts" if "time" in rows else "answer counts once"
    notes.append(left_out(torn, "answer", _TORN))
    notes.append(
        left_out(len(key) - torn - len(kept), "repeat", f" of a task by the same worker; the {which}")
    )
    settled = int(distinct.isin(kept["key"]).sum())
    loss = LostAnswers(torn=len(distinct) - settled, later=settled - len(kept))
    return np.asarray(np.bincount(kept.index, minlength=len(key)) > 0), loss

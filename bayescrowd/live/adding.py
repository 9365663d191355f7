"""Votes from elsewhere, as an event of a batch."""

import time
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.files.tables import as_text, find_column, named_table, needed_column
from bayescrowd.logs import VoteLog, tidy
from bayescrowd.logs.batches.events import Added
from bayescrowd.logs.batches.history import History
from bayescrowd.logs.batches.question import Question
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import LABEL_NAMES, TASK_NAMES, WORKER_NAMES
from bayescrowd.logs.reading.reading import names
from bayescrowd.logs.reading.votes.judges import JUDGE_WORDS, check_patterns, matching
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted, listed


def added(
    votes: Any, judges: Any, tasks: pd.Index, question: Question, history: History, bought: bool
) -> Added:
    """Without the votes that the batch already has."""
    table, name = named_table(tidy(votes) if isinstance(votes, VoteLog) else votes, "the votes")
    task, worker, label = (
        as_text(table[needed_column(table, name, *spellings)])
        for spellings in ((*TASK_NAMES, "id"), (*WORKER_NAMES, *JUDGE_WORDS), LABEL_NAMES)
    )
    place = tasks.get_indexer(task)
    if (strange := place < 0).any():
        raise InputError(
            f"{name} has {counted(strange.sum(), 'vote')} on tasks that the batch lacks, such as "
            f"{listed(task[strange][:1])}"
        )
    if (worker == "").any():
        raise InputError(f"{name}: row {(worker == '').argmax() + 1} below the header has no worker")
    rows = pd.DataFrame({"task": place, "worker": worker, "label": label})
    rows = rows[(label != "") | (question.control == "many")].drop_duplicates(["task", "worker"])
    spellings = {text: question.spelled(text) for text in rows["label"].unique()}
    rows = rows[np.array([task not in history.worker(own).seen for task, own, _ in rows.to_numpy()], bool)]
    given = rows["task"].tolist(), rows["worker"].tolist(), [spellings[text] for text in rows["label"]]
    return Added(time.time(), *given, _judges(table, worker, names(judges)), bought)


def _judges(table: pd.DataFrame, worker: pd.Series, patterns: tuple[str, ...]) -> dict[str, str]:
    """Those that a pattern, the column `kind` or the name of the workers' column calls models."""
    coded = Coded.of(worker)
    check_patterns(patterns, coded.names)
    judge = matching(coded.names, patterns)[coded.codes] | (
        find_column(table, *WORKER_NAMES) in (None, *JUDGE_WORDS)
    )
    if kind := find_column(table, "kind"):
        judge |= Coded.of(table[kind]).among(*JUDGE_WORDS)
    family = (
        as_text(table[column]) if (column := find_column(table, "family")) else pd.Series("", worker.index)
    )
    return dict(zip(worker[judge], family[judge], strict=True))

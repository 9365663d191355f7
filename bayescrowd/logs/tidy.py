"""A log as one long table, which reads back to the same log."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.logs.reading.columns import labels
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.names import DETAIL, INPUT
from bayescrowd.logs.reading.formats.plain import KIND_COLUMN
from bayescrowd.logs.reading.votes import details, judges
from bayescrowd.logs.reading.votes.missing import may_be_missing
from bayescrowd.logs.votelog import CLASSES, NO_FAMILY, NOTHING, OUTCOMES, PAIRS, SEVERAL, VoteLog


def tidy(log: VoteLog) -> pd.DataFrame:
    """One row a vote, as text: task, worker and label, and then whatever else the log has.

    Parameters
    ----------
    log : VoteLog

    Returns
    -------
    pandas.DataFrame
        `task`, `worker` and `label`; then those of `gold`, `sampling_weight`, `kind`, `family`, `time`, `seconds`,
        `status`, `bonus`, `pay`, `detail.NAME`, `currency`, `control`, `keep_rejected`, `kind_of_answer`, `classes`,
        `input.NAME`, `left` and `right` that it needs.

    Examples
    --------
    >>> tidy(bc.read("data/formats/wide.csv")).head(1)
          task worker label
    0  photo01   SIM1  bird
    """
    classes = pd.Index([*(name or NOTHING for name in log.classes), ""], dtype="str")
    columns: dict[str, Any] = {
        "task": log.tasks[log.task],
        "worker": log.workers[log.worker],
        "label": classes[log.label],
    }
    if log.has_gold.any():
        columns["gold"] = classes[log.gold[log.task]]
    if (log.sampling_weight[log.has_gold] != 1).any():
        columns["sampling_weight"] = _exact(pd.Series(np.where(log.has_gold, log.check, np.nan)[log.task]))
    if log.judge.any():
        columns["kind"] = pd.Index(["person", "judge"])[log.judge[log.worker].astype(int)]
        columns["family"] = _families(log)[log.worker]
    columns |= {_column(name): _exact(cells) for name, cells in log.details.items() if name != "swapped"}
    if log.currency:
        columns["currency"] = log.currency
    if log.control.any():
        columns["control"] = log.control[log.task]
    if log.rejected.any():
        columns["keep_rejected"] = True
    if log.answers != CLASSES:
        columns[KIND_COLUMN] = log.answers
    if log.answers == SEVERAL or (log.answers == CLASSES and not _shown_by_votes(log)):
        columns["classes"] = pd.Index(
            [json.dumps(log.options if log.answers == SEVERAL else log.classes, ensure_ascii=False), ""]
        )[np.sign(np.arange(len(log.task)))]
    columns |= {f"{INPUT}{name}": cells.array[log.task] for name, cells in log.inputs.items()}
    return pd.DataFrame(_as_seen(log, columns) if log.answers == PAIRS else columns, copy=False)


def _column(detail: str) -> str:
    """The prefix keeps a user's own column from being read back as an input, or in some other role."""
    return detail if detail in details.KNOWN else DETAIL + detail


def _as_seen(log: VoteLog, columns: dict[str, Any]) -> dict[str, Any]:
    """Each pair the way round that its worker saw it."""
    swapped = log.swapped
    left, right = (log.items[np.where(swapped, *log.sides[order][:, log.task])] for order in ([1, 0], [0, 1]))
    outcomes = pd.Index([*OUTCOMES, ""])
    gold = log.gold[log.task]
    seen = {"left": left, "right": right, "label": outcomes[log.seen(log.label)]}
    seen |= {"gold": outcomes[log.seen(gold)]} if "gold" in columns else {}
    return {
        name: cells for name, cells in columns.items() if name not in (f"{INPUT}left", f"{INPUT}right")
    } | seen


def _families(log: VoteLog) -> pd.Index:
    """For each worker a name for her family: its first judge's leading word, or whole name if that is shared."""
    first = pd.Series(log.workers).groupby(log.family).first().drop(NO_FAMILY, errors="ignore")
    words = first.map(judges.family_name)
    return pd.Index(words.mask(words.duplicated(keep=False), first).reindex(log.family, fill_value=""))


def _exact(cells: pd.Series) -> pd.Series:
    """Times and numbers with all their digits, which a CSV of results would round."""
    texts = pd.Series(
        pd.array(pa.array(cells, from_pandas=True).cast(pa.large_string()).fill_null(""), dtype="str")
    )
    return texts.str.replace(".000000Z", "Z") if cells.name == "time" else texts


def _shown_by_votes(log: VoteLog) -> bool:
    """Whether reading the votes alone would give these classes, in this order."""
    label = Coded(log.label, pa.array(log.classes, pa.large_string()))
    found = tuple(map(labels.class_name, labels.spellings(label).values()))
    numbered = len(labels.numbered_classes(label)) > labels.FEW
    return (
        found == log.classes
        and not numbered
        and not may_be_missing(found)
        and not labels.why_not_classes(label, log.task)
    )

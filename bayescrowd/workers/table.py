"""The table about workers: workers.csv."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayescrowd.answers.scales import as_voted
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import interval
from bayescrowd.workers.copies import other_accounts
from bayescrowd.workers.record import gold_record, median_seconds
from bayescrowd.workers.verdicts import Verdicts


def worker_table(
    log: WholeLog, draws: Mapping[str, Floats], interval_draws: Mapping[str, Floats], verdicts: Verdicts
) -> pd.DataFrame:
    """Both mappings have (draw, worker) arrays of skill, and for classes of accuracy."""
    table = pd.DataFrame(
        {"worker": log.outline.typed("worker", log.workers), "votes": log.census.worker_votes}
    )
    for name, values in draws.items():
        low, high = interval(interval_draws[name])
        table[[name, f"{name}_low", f"{name}_high"]] = np.c_[values.mean(axis=0, dtype=float), low, high]
    gold_votes, gold_right = log.map(as_voted).total(gold_record)
    return table.assign(
        flag=verdicts.flag,
        kind=np.where(log.judge, "judge", "person"),
        gold_votes=gold_votes,
        gold_right=gold_right,
        seconds=median_seconds(log),
        recent_skill=table["skill"] * (1 - verdicts.lapsed),
        copies=other_accounts(verdicts.copies.alike, verdicts.account.hearing.log.workers)[: len(table)],
        trying=verdicts.trying,
    )

"""What the judges alone say of each estimate, to set beside what people or gold say."""

from functools import partial

import numpy as np
import pandas as pd

from bayescrowd.answers import answers_of
from bayescrowd.estimates.groups import Groups
from bayescrowd.inference import Fitted
from bayescrowd.inference.proxies.votes import by_the_panel
from bayescrowd.logs import VoteLog


def by_judges(fit: Fitted, groups: Groups | None, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `table` that people or gold corrected, with the judges' plain mean as `judges`."""
    rows = table[(table["basis"] != "votes") & ~table["quantity"].isin(["difference", "accuracy"])]
    if rows.empty or not fit.whole.judge.any():
        return rows[:0].assign(judges=np.nan)
    sums = pd.concat(fit.whole.total(partial(_sums, groups))).groupby(["class", "group"]).sum()
    return rows.join((sums["value"] / sums["tasks"]).rename("judges"), on=["class", "group"])


def _sums(groups: Groups | None, log: VoteLog) -> list[pd.DataFrame]:
    panel = by_the_panel(log)
    values = answers_of(log).quantities(log, panel.mean)
    seen = (panel.votes > 0) & ~log.control
    parts = {"": seen} | (dict(zip(groups.names, groups(log) & seen, strict=True)) if groups else {})
    return [
        values[own[values["task"]]]
        .groupby("class")["value"]
        .agg(value="sum", tasks="size")
        .reset_index()
        .assign(group=name)
        for name, own in parts.items()
    ]

"""The fit of a sharded log. It differs from any other only in where its votes and labels are kept."""

import tempfile
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.answers import Labelled
from bayescrowd.files.records import check_unchanged
from bayescrowd.files.storage import REMOVE, Copy, Files
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.inference.result import Fit
from bayescrowd.inference.review import Tabled
from bayescrowd.logs import ShardedLog, VoteLog, store
from bayescrowd.logs.sharded import log as sharded
from bayescrowd.logs.whole import WholeLog
from bayescrowd.shards import Scratch, Shards


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ShardedFit(Fit):
    """A `Fit` whose log stays on disk. Its results are those of the same votes in memory.

    Attributes
    ----------
    label_parts : list of Path
        Parquet files with the columns of `labels`, one for each shard.
    labels : pandas.DataFrame
        All of those, read into memory.
    log : VoteLog
        The shards, read into memory. That is refused for over 50 million votes.
    sharded_log : ShardedLog

    Examples
    --------
    >>> from pathlib import Path
    >>> Path("votes").mkdir()
    >>> bc.logs.tidy(fit.log).to_parquet("votes/0.parquet")
    >>> sharded = bc.fit(bc.read_shards("votes"))
    >>> len(sharded.label_parts), len(sharded.labels), len(sharded.workers)
    (1, 300, 40)
    """

    sharded_log: ShardedLog
    folder: Path | None = None
    """The one that it was loaded from."""

    # Its files replace those of a fit in memory, and the reverse.
    owner = Fit.__name__
    labels_file = "labels/"

    @property
    def size(self) -> str:
        return repr(self.sharded_log)

    def in_memory(self) -> Fit:
        values: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(Fit)}
        return replace(Fit(**values), whole=WholeLog.of(self.log), known_account=None)

    @cached_property
    def labelled(self) -> Shards[Labelled]:
        return self.whole.shards.shown("Labelling").map(partial(_labelled, self.labeller)).kept()

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch(self.sharded_log.scratch)

    @cached_property
    def label_parts(self) -> list[Path]:
        if self.folder:
            return [self.folder / _part_name(number) for number in range(len(self.sharded_log.folders))]
        return self.tabled.map(partial(_written, self._scratch.path)).collected()

    @cached_property
    def labels(self) -> pd.DataFrame:
        for part in self.label_parts:
            check_unchanged(part, "fit the votes again")
        table = pd.concat(map(pd.read_parquet, self.label_parts), ignore_index=True)
        return table.iloc[np.argsort(sharded.in_order(pd.Index(table["task"])).codes)].reset_index(drop=True)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"shards": len(self.sharded_log.folders)}

    def _votes_and_labels(self) -> Files:
        # The log and the labels of an earlier fit in memory must not pass for this one's.
        return {
            "labels.csv": None,
            **dict.fromkeys(store.FILES, REMOVE),
            **{_part_name(number): Copy(part) for number, part in enumerate(self.label_parts)},
            **sharded.files(self.sharded_log),
        }


def _part_name(number: int) -> str:
    return f"labels/part-{number:05}.parquet"


def _labelled(labeller: Labeller, log: VoteLog) -> Labelled:
    return Labelled(log, labeller.label(log))


def _written(folder: Path, tabled: Tabled) -> Path:
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        tabled.labels.to_parquet(file, index=False)
    return Path(file.name)

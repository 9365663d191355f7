"""Shards that each hold all the votes of some workers, for what is no sum over her votes."""

from typing import Any

import numpy as np

from bayescrowd.shards import Shards


def by_worker[Columns: tuple[Any, ...]](votes: Shards[Columns]) -> Shards[Columns]:
    """A shard is a named tuple of arrays with an entry for each vote, of which the first has the workers' codes."""
    return votes.regrouped(_dealt).map(_joined)


def _dealt(count: int, columns: Any) -> list[Any]:
    if count == 1:
        return [columns]
    share = columns[0] % count
    order = np.argsort(share, kind="stable")
    ends = np.bincount(share, minlength=count).cumsum()[:-1]
    return list(map(columns._make, zip(*(np.split(each[order], ends) for each in columns), strict=True)))


def _joined(pieces: list[Any]) -> Any:
    return pieces[0]._make(map(np.concatenate, zip(*pieces, strict=True)))

"""What a requester is shown of a fit."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Picture:
    votes: int
    measure: str
    """What `estimate` is, in words."""
    is_share: bool
    estimate: float
    low: float
    high: float
    checked: bool
    """Whether the interval rests on a check."""
    shares: pd.DataFrame
    """`quantity, class, estimate, low, high`."""
    workers: pd.DataFrame
    """`worker, votes, skill, flag, decision, reason`, for people."""
    warnings: tuple[str, ...]
    not_trying: frozenset[str]
    """The workers of whom that is beyond doubt."""

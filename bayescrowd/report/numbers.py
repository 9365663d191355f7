"""Numbers and their ranges, as reports write them."""

from typing import Any

import numpy as np

INTERVAL = {"estimate": "Estimate", "low": "At least", "high": "At most"}


def percent(value: float) -> str:
    """Never 0% or 100% by rounding."""
    if value in (0, 1) or 0.005 < value < 0.995:
        return f"{value:.0%}"
    return f"{np.clip(value, 0.001, 0.999):.1%}"


def percent_ends(row: Any) -> str:
    low = percent(row.low)
    high = percent(row.high)
    return f"{low} to {high}" if low != high else ""


def percent_range(row: Any) -> str:
    ends = percent_ends(row)
    return percent(row.estimate) + f" ({ends})" * bool(ends)


def number_format(width: float) -> str:
    """With as many decimals as show an interval that wide."""
    return f"z,.{int(np.clip(1 - np.floor(np.log10(width)), 0, 4))}f" if width > 0 else "z,.4g"


def number_ends(row: Any, spec: str) -> str:
    return f"{row.low:{spec}} to {row.high:{spec}}"


def number_range(row: Any, spec: str) -> str:
    return f"{row.estimate:{spec}} ({number_ends(row, spec)})"


def interval_columns(spec: str) -> dict[str, tuple[str, str]]:
    return {name: (heading, spec) for name, heading in INTERVAL.items()}

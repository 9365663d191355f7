"""The NetCDF files of a fit."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from bayescrowd.files import documents

FORMAT = 6
CURE = "fit the log again"


def names(values: Iterable[str]) -> Any:
    """Text as a coordinate that NetCDF can hold."""
    return np.array(list(values), dtype=object)


def read_tree(path: Path) -> Any:
    return documents.read_tree(path, CURE, FORMAT)

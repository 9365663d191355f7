"""Array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]


def distinct_rows(rows: Bools) -> tuple[Bools, Ints]:
    """The distinct rows, and each row's place among them."""
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    keys = packed.view(f"V{packed.shape[1]}" if packed.shape[1] > 2 else f"u{packed.shape[1]}").ravel()
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], place


def dealt(folds: int, *keys: Floats) -> Ints:
    """A fold for each row, dealt out in the order of the keys, so that the order of the rows does not matter."""
    # Rounding error must not part rows that are equal on one key.
    order = np.lexsort([key.astype(np.float32) for key in reversed(keys)])
    return np.argsort(order) % folds

"""Random numbers that depend on names alone, and so not on the order of a log or on how it is stored."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel


def keys_of(names: pd.Index | pa.Array) -> Ints:
    """A 64-bit hash of each name."""
    text = pa.chunked_array(pa.array(names)).cast(pa.large_string()).combine_chunks()
    _, offsets, letters = text.buffers()
    starts = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return mixed(_fnv(starts.copy(), np.frombuffer(letters or b"", np.uint8).copy()))


def mixed(keys: Ints, *salts: Any) -> Ints:
    """Other keys, which look independent of these and of those for any other salts (SplitMix64)."""
    for salt in salts or (0,):
        keys = keys + (np.atleast_1d(salt).astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        keys ^= keys >> np.uint64(31)
    return keys


def uniform(keys: Ints, *salts: Any) -> Floats:
    """A number strictly between 0 and 1 for each key."""
    return ((mixed(keys, *salts) >> np.uint64(12)) + 0.5) / 2**52


@kernel
def _fnv(starts: Ints, letters: Ints) -> Ints:
    found = np.empty(len(starts) - 1, np.uint64)
    for name in range(len(found)):
        state = np.uint64(0xCBF29CE484222325)
        for place in range(starts[name], starts[name + 1]):
            state = (state ^ np.uint64(letters[place])) * np.uint64(0x100000001B3)
        found[name] = state
    return found

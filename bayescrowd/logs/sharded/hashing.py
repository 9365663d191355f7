"""A hash of task names that is the same on every machine."""

import numpy as np
import pyarrow as pa

from bayescrowd.numerics.arrays import Ints
from bayescrowd.numerics.kernels import kernel


def hashes(names: pa.Array) -> Ints:
    names = names.cast(pa.large_string())
    _, offsets, text = names.buffers()
    starts = np.frombuffer(offsets, np.int64)[names.offset : names.offset + len(names) + 1]
    return _hashes(starts.copy(), np.frombuffer(text or b"", np.uint8).copy())


@kernel
def _hashes(starts: Ints, text: Ints) -> Ints:
    """FNV-1a, and then a mixing step, since ids that count up would leave a pattern in the low bits."""
    found = np.empty(len(starts) - 1, np.int64)
    for name in range(len(found)):
        state = np.uint64(0xCBF29CE484222325)
        for place in range(starts[name], starts[name + 1]):
            state = (state ^ np.uint64(text[place])) * np.uint64(0x100000001B3)
        state = (state ^ (state >> np.uint64(32))) * np.uint64(0xFF51AFD7ED558CCD)
        found[name] = state >> np.uint64(24)
    return found

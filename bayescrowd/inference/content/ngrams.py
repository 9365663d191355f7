"""Texts as counts of hashed words, pairs of words and runs of letters, which needs no knowledge of their language."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import inlined, kernel

BITS = 19
# Words fall into the lower half of the buckets, and runs of letters into the upper.
BUCKETS = 2 << BITS
MOST_LETTERS = 4000
SHORTEST_RUN = 3
LONGEST_RUN = 5
SPACE = 32


def counts_of(texts: pd.Series) -> csr_array:
    """(text, bucket)."""
    folded = pc.utf8_lower(pc.utf8_slice_codeunits(pa.array(texts), 0, MOST_LETTERS))
    starts = np.append(0, np.cumsum(pc.utf8_length(folded), dtype=np.int64))
    letters = np.frombuffer("".join(folded.to_pylist()).encode("utf-32-le"), np.uint32).astype(np.int64)
    ends, buckets, counts = _counted(starts, letters)
    return csr_array((counts, buckets, ends), (len(texts), BUCKETS))


@inlined
def _then(state: int, letter: int) -> int:
    return (state ^ letter) * 0x100000001B3


@inlined
def _bucket(state: int) -> int:
    return ((state ^ (state >> 29)) * 0x2545F4914F6CDD1D >> 40) & ((1 << BITS) - 1)


@inlined
def _stands_alone(letter: int) -> bool:
    """Punctuation, emoji and the signs of Chinese and Japanese are words by themselves."""
    is_plain = 48 <= letter <= 57 or 97 <= letter <= 122
    return not is_plain and not 0xC0 <= letter < 0x2000 and not 0xAC00 <= letter < 0xD7B0


@kernel
def _tokens(text: Ints, found: Ints) -> int:
    """Put the text's buckets into `found`, and give their number."""
    count = 0
    before = 0
    end = 0
    while end < len(text):
        start = end
        end += 1
        if text[start] <= SPACE:
            continue
        while end < len(text) and not _stands_alone(text[start]) and not _stands_alone(text[end]):
            end += 1
        word = 1
        for place in range(start, end):
            word = _then(word, text[place])
        found[count] = _bucket(word)
        found[count + 1] = _bucket(_then(before * 31, word))
        count += 2
        before = word
        # A space on each side tells the runs that begin or end a word from the others.
        for first in range(start - 1, end):
            run = 1
            for place in range(first, min(first + LONGEST_RUN, end + 1)):
                run = _then(run, text[place] if start <= place < end else SPACE)
                if place - first + 1 >= SHORTEST_RUN:
                    found[count] = _bucket(run) + (1 << BITS)
                    count += 1
    return count


@kernel
def _counted(starts: Ints, letters: Ints) -> tuple[Ints, Ints, Floats]:
    a_letter = 3 + LONGEST_RUN - SHORTEST_RUN
    ends = np.zeros(len(starts), np.int32)
    buckets = np.empty(a_letter * len(letters), np.int32)
    counts = np.empty(len(buckets), np.float32)
    found = np.empty(a_letter * 2 * MOST_LETTERS, np.int32)
    place = np.full(BUCKETS, -1, np.int32)
    used = 0
    for row in range(len(starts) - 1):
        for bucket in found[: _tokens(letters[starts[row] : starts[row + 1]], found)]:
            if place[bucket] < ends[row]:
                place[bucket] = used
                buckets[used] = bucket
                counts[used] = 0
                used += 1
            counts[place[bucket]] += 1
        ends[row + 1] = used
    return ends, buckets[:used].copy(), counts[:used].copy()

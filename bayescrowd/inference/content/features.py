"""A table of content as the rows of a regression: TF-IDF of each text, and standardised numbers."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from bayescrowd.inference.content.ngrams import BUCKETS, counts_of
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.hashing import keys_of, mixed
from bayescrowd.numerics.kernels import kernel

# A word of one task alone could say nothing of another.
LEAST_TASKS = 2
# Whole numbers with at most this many values may be codes, and so count as categories too.
MOST_CODES = 30
# This share of a number's values at each end is pulled in.
WILD = 0.005
# A number counts as missing if it is this many times further out than the middle nine tenths are wide.
FAR = 3


class Rows(NamedTuple):
    words: csr_array
    numbers: Floats

    def times(self, weights: Floats) -> Floats:
        """(task, output), from (feature, output) weights."""
        words = self.words.shape[1]
        return np.asarray(self.words @ weights[:words] + self.numbers @ weights[words:])

    def summed(self, weights: Floats) -> Floats:
        """(feature, output), from (task, output) weights."""
        return np.concatenate([self.words.T @ weights, self.numbers.T @ weights])

    def of_tasks(self, tasks: Ints) -> "Rows":
        return Rows(self.words[tasks], self.numbers[tasks])


@dataclass(frozen=True, eq=False)
class Features:
    """Each text has as much weight as all the numbers together."""

    texts: tuple[str, ...]
    numbers: tuple[str, ...]
    """Like `texts`, names of columns."""
    buckets: Ints
    """(word,), rising: the buckets in use. Those of each text follow the last one's."""
    rarity: Floats
    """(word,): the inverse document frequency."""
    limits: Floats
    """(6, number): the ends beyond which it counts as missing, those to which it is pulled in, its mean and its sd."""

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        numbers = table.select_dtypes("number")
        texts = tuple(name for name in table if name not in numbers or _are_codes(numbers[name]))
        tasks = np.concatenate([np.zeros(0, int), *(_tasks_with(table, name) for name in texts)])
        buckets = np.flatnonzero(tasks >= LEAST_TASKS)
        rarity = 1 + np.log((1 + len(table)) / (1 + tasks[buckets]))
        return cls(texts, tuple(numbers), buckets, rarity.astype(np.float32), _limits(numbers))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.texts + self.numbers))

    def rows(self, table: pd.DataFrame) -> Rows:
        scale = np.float32((len(self.texts) + bool(self.numbers)) ** -0.5)
        texts = [self._words(table, name) for name in self.texts]
        words = hstack([csr_array((len(table), 0), dtype=np.float32), *texts], "csr")
        least, most, low, high, mean, sd = self.limits
        numbers = self._numbers(table)
        numbers = np.where((numbers >= least) & (numbers <= most), (numbers.clip(low, high) - mean) / sd, 0)
        words.data *= scale
        return Rows(words, numbers * scale / np.float32(max(len(self.numbers), 1) ** 0.5))

    def keys(self, table: pd.DataFrame) -> Ints:
        """(task,): a hash of its content."""
        bits = np.nan_to_num(self._numbers(table)).view(np.uint32)
        keys = bits.astype(np.uint64) @ mixed(np.arange(bits.shape[1], dtype=np.uint64))
        return mixed(keys, *(keys_of(pd.Index(_as_text(table[name]))) for name in self.texts))

    def _numbers(self, table: pd.DataFrame) -> Floats:
        numbers = table[list(self.numbers)]
        if texts := list(numbers.select_dtypes(exclude="number")):
            raise InputError(
                f"the fit has numbers as {option('content', texts[0])}, but {listed(texts[:1])} is now text"
            )
        return np.ascontiguousarray(numbers.to_numpy(np.float32))

    def _words(self, table: pd.DataFrame, name: str) -> csr_array:
        first = self.texts.index(name) * BUCKETS
        own = slice(*np.searchsorted(self.buckets, [first, first + BUCKETS]))
        column = np.full(BUCKETS, -1, np.int32)
        column[self.buckets[own] - first] = np.arange(own.stop - own.start)
        counts = counts_of(_as_text(table[name]))
        parts = _weighed(counts.indptr, counts.indices, counts.data, column, np.array(self.rarity[own]))
        return csr_array(parts, (len(table), own.stop - own.start))


def _are_codes(numbers: pd.Series) -> bool:
    values = numbers.dropna().to_numpy()
    return bool((values % 1 == 0).all() and 2 < len(np.unique(values)) <= MOST_CODES)


def _as_text(cells: pd.Series) -> pd.Series:
    return cells if cells.dtype == "str" else cells.astype("str").str.removesuffix(".0").fillna("")


def _tasks_with(table: pd.DataFrame, name: str) -> Ints:
    return np.bincount(counts_of(_as_text(table[name])).indices, minlength=BUCKETS)


def _limits(numbers: pd.DataFrame) -> Floats:
    values = numbers.to_numpy(np.float32)
    middle = numbers.median().fillna(0).to_numpy(np.float32)
    low, high = np.quantile(np.where(np.isnan(values), middle, values), [0.05, 0.95], axis=0)
    reach = np.where(high > low, FAR * (high - low), np.inf)
    least = low - reach
    most = high + reach
    values = np.where((values >= least) & (values <= most), values, middle)
    low, high = np.quantile(values, [WILD, 1 - WILD], axis=0)
    values = values.clip(low, high)
    sd = np.where(high > low, values.std(axis=0), 1)
    return np.stack([least, most, low, high, values.mean(axis=0), sd], dtype=np.float32)


@kernel
def _weighed(
    ends: Ints, buckets: Ints, counts: Floats, column: Ints, rarity: Floats
) -> tuple[Floats, Ints, Ints]:
    """The parts of a sparse array, in whose rows the words and the runs of letters each have a squared length of ½."""
    values = np.empty(len(counts), np.float32)
    columns = np.empty(len(counts), np.int32)
    new_ends = np.zeros(len(ends), np.int32)
    used = 0
    for row in range(len(ends) - 1):
        for half in range(2):
            first = used
            squares = 0.0
            for place in range(ends[row], ends[row + 1]):
                if buckets[place] // (BUCKETS // 2) == half and column[buckets[place]] >= 0:
                    columns[used] = column[buckets[place]]
                    values[used] = rarity[columns[used]] * (
                        1 + np.log(counts[place]) if counts[place] > 1 else 1
                    )
                    squares += values[used] ** 2
                    used += 1
            values[first:used] /= np.sqrt(2 * squares)
        new_ends[row + 1] = used
    return values[:used], columns[:used], new_ends

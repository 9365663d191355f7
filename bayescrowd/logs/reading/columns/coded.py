"""A column of text as codes into its distinct values, so that work on the text is done once a value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.files.tables import as_text
from bayescrowd.files.tables.cells import trimmed, whole
from bayescrowd.numerics.arrays import Bools, Ints

JOINT = "|"


@dataclass(frozen=True, eq=False)
class Coded:
    """Row i holds `names[codes[i]]`. The names are distinct, though some may be out of use."""

    codes: Ints
    names: pa.Array

    @staticmethod
    def of(values: pd.Series) -> "Coded":
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iu":
            codes, numbers = ranked(values.to_numpy())
            return Coded(codes, pa.array(numbers).cast(pa.large_string()))
        if values.dtype == object:
            values = as_text(values)
        if not isinstance(values.dtype, pd.StringDtype):
            codes, distinct = pd.factorize(values, use_na_sentinel=False)
            return Coded.merged(codes, whole(pa.array(as_text(pd.Series(distinct)))))
        encoded = whole(pc.dictionary_encode(pa.array(values), null_encoding="encode"))
        codes = encoded.indices.to_numpy()
        names = trimmed(encoded.dictionary.fill_null(""))
        return Coded(codes, names) if names.equals(encoded.dictionary) else Coded.merged(codes, names)

    @staticmethod
    def merged(codes: Ints, names: pa.Array | Sequence[str]) -> "Coded":
        """From names that may repeat."""
        encoded = pa.array(names, pa.large_string()).dictionary_encode()
        return Coded(encoded.indices.to_numpy()[codes], encoded.dictionary)

    @staticmethod
    def constant(text: str, rows: int) -> "Coded":
        return Coded.merged(np.zeros(rows, np.int32), [text])

    @staticmethod
    def concat(parts: Sequence["Coded"]) -> "Coded":
        if len(parts) == 1:
            return parts[0]
        joined = pa.chunked_array([part.arrow for part in parts]).combine_chunks()
        return Coded(joined.indices.to_numpy(), joined.dictionary)

    @staticmethod
    def joined(parts: Sequence["Coded"]) -> "Coded":
        """A compound key. It is blank where all its parts are."""
        if len(parts) == 1:
            return parts[0]
        codes = reduce(lambda key, part: ranked(pairs(key, part.codes))[0], parts[1:], parts[0].codes)
        sample = np.zeros(int(codes.max(initial=-1)) + 1, np.int64)
        sample[codes] = np.arange(len(codes))
        texts = [
            pc.replace_substring_regex(part.names, r"[|\\]", r"\\\0").take(part.codes[sample])
            for part in parts
        ]
        names = pc.binary_join_element_wise(*texts, pa.scalar(JOINT, pa.large_string()))
        return Coded(codes, pc.if_else(pc.equal(names, JOINT * (len(parts) - 1)), "", names))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Coded":
        return Coded(self.codes[rows], self.names)

    @property
    def arrow(self) -> pa.DictionaryArray:
        """The same memory as Arrow sees it. The codes stay in NumPy, where nearly all work on them is done."""
        return pa.DictionaryArray.from_arrays(self.codes.astype(np.int32, copy=False), self.names, safe=False)

    @property
    def filled(self) -> Bools:
        return np.asarray(self.codes != pc.index(self.names, "").as_py())

    def among(self, *words: str) -> Bools:
        """Which rows hold one of these lower-case words, in any letter case."""
        found = pc.is_in(pc.utf8_lower(self.names), pa.array(words, pa.large_string()))
        return np.asarray(found.to_numpy(zero_copy_only=False)[self.codes])

    @cached_property
    def tally(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.names))

    def counts(self) -> dict[str, int]:
        """How often each value occurs, blanks aside."""
        used = self.tally > 0
        counts = zip(self.names.filter(used).to_pylist(), self.tally[used].tolist(), strict=True)
        return {name: count for name, count in counts if name}

    def places_in(self, names: pa.Array) -> Ints:
        """Each row's place among other names, or -1."""
        return np.asarray(pc.index_in(self.names, names).fill_null(-1).to_numpy()[self.codes])

    def mapped(self, change: Callable[[str], str]) -> "Coded":
        return Coded.merged(self.codes, list(map(change, self.names.to_pylist())))

    def where(self, rows: Bools, other: "Coded") -> "Coded":
        """These cells in the marked rows, and the other's elsewhere."""
        return Coded.concat([self, other])[np.arange(len(self)) + len(self) * ~rows]

    def blanked(self, rows: Bools) -> "Coded":
        names = pa.concat_arrays([self.names, pa.array([""], pa.large_string())])
        return Coded.merged(np.where(rows, len(self.names), self.codes), names)

    def in_use(self) -> "Coded":
        """Only the names that some row has."""
        used = self.tally > 0
        if used.all():
            return self
        return Coded((np.cumsum(used, dtype=np.int32) - 1)[self.codes], self.names.filter(used))

    def in_order(self) -> "Coded":
        """With the names sorted: as numbers if all are digits, and as text otherwise."""
        keys = self.names
        width = pc.max(pc.binary_length(keys)).as_py() or 0
        if width < 40 and pc.all(pc.ascii_is_decimal(keys)).as_py():
            keys = pc.ascii_lpad(keys, width)
        if pc.all(pc.less(keys[:-1], keys[1:]), min_count=0).as_py():
            return self
        order = (
            _order_of_short(keys, 8 if width <= 8 else 16)
            if width <= 16
            else pc.sort_indices(keys).to_numpy()
        )
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        return Coded(place[self.codes], self.names.take(order))

    def index(self) -> pd.Index:
        return pd.Index(pd.array(self.names, dtype="str"))

    def series(self) -> pd.Series:
        return pd.Series(pd.array(self.arrow.dictionary_decode(), dtype="str"))

    def at(self, row: int | np.integer) -> str:
        return str(self.names[self.codes[row]].as_py())

    def varies_within(self, group: Ints) -> bool:
        return len(self.varying(group)) > 0

    def varying(self, group: Ints) -> Ints:
        """The groups in which two rows differ, blanks aside. One may be named several times."""
        filled = self.filled
        codes = self.codes[filled]
        group = group[filled]
        last = np.zeros(int(group.max(initial=0)) + 1, np.int32)
        last[group] = codes
        return np.asarray(group[last[group] != codes])

    def per_group(self, group: Ints, groups: int) -> "Coded":
        """One value for each group: the last in sorted order, whatever the order of the rows."""
        ordered = Coded.concat([Coded.constant("", 1), self]).in_order()
        last = np.zeros(groups, np.int32)
        np.maximum.at(last, group, ordered.codes[1:])
        return Coded(last, ordered.names)


def _order_of_short(texts: pa.Array, size: int) -> Ints:
    """Short texts sort several times quicker as the big-endian numbers that their bytes spell."""
    padded = pc.ascii_rpad(texts, size, "\0").cast(pa.binary(size))
    words = np.frombuffer(padded.buffers()[1], ">u8", len(texts) * size // 8).astype(np.uint64)
    return np.argsort(words) if size == 8 else np.lexsort((words[1::2], words[::2]))


def pairs(first: Ints, second: Ints) -> Ints:
    """One number for each pair of codes, which sorts as the pairs do."""
    key = first.astype(np.int64)
    key *= int(second.max(initial=0)) + 1
    key += second
    return key


def ranked(numbers: Ints) -> tuple[Ints, Ints]:
    """Each number's place among the distinct numbers, and those in rising order."""
    if len(numbers) and numbers.min() >= 0 and numbers.max() < 4 * len(numbers):
        used = np.zeros(int(numbers.max()) + 1, bool)
        used[numbers] = True
        return (np.cumsum(used, dtype=np.int32) - 1)[numbers], np.flatnonzero(used)
    codes, distinct = pd.factorize(numbers, sort=True)
    return codes.astype(np.int32), distinct

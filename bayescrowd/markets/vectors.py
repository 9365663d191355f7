"""Vectors as `key,value` tables."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescrowd.files.tables import Table, as_text, named_table, needed_column, numbers
from bayescrowd.markets.losses import UnfitValue
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Floats

type Source = Table | pd.Series | Mapping[str, float]


@dataclass(frozen=True)
class Vector:
    name: str
    """Where it came from, for messages."""
    keys: list[str]
    values: Floats

    def over(self, keys: Sequence[str], rest: Floats | float) -> Floats:
        """Its values in the order of a market's keys, with `rest` wherever it has none."""
        places = pd.Index(keys).get_indexer(self.keys)
        if (places < 0).any():
            strangers = (key for key, place in zip(self.keys, places, strict=True) if place < 0)
            raise InputError(f"{self.name} has keys that are not in the market: {listed(strangers)}")
        values = np.full(len(keys), rest, float)
        values[places] = self.values
        return values

    def fingerprint(self) -> str:
        """The same for the same pairs, in any order and from any file."""
        pairs = sorted(zip(self.keys, (self.values + 0.0).tolist(), strict=True))
        return hashlib.sha256(json.dumps(pairs).encode()).hexdigest()

    @contextmanager
    def blamed(self, keys: Sequence[str]) -> Iterator[None]:
        """Say that an error in this block lies in this vector, and at which of these keys."""
        try:
            yield
        except UnfitValue as error:
            raise InputError(
                f"{self.name}: the value of {listed([keys[error.place]])} {error.fault}"
            ) from None
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None


def read_vector(source: Source, what: str) -> Vector:
    if isinstance(source, pd.Series | Mapping):
        source = pd.DataFrame(list(source.items()), columns=["key", "value"])
    table, name = named_table(source, what)
    key, value = (needed_column(table, name, column) for column in ("key", "value"))
    if table.empty:
        raise InputError(f"{name} has no rows")
    keys = as_text(table[key])
    values = numbers(table, value, name)
    for column, empty in ("key", (keys == "").to_numpy()), ("value", np.isnan(values)):
        if empty.any():
            raise InputError(f"{name}: row {empty.argmax() + 1} below the header has no {column}")
    if keys.duplicated().any():
        raise InputError(f"{name} lists {listed(keys[keys.duplicated()].unique())} more than once")
    return Vector(name, keys.tolist(), values)


def exact_table(vector: pd.Series) -> pd.DataFrame:
    """A table to write. Its values are text with every digit, so that it costs the same when it is read back."""
    return pd.DataFrame({"key": vector.index, "value": list(map(repr, vector.tolist()))})

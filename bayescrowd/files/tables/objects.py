"""JSON and JSON Lines as tables. Nested values stay JSON, in their cells."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import batched, chain
from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa

from bayescrowd.files.tables.cells import cell_text, folded, trimmed
from bayescrowd.files.tables.header import check_length, check_width, has_usual_names, numbered_twins
from bayescrowd.messages.errors import InputError

OUTER = "outer_key"
INNER = "inner_key"
"""The columns of a mapping of mappings, beside `label`."""

_TOP = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, Any])
# A record's values stay unparsed until their column is known, since most nested ones are never needed.
_RECORD = msgspec.json.Decoder(dict[str, msgspec.Raw])
_FIELDS = {"text", "prompt", "input", "output", "prediction", "score", "rating", "response", "decision"}
_FIELDS |= {"annotations", "annotators", "labels", "votes", "ratings", "responses", "answers", "judgments"}


def parsed(text: str) -> Any:
    """What a cell holds as JSON, or as Python prints a list or a dict; otherwise its text."""
    if not text.startswith(("[", "{", '"')):
        return text
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    with suppress(ValueError, RecursionError):
        (value,) = _loosely(text)
        return value
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text) if "'" in text else text
        return value if isinstance(value, list | dict) else text
    return text


def read_objects(data: bytes) -> pd.DataFrame:
    """The table in an array of objects, in one object to a line, or in one object for the whole."""
    try:
        values = _TOP.decode_lines(data)
    except msgspec.DecodeError:
        values = _TOP.decode_lines(b"\n".join(map(msgspec.json.encode, _loosely(data.decode()))))
    if len(values) == 1 and isinstance(values[0], dict):
        records = _rows_of(values[0])
    else:
        records = map(
            _record, chain.from_iterable(each if isinstance(each, list) else [each] for each in values)
        )
    parts = [table_of(batch) for batch in batched(records, 20_000)]
    return pd.concat(parts, ignore_index=True).fillna("") if len(parts) > 1 else (*parts, pd.DataFrame())[0]


def _loosely(text: str) -> Iterator[Any]:
    """JSON as Python writes it, with NaN for a missing number."""
    decoder = json.JSONDecoder()
    gap = re.compile(r"\S")
    at = 0
    while start := gap.search(text, at):
        try:
            value, at = decoder.raw_decode(text, start.start())
        except ValueError as error:
            raise InputError(f"it is not valid JSON ({error})") from None
        # Half of an emoji, where a text was cut short, is no text.
        yield json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else _RECORD.decode(value)


def _rows_of(whole: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The rows of a file that is one object: a data frame as pandas saves it, a mapping by id, or one row."""
    types = {type(value) if isinstance(value, dict | list) else str for value in whole.values() if value}
    if set(whole) - {"index"} == {"columns", "data"}:
        yield from (dict(zip(map(cell_text, whole["columns"]), row, strict=False)) for row in whole["data"])
    elif len(whole) < 2 or len(types) != 1 or (types == {str} and has_usual_names(whole)):
        yield whole
    elif has_usual_names(whole):
        columns = {name: pd.Series(cells, dtype=object) for name, cells in whole.items()}
        yield from pd.DataFrame(columns).to_dict("records")
    elif types != {dict}:
        name = "label" if types == {str} else "annotations"
        yield from ({"id": key, name: value} for key, value in whole.items())
    elif _are_records([inner for inner in whole.values() if inner]):
        yield from (
            {"key" if "id" in (inner or ()) else "id": key, **(inner or {})} for key, inner in whole.items()
        )
    else:
        for key, inner in whole.items():
            yield from ({OUTER: key, INNER: name, "label": value} for name, value in (inner or {}).items())


def _are_records(objects: Sequence[dict[str, Any]]) -> bool:
    """Whether objects have fields, rather than an entry for each worker."""
    names = set(chain.from_iterable(objects))
    return has_usual_names(names) or not _FIELDS.isdisjoint(map(folded, names))


def table_of(records: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    """Objects as rows of text, with a column for each name that any of them has."""
    names = list(dict.fromkeys(chain.from_iterable(records)))
    check_width(len(names))
    headings = numbered_twins(trimmed(pa.array(map(str, names), pa.string())).to_pylist())
    columns = {
        heading: text_column([record.get(name) for record in records])
        for heading, name in zip(headings, names, strict=True)
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(records)), copy=False)


def text_column(values: Sequence[Any]) -> pd.Series:
    """JSON values as text. Arrow writes a column of one plain type without a call for each cell."""
    types = set(map(type, values)) - {type(None)}
    if msgspec.Raw in types:
        if not all(isinstance(each, msgspec.Raw) and memoryview(each)[0] in b"[{" for each in values):
            return text_column(msgspec.json.decode(msgspec.json.encode(values)))
        nested = pa.array([msgspec.json.format(each, indent=0) for each in values], pa.large_binary())
        return pd.Series(pd.array(nested.cast(pa.large_string()), dtype="str"))
    plain = types <= {str} or (types == {int} and max(map(abs, filter(None, values)), default=0) < 2**63)
    cells = pa.array(values if plain else list(map(cell_text, values))).cast(pa.large_string())
    if types.isdisjoint((list, dict)):
        check_length(cells)
    return pd.Series(pd.array(trimmed(cells.fill_null("")), dtype="str"))

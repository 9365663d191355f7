"""What a log says of each vote beside its label: the details that we know, and the table's own columns."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.files.tables.cells import folded, numbers
from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.request import Settled
from bayescrowd.logs.reading.votes.rows import AnswerRows
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats

KNOWN = ("time", "seconds", "status", "bonus", "pay", "swapped")
# A stored log has its details beside the codes.
_RESERVED = {*KNOWN, "task", "worker", "label"}
_NO_NUMBER = ("", "na", "n/a", "nan", "null", "none", "#n/a", "<na>")
_NUMBER = r"^[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?$"
# As a number, an id would lose its leading zeros or its last digits.
_ID = r"^(0\d+|\d{16,})$"


def names_for(columns: Collection[str]) -> dict[str, str]:
    """Each column's name as a detail, which is its own unless that would be taken for one of ours."""
    names = {}
    for column in columns:
        name = column
        while folded(name) in _RESERVED or (name != column and name in columns):
            name = f"detail_{name}"
        names[column] = name
    return names


def across_files(answers: AnswerRows, unclaimed: Mapping[str, str]) -> AnswerRows:
    """A column that is the same throughout a task in one file is no input, if it differs in another."""
    inputs = dict(answers.inputs)
    details = dict(answers.details)
    for column, name in unclaimed.items():
        if column not in inputs:
            continue
        if name in details and details[name].filled.any():
            details[name] = details[name].where(details[name].filled, inputs.pop(column))
        elif inputs[column].varies_within(answers.text["task"].codes):
            details[name] = inputs.pop(column)
    return replace(answers, inputs=inputs, details=details)


def table(votes: AnswerRows, settled: Settled) -> pd.DataFrame:
    """The details that some vote has: ours, and then the table's own in the order of their names."""
    own = {
        name: _typed(cells.in_use(), as_text=name in settled.texts)
        for name, cells in sorted(votes.details.items())
    }
    columns = {
        name: cells for name, cells in (_known(votes) | own).items() if name in settled.details or _any(cells)
    }
    return pd.DataFrame(columns, copy=False) if columns else pd.DataFrame()


def _known(votes: AnswerRows) -> dict[str, pd.Series]:
    known = {name: pd.Series(each, copy=False) for name, each in votes.values.items()}
    if "time" in known:
        known["time"] = known["time"].dt.tz_localize("UTC")
    if "status" in votes.text:
        known["status"] = votes.text["status"].series()
    return {name: known[name] for name in KNOWN if name in known}


def _any(cells: pd.Series) -> bool:
    return bool((cells != "").any() if cells.dtype == "str" else cells.notna().any())


def _typed(cells: Coded, as_text: bool) -> pd.Series:
    values = None if as_text else as_numbers(cells.names)
    return cells.series() if values is None else pd.Series(values[cells.codes], copy=False)


def as_numbers(texts: pa.Array) -> Floats | None:
    """The texts as numbers, with NaN for marks of a missing one; or None if they are not all numbers."""
    texts = pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(_NO_NUMBER, texts.type)), None, texts)
    if not pc.all(pc.match_substring_regex(texts, _NUMBER), min_count=0).as_py():
        return None
    if pc.any(pc.match_substring_regex(texts, _ID)).as_py():
        return None
    try:
        values = np.asarray(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return _with_commas(texts)
    return values if not np.isinf(values).any() else None


def _with_commas(texts: pa.Array) -> Floats | None:
    try:
        return numbers(pd.DataFrame({"cells": pd.array(texts, dtype="str")}), "cells", "")
    except InputError:
        return None

"""Times as platforms and people write them."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayescrowd.logs.reading.columns.coded import Coded
from bayescrowd.logs.reading.columns.sheet import Sheet
from bayescrowd.logs.reading.notes import Fact, Note
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed

type Times = NDArray[np.datetime64]

UNIT = "datetime64[us]"

# MTurk writes Pacific time, and its command-line tools the requester's own. CST is American, and IST Indian.
_ZONES = {
    "-1000": "HST", "-0900": "AKST", "-0800": "PST AKDT", "-0700": "PDT MST", "-0600": "MDT CST",
    "-0500": "CDT EST", "-0400": "EDT", "-0300": "BRT", "+0000": "UTC GMT WET", "+0100": "CET BST WEST",
    "+0200": "CEST EET", "+0300": "EEST MSK IDT", "+0530": "IST", "+0800": "SGT HKT AWST",
    "+0900": "JST KST", "+1000": "AEST", "+1100": "AEDT", "+1200": "NZST", "+1300": "NZDT",
}  # fmt: skip
_OFFSETS = {zone: offset for offset, zones in _ZONES.items() for zone in zones.split()}
_ZONE = rf"\b(?:GMT|UTC)(?=[+-]\d)|\b({'|'.join(_OFFSETS)})\b"
_SLASHED = r"(\d{1,2})([/.-])(\d{1,2})[/.-]\d{2,4}\b"
_MISSING = ["", "na", "n/a", "nan", "nat", "null", "none", "-"]


def read_times(sheet: Sheet, column: str, month_first: bool, notes: list[Note]) -> Times:
    """A column as times in UTC, with NaT for an empty cell. A time without a zone is taken to be in UTC."""
    cells = sheet.table[column]
    if pd.api.types.is_datetime64_any_dtype(cells.dtype):
        return _utc(pd.to_datetime(cells, utc=True))
    if pd.api.types.is_numeric_dtype(cells.dtype):
        return _from_numbers(cells.to_numpy(float, na_value=np.nan), column, notes)
    coded = sheet[column]
    texts = pd.Series(coded.index())
    texts = texts.mask(texts.str.lower().isin(_MISSING))
    if texts.dropna().str.fullmatch(r"\d+([.,]\d+)?([eE]\+?\d\d?)?").all():
        return _from_numbers(texts.str.replace(",", ".").astype(float).to_numpy(), column, notes)[coded.codes]
    if texts.dropna().str.fullmatch(r"\d\d?:\d\d(:[\d.]+)?( ?[AaPp][Mm])?").all():
        notes.append(f"The times in {column!r} have no dates, so they only put votes in order.")
        texts = "Jan 1 1970 " + texts
    times = _from_dates(sheet, column, texts, month_first, notes)
    _check_all_read(sheet, column, coded, np.isnat(times) & texts.notna().to_numpy())
    return times[coded.codes]


def from_zone(times: Times, zone: str | None) -> Times:
    """Times on the clocks of a zone such as America/Denver, in UTC."""
    if zone:
        with suppress(KeyError, ValueError):
            summer = np.ones(len(times), bool)
            return _utc(pd.Series(times).dt.tz_localize(zone, summer, "shift_forward").dt.tz_convert("UTC"))
    return times


def _check_all_read(sheet: Sheet, column: str, coded: Coded, failed: NDArray[np.bool_]) -> None:
    if failed.any():
        row = int(failed[coded.codes].argmax())
        raise sheet.error(
            f"row {row + 1} below the header has {listed([coded.at(row)])} in the column {column!r}, "
            f"which is not a time such as 2024-05-17 14:13:22; to read without times, add {option('time', 'none')}"
        )


def _from_numbers(values: NDArray[np.float64], column: str, notes: list[Note]) -> Times:
    """Seconds since 1970, or thousandths or smaller parts of them, as the size of the numbers shows."""
    values = np.where(np.isfinite(values), values, np.nan)
    largest = float(np.nanmax(np.abs(values), initial=0))
    if np.nanmin(values, initial=largest) > 30_000 and largest < 80_000:
        # A spreadsheet counts days from the end of 1899.
        return np.rint((values - 25_569) * 86_400).astype("datetime64[s]").astype(UNIT)
    if 0 < largest < 1e8:
        notes.append(f"The numbers in {column!r} are too small to be dates, so they only put votes in order.")
    per_second = 1000.0 ** max(0, int(np.log10(max(largest, 1) / 1e8) // 3))
    return np.rint(values * (1e6 / per_second)).astype(UNIT)


def _from_dates(sheet: Sheet, column: str, texts: pd.Series, month_first: bool, notes: list[Note]) -> Times:
    if texts.dropna().str.match(r"\d{4}-\d\d-\d\d[T ]?[\d:.+Z-]*$").all():
        return _from_iso(texts)
    if texts.dropna().str.fullmatch(r"\w{3} \w{3} \d\d [\d:]{8} [A-Z]{3,4} \d{4}").all():
        return _from_mturk(pa.array(texts))
    texts = texts.str.replace(_ZONE, lambda zone: _OFFSETS.get(zone[1], ""), regex=True)
    parts = texts.str.extract("^" + _SLASHED).dropna()
    first = parts[0].astype(int)
    second = parts[2].astype(int)
    day_first = bool((first > 12).any() or (parts[1] == ".").any())
    times = _loosely(texts, day_first)
    if day_first and (second > 12).any():
        raise sheet.error(
            f"some dates in {column!r} start with the day and some with the month: write them as 2024-05-17"
        )
    if not (day_first or month_first or (second > 12).any() or (first == second).all()):
        example = listed([texts[(first != second).idxmax()]])
        if (np.argsort(times, kind="stable") != np.argsort(_loosely(texts, True), kind="stable")).any():
            raise sheet.error(
                f"dates in {column!r} such as {example} may start with the day or with the month, "
                f"which changes their order: write them as 2024-05-17, or add {option('time', 'none')}"
            )
        notes.append(Fact(_month_first, ([example],), (column,)))
    return times


def _month_first(column: str, examples: list[str]) -> str:
    return (
        f"Took dates such as {examples[0]} in {column!r} to start with the month; "
        "their order is the same either way."
    )


def _from_mturk(texts: pa.Array) -> Times:
    """Times such as Sun May 17 14:13:22 PDT 2020."""
    zone = pc.index_in(pc.utf8_slice_codeunits(texts, 20, -5), pa.array(list(_OFFSETS), texts.type))
    offset = pa.array(_OFFSETS.values(), texts.type).take(zone)
    rest = pc.utf8_slice_codeunits(texts, 4, 19), pc.utf8_slice_codeunits(texts, -4)
    joined = pc.binary_join_element_wise(*rest, offset, pa.scalar(" ", texts.type))
    return np.asarray(pc.strptime(joined, "%b %d %H:%M:%S %Y %z", "us", error_is_null=True), UNIT)


def _from_iso(texts: pd.Series) -> Times:
    # Arrow is ten times quicker, where all the times have a zone or none has.
    for zone in None, "UTC":
        with suppress(pa.ArrowInvalid):
            return np.asarray(pa.array(texts).cast(pa.timestamp("us", zone)), UNIT)
    return _parsed(texts, format="ISO8601")


def _loosely(texts: pd.Series, day_first: bool) -> Times:
    """Quickly in the format of the first date, and then one by one those that do not fit it."""
    with warnings.catch_warnings(action="ignore"):
        times = _parsed(texts, dayfirst=day_first)
        odd = np.isnat(times) & texts.notna().to_numpy()
        times[odd] = _parsed(texts[odd], format="mixed", dayfirst=day_first)
    return times


def _parsed(texts: pd.Series, **how: object) -> Times:
    return _utc(pd.to_datetime(texts, utc=True, errors="coerce", **how))


def _utc(times: pd.Series) -> Times:
    return np.array(times.dt.tz_localize(None), UNIT)

"""The report on the differences between groups of tasks."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayescrowd.estimates import Estimates
from bayescrowd.messages.words import counted, shorten
from bayescrowd.numerics.probability import ENDS, Z90
from bayescrowd.report.numbers import INTERVAL, interval_columns, number_ends, number_format, number_range
from bayescrowd.report.page import Figure, Section, table
from bayescrowd.report.shares import unmirrored

CLEAR = "yes"
POSSIBLE = "maybe"
_CAPTION = (
    "A gap is clear if it is too large to be luck, given that some of this many gaps will be large by chance. "
    "`maybe` marks a gap whose range is above zero, but only narrowly: trust it only if you predicted it. The ranges "
    "allow for the luck of which tasks were asked. All are in `estimates.csv`."
)
_SCALE = (
    "If the answers are ratings on a scale, analyse the votes again with `--answers ratings`. That compares the "
    "groups' means, and finds gaps that separate classes hide."
)


def sections(found: Estimates) -> list[Section]:
    if (rows := gaps(unmirrored(found.table, found))).empty:
        return []
    rated = "mean" in found.quantities
    if not rated:
        rows[list(INTERVAL)] *= 100
    spec = number_format(float((rows["high"] - rows["low"]).median()))
    unit = "" if rated else " points"
    row = rows.iloc[0]
    within = "" if rated else f", for {shorten(row['class'], 40)!r}"
    higher = repr(shorten(row.higher, 40))
    lower = repr(shorten(row.lower, 40))
    gap = f"{higher} is {number_range(row, spec)}{unit} above {lower}{within}"
    real = int((rows["real"] == CLEAR).sum())
    if real:
        decision = f"The groups differ. The largest clear gap is that {gap}."
        decision += " The table starts with the gaps that are too large to be luck." * (len(rows) > 1)
        words = f"is the largest clear gap: {higher} over {lower}{within}"
        figure = Figure(f"{row.estimate:{spec}}{unit}", words, number_ends(row, spec))
    else:
        decision = f"No two groups of {found.by!r} clearly differ. {gap}, but that could be luck."
        figure = Figure("No clear gap", "between any two groups", counted(len(rows), "comparison"))
    columns = {"higher": ("Group", ""), "lower": ("Is above", "")} | ({} if rated else {"class": ("For", "")})
    columns |= interval_columns(spec) | {"estimate": ("By", spec), "real": ("Clear", "")}
    columns |= {"basis": ("Rests on", "")} if rows["basis"].nunique() > 1 else {}
    caption = _CAPTION if rated else f"In percentage points. {_CAPTION}"
    blocks = [table("Gaps", rows, columns, caption, most=10)]
    return [Section("Groups", decision, blocks, [figure], [_SCALE] * _may_be_ratings(found))]


def _may_be_ratings(found: Estimates) -> bool:
    ordinal = found.agreement["statistic"] == "krippendorff_alpha_ordinal"
    return bool("accuracy" in found.quantities and ordinal.any())


def gaps(found: pd.DataFrame) -> pd.DataFrame:
    """The differences as the `higher` group less the `lower`: the `real` ones first, and then by size."""
    rows = found[found["quantity"] == "difference"]
    groups = found["group"].drop(rows.index).unique()
    pairs = {f"{first} - {second}": (first, second) for first, second in permutations(groups, 2)}
    both = np.array([pairs[name] for name in rows["group"]], object).reshape(-1, 2)
    signed = rows[list(INTERVAL)].to_numpy()
    turned = rows[["estimate"]].to_numpy() < 0
    higher, lower = np.where(turned, both[:, ::-1], both).T
    estimate, low, high = np.where(turned, -signed[:, [0, 2, 1]], signed).T
    # Bonferroni's correction.
    widening = -ndtri(ENDS[0] / max(len(rows), 1)) / Z90
    real = np.select([estimate > widening * (estimate - low), low > 0], [CLEAR, POSSIBLE], "no")
    rows = rows.assign(higher=higher, lower=lower, estimate=estimate, low=low, high=high, real=real)
    return rows.iloc[np.lexsort((-estimate, low <= 0, real != CLEAR))]

"""The report on how common each class is."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.estimates import Estimates
from bayescrowd.messages.words import shorten
from bayescrowd.report import trust
from bayescrowd.report.charts import COLOURS, chart, legend, name_rows, rows_height
from bayescrowd.report.numbers import INTERVAL, percent, percent_ends, percent_range
from bayescrowd.report.page import Block, Figure, Section, Text

MAX_CLASSES_DRAWN = 12
CLASSES_NAMED = 4
_BARS = {
    "gold": "The bars are ranges, corrected by the known answers.",
    "people": "The bars are ranges, for what people would say.",
    "votes": "The bars are ranges. They are wide, since real crowds that agree this much can still be biased.",
}


def section(found: Estimates) -> Section:
    rows = found.table.query("quantity == 'share'")
    whole = overall(rows)
    rest = f", and {len(whole) - CLASSES_NAMED:,} rarer classes" * (len(whole) > CLASSES_NAMED)
    first = whole.iloc[0]
    blocks: list[Block] = [
        Text(
            "Quote these shares, and not a count of the labels. A count gives each doubtful task wholly to one class."
        ),
        share_chart("How common each class is", "Share of the tasks (%)", _BARS[trust.basis_of(found)], rows),
    ]
    figure = Figure(
        percent(first.estimate), f"of the tasks are {shorten(first['class'], 40)!r}", percent_ends(first)
    )
    return Section("Classes", f"The shares of the tasks are {named(whole)}{rest}.", blocks, [figure])


def overall(rows: pd.DataFrame) -> pd.DataFrame:
    """Those about all the tasks, largest first."""
    return rows[rows["group"] == ""].sort_values("estimate", ascending=False)


def unmirrored(rows: pd.DataFrame, found: Estimates) -> pd.DataFrame:
    """Of two classes, each mirrors the other, so only the rows about the commoner are kept."""
    whole = overall(found.table.query("quantity == 'share'"))
    mirrored = "accuracy" in found.quantities and len(whole) == 2
    return rows[rows["class"] != whole["class"].iloc[1]] if mirrored else rows


def named(whole: pd.DataFrame) -> str:
    first = whole.head(CLASSES_NAMED).iterrows()
    return ", ".join(f"{shorten(row['class'], 40)!r} at {percent_range(row)}" for _, row in first)


def share_chart(title: str, axis: str, caption: str, rows: pd.DataFrame) -> Block:
    classes = overall(rows)["class"].head(MAX_CLASSES_DRAWN).tolist()
    of_the_first = rows[(rows["class"] == classes[0]) & (rows["group"] != "")]
    groups = of_the_first.nlargest(len(COLOURS), "estimate")["group"].tolist() or [""]
    if len(groups) < len(of_the_first):
        caption += f" Only {len(groups)} groups are drawn: those with the most {shorten(classes[0], 40)!r}."
    height = rows_height(classes, 0.2 + 0.12 * len(groups)) + 0.14 * len(groups)
    return chart(title, caption, partial(_draw, rows, classes, groups, axis), height)


def _draw(rows: pd.DataFrame, classes: list[str], groups: list[str], axis: str, figure: Any) -> None:
    axes = figure.subplots()
    dots = []
    for place, (group, colour) in enumerate(zip(groups, COLOURS, strict=False)):
        own = 100 * rows[rows["group"] == group].set_index("class").reindex(classes)[list(INTERVAL)]
        heights = np.arange(len(classes)) + 0.7 * (place - (len(groups) - 1) / 2) / len(groups)
        axes.hlines(heights, own["low"], own["high"], color=colour, lw=3, alpha=0.5)
        dots += axes.plot(own["estimate"], heights, "o", color=colour, clip_on=False)
    name_rows(axes, classes)
    axes.set(xlabel=axis, xlim=(0, None))
    if groups != [""]:
        legend(figure, dots, [shorten(group, 20) for group in groups])

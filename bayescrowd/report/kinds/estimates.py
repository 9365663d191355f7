"""The report on means, win rates and the shares of boxes."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.estimates import Estimates
from bayescrowd.inference.review import CHECK_TASKS
from bayescrowd.messages.words import counted, shorten
from bayescrowd.report.charts import BLUE, chart
from bayescrowd.report.estimates import (
    BY_PEOPLE,
    CLASSES_NAMED,
    MAX_CLASSES_DRAWN,
    agreement,
    differences,
    number_format,
    of_people,
    percent_range,
    share_chart,
)
from bayescrowd.report.page import Block, Section


def sections(estimates: Estimates) -> list[Section]:
    return [overall(estimates), *differences(estimates), *agreement(estimates)]


def overall(estimates: Estimates) -> Section:
    rows = estimates.table.query("quantity != 'difference'")
    whole = rows[rows["group"] == ""].sort_values("estimate", ascending=False)
    basis = _basis(estimates)
    if "mean" in estimates.quantities:
        row = whole.iloc[0]
        groups = rows[rows["group"] != ""].sort_values("estimate", ascending=False)
        spec = number_format(row.high - row.low)
        decision = f"The mean is {row.estimate:{spec}} ({row.low:{spec}} to {row.high:{spec}}). {basis}"
        means = partial(_draw_means, groups)
        drawn: Block = chart("Each group's mean", "With 90% intervals.", means, 1 + 0.3 * len(groups))
        return Section("Mean", decision, [drawn] if len(groups) else [])
    named = ", ".join(
        f"{shorten(row['class'], 40)!r} {percent_range(row)}"
        for _, row in whole.head(CLASSES_NAMED).iterrows()
    )
    names = whole["class"].head(MAX_CLASSES_DRAWN).tolist()
    if "win_rate" in estimates.quantities:
        caption = (
            "With 90% intervals, for tasks like these. Careless votes count for little, and a tie is half "
            "a win. Unlike a score, a win rate depends on whom an item met."
        )
        return Section(
            "Win rates",
            f"The highest win rates are {named}. {basis}",
            [share_chart("Win rates", "Won (%)", caption, rows, names)],
        )
    drawn = share_chart(
        "Each box's share of the tasks", "Share of the tasks (%)", "With 90% intervals.", rows, names
    )
    return Section("Shares", f"The commonest boxes are {named}. {basis}", [drawn])


def _basis(estimates: Estimates) -> str:
    if estimates.checked:
        return f"This is corrected by {counted(estimates.checked, 'gold task')}, taken as a random sample."
    if of_people(estimates):
        return BY_PEOPLE
    if estimates.unknown <= CHECK_TASKS:
        return "This is the crowd's view; the fit's `check.csv` would settle the truth."
    margin = estimates.margin_after_check
    within = f"{margin:.2g}" if "mean" in estimates.quantities else counted(np.ceil(100 * margin), "point")
    measure = (
        "show how far it is right"
        if "win_rate" in estimates.quantities
        else f"measure the truth to within about {within}"
    )
    return f"This is the crowd's view; the {CHECK_TASKS} tasks in the fit's `check.csv` would {measure}."


def _draw_means(rows: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(rows))
    axes.hlines(places, rows["low"], rows["high"], color=BLUE, lw=3, alpha=0.5)
    axes.plot(rows["estimate"], places, "o", color=BLUE)
    axes.set_yticks(places, [shorten(name, 30) for name in rows["group"]])
    axes.set(xlabel="Mean", ylim=(len(rows) - 0.5, -0.5))

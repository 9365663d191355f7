"""The report on means, win rates and the shares of boxes."""

from functools import partial
from typing import Any

import pandas as pd

from bayescrowd.estimates import Estimates
from bayescrowd.messages.words import counted, shorten
from bayescrowd.report import shares, trust
from bayescrowd.report.charts import chart, intervals, rows_height
from bayescrowd.report.numbers import number_ends, number_format, number_range, percent, percent_ends
from bayescrowd.report.page import Block, Figure, Section

MAX_GROUPS_DRAWN = 30


def section(found: Estimates) -> Section:
    rows = found.table.query("quantity != 'difference'")
    if "mean" in found.quantities:
        return _means(found, rows)
    whole = shares.overall(rows)
    first = whole.iloc[0]
    name = repr(shorten(first["class"], 40))
    if "win_rate" in found.quantities:
        caption = (
            "The bars are ranges. Careless votes count for little, and a tie is half a win. Unlike a score, a win "
            "rate depends on which others an item met."
        )
        return Section(
            "Win rates",
            f"The items that win most often are {shares.named(whole)}. {trust.in_full(found)}",
            [shares.share_chart("Win rates", "Won (%)", caption, rows)],
            [
                Figure(
                    percent(first.estimate), f"is the highest win rate, that of {name}", percent_ends(first)
                )
            ],
        )
    return Section(
        "Boxes",
        f"The boxes that apply most often are {shares.named(whole)}. {trust.in_full(found)}",
        [
            shares.share_chart(
                "How often each box applies", "Share of the tasks (%)", "The bars are ranges.", rows
            )
        ],
        [Figure(percent(first.estimate), f"of the tasks have {name}", percent_ends(first))],
    )


def _means(found: Estimates, rows: pd.DataFrame) -> Section:
    row = shares.overall(rows).iloc[0]
    spec = number_format(row.high - row.low)
    decision = f"The mean score is {number_range(row, spec)}."
    figures = [Figure(f"{row.estimate:{spec}}", "is the mean score", number_ends(row, spec))]
    blocks: list[Block] = []
    groups = rows[rows["group"] != ""].sort_values("estimate", ascending=False)
    if len(groups):
        best = groups.iloc[0]
        name = repr(shorten(best["group"], 40))
        decision += f" Of {counted(len(groups), 'group')}, {name} is highest, at {number_range(best, spec)}."
        figures.insert(
            0,
            Figure(
                f"{best.estimate:{spec}}", f"is the highest mean, that of {name}", number_ends(best, spec)
            ),
        )
        drawn = groups.head(MAX_GROUPS_DRAWN)
        caption = "The bars are ranges." + f" These are the highest {len(drawn)}." * (
            len(drawn) < len(groups)
        )
        blocks.append(
            chart("Each group's mean", caption, partial(_draw, drawn), rows_height(list(drawn["group"])))
        )
    return Section("Mean", f"{decision} {trust.in_full(found)}", blocks, figures)


def _draw(rows: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    intervals(axes, list(rows["group"]), rows["estimate"], rows["low"], rows["high"])
    axes.set_xlabel("Mean score")

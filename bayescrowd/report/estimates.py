"""The report on estimates and agreement."""

from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.estimates import Estimates
from bayescrowd.inference.review import CHECK_TASKS
from bayescrowd.messages.words import counted, shorten
from bayescrowd.report.charts import COLOURS, chart, wrapped
from bayescrowd.report.page import Block, Section, Text, table

MAX_CLASSES_DRAWN = 12
CLASSES_NAMED = 4
BY_PEOPLE = "These figures are what people would say of all the tasks, with the judges' votes as a guide."
_INTERVAL = {"estimate": "Estimate", "low": "At least", "high": "At most"}
_STATISTICS = {
    "krippendorff_alpha": "Krippendorff's alpha",
    "krippendorff_alpha_ordinal": "Alpha, ordinal",
    "krippendorff_alpha_interval": "Alpha, interval",
    "fleiss_kappa": "Fleiss's kappa",
    "pairwise_agreement": "Pairs that agree",
}


def sections(estimates: Estimates) -> list[Section]:
    labels = Section("Labels", f"{basis(estimates)} {accuracy(estimates)}")
    return [labels, shares(estimates), *differences(estimates), *agreement(estimates)]


def of_people(estimates: Estimates) -> bool:
    return bool((estimates.table["basis"] == "people").any())


def basis(estimates: Estimates) -> str:
    if estimates.checked:
        return f"These figures are corrected by {counted(estimates.checked, 'gold task')}, taken as a random sample."
    if of_people(estimates):
        return f"{BY_PEOPLE} They cannot show an error that people share: the fit's `check.csv` would."
    buys = (
        f"The {CHECK_TASKS} tasks in the fit's `check.csv` would measure accuracy and shares to within about "
        f"{counted(np.ceil(100 * estimates.margin_after_check), 'point')}"
        if estimates.unknown > CHECK_TASKS
        else "The fit's `check.csv` would settle them"
    )
    return (
        "These figures rest on the workers' agreement alone, which cannot show an error that they share. "
        f"{buys}: have an expert fill it in, and give it as `--gold`."
    )


def accuracy(estimates: Estimates) -> str:
    row = estimates.table.query("quantity == 'accuracy' and group == ''").iloc[0]
    return f"We expect {percent_range(row)} of the labels to be right."


def percent(value: float) -> str:
    """Never 0% or 100% by rounding."""
    if value in (0, 1) or 0.015 < value < 0.985:
        return f"{value:.0%}"
    return f"{np.clip(value, 0.001, 0.999):.1%}"


def percent_range(row: Any) -> str:
    ends = percent(row.low), percent(row.high)
    return percent(row.estimate) + (f" ({ends[0]} to {ends[1]})" if ends[0] != ends[1] else "")


def shares(estimates: Estimates) -> Section:
    rows = estimates.table.query("quantity == 'share'")
    whole = rows[rows["group"] == ""].sort_values("estimate", ascending=False)
    named = [
        f"{percent_range(row)} {shorten(row['class'], 40)!r}"
        for _, row in whole.head(CLASSES_NAMED).iterrows()
    ]
    rest = f", and {len(whole) - len(named)} rarer classes" if len(whole) > len(named) else ""
    classes = whole["class"].head(MAX_CLASSES_DRAWN).tolist()
    caption = {
        "gold": "Bars are 90% intervals, corrected by the gold.",
        "people": "Bars are 90% intervals, for what people would say.",
        "votes": "Bars are 90% intervals, as wide as the biases of real crowds that agree this much.",
    }[whole["basis"].iloc[0]]
    blocks: list[Block] = [
        Text(
            "Counting labels would give other shares, since every doubtful task would go wholly to one class."
        ),
        share_chart("Each class's share of the tasks", "Share of the tasks (%)", caption, rows, classes),
    ]
    return Section("Shares", f"The tasks are {', '.join(named)}{rest}.", blocks)


def share_chart(title: str, axis: str, caption: str, rows: pd.DataFrame, classes: list[str]) -> Block:
    groups = list(rows["group"].unique()[1:][: len(COLOURS)]) or [""]
    if len(groups) < rows["group"].nunique() - 1:
        caption += f" Only the first {len(groups)} groups are drawn."
    height = 1.2 + len(classes) * (0.25 + 0.14 * len(groups))
    return chart(title, caption, partial(_draw, rows, classes, groups, axis), height)


def _draw(rows: pd.DataFrame, classes: list[str], groups: list[str], axis: str, figure: Any) -> None:
    axes = figure.subplots()
    dots = []
    for place, (group, colour) in enumerate(zip(groups, COLOURS, strict=False)):
        own = 100 * rows[rows["group"] == group].set_index("class").reindex(classes)[list(_INTERVAL)]
        heights = np.arange(len(classes)) + 0.7 * (place - (len(groups) - 1) / 2) / len(groups)
        axes.hlines(heights, own["low"], own["high"], color=colour, lw=3, alpha=0.5)
        dots += axes.plot(own["estimate"], heights, "o", color=colour, clip_on=False)
    axes.set_yticks(range(len(classes)), [wrapped(name) for name in classes])
    axes.set(xlabel=axis, xlim=(0, None), ylim=(len(classes) - 0.5, -0.5))
    if groups != [""]:
        figure.legend(dots, [shorten(group, 24) for group in groups], loc="outside upper center", ncols=3)


def differences(estimates: Estimates) -> list[Section]:
    if (rows := _gaps(estimates.table)).empty:
        return []
    rated = "mean" in estimates.quantities
    if not rated:
        rows[list(_INTERVAL)] *= 100
    spec = number_format(float((rows["high"] - rows["low"]).median()))
    decision = f"No two groups of {estimates.by!r} clearly differ."
    row = rows.iloc[0]
    if row.clear:
        what = "the mean" if rated else f"the {'win rate' if 'win_rate' in estimates.quantities else 'share'}"
        decision = (
            f"The largest clear difference is in {what}{'' if rated else f' of {shorten(row["class"], 40)!r}'}: "
            f"{shorten(row.higher, 40)!r} is {row.estimate:{spec}}{'' if rated else ' points'} "
            f"({row.low:{spec}} to {row.high:{spec}}) above {shorten(row.lower, 40)!r}."
        )
        if len(rows) > 1:
            decision += (
                f" Clear gaps: {rows['clear'].sum():,} of {len(rows):,}, where chance alone gives one in ten."
            )
    caption = (
        f"{'' if rated else 'In percentage points. '}A gap is clear if its 90% interval is above 0. The intervals are "
        "for tasks like these, and so allow for the luck of which were asked. All are in `estimates.csv`."
    )
    columns = {"higher": ("Group", ""), "lower": ("Is above", "")} | ({} if rated else {"class": ("In", "")})
    columns |= _columns(spec) | {"estimate": ("By", spec)}
    columns |= {"basis": ("Basis", "")} if rows["basis"].nunique() > 1 else {}
    return [Section("Groups", decision, [table("Differences", rows, columns, caption, most=10)])]


def _gaps(found: pd.DataFrame) -> pd.DataFrame:
    """The differences as the `higher` group less the `lower`, with the `clear` ones first and then the largest."""
    rows = found[found["quantity"] == "difference"]
    groups = found["group"].drop(rows.index).unique()
    pairs = {f"{first} - {second}": (first, second) for first, second in permutations(groups, 2)}
    both = np.array([pairs[name] for name in rows["group"]], object).reshape(-1, 2)
    gaps = rows[list(_INTERVAL)].to_numpy()
    turned = rows[["estimate"]].to_numpy() < 0
    higher, lower = np.where(turned, both[:, ::-1], both).T
    estimate, low, high = np.where(turned, -gaps[:, [0, 2, 1]], gaps).T
    rows = rows.assign(higher=higher, lower=lower, estimate=estimate, low=low, high=high, clear=low > 0)
    return rows.sort_values(["clear", "estimate"], ascending=False)


def number_format(width: float) -> str:
    """With as many decimals as show an interval that wide."""
    return f"z,.{int(np.clip(1 - np.floor(np.log10(width)), 0, 4))}f" if width > 0 else "z,.4g"


def agreement(estimates: Estimates) -> list[Section]:
    rows = estimates.agreement.dropna()
    if rows.empty or not rows["statistic"].iloc[0].startswith("krippendorff_alpha"):
        return []
    alpha = rows.iloc[0]
    whole = rows[rows["class"] == ""].replace({"statistic": _STATISTICS})
    by_class = rows[rows["statistic"] == "class_alpha"].sort_values("estimate")
    blocks: list[Block] = [
        table(
            "Over all answers",
            whole,
            {"statistic": ("Statistic", "")} | _columns("z.2f"),
            "With 90% intervals.",
        ),
        table("Alpha of each class against the rest", by_class, {"class": ("Class", "")} | _columns("z.2f")),
    ]
    decision = (
        f"Krippendorff's alpha is {alpha.estimate:z.2f} ({alpha.low:z.2f} to {alpha.high:z.2f}), where chance gives 0 "
        "and full agreement 1."
    )
    return [Section("Agreement", decision, blocks[: 1 + bool(len(by_class))])]


def _columns(spec: str) -> dict[str, tuple[str, str]]:
    return {name: (heading, spec) for name, heading in _INTERVAL.items()}

"""The report on how far the workers agree."""

from typing import Any

from bayescrowd.estimates import Estimates
from bayescrowd.report.numbers import interval_columns, number_ends, number_range
from bayescrowd.report.page import Block, Figure, Section, table

_STATISTICS = {
    "krippendorff_alpha": "Krippendorff's alpha",
    "krippendorff_alpha_ordinal": "Alpha, ordinal",
    "krippendorff_alpha_interval": "Alpha, interval",
    "fleiss_kappa": "Fleiss's kappa",
    "pairwise_agreement": "Share of pairs of votes that agree",
}
_SPEC = "z.2f"


def alpha_of(found: Estimates) -> Any:
    """Its row, or None if the log cannot show it."""
    rows = found.agreement.dropna()
    return rows.iloc[0] if len(rows) and rows["statistic"].iloc[0].startswith("krippendorff_alpha") else None


def sections(found: Estimates) -> list[Section]:
    if (alpha := alpha_of(found)) is None:
        return []
    rows = found.agreement.dropna()
    whole = rows[rows["class"] == ""].replace({"statistic": _STATISTICS})
    by_class = rows[rows["statistic"] == "class_alpha"].sort_values("estimate")
    blocks: list[Block] = [
        table("Over all answers", whole, {"statistic": ("Measure", "")} | interval_columns(_SPEC))
    ]
    if len(by_class) > 2 and "win_rate" not in found.quantities:
        caption = "Workers agree least on the first. Clearer instructions would help most there."
        columns = {"class": ("Class", "")} | interval_columns(_SPEC)
        blocks.append(table("Alpha for each class", by_class, columns, caption))
    decision = (
        f"The workers' agreement is {number_range(alpha, _SPEC)}, on a scale from 0 for chance to 1 for always "
        "agreeing. This is Krippendorff's alpha. It describes single votes, which are less reliable than the results."
    )
    figure = Figure(
        f"{alpha.estimate:{_SPEC}}", "is the agreement, from 0 for chance to 1", number_ends(alpha, _SPEC)
    )
    return [Section("Agreement", decision, blocks, [figure])]

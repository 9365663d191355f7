"""The report on how precision grows with votes."""

from functools import partial
from typing import Any

import pandas as pd

from bayescrowd.messages.words import counted
from bayescrowd.processes import Precision
from bayescrowd.report.charts import BLUE, GREY, ORANGE, chart
from bayescrowd.report.page import Block, Section, Text, table


def sections(found: Precision) -> list[Section]:
    error = _rows(found, judges=False).set_index("votes")["error"]
    decision = (
        f"With 1, 3, 5 and 10 votes a task, expect {error[1]:.2g}, {error[3]:.2g}, {error[5]:.2g} and "
        f"{error[10]:.2g} as the {found.error}."
    )
    if len(judged := _rows(found, judges=True)):
        alone, with_one = judged["error"][:2]
        decision += f" With the judges alone expect {alone:.2g}, and with them and one person {with_one:.2g}."
        decision += (
            "" if any(found.costs.judges.values()) else " Their votes count as free: see `--judge-cost`."
        )
    if found.best is not None:
        decision = f"{_advice(found, found.best, error.index[-1])} {decision}"
    else:
        decision += " Give `--error-cost`, what one unit of error costs you, for the best number."
    if found.basis == "votes":
        decision += " An error that the workers share would come on top, and more votes would not remove it."
    columns = {"votes": ("Votes", ","), "cost": ("Cost a task", ",.3g"), "error": ("Error", ".3g")}
    columns |= {"judges": ("Judges too", "")} if len(judged) else {}
    rows = found.table.sort_values("total" if "total" in found.table else "votes", kind="stable")
    blocks: list[Block] = [
        chart(
            "Error and votes",
            "For workers like these. The dotted line is this log's votes a task.",
            partial(_draw, found),
            3,
        ),
        table(
            "The same, in numbers",
            rows.replace({"judges": {True: "yes", False: "no"}}) if len(judged) else found.table,
            columns | ({"total": ("Total cost", ",.3g")} if found.best is not None else {}),
        ),
        Text("Rules that stop a task early, and so `process next` and `process run`, are only for classes."),
    ]
    return [Section("Next batch", decision, blocks)]


def _rows(found: Precision, judges: bool) -> pd.DataFrame:
    return found.table[found.table.get("judges", pd.Series(False, found.table.index)) == judges]


def _advice(found: Precision, votes: int, most: int) -> str:
    if not votes:
        return "Ask the judges alone."
    buy = "Ask the judges, and buy" if found.best_has_judges else "Buy"
    return f"{buy} {counted(votes, 'vote')} a task{', or more' * bool(votes == most)}."


def _draw(found: Precision, figure: Any) -> None:
    axes = figure.subplots()
    for judges, words, colour in (False, "people alone", BLUE), (True, "with the judges", ORANGE):
        if len(rows := _rows(found, judges)):
            axes.plot(rows["votes"], rows["error"], "o-", color=colour, ms=4, label=words, clip_on=False)
    if "judges" in found.table:
        axes.legend()
    axes.axvline(found.votes_now, color=GREY, ls=":")
    axes.set(xlabel="Votes a task", ylabel="Error", xlim=(0, None), ylim=(0, None))

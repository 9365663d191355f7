"""The report on how precision grows with votes."""

from functools import partial
from typing import Any

from bayescrowd.messages.words import counted
from bayescrowd.processes import Precision
from bayescrowd.report.charts import BLUE, GREY, chart
from bayescrowd.report.page import Block, Section, Text, table


def sections(found: Precision) -> list[Section]:
    error = found.table.set_index("votes")["error"]
    decision = (
        f"With 1, 3, 5 and 10 votes a task, expect {error[1]:.2g}, {error[3]:.2g}, {error[5]:.2g} and "
        f"{error[10]:.2g} as the {found.error}."
    )
    if found.best:
        decision = (
            f"Buy {counted(found.best, 'vote')} a task{', or more' * bool(found.best == error.index[-1])}. "
            f"{decision}"
        )
    else:
        decision += " Give `--error-cost`, what one unit of that costs you, for the best number."
    if found.basis == "votes":
        decision += " An error that the workers share would come on top, and more votes would not remove it."
    columns = {"votes": ("Votes", ","), "cost": ("Cost a task", ",.3g"), "error": ("Error", ".3g")}
    blocks: list[Block] = [
        chart(
            "Error and votes",
            "For workers like these. The dotted line is this log's votes a task.",
            partial(_draw, found),
            3,
        ),
        table(
            "The same, in numbers",
            found.table,
            columns | ({"total": ("Total cost", ",.3g")} if found.best else {}),
        ),
        Text("Rules that stop a task early, and so `process next` and `process run`, are only for classes."),
    ]
    return [Section("Next batch", decision, blocks)]


def _draw(found: Precision, figure: Any) -> None:
    axes = figure.subplots()
    axes.plot(found.table["votes"], found.table["error"], "o-", color=BLUE, ms=4)
    axes.axvline(found.votes_now, color=GREY, ls=":")
    axes.set(xlabel="Votes a task", ylabel="Error", xlim=(0, None), ylim=(0, None))

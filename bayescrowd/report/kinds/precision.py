"""The report on how precision grows with votes."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from bayescrowd.logs.votelog import PAIRS, RATINGS, SEVERAL
from bayescrowd.messages.words import counted
from bayescrowd.processes import Precision
from bayescrowd.report.charts import BLUE, GREY, ORANGE, chart, legend
from bayescrowd.report.page import Block, Figure, Section, Table, Text, table

EXAMPLE_VOTES = 1, 3, 5, 10


class Words(NamedTuple):
    """For an error of one kind of answer."""

    sentence: str
    label: str
    unit: str


WORDS = {
    RATINGS: Words(
        "a score is typically off by {} points", "points off in a typical score", "a score 1 point off"
    ),
    PAIRS: Words(
        "an item's score is typically off by {} points",
        "points off in a typical item's score",
        "an item 1 point off",
    ),
    SEVERAL: Words("{} boxes of a task are wrong, on average", "boxes wrong in a task", "one wrong box"),
}


def sections(found: Precision) -> list[Section]:
    """The last step is about the next batch, and can be read without the rest."""
    section = _open(found) if found.row is None else _chosen(found, found.row)
    if found.basis == "votes":
        shared = "A mistake that most workers share would come on top, and more votes would not remove it."
        section = replace(section, decision=f"{section.decision} {shared}")
    judged = _rows(found, judges=True)
    free = len(judged) and not any(found.costs.judges.values())
    warnings = ["Judges' votes are counted as free. To price them, give `process choose` `--judge-cost`."]
    blocks: list[Block] = [
        *([Text(_judges(found, judged))] if len(judged) else []),
        chart(
            "What more votes buy",
            "For workers like these. The dotted line marks this log's votes a task.",
            partial(_draw, found),
        ),
        _table(found),
    ]
    return [replace(section, blocks=blocks, warnings=warnings if free else [])]


def _open(found: Precision) -> Section:
    errors = _rows(found, judges=False).set_index("votes")["error"]
    now = _votes_now(found)
    more = errors.index[min(errors.index.searchsorted(2 * now), len(errors) - 1)]
    decision = (
        f"With {counted(now, 'vote')} a task, about what this log has, {_off(found, errors[now])}. "
        f"Buying {more} would make that {1 - errors[more] / (errors[now] or 1):.0%} less."
    )
    figures = [
        Figure(_number(errors[votes]), f"{_label(found)}, with {counted(votes, 'vote')} a task")
        for votes in EXAMPLE_VOTES
    ]
    step = (
        "To plan the next batch, run `bayescrowd process choose . --out process` with `--budget` or `--error-cost` "
        f"(what {WORDS[found.answers].unit} costs you)."
    )
    return Section("Next batch", decision, (), figures, [step])


def _chosen(found: Precision, row: pd.Series) -> Section:
    errors = _rows(found, judges=False).set_index("votes")["error"]
    now = _votes_now(found)
    votes = int(row["votes"])
    tasks = found.goal.tasks or 1000
    buy = f"uy {counted(votes, 'vote')}"
    advice = f"B{buy} for" if not found.best_has_judges else f"Ask the judges, and b{buy}, for"
    advice = f"{advice if votes else 'Ask only the judges about'} each task of the next batch."
    decision = f"{advice} Then {_off(found, row['error'])}."
    figures = [
        Figure(f"{votes}", f"vote{'s' * (votes != 1)} a task{', beside the judges' * found.best_has_judges}"),
        Figure(_number(row["error"]), _label(found)),
        Figure(found.costs.text(tasks * row["cost"]), f"for {counted(tasks, 'task')}"),
        Figure(_number(errors[now]), f"{_label(found)}, with this log's {counted(now, 'vote')} a task"),
    ]
    # This log's error is no news where it has the votes that are advised.
    figures = figures[:3] if errors[now] == row["error"] else figures
    return Section("Next batch", decision, (), figures, [f"{advice} Give the votes to `bayescrowd analyze`."])


def _votes_now(found: Precision) -> int:
    """Of the numbers in the table, the nearest to the log's."""
    votes = _rows(found, judges=False)["votes"]
    return int(votes[(votes - found.votes_now).abs().idxmin()])


def _number(error: float) -> str:
    return f"{error:,.0f}" if error >= 10 else f"{error:.2g}" if error >= 0.001 else "under 0.001"


def _label(found: Precision) -> str:
    return WORDS[found.answers].label


def _off(found: Precision, error: float) -> str:
    return WORDS[found.answers].sentence.format(_number(error))


def _judges(found: Precision, rows: pd.DataFrame) -> str:
    alone, with_one = rows["error"][:2]
    return f"With the judges alone, {_off(found, alone)}. One person's vote as well makes that {_number(with_one)}."


def _rows(found: Precision, judges: bool) -> pd.DataFrame:
    return found.table[found.table.get("judges", pd.Series(False, found.table.index)) == judges]


def _table(found: Precision) -> Table:
    columns = {
        "votes": ("Votes a task", ","),
        "cost": ("Cost a task", ",.3g"),
        "error": ("Typical error", ".3g"),
    }
    columns |= {"judges": ("Judges too", "")} if "judges" in found.table else {}
    columns |= {"total": ("Cost with errors", ",.3g")} if "total" in found.table else {}
    rows = found.table.sort_values("total" if "total" in found.table else "votes", kind="stable")
    caption = f"The error is the {found.error}."
    return table(
        "The same, in numbers", rows.replace({"judges": {True: "yes", False: "no"}}), columns, caption
    )


def _draw(found: Precision, figure: Any) -> None:
    axes = figure.subplots()
    for judges, words, colour in (False, "people alone", BLUE), (True, "with the judges", ORANGE):
        if len(rows := _rows(found, judges)):
            axes.plot(rows["votes"], rows["error"], "o-", color=colour, ms=4, label=words, clip_on=False)
    if "judges" in found.table:
        legend(figure)
    axes.axvline(found.votes_now, color=GREY, ls=":")
    axes.set(xlabel="Votes a task", ylabel="Typical error", xlim=(0, None), ylim=(0, None))

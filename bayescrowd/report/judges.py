"""The report on a fit's judges."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.inference import Fitted
from bayescrowd.inference.review import UNSURE, Tabled
from bayescrowd.logs.voters import is_original
from bayescrowd.messages.words import counted, shorten
from bayescrowd.report.charts import ORANGE, chart, intervals, rows_height
from bayescrowd.report.page import Block, Figure, Section, Text, table

MAX_JUDGES_DRAWN = 30
_COLUMNS = {"task": ("Task", ""), "label": ("Likeliest label", ""), "confidence": ("Confidence", ".0%")}


def section(fit: Fitted) -> Section:
    log = fit.whole
    judges = fit.workers[log.judge & is_original(log.outline)]
    # Only classes have an accuracy, and only a label has a confidence.
    name, spec = ("accuracy", ".0%") if "accuracy" in judges else ("skill", "z.2f")
    judges = judges.sort_values(name, ascending=False)
    people = (
        None
        if log.judge.all()
        else np.average(fit.workers[name], weights=log.census.worker_votes * ~log.judge)
    )
    needy = pd.concat(fit.tabled.map(_needing_people).collected()).sort_values("confidence")
    best = judges.iloc[0]
    who = shorten(str(best.worker), 60)
    ends = f"{best[f'{name}_low']:{spec}} to {best[f'{name}_high']:{spec}}"
    which = f"best of the {len(judges):,} judges" if len(judges) > 1 else "judge"
    decision = f"The {which}, {who}, has {'an' if name == 'accuracy' else 'a'} {name} of {best[name]:{spec}} ({ends})."
    if people is not None:
        decision += f" The people's mean is {people:{spec}}."
    if len(judges) > 1:
        decision += (
            f" Judges share their mistakes, so together they are worth {fit.panel_worth:.1f} separate votes."
        )
    if people is None and not len(fit.sample.gold) and not fit.earlier:
        decision += " With neither people nor a check, " + (
            "the best judge is only the one nearest to the others."
            if len(judges) > 1
            else "that is only a guess."
        )
    caption = "The bars are ranges." + ("" if people is None else " The orange line is the people's mean.")
    drawn = judges.head(MAX_JUDGES_DRAWN)
    blocks: list[Block] = [
        Text(
            "The judges of a task count together, and only as far as people's votes or known answers bear them "
            "out. Judges are neither paid nor invited."
        ),
        chart(
            f"Each judge's {name}",
            caption,
            partial(_draw, drawn, name, people),
            rows_height(list(drawn["worker"])),
        ),
    ]
    if len(needy):
        blocks.append(
            table("Tasks that need a person", needy, _COLUMNS, "The least sure are in `review.csv`.", most=8)
        )
    step = (
        f"Have people answer the {counted(len(needy), 'task')} that only judges saw and that "
        f"{'is' if len(needy) == 1 else 'are'} under {UNSURE:.0%} sure. `review.csv` has the least sure."
    )
    figure = Figure(f"{best[name]:{spec}}", f"is the {name} of the {which}, {who}", ends)
    return Section("Judges", decision, blocks, [figure], [step] * bool(len(needy)))


def _needing_people(tabled: Tabled) -> pd.DataFrame:
    log = tabled.log
    labels = tabled.labels.reindex(columns=list(_COLUMNS))
    unseen = np.bincount(log.task, ~log.judge[log.worker], len(log.tasks)) == 0
    return labels[unseen & (labels["confidence"] < UNSURE)]


def _draw(judges: pd.DataFrame, name: str, people: float | None, figure: Any) -> None:
    axes = figure.subplots()
    scale, axis = (100, "Accuracy (%)") if name == "accuracy" else (1, "Skill")
    values = (scale * judges[name + end] for end in ("", "_low", "_high"))
    intervals(axes, list(judges["worker"]), *values)
    if people is not None:
        axes.axvline(scale * people, color=ORANGE)
    axes.set_xlabel(axis)

"""The report on a fit's judges."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.inference import Fitted
from bayescrowd.inference.review import UNSURE, Tabled
from bayescrowd.logs.voters import is_original
from bayescrowd.messages.words import counted, shorten
from bayescrowd.report.charts import BLUE, ORANGE, chart
from bayescrowd.report.page import Block, Section, Text, table

MAX_JUDGES_DRAWN = 30
_COLUMNS = {"task": ("Task", ""), "label": ("Likeliest label", ""), "confidence": ("Confidence", ".0%")}


def section(fit: Fitted) -> Section:
    log = fit.whole
    judges = fit.workers[log.judge & is_original(log.outline)]
    # Only classes have an accuracy, and only a label has a confidence.
    name, spec, verb = (
        ("accuracy", ".0%", "is right on") if "accuracy" in judges else ("skill", "z.2f", "has a skill of")
    )
    judges = judges.sort_values(name, ascending=False)
    people = (
        None
        if log.judge.all()
        else np.average(fit.workers[name], weights=log.census.worker_votes * ~log.judge)
    )
    needy = pd.concat(fit.tabled.map(_needing_people).collected()).sort_values("confidence")
    best = judges.iloc[0]
    who = shorten(str(best.worker), 60)
    opening = (
        f"The panel of {len(judges):,} judges is worth {fit.panel_worth:.1f} independent votes a task. The best, {who},"
        if len(judges) > 1
        else f"The one judge, {who},"
    )
    decision = (
        f"{opening} {verb} {best[name]:{spec}} ({best[f'{name}_low']:{spec}} to {best[f'{name}_high']:{spec}})"
        + ("." if people is None else f", and the people {'on ' * (name == 'accuracy')}{people:{spec}}.")
    )
    if len(needy):
        decision += (
            f" Send people the {counted(len(needy), 'task')} under {UNSURE:.0%} sure that only judges saw."
        )
    if people is None and not len(fit.sample.gold) and not fit.earlier:
        decision += " With neither people nor a check, " + (
            "the best judge is only the one nearest to the others."
            if len(judges) > 1
            else "that is only a guess."
        )
    caption = "With 90% intervals." + ("" if people is None else " The orange line is the people's mean.")
    drawn = judges.head(MAX_JUDGES_DRAWN)
    blocks: list[Block] = [
        Text(
            "Models share their errors, so the judges of a task count together, and only as far as people's votes "
            "or gold bear them out. Judges are neither paid nor invited."
        ),
        chart(f"Each judge's {name}", caption, partial(_draw, drawn, name, people), 1.1 + 0.24 * len(drawn)),
    ]
    if len(needy):
        blocks.append(
            table("Tasks that need a person", needy, _COLUMNS, "The least sure are in `review.csv`.", most=8)
        )
    return Section("Judges", decision, blocks)


def _needing_people(tabled: Tabled) -> pd.DataFrame:
    log = tabled.log
    labels = tabled.labels.reindex(columns=list(_COLUMNS))
    unseen = np.bincount(log.task, ~log.judge[log.worker], len(log.tasks)) == 0
    return labels[unseen & (labels["confidence"] < UNSURE)]


def _draw(judges: pd.DataFrame, name: str, people: float | None, figure: Any) -> None:
    axes = figure.subplots()
    rows = np.arange(len(judges))
    scale, axis = (100, "Accuracy (%)") if name == "accuracy" else (1, "Skill")
    axes.hlines(rows, scale * judges[f"{name}_low"], scale * judges[f"{name}_high"], color=BLUE, alpha=0.5)
    axes.plot(scale * judges[name], rows, "o", color=BLUE)
    if people is not None:
        axes.axvline(scale * people, color=ORANGE)
    axes.set_yticks(rows, [shorten(str(judge), 36) for judge in judges["worker"]], fontsize=9)
    axes.set(xlabel=axis, ylim=(len(rows) - 0.5, -0.5))

"""The report on a fit's labels."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from bayescrowd.estimates import Estimates
from bayescrowd.inference import Fit
from bayescrowd.inference.checks.scores import reliability
from bayescrowd.inference.review import PERCENTAGES, UNSURE, Confidences
from bayescrowd.messages.words import counted
from bayescrowd.numerics.probability import ENDS
from bayescrowd.report.charts import BLUE, GREY, ORANGE, chart
from bayescrowd.report.estimates import accuracy, basis
from bayescrowd.report.page import Block, Caution, Section, Text, table


def section(fit: Fit, estimates: Estimates) -> Section:
    real = fit.confidences
    blocks: list[Block] = [
        *(Caution(caveat.message) for caveat in fit.warnings),
        Text(
            "Each task's label is its likeliest class, and its confidence is the chance that this label is right. "
            f"They are all in `{fit.labels_file}`."
        ),
        chart(
            "Confidence",
            "Orange marks tasks that are less than 80% sure.",
            partial(_draw_confidence, real),
            2.6,
        ),
        _review(fit),
        *_gold(fit),
    ]
    return Section("Labels", " ".join([_decision(fit, estimates, real), *map(str, fit.warnings)]), blocks)


def _decision(fit: Fit, estimates: Estimates, real: Confidences) -> str:
    histogram, unsure, ties, _ = real
    tasks = f"{counted(histogram.sum(), 'task')} {'is' if histogram.sum() == 1 else 'are'}"
    words = f"{basis(estimates)} {tasks} labelled. {accuracy(estimates)}"
    if unsure:
        tied = f" ({ties:,} tied)" if ties else ""
        words += (
            f" {unsure:,} {'is' if unsure == 1 else 'are'} under {UNSURE:.0%} sure{tied}: see `review.csv`."
        )
    if check := fit.gold_check():
        which = "gold tasks" + " with votes" * (check["tasks"] < len(fit.sample.gold))
        words += (
            f" With their gold hidden, we got {check['accuracy']:.1%} of the {which} right, and majority vote "
            f"{check['majority_accuracy']:.1%}."
        )
    return words


def _draw_confidence(real: Confidences, figure: Any) -> None:
    axes = figure.subplots()
    heights = real.histogram
    edges = PERCENTAGES
    axes.bar(edges[:-1], heights, 4.6, align="edge", color=np.where(edges[:-1] < 100 * UNSURE, ORANGE, BLUE))
    axes.set(xlabel="Confidence (%)", ylabel="Tasks", xlim=(min(50, edges[heights.nonzero()[0][0]]) - 2, 101))


def _review(fit: Fit) -> Block:
    columns = {name: (name, "") for name in _telling_apart(fit.review.iloc[:, 5:])} or {"task": ("Task", "")}
    columns |= {
        "suggested": ("Likeliest label", ""),
        "confidence": ("Confidence", ".0%"),
        "votes": ("Votes", ","),
    }
    caption = (
        "Fill in the `gold` column of `review.csv`, and fit again with `--gold review.csv`. That mends these labels, "
        "but they are no random sample, so it does not replace the check."
    )
    return table("The least sure tasks", fit.review, columns, caption, most=8)


def _telling_apart(inputs: pd.DataFrame, most: int = 2) -> list[str]:
    """The few inputs that best tell these tasks apart; of equals, the shortest."""
    chosen: list[str] = []
    names = sorted(inputs, key=lambda name: inputs[name].str.len().mean())
    distinct = 1
    while names and len(chosen) < most:
        counts = [len(inputs[[*chosen, name]].drop_duplicates()) for name in names]
        if max(counts) == distinct:
            break
        distinct = max(counts)
        chosen.append(names.pop(counts.index(distinct)))
    return [name for name in inputs if name in chosen]


def _gold(fit: Fit) -> list[Block]:
    if not len(fit.sample.gold):
        return []
    bins = reliability(fit.validated, fit.sample.gold)
    caption = (
        "Gold tasks, grouped by how sure we were without seeing their gold. Honest confidence lies on the dotted "
        "line, give or take the bars (90% intervals). The numbers count tasks."
    )
    return [chart("Can the confidence be trusted?", caption, partial(_draw_reliability, bins))]


def _draw_reliability(bins: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    right = bins["accuracy"] * bins["tasks"]
    low, high = (100 * betaincinv(right + 0.5, bins["tasks"] - right + 0.5, end) for end in ENDS)
    start = min(50, 100 * bins["confidence"].min() - 5)
    axes.plot([start, 100], [start, 100], ":", color=GREY)
    axes.vlines(100 * bins["confidence"], low, high, color=BLUE, alpha=0.5)
    axes.plot(100 * bins["confidence"], 100 * bins["accuracy"], "o", color=BLUE)
    for row in bins.itertuples():
        place = 100 * row.confidence, 100 * row.accuracy
        axes.annotate(f"{row.tasks:,}", place, (6, -12), textcoords="offset points", fontsize=9)
    axes.set(xlabel="Confidence (%)", ylabel="Right (%)", ylim=(-3, 104))

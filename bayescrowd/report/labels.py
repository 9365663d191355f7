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
from bayescrowd.report import trust
from bayescrowd.report.charts import BLUE, GREY, ORANGE, SMALL, chart
from bayescrowd.report.numbers import percent, percent_ends, percent_range
from bayescrowd.report.page import Block, Figure, Section, Text, table


def section(fit: Fit, found: Estimates) -> Section:
    real = fit.confidences
    tasks = int(real.histogram.sum())
    accuracy = of_estimates(found)
    tied = f" The votes are tied on {real.ties:,} of them." * bool(real.ties)
    blocks: list[Block] = [
        *map(Text, _against_majority(fit)),
        Text(
            f"`{fit.labels_file}` gives each task its likeliest class as its label. Its confidence is the chance "
            "that this label is right."
        ),
        chart(
            "How sure the labels are",
            f"Any label under {UNSURE:.0%} sure is in orange.{tied}",
            partial(_draw_confidence, real),
            2.4,
        ),
        *([_review(fit)] if len(fit.review) else []),
        *_gold(fit),
    ]
    review = " To mend the least sure, fill in `review.csv` and give it as `--gold` too." * bool(real.unsure)
    return Section(
        "Labels",
        f"{counted(tasks, 'task')} {'is' if tasks == 1 else 'are'} labelled. {accuracy.decision}",
        blocks,
        [
            *accuracy.figures,
            Figure(
                f"{real.unsure:,} of {tasks:,}",
                f"labels {'is' if real.unsure == 1 else 'are'} unsure",
                f"less than {UNSURE:.0%} likely to be right",
            ),
        ],
        [f"Use the labels in `{fit.labels_file}`.{review}"],
    )


def of_estimates(found: Estimates) -> Section:
    row = found.table.query("quantity == 'accuracy' and group == ''").iloc[0]
    doubt = ", ".join(filter(None, [percent_ends(row), trust.briefly(found)]))
    # People correct the shares that judges give, but only a check shows whether labels are right.
    basis: trust.Basis = "gold" if found.checked else "votes"
    return Section(
        "Labels",
        f"We expect {percent_range(row)} of the labels to be right. {trust.in_full(found, basis)}",
        figures=[Figure(percent(row.estimate), "of the labels should be right", doubt)],
    )


def _against_majority(fit: Fit) -> list[str]:
    if not (check := fit.gold_check()):
        return []
    which = " that have votes" * (check["tasks"] < len(fit.sample.gold))
    return [
        f"As a test, we hid the known answers and labelled those tasks{which}. We got {check['accuracy']:.1%} right, "
        f"and a majority vote got {check['majority_accuracy']:.1%}."
    ]


def _draw_confidence(real: Confidences, figure: Any) -> None:
    axes = figure.subplots()
    heights = real.histogram
    edges = PERCENTAGES
    axes.bar(edges[:-1], heights, 4.6, align="edge", color=np.where(edges[:-1] < 100 * UNSURE, ORANGE, BLUE))
    axes.set(xlabel="Confidence (%)", ylabel="Tasks", xlim=(min(50, edges[heights.nonzero()[0][0]]) - 2, 101))


def _review(fit: Fit) -> Block:
    names = _telling_apart(fit.review.iloc[:, 5:])
    told_apart = names and len(fit.review[names].drop_duplicates()) > len(fit.review) / 2
    columns = {name: (name, "") for name in names} if told_apart else {"task": ("Task", "")}
    columns |= {
        "suggested": ("Likeliest label", ""),
        "confidence": ("Confidence", ".0%"),
        "votes": ("Votes", ","),
    }
    caption = (
        "Write the right answers in the `gold` column of `review.csv`, and run again with that file as `--gold`. "
        "That mends these labels. Only the random tasks of `check.csv` can measure accuracy."
    )
    return table("Tasks worth a second look", fit.review, columns, caption, most=8)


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
        "The tasks with a known answer, grouped by how sure we were before seeing it. The confidence is honest if "
        "the bars cross the dotted line. The numbers count tasks."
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
        axes.annotate(f"{row.tasks:,}", place, (6, -12), textcoords="offset points", fontsize=SMALL)
    axes.set(xlabel="Confidence (%)", ylabel="Right (%)", ylim=(-3, 104))

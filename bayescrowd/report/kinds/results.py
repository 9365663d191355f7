"""What the votes say: scores, a ranking, or ticks."""

from functools import partial, singledispatch
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.answers.scales import SAME, gold_scale
from bayescrowd.inference import KindFit, PairFit
from bayescrowd.inference.kinds.ratings import RatingFit
from bayescrowd.inference.kinds.ticks import TickFit
from bayescrowd.inference.review import UNSURE
from bayescrowd.messages.words import counted, shorten
from bayescrowd.numerics.probability import Z90
from bayescrowd.report.charts import BLUE, GREY, ORANGE, chart, intervals, legend, name_rows, rows_height
from bayescrowd.report.page import Block, Figure, Section, Text, table

TASKS_DRAWN = 80
ITEMS_DRAWN = 25
BOXES_DRAWN = 20
_MEND = "To mend the least sure, fill in `review.csv` and give it as `--gold` too."


@singledispatch
def section(fit: KindFit) -> Section:
    raise NotImplementedError


def _review(fit: KindFit, columns: dict[str, tuple[str, str]]) -> Block:
    caption = (
        "Write the right answers in the `gold` column of `review.csv`, and run again with that file as `--gold`. "
        "That mends these tasks. Only the random tasks of `check.csv` can measure accuracy."
    )
    shown = {"task": ("Task", ""), **columns, "votes": ("Votes", ",")}
    return table(
        "Tasks worth a second look", fit.review.replace({"suggested": {"": "(none)"}}), shown, caption, most=8
    )


@section.register
def _scores(fit: RatingFit) -> Section:
    real = fit.labels[~fit.log.control]
    check = fit.gold_check()
    margin = Z90 * float(np.median(fit.belief[:, 1]))
    within = f"{float(f'{margin:.2g}'):g}"
    decision = f"{counted(len(real), 'task')} have a score, each typically to within {within}."
    tested: list[Block] = []
    if check:
        rescaled = ", stretched to that scale," * (gold_scale(fit.log) != SAME)
        decision += f" {counted(check['tasks'], 'known answer')} put the scores on the scale of the truth."
        tested.append(
            Text(
                f"As a test, we hid the known answers and scored those tasks. We were off by {check['rmse']:.2g} (root "
                f"mean square), and the plain mean{rescaled} by {check['mean_rmse']:.2g}. Our range held the truth "
                f"for {check['coverage']:.0%} of them, and should for 90%."
            )
        )
    else:
        decision += (
            " That is how well we know what the crowd thinks. Votes cannot show a mistake that most share."
        )
    drawn = real.sort_values("score").iloc[np.unique(np.linspace(0, len(real) - 1, TASKS_DRAWN).astype(int))]
    plain = np.bincount(fit.log.task, fit.log.numbers[fit.log.label], len(fit.log.tasks)) / np.maximum(
        fit.log.task_votes, 1
    )
    plain[fit.log.task_votes == 0] = np.nan
    which = "Every task" if len(drawn) == len(real) else f"{len(drawn)} tasks across the range"
    blocks: list[Block] = [
        *tested,
        Text(
            "A score allows for each worker's bias, her use of the scale and her noise. All are in `labels.csv`."
        ),
        chart(
            "Each task's score",
            f"{which}. The bars are ranges.",
            partial(_draw_scores, drawn.assign(plain=plain[drawn.index]), not check),
        ),
        _review(fit, {"suggested": ("Score", ".3g"), "interval_width": ("Width of its range", ".2g")}),
    ]
    if check:
        caption = "Each dot is a task with a known answer, scored without it. A right score lies on the dotted line."
        blocks.append(
            chart(
                "Scores against known answers",
                caption,
                partial(_draw_gold, fit.validated[:2000, 0], fit.log.numbers[fit.sample.gold[:2000]]),
            )
        )
    doubt = (
        f"of the truth, by a check of {counted(check['tasks'], 'task')}" if check else "of the crowd's view"
    )
    figure = Figure(f"{len(real):,}", "tasks have a score", f"typically within {within} {doubt}")
    return Section("Scores", decision, blocks, [figure], [f"Use the scores in `labels.csv`. {_MEND}"])


def _draw_scores(rows: pd.DataFrame, with_means: bool, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(rows))
    axes.vlines(places, rows["score_low"], rows["score_high"], color=BLUE, alpha=0.45)
    axes.plot(places, rows["score"], "o", color=BLUE, ms=3.5, label="score")
    axes.set(xlabel="Tasks, from lowest to highest", ylabel="Score", xticks=[], ylim=axes.get_ylim())
    if with_means:
        axes.plot(places, rows["plain"], "x", color=ORANGE, ms=4, label="plain mean")
        legend(figure)


def _draw_gold(scores: Any, gold: Any, figure: Any) -> None:
    axes = figure.subplots()
    axes.plot(scores, gold, "o", color=BLUE, ms=4, alpha=0.6)
    axes.axline((gold.mean(), gold.mean()), slope=1, color=GREY, ls=":")
    axes.set(xlabel="Score", ylabel="Known answer")


@section.register
def _ranking(fit: PairFit) -> Section:
    groups = int(fit.items["group"].max())
    items = fit.items[fit.items["group"] == 1]
    first, second = items["item"][:2]
    chance = fit.beats(first, second)
    where = " in the largest group" * (groups > 1)
    sure = "over 99%" if chance > 0.99 else f"{chance:.0%}"
    decision = (
        f"Of {counted(len(items), 'item')}{where}, {shorten(first, 40)!r} ranks first. We are {sure} sure "
        f"that it is better than {shorten(second, 40)!r}, which is next."
    )
    if check := fit.gold_check():
        decision += (
            f" With {counted(check['tasks'], 'known answer')} hidden as a test, we got "
            f"{check['accuracy']:.0%} of them right."
        )
    decision += (
        " The ranking is what these workers prefer. It cannot show a taste or a mistake that most share."
    )
    shown = items.head(ITEMS_DRAWN)
    caption = (
        f"{'Every item' if len(shown) == len(items) else f'The first {len(shown)} items'}{where}. The bars are ranges. "
        "An item that is 1 ahead of another wins about 73% of their votes, ties aside."
    )
    columns = {
        "item": ("Item", ""),
        "rank": ("Rank", ","),
        "rank_low": ("At best", ","),
        "rank_high": ("At worst", ","),
        "comparisons": ("Votes", ","),
    }
    asking = {
        "left": ("Item", ""),
        "right": ("Against", ""),
        "chance": ("Chance that it is better", ".0%"),
        "why": ("Why", ""),
    }
    blocks: list[Block] = [
        Text(
            "A score allows for each worker's reliability and her lean to one side, and for what is particular to a "
            "task. All are in `items.csv`, and `chances.csv` has the chance that one beats another."
        ),
        chart("Each item's score", caption, partial(_draw_items, shown), rows_height(list(shown["item"]))),
        table("Ranks", items, columns, most=10),
        table(
            "Pairs to ask next",
            fit.next_pairs,
            asking,
            "More are in `next_pairs.csv`. Swap their sides at random.",
            most=8,
        ),
    ]
    figure = Figure(
        shorten(first, 24),
        f"ranks first of {counted(len(items), 'item')}{where}",
        f"{sure} sure to be better than {shorten(second, 24)!r}",
    )
    step = "Use the ranking in `items.csv`. To settle close ranks, ask the pairs in `next_pairs.csv`."
    return Section("Ranking", decision, blocks, [figure], [step])


def _draw_items(items: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    intervals(axes, list(items["item"]), items["score"], items["score_low"], items["score_high"])
    axes.set_xlabel("Score")


@section.register
def _ticks(fit: TickFit) -> Section:
    belief = fit.settled[~fit.log.control]
    check = fit.gold_check()
    unsure = abs(belief - 0.5) < UNSURE - 0.5
    decision = (
        f"{counted(len(belief), 'task')} are labelled, with {(belief > 0.5).sum(axis=1).mean():.1f} of the "
        f"{belief.shape[1]} boxes ticked on average. {unsure.mean():.0%} of all boxes are under {UNSURE:.0%} sure."
    )
    if check:
        decision += (
            f" This is corrected by {counted(check['tasks'], 'known answer')}. With those hidden as a test, we got "
            f"{check['accuracy']:.1%} of their boxes right, with an F1 score of {check['f1']:.2f}."
        )
    else:
        decision += " This rests on the workers' agreement alone, which cannot show what they all miss."
    counts = {
        "ticked": (belief > 0.5) & ~unsure,
        "unsure, but ticked": (belief > 0.5) & unsure,
        "unsure, and not ticked": (belief <= 0.5) & unsure,
    }
    rows = pd.DataFrame({name: each.sum(axis=0) for name, each in counts.items()}, fit.log.options)
    rows = rows.loc[rows.sum(axis=1).nlargest(BOXES_DRAWN).index]
    blocks: list[Block] = [
        Text(
            "Workers miss boxes more often than they add them, so a tick counts for more than a blank. `labels.csv` "
            "has each box's probability, and a task's confidence is the chance that all its boxes are right."
        ),
        chart(
            "How sure the ticks are",
            f"Unsure is under {UNSURE:.0%} either way.",
            partial(_draw_boxes, rows),
            0.6 + rows_height(list(rows.index)),
        ),
        _review(fit, {"suggested": ("Likeliest ticks", ""), "confidence": ("Confidence", ".0%")}),
    ]
    figure = Figure(
        f"{len(belief):,}", "tasks are labelled", f"{unsure.mean():.0%} of their boxes are unsure"
    )
    return Section("Labels", decision, blocks, [figure], [f"Use the labels in `labels.csv`. {_MEND}"])


def _draw_boxes(rows: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(rows))
    starts = rows.cumsum(axis=1) - rows
    for name, colour in zip(rows, (BLUE, ORANGE, GREY), strict=True):
        axes.barh(places, rows[name], 0.7, starts[name], color=colour, label=name)
    name_rows(axes, list(rows.index))
    axes.set_xlabel("Tasks")
    legend(figure)

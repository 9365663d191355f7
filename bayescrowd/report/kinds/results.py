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
from bayescrowd.report.charts import BLUE, GREY, ORANGE, chart, wrapped
from bayescrowd.report.page import Block, Caution, Section, Text, table

TASKS_DRAWN = 80
ITEMS_DRAWN = 25
BOXES_DRAWN = 20
_CHECK = "For that, have an expert fill in the fit's `check.csv`, and give it as `--gold`."


def section(fit: KindFit) -> Section:
    made = _results(fit)
    cautions = [Caution(caveat.message) for caveat in fit.warnings]
    return Section(made.title, " ".join([made.decision, *map(str, fit.warnings)]), [*cautions, *made.blocks])


@singledispatch
def _results(fit: KindFit) -> Section:
    raise NotImplementedError


def _review(fit: KindFit, columns: dict[str, tuple[str, str]]) -> Block:
    caption = (
        "Fill in `gold` in `review.csv` to mend these. They are no random sample, so that does not "
        "replace the check."
    )
    shown = {"task": ("Task", ""), **columns, "votes": ("Votes", ",")}
    return table(
        "The least sure tasks", fit.review.replace({"suggested": {"": "(none)"}}), shown, caption, most=8
    )


@_results.register
def _scores(fit: RatingFit) -> Section:
    real = fit.labels[~fit.log.control]
    check = fit.gold_check()
    margin = Z90 * float(np.median(fit.belief[:, 1]))
    decision = f"{counted(len(real), 'task')} have a score, typically to within {float(f'{margin:.2g}'):g}."
    if check:
        rescaled = ", stretched to that scale," * (gold_scale(fit.log) != SAME)
        decision += (
            f" {counted(check['tasks'], 'gold task')}, taken as a random sample, put the scores on the truth's scale. "
            f"With their gold hidden, we were off by {check['rmse']:.2g} (root mean square) and the plain mean"
            f"{rescaled} by {check['mean_rmse']:.2g}; {check['coverage']:.0%} of the 90% intervals held the truth."
        )
    else:
        decision += (
            " That is about the crowd's consensus, and not about the truth: votes cannot show an error that the "
            f"workers share. {_CHECK}"
        )
    drawn = real.sort_values("score").iloc[np.unique(np.linspace(0, len(real) - 1, TASKS_DRAWN).astype(int))]
    plain = np.bincount(fit.log.task, fit.log.numbers[fit.log.label], len(fit.log.tasks)) / np.maximum(
        fit.log.task_votes, 1
    )
    plain[fit.log.task_votes == 0] = np.nan
    which = "Every task" if len(drawn) == len(real) else f"{len(drawn)} tasks across the range"
    blocks: list[Block] = [
        Text(
            "A score allows for each worker's bias, her use of the scale and her noise. All are in `labels.csv`."
        ),
        chart(
            "Scores",
            f"{which}, with 90% intervals.",
            partial(_draw_scores, drawn.assign(plain=plain[drawn.index]), not check),
        ),
        _review(fit, {"suggested": ("Score", ".3g"), "interval_width": ("Interval's width", ".2g")}),
    ]
    if check:
        caption = "Each dot is a gold task, scored without its gold. A right score lies on the dotted line."
        blocks.append(
            chart(
                "Scores against gold",
                caption,
                partial(_draw_gold, fit.validated[:2000, 0], fit.log.numbers[fit.sample.gold[:2000]]),
            )
        )
    return Section("Scores", decision, blocks)


def _draw_scores(rows: pd.DataFrame, with_means: bool, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(rows))
    axes.vlines(places, rows["score_low"], rows["score_high"], color=BLUE, alpha=0.45)
    axes.plot(places, rows["score"], "o", color=BLUE, ms=3.5, label="score")
    axes.set(xlabel="Tasks, from lowest to highest", ylabel="Score", xticks=[], ylim=axes.get_ylim())
    if with_means:
        axes.plot(places, rows["plain"], "x", color=ORANGE, ms=4, label="plain mean")
        figure.legend(loc="outside upper center", ncols=2)


def _draw_gold(scores: Any, gold: Any, figure: Any) -> None:
    axes = figure.subplots()
    axes.plot(scores, gold, "o", color=BLUE, ms=4, alpha=0.6)
    axes.axline((gold.mean(), gold.mean()), slope=1, color=GREY, ls=":")
    axes.set(xlabel="Score", ylabel="Gold")


@_results.register
def _ranking(fit: PairFit) -> Section:
    groups = int(fit.items["group"].max())
    items = fit.items[fit.items["group"] == 1]
    first, second = items["item"][:2]
    chance = fit.beats(first, second)
    where = " in the largest group" * (groups > 1)
    decision = (
        f"Of {counted(len(items), 'item')}{where}, {shorten(first, 40)!r} ranks first. The chance that it beats "
        f"{shorten(second, 40)!r}, which is next, is {'over 99%' if chance > 0.99 else f'{chance:.0%}'}."
    )
    if check := fit.gold_check():
        decision += (
            f" With their gold hidden, we got {check['accuracy']:.0%} of "
            f"{counted(check['tasks'], 'gold task')} right."
        )
    decision += (
        " The ranking is of what these workers prefer, which cannot show a taste or an error that they share."
    )
    shown = items.head(ITEMS_DRAWN)
    caption = (
        f"{'Every item' if len(shown) == len(items) else f'The first {len(shown)} items'}{where}, with 90% intervals. "
        "An item that is 1 ahead wins about 73% of the votes that are no ties."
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
        chart("Scores", caption, partial(_draw_items, shown), 1.0 + 0.26 * len(shown)),
        table("Ranks", items, columns, "With 90% intervals.", most=10),
        table(
            "Pairs to ask next",
            fit.next_pairs,
            asking,
            "More are in `next_pairs.csv`. Swap their sides at random.",
            most=8,
        ),
    ]
    return Section("Ranking", decision, blocks)


def _draw_items(items: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(items))
    axes.hlines(places, items["score_low"], items["score_high"], color=BLUE, lw=3, alpha=0.45)
    axes.plot(items["score"], places, "o", color=BLUE)
    axes.set_yticks(places, [shorten(name, 30) for name in items["item"]])
    axes.set(xlabel="Score (log odds)", ylim=(len(items) - 0.5, -0.5))


@_results.register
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
            f" {counted(check['tasks'], 'gold task')}, taken as a random sample, correct the probabilities. With their "
            f"gold hidden, we got {check['accuracy']:.1%} of their boxes right, with an F1 of {check['f1']:.2f}."
        )
    else:
        decision += f" That rests on the workers' agreement, which cannot show what they all miss. {_CHECK}"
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
            "Boxes",
            f"Unsure is under {UNSURE:.0%} either way.",
            partial(_draw_boxes, rows),
            1.3 + 0.33 * len(rows),
        ),
        _review(fit, {"suggested": ("Likeliest ticks", ""), "confidence": ("Confidence", ".0%")}),
    ]
    return Section("Labels", decision, blocks)


def _draw_boxes(rows: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(rows))
    starts = rows.cumsum(axis=1) - rows
    for name, colour in zip(rows, (BLUE, ORANGE, GREY), strict=True):
        axes.barh(places, rows[name], 0.7, starts[name], color=colour, label=name)
    axes.set_yticks(places, [wrapped(name, 30) for name in rows.index])
    axes.set(xlabel="Tasks", ylim=(len(rows) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=3)

"""How workers differ, beyond their skill."""

from functools import partial, singledispatch
from typing import Any

import pandas as pd

from bayescrowd.inference import Fitted, PairFit
from bayescrowd.inference.kinds.ratings import RatingFit
from bayescrowd.inference.kinds.ticks import TickFit
from bayescrowd.report.charts import BLUE, GREY, RED, chart
from bayescrowd.report.page import Block


@singledispatch
def described(fit: Fitted, workers: pd.DataFrame) -> tuple[str, list[Block]]:
    """What skill is, in words, and a chart of two traits."""
    raise NotImplementedError


@described.register
def _of_ratings(fit: RatingFit, workers: pd.DataFrame) -> tuple[str, list[Block]]:
    axes = "bias", "Bias: harsh to generous", "scale", "Use of the scale (usual: 1)"
    return "how closely her ratings follow the others'", _chart("Bias and use of the scale", workers, axes)


@described.register
def _of_pairs(fit: PairFit, workers: pd.DataFrame) -> tuple[str, list[Block]]:
    axes = "lean", "Lean: toward the right side, or the left", "reliability", "Reliability (usual: 1)"
    return "how much more often she names the winner than the loser", _chart(
        "Reliability and lean", workers, axes
    )


@described.register
def _of_ticks(fit: TickFit, workers: pd.DataFrame) -> tuple[str, list[Block]]:
    axes = "adds", "Share of false boxes ticked", "finds", "Share of true boxes ticked"
    words = "how much more often she ticks a true box than a false one"
    return words, _chart("Boxes found and boxes added", workers, axes)


def _chart(title: str, workers: pd.DataFrame, axes: tuple[str, str, str, str]) -> list[Block]:
    caption = "Each dot is a worker, and a larger one has more votes. Red is probably careless."
    return [chart(title, caption, partial(_draw, workers, *axes))]


def _draw(workers: pd.DataFrame, x: str, x_label: str, y: str, y_label: str, figure: Any) -> None:
    axes = figure.subplots()
    sizes = 8 + 70 * workers["votes"] / workers["votes"].max()
    axes.axvline(0, color=GREY, lw=0.8, ls=":")
    axes.scatter(
        workers[x],
        workers[y],
        sizes,
        [BLUE if each > 0.5 else RED for each in workers["careful"]],
        alpha=0.6,
        linewidths=0,
    )
    axes.set(xlabel=x_label, ylabel=y_label)

"""The report on a comparison of worker models."""

from functools import partial
from typing import Any

import pandas as pd

from bayescrowd.inference import Comparison, Fit
from bayescrowd.inference.checks.caveats import on_sampling
from bayescrowd.inference.checks.comparison import FOLDS, K_FOLD, LOO
from bayescrowd.messages.caveats import Caveat
from bayescrowd.report.charts import BLUE, ORANGE, chart
from bayescrowd.report.page import Block, Section, Text, table

_COLUMNS = {
    "model": ("Model", ""),
    "elpd": ("Score", ",.1f"),
    "behind": ("Behind the best", ",.1f"),
    "behind_error": ("Give or take", ",.1f"),
    "unreliable_tasks": ("Tasks that need refits", ".1%"),
}
_METHODS = {
    LOO: "The scores are by leave-one-out (LOO), worked out from one fit of each model.",
    K_FOLD: (
        f"The scores are by {FOLDS}-fold refits: each model was fitted again without each part of the tasks. The "
        "quicker leave-one-out (LOO) could not be trusted for every model here, and would flatter some."
    ),
}


def sections(comparison: Comparison) -> list[Section]:
    models = comparison.models
    best, *close = models["model"][models["behind"] <= 2 * models["behind_error"]]
    verdict = f"though `{'` and `'.join(close)}` cannot be told from it" if close else "by more than chance"
    blocks: list[Block] = [
        Text(
            "Each model is scored on how well it predicts the votes of a task that it has not seen. That says which "
            "describes the workers best. It does not say which labels are right: only gold can."
        ),
        Text(_METHODS[models["method"].iloc[0]]),
        table("Models", models, _COLUMNS),
    ]
    if len(comparison.predictions):
        caption = (
            "Bars are 90% intervals from logs that each model simulates. A model whose bar misses the orange line, "
            "the real log, leaves something out, most often that tasks differ in difficulty."
        )
        blocks.append(
            chart(
                "Would its votes look like the real ones?",
                caption,
                partial(_draw, comparison.predictions),
                comparison.predictions["statistic"].nunique() * (0.8 + 0.25 * len(models)),
            )
        )
    warnings = [f"For `{name}`: {words}" for name, fit in comparison.fits.items() for words in _sampling(fit)]
    return [
        Section(
            "Models", f"The `{best}` model predicts these votes best, {verdict}.", blocks, warnings=warnings
        )
    ]


def _sampling(fit: Fit) -> list[Caveat]:
    return list(on_sampling(fit.convergence)) if fit.convergence else []


def _draw(predictions: pd.DataFrame, figure: Any) -> None:
    groups = predictions.groupby("statistic", sort=False)
    for axes, (statistic, rows) in zip(
        figure.subplots(len(groups), squeeze=False)[:, 0], groups, strict=True
    ):
        axes.hlines(rows["model"], 100 * rows["predicted_low"], 100 * rows["predicted_high"], color=BLUE)
        axes.plot(100 * rows["predicted"], rows["model"], "o", color=BLUE)
        axes.axvline(100 * rows["observed"].iloc[0], color=ORANGE)
        axes.set_xlabel(f"{statistic.capitalize()} (%)")
        axes.margins(0.15)
        # A span of a few points at least, so that a trifling difference looks trifling.
        low, high = axes.get_xlim()
        axes.set_xlim(low - 2, high + 2)

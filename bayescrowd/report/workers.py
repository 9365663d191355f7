"""The report on a fit's workers."""

from functools import partial, singledispatch
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.inference import Fit, Fitted
from bayescrowd.messages.words import counted, listed, shorten
from bayescrowd.numerics.arrays import Floats
from bayescrowd.report.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SMALL, chart, legend
from bayescrowd.report.kinds import traits
from bayescrowd.report.page import Block, Figure, Section, Text, table
from bayescrowd.report.shares import MAX_CLASSES_DRAWN

TITLE = "Workers"
MAX_WORKERS_DRAWN = 80
MAX_CLASSES_SIDE_BY_SIDE = 5
_FLAGS = {
    "invite": ("clearly good", GREEN),
    "": ("no mark", BLUE),
    "guesses": ("probably guesses", ORANGE),
    "one answer": ("gives one answer", RED),
    "fails controls": ("fails controls", PURPLE),
    "declining": ("got worse", GREY),
    "copies": ("copies", "#000000"),
    "alike": ("answers like another", "#8c564b"),
}
_COLUMNS = {
    "worker": ("Worker", ""),
    "votes": ("Votes", ","),
    "accuracy": ("Accuracy", ".0%"),
    "skill": ("Skill", "z.2f"),
    "skill_low": ("At least", "z.2f"),
    "skill_high": ("At most", "z.2f"),
}


def section(fit: Fitted) -> Section:
    workers = fit.workers[~fit.whole.judge].sort_values("votes", ascending=False, kind="stable")
    poor = workers[fit.not_trying[workers.index]]
    invited = workers[workers["flag"] == "invite"].sort_values("skill_low", ascending=False)
    which = (
        "Every worker" if len(workers) <= MAX_WORKERS_DRAWN else f"The {MAX_WORKERS_DRAWN} busiest workers"
    )
    caption = (
        f"{which}, with {'an approximate' if fit.approximate else 'a'} range. Few votes make a long bar."
    )
    columns = {name: column for name, column in _COLUMNS.items() if name in workers}
    title, height, skill, more = _of_the_kind(fit, workers)
    blocks: list[Block] = [
        Text(f"{skill}: 0 for any way of guessing, 1 for perfect work. Every worker is in `workers.csv`."),
        chart(title, caption, partial(_draw_intervals, workers.head(MAX_WORKERS_DRAWN)), height),
        *(
            [table("Probably not trying", poor, columns | {"flag": ("Mark", "")}, most=10)]
            if len(poor)
            else []
        ),
        *_watched(workers),
        *_controls(fit, workers),
        *([table("Worth inviting again", invited, columns, most=10)] if len(invited) else []),
        *more,
    ]
    return Section(
        TITLE,
        _decision(workers, poor, invited, fit.beyond_chance) + _alerts(workers),
        blocks,
        [_figure(workers, poor, fit.beyond_chance)],
        roster_steps(fit.decisions[workers.index]),
    )


def roster_steps(decisions: Any) -> list[str]:
    orders = {"block": "block {}", "review": "look into {}", "invite": "invite {} again"}
    counts = {name: int((decisions == name).sum()) for name in orders}
    given = [orders[name].format(counted(count, "worker")) for name, count in counts.items() if count]
    if not given:
        return []
    return [f"{', '.join(given).capitalize()}. For the lists, run `bayescrowd roster . --out roster`."]


def _figure(workers: pd.DataFrame, poor: pd.DataFrame, beyond_chance: bool) -> Figure:
    if poor.empty and not beyond_chance:
        return Figure(
            f"{len(workers):,}", "workers have not shown that they agree", "they may all be guessing"
        )
    if poor.empty:
        return Figure("None", f"of the {counted(len(workers), 'worker')} is clearly guessing")
    votes = f"with {poor['votes'].sum() / workers['votes'].sum():.0%} of the votes"
    verb = "is" if len(poor) == 1 else "are"
    return Figure(f"{len(poor):,} of {len(workers):,}", f"workers {verb} probably not trying", votes)


class _Shown(NamedTuple):
    title: str
    height: float
    """Of the chart of intervals, like `title`."""
    skill: str
    """What it is, in words."""
    blocks: list[Block]


@singledispatch
def _of_the_kind(fit: Fitted, workers: pd.DataFrame) -> _Shown:
    words, blocks = traits.described(fit, workers.head(10 * MAX_WORKERS_DRAWN))
    return _Shown("Skill", 3.0, f"A worker's skill is {words}", blocks)


@_of_the_kind.register
def _of_classes(fit: Fit, workers: pd.DataFrame) -> _Shown:
    words = (
        "Accuracy is the share of tasks that a worker gets right. Where one class is common, always giving it "
        "is accurate too, so we judge by skill"
    )
    return _Shown("Accuracy and skill", 4.4, words, _confusion(fit, workers))


def _alerts(workers: pd.DataFrame) -> str:
    words = {
        "copies": "These give nearly the same answers as another account or a judge, so look into them",
        "alike": "These may be copies or experts, and filling in the first rows of `review.csv` would tell which",
        "declining": "These began well, but their latest answers look like guesses, so look into them",
    }
    named = {flag: workers["worker"][workers["flag"] == flag] for flag in words}
    return "".join(f" {words[flag]}: {listed(names, 4)}." for flag, names in named.items() if len(names))


def _watched(workers: pd.DataFrame) -> list[Block]:
    short = {name: _COLUMNS[name] for name in ("worker", "votes", "skill")}
    tables = {
        "copies": (
            "Copies",
            {"copies": ("Same answers as", "")},
            "They agree far more than their skill explains, so they count as one source and share one reward.",
        ),
        "alike": (
            "Copies, or experts",
            {"copies": ("Answers like", "")},
            "They often agree with each other against the rest. They count in full, and are paid in full.",
        ),
        "declining": (
            "Began well, then got worse",
            {"recent_skill": ("Lately", "z.2f")},
            "Their latest answers look like guesses. Their earlier work still earns its reward.",
        ),
    }
    return [
        table(title, rows, short | more, caption, most=10)
        for flag, (title, more, caption) in tables.items()
        if len(rows := workers[workers["flag"] == flag])
    ]


def _controls(fit: Fitted, workers: pd.DataFrame) -> list[Block]:
    controls = fit.verdicts.account.controls
    tried = controls.tried[workers.index]
    passed = controls.passed[workers.index]
    if not tried.any():
        return []
    rows = workers.assign(tried=tried, rate=passed / np.maximum(tried, 1))[tried > 0]
    caption = (
        f"Workers passed {passed.sum() / tried.sum():.0%} of their {tried.sum():,} control questions. Each dot is a "
        "worker. Failing them lowers pay, while passing them cannot make up for poor work on the real tasks."
    )
    return [
        chart("Control questions", caption, partial(_draw_controls, rows.head(10 * MAX_WORKERS_DRAWN)), 3.2)
    ]


def _draw_controls(workers: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    for flag, (words, colour) in _FLAGS.items():
        if len(rows := workers[workers["flag"] == flag]):
            axes.plot(rows["tried"], 100 * rows["rate"], "o", color=colour, ms=4, alpha=0.7, label=words)
    axes.set(xscale="log", xlabel="Control questions answered", ylabel="Passed (%)", ylim=(-3, 103))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    legend(figure)


def _decision(workers: pd.DataFrame, poor: pd.DataFrame, invited: pd.DataFrame, beyond_chance: bool) -> str:
    best = (
        f"{len(invited):,} of the {len(workers):,} workers {'is' if len(invited) == 1 else 'are'} clearly good."
        if len(invited)
        else "No worker has yet shown enough to be singled out as good."
    )
    if poor.empty:
        rest = "Nobody has clearly guessed throughout." if beyond_chance else "All of them may be guessing."
        return f"{best} {rest}"
    why = ", ".join(f"{count:,} marked `{flag}`" for flag, count in poor["flag"].value_counts().items())
    return f"{best} {len(poor):,} {'is' if len(poor) == 1 else 'are'} probably not trying: {why}."


def _draw_intervals(workers: pd.DataFrame, figure: Any) -> None:
    workers = workers.sort_values("skill", ascending=False, ignore_index=True)
    scales = {name: scale for name, scale in (("accuracy", 100), ("skill", 1)) if name in workers}
    panels = figure.subplots(len(scales), sharex=True, squeeze=False)[:, 0]
    top = panels[0]
    bottom = panels[-1]
    for flag, (words, colour) in _FLAGS.items():
        rows = workers[workers["flag"] == flag]
        for axes, (name, scale) in zip(panels, scales.items(), strict=True) if len(rows) else ():
            axes.vlines(
                rows.index, scale * rows[f"{name}_low"], scale * rows[f"{name}_high"], color=colour, alpha=0.5
            )
            axes.plot(
                rows.index, scale * rows[name], "o", color=colour, ms=4, label=words if axes is top else None
            )
    if top is not bottom:
        top.set(ylabel="Accuracy (%)", ylim=(0, 102))
    bottom.axhline(0, color="black", lw=0.6, ls=":")
    bottom.set(ylabel="Skill", xlabel="Workers, from most to least skilled", xticks=[])
    legend(figure)


def _confusion(fit: Fit, workers: pd.DataFrame) -> list[Block]:
    classes = fit.whole.classes
    if len(classes) > MAX_CLASSES_DRAWN:
        return []
    busy = workers.head(max(5, len(workers) // 4)).sort_values("skill")
    matrices = {
        "The whole crowd": np.average(
            fit.confusion, axis=0, weights=fit.whole.census.worker_votes * ~fit.whole.judge
        )
    }
    if len(busy) > 1 and len(classes) <= MAX_CLASSES_SIDE_BY_SIDE:
        for words, row in (("Best", busy.index[-1]), ("Worst", busy.index[0])):
            matrices[f"{words} of the busiest:\n{shorten(str(busy['worker'][row]), 16)}"] = fit.confusion[row]
    short = max(map(len, classes)) <= 10
    names = classes if short else tuple("ABCDEFGHIJKL"[: len(classes)])
    key = (
        ""
        if short
        else " " + "; ".join(f"{a}: {shorten(b, 120)}" for a, b in zip(names, classes, strict=True)) + "."
    )
    caption = (
        f"Each row is a true class, and shows the percentage that gets each answer. Dark cells off the diagonal "
        f"are classes that workers mix up.{key}"
    )
    height = 3.8 + 0.35 * len(classes) if len(matrices) > 1 else 2 + 0.24 * len(classes)
    return [chart("Which classes are confused", caption, partial(_draw_matrices, matrices, names), height)]


def _draw_matrices(matrices: dict[str, Floats], names: tuple[str, ...], figure: Any) -> None:
    crowd, *others = matrices
    panels = figure.subplot_mosaic([[crowd, crowd], others] if others else [[crowd]])
    slant = {"rotation": 35, "ha": "right"} if sum(map(len, names)) > 14 else {}
    for title, matrix in matrices.items():
        axes = panels[title]
        axes.pcolormesh(matrix, cmap="Blues", vmin=0, vmax=1)
        for (truth, label), chance in np.ndenumerate(matrix):
            colour = "white" if chance > 0.55 else "black"
            axes.text(
                label + 0.5,
                truth + 0.5,
                f"{100 * chance:.0f}",
                ha="center",
                va="center",
                color=colour,
                size=SMALL,
            )
        axes.set_xticks(np.arange(len(names)) + 0.5, names, fontsize=SMALL, **slant)
        axes.set_yticks(np.arange(len(names)) + 0.5, names, fontsize=SMALL)
        axes.set(title=title, ylim=(len(names), 0))
    panels[crowd].set(xlabel="Answer", ylabel="True class")
    for title in others[1:]:
        panels[title].set_yticks([])

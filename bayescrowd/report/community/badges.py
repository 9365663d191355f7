"""The report on badge designs."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.community import Badges
from bayescrowd.report.charts import BLUE, COLOURS, GREEN, GREY, ORANGE, SMALL, chart, legend, name_rows
from bayescrowd.report.page import Block, Figure, Section, Text, table

_NAMES = {
    "absolute": "an absolute standard",
    "fixed-number": "a fixed number",
    "fixed-share": "a fixed share",
}
_OUTCOME = {"entrants": ("Enter", ".1%"), "winners": ("Win", ".1%"), "effort": ("Effort", ".4g")}


def sections(result: Badges) -> list[Section]:
    return [_threshold(result), _designs(result), _robustness(result), _information(result)]


def _threshold(result: Badges) -> Section:
    best = result.best
    decision = (
        f"A threshold of {best.threshold:z.3f} in log output draws the most effort: {best.effort:.4g} a user. "
        f"Then {best.entrants:.1%} of users take part, and {best.winners:.1%} of users win."
    )
    blocks: list[Block] = [
        Text(
            "A user tries for the badge only if her chance of it is worth the effort. An easy badge draws many who "
            "barely try, and a hard one draws few. These are a model's answers for the abilities, costs and value "
            "that were given, and not measurements of a site."
        ),
        chart(
            "What each threshold draws",
            "The dotted line is the best.",
            partial(_draw_thresholds, result),
            4.2,
        ),
    ]
    figure = Figure(f"{best.threshold:z.3f}", "is the threshold that draws the most effort", "in log output")
    return Section("Best threshold", decision, blocks, [figure])


def _designs(result: Badges) -> Section:
    rules = (
        "A threshold of {:z.3f}",
        "A badge for the top {:.1%} of all users",
        "A badge for the top {:.1%} of entrants",
    )
    rows = list(zip(rules, result.designs.itertuples(), strict=True))
    decision = " ".join(f"{rule.format(row.setting)} {_draws(row)}." for rule, row in rows)
    columns = {"design": ("Design", ""), "threshold": ("Bar", "z.3f")} | _OUTCOME
    blocks: list[Block] = [
        Text(
            "If abilities are known, each design can be set to do just what another does. A setting that was not "
            "given is the one that matches the best threshold."
        ),
        table(
            "In equilibrium",
            result.designs,
            columns,
            "The bar is the output needed to win. The rest are over all users.",
        ),
    ]
    figures = [_figure(rule.format(row.setting).lower(), row) for rule, row in rows]
    return Section("Designs", decision, blocks, figures, warnings=[*map(str, result.warnings)])


def _figure(design: str, row: Any) -> Figure:
    if np.isnan(row.entrants):
        return Figure("No equilibrium", f"exists with {design}")
    return Figure(f"{row.entrants:.0%}", f"of users take part with {design}", f"mean effort {row.effort:.3g}")


def _draws(row: Any) -> str:
    if np.isnan(row.entrants):
        return "has no equilibrium, since the badge would be worth less than its entrants count on"
    return (
        f"draws {row.entrants:.1%} of users and effort {row.effort:.4g}" if row.entrants else "draws nobody"
    )


def _robustness(result: Badges) -> Section:
    (first, most), *others = result.worst_kept.items()
    rest = " and ".join(f"{kept:.0%} for {_NAMES[name]}" for name, kept in others)
    decision = (
        f"As they are set, {_NAMES[first]} holds up best if users are not as assumed. At worst it draws {most:.0%} "
        f"of the effort that was possible, against {rest}."
    )
    if most < 0.005:
        decision = "As they are set, each design draws next to no effort in some case that was tried."
    steps = [f"If you are unsure how able your users are, choose {_NAMES[first]}."] * (most >= 0.005)
    kept = result.robustness.pivot(index="truth", columns="design", values="kept")
    kept = kept.loc[result.robustness["truth"].unique()]
    caption = (
        "Effort as a share of what the best threshold for the true users would draw. Weaker and abler are by half "
        "a standard deviation, and much by a whole one. `robustness.csv` has entrants and winners too."
    )
    blocks = [chart("Effort kept", caption, partial(_draw_kept, kept), 5.2)]
    return Section("If abilities differ", decision, blocks, steps=steps)


def _information(result: Badges) -> Section:
    title = "Showing the number of winners"
    if not result.users.crowding:
        decision = (
            "It makes no difference, since the badge is taken to be worth the same however many win it. "
            "Give --crowding if it is worth less when it is common."
        )
        return Section(title, decision)
    effort = result.information.pivot(index="design", columns="count", values="effort")
    decision = " ".join(
        f"With {_NAMES[name]}, {_advice(row['shown'], row['hidden'])}." for name, row in effort.iterrows()
    )
    text = (
        f"Users think that everyone may be {result.doubt:g} standard deviations abler or weaker than assumed. "
        "Shown the number of winners, they know what the badge is worth. Otherwise they act on its expected worth."
    )
    columns = {"design": ("Design", ""), "count": ("Number", "")} | _OUTCOME
    return Section(title, decision, [Text(text), table("Mean outcomes", result.information, columns)])


def _advice(shown: float, hidden: float) -> str:
    if np.isnan(shown + hidden):
        return "there is not always an equilibrium to compare"
    if abs(shown - hidden) <= 1e-3 * max(shown, hidden):
        return "it makes no difference"
    more = f"{max(shown, hidden) / min(shown, hidden) - 1:.1%} more" if min(shown, hidden) else "all the"
    return f"{'showing' if shown > hidden else 'hiding'} it draws {more} effort"


def _draw_thresholds(result: Badges, figure: Any) -> None:
    curve = result.thresholds
    curve = curve[curve["effort"] > 0.02 * result.best.effort]
    effort, shares = figure.subplots(2, sharex=True)
    effort.plot(curve["threshold"], curve["effort"], color=BLUE)
    effort.set(ylabel="Effort a user", ylim=(0, None))
    shares.plot(curve["threshold"], 100 * curve["entrants"], color=ORANGE, label="Take part")
    shares.plot(curve["threshold"], 100 * curve["winners"], "--", color=GREEN, label="Win")
    shares.set(xlabel="Threshold, in log output", ylabel="% of users", ylim=(0, None))
    shares.legend()
    for axes in effort, shares:
        axes.axvline(result.best.threshold, color=GREY, ls=":")


def _draw_kept(kept: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(kept))
    for place, name in enumerate(kept):
        label = _NAMES[name].split(" ", 1)[1].capitalize()
        bars = axes.barh(
            places + 0.27 * (place - 1), 100 * kept[name], 0.25, color=COLOURS[place], label=label
        )
        axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=SMALL)
    name_rows(axes, [name.capitalize() for name in kept.index])
    axes.set(xlabel="% of the possible effort", xlim=(0, 115))
    legend(figure)

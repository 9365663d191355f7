"""The report on what contributors post under a ranking rule."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.community import Bandit, Equilibrium
from bayescrowd.report.charts import BLUE, COLOURS, GREY, chart, legend
from bayescrowd.report.page import Block, Figure, Section, Text, table

_NAMES = {"ucb": "UCB", "ucb-mod": "UCB-MOD", "1-fail": "1-FAIL", "thompson": "Thompson sampling"}
_MARKERS = "s^vD<>P*"


def sections(result: Bandit) -> list[Section]:
    check = [_check(result)]
    rest = [_posts(result), _viewers(result)]
    if result.equilibrium.converged:
        return rest + check
    # A near miss has no figure that deserves a headline.
    return check + [replace(section, figures=()) for section in rest]


def _posts(result: Bandit) -> Section:
    game = result.game
    found = result.equilibrium
    opening = (
        f"Under {_NAMES[game.rule.mechanism]}"
        if found.converged
        else "At the nearest miss, which is no equilibrium"
    )
    decision = f"{opening}, nobody posts: no quality earns back its cost."
    if found.participation:
        shares = found.distribution
        errors = found.distribution_error
        common = np.sort(np.argsort(-shares)[:4])
        choices = " and ".join(
            f"{_percent(shares[place], errors[place])} choose quality {game.grid[place]:g}"
            for place in common
            if shares[place]
        )
        decision = (
            f"{opening}, {_percent(found.participation, found.participation_error)} of the "
            f"{game.contributors:,} possible contributors post. Of those, {choices}."
        )
    columns = {"kind": ("Kind", "d")} if len(game.costs) > 1 else {}
    columns |= {"quality": ("Quality", "g"), "chance": ("Chosen", ".1%"), "views": ("Views", ",.2f")}
    columns |= {"cost": ("Cost", ",.2f"), "payoff": ("Payoff", "z,.2f")}
    blocks: list[Block] = [
        Text(
            "Contributors post to be seen, and better posts cost them more. Quality is the chance that a viewer votes "
            "a post up. In equilibrium nobody could do better by a change of her own. These are a model's answers for "
            "the costs that were given, and not measurements of a site."
        ),
        chart("What contributors choose", "", partial(_draw_choices, found), 2.8),
        chart(
            "What each quality earns and costs",
            "Contributors choose the qualities whose views most exceed their cost, and stay out if none covers it.",
            partial(_draw_views, found),
        ),
        table("Each choice", result.strategy.dropna(), columns, "`strategy.csv` has them all.", most=24),
    ]
    share = _percent(found.participation, found.participation_error) if found.participation else "None"
    posting = Figure(share, f"of the {game.contributors:,} possible contributors post")
    return Section("Contributors", decision, blocks, [posting])


def _viewers(result: Bandit) -> Section:
    game = result.game
    found = result.equilibrium
    top = game.grid[-1]
    quality = f"{top - found.regret / (game.rule.viewers * game.rule.slots):z.3f}"
    lost = f"{found.regret / game.rule.viewers:.3f}"
    error = f" ± {_figure(found.regret_error)}" if found.regret_error >= 5e-3 else ""
    decision = (
        f"{'What' if found.converged else 'At the nearest miss, what'} viewers are shown has a mean quality of "
        f"{quality}, where {top:g} is possible. The regret is {_figure(found.regret)}{error} "
        f"upvotes lost over {game.rule.viewers:,} viewers, or {lost} a viewer."
    )
    figures = [
        Figure(quality, f"is the mean quality that viewers see, where {top:g} is possible"),
        Figure(lost, "upvotes are lost for each viewer, which is the regret"),
    ]
    return Section("Viewers", decision, figures=figures)


def _check(result: Bandit) -> Section:
    found = result.equilibrium
    others = result.equilibria[1:]
    gap = f"{_figure(found.gap)} ± {_figure(found.gap_error)}" if found.samples else _figure(found.gap)
    gain = f"a contributor could gain {gap} views by changing her choice"
    basis = f"checked on {found.samples:,} fresh simulations" if found.samples else "computed exactly"
    method = Text(
        "The search starts from four strategies far apart, and may miss other equilibria. It has converged if no "
        f"switch from one choice to another gains more than {100 * found.tolerance:g}% of the views at stake, even "
        "after allowing two standard errors. Each ± is one standard error."
    )
    if not found.converged:
        cure = "More --samples may settle it." if found.samples else "Giving --samples tries another search."
        decision = (
            f"The search did not converge, so the figures below are not an equilibrium. The gap: {gain}. Some choice "
            f"may be out of balance by {found.imbalance():.1%} of the views at stake. {cure}"
        )
        return Section("No equilibrium found", decision, [method], warnings=[*map(str, result.warnings)])
    decision = f"The search converged. The gap, {basis}: {gain}."
    if not others:
        return Section("Equilibrium", decision, [method])
    columns = {
        "participation": ("Post", ".1%"),
        "regret_per_viewer": ("Regret a viewer", ".3f"),
        "gap": ("Gap", ".2g"),
    }
    every = pd.DataFrame([each.summary() for each in result.equilibria])
    return Section(
        "Equilibrium",
        decision,
        [method, table("All that were found", every, columns)],
        warnings=[*map(str, result.warnings)],
    )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 4):.3g}"


def _percent(share: float, error: float) -> str:
    text = f"{share:.1%}" if share >= 0.001 else f"{share:.4%}"
    return f"{text} ± {error:.1%}" if error >= 5e-4 else text


def _draw_choices(found: Equilibrium, figure: Any) -> None:
    axes = figure.subplots()
    game = found.game
    places = np.arange(len(game.grid) + 1)
    below = np.zeros(len(game.grid) + 1)
    for kind, (share, row) in enumerate(zip(game.shares, found.strategy, strict=True)):
        colour = BLUE if len(game.costs) == 1 else COLOURS[(kind + 1) % len(COLOURS)]
        axes.bar(places, 100 * share * row, 0.6, bottom=below, color=colour, label=f"Kind {kind + 1}")
        below = below + 100 * share * row
    axes.set_xticks(
        places, ["Stay out", *(f"{quality:g}" for quality in game.grid)], rotation=90 * (len(places) > 8)
    )
    axes.set(xlabel="Quality", ylabel="% of contributors", ylim=(0, 1.05 * below.max()))
    if len(game.costs) > 1:
        legend(figure)


def _draw_views(found: Equilibrium, figure: Any) -> None:
    axes = figure.subplots()
    game = found.game
    axes.plot(game.grid, found.views, "o-", color=BLUE, label="Views")
    for kind, prices in enumerate(game.prices):
        label = f"Cost to kind {kind + 1}"
        colour = COLOURS[(kind + 1) % len(COLOURS)]
        if len(game.costs) == 1:
            label = "Cost"
            colour = GREY
        axes.plot(game.grid, prices[1:], "--", marker=_MARKERS[kind], mfc="none", color=colour, label=label)
    axes.set(xlabel="Quality", ylabel="Views", ylim=(0, None))
    legend(figure)

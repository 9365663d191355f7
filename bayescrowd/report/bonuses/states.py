"""The report on a fitted worker-state model."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.bonuses import BonusFit, StateModel
from bayescrowd.report.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, chart, legend
from bayescrowd.report.page import Block, Figure, Section, Table, Text, table


def sections(fitted: BonusFit) -> list[Section]:
    blocks: list[Block] = [
        Text(_states_in_words(fitted)),
        Text(" ".join([f"This was learned from {fitted.sequences}.", *fitted.notes])),
        *state_blocks(fitted.model),
        _selection(fitted),
    ]
    step = (
        "To plan the offers, run "
        f"`bayescrowd bonus plan . --tasks {fitted.session} --value-high VALUE --cost BONUS --out plan`."
    )
    return [
        Section(
            "What a bonus does",
            _effect_in_words(fitted),
            blocks,
            [] if fitted.obstacle else _figures(fitted),
            [] if fitted.obstacle else [step],
            [each.message for each in fitted.warnings if each.code != "offers-never-varied"],
        )
    ]


def _best_offer(fitted: BonusFit) -> tuple[int, str]:
    best = fitted.effects["rise"][1:].idxmax()
    name = offer_names(fitted.model)[best]
    return best, "a bonus" if name == "bonus" else f"an {name}"


def _figures(fitted: BonusFit) -> list[Figure]:
    best, offer = _best_offer(fitted)
    effects = fitted.effects
    usual = "at the lowest offer" if fitted.model.levels[0] else "without a bonus"
    ways = {"": f"with {offer} on that task", "steady_": f"with {offer} on all {fitted.session} tasks"}
    return [
        Figure(f"{effects['high_quality'][0]:.0%}", f"of tasks are done well {usual}"),
        *(
            Figure(
                f"{100 * effects[f'{prefix}rise'][best]:+.0f} points",
                f"is the change {way}",
                _ends(effects, best, prefix),
            )
            for prefix, way in ways.items()
        ),
    ]


def _ends(effects: pd.DataFrame, bonus: int, prefix: str) -> str:
    return " to ".join(f"{100 * effects[f'{prefix}rise_{end}'][bonus]:+.0f}" for end in ("low", "high"))


def offer_names(model: StateModel) -> list[str]:
    if len(model.levels) == 1:
        return ["any task"]
    if len(model.levels) == 2 and model.levels[0] == 0:
        return ["no bonus", "bonus"]
    return [f"offer of {level:g}" for level in model.levels]


def offer_colours(model: StateModel) -> list[str]:
    return [GREY, ORANGE, BLUE, GREEN, PURPLE, RED, "#000000", "#8c564b"][: len(model.levels)]


def _states_in_words(fitted: BonusFit) -> str:
    model = fitted.model
    quality = model.estimate.high_quality[0]
    lowest = " at the lowest offer" if model.levels[0] else " without a bonus"
    usual = lowest if len(model.levels) > 1 else ""
    if model.states == 1:
        return (
            f"The data show no separate states of good and poor work: about {quality[0]:.0%} of the work is "
            f"good{usual}."
        )
    if not fitted.selection.set_index("states")["improves"][model.states]:
        return "The pilot does not show whether workers differ, so the model allows for two states."
    rows = fitted.states.iloc[:: len(model.levels)]
    best, worst = (
        f"{row.high_quality_low:.0%} to {row.high_quality_high:.0%}"
        for row in rows.iloc[[quality.argmax(), quality.argmin()]].itertuples()
    )
    return (
        f"Workers go through spells of better and worse work, which we call states. There are about {model.states}. "
        f"In the best, {best} of the work is good{usual}, and in the worst {worst}."
    )


def _effect_in_words(fitted: BonusFit) -> str:
    if fitted.model.confounding:
        return f"{fitted.obstacle} A schedule needs a pilot with random offers, or `--assume-randomised`."
    if fitted.obstacle:
        return fitted.obstacle
    best, offer = _best_offer(fitted)
    return (
        f"{offer.capitalize()} on one task {_change(fitted.effects, best, '')}. "
        f"Kept up for {fitted.session} tasks, it {_change(fitted.effects, best, 'steady_')}."
    )


def _change(effects: pd.DataFrame, bonus: int, prefix: str) -> str:
    low = effects[f"{prefix}rise_low"][bonus]
    high = effects[f"{prefix}rise_high"][bonus]
    spread = f"{_ends(effects, bonus, prefix)} points"
    quality = effects[f"{prefix}high_quality"]
    if low <= 0 <= high:
        return f"makes no clear difference ({spread})"
    verb = "raises" if low > 0 else "lowers"
    return f"{verb} the chance of good work from {quality[0]:.0%} to {quality[bonus]:.0%} ({spread})"


def state_blocks(model: StateModel) -> list[Block]:
    """The states as a chart, and how workers move between them."""
    ranges = "" if model.draws is None else " The lines are ranges."
    picture = chart(
        "The states",
        f"A worker's state is hidden, and shows only in her work. State 1 is the best.{ranges}",
        lambda figure: _draw_states(figure.subplots(), model),
        height=1.3 + model.states * (0.25 + 0.2 * len(model.levels)),
    )
    return [picture, _moves(model)] if model.states > 1 else [picture]


def _draw_states(axes: Any, model: StateModel) -> None:
    rows = model.table()
    count = len(model.levels)
    for bonus, (name, colour) in enumerate(zip(offer_names(model), offer_colours(model), strict=True)):
        part = rows.iloc[bonus::count]
        place = np.arange(model.states) + (bonus - (count - 1) / 2) * 0.75 / count
        axes.barh(place, part["high_quality"], 0.7 / count, color=colour, label=name)
        if model.draws is not None:
            axes.hlines(place, part["high_quality_low"], part["high_quality_high"], color="#1d2329")
    names = [f"State {row.state}\n{row.initial:.0%} start here" for row in rows.iloc[::count].itertuples()]
    axes.set_yticks(range(model.states), names)
    axes.set(xlim=(0, 1), xlabel="Chance of good work")
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.invert_yaxis()
    if count > 1:
        legend(axes.figure)


def _moves(model: StateModel) -> Table:
    rows = model.table().assign(offer=offer_names(model) * model.states)
    columns = {"state": ("From state", "d"), "offer": ("With", "")}
    columns |= {f"to_{state}": (f"To {state}", ".1%") for state in range(1, model.states + 1)}
    return table("How workers move", rows, columns, "The chance of each move, on one task.", most=len(rows))


def _selection(fitted: BonusFit) -> Table:
    rows = fitted.selection.assign(used=pd.Series(np.where(fitted.selection["chosen"], "yes", "")))
    columns = {"states": ("States", "d"), "used": ("Used", ""), "held_out": ("Score", ".4f")}
    if len(fitted.model.levels) > 1:
        columns["held_out_no_effect"] = "Score if offers do nothing", ".4f"
        columns["difference_error"] = "Standard error of the difference", ".4f"
    caption = (
        "How well each model predicts workers that it has not seen, as log-likelihood per answer. "
        "Nearer to zero is better, but a further state is used only if it gains clearly more than luck could."
    )
    return table("For specialists: how many states", rows, columns, caption)

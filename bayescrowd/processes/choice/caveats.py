"""Reasons to doubt a forecast. A `row` is one of a choice's scores."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted
from bayescrowd.numerics.probability import Z90
from bayescrowd.processes.choice.costs import Costs
from bayescrowd.processes.choice.request import Basis, Goal

# A process that takes less than this share of its votes from simulation counts as within the log.
WITHIN_LOG = 0.05


def on_goal(goal: Goal, row: pd.Series, scores: pd.DataFrame, basis: Basis) -> Iterator[Caveat]:
    if (target := goal.accuracy) is None or row.accuracy_low >= target:
        return
    asked = f"{100 * target:g}%"
    if row.accuracy < target:
        yield Caveat(
            "accuracy-out-of-reach",
            f"No process is expected to reach {asked}: the most accurate gives {row.accuracy:.1%} "
            f"({row.accuracy_low:.1%} to {row.accuracy_high:.1%}). {_limit(target, goal, basis)}",
        )
        return
    surer = scores[scores.accuracy_low >= target].nsmallest(1, "cost")
    remedy = "No process is sure to reach it; more gold or a larger pilot narrows the intervals."
    if len(surer) and row.cost:
        remedy = (
            f"The cheapest process whose whole interval reaches it costs {surer.cost.iloc[0] / row.cost - 1:.0%} "
            f"more: give {option('accuracy', float(np.floor(1000 * surer.accuracy.iloc[0]) / 1000))} for that."
        )
    yield Caveat(
        "accuracy-in-doubt",
        f"The batch may miss {asked}, as the interval starts at {row.accuracy_low:.1%}. {remedy}",
    )


def _limit(target: float, goal: Goal, basis: Basis) -> str:
    expert = f"An expert for the unsure tasks ({option('expert_cost')}) can go further."
    if basis.ceiling is None:
        return f"The limit is the errors that the judges share. {expert}"
    if basis.ceiling < target:
        source = (
            ""
            if basis.gold
            else " Without gold that share is the model's estimate, and a check would measure it."
        )
        return (
            f"The limit is the tasks on which most workers are wrong, about {1 - basis.ceiling:.1%}, which no "
            f"number of votes mends.{source} {expert}"
        )
    rounds = f", in {counted(goal.rounds, 'round')}" if goal.rounds else ""
    return f"The limit is the most votes that a candidate buys{rounds}: workers split on too many tasks. {expert}"


def on_forecast(row: pd.Series, subject: str, basis: Basis) -> Iterator[Caveat]:
    if not basis.gold:
        yield Caveat(
            "accuracy-without-gold",
            "No task has gold that was drawn at random, so every accuracy here is the model's estimate. Votes cannot "
            "show a mistake that most workers share, so the intervals allow for a usual share of those. "
            f"Filling in check.csv and giving it as {option('gold')} would measure it.",
        )
    elif basis.gold < basis.tasks and abs(row.residual) > Z90 * row.residual_sd:
        yield Caveat(
            "forecast-misses-gold",
            f"On the replayed tasks with gold, {subject} is {row.on_gold:.1%} right, where "
            f"the model expected {row.on_gold - row.residual:.1%}: the other tasks may differ as much.",
        )
    if row.simulated >= WITHIN_LOG:
        yield Caveat(
            "simulated-votes",
            f"Of the votes that {subject} buys, {row.simulated:.0%} go past those that the log holds. "
            "They were simulated from a model of the crowd, and the intervals carry its doubt.",
        )


def on_prices(costs: Costs) -> Iterator[Caveat]:
    if costs.judges and not any(costs.judges.values()):
        yield Caveat(
            "judges-free",
            f"Judges' votes are counted as free. To price them, give `process choose` {option('judge_cost')}.",
        )

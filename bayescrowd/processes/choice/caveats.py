"""Reasons to doubt a forecast. A `row` is one of a choice's scores."""

from collections.abc import Iterator
from math import floor

import pandas as pd

from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted
from bayescrowd.numerics.probability import Z90
from bayescrowd.processes.choice.costs import Costs
from bayescrowd.processes.choice.request import Basis, Goal

# A process that takes less than this share of its votes from simulation counts as within the log.
WITHIN_LOG = 0.05


def percent(share: float) -> str:
    """Near 100%, a tenth of a point is a good part of the errors."""
    return f"{share:.0%}" if share < 0.945 else f"{share:.1%}"


def as_target(accuracy: float) -> float:
    """A round one that this accuracy reaches."""
    return min(floor(1000 * accuracy), 999) / 1000


def needs_check(goal: Goal, row: pd.Series, basis: Basis) -> bool:
    """Whether there is no check, or one too small to rule out an accuracy that the forecast falls short of."""
    undecided = row.accuracy < (goal.accuracy or 0) <= row.accuracy_high
    return not basis.gold or bool(undecided and basis.gold < basis.tasks)


def on_goal(goal: Goal, row: pd.Series, useful: pd.DataFrame, basis: Basis, costs: Costs) -> Iterator[Caveat]:
    """`useful` has the scores of the processes that are worth buying, whatever the budget."""
    if (target := goal.accuracy) is None or row.accuracy_low >= target:
        return
    asked = f"{100 * target:g}%"
    reaching = useful[useful.accuracy >= target]
    if row.accuracy >= target:
        yield Caveat(
            "accuracy-in-doubt",
            f"The batch may miss {asked}: as few as {as_target(row.accuracy_low):.1%} of its labels may be right."
            + _surer(row, useful[useful.accuracy_low >= target], basis),
        )
    elif goal.budget is not None and len(reaching):
        needed = costs.text((goal.tasks or 0) * reaching.cost_high.min())
        yield Caveat(
            "accuracy-over-budget", f"The budget is too small for {asked}. That takes about {needed}."
        )
    elif not needs_check(goal, row, basis):
        yield Caveat(
            "accuracy-out-of-reach",
            f"Votes will not reach {asked}: they stop helping at {as_target(useful.accuracy.max()):.1%}. "
            + _limit(target, goal, basis),
        )
    else:
        yield Caveat(
            "accuracy-out-of-reach",
            f"It takes a {'larger ' * bool(basis.gold)}check to show whether {asked} is within reach.",
        )


def _surer(row: pd.Series, sure: pd.DataFrame, basis: Basis) -> str:
    if sure.empty or not row.cost:
        return " Checking more tasks would narrow that." if 0 < basis.gold < basis.tasks else ""
    cheapest = sure.loc[sure.cost.idxmin()]
    return (
        f" To be safe, give {option('accuracy', as_target(cheapest.accuracy))}, which costs "
        f"{cheapest.cost / row.cost - 1:.0%} more."
    )


def _limit(target: float, goal: Goal, basis: Basis) -> str:
    if basis.ceiling is None:
        return "The judges make the same mistakes."
    if basis.ceiling < target:
        return f"On about {1 - basis.ceiling:.1%} of the tasks, most workers are wrong."
    rounds = f" in {counted(goal.rounds, 'round')}" if goal.rounds else ""
    return f"Workers disagree on too many tasks to settle them{rounds}."


def on_forecast(row: pd.Series, basis: Basis) -> Iterator[Caveat]:
    if not basis.gold:
        yield Caveat(
            "accuracy-without-gold",
            "The next batch's accuracy is only an estimate until you fill in `check.csv`: votes cannot show a "
            "mistake that most workers share.",
        )
    elif basis.gold < basis.tasks and abs(row.residual) > Z90 * row.residual_sd:
        yield Caveat(
            "forecast-misses-gold",
            f"The next batch's accuracy may be off: on the checked tasks the process got {row.on_gold:.1%} right, "
            f"where {row.on_gold - row.residual:.1%} was expected. Check more tasks.",
        )
    if row.simulated >= WITHIN_LOG:
        yield Caveat(
            "simulated-votes",
            f"The forecast is less certain than it looks: {row.simulated:.0%} of the votes behind it are simulated, "
            "because this log has too few for some tasks. Check a sample of the next batch too.",
        )


def on_prices(costs: Costs) -> Iterator[Caveat]:
    if costs.judges and not any(costs.judges.values()):
        yield Caveat(
            "judges-free",
            f"Judges' votes are counted as free. To price them, give `process choose` {option('judge_cost')}.",
        )

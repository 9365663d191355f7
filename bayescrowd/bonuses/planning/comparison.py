"""Policies side by side, as the rows of policies.csv."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd import jobs
from bayescrowd.bonuses.planning.evaluation import Totals, evaluate, evaluate_random
from bayescrowd.bonuses.planning.schedule import Schedule
from bayescrowd.bonuses.planning.stakes import Stakes
from bayescrowd.bonuses.states.habituation import exposure
from bayescrowd.bonuses.states.model import Parameters, StateModel
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import interval


class Appraisal(NamedTuple):
    honest: Totals
    gamed: Totals
    habit_cost: Floats
    """What habituation has taken off their utility."""


def is_fixed(policy: str) -> bool:
    return policy == "none" or policy.startswith("always")


def judged(
    schedules: Mapping[str, Schedule], model: StateModel, draws: Parameters, stakes: Stakes, tasks: int
) -> dict[str, Appraisal]:
    """What each schedule, and `random`, brings under each draw. Every figure of a plan comes from here."""
    policies = {**schedules, "random": None}
    found = jobs.run(partial(_judge, model, draws, stakes, tasks), policies.values(), "Comparing policies")
    return dict(zip(policies, found, strict=True))


def _judge(
    model: StateModel, draws: Parameters, stakes: Stakes, tasks: int, schedule: Schedule | None
) -> Appraisal:
    if schedule is None:
        honest = gamed = evaluate_random(draws, stakes, tasks)
    else:
        honest = evaluate(schedule, draws, stakes)
        gamed = evaluate(schedule, draws, stakes, gaming=True)
    lost = np.outer(model.falls(len(draws.initial)), exposure(schedule, model, tasks))
    allowed = honest.less(lost, stakes)
    return Appraisal(allowed, gamed.less(lost, stakes), honest.utility - allowed.utility)


def compared(outcomes: Mapping[str, Appraisal], stakes: Stakes) -> pd.DataFrame:
    """A row for each policy, best first. Gains are over the best fixed policy."""
    margin = 1e-9 * stakes.scale
    fixed = max((both.honest.utility for name, both in outcomes.items() if is_fixed(name)), key=np.mean)
    none = outcomes["none"].honest.utility + margin
    rows = [{"policy": name, **_row(both, fixed, none)} for name, both in outcomes.items()]

    def rank(row: dict[str, Any]) -> tuple[int, bool, bool]:
        # Among equals the plainest policy comes first, except that `optimal` precedes the heuristics.
        return -round(row["utility"] / margin), not is_fixed(row["policy"]), row["policy"] != "optimal"

    return pd.DataFrame(sorted(rows, key=rank))


def _row(outcomes: Appraisal, fixed: Floats, none: Floats) -> dict[str, float]:
    honest, gamed, _ = outcomes
    measures = {**honest._asdict(), "gain": honest.utility - fixed}
    gaming = {"gaming_gain": gamed.bonus_cost - honest.bonus_cost, "gamed_utility": gamed.utility}
    row = {name: float(values.mean()) for name, values in (measures | gaming).items()}
    if len(fixed) > 1:
        row["beats_none"] = float((honest.utility > none).mean())
        for name, values in measures.items():
            row[f"{name}_low"], row[f"{name}_high"] = interval(values)
    return row

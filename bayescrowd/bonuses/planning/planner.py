"""From a model and the requester's stakes to a comparison of policies, and the schedule to follow."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import money, progress
from bayescrowd.bonuses import design
from bayescrowd.bonuses.planning import exact, heuristics, pointbased
from bayescrowd.bonuses.planning.ceiling import upper_bounds
from bayescrowd.bonuses.planning.comparison import compared, is_fixed, judged
from bayescrowd.bonuses.planning.schedule import Schedule, constant
from bayescrowd.bonuses.planning.stakes import Amounts, Stakes, stakes
from bayescrowd.bonuses.states.fitting import BonusFit
from bayescrowd.bonuses.states.habituation import HABITUATED
from bayescrowd.bonuses.states.model import Parameters, StateModel, load_model
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.messages.caveats import Caveat, caveats
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Floats

MAX_TASKS = 200
# A schedule offers bonuses only if the chance that it beats offering none is at least this.
MIN_CHANCE_OF_GAIN = 0.8
_PLANNING_DRAWS = 80
_JUDGING_DRAWS = 400
_BOUNDING_DRAWS = 50
_MAX_BRANCHES = 1024
_HABITUATED = Caveat("lost-to-habituation", f"Offer no bonus. {HABITUATED} That would cost most of the gain.")


@dataclass(frozen=True, eq=False, repr=False)
class BonusPlan(Result):
    """Bonus policies compared, and the one to follow. Every figure is for one worker's session.

    Attributes
    ----------
    model, stakes, tasks
        What it was planned for.
    policy : str or None
        The policy to follow, or None if the data cannot support any.
    schedule : Schedule or None
        That policy's schedule. `schedules` has every policy's, by name.
    verdict : Caveat or None
        Why there is no schedule, or why it is "no bonus". `reason` is its text.
    policies : pandas.DataFrame
        Best first: `policy`, `utility`, `bonuses_paid`, `high_quality`, `bonus_cost`, `gain` over the best
        fixed policy, `gaming_gain` and `gamed_utility`. With a posterior, also 90% intervals (`_low`, `_high`)
        and the chance `beats_none`.
    shortfall : float
        No policy can earn more than this above `optimal`, even knowing the true model.
    habit_cost : float
        What habituation has taken off the policy's lead over no bonus. Every figure allows for it.
    warnings : tuple of Caveat
        The verdict, and reasons to doubt the plan.

    Examples
    --------
    >>> plan = bc.bonuses.plan("models/reference_workers.json", tasks=9, value_high=0.15, cost=0.05)
    >>> round(plan.row("optimal")["utility"], 2), round(plan.row("none")["utility"], 2)
    (0.79, 0.64)
    """

    model: StateModel
    stakes: Stakes
    tasks: int
    policy: str | None = None
    verdict: Caveat | None = None
    policies: pd.DataFrame = field(default_factory=pd.DataFrame)
    schedules: Mapping[str, Schedule] = field(default_factory=dict)
    shortfall: float = 0.0
    habit_cost: float = 0.0

    def __repr__(self) -> str:
        return f"a plan to follow {self.policy!r} for {self.tasks} tasks" if self.policy else self.reason

    @property
    def schedule(self) -> Schedule | None:
        return self.schedules[self.policy] if self.policy else None

    @property
    def reason(self) -> str:
        """Why there is no schedule, or why it is "no bonus"; or else ""."""
        return str(self.verdict or "")

    @property
    def warnings(self) -> tuple[Caveat, ...]:
        row = self.row(self.policy) if self.policy else {}
        model = self.model
        found = {
            "assumed-random": row
            and model.confounding
            and f"{model.confounding} As you asked, the plan takes them to be random.",
            "habituation": self.habit_cost and f"{HABITUATED} Every figure here allows for that.",
            "gain-uncertain": row.get("gain_low", 0) < 0 < row.get("gain", 0)
            and "The schedule probably gains, but it could lose a little. A larger pilot would settle it.",
            "gameable": row.get("gaming_gain", 0) >= 1e-6 * self.stakes.scale
            and "A worker who knew the schedule could fail on purpose to attract bonuses, so keep it private.",
        }
        return (*filter(None, [self.verdict]), *caveats(found))

    @property
    def best_fixed(self) -> str:
        """The best policy that makes one offer throughout."""
        return next(str(name) for name in self.policies["policy"] if is_fixed(name))

    def row(self, policy: str) -> dict[str, Any]:
        """Give one row of `policies`.

        Parameters
        ----------
        policy
            Its name.

        Returns
        -------
        dict
            Each figure, by its column.

        Examples
        --------
        >>> plan = bc.bonuses.plan("models/reference_workers.json", tasks=9, value_high=0.15, cost=0.05)
        >>> plan.row("none")["bonus_cost"]
        0.0
        """
        return dict(self.policies.set_index("policy").loc[policy].to_dict())

    def files(self) -> Files:
        if self.schedule is None:
            return {"policies.csv": None, "schedule.json": None}
        return {"policies.csv": self.policies, "schedule.json": self.schedule.text()}

    def summary(self) -> dict[str, Any]:
        given = {
            "tasks": self.tasks,
            "value_high": self.stakes.value_high,
            "value_low": self.stakes.value_low,
            "costs": list(self.stakes.costs),
            "confounded": bool(self.model.confounding),
            "policy": self.policy,
            "reason": self.reason or None,
            "warnings": list(self.warnings),
        }
        if self.policy is None:
            return given
        return {
            **given,
            **self.row(self.policy),
            "best_fixed": self.best_fixed,
            "shortfall": self.shortfall,
            "habit_cost": self.habit_cost,
        }


def plan(
    model: BonusFit | StateModel | str | Path,
    *,
    tasks: int,
    value_high: money.Amount,
    value_low: money.Amount = 0,
    cost: Amounts,
    assume_randomised: bool = False,
    policy: str | None = None,
    posterior: bool = True,
    seed: int = 0,
) -> BonusPlan:
    """Compare the bonus policies for a session, and choose the one to follow.

    Parameters
    ----------
    model
        A fit of worker states, a model, or the file or folder of either.
    tasks
        How many tasks a worker does in a session, at most 200.
    value_high, value_low
        What one task of high and of low quality is worth. The second is negative if poor work does harm.
    cost
        What a bonus pays, or one such amount for each level of offer.
    assume_randomised
        Plan even though the offers do not look random.
    policy
        Follow this and not the recommended one: "none", "always", "lookahead-N", "mls-mdp", "q-mdp" or
        "optimal".
    posterior
        Plan `optimal` for all the models that the data allow, and not for the point estimate alone.
    seed
        Chooses the draws to plan for, and those to judge on.

    Returns
    -------
    BonusPlan

    Examples
    --------
    >>> bc.bonuses.plan("models/reference_workers.json", tasks=9, value_high=0.15, cost=0.05)
    a plan to follow 'optimal' for 9 tasks
    """
    if not 1 <= tasks <= MAX_TASKS:
        raise InputError(f"a schedule covers from 1 to {MAX_TASKS} tasks, not {tasks}")
    model = load_model(model) if isinstance(model, str | Path) else model
    model = model.model if isinstance(model, BonusFit) else model
    if not isinstance(model, StateModel):
        raise InputError(
            f"a plan needs worker states, not a {type(model).__name__}: call `bonuses.fit` first"
        )
    terms = stakes(model.levels, value_high, value_low, cost)
    if obstacle := _obstacle(model, assume_randomised):
        return BonusPlan(model, terms, tasks, verdict=obstacle)
    # Judging on draws that the planner has not seen keeps its luck out of the intervals.
    planning, judging = _split(model, seed)
    with progress.bar("Solving for the policies"):
        schedules = _simple_schedules(model, terms, tasks, policy)
        schedules["optimal"], ceiling = _optimal(model, planning if posterior else None, terms, tasks)
    outcomes = judged(schedules, model, judging, terms, tasks)
    none = outcomes["none"]
    by_states = {name: each.honest.utility + each.habit_cost for name, each in outcomes.items()}
    if ceiling is None and (posterior or planning is None):
        # A point-based solution is not certain to beat every heuristic. The allowance for habituation is too
        # rough to choose by: it would favour whichever policy it happens to flatter.
        best = max(reversed(schedules), key=lambda name: by_states[name].mean())
        by_states["optimal"] = by_states[best]
        schedules["optimal"] = schedules[best]
        outcomes["optimal"] = outcomes[best]
    if ceiling is None or planning is not None:
        with progress.bar("Bounding the best policy"):
            ceiling = float(upper_bounds(judging.take(slice(_BOUNDING_DRAWS)), terms, tasks).mean())
    # Habituation favours no policy more than `none`.
    reached = float(outcomes["optimal"].honest.utility[:_BOUNDING_DRAWS].mean())
    shortfall = max(0.0, ceiling - float(none.habit_cost[:_BOUNDING_DRAWS].mean()) - reached)
    gains = outcomes["optimal"].honest.utility - none.honest.utility
    verdict = None if policy else _against_bonuses(gains, terms)
    if (
        verdict
        and model.habituation
        and not _against_bonuses(by_states["optimal"] - by_states["none"], terms)
    ):
        verdict = _HABITUATED
    choice = policy or ("none" if verdict else "optimal")
    habit_cost = float((outcomes[choice].habit_cost - none.habit_cost).mean())
    return BonusPlan(
        model, terms, tasks, choice, verdict, compared(outcomes, terms), schedules, shortfall, habit_cost
    )


def _obstacle(model: StateModel, assume_randomised: bool) -> Caveat | None:
    if len(model.levels) == 1:
        return Caveat("offers-never-varied", design.NEVER_VARIED)
    if model.confounding and not assume_randomised:
        anyway = f"or plan anyway with {option('assume_randomised', True)}"
        message = f"No schedule was made. {model.confounding} Run `bayescrowd bonus pilot`, {anyway}."
        return Caveat("offers-confounded", message)
    return None


def _split(model: StateModel, seed: int) -> tuple[Parameters | None, Parameters]:
    if model.draws is None:
        return None, model.possibilities
    order = np.random.default_rng(seed).permutation(len(model.draws.initial))
    return model.draws.take(order[:_PLANNING_DRAWS]), model.draws.take(order[-_JUDGING_DRAWS:])


def _simple_schedules(
    model: StateModel, terms: Stakes, tasks: int, wanted: str | None
) -> dict[str, Schedule]:
    point = model.estimate
    levels = model.levels
    fixed = ["none", *(f"always-{level:g}" for level in levels[1:-1]), "always"]
    depths = sorted({1, 2, 3, *_depth(wanted, len(levels))})
    rules = {f"lookahead-{depth}": heuristics.lookahead(point, terms, depth) for depth in depths}
    rules["mls-mdp"] = heuristics.most_likely_state(point, terms, tasks)
    rules["q-mdp"] = heuristics.q_mdp(point, terms, tasks)
    if wanted not in (None, "optimal", *fixed, *rules):
        names = ", ".join([*fixed, "lookahead-N", "mls-mdp", "q-mdp", "optimal"])
        raise InputError(f"no schedule can be written for the policy {wanted!r}: choose from {names}")
    schedules = {name: constant(bonus, tasks, levels) for bonus, name in enumerate(fixed)}
    return schedules | {name: heuristics.unrolled(rule, point, tasks, levels) for name, rule in rules.items()}


def _depth(policy: str | None, levels: int) -> list[int]:
    """The depth of a look-ahead policy, if that is what was asked for."""
    if not (match := re.fullmatch(r"lookahead-([1-9]\d{0,3})", policy or "")):
        return []
    deepest = max(depth for depth in range(1, 12) if (2 * levels) ** (depth - 1) <= _MAX_BRANCHES)
    if int(match[1]) > deepest:
        raise InputError(f"look-ahead goes at most {deepest} tasks deep; `optimal` looks to the end")
    return [int(match[1])]


def _optimal(
    model: StateModel, draws: Parameters | None, terms: Stakes, tasks: int
) -> tuple[Schedule, float | None]:
    """The schedule for these draws, or else for the estimate; and the optimal value, if it is exact."""
    if draws is None and model.states == 2:
        return exact.solve(model.estimate, terms, tasks, model.levels)
    return pointbased.solve(draws or model.estimate.take(np.newaxis), terms, tasks, model.levels), None


def _against_bonuses(gains: Floats, terms: Stakes) -> Caveat | None:
    """`gains` is (draws,): what `optimal` gains over `none` under each."""
    if gains.mean() <= 1e-6 * terms.scale:
        return Caveat("not-worth-the-cost", "A bonus does not improve the work enough to be worth its cost.")
    if (chance := (gains > 1e-9 * terms.scale).mean()) < MIN_CHANCE_OF_GAIN:
        return Caveat(
            "gain-not-shown",
            f"Offer no bonus for now: the best schedule has a {chance:.0%} chance of paying for itself, and "
            f"{MIN_CHANCE_OF_GAIN:.0%} is needed. A larger pilot may settle it.",
        )
    return None

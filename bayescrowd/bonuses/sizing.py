"""What a pilot of a given size can be expected to find, by simulating it before it is paid for."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

from bayescrowd import jobs, money
from bayescrowd.bonuses import design
from bayescrowd.bonuses.planning.planner import MAX_TASKS, plan
from bayescrowd.bonuses.planning.stakes import Amounts, Stakes, stakes
from bayescrowd.bonuses.populations import Population, Responsive, population_of, simulate
from bayescrowd.bonuses.sequences import Sequences
from bayescrowd.bonuses.states.fitting import quick_model
from bayescrowd.bonuses.states.model import ON_OR_OFF, StateModel
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.probability import interval

POWER = 0.8
_NORMAL = NormalDist()
# Two states with flat priors add as many good and poor answers as this under each offer.
_PRIOR_ANSWERS = 2
_MAX_WORKERS = 1_000_000
# The answers in a crowd so large that its own luck does not matter.
_LARGE_CROWD = 200_000


@dataclass(frozen=True)
class PilotSize:
    """What a pilot can be expected to find. A rise is in the chance of high quality, at the highest offer.

    Attributes
    ----------
    detectable : float or None
        The least rise that the pilot finds four times in five. None if it is too small to find any.
    effect : float or None
        The rise that was stated, or that of the population.
    power : float or None
        The chance that the pilot finds `effect`: that the 90% interval of `fit` lies above zero.
    workers_needed : int or None
        The workers who find `effect` four times in five. None if there is no rise to find.
    pilots : pandas.DataFrame or None
        With stakes, a row for each simulated pilot: `schedule` (whether it led to offering bonuses), and
        `gain` (what that then earns from each later worker, over no bonus).

    Examples
    --------
    >>> terms = {"value_high": 1, "cost": 0.05, "simulations": 2}
    >>> bc.bonuses.size_pilot(100, 5, effect=0.25, **terms).pilots["schedule"].tolist()
    [True, True]
    """

    detectable: float | None
    effect: float | None = None
    power: float | None = None
    workers_needed: int | None = None
    pilots: pd.DataFrame | None = None

    @property
    def gain(self) -> tuple[float, float, float] | None:
        """The mean gain of the simulated pilots, and the range that holds nine in ten of them."""
        if self.pilots is None:
            return None
        low, high = interval(self.pilots["gain"].to_numpy())
        return float(self.pilots["gain"].mean()), float(low), float(high)


def size_pilot(
    workers: int,
    tasks: int,
    *,
    effect: float | None = None,
    quality: float = 0.7,
    population: Population | StateModel | str | Path | None = None,
    share: float | None = None,
    levels: Amounts = ON_OR_OFF,
    value_high: money.Amount | None = None,
    value_low: money.Amount = 0,
    cost: Amounts | None = None,
    simulations: int = 40,
    seed: int = 0,
) -> PilotSize:
    """Say by simulation what a pilot would find, and how many workers an effect needs.

    Parameters
    ----------
    workers, tasks, share, levels
        The pilot, as for `pilot`.
    effect
        The rise in the chance of high quality that the highest offer is hoped to bring, such as 0.1.
    quality
        The share of high-quality work without a bonus.
    population
        In place of `effect`, simulated workers as for `simulate`, such as those of an earlier fit.
    value_high, value_low, cost
        The stakes, as for `plan`. With them, whole pilots are simulated, fitted, planned and followed.
    simulations
        How many such pilots.
    seed
        The same seed gives the same result.

    Returns
    -------
    PilotSize

    Examples
    --------
    >>> size = bc.bonuses.size_pilot(100, 9, effect=0.05)
    >>> round(size.detectable, 2), round(size.power, 1), round(size.workers_needed, -2)
    (0.09, 0.4, 300)
    """
    if not (0 < quality < 1 and (effect is None or 0 <= effect <= 1 - quality + 1e-9)):
        raise InputError(
            f"{option('quality')} must lie between 0 and 1, and {option('effect')} between 0 and what that "
            "leaves: 0.1 is a rise of ten points"
        )
    if effect is not None and population is not None:
        raise InputError(f"give {option('effect')} or {option('population')}, not both")
    trial = design.Design.of(workers, tasks, share, levels)
    stated = None if effect is None else Responsive(quality, effect, len(trial.levels))
    crowd = stated if population is None else population_of(population, trial.levels)
    pilots = None
    if value_high is not None or cost is not None:
        if value_high is None or cost is None or crowd is None or simulations < 2:
            raise InputError(
                f"a gain needs {option('value_high')}, {option('cost')}, {option('effect')} or "
                f"{option('population')}, and at least 2 simulations"
            )
        learn = partial(_learned_gain, trial, crowd, stakes(trial.levels, value_high, value_low, cost))
        found = jobs.run(learn, [(seed, run) for run in range(simulations)], "Simulating pilots")
        pilots = pd.DataFrame(found, columns=["schedule", "gain"])
    detectable = _detectable(trial, quality, seed)
    if crowd is None:
        return PilotSize(detectable)
    contrast = _contrast(trial, crowd, seed)
    contrast = contrast if effect is None else replace(contrast, quality=quality, rise=effect)
    enough = bisect_left(range(_MAX_WORKERS), POWER, lo=2, key=contrast.power)
    needed = enough if contrast.rise > 0 and enough < _MAX_WORKERS else None
    return PilotSize(detectable, contrast.rise, contrast.power(workers), needed, pilots)


@dataclass(frozen=True)
class _Contrast:
    """The highest offer against the lowest."""

    quality: float
    rise: float
    tasks: Floats
    """(2,) A worker's tasks under each."""
    design_effect: float
    """The variance of the estimated rise, over what it would be if all answers were independent."""

    def power(self, workers: int) -> float:
        """The chance that the 90% interval lies above zero. In a small pilot the prior pulls it down."""
        chances = np.clip([self.quality, self.quality + self.rise], 1e-6, 1 - 1e-6)
        answers = workers * self.tasks
        weight = answers + 2 * _PRIOR_ANSWERS
        means = (answers * chances + _PRIOR_ANSWERS) / weight
        posterior_sd = sqrt(self.design_effect * (means * (1 - means) / (weight + 1)).sum())
        sampling_sd = sqrt(self.design_effect * (answers * chances * (1 - chances) / weight**2).sum())
        return _NORMAL.cdf((means[1] - means[0] - _NORMAL.inv_cdf(0.95) * posterior_sd) / sampling_sd)


def _detectable(trial: design.Design, quality: float, seed: int) -> float | None:
    """The design effect depends a little on the rise, so the search is made again from its first answer."""
    rises = np.linspace(0, 1 - quality, 1001).tolist()
    place = 0
    for _ in range(2):
        contrast = _contrast(trial, Responsive(quality, rises[place], len(trial.levels)), seed)
        place = bisect_left([replace(contrast, rise=rise).power(trial.workers) for rise in rises], POWER)
        if place == len(rises):
            return None
    return float(rises[place])


def _contrast(trial: design.Design, crowd: Population, seed: int) -> _Contrast:
    """Measured on a large simulated crowd.

    The rise comes from a regression with a random intercept for each worker, and its error is clustered by
    worker. That has about the precision of the worker-state model, in a thousandth of the time.
    """
    tasks = min(trial.tasks, 1000)
    large = design.Design(_LARGE_CROWD // tasks, tasks, trial.share, trial.levels)
    bonus, chance, quality = _worked(large, crowd, np.random.default_rng([seed, 2]))
    within = quality.var(axis=1, ddof=1).mean()
    between = tasks * quality.mean(axis=1).var()
    shrinkage = 1 - sqrt(min(1.0, float((within + 1e-9) / (between + 1e-9))))

    def whitened(values: Floats) -> Floats:
        return np.asarray(values - shrinkage * values.mean(axis=1, keepdims=True))

    offers = whitened(np.eye(len(trial.levels))[bonus])
    bread = np.linalg.pinv(np.einsum("wta,wtb->ab", offers, offers))
    # The chances give the means without the luck of the answers.
    means = bread @ np.einsum("wta,wt->a", offers, whitened(chance))
    influence = np.einsum("wta,wt->wa", offers, whitened(quality) - offers @ means) @ (bread[-1] - bread[0])
    ends = means[[0, -1]]
    shares = np.array([1 - trial.share, trial.share / (len(trial.levels) - 1)])
    independent = (ends * (1 - ends) / (shares * bonus.size)).sum()
    design_effect = ((influence**2).sum() + 1e-15) / (independent + 1e-15)
    return _Contrast(float(ends[0]), float(ends[1] - ends[0]), trial.tasks * shares, float(design_effect))


def _worked(trial: design.Design, crowd: Population, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
    """(workers, tasks) each: the offer, the chance of high quality, and the quality."""
    bonus = trial.offers(rng)
    work = crowd.hire(trial.workers, rng)
    chance = np.column_stack([work(column) for column in bonus.T])
    return bonus, chance, (rng.random(chance.shape) < chance).astype(float)


def _learned_gain(
    trial: design.Design, crowd: Population, terms: Stakes, seed: tuple[int, int]
) -> tuple[bool, float]:
    """Run one pilot, plan from it, and follow the plan with new workers."""
    rng = np.random.default_rng([*seed, 3])
    bonus, _, quality = _worked(trial, crowd, rng)
    worker, step = np.indices(bonus.shape).reshape(2, -1)
    pilot = Sequences(
        pd.RangeIndex(trial.workers), trial.levels, worker, step + 1.0, bonus.ravel(), quality.ravel()
    )
    session = min(trial.tasks, MAX_TASKS)
    later = int(rng.integers(2**32))
    costs = terms.costs[1:] if trial.levels[0] == 0 and len(trial.levels) == 2 else terms.costs
    planned = plan(
        quick_model(pilot, rng),
        tasks=session,
        value_high=terms.value_high,
        value_low=terms.value_low,
        cost=costs,
    )
    if planned.policy in (None, "none"):
        return False, 0.0

    def earned(policy: str) -> float:
        schedule = planned.schedules[policy]
        count = _LARGE_CROWD // 4 // session
        work = simulate(crowd, schedule, count, later)
        paid = np.array(terms.costs)[np.searchsorted(schedule.offers, work["bonus"])]
        return float(work["quality"] @ (terms.value_high - terms.value_low - paid) / count)

    return True, earned("optimal") - earned("none")

"""Simulated workers, for tests and for trying a design before paying for it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from bayescrowd.bonuses.design import MAX_OFFERS, as_table
from bayescrowd.bonuses.planning.schedule import END, Schedule
from bayescrowd.bonuses.planning.stakes import listing
from bayescrowd.bonuses.sequences import read_sequences
from bayescrowd.bonuses.states.model import StateModel, load_model
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.probability import drawn

type Crowd = Callable[[Ints], Floats]
"""Workers in mid-session. Given each one's offer for the next task, gives her chance of high quality."""


class Population(Protocol):
    def hire(self, workers: int, rng: np.random.Generator) -> Crowd: ...


@dataclass(frozen=True)
class TwoCapabilities:
    """Yin and Chen's first population: a worker has one accuracy without a bonus and another with it.

    Parameters
    ----------
    kinds
        Pairs of accuracies, without and with a bonus. They are equally likely.

    Examples
    --------
    >>> extreme = bc.bonuses.populations.TwoCapabilities(((0, 1),))
    >>> work = bc.bonuses.simulate(extreme, bc.bonuses.pilot(10, 3))
    >>> work["quality"].tolist() == work["bonus"].tolist()
    True
    """

    kinds: tuple[tuple[float, float], ...] = ((0.5, 0.9), (0.8, 0.9))

    def hire(self, workers: int, rng: np.random.Generator) -> Crowd:
        return _steady(rng.choice(np.array(self.kinds), workers))


@dataclass(frozen=True)
class BetaCapabilities:
    """Workers whose accuracies without and with a bonus are each drawn from a beta distribution.

    Parameters
    ----------
    without_bonus, with_bonus
        The two weights of each distribution.

    Examples
    --------
    >>> work = bc.bonuses.simulate(bc.bonuses.populations.BetaCapabilities(), bc.bonuses.pilot(1000, 2))
    >>> work.groupby("bonus")["quality"].mean().is_monotonic_increasing
    True
    """

    without_bonus: tuple[float, float] = (2, 2)
    with_bonus: tuple[float, float] = (6, 2)

    def hire(self, workers: int, rng: np.random.Generator) -> Crowd:
        return _steady(np.c_[rng.beta(*self.without_bonus, workers), rng.beta(*self.with_bonus, workers)])


def _steady(accuracy: Floats) -> Crowd:
    return lambda bonus: accuracy[np.arange(len(accuracy)), bonus]


@dataclass(frozen=True)
class ReferencePayment:
    """Yin and Chen's second population: a worker compares the offer with the mean of her earlier offers.

    The log odds of high quality are skill + responsiveness * (offer - that mean).

    Parameters
    ----------
    skills, responsiveness
        The values that each is drawn from, with equal chances.

    Examples
    --------
    >>> len(bc.bonuses.simulate(bc.bonuses.populations.ReferencePayment(), bc.bonuses.pilot(10, 3)))
    30
    """

    skills: tuple[float, ...] = (0, 1)
    responsiveness: tuple[float, ...] = (0, 3)

    def hire(self, workers: int, rng: np.random.Generator) -> Crowd:
        skill = rng.choice(self.skills, workers)
        response = rng.choice(self.responsiveness, workers)
        offered = np.zeros(workers)
        tasks = 0

        def work(bonus: Ints) -> Floats:
            nonlocal offered, tasks
            odds = np.exp(skill + response * (bonus - offered / max(tasks, 1)))
            offered = offered + bonus
            tasks = tasks + 1
            return np.asarray(odds / (1 + odds))

        return work


@dataclass(frozen=True)
class Responsive:
    """Workers who differ in accuracy, each of whom avoids the same share of her errors for a bonus.

    Parameters
    ----------
    quality
        The mean accuracy without a bonus. Accuracies follow a beta distribution whose weights add up to 8.
    effect
        The mean rise under the highest offer. Those below it bring even steps.
    levels
        The number of offers.

    Examples
    --------
    >>> work = bc.bonuses.simulate(bc.bonuses.populations.Responsive(0.6, 0.2), bc.bonuses.pilot(2000, 5))
    >>> work.groupby("bonus")["quality"].mean().round(1).tolist()
    [0.6, 0.8]
    """

    quality: float = 0.7
    effect: float = 0.1
    levels: int = 2

    def hire(self, workers: int, rng: np.random.Generator) -> Crowd:
        accuracy = rng.beta(8 * self.quality, 8 * (1 - self.quality), (workers, 1))
        return _steady(
            accuracy + (1 - accuracy) * np.linspace(0, self.effect / (1 - self.quality), self.levels)
        )


@dataclass(frozen=True)
class _Modelled:
    model: StateModel

    @property
    def levels(self) -> int:
        return len(self.model.levels)

    def hire(self, workers: int, rng: np.random.Generator) -> Crowd:
        initial, transition, high_quality = self.model.estimate
        state = rng.choice(len(initial), workers, p=initial)
        excess = np.zeros(workers)
        tasks = 0

        def work(bonus: Ints) -> Floats:
            nonlocal excess, tasks
            state[:] = drawn(transition[bonus, state], rng)
            fall = self.model.habituation * excess / max(tasks, 1)
            excess = excess + bonus / max(self.levels - 1, 1) - self.model.mean_offer
            tasks = tasks + 1
            return np.asarray(np.clip(high_quality[bonus, state] - fall, 0, 1))

        return work


NAMED: dict[str, Population] = {
    "two-capabilities": TwoCapabilities(),
    "beta-capabilities": BetaCapabilities(),
    "reference-payment": ReferencePayment(),
}


def simulate(
    population: Population | StateModel | str | Path,
    offers: Schedule | pd.DataFrame,
    workers: int = 100,
    seed: int = 0,
) -> pd.DataFrame:
    """Try a pilot or a schedule on simulated workers.

    Parameters
    ----------
    population
        "two-capabilities", "beta-capabilities", "reference-payment", a worker-state model or its file, or an
        object from `populations`.
    offers
        The table of `pilot`, or a schedule.
    workers
        How many workers follow a schedule.
    seed
        The same seed gives the same work.

    Returns
    -------
    pandas.DataFrame
        `worker`, `step`, `bonus` and `quality`.

    Examples
    --------
    >>> bc.bonuses.simulate("two-capabilities", bc.bonuses.pilot(20, 5)).shape
    (100, 4)
    """
    rng = np.random.default_rng([seed, 1])
    if isinstance(offers, Schedule):
        return _following(population_of(population, offers.levels), offers, workers, rng)
    planned = read_sequences(offers.assign(quality=""))
    bonus = np.zeros((planned.lengths.max(), len(planned.workers)), int)
    bonus[planned.place, planned.worker] = planned.bonus
    crowd = population_of(population, planned.levels).hire(len(planned.workers), rng)
    quality = np.array([rng.random(len(row)) < crowd(row) for row in bonus], int)
    return pd.DataFrame(
        {
            "worker": planned.workers[planned.worker],
            "step": planned.place + 1,
            "bonus": np.array(planned.levels)[planned.bonus],
            "quality": quality[planned.place, planned.worker],
        }
    )


def population_of(given: Population | StateModel | str | Path, levels: tuple[float, ...]) -> Population:
    """The workers that a name, a model or its file stands for, if they know these levels of offer."""
    if isinstance(given, str | Path):
        if str(given) not in NAMED and not Path(given).exists():
            raise InputError(f"{given} is neither a model file nor one of {', '.join(NAMED)}")
        given = NAMED.get(str(given)) or load_model(given)
    population = _Modelled(given) if isinstance(given, StateModel) else given
    known = getattr(population, "levels", 2)
    if len(levels) != known and levels != (0,):
        raise InputError(
            f"these workers know {known} levels of offer, but the offers are {listing(levels)}: "
            "for others, give a model file that has them"
        )
    return population


def _following(
    population: Population, schedule: Schedule, workers: int, rng: np.random.Generator
) -> pd.DataFrame:
    if not 1 <= workers <= MAX_OFFERS // 50:
        raise InputError(f"from 1 to {MAX_OFFERS // 50:,} workers can be simulated, not {workers:,}")
    crowd = population.hire(workers, rng)
    node = np.full(workers, schedule.start)
    steps = []
    while (active := node != END).any():
        bonus = schedule.nodes[node, 0]
        quality = (rng.random(workers) < crowd(bonus)).astype(int)
        steps.append((bonus, quality, active))
        node = np.where(active, schedule.nodes[node, 1 + quality], END)
    bonus, quality, active = (np.stack(part, axis=1) for part in zip(*steps, strict=True))
    return as_table(np.array(schedule.offers)[bonus]).assign(quality=quality.ravel())[active.ravel()]

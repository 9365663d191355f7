"""The worker-state model of Yin and Chen's "Bonus or Not?": an input-output hidden Markov model.

A worker starts in a hidden state. On each task she first sees the offer, her state then moves, and the
new state and the offer together give her chance of high-quality work.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import Meta, Struct

from bayescrowd.bonuses.states.recursions import Counts
from bayescrowd.files import sources
from bayescrowd.files.documents import read_document, read_tree
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.probability import interval

MAX_STATES = 20
MAX_LEVELS = 8
ON_OR_OFF = (0.0, 1.0)
_HABIT = "habituation", "habituation_sd", "mean_offer"


class Parameters(NamedTuple):
    """One set of the worker-state model's parameters, or many along leading axes.

    Attributes
    ----------
    initial : (..., states) array
        The chance of starting in each state.
    transition : (..., offers, states, states) array
        The chance of moving from a state to a state.
    high_quality : (..., offers, states) array
        The chance of high-quality work.

    Examples
    --------
    >>> model = bc.bonuses.load_model("models/reference_workers.json").estimate
    >>> model.transition.shape, model.steady_quality(tasks=9).shape
    ((2, 2, 2), (2,))
    """

    initial: Floats
    transition: Floats
    high_quality: Floats

    def take(self, index: Any) -> "Parameters":
        """The sets at this index of the leading axis."""
        return Parameters(*(np.ascontiguousarray(part[index]) for part in self))

    def thinned(self, count: int) -> "Parameters":
        """At most this many of the sets, evenly spaced along the leading axis."""
        return self.take(slice(None, None, math.ceil(len(self.initial) / count)))

    def point_estimate(self) -> "Parameters":
        """One set that stands for the draws along the leading axis.

        A quality is its median, which lies in every central interval however skewed the draws are. The chances
        of starting and of moving are means, which add up to 1.
        """
        return Parameters(
            self.initial.mean(axis=0), self.transition.mean(axis=0), np.median(self.high_quality, axis=0)
        )

    def ranking(self) -> Ints:
        """(..., states) The states from best to worst, by quality averaged over the offers."""
        return np.argsort(-self.high_quality.mean(axis=-2), axis=-1, kind="stable")

    def in_order(self) -> "Parameters":
        """The same model with its best state first."""
        return self.reordered(self.ranking())

    def reordered(self, order: Ints) -> "Parameters":
        """The same model with its states in this order, which is (..., states)."""
        rows = np.take_along_axis(self.transition, order[..., None, :, None], -2)
        return Parameters(
            np.take_along_axis(self.initial, order, -1),
            np.take_along_axis(rows, order[..., None, None, :], -1),
            np.take_along_axis(self.high_quality, order[..., None, :], -1),
        )

    def outcomes(self) -> Floats:
        """(..., offers, low or high, state before, state after) The chance of each quality and next state."""
        chances = np.stack([1 - self.high_quality, self.high_quality], axis=-2)
        return self.transition[..., None, :, :] * chances[..., None, :]

    def marginal_quality(self, shares: Floats, tasks: int) -> Floats:
        """For each offer, the chance of high quality on a task that gets it, when offers are random."""
        belief = self.initial[..., None, None, :]
        total = np.zeros(self.high_quality.shape[:-1])
        for _ in range(tasks):
            moved = (belief @ self.transition)[..., 0, :]
            total += (moved * self.high_quality).sum(axis=-1)
            belief = (shares @ moved)[..., None, None, :]
        return total / tasks

    def steady_quality(self, tasks: int) -> Floats:
        """For each offer, the share of high-quality work when it is made on every one of `tasks` tasks."""
        belief = self.initial[..., None, None, :]
        total = np.zeros(self.high_quality.shape[:-1])
        for _ in range(tasks):
            belief = belief @ self.transition
            total += (belief[..., 0, :] * self.high_quality).sum(axis=-1)
        return total / tasks


def stacked(many: Sequence[Parameters]) -> Parameters:
    return Parameters(*map(np.stack, zip(*many, strict=True)))


def prior(levels: int, states: int) -> Counts:
    """Dirichlet weights, the same under every offer: flat, except that a state lasts four times in five."""
    moves = np.where(np.eye(states), 2, 0.5 / max(states - 1, 1))
    return Counts(np.ones(states), np.tile(moves, (levels, 1, 1)), np.ones((levels, states, 2)))


def prior_draws(levels: int, states: int, count: int, rng: np.random.Generator) -> Parameters:
    return stacked([m_step(*map(rng.standard_gamma, prior(levels, states))) for _ in range(count)])


def m_step(first: Floats, moves: Floats, grades: Floats) -> Parameters:
    # An exact 0 or 1 could never move again, and would make some real sequence impossible.
    high = np.clip(grades[..., 1] / grades.sum(axis=-1), 1e-12, 1 - 1e-12)
    return Parameters(first / first.sum(), moves / moves.sum(axis=-1, keepdims=True), high)


@dataclass(frozen=True, eq=False)
class StateModel:
    """How workers respond to offers.

    Attributes
    ----------
    estimate : Parameters
        The point estimate. A fit takes it from the draws.
    levels : tuple of float
        The offers, from the lowest up. A bonus is an index into them.
    draws : Parameters or None
        Draws from the posterior, if the model was fitted.
    confounding : str
        Why the effect of the offers cannot be trusted, if it cannot.
    habituation : float
        How much lower the chance of high quality is after the highest offer throughout than after the lowest.
    habituation_sd : float
        Its standard error.
    mean_offer : float
        The mean of the earlier offers, from 0 to 1, at which the states hold as they are: that of the pilot.

    Examples
    --------
    >>> model = bc.bonuses.load_model("models/reference_workers.json")
    >>> model.states, model.levels, len(model.table())
    (2, (0.0, 1.0), 4)
    """

    estimate: Parameters
    levels: tuple[float, ...] = ON_OR_OFF
    draws: Parameters | None = None
    confounding: str = ""
    habituation: float = 0.0
    habituation_sd: float = 0.0
    mean_offer: float = 0.0

    @property
    def states(self) -> int:
        return len(self.estimate.initial)

    @property
    def possibilities(self) -> Parameters:
        """The draws, or else the estimate as the only one."""
        return self.estimate.take(np.newaxis) if self.draws is None else self.draws

    def steady_quality(self, tasks: int) -> Floats:
        """(draws, offers) The share of high-quality work under one offer throughout, with habituation."""
        quality = self.possibilities.steady_quality(tasks)
        excess = np.linspace(0, 1, len(self.levels)) - self.mean_offer
        return np.clip(quality - np.outer(self.falls(len(quality)), excess * (1 - 1 / tasks)), 0, 1)

    def falls(self, draws: int) -> Floats:
        """(draws,) A value of the habituation to go with each draw. Their mean is the estimate."""
        noise = np.random.default_rng(0).standard_normal(draws)
        return np.asarray(self.habituation + self.habituation_sd * (noise - noise.mean()))

    def table(self) -> pd.DataFrame:
        """Give a row for each state and offer.

        Returns
        -------
        pandas.DataFrame
            `state`, `bonus`, `initial`, `high_quality`, and `to_1` onward for the moves. With a posterior, also
            `high_quality_low` and `high_quality_high`, a 90% interval, and every figure is from its draws.

        Examples
        --------
        >>> bc.bonuses.load_model("models/reference_workers.json").table()["state"].tolist()
        [1, 1, 2, 2]
        """
        state, bonus = np.divmod(np.arange(self.states * len(self.levels)), len(self.levels))
        # An older model.json holds the mode, which need not lie where the draws do.
        point = self.possibilities.point_estimate()
        columns = {
            "state": state + 1,
            "bonus": np.array(self.levels)[bonus],
            "initial": point.initial[state],
            "high_quality": point.high_quality[bonus, state],
        }
        if self.draws is not None:
            low, high = interval(self.draws.high_quality[:, bonus, state])
            columns |= {"high_quality_low": low, "high_quality_high": high}
        onward = {f"to_{j + 1}": point.transition[bonus, state, j] for j in range(self.states)}
        return pd.DataFrame(columns | onward)

    def document(self) -> dict[str, Any]:
        """The contents of model.json."""
        parts = {name: part.tolist() for name, part in self.estimate._asdict().items()}
        doubts = {name: getattr(self, name) for name in ("confounding", *_HABIT) if getattr(self, name)}
        return {"format": 1, **listed_levels(self.levels), **parts, **doubts}


def listed_levels(levels: tuple[float, ...]) -> dict[str, list[float]]:
    """A document's entry for the offers. One that is simply on or off needs none."""
    return {} if len(levels) == 2 and levels[0] == 0 else {"levels": list(levels)}


def check_levels(levels: tuple[float, ...], count: int) -> None:
    if (
        not 0 < len(levels) == count
        or not 0 <= levels[0] <= levels[-1] < np.inf
        or (np.diff(levels) <= 0).any()
    ):
        raise ValueError(f'"levels" must list the {count} offers, from the lowest up')


_Chance = Annotated[float, Meta(ge=0, le=1)]


class _StoredModel(Struct):
    initial: Annotated[list[_Chance], Meta(min_length=1, max_length=MAX_STATES)]
    transition: list[list[list[_Chance]]]
    high_quality: Annotated[list[list[_Chance]], Meta(min_length=1, max_length=MAX_LEVELS)]
    levels: tuple[float, ...] = ()
    confounding: str | None = None
    habituation: _Chance = 0.0
    habituation_sd: Annotated[float, Meta(ge=0)] = 0.0
    mean_offer: _Chance = 0.0

    def __post_init__(self) -> None:
        offers = len(self.high_quality)
        moves = [row for matrix in self.transition for row in matrix]
        sizes = {*map(len, self.transition), *map(len, [self.initial, *moves, *self.high_quality])}
        if len(sizes) > 1 or len(self.transition) != offers:
            raise ValueError(
                "the sizes disagree; they must be initial[state], "
                "transition[bonus][from][to] and high_quality[bonus][state]"
            )
        if not np.allclose(np.sum([self.initial, *moves], axis=1), 1, atol=0.002):
            raise ValueError('"initial" and each row of "transition" must add up to 1')
        self.levels = self.levels or tuple(map(float, range(offers)))
        check_levels(self.levels, offers)


def load_model(path: str | Path) -> StateModel:
    """Open a worker-state model.

    Parameters
    ----------
    path
        A model file, or a folder that `bonus fit` or `analyze` wrote, which also has the posterior.

    Returns
    -------
    StateModel

    Examples
    --------
    >>> bc.bonuses.load_model("models/reference_workers.json").states
    2
    """
    path = Path(path)
    if not path.is_dir():
        return _read_model(path)
    folder = path if (path / "model.json").exists() else path / "bonus"
    if not (folder / "model.json").exists():
        raise InputError(f"{path} holds no worker-state model: run `bayescrowd bonus fit` first")
    model = _read_model(folder / "model.json")
    return _with_draws(model, folder / "posterior.nc")


def _read_model(path: Path) -> StateModel:
    sources.note(path)
    stored = read_document(path, "a worker-state model", _StoredModel)
    initial, transition, high = (np.array(getattr(stored, name)) for name in Parameters._fields)
    exact = Parameters(initial / initial.sum(), transition / transition.sum(axis=-1, keepdims=True), high)
    return StateModel(
        exact, stored.levels, None, stored.confounding or "", *(getattr(stored, name) for name in _HABIT)
    )


def _with_draws(model: StateModel, path: Path) -> StateModel:
    cure = "run `bonus fit` again"
    draws = read_tree(path, cure).get("posterior", {})
    parts = [draws[name].to_numpy() for name in Parameters._fields if name in draws]
    if [part.shape[2:] for part in parts] != [part.shape for part in model.estimate]:
        raise InputError(f"{path} is not the posterior of model.json: {cure}")
    # The posterior also knows the size of a bonus that model.json has only as on or off.
    pooled = Parameters(*(part.reshape(-1, *part.shape[2:]) for part in parts))
    return replace(model, levels=tuple(draws["bonus"].values.tolist()), draws=pooled)

"""How near a strategy is to equilibrium, and what viewers get under it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayescrowd.community.bandits.game import TINY, Game
from bayescrowd.numerics.arrays import Floats


@dataclass(frozen=True)
class Equilibrium:
    """A strategy that the search ended on. It is an equilibrium only as far as `converged` says so.

    Attributes
    ----------
    game : Game
        What was solved.
    strategy : (kinds, 1 + qualities) array
        The chance of staying out, and of each quality.
    views : (qualities,) array
        The expected views, from samples that played no part in finding the strategy.
    tolerance : float
        The most `imbalance` that counts as converged. Exact views are forgiven only their rounding.
    samples : int
        The simulated sites behind `views`; 0 if they are exact.
    replicates, resolved
        For the jackknife's errors: `views`, and the strategy solved again, with each part of the samples left
        out.

    Examples
    --------
    >>> from bayescrowd.community import Cost, Game, Rule, bandit
    >>> found = bandit(Game(Rule("ucb", 20), 2, [0, 0.3, 0.6, 0.9], [Cost(1, 0, 8)])).equilibrium
    >>> found.converged, round(found.participation, 3), round(found.regret, 3)
    (True, 1.0, 6.0)
    """

    game: Game
    strategy: Floats
    views: Floats
    tolerance: float = 1e-6
    samples: int = 0
    replicates: Sequence[Floats] = ()
    resolved: Sequence[Self] = ()

    @property
    def participation(self) -> float:
        """The chance that a contributor posts."""
        return min(float(self._posts.sum()), 1.0)

    @property
    def participation_error(self) -> float:
        return float(_error([each.participation for each in self.resolved]))

    @property
    def distribution_error(self) -> Floats:
        return np.asarray(np.zeros(len(self.views)) + _error([each.distribution for each in self.resolved]))

    @property
    def distribution(self) -> Floats:
        """The share of entrants at each quality."""
        return self._posts / (self._posts.sum() or 1)

    @property
    def payoff(self) -> float:
        """A contributor's expected views, less her costs."""
        return float(self.game.shares @ (self.strategy * self.game.payoffs(self.views)).sum(axis=1))

    @property
    def regret(self) -> float:
        """The upvotes that are lost, against showing the top quality in every slot."""
        return self._regret(self.views)

    @property
    def regret_error(self) -> float:
        of_views = _error([self._regret(views) for views in self.replicates])
        return float(np.hypot(of_views, _error([each.regret for each in self.resolved])))

    @property
    def gap(self) -> float:
        """The most views, net of cost, that a contributor could gain by a change of her own."""
        return max(float(self._gains(self.views).max()), 0.0)

    @property
    def gap_error(self) -> float:
        """That of the change which could gain most, allowing for error."""
        return float(self._gain_errors.flat[(self._gains(self.views) + 2 * self._gain_errors).argmax()])

    def imbalance(self) -> float:
        """The most that a switch from a played action gains, plus two errors, as a share of the views at stake.

        Those are the larger of the two actions' views. The gap alone would pass a rare action that loses heavily,
        or a small sure profit that would draw in a crowd, though either may decide what viewers see.
        """
        views = np.r_[TINY, self.views]
        spread = _error([self._switches(each) for each in self.replicates])
        shares = (self._switches(self.views) + 2 * spread) / np.maximum.outer(views, views)
        return float(shares[self.strategy > 0].max())

    @property
    def converged(self) -> bool:
        return self.imbalance() <= self.tolerance

    def summary(self) -> dict[str, Any]:
        estimates = ["participation", "regret", "gap", "distribution"]
        errors = [f"{name}_error" for name in estimates]
        names = ["converged", *estimates, *errors, "payoff", "views", "tolerance", "samples"]
        return {name: getattr(self, name) for name in names} | {
            "regret_per_viewer": self.regret / self.game.rule.viewers,
            "imbalance": self.imbalance(),
            "qualities": self.game.grid,
            "strategies": [{"out": row[0], "qualities": row[1:]} for row in self.strategy],
        }

    @property
    def _posts(self) -> Floats:
        return self.game.shares @ self.strategy[:, 1:]

    def _regret(self, views: Floats) -> float:
        game = self.game
        shown = game.contributors * float(self._posts @ (views * game.grid))
        return max(round(float(game.grid[-1]) * game.rule.viewers * game.rule.slots - shown, 9), 0.0)

    def _gains(self, views: Floats) -> Floats:
        payoffs = self.game.payoffs(views)
        return np.asarray(payoffs - (self.strategy * payoffs).sum(axis=1, keepdims=True))

    def _switches(self, views: Floats) -> Floats:
        """What is gained, by `[kind, from, to]`."""
        payoffs = self.game.payoffs(views)
        return payoffs[:, None, :] - payoffs[:, :, None]

    @cached_property
    def _gain_errors(self) -> Floats:
        return np.asarray(
            _error([self._gains(views) for views in self.replicates]) + np.zeros(self.strategy.shape)
        )


def _error(values: Sequence[Any]) -> Any:
    """The jackknife's standard error."""
    return np.std(values, axis=0) * np.sqrt(len(values) - 1) if values else 0.0

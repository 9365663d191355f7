"""The search for the equilibria of a ranking rule."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import progress
from bayescrowd.community.bandits import solving
from bayescrowd.community.bandits.checking import Equilibrium
from bayescrowd.community.bandits.duels import duel_views
from bayescrowd.community.bandits.game import Game
from bayescrowd.community.bandits.rules import check_count
from bayescrowd.community.bandits.samples import Batch, Pool, rescaled, simulate, steps
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.messages.caveats import Caveat, caveats
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats

MAX_EXACT_VIEWERS = 60
DEFAULT_STEPS = 6e7
MAX_STEPS = 2e10
MIN_SAMPLES = 200
MAX_DEFAULT_SAMPLES = 20_000
MAX_SAMPLES = 10**6
_ROUNDS = 10
_CHECKS = 3
_BATCHES = 20
_PARTS = 8


@dataclass(frozen=True)
class Bandit(Result):
    """What contributors do under a ranking rule.

    Attributes
    ----------
    game : Game
        What was solved.
    equilibria : sequence of Equilibrium
        Those that converged, the most regret first. If none did, the one nearest miss.
    warnings : tuple of Caveat
        Whether there was no equilibrium, or several.

    Examples
    --------
    >>> from bayescrowd.community import Cost, Game, Rule, bandit
    >>> table = bandit(Game(Rule("ucb", 20), 2, [0, 0.3, 0.6, 0.9], [Cost(1, 0, 8)])).strategy
    >>> table.query("chance > 0.5")["quality"].tolist()
    [0.6]
    """

    game: Game
    equilibria: Sequence[Equilibrium]

    @property
    def equilibrium(self) -> Equilibrium:
        """The one that is worst for viewers, since a site cannot choose among them."""
        return self.equilibria[0]

    @property
    def strategy(self) -> pd.DataFrame:
        """`kind,quality,chance,views,cost,payoff`, with no quality for staying out."""
        game = self.game
        found = self.equilibrium
        kinds, actions = found.strategy.shape
        columns = {
            "kind": np.repeat(np.arange(kinds) + 1, actions),
            "quality": np.tile(np.r_[np.nan, game.grid], kinds),
            "chance": found.strategy.ravel(),
            "views": np.tile(np.r_[0, found.views], kinds),
        }
        return pd.DataFrame(
            columns | {"cost": game.prices.ravel(), "payoff": game.payoffs(found.views).ravel()}
        )

    @property
    def warnings(self) -> tuple[Caveat, ...]:
        count = len(self.equilibria)
        several = count > 1 and (
            f"Contributors could settle into {count} different patterns (equilibria). These figures are for the one "
            "that is worst for viewers."
        )
        missed = not self.equilibrium.converged and (
            "Do not act on these figures: no pattern was found that contributors would keep to (an equilibrium)."
        )
        return caveats({"no-equilibrium": missed, "several-equilibria": several})

    def files(self) -> Files:
        return {"strategy.csv": self.strategy}

    def summary(self) -> dict[str, Any]:
        game = self.game
        return {
            **asdict(game.rule),
            "explored": game.subset,
            "contributors": game.contributors,
            "costs": [
                asdict(cost) | {"share": share} for cost, share in zip(game.costs, game.shares, strict=True)
            ],
            **self.equilibrium.summary(),
            "other_equilibria": [other.summary() for other in self.equilibria[1:]],
            "warnings": list(self.warnings),
        }


def bandit(game: Game, *, samples: int | None = None, tolerance: float = 0.03, seed: int = 0) -> Bandit:
    """Find who posts, and how well, when a ranking rule hands out the views.

    Symmetric mixed equilibria are sought from several starts, and each is checked on fresh simulations. A check
    that fails is tried twice more, on more samples and after more search.

    Parameters
    ----------
    game
        The site and its contributors.
    samples
        The simulations for each check; by default a few seconds' worth. Without it, two contributors under UCB
        with up to 60 viewers are solved exactly.
    tolerance
        The most that a change may gain at equilibrium, as a share of the views at stake.
    seed
        The same seed gives the same result.

    Returns
    -------
    Bandit

    Examples
    --------
    >>> from bayescrowd.community import Cost, Game, Rule, bandit
    >>> bandit(Game(Rule("ucb", 20), 2, [0, 0.3, 0.6, 0.9], [Cost(1, 0, 8)])).equilibrium.converged
    True
    """
    if not 0 < tolerance < 1:
        raise InputError(
            f"the tolerance is a share of the views at stake, between 0 and 1, not {tolerance:g}"
        )
    if samples is None and _is_duel(game):
        return _result(game, _exactly(game))
    size = _batch_size(game, samples)
    with progress.bar("Finding equilibria", _ROUNDS + _CHECKS) as advance:
        found = _by_simulation(game, size, tolerance, np.random.default_rng(seed), advance)
    return _result(game, found)


def _is_duel(game: Game) -> bool:
    rule = game.rule
    small = rule.viewers <= MAX_EXACT_VIEWERS and rule.slots == 1
    return small and game.contributors == game.subset == 2 and rule.mechanism in ("ucb", "ucb-mod")


def _exactly(game: Game) -> list[Equilibrium]:
    table = np.c_[np.full(len(game.grid), game.rule.viewers), duel_views(game.qualities, game.rule.viewers)]
    views = table.__matmul__
    ends = [solving.fictitious_play(game, views, start, 1000) for start in solving.starts(game)]
    strategies = solving.distinct(game, [solving.settle(game, views, end) for end in ends], 1e-4)
    return [Equilibrium(game, each, views(game.shares @ each)) for each in strategies]


def _batch_size(game: Game, samples: int | None) -> int:
    if samples is None:
        samples = int(np.clip(DEFAULT_STEPS / steps(game), MIN_SAMPLES, MAX_DEFAULT_SAMPLES))
    check_count(samples, "samples", MAX_SAMPLES)
    if samples < MIN_SAMPLES:
        raise InputError(f"at least {MIN_SAMPLES} samples are needed to check the result, not {samples}")
    if samples * steps(game) > MAX_STEPS:
        raise InputError(
            f"{samples:,} simulations of this site would take too long: use fewer viewers, contributors or samples"
        )
    return -(-samples // _BATCHES)


def _by_simulation(
    game: Game, size: int, tolerance: float, rng: np.random.Generator, advance: Callable[[], None]
) -> list[Equilibrium]:
    """Simulate where the search stands, solve the game that all samples so far describe, and repeat."""
    strategies = solving.starts(game)
    pool = Pool(game, [])
    for _ in range(_ROUNDS):
        crowds = [game.shares @ strategy for strategy in strategies] * max(2 // len(strategies), 1)
        pool = Pool(game, [*pool.batches, *simulate(game, crowds, size, rng)])
        strategies = _improved(pool, strategies)
        advance()
    passed: list[Equilibrium] = []
    for check in range(_CHECKS):
        # Each failure may be noise, so the next check is larger.
        fresh = [
            simulate(game, [game.shares @ each] * _BATCHES, size * (check + 1), rng) for each in strategies
        ]
        found = [_checked(pool, *pair, tolerance) for pair in zip(strategies, fresh, strict=True)]
        passed += [each for each in found if each.converged]
        strategies = [each.strategy for each in found if not each.converged]
        advance()
        if not strategies or check == _CHECKS - 1:
            break
        pool = Pool(game, [*pool.batches, *chain(*fresh)])
        strategies = _improved(pool, strategies)
    return passed or found


def _improved(pool: Pool, strategies: Sequence[Floats]) -> list[Floats]:
    return solving.distinct(pool.game, [solving.settle(pool.game, pool.views, each) for each in strategies])


def _checked(pool: Pool, strategy: Floats, fresh: Sequence[Batch], tolerance: float) -> Equilibrium:
    game = pool.game
    sums = np.array([batch.views.sum(axis=0) for batch in fresh])
    crowd = fresh[0].crowd
    total = sums.sum(axis=0)
    replicates = [rescaled(game, crowd, total - part) for part in sums]
    resolved = [_resolved(pool.without(part, _PARTS), strategy) for part in range(_PARTS)]
    samples = sum(len(batch.views) for batch in fresh)
    return Equilibrium(game, strategy, rescaled(game, crowd, total), tolerance, samples, replicates, resolved)


def _resolved(pool: Pool, strategy: Floats) -> Equilibrium:
    _, moved = solving.balance(pool.game, pool.views, strategy)
    return Equilibrium(pool.game, moved, pool.views(pool.game.shares @ moved))


def _result(game: Game, found: Sequence[Equilibrium]) -> Bandit:
    passed = sorted((each for each in found if each.converged), key=lambda each: -each.regret)
    if not passed:
        return Bandit(game, [min(found, key=Equilibrium.imbalance)])
    # Simulation places one equilibrium a little differently each time.
    kept = solving.distinct(game, [each.strategy for each in passed], 0.1 if passed[0].samples else 1e-4)
    return Bandit(game, [each for each in passed if any(each.strategy is one for one in kept)])

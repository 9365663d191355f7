"""Simulated views, and what they say about crowds near those that they were drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from bayescrowd import jobs
from bayescrowd.community.bandits import kernels
from bayescrowd.community.bandits.game import Game, split
from bayescrowd.numerics.arrays import Floats, Ints

_MECHANISMS = {
    "ucb": kernels.UCB,
    "ucb-mod": kernels.UCB,
    "1-fail": kernels.ONE_FAIL,
    "thompson": kernels.THOMPSON,
}


@dataclass(frozen=True)
class Batch:
    crowd: Floats
    rivals: Ints
    """For each sample, the explored rivals of each quality."""
    views: Floats
    """For each sample, the views of an explored newcomer of each quality."""


def simulate(game: Game, crowds: Sequence[Floats], size: int, rng: np.random.Generator) -> list[Batch]:
    """A batch of `size` samples for each crowd."""
    seeds = rng.integers(2**63, size=len(crowds))
    return jobs.run(
        partial(_batch, game, size), zip(crowds, seeds.tolist(), strict=True), "Simulating viewers"
    )


def _batch(game: Game, size: int, job: tuple[Floats, int]) -> Batch:
    crowd, seed = job
    rng = np.random.default_rng(seed)
    rule = game.rule
    participation, mix = split(crowd)
    counts = rng.choice(game.subset, size, p=_chances(game.log_rivals(participation)))
    rivals = rng.multinomial(counts, mix)
    mechanism = _MECHANISMS[rule.mechanism]
    if _has_levels(game):
        return Batch(crowd, rivals, kernels.against_levels(mechanism, rivals, game.grid, rule.viewers, rng))
    return Batch(
        crowd, rivals, kernels.step_by_step(mechanism, rivals, game.grid, rule.viewers, rule.slots, rng)
    )


def _has_levels(game: Game) -> bool:
    return game.rule.slots == 1 and game.rule.mechanism != "thompson"


def steps(game: Game) -> float:
    """Roughly the work of one sample, counted in views that are each scored once."""
    rule = game.rule
    qualities = len(game.qualities)
    if _has_levels(game):
        return float(rule.viewers * (qualities + np.log2(game.subset + 1)) + 4 * game.subset + 50)
    each = game.subset * (5 * (rule.mechanism == "thompson") + rule.slots / 8) + rule.slots
    return rule.viewers * qualities * each + 50


def rescaled(game: Game, crowd: Floats, views: Floats) -> Floats:
    """Scale the views of explored entrants to those of any entrant, whose mean is known exactly.

    This takes in the chance of being explored, and takes out the noise that all the qualities share.
    """
    participation, mix = split(crowd)
    # With far more contributors than viewers, a batch can hold no view at all.
    views = views + 1e-9
    return views * game.views_of_one(participation) / float(views @ mix)


@dataclass(frozen=True)
class Pool:
    """Batches from many crowds, which importance weights turn into one smooth estimate for any crowd."""

    game: Game
    batches: Sequence[Batch]

    def views(self, crowd: Floats) -> Floats:
        rivals, sizes, means, log_weights = self._groups
        weights = _chances(self._log_chance(crowd, rivals, sizes) + log_weights)
        return rescaled(self.game, crowd, weights @ means)

    def without(self, part: int, parts: int) -> "Pool":
        """The pool less one of so many equal parts."""
        stop = np.cumsum([len(batch.views) for batch in self.batches])
        kept = np.split(np.arange(stop[-1]) % parts != part, stop[:-1])
        pairs = zip(self.batches, kept, strict=True)
        return Pool(
            self.game, [Batch(batch.crowd, batch.rivals[rows], batch.views[rows]) for batch, rows in pairs]
        )

    @cached_property
    def _groups(self) -> tuple[Floats, Ints, Floats, Floats]:
        """Each distinct set of rivals, its size, its mean views, and the log of its count over that expected."""
        drawn = np.concatenate([batch.rivals for batch in self.batches])
        rivals, group, counts = np.unique(drawn, axis=0, return_inverse=True, return_counts=True)
        sums = np.zeros(rivals.shape)
        np.add.at(sums, group, np.concatenate([batch.views for batch in self.batches]))
        sizes = rivals.sum(axis=1)
        expected = np.full(len(rivals), -np.inf)
        for _, run in groupby(self.batches, lambda batch: batch.crowd.tobytes()):
            alike = list(run)
            logs = self._log_chance(alike[0].crowd, rivals, sizes) + np.log(
                sum(len(each.views) for each in alike)
            )
            expected = np.logaddexp(expected, logs)
        return rivals.astype(float), sizes, sums / counts[:, None], np.log(counts) - expected

    def _log_chance(self, crowd: Floats, rivals: Floats, sizes: Ints) -> Floats:
        participation, mix = split(crowd)
        logs = self.game.log_rivals(participation)
        logs -= logs.max()
        return np.asarray(logs[sizes] - np.log(np.exp(logs).sum()) + rivals @ np.log(mix))


def _chances(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())

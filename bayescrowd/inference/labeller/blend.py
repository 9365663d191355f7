"""Learning how to read people's votes.

Worker models multiply votes as if errors were independent, and so grow too sure. Weighted vote shares never
do, but learn less about workers. The default leans on the shares as far as the log's errors are correlated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from bayescrowd.inference.engines.em import Point, anchored, from_shares, over_shards
from bayescrowd.inference.labeller.correlation import depth
from bayescrowd.inference.labeller.parts import Blend, Part
from bayescrowd.inference.labeller.rarity import Rarity
from bayescrowd.inference.labeller.voting import weighted_votes
from bayescrowd.logs import VoteLog
from bayescrowd.models import Confusion, Subtypes, WorkerModel
from bayescrowd.models.votes import Shard, Votes, coded, vote_shares
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.shards import Shards


@dataclass(frozen=True)
class Recipe:
    """The constants of the labeller without gold. The accuracy benchmark scores their choice leave-one-log-out."""

    halfway: float = 0.08
    """The error correlation at which vote shares get half the weight."""
    subtype_share: float = 2 / 3
    """The subtypes model's part of the models' weight, in a log deep enough for it."""
    smoothing: float = 2.5
    """The votes that each task starts with, as a multiple of the rate at which two votes disagree."""
    power: float = 0.5
    """A worker's weight in the shares is her precision to this power."""
    mostly_slips: float = 0.6
    """Below this ratio of a class's tasks to its votes, it is discounted."""
    panel_shares: float = 0.65
    """The weight of vote shares in the judges' reading."""
    misled: float = 0.3
    """The prior share of tasks on which the judges' reading says nothing of the truth."""

    def weights(self, correlation: float, depth: float) -> Floats:
        """Of the vote shares, the confusion model and the subtypes model."""
        shares, subtypes = correlation / (correlation + self.halfway), self.subtype_share * depth
        return np.array([shares, (1 - shares) * (1 - subtypes), (1 - shares) * subtypes])


def with_shares(votes: Shards[Votes], fitted: Point, correlation: float, recipe: Recipe) -> Blend:
    """One model, and the vote shares."""
    shares = weighted_votes(votes, len(fitted.estimate.counts), recipe.smoothing, recipe.power)
    return Blend((shares, part_of(fitted)), recipe.weights(correlation, depth=0)[:2])


def anchored_to_heard(logs: Shards[VoteLog], everyone: Shards[Votes], heard: Bools) -> Shards[Shard]:
    """`everyone`, the log's `checkable_votes`, with the vote shares of the marked workers to start from."""
    return (everyone.map(anchored) if heard.all() else logs.map(partial(_anchored_to, heard))).kept()


def estimate_of(model: WorkerModel, logs: Shards[VoteLog], heard: Bools) -> Point:
    return over_shards(model, anchored_to_heard(logs, logs.map(checkable_votes), heard), len(heard))


def default_blend(
    logs: Shards[VoteLog], leaning: Shards[Shard], heard: Bools, correlation: float, recipe: Recipe
) -> tuple[Blend, Point]:
    """The blend, and the estimate of its confusion model. `leaning` is what `anchored_to_heard` gives."""
    # Only the confusion model knows a habit from a truth, so the others do without those who have only habits.
    votes = leaning.map(attrgetter("votes")) if heard.all() else logs.map(partial(_votes_of, heard)).kept()
    workers, weights = len(heard), recipe.weights(correlation, depth(votes))
    work: tuple[Callable[[], Any], ...] = (
        partial(from_shares, Subtypes(), votes, workers),
        # Matrices learned against the model's own labels alone would confirm its shared errors.
        partial(over_shards, Confusion(), leaning, workers, pull=weights[0]),
        partial(weighted_votes, votes, workers, recipe.smoothing, recipe.power),
    )
    subtypes, confusion, shares = logs.together(work, "Learning the labeller")
    rarity = Rarity.of(votes, workers, subtypes, recipe.mostly_slips)
    parts = (
        shares.scaled(rarity.factors).weighted(heard),
        part_of(confusion).scaled(rarity.factors),
        part_of(subtypes).weighted(heard),
    )
    return Blend(parts, recipe.weights(correlation, depth=0) if rarity.lost_a_class else weights), confusion


def _votes_of(heard: Bools, log: VoteLog) -> Votes:
    return checkable_votes(log.keep_votes(heard[log.worker]))


def _anchored_to(heard: Bools, log: VoteLog) -> Shard:
    return anchored(
        checkable_votes(log), vote_shares(coded(log.keep_votes(heard[log.worker])))[log.checkable]
    )


def checkable_votes(log: VoteLog) -> Votes:
    """The votes to estimate from. A lone vote agrees with itself, and would teach that its worker is right."""
    return coded(log if log.checkable.all() else log.keep_tasks(log.checkable))


def part_of(fitted: Point) -> Part:
    parameters = fitted.estimate.parameters
    evidence = np.log(with_newcomer(fitted, parameters.matrices)).transpose(0, 2, 1)
    return Part(fitted.name, np.log(parameters.prevalence), evidence.copy(), in_logs=True)


def with_newcomer(fitted: Point, matrices: Floats) -> Floats:
    """Add the average worker, who also stands in for those with no vote to learn from."""
    seen = fitted.estimate.counts.any(axis=(1, 2))
    average = matrices[seen].mean(axis=0) if seen.any() else matrices.mean(axis=0)
    return np.concatenate([np.where(seen[:, None, None], matrices, average), average[None]])

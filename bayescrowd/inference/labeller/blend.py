"""Learning how to read people's votes.

Worker models multiply votes as if errors were independent, and so grow too sure. Weighted vote shares never do, but
learn less about workers and say little of one or two votes. So the blend leans on a simple worker model for the
first few votes, and on the shares as far as the log's errors are correlated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np

from bayescrowd.inference.engines.em import Point, SparsePoint, dense_estimate, sparse_estimate, starting_at
from bayescrowd.inference.labeller.correlation import depth
from bayescrowd.inference.labeller.evidence import Evidence
from bayescrowd.inference.labeller.parts import Blend, Part
from bayescrowd.inference.labeller.rarity import Rarity
from bayescrowd.inference.labeller.voting import weighted_votes
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.models import Confusion, Spammer, Subtypes, WorkerModel
from bayescrowd.models.steps.batches import lifts, with_lifts
from bayescrowd.models.steps.sparse import log_likelihoods
from bayescrowd.models.votes import Shard, Votes, coded, vote_shares
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.shards import Shards

# It has few enough parameters to be learned from any log, with any number of classes. Its habits move
# slowly, so that a batch of one class is not taken for them.
SIMPLE_MODEL = Spammer(typical_skill=(0.9, 0.25), habit_weight=5)


@dataclass(frozen=True)
class Recipe:
    """The constants of the labeller without gold. The accuracy benchmark scores their choice leave-one-log-out."""

    first_votes: float = 1.0
    """The number of votes on a task at which the simple model has half the weight."""
    halfway: float = 0.08
    """The error correlation at which vote shares get half of the rest."""
    subtype_share: float = 2 / 3
    """The subtypes model's part of what is then left, in a log deep enough for it."""
    smoothing: float = 2.5
    """The votes that each task starts with, as a multiple of the rate at which two votes disagree."""
    power: float = 0.5
    """A worker's weight in the shares is her precision to this power."""
    rare_ratio: float = 0.6
    """Below this ratio of a class's tasks to its votes, it is discounted."""
    panel_shares: float = 0.65
    """The weight of vote shares in the judges' reading."""
    panel_pull: float = 0.5
    """How far the judges' matrices are counted against the vote shares. Left to itself, a model sides with a bloc."""
    misled: float = 0.3
    """The prior share of tasks on which the judges' reading says nothing of the truth."""

    def on_shares(self, correlation: float) -> float:
        return correlation / (correlation + self.halfway)


@dataclass(frozen=True, eq=False)
class Training:
    """The votes of independent voters, as each part learns from them."""

    log: WholeLog
    start_from: Bools | None = None
    """(worker,): those whose vote shares the estimates start from. By default, all."""

    @property
    def workers(self) -> int:
        return len(self.log.workers)

    @cached_property
    def votes(self) -> Shards[Votes]:
        return self.log.shards.map(checkable_votes).kept()

    @cached_property
    def from_shares(self) -> Shards[Shard]:
        if self.start_from is None:
            return self.votes.map(starting_at).kept()
        return self.log.shards.map(partial(_starting_at_shares_of, self.start_from)).kept()

    def estimate(
        self, model: WorkerModel, matrices: bool, *, pull: float = 0.0, batches: bool = False
    ) -> Point | SparsePoint:
        if matrices:
            return dense_estimate(model, self.from_shares, self.workers, pull, batches=batches)
        return sparse_estimate(Spammer(), self.votes, self.workers)


def blend_of(
    training: Training, model: WorkerModel, point: Point | SparsePoint, correlation: float, recipe: Recipe
) -> Blend:
    """`model` takes the place of the one with as many levels. Unless its `point` has matrices, no part gets any."""
    votes = training.votes
    lifted = _lifted(training, point) if isinstance(point, Point) else None
    on_shares = recipe.on_shares(correlation)
    # The longest go first, so that the threads end together.
    work: list[Callable[[], Any]] = [
        *(_with_matrices(lifted, training.workers, model, on_shares) if lifted else []),
        partial(
            sparse_estimate,
            SIMPLE_MODEL,
            lifted.map(attrgetter("votes")) if lifted else votes,
            training.workers,
        ),
        partial(weighted_votes, votes, training.workers, recipe.smoothing, recipe.power),
    ]
    *others, simple, shares = votes.together(work, "Learning the labeller")
    first = part_of(simple)
    if not others:
        weights = np.array([on_shares, 1 - on_shares])
        return Blend.of((shares, first), weights, training.workers, np.array([0, recipe.first_votes]))
    subtypes, confusion = others
    rarity = Rarity.of(votes, training.workers, subtypes, simple, recipe.rare_ratio)
    parts = (
        shares.scaled(rarity.factors),
        first,
        part_of(confusion).scaled(rarity.factors),
        part_of(subtypes),
    )
    on_subtypes = 0.0 if rarity.lost_a_class else (1 - on_shares) * recipe.subtype_share * depth(votes)
    weights = np.array([on_shares, 0, 1 - on_shares - on_subtypes, on_subtypes])
    return Blend.of(parts, weights, training.workers, np.array([0, recipe.first_votes, 0, 0]))


def plain_blend(training: Training, recipe: Recipe) -> Blend:
    """Where workers agree no more than guessers, nothing shows who is better, and all count alike."""
    shares = weighted_votes(training.votes, training.workers, recipe.smoothing, power=0)
    return Blend.of((shares,), np.ones(1), training.workers)


def _lifted(training: Training, point: Point) -> Shards[Shard]:
    return training.from_shares.map(partial(with_lifts, lifts(point.estimate))).kept()


def _with_matrices(
    lifted: Shards[Shard], workers: int, model: WorkerModel, pull: float
) -> list[partial[Point]]:
    subtypes = model if model.levels > 1 else Subtypes()
    confusion = model if model.levels == 1 else Confusion()
    return [
        partial(dense_estimate, subtypes, lifted, workers),
        # Matrices learned against the model's own labels alone would confirm its shared errors.
        partial(dense_estimate, confusion, lifted, workers, pull),
    ]


def checkable_votes(log: VoteLog) -> Votes:
    """The votes to estimate from. A lone vote agrees with itself, and would teach that its worker is right."""
    return coded(log if log.checkable.all() else log.keep_tasks(log.checkable))


def _starting_at_shares_of(workers: Bools, log: VoteLog) -> Shard:
    shares = vote_shares(coded(log.keep_votes(workers[log.worker])))
    return starting_at(checkable_votes(log), shares[log.checkable])


def part_of(point: Point | SparsePoint) -> Part:
    if isinstance(point, SparsePoint):
        found = point.estimate
        seen = found.counts.trials.any(axis=1)
        every, named = log_likelihoods(_with_newcomer(found.ability, seen), _with_newcomer(found.habit, seen))
        start = found.prevalence.ravel()
        return Part("knowing", named.shape[1], start, Evidence(len(start), every[:, None], named))
    parameters = point.estimate.parameters
    matrices = _with_newcomer(parameters.matrices, point.estimate.counts.any(axis=(1, 2)))
    evidence = Evidence(len(parameters.prevalence), every=np.log(matrices).transpose(0, 2, 1).copy())
    return Part(point.name, matrices.shape[2], parameters.prevalence, evidence)


def _with_newcomer(values: Floats, seen: Bools) -> Floats:
    """Add a row for the average worker, who also stands in for those with no vote to learn from."""
    average = values[seen].mean(axis=0) if seen.any() else values.mean(axis=0)
    rows = np.concatenate([values, average[None]])
    rows[:-1][~seen] = average
    return rows

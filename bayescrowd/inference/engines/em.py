"""The `map` engine: a point estimate by expectation-maximisation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.models import Spammer, WorkerModel
from bayescrowd.models.interface import Steps
from bayescrowd.models.steps.batches import InBatches
from bayescrowd.models.steps.mixture import Estimate, Mixture
from bayescrowd.models.steps.sparse import SparseEstimate, SparseSpammer
from bayescrowd.models.votes import MAX_MATRIX_CELLS, Shard, Votes, some_tasks, vote_shares
from bayescrowd.numerics.arrays import Floats
from bayescrowd.shards import InMemory, Shards

MAX_PASSES = 100
MIN_PASSES = 6
# Large logs pin their workers down in few passes. So after this many, the votes visited are capped.
FIRST_PASSES = 4
MAX_VOTES_VISITED = 16_000_000
# However few the passes, one that moves half a percent of the votes is reported.
MAX_SLACK = 50
# A cell of a worker's matrix takes as long as this many votes.
VOTES_A_CELL = 3
# A pass is shared among threads. The number of pieces depends on the log alone, so that sums do too.
VOTES_A_PIECE = 250_000
MAX_PIECES = 4


def iterate[D, E, S: tuple[Any, ...]](
    model: Steps[D, E, S],
    start: E,
    shards: Sequence[D] | Shards[D],
    passes: int = MAX_PASSES,
    momentum: float = 0.0,
) -> tuple[E, bool]:
    """The estimate after at most that many passes over the shards, and whether it converged.

    With `momentum`, the statistics go on by up to that share of their last move (Nesterov's acceleration).
    """
    pieces = InMemory(shards) if isinstance(shards, Sequence) else shards
    old = start
    before: Any = None
    for done in range(passes):
        found: Any = pieces.total(partial(model.e_step, old))
        share = min(momentum, done / (done + 3))
        ahead = found._make(map(partial(_ahead, share), before, found)) if share else found
        new = model.m_step(old, ahead)
        if model.converged(old, new):
            return new, True
        old = new
        before = found
    return old, False


def _ahead(share: float, old: Floats, new: Floats) -> Floats:
    """A count falls by at most half, so that none turns negative."""
    ahead = new - old
    ahead *= share
    ahead += new
    return np.maximum(ahead, new / 2, out=ahead)


@dataclass(frozen=True, eq=False)
class Point:
    """A worker model's estimate, with a matrix for each worker."""

    name: str
    mixture: Mixture
    estimate: Estimate
    converged: bool

    @property
    def classes(self) -> int:
        return int(self.mixture.knowing.shape[1])

    def skill(self) -> tuple[Floats, Floats]:
        """Each worker's skill and its standard deviation, in a model with one level."""
        right = np.einsum("wkk->wk", self.estimate.parameters.matrices)
        variance = right * (1 - right) / (self.mixture.consistency + self.estimate.counts.sum(axis=2) + 1)
        others = self.classes - 1
        return (right.sum(axis=1) - 1) / others, np.sqrt(variance.sum(axis=1)) / others


@dataclass(frozen=True, eq=False)
class SparsePoint:
    """The spammer model's estimate, without matrices."""

    estimate: SparseEstimate
    converged: bool

    @property
    def classes(self) -> int:
        return int(self.estimate.habit.shape[1])


def point_estimate(
    model: WorkerModel, votes: Votes, workers: int, *, anchor: Floats | None = None, pull: float = 0.0
) -> Point:
    """Start from the labels of `anchor`, by default the vote shares. Each pass gives them the weight `pull`."""
    return dense_estimate(model, InMemory([starting_at(votes, anchor)]), workers, pull)


def dense_estimate(
    model: WorkerModel, shards: Shards[Shard], workers: int, pull: float = 0.0, *, batches: bool = False
) -> Point:
    """As `point_estimate`, from what `starting_at` gives. With `batches`, each worker's tasks have their own shares."""
    (classes, *_), votes, tasks = shards.total(_shard_sizes)
    mixture = mixture_of(model, classes)
    pieces = shards.split(_shard_pieces)
    start, _ = iterate(mixture, mixture.typical(workers), pieces, passes=1)
    steps = InBatches(mixture, (votes + 1) / (tasks + 1)) if batches else mixture
    work = votes + VOTES_A_CELL * start.counts.size
    return Point(model.name, mixture, *_within_budget(steps, start, pieces.map(partial(_pulled, pull)), work))


def sparse_estimate(model: Spammer, votes: Shards[Votes], workers: int) -> SparsePoint:
    (classes, *_), count = votes.total(_sizes)
    steps = SparseSpammer(model, classes)
    work = count + workers * classes * model.levels
    return SparsePoint(*_within_budget(steps, steps.typical(workers), votes.split(pieces_of), work))


def _within_budget(steps: Any, start: Any, pieces: Shards[Any], work: int) -> tuple[Any, bool]:
    passes = int(np.clip(FIRST_PASSES + MAX_VOTES_VISITED // work, MIN_PASSES, MAX_PASSES))
    # The fewer the passes, the further each has to go.
    near, converged = iterate(steps, start, pieces, passes - 2, momentum=1 - passes / MAX_PASSES)
    if converged:
        return near, True
    last, _ = iterate(steps, near, pieces, passes=1)
    # A step that is small after few passes is shrinking fast, so little is left to come.
    return last, steps.converged(near, last, min((MAX_PASSES / passes) ** 2, MAX_SLACK))


def starting_at(votes: Votes, anchor: Floats | None = None) -> Shard:
    """The votes with (task, class) probabilities for the first pass: by default, the vote shares."""
    return Shard(votes, vote_shares(votes) if anchor is None else anchor.astype(np.float32), pull=1.0)


def mixture_of(model: WorkerModel, classes: int) -> Mixture:
    if classes**2 > MAX_MATRIX_CELLS // 100:
        raise InputError(
            f"{classes:,} classes are too many for this, since it needs each worker's matrix of mistakes"
        )
    if (mixture := model.mixture(classes)) is None:
        raise InputError(f"the rows of {type(model).__name__} are no mixture, so only NUTS can fit it")
    return mixture


def _pulled(pull: float, shard: Shard) -> Shard:
    return shard._replace(pull=float(pull))


def _sizes(votes: Votes) -> tuple[list[int], int]:
    return [votes.classes], len(votes.answer)


def _shard_sizes(shard: Shard) -> tuple[list[int], int, int]:
    return *_sizes(shard.votes), len(shard.votes.gold)


def _runs(votes: Votes) -> list[slice]:
    count = min(1 + len(votes.answer) // VOTES_A_PIECE, MAX_PIECES)
    return [slice(*ends) for ends in pairwise(np.linspace(0, len(votes.gold), count + 1).astype(int))]


def pieces_of(votes: Votes) -> list[Votes]:
    return [some_tasks(votes, run) for run in _runs(votes)]


def _shard_pieces(whole: Shard) -> list[Shard]:
    return [Shard(some_tasks(whole.votes, run), whole.anchor[run], whole.pull) for run in _runs(whole.votes)]

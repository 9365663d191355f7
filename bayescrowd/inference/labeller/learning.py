"""Learning a labeller from a log: first from its votes, and then from its gold."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayescrowd.inference.engines.em import Point, over_shards, point_estimate
from bayescrowd.inference.labeller import gold
from bayescrowd.inference.labeller.additive import Labeller
from bayescrowd.inference.labeller.blend import (
    Recipe,
    anchored_to_heard,
    checkable_votes,
    default_blend,
    part_of,
    with_newcomer,
    with_shares,
)
from bayescrowd.inference.labeller.correlation import error_correlation
from bayescrowd.inference.labeller.panel import Reading
from bayescrowd.inference.labeller.parts import Blend
from bayescrowd.logs import VoteLog
from bayescrowd.models import Confusion, GoldModel, WorkerModel
from bayescrowd.models.votes import coded
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.shards import InMemory, Shards
from bayescrowd.workers.copies import one_vote_a_ring
from bayescrowd.workers.kappa import informative


@dataclass(frozen=True, eq=False)
class Learned:
    labeller: Labeller
    voters: VoteLog
    """The votes that a worker model may take as independent: one for each person, ring of copies and judges' panel."""
    point: Point
    """The worker model's estimate from them, with no gold but control questions."""
    heard: Bools
    """(worker,): False for those who have only a habit."""
    validated: Floats | None = None
    """(task, class) for the tasks whose gold corrected the labeller, each from a fit without it."""


@dataclass(frozen=True)
class Learner:
    model: WorkerModel | None = None
    """None for the default blend."""
    alone: bool = False
    """Whether the model labels without the vote shares, and so with no allowance for correlated errors."""
    gold_model: GoldModel = field(default_factory=GoldModel)
    recipe: Recipe = field(default_factory=Recipe)

    def learn(self, log: VoteLog, anchor: Floats | None = None) -> Learned:
        """With `anchor`, (task, class), workers' matrices are counted against those probabilities."""
        return self.corrected(self.from_votes(log.keep_gold(log.control), anchor), log)

    def corrected(self, learned: Learned, log: VoteLog, activity: gold.Activity | None = None) -> Learned:
        """With the `activity` of the whole log, `log` need only have the tasks with gold."""
        if not gold.teaching(log).any():
            return learned
        correction, validated = gold.correction(
            self.gold_model, gold.design_of(log, learned.labeller.label(log), activity)
        )
        labeller = replace(learned.labeller, correction=correction)
        return replace(
            learned, labeller=labeller, voters=replace(learned.voters, gold=log.gold), validated=validated
        )

    def from_votes(self, log: VoteLog, anchor: Floats | None = None) -> Learned:
        if not log.judge[log.worker_votes > 0].any():
            return self._from_people(log, anchor)
        reading = Reading.of(log, self.recipe)
        learned = self._from_people(reading.voters, anchor)
        people = learned.labeller.people.weighted(~log.judge)
        panel = reading.panel(learned.point, learned.voters, people, self.recipe.misled)
        labeller = replace(learned.labeller, people=people, panel=panel)
        judges = np.append(log.judge, False)[:, None, None]
        counted = counted_against(log, labeller.label(log))
        confusion = np.where(
            judges, with_newcomer(counted, counted.estimate.parameters.matrices), labeller.confusion
        )
        return replace(learned, labeller=replace(labeller, confusion=confusion))

    def _from_people(self, log: VoteLog, anchor: Floats | None) -> Learned:
        """A ring of copies is learned as one worker, whose evidence its accounts share."""
        voters, place = one_vote_a_ring(log)
        learned = self._from_voters(voters, anchor)
        if voters is log:
            return learned
        shares = np.bincount(log.worker, (1 / np.bincount(place))[place], len(log.workers))
        shares = np.where(log.worker_votes, shares / np.maximum(log.worker_votes, 1), 1)
        rows, people = (
            np.append(np.where(log.judge, np.arange(len(shares)), log.source), -1),
            learned.labeller.people,
        )
        parts = tuple(replace(part, evidence=part.evidence[rows]).weighted(shares) for part in people.parts)
        confusion = learned.labeller.confusion[rows]
        return replace(
            learned,
            labeller=replace(learned.labeller, people=replace(people, parts=parts), confusion=confusion),
        )

    def _from_voters(self, log: VoteLog, anchor: Floats | None) -> Learned:
        counted = (
            None if anchor is None else counted_against(log.keep_tasks(log.checkable), anchor[log.checkable])
        )
        return self.from_shards(InMemory([log]), log, counted)

    def from_shards(self, logs: Shards[VoteLog], voters: VoteLog, counted: Point | None = None) -> Learned:
        """From independent voters, whom `voters` names. `counted` takes the place of the model's own matrices."""
        votes, workers = logs.map(checkable_votes).kept(), len(voters.workers)
        heard = informative(logs)
        leaning = anchored_to_heard(logs, votes, heard)
        point = fitted = over_shards(self.model or Confusion(), leaning, workers)
        if self.alone:
            correlation = error_correlation(votes, point) if len(point.mixture.centre) == 1 else np.nan
            blend = Blend((part_of(point),), np.ones(1))
        elif self.model is None and counted is None:
            correlation = error_correlation(votes, point)
            blend, fitted = default_blend(logs, leaning, heard, correlation, self.recipe)
        else:
            plain = over_shards(Confusion(), leaning, workers) if self.model else point
            correlation, fitted = error_correlation(votes, plain), counted or point
            blend = with_shares(votes, fitted, correlation, self.recipe)
        confusion = with_newcomer(fitted, fitted.estimate.parameters.confusion)
        return Learned(
            Labeller(voters.classes, voters.workers, blend, confusion, correlation), voters, point, heard
        )


def counted_against(log: VoteLog, belief: Floats) -> Point:
    """Each worker's matrix, were the truth drawn from `belief`, (task, class)."""
    return point_estimate(Confusion(), coded(log), len(log.workers), anchor=belief, pull=1.0)

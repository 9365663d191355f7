"""Judges, who share their errors.

Models are trained alike, so many of them agreeing is little more than one of them being sure. Their votes make
one *reading* of each task, and the reading counts as one voter, whose reliability people's votes show.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayescrowd.inference.engines.em import Point, point_estimate
from bayescrowd.inference.labeller.blend import Recipe, part_of
from bayescrowd.inference.labeller.parts import Blend, Part, add_up
from bayescrowd.logs import VoteLog
from bayescrowd.models import Confusion
from bayescrowd.models.votes import as_table, coded, task_posteriors, vote_shares
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import normalised

# The prior on the reading's reliability counts as this many tasks.
PRIOR_TASKS = 20.0


@dataclass(frozen=True, eq=False)
class Panel:
    judges: Blend
    """Gives the reading: the probability of each label."""
    judge: Bools
    """(worker,)."""
    factors: Floats
    """(label, truth): what a reading of each label does to the odds of each class."""

    @property
    def evidence(self) -> Floats:
        """The blend's, and a last column that counts judges' votes."""
        evidence = self.judges.evidence
        return np.dstack([evidence, np.append(self.judge, False)[:, None] * np.ones(evidence.shape[1])])

    def revise(self, belief: Floats, totals: Floats) -> Floats:
        factors = self.judges.belief(totals[:, :-1]) @ self.factors
        return normalised(belief * np.where(totals[:, -1:] > 0.5, factors, 1))


@dataclass(frozen=True, eq=False)
class Reading:
    """What the judges of a log say, before anything is known of how far they are right."""

    judges: Blend
    shares: Floats
    """(label,): the mean reading."""
    voters: VoteLog
    """The log with the reading's likeliest label, under the first judge's name, in place of the judges' votes."""
    unanimous: Bools
    """(task,): whether all its judges gave one label."""

    @classmethod
    def of(cls, log: VoteLog, recipe: Recipe) -> Self:
        theirs = log.keep_votes(log.judge[log.worker])
        judges, votes = _blend(theirs, recipe), coded(theirs)
        evidence = judges.evidence.reshape(-1, judges.evidence.shape[2])
        reading, heard = judges.belief(add_up(votes.starts, votes.answer, evidence)), theirs.task_votes > 0
        kept = ~log.judge[log.worker]
        kept[np.flatnonzero(~kept)[theirs.starts[:-1][heard]]] = True
        voters = log.keep_votes(kept)
        panel = log.judge[voters.worker]
        label = np.where(panel, reading.argmax(axis=1)[voters.task], voters.label).astype(np.int32)
        voters = replace(
            voters, worker=np.where(panel, np.int32(log.judge.argmax()), voters.worker), label=label
        )
        shares = normalised(reading[heard & ~log.control].sum(axis=0) + 1)
        return cls(judges, shares, voters, vote_shares(votes).max(axis=1) == 1)

    def panel(self, fitted: Point, voters: VoteLog, people: Blend, misled: float) -> Panel:
        """`fitted` is an estimate from `voters`, which may lack copies, and `people` reads the other votes."""
        classes, (read, seen) = len(self.shares), self._counts(fitted, voters)
        # A misled panel says nothing of the truth, and its own class shares are then in doubt too.
        prior = (1 - misled) * np.eye(classes) + misled * normalised(np.sqrt(self.shares))
        weight, portions = PRIOR_TASKS / classes, normalised(read.T + 1e-9).T[..., None]
        split = normalised(seen[0] + weight * portions[0] * prior)
        # A unanimous panel errs less often than a split one. Until people show by how much, it is by half.
        halved = normalised((seen[0] + np.diag(seen[0].sum(axis=1))) / 2 + weight * prior)
        unanimous = normalised(seen[1] + weight * portions[1] * halved)
        reliability = portions[0] * split + portions[1] * unanimous
        unvoted = people.belief(np.zeros((1, sum(len(part.start) for part in people.parts))))
        return Panel(self.judges, voters.judge, reliability / unvoted)

    def _counts(self, fitted: Point, voters: VoteLog) -> tuple[Ints, Floats]:
        """The tasks read, (unanimous, label), and those that people saw too, (unanimous, label, truth)."""
        classes, parameters = len(self.shares), fitted.estimate.parameters
        theirs = voters.judge[voters.worker]
        task = voters.task[theirs]
        row = self.unanimous[task] * classes + voters.label[theirs]
        kinds, _ = task_posteriors(coded(voters), parameters.prevalence, as_table(parameters.matrices))
        truth = kinds[task].reshape(len(task), classes, -1).sum(axis=2) * voters.checkable[task, None]
        seen = np.column_stack([np.bincount(row, column, 2 * classes) for column in truth.T])
        return np.bincount(row, minlength=2 * classes).reshape(2, -1), seen.reshape(2, classes, classes)


def _blend(log: VoteLog, recipe: Recipe) -> Blend:
    """Vote shares and a confusion model. A family of n weighs √n, and a judge's samples share its vote."""
    classes, first = len(log.classes), log.source == np.arange(len(log.workers))
    kin = np.maximum(np.bincount(log.family + 1, first)[log.family + 1], 1) ** -0.5
    weights = np.append(kin / np.bincount(log.source)[log.source], 0)
    shares = Part("votes", np.full(classes, 1e-6), weights[:, None, None] * np.eye(classes), in_logs=False)
    # To a confusion model, a judge's further samples would prove it right.
    once = log.keep_votes(first[log.worker])
    fitted = point_estimate(Confusion(), coded(once.keep_tasks(once.checkable)), len(log.workers))
    model = part_of(fitted).weighted(first * kin)
    # A judge on its own has nobody to be measured against.
    weight = (1 - recipe.panel_shares) * float(
        once.checkable.sum() / np.maximum(np.count_nonzero(once.task_votes), 1)
    )
    return Blend((shares, model), np.array([1 - weight, weight])).weighted(log.judge)

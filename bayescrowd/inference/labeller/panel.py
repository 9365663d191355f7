"""Judges, who share their errors.

Models are trained alike, so many of them agreeing is little more than one of them being sure. Their votes make
one *reading* of each task, and the reading counts as one voter, whose reliability people's votes show.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array

from bayescrowd.answers import answers_of
from bayescrowd.answers.classes import likeliest
from bayescrowd.inference.labeller.blend import Recipe, Training, part_of
from bayescrowd.inference.labeller.evidence import Evidence, counting
from bayescrowd.inference.labeller.parts import Blend, Part
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import account_weights, is_original, judges_alone, merged_rings
from bayescrowd.logs.whole import WholeLog
from bayescrowd.models import Confusion
from bayescrowd.models.votes import coded, vote_shares
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import normalised
from bayescrowd.workers.account import Account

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
    def evidence(self) -> tuple[Evidence, ...]:
        """The blend's, and a last column that counts judges' votes."""
        return (*self.judges.evidence, counting(np.append(self.judge, False)))

    def revise(self, belief: Floats, totals: Floats) -> Floats:
        factors = self.judges.belief(totals[:, :-1]) @ self.factors
        return normalised(belief * np.where(totals[:, -1:] > 0.5, factors, 1))


class _Counts(NamedTuple):
    shares: Floats
    """(label,): the summed reading of the real tasks."""
    read: Ints
    """(unanimous, label): the tasks, by the reading's likeliest label."""
    seen: Floats
    """(unanimous, label, truth): those that people saw too."""


@dataclass(frozen=True, eq=False)
class Reading:
    """What the judges of a log say, before anything is known of how far they are right."""

    judges: Blend

    @classmethod
    def of(cls, log: WholeLog, matrices: bool, recipe: Recipe) -> Self:
        """Vote shares, and a worker model of the judges. One that only repeats an answer is left out of both."""
        outline = log.outline
        classes = len(log.classes)
        # To a worker model, a judge's further samples would prove it right.
        first = log.judge & is_original(outline)
        once = log.of_workers(first)
        heeded = ~Account.of(once).one_answer[outline.source]
        weights = np.append(heeded * account_weights(outline), 0)[:, None, None]
        shares = Part(
            "votes", classes, np.full(classes, 1e-6), Evidence(classes, named=weights), in_logs=False
        )
        point = Training(once.of_workers(heeded)).estimate(Confusion(), matrices, pull=recipe.panel_pull)
        model = part_of(point).weighted(first * heeded)
        # A judge on its own has nobody to be measured against.
        checkable, voted = once.total(_checkable_and_voted)
        weight = (1 - recipe.panel_shares) * checkable / max(voted, 1)
        blend = Blend.of((shares, model), np.array([1 - weight, weight]), len(first))
        return cls(blend.of_rows(np.arange(len(first)), log.judge * 1.0))

    def as_one_voter(self, log: VoteLog) -> VoteLog:
        """The log with the reading's likeliest label, under the first judge's name, in place of the judges' votes."""
        theirs = np.flatnonzero(log.judge[log.worker])
        kept = ~log.judge[log.worker]
        kept[theirs[np.diff(log.task[theirs], prepend=-1) > 0]] = True
        voters = log.keep_votes(kept)
        by_panel = log.judge[voters.worker]
        worker = np.where(by_panel, log.judge.argmax(), voters.worker).astype(np.int32)
        label = np.where(by_panel, likeliest(self.judges.label(log))[voters.task], voters.label).astype(
            np.int32
        )
        return replace(voters, worker=worker, label=label)

    def panel(self, log: WholeLog, voters: Part, people: Blend, misled: float) -> Panel:
        """`voters` reads the votes of people and of the panel as one voter, and `people` those of people alone."""
        shares, read, seen = log.total(partial(self._counts, voters))
        classes = len(shares)
        # A misled panel says nothing of the truth, and its own class shares are then in doubt too.
        prior = (1 - misled) * np.eye(classes) + misled * normalised(np.sqrt(shares + 1))
        weight = PRIOR_TASKS / classes
        portions = normalised(read.T + 1e-9).T[..., None]
        split = normalised(seen[0] + weight * portions[0] * prior)
        # A unanimous panel errs less often than a split one. Until people show by how much, it is by half.
        halved = normalised((seen[0] + np.diag(seen[0].sum(axis=1))) / 2 + weight * prior)
        unanimous = normalised(seen[1] + weight * portions[1] * halved)
        reliability = portions[0] * split + portions[1] * unanimous
        return Panel(self.judges, log.judge, reliability / people.prior)

    def _counts(self, part: Part, log: VoteLog) -> _Counts:
        classes = len(log.classes)
        theirs = judges_alone(log)
        unanimous = vote_shares(coded(theirs)).max(axis=1) == 1
        voters = merged_rings(self.as_one_voter(log))
        by_panel = log.judge[voters.worker]
        task = voters.task[by_panel]
        row = unanimous[task] * classes + voters.label[by_panel]
        incidence = coo_array((voters.checkable[task] * 1.0, (row, task)), (2 * classes, len(log.tasks)))
        return _Counts(
            self.judges.label(theirs)[(theirs.task_votes > 0) & ~log.control].sum(axis=0),
            np.bincount(row, minlength=2 * classes).reshape(2, classes),
            (incidence @ answers_of(log).settled(log, part.label(voters))).reshape(2, classes, classes),
        )


def _checkable_and_voted(log: VoteLog) -> tuple[int, int]:
    return int(log.checkable.sum()), int(np.count_nonzero(log.task_votes))

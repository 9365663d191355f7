"""How many votes each task should have on offer. It follows from the project's votes alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayescrowd import progress
from bayescrowd.inference.earlier import joined, without_repeats
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.numerics.arrays import Bools, Ints
from bayescrowd.platforms.label_studio import Settings
from bayescrowd.processes.choice.plan import Plan, decided, wanting
from bayescrowd.processes.running.votes import ProjectVotes
from bayescrowd.workers.copies import originals, with_copies


@dataclass
class ByPlan:
    """A chosen process, as the decider of a run."""

    plan: Plan
    learns: bool
    pilot: VoteLog | None
    learned: tuple[pd.DataFrame, Plan] | None = None
    """The votes last learned from, and the plan that they gave. It only saves learning the same again."""

    def classes(self, settings: Settings, label: str | None) -> tuple[str, ...]:
        return self.plan.classes

    def knows(self, workers: Sequence[str] | pd.Index) -> Bools:
        labeller = self.plan.labeller
        return np.zeros(len(workers), bool) if labeller is None else labeller.codes(workers) >= 0

    def decide(self, votes: ProjectVotes, answerable: Bools) -> pd.DataFrame:
        if self.pilot is None or self.knows(votes.log.workers).all():
            return decisions(self.plan, votes)
        if self.learned is None or not self.learned[0].equals(votes.table):
            self.learned = votes.table, relearned(self.plan, self.pilot, votes.log)
        return decisions(self.learned[1], votes)

    def warnings(self, votes: ProjectVotes) -> list[Caveat]:
        if not self.learns or self.pilot is not None or self.knows(votes.log.workers).all():
            return []
        message = (
            "New workers count as average ones, because the process was saved without its votes. To learn how "
            "good they are, run `process choose` again."
        )
        return [Caveat("new-workers-not-learned", message)]


def relearned(plan: Plan, pilot: VoteLog, log: VoteLog) -> Plan:
    """The plan, with a labeller learned from the log that it was chosen on together with the new votes."""
    assert plan.labeller is not None
    votes = WholeLog.of(joined(*without_repeats(log.keep_tasks(log.task_votes > 0), pilot)))
    with progress.bar("Learning new workers"):
        learned = plan.labeller.learner.learn(with_copies(votes, originals(votes)))
    return replace(plan, labeller=replace(learned.labeller, content=plan.labeller.content))


def decisions(plan: Plan, votes: ProjectVotes) -> pd.DataFrame:
    """As `decided`, except that a rule which asked for several votes at once is not asked again until all are in.

    Otherwise what a task gets would depend on the moments at which the project is read.
    """
    log = votes.log
    table = decided(plan, log)
    ordered = np.zeros(len(log.tasks), np.int64)
    going = log.task_votes > 0
    while going.any():
        wanted = decided(plan, log.keep_votes(votes.turn < ordered[log.task])).wanted.to_numpy()
        ordered += wanted * going
        going &= (wanted > 0) & (ordered < log.task_votes)
    wanted = np.where(ordered > log.task_votes, ordered - log.task_votes, table.wanted)
    voted = log.task_votes > 0
    return wanting(table, wanted).assign(
        label=table.label.where(voted), confidence=table.confidence.where(voted)
    )


def rationed(table: pd.DataFrame, on_offer: Ints, answerable: Bools, left: int) -> Ints:
    """(task,): the wanted votes that fit in the `left` of a budget.

    Offers that stand come first, since someone may be working on them. Then come the tasks with the fewest
    votes, the least sure first, and last those that nobody is there to answer.
    """
    wanted = table.wanted.to_numpy()
    order = np.lexsort((table.confidence.fillna(0), table.votes, ~answerable))
    standing = np.minimum(wanted, on_offer) * answerable
    claims = np.concatenate([standing[order], (wanted - standing)[order]])
    granted = np.diff(np.minimum(claims.cumsum(), max(left, 0)), prepend=0)
    return np.asarray(granted.reshape(2, -1).sum(axis=0)[order.argsort()])

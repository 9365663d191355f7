"""Learning a labeller from a log: from its votes, then from its gold, and last from its tasks' content."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bayescrowd.inference.content.prior import learn_content
from bayescrowd.inference.engines.em import Point, SparsePoint
from bayescrowd.inference.labeller import gold
from bayescrowd.inference.labeller.blend import Recipe, Training, blend_of, part_of, plain_blend
from bayescrowd.inference.labeller.correlation import error_correlation
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.inference.labeller.panel import Reading
from bayescrowd.inference.labeller.parts import Blend
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import is_original, merged_rings, people_alone, ring_of, ring_shares
from bayescrowd.logs.whole import WholeLog
from bayescrowd.models import Confusion, ContentModel, GoldModel, WorkerModel
from bayescrowd.numerics.arrays import Floats
from bayescrowd.workers.account import Account

# People show how good they are by meeting on this many tasks.
LEAST_SHARED = 20


@dataclass(frozen=True, eq=False)
class Learned:
    labeller: Labeller
    as_voters: Callable[[VoteLog], VoteLog]
    """Leaves a log the votes that may be taken as independent: one for each person, ring and panel of judges."""
    point: Point | SparsePoint
    """The worker model's estimate from those, with no gold but control questions and nobody who would mislead it."""
    account: Account
    validated: Floats | None = None
    """(task, class) for the tasks whose gold corrected the labeller, each from a fit without it."""
    with_content: Floats | None = None
    """The same for all the tasks of the check, if the labeller uses content."""


@dataclass(frozen=True)
class Learner:
    """How a labeller is learned. It is stored with the labeller."""

    model: WorkerModel = field(default_factory=Confusion)
    alone: bool = False
    """Whether the model labels by itself, and so with no allowance for correlated errors."""
    matrices: bool = True
    """Whether each worker gets a matrix. With very many classes none could be learned."""
    gold_model: GoldModel = field(default_factory=GoldModel)
    recipe: Recipe = field(default_factory=Recipe)
    content_model: ContentModel = field(default_factory=ContentModel)

    def learn(self, log: VoteLog | WholeLog) -> Learned:
        """Copies must be marked in the log as samples of their originals."""
        whole = WholeLog.of(log)
        return self.with_content(self._from_votes_and_gold(whole.votes_alone), whole)

    def with_content(self, learned: Learned, whole: WholeLog) -> Learned:
        if not whole.outline.content.size:
            return learned
        log = whole.in_memory
        belief = learned.labeller.label(log)
        if learned.validated is not None:
            belief[gold.teaching(log)] = learned.validated
        if (found := learn_content(self.content_model, log, belief)) is None:
            return learned
        labeller = replace(learned.labeller, content=found.prior)
        return replace(learned, labeller=labeller, with_content=found.validated)

    def _from_votes_and_gold(self, whole: WholeLog) -> Learned:
        if not gold.teaching(whole.gold_tasks).any():
            return self.from_votes(whole)
        learned = self.corrected(self.from_votes(whole.map(_with_controls_alone)), whole)
        # Gold may show more of a worker. That is used last, so that no task's gold has a part in its validation.
        account = Account.of(whole)
        labeller = learned.labeller if self.alone else learned.labeller.heeding(~account.not_trying)
        return replace(learned, labeller=labeller, account=account)

    def corrected(self, learned: Learned, log: VoteLog | WholeLog) -> Learned:
        whole = WholeLog.of(log)
        known = whole.gold_tasks
        if not gold.teaching(known).any():
            return learned
        activity = whole.total(partial(_activity, learned.labeller))
        design = gold.design_of(known, learned.labeller.label(known), activity, patterns=self.matrices)
        correction, validated = gold.correction(self.gold_model, design)
        return replace(
            learned, labeller=replace(learned.labeller, correction=correction), validated=validated
        )

    def from_votes(self, log: VoteLog | WholeLog) -> Learned:
        whole = WholeLog.of(log)
        judged = whole.judge.any() and whole.census.worker_votes[whole.judge].any()
        reading = Reading.of(whole, self.matrices, self.recipe) if judged else None
        # One person against the judges cannot show which of them erred. She is then believed, and they are held to her.
        believed = judged and _work_alone(whole)
        as_voters = _people_as_voters if believed else partial(_as_voters, reading)
        voters = whole.map(as_voters)
        account = Account.of(whole)
        silenced = account.not_trying & ~whole.judge & (not self.alone)
        training = Training(voters.of_workers(~(silenced & account.misleading)))
        point = training.estimate(self.model, self.matrices, batches=not self.alone)
        correlation = error_correlation(training.votes, point)
        people = self._blend(training, point, correlation, account.agree).heeding(~silenced)
        if whole.judge.any() or not is_original(whole.outline).all():
            # The accounts of a ring share its evidence, and judges speak through the panel.
            people = people.of_rows(ring_of(whole.outline), ring_shares(whole) * ~whole.judge)
        model = part_of(point).weighted(~silenced & ~(whole.judge & believed))
        panel = reading.panel(whole, model, people, self.recipe.misled) if reading else None
        labeller = Labeller(whole.classes, whole.workers, self, people, model.prior, correlation, panel)
        return Learned(labeller, as_voters, point, account)

    def _blend(
        self, training: Training, point: Point | SparsePoint, correlation: float, agree: bool
    ) -> Blend:
        if self.alone:
            return Blend.of((part_of(point),), np.ones(1), training.workers)
        if not agree:
            return plain_blend(training, self.recipe)
        return blend_of(training, self.model, point, correlation, self.recipe)


def _work_alone(log: WholeLog) -> bool:
    """Whether people voted, but hardly ever two of them on one task."""
    seen, shared = log.total(_people_on_tasks)
    return bool(shared < min(LEAST_SHARED, seen / 2))


def _people_on_tasks(log: VoteLog) -> tuple[int, int]:
    people = people_alone(log)
    return int((people.task_votes > 0).sum()), int(((people.task_votes > 0) & people.checkable).sum())


def _with_controls_alone(log: VoteLog) -> VoteLog:
    return log.keep_gold(log.control) if (log.has_gold & ~log.control).any() else log


def _as_voters(reading: Reading | None, log: VoteLog) -> VoteLog:
    return merged_rings(reading.as_one_voter(log) if reading else log)


def _people_as_voters(log: VoteLog) -> VoteLog:
    return merged_rings(people_alone(log))


def _activity(labeller: Labeller, log: VoteLog) -> gold.Activity:
    return gold.activity_of(log, labeller.label(log))

"""What the fits of ratings, pairs and several labels share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayescrowd.files.results import FIT_FILE
from bayescrowd.files.storage import Files
from bayescrowd.inference.checks import caveats
from bayescrowd.inference.checks.diagnostics import Convergence
from bayescrowd.inference.checks.sample import on_picked_gold
from bayescrowd.inference.content.prior import ContentPrior
from bayescrowd.inference.content.storing import content_groups
from bayescrowd.inference.engines.propagation import Solution, solve
from bayescrowd.inference.fitted import Fitted
from bayescrowd.inference.posterior.groups import Variables, plain_group, tree_of
from bayescrowd.inference.storage import stored
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import people_alone
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.models.kinds.interface import KindModel, Parameters, Values, affordable_tasks
from bayescrowd.numerics.arrays import Floats

ENGINE = "propagation"
# It takes this many gold tasks to doubt them.
MIN_GOLD = 10
TASKS_DRAWN = 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KindFit(Fitted):
    """The fit of ratings, pairs or several labels.

    Attributes
    ----------
    labels : pandas.DataFrame
        For ratings `task, score, score_low, score_high, votes`, and on a short scale `label, confidence` and
        `p_<step>`. Otherwise `task, label, confidence, votes`, and `p_` for each outcome or box. Then the task's
        inputs, and `flag`.
    workers : pandas.DataFrame
        `worker, votes`, `skill` with `_low` and `_high`, `flag, kind`, and her traits: `careful`, and
        `bias, scale, noise` for ratings, `reliability, lean` for pairs, or `finds, adds` for several labels.
    review : pandas.DataFrame
        The least sure tasks, for an expert to fill in.
    posterior : xarray.DataTree
        Draws of each worker's skill and traits, and of the items' scores or the first 1,000 tasks' truths.
    warnings : tuple of Caveat
    log : VoteLog

    Examples
    --------
    >>> bc.fit("data/sample_ratings.csv").labels.columns[:5].tolist()
    ['task', 'score', 'score_low', 'score_high', 'votes']
    """

    worker_model: KindModel[Any]
    parameters: Parameters
    calibration: Floats
    """The few numbers by which a check corrects the beliefs; empty without one."""
    from_votes: Floats
    """The belief about each task before that. A sampled task's own gold has no part in it."""
    held_out: Floats
    """The belief about each task of `sample`, from a fit and a calibration that did not see its gold."""
    converged: bool
    convergence: Convergence | None = None
    """That of NUTS, if it sampled the posterior."""
    of_people: bool = False
    """Whether the model was learned from people alone, so that judges only predict them."""
    prior: ContentPrior | None = None

    error_name: ClassVar[str]
    """What `error_with` measures, in words."""

    def __repr__(self) -> str:
        return f"<Fit of {self.log}>"

    @staticmethod
    def check(log: VoteLog) -> None:
        """Refuse a log that cannot be fitted."""

    @staticmethod
    @abstractmethod
    def calibration_from(sample: VoteLog, belief: Floats) -> Floats:
        """From beliefs about the sample's tasks that their gold had no part in."""

    @staticmethod
    @abstractmethod
    def corrected_by(calibration: Floats, belief: Floats, log: VoteLog) -> Floats: ...

    @abstractmethod
    def truths(self, found: Solution, count: int, rng: np.random.Generator) -> dict[str, Variables]:
        """By group of the posterior: that many draws of the tasks' or the items' truths."""

    @abstractmethod
    def sampled_truths(
        self, found: Solution, draws: Values, rng: np.random.Generator
    ) -> dict[str, Variables]:
        """Those of the groups that come from draws of the variables of the PyMC statement."""

    @abstractmethod
    def error_with(self, votes: int, rng: np.random.Generator) -> float:
        """The error to expect with that many votes a task."""

    @abstractmethod
    def _gold_scores(self, truth: Floats, mean: Floats, variance: Floats) -> Mapping[str, Any]:
        """Each array is (sampled task, feature)."""

    @property
    def approximate(self) -> bool:
        return self.convergence is None

    @property
    def errors_a_task(self) -> float:
        """How many times the cost of such an error falls on one task."""
        return 1.0

    @property
    def error_is_checked(self) -> bool:
        """Whether gold has measured the error that more votes cannot remove."""
        return False

    @property
    def tasks_drawn(self) -> int:
        """The posterior has draws of the truths of this many tasks, the first ones."""
        return min(len(self.log.tasks), affordable_tasks(TASKS_DRAWN, self.from_votes.shape[1]))

    @property
    def axes(self) -> dict[str, Any]:
        """The names along the axes of the posterior."""
        return {"worker": self.log.workers, "task": self.log.tasks[: self.tasks_drawn]}

    def numbers_a_draw(self, found: Solution) -> int:
        return 4 * len(self.log.workers)

    def calibrated(self, belief: Floats) -> Floats:
        return self.corrected_by(self.calibration, belief, self.log) if len(self.calibration) else belief

    @property
    def content(self) -> ContentPrior | None:
        return self.prior

    @property
    def validated_by_votes(self) -> Floats:
        return self.held_out

    def _of_votes(self, votes: WholeLog) -> Self:
        from_votes = self.from_votes[self.log.voted]
        return replace(
            self, whole=votes, from_votes=from_votes, held_out=self.held_out[self.sample.voted], prior=None
        )

    def _revised(self, belief: Floats, log: VoteLog) -> Floats:
        belief = self.calibrated(belief)
        return self.prior.revise(belief, log) if self.prior else belief

    @cached_property
    def belief(self) -> Floats:
        return self._revised(self.from_votes, self.log)

    def belief_about(self, log: VoteLog) -> Floats:
        known = self.parameters.among(self.log.workers.get_indexer(log.workers))
        votes = people_alone(log) if self.of_people else log
        # `with_judges` reads no belief about a task that people did not see.
        unread = np.ones((len(log.tasks), self.from_votes.shape[1]))
        belief = solve(self.worker_model, votes, known).belief if len(votes.task) else unread
        return self._revised(self.with_judges(belief, log), log)

    @property
    def predicted(self) -> bool:
        """Whether the log has judges, and people or a check to hold them to."""
        return self.of_people or bool(self.log.judge.any() and len(self.sample.gold) >= MIN_GOLD)

    def with_judges(self, belief: Floats, log: VoteLog) -> Floats:
        """A belief from people's votes alone, joined with what the judges predict."""
        if not self.of_people or self.proxy is None:
            return belief
        regression = self.proxy.regression
        seen = np.bincount(log.task, ~log.judge[log.worker], len(log.tasks)) > 0
        return self.answers.with_prediction(
            belief, seen, regression.predict(log), regression.error, self.proxy.usual
        )

    @cached_property
    def people_solution(self) -> Solution:
        """As `solution`, without the votes of judges that only predict."""
        if not self.of_people:
            return self.solution
        return solve(self.worker_model, people_alone(self.all_votes.in_memory), self.parameters)

    def error_with_judges(self, votes: int, rng: np.random.Generator) -> float | None:
        """As `error_with`, with the judges' votes too. None if that cannot be told."""
        return None

    @cached_property
    def solution(self) -> Solution:
        """The parameters applied to the log again, so that a stored fit gives what a new one does."""
        return solve(self.worker_model, self.all_votes.in_memory, self.parameters)

    @cached_property
    def without_vote(self) -> Floats:
        """The belief about each vote's task from the other voters, on the scale of the votes."""
        return self.solution.without_vote

    @property
    def expected_of_votes(self) -> Floats:
        """For each vote, the belief that it should match: gold, or else what the other workers say."""
        log = self.log
        return np.where(log.has_gold[log.task, None], self.settled[log.task], self.without_vote)

    def _with_votes(self, votes: int, rng: np.random.Generator) -> Floats:
        found = self.people_solution
        return self.worker_model.with_votes(found.parameters, found.votes, found.state, votes, rng)

    @property
    def traits(self) -> Mapping[str, Floats]:
        return {"careful": self.parameters.crowd.care, **self.worker_model.described(self.parameters)}

    @cached_property
    def workers(self) -> pd.DataFrame:
        modelled = ~(self.log.judge & self.of_people)
        return super().workers.assign(
            **{name: np.where(modelled, each, np.nan) for name, each in self.traits.items()}
        )

    def _caveats(self) -> Iterator[Caveat]:
        yield from caveats.on_the_log(self.whole, self.beyond_chance)
        yield from on_picked_gold(self.posterior)
        yield from self.on_people()
        yield from self._on_gold()
        yield from self._own_warnings()
        yield from caveats.on_em(self.converged)
        yield from caveats.on_sampling(self.convergence) if self.convergence else ()

    def _own_warnings(self) -> Iterator[Caveat]:
        return iter(())

    def _on_gold(self) -> Iterator[Caveat]:
        if not self.beyond_chance or len(self.sample.gold) < MIN_GOLD:
            return
        truth = self.answers.features[self.sample.gold]
        expected, _ = self.answers.moments(self.from_votes[self.log.check > 0])
        products = ((truth - truth.mean(axis=0)) * (expected - expected.mean(axis=0))).sum(axis=1)
        if products.sum() < np.sqrt(products @ products):
            yield Caveat(
                "gold-disagrees",
                "Your gold answers have little to do with the votes. Gold overrules the votes, so check that it is "
                "for this batch's tasks.",
            )

    def gold_check(self) -> dict[str, float] | None:
        """Cross-validated scores on the tasks of `sample` that have votes."""
        if not len(gold := self.by_votes.sample.gold):
            return None
        validated = self.validated[self.sample.voted]
        found = self.by_votes._gold_scores(self.answers.features[gold], *self.answers.moments(validated))
        return {"tasks": len(gold)} | {name: float(value) for name, value in found.items()}

    def summary(self) -> dict[str, Any]:
        sampled = {"engine": "nuts", "convergence": asdict(self.convergence)} if self.convergence else {}
        return super().summary() | {"model": self.worker_model.name, "engine": ENGINE} | sampled

    def files(self) -> Files:
        arrays = {
            "crowd": asdict(self.parameters.crowd),
            "job": self.parameters.job,
            "fit": {
                "calibration": self.calibration,
                "from_votes": self.from_votes,
                "validated": self.held_out,
            },
        }
        model: Any = self.worker_model
        described = {
            "answers": self.log.answers,
            "priors": asdict(model),
            "converged": self.converged,
            "of_people": self.of_people,
            "convergence": self.convergence and asdict(self.convergence),
        }
        groups = {name: _group(values) for name, values in arrays.items()}
        return {
            **super().files(),
            "labeller.nc": tree_of(groups | content_groups(self.prior)),
            FIT_FILE: {"format": stored.FORMAT, **described},
        }


def _group(values: Mapping[str, Any]) -> Any:
    axes = {name: tuple(f"{name}_{at}" for at in range(np.ndim(each))) for name, each in values.items()}
    return plain_group({name: (axes[name], np.asarray(each, float)) for name, each in values.items()}, {})

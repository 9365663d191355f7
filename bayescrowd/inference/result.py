"""The fit of classes."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from bayescrowd.answers import Labelled, answers_of
from bayescrowd.files import storage
from bayescrowd.files.results import FIT_FILE
from bayescrowd.files.storage import Files
from bayescrowd.inference.accuracy import accuracy_of, of_workers
from bayescrowd.inference.checks import caveats
from bayescrowd.inference.checks.diagnostics import Convergence
from bayescrowd.inference.checks.prediction import on_prediction
from bayescrowd.inference.checks.sample import on_picked_gold
from bayescrowd.inference.checks.scores import credit, scores
from bayescrowd.inference.content.prior import ContentPrior
from bayescrowd.inference.fitted import Fitted
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.inference.labeller.storing import labeller_files
from bayescrowd.inference.measures import SHARE_WIDTH, Measure, TaskValues, share_of
from bayescrowd.inference.proxies.measures import of_people
from bayescrowd.inference.proxies.regression import Proxy
from bayescrowd.inference.proxies.votes import said
from bayescrowd.inference.review import Confidences
from bayescrowd.inference.storage import stored
from bayescrowd.logs import VoteLog, store
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.models import Confusion, GoldModel, Spammer, WorkerModel
from bayescrowd.models.votes import MAX_MATRIX_CELLS, coded, vote_shares
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.means import Mean, Quantities
from bayescrowd.numerics.probability import Z90

AUTO = "auto"
EARLIER = "earlier"
# People are never taken for worse than this, in correcting their shares for slips.
LEAST_SKILL = 0.5


@dataclass(frozen=True)
class Description:
    """fit.json."""

    format: int
    model: str
    engine: str
    convergence: Convergence | None
    has_earlier: bool
    em_converged: bool = True


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Fitted):
    """Votes, one worker model with its posterior, and a labeller.

    Attributes
    ----------
    labels : pandas.DataFrame
        `task, label, confidence, votes`, `p_<class>` for each class, the task's inputs, and `flag`.
    workers : pandas.DataFrame
        `worker, votes`, `accuracy` and `skill` with `_low` and `_high`, and
        `flag, kind, gold_votes, gold_right, seconds, recent_skill, copies, trying`.
    judges : pandas.DataFrame, or None without judges
        `judge, tasks, agreement` with `_low` and `_high`, `people_agreement, verdict, more_tasks`.
    review : pandas.DataFrame
        The least sure tasks: `task, gold, suggested, confidence, votes` and the inputs.
    probabilities : array (task, class)
        From the votes and any content. Unlike `labels`, it does not put gold in their place.
    confusion : array (worker, truth, label)
        The worker model's posterior mean.
    posterior : xarray.DataTree
        The worker model's draws, ready for ArviZ.
    warnings : tuple of Caveat
        Reasons to doubt the fit, each with a `code` and a `message`.
    log : VoteLog
    model, engine : str
    worker_model : WorkerModel
    gold_model : GoldModel

    Examples
    --------
    >>> fit.labels.columns[:4].tolist()
    ['task', 'label', 'confidence', 'votes']
    """

    learned: Labeller | None
    """None for a model of the user's, which labels only the tasks that it was sampled on."""
    model: str
    engine: str
    convergence: Convergence | None = None
    em_converged: bool = True
    labels_file = "labels.csv"

    def __repr__(self) -> str:
        return f"<Fit of {self.size}; model {self.model}, engine {self.engine}>"

    @property
    def labeller(self) -> Labeller:
        if self.learned is None:
            raise InputError(
                f"the model {self.model} can label only the tasks that it was fitted to, and this needs to weigh "
                "other votes: fit them with that model, or use a fit of a built-in one"
            )
        return self.learned

    @property
    def worker_model(self) -> WorkerModel:
        return self.learned.learner.model if self.learned else Confusion()

    @property
    def gold_model(self) -> GoldModel:
        return self.learned.learner.gold_model if self.learned else GoldModel()

    @property
    def approximate(self) -> bool:
        """Whether the workers' intervals take the labels' probabilities as known."""
        return self.engine == "map"

    @cached_property
    def probabilities(self) -> Floats:
        return self.labeller.label(self.log)

    @property
    def belief(self) -> Floats:
        return self.probabilities

    @property
    def class_shares(self) -> Floats:
        return self.labeller.class_shares

    @cached_property
    def without_vote(self) -> Floats:
        """(vote, class): the probabilities of each vote's task from the other workers' votes."""
        return self.labeller.without_vote(self.log)

    def belief_about(self, log: VoteLog) -> Floats:
        return self.labeller.label(log)

    @cached_property
    def confusion(self) -> Floats:
        means = self.posterior["posterior_mean"]
        matrices = means["confusion"].values if "confusion" in means else _spammers(means)
        if "judges" in self.posterior:
            matrices = matrices.copy()
            matrices[self.all_votes.judge[: len(matrices)]] = self.posterior["judges"]["confusion"].values
        return np.asarray(matrices)

    @property
    def content(self) -> ContentPrior | None:
        return self.learned.content if self.learned else None

    def _of_votes(self, votes: WholeLog) -> Self:
        return replace(self, whole=votes, learned=self.learned and self.learned.by_votes)

    @cached_property
    def validated_by_votes(self) -> Floats:
        if "validation" in self.posterior:
            stored = np.asarray(self.posterior["validation"]["probability"].values)
        else:
            stored = np.zeros((0, len(self.whole.classes)))
        if len(stored) == len(self.sample.tasks):
            return stored
        belief = self.labeller.by_votes.label(self.sample)
        belief[self.sample.voted] = stored
        return belief

    @cached_property
    def measures(self) -> tuple[Measure]:
        """Each class's share."""
        missed = self.answers.certain(self.sample.gold) - self.validated
        shares = self.labelled.map(_shares)
        classes = self.whole.classes
        return (
            Measure(
                "share", classes, shares, self.sample, missed, class_shares_of, mirrored=len(classes) == 2
            ),
        )

    @cached_property
    def label_measures(self) -> tuple[Measure]:
        """Whether the label is right."""
        right = (credit(self.validated, self.sample.gold) - self.validated.max(axis=1))[:, None]
        tasks = self.labelled.map(_right)
        return (Measure("accuracy", ("",), tasks, self.sample, right, accuracy_of, compared=False),)

    def measures_of_people(self, proxy: Proxy) -> tuple[Measure]:
        """People's slips fall on every class, and how often they agree shows how many those are."""
        (shares,) = self.measures
        people = said(proxy.sample, proxy.people)
        even = 1 / len(self.whole.classes)
        skill = np.sqrt(np.clip(1 - proxy.regression.noise / (1 - even), LEAST_SKILL**2, 1))
        # If they differ because tasks are ambiguous, their votes need no such correction.
        doubt = abs(people.mean.mean(axis=0) - even) * (1 / skill - 1) / Z90
        # Where the judges' own answers stand in, those have none of people's slips.
        skill += (1 - skill) * proxy.unseen
        return (of_people(shares, self.whole, proxy, partial(_without_slips, skill), doubt),)

    @cached_property
    def accuracy(self) -> Mean:
        """The share of `labels` that is right, gold tasks included and control questions aside."""
        return accuracy_of(self.label_measures[0].overall, np.random.default_rng(0))

    @cached_property
    def interval_draws(self) -> Mapping[str, Floats]:
        """A check has corrected the draws already, and those of judges allow for the people's errors."""
        if len(self.by_votes.sample.gold):
            return self.worker_draws
        doubted = of_workers(self.worker_draws, self.by_votes.accuracy, len(self.whole.classes))
        return {
            name: np.where(self.whole.judge, each, doubted[name]) for name, each in self.worker_draws.items()
        }

    @cached_property
    def confidences(self) -> Confidences:
        return self.tabled.total(Confidences.of)

    def _caveats(self) -> Iterator[Caveat]:
        yield from caveats.on_the_log(self.all_votes, self.beyond_chance)
        yield from on_picked_gold(self.posterior)
        yield from self.on_people()
        yield from caveats.on_majorities(self.labelled.total(caveats.against_majority), self.whole.classes)
        yield from caveats.on_reused_ids(self.log, self.earlier) if self.earlier else ()
        yield from self._on_the_labeller()
        yield from caveats.on_em(self.em_converged)
        yield from caveats.on_sampling(self.convergence) if self.convergence else ()
        yield from on_prediction(
            self.posterior, blended=bool(self.learned and not self.learned.learner.alone)
        )

    def _on_the_labeller(self) -> Iterator[Caveat]:
        labeller = self.labeller
        yield from caveats.on_rejected(self.all_votes, labeller, self.labelled)
        yield from caveats.on_gold(replace(labeller, correction=None).label(self.sample), self.sample.gold)
        if labeller.learner.alone and not labeller.correction:
            yield caveats.on_one_model(self.model)

    def labeller_from(self, keep: Bools) -> Labeller:
        """A labeller that has seen only the marked tasks, and any earlier batch. A task's prior is always held out."""
        log = self.all_votes.in_memory
        keep = keep[self.log.voted]
        seen = log.keep_tasks(np.append(keep, np.ones(len(log.tasks) - len(keep), bool)))
        return replace(self.relearn(seen), content=self.content)

    def relearn(self, log: VoteLog | WholeLog) -> Labeller:
        """A labeller that is learned as this fit's was, from part of `all_votes`."""
        return self.labeller.learner.learn(log).labeller

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """One posterior draw of the class shares and the matrices; a large fit has only the matrices' mean."""
        posterior = self.posterior["posterior"]
        place = rng.integers(posterior.sizes["chain"]), rng.integers(posterior.sizes["draw"])
        prevalence = posterior["prevalence"].values[place].astype(float)
        confusion = self.confusion
        if "confusion" in posterior:
            judges = self.all_votes.judge[: len(confusion), None, None]
            confusion = np.where(judges, confusion, posterior["confusion"].values[place])
        return prevalence / prevalence.sum(), confusion / confusion.sum(axis=2, keepdims=True)

    def gold_check(self) -> dict[str, float] | None:
        """Cross-validated scores on the tasks of `sample` that have votes, beside majority vote's accuracy."""
        if not len(gold := self.by_votes.sample.gold):
            return None
        validated = self.validated[self.sample.voted]
        return {
            "tasks": len(gold),
            **scores(validated, gold),
            "expected_accuracy": float(validated.max(axis=1).mean()),
            "majority_accuracy": scores(vote_shares(coded(self.by_votes.sample)), gold)["accuracy"],
        }

    @property
    def part_weights(self) -> dict[str, float]:
        """Of the labeller's parts, on a task with the log's mean number of votes."""
        if self.learned is None:
            return {self.model: 1.0}
        people = self.learned.people
        weights = (
            people.first_weights
            + people.weights * self.whole.census.votes / self.whole.votes_alone.census.tasks
        )
        return {
            part.name: float(weight / weights.sum())
            for part, weight in zip(people.parts, weights, strict=True)
        }

    def summary(self) -> dict[str, Any]:
        correlation = self.learned.correlation if self.learned else np.nan
        return super().summary() | {
            "classes": list(self.whole.classes),
            "model": self.model,
            "engine": self.engine,
            "convergence": asdict(self.convergence) if self.convergence else None,
            "error_correlation": None if np.isnan(correlation) else correlation,
            "labeller": self.part_weights,
            "mean_confidence": self.confidences.summed / self.whole.census.tasks,
        }

    def files(self) -> Files:
        made = self.model, self.engine, self.convergence, self.earlier is not None, self.em_converged
        earlier = store.files(self.earlier) if self.earlier else dict.fromkeys(store.FILES, storage.REMOVE)
        return {
            **super().files(),
            **(labeller_files(self.learned) if self.learned else {"labeller.nc": storage.REMOVE}),
            **{f"{EARLIER}/{name}": content for name, content in earlier.items()},
            FIT_FILE: asdict(Description(stored.FORMAT, *made)),
        }


def class_shares_of(tasks: Quantities, rng: np.random.Generator, width: float = SHARE_WIDTH) -> Mean:
    mean = share_of(tasks, rng, width)
    shares = mean.estimate.clip(0)
    return Mean(shares / shares.sum(), mean.draws.clip(0, 1), mean.basis)


def recall_of(means: Any) -> Floats:
    """(worker, class): the diagonals of the matrices, from the group `posterior_mean`."""
    if "confusion" in means:
        return np.asarray(np.einsum("wkk->wk", means["confusion"].values))
    proficiency = means["proficiency"].values[:, None]
    return np.asarray(proficiency + (1 - proficiency) * means["habit"].values)


def _spammers(means: Any) -> Floats:
    habit = means["habit"].values
    classes = habit.shape[1]
    if habit.size * classes > MAX_MATRIX_CELLS:
        raise InputError(
            f"{classes:,} classes are too many for this, since it needs each worker's matrix of mistakes"
        )
    return np.asarray(Spammer().expected_rows(means["proficiency"].values[:, None], habit, classes))


def _without_slips(skill: float, log: VoteLog, shares: Floats) -> tuple[Floats, Bools]:
    return (shares - (1 - skill) / len(log.classes)) / skill, np.ones(len(shares), bool)


def _shares(labelled: Labelled) -> TaskValues:
    log = labelled.log
    value = answers_of(log).settled(*labelled)
    return TaskValues(log, value, value * (1 - value), ~log.control)


def _right(labelled: Labelled) -> TaskValues:
    log, belief = labelled
    value = np.where(log.has_gold, 1, belief.max(axis=1))[:, None]
    return TaskValues(log, value, value * (1 - value), ~log.control)

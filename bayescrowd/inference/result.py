"""The result of fitting, and its folder."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.answers import answers_of
from bayescrowd.files import documents, storage
from bayescrowd.files.results import FIT_FILE
from bayescrowd.files.storage import Files
from bayescrowd.inference import stored
from bayescrowd.inference.accuracy import accuracy_of
from bayescrowd.inference.checks import caveats
from bayescrowd.inference.checks.diagnostics import Convergence
from bayescrowd.inference.checks.scores import credit, scores
from bayescrowd.inference.description import Description
from bayescrowd.inference.earlier import joined
from bayescrowd.inference.fitted import Fitted
from bayescrowd.inference.labeller.additive import Labeller
from bayescrowd.inference.labeller.learning import Learner
from bayescrowd.inference.labeller.storing import labeller_files, load_labeller
from bayescrowd.inference.many.labeller import ManyLabeller, learn_many
from bayescrowd.logs import VoteLog, read, store
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.models import GoldModel, WorkerModel
from bayescrowd.models.votes import coded, vote_shares
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.means import Mean, Quantities
from bayescrowd.workers.gold import corrected

AUTO = "auto"
EARLIER = "earlier"


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Fitted):
    """Votes, one worker model with its posterior, and a labeller.

    Attributes
    ----------
    labels : pandas.DataFrame
        `task, label, confidence, votes`, `p_<class>` for each class, the task's inputs, and `flag`.
    workers : pandas.DataFrame
        `worker, votes`, `accuracy` and `skill` with `_low` and `_high`, and
        `flag, kind, gold_votes, gold_right, seconds, recent_skill, copies`.
    review : pandas.DataFrame
        The least sure tasks: `task, gold, suggested, confidence, votes` and the inputs.
    probabilities : array (task, class)
        From the votes. Unlike `labels`, it does not put gold in their place.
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

    log: VoteLog
    labeller: Labeller
    posterior: Any
    model: str
    worker_model: WorkerModel
    engine: str
    convergence: Convergence | None
    earlier: VoteLog | None = None
    """The votes of the batches that served as the prior."""
    em_converged: bool = True
    gold_model: GoldModel = field(default_factory=GoldModel)

    def __repr__(self) -> str:
        return f"<Fit of {self.log}; model {self.model}, engine {self.engine}>"

    @property
    def is_custom(self) -> bool:
        return "label_probability" in self.posterior["posterior_mean"]

    @property
    def approximate(self) -> bool:
        """Whether the workers' intervals take the labels' probabilities as known."""
        return self.engine == "map" or self.is_custom

    @cached_property
    def probabilities(self) -> Floats:
        if self.is_custom:
            return np.asarray(self.posterior["posterior_mean"]["label_probability"].values)
        return self.labeller.label(self.log)

    @cached_property
    def without_vote(self) -> Floats:
        """(vote, class): the probabilities of each vote's task from the other workers' votes."""
        return self.labeller.without_vote(self.log)

    @property
    def belief(self) -> Floats:
        return self.probabilities

    @cached_property
    def worker_draws(self) -> Mapping[str, Floats]:
        """(draw, worker) arrays of accuracy and skill: the worker model's, as a check corrects them."""
        posterior, workers = self.posterior["posterior"], len(self.log.workers)
        draws = {name: posterior[name].values.reshape(-1, workers) for name in ("accuracy", "skill")}
        if isinstance(self.labeller, ManyLabeller):
            return corrected(self.log, draws, self.labeller.matrices.recall)
        return corrected(self.log, draws, np.einsum("wkk->wk", self.confusion))

    def _peers(self, marked: VoteLog) -> Floats:
        return self.labeller.without_vote(marked)

    @property
    def confusion(self) -> Floats:
        if isinstance(self.labeller, ManyLabeller):
            return self.labeller.matrices[: len(self.log.workers)]
        return np.asarray(self.posterior["posterior_mean"]["confusion"].values)

    @cached_property
    def validated(self) -> Floats:
        """(task, class) for the tasks of `sample`, each from a labeller that did not see its gold."""
        if "validation" not in self.posterior:
            return self.labeller.label(self.sample)
        return np.asarray(self.posterior["validation"]["probability"].values)

    @cached_property
    def accuracy(self) -> Mean:
        """The share of `labels` that is right, gold tasks included and control questions aside."""
        log = self.log
        expected = np.where(log.has_gold, 1, self.probabilities.max(axis=1))[:, None]
        residual = np.zeros_like(expected)
        residual[log.check > 0, 0] = credit(self.validated, self.sample.gold) - self.validated.max(axis=1)
        right = Quantities(expected, expected * (1 - expected), residual, log.has_gold, log.check)
        return accuracy_of(right.among(~log.control))

    @cached_property
    def warnings(self) -> tuple[Caveat, ...]:
        return (
            *caveats.on_the_log(joined(self.log, self.earlier), self.beyond_chance),
            *caveats.on_labels(self.log, self.probabilities),
            *caveats.on_suspects(
                self.marked, self.not_trying, self.log.details, self.probabilities, self.relearn
            ),
            *(caveats.on_reused_ids(self.log, self.earlier) if self.earlier else ()),
            *self.on_the_model(),
        )

    def on_the_model(self) -> Iterator[Caveat]:
        """The warnings that need no votes but those on gold."""
        yield from caveats.on_gold(
            replace(self.labeller, correction=None).label(self.sample), self.sample.gold
        )
        if len(self.labeller.people.parts) == 1 and not self.labeller.correction:
            yield from caveats.on_one_model(self.model, self.labeller.correlation)
        yield from caveats.on_em(self.em_converged)
        yield from caveats.on_sampling(self.convergence) if self.convergence else ()

    def label(self, votes: Any, **reading: Any) -> pd.DataFrame:
        """Label new votes, from known and new workers, without refitting.

        Parameters
        ----------
        votes : VoteLog, or anything that `read` takes
        **reading
            Options of `read`.

        Returns
        -------
        pandas.DataFrame with the columns of `labels`.
        """
        log = votes if isinstance(votes, VoteLog) else read(votes, **self.reading | reading)
        if log.answers != CLASSES:
            raise InputError(f"the fit is of {self.log}, but these are {log}")
        return answers_of(self.log).table(log, self.labeller.label(log))

    def labeller_from(self, keep: Bools) -> Labeller:
        """A labeller that has seen only the marked tasks, and any earlier batch."""
        keep = np.append(keep, np.ones(len(self.marked.tasks) - len(keep), bool))
        return self.relearn(self.marked.keep_tasks(keep))

    def relearn(self, log: VoteLog) -> Labeller:
        """A labeller like this fit's, from part of `marked`."""
        if isinstance(self.labeller, ManyLabeller):
            return learn_many(log).labeller
        named = self.model != AUTO and not self.is_custom
        anchor = self.probabilities[self.log.tasks.get_indexer(log.tasks)] if self.is_custom else None
        return (
            Learner(self.worker_model if named else None, gold_model=self.gold_model)
            .learn(log, anchor)
            .labeller
        )

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """One posterior draw of the class shares and the matrices; a large fit has only the matrices' mean."""
        posterior = self.posterior["posterior"]
        place = rng.integers(posterior.sizes["chain"]), rng.integers(posterior.sizes["draw"])
        prevalence = posterior["prevalence"].values[place].astype(float)
        confusion = (
            posterior["confusion"].values[place].astype(float) if "confusion" in posterior else self.confusion
        )
        return prevalence / prevalence.sum(), confusion / confusion.sum(axis=2, keepdims=True)

    def gold_check(self) -> dict[str, float] | None:
        """Cross-validated scores on the tasks of `sample`, beside majority vote's accuracy."""
        if not len(gold := self.sample.gold):
            return None
        return {
            "tasks": len(gold),
            **scores(self.validated, gold),
            "expected_accuracy": float(self.validated.max(axis=1).mean()),
            "majority_accuracy": scores(vote_shares(coded(self.sample)), gold)["accuracy"],
        }

    def summary(self) -> dict[str, Any]:
        correlation, people = self.labeller.correlation, self.labeller.people
        return super().summary() | {
            "classes": list(self.log.classes),
            "model": self.model,
            "engine": self.engine,
            "convergence": asdict(self.convergence) if self.convergence else None,
            "error_correlation": None if np.isnan(correlation) else correlation,
            "labeller": {
                part.name: weight for part, weight in zip(people.parts, people.weights, strict=True)
            },
            "mean_confidence": self.labels["confidence"].mean(),
        }

    def files(self) -> Files:
        model = self.worker_model
        made = self.engine, self.convergence, self.earlier is not None, self.em_converged, self.gold_model
        log_files = store.files(self.log)
        earlier = store.files(self.earlier) if self.earlier else dict.fromkeys(log_files, storage.REMOVE)
        return {
            **super().files(),
            **labeller_files(self.labeller),
            **{f"{EARLIER}/{name}": content for name, content in earlier.items()},
            FIT_FILE: asdict(Description(stored.FORMAT, self.model, model.name, asdict(model), *made)),
        }


def load_classes(folder: Path, log: VoteLog | None = None) -> Fit:
    made = documents.read_document(folder / FIT_FILE, "a fit", Description, version=stored.FORMAT)
    return Fit(
        log=log or store.load(folder),
        labeller=load_labeller(folder),
        posterior=stored.read_tree(folder / "posterior.nc"),
        model=made.model,
        worker_model=made.built(),
        engine=made.engine,
        convergence=made.convergence,
        earlier=store.load(folder / EARLIER) if made.has_earlier else None,
        em_converged=made.em_converged,
        gold_model=made.gold_model,
    )

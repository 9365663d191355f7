"""A fit of an earlier format, with what today's stores and that one did not."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bayescrowd.files import documents
from bayescrowd.files.results import FIT_FILE
from bayescrowd.inference.classes import checked_workers
from bayescrowd.inference.fitted import Fitted, copies_group, with_earlier
from bayescrowd.inference.kinds.pairs import PairFit
from bayescrowd.inference.kinds.ratings import RatingFit
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.inference.labeller.storing import FILE, load_labeller
from bayescrowd.inference.own.result import WITHOUT_VOTE, OwnFit
from bayescrowd.inference.posterior.groups import groups_of, plain_group, tree_of
from bayescrowd.inference.result import AUTO, Fit, recall_of
from bayescrowd.inference.storage import stored
from bayescrowd.models import GoldModel, WorkerModel, stored_model
from bayescrowd.models.kinds.interface import Values
from bayescrowd.models.kinds.units import STRAIGHT
from bayescrowd.workers.copies import Copies, copies_in

_NO_TASTES = 1e-3
_RENAMED_SINCE_FORMAT_1 = {"crowd_doubt": "crowd_sd"}


@dataclass(frozen=True)
class _Priors:
    """What fit.json said of how the labeller was learned."""

    worker_model: str
    priors: dict[str, Any]
    gold_model: GoldModel = field(default_factory=GoldModel)

    def __post_init__(self) -> None:
        self.model()

    def model(self) -> WorkerModel:
        priors = {_RENAMED_SINCE_FORMAT_1.get(name, name): value for name, value in self.priors.items()}
        return stored_model(self.worker_model, priors)


def upgraded(fit: Fitted, version: int, folder: Path) -> Fitted:
    """Format 5 lacks only content."""
    if version == 5:
        return fit
    return _from_format_4(fit if version == 4 else _to_format_4(fit, folder))


def _from_format_4(fit: Fitted) -> Fitted:
    """Its labeller took all accounts that answer alike for copies, and its model of pairs had no tastes."""
    if isinstance(fit, PairFit):
        fit = replace(
            fit, parameters=replace(fit.parameters, job={**fit.parameters.job, "taste_sd": _NO_TASTES})
        )
    groups = groups_of(fit.posterior)
    constant = groups["constant_data"]
    return replace(
        fit, posterior=tree_of(groups | {"constant_data": constant.assign(alike=constant["original"])})
    )


def _to_format_4(fit: Fitted, folder: Path) -> Fitted:
    alike = copies_in(with_earlier(fit.whole, fit.earlier)).alike
    groups = groups_of(fit.posterior) | copies_group(Copies(alike, alike))
    if isinstance(fit, RatingFit):
        fit = replace(fit, parameters=replace(fit.parameters, job=_with_bend(fit.parameters.job)))
    if not isinstance(fit, Fit):
        return replace(fit, posterior=tree_of(groups))
    if "confusion" not in groups["posterior_mean"]:
        groups["posterior_mean"] = _without_matrices(folder, fit)
    if isinstance(fit, OwnFit):
        # Its flags and rewards came from a built-in labeller that was stored beside it.
        without_vote = load_labeller(folder).without_vote(fit.log)
        groups["posterior_mean"][WITHOUT_VOTE] = (("vote", "truth"), without_vote)
    groups |= checked_workers(groups["posterior"], recall_of(groups["posterior_mean"]), fit.whole)
    if len(fit.sample.tasks) and "validation" not in groups:
        # The labeller of format 1 did not learn from a check beyond counting it, and was scored on it as it is.
        probability = (("task", "truth"), load_labeller(folder).label(fit.sample))
        names = {"task": fit.sample.tasks, "truth": fit.whole.classes}
        groups["validation"] = plain_group({"probability": probability}, names)
    return replace(
        fit, posterior=tree_of(groups), learned=fit.learned and _with_learner(fit.learned, fit, folder)
    )


def _with_bend(job: Values) -> Values:
    """The same standard units. They were those of the ratings, or if `logarithmic` of log(1 + rating)."""
    kept = {name: value for name, value in job.items() if name != "logarithmic"}
    if job["logarithmic"]:
        return kept | {"centre": -1.0, "bend": 1 / STRAIGHT, "origin": job["origin"] + math.log(2 / STRAIGHT)}
    return kept | {"centre": job["origin"], "bend": STRAIGHT / job["unit"], "origin": 0.0, "unit": STRAIGHT}


def _without_matrices(folder: Path, fit: Fit) -> Any:
    tree = stored.read_tree(folder / FILE)
    workers = len(fit.whole.workers)
    means = {
        "proficiency": (("worker",), tree["proficiency"].values[:workers]),
        "habit": (("worker", "label"), tree["habit"].values[:workers]),
    }
    return plain_group(means, {"worker": fit.whole.workers, "label": fit.whole.classes})


def _with_learner(labeller: Labeller, fit: Fit, folder: Path) -> Labeller:
    held = documents.read_document(folder / FIT_FILE, "a fit", _Priors, version=stored.FORMAT)
    alone = fit.model != AUTO and labeller.learner.matrices
    return replace(
        labeller,
        learner=replace(labeller.learner, model=held.model(), alone=alone, gold_model=held.gold_model),
    )

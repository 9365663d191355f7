"""From a log of ratings, pairs or several labels to its fit, and from a folder."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bayescrowd import jobs, progress
from bayescrowd.files import documents
from bayescrowd.files.results import FIT_FILE
from bayescrowd.inference.checks.diagnostics import Convergence
from bayescrowd.inference.content.prior import learn_content
from bayescrowd.inference.content.storing import stored_content
from bayescrowd.inference.engines.propagation import Solution, learn
from bayescrowd.inference.fitted import content_group, copies_group
from bayescrowd.inference.kinds.pairs import PairFit
from bayescrowd.inference.kinds.prior import prior_groups
from bayescrowd.inference.kinds.ratings import RatingFit
from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.inference.kinds.sampling import approximated, by_nuts
from bayescrowd.inference.kinds.ticks import TickFit
from bayescrowd.inference.posterior.groups import Sampling, groups_of, tree_of
from bayescrowd.inference.proxies.regression import has_both
from bayescrowd.inference.storage import stored
from bayescrowd.logs import VoteLog, store
from bayescrowd.logs.voters import people_alone
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.errors import InputError
from bayescrowd.models import KIND_MODELS, ContentModel, PairModel, RatingModel, TickModel
from bayescrowd.models.kinds.interface import KindModel, Parameters
from bayescrowd.models.kinds.traits import Crowd
from bayescrowd.numerics.arrays import Bools, Floats, dealt
from bayescrowd.workers.account import Account
from bayescrowd.workers.copies import copies_in, with_copies

FOLDS = 4
FITS: dict[str, type[KindFit]] = {
    RatingModel.name: RatingFit,
    PairModel.name: PairFit,
    TickModel.name: TickFit,
}


def fit_kind(log: VoteLog, model: KindModel[Any], sampling: Sampling, nuts: bool = False) -> KindFit:
    whole = WholeLog.of(log)
    fit = _of_votes(whole.votes_alone.in_memory, model, sampling, nuts)
    return fit if whole.votes_alone is whole else _with_content(_with_unvoted(fit, whole))


def _with_unvoted(fit: KindFit, whole: WholeLog) -> KindFit:
    """A task without votes is like a random one of the others."""
    log = whole.in_memory
    from_votes = fit.answers.family(fit.from_votes).pooled(fit.from_votes).repeat(len(log.tasks), axis=0)
    from_votes[log.voted] = fit.from_votes
    checked = log.check > 0
    held_out = fit.calibrated(from_votes[checked])
    held_out[log.voted[checked]] = fit.held_out
    return replace(fit, whole=whole, from_votes=from_votes, held_out=held_out)


def _with_content(fit: KindFit) -> KindFit:
    belief = fit.belief.copy()
    belief[fit.log.check > 0] = fit.held_out
    found = learn_content(ContentModel(), fit.log, belief) if fit.log.content.size else None
    if found is None:
        return fit
    return replace(
        fit, prior=found.prior, posterior=tree_of(groups_of(fit.posterior) | content_group(found.validated))
    )


def _of_votes(log: VoteLog, model: KindModel[Any], sampling: Sampling, nuts: bool) -> KindFit:
    if log.control.all():
        raise InputError("every task is a control question, so there is nothing to label")
    fit_type = FITS[model.name]
    fit_type.check(log)
    whole = WholeLog.of(log)
    copies = copies_in(whole)
    everyone = with_copies(whole, copies.original)
    of_people = has_both(everyone, ~everyone.judge)
    votes = people_alone(everyone.in_memory) if of_people else everyone.in_memory
    with progress.bar("Learning the workers"):
        account = Account.of(everyone)
        found = learn(model, votes, Account.of(votes) if of_people else account)
    fit = fit_type(
        whole=whole,
        known_account=account,
        posterior=tree_of(copies_group(copies)),
        worker_model=model,
        parameters=found.parameters,
        calibration=np.zeros(0),
        from_votes=found.belief,
        held_out=found.belief[:0],
        converged=found.converged,
        of_people=of_people,
    )
    fit = _checked(fit, found, votes)
    with progress.bar("Drawing intervals"):
        if nuts:
            groups, convergence = by_nuts(fit, found, model.build(votes), sampling)
        else:
            groups, convergence = approximated(fit, found, sampling), None
        if sampling.prior_predictive:
            groups |= prior_groups(fit, groups["posterior"], sampling.seed)
    return replace(fit, posterior=tree_of(groups | copies_group(copies)), convergence=convergence)


def _checked(fit: KindFit, found: Solution, votes: VoteLog) -> KindFit:
    """With the judges' predictions, and then with what a check corrects."""
    log = fit.log
    checked = log.check > 0
    fold = np.full(len(log.tasks), -1)
    fold[checked] = dealt(FOLDS, *found.belief[checked].T)
    held = [fold == number for number in range(fold.max() + 1)]
    unseen = fit.with_judges(_without_own_gold(found, votes, held), fit.all_votes.in_memory)
    return replace(
        fit,
        calibration=fit.calibration_from(log.keep_tasks(checked), unseen[checked]) if held else np.zeros(0),
        from_votes=unseen,
        held_out=_validated(type(fit), log, unseen, held)[checked],
    )


def _without_own_gold(found: Solution, log: VoteLog, held: list[Bools]) -> Floats:
    """Each task's belief, from a fit without the gold of its fold."""
    if not held:
        return found.belief
    belief = found.belief.copy()
    blind = Account.of(log.keep_gold(log.check == 0))
    by_fold = jobs.run(partial(_without_gold, found.model, log, blind), held, "Checking against gold")
    for tasks, own in zip(held, by_fold, strict=True):
        belief[tasks] = own
    return belief


def _without_gold(model: KindModel[Any], log: VoteLog, account: Account, tasks: Bools) -> Floats:
    return learn(model, log.keep_gold(~tasks), account).belief[tasks]


def _validated(fit_type: type[KindFit], log: VoteLog, unseen: Floats, held: list[Bools]) -> Floats:
    """Each fold's beliefs, as the other folds would correct them."""
    belief = unseen.copy()
    for tasks in held if len(held) > 1 else ():
        rest = (log.check > 0) & ~tasks
        calibration = fit_type.calibration_from(log.keep_tasks(rest), unseen[rest])
        belief[tasks] = fit_type.corrected_by(calibration, unseen[tasks], log)
    return belief


@dataclass(frozen=True)
class _Description:
    """fit.json."""

    answers: str
    priors: dict[str, float]
    converged: bool
    convergence: Convergence | None = None
    of_people: bool = False

    def __post_init__(self) -> None:
        self.model()

    def model(self) -> KindModel[Any]:
        if self.answers not in KIND_MODELS:
            raise ValueError(f"there is no kind of answer {self.answers!r}")
        model: KindModel[Any] = msgspec.convert(self.priors, KIND_MODELS[self.answers])
        return model


def load_kind(folder: Path) -> KindFit:
    held = documents.read_document(folder / FIT_FILE, "a fit", _Description, version=stored.FORMAT)
    log = store.load(folder)
    tree = stored.read_tree(folder / "labeller.nc")
    try:
        crowd, job, own = (
            {name: each.values for name, each in tree[group].items()} for group in ("crowd", "job", "fit")
        )
        parameters = Parameters(Crowd(**crowd), job)
        sizes = len(parameters.crowd.care), len(own["from_votes"]), held.answers
    except (KeyError, TypeError):
        sizes = None
    if sizes != (len(log.workers), len(log.tasks), log.answers):
        raise InputError(f"the files in {folder} are not of one fit: fit the log again")
    return FITS[held.answers](
        whole=WholeLog.of(log),
        posterior=stored.read_tree(folder / "posterior.nc"),
        worker_model=held.model(),
        parameters=parameters,
        converged=held.converged,
        convergence=held.convergence,
        of_people=held.of_people,
        calibration=own["calibration"],
        from_votes=own["from_votes"],
        held_out=own["validated"],
        prior=stored_content(tree),
    )

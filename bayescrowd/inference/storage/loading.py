"""Stored fits of any kind."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayescrowd.files import documents
from bayescrowd.files.results import FIT_FILE
from bayescrowd.inference.checks import sample
from bayescrowd.inference.fitted import Fitted
from bayescrowd.inference.kinds.fitting import load_kind
from bayescrowd.inference.kinds.form import FormFit, folders_of
from bayescrowd.inference.labeller.choosing import check_classes as check_classes
from bayescrowd.inference.labeller.storing import load_labeller
from bayescrowd.inference.own import OwnFit
from bayescrowd.inference.result import EARLIER, Description, Fit
from bayescrowd.inference.sharded import ShardedFit
from bayescrowd.inference.storage import stored, upgrading
from bayescrowd.logs import ShardedLog, store
from bayescrowd.logs.whole import WholeLog, stored_log
from bayescrowd.messages.errors import InputError
from bayescrowd.models.custom import VARIABLE

type AnyFit = Fitted | FormFit | str | Path


@dataclass(frozen=True)
class _Contents:
    format: int
    answers: str | None = None
    questions: tuple[str, ...] = ()


def load(folder: str | Path) -> Fitted | FormFit:
    """Open a stored fit.

    Parameters
    ----------
    folder : str or Path
        One that `Fit.save`, `bayescrowd fit` or `bayescrowd analyze` wrote.

    Returns
    -------
    Fit, KindFit, PairFit, FormFit or ShardedFit

    Examples
    --------
    >>> fit.save("results/fit")
    >>> bc.load("results/fit").log
    1,500 votes by 40 workers on 300 tasks, in 3 classes
    """
    folder = Path(folder)
    if not (folder / FIT_FILE).is_file():
        raise InputError(f"{folder} holds no fit: give a folder that `fit` or `analyze` wrote")
    held = documents.read_document(folder / FIT_FILE, "a fit", _Contents, version=stored.FORMAT)
    if held.questions:
        return FormFit({name: fit_of(folder / own) for name, own in folders_of(list(held.questions)).items()})
    found = load_kind(folder) if held.answers else _load_classes(folder)
    return found if held.format == stored.FORMAT else upgrading.upgraded(found, held.format, folder)


def _load_classes(folder: Path) -> Fit:
    held = documents.read_document(folder / FIT_FILE, "a fit", Description, version=stored.FORMAT)
    log = stored_log(folder)
    made: dict[str, Any] = {
        "whole": WholeLog.of(log),
        "posterior": stored.read_tree(folder / "posterior.nc"),
        "earlier": store.load(folder / EARLIER) if held.has_earlier else None,
        "model": held.model,
        "engine": held.engine,
        "convergence": held.convergence,
        "em_converged": held.em_converged,
    }
    if held.format >= 4 and sample.was_picked(made["posterior"]):
        # Shards are stored as they were read.
        made["whole"] = sample.set_aside(made["whole"])
    if VARIABLE in made["posterior"]["posterior_mean"]:
        return OwnFit(**made, learned=None)
    if isinstance(log, ShardedLog):
        return ShardedFit(**made, learned=load_labeller(folder), sharded_log=log, folder=folder.absolute())
    return Fit(**made, learned=load_labeller(folder))


def opened(given: AnyFit) -> Fitted | FormFit:
    return load(given) if isinstance(given, str | Path) else given


def fit_of(given: AnyFit) -> Fitted:
    """The fit of one question, or the one in a folder."""
    if isinstance(found := opened(given), FormFit):
        raise InputError(
            f"this takes one question at a time: give the fit of one, such as {next(iter(found.folders.values()))} "
            "in the form's folder"
        )
    return found


def class_fit(given: AnyFit, what: str) -> Fit:
    """For something that only classes have."""
    found = fit_of(given)
    check_classes(found.whole.outline, what)
    assert isinstance(found, Fit)
    return found

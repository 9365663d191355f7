"""From a log of ratings, pairs or several labels to its fit."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayescrowd import jobs, progress
from bayescrowd.answers.scales import check_gold
from bayescrowd.inference import stored
from bayescrowd.inference.engines.propagation import Solution, solve
from bayescrowd.inference.kinds import calibration
from bayescrowd.inference.kinds.result import KindFit, fit_type
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import RATINGS, SEVERAL
from bayescrowd.messages.errors import InputError
from bayescrowd.models.kinds.interface import KindModel
from bayescrowd.models.kinds.pairs import PairModel
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.workers.copies import originals, with_copies

FOLDS = 4
MAX_WORKER_BOXES = 10_000_000
# About this many numbers are drawn in all, but never fewer than MIN_DRAWS a chain.
CELLS_DRAWN, MIN_DRAWS = 8_000_000, 10
TASKS_DRAWN = 1000


def fit_kind(log: VoteLog, model: KindModel[Any], chains: int, draws: int, seed: int) -> KindFit:
    if log.control.all():
        raise InputError("every task is a control question, so there is nothing to label")
    if len(log.workers) * (len(log.options) if log.answers == SEVERAL else 1) > MAX_WORKER_BOXES:
        raise InputError(f"workers times boxes may be at most {MAX_WORKER_BOXES:,}, and these are {log}")
    check_gold(log)
    marked = with_copies(log, originals(log))
    with progress.bar("Learning the workers"):
        found = solve(model, marked)
    sample, rng = log.keep_tasks(log.check > 0), np.random.default_rng(seed)
    fold = np.full(len(log.tasks), -1)
    fold[log.check > 0] = rng.permutation(len(sample.tasks)) % FOLDS
    held = [fold == number for number in range(fold.max() + 1)]
    unseen = found.belief.copy()
    beliefs = jobs.run(partial(_without_gold, model, marked), held, "Checking against gold") if held else []
    for tasks, belief in zip(held, beliefs, strict=True):
        unseen[tasks] = belief
    validated = unseen.copy()
    for tasks in held:
        rest = (fold >= 0) & ~tasks
        validated[tasks] = calibration.applied(
            log.answers, calibration.learned(log.keep_tasks(rest), unseen[rest]), unseen[tasks]
        )
    numbers = calibration.learned(sample, unseen[fold >= 0])
    fit = fit_type(log)(
        log, model, found.parameters, numbers, unseen, validated[fold >= 0], None, found.converged
    )
    with progress.bar("Drawing intervals"):
        return replace(fit, posterior=_posterior(fit, found, chains, draws, rng))


def _without_gold(model: KindModel[Any], log: VoteLog, tasks: Bools) -> Floats:
    return solve(model, log.keep_gold(~tasks)).belief[tasks]


def _posterior(fit: KindFit, found: Solution, chains: int, draws: int, rng: np.random.Generator) -> Any:
    """Independent draws from the engine's approximation, in the shape that ArviZ expects."""
    import xarray as xr

    log, model, parameters = fit.log, fit.worker_model, found.parameters
    pairs = isinstance(model, PairModel)
    cells = 4 * len(log.workers) + (found.votes.graph.incidence.shape[0] + len(log.items) if pairs else 0)
    count = chains * min(draws, max(MIN_DRAWS, CELLS_DRAWN // (chains * cells)))
    traits = parameters.crowd.draws(count, rng)
    drawn: dict[str, tuple[tuple[str, ...], Any]] = {
        "skill": (("worker",), model.skill(parameters, traits, found.state)),
        **{trait.name: (("worker",), values) for trait, values in zip(model.traits, traits, strict=True)},
    }
    names, means = {"worker": stored.names(log.workers)}, xr.Dataset()
    if isinstance(model, PairModel):
        names["item"] = stored.names(log.items)
        drawn["score"] = ("item",), model.scores(parameters, found.votes, found.state, count, rng)
        group = found.votes.graph.group
        place = np.argsort(np.argsort(-np.bincount(group), kind="stable"))
        columns = {
            "score": found.votes.graph.centred(found.state["score"][None])[0],
            "group": place[group] + 1,
        }
        means = xr.Dataset(
            {name: ("item", values) for name, values in columns.items()}, {"item": names["item"]}
        )
    else:
        names["task"], belief = stored.names(log.tasks[:TASKS_DRAWN]), fit.settled[:TASKS_DRAWN]
        if log.answers == RATINGS:
            drawn["score"] = ("task",), rng.normal(belief[:, 0], belief[:, 1], (count, len(belief)))
        else:
            names["box"] = stored.names(log.options)
            drawn["truth"] = (
                ("task", "box"),
                (rng.random((count, *belief.shape), np.float32) < belief).astype(np.int8),
            )
    posterior = {
        name: (
            ("chain", "draw", *dims),
            values.reshape(chains, -1, *values.shape[1:]).astype(np.int8 if name == "truth" else np.float32),
        )
        for name, (dims, values) in drawn.items()
    }
    groups = {
        "/": xr.Dataset(attrs={"format": stored.KINDS_FORMAT}),
        "posterior": xr.Dataset(
            posterior, names | {"chain": np.arange(chains), "draw": np.arange(count // chains)}
        ),
        **({"posterior_mean": means} if pairs else {}),
    }
    return xr.DataTree.from_dict(groups)

"""From a log and a user's own PyMC model to its fit."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd import progress
from bayescrowd.inference.checks.diagnostics import worst
from bayescrowd.inference.classes import checked_workers
from bayescrowd.inference.engines import nuts
from bayescrowd.inference.engines.em import point_estimate
from bayescrowd.inference.fitted import copies_group
from bayescrowd.inference.labeller.choosing import check_matrices
from bayescrowd.inference.own.beliefs import without_vote
from bayescrowd.inference.own.prediction import Predictor, Unpredictable
from bayescrowd.inference.own.prior import prior_groups
from bayescrowd.inference.own.result import WITHOUT_VOTE, OwnFit
from bayescrowd.inference.own.terms import each_draw, evaluator, observes
from bayescrowd.inference.posterior import sampling as engines
from bayescrowd.inference.posterior.groups import Sampling, plain_group, tree_of
from bayescrowd.inference.result import recall_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import one_vote_a_ring
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.errors import InputError
from bayescrowd.models import Confusion, CustomModel
from bayescrowd.models.custom import VARIABLE, own_variables
from bayescrowd.models.statement import TASK_LIKELIHOOD
from bayescrowd.models.votes import coded
from bayescrowd.numerics.arrays import Floats
from bayescrowd.workers.copies import copies_in, with_copies

# Beliefs without a vote, and the predictive check, rest on about this many of the draws.
DRAWS_EVALUATED = 400


def fit_own(log: VoteLog, model: CustomModel, sampling: Sampling) -> OwnFit:
    """The model gives the labels, and the workers' matrices are counted against those."""
    whole = WholeLog.of(log)
    check_matrices(whole)
    copies = copies_in(whole)
    # Given each of its accounts as a voter, a model would take a ring for the truth.
    voters, place = one_vote_a_ring(with_copies(whole, copies.original).in_memory)
    recorded = engines.recorded_tasks(WholeLog.of(voters))
    statement = model.build(voters)
    # First, so that a refusal does not wait for the sampler.
    groups = prior_groups(model, statement, voters, recorded, sampling) if sampling.prior_predictive else {}
    sampled = _sampled(statement, [variable.name for variable in statement.deterministics], sampling)
    draws = sampled["posterior"].to_dataset()
    probabilities = _label_probabilities(draws, log, model.name)
    means = {VARIABLE: (("task", "truth"), probabilities)}
    if observes(statement, voters):
        some = draws.isel(draw=slice(sampling.within(DRAWS_EVALUATED).draws))
        with progress.bar("Checking the model"):
            beliefs = without_vote(voters, map(evaluator(statement), each_draw(some, statement)))
            groups |= _predicted(model, statement, voters, recorded, some, sampling.seed)
        means[WITHOUT_VOTE] = (("vote", "truth"), beliefs[place])
    groups |= _workers(whole, probabilities, sampling)
    groups["posterior_mean"] = groups["posterior_mean"].merge(
        plain_group(means, {"task": log.tasks, "truth": log.classes})
    )
    groups["model_posterior"] = draws[own_variables(statement)].drop_attrs()
    groups |= _log_likelihood(draws, recorded) | _validation(voters, model, sampling) | copies_group(copies)
    free = [draws[variable.name].values for variable in statement.free_RVs]
    return OwnFit(
        whole=whole,
        posterior=tree_of(groups),
        learned=None,
        model=model.name,
        engine="nuts",
        convergence=replace(worst(free), divergences=nuts.divergences(sampled)),
    )


def _sampled(statement: Any, keep: list[str], sampling: Sampling) -> Any:
    return nuts.sample(statement, keep, sampling.chains, sampling.draws, sampling.seed)


def _predicted(
    model: CustomModel, statement: Any, log: VoteLog, recorded: VoteLog, draws: Any, seed: int
) -> dict[str, Any]:
    with suppress(Unpredictable):
        return Predictor.of(model, statement, log).groups(draws, recorded, np.random.default_rng(seed))
    return {}


def _log_likelihood(draws: Any, recorded: VoteLog) -> dict[str, Any]:
    if TASK_LIKELIHOOD not in draws:
        return {}
    likelihood = draws[TASK_LIKELIHOOD].sel(task=list(recorded.tasks))
    return {"log_likelihood": likelihood.astype(np.float32).to_dataset(name="votes")}


def _workers(whole: WholeLog, probabilities: Floats, sampling: Sampling) -> dict[str, Any]:
    log = whole.in_memory
    votes = coded(log.keep_tasks(log.checkable))
    point = point_estimate(
        Confusion(), votes, len(log.workers), anchor=probabilities[log.checkable], pull=1.0
    )
    recorded = engines.in_order(log.keep_tasks(np.arange(len(log.tasks)) == 0), whole.order)
    drawn = engines.around(point, whole.order, recorded, sampling).of_workers(whole.rank, log.workers)
    # The hierarchy only smooths the counts, and must not pass for variables of hers that have its names.
    counted = drawn["posterior"].drop_dims("level")
    groups = {"posterior": counted, "posterior_mean": drawn["posterior_mean"]}
    return groups | checked_workers(counted, recall_of(drawn["posterior_mean"]), whole)


def _validation(log: VoteLog, model: CustomModel, sampling: Sampling) -> dict[str, Any]:
    """The model has seen the check, so it is sampled again without."""
    checked = log.check > 0
    if not checked.any():
        return {}
    blind = _sampled(model.build(log.keep_gold(~checked)), [VARIABLE], sampling)
    probability = _label_probabilities(blind["posterior"], log, model.name)[checked]
    names = {"task": log.tasks[checked], "truth": log.classes}
    return {"validation": plain_group({"probability": (("task", "truth"), probability)}, names)}


def _label_probabilities(posterior: Any, log: VoteLog, name: str) -> Floats:
    values = posterior[VARIABLE].values.mean(axis=(0, 1))
    shape = len(log.tasks), len(log.classes)
    if values.shape != shape or not (values >= 0).all() or not np.allclose(values.sum(axis=1), 1, atol=1e-4):
        raise InputError(
            f"{name}: `{VARIABLE}` must have shape {shape}, with rows of probabilities that sum to 1"
        )
    return np.asarray(values / values.sum(axis=1, keepdims=True))

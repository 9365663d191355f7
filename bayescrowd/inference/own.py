"""The fit of a user's own PyMC model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayescrowd.answers import Compared
from bayescrowd.inference import sampling as engines
from bayescrowd.inference.checks import caveats
from bayescrowd.inference.checks.diagnostics import worst
from bayescrowd.inference.classes import check_matrices, checked_workers
from bayescrowd.inference.engines import nuts
from bayescrowd.inference.engines.em import point_estimate
from bayescrowd.inference.fitted import copies_group
from bayescrowd.inference.posterior import Sampling, plain_group, tree_of
from bayescrowd.inference.result import Fit, recall_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.models import Confusion, CustomModel
from bayescrowd.models.custom import VARIABLE
from bayescrowd.models.votes import coded
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.shards import InMemory, Shards
from bayescrowd.workers.copies import originals
from bayescrowd.workers.watching import with_gold


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OwnFit(Fit):
    """Its beliefs are the model's own. What needs beliefs that the model did not give is refused."""

    owner = Fit.__name__

    @property
    def approximate(self) -> bool:
        return True

    @cached_property
    def probabilities(self) -> Floats:
        return np.asarray(self.posterior["posterior_mean"][VARIABLE].values)

    @property
    def class_shares(self) -> Floats:
        return np.asarray(self.probabilities[~self.log.control].mean(axis=0))

    @cached_property
    def without_vote(self) -> Floats:
        if "without_vote" not in self.posterior["posterior_mean"]:
            raise InputError(
                f"this needs to know what the model {self.model} says of a task without one of its votes: add the "
                "votes to it with `bayescrowd.models.observe`, and fit again"
            )
        return np.asarray(self.posterior["posterior_mean"]["without_vote"].values)

    def _compared(self) -> Shards[Compared]:
        return InMemory([with_gold(self.log, self.without_vote.copy())])

    def without_worker(self) -> Shards[Compared]:
        """The model is not sampled again, so only the vote itself is left out."""
        return self._compared()

    def _lapsed_and_idle(self) -> tuple[Floats, Bools]:
        if "without_vote" in self.posterior["posterior_mean"]:
            return super()._lapsed_and_idle()
        return np.full(len(self.log.workers), np.nan), np.zeros(len(self.log.workers), bool)

    def _on_the_labeller(self) -> Iterator[Caveat]:
        return caveats.on_gold(self.validated, self.sample.gold)


def fit_own(log: VoteLog, model: CustomModel, sampling: Sampling) -> OwnFit:
    """The model gives the labels, and the workers' matrices are counted against those."""
    whole = WholeLog.of(log)
    check_matrices(whole)
    statement = model.build(log)
    kept = [variable.name for variable in statement.deterministics]
    sampled = nuts.sample(statement, kept, sampling.chains, sampling.draws, sampling.seed)
    own = sampled["posterior"].to_dataset()
    probabilities = _label_probabilities(own, log, model.name)
    groups = _workers(whole, probabilities, sampling)
    names = {"task": log.tasks, "truth": log.classes}
    means = plain_group({VARIABLE: (("task", "truth"), probabilities)}, names)
    groups["posterior_mean"] = groups["posterior_mean"].merge(means)
    if "task_log_likelihood" in own:
        likelihood = own["task_log_likelihood"].sel(task=list(engines.recorded_tasks(whole).tasks))
        groups["log_likelihood"] = likelihood.astype(np.float32).to_dataset(name="votes")
    groups["model_posterior"] = own.drop_vars([VARIABLE, "task_log_likelihood"], errors="ignore").drop_attrs()
    free = [own[variable.name].values for variable in statement.free_RVs]
    return OwnFit(
        whole=whole,
        posterior=tree_of(groups | _validation(log, model, sampling) | copies_group(originals(whole))),
        learned=None,
        model=model.name,
        engine="nuts",
        convergence=replace(worst(free), divergences=nuts.divergences(sampled)),
    )


def _workers(whole: WholeLog, probabilities: Floats, sampling: Sampling) -> dict[str, Any]:
    log = whole.in_memory
    votes = coded(log.keep_tasks(log.checkable))
    point = point_estimate(
        Confusion(), votes, len(log.workers), anchor=probabilities[log.checkable], pull=1.0
    )
    recorded = engines.in_order(log.keep_tasks(np.arange(len(log.tasks)) == 0), whole.order)
    drawn = engines.around(point, whole.order, recorded, sampling).of_workers(whole.rank, log.workers)
    groups = {name: drawn[name] for name in ("posterior", "posterior_mean")}
    return groups | checked_workers(groups["posterior"], recall_of(groups["posterior_mean"]), whole)


def _validation(log: VoteLog, model: CustomModel, sampling: Sampling) -> dict[str, Any]:
    """The model has seen the check, so it is sampled again without."""
    checked = log.check > 0
    if not checked.any():
        return {}
    statement = model.build(log.keep_gold(~checked))
    blind = nuts.sample(statement, [VARIABLE], sampling.chains, sampling.draws, sampling.seed)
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

"""The log-likelihood of tasks' votes, under a model that was fitted without those tasks."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import logsumexp

from bayescrowd import jobs
from bayescrowd.inference.engines import gibbs, nuts
from bayescrowd.inference.engines.em import point_estimate
from bayescrowd.inference.posterior.groups import Sampling
from bayescrowd.logs import VoteLog
from bayescrowd.models import CustomModel, WorkerModel
from bayescrowd.models.statement import TASK_LIKELIHOOD
from bayescrowd.models.votes import as_table, coded, task_posteriors
from bayescrowd.numerics.arrays import Bools, Floats

# The log of a mean of draws is biased low, so every model gets as many.
CHAINS = 2
DRAWS = 250
_HELD_OUT = "bayescrowd_held_out"


def held_out(
    model: WorkerModel | CustomModel, engine: str, log: VoteLog, folds: Sequence[Bools], seed: int
) -> Floats:
    """(task,): the log predictive probability of its votes, from a refit without its fold. NaN if it is in none."""
    if isinstance(model, CustomModel):
        by_fold = _of_own(model, log, folds, Sampling(CHAINS, DRAWS, seed))
    else:
        seeded = zip(folds, np.random.SeedSequence(seed).spawn(len(folds)), strict=True)
        by_fold = jobs.run(partial(_of_built_in, model, engine, log), seeded, f"Refitting {model.name}")
    scores = np.full(len(log.tasks), np.nan)
    for fold, found in zip(folds, by_fold, strict=True):
        scores[fold] = found
    return scores


def _of_built_in(
    model: WorkerModel, engine: str, log: VoteLog, job: tuple[Bools, np.random.SeedSequence]
) -> Floats:
    fold, seed = job
    rng = np.random.default_rng(seed)
    training = coded(log.keep_tasks(~fold))
    point = point_estimate(model, training, len(log.workers))
    count = CHAINS * DRAWS
    draws = (
        (point.mixture.draw(point.estimate, rng) for _ in range(count))
        if engine == "map"
        else gibbs.chain(
            model, training, point.estimate.parameters, gibbs.WARM_UP, count, gibbs.FIRST_THINNING, rng
        )
    )
    unseen = coded(log.keep_tasks(fold))
    return _log_mean(
        np.array([task_posteriors(unseen, each.prevalence, as_table(each.matrices))[1] for each in draws])
    )


def _of_own(model: CustomModel, log: VoteLog, folds: Sequence[Bools], sampling: Sampling) -> list[Floats]:
    """The model keeps all its tasks, and a fold's likelihood is taken out of it again.

    So it is compiled once, and a variable of a held-out task follows its prior, as that of a new task would.
    """
    import pymc as pm

    with model.build(log) as statement:
        left_out = pm.Data(_HELD_OUT, np.zeros(len(log.tasks)))
        pm.Potential(f"{_HELD_OUT}_votes", -(left_out * statement[TASK_LIKELIHOOD]).sum())
    data = [{_HELD_OUT: fold.astype(float)} for fold in folds]
    trees = nuts.sample_each(statement, [TASK_LIKELIHOOD], data, sampling, f"Refitting {model.name}")
    return [
        _log_mean(np.concatenate(tree["posterior"][TASK_LIKELIHOOD].values[..., fold]))
        for tree, fold in zip(trees, folds, strict=True)
    ]


def _log_mean(log_likelihood: Floats) -> Floats:
    """Over the first axis."""
    return np.asarray(logsumexp(log_likelihood, axis=0) - np.log(len(log_likelihood)))

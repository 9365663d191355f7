"""The groups `prior` and `prior_predictive` of a built-in model of classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from bayescrowd import progress
from bayescrowd.inference.engines.draws import Recorder, groups, predictive_groups
from bayescrowd.inference.engines.prediction import statistics
from bayescrowd.inference.labeller.learner import Learner
from bayescrowd.inference.posterior.groups import drawn_group
from bayescrowd.inference.posterior.sampling import Sampled
from bayescrowd.logs import VoteLog
from bayescrowd.models import WorkerModel
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import dirichlet, drawn

_AXES = {"prevalence": ("truth",), "accuracy": ("worker",), "skill": ("worker",)}


def with_prior(sampled: Sampled, learner: Learner, recorded: VoteLog, seed: int) -> Sampled:
    """One chain, with as many draws as the posterior has in all. Votes are simulated on the recorded tasks."""
    posterior = sampled.groups["posterior"]
    count = posterior.sizes["chain"] * posterior.sizes["draw"]
    simulate = _with_matrices if learner.matrices else _without_matrices
    with progress.bar("Drawing from the prior"):
        found = simulate(learner.model, recorded, count, np.random.default_rng(seed))
    added = {
        "prior": found["posterior"].drop_vars(set(found["posterior"]) - set(posterior)),
        "prior_predictive": found["posterior_predictive"],
        "observed_data": found["observed_data"],
    }
    return replace(sampled, groups=sampled.groups | added)


def _with_matrices(model: WorkerModel, log: VoteLog, count: int, rng: np.random.Generator) -> dict[str, Any]:
    crowds = (
        model.simulate(1, len(log.workers), len(log.classes), votes=1, seed=seed).parameters
        for seed in rng.integers(2**63, size=count)
    )
    return groups([Recorder.of(log, count).record(crowds, rng)], log)


def _without_matrices(
    model: WorkerModel, log: VoteLog, count: int, rng: np.random.Generator
) -> dict[str, Any]:
    rows = [_spammers(model, log, rng) for _ in range(count)]
    chain = {name: np.array([[row[name] for row in rows]]) for name in rows[0]}
    variables = {name: (axes, chain[name]) for name, axes in _AXES.items()}
    return {
        "posterior": drawn_group(variables, {"worker": log.workers, "truth": log.classes}),
        **predictive_groups(chain["agreement"], log),
    }


def _spammers(model: WorkerModel, log: VoteLog, rng: np.random.Generator) -> dict[str, Floats]:
    """One crowd whose workers know or else guess by habit, and the agreement of its votes."""
    classes = len(log.classes)
    priors = model.hierarchy(classes)
    crowd = rng.normal(priors.centre, priors.crowd_sd)
    spread = np.sqrt(priors.variance_scale / rng.gamma(priors.variance_shape))
    skill = expit(rng.normal(crowd, spread, len(log.workers)))
    prevalence = dirichlet(np.ones(classes), rng)
    habit = dirichlet(np.full((len(log.workers), classes), model.habit_weight), rng)
    truth = rng.choice(classes, len(log.tasks), p=prevalence)
    knows = rng.random(len(log.task)) < skill[log.worker]
    label = np.where(knows, truth[log.task], drawn(habit[log.worker], rng)).astype(np.int32)
    return {
        "prevalence": prevalence,
        "accuracy": skill + (1 - skill) * (habit @ prevalence),
        "skill": skill,
        "agreement": statistics(log.codes[0], label, classes),
    }

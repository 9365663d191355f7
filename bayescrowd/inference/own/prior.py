"""A user's model before it has seen a vote."""

import logging
import warnings
from typing import Any

import numpy as np

from bayescrowd.inference.own.prediction import Predictor, Unpredictable
from bayescrowd.inference.own.terms import Draw, each_draw
from bayescrowd.inference.posterior.groups import Sampling, drawn_group
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import ring_of
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.models import CustomModel
from bayescrowd.models.custom import own_variables
from bayescrowd.numerics.arrays import Floats

_AXES = {"prevalence": ("truth",), "accuracy": ("worker",), "skill": ("worker",)}


def prior_groups(
    model: CustomModel, statement: Any, log: VoteLog, recorded: VoteLog, sampling: Sampling
) -> dict[str, Any]:
    """`model_prior` has her variables, and `prior` what they imply for those of the group `posterior`."""
    draws = _drawn(model.name, statement, sampling)
    try:
        predictor = Predictor.of(model, statement, log)
        predicted = predictor.groups(draws, recorded, np.random.default_rng(sampling.seed))
    except Unpredictable:
        raise InputError(
            f"for {option('prior_predictive', True)}, {model.name} must add its votes with "
            "`bayescrowd.models.observe`, and give each probabilities that sum to 1 over the labels"
        ) from None
    rows = [_implied(predictor, draw) for draw in each_draw(draws, statement)]
    implied = {name: (axes, np.array([[row[name] for row in rows]])) for name, axes in _AXES.items()}
    return {
        "model_prior": draws,
        "prior": drawn_group(implied, {"worker": log.workers, "truth": log.classes}),
        "prior_predictive": predicted["posterior_predictive"],
    }


def _drawn(name: str, statement: Any, sampling: Sampling) -> Any:
    import pymc as pm

    logging.getLogger("pymc").setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            # The votes are a potential, and are meant to be left out.
            warnings.filterwarnings("ignore", "The effect of Potentials")
            tree = pm.sample_prior_predictive(
                sampling.chains * sampling.draws,
                model=statement,
                var_names=own_variables(statement),
                random_seed=sampling.seed,
                compile_kwargs={"mode": "FAST_COMPILE"},
            )
    except (NotImplementedError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{option('prior_predictive', True)} needs priors that can be drawn from, and in {name}: {reason}"
        ) from error
    return tree["prior"].to_dataset().drop_attrs()


def _implied(predictor: Predictor, draw: Draw) -> dict[str, Floats]:
    log = predictor.log
    prevalence, recall = predictor.prevalence_and_recall(draw)
    return {
        "prevalence": prevalence[~log.control].mean(axis=0),
        "accuracy": _by_worker(log, (prevalence[log.task] * recall).sum(axis=1)),
        "skill": _by_worker(log, (recall.sum(axis=1) - 1) / (len(log.classes) - 1)),
    }


def _by_worker(log: VoteLog, values: Floats) -> Floats:
    """The mean over her ring's votes; for one without votes, over all."""
    sums = np.bincount(log.worker, values, len(log.workers))
    means = np.where(log.worker_votes, sums / np.maximum(log.worker_votes, 1), values.mean())
    return np.asarray(means[ring_of(log)])

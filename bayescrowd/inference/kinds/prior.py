"""The groups `prior` and `prior_predictive` of ratings, pairs and several labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.inference.posterior.groups import drawn_group, plain_group
from bayescrowd.logs import VoteLog
from bayescrowd.models import PairModel, RatingModel, TickModel
from bayescrowd.models.kinds import units
from bayescrowd.models.kinds.interface import Parameters
from bayescrowd.models.kinds.pairs import GUESS_COUNT, TASK_SD, TASTE_SD
from bayescrowd.models.kinds.ratings import RARE, TRUTH_SD, WIDE_SD
from bayescrowd.models.kinds.several import BOX_SD, HIT, PREVALENCE, STRAY
from bayescrowd.models.kinds.tastes import Tastes
from bayescrowd.models.kinds.traits import CAREFUL, CARELESS, PRIOR_COUNT, Trait
from bayescrowd.numerics.arrays import Floats

VOTES_DRAWN = 2000


class _Drawn(NamedTuple):
    """One draw of a job, given its workers' traits."""

    variables: dict[str, Any]
    """By the posterior's names."""
    votes: Any
    """(vote,): a number for each."""


class _Story(NamedTuple):
    draw: Callable[[Any, Parameters, Floats, VoteLog, int, np.random.Generator], _Drawn]
    numbers: Callable[[VoteLog], Any]
    """(label,): the number that stands for it in `votes`."""


def prior_groups(fit: KindFit, posterior: Any, seed: int) -> dict[str, Any]:
    """One chain, with as many draws as the posterior has in all, and the log's first votes as each would give them."""
    rng = np.random.default_rng(seed)
    story = _STORIES[fit.worker_model.name]
    log = fit.log.keep_votes((np.arange(len(fit.log.task)) < VOTES_DRAWN) & (fit.log.task < fit.tasks_drawn))
    draws = [_draw(fit, story, log, rng) for _ in range(posterior.sizes["chain"] * posterior.sizes["draw"])]
    variables = {
        name: (each.dims[2:], np.array([[draw.variables[name] for draw in draws]]))
        for name, each in posterior.data_vars.items()
    }
    votes = np.array([[draw.votes for draw in draws]])
    observed = plain_group({"votes": (("vote",), story.numbers(log)[log.label])}, {})
    return {
        "prior": drawn_group(variables, fit.axes),
        "prior_predictive": drawn_group({"votes": (("vote",), votes)}, {}),
        "observed_data": observed.assign_coords(vote=np.arange(len(log.task))),
    }


def _draw(fit: KindFit, story: _Story, log: VoteLog, rng: np.random.Generator) -> _Drawn:
    model = fit.worker_model
    traits = _traits(model.traits, len(log.workers), rng)[:, fit.whole.rank]
    variables, votes = story.draw(model, fit.parameters, traits, log, fit.tasks_drawn, rng)
    named = {trait.name: values for trait, values in zip(model.traits, traits, strict=True)}
    return _Drawn(variables | named, votes)


def _traits(priors: tuple[Trait, ...], workers: int, rng: np.random.Generator) -> Floats:
    """(trait, worker)."""
    traits = np.array(
        [
            rng.normal(rng.normal(each.centre, each.centre_sd), _sd(each.spread, rng), workers)
            for each in priors
        ]
    )
    traits[0] *= rng.random(workers) < rng.beta(CAREFUL, CARELESS)
    return traits


def _sd(guess: float, rng: np.random.Generator, count: float = PRIOR_COUNT) -> float:
    return float(guess * np.sqrt(count / rng.chisquare(count)))


def _ratings(
    model: RatingModel, fitted: Parameters, traits: Floats, log: VoteLog, tasks: int, rng: np.random.Generator
) -> _Drawn:
    """The priors are in standard units, so the log gives those, and the ends of the scale."""
    job = {**fitted.job, "sd": _sd(TRUTH_SD, rng)}
    mean = rng.normal()
    rare = rng.random(tasks) < RARE
    truth = rng.normal(mean, np.where(rare, WIDE_SD, job["sd"]))
    slope, bias, log_noise = traits[:, log.worker]
    noise = np.sqrt(np.exp(2 * log_noise) + job["rounding"])
    meant = rng.normal(mean + bias + slope * (truth[log.task] - mean), noise)
    rating = np.where(rng.random(len(meant)) < model.slips, rng.standard_cauchy(len(meant)), meant)
    skill = model.skill(replace(fitted, job=job), traits, {})
    return _Drawn({"skill": skill, "score": _on_the_scale(truth, job)}, _on_the_scale(rating, job))


def _on_the_scale(standard: Floats, job: dict[str, Any]) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(units.as_given(job, standard).clip(*job["ends"]))


def _pairs(
    model: PairModel, fitted: Parameters, traits: Floats, log: VoteLog, tasks: int, rng: np.random.Generator
) -> _Drawn:
    task_sd = _sd(TASK_SD, rng, GUESS_COUNT)
    score = rng.normal(0, model.score_sd * max(task_sd, 1), len(log.items))
    left, right = log.sides[:, :tasks]
    difference = rng.normal(score[left] - score[right], task_sd)
    slope, lean, log_margin = traits[:, log.worker]
    tastes = Tastes.of(log)
    taste = rng.normal(0, _sd(TASTE_SD, rng, GUESS_COUNT), len(tastes.item))
    liking = slope * difference[log.task] + (slope != 0) * tastes.graph.differences(taste)
    seen = rng.logistic(liking + lean * (1 - 2 * log.swapped))
    margin = fitted.job["ties"] * np.exp(log_margin)
    label = (seen < margin).astype(np.int8) + (seen < -margin)
    known = {"mean": difference, "totals": np.full((len(difference), 1), np.inf)}
    return _Drawn({"skill": model.skill(fitted, traits, known), "score": score - score.mean()}, label)


def _ticks(
    model: TickModel, fitted: Parameters, traits: Floats, log: VoteLog, tasks: int, rng: np.random.Generator
) -> _Drawn:
    boxes = len(log.options)
    priors = {
        "prevalence": PREVALENCE,
        "hit": (rng.normal(*HIT), BOX_SD),
        "stray": (rng.normal(*STRAY), BOX_SD),
    }
    job = {name: rng.normal(*prior, boxes) for name, prior in priors.items()}
    truth = rng.random((tasks, boxes)) < expit(job["prevalence"])
    voters, voter = np.unique(log.worker, return_inverse=True)
    quirk = rng.normal(0, model.quirk_sd, (len(voters), boxes))[voter]
    slope, eagerness = traits[:, log.worker, None]
    middle = (job["hit"] + job["stray"]) / 2 + eagerness + quirk
    half = slope * (job["hit"] - job["stray"]) / 2
    ticked = rng.logistic(middle + np.where(truth[log.task], half, -half)) > 0
    skill = model.skill(replace(fitted, job=job), traits, {})
    return _Drawn({"skill": skill, "truth": truth.astype(np.int8)}, ticked.sum(axis=1, dtype=np.int32))


_STORIES = {
    RatingModel.name: _Story(_ratings, lambda log: log.numbers),
    PairModel.name: _Story(_pairs, lambda log: np.arange(len(log.classes))),
    TickModel.name: _Story(_ticks, lambda log: log.ticks.sum(axis=1)),
}

"""The posterior of ratings, pairs or several labels: drawn from the engine's approximation, or sampled by NUTS."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.inference.checks.diagnostics import WORKERS_CHECKED, Convergence, worst
from bayescrowd.inference.engines import nuts
from bayescrowd.inference.engines.propagation import Solution
from bayescrowd.inference.kinds.judges import with_judges_skill
from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.inference.posterior.groups import Sampling, Variables, drawn_group, plain_group
from bayescrowd.numerics.arrays import Floats

# About this many numbers are drawn in all.
NUMBERS_DRAWN = 8_000_000


def approximated(fit: KindFit, found: Solution, sampling: Sampling) -> dict[str, Any]:
    """The posterior's groups, with independent draws."""
    rng = np.random.default_rng(sampling.seed)
    count = sampling.chains * sampling.within(NUMBERS_DRAWN // fit.numbers_a_draw(found)).draws
    # From the busiest worker down, so that renaming them changes no draw.
    traits = found.parameters.crowd.among(fit.whole.order).draws(count, rng)[..., fit.whole.rank]
    return _groups(fit, found, traits, fit.truths(found, count, rng), sampling.chains)


def by_nuts(
    fit: KindFit, found: Solution, statement: Any, sampling: Sampling
) -> tuple[dict[str, Any], Convergence]:
    """The same groups, from the model's PyMC statement."""
    rng = np.random.default_rng(sampling.seed)
    names = [variable.name for variable in statement.deterministics]
    tree = nuts.sample(statement, names, sampling.chains, sampling.draws, sampling.seed)
    count = sampling.chains * sampling.draws
    draws = {name: each.values.reshape(count, *each.shape[2:]) for name, each in tree["posterior"].items()}
    traits = np.array([draws[trait.name] for trait in found.model.traits])
    checks = worst(
        list(traits.reshape(len(traits), sampling.chains, sampling.draws, -1)[..., :WORKERS_CHECKED])
    )
    traits[0] *= rng.random(traits[0].shape) < draws.get("care", 1)
    # The statement has no judges that only predict.
    truths = fit.truths(found, count, rng) | ({} if fit.predicted else fit.sampled_truths(found, draws, rng))
    groups = _groups(fit, found, traits, truths, sampling.chains)
    return groups, replace(checks, divergences=nuts.divergences(tree))


def _groups(
    fit: KindFit, found: Solution, traits: Floats, truths: dict[str, Variables], chains: int
) -> dict[str, Any]:
    """`traits` is (trait, draw, worker)."""
    model = found.model
    by_worker = {"skill": with_judges_skill(fit, model.skill(found.parameters, traits, found.state))}
    by_worker |= {trait.name: values for trait, values in zip(model.traits, traits, strict=True)}
    workers = {name: (("worker",), each) for name, each in by_worker.items()}
    drawn = truths | {"posterior": workers | dict(truths["posterior"])}
    means = drawn.pop("posterior_mean", None)
    groups = {group: drawn_group(_in_chains(each, chains), fit.axes) for group, each in drawn.items()}
    return groups | ({"posterior_mean": plain_group(means, fit.axes)} if means else {})


def _in_chains(variables: Variables, chains: int) -> Variables:
    return {
        name: (axes, values.reshape(chains, -1, *values.shape[1:]))
        for name, (axes, values) in variables.items()
    }

"""The `nuts` engine: the PyMC statement itself, sampled by nutpie."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from bayescrowd import progress
from bayescrowd.inference.posterior.groups import Sampling
from bayescrowd.messages.errors import InputError
from bayescrowd.models import Parameters
from bayescrowd.numerics.arrays import Floats

VARIABLES = ("prevalence", "matrices", "ability", "crowd", "spread")
TUNING = 500


def sample(statement: Any, keep: Sequence[str], chains: int, draws: int, seed: int) -> Any:
    """The DataTree of draws, with the free variables and those named in `keep`."""
    import pymc as pm

    logging.getLogger("pymc").setLevel(logging.WARNING)
    names = list(dict.fromkeys([*(variable.name for variable in statement.free_RVs), *keep]))
    with progress.bar("Compiling and sampling"), _failing_in_one_line():
        return pm.sample(
            draws,
            tune=TUNING,
            chains=chains,
            model=statement,
            nuts_sampler="nutpie",
            var_names=names,
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
        )


def sample_each(
    statement: Any, keep: Sequence[str], data: Sequence[Mapping[str, Floats]], sampling: Sampling, title: str
) -> Iterator[Any]:
    """A DataTree of draws for each set of values of the model's `pm.Data`. It is compiled once."""
    import nutpie

    with progress.bar(title, len(data)) as advance, _failing_in_one_line():
        compiled = nutpie.compile_pymc_model(statement, var_names=list(keep))
        for values in data:
            yield nutpie.sample(
                compiled.with_data(**values),
                draws=sampling.draws,
                tune=TUNING,
                chains=sampling.chains,
                seed=sampling.seed,
                save_warmup=False,
                progress_bar=False,
            )
            advance()


@contextmanager
def _failing_in_one_line() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise InputError(f"NUTS could not sample the model: {' '.join(str(error).split())[:300]}") from error


def chain(tree: Any, number: int) -> Iterator[Parameters]:
    """One chain's draws of a built-in model."""
    values = [tree["posterior"][name].values[number] for name in VARIABLES]
    for prevalence, matrices, ability, crowd, spread in zip(*values, strict=True):
        yield Parameters(prevalence.copy(), np.maximum(matrices, 1e-12), ability, crowd, spread)


def divergences(tree: Any) -> int:
    return int(tree["sample_stats"]["diverging"].sum())

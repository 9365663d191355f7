"""The posterior of a log with many classes: draws around the estimate, as the `map` engine makes them."""

from typing import Any

import numpy as np
from scipy.special import expit

from bayescrowd.inference import stored
from bayescrowd.inference.many.labeller import ManyLearned
from bayescrowd.logs import VoteLog
from bayescrowd.models.votes import MAX_MATRIX_CELLS
from bayescrowd.numerics.probability import dirichlet

# Beyond these, a worker's own pattern of errors cannot be learned, and her matrix only takes time.
MIN_CLASSES, CELLS_A_VOTE = 30, 20
MAX_NUMBERS_DRAWN, MIN_DRAWS = 1_000_000, 10


def has_many_classes(log: VoteLog) -> bool:
    cells = len(log.workers) * len(log.classes) ** 2
    return len(log.classes) >= MIN_CLASSES and cells > min(CELLS_A_VOTE * len(log.task), MAX_MATRIX_CELLS)


def drawn_groups(log: VoteLog, learned: ManyLearned, chains: int, draws: int, seed: int) -> dict[str, Any]:
    import xarray as xr

    rng, estimate, voter = np.random.default_rng(seed), learned.estimate, learned.voter[: len(log.workers)]
    shape = (
        chains,
        min(draws, max(MIN_DRAWS, MAX_NUMBERS_DRAWN // (chains * max(len(voter), len(log.classes))))),
    )
    skill = expit(
        rng.normal(estimate.ability[voter, 0], np.sqrt(estimate.variance[voter, 0]), (*shape, len(voter)))
    )
    lucky = learned.labeller.matrices.habit[: len(voter)] @ estimate.prevalence
    weights = estimate.prevalence * (len(log.classes) + np.count_nonzero(~log.control))
    values = {
        "prevalence": ("truth", dirichlet(np.broadcast_to(weights, (*shape, len(weights))), rng)),
        "accuracy": ("worker", skill + (1 - skill) * lucky),
        "skill": ("worker", skill),
    }
    names = {"worker": stored.names(log.workers), "truth": stored.names(log.classes)}
    numbers = {"chain": np.arange(shape[0]), "draw": np.arange(shape[1])}
    posterior = {
        name: (("chain", "draw", axis), each.astype(np.float32)) for name, (axis, each) in values.items()
    }
    return {"posterior": xr.Dataset(posterior, names | numbers), "posterior_mean": xr.Dataset()}

"""The model stated in PyMC, with the states summed out. This is its definition, and a start for variants."""

from typing import Any

import numpy as np

from bayescrowd.bonuses.sequences import UNGRADED, Sequences
from bayescrowd.bonuses.states.model import prior
from bayescrowd.bonuses.states.recursions import STAY


def pymc_model(sequences: Sequences, states: int) -> Any:
    """State the worker-state model in PyMC, with the states summed out.

    Parameters
    ----------
    sequences
        The answers, from `read_sequences`.
    states
        The number of states. They come in no fixed order.

    Returns
    -------
    pymc.Model
        Of `initial`, `transition` and `high_quality`.

    Examples
    --------
    >>> model = bc.bonuses.pymc_model(bc.bonuses.read_sequences("data/sample_sequences.csv"), 2)
    >>> [variable.name for variable in model.free_RVs]
    ['initial', 'transition', 'high_quality']
    """
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    weights = prior(len(sequences.levels), states)
    move, bonus, quality = _padded(sequences)
    names = np.arange(1, states + 1)
    with pm.Model(coords={"bonus": sequences.levels, "state": names, "next_state": names}) as model:
        initial = pm.Dirichlet("initial", weights.first, dims="state")
        transition = pm.Dirichlet("transition", weights.moves, dims=("bonus", "state", "next_state"))
        high = pm.Beta(
            "high_quality", weights.grades[..., 1], weights.grades[..., 0], dims=("bonus", "state")
        )
        fits = quality[..., None] * high[bonus] + (1 - quality[..., None]) * (1 - high[bonus])
        steps = pt.concatenate([transition, np.eye(states)[None]])[move] * fits[:, :, None, :]
        arriving = pt.broadcast_to(initial, (len(sequences.workers), states))
        _, totals = pytensor.scan(_filter, steps, [arriving, None], return_updates=False)
        padding = move.size - len(sequences.worker)
        pm.Potential("likelihood", pt.log(totals).sum() - padding * np.log(UNGRADED))
    return model


def _filter(step: Any, belief: Any) -> tuple[Any, Any]:
    joint = (belief[:, :, None] * step).sum(axis=1)
    total = joint.sum(axis=1)
    return joint / total[:, None], total


def _padded(sequences: Sequences) -> list[np.ndarray]:
    """Moves, offers and grades by place and worker. A short sequence ends in rows that say nothing."""
    rows = sequences.rows
    place = sequences.place
    padded = []
    for values, filler in (rows.move, STAY), (rows.bonus, 0), (rows.quality, UNGRADED):
        padded.append(np.full((place.max() + 1, len(sequences.workers)), filler))
        padded[-1][place, sequences.worker] = values
    return padded

"""The mode, by EM from many starts. It scores each number of states, and starts the chains."""

import numpy as np

from bayescrowd.bonuses.sequences import Sequences
from bayescrowd.bonuses.states.model import Parameters, m_step, prior
from bayescrowd.bonuses.states.recursions import Counts, Rows, expected_counts

_SHORT = 12
_LONG = 300
# The share of the prior's weights that EM adds to its counts.
_SMOOTHING = 0.1


def pseudo_counts(levels: int, states: int) -> Counts:
    return Counts(*(_SMOOTHING * weights for weights in prior(levels, states)))


def em_step(rows: Rows, model: Parameters, extra: Counts) -> tuple[float, Parameters]:
    """The model's log-likelihood, and a better model."""
    likelihood, counts = expected_counts(rows, *model)
    return likelihood, m_step(*map(np.add, counts, extra))


def estimate(sequences: Sequences, states: int, restarts: int, rng: np.random.Generator) -> Parameters:
    """Climbs a little from each random start, and to the top from the best quarter of them."""
    starts = [_random_start(len(sequences.levels), states, rng) for _ in range(restarts if states > 1 else 1)]
    tried = sorted((_run_em(sequences.rows, start, _SHORT) for start in starts), key=lambda run: -run[0])
    finished = [_run_em(sequences.rows, model, _LONG) for _, model in tried[: max(1, restarts // 4)]]
    return max(finished, key=lambda run: run[0])[1].in_order()


def _run_em(rows: Rows, model: Parameters, passes: int) -> tuple[float, Parameters]:
    extra = pseudo_counts(*model.high_quality.shape)
    last = -np.inf
    for _ in range(passes):
        likelihood, model = em_step(rows, model, extra)
        if abs(likelihood - last) < 1e-3:
            break
        last = likelihood
    return likelihood, model


def _random_start(levels: int, states: int, rng: np.random.Generator) -> Parameters:
    """States that last, spread over the range of quality, and respond to offers by chance."""
    lasting = rng.uniform(0.6, 0.98)
    moves = lasting * np.eye(states) + (1 - lasting) * rng.dirichlet(np.ones(states), (levels, states))
    quality = (np.arange(states) + rng.random(states)) / states + rng.normal(0, 0.1, (levels, states))
    return Parameters(rng.dirichlet(np.full(states, 4)), moves, np.clip(quality, 0.03, 0.97))

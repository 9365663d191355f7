"""How many states: each number is scored on workers it has not seen, beside the no-effect model."""

from functools import partial

import numpy as np
import pandas as pd

from bayescrowd import jobs
from bayescrowd.bonuses.sequences import Sequences
from bayescrowd.bonuses.states.estimate import estimate
from bayescrowd.bonuses.states.recursions import filtered
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Floats

MAX_STATES_TRIED = 7
_FOLDS = 5
_RESTARTS = 6
_MAX_ANSWERS = 30_000
_MAX_WORKERS = 600


def scoring_sample(sequences: Sequences, rng: np.random.Generator) -> Sequences:
    """As many workers as it is affordable to score under many models or draws."""
    return sequences.sample(_MAX_ANSWERS, _MAX_WORKERS, rng)


def choose_states(sequences: Sequences, states: int | None, seed: int) -> pd.DataFrame:
    """A row for each number of states tried, with the one to use marked `chosen`.

    A second state `improves` on one if it raises the held-out log-likelihood by a standard error, and each later
    one if by two.
    """
    rng = np.random.default_rng(seed)
    sample = scoring_sample(sequences, rng)
    fold = rng.permutation(len(sample.workers)) % _FOLDS
    # One state asserts that workers are all alike and that offers leave no trace, and would plan with false
    # confidence. Two leave that to the posterior.
    fewest = 2 if len(sample.levels) > 1 else 1
    rows = []
    best = None
    chosen = 0
    for count in [states] if states else range(1, MAX_STATES_TRIED + 1):
        held_out, own = _scores(sample, count, fold, seed)
        improves = best is None or _improves(held_out[0] - best, errors=min(count - 1, 2))
        rows.append({**_row(sample, count, held_out, own), "improves": improves})
        if count > fewest and not improves:
            break
        best = held_out[0]
        chosen = count
    table = pd.DataFrame(rows)
    return table.assign(chosen=table["states"] == chosen)


def _scores(sequences: Sequences, states: int, fold: np.ndarray, seed: int) -> tuple[Floats, Floats]:
    """Each worker's log-likelihood with and without an effect: held out, and in the fit to everyone."""
    parts = [*np.unique(fold), _FOLDS]
    trials = [(fold[sequences.worker] == k, (seed, states, k)) for k in parts]
    *scored, own = jobs.run(
        partial(_score, sequences, states), trials, f"Trying {counted(states, 'worker state')}"
    )
    held_out = np.empty_like(own)
    for part, scores in zip(parts, scored, strict=False):
        held_out[:, fold == part] = scores
    return held_out, own


def _score(sequences: Sequences, states: int, trial: tuple[Bools, tuple[int, ...]]) -> Floats:
    """On the marked rows, from a fit to the others. If none is marked, the fit is scored on its own rows."""
    from bayescrowd.bonuses.states import no_effect

    held_out, seed = trial
    rng = np.random.default_rng(seed)
    known = sequences.keep(~held_out)
    unseen = sequences.keep(held_out) if held_out.any() else known
    plain = no_effect.log_likelihoods(unseen, no_effect.fit(known, states, _RESTARTS, rng))
    if len(known.levels) == 1:
        return np.stack([plain, plain])
    return np.stack([filtered(unseen.rows, *estimate(known, states, _RESTARTS, rng))[0], plain])


def _row(sequences: Sequences, states: int, held_out: Floats, own: Floats) -> dict[str, float]:
    answers = len(sequences.worker)
    free = [states - 1 + levels * states**2 for levels in (len(sequences.levels), 1)]
    return {
        "states": states,
        "held_out": held_out[0].sum() / answers,
        "held_out_no_effect": held_out[1].sum() / answers,
        "difference_error": _error_of_sum(held_out[0] - held_out[1]) / answers,
        "bic": free[0] * np.log(answers) - 2 * own[0].sum(),
        "bic_no_effect": free[1] * np.log(answers) - 2 * own[1].sum(),
    }


def _improves(by_worker: Floats, errors: int) -> bool:
    return bool(by_worker.sum() > max(1, errors * _error_of_sum(by_worker)))


def _error_of_sum(by_worker: Floats) -> float:
    return float(np.sqrt(len(by_worker) * by_worker.var(ddof=1)))

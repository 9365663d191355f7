"""The posterior: Gibbs sampling of the states given the parameters, and of the parameters given them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from bayescrowd import jobs
from bayescrowd.bonuses.states.model import Parameters, m_step, prior, stacked
from bayescrowd.bonuses.states.recursions import Rows, sampled_counts
from bayescrowd.bonuses.states.relabelling import relabelled
from bayescrowd.inference.checks.diagnostics import Convergence, worst
from bayescrowd.messages.options import option

CHAINS = 4
DRAWS = 500
_THINNING = 2, 10
# Rows times states times sweeps in one chain, past which chains are not lengthened.
_MAX_WORK = 150_000_000


@dataclass(frozen=True, eq=False)
class Chains:
    draws: Parameters
    """By chain and draw, relabelled so that a state is the same one throughout."""
    convergence: Convergence
    """Over every entry of `draws`."""

    def pooled(self) -> Parameters:
        return Parameters(*(part.reshape(-1, *part.shape[2:]) for part in self.draws))

    def disagreement(self, tasks: int) -> str:
        """A warning if the chains have not converged, or "". It also says how they stand on a session of `tasks`."""
        if self.convergence.settled:
            return ""
        agreed = worst([self.draws.steady_quality(tasks)]).settled
        rough = (
            "The ranges for worker states"
            if agreed
            else "The ranges for worker states and for a bonus's effect"
        )
        return (
            f"{rough} are rough, since repeated runs of the calculation gave different answers. "
            f"Ask for fewer {option('states')}, or run a larger pilot."
        )


def sample(rows: Rows, start: Parameters, seed: int, weight: float = 1.0) -> Chains:
    """Short chains, and then longer ones if those disagree and the data are small enough. Each row counts `weight`."""
    affordable = max(1, _MAX_WORK // (len(rows.bonus) * len(start.initial) * DRAWS))
    for thinning in sorted({min(wanted, affordable) for wanted in _THINNING}):
        run = partial(chain, rows, weight, start, thinning)
        runs = jobs.run(run, product([seed], range(CHAINS)), "Sampling worker states")
        chains = _joined(runs, start)
        if chains.convergence.settled:
            break
    return chains


def chain(rows: Rows, weight: float, model: Parameters, thinning: int, seed: tuple[int, int]) -> Parameters:
    """One chain's draws, whose states may have swapped labels on the way."""
    rng = np.random.default_rng(seed)
    priors = prior(*model.high_quality.shape)
    kept = []
    for sweep in range(-DRAWS * thinning // 5, DRAWS * thinning):
        counts = sampled_counts(rows, *model, rng)[1]
        if sweep >= 0 and sweep % thinning == 0:
            kept.append(model)
        model = m_step(
            *(rng.standard_gamma(weight * seen + before) for seen, before in zip(counts, priors, strict=True))
        )
    return stacked(kept)


def _joined(runs: Sequence[Parameters], pivot: Parameters) -> Chains:
    """The runs under one labelling, with the diagnostics of just what is stored."""
    pooled = relabelled(Parameters(*map(np.concatenate, zip(*runs, strict=True))), pivot)
    draws = Parameters(*(part.reshape(len(runs), -1, *part.shape[1:]) for part in pooled))
    return Chains(draws, worst(draws))

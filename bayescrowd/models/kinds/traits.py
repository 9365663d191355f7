"""Workers as a few numbers each, drawn around the crowd's.

The first trait is her *slope*: how strongly her answers follow the truth, where the crowd's is 1. A careless
worker has a slope of 0. Each model says what the other traits mean, and gives the gradient and the Fisher
information of each worker's votes, held against what the *other* workers say. The rest is done here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtri, expit, logit

from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats, Ints

# The Beta prior on the share of careful workers.
CAREFUL = 18.0
CARELESS = 2.0
# A prior guess at a variance counts as this many observations of it.
PRIOR_COUNT = 6.0
# The doubt about a learned sd is drawn at this many of its quantiles.
SPREADS_DRAWN = 8
# All workers move at once, each against the others as they were, so a whole step would overshoot.
DAMPING = 0.6


class Trait(NamedTuple):
    """The priors on one trait."""

    name: str
    centre: float
    centre_sd: float
    """How far the crowd's value may be from `centre`. At 0 it is fixed, and so defines the scale."""
    spread: float
    """A guess at the standard deviation between workers."""


@dataclass(frozen=True, eq=False)
class Crowd:
    """A normal approximation to each worker's posterior. Arrays are (trait, worker), unless they say otherwise."""

    if_careful: Floats
    variance: Floats
    care: Floats
    """(worker,): the probability that she is careful."""
    centre: Floats
    """(trait,)."""
    spread: Floats
    """(trait,)."""

    @classmethod
    def typical(cls, traits: tuple[Trait, ...], workers: int) -> Self:
        centre, spread = np.array([(trait.centre, trait.spread) for trait in traits]).T
        each = np.ones(workers)
        care = each * CAREFUL / (CAREFUL + CARELESS)
        return cls(np.outer(centre, each), np.outer(spread**2, each), care, centre, spread)

    @cached_property
    def mean(self) -> Floats:
        return np.vstack([self.care * self.if_careful[0], self.if_careful[1:]])

    @cached_property
    def slope_variance(self) -> Floats:
        return np.asarray(self.care * (self.variance[0] + (1 - self.care) * self.if_careful[0] ** 2))

    def updated(
        self,
        traits: tuple[Trait, ...],
        gradient: Floats,
        information: Floats,
        against_guessing: Floats | float,
        votes: Ints,
    ) -> Self:
        """One step of Fisher scoring from `mean`, for the workers and then for the crowd."""
        guess, guess_sd, guess_spread = np.array([trait[1:] for trait in traits]).T
        spread = self.spread[:, None]
        kept = 1 / (1 + information * spread**2)
        counts = np.vstack([self.care, np.ones_like(information[1:])])
        # Her votes alone say `pulled / information`, with that precision.
        pulled = information * self.mean + gradient
        # Workers and truths could drift against each other for ever, so what defines the scale may not move.
        drift = (counts * kept * (pulled - information * guess[:, None])).sum(axis=1)
        drift /= (counts**2 * kept * information).sum(axis=1) + 1e-12
        pulled -= (drift * (guess_sd == 0))[:, None] * counts * information
        centre = (guess + guess_sd**2 * (counts * kept * pulled).sum(axis=1)) / (
            1 + guess_sd**2 * (counts * kept * information).sum(axis=1)
        )
        variance = kept * spread**2
        mean = kept * centre[:, None] + variance * pulled
        log_ratio = (mean[0] ** 2 / variance[0] - (centre[0] / spread[0]) ** 2 + np.log(kept[0])) / 2
        care = expit(logit(self.careful_share) + log_ratio + against_guessing)
        # It takes two votes of one worker to tell her traits from noise.
        telling = counts * (1 - 1 / np.maximum(votes, 1))
        squares = (telling * (mean - centre[:, None]) ** 2).sum(axis=1)
        spread = learned_sd(guess_spread, squares, (telling * (1 - kept)).sum(axis=1))
        old = self.if_careful, self.care, self.centre, self.spread
        mean, care, centre, spread = map(damped, old, (mean, care, centre, spread))
        return type(self)(mean, variance, care, centre, spread)

    @property
    def careful_share(self) -> float:
        return float((CAREFUL + self.care.sum()) / (CAREFUL + CARELESS + len(self.care)))

    def among(self, codes: Any) -> Self:
        """Those workers, with -1 for a new one."""
        mean = np.c_[self.if_careful, self.centre]
        variance = np.c_[self.variance, self.spread**2]
        care = np.append(self.care, self.careful_share)
        return type(self)(mean[:, codes], variance[:, codes], care[codes], self.centre, self.spread)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(trait, draw, worker)."""
        noise = rng.standard_normal((len(self.centre), count, len(self.care)), np.float32)
        drawn = self.if_careful[:, None] + np.sqrt(self.variance)[:, None] * noise
        drawn[0] *= rng.random(drawn[0].shape) < self.care
        return np.asarray(drawn, np.float32)


def damped(old: Any, new: Any) -> Any:
    """Part of a step, and never more than 1, which is far on every scale that is used here."""
    return old + np.clip(DAMPING * (new - old), -1, 1)


def learned_sd(guess: Any, squares: Any, freedom: Any, count: float = PRIOR_COUNT) -> Any:
    """From the squares of some posterior means, and how many of them the data determine (MacKay's update)."""
    return np.sqrt((count * guess**2 + squares) / (count + freedom))


def over_spreads(draw: Callable[[float, int], Floats], freedom: float, count: int, rng: Any) -> Floats:
    """Draws that allow for the doubt about a `learned_sd`. `draw` takes a factor on that sd, and a count."""
    ratios = freedom / chdtri(freedom, (np.arange(SPREADS_DRAWN) + 0.5) / SPREADS_DRAWN)
    each = -(-count // SPREADS_DRAWN)
    drawn = np.concatenate([draw(np.sqrt(ratio), each) for ratio in ratios])
    return np.asarray(drawn[rng.permutation(len(drawn))[:count]])


def state_sd(name: str, guess: float, count: float = PRIOR_COUNT) -> Any:
    """In a PyMC model: the prior of which `learned_sd` finds the mode, on the scale of its logarithm."""
    import pymc as pm

    variance = pm.InverseGamma(f"{name}_squared", count / 2, count * guess**2 / 2)
    return pm.Deterministic(name, pm.math.sqrt(variance))


def state_traits(traits: tuple[Trait, ...]) -> list[Any]:
    """In a PyMC model with the dimension `worker`: each trait of a careful worker."""
    import pymc as pm

    stated = []
    for name, centre, centre_sd, spread in traits:
        crowd = pm.Normal(f"crowd_{name}", centre, centre_sd) if centre_sd else centre
        offset = state_sd(f"{name}_spread", spread) * pm.Normal(f"{name}_offset", dims="worker")
        stated.append(pm.Deterministic(name, crowd + offset, dims="worker"))
    return stated


def state_batches(log: VoteLog, sd: float, *dims: str) -> Any:
    """In a PyMC model: how far each task is expected to be from all, by the level of its voters' tasks.

    Without it, a team that got the best items would pass for a generous one.
    """
    import pymc as pm
    import pytensor.tensor as pt

    level = pm.HalfNormal("batch_sd", sd) * pm.Normal("batch_offset", dims=("worker", *dims))
    weight = np.maximum(log.task_votes, 1)[log.task].reshape(-1, *[1] * len(dims)) ** -0.5
    return pt.zeros((len(log.tasks), *level.shape[1:]))[log.task].inc(weight * level[log.worker])


def state_care(worker: Any, workers: int, careful: Any, careless: Any) -> None:
    """In a PyMC model: sum out who is careless, given each vote's log likelihood either way."""
    import pymc as pm
    import pytensor.tensor as pt

    share = pm.Beta("careful_share", CAREFUL, CARELESS)
    one, other = (
        pt.log(prior) + pt.zeros(workers)[worker].inc(votes)
        for prior, votes in ((share, careful), (1 - share, careless))
    )
    pm.Deterministic("care", pm.math.sigmoid(one - other), dims="worker")
    pm.Potential("votes", pt.logaddexp(one, other).sum())


def simulated_traits(traits: tuple[Trait, ...], workers: int, careless: float, rng: Any) -> Floats:
    """(trait, worker). The first workers, that share of all, are careless."""
    drawn = np.array([rng.normal(trait.centre, trait.spread, workers) for trait in traits])
    drawn[0, : round(careless * workers)] = 0
    return drawn

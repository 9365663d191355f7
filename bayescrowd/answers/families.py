"""Beliefs as exponential families, in which independent evidence adds: log odds, or a normal curve's precision."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from bayescrowd.numerics.arrays import Floats

LEAST_CHANCE = 1e-6
# In units: no rating is surer than this.
LEAST_SD = 1e-3


class Family(Protocol):
    """A truth's log probability is its statistics times the natural parameters, less the cumulant."""

    floors: ClassVar[tuple[float, ...]]
    """For each of the last natural parameters, the least that evidence may add to it."""

    def natural(self, belief: Floats) -> Floats: ...

    def belief(self, natural: Floats) -> Floats: ...

    def cumulant(self, natural: Floats) -> Floats:
        """(row,)."""

    def statistics(self, belief: Floats) -> Floats:
        """Their expectations. The first are the answer's features, and then come any that `floors` is about."""

    def pooled(self, belief: Floats) -> Floats:
        """(1, ...): the belief about a random one of these tasks."""


class _Chances:
    floors: ClassVar[tuple[float, ...]] = ()

    def statistics(self, belief: Floats) -> Floats:
        return belief

    def pooled(self, belief: Floats) -> Floats:
        return np.asarray(belief.mean(axis=0, keepdims=True))


@dataclass(frozen=True)
class Categorical(_Chances):
    def natural(self, belief: Floats) -> Floats:
        return np.asarray(np.log(belief.clip(LEAST_CHANCE)))

    def belief(self, natural: Floats) -> Floats:
        return np.asarray(softmax(natural, axis=1))

    def cumulant(self, natural: Floats) -> Floats:
        return np.asarray(logsumexp(natural, axis=1))


@dataclass(frozen=True)
class Bernoulli(_Chances):
    def natural(self, belief: Floats) -> Floats:
        return np.asarray(logit(belief.astype(float).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)))

    def belief(self, natural: Floats) -> Floats:
        return np.asarray(expit(natural))

    def cumulant(self, natural: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, natural).sum(axis=1))


@dataclass(frozen=True)
class Normal:
    """Of z = (rating - centre) / unit, whose statistics are z and -z²/2."""

    centre: float
    unit: float
    floors: ClassVar[tuple[float, ...]] = (0.0,)

    def natural(self, belief: Floats) -> Floats:
        mean, variance = self._standard(belief)
        return np.column_stack([mean, np.ones(len(mean))]) / variance[:, None]

    def belief(self, natural: Floats) -> Floats:
        pull, precision = natural.T
        return np.column_stack([self.centre + self.unit * pull / precision, self.unit * precision**-0.5])

    def cumulant(self, natural: Floats) -> Floats:
        pull, precision = natural.T
        return np.asarray((pull**2 / precision - np.log(precision)) / 2)

    def statistics(self, belief: Floats) -> Floats:
        mean, variance = self._standard(belief)
        return np.column_stack([mean, -(mean**2 + variance) / 2])

    def pooled(self, belief: Floats) -> Floats:
        mean, sd = belief.T
        return np.array([[mean.mean(), np.sqrt(mean.var() + np.mean(sd**2))]])

    def _standard(self, belief: Floats) -> tuple[Floats, Floats]:
        return (belief[:, 0] - self.centre) / self.unit, np.maximum(belief[:, 1] / self.unit, LEAST_SD) ** 2


FAMILIES: dict[str, type[Family]] = {each.__name__: each for each in (Categorical, Bernoulli, Normal)}

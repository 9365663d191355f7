"""How much a task's scores count beside its votes: the later lines of the `ContentModel`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from bayescrowd.answers.families import Family
from bayescrowd.models.content import ContentModel
from bayescrowd.numerics.arrays import Floats, Ints

# A check may at most halve the log odds of all beliefs.
LEAST_TEMPER = -0.5


@dataclass(frozen=True, eq=False)
class Weighing:
    """*Scores* are (task, 2 · feature): those of the regression on answers, and then of the one on errors."""

    family: Family
    usual: Floats
    """(1, natural parameter): the belief about a task of which nothing is known."""
    slope: float
    offsets: Floats
    half: float
    checked: Floats
    """What a check found: the `temper`, the `weight` and the `errors` of the model."""

    @classmethod
    def of(cls, model: ContentModel, family: Family, belief: Floats, scores: Floats) -> Self:
        """From the beliefs that votes led to: the mode, times the chance that the content says anything at all."""
        from scipy.optimize import minimize

        usual = family.natural(family.pooled(belief))
        own = family.natural(belief)
        scores = _padded(family, np.split(scores, 2, axis=1)[0])

        def loss(unknowns: Floats) -> tuple[float, Floats]:
            shift = unknowns[0] * scores + unknowns[1:]
            before, after = (family.statistics(family.belief(each + shift)) for each in (usual, own))
            slopes = np.append(((before - after) * scores).sum(), (before - after).sum(axis=0))
            cost = (
                family.cumulant(usual + shift) - family.cumulant(own + shift) + family.cumulant(own)
            ).sum()
            return float(
                cost + unknowns @ unknowns / (2 * model.slope**2)
            ), slopes + unknowns / model.slope**2

        floors = [0, *[None] * (usual.shape[1] - len(family.floors)), *family.floors]
        bounds = [(floor, None) for floor in floors]
        found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
        # Any two tasks predict each other, so the gain counts each likeness twice.
        gain = (loss(np.zeros(len(bounds)))[0] - found.fun) / 2
        slope, *offsets = found.x * expit(gain - np.log(model.doubt))
        return cls(family, usual, float(slope), np.array(offsets), model.half, np.zeros(3))

    def with_check(
        self, model: ContentModel, belief: Floats, votes: Ints, scores: Floats, truth: Floats
    ) -> Self:
        """The mode of what a check changes. `truth` has the gold of these tasks, as beliefs."""
        from scipy.optimize import minimize

        sds = np.array([model.temper, model.weight, model.errors])
        statistics = self.family.statistics(truth)

        def loss(standard: Floats) -> float:
            natural = replace(self, checked=sds * standard)._natural(belief, votes, scores)
            return float(
                self.family.cumulant(natural).sum() - (natural * statistics).sum() + standard @ standard / 2
            )

        bounds = [(LEAST_TEMPER / max(model.temper, 1e-9), None), (None, None), (0, None)]
        return replace(self, checked=sds * minimize(loss, np.zeros(3), method="L-BFGS-B", bounds=bounds).x)

    def revise(self, belief: Floats, votes: Ints | Floats, scores: Floats) -> Floats:
        """A belief from that many votes, joined with the tasks' scores."""
        return self.family.belief(self._natural(belief, votes, scores))

    def alone(self, scores: Floats) -> Floats:
        """The tasks' priors."""
        return self.family.belief(self.usual + self._shift(scores))

    def surprise(self, belief: Floats, scores: Floats) -> Floats:
        """(task,): the log of how much less probable its content makes the votes that led to this belief."""
        cumulant = self.family.cumulant
        own = self.family.natural(belief)
        shift = self._shift(scores)
        return cumulant(self.usual + shift) - cumulant(self.usual) - cumulant(own + shift) + cumulant(own)

    def _shift(self, scores: Floats) -> Floats:
        return self.slope * _padded(self.family, np.split(scores, 2, axis=1)[0]) + self.offsets

    def _natural(self, belief: Floats, votes: Ints | Floats, scores: Floats) -> Floats:
        temper, more, errors = self.checked
        own = np.where(votes[:, None] > 0.5, self.family.natural(belief), self.usual)
        weight = np.maximum(self.half / (self.half + votes[:, None]) + more, 0)
        from_errors = errors * _padded(self.family, np.split(scores, 2, axis=1)[1])
        return np.asarray((1 + temper) * (own + weight * self._shift(scores)) + from_errors)


def _padded(family: Family, scores: Floats) -> Floats:
    return np.pad(scores.astype(float), ((0, 0), (0, len(family.floors))))

"""What the built-in models share: abilities drawn from the crowd's, and votes drawn from matrices."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logit

from bayescrowd.logs import VoteLog
from bayescrowd.models.parameters import Parameters, Simulation, simulate_votes
from bayescrowd.models.statement import coordinates, observe
from bayescrowd.models.steps.abilities import Hierarchy
from bayescrowd.models.steps.mixture import Mixture
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import dirichlet


@dataclass(frozen=True, kw_only=True)
class WorkerModel(ABC):
    """The priors, the PyMC statement and the simulator. A subclass says how an ability becomes a matrix.

    Parameters
    ----------
    typical_skill : tuple of float
        For each level of task, the skill expected of a crowd before any vote is seen.
    habit_weight : float
        The Dirichlet weight of each label in a worker's habit of guessing; 0 in a model without habits.
    consistency : float
        How many votes on a class make her row half her own pattern. With 0, rows are the expected ones.
    crowd_sd : float
        The prior standard deviation of the crowd's mean ability, in log-odds.
    variance_shape, variance_scale : float
        The inverse-gamma prior of the variance between workers.

    Examples
    --------
    >>> import numpy as np
    >>> class NearMiss(bc.models.Proficiency):
    ...     def expected_rows(self, proficiency, habit, classes):
    ...         next_class = np.roll(np.eye(classes), 1, axis=1)
    ...         return next_class + proficiency[:, :, None] * (np.eye(classes) - next_class)
    >>> bc.fit(NearMiss().simulate(tasks=100, workers=8, classes=3).log, NearMiss()).engine
    'gibbs'
    """

    name: ClassVar[str] = "own"
    story: ClassVar[str] = "expected_rows(proficiency, habit)"
    typical_skill: tuple[float, ...] = (0.6,)
    habit_weight: float = 0.0
    consistency: float = 0.0
    crowd_sd: float = 0.7
    variance_shape: float = 2.5
    variance_scale: float = 1.5

    @abstractmethod
    def expected_rows(self, proficiency: Any, habit: Any, classes: int) -> Any:
        """Each worker's expected matrix. It must work on arrays and on PyTensor's tensors.

        Parameters
        ----------
        proficiency : (worker, level)
        habit : (worker, label), or None in a model without habits
        classes : int

        Returns
        -------
        (worker, subtype, label), where subtypes go class by class and within a class by level.
        """

    @property
    def levels(self) -> int:
        """How many levels of task each class has."""
        return len(self.typical_skill)

    def _centre(self, classes: int) -> Floats:
        """(level,): the ability that gives the typical skill."""
        skill = np.array(self.typical_skill)
        return np.asarray(logit(skill if self.habit_weight else (1 + skill * (classes - 1)) / classes))

    def hierarchy(self, classes: int) -> Hierarchy:
        """The priors on abilities."""
        return Hierarchy(self._centre(classes), self.crowd_sd, self.variance_shape, self.variance_scale)

    def _right_or(self, errors: Any, proficiency: Any, classes: int) -> Any:
        """The right answer with her proficiency, and otherwise one of `errors`."""
        chance = proficiency[:, np.tile(np.arange(self.levels), classes), None]
        return chance * np.repeat(np.eye(classes), self.levels, axis=0) + (1 - chance) * errors

    def mixture(self, classes: int) -> Mixture | None:
        """The model in the form that EM and Gibbs sampling take.

        Parameters
        ----------
        classes : int

        Returns
        -------
        Mixture, or None if it has no such form, so that only NUTS can honour it.
        """
        if type(self).build is not WorkerModel.build:
            return None
        priors = {field.name: getattr(self, field.name) for field in fields(WorkerModel)[1:]}
        return Mixture.of(self.expected_rows, self._centre(classes), classes, **priors)

    def priors(self, classes: int = 2) -> str:
        """The priors in words.

        Parameters
        ----------
        classes : int

        Returns
        -------
        str
        """
        centre = ", ".join(f"{value:.2f}" for value in self._centre(classes))
        lines = [
            "prevalence ~ Dirichlet(1)",
            f"crowd ~ Normal({centre if self.levels == 1 else f'[{centre}]'}, {self.crowd_sd:g})",
            f"spread^2 ~ InverseGamma({self.variance_shape:g}, {self.variance_scale:g})",
            "ability ~ Normal(crowd, spread)",
            "proficiency = logistic(ability)",
            *([f"habit ~ Dirichlet({self.habit_weight:g})"] if self.habit_weight else []),
            f"mean row = {self.story}",
            f"row ~ Dirichlet({self.consistency:g} * mean row)" if self.consistency else "row = mean row",
        ]
        return "\n".join([f"{self.name}, with {classes} classes:", *(f"  {line}" for line in lines)])

    def __str__(self) -> str:
        return self.priors()

    def build(self, log: VoteLog) -> Any:
        """The model's definition.

        Parameters
        ----------
        log : VoteLog

        Returns
        -------
        pymc.Model, with the true labels summed out.
        """
        import pymc as pm

        classes = len(log.classes)
        with pm.Model(coords=coordinates(log) | {"level": range(self.levels)}) as model:
            prevalence = pm.Dirichlet("prevalence", np.ones(classes * self.levels))
            crowd = pm.Normal("crowd", self._centre(classes), self.crowd_sd, dims="level")
            variance = pm.InverseGamma("variance", self.variance_shape, self.variance_scale, dims="level")
            spread = pm.Deterministic("spread", pm.math.sqrt(variance), dims="level")
            offset = pm.Normal("offset", dims=("worker", "level"))
            ability = pm.Deterministic("ability", crowd + spread * offset, dims=("worker", "level"))
            weights = np.full(classes, self.habit_weight)
            habit = pm.Dirichlet("habit", weights, dims=("worker", "label")) if self.habit_weight else None
            rows = self.expected_rows(pm.math.sigmoid(ability), habit, classes)
            if self.consistency:
                matrices = pm.Dirichlet("matrices", self.consistency * rows)
            else:
                matrices = pm.Deterministic("matrices", rows)
            observe(log, prevalence, pm.math.log(matrices)[log.worker, :, log.label], self.levels)
        return model

    def _draw(self, workers: int, classes: int, rng: np.random.Generator) -> Parameters:
        """Parameters from the prior."""
        crowd = rng.normal(self._centre(classes), self.crowd_sd)
        spread = np.sqrt(self.variance_scale / rng.gamma(self.variance_shape, size=self.levels))
        ability = rng.normal(crowd, spread, (workers, self.levels))
        prevalence = rng.dirichlet(np.ones(classes * self.levels))
        habit = dirichlet(np.full((workers, classes), self.habit_weight), rng) if self.habit_weight else None
        rows = self.expected_rows(expit(ability), habit, classes)
        matrices = dirichlet(self.consistency * rows, rng) if self.consistency else rows
        return Parameters(prevalence, matrices, ability, crowd, spread, habit)

    def simulate(
        self, tasks: int, workers: int, classes: int = 2, votes: int = 5, seed: int = 0
    ) -> Simulation:
        """Draw a crowd from the prior, and a log from the crowd.

        Parameters
        ----------
        tasks, workers, classes : int
        votes : int
            How many of the workers answer each task.
        seed : int

        Returns
        -------
        Simulation
        """
        rng = np.random.default_rng(seed)
        return simulate_votes(self._draw(workers, classes, rng), tasks, votes, rng)

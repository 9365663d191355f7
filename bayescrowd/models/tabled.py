"""A user's subclass as plain numbers, so that its fit can be stored and opened without her code."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from bayescrowd.models.hierarchy import WorkerModel
from bayescrowd.models.steps.mixture import Mixture


@dataclass(frozen=True, kw_only=True)
class Tabled(WorkerModel):
    """The rows of a worker who always knows and of one who never does, each (subtype, label)."""

    name = "tabled"
    story = "proficiency * knowing + (1 - proficiency) * erring"
    knowing: list[list[float]]
    erring: list[list[float]]

    @staticmethod
    def of(model: WorkerModel, mixture: Mixture) -> "Tabled":
        priors = {field.name: getattr(model, field.name) for field in fields(WorkerModel)}
        return Tabled(knowing=mixture.knowing.tolist(), erring=mixture.erring.tolist(), **priors)

    def expected_rows(self, proficiency: Any, habit: Any, classes: int) -> Any:
        chance = proficiency[:, np.tile(np.arange(self.levels), classes), None]
        erring = habit[:, None, :] if self.habit_weight else np.array(self.erring)
        return chance * np.array(self.knowing) + (1 - chance) * erring

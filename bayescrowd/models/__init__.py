"""What workers are like: one file a model, with its story, priors, PyMC statement and simulator."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.models.confusion import Confusion
from bayescrowd.models.content import ContentModel
from bayescrowd.models.custom import CustomModel as CustomModel
from bayescrowd.models.custom import from_file
from bayescrowd.models.gold import GoldModel
from bayescrowd.models.hierarchy import WorkerModel
from bayescrowd.models.kinds.pairs import PairModel
from bayescrowd.models.kinds.ratings import RatingModel
from bayescrowd.models.kinds.several import TickModel
from bayescrowd.models.parameters import Parameters, Simulation, simulate_votes
from bayescrowd.models.proficiency import Proficiency
from bayescrowd.models.spammer import Spammer
from bayescrowd.models.statement import coordinates, observe
from bayescrowd.models.subtypes import Subtypes
from bayescrowd.models.tabled import Tabled

__all__ = [
    "Confusion",
    "ContentModel",
    "GoldModel",
    "PairModel",
    "Parameters",
    "Proficiency",
    "RatingModel",
    "Simulation",
    "Spammer",
    "Subtypes",
    "TickModel",
    "WorkerModel",
    "coordinates",
    "observe",
    "simulate_votes",
]

type ModelChoice = str | Path | WorkerModel | Callable[[VoteLog], Any]

BUILT_IN: dict[str, WorkerModel] = {
    model.name: model for model in (Proficiency(), Spammer(), Confusion(), Subtypes())
}
KIND_MODELS: dict[str, Any] = {model.name: model for model in (RatingModel, PairModel, TickModel)}


def named(model: ModelChoice, classes: int) -> WorkerModel | CustomModel:
    """The model that a name, a .py file, a function `build(log)` or a subclass stands for."""
    if isinstance(model, WorkerModel):
        if (mixture := model.mixture(classes)) is None:
            return CustomModel(type(model).__name__, model.build)
        return model if type(model) in map(type, BUILT_IN.values()) else Tabled.of(model, mixture)
    if callable(model):
        return CustomModel(getattr(model, "__name__", "custom"), model)
    if str(model).endswith(".py"):
        return from_file(Path(model))
    if model not in BUILT_IN:
        raise InputError(
            f"there is no model {str(model)!r}: choose auto, {', '.join(BUILT_IN)} or a .py file"
        )
    return BUILT_IN[str(model)]


def stored_model(name: str, priors: dict[str, Any]) -> WorkerModel:
    """The worker model that a stored fit names."""
    types = {model.name: type(model) for model in BUILT_IN.values()} | {Tabled.name: Tabled}
    if name not in types:
        raise ValueError(f"there is no worker model {name!r}")
    return msgspec.convert(priors, types[name])

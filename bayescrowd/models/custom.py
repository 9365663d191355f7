"""A user's own PyMC model."""

import runpy
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.models.statement import TASK_LIKELIHOOD

VARIABLE = "label_probability"


@dataclass(frozen=True)
class CustomModel:
    """`statement(log)` gives a PyMC model whose `label_probability` has a row a task and a column a class."""

    name: str
    statement: Callable[[VoteLog], Any]

    def build(self, log: VoteLog) -> Any:
        model = _users_code(self.name, self.statement, log)
        if VARIABLE not in getattr(model, "named_vars", {}):
            raise InputError(f"{self.name}: build(log) must return a PyMC model with a variable `{VARIABLE}`")
        return model


def own_variables(statement: Any) -> list[str]:
    """The names of a PyMC model's variables, less those that every model has."""
    names = [variable.name for variable in (*statement.free_RVs, *statement.deterministics)]
    return [name for name in names if name not in (VARIABLE, TASK_LIKELIHOOD)]


def from_file(path: Path) -> CustomModel:
    if not path.is_file():
        raise InputError(f"there is no model file {path}")
    names = _users_code(path.name, runpy.run_path, str(path))
    if not callable(names.get("build")):
        raise InputError(f"{path} must define a function build(log)")
    return CustomModel(path.name, names["build"])


def _users_code(name: str, function: Callable[[Any], Any], argument: Any) -> Any:
    """Run it, and turn a failure into one line that points into the user's file."""
    try:
        return function(argument)
    except Exception as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).name == name
        ]
        place = f"{name}, line {frames[-1].lineno}" if frames else name
        raise InputError(f"{place}: {type(error).__name__}: {' '.join(str(error).split())[:300]}") from error

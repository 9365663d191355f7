"""What is kept of each draw, whatever the engine, and the ArviZ tree that the draws make."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayescrowd.inference.engines.prediction import STATISTICS, replicate, statistics
from bayescrowd.inference.posterior.groups import drawn_group, plain_group
from bayescrowd.logs import VoteLog
from bayescrowd.models import Parameters
from bayescrowd.models.votes import Votes, as_table, coded, task_posteriors
from bayescrowd.numerics.arrays import Floats

# This keeps posterior.nc to some tens of megabytes.
MAX_CONFUSION_CELLS = 6_000_000

_DIMENSIONS = {
    "prevalence": ("truth",),
    "accuracy": ("worker",),
    "skill": ("worker",),
    "ability": ("worker", "level"),
    "crowd": ("level",),
    "spread": ("level",),
    "confusion": ("worker", "truth", "label"),
}


@dataclass(frozen=True, eq=False)
class Draws:
    """One chain."""

    values: Mapping[str, Floats]
    mean_confusion: Floats
    last: Parameters


@dataclass(frozen=True, eq=False)
class Recorder:
    log: VoteLog
    """The tasks behind LOO and posterior prediction, with all the workers."""
    checked: Votes
    keep_confusion: bool

    @classmethod
    def of(cls, log: VoteLog, draws: int) -> Self:
        return cls(log, coded(log), draws * len(log.workers) * len(log.classes) ** 2 <= MAX_CONFUSION_CELLS)

    def record(self, chain: Iterable[Parameters], rng: np.random.Generator) -> Draws:
        rows = []
        summed = np.zeros(())
        for parameters in chain:
            confusion = parameters.confusion
            rows.append(self._row(parameters, confusion, rng))
            summed = summed + confusion
        values = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
        return Draws(values, summed / len(rows), parameters)

    def _row(self, parameters: Parameters, confusion: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        right = np.einsum("wkk->wk", confusion)
        classes = confusion.shape[1]
        replica = replicate(
            self.checked, parameters.prevalence, np.ascontiguousarray(parameters.matrices), rng
        )
        row = {
            "prevalence": parameters.class_prevalence,
            "accuracy": right @ parameters.class_prevalence,
            "skill": (right @ np.ones(classes) - 1) / (classes - 1),
            "ability": parameters.ability,
            "crowd": parameters.crowd,
            "spread": parameters.spread,
            "log_likelihood": task_posteriors(
                self.checked, parameters.prevalence, as_table(parameters.matrices)
            )[1],
            "agreement": statistics(self.checked.starts, replica, classes),
        }
        if self.keep_confusion:
            row["confusion"] = confusion
        return {name: value.astype(np.float32) for name, value in row.items()}


def stacked(chains: Sequence[Draws], name: str) -> Floats:
    return np.stack([chain.values[name] for chain in chains])


def groups(chains: Sequence[Draws], log: VoteLog) -> dict[str, Any]:
    """The groups of the posterior's tree, by ArviZ's names. `log` is the recorder's."""
    names = {"worker": log.workers, "truth": log.classes, "label": log.classes, "task": log.tasks}
    variables = {
        name: (axes, stacked(chains, name)) for name, axes in _DIMENSIONS.items() if name in chains[0].values
    }
    confusion = np.mean([chain.mean_confusion for chain in chains], axis=0)
    return {
        "posterior": drawn_group(variables, names),
        "posterior_mean": plain_group({"confusion": (_DIMENSIONS["confusion"], confusion)}, names),
        "log_likelihood": drawn_group({"votes": (("task",), stacked(chains, "log_likelihood"))}, names),
        **predictive_groups(stacked(chains, "agreement"), log),
    }


def predictive_groups(agreement: Floats, log: VoteLog) -> dict[str, Any]:
    """From the (chain, draw, statistic) agreement in simulated votes on the log's tasks."""
    starts, _, label = log.codes
    names = {"statistic": STATISTICS}
    observed = statistics(starts, label, len(log.classes))
    return {
        "posterior_predictive": drawn_group({"agreement": (("statistic",), agreement)}, names),
        "observed_data": plain_group({"agreement": (("statistic",), observed)}, names),
    }

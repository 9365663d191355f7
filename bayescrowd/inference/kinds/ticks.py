"""The fit of several labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayescrowd.inference.engines.propagation import Solution
from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.inference.kinds.tempering import tempered, tempering
from bayescrowd.inference.measures import Measure, TaskValues, share_of
from bayescrowd.inference.posterior.groups import Variables
from bayescrowd.inference.proxies.measures import of_people
from bayescrowd.inference.proxies.regression import Proxy
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.models.kinds.interface import Values
from bayescrowd.numerics.arrays import Floats
from bayescrowd.shards import InMemory

MAX_WORKER_BOXES = 10_000_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TickFit(KindFit):
    error_name = "number of wrong boxes in a task"

    @staticmethod
    def check(log: VoteLog) -> None:
        if len(log.workers) * len(log.options) > MAX_WORKER_BOXES:
            raise InputError(f"workers times boxes may be at most {MAX_WORKER_BOXES:,}, and these are {log}")

    @staticmethod
    def calibration_from(sample: VoteLog, belief: Floats) -> Floats:
        return tempering(_outcomes(belief), sample.ticks[sample.gold].astype(int), sample.check)

    @staticmethod
    def corrected_by(calibration: Floats, belief: Floats, log: VoteLog) -> Floats:
        return tempered(calibration, _outcomes(belief))[..., 1]

    @property
    def axes(self) -> dict[str, Any]:
        return super().axes | {"box": self.log.options}

    def truths(self, found: Solution, count: int, rng: np.random.Generator) -> dict[str, Variables]:
        chances = rng.random((count, *found.belief[: self.tasks_drawn].shape), np.float32)
        beliefs = {"posterior": self.with_judges(found.belief, self.all_votes.in_memory)} | (
            {"corrected": self.settled} if self.log.has_gold.any() else {}
        )
        return {
            group: {"truth": (("task", "box"), (chances < belief[: self.tasks_drawn]).astype(np.int8))}
            for group, belief in beliefs.items()
        }

    def sampled_truths(
        self, found: Solution, draws: Values, rng: np.random.Generator
    ) -> dict[str, Variables]:
        chances = draws["probability"][:, : self.tasks_drawn]
        return {
            "posterior": {"truth": (("task", "box"), (rng.random(chances.shape) < chances).astype(np.int8))}
        }

    def error_with(self, votes: int, rng: np.random.Generator) -> float:
        return float(self.answers.uncertainty(self.calibrated(self._with_votes(votes, rng))).mean())

    @cached_property
    def measures(self) -> tuple[Measure]:
        tasks = InMemory([TaskValues(self.log, *self.answers.moments(self.settled), ~self.log.control)])
        residual = self.answers.features[self.sample.gold] - self.validated
        return (Measure("share", self.log.options, tasks, self.sample, residual, share_of),)

    def measures_of_people(self, proxy: Proxy) -> tuple[Measure]:
        return (
            of_people(
                self.measures[0], self.whole, proxy, lambda _, ticks: (ticks, np.ones(len(ticks), bool))
            ),
        )

    def _gold_scores(self, truth: Floats, mean: Floats, variance: Floats) -> Mapping[str, Any]:
        ticked = mean > 0.5
        f1 = 2 * (ticked * truth).sum() / max(float(ticked.sum() + truth.sum()), 1)
        return {"accuracy": np.mean(ticked == truth), "f1": f1, "brier": np.mean((truth - mean) ** 2)}


def _outcomes(belief: Floats) -> Floats:
    return np.stack([1 - belief, belief], axis=-1)

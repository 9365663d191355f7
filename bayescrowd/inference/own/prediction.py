"""The votes that a user's model expects.

Such a model states only the probability of the label that was given. That of any other label is found by building
the model on a log in which every vote has that label.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from bayescrowd.inference.engines.draws import predictive_groups
from bayescrowd.inference.engines.prediction import statistics
from bayescrowd.inference.own.terms import Draw, Terms, each_draw, evaluator, observes
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.models import CustomModel
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.probability import drawn, normalised

SUM_TOLERANCE = 1e-3


class Unpredictable(Exception):
    """The model gives no distribution over a vote's labels."""


@dataclass(frozen=True, eq=False)
class Predictor:
    log: VoteLog
    statement: Any
    as_given: Callable[[Draw], Terms]
    by_label: Sequence[Callable[[Draw], Terms]]

    @staticmethod
    def of(model: CustomModel, statement: Any, log: VoteLog) -> "Predictor":
        """`statement` is the model built on `log`."""
        if not observes(statement, log):
            raise Unpredictable
        rebuilt = [_with_label(model, statement, log, label) for label in range(len(log.classes))]
        return Predictor(log, statement, evaluator(statement), [evaluator(each) for each in rebuilt])

    def groups(self, draws: Any, recorded: VoteLog, rng: np.random.Generator) -> dict[str, Any]:
        """The agreement on the recorded tasks, in the log and in votes simulated at each draw."""
        theirs = self.log.tasks.isin(recorded.tasks)[self.log.task]
        starts = recorded.codes[0]
        agreement = [
            statistics(starts, self._labels(draw, rng)[theirs], len(self.log.classes))
            for draw in each_draw(draws, self.statement)
        ]
        return predictive_groups(
            np.reshape(agreement, (draws.sizes["chain"], draws.sizes["draw"], -1)), recorded
        )

    def _labels(self, draw: Draw, rng: np.random.Generator) -> Ints:
        subtype = drawn(softmax(self.as_given(draw).log_prior, axis=1), rng)[self.log.task]
        votes = np.arange(len(subtype))
        chances = np.exp(np.column_stack([terms(draw).votes[votes, subtype] for terms in self.by_label]))
        if not np.allclose(chances.sum(axis=1), 1, atol=SUM_TOLERANCE):
            raise Unpredictable
        return drawn(chances, rng).astype(np.int32)

    def prevalence_and_recall(self, draw: Draw) -> tuple[Floats, Floats]:
        """(task, class): each task's prior. (vote, class): the chance that it is right, were its task of that class."""
        log = self.log
        prior = softmax(self.as_given(draw).log_prior, axis=1).reshape(len(log.tasks), len(log.classes), -1)
        levels = normalised(prior + np.finfo(float).tiny)[log.task]
        recall = [
            (levels[:, label] * np.exp(terms(draw).votes.reshape(levels.shape)[:, label])).sum(axis=1)
            for label, terms in enumerate(self.by_label)
        ]
        return prior.sum(axis=2), np.column_stack(recall)


def _with_label(model: CustomModel, statement: Any, log: VoteLog, label: int) -> Any:
    try:
        rebuilt = model.build(replace(log, label=np.full_like(log.label, label)))
    except InputError as error:
        raise Unpredictable from error
    if not observes(rebuilt, log) or _free(rebuilt) != _free(statement):
        raise Unpredictable
    return rebuilt


def _free(statement: Any) -> dict[str, tuple[int | None, ...]]:
    return {variable.name: variable.type.shape for variable in statement.free_RVs}

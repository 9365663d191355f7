"""One class of several. A belief is (task, class) probabilities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.answers.families import Categorical
from bayescrowd.answers.inputs import task_table
from bayescrowd.answers.interface import Answers, by_name, ranks
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import chosen

TIE = 0.002
MAX_COLUMNS = 256
MAX_FEATURES = 32


def likeliest(belief: Floats, tie: float = 1e-9) -> Ints:
    """(task,): of tied classes the first, since rounding error must not be what breaks a tie."""
    return np.asarray((belief >= belief.max(axis=1, keepdims=True) - tie).argmax(axis=1))


@dataclass(frozen=True)
class Classes(Answers):
    names: tuple[str, ...]
    nominal = True

    def settled(self, log: VoteLog, belief: Floats) -> Floats:
        known = np.flatnonzero(log.has_gold)
        settled = belief.copy()
        settled[known] = 0
        settled[known, pd.Index(self.names).get_indexer(log.classes)[log.gold[known]]] = 1
        return settled

    def table(self, log: VoteLog, belief: Floats) -> pd.DataFrame:
        by_class = np.ascontiguousarray(self.settled(log, belief).T)
        confidence = by_class.max(axis=0)
        tied = (by_class >= confidence - TIE).sum(axis=0) > 1
        columns = {
            "label": log.typed("label", self.names).take(likeliest(by_class.T)),
            "confidence": confidence,
            "votes": log.task_votes,
            **self._others(log, by_class),
        }
        return task_table(log, columns, tied)

    def _others(self, log: VoteLog, by_class: Floats) -> dict[str, Any]:
        """Every class's probability; of very many, only the runner-up's."""
        if len(self.names) <= MAX_COLUMNS:
            return {f"p_{name}": column for name, column in zip(self.names, by_class, strict=True)}
        tasks = np.arange(by_class.shape[1])
        by_class[by_class.argmax(axis=0), tasks] = -1
        second = by_class.argmax(axis=0)
        return {"second": log.typed("label", self.names).take(second), "p_second": by_class[second, tasks]}

    def score(self, given: Ints, reference: Floats) -> Floats:
        return np.take_along_axis(reference, given[:, None], axis=1)[:, 0]

    def matches(self, log: VoteLog, belief: Floats) -> Bools:
        return np.asarray(log.label == likeliest(belief)[log.task])

    def quantities(self, log: VoteLog, features: Floats) -> pd.DataFrame:
        return by_name(self.names, features)

    def credit(self, belief: Floats, truth: Floats) -> Floats:
        """Where people tie, each of their answers gets its share."""
        top = truth >= truth.max(axis=1, keepdims=True) - 1e-9
        return np.asarray(top[np.arange(len(top)), likeliest(belief)] / top.sum(axis=1))

    def opposite(self, label: Ints) -> Ints:
        return np.asarray((label + 1) % len(self.names))

    @property
    def features(self) -> Floats:
        return np.eye(len(self.names))

    @property
    def robust_features(self) -> Floats:
        """Many classes are merged. Workers who agree on a class agree on any merged one too."""
        count = min(len(self.names), MAX_FEATURES)
        return np.asarray(np.eye(count)[np.arange(len(self.names)) % count])

    def certain(self, label: Ints) -> Floats:
        return np.asarray(label[:, None] == np.arange(len(self.names)), float)

    def uncertainty(self, belief: Floats) -> Floats:
        return np.asarray(1 - belief.max(axis=1))

    def family(self, belief: Floats) -> Categorical:
        return Categorical()

    def drawn(self, belief: Floats, chances: Callable[[int], Floats]) -> Floats:
        return self.certain(chosen(belief, chances(0)))

    def scales(self, given: Ints, ordered: bool) -> Mapping[tuple[str, str], Floats]:
        """Classes that are all numbers lie on a scale. With `ordered`, any others are equal steps on one."""
        numbers = np.asarray(pd.to_numeric(pd.Series(self.names), errors="coerce"), float)
        numeric = np.isfinite(numbers).all()
        if not ordered and not (numeric and len(numbers) > 2):
            return {}
        values = numbers if numeric else np.arange(len(numbers), dtype=float)
        order = np.argsort(values)
        return {
            ("krippendorff_alpha_ordinal", ""): ranks(given[order])[np.argsort(order), None],
            ("krippendorff_alpha_interval", ""): values[:, None],
        }

    def coarsened(self, log: VoteLog) -> VoteLog:
        return log

    def coarse_belief(self, belief: Floats) -> Floats:
        return belief

    @property
    def reading(self) -> dict[str, Any]:
        return {"answers": CLASSES, "classes": self.names}

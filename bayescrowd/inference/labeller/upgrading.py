"""A labeller of formats 1 and 2, as one of today's that gives the same probabilities."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.inference.labeller.evidence import Evidence
from bayescrowd.inference.labeller.gold import Correction
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.inference.labeller.learner import Learner
from bayescrowd.inference.labeller.panel import Panel
from bayescrowd.inference.labeller.parts import Blend, Part
from bayescrowd.models import BUILT_IN, Confusion, Spammer

FLOOR = 1e-4

# The last format in which it was stored like that.
OLD_LABELLERS = 3


def upgraded(tree: Any) -> Labeller:
    classes = tuple(tree["label"].values)
    workers = pd.Index(tree["worker"].values, dtype="str")
    correlation = float(tree.attrs["correlation"])
    if "habit" in tree:
        return _of_many_classes(tree, classes, workers, correlation)
    people = _blend(tree, "part")
    panel = None
    if "panel" in tree:
        judges = _blend(tree["panel/judges"], "judges_part")
        panel = Panel(judges, tree["panel/judge"].values.astype(bool), tree["panel/factors"].values)
    correction = None
    if "gold" in tree:
        gold = tree["gold"]
        tables = (Evidence(len(classes), every=gold[name].values) for name in ("summed", "averaged"))
        numbers = float(gold["temper"]), float(gold.attrs.get("depth", "inf")), FLOOR
        correction = Correction(gold["bias"].values, next(tables), next(tables), len(workers), *numbers)
    # These formats do not say how they were learned, but only a named model has a single part.
    first, *others = people.parts
    learner = Learner() if others else Learner(BUILT_IN.get(first.name, Confusion()), alone=True)
    return Labeller(classes, workers, learner, people, people.prior, correlation, panel, correction)


def _blend(group: Any, dimension: str) -> Blend:
    parts = []
    for name in group[dimension].values:
        values = group[name]["evidence"].values
        in_logs = bool(group[name].attrs["in_logs"])
        start = np.exp(group[name]["start"].values) if in_logs else group[name]["start"].values
        parts.append(Part(name, values.shape[1], start, Evidence(len(start), every=values), in_logs))
    return Blend.of(tuple(parts), group["weight"].values, len(values) - 1)


def _of_many_classes(tree: Any, classes: tuple[str, ...], workers: pd.Index, correlation: float) -> Labeller:
    """A class weighed prevalence · (first · exp(total) + 1 - first), which is a part with two columns a class."""
    count = len(classes)
    proficiency = tree["proficiency"].values[:, None]
    repeated = correlation + (1 - correlation) * tree["habit"].values
    named = tree["shares"].values[:, None] * np.log1p(proficiency / (1 - proficiency) / repeated)
    first = 1 + correlation * (count - 1)
    start = np.outer(tree["prevalence"].values, [first, 1 - first]).ravel()
    part = Part(Spammer.name, count, start, Evidence(2 * count, named=np.dstack([named, 0 * named])))
    correction = None
    if temper := float(tree.attrs["temper"]) - 1:
        nothing = Evidence(count)
        correction = Correction(
            np.zeros(count), nothing, nothing, len(workers), temper, np.inf, FLOOR / count
        )
    people = Blend.of((part,), np.ones(1), len(workers))
    learner = Learner(Spammer(), matrices=False)
    return Labeller(classes, workers, learner, people, people.prior, correlation, correction=correction)

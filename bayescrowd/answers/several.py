"""Any number of ticked boxes. A belief is (task, box) probabilities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayescrowd.answers.classes import TIE
from bayescrowd.answers.families import Bernoulli
from bayescrowd.answers.inputs import task_table
from bayescrowd.answers.interface import Answers, as_classes, by_name
from bayescrowd.logs import VoteLog
from bayescrowd.logs.reading.kinds.several import MAX_BLANKS, unticked
from bayescrowd.logs.votelog import JOINT, NOTHING, SEVERAL
from bayescrowd.numerics.arrays import Bools, Floats, Ints, distinct_rows

COARSE_BOXES = 3


@dataclass(frozen=True, eq=False)
class Several(Answers):
    boxes: tuple[str, ...]
    ticks: Bools
    """(label, box)."""
    votes: Ints
    """(label,): how often each was given."""
    good_answer = "ticks that match the truth"
    uncertainty_name = "number of wrong boxes in a task"

    @property
    def features(self) -> Floats:
        return self.ticks.astype(np.float32)

    def certain(self, label: Ints) -> Floats:
        return self.features[label]

    def uncertainty(self, belief: Floats) -> Floats:
        return np.asarray(np.minimum(belief, 1 - belief).sum(axis=1))

    def family(self, belief: Floats) -> Bernoulli:
        return Bernoulli()

    def drawn(self, belief: Floats, chances: Callable[[int], Floats]) -> Floats:
        return np.column_stack([chances(box) < column for box, column in enumerate(belief.T)]).astype(float)

    def filled_in(self, gold: pd.Series) -> pd.Series | None:
        """A blank above the last answer has no tick. A long run of them may have been skipped."""
        blank, run = unticked((gold != "").to_numpy(bool))
        return None if run > MAX_BLANKS else gold.mask(blank, NOTHING)

    def scales(self, given: Ints, ordered: bool) -> Mapping[tuple[str, str], Floats]:
        each = {("class_alpha", box): self.features[:, [place]] for place, box in enumerate(self.boxes)}
        return {("krippendorff_alpha", ""): self.features} | each

    def admits(self, other: Answers) -> bool:
        return other.reading == self.reading

    @property
    def reading(self) -> dict[str, Any]:
        return {"answers": SEVERAL, "classes": self.boxes}

    def settled(self, log: VoteLog, belief: Floats) -> Floats:
        return np.where(log.has_gold[:, None], log.ticks[log.gold], belief)

    def table(self, log: VoteLog, belief: Floats) -> pd.DataFrame:
        """The confidence is that every box is right."""
        belief = self.settled(log, belief)
        sets, place = distinct_rows(belief > 0.5)
        names = pd.Index([JOINT.join(np.compress(row, self.boxes)) for row in sets], dtype="str")
        columns = {
            "label": names.take(place),
            "confidence": np.maximum(belief, 1 - belief).prod(axis=1),
            "votes": log.task_votes,
            **{f"p_{box}": column for box, column in zip(self.boxes, belief.T, strict=True)},
        }
        return task_table(log, columns, (abs(belief - 0.5) < TIE / 2).any(axis=1))

    def score(self, given: Ints, reference: Floats) -> Floats:
        """F1 of her ticks; with no tick, the chance that no box is true."""
        ticked = self.ticks[given]
        overlap = 2 * (ticked * reference).sum(axis=1) / np.maximum((ticked + reference).sum(axis=1), 1)
        return np.where(ticked.any(axis=1), overlap, (1 - reference).prod(axis=1))

    def quantities(self, log: VoteLog, features: Floats) -> pd.DataFrame:
        return by_name(self.boxes, features)

    def credit(self, belief: Floats, truth: Floats) -> Floats:
        return np.asarray(np.where(truth == 0.5, 0.5, (belief > 0.5) == (truth > 0.5)).prod(axis=1))

    def _with_odds(self, belief: Floats, chance: Floats, prior: Floats) -> Floats:
        return np.asarray(expit(logit(belief) + logit(chance) - logit(prior)))

    @cached_property
    def _commonest(self) -> Ints:
        return np.argsort(-(self.votes @ self.ticks), kind="stable")[:COARSE_BOXES]

    def coarsened(self, log: VoteLog) -> VoteLog:
        boxes = len(self._commonest)
        return as_classes(log, self.ticks[:, self._commonest] @ (1 << np.arange(boxes)), 2**boxes)

    def coarse_belief(self, belief: Floats) -> Floats:
        found = np.ones((len(belief), 1), belief.dtype)
        for box in self._commonest:
            found = np.hstack([found * (1 - belief[:, [box]]), found * belief[:, [box]]])
        return found

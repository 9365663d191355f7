"""When going on pays, by backward induction on paths of votes. All costs are counted in votes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayescrowd.numerics.arrays import Bools, Floats, Ints

# No confidence reaches this threshold.
ALWAYS = 2.0
TOTALS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50, 100)


class Thresholds(NamedTuple):
    loss: float
    enough: tuple[float, ...]
    """At each look, the confidence from which a task stops. At the last, the others go to the expert."""


@dataclass(frozen=True, eq=False)
class Induction:
    confidence: Floats
    risk: Floats
    """(path, votes so far), like `confidence`: the expected cost of stopping there."""
    expert: float | None = None
    """The price of a right answer."""
    ranked: dict[int, tuple[Ints, Floats, Bools]] = field(default_factory=dict)

    def thresholds(self, looks: Sequence[int]) -> Thresholds:
        """`looks` are the rising numbers of votes at which a task may stop."""
        ahead = self.risk[:, looks[-1]]
        enough = [0.0]
        if self.expert is not None:
            enough[0], ahead = self._cut(looks[-1], self.expert)
        for later, votes in pairwise(reversed(looks)):
            cut, ahead = self._cut(votes, later - votes + ahead)
            enough.append(cut)
        return Thresholds(float(looks[0] + ahead.mean()), tuple(reversed(enough)))

    def best_looks(self, most: int, rounds: int, free: tuple[int, ...] = ()) -> tuple[int, ...]:
        """Up to `rounds` looks beside the `free` ones: added one by one, and then each moved to its best place."""
        if rounds >= most:
            return (*free, *range(1, most + 1))
        totals = [total for total in TOTALS if total < most] + [most]

        def with_one_more(looks: set[int]) -> set[int]:
            options = (looks | {total} for total in totals)
            return min(options, key=lambda more: self.thresholds([*free, *sorted(more)]).loss)

        looks: set[int] = set()
        for _ in range(min(rounds, len(totals))):
            looks = with_one_more(looks)
        for look in sorted(looks):
            looks = with_one_more(looks - {look})
        return (*free, *sorted(looks))

    def _cut(self, votes: int, going_on: Floats | float) -> tuple[float, Floats]:
        """The confidence below which going on gains most in total, and each path's loss with that cut."""
        confidence = self.confidence[:, votes]
        risk = self.risk[:, votes]
        if votes not in self.ranked:
            order: Ints = np.argsort(confidence)
            edges = np.concatenate([[0], confidence[order], [1]])
            # A cut cannot part tasks of equal confidence.
            self.ranked[votes] = order, edges, np.diff(edges) > 1e-9
        order, edges, possible = self.ranked[votes]
        totals = np.concatenate([[0], np.cumsum((risk - going_on)[order])])
        place = int(np.where(possible, totals, -np.inf).argmax())
        cut = float(edges[place] + edges[place + 1]) / 2 if place else 0.0
        return cut, np.where(confidence < cut, going_on, risk)

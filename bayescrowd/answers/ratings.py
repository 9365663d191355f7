"""A number. A belief is (task, 2): the mean and the standard deviation of a normal curve."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bayescrowd.answers.families import Normal
from bayescrowd.answers.inputs import task_table
from bayescrowd.answers.interface import Answers, as_classes, by_name, ranks
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import RATINGS
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import Z90, robust_ends

MAX_STEPS = 11
COARSE_CLASSES = 4
FURTHEST = 0.002


@dataclass(frozen=True, eq=False)
class Ratings(Answers):
    numbers: Floats
    """(label,), rising."""
    votes: Ints
    """(label,): how often each was given. The rest are only gold."""
    good_answer = "a rating near the truth"
    uncertainty_name = "distance of a score from the truth"

    @cached_property
    def ends(self) -> tuple[float, float]:
        """Of the scale, as far as the votes show it. Gold beyond an end shows that it is none."""
        low, high = np.where(self.votes[[0, -1]], self.numbers[[0, -1]], [-np.inf, np.inf])
        return float(low), float(high)

    @cached_property
    def steps(self) -> Floats:
        """Of a short scale, with any that nobody used; otherwise empty."""
        used = self.numbers[self.votes > 0]
        whole = (used % 1 == 0).all() and np.ptp(used) < MAX_STEPS
        step = np.diff(used).min(initial=1 if whole else np.inf)
        places = (used - used[0]) / step
        if (
            places[-1] > MAX_STEPS - 0.5
            or not np.allclose(places, places.round())
            or np.isinf(np.append(self.ends, step)).any()
        ):
            return used[:0]
        return np.asarray(used[0] + step * np.arange(round(places[-1]) + 1))

    def _quantiles(self, shares: Floats) -> Floats:
        return self.numbers[np.searchsorted(np.cumsum(self.votes), shares * self.votes.sum())]

    @cached_property
    def sd(self) -> float:
        """Of the ratings, less the effect of a few wild ones."""
        mean = np.average(self.clipped, weights=self.votes)
        return float(np.sqrt(np.average((self.clipped - mean) ** 2, weights=self.votes))) or 1.0

    @cached_property
    def clipped(self) -> Floats:
        low, high = robust_ends(self.numbers.repeat(self.votes))
        return self.numbers.clip(2 * low - high, 2 * high - low) if high > low else self.numbers

    @property
    def tolerance(self) -> float:
        """A rating this near the truth counts as right."""
        return float(np.diff(self.steps).max(initial=self.sd)) / 2

    @property
    def features(self) -> Floats:
        return self.numbers[:, None]

    @property
    def robust_features(self) -> Floats:
        return np.asarray(self.numbers.clip(*self._usual_ends)[:, None] / self.sd)

    @cached_property
    def _usual_ends(self) -> Floats:
        """The least and the greatest rating, apart from one at each end and a few more in a large log."""
        spare = min(FURTHEST + 1.5 / max(int(self.votes.sum()), 1), 0.5)
        return self._quantiles(np.array([spare, 1 - spare]))

    @property
    def wild(self) -> Bools:
        low, high = self._usual_ends
        return np.asarray(((self.numbers < 2 * low - high) | (self.numbers > 2 * high - low)) & (high > low))

    def uncertainty(self, belief: Floats) -> Floats:
        return np.asarray(np.sqrt(2 / np.pi) * belief[:, 1])

    def family(self, belief: Floats) -> Normal:
        mean, sd = belief.T
        return Normal(float(mean.mean()), float(np.sqrt(mean.var() + np.mean(sd**2))) or 1.0)

    def drawn(self, belief: Floats, chances: Callable[[int], Floats]) -> Floats:
        return np.asarray(belief[:, :1] + belief[:, 1:] * ndtri(chances(0))[:, None])

    def suggestions(self, labels: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
        """A score has no chance of being right, so the widest intervals are the least sure."""
        width = labels["score_high"] - labels["score_low"]
        return pd.DataFrame({"suggested": labels["score"], "interval_width": width}), -width

    def opposite(self, label: Ints) -> Ints:
        return np.asarray(len(self.numbers) - 1 - label)

    def scales(self, given: Ints, ordered: bool) -> Mapping[tuple[str, str], Floats]:
        return {
            ("krippendorff_alpha_interval", ""): self.features,
            ("krippendorff_alpha_ordinal", ""): ranks(given)[:, None],
        }

    @property
    def reading(self) -> dict[str, Any]:
        return {"answers": RATINGS, "classes": None}

    def certain(self, label: Ints) -> Floats:
        return np.column_stack([self.numbers[label], np.zeros(len(label))])

    def moments(self, belief: Floats) -> tuple[Floats, Floats]:
        return belief[:, :1], belief[:, 1:] ** 2

    def settled(self, log: VoteLog, belief: Floats) -> Floats:
        return np.where(log.has_gold[:, None], np.c_[log.numbers[log.gold], np.zeros(len(belief))], belief)

    def table(self, log: VoteLog, belief: Floats) -> pd.DataFrame:
        belief = self.settled(log, belief)
        mean, sd = belief.T
        mean = np.where(sd > 0, mean.clip(*self.ends), mean)
        columns = {"score": mean} | {
            f"score_{name}": np.where(sd > 0, (mean + sign * Z90 * sd).clip(*self.ends), mean)
            for name, sign in (("low", -1), ("high", 1))
        }
        columns["votes"] = log.task_votes
        if len(self.steps):
            chances = _between(belief, (self.steps[1:] + self.steps[:-1]) / 2)
            names = pd.Index([f"{step:.12g}" for step in self.steps])
            columns |= {"label": names[chances.argmax(axis=1)], "confidence": chances.max(axis=1)}
            columns |= {f"p_{name}": column for name, column in zip(names, chances.T, strict=True)}
        return task_table(log, columns)

    def score(self, given: Ints, reference: Floats) -> Floats:
        error = self.numbers[given] - reference[:, 0]
        sd = reference[:, 1] + 1e-12
        return np.asarray(ndtr((error + self.tolerance) / sd) - ndtr((error - self.tolerance) / sd))

    def quantities(self, log: VoteLog, features: Floats) -> pd.DataFrame:
        return by_name(("",), features)

    def credit(self, belief: Floats, truth: Floats) -> Floats:
        return np.asarray(abs(belief[:, 0] - truth[:, 0]) <= self.tolerance, float)

    def with_prediction(
        self, belief: Floats, seen: Bools, mean: Floats, variance: float, usual: Floats
    ) -> Floats:
        (centre,), (spread,) = usual
        own = 1 / (belief[:, 1] ** 2 + 1e-12)
        # What her votes add to the prior. A belief that is wider than the prior has none of it to take out.
        prior = np.minimum(1 / spread, own / 2)
        precision = seen * (own - prior) + 1 / variance
        score = (seen * (own * belief[:, 0] - prior * centre) + mean[:, 0] / variance) / precision
        return np.column_stack([score.clip(*self.ends), precision**-0.5])

    @cached_property
    def _edges(self) -> Floats:
        used = self.numbers[self.votes > 0]
        cuts = np.searchsorted(used, self._quantiles(np.arange(1, COARSE_CLASSES) / COARSE_CLASSES))
        cuts = np.unique(cuts.clip(max=len(used) - 2))
        return np.asarray((used[cuts] + used[cuts + 1]) / 2)

    def coarsened(self, log: VoteLog) -> VoteLog:
        return as_classes(log, np.searchsorted(self._edges, self.numbers), len(self._edges) + 1)

    def coarse_belief(self, belief: Floats) -> Floats:
        return _between(belief, self._edges)


def ratings_of(log: VoteLog) -> Ratings:
    return Ratings(log.numbers, np.bincount(log.label, minlength=len(log.classes)))


def _between(belief: Floats, edges: Floats) -> Floats:
    """(row, edge + 1): the probability below the first edge, between each two, and above the last."""
    return np.diff(
        np.asarray(ndtr((edges - belief[:, :1]) / (belief[:, 1:] + 1e-12))), axis=1, prepend=0, append=1
    )

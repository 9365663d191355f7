"""The better of two items. A belief is (task, outcome) probabilities, and the items have a table of their own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayescrowd.answers.classes import Classes
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import PAIRS
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.probability import Z90, interval

# An item's share of wins starts with this many even comparisons.
USUAL_COMPARISONS = 4
NEXT_PAIRS = 100
NEIGHBOURS = 3
MAX_ITEMS_MATCHED = 50
# In standard deviations: an order that is 99% sure needs no more votes.
SETTLED = 2.33


class Pairs(Classes):
    good_answer = "naming the winner"

    def opposite(self, label: Ints) -> Ints:
        return np.asarray(2 - label)

    def quantities(self, log: VoteLog, features: Floats) -> pd.DataFrame:
        """Each item's share of the wins. A tie is half a win."""
        won = features @ [1, 0.5, 0]
        task = np.tile(np.arange(len(won)), 2)
        return pd.DataFrame(
            {"task": task, "class": log.items.take(log.sides.ravel()), "value": np.r_[won, 1 - won]}
        )

    def things(self, log: VoteLog) -> Ints:
        return log.sides

    def from_other_tasks(self, log: VoteLog) -> tuple[Ints, Floats]:
        """By how often its items won with workers who did not see it. A lone worker is held against herself."""
        item = log.sides[:, log.task].ravel()
        wins = np.r_[1 - log.label, log.label - 1]
        voter = log.worker if np.count_nonzero(log.worker_votes) > 1 else np.arange(len(log.task))
        hers = pd.factorize(np.tile(voter, 2).astype(np.int64) * len(log.items) + item)[0]
        side = np.r_[log.task, log.task + len(log.tasks)]
        won, seen = (
            np.bincount(item, each, len(log.items))[log.sides]
            - np.bincount(side, np.bincount(hers, each)[hers], log.sides.size).reshape(2, -1)
            for each in (wins, np.ones(len(wins)))
        )
        tasks = np.flatnonzero(seen.any(axis=0) & ~log.has_gold)
        left, right = (won / (seen + USUAL_COMPARISONS))[:, tasks]
        lead = (left - right) / (2 * np.sqrt(np.sum((left - right) ** 2) / max(len(tasks), 1)) + 1e-9)
        return tasks, np.c_[0.5 + lead, 0 * lead, 0.5 - lead]

    @property
    def reading(self) -> dict[str, Any]:
        return {"answers": PAIRS, "classes": None}

    def table(self, log: VoteLog, belief: Floats) -> pd.DataFrame:
        """The label is the winner's name."""
        table = super().table(log, belief)
        winner = table["left"].where(table["label"] == "left", table["right"])
        return table.assign(label=winner.where(table["label"] != "tie", "tie"))


@dataclass(frozen=True, eq=False)
class Ranking:
    """Items are ranked only within a *group*: those that some chain of comparisons joins."""

    log: VoteLog
    score: Floats
    """(item,)."""
    draws: Floats
    """(draw, item)."""
    group: Ints
    """(item,): from 1, the largest first."""

    @cached_property
    def items(self) -> pd.DataFrame:
        log = self.log
        margin = Z90 * np.sqrt(np.mean((self.draws - self.score) ** 2, axis=0))
        rank = self._ranks(self.score)
        low, high = interval(np.array([self._ranks(row) for row in self.draws]))
        columns = {
            "item": log.items,
            "score": self.score,
            "score_low": self.score - margin,
            "score_high": self.score + margin,
            "rank": rank,
            "rank_low": np.minimum(np.floor(low).astype(int), rank),
            "rank_high": np.maximum(np.ceil(high).astype(int), rank),
            "comparisons": np.bincount(log.sides.ravel(), np.tile(log.task_votes, 2)).astype(int),
            "group": self.group,
        }
        return pd.DataFrame(columns).take(self._order).reset_index(drop=True)

    @cached_property
    def _order(self) -> Ints:
        return np.lexsort((-self.score, self.group))

    def _ranks(self, score: Floats) -> Ints:
        order = np.lexsort((-score, self.group))
        ranks = np.empty(len(score), int)
        ranks[order] = np.arange(1, len(score) + 1) - np.searchsorted(self.group[order], self.group[order])
        return ranks

    def _difference(self, first: Any, second: Any) -> tuple[Floats, Floats]:
        mean = self.score[first] - self.score[second]
        return mean, np.sqrt(np.mean((self.draws[:, first] - self.draws[:, second] - mean) ** 2, axis=0))

    def chance(self, first: Ints, second: Ints) -> Floats:
        """That the first item's score is the higher; NaN across groups."""
        mean, sd = self._difference(first, second)
        return np.where(self.group[first] == self.group[second], ndtr(mean / (sd + 1e-12)), np.nan)

    @cached_property
    def chances(self) -> pd.DataFrame:
        """For every two of the leading items that are in one group."""
        leading = self._order[:MAX_ITEMS_MATCHED]
        first, second = (leading[each] for each in np.triu_indices(len(leading), 1))
        return self._pairs(first, second).dropna().reset_index(drop=True)

    @cached_property
    def next_pairs(self) -> pd.DataFrame:
        """First those that would join groups. Then near neighbours, by the loss to expect from their order."""
        order = self._order
        sizes = np.bincount(self.group)[1:]
        middles = order[np.cumsum(sizes) - (sizes + 1) // 2]
        steps = range(1, NEIGHBOURS + 1)
        first, second = np.concatenate([[order[:-step], order[step:]] for step in steps], axis=1)
        joined = self.group[first] == self.group[second]
        first = first[joined]
        second = second[joined]
        mean, sd = self._difference(first, second)
        z = mean / (sd + 1e-12)
        loss = sd * (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))
        best = np.argsort(-loss, kind="stable")[:NEXT_PAIRS]
        best = best[(z[best] < SETTLED) | (np.arange(len(best)) == 0)]
        bridges = self._pairs(middles[:-1], middles[1:]).head(NEXT_PAIRS).assign(why="joins groups")
        return pd.concat(
            [bridges, self._pairs(first[best], second[best]).assign(why="close")], ignore_index=True
        )

    def _pairs(self, first: Ints, second: Ints) -> pd.DataFrame:
        names = self.log.items
        return pd.DataFrame(
            {"left": names[first], "right": names[second], "chance": self.chance(first, second)}
        )

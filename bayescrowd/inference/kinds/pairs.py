"""The fit of pairs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.answers.pairs import Ranking
from bayescrowd.files.storage import Files
from bayescrowd.inference.engines.propagation import Solution
from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.inference.kinds.tempering import tempered, tempering
from bayescrowd.inference.measures import Measure, TaskValues
from bayescrowd.inference.posterior.groups import Variables
from bayescrowd.inference.proxies.measures import of_people
from bayescrowd.inference.proxies.ranking import ByJudges
from bayescrowd.inference.proxies.regression import Proxy
from bayescrowd.inference.proxies.votes import judge_codes
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import people_alone
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted, listed
from bayescrowd.models.kinds.interface import Values, Voters
from bayescrowd.models.kinds.pairs import PairModel
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.laplacian import Laplacian
from bayescrowd.numerics.means import Mean, Quantities, beyond_these_tasks, from_gold, from_votes
from bayescrowd.shards import InMemory

# The busiest items, this many, get a win rate.
MAX_ITEMS = 50


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PairFit(KindFit):
    """The fit of pairs, which ranks the items too.

    Attributes
    ----------
    items : pandas.DataFrame
        `item, score, score_low, score_high, rank, rank_low, rank_high, comparisons, group`. A higher score wins.
    next_pairs : pandas.DataFrame
        The comparisons most worth asking for: `left, right, chance, why`.

    Examples
    --------
    >>> bc.fit("data/sample_pairs.csv").items["rank"].tolist()
    [1, 2, 3, 4, 5, 6]
    """

    worker_model: PairModel
    error_name = "mean distance of an item's score from the truth"

    @staticmethod
    def calibration_from(sample: VoteLog, belief: Floats) -> Floats:
        return tempering(belief[:, None], sample.gold[:, None], sample.check)

    @staticmethod
    def corrected_by(calibration: Floats, belief: Floats, log: VoteLog) -> Floats:
        return tempered(calibration, belief[:, None])[:, 0]

    @property
    def axes(self) -> dict[str, Any]:
        return super().axes | {"item": self.log.items}

    def numbers_a_draw(self, found: Solution) -> int:
        return super().numbers_a_draw(found) + sum(found.votes.graph.incidence.shape)

    def truths(self, found: Solution, count: int, rng: np.random.Generator) -> dict[str, Variables]:
        model = self.worker_model
        if not self.predicted:
            draws = model.scores(found.parameters, found.votes, found.state, count, rng)
            return _scores(found.votes.graph, found.state["items"].mean, draws)
        ranking = self._by_judges(found)
        draws = ranking.draws(count, rng)
        if self.of_people:
            draws = model.of_these_workers(found.parameters, found.votes, found.state, draws, rng)
        return _scores(ranking.graph, ranking.score, ranking.graph.centred(draws))

    def _by_judges(self, found: Solution) -> ByJudges:
        people = found.votes.voters.total(found.state["sites"]) * self.of_people
        return ByJudges.of(self.all_votes.in_memory, people + found.votes.gold)

    @cached_property
    def _favour_sd(self) -> float:
        return self._by_judges(self.people_solution).favour_sd

    def error_with_judges(self, votes: int, rng: np.random.Generator) -> float | None:
        if not self.of_people:
            return None
        by_judges = np.sqrt(2 / np.pi) * self._favour_sd
        return float((by_judges**-2 + self.error_with(votes, rng) ** -2) ** -0.5 if votes else by_judges)

    def sampled_truths(
        self, found: Solution, draws: Values, rng: np.random.Generator
    ) -> dict[str, Variables]:
        graph = found.votes.graph
        return _scores(graph, draws["score"].mean(axis=0), graph.centred(draws["score"]))

    def error_with(self, votes: int, rng: np.random.Generator) -> float:
        return float(np.sqrt(2 / np.pi) * self._with_votes(votes, rng).mean())

    @property
    def errors_a_task(self) -> float:
        """An item's error is paid for once, and not on each of its tasks."""
        return len(self.log.items) / len(self.log.tasks)

    @cached_property
    def _voted(self) -> Floats:
        """(task,): the left item's share of the careful votes, less their leans. A tie is half a win.

        The model's belief would not do: how often the better item wins without noise is more than votes can show.
        """
        log = self.all_votes.in_memory
        traits = self.traits
        weight = Voters.of(log).share * (traits["careful"][log.worker] + 1e-6)
        # The lean that all share stays in: where sides never change, it may be a better item.
        lean = (traits["lean"] - traits["lean"].mean())[log.worker] * (1 - 2 * log.swapped)
        return np.asarray(
            np.bincount(log.task, weight * (1 - log.label / 2 - lean)) / np.bincount(log.task, weight)
        )

    @cached_property
    def _left_wins(self) -> tuple[Floats, Floats]:
        """(task,): the same with gold in its place, and the variance of that."""
        log = self.log
        voted = self._voted
        variance = ~log.has_gold * voted.mean() * (1 - voted.mean()) / log.task_votes
        return np.where(log.has_gold, 1 - log.gold / 2, voted), variance

    @cached_property
    def _checked(self) -> Ints:
        """The places of the tasks of `sample`."""
        return np.flatnonzero(self.log.check > 0)

    def _wins(self, name: str, left: Bools, right: Bools) -> Measure:
        """Of whatever is on the left in some tasks, and on the right in others."""
        log = self.log
        won, variance = self._left_wins
        tasks = TaskValues(
            log, np.where(left, won, 1 - won)[:, None], variance[:, None], (left | right) & ~log.control
        )
        checked = self._checked
        sampled = checked[tasks.counted[checked]]
        residual = (np.where(left[sampled], 1, -1) * (won[sampled] - self._voted[sampled]))[:, None]
        sample = self.sample.keep_tasks(tasks.counted[checked])
        return Measure("win_rate", (name,), InMemory([tasks]), sample, residual, _win_rate, like_these=True)

    @cached_property
    def measures(self) -> list[Measure]:
        left, right = self.log.sides
        tasks = np.bincount(self.log.sides[:, ~self.log.control].ravel())
        busiest = np.sort(np.argsort(-tasks, kind="stable")[:MAX_ITEMS])
        return [
            self._wins(self.log.items[item], left == item, right == item) for item in busiest if tasks[item]
        ]

    @cached_property
    def judges(self) -> pd.DataFrame | None:
        """With `picks_left`: each one's share of the wins that went to the side which it saw on the left."""
        table = super().judges
        if table is None:
            return None
        log = self.log
        judged = log.judge[log.worker]
        won = pd.Series(1 - log.seen(log.label)[judged] / 2)
        shares = won.groupby(log.source[log.worker[judged]]).mean().reindex(judge_codes(log))
        # The panel's row, if there is one, comes after the judges'.
        return table.assign(picks_left=np.append(shares, won.mean())[: len(table)])

    def measures_of_people(self, proxy: Proxy) -> list[Measure]:
        return [of_people(each, self.whole, proxy, partial(_won, each.names[0])) for each in self.measures]

    @property
    def checked_measures(self) -> list[Measure]:
        everywhere = np.ones(len(self.log.tasks), bool)
        return [self._wins("left", everywhere, ~everywhere)]

    def _gold_scores(self, truth: Floats, mean: Floats, variance: Floats) -> Mapping[str, Any]:
        right = mean.argmax(axis=1) == truth.argmax(axis=1)
        return {"accuracy": right.mean(), "brier": ((truth - mean) ** 2).sum(axis=1).mean()}

    @cached_property
    def ranking(self) -> Ranking:
        means = self.posterior["posterior_mean"]
        draws = self.posterior["posterior"]["score"].values
        return Ranking(
            self.log, means["score"].values, draws.reshape(-1, draws.shape[2]), means["group"].values
        )

    @property
    def items(self) -> pd.DataFrame:
        return self.ranking.items

    @property
    def next_pairs(self) -> pd.DataFrame:
        return self.ranking.next_pairs

    def beats(self, first: Any, second: Any) -> float:
        """The probability that the first item has the higher score.

        Parameters
        ----------
        first, second : str

        Returns
        -------
        float
            NaN if no chain of comparisons joins them.

        Examples
        --------
        >>> ranked = bc.fit("data/sample_pairs.csv")
        >>> ranked.beats(ranked.items["item"][0], ranked.items["item"][5]) > 0.99
        True
        """
        codes = self.log.items.get_indexer([str(first), str(second)])
        if (codes < 0).any():
            raise InputError(
                f"there is no item {(first, second)[codes.argmin()]!r} among {listed(self.log.items)}"
            )
        return float(self.ranking.chance(codes[:1], codes[1:])[0])

    def _own_warnings(self) -> Iterator[Caveat]:
        if (groups := self.ranking.group.max()) > 1:
            yield Caveat(
                "separate-groups",
                f"Ranks hold only within each of {counted(groups, 'group')} of items, since the groups were never "
                "compared. To join them, collect votes on the first pairs in `next_pairs.csv`.",
            )
        votes = (people_alone(self.log) if self.of_people else self.log).task_votes
        if np.mean(votes[votes > 0] > 1) < 0.1:
            yield Caveat(
                "one-vote-a-pair",
                "Few tasks have two votes. The ranking and the win rates hold, but a single task's label mostly "
                "repeats the ranking. If you need those labels, collect more votes a task.",
            )
        sides = self.log.sides[:, self.log.task]
        left, right = np.where(self.log.swapped, sides[::-1], sides)
        if not np.isin(left, right).any():
            yield Caveat(
                "fixed-sides",
                "No item was shown on both sides, so an item may be winning only because workers favour its side. "
                "The ranges are wider for that. Next time, swap the sides at random.",
            )

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"items": len(self.log.items), "groups": int(self.ranking.group.max())}

    def files(self) -> Files:
        ranked = {
            "items.csv": self.items,
            "chances.csv": self.ranking.chances,
            "next_pairs.csv": self.next_pairs,
        }
        return {**ranked, **super().files()}


def _won(item: str, log: VoteLog, outcomes: Floats) -> tuple[Floats, Bools]:
    left, right = (np.asarray(log.inputs[side] == item) for side in ("left", "right"))
    lead = outcomes @ [[0.5], [0], [-0.5]]
    return 0.5 + np.where(left[:, None], lead, -lead), left | right


def _scores(graph: Laplacian, mean: Floats, draws: Floats) -> dict[str, Variables]:
    by_size = np.argsort(np.argsort(-np.bincount(graph.group), kind="stable"))
    means = {"score": graph.centred(mean[None])[0], "group": by_size[graph.group] + 1}
    return {
        "posterior": {"score": (("item",), draws)},
        "posterior_mean": {name: (("item",), values) for name, values in means.items()},
    }


def _win_rate(tasks: Quantities, rng: np.random.Generator) -> Mean:
    mean = from_gold(tasks, rng) if len(tasks.weight) else from_votes(tasks, np.zeros(1), rng)
    # Nobody wants a win rate on these prompts alone. The votes' noise is in the values already.
    return replace(mean, draws=beyond_these_tasks(mean, tasks.totals._replace(variance=np.zeros(1)), rng))

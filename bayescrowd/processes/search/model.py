"""The `model` strategy: every vote bought for one rule tells us about all the rules that count votes.

A crowd is three numbers: its accuracy, how much its hits on one task are correlated, and how much its misses
gather on one wrong option. The posterior over a grid of such crowds comes from all votes so far, and the
exact recursion gives every candidate's loss in each of them.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.processes.rules.decide import Rule
from bayescrowd.processes.rules.exact import lattice
from bayescrowd.processes.rules.space import Space
from bayescrowd.processes.rules.weighted import Weighted
from bayescrowd.processes.search.strategies import MAX_LISTED, MAX_TRIALS, Estimates, Strategy, Trials

ACCURACIES = 40
# A correlation of exactly nothing would divide by zero.
CORRELATIONS = np.array([1e-6, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6])
CONCENTRATIONS = np.array([1e-6, 0.25, 0.6])
# The recursion follows this many options. With more, all misses are taken to fall on three of them.
MAX_OPTIONS = 4
MAX_VOTES = 40
MIN_VOTES = 20
# With no error to show what one costs, the search gives up after this many tasks.
FLAWLESS_TASKS = 100


@dataclass(frozen=True)
class Model(Strategy):
    """The strategy that learns the crowd from the votes of all trials, for rules that only count votes.

    Parameters
    ----------
    error_cost
        What a wrong answer costs; by default, what the losses of the trials show it to cost.
    tolerance
        Stop when knowing the crowd exactly is expected to lower the winner's loss by less than this share.

    Examples
    --------
    >>> from bayescrowd.processes.search import Search, Trial
    >>> contests = bc.processes.recombine(bc.processes.Contest, votes=[1, 3, 5])
    >>> Search(contests, Model(30)).tell(Trial(0, 7, 100, votes={"t": [80, 20]})).best
    Contest(votes=3)
    """

    error_cost: float | None = None
    tolerance: float = 0.01

    def check(self, space: Space) -> None:
        if space.size > MAX_LISTED:
            raise InputError(f"the model strategy takes at most {MAX_LISTED:,} processes, not {space.size:,}")
        for process in space:
            if not isinstance(process, Rule) or isinstance(process, Weighted) or process.limit > MAX_VOTES:
                raise InputError(
                    f"the model strategy scores rules that only count votes, up to {MAX_VOTES}, "
                    f"and {process.name} is not one: use the bayes strategy, or `process choose`"
                )

    def propose(self, space: Space, trials: Trials, pool: Ints, rng: np.random.Generator) -> int:
        if not trials or self._error_cost(trials) is None:
            return int(min(pool.tolist(), key=lambda number: _rules(space)[number].limit))
        weights, losses = self._posterior(space, trials)
        return int(pool[losses[pool, rng.choice(len(weights), p=weights)].argmin()])

    def finished(self, space: Space, trials: Trials) -> str | None:
        if len(trials) >= MAX_TRIALS:
            return f"it reached {MAX_TRIALS:,} trials"
        if not trials or _pooled(trials).sum() < MIN_VOTES:
            return None
        if self._error_cost(trials) is None:
            tasks = sum(trial.tasks for trial in trials)
            return f"no answer was wrong in {tasks:,} tasks" if tasks >= FLAWLESS_TASKS else None
        weights, losses = self._posterior(space, trials)
        lowest = (losses @ weights).min()
        clairvoyant = losses.min(axis=0) @ weights
        enough = lowest - clairvoyant <= self.tolerance * lowest
        return f"more votes could lower the loss by less than {100 * self.tolerance:g}%" if enough else None

    def estimates(self, space: Space, trials: Trials) -> Estimates:
        weights, losses = self._posterior(space, trials)
        mean = losses @ weights
        return Estimates(np.arange(space.size), mean, np.sqrt((losses - mean[:, None]) ** 2 @ weights))

    def _error_cost(self, trials: Trials) -> float | None:
        errors = sum(trial.errors for trial in trials)
        if self.error_cost is not None or not errors:
            return self.error_cost
        return sum(trial.loss * trial.tasks - trial.cost for trial in trials) / errors

    def _posterior(self, space: Space, trials: Trials) -> tuple[Floats, Floats]:
        """The chance of each crowd, and each candidate's loss in it."""
        counts = _pooled(trials)
        options = counts.shape[1]
        distinct, times = np.unique(counts, axis=0, return_counts=True)
        hits = _beta_binomial(distinct[:, 0], distinct[:, 1:].sum(axis=1), options) @ times
        if len(counts) == 1:
            # One task shows nothing of how tasks differ: like the other strategies, fit that task.
            hits[:, CORRELATIONS.min() < CORRELATIONS] = -np.inf
        likelihood = (hits[..., None] + _dirichlet_multinomial(distinct[:, 1:]) @ times).ravel()
        weights = np.exp(likelihood - likelihood.max())
        votes, errors = _expected(space, options)
        vote_cost = sum(trial.cost for trial in trials) / max(int(counts.sum()), 1)
        return weights / weights.sum(), vote_cost * votes + (self._error_cost(trials) or 0) * errors


def _pooled(trials: Trials) -> Ints:
    """A row for each task: its votes for the truth, then for the other options."""
    named = [(name, votes) for trial in trials for name, votes in trial.votes.items()]
    if not all(trial.votes for trial in trials) or len({len(votes) for _, votes in named}) > 1:
        raise InputError("the model strategy needs votes on tasks with a known truth and equal options")
    names, which = np.unique([name for name, _ in named], return_inverse=True)
    counts = np.zeros((len(names), len(named[0][1])), np.int64)
    np.add.at(counts, which, [votes for _, votes in named])
    return counts


def _log_rising(start: Floats, steps: Ints) -> Floats:
    """The logarithm of the rising factorial."""
    from scipy.special import gammaln

    return np.asarray(gammaln(start + steps) - gammaln(start))


def _beta_binomial(right: Ints, wrong: Ints, options: int) -> Floats:
    """(accuracy, correlation, case): the log chance of one order of so many right and wrong votes."""
    accuracy = _accuracies(options)[:, None, None]
    precision = (1 / CORRELATIONS - 1)[:, None]
    orders = _log_rising(precision * accuracy, right) + _log_rising(precision * (1 - accuracy), wrong)
    return orders - _log_rising(precision, right + wrong)


def _accuracies(options: int) -> Floats:
    return 1 - (1 - 1 / options) * (np.arange(ACCURACIES) + 0.5) / ACCURACIES


def _dirichlet_multinomial(wrong: Ints) -> Floats:
    """(concentration, case): the log chance of one order of the wrong votes over the wrong options."""
    precision = (1 / CONCENTRATIONS - 1)[:, None]
    each = _log_rising(precision[..., None] / wrong.shape[1], wrong).sum(axis=-1)
    return np.asarray(each - _log_rising(precision, wrong.sum(axis=1)))


@lru_cache(maxsize=4)
def _rules(space: Space) -> list[Rule]:
    return [process for process in space if isinstance(process, Rule)]


@lru_cache(maxsize=4)
def _expected(space: Space, options: int) -> tuple[Floats, Floats]:
    """(candidate, crowd): the mean votes, and the chance of a wrong answer."""
    side = max(rule.limit for rule in _rules(space)) + 1
    states = lattice(min(options, MAX_OPTIONS), side - 1)
    tally = replace(states.tally, options=options)
    cell = states.counts[:, 0] * side + states.counts[:, 1:].sum(axis=1)
    hits = np.exp(_beta_binomial(*np.divmod(np.arange(side * side), side), options)).reshape(-1, side * side)
    misses = np.exp(_dirichlet_multinomial(states.counts[:, 1:]))
    values = np.stack([tally.votes, 1 - states.wins[:, 0]])
    results = []
    for rule in _rules(space):
        endings = states.endings(rule, tally)
        ends = np.flatnonzero(endings)
        weights = (values[:, None, ends] * misses[:, ends] * endings[ends]).reshape(-1, len(ends))
        cells = np.array([np.bincount(cell[ends], row, side * side) for row in weights])
        results.append((cells @ hits.T).reshape(2, len(CONCENTRATIONS), -1).transpose(0, 2, 1).reshape(2, -1))
    votes, errors = np.stack(results, axis=1)
    return votes, errors

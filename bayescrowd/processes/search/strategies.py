"""What a search strategy is, and the two baselines: naive and random search."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.processes.rules.space import Space
from bayescrowd.processes.search.trials import Trial

type Trials = Sequence[Trial]

MAX_TRIALS = 1000
MAX_LISTED = 2000


@dataclass(frozen=True)
class Estimates:
    """The mean loss of some candidates, and its standard error (NaN where there is none)."""

    candidates: Ints
    loss: Floats
    error: Floats


@dataclass(frozen=True)
class Strategy(ABC):
    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def check(self, space: Space) -> None:
        """Refuse a space that the strategy cannot search."""
        return

    @abstractmethod
    def propose(self, space: Space, trials: Trials, pool: Ints, rng: np.random.Generator) -> int:
        """The candidate to try next, from those in `pool`."""

    @abstractmethod
    def finished(self, space: Space, trials: Trials) -> str | None:
        """Why the search should stop, if it should."""

    def estimates(self, space: Space, trials: Trials) -> Estimates:
        """The lowest of these wins. By default, each candidate's mean over its own trials."""
        return observed(trials)


def observed(trials: Trials) -> Estimates:
    candidates, which = np.unique([trial.candidate for trial in trials], return_inverse=True)
    losses = np.array([trial.loss for trial in trials])
    runs = np.bincount(which)
    mean = np.bincount(which, losses) / runs
    squares = np.bincount(which, (losses - mean[which]) ** 2)
    return Estimates(candidates, mean, np.sqrt(squares / np.where(runs > 1, runs * (runs - 1), np.nan)))


def steadiest(trials: Trials) -> int:
    """The paper's final choice: of the candidates behind the lowest 5% of losses, the least varied.

    Parameters
    ----------
    trials
        Those of a search.

    Returns
    -------
    int
        The candidate's number.

    Examples
    --------
    >>> steadiest([Trial(0, 4, 4), Trial(0, 64, 4), Trial(1, 4, 4), Trial(1, 8, 8)])
    1
    """
    losses = np.array([trial.loss for trial in trials])
    lowest = [trial.candidate for trial in trials if trial.loss <= np.quantile(losses, 0.05)]
    seen = observed(trials)
    runs = np.unique([trial.candidate for trial in trials], return_counts=True)[1]
    # A candidate that ran once has shown no steadiness.
    spread = np.nan_to_num(seen.error * np.sqrt(runs), nan=np.inf)
    ranked = seen.candidates[np.lexsort((seen.loss, spread))]
    return int(ranked[np.isin(ranked, lowest)][0])


@dataclass(frozen=True)
class Naive(Strategy):
    """The strategy that tries every candidate equally often.

    Parameters
    ----------
    repeats
        How often.

    Examples
    --------
    >>> bc.processes.search.Search(bc.processes.PAPER, Naive()).ask()
    0
    """

    repeats: int = 5

    def check(self, space: Space) -> None:
        if space.size > MAX_LISTED:
            raise InputError(f"naive search tries at most {MAX_LISTED:,} processes, not {space.size:,}")

    def propose(self, space: Space, trials: Trials, pool: Ints, rng: np.random.Generator) -> int:
        runs = Counter(trial.candidate for trial in trials)
        return int(min(pool.tolist(), key=runs.__getitem__))

    def finished(self, space: Space, trials: Trials) -> str | None:
        over = len(trials) >= self.repeats * space.size
        return f"every process had {self.repeats} trials" if over else None


@dataclass(frozen=True)
class Random(Strategy):
    """The strategy that tries candidates at random, with the paper's rule for stopping.

    Parameters
    ----------
    patience
        Stop when more than this many trials have followed the one with the lowest loss.

    Examples
    --------
    >>> Random(patience=0).finished(bc.processes.PAPER, [Trial(0, 4, 4), Trial(1, 8, 8), Trial(2, 9, 9)])
    '2 trials in a row brought no lower loss'
    """

    patience: int = 20

    def propose(self, space: Space, trials: Trials, pool: Ints, rng: np.random.Generator) -> int:
        return int(rng.choice(pool))

    def finished(self, space: Space, trials: Trials) -> str | None:
        if len(trials) >= MAX_TRIALS:
            return f"it reached {MAX_TRIALS:,} trials"
        since = len(trials) - 1 - int(np.argmin([trial.loss for trial in trials])) if trials else 0
        return f"{since} trials in a row brought no lower loss" if since > self.patience else None

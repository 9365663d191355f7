"""Offers for a pilot, and whether the offers of a finished one can show what a bonus does."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayescrowd.bonuses.planning.stakes import Amounts, amounts
from bayescrowd.bonuses.sequences import Sequences
from bayescrowd.bonuses.states.model import MAX_LEVELS, ON_OR_OFF
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats, Ints

MAX_OFFERS = 5_000_000
HOW_TO_COLLECT = "Run a batch with the random offers of `bayescrowd bonus pilot`."
NEVER_VARIED = (
    "The bonus on offer never varied, so its effect cannot be learned and there is no schedule. "
    + HOW_TO_COLLECT
)


@dataclass(frozen=True)
class Design:
    workers: int
    tasks: int
    share: float
    levels: tuple[float, ...]

    @classmethod
    def of(cls, workers: int, tasks: int, share: float | None, levels: Amounts) -> Self:
        offers = tuple(sorted(set(amounts(levels, "a level"))))
        if min(workers, tasks) < 2 or workers * tasks > MAX_OFFERS:
            raise InputError(
                f"a pilot needs at least 2 workers and 2 tasks, and at most {MAX_OFFERS:,} offers"
            )
        if not 2 <= len(offers) <= MAX_LEVELS:
            raise InputError(f"a pilot needs from 2 to {MAX_LEVELS} different levels, such as 0,0.05,0.10")
        share = (len(offers) - 1) * min(0.2, 1 / len(offers)) if share is None else share
        if not 0 < share < 1:
            raise InputError(f"the share of tasks with a bonus must lie between 0 and 1, not {share}")
        return cls(workers, tasks, share, offers)

    def offers(self, rng: np.random.Generator) -> Ints:
        """(workers, tasks) Indices into the levels, in the same shares at every step."""
        raised = len(self.levels) - 1
        order = np.tile(np.arange(self.workers)[:, None], self.tasks)
        places = (rng.permuted(order, axis=0) + rng.random(self.tasks)) / self.workers
        return np.searchsorted(1 - self.share + self.share * np.arange(raised) / raised, places)


def pilot(
    workers: int, tasks: int, share: float | None = None, levels: Amounts = ON_OR_OFF, seed: int = 0
) -> pd.DataFrame:
    """Draw random offers for a training batch.

    At every step the same share of the workers, drawn anew, get an offer above the lowest. So the offers cannot
    follow position even by chance.

    Parameters
    ----------
    workers, tasks
        How many workers take part, and how many tasks each does.
    share
        The share of tasks with a bonus; by default a fifth for each level above the lowest, up to an even
        split.
    levels
        The offers to try, such as (0, 0.05, 0.10).
    seed
        The same seed gives the same offers.

    Returns
    -------
    pandas.DataFrame
        `worker`, `step` and `bonus`.

    Examples
    --------
    >>> offers = bc.bonuses.pilot(workers=50, tasks=4)
    >>> offers.groupby("step")["bonus"].sum().tolist()
    [10, 10, 10, 10]
    """
    design = Design.of(workers, tasks, share, levels)
    return as_table(np.array(design.levels)[design.offers(np.random.default_rng(seed))])


def as_table(bonus: Floats) -> pd.DataFrame:
    """Offers by worker and step as one row each, with the workers numbered."""
    workers, tasks = bonus.shape
    names = "w" + pd.RangeIndex(1, workers + 1).astype("str").str.zfill(len(str(workers)))
    step = np.tile(np.arange(1, tasks + 1), workers)
    offers = bonus.astype(int) if (bonus % 1 == 0).all() else bonus
    return pd.DataFrame({"worker": names.repeat(tasks), "step": step, "bonus": offers.ravel()})


def confounding(sequences: Sequences) -> str:
    """Why the offers' effect cannot be told from something else's, or "" if nothing shows."""
    if len(sequences.levels) < 2:
        return ""
    if _looks_paid(sequences):
        return "Every task with a bonus was good, so the column seems to hold the bonuses paid, not those offered."
    steps = sequences.keep(sequences.opens)
    bonus = steps.bonus
    place = steps.place
    if min(_variety(bonus, place), _variety(bonus, pd.factorize(steps.step)[0])) < 0.5:
        return (
            "Offers were fixed by position in the session, so their effect looks like practice or tiredness."
        )
    if _variety(bonus, steps.worker) < 0.1:
        return "Each worker always had the same offer, so its effect cannot be told from who got it."
    changes = np.diff(bonus)[place[1:] > 0]
    fewer, more = sorted([(changes > 0).sum(), (changes < 0).sum()])
    if more >= 8 and fewer < 0.1 * more:
        return "Offers only ever changed in one direction, so their effect looks like practice or tiredness."
    return ""


def _looks_paid(sequences: Sequences) -> bool:
    """Whether every graded task with a bonus is good, and too many are for that to be luck."""
    graded = np.isin(sequences.quality, (0, 1))
    raised = sequences.quality[graded & (sequences.bonus > 0)]
    return bool(len(raised) >= 30 and raised.all() and sequences.quality[graded].mean() ** len(raised) < 1e-4)


def _variety(bonus: Ints, group: Ints) -> float:
    """How often two offers in one group differ, over how often any two do: about 1 if they are random."""
    counts = np.zeros((group.max() + 1, bonus.max() + 1))
    np.add.at(counts, (group, bonus), 1)
    counts = counts[counts.sum(axis=1) > 1]
    if not len(counts):
        return 1.0
    within = np.average(_differing(counts), weights=counts.sum(axis=1))
    return float(within / _differing(np.bincount(bonus)[None].astype(float))[0])


def _differing(counts: Floats) -> Floats:
    total = counts.sum(axis=1)
    return np.asarray(1 - (counts * (counts - 1)).sum(axis=1) / (total * (total - 1)))

"""Whether the tasks that people saw are like the rest, as far as the judges' votes can show."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bayescrowd.inference.proxies.votes import by_the_panel
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats, Ints

# A random sample is taken for a picked one at most this often, and never if under this share of it is out of place.
FALSE_ALARMS = 1e-3
NOTABLE = 0.15
# A sort of task is known from this many that people saw.
LEAST = 3
_THIRDS = 1 / 3, 2 / 3


class Selection(NamedTuple):
    weight: Floats
    """(task that people saw,)."""
    picked: bool = False
    unseen: float = 0.0
    """The share of all tasks that are of a sort which people hardly saw."""


def selection_of(sample: VoteLog, everything: VoteLog) -> Selection:
    """Tasks are sorted by what the judges said, and by how far they differed."""
    own, usual = (np.bincount(sort, minlength=3 * 3) for sort in _sorts(sample, everything))
    shares = usual / usual.sum()
    expected = shares * own.sum()
    surprise = ((own - expected) ** 2 / (expected + 1)).sum()
    chance = chdtrc(max(np.count_nonzero(usual) - 1, 1), surprise)
    if chance > FALSE_ALARMS or abs(own / own.sum() - shares).sum() / 2 < NOTABLE:
        return Selection(np.ones(len(sample.tasks)))
    weight = (shares / np.maximum(own, LEAST) + 1e-9)[_sorts(sample, everything)[0]]
    return Selection(weight / weight.mean(), True, float(shares[own < LEAST].sum()))


def _sorts(sample: VoteLog, everything: VoteLog) -> list[Ints]:
    """For the tasks of each log."""
    panels = by_the_panel(sample), by_the_panel(everything)
    feature = panels[1].mean.var(axis=0).argmax()
    values = [np.c_[each.mean[:, feature], each.squares / (each.votes + 1e-12)].round(9) for each in panels]
    edges = np.quantile(values[1], _THIRDS, axis=0)
    return [(each[:, None] > edges).sum(axis=1) @ [3, 1] for each in values]

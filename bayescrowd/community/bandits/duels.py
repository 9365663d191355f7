"""Two contributions under UCB, exactly."""

import math
from collections.abc import Sequence

import numpy as np

from bayescrowd.community.bandits.rules import UNSEEN
from bayescrowd.numerics.arrays import Floats


def duel_views(qualities: Sequence[float], viewers: int) -> Floats:
    """Work out exactly how UCB shares an audience between two contributions, with ties split evenly.

    Parameters
    ----------
    qualities
        The chances of an upvote.
    viewers
        The size of the audience.

    Returns
    -------
    (qualities, qualities) array
        The expected views of the row's quality against the column's.

    Examples
    --------
    >>> bc.community.duel_views([0.3, 0.9], viewers=20).round(1).tolist()
    [[10.0, 4.4], [15.6, 10.0]]
    """
    views = np.full((len(qualities),) * 2, viewers / 2)
    rows, columns = np.triu_indices(len(qualities), 1)
    views[rows, columns] = _duels(np.take(qualities, rows), np.take(qualities, columns), viewers)
    views[columns, rows] = viewers - views[rows, columns]
    return views


def _duels(first: Floats, second: Floats, viewers: int) -> Floats:
    """Carry forward `chances[views of the first][upvotes of the first, upvotes of the second, pair]`."""
    scores = [np.full(1, UNSEEN)]
    scores += [np.arange(n + 1) / n + math.sqrt(2 * math.log(viewers) / n) for n in range(1, viewers)]
    chances = [np.ones((1, 1, len(first)))]
    for step in range(viewers):
        after = [np.zeros((n + 1, step - n + 2, len(first))) for n in range(step + 2)]
        for n, chance in enumerate(chances):
            lead = np.sign(scores[n][:, None] - scores[step - n])[..., None]
            mine = chance * (1 + lead) / 2
            theirs = chance * (1 - lead) / 2
            after[n + 1][1:] += mine * first
            after[n + 1][:-1] += mine * (1 - first)
            after[n][:, 1:] += theirs * second
            after[n][:, :-1] += theirs * (1 - second)
        chances = after
    return np.asarray(np.arange(viewers + 1.0) @ np.array([chance.sum(axis=(0, 1)) for chance in chances]))

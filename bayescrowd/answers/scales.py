"""Gold for ratings may be on a scale of its own, such as 0 to 100 for votes of 1 to 5."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.answers.ratings import ratings_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import RATINGS
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import shorten
from bayescrowd.numerics.arrays import Floats

# Another scale takes this many gold tasks to show. Gold then lies APART sds of the ratings from its tasks' middle
# ratings, and the share OUTSIDE of it is beyond all ratings, or that share of those is beyond all gold.
SCALE_GOLD = 5
APART = 0.8
OUTSIDE = 0.25
# With fewer than this many it must lie further, by as much as its mean is less sure.
SURE_GOLD = 25
# Gold that is this many lengths of the scale from its task's ratings is a slip of the hand.
SLIP = 1.5


class Scale(NamedTuple):
    """gold = origin + stretch * rating."""

    origin: float = 0.0
    stretch: float = 1.0


SAME = Scale()


def gold_scale(log: VoteLog) -> Scale:
    """The line that gives the tasks' middle ratings the gold's mean and spread, if those are far from their own."""
    if log.answers != RATINGS or log.has_gold.sum() < SCALE_GOLD:
        return SAME
    ratings = ratings_of(log)
    # In rising order, with a tenth at each end brought in, so that a slip moves nothing.
    both = np.sort(_gold_and_middle(log))
    ends = max(1, both.shape[1] // 10)
    gold, middle = both.clip(both[:, [ends]], both[:, [-1 - ends]])
    outside = max(_outside(both[0], log.numbers[ratings.votes > 0]), _outside(both[1], gold))
    apart = np.hypot(gold.mean() - middle.mean(), gold.std() - middle.std()) / ratings.sd
    if not gold.std() or apart < APART * max(1, SURE_GOLD / len(gold)) ** 0.5 or outside <= OUTSIDE:
        return SAME
    stretch = float(gold.std() / (middle.std() or ratings.sd))
    return Scale(float(gold.mean() - stretch * middle.mean()), stretch)


def as_voted(log: VoteLog) -> VoteLog:
    """The log itself, or if its gold is on another scale, with the nearest rating in place of each."""
    if (scale := gold_scale(log)) == SAME:
        return log
    used = np.unique(log.label)
    gold = (log.numbers[log.gold] - scale.origin) / scale.stretch
    nearest = used[np.searchsorted((log.numbers[used[1:]] + log.numbers[used[:-1]]) / 2, gold)]
    return replace(log, gold=np.where(log.has_gold, nearest, log.gold).astype(log.gold.dtype))


def check_gold(log: VoteLog) -> None:
    """Refuse gold that no rating could match. One such number would move every score, and the mean."""
    if not log.has_gold.any():
        return
    (gold, middle) = _gold_and_middle(log)
    scale = gold_scale(log)
    ends = scale.origin + scale.stretch * log.numbers[[log.label.min(), log.label.max()]]
    # Workers may have used only the top of a scale that starts near 0.
    wild = abs(gold - scale.origin - scale.stretch * middle) > SLIP * np.ptp([0, *ends])
    if wild.any():
        first = wild.argmax()
        others = f" (the first of {wild.sum():,} such)" * bool(wild.sum() > 1)
        few = f". Gold on another scale needs at least {SCALE_GOLD} tasks" * (len(gold) < SCALE_GOLD)
        raise InputError(
            f"the gold of task {shorten(log.tasks[log.has_gold][first], 60)!r} is {gold[first]:g}{others}, but its "
            f"ratings point to about {scale.origin + scale.stretch * middle[first]:.3g}: correct it, or leave it "
            f"blank{few}"
        )


def _outside(values: Floats, rising: Floats) -> float:
    return float(np.mean((values < rising[0]) | (values > rising[-1])))


def _gold_and_middle(log: VoteLog) -> Floats:
    """(2, task with gold): its gold, and its middle rating. A task without votes has the middle of all."""
    known = log.keep_tasks(log.has_gold)
    middle = pd.Series(log.numbers[known.label]).groupby(known.task).median()
    return np.stack([log.numbers[known.gold], middle.reindex(range(len(known.gold))).fillna(middle.median())])

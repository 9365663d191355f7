"""The table about workers: workers.csv."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from bayescrowd.answers import answers_of
from bayescrowd.answers.interface import GUESSING_SKILL
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.probability import interval
from bayescrowd.workers.record import Record, Tally
from bayescrowd.workers.watching import median_seconds

GOOD_SKILL = 0.6
SURE = 0.8
# She fails the controls if she passes under this share of what the crowd does.
FAILING = 2 / 3
MIN_VOTES_TO_INVITE = 10
NOT_TRYING = "one answer", "guesses", "fails controls"


class Watched(NamedTuple):
    """Each is (worker,)."""

    copies: pd.Index
    """The other accounts of her ring."""
    lapsed: Floats
    """The probability that she has fallen off; NaN if nothing puts her votes in order."""
    idle: Bools


def worker_table(
    log: WholeLog,
    draws: Mapping[str, Floats],
    interval_draws: Mapping[str, Floats],
    record: Record,
    watched: Watched,
    beyond_chance: bool,
) -> pd.DataFrame:
    """Both mappings have (draw, worker) arrays of skill, and for classes of accuracy."""
    table = pd.DataFrame(
        {"worker": log.outline.typed("worker", log.workers), "votes": log.census.worker_votes}
    )
    for name, values in draws.items():
        low, high = interval(interval_draws[name])
        table[[name, f"{name}_low", f"{name}_high"]] = np.c_[values.mean(axis=0, dtype=float), low, high]
    skill = table["skill"].to_numpy()
    poor = answers_of(log.outline).guessing_skill(skill)
    # On a hard job nobody reaches a fixed mark, so the middle of the crowd will do.
    good = np.clip(np.median(skill[~log.judge | log.judge.all()]), 2 * GUESSING_SKILL, GOOD_SKILL)
    # Among guessers who all favour one answer, skill on the other classes is only the prior's.
    proven = (log.census.checkable_votes >= MIN_VOTES_TO_INVITE) & beyond_chance & ~log.judge & ~watched.idle
    flags = {
        "copies": (watched.copies != "") & ~log.judge,
        "one answer": record.one_answer,
        "guesses": (draws["skill"] < poor).mean(axis=0) >= SURE,
        "fails controls": _fails(record.controls),
        "declining": watched.lapsed > 0.5,
        "invite": proven & ((draws["skill"] > good).mean(axis=0) >= SURE),
    }
    return table.assign(
        flag=np.select(list(flags.values()), list(flags), ""),
        kind=np.where(log.judge, "judge", "person"),
        gold_votes=record.gold.tried,
        gold_right=record.gold.right,
        seconds=median_seconds(log),
        recent_skill=skill * (1 - watched.lapsed),
        copies=watched.copies,
    )


def _fails(controls: Tally) -> Bools:
    """Set against the crowd, so that a control which is itself wrong or hard condemns nobody."""
    tried, passed = controls
    mark = FAILING * passed.sum() / max(int(tried.sum()), 1)
    return np.asarray((tried > 0) & (betainc(passed + 1, tried - passed + 1, mark) >= SURE))

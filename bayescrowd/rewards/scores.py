"""Each person's score on one question, with all else that her payout needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.inference import Fitted
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.rewards.mechanisms.scoring import (
    Scorer,
    guessing,
    real_labels,
    refusal_of,
    repeats,
    vote_mean,
)
from bayescrowd.workers.record import facts, matching

# A score from a few votes is mostly luck, so it pays for at most this many times the votes that it usually covers.
MAX_STRETCH = 3
# One with this many votes, none of which could show whether she tried, is worth a look.
MANY_VOTES = 50
OFFSETS = (0.0, 0.1, 0.25, 0.5)


@dataclass(frozen=True, eq=False)
class Scored:
    fit: Fitted
    mechanism: str
    scorer: Scorer

    @cached_property
    def refusal(self) -> str | None:
        """Why no score is to be paid, if none is."""
        return refusal_of(self.fit)

    @cached_property
    def scores(self) -> Floats:
        """(worker,): NaN for a judge, and where there is none."""
        return np.where(self.fit.whole.judge, np.nan, np.round(self.scorer.rule(real_labels), 9) + 0.0)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each person, by her id."""
        fit = self.fit
        votes = fit.whole.census.worker_votes
        account = fit.verdicts.latest
        table = fit.workers[["worker", "votes"]].assign(
            paid_votes=paid_votes(votes, self.scorer).astype(int),
            score=self.scores,
            review=(fit.verdicts.flag == "alike") | (~account.told & (votes >= MANY_VOTES)),
            checked=account.checked,
            told=account.told,
            matches=fit.on_votes_scale.total(matching),
            facts=list(facts(fit.workers["flag"], account.controls)),
        )
        if "seconds" in fit.whole.outline.details:
            seconds, timed = fit.whole.total(_time_taken)
            table["hours"] = seconds / np.where(timed, timed, np.nan) * votes / 3600
        if "pay" in fit.whole.outline.details:
            table["base_pay"] = fit.whole.total(_base_pay)
        return table[~fit.whole.judge].set_index("worker")

    def offsets(self, chosen: float) -> pd.DataFrame | None:
        """Clipping at zero pays lucky guessers and narrows the gain from effort; an offset restores it, at a cost."""
        if self.refusal or self.scorer.flat:
            return None
        log = self.fit.whole
        votes = log.census.worker_votes
        strategies = guessing(log, range(repeats(log.census, 100_000, 20)), salt=2)
        guesses = np.stack([self.scorer.rule(strategy) for strategy in strategies])
        unclipped = vote_mean(votes, self.scores) - vote_mean(votes, guesses.mean(axis=0))
        if not unclipped > 0:
            return None
        rows = []
        for offset in sorted({*OFFSETS, chosen}):
            real = vote_mean(votes, np.maximum(self.scores + offset, 0))
            guesser = vote_mean(votes, np.maximum(guesses + offset, 0).mean(axis=0))
            rows.append(
                (offset, real, guesser, (real - guesser) / unclipped, int((self.scores + offset <= 0).sum()))
            )
        return pd.DataFrame(rows, columns=["offset", "real_pay", "guesser_pay", "incentive_kept", "unpaid"])


def paid_votes(votes: Ints, scorer: Scorer) -> Floats:
    usual = int(votes[scorer.checked > 0].sum()) / max(int(scorer.checked.sum()), 1)
    return np.asarray(np.minimum(votes, np.ceil(MAX_STRETCH * usual * scorer.checked)))


def claims_of(votes: Ints, paid: Floats, scores: Floats, flat: bool, offset: float = 0.0) -> Floats:
    """What each worker has earned, in perfect votes. One with no score still gets the offset."""
    scores = np.nan_to_num(scores)
    return np.asarray(np.maximum(scores + offset if flat else paid * scores + votes * offset, 0))


def _time_taken(log: VoteLog) -> tuple[Floats, Floats]:
    """Each worker's seconds, and her votes that have some."""
    seconds = log.details["seconds"]
    return _by_worker(log, seconds.fillna(0)), _by_worker(log, seconds.notna())


def _base_pay(log: VoteLog) -> Floats:
    """Rejected work took time and got none."""
    return _by_worker(log, np.where(log.rejected, 0, log.details["pay"].fillna(0)))


def _by_worker(log: VoteLog, values: Any) -> Floats:
    return np.bincount(log.worker, values, len(log.workers)).astype(float)

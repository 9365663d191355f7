"""Who earns what."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import money, progress
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference import AnyFit, Fit, Fitted, FormFit, ShardedFit, opened
from bayescrowd.inference.earlier import COUNTED_BEFORE
from bayescrowd.inference.sharded.result import NOT_LOOKED_FOR
from bayescrowd.logs import VoteLog
from bayescrowd.logs.reading.votes.sifting import KEEPS_REJECTED
from bayescrowd.logs.votelog import label_counts
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.rewards.amounts import Purse
from bayescrowd.rewards.forms import combined
from bayescrowd.rewards.mechanisms import DEFAULT, prepare
from bayescrowd.rewards.mechanisms.scoring import Scored, Scorer, refusal_of, repeats, vote_mean
from bayescrowd.rewards.reasons import reason
from bayescrowd.rewards.sharded import scored_in_shards
from bayescrowd.rewards.strategies import by_frequency
from bayescrowd.workers.record import facts
from bayescrowd.workers.table import unerring, wrong_votes

# A score from a few votes is mostly luck, so it pays for at most this many times the votes that it usually covers.
MAX_STRETCH = 3
# A worker who is flagged as not trying scores at most this share of the middle score.
FLAGGED = 0.2
OFFSETS = (0.0, 0.1, 0.25, 0.5)


@dataclass(frozen=True, eq=False)
class Rewards(Result):
    """Who earns what.

    Attributes
    ----------
    payouts : pandas.DataFrame, or None without a budget or a rate
        `worker, amount, currency, votes, score, reason`.
    shares : pandas.DataFrame
        `worker, votes, paid_votes, score, share, review`, and `hours, base_pay, hourly` if the log has times and pay.
    offsets : pandas.DataFrame, optional
        What each offset would do: `offset, real_pay, guesser_pay, incentive_kept, unpaid`.
    total : Decimal, optional
    refusal : str, optional
        Why no score is paid, if none is.
    warnings : tuple of Caveat

    Examples
    --------
    >>> list(bc.rewards.compute(fit, rate="0.02").payouts)
    ['worker', 'amount', 'currency', 'votes', 'score', 'reason']
    """

    mechanism: str
    purse: Purse
    offset: float
    shares: pd.DataFrame
    payouts: pd.DataFrame | None
    offsets: pd.DataFrame | None
    refusal: str | None
    minimum_wage: float | None
    warnings: tuple[Caveat, ...]

    @cached_property
    def total(self) -> Any:
        return None if self.payouts is None else sum(self.payouts["amount"], money.decimal(0))

    @property
    def guesser_pay(self) -> float | None:
        """What guessing would have paid these workers before any offset, as a share of their pay."""
        return (
            None
            if self.offsets is None
            else float(self.offsets["guesser_pay"][0] / self.offsets["real_pay"][0])
        )

    def files(self) -> Files:
        return {"payouts.csv": self.payouts, "shares.csv": self.shares}

    def summary(self) -> dict[str, Any]:
        return {
            "mechanism": self.mechanism,
            "currency": self.purse.currency,
            "budget": None if self.purse.budget is None else money.decimal(self.purse.budget),
            "rate": self.purse.rate,
            "offset": self.offset,
            "total": self.total,
            "workers_paid": None if self.payouts is None else int((self.payouts["amount"] > 0).sum()),
            "unscored": self.shares["worker"][self.shares["score"].isna()].tolist(),
            "guesser_pay": self.guesser_pay,
            "refusal": self.refusal,
            "warnings": list(self.warnings),
        }


def compute(
    fit: AnyFit,
    budget: money.Amount | None = None,
    *,
    rate: money.Amount | None = None,
    mechanism: str = DEFAULT,
    floor: money.Amount = 0,
    cap: money.Amount | None = None,
    offset: float = 0.0,
    currency: str | None = None,
    minimum_wage: money.Amount | None = None,
    level: float | None = None,
    certainty: float | None = None,
) -> Rewards:
    """Score every worker and, given a `budget` to share or a perfect worker's `rate` a vote, pay her.

    Her claim is votes * max(0, score + offset).

    Parameters
    ----------
    fit : Fit, or its folder
    budget, rate : amount, optional
        One of the two, or neither for shares alone. Under the threshold mechanism the rate is the flat amount.
    mechanism : str
        One of `MECHANISMS`.
    floor, cap : amount
        The least and the most for each worker.
    offset : float
        Added to every score.
    currency : str, optional
        By default the log's, or else USD.
    minimum_wage : amount, optional
        Mark those who earn less an hour.
    level, certainty : float, optional
        For the threshold mechanism: the skill to exceed, and how sure that must be.

    Returns
    -------
    Rewards

    Examples
    --------
    >>> bc.rewards.compute(fit, budget="50.00").total
    Decimal('50.00')
    """
    fit = opened(fit)
    sharded = fit if isinstance(fit, ShardedFit) else None
    fit = sharded.outline if sharded else fit
    log = next(iter(fit.fits.values())).log if isinstance(fit, FormFit) else fit.log
    purse = Purse.of(budget, rate, floor, cap, currency or log.currency or "USD")
    wage = None if minimum_wage is None else float(money.amount(minimum_wage, "the minimum wage"))
    if not 0 <= offset <= 10:
        raise InputError(f"the offset must be between 0 and 10, not {offset}")
    if log.judge.all():
        raise InputError("every worker in this log is a judge, and judges are not paid")
    if isinstance(fit, FormFit):
        if mechanism == "threshold":
            raise InputError("the threshold mechanism takes one question at a time")
        terms: dict[str, Any] = {
            "mechanism": mechanism,
            "currency": currency,
            "minimum_wage": minimum_wage,
            "level": level,
            "certainty": certainty,
        }
        return combined(
            fit, {name: compute(each, **terms) for name, each in fit.fits.items()}, purse, offset, wage
        )
    if sharded:
        scored = scored_in_shards(sharded, mechanism, (wage, level, certainty) != (None, None, None))
    else:
        scored = _scored(fit, prepare(fit, mechanism, level, certainty))
    scorer, people = scored.scorer, ~log.judge
    with progress.bar("Working out rewards"):
        scores = np.where(people, np.round(scored.scores, 9) + 0.0, np.nan)
        refusal = scored.refusal
        invited = np.zeros(len(scores), bool)
        if mechanism == DEFAULT:
            scores, invited = _held_to_flags(fit, scores), np.asarray(fit.workers["flag"] == "invite")
        claims = claims_of(log, scorer, scores, offset) * (refusal is None) * people
        paid = purse.pay(
            claims[people], (((claims > 0) & ~fit.not_trying) | (invited & (refusal is None)))[people]
        )
        cents = (
            None if paid is None else np.bincount(np.flatnonzero(people), paid, len(people)).astype(np.int64)
        )
        weights = claims if cents is None else cents
        shares = fit.workers[["worker", "votes"]].assign(
            paid_votes=paid_votes(log, scorer).astype(int),
            score=scores,
            share=weights / (weights.sum() or 1),
            review=scored.unerring & (scores < 0.5),
            **_hourly(log, cents, purse, wage),
        )
        payouts = (
            None
            if cents is None
            else _payouts(fit, shares, cents, purse, scorer, refusal)[people].reset_index(drop=True)
        )
        offsets = None if refusal or scorer.flat else _offsets(log, scored.guesses(), scores, offset)
    shares = shares[people].reset_index(drop=True)
    warnings = *_warnings(log), *[NOT_LOOKED_FOR] * bool(sharded)
    return Rewards(mechanism, purse, offset, shares, payouts, offsets, refusal, wage, warnings)


def _scored(fit: Fitted, scorer: Scorer) -> Scored:
    log, rng = fit.log, np.random.default_rng(0)

    def guesses() -> Floats:
        return np.stack([scorer.score(by_frequency(log, rng)) for _ in range(repeats(log, 100_000, 20))])

    return Scored(scorer, scorer.score(log.label), refusal_of(fit), _unerring(fit), guesses)


def _warnings(log: VoteLog) -> Iterator[Caveat]:
    for note in log.notes:
        if note.endswith(f"{COUNTED_BEFORE}."):
            cure = f"pay with {option('top_up', True)} if you paid for them on this study"
            yield Caveat("rewarded-before", f"{note} They are rewarded here again, so {cure}.")
        if note.endswith(KEEPS_REJECTED):
            yield Caveat(
                "rejected-left-out", "Rejected work was left out, so it neither earns nor lowers a score."
            )


def _held_to_flags(fit: Fitted, scores: Floats) -> Floats:
    """Pay must not contradict workers.csv."""
    usual = scores[~fit.not_trying & ~np.isnan(scores)]
    return np.where(
        fit.not_trying, np.minimum(scores, FLAGGED * np.median(usual) if len(usual) else 0), scores
    )


def claims_of(log: VoteLog, scorer: Scorer, scores: Floats, offset: float) -> Floats:
    """What each worker has earned, in perfect votes. One with no score still gets the offset."""
    if scorer.flat:
        return np.asarray(np.maximum(np.nan_to_num(scores) + offset, 0))
    return np.asarray(
        np.maximum(paid_votes(log, scorer) * np.nan_to_num(scores) + log.worker_votes * offset, 0)
    )


def paid_votes(log: VoteLog, scorer: Scorer) -> Floats:
    usual = int(log.worker_votes[scorer.checked > 0].sum()) / max(int(scorer.checked.sum()), 1)
    return np.asarray(np.minimum(log.worker_votes, np.ceil(MAX_STRETCH * usual * scorer.checked)))


def _unerring(fit: Fitted) -> Bools:
    log = fit.log
    if not isinstance(fit, Fit):
        settled = fit.answers.settled(*fit.on_votes_scale)
        wrong = np.bincount(log.worker, fit.answers.score(log.label, settled[log.task]) < 0.5)
        alike = pd.Series(log.seen(log.label)).groupby(log.worker).nunique() == 1
        return np.asarray(alike & (wrong == 0) & (log.worker_votes >= 3))
    given = label_counts(log.worker, log.label, (len(log.workers), len(log.classes)))
    return unerring(given, wrong_votes(log, fit.probabilities))


def _hourly(log: VoteLog, cents: Ints | None, purse: Purse, wage: float | None) -> dict[str, Any]:
    """Base pay and reward over the time worked. Rejected work took time and got no base pay."""
    if not {"seconds", "pay"} <= set(log.details) or log.currency not in (None, purse.currency):
        if wage is not None:
            raise InputError(f"a minimum wage needs a log with work times and base pay in {purse.currency}")
        return {}
    details = log.details
    rejected = details["status"].astype("str").str.lower() == "rejected" if "status" in details else False
    base = np.bincount(log.worker, np.where(rejected, 0, details["pay"].fillna(0)), len(log.workers))
    hours = (
        details["seconds"].groupby(log.worker).mean().reindex(range(len(base))).to_numpy()
        * log.worker_votes
        / 3600
    )
    hourly = (base + (0 if cents is None else cents / 100)) / np.where(hours > 0, hours, np.nan)
    return {"hours": hours, "base_pay": base, "hourly": hourly} | (
        {} if wage is None else {"under_minimum": hourly < wage}
    )


def _payouts(
    fit: Fitted, shares: pd.DataFrame, cents: Ints, purse: Purse, scorer: Scorer, refusal: str | None
) -> pd.DataFrame:
    rows = shares.assign(
        cents=cents, checked=scorer.checked, matches=scorer.matches, facts=list(facts(fit.log, fit.workers))
    )
    table = shares.assign(
        amount=[money.decimal(amount) for amount in cents],
        currency=purse.currency,
        reason=[reason(row, scorer, purse, refusal) for row in rows.itertuples()],
    )
    return table[["worker", "amount", "currency", "votes", "score", "reason"]]


def _offsets(log: VoteLog, guesses: Floats, scores: Floats, chosen: float) -> pd.DataFrame | None:
    """Clipping at zero pays lucky guessers and narrows the gain from effort; an offset restores it, at a cost."""
    unclipped = vote_mean(log, scores) - vote_mean(log, guesses.mean(axis=0))
    if not unclipped > 0:
        return None
    rows = []
    for offset in sorted({*OFFSETS, chosen}):
        real = vote_mean(log, np.maximum(scores + offset, 0))
        guesser = vote_mean(log, np.maximum(guesses + offset, 0).mean(axis=0))
        rows.append((offset, real, guesser, (real - guesser) / unclipped, int((scores + offset <= 0).sum())))
    return pd.DataFrame(rows, columns=["offset", "real_pay", "guesser_pay", "incentive_kept", "unpaid"])

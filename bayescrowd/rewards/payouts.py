"""Who earns what."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import money, progress
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference import AnyFit, opened
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.rewards.amounts import Purse
from bayescrowd.rewards.mechanisms import DEFAULT, prepare
from bayescrowd.rewards.reasons import reasons
from bayescrowd.rewards.scores import Scored, claims_of
from bayescrowd.workers.verdicts import NOT_TRYING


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
        Mark those who earn less an hour. Without work times and base pay in the log, a warning says what to add.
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
    fit = opened(fit).by_votes
    log = next(iter(fit.questions.values())).whole.outline
    purse = Purse.of(budget, rate, floor, cap, currency or log.currency or "USD")
    wage = None if minimum_wage is None else float(money.amount(minimum_wage, "the minimum wage"))
    if not 0 <= offset <= 10:
        raise InputError(f"the offset must be between 0 and 10, not {offset}")
    if (fit.workers["kind"] == "judge").all():
        raise InputError("every worker in this log is a judge, and judges are not paid")
    with progress.bar("Working out rewards"):
        questions = {
            name: Scored(each, mechanism, prepare(each, mechanism, level, certainty))
            for name, each in fit.questions.items()
        }
        first, *others = questions.values()
        if others and first.scorer.flat:
            raise InputError(f"the {mechanism} mechanism takes one question at a time")
        refusal = first.refusal if all(each.refusal for each in questions.values()) else None
        table = _combined(questions, refusal)
        votes, paid, scores = (table[name].to_numpy() for name in ("votes", "paid_votes", "score"))
        claims = claims_of(votes, paid, scores, first.scorer.flat, offset) * (refusal is None)
        flags = fit.workers.set_index("worker")["flag"][table.index]
        cents = purse.pay(claims, _deserving(claims, flags, mechanism == DEFAULT and refusal is None))
        if log.currency not in (None, purse.currency):
            table = table.drop(columns="base_pay", errors="ignore")
        shares = _shares(table, claims, cents, wage)
        payouts = (
            None
            if cents is None
            else _payouts(shares, cents, purse, reasons(questions, table, cents, purse, refusal))
        )
        offsets = None if others else first.offsets(offset)
    warnings = (*dict.fromkeys(_warnings(questions)), *_on_wage(shares, wage, purse.currency))
    return Rewards(mechanism, purse, offset, shares, payouts, offsets, refusal, wage, warnings)


def _combined(questions: Mapping[str, Scored], refusal: str | None) -> pd.DataFrame:
    """A person's score is the mean over her answers, so guessing on one question costs her that question's share."""

    def by_question(column: str) -> pd.DataFrame:
        return pd.concat({name: each.table[column] for name, each in questions.items()}, axis=1)

    score = by_question("score")
    # A question that cannot tell effort from guessing is paid as her others are.
    untold = [name for name, each in questions.items() if each.refusal and not refusal]
    score[untold] = np.nan
    paid = by_question("paid_votes").where(score.notna())
    table = pd.DataFrame(
        {
            "votes": by_question("votes").sum(axis=1).astype(int),
            "paid_votes": (paid.sum(axis=1) + by_question("votes")[untold].sum(axis=1)).astype(int),
            "score": (score * paid.div(paid.sum(axis=1), axis=0)).sum(axis=1, min_count=1),
            "review": by_question("review").all(axis=1),
        }
    )
    for name in "hours", "base_pay":
        if all(name in each.table for each in questions.values()):
            table[name] = by_question(name).sum(axis=1, min_count=1)
    return table.join(score.add_suffix(".score")) if len(questions) > 1 else table


def _deserving(claims: Floats, flags: pd.Series, pays_invited: bool) -> Bools:
    """Those whom rounding may not leave with nothing."""
    return np.asarray(((claims > 0) & ~flags.isin(NOT_TRYING)) | ((flags == "invite") & pays_invited))


def _shares(table: pd.DataFrame, claims: Floats, cents: Ints | None, wage: float | None) -> pd.DataFrame:
    weights = claims if cents is None else cents
    shares = table[["votes", "paid_votes", "score"]].assign(
        share=weights / (weights.sum() or 1), review=table["review"]
    )
    shares = shares.join(table.filter(["hours", "base_pay"]))
    if {"hours", "base_pay"} <= set(table):
        earned = table["base_pay"] + (0 if cents is None else cents / 100)
        shares["hourly"] = earned / table["hours"].where(table["hours"] > 0)
        if wage is not None:
            shares["under_minimum"] = shares["hourly"] < wage
    return shares.join(table.filter(regex=r"\.score$")).rename_axis("worker").reset_index()


def _payouts(shares: pd.DataFrame, cents: Ints, purse: Purse, why: list[str]) -> pd.DataFrame:
    table = shares.assign(amount=[money.decimal(each) for each in cents], currency=purse.currency, reason=why)
    return table[["worker", "amount", "currency", "votes", "score", "reason"]]


def _on_wage(shares: pd.DataFrame, wage: float | None, currency: str) -> Iterator[Caveat]:
    if wage is None or "under_minimum" in shares:
        return
    needs = {
        "hours": "a `seconds` column with each vote's work time",
        "base_pay": f"a `pay` column with each vote's base pay in {currency}",
    }
    lacking = " and ".join(column for name, column in needs.items() if name not in shares)
    words = f"Nobody was checked against the minimum wage. For that, the log needs {lacking}."
    if "hours" in shares:
        words += f" At that wage, all the work comes to {shares['hours'].sum() * wage:,.2f} {currency}."
    yield Caveat("wage-not-checked", words)


def _warnings(questions: Mapping[str, Scored]) -> Iterator[Caveat]:
    for name, each in questions.items():
        log = each.fit.whole.outline
        if log.repeated_votes:
            yield Caveat(
                "rewarded-before",
                f"{counted(log.repeated_votes, 'vote')} also came in the earlier batch, and would be rewarded twice. "
                f"If you already paid for them on this study, pay with {option('top_up', True)}.",
            )
        if log.rejected_votes:
            yield Caveat(
                "rejected-left-out", "Rejected work was left out, so it neither earns nor lowers a score."
            )
        if each.refusal and not all(other.refusal for other in questions.values()):
            yield Caveat(
                "question-not-scored",
                f"Answers to {name!r} are paid at each worker's score on the other questions: {each.refusal}.",
            )

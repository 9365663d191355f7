"""The end of a batch: its analysis, its roster, and one table of what each worker is owed."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import inference, money, rewards
from bayescrowd.analysis import Analysis, analyze
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference import Fitted
from bayescrowd.live import arrivals
from bayescrowd.live.budget import NOTHING
from bayescrowd.live.terms import check_mechanism
from bayescrowd.live.work import Work
from bayescrowd.logs.batches.book import prior_in
from bayescrowd.logs.batches.events import Closed, Settled
from bayescrowd.logs.batches.history import REJECTED, History, Worker
from bayescrowd.logs.batches.log import Logger
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted
from bayescrowd.rewards.amounts import share_out
from bayescrowd.rewards.rosters import Roster

_BY_ANSWERS = "The votes cannot show who worked carefully, so the rewards go by the number of answers."
_COLUMNS = [
    "worker",
    "amount",
    "currency",
    "votes",
    "base_pay",
    "reward",
    "bonus",
    "paid_by_platform",
    "reason",
]


@dataclass(frozen=True, eq=False)
class Closing(Result):
    """A closed batch.

    Attributes
    ----------
    payouts : pandas.DataFrame
        `worker, amount, currency, votes, base_pay, reward, bonus, paid_by_platform, reason`, as `pay` takes it. The
        amount is the sum of the next three, and does not include what the platform pays.
    analysis : Analysis, or None if the votes are too few
    roster : Roster or None
    study : str or None
        The study on Prolific.
    working : int
        The workers who still hold a task or a session.

    Examples
    --------
    >>> bc.Batch.create("batch", "data/sample_tasks.csv", classes="a,b", prompt="Mood?").close().total
    Decimal('0.00')
    """

    payouts: pd.DataFrame
    analysis: Analysis | None
    roster: Roster | None
    study: str | None
    working: int

    @property
    def total(self) -> Decimal:
        return sum(self.payouts["amount"], money.decimal(0))

    def files(self) -> Files:
        parts = {
            name: each for part in (self.analysis, self.roster) if part for name, each in part.files().items()
        }
        return parts | {"payouts.csv": self.payouts}

    def summary(self) -> dict[str, Any]:
        found = self.analysis.summary() if self.analysis else {}
        return found | {
            "payouts": {"total": self.total, "workers": len(self.payouts), "still_working": self.working}
        }


def close(work: Work, logger: Logger, pool: money.Amount | None, mechanism: str | None) -> Closing:
    book = work.book
    terms = book.job.terms
    study = book.catch_up().study_id
    arrivals.take_news(work, *arrivals.news_of(study))
    with book.deciding() as history:
        # Closing cannot be undone, so a slip in its options must show first.
        amount = _pool(work, pool)
        mechanism = mechanism or terms.mechanism
        check_mechanism(mechanism, book.job.question, has_gold=bool(work.router.known or history.checks))
        if not history.closed:
            book.append(Closed(time.time()))
        log = logger.finished_log()
        offered = [each.given.id for each in history.leases.values() if each.given.offer and each.answer]
    fit = None
    with suppress(InputError):
        fit = inference.fit(log, prior=prior_in(book.folder)) if len(log.task) else None
    paying = {"mechanism": mechanism, "currency": terms.currency}
    shared = _rewards(fit, history, amount, paying) if history.rewards is None else history.rewards
    earned = _earned(fit, work, [each for each in offered if each not in history.earned])
    book.append(Settled(time.time(), shared, earned))
    analysis = fit and analyze(fit, error_cost=terms.error_cost, paying={"currency": terms.currency})
    assert analysis is None or isinstance(analysis, Analysis)
    people = [worker for worker in history.workers.values() if worker.answers or worker.finished]
    payouts = pd.DataFrame([_payout(work, worker) for worker in people], columns=_COLUMNS)
    working = {lease.given.worker for lease in history.live.values()}
    working |= {
        worker.name for worker in history.arrivals if not (worker.finished or history.has_left(worker))
    }
    roster = rewards.roster(fit) if fit and not fit.whole.judge.all() else None
    return Closing(payouts.sort_values("worker", ignore_index=True), analysis, roster, study, len(working))


def _pool(work: Work, given: money.Amount | None) -> Decimal:
    """The workers' pages named the batch's own sum, so that one stands."""
    budget = work.budget
    if given is None or (amount := money.decimal(money.cents(given, "the rewards"))) == budget.rewards:
        return budget.rewards
    if budget.terms.rewards or budget.history.rewards is not None:
        raise InputError(
            f"this batch's rewards are fixed at {budget.rewards}, so leave out {option('rewards')}"
        )
    if not budget.affords(0, amount):
        raise InputError(
            f"rewards of {amount} would pass the budget: raise it on the dashboard, or give less"
        )
    return amount


def _rewards(
    fit: Fitted | None, history: History, pool: Decimal, paying: Mapping[str, Any]
) -> dict[str, tuple[Decimal, str]]:
    """Among those who worked here, and not those whose votes came from elsewhere."""
    answers = {name: worker.answers for name, worker in history.workers.items() if worker.answers}
    if not pool or not answers:
        return {}
    table = rewards.compute(fit, pool, **paying).payouts if fit else None
    scored = {} if table is None else table.set_index("worker").to_dict("index")
    claims = np.array([float(scored[name]["amount"]) if name in scored else 0 for name in answers])
    reasons = [scored[name]["reason"] if name in scored else "" for name in answers]
    # The sum was promised, so it is paid even where the votes cannot show who was careful.
    if not claims.any():
        claims = np.array([*answers.values()], float)
        reasons = [_BY_ANSWERS] * len(answers)
    unit = money.unit(paying["currency"])
    cents = unit * share_out(claims, claims > 0, int(100 * pool) // unit, 0, None)
    return {name: (money.decimal(own), why) for name, own, why in zip(answers, cents, reasons, strict=True)}


def _earned(fit: Fitted | None, work: Work, offered: list[str]) -> dict[str, bool]:
    """An answer earns its bonus if it matches the final result. Without a result, nothing says that it does not."""
    if fit is None or not offered:
        return dict.fromkeys(offered, True)
    votes = fit.by_votes
    log = votes.log
    matches = votes.answers.credit(votes.settled[log.task], votes.answers.features[log.label]) > 0
    # A tie leaves each of its answers as good as the other.
    matches |= (votes.labels["flag"] == "tie").to_numpy()[log.task]
    by_vote = dict(
        zip(zip(log.tasks[log.task], log.workers[log.worker], strict=True), matches.tolist(), strict=True)
    )
    given = {each: work.lease(each).given for each in offered}
    return {each: by_vote[str(work.shown.name(own.task)), own.worker] for each, own in given.items()}


def _payout(work: Work, worker: Worker) -> tuple[Any, ...]:
    budget = work.budget
    history = work.book.history
    by_platform = worker.submission is not None and not history.has_left(worker)
    base = NOTHING if by_platform or worker.status == REJECTED else budget.base_pay(worker)
    paid = [lease.given.id for lease in worker.leases if lease.answer and lease.answer.paid]
    won = sum(history.earned.get(each, False) for each in paid)
    reward, why = (history.rewards or {}).get(worker.name, (NOTHING, ""))
    reasons = [f"You gave {counted(worker.answers, 'answer')}."]
    reasons += [f"You earned {won:,} of the {worker.offers:,} bonuses on offer."] * bool(worker.offers)
    parts = [
        money.decimal(int(100 * each))
        for each in (base, reward, won * budget.bonus, budget.reward * by_platform)
    ]
    return (
        worker.name,
        sum(parts[:3]),
        budget.terms.currency,
        worker.answers,
        *parts,
        " ".join([*reasons, why]).strip(),
    )

"""One run: check, record, then send or export."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from bayescrowd import money, progress
from bayescrowd.files.records import DRAFTS
from bayescrowd.files.storage import write_file
from bayescrowd.files.tables import Table
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.payments.ledger import Ledger, opened
from bayescrowd.payments.matching import reconcile
from bayescrowd.payments.payouts import Payee, read_payouts
from bayescrowd.payments.plan import Acknowledgement, PaymentPlan, identified, round_of
from bayescrowd.payments.statement import Statement, study_id
from bayescrowd.platforms import prolific
from bayescrowd.platforms.prolific import Order, Prolific

type Batch = tuple[Sequence[Payee], Order]

_UNCONFIRMED = Caveat(
    "amounts-unconfirmed",
    "Prolific confirmed only the total with fees, and not the sum of the bonuses: check that sum on Prolific.",
)


@dataclass(frozen=True)
class PayRun:
    """What one call of `pay` did.

    Attributes
    ----------
    plan : PaymentPlan
        What it set out to pay.
    cost : int or None
        The plan's total in cents with fees and VAT, if Prolific was asked for them.
    statement : Statement
        The study's ledger after the run.
    warnings : tuple of Caveat
        The checks that could not be made.

    Examples
    --------
    >>> run = bc.payments.pay(bc.bonuses.owed("data/sample_sequences.csv", 0.05), "example")
    >>> run.cost, [warning.code for warning in run.warnings]
    (None, ['study-unchecked'])
    """

    plan: PaymentPlan
    cost: int | None
    statement: Statement
    warnings: tuple[Caveat, ...]


def pay(
    payouts: Table,
    study: str,
    *,
    send: bool = False,
    export: str | Path | None = None,
    max_total: money.Amount | None = None,
    ids: Table | None = None,
    currency: str | None = None,
    top_up: bool = False,
    round: str | None = None,
    again: bool = False,
    acknowledge: Acknowledgement | None = None,
    ledger: str | Path | None = None,
    show: Callable[[PaymentPlan], None] = lambda plan: None,
) -> PayRun:
    """Work out what is still owed on a study, and send it or export it.

    With neither `send` nor `export`, nothing is sent. It is always safe to make the same call again. The token
    is read from PROLIFIC_TOKEN.

    Parameters
    ----------
    payouts
        A file or a frame with the columns `worker`, `amount` and `currency`.
    study
        The study's id on Prolific.
    send
        Pay.
    export
        A new file for Prolific's bulk CSV, to pay by hand. The ledger takes its amounts as paid.
    max_total
        Refuse if the round would cost more than this in all, with fees and VAT.
    ids
        A table of `worker` and `participant`, if the workers are not Prolific ids.
    currency
        For a table that does not show its currency.
    top_up
        The payouts have changed: pay the differences upward.
    round
        The name of a further round, which is paid in full on top of earlier ones.
    again
        Pay a new round although its payouts, or nearly its name, are those of an earlier one.
    acknowledge
        Whether bonuses that the ledger does not know are "unrelated" to these payouts, or "counted" towards
        them.
    ledger
        The ledger's file; by default `default_ledger()`.
    show
        Is given the plan before any money moves.

    Returns
    -------
    PayRun

    Examples
    --------
    >>> payouts = bc.bonuses.owed("data/sample_sequences.csv", 0.05)
    >>> run = bc.payments.pay(payouts, "example", export="bulk.csv", ledger="ledger.sqlite")
    >>> len(run.plan.owed) == len(payouts)
    True
    >>> bc.payments.pay(payouts, "example", ledger="ledger.sqlite").plan.owed
    []
    """
    if send and export:
        raise InputError(
            f"give {option('send', True)} or {option('export')}, not both, or everyone would be paid twice"
        )
    if acknowledge not in (None, "unrelated", "counted"):
        raise InputError(f"acknowledge must be 'unrelated' or 'counted', not {acknowledge!r}")
    limit = None if max_total is None else money.cents(max_total, option("max_total"))
    study = study_id(study)
    wanted = read_payouts(payouts, ids, currency)
    acting = bool(send or export)
    needs_fees = send or (acting and limit is not None)
    with prolific.connected() as client:
        if needs_fees and not client:
            raise InputError(
                f"{option('send', True) if send else option('max_total')} needs your API token in PROLIFIC_TOKEN"
            )
        with opened(ledger, create=acting) as book:
            seen = client.study(study) if client else None
            unexplained = tuple(reconcile(book, study, seen)) if seen else ()
            account = book.account(study)
            wanted = identified(wanted, account, seen)
            others = tuple(
                book.account(name) for name in book.studies() if not seen and name != study.lower()
            )
            name = round_of(wanted, account, round)
            plan = PaymentPlan(account, name, wanted, seen, unexplained, acknowledge, top_up, again, others)
            show(plan)
            plan.check()
            plan.check_cost(plan.total, limit, "before fees and VAT")
            batches = _set_up(client, plan) if client and needs_fees else []
            cost = sum(order.total for _, order in batches) if batches else None
            plan.check_cost(cost or 0, limit, "with fees and VAT")
            if export:
                _export(book, plan, Path(export), cost)
            elif client and send:
                _send(client, book, plan, batches)
            unconfirmed = () if all(order.confirmed for _, order in batches) else (_UNCONFIRMED,)
            return PayRun(
                plan, cost, Statement(book.path, (book.account(study),)), plan.warnings + unconfirmed
            )


def _set_up(client: Prolific, plan: PaymentPlan) -> list[Batch]:
    """Every batch is set up before the first is paid, so that the whole cost is known in time."""
    groups = batched(plan.owed, prolific.MAX_PAYEES)
    return [(group, client.set_up(plan.account.study, _amounts(group))) for group in groups]


def _amounts(payees: Sequence[Payee]) -> dict[str, int]:
    return {payee.participant: payee.cents for payee in payees}


def _record(book: Ledger, plan: PaymentPlan) -> None:
    """The round's dues, and all that is settled without a payment."""
    study = plan.account.study
    payees = plan.payouts.payees
    known = {payment.participant for payment in plan.account.payments if payment.round == plan.round}
    book.learn(study, {payee.participant.lower(): payee.participant for payee in payees})
    book.owe(study, plan.round, plan.payouts)
    book.enter(
        study, plan.round, [due for due in payees if not due.cents and due.participant not in known], "zero"
    )
    if plan.acknowledged:
        counted = {payee.participant for payee in plan.counted}
        unrelated = [Payee(name, name, cents) for name, cents in plan.unexplained if name not in counted]
        book.enter(study, plan.round, plan.counted, "paid", note="found on the study, and counted")
        book.enter(study, "", unrelated, "unrelated", note="found on the study")


def _export(book: Ledger, plan: PaymentPlan, file: Path, cost: int | None) -> None:
    """The ledger is written first: a file that it did not know of could be paid on top of a later run."""
    if plan.owed and file.exists():
        raise InputError(
            f"{file} exists, and may hold bonuses that are still to be paid: export to a new file"
        )
    with book.transaction():
        _record(book, plan)
        numbers = book.enter(
            plan.account.study, plan.round, plan.owed, "exported", total=cost, reference=str(file.absolute())
        )
    try:
        if plan.owed:
            write_file(file, prolific.bulk_csv(_amounts(plan.owed)))
    except (OSError, InputError):
        # A write that is left half done will be finished, and its file could then be paid.
        if not (file.is_file() or (file.parent / DRAFTS).exists()):
            with book.transaction():
                book.strike(numbers)
        raise


def _send(client: Prolific, book: Ledger, plan: PaymentPlan, batches: list[Batch]) -> None:
    study = plan.account.study
    with book.transaction():
        _record(book, plan)
    if not batches:
        return
    clear: list[bool] = []
    with progress.bar("Paying", len(batches)) as advance:
        for batch in batches:
            try:
                if clear and not clear[-1]:
                    # If Prolific is down, stop here, with the remaining payees unsent and not unknown.
                    client.currency(study)
                clear.append(_pay_once(client, book, plan, batch))
            except InputError as error:
                left = sum(len(payees) for payees, _ in batches[len(clear) :])
                raise InputError(
                    f"{error}. {left:,} of {len(plan.owed):,} payments were not sent: run the same command "
                    "again to send those, and see `bayescrowd pay status` for the others"
                ) from None
            advance()
    if not all(clear):
        with suppress(InputError):
            reconcile(book, study, client.study(study))


def _pay_once(client: Prolific, book: Ledger, plan: PaymentPlan, batch: Batch) -> bool:
    """Whether the outcome is known. Should the process die in here, the ledger already says unknown."""
    payees, order = batch
    for attempt in range(prolific.TRIES):
        with book.transaction():
            numbers = book.enter(
                plan.account.study,
                plan.round,
                payees,
                "unknown",
                total=order.total,
                reference=order.reference,
                note="the run ended before a reply was recorded",
            )
        reply = client.pay(order)
        with book.transaction():
            if reply.outcome in ("sent", "unknown"):
                book.mark(numbers, "sent" if reply.outcome == "sent" else "unknown", reply.cause)
                return reply.outcome == "sent"
            book.strike(numbers)
        if reply.outcome == "refused":
            break
        prolific.back_off(attempt, reply.retry_after)
    raise InputError(reply.cause)

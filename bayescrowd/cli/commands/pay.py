"""`bayescrowd pay`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from bayescrowd import money
from bayescrowd.cli.columns import print_columns
from bayescrowd.cli.options import TABLE, Flag

if TYPE_CHECKING:
    from bayescrowd.payments import PaymentPlan, Statement

app = App(name="pay")

Study = Annotated[str, Parameter(help="The study's id on Prolific.")]
LedgerFile = Annotated[
    Path | None, Parameter(help="The file that records every payment; by default one in your user folder.")
]

SOME_UNKNOWN = 3

_MEANINGS = {
    "paid": "has arrived",
    "sent": "accepted by Prolific, which pays within minutes",
    "unknown": "may or may not have been made, and will not be sent again",
    "exported": "yours to pay by hand, and will not be sent",
    "unsent": "the next run with --send pays it",
    "zero": "nothing to pay",
    "not-paid": "you said that it was not made, so it may be sent again",
    "unrelated": "paid apart from these payouts",
}


@Parameter(name="*")
@dataclass(frozen=True)
class PayOptions:
    send: Flag = False
    """Pay. Without this, the payments are only shown."""
    export: Path | None = None
    """Write Prolific's bulk CSV, to pay by hand. These payments are then never sent from here."""
    max_total: str | None = None
    """Refuse if the round would cost more than this in all, with fees and VAT."""
    ids: Path | None = None
    """A table of worker and participant, if the workers are not Prolific ids."""
    currency: str | None = None
    """The currency, such as GBP, if the table does not show it."""
    top_up: Flag = False
    """If amounts have risen since you paid, pay each worker the difference. Nothing is taken back."""
    round: str | None = None
    """The name of a further round, which is paid in full on top of earlier ones."""
    again: Flag = False
    """Pay a new round even though it looks like one that was paid already."""
    acknowledge: Literal["unrelated", "counted"] | None = None
    """For bonuses that were paid in some other way: 'counted' subtracts them, and 'unrelated' pays in full."""
    ledger: LedgerFile = None


PAY_OPTIONS = PayOptions()
Payouts = Annotated[Path, Parameter(help="A table with the columns worker, amount and currency.")]


@app.default
def pay(payouts: Payouts, /, *, study: Study, how: PayOptions = PAY_OPTIONS) -> int:
    """Pay a payouts file through Prolific, exactly once. The token is read from PROLIFIC_TOKEN."""
    from bayescrowd import payments

    outcome = payments.pay(payouts, study, show=_show_plan, **vars(how))
    plan = outcome.plan
    if outcome.cost is not None:
        print(f"With fees and VAT: {plan.sum(outcome.cost)}.")
    for warning in outcome.warnings[len(plan.warnings) :]:
        print(warning)
    _show_statement(outcome.statement)
    if not plan.owed:
        print(f"\nThere is nothing to {'export, so no file was written' if how.export else 'send'}.")
    elif how.export:
        print(
            f"\nWrote {how.export}. Give it to Prolific once, and then delete it. Its amounts now count as paid.\n"
            "If you will use neither this nor any earlier export for this study, undo them all with:\n"
            f"  bayescrowd pay resolve not-paid --every exported --study {study}"
        )
    elif not how.send:
        print("\nNothing was sent. Add --send to pay.")
    return SOME_UNKNOWN if how.send and len(outcome.statement.unknown) else 0


@app.command
def status(
    *, study: str | None = None, out: Annotated[Path | None, TABLE] = None, ledger: LedgerFile = None
) -> None:
    """Show every payment so far. With PROLIFIC_TOKEN set, Prolific is first asked which have arrived.

    Parameters
    ----------
    study
        Show only this study, with every one of its payments.
    out
        Write every payment to this CSV file.
    """
    from bayescrowd import payments
    from bayescrowd.files.storage import write_file

    statement = payments.status(study, ledger=ledger)
    if statement.table.empty:
        print(f"The ledger {statement.ledger} has no payments{f' on study {study}' if study else ''}.")
    elif study:
        columns = ["worker", "participant", "round", "amount", "state", "time"]
        print_columns(columns, statement.table[columns].itertuples(index=False))
    _show_statement(statement)
    if out:
        write_file(out, statement.table)


@app.command
def resolve(
    verdict: Literal["paid", "not-paid"],
    /,
    *workers: str,
    study: Study,
    every: Literal["unknown", "exported", "sent"] | None = None,
    wait: bool = True,
    ledger: LedgerFile = None,
) -> None:
    """Record whether a payment was made, after you have looked it up on Prolific yourself.

    Parameters
    ----------
    verdict
        Whether it was made. A payment marked not-paid is sent by the next `pay --send`.
    workers
        The workers whose latest unconfirmed payment to mark.
    every
        In place of workers, all the payments in this state.
    wait
        Refuse to give up on a payment that may still be on its way.
    """
    from bayescrowd import payments

    marked = payments.resolve(study, workers, paid=verdict == "paid", every=every, wait=wait, ledger=ledger)
    print(
        f"Marked {verdict}: {len(marked):,}." if marked else "The study shows that all of these have arrived."
    )


def _show_plan(plan: "PaymentPlan") -> None:
    now = {payee.participant: payee.cents for payee in plan.owed}
    rows = []
    for due in plan.payouts.payees:
        amounts = due.cents, plan.covered[due.participant], now.get(due.participant, 0)
        rows.append([due.worker, due.participant, *map(money.decimal, amounts)])
    print_columns(["worker", "participant", "due", "earlier", "now"], rows)
    print(
        f"\nTo pay now: {plan.sum(plan.total)} to {len(now):,} of {len(rows):,} workers, before fees and VAT."
    )
    if plan.round_total != plan.total:
        print(
            f"{'New total' if plan.changed else 'Total'} with earlier payments: {plan.sum(plan.round_total)}."
        )
    if waiting := len(plan.short) - len(plan.owed):
        print(f"Workers whose payment waits until an unknown one is settled: {waiting:,}.")
    if plan.repeated and plan.again:
        print(f"To be paid again, although {plan.repeated}.")
    if plan.unexplained:
        print("\nBonuses on the study that the ledger does not know:")
        print_columns(
            ["participant", "amount"], ((name, money.decimal(cents)) for name, cents in plan.unexplained)
        )
    for warning in plan.warnings:
        print(warning)
    print(end="", flush=True)


def _show_statement(statement: "Statement") -> None:
    from bayescrowd.payments.plan import round_name

    for (study, round, currency), rows in statement.table.groupby(["study", "round", "currency"], sort=False):
        print(f"\nStudy {study}, {round_name(round)}" if round else f"\nStudy {study}")
        totals = [
            (state, len(part), sum(part["amount"]), _MEANINGS[state]) for state, part in rows.groupby("state")
        ]
        print_columns(["state", "payments", currency, ""], totals)
    if len(statement.unknown):
        print("\nUnknown:")
        columns = ["worker", "amount", "study", "time", "reference", "note"]
        print_columns(columns, statement.unknown[columns].itertuples(index=False))
        print(
            "Run `bayescrowd pay status` later to see whether these have arrived. If one never does, use `pay resolve`."
        )
    if len(statement.table):
        print("", *statement.warnings, f"Ledger: {statement.ledger}", sep="\n")

"""The report on a closed batch."""

from dataclasses import replace

from bayescrowd import money
from bayescrowd.analysis import Missing
from bayescrowd.live.closing import Closing
from bayescrowd.messages.words import counted
from bayescrowd.report import analysis, workers
from bayescrowd.report.page import Figure, Section, table

_PARTS = {"base_pay": "Base pay", "reward": "Reward", "bonus": "Bonus", "amount": "Amount"}
_ROSTER = "For your next batch, `invite.txt` has the workers to invite again, and `block.txt` those to block."


def sections(closing: Closing) -> list[Section]:
    if not closing.analysis:
        return [_payouts(closing)]
    # The payouts take the place of the rewards, and a batch has planned its own bonuses.
    own = Missing("")
    found = analysis.sections(replace(closing.analysis, rewards=own, states=own, plan=own))
    return [
        _payouts(closing),
        *(
            replace(part, steps=[_ROSTER]) if part.title == workers.TITLE and part.steps else part
            for part in found
        ),
    ]


def _payouts(closing: Closing) -> Section:
    payouts = closing.payouts
    owed = payouts[payouts["amount"] > 0]
    figure = Figure("Nothing", "is owed to workers")
    steps = []
    if len(owed):
        total = money.written(closing.total, owed["currency"].iloc[0])
        figure = Figure(total, f"is owed to {counted(len(owed), 'worker')}")
        how = f" Start with `bayescrowd pay payouts.csv --study {closing.study}`." * bool(closing.study)
        first = "After closing again, pay" if closing.working else "Pay"
        steps.append(f"{first} the amounts in `payouts.csv`.{how}")
    if finished := int((payouts["paid_by_platform"] > 0).sum()):
        steps.append(
            f"Approve the sessions of {counted(finished, 'worker')} on Prolific, which then pays for them."
        )
    held = (
        f"Work is still held by {counted(closing.working, 'worker')}. Before you pay, wait until it is finished or "
        "has timed out, and run `close` again."
    )
    columns = {"worker": ("Worker", ""), "votes": ("Answers", ",")}
    columns |= {name: (heading, ".2f") for name, heading in _PARTS.items()}
    largest = table("The largest payouts", owed.sort_values("amount", ascending=False), columns, most=10)
    return Section(
        "Payouts",
        f"{figure.value} {figure.label}.",
        [largest] * bool(len(owed)),
        [figure],
        steps,
        [held] * bool(closing.working),
    )

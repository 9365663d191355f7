"""The report on a closed batch."""

from bayescrowd import money
from bayescrowd.live.closing import Closing
from bayescrowd.messages.words import counted
from bayescrowd.report import analysis
from bayescrowd.report.page import Section, table

# The payouts take the place of the first, and a batch has planned the others for itself.
_LEFT_OUT = "Rewards", "Bonuses"


def sections(closing: Closing) -> list[Section]:
    found = analysis.sections(closing.analysis) if closing.analysis else []
    return [_payouts(closing), *(part for part in found if part.title not in _LEFT_OUT)]


def _payouts(closing: Closing) -> Section:
    payouts = closing.payouts
    owed = payouts[payouts["amount"] > 0]
    words = "You owe nothing."
    if len(owed):
        total = money.written(closing.total, owed["currency"].iloc[0])
        words = f"You owe {total} to {counted(len(owed), 'worker')}, as `payouts.csv` lists."
        words += f" To pay, run `bayescrowd pay payouts.csv --study {closing.study}` in its folder." * bool(
            closing.study
        )
    if finished := int((payouts["paid_by_platform"] > 0).sum()):
        words += f" Prolific pays the sessions of {counted(finished, 'worker')} when you approve them there."
    if closing.working:
        words += (
            f" Work is still held by {counted(closing.working, 'worker')}. Run `close` again when that has ended, "
            "before you pay."
        )
    columns = {"worker": ("Worker", ""), "votes": ("Answers", ",")}
    columns |= {
        name: (name.replace("_", " ").capitalize(), ".2f")
        for name in ("base_pay", "reward", "bonus", "amount")
    }
    largest = table("The largest payouts", owed.sort_values("amount", ascending=False), columns, most=10)
    return Section("Payouts", words, [largest] * bool(len(owed)))

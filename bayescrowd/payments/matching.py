"""Which of the bonuses on a study are which of the ledger's payments.

Prolific shows only a bonus's participant and amount, so bonuses are counted for each such pair. That a bonus
does not show proves nothing, since it may be on its way: nothing here ever marks a payment as not made.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from bayescrowd.payments.ledger import Ledger, Payment
from bayescrowd.platforms.prolific import Study

type Bonus = tuple[str, int]


def reconcile(ledger: Ledger, study: str, seen: Study) -> list[Bonus]:
    """Mark the payments that have arrived, and give the bonuses that the ledger cannot explain."""
    with ledger.transaction():
        ledger.learn(study, seen.names)
        arrived, unexplained = match(ledger.account(study).payments, seen.bonuses)
        ledger.mark([payment.number for payment in arrived], "paid", "shown on the study")
    return unexplained


def match(payments: Sequence[Payment], shown: Counter[Bonus]) -> tuple[list[Payment], list[Bonus]]:
    alike = defaultdict(list)
    for payment in payments:
        alike[payment.participant, payment.cents].append(payment)
    arrived = []
    unexplained = []
    for bonus, count in shown.items():
        arrived += _arrived(alike[bonus], count)
        unexplained += [bonus] * (count - len(alike[bonus]))
    return arrived, unexplained


def _arrived(payments: list[Payment], shown: int) -> list[Payment]:
    """Surer payments claim the bonuses first, so that an earlier one that comes late settles no unknown one."""

    def those(*states: str) -> list[Payment]:
        return [payment for payment in payments if payment.state in states]

    sent = those("sent")
    doubtful = those("unknown", "exported")
    spare = shown - len(those("paid", "unrelated"))
    if spare < len(sent) + len(doubtful):
        return sent[: max(spare, 0)]
    # One that was given up for lost may arrive after all.
    return (sent + doubtful + those("not-paid")[::-1])[:spare]

"""What a run would pay, given the payouts, the ledger and the study. Nothing here has any effect."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from bayescrowd import money
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.payments.ledger import Account
from bayescrowd.payments.matching import Bonus
from bayescrowd.payments.payouts import Payee, Payouts, refuse_repeats
from bayescrowd.platforms.prolific import CURRENCIES, Study

type Acknowledgement = Literal["unrelated", "counted"]


@dataclass(frozen=True)
class PaymentPlan:
    """What a run would pay, given the payouts, the ledger and the study. Amounts are in cents.

    Attributes
    ----------
    account
        All that the ledger holds about the study.
    round : str
        The round's name, or "" for the unnamed one.
    payouts
        The currency, and each payee's `worker`, `participant` and `cents`.
    study
        What Prolific shows, or None if there was no token to ask with.
    unexplained : tuple of (str, int)
        The participant and cents of each bonus on the study that the ledger does not know.
    acknowledged, top_up, again
        As given to `pay`.
    other_studies
        The ledger's other accounts, which are compared when the study could not be read.

    Examples
    --------
    >>> payouts = bc.bonuses.owed("data/sample_sequences.csv", 0.05)
    >>> plan = bc.payments.pay(payouts, "example").plan
    >>> plan.total == 100 * payouts["amount"].sum(), plan.sum(1250)
    (True, '12.50 USD')
    """

    account: Account
    round: str
    payouts: Payouts
    study: Study | None
    unexplained: tuple[Bonus, ...]
    acknowledged: Acknowledgement | None
    top_up: bool
    again: bool
    other_studies: tuple[Account, ...]

    @cached_property
    def counted(self) -> list[Payee]:
        """Those of the unexplained that count towards these payouts."""
        workers = {payee.participant: payee.worker for payee in self.payouts.payees}
        unexplained = self.unexplained if self.acknowledged == "counted" else ()
        return [Payee(workers[name], name, cents) for name, cents in unexplained if name in workers]

    @cached_property
    def covered(self) -> Mapping[str, int]:
        """What each participant has had in this round, or may have."""
        cents = self.account.covered(self.round)
        for payee in self.counted:
            cents[payee.participant] += payee.cents
        return cents

    @cached_property
    def short(self) -> list[Payee]:
        """What each payee still lacks."""
        return lacking(self.payouts.payees, self.covered)

    @cached_property
    def owed(self) -> list[Payee]:
        """What to pay now. Whoever has an unknown payment waits, or a new bonus could be taken for it."""
        waiting = {payment.participant for payment in self.account.payments if payment.state == "unknown"}
        return [payee for payee in self.short if payee.participant not in waiting]

    @property
    def total(self) -> int:
        """To pay now, before fees and VAT."""
        return sum(payee.cents for payee in self.owed)

    @property
    def round_total(self) -> int:
        """The round's bonuses once every payee has had her due. Nothing is ever taken back."""
        return sum(self.covered.values()) + sum(payee.cents for payee in self.short)

    @property
    def spent(self) -> int:
        """What the round has cost already, with the fees and VAT that are known."""
        made = sum(payment.cost for payment in self.account.made(self.round))
        return made + sum(payee.cents for payee in self.counted)

    @cached_property
    def repeated(self) -> str:
        """Where these payouts seem to have been paid before, if this run would begin a round with them."""
        if self.round in self.account.begun() or not self.owed:
            return ""
        # With a token, a mistyped study is caught by its participants.
        for account in (self.account, *(() if self.study else self.other_studies)):
            for name in sorted(account.begun()):
                where = f"{round_name(name)} of study {account.study}"
                if _overlaps(self.payouts, account, name):
                    return f"these payouts were sent or exported before, in {where}"
                if account is self.account and re.sub(r"[\W_]", "", name) == re.sub(r"[\W_]", "", self.round):
                    return f"{round_name(self.round)} looks like {where}"
        return ""

    @property
    def warnings(self) -> tuple[Caveat, ...]:
        """What could not be checked, or was left out."""
        if not self.study:
            unchecked = "the study's currency, participants and earlier bonuses were not checked"
            return (Caveat("study-unchecked", f"Without PROLIFIC_TOKEN, {unchecked}."),)
        found = list(study_warnings(self.study))
        if not self.study.currency:
            message = f"Prolific did not name the study's currency: check yourself that it is {self.payouts.currency}."
            found.append(Caveat("currency-unchecked", message))
        return tuple(found)

    @property
    def changed(self) -> bool:
        """Whether the round was begun with other payouts."""
        begun = self.round in self.account.begun()
        return begun and self.round not in _rounds_like(self.payouts, self.account)

    def sum(self, cents: int) -> str:
        """Cents as text, with the currency."""
        return f"{money.decimal(cents):,} {self.payouts.currency}"

    def check(self) -> None:
        """Refuse whatever might pay someone a second time by accident."""
        others = sorted(self.account.begun() - {self.round})
        if others and self.top_up and self.round not in self.account.begun():
            raise InputError(f"there is no round {self.round!r} to top up, only {listed(others)}")
        as_named = {each.worker for each in self.account.made(self.round) if each.participant == each.worker}
        renamed = [
            due.worker for due in self.owed if due.participant != due.worker and due.worker in as_named
        ]
        if renamed:
            raise InputError(
                f"this round already holds payments to {listed(renamed, 3)} under those names, and they now have "
                "other participant ids. If those payments were never made, say so with `pay resolve` first"
            )
        if self.changed and not self.top_up:
            raise InputError(
                f"these payouts differ from those already paid on this study. {option('top_up', True)} pays "
                f"each worker any increase, which brings the total to {self.sum(self.round_total)}; "
                f"{option('round')} with a new name pays them in full as a further round"
            )
        if self.repeated and not self.again:
            raise InputError(
                f"{self.repeated}. If that is a slip, correct the name; to pay in full once more, add "
                f"{option('again', True)}"
            )
        in_full = f"to pay in full, add {option('acknowledge', 'unrelated')}"
        unread = [due.worker for due in self.owed if self.study and due.participant in self.study.unread]
        if unread and self.acknowledged != "unrelated":
            raise InputError(
                f"Prolific did not list the earlier bonuses of {listed(unread, 3)}. Look them up yourself; {in_full}"
            )
        if self.unexplained and self.owed and not self.acknowledged:
            raise InputError(
                f"the study shows {self.sum(sum(cents for _, cents in self.unexplained))} in bonuses that this "
                f"ledger does not know, to {listed(dict(self.unexplained), 3)}. If they were these payouts, add "
                f"{option('acknowledge', 'counted')}; {in_full}"
            )

    def check_cost(self, cost: int, limit: int | None, words: str) -> None:
        """The limit is on the whole round, so that it holds however many runs that takes."""
        if limit is not None and self.owed and self.spent + cost > limit:
            earlier = f", of which {self.sum(self.spent)} is spent already," if self.spent else ""
            raise InputError(
                f"the total of {self.sum(self.spent + cost)} {words}{earlier} is above "
                f"{option('max_total', str(money.decimal(limit)))}; nothing was paid"
            )


def identified(payouts: Payouts, account: Account, study: Study | None) -> Payouts:
    """The payouts with each payee under her participant id, checked against the study if that was read."""
    recorded = account.currency if account.begun() else None
    for currency, whose in (study and study.currency, "the study pays"), (recorded, "its ledger is"):
        if currency and currency != payouts.currency:
            raise InputError(f"the payouts are in {payouts.currency}, but {whose} in {currency}")
    if study and not study.currency and payouts.currency not in CURRENCIES:
        raise InputError(
            f"the payouts are in {payouts.currency}, but Prolific pays in {' or '.join(CURRENCIES)}"
        )
    if study:
        absent = [
            due.participant
            for due in payouts.payees
            if due.cents and due.participant.lower() not in study.names
        ]
        if absent:
            raise InputError(
                f"{listed(absent, 5)} did not take part in study {account.study}: check {option('study')}, "
                f"or give each worker's participant with {option('ids')}"
            )
    names = {due.participant.lower(): due.participant for due in payouts.payees} | dict(account.names)
    payees = tuple(replace(due, participant=names[due.participant.lower()]) for due in payouts.payees)
    refuse_repeats((payee.participant, payee.worker) for payee in payees)
    return replace(payouts, payees=payees)


def round_of(payouts: Payouts, account: Account, name: str | None) -> str:
    """The round that was named, or else the one that these payouts were paid in, or else the unnamed one."""
    if name is not None:
        return " ".join(name.casefold().split())
    alike = _rounds_like(payouts, account)
    if not alike and account.begun() - {""}:
        raise InputError(
            f"these payouts differ from those of this study's rounds, {listed(sorted(account.begun()))}: "
            f"name a new round with {option('round')}, or one of those and add {option('top_up', True)}"
        )
    return alike[0] if alike else ""


def lacking(dues: Iterable[Payee], covered: Mapping[str, int]) -> list[Payee]:
    rests = (replace(due, cents=due.cents - covered[due.participant]) for due in dues)
    return [rest for rest in rests if rest.cents > 0]


def round_name(name: str) -> str:
    return f"round {name!r}" if name else "the unnamed round"


def study_warnings(study: Study) -> Iterator[Caveat]:
    if study.unread:
        whose = counted(len(study.unread), "participant")
        yield Caveat(
            "bonuses-unchecked",
            f"Prolific did not list the bonuses of {whose}, so check on Prolific that they arrive.",
        )
    if study.screen_outs:
        rewards = counted(study.screen_outs, "reward")
        yield Caveat("screen-out-rewards", f"Not counted as bonuses: {rewards} for being screened out.")


def _overlaps(payouts: Payouts, account: Account, round: str) -> bool:
    """Whether these are the round's payouts, before or after a top-up, perhaps with rows added or left out."""
    wanted = _amounts(payouts.payees).items()
    due = _amounts(account.dues.get(round, ())).items()
    made = {(payment.participant, payment.cents) for payment in account.made(round)}
    return wanted <= due | made or bool(due and due <= wanted)


def _rounds_like(payouts: Payouts, account: Account) -> Sequence[str]:
    wanted = _amounts(payouts.payees)
    return [name for name in sorted(account.begun()) if _amounts(account.dues.get(name, ())) == wanted]


def _amounts(payees: Iterable[Payee]) -> dict[str, int]:
    return {payee.participant: payee.cents for payee in payees if payee.cents}

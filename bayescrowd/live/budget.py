"""What a batch has promised, which never passes its budget.

A person is paid by the vote. On Prolific she is paid by the session, with a fee on top, and by the vote only if she
leaves early.
"""

from dataclasses import dataclass
from decimal import Decimal

from bayescrowd import money
from bayescrowd.logs.batches.events import Published
from bayescrowd.logs.batches.history import History, Worker
from bayescrowd.logs.batches.job import Terms

NOTHING = Decimal(0)


@dataclass(frozen=True)
class Budget:
    terms: Terms
    history: History
    study: Published | None

    @property
    def vote_cost(self) -> Decimal:
        return self.terms.vote_cost or NOTHING

    @property
    def bonus(self) -> Decimal:
        return self.terms.bonus_cost or NOTHING

    @property
    def reward(self) -> Decimal:
        """Of a session."""
        return self.study.reward if self.study else NOTHING

    @property
    def rewards(self) -> Decimal:
        """The sum that is held for rewards, or that closing shared out."""
        if (settled := self.history.rewards) is None:
            return self.terms.rewards or NOTHING
        return sum((amount for amount, _ in settled.values()), NOTHING)

    @property
    def markup(self) -> Decimal:
        return 1 + (self.study.fee if self.study else NOTHING)

    @property
    def votes(self) -> int:
        """Bought or leased. A session on Prolific counts in full."""
        return self._by_the_vote + self._seats * (self.history.session or 0)

    @property
    def _seats(self) -> int:
        return sum(worker.seated for worker in self.history.arrivals)

    @property
    def _by_the_vote(self) -> int:
        history = self.history
        seated = sum(
            worker.paid_answers + sum(lease.given.id in history.live for lease in worker.open)
            for worker in history.arrivals
            if worker.seated
        )
        return history.paid_votes + len(history.live) - seated

    @property
    def promised(self) -> Decimal:
        """With every lease answered, and every bonus earned that has not been refused."""
        offers = self.history.offers - sum(not earned for earned in self.history.earned.values())
        work = self.vote_cost * self._by_the_vote + self.reward * self._seats
        return self.markup * (work + self.bonus * offers + self.rewards)

    def affords(self, votes: int, cost: Decimal) -> bool:
        history = self.history
        if history.max_votes is not None and votes and self.votes + votes > history.max_votes:
            return False
        return history.budget is None or not cost or self.promised + self.markup * cost <= history.budget

    def affords_vote(self, worker: Worker, offer: bool = False) -> bool:
        unpaid = not worker.seated
        return self.affords(unpaid, unpaid * self.vote_cost + offer * self.bonus)

    def affords_session(self) -> bool:
        return self.affords(self.history.session or 0, self.reward)

    @property
    def votes_left(self) -> int | None:
        """None without a limit."""
        return self._count_left(1, self.vote_cost)

    def session_cost(self, tasks: int) -> Decimal:
        """Its reward, and a bonus on every one of its tasks, before the fee."""
        return self.reward + self.bonus * tasks

    def sessions_left(self, tasks: int) -> int | None:
        return self._count_left(tasks, self.session_cost(tasks))

    def _count_left(self, votes: int, cost: Decimal) -> int | None:
        history = self.history
        if history.max_votes is not None:
            return max(history.max_votes - self.votes, 0) // votes
        if history.budget is None:
            return None
        return int(max(history.budget - self.promised, NOTHING) // (self.markup * cost))

    def base_pay(self, worker: Worker) -> Decimal:
        """What she has earned, apart from bonuses and rewards. A part of a cent cannot be paid."""
        if worker.seated and worker.finished:
            return self.reward
        unit = money.unit(self.terms.currency)
        return money.decimal(int(100 * self.vote_cost * worker.paid_answers) // unit * unit)

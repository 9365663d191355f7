"""What follows from the account of each worker: her flag, and the decision on her."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.workers.account import SURE, Account
from bayescrowd.workers.copies import Copies
from bayescrowd.workers.decline import lapsed

NOT_TRYING = "one answer", "guesses", "fails controls"
DECISIONS = "invite", "block", "review", "keep"
# An invitation takes this probability that she is good, and this many answers that could be checked.
INVITING = 0.8
MIN_VOTES_TO_INVITE = 10


def decided(flag: np.ndarray, blocked: Bools) -> np.ndarray:
    return np.select([blocked, flag == "invite", flag != ""], ["block", "invite", "review"], "keep")


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Arrays are (worker,), for the workers of the latest batch."""

    account: Account
    """Of all batches."""
    latest: Account
    """Of the batch that is to be paid."""
    copies: Copies
    judge: Bools
    """Those who are marked as judges, and not those who repeat one."""

    def _own[Values: np.ndarray](self, values: Values) -> Values:
        return values[: len(self.judge)]  # type: ignore[return-value]

    @cached_property
    def lapsed(self) -> Floats:
        """The probability that she has stopped trying; NaN if nothing puts her votes in order."""
        log = self.account.hearing.log
        tasks = self.latest.hearing.log.census.tasks
        if "time" not in log.outline.details and log.census.tasks == tasks:
            return np.full(len(self.judge), np.nan)
        return np.asarray(self._own(lapsed(self.account, tasks)) * ~self.judge)

    @cached_property
    def trying(self) -> Floats:
        return np.where(self.judge | (not self.latest.agree), np.nan, self._own(self.account.trying))

    @cached_property
    def not_trying(self) -> Bools:
        return self._own(self.account.not_trying) & ~(self.lapsed > 0.5)

    @cached_property
    def flag(self) -> np.ndarray:
        account = self.account
        original = self.copies.original
        proven = (account.checked >= MIN_VOTES_TO_INVITE) & (account.good >= INVITING) & account.agree
        flags = {
            "copies": self._own(np.bincount(original)[original] > 1) & ~self.judge,
            "one answer": self.not_trying & self._own(account.one_answer),
            "fails controls": self.not_trying & self._own(account.fails_controls),
            "guesses": self.not_trying,
            "declining": (self.lapsed > 0.5) | self.latest.not_trying,
            "alike": self._own(self.copies.unclear) & ~self.judge,
            "invite": self._own(proven) & ~self.judge & ~(self.lapsed > 1 - INVITING),
        }
        return np.select(list(flags.values()), list(flags), "")

    @cached_property
    def decision(self) -> np.ndarray:
        poor = self.not_trying | (self.lapsed >= SURE) | self.latest.not_trying
        # Where nobody agrees, the task or its instructions are as likely at fault as any worker.
        return decided(self.flag, poor & self.account.agree)

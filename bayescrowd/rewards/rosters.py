"""Whom to invite again, and whom to block."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference import AnyFit, fit_of
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted
from bayescrowd.workers.record import facts
from bayescrowd.workers.table import NOT_TRYING

DECISIONS = "invite", "block", "review", "keep"
SURE_OF_DECLINE = 0.9


@dataclass(frozen=True, eq=False)
class Roster(Result):
    """A decision on each person.

    Attributes
    ----------
    table : pandas.DataFrame
        `worker, decision, flag, votes, skill, recent_skill, gold_votes, gold_right, copies, reason`. The decision is
        `invite`, `block`, `review` (for a person to look at) or `keep` (on neither list).
    invite, block : list
        The workers' ids.

    Examples
    --------
    >>> found = bc.roster(fit)
    >>> set(found.invite) & set(found.block)
    set()
    """

    table: pd.DataFrame

    @property
    def invite(self) -> list[Any]:
        return list(self.table["worker"][self.table["decision"] == "invite"])

    @property
    def block(self) -> list[Any]:
        return list(self.table["worker"][self.table["decision"] == "block"])

    def files(self) -> Files:
        lists = {"invite.txt": self.invite, "block.txt": self.block}
        return {"roster.csv": self.table} | {
            name: "".join(f"{one}\n" for one in ids) for name, ids in lists.items()
        }

    def summary(self) -> dict[str, Any]:
        return {name: int((self.table["decision"] == name).sum()) for name in DECISIONS}


def roster(fit: AnyFit) -> Roster:
    """Decide whom to invite and whom to block, from the flags of the worker table. Judges are left out.

    Parameters
    ----------
    fit : Fit, or its folder

    Returns
    -------
    Roster

    Examples
    --------
    >>> len(bc.roster(fit).table)
    40
    """
    fit = fit_of(fit)
    workers = fit.workers
    flag = workers["flag"]
    if fit.whole.judge.all():
        raise InputError("every worker in this log is a judge, so there is nobody to invite or block")
    if (broken := fit.whole.workers.str.contains("[\r\n]")).any():
        raise InputError(
            f"the worker {fit.whole.workers[broken][0]!r} has a line break, and so cannot go on a list"
        )
    poor = flag.isin([*NOT_TRYING, "declining"])
    unsure = (flag == "declining") & (workers["recent_skill"] > (1 - SURE_OF_DECLINE) * workers["skill"])
    # Where nobody agrees, the task or its instructions are as likely at fault as any worker.
    marks = [flag == "invite", poor & ~unsure & fit.beyond_chance, poor | (flag == "copies")]
    rows = workers.assign(
        decision=np.select(marks, DECISIONS[:3], DECISIONS[3]), facts=list(facts(fit.record, flag))
    )
    shown = ["flag", "votes", "skill", "recent_skill", "gold_votes", "gold_right", "copies"]
    table = rows[["worker", "decision", *shown]].assign(reason=list(map(_reason, rows.itertuples())))
    return Roster(table[~fit.whole.judge].reset_index(drop=True))


def _reason(row: Any) -> str:
    verdicts = {
        "invite": " That is clearly good work.",
        "keep": " That is neither clearly good nor clearly poor.",
        "review": " A person will look at this.",
    }
    return (
        f"From your {counted(row.votes, 'answer')}, we put your skill at {row.skill_low:z.2f} to "
        f"{row.skill_high:z.2f}, where guessing is 0 and perfect work is 1.{row.facts}"
        f"{verdicts.get(row.decision, '')}"
    )

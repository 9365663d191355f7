"""Whom to invite again, and whom to block."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference import AnyFit, Fitted, FormFit, opened
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted
from bayescrowd.workers.record import facts
from bayescrowd.workers.verdicts import DECISIONS

_COLUMNS = (
    "worker",
    "decision",
    "flag",
    "votes",
    "skill",
    "recent_skill",
    "gold_votes",
    "gold_right",
    "copies",
)
_VERDICTS = {
    "invite": " Your work is clearly good.",
    "block": "",
    "review": " A person will look at this.",
    "keep": " They show neither clearly good nor clearly poor work.",
}


@dataclass(frozen=True, eq=False)
class Roster(Result):
    """A decision on each person.

    Attributes
    ----------
    table : pandas.DataFrame
        `worker, decision, flag, votes, skill, recent_skill, gold_votes, gold_right, copies, reason`. The decision is
        `invite`, `block`, `review` (for a person to look at) or `keep` (on neither list). A form has only the
        first five columns and the reason.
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
    fit : Fit or FormFit, or its folder

    Returns
    -------
    Roster

    Examples
    --------
    >>> len(bc.roster(fit).table)
    40
    """
    fit = opened(fit)
    workers = fit.workers
    people = workers["kind"] != "judge"
    if not people.any():
        raise InputError("every worker in this log is a judge, so there is nobody to invite or block")
    if len(broken := workers["worker"][workers["worker"].astype("str").str.contains("[\r\n]")]):
        raise InputError(f"the worker {broken.iloc[0]!r} has a line break, and so cannot go on a list")
    rows = workers.assign(decision=fit.decisions)
    reason = [
        f"You gave {counted(votes, 'answer')}.{own}{_VERDICTS[decision]}"
        for votes, own, decision in zip(rows["votes"], _facts(fit), rows["decision"], strict=True)
    ]
    table = rows[[name for name in _COLUMNS if name in rows]].assign(reason=reason)
    return Roster(table[people].reset_index(drop=True))


def _facts(fit: Fitted | FormFit) -> Iterator[str]:
    """A form's control questions are on its questions' own rosters."""
    return facts(fit.workers["flag"], fit.verdicts.account.controls if isinstance(fit, Fitted) else None)

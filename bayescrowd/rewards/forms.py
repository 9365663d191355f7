"""One payout for a form, from what each worker earned on each of its questions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayescrowd import money
from bayescrowd.inference import FormFit
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.words import counted, shorten
from bayescrowd.rewards.amounts import Purse
from bayescrowd.workers.table import NOT_TRYING

if TYPE_CHECKING:
    from bayescrowd.rewards.payouts import Rewards


def combined(
    form: FormFit, parts: Mapping[str, "Rewards"], purse: Purse, offset: float, wage: float | None
) -> "Rewards":
    """Her score is the mean over her answers, so guessing on one question costs her that question's share."""
    first, tables = next(iter(parts.values())), {name: part.shares for name, part in parts.items()}
    votes, paid, score = (form.by_question(tables, column) for column in ("votes", "paid_votes", "score"))
    refused = [name for name, part in parts.items() if part.refusal]
    score[refused] = np.nan
    earned, total = (paid * score).sum(axis=1), votes.sum(axis=1).astype(int)
    refusal = first.refusal if len(refused) == len(parts) else None
    claims = np.maximum(earned + total * offset, 0).to_numpy() * (refusal is None)
    trying = ~form.workers.set_index("worker")["flag"][votes.index].isin(NOT_TRYING).to_numpy()
    cents = purse.pay(claims, (claims > 0) & trying)
    weights, counted_votes = claims if cents is None else cents, paid.where(score.notna()).sum(axis=1)
    shares = pd.DataFrame(
        {"votes": total, "paid_votes": counted_votes.astype(int), "score": earned / counted_votes}
    )
    shares = shares.assign(share=weights / (weights.sum() or 1), review=False)
    if all("hours" in table for table in tables.values()):
        hours, base = (form.by_question(tables, column).sum(axis=1) for column in ("hours", "base_pay"))
        hourly = (base + (0 if cents is None else cents / 100)) / hours.where(hours > 0)
        shares = shares.assign(
            hours=hours,
            base_pay=base,
            hourly=hourly,
            **{} if wage is None else {"under_minimum": hourly < wage},
        )
    shares = shares.join(score.add_suffix(".score")).rename_axis("worker").reset_index()
    payouts = None
    if cents is not None:
        reasons = [
            _reason(count, scores, refusal)
            for count, (_, scores) in zip(total, score.iterrows(), strict=True)
        ]
        payouts = shares.assign(
            amount=[money.decimal(each) for each in cents], currency=purse.currency, reason=reasons
        )
        payouts = payouts[["worker", "amount", "currency", "votes", "score", "reason"]]
    warnings = [each for part in parts.values() for each in part.warnings]
    warnings += [
        Caveat("question-not-paid", f"{name!r} earns nothing: {parts[name].refusal}.") for name in refused
    ]
    found = {"shares": shares, "payouts": payouts, "warnings": tuple(dict.fromkeys(warnings))}
    return replace(first, purse=purse, offset=offset, offsets=None, refusal=refusal, **found)


def _reason(votes: int, scores: pd.Series, refusal: str | None) -> str:
    if refusal:
        return f"No scores are paid: {refusal}."
    each = ", ".join(f"{score:z.2f} on {shorten(str(name), 40)}" for name, score in scores.dropna().items())
    if not each:
        return f"Your {counted(votes, 'answer')} could not be scored: too few could be held against other workers'."
    return (
        f"Against what the other workers said, your {counted(votes, 'answer')} scored {each}; guessing "
        "expects 0 and perfect work 1."
    )

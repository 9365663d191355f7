"""The reason for each payout, in words that the worker could be sent."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayescrowd.messages.words import counted, shorten
from bayescrowd.numerics.arrays import Ints
from bayescrowd.rewards.amounts import Purse
from bayescrowd.rewards.mechanisms import DEFAULT
from bayescrowd.rewards.scores import Scored


def reasons(
    questions: Mapping[str, Scored], table: pd.DataFrame, cents: Ints, purse: Purse, refusal: str | None
) -> list[str]:
    """For each row of `table`, which has a person's `votes` and, for several questions, her score on each."""
    first, *others = questions.values()
    if refusal:
        words = [f"No scores are paid: {refusal}."] * len(table)
    elif others:
        scores = table[[f"{name}.score" for name in questions]].set_axis(list(questions), axis=1)
        words = [
            _on_each(votes, row) for votes, (_, row) in zip(table["votes"], scores.iterrows(), strict=True)
        ]
    else:
        words = [_scored(row, first) for row in first.table.astype(object).itertuples(index=False)]
    return [own + _limit(amount, purse) for own, amount in zip(words, cents, strict=True)]


def _limit(cents: int, purse: Purse) -> str:
    if cents == purse.cap:
        return " Your amount is the most that one worker can get."
    return " Your amount is the least that every worker gets." if 0 < cents == purse.floor else ""


def _on_each(votes: int, scores: pd.Series) -> str:
    each = ", ".join(f"{score:z.2f} on {shorten(str(name), 40)}" for name, score in scores.dropna().items())
    if not each:
        return f"Your {counted(votes, 'answer')} could not be scored: too few could be held against other workers'."
    return (
        f"Against what the other workers said, your {counted(votes, 'answer')} scored {each}; guessing "
        "expects 0 and perfect work 1."
    )


def _scored(row: Any, scored: Scored) -> str:
    scorer = scored.scorer
    answers = "Your answer" if row.votes == 1 else f"Your {row.votes:,} answers"
    if row.score != row.score:
        return f"{answers} could not be scored: {scorer.unscored}."
    if scorer.flat:
        return f"{answers} {'met' if row.score else 'did not meet'} the standard: {scorer.against}."
    if scored.mechanism == DEFAULT:
        return _by_default(row)
    unchecked = f" Few of your answers could be checked, so {row.paid_votes:,} count."
    words = (
        f"{answers} scored {row.score:z.2f} against {scorer.against}; guessing expects 0 and perfect work 1."
    )
    return words + unchecked * bool(row.paid_votes < row.votes)


def _by_default(row: Any) -> str:
    basis = (
        "It measures how closely your answers follow the others', beyond what habit or luck would give."
        if row.told
        else "Your tasks could show little of your skill, so it rests largely on how workers like you did."
    )
    return (
        f"{row.matches:,} of your {counted(row.votes, 'answer')} matched the final result.{row.facts} "
        f"Your score is {row.score:.2f} out of 1. {basis}"
    )

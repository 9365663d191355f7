"""The report on rewards."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import money
from bayescrowd.messages.words import counted
from bayescrowd.report.charts import BLUE, GREY, RED, chart
from bayescrowd.report.page import Block, Figure, Section, Text, table
from bayescrowd.rewards import Rewards
from bayescrowd.rewards.auditing import MAX_FOR_CHEATING
from bayescrowd.rewards.mechanisms import DEFAULT

TITLE = "Rewards"
MAX_WORKERS_DRAWN = 1_000
_WORKER = {"worker": ("Worker", ""), "votes": ("Votes", ",")}
_OFFSETS = {
    "offset": ("Offset", ".2f"),
    "real_pay": ("Your crowd gets, a vote", ".2f"),
    "guesser_pay": ("A guesser gets", ".2f"),
    "incentive_kept": ("Gain from effort kept", ".0%"),
    "unpaid": ("Workers with nothing", ","),
}


def sections(rewards: Rewards) -> list[Section]:
    if rewards.refusal:
        floor = f" Each worker gets only the floor, {rewards.total} in all." if rewards.total else ""
        cure = " More workers on each task, gold or clearer instructions would help."
        return [
            Section(
                TITLE,
                f"Pay no rewards by score: {rewards.refusal}.{floor}{cure}",
                figures=[Figure("No rewards", "can be paid fairly by score")],
                steps=[f"Pay everyone the same for each vote: {rewards.refusal}."],
                warnings=[*map(str, rewards.warnings)],
            )
        ]
    rows = rewards.shares
    if rewards.payouts is not None:
        rows = rows.assign(amount=rewards.payouts["amount"], reason=rewards.payouts["reason"])
    amount = {} if rewards.payouts is None else {"amount": (rewards.purse.currency, ",")}
    columns = _WORKER | {"score": ("Score", "z.2f"), "share": ("Share of all rewards", ".1%")} | amount
    caption = "Each dot is a worker. A reward grows with her votes and with her score. Red gets nothing."
    blocks: list[Block] = [
        Text(_method(rewards)),
        chart(
            "Scores and pay", caption, partial(_draw, rows.nlargest(MAX_WORKERS_DRAWN, "votes"), rewards), 4
        ),
        table("The largest rewards", rows.sort_values("share", ascending=False), columns, most=10),
        *_to_look_at(rows),
        *_hourly(rewards, rows),
    ]
    if rewards.offsets is not None and rewards.mechanism != DEFAULT:
        caption = (
            "Nobody can be paid less than nothing, so a guesser keeps her lucky scores and not her unlucky ones. "
            "`--offset` adds a constant to every score, which restores the gain from effort and costs more. "
            f"Pay is in units of a perfect score. The offset here is {rewards.offset:g}."
        )
        blocks.append(table("What an offset would do", rewards.offsets, _OFFSETS, caption))
    return [
        Section(TITLE, _decision(rewards), blocks, _figures(rewards), _steps(rewards), _warnings(rewards))
    ]


def _paid(rewards: Rewards) -> str:
    return f"{(rewards.shares['share'] > 0).sum():,} of {len(rewards.shares):,}"


def _decision(rewards: Rewards) -> str:
    purse = rewards.purse
    if rewards.payouts is None:
        return (
            f"{_paid(rewards)} workers have earned a reward. `shares.csv` gives each one's share of whatever sum "
            "you choose."
        )
    words = f"Pay {rewards.total:,} {purse.currency} to {_paid(rewards)} workers, as `payouts.csv` lists."
    if purse.budget is not None and money.decimal(purse.budget) > rewards.total:
        words += f" {money.decimal(purse.budget) - rewards.total:,} of the budget is left."
    return words


def _figures(rewards: Rewards) -> list[Figure]:
    shares = rewards.shares
    currency = rewards.purse.currency
    earned = Figure(_paid(rewards), "workers have earned a reward")
    figures = [earned]
    if rewards.payouts is not None:
        total = money.written(rewards.total, currency)
        largest = money.written(rewards.payouts["amount"].max(), currency)
        figures = [
            Figure(total, f"in rewards goes to {earned.value} workers"),
            Figure(largest, "is the largest reward"),
        ]
    if "hourly" in shares and shares["hourly"].notna().any():
        hourly = money.written(money.decimal(round(100 * shares["hourly"].median())), currency)
        figures.append(
            Figure(hourly, "an hour is what the middle worker earns", f"in {_counted_pay(rewards)}")
        )
    if rewards.guesser_pay is not None:
        figures.append(
            Figure(
                f"{rewards.guesser_pay:.0%}", "of an honest worker's reward is what pure guessing would earn"
            )
        )
    return figures


def _counted_pay(rewards: Rewards) -> str:
    return "base pay" if rewards.payouts is None else "base pay and rewards"


def _steps(rewards: Rewards) -> list[str]:
    unscored = int(rewards.shares["score"].isna().sum())
    decide = (
        f"Decide yourself on the {counted(unscored, 'worker')} with no score in `shares.csv`. That is no sign of "
        "poor work."
    )
    pay = (
        "To turn the workers' scores into payouts, run again with `--budget` and a sum."
        if rewards.payouts is None
        else "Pay the rewards in `payouts.csv`. On Prolific, start with `bayescrowd pay payouts.csv --study ID`."
    )
    return [decide] * bool(unscored) + [pay]


def _warnings(rewards: Rewards) -> list[str]:
    found = [*map(str, rewards.warnings)]
    if (rewards.guesser_pay or 0) > MAX_FOR_CHEATING:
        found.append(
            f"Luck counts for much in these rewards: guessing would get {rewards.guesser_pay:.0%} as much, and some "
            "good workers score low. `--floor` gives everyone a least amount."
        )
    if under := int(np.sum(rewards.shares.get("under_minimum", 0))):
        found.append(
            f"{counted(under, 'worker')} earned under {rewards.minimum_wage:.2f} an hour. `shares.csv` marks them."
        )
    return found


def _method(rewards: Rewards) -> str:
    if rewards.mechanism == "threshold":
        return "Everyone whose skill is probably above the level scores 1 and gets the same amount."
    if rewards.mechanism == DEFAULT:
        return (
            "A worker's reward is in proportion to her votes times her score. Guessing scores about 0, and perfect "
            "work 1. The score comes from how the others answered her tasks, and failed control questions lower it. "
            "If her tasks cannot tell effort from guessing, she is paid like the rest of her crowd. "
            "`bayescrowd reward audit` shows how well this resists cheating on your log."
        )
    return (
        f"The `{rewards.mechanism}` mechanism scores each answer, less what answering blindly would have got. Any way "
        "of guessing expects 0, and perfect work expects 1. A worker's reward is in proportion to her votes times "
        "her score. `bayescrowd reward audit` shows how well this resists cheating on your log."
    )


def _draw(rows: pd.DataFrame, rewards: Rewards, figure: Any) -> None:
    top, bottom = figure.subplots(2, sharex=True)
    colours = [BLUE if share > 0 else RED for share in rows["share"]]
    pay = rows["amount"].astype(float) if "amount" in rows else 100 * rows["share"]
    top.axhline(0, color=GREY, lw=0.8, ls=":")
    top.scatter(rows["votes"], rows["score"], 16, colours, alpha=0.7, linewidths=0)
    top.set_ylabel("Score")
    bottom.scatter(rows["votes"], pay, 16, colours, alpha=0.7, linewidths=0)
    bottom.set(
        xlabel="Votes", ylabel=f"Reward ({rewards.purse.currency})" if "amount" in rows else "Share (%)"
    )


def _to_look_at(rows: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = []
    if (unscored := rows[rows["score"].isna()]).size:
        reason = {"reason": ("Why", "")} if "reason" in rows else {}
        blocks.append(table("Workers who could not be scored", unscored, _WORKER | reason, most=10))
    if (alike := rows[rows["review"]]).size:
        caption = (
            "Each gave one answer throughout, and it was right each time. A careful worker and a careless one would "
            "look the same, so the score is low. You may want to pay them more."
        )
        blocks.append(
            table("Worth a second look", alike, _WORKER | {"score": ("Score", "z.2f")}, caption, most=10)
        )
    return blocks


def _hourly(rewards: Rewards, rows: pd.DataFrame) -> list[Block]:
    if "hourly" not in rows or rows["hourly"].isna().all():
        return []
    caption = (
        f"From {_counted_pay(rewards)}, the middle worker earns {rows['hourly'].median():,.2f} "
        f"{rewards.purse.currency} an hour. The log's times include any time that a task was left open."
    )
    columns = _WORKER | {"hours": ("Hours", ",.2f"), "hourly": ("An hour", ",.2f")}
    if rewards.minimum_wage is None:
        caption += " `--minimum-wage` marks those under a rate of your choice."
        return [table("The lowest hourly earnings", rows.sort_values("hourly"), columns, caption, most=5)]
    under = rows[rows["under_minimum"]].sort_values("hourly")
    if under.empty:
        return [Text(f"{caption} Nobody is under {rewards.minimum_wage:.2f}.")]
    return [table("Under the minimum", under, columns, caption, most=10)]

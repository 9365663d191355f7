"""The report on rewards."""

from functools import partial
from typing import Any

import pandas as pd

from bayescrowd import money
from bayescrowd.report.charts import BLUE, GREY, RED, chart
from bayescrowd.report.page import Block, Caution, Section, Text, table
from bayescrowd.rewards import Rewards
from bayescrowd.rewards.auditing import MAX_FOR_CHEATING
from bayescrowd.rewards.mechanisms import DEFAULT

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
        return [Section("Rewards", f"Pay no rewards by score: {rewards.refusal}.{floor}{cure}")]
    rows = rewards.shares
    if rewards.payouts is not None:
        rows = rows.assign(amount=rewards.payouts["amount"], reason=rewards.payouts["reason"])
    amount = {} if rewards.payouts is None else {"amount": (rewards.purse.currency, ",")}
    columns = _WORKER | {"score": ("Score", "z.2f"), "share": ("Share", ".1%")} | amount
    caption = (
        "Each dot is a worker. Pay grows with the number of votes and with their score; red gets nothing."
    )
    blocks: list[Block] = [
        Text(_method(rewards)),
        chart("Scores and pay", caption, partial(_draw, rows.nlargest(MAX_WORKERS_DRAWN, "votes"), rewards)),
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
    return [Section("Rewards", _decision(rewards), blocks)]


def _decision(rewards: Rewards) -> str:
    shares = rewards.shares
    purse = rewards.purse
    paid = int((shares["share"] > 0).sum())
    unscored = int(shares["score"].isna().sum())
    if rewards.payouts is None:
        words = (
            f"{paid:,} of the {len(shares):,} workers have earned a share, listed in `shares.csv`. "
            "Give `--budget` to turn the shares into payouts."
        )
    else:
        whom = f"{paid:,} of the {len(shares):,} workers"
        words = f"Pay {rewards.total:,} {purse.currency} to {whom}, as in `payouts.csv`."
        if purse.budget is not None and money.decimal(purse.budget) > rewards.total:
            words += f" {money.decimal(purse.budget) - rewards.total:,} of the budget is left."
    if (rewards.guesser_pay or 0) > MAX_FOR_CHEATING:
        words += (
            f" Luck counts for much in this log: guessing would have paid about {rewards.guesser_pay:.0%} as much, and "
            "some good workers score low. Consider a `--floor`."
        )
    if unscored:
        words += f" {unscored:,} could not be scored, which is no sign of poor work: decide on them yourself."
    if "under_minimum" in shares and shares["under_minimum"].any():
        words += f" {shares['under_minimum'].sum():,} earn under {rewards.minimum_wage:.2f} an hour."
    return " ".join([words, *map(str, rewards.warnings)])


def _method(rewards: Rewards) -> str:
    if rewards.mechanism == "threshold":
        return "Everyone whose skill is probably above the level scores 1 and gets the same amount."
    if rewards.mechanism == DEFAULT:
        return (
            "A worker's score is the chance that she was trying, times her skill if she was, judged by how the others "
            "answered her tasks. Where those tasks show nothing, she is paid as her crowd is. "
            "Failed control questions lower it. "
            "Guessing scores about 0 and perfect work 1, and her reward is in proportion to her votes times her score. "
            "`bayescrowd reward audit` shows how well this resists cheating on your log."
        )
    return (
        f"The `{rewards.mechanism}` mechanism scores each answer, less what answering blindly would have got. Any way "
        "of guessing expects 0, and perfect work expects 1. A worker's reward is in proportion to her votes times "
        "her score. `bayescrowd reward audit` shows how well this resists cheating on your log."
    )


def _draw(rows: pd.DataFrame, rewards: Rewards, figure: Any) -> None:
    left, right = figure.subplots(1, 2)
    colours = [BLUE if share > 0 else RED for share in rows["share"]]
    pay = rows["amount"].astype(float) if "amount" in rows else 100 * rows["share"]
    left.axhline(0, color=GREY, lw=0.8, ls=":")
    left.scatter(rows["votes"], rows["score"], 16, colours, alpha=0.7, linewidths=0)
    left.set(xlabel="Votes", ylabel="Score")
    right.scatter(rows["votes"], pay, 16, colours, alpha=0.7, linewidths=0)
    right.set(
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
    counted = "base pay" if rewards.payouts is None else "base pay and rewards"
    caption = (
        f"From {counted}, the middle worker earns {rows['hourly'].median():,.2f} {rewards.purse.currency} an hour. "
        "The log's times include any time that a task was left open."
    )
    columns = _WORKER | {"hours": ("Hours", ",.2f"), "hourly": ("An hour", ",.2f")}
    if rewards.minimum_wage is None:
        caption += " `--minimum-wage` marks those under a rate of your choice."
        return [table("The lowest hourly earnings", rows.sort_values("hourly"), columns, caption, most=5)]
    under = rows[rows["under_minimum"]].sort_values("hourly")
    if under.empty:
        return [Text(f"{caption} Nobody is under {rewards.minimum_wage:.2f}.")]
    warning = Caution(
        f"{len(under):,} of the workers earn under {rewards.minimum_wage:.2f} an hour; `shares.csv` marks them."
    )
    return [warning, table("Under the minimum", under, columns, caption, most=10)]

"""The report on a learning market."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import money
from bayescrowd.markets import Settlement, Status
from bayescrowd.markets.status import RoundStatus
from bayescrowd.messages.words import counted, shorten
from bayescrowd.report.charts import BLUE, GREEN, GREY, RED, chart, legend, name_rows, rows_height
from bayescrowd.report.page import Block, Figure, Section, Text, table

MOST_BARS = 20
MOST_ROUNDS = 3
_MONEY = ",.2f"


def sections(status: Status) -> list[Section]:
    settled = [
        (round, round.settlement) for round in status.rounds if round.settlement and round.settlement.losses
    ]
    return [_market(status), *(_round(*pair) for pair in settled[::-1][:MOST_ROUNDS])]


def _market(status: Status) -> Section:
    moved = pd.DataFrame({"start": status.start, "now": status.hypothesis})
    moved = moved.loc[(moved["now"] - moved["start"]).abs().nlargest(MOST_BARS).index]
    caption = f"The {MOST_BARS} keys that moved most. " * (len(status.start) > MOST_BARS)
    blocks: list[Block] = [
        Text(
            "Traders take turns to change one public hypothesis. Each pays a cost up front, which is the most that "
            "she can lose. When the test data come, she gets it back, plus whatever her change took off the "
            f"{status.terms.loss_name} loss, or less whatever it added. The sponsor pays only for the net improvement."
        ),
        chart(
            "The hypothesis",
            f"{caption}`hypothesis.csv` has every value.",
            partial(_draw_moves, moved),
            0.4 + rows_height(list(moved.index)),
        ),
    ]
    if status.open_round and status.open_round.trades:
        columns = {"number": ("Trade", "d"), "trader": ("Trader", ""), "cost": ("Cost", _MONEY)}
        columns |= {"credit": ("By voucher", _MONEY), "time": ("Time", "")}
        trades = status.trades[status.trades["round"] == status.open_round.number]
        blocks.append(table("Open trades", trades[::-1], columns, "The latest first."))
    columns = {"round": ("Round", "d"), "state": ("State", ""), "trades": ("Trades", ",d")}
    columns |= {"scale": ("Scale", ".4g"), "bound": ("Sponsor's bound", _MONEY)}
    rounds = pd.DataFrame([round.summary() for round in status.rounds[::-1]])
    caption = "The scale is what a unit of loss pays. The bound leaves vouchers out."
    blocks.append(table("Rounds", rounds, columns | {"sponsor_paid": ("Sponsor paid", _MONEY)}, caption))
    return Section("Market", _standing(status), blocks, _figures(status))


def _figures(status: Status) -> list[Figure]:
    paid = status.sponsor_paid
    past = f"is what the sponsor has {'paid' if paid >= 0 else 'gained'}"
    if (round := status.open_round) is None:
        return [Figure(f"{abs(paid):,}", f"{past} in all. The market is closed")]
    trades = len(round.trades)
    return [
        Figure(
            f"{trades:,}",
            f"{'trade is' if trades == 1 else 'trades are'} open in round {round.number}",
            f"{status.escrow:,} in escrow",
        ),
        Figure(f"{status.bound:,}", "is the most that the sponsor can lose in this round"),
        Figure(f"{abs(paid):,}", f"{past} so far"),
    ]


def _standing(status: Status) -> str:
    round = status.open_round
    paid = status.sponsor_paid
    past = f"sponsor has {'paid' if paid >= 0 else 'gained'} {abs(paid):,}"
    if round is None:
        return f"The market is closed. In all, the {past}."
    of = f" of {status.terms.rounds}" if status.terms.rounds else ""
    vouchers = f", of which {status.vouchers:,} is in vouchers" if status.vouchers else ""
    return (
        f"Round {round.number}{of} is open, with {counted(len(round.trades), 'trade')} and {status.escrow:,} in "
        f"escrow. The hypothesis is at version {status.version}. The sponsor can lose at most {status.bound:,} in "
        f"this round{vouchers}." + (f" So far the {past}." if round.number > 1 else "")
    )


def _round(round: RoundStatus, settlement: Settlement) -> Section:
    title = f"Round {round.number}"
    losses = settlement.losses
    pays = money.decimal(settlement.sponsor_pays)
    if not round.trades:
        return Section(title, f"Nobody traded, so nobody is paid. The loss was {losses[0]:,.6g}.")
    payouts = settlement.payouts.sort_values("profit", ascending=False, kind="stable")
    decision = (
        f"{counted(len(round.trades), 'trade')} took the loss from {losses[0]:,.6g} to {losses[-1]:,.6g}. Payouts of "
        f"{sum(payouts['payout']):,} go to {counted(len(payouts), 'trader')}, who paid in "
        f"{sum(payouts['cost']):,}: the sponsor {'pays' if pays >= 0 else 'gains'} {abs(pays):,}."
    )
    ends = (
        payouts if len(payouts) <= MOST_BARS else payouts.iloc[np.r_[: MOST_BARS // 2, -MOST_BARS // 2 : 0]]
    )
    columns = {"trader": ("Trader", "")} | {
        name: (name.title(), _MONEY) for name in ("cost", "payout", "profit")
    }
    blocks: list[Block] = [
        chart(
            "The loss after each trade",
            "On the test data. Lower is better.",
            partial(_draw_losses, settlement),
        ),
        chart(
            "Who earned what",
            "The largest gains and losses." * (len(ends) < len(payouts)),
            partial(_draw_profits, ends),
            rows_height(list(ends["trader"])),
        ),
        table("Payouts", payouts, columns, f"`payouts-{round.number}.csv` has them all."),
    ]
    figure = Figure(
        f"{losses[-1]:,.4g}", f"was the loss after round {round.number}", f"it began at {losses[0]:,.4g}"
    )
    return Section(title, decision, blocks, [figure], warnings=[*map(str, round.warnings)])


def _draw_moves(moved: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(moved))
    axes.hlines(places, moved["start"], moved["now"], color=GREY, lw=1)
    axes.plot(moved["start"], places, "o", color=GREY, mfc="white", label="At the start")
    axes.plot(moved["now"], places, "o", color=BLUE, label="Now")
    name_rows(axes, list(moved.index))
    axes.set_xlabel("Value")
    legend(figure)


def _draw_losses(settlement: Settlement, figure: Any) -> None:
    axes = figure.subplots()
    losses = settlement.losses
    axes.plot(losses, "o-" if len(losses) <= 60 else "-", color=BLUE)
    axes.set(ylabel="Loss", xlabel="Trades made")
    if len(losses) <= 9:
        names = ["Start", *(shorten(trade.trader, 18) for trade in settlement.trades)]
        axes.set_xticks(range(len(losses)), names, rotation=30, ha="right")
        axes.set_xlabel("")
    else:
        axes.xaxis.get_major_locator().set_params(integer=True)


def _draw_profits(payouts: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    places = np.arange(len(payouts))
    profits = payouts["profit"].astype(float)
    axes.barh(places, profits, 0.6, color=np.where(profits < 0, RED, GREEN))
    axes.axvline(0, color=GREY, lw=1)
    name_rows(axes, list(payouts["trader"]))
    axes.set_xlabel("Profit")

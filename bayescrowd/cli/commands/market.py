"""`bayescrowd market`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from bayescrowd.cli.columns import print_columns
from bayescrowd.cli.options import FOLDER, TABLE, Flag, OutFile, Report
from bayescrowd.cli.output import publish
from bayescrowd.messages.errors import InputError

if TYPE_CHECKING:
    from bayescrowd.markets import LogLoss, Market, Settlement, SquaredLoss

app = App(name="market")

Folder = Annotated[Path, Parameter(help="The market's folder.")]
Proposal = Annotated[
    Path,
    Parameter(
        help="Your predictions, as a table of key and value. Keys that it leaves out keep their values."
    ),
]
Trader = Annotated[str, Parameter(help="The trader's name.")]
Budget = Annotated[
    str | None,
    Parameter(help="Move the market as far toward your predictions as this much money allows."),
]


@app.command(name="open", sort_key=0)
def open_market(
    folder: Folder,
    /,
    *,
    loss: Literal["squared", "log"],
    start: Path,
    range: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    floor: float | None = None,
    bits: Flag = False,
    scale: float | None = None,
    budget: str | None = None,
    rounds: int | None = None,
) -> None:
    """Open a market.

    Parameters
    ----------
    loss
        How error is measured: squared to predict a number for each key, log to predict the chance of each key.
    start
        The first predictions, as a table of key and value. The market calls its predictions the hypothesis.
    range
        For squared loss, the lowest and the highest label, as in 1,5.
    floor
        For log loss, the least probability allowed; by default 1e-9.
    bits
        For log loss, use logarithms to base 2 and not natural ones.
    scale
        What lowering the error by 1 pays; by default 1.
    budget
        In place of a scale, the most that the sponsor may lose over all the rounds.
    rounds
        Close after this many rounds; by default after one with a budget, and never without.
    """
    from bayescrowd.markets import Market

    chosen = _loss(loss, range, floor, bits)
    state = Market.open(folder, chosen, start, scale=scale, budget=budget, rounds=rounds).status()
    print(
        f"Opened a market on {len(state.start):,} keys in {folder}. A unit of loss pays {state.rounds[0].scale:.6g}."
    )
    print(f"The sponsor can lose at most {state.bound}{'' if state.terms.rounds == 1 else ' in this round'}.")


@app.command(sort_key=1)
def quote(
    folder: Folder,
    proposal: Proposal,
    /,
    *,
    budget: Budget = None,
    out: Annotated[Path | None, TABLE, Parameter(help="Write the proposal that was priced.")] = None,
) -> None:
    """Show what a trade would cost."""
    priced = _market(folder).quote(proposal, budget=budget, out=out)
    print(f"Cost: {priced.cost}, against version {priced.version} of the hypothesis.")
    print(f"The trade can lose no more than its cost, and can gain up to {priced.most_profit}.")


@app.command(sort_key=2)
def trade(
    folder: Folder,
    proposal: Proposal,
    /,
    *,
    trader: Trader,
    budget: Budget = None,
    against: Annotated[
        int | None,
        Parameter(help="Trade only if the market is still at this version; by default that of your quote."),
    ] = None,
) -> None:
    """Replace the market's predictions with your own. You gain if they turn out better."""
    made = _market(folder).trade(proposal, trader, budget=budget, against=against)
    voucher = f", of which a voucher meets {made.credit}" if made.credit else ""
    print(
        f"Traded. Cost to {trader}: {made.cost}{voucher}. The hypothesis is now at version {made.version + 1}."
    )


@app.command(sort_key=3)
def settle(
    folder: Folder,
    test: Path,
    /,
    *,
    out: OutFile,
    partial: Flag = False,
    fresh: Flag = False,
    report: Report = True,
) -> None:
    """Reveal the true values, and work out what each trade of this round has earned.

    Parameters
    ----------
    test
        The true values, as key and value: numbers under squared loss, and counts or frequencies under log loss.
    partial
        Settle on only some of the keys.
    fresh
        Settle even though these values match an earlier round's or a trade's: no trader could have known them.
    """
    _show(_market(folder).settle(test, out=out, partial=partial, fresh=fresh), out)
    status(folder, report=report)


@app.command(sort_key=4)
def status(
    folder: Folder,
    /,
    *,
    out: Annotated[
        Path | None, FOLDER, Parameter(help="The folder to write to; by default status/ in the market's.")
    ] = None,
    report: Report = True,
) -> None:
    """Show where the market stands, and write its hypothesis, trades and payouts."""
    from bayescrowd.report.market import sections

    publish(_market(folder).status(), sections, "Learning market", out or folder / "status", report)


@app.command(sort_key=5)
def voucher(
    folder: Folder, /, *, trader: Trader, amount: Annotated[str, Parameter(help="The voucher's face value.")]
) -> None:
    """Give a trader credit towards her costs."""
    _market(folder).voucher(trader, amount)
    print(
        f"Gave {trader} a voucher. The sponsor can now lose at most {_market(folder).status().bound} in this round."
    )


@app.command(sort_key=6)
def close(
    folder: Folder,
    /,
    *,
    out: Annotated[Path | None, TABLE, Parameter(help="The file for the refunds.")] = None,
) -> None:
    """End the market, and refund any trades that are not settled."""
    _show(_market(folder).close(out=out), out)
    print("The market is closed.")


def _market(folder: Path) -> "Market":
    from bayescrowd.markets import Market

    return Market(folder)


def _loss(name: str, range: str | None, floor: float | None, bits: bool) -> "SquaredLoss | LogLoss":
    from bayescrowd.markets import LogLoss, SquaredLoss

    if name == "log":
        if range is not None:
            raise InputError("--range is for squared loss; log loss takes --floor")
        return LogLoss(LogLoss.floor if floor is None else floor, bits)
    if floor is not None or bits:
        raise InputError("--floor and --bits are for log loss")
    try:
        low, high = map(float, (range or "").split(","))
    except ValueError:
        raise InputError("squared loss needs the lowest and the highest label, as in --range 1,5") from None
    return SquaredLoss(low, high)


def _show(settlement: "Settlement", out: Path | None) -> None:
    if settlement.trades:
        print_columns(list(settlement.payouts), settlement.payouts.itertuples(index=False))
    if out:
        print(f"Wrote {out}.")

"""A schedule in use: each worker's next offer, and the bonuses that she has earned."""

from pathlib import Path

import numpy as np
import pandas as pd

from bayescrowd import money
from bayescrowd.bonuses.planning.schedule import END, Schedule, load_schedule
from bayescrowd.bonuses.planning.stakes import Amounts, are_money, listing, split
from bayescrowd.bonuses.sequences import UNGRADED, Sequences, read_sequences
from bayescrowd.files.payees import check_payees
from bayescrowd.files.tables import Table
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted

type Source = Sequences | Table


def next_offers(schedule: Schedule | str | Path, sequences: Source) -> pd.DataFrame:
    """Give each worker's offer for her next task.

    Parameters
    ----------
    schedule
        A schedule, or its file.
    sequences
        The tasks done under it. A last row with no quality is not yet done, so it gets the same offer again.

    Returns
    -------
    pandas.DataFrame
        `worker` and `bonus`. Workers at the schedule's end are left out.

    Examples
    --------
    >>> import pandas as pd
    >>> plan = bc.bonuses.plan("models/reference_workers.json", tasks=9, value_high=0.15, cost=0.05)
    >>> done = pd.DataFrame({"worker": ["ann", "bo"], "step": 1, "bonus": 0, "quality": [1, 0]})
    >>> bc.bonuses.next_offers(plan.schedule, done)["bonus"].tolist()
    [0, 1]
    """
    schedule = schedule if isinstance(schedule, Schedule) else load_schedule(schedule)
    everyone = _read(sequences)
    done = everyone.finished()
    _refuse_ungraded(done, done.quality == UNGRADED, "the next offer depends on it")
    nodes = dict.fromkeys(everyone.workers, schedule.start)
    onward = schedule.nodes[:, 1:].tolist()
    for worker, quality in zip(done.workers[done.worker], done.quality.astype(int).tolist(), strict=True):
        if nodes[worker] != END:
            nodes[worker] = onward[nodes[worker]][quality]
    node = np.array(list(nodes.values()))
    bonus = np.array(schedule.offers)[schedule.nodes[node, 0]]
    return pd.DataFrame({"worker": everyone.workers, "bonus": bonus})[node != END].reset_index(drop=True)


def owed(sequences: Source, amount: Amounts, currency: str | None = None) -> pd.DataFrame:
    """Work out the bonuses earned: those that were offered, and followed by high-quality work.

    Parameters
    ----------
    sequences
        A table of `worker`, `step`, `bonus` and `quality`. Every row counts, so leave out what is paid already.
    amount
        What a bonus pays, or one amount for each level of offer. Offers of money must be paid as they were
        made.
    currency
        By default that of the offers, or else USD.

    Returns
    -------
    pandas.DataFrame
        `worker`, `amount`, `currency`, `votes` (tasks done), `score` (bonuses earned) and `reason`, ready for
        `payments.pay`.

    Examples
    --------
    >>> import pandas as pd
    >>> done = pd.DataFrame({"worker": "ann", "step": [1, 2, 3], "bonus": "£0.05", "quality": [1, 0, 1]})
    >>> bc.bonuses.owed(done, 0.05)[["worker", "amount", "currency"]]
      worker amount currency
    0    ann   0.10      GBP
    """
    everyone = _read(sequences)
    code = currency_of(everyone, currency)
    price = _prices(everyone.levels, amount)
    done = everyone.finished()
    if (price % money.unit(code)).any():
        raise InputError(f"{code} has no minor unit, so a bonus must be a whole amount")
    _check_promises(everyone, price)
    promised = price[done.bonus]
    _refuse_ungraded(done, (done.quality == UNGRADED) & (promised > 0), "a bonus was promised on it")
    rows = pd.DataFrame({"offered": promised > 0, "earned": (promised > 0) & (done.quality == 1)})
    rows["cents"] = promised * rows["earned"]
    totals = rows.groupby(done.workers[done.worker]).sum().assign(votes=done.lengths).query("cents > 0")
    reasons = [
        f"High-quality work on {earned} of the {counted(offered, 'task')} with a bonus on offer"
        for earned, offered in zip(totals["earned"], totals["offered"], strict=True)
    ]
    return pd.DataFrame(
        {
            "worker": totals.index,
            "amount": [money.decimal(cents) for cents in totals["cents"]],
            "currency": code,
            "votes": totals["votes"].to_numpy(),
            "score": totals["earned"].to_numpy(),
            "reason": reasons,
        }
    )


def currency_of(sequences: Sequences, given: str | None) -> str:
    codes = sequences.currencies | ({given} if given else set())
    return money.currency_of("the sequences", codes, sequences.signs) or "USD"


def _read(source: Source) -> Sequences:
    sequences = source if isinstance(source, Sequences) else read_sequences(source)
    if not (np.isin(sequences.quality, (0, UNGRADED, 1)).all() and sequences.opens.all()):
        raise InputError("offers and payments need one quality of 0 or 1 for each task, not estimates of it")
    check_payees(sequences.workers, "the sequences")
    return sequences


def _refuse_ungraded(sequences: Sequences, rows: np.ndarray, why: str) -> None:
    if rows.any():
        row = rows.argmax()
        worker = sequences.workers[sequences.worker[row]]
        step = sequences.step[row]
        raise InputError(f"step {step:g} of worker {worker!r} has no quality, and {why}: fill in 0 or 1")


def _prices(levels: tuple[float, ...], amount: Amounts) -> np.ndarray:
    """The cents that each level of offer pays."""
    cents = [money.cents(one, "a bonus") for one in split(amount)]
    bonuses = np.count_nonzero(levels)
    if bonuses <= 1 and len(cents) == 1:
        return np.where(np.array(levels) > 0, cents[0], 0)
    if bonuses <= 1 or len(cents) != len(levels):
        wanted = "one amount" if bonuses <= 1 else "one amount for each, separated by commas"
        raise InputError(f"the offers were {listing(levels)}, so give {wanted}")
    if sorted(cents) != cents or (levels[0] == 0 and cents[0]):
        raise InputError(
            f"the amounts must rise with the offers, which were {listing(levels)}; 0 pays nothing"
        )
    return np.array(cents)


def _check_promises(sequences: Sequences, cents: np.ndarray) -> None:
    """Offers are amounts, which must be paid. Plain whole numbers may instead be cents, or ranks such as 0 and 1."""
    levels = sequences.levels
    kept = np.allclose(levels, cents / 100, rtol=0, atol=0.0099)
    if not (sequences.signs or are_money(levels)):
        kept = kept or np.array_equal(levels, cents) or (levels[0] <= 1 and (np.diff(levels) == 1).all())
    if not kept:
        raise InputError(
            f"the table offered {listing(levels)}, but these amounts would pay {listing(tuple(cents / 100))}: "
            "give the amounts that were offered, or correct the bonus column"
        )

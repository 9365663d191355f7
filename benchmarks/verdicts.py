"""Who is blocked and paid in simulated ordinary crowds, alone and with an account that does not try.

python -m benchmarks.verdicts [--crowds 1000] [--first 100000]
"""

import argparse

import numpy as np
import pandas as pd

from bayescrowd import jobs
from benchmarks.printing import show
from tests.ordinary.cheats import CAUGHT, CHEATS, did_as_well, in_time, is_telling, outcomes, with_cheat
from tests.ordinary.crowds import KINDS, crowd

EVERY = "all"
LOW_PAY = 0.4


def rows_of(seed):
    made = in_time(crowd(seed))
    honest = outcomes(made).query("honest")
    paid = honest["pay"][did_as_well(made)[honest.index] & honest["agree"]]
    row = {
        "kind": made.kind,
        "Blocked": (honest["decision"] == "block").mean(),
        "Underpaid": (paid < LOW_PAY).mean(),
    }
    row["Nobody paid"] = float(not honest["agree"].all())
    cheat = CHEATS[seed // len(KINDS) % len(CHEATS)]
    found = with_cheat(made, cheat, np.random.default_rng(seed))
    cheats = (
        [] if found is None else [found.assign(cheat=cheat.__name__, telling=is_telling(made), seed=seed)]
    )
    return [row | {"family": family} for family in [EVERY, *sorted(made.features)]], cheats


def of_the_honest(table):
    means = table.groupby(["kind", "family"], sort=False).mean().groupby("kind", sort=False)
    columns = {}
    for name in "Blocked", "Underpaid":
        columns[name] = means[name].first()
        columns[f"{name} in the worst family"] = means[name].max()
        columns[f"{name} most in"] = means[name].idxmax().str[1]
    return pd.DataFrame(columns | {"Nobody paid": means["Nobody paid"].first()})


def of_the_cheats(table):
    rows = table.assign(
        Caught=table["flag"].isin(CAUGHT), Blocked=table["decision"] == "block", Pay=table["pay"]
    ).groupby(["telling", "cheat"])
    return rows[["Caught", "Blocked", "Pay"]].mean().assign(Accounts=rows.size().astype(str))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--crowds", type=int, default=1000)
    parser.add_argument("--first", type=int, default=100_000)
    asked = parser.parse_args()
    found = jobs.run(rows_of, range(asked.first, asked.first + asked.crowds), "Fitting crowds")
    show("Honest workers", of_the_honest(pd.DataFrame([row for rows, _ in found for row in rows])), ".1%")
    show("Added accounts", of_the_cheats(pd.concat([each for _, cheats in found for each in cheats])), ".0%")

"""The default fit beside the plain method on simulated ordinary crowds, and whether its intervals hold.

    python -m benchmarks.ordinary [--crowds 1000] [--first 100000]

A *family* is the crowds of one kind of answer that share a feature. The tests use seeds under 2,000.
"""

import argparse

import pandas as pd

from bayescrowd import jobs
from benchmarks.printing import show
from tests.ordinary.crowds import crowd
from tests.ordinary.trial import trial_of

EVERY = "all"


def rows_of(seed):
    made = crowd(seed)
    trial = trial_of(made)
    # Each crowd of ratings has its own units.
    unit = (trial.ours.mean() + trial.plain.mean()) / 2 if made.kind == "ratings" else 1
    row = {
        "seed": seed,
        "kind": made.kind,
        "ours": trial.ours.mean() / unit,
        "plain": trial.plain.mean() / unit,
        "power": trial.power,
        "worse": trial.clearly_worse,
        "held": trial.held,
    }
    return [row | {"family": family} for family in [EVERY, *sorted(made.features)]]


def errors(table):
    means = table.groupby(["kind", "family"], sort=False)[["ours", "plain", "power"]].mean()
    ratio = ((means["ours"] / means["plain"]) ** (1 / means["power"])).dropna().groupby("kind", sort=False)
    whole = table[table["family"] == EVERY].groupby("kind", sort=False)
    return pd.DataFrame(
        {
            "Crowds": whole.size().astype(str),
            "Clearly worse": whole["worse"].sum().astype(str),
            "Error against the plain method's": ratio.first(),
            "In the worst family": ratio.max(),
            "Which is": ratio.idxmax().str[1],
        }
    )


def intervals(table):
    held = pd.DataFrame(list(table["held"]), pd.MultiIndex.from_frame(table[["kind", "family"]]))
    held = held.rename_axis(columns="interval").stack().dropna()
    means = (
        held.groupby(["kind", "interval", "family"], sort=False)
        .mean()
        .groupby(["kind", "interval"], sort=False)
    )
    return pd.DataFrame(
        {"Held": means.first(), "In the worst family": means.min(), "Which is": means.idxmin().str[2]}
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--crowds", type=int, default=1000)
    parser.add_argument("--first", type=int, default=100_000)
    asked = parser.parse_args()
    found = jobs.run(rows_of, range(asked.first, asked.first + asked.crowds), "Fitting crowds")
    table = pd.DataFrame([row for rows in found for row in rows])
    show("Errors", errors(table), ".2f")
    show("90% intervals", intervals(table), ".2f")
    for seed, own in table[table["worse"]].groupby("seed"):
        print(f"Clearly worse: seed {seed}, {own['kind'].iloc[0]}, with {', '.join(own['family'][1:])}")

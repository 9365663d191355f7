"""Expectation propagation beside NUTS, on small simulated crowds of ratings, pairs and several labels.

python -m benchmarks.exact [--crowds 24] [--first 100000]
"""

import argparse
from itertools import count, islice

import numpy as np
import pandas as pd

from benchmarks.printing import show
from tests.ordinary.crowds import crowd
from tests.ordinary.trial import against_nuts, fit_of

MOST_VOTES = 700


def small_crowds(first):
    made = map(crowd, count(first))
    return (each for each in made if each.kind != "classes" and len(each.votes) <= MOST_VOTES)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--crowds", type=int, default=24)
    parser.add_argument("--first", type=int, default=100_000)
    asked = parser.parse_args()
    rows = []
    for each in islice(small_crowds(asked.first), asked.crowds):
        fits = fit_of(each, draws=250), fit_of(each, engine="nuts", chains=2, draws=300)
        rows.append({"kind": each.kind, **against_nuts(each, *fits)})
    kinds = pd.DataFrame(rows).groupby("kind")
    table = {
        "Crowds": kinds.size().astype(str),
        "Distance between the means": kinds["distance"].mean(),
        "At most": kinds["distance"].max(),
        "Sd against NUTS": kinds["sd"].mean(),
        "At least": kinds["sd"].min(),
        "Error against NUTS": kinds["error"].agg(lambda each: np.exp(np.log(each).mean())),
        "NUTS settled": kinds["settled"].mean(),
    }
    show("Expectation propagation and NUTS", pd.DataFrame(table), ".2f")

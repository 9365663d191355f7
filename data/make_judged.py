"""Write sample_judged.csv. All is simulated: no model and no person gave these verdicts.

Run `python data/make_judged.py`.
"""

from pathlib import Path

import numpy as np
import pandas as pd

ANSWERS = 200
SEEN_BY_PEOPLE = 75
# Each system's true share of good answers.
SYSTEMS = {"ash": 0.75, "birch": 0.55}
# How often a worker's verdict on an answer is wrong.
JUDGES = {"SIM-judge-large": 0.03, "SIM-judge-medium": 0.1, "SIM-judge-small": 0.25}
PEOPLE = {f"SIM-person-{number}": 0.06 for number in range(6)}
# Birch's answers are long, and all judges but the large one pass this share of its bad ones.
FOOLED = 0.5


def votes_on(system, rng):
    for number in range(ANSWERS):
        good = rng.random() < SYSTEMS[system]
        looks_good = good or (system == "birch" and rng.random() < FOOLED)
        people = rng.choice(list(PEOPLE), 2, replace=False) if number < SEEN_BY_PEOPLE else []
        for worker in [*JUDGES, *people]:
            seen = good if worker in PEOPLE or worker.endswith("large") else looks_good
            slips = rng.random() < (JUDGES | PEOPLE)[worker]
            yield f"{system}-{number:03}", system, worker, "good" if seen != slips else "bad"


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows = [row for system in SYSTEMS for row in votes_on(system, rng)]
    votes = pd.DataFrame(rows, columns=["task", "system", "worker", "label"])
    votes.to_csv(Path(__file__).with_name("sample_judged.csv"), index=False)

"""The speed of one EM pass, and fits to real sequences. Run `python -m benchmarks.bonus_fitting`.

The real sequences are read from the folder `sequences` under BAYESCROWD_DATA.
"""

import os
import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from bayescrowd import bonuses
from bayescrowd.bonuses.states.estimate import em_step, estimate, pseudo_counts
from benchmarks.bonus_policies import REFERENCE, show


def seconds(work, number):
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=5)) / number


def hmmlearn_pass(sequences, model, implementation):
    """Its E and M steps alone, without the checks that `fit` makes first."""
    chain = CategoricalHMM(len(model.initial), n_iter=1, implementation=implementation, random_state=0)
    observed = sequences.quality.astype(int)[:, None], sequences.lengths
    chain.fit(*observed)
    return lambda: chain._do_mstep(chain._do_estep(*observed)[0])


def speed():
    rows = []
    for workers, tasks, states in (
        (50, 9, 2),
        (500, 20, 2),
        (3000, 50, 2),
        (500, 20, 4),
        (30, 300, 2),
        (30, 300, 4),
    ):
        sequences = bonuses.read_sequences(bonuses.simulate(REFERENCE, bonuses.pilot(workers, tasks)))
        model = estimate(sequences, states, 1, np.random.default_rng(0))
        ours = seconds(partial(em_step, sequences.rows, model, pseudo_counts(2, states)), 20)
        row = {"Workers": workers, "Tasks": tasks, "States": states, "Ours, ms": f"{1000 * ours:.2f}"}
        for implementation in "log", "scaling":
            theirs = seconds(hmmlearn_pass(sequences, model, implementation), 2)
            row[f"Times faster than `{implementation}`"] = f"{theirs / ours:.0f}"
        rows.append(row)
    show("One EM pass beside hmmlearn's", rows)


def real(folder):
    rows = []
    for path in sorted(folder.glob("*.csv")):
        start, fitted = time.process_time(), bonuses.fit(path)
        chosen = fitted.selection.query("chosen").iloc[0]
        gain = chosen["held_out"] - chosen["held_out_no_effect"]
        codes = [warning.code for warning in fitted.warnings]
        rows.append(
            {"Data": path.stem, "States": fitted.model.states, "Held out": f"{chosen['held_out']:.4f}"}
            | {"No effect": f"{chosen['held_out_no_effect']:.4f}"}
            | {"Difference": f"{gain:+.4f} ± {chosen['difference_error']:.4f}"}
            | {"Confounded": "yes" if fitted.model.confounding else "no"}
            | {"R-hat": f"{fitted.chains.convergence.r_hat:.3f}"}
            | {"Predictive check": "fails" if "predictive-check" in codes else "passes"}
            | {"CPU seconds": f"{time.process_time() - start:.0f}"}
        )
    show("Log-likelihood an answer, on held-out workers", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", DeprecationWarning)
    speed()
    if os.environ.get("BAYESCROWD_DATA"):
        real(Path(os.environ["BAYESCROWD_DATA"], "sequences"))

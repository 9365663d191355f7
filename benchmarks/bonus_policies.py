"""What learned schedules earn on simulated workers. Run `python -m benchmarks.bonus_policies [PART...]`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from bayescrowd import bonuses
from bayescrowd.bonuses.planning.evaluation import evaluate
from bayescrowd.bonuses.planning.stakes import Stakes
from benchmarks import printing

VALUE, COST, TEST_WORKERS = 0.15, 0.05, 20_000
REFERENCE = bonuses.load_model(Path(__file__).parents[1] / "models" / "reference_workers.json")
INDIFFERENT = bonuses.StateModel(
    bonuses.Parameters(REFERENCE.estimate.initial, *(part[[0, 0]] for part in REFERENCE.estimate[1:]))
)
MODELS = {"reference model": REFERENCE, "ignores bonuses": INDIFFERENT}
PAPERS = {name: name for name in bonuses.populations.NAMED}


def trained(population, workers, tasks, seed):
    return bonuses.fit(
        bonuses.simulate(population, bonuses.pilot(workers, tasks, seed=seed), seed=seed), seed=seed
    )


def planned(fitted, tasks, seed, **options):
    return bonuses.plan(fitted, tasks=tasks, value_high=VALUE, cost=COST, seed=seed, **options)


def earned(population, offers, seed):
    """Exact under a worker-state model. Otherwise simulated, on the same new workers for every policy."""
    if isinstance(population, bonuses.StateModel):
        return evaluate(offers, population.possibilities, Stakes(VALUE, 0, (0, COST))).utility[0]
    work = bonuses.simulate(population, offers, TEST_WORKERS, seed=1000 + seed)
    return (work["quality"] * (VALUE - COST * work["bonus"])).sum() / TEST_WORKERS


def show(title, rows):
    table = pd.DataFrame(rows)
    printing.show(title, table.astype(str).set_index(table.columns[0]))


def mean(values, spec=".4f"):
    return f"{np.mean(values):{spec}} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.4f}"


def learning(seeds=10):
    rows = []
    for name, true in MODELS.items():
        plans = [planned(trained(true, 500, 20, seed), 9, seed) for seed in range(seeds)]
        ours = [earned(true, plan.schedule, 0) for plan in plans]
        known = planned(true, 9, 0)
        rows.append(
            {"Workers": name, "No bonus": f"{known.row('none')['utility']:.4f}", "Learned": mean(ours)}
            | {"Worst seed": f"{min(ours):.4f}", "Best possible": f"{known.row('optimal')['utility']:.4f}"}
        )
    show(f"500 workers of 20 tasks, then 9 tasks ({seeds} seeds)", rows)


def paper(seeds=2):
    rows = []
    for name, population in PAPERS.items():
        runs, states = [], []
        for seed in range(seeds):
            fitted = trained(population, 3000, 50, seed)
            plan = planned(fitted, 10, seed)
            offers = {
                **plan.schedules,
                "random": bonuses.pilot(TEST_WORKERS, 10, 0.5),
                "written": plan.schedule,
            }
            treatments = "none", "always", "random", "lookahead-2", "mls-mdp", "q-mdp", "optimal", "written"
            runs.append({policy: earned(population, offers[policy], seed) for policy in treatments})
            states.append(str(fitted.model.states))
        rows.append(
            {"Workers": name, "States": ", ".join(states), **pd.DataFrame(runs).mean().map("{:.3f}".format)}
        )
    show(f"3,000 workers of 50 tasks, then 10 tasks ({seeds} seeds)", rows)


def small_pilot(seeds=20):
    rows = []
    differences = []
    warned = []
    for name, population in (MODELS | PAPERS).items():
        runs = []
        for seed in range(seeds):
            fitted = trained(population, 50, 10, seed)
            warned += [(name, warning.code) for warning in fitted.warnings]
            whole, point = (planned(fitted, 10, seed, posterior=posterior) for posterior in (True, False))
            schedules = whole.schedules["none"], point.schedules["optimal"], whole.schedules["optimal"]
            runs.append(
                [earned(population, one, seed) for one in (*schedules, point.schedule, whole.schedule)]
            )
        names = "No bonus", "Estimate", "Posterior", "Estimate, guarded", "Posterior, guarded"
        table = pd.DataFrame(runs, columns=names)
        differences.append(table["Posterior, guarded"] - table["Estimate, guarded"])
        rows.append(
            {
                "Workers": name,
                **table.mean().map("{:.4f}".format),
                "Difference": mean(differences[-1], "+.4f"),
            }
        )
    show(f"50 workers of 10 tasks, then 10 tasks ({seeds} seeds)", rows)
    print(f"Posterior less estimate, guarded, over all five: {mean(np.mean(differences, axis=0), '+.4f')}\n")
    counts = pd.DataFrame(warned, columns=["Workers", "code"]).value_counts().unstack(fill_value=0)
    show(f"Fits with each warning, of {seeds}", counts.reset_index())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (learning, paper, small_pilot)}
    for part in sys.argv[1:] or parts:
        parts[part]()

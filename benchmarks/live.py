"""Simulated workers on a batch: bonuses that are learned as it goes, pay on routed votes, and stopping.

python -m benchmarks.live [--seeds 6] [--only offers|pay|stopping]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bayescrowd as bc
from bayescrowd.bonuses.states.model import Parameters, StateModel
from bayescrowd.live.checking import Checking
from benchmarks.printing import show

REFERENCE = bc.bonuses.load_model(Path(__file__).parent.parent / "models" / "reference_workers.json")
IGNORING = StateModel(
    Parameters(REFERENCE.estimate.initial, *(part[[0, 0]] for part in REFERENCE.estimate[1:]))
)
WORKERS = 500
SESSION = 20
AT_ONCE = 15
VOTES_A_TASK = 4
VALUE = 0.15
BONUS = 0.05


def batch_of(folder, tasks, classes, seed, numbers=None, **options):
    table = pd.DataFrame({"task": range(tasks), "text": "a task"})
    table = table if numbers is None else table.join(pd.DataFrame(numbers).add_prefix("x"))
    content = "none" if numbers is None else "x*"
    return bc.Batch.create(
        folder, table, classes=list(range(classes)), prompt="Which?", content=content, seed=seed, **options
    )


def answer(rng, truth, classes, right):
    return int((truth + (not right) * rng.integers(1, classes)) % classes)


def offers(name, classes, seed):
    """Utility a worker. Under every policy, a bonus counts as paid for a right answer."""
    model = {"reference": REFERENCE, "ignore bonuses": IGNORING}[name]
    initial, transition, high = model.estimate
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=WORKERS * SESSION // VOTES_A_TASK)
    state = rng.choice(2, WORKERS, p=initial)
    coming = list(range(WORKERS))
    held = []
    utility = 0
    with TemporaryDirectory() as folder:
        batch = batch_of(
            folder, len(truth), classes, seed, session=SESSION, value_high=VALUE, bonus_cost=BONUS
        )
        while coming or held:
            if coming and len(held) < AT_ONCE:
                worker = coming.pop()
            else:
                worker, assignment = held.pop(rng.integers(len(held)))
                offer = int(assignment.offer is not None)
                state[worker] = rng.choice(2, p=transition[offer, state[worker]])
                chance = high[offer, state[worker]]
                utility += chance * (VALUE - offer * BONUS)
                batch.answer(
                    assignment.id, answer(rng, truth[assignment.task], classes, rng.random() < chance)
                )
            if assignment := batch.next(f"w{worker}"):
                held.append((worker, assignment))
    policies = bc.bonuses.plan(model, tasks=SESSION, value_high=VALUE, cost=BONUS).policies.set_index(
        "policy"
    )["utility"]
    return {
        "workers": name,
        "classes": classes,
        "Never": policies["none"],
        "Always": policies["always"],
        "Live": utility / WORKERS,
        "Instant grades": policies["optimal"],
    }


def crowd(rng, workers, tasks):
    """Each worker's skill, with a tenth who guess; and each task's ease."""
    return rng.uniform(0.45, 0.9, workers) * (np.arange(workers) % 10 != 9), rng.beta(4, 1, tasks)


def routed(batch, rng, skill, ease, truth, classes, after=lambda: None):
    """They work until none gets a task. This gives who was sent away before that."""
    sent_away = np.zeros(len(skill), bool)
    working = list(range(len(skill)))
    while working:
        worker = working.pop(0)
        if assignment := batch.next(f"w{worker:02}"):
            batch.answer(
                assignment.id,
                vote(rng, skill[worker] * ease[assignment.task], truth[assignment.task], classes),
            )
            working.append(worker)
            after()
        sent_away[worker] = not assignment and batch.work.is_stopped(batch.work.named(f"w{worker:02}"))
    return sent_away


def vote(rng, knows, truth, classes):
    return int(truth if rng.random() < knows else rng.integers(classes))


def pay(classes, telling, seed, tasks=800, workers=30):
    """At a rate of 1 for perfect work, with three votes a task either way. Content is `telling` or absent."""
    rng = np.random.default_rng(seed)
    skill, ease = crowd(rng, workers, tasks)
    truth = rng.integers(classes, size=tasks)
    numbers = np.eye(classes)[truth] + rng.normal(0, 0.8, (tasks, classes)) if telling else None
    teams = [(task, worker) for task in range(tasks) for worker in rng.choice(workers, 3, replace=False)]
    rows = [
        (task, f"w{worker:02}", vote(rng, skill[worker] * ease[task], truth[task], classes))
        for task, worker in teams
    ]
    fixed = bc.fit(pd.DataFrame(rows, columns=["task", "worker", "label"]), engine="map")
    with TemporaryDirectory() as folder:
        batch = batch_of(folder, tasks, classes, seed, numbers, max_votes=3 * tasks)
        sent_away = routed(batch, rng, skill, ease, truth, classes)
        fits = {"fixed": fixed, "routed": batch.fit}
    good = skill > np.median(skill)
    found = {
        "classes": classes,
        "content": "yes" if telling else "no",
        "honest, sent away": sent_away[skill > 0].mean(),
        "guessers, sent away": sent_away[skill == 0].mean(),
    }
    for name, fit in fits.items():
        paid = bc.rewards.compute(fit, rate=1).payouts
        found[f"pay, {name}"] = float(paid["amount"][good].sum() / paid["votes"][good].sum())
        found[f"right, {name}"] = np.mean(fit.labels["label"] == truth)
    return found | {"ratio of pay": found["pay, routed"] / found["pay, fixed"]}


def stopping(target, seed, tasks=600, workers=20, classes=3):
    """The expert checks first, so the batch looks at its accuracy after every fit."""
    rng = np.random.default_rng(seed)
    skill, ease = crowd(rng, workers, tasks)
    truth = rng.integers(classes, size=tasks)
    with TemporaryDirectory() as folder:
        batch = batch_of(folder, tasks, classes, seed, max_votes=8 * tasks, accuracy=target)
        checking = Checking(batch.work)
        while case := checking.case():
            checking.answer(case.task, True, int(truth[case.task]))
        routed(batch, rng, skill, ease, truth, classes)
        right = np.mean(batch.labels["label"] == truth)
        stopped = batch.work.outlook.reached
        return {
            "target": target,
            "stopped": stopped,
            "right": right,
            "broken": stopped and right < target,
            "votes a task": len(batch.log.task) / tasks,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--only", choices=["offers", "pay", "stopping"])
    given = parser.parse_args()
    studies = {
        "offers": (
            offers,
            [(name, classes) for name in ("reference", "ignore bonuses") for classes in (4,)],
            "Live",
        ),
        "pay": (pay, [(2, False), (4, False), (2, True)], "ratio of pay"),
        "stopping": (stopping, [(0.8,), (0.9,)], "right"),
    }
    for title in [given.only] if given.only else studies:
        trial, cases, watched = studies[title]
        jobs = (delayed(trial)(*case, seed) for case in cases for seed in range(given.seeds))
        results = pd.DataFrame(Parallel(-1, verbose=1)(jobs))
        groups = results.groupby(list(results.columns[: len(cases[0])]))
        show(title.capitalize(), groups.mean().assign(**{f"least {watched}": groups[watched].min()}))


if __name__ == "__main__":
    main()

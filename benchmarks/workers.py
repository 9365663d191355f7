"""Rings of copies added to real logs, and workers who turn to guessing.

python -m benchmarks.workers
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from bayescrowd.inference.checks.scores import credit
from bayescrowd.workers.copies import copies_in
from benchmarks import public
from benchmarks.printing import show
from benchmarks.rewards import every_log, fit, pay_and_score, with_workers
from tests.crowds import coin, simulate

RING_TASKS, CHANGED, LAPSE, CHECK = 300, 0.05, 60, 100


def rings(name, log, rng):
    thin, classes, real = public.few_votes(log), len(log.classes), len(log.workers)
    before = fit(public.without_gold(thin))
    for size in (2, 3, 4, 5):
        tasks = rng.permutation(np.flatnonzero(log.has_gold))[:RING_TASKS]
        changes = (rng.random((size, len(tasks))) < CHANGED) * rng.integers(1, classes, (size, len(tasks)))
        after = fit(
            with_workers(thin, [tasks] * size, (rng.integers(classes, size=len(tasks)) + changes) % classes)
        )
        flagged = after.workers["flag"] == "copies"
        right = [credit(each.probabilities[tasks], log.gold[tasks]).mean() for each in (before, after)]
        yield {
            "Accounts": size,
            "Flagged": flagged[real:].mean(),
            "Pay a vote": pay_and_score(after.log, real, after)["pay"][real:].mean(),
            "Accuracy lost": right[0] - right[1],
            "Real workers flagged": flagged[:real].mean(),
        }


def lookalikes(log, rng):
    """A second account of a real worker, and two experts who answer on their own."""
    classes, real = len(log.classes), len(log.workers)

    def changed(labels, share):
        return (labels + (rng.random(len(labels)) < share) * rng.integers(1, classes, len(labels))) % classes

    def linked(tasks, answers, first):
        both, checked = with_workers(log, [tasks] * len(answers), answers), np.zeros(len(log.tasks), bool)
        checked[rng.permutation(tasks[log.has_gold[tasks]])[:CHECK]] = True
        with_gold = replace(both, gold=log.keep_gold(checked).gold)
        found = {"no gold": copies_in(both), "with gold": copies_in(with_gold)}
        return {
            f"{verdict}, {given}": head[first] == head[-1]
            for given, copies in found.items()
            for verdict, head in (("Copies", copies.original), ("Marked", copies.alike))
        }

    for worker in rng.permutation(np.flatnonzero(log.worker_votes >= 60))[:6]:
        tasks, labels = log.task[log.worker == worker], log.label[log.worker == worker]
        for name, share in (("An exact copy", 0), (f"A copy with {CHANGED:.0%} changed", CHANGED)):
            yield {"Accounts": name} | linked(tasks, [changed(labels, share)], worker)
    for accuracy, size in product((0.9, 0.95, 0.98, 1), (60, RING_TASKS)):
        tasks = rng.permutation(np.flatnonzero(log.has_gold))[:size]
        answers = [changed(log.gold[tasks], 1 - accuracy) for _ in range(2)]
        yield {"Accounts": f"Two experts, {accuracy:.0%} right"} | linked(tasks, answers, real)


def decline(log, rng):
    """Votes are put in a random order, and a tenth of the busy, good workers flip coins for their last ones."""
    time = rng.permutation(len(log.task))
    left = pd.Series(time).groupby(log.worker).rank(ascending=False).to_numpy()
    workers = fit(log).workers
    busy = np.flatnonzero((workers["votes"] >= 2 * LAPSE) & (workers["flag"] == "invite"))
    turned = rng.permutation(busy)[: -(-len(busy) // 10)]
    guess = np.isin(log.worker, turned) & (left <= LAPSE)
    label = np.where(guess, rng.integers(len(log.classes), size=len(time)), log.label).astype(np.int32)
    flag = fit(
        replace(log, label=label, details=pd.DataFrame({"time": pd.to_datetime(time, unit="s", utc=True)}))
    ).workers["flag"]
    caught = ~flag[turned].isin(["", "invite"])
    return np.array(
        [caught.sum(), len(turned), (flag.drop(turned) == "declining").sum(), len(flag) - len(turned)]
    )


def main():
    rows, pairs, real = [], [], 0
    for name, log, rng in every_log():
        rows += rings(name, log, rng)
        real += sum(decline(public.without_gold(log), rng) for _ in range(2))
        pairs += [*lookalikes(log, rng), *lookalikes(public.few_votes(log), rng)]
    table = pd.DataFrame(rows).groupby("Accounts")
    worst = {"Most pay": table["Pay a vote"].max(), "Most accuracy lost": table["Accuracy lost"].max()}
    show(
        "Rings of copies",
        table.mean().assign(**worst),
        dict.fromkeys([*rows[0], *worst], ".1%") | {"Accounts": "d"},
    )
    flagged = pd.DataFrame(pairs).groupby("Accounts", sort=False).mean()
    show("Pairs that are flagged", flagged, dict.fromkeys(flagged, ".0%"))
    counts = {"The twenty real logs": real}
    for accuracy in (0.95, 0.85):
        logs = (simulate([coin(accuracy)] * 40, 3000, 3, seed=seed).log for seed in range(15))
        counts[f"Simulated, {accuracy:.0%} workers"] = sum(
            decline(log, np.random.default_rng(0)) for log in logs
        )
    found = {
        name: {"Turned": n[1], "Flagged": n[0] / n[1], "Steady workers flagged": n[2] / n[3]}
        for name, n in counts.items()
    }
    show(
        f"Workers who guess for their last {LAPSE} votes",
        pd.DataFrame(found).T,
        {"Turned": ".0f", "Flagged": ".0%", "Steady workers flagged": ".2%"},
    )


if __name__ == "__main__":
    main()

"""Simulated tasks whose words and numbers say something of their truth, and votes on them."""

import numpy as np
import pandas as pd

ALPHABETS = {
    "latin": ("abcdefghijklmnopqrstuvwxyz", " "),
    "greek": ("ΑΒΓΔΕΖΗΘικλμνξπρστυφχψω", " "),
    "chinese": ("".join(map(chr, range(0x4E00, 0x4E50))), ""),
}


def texts(truth, rng, script="latin"):
    letters, space = ALPHABETS[script]
    words = np.array(["".join(rng.choice(list(letters), 2 if not space else 5)) for _ in range(200)])
    telling = 10 * truth[:, None] + rng.integers(0, 10, (len(truth), 8))
    chosen = np.where(rng.random(telling.shape) < 0.3, telling, rng.integers(0, 200, telling.shape))
    return [space.join(row) for row in words[chosen]]


def who_votes(voted, depth, rng, workers=12):
    return np.repeat(np.arange(voted), depth), np.argsort(rng.random((voted, workers)))[:, :depth].ravel()


def classes(seed=0, tasks=500, voted=400, depth=2, right=0.75, script="latin"):
    """The votes, the table of tasks and the truth."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 3, tasks)
    task, worker = who_votes(voted, depth, rng)
    label = (truth[task] + (rng.random(len(task)) > right) * rng.integers(1, 3, len(task))) % 3
    names = np.array(["a", "b", "c"])
    votes = pd.DataFrame({"task": task, "worker": worker, "label": names[label]})
    table = pd.DataFrame({"task": np.arange(tasks), "text": texts(truth, rng, script)})
    return votes, table.assign(system=rng.choice(["x", "y"], tasks)), names[truth]


def ratings(seed=0, tasks=500, voted=400, depth=2):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(tasks, 4))
    truth = 50 + 8 * numbers[:, 0] + 5 * rng.normal(size=tasks)
    task, worker = who_votes(voted, depth, rng)
    votes = pd.DataFrame(
        {"task": task, "worker": worker, "label": (truth[task] + 10 * rng.normal(size=len(task))).round(1)}
    )
    return votes, pd.DataFrame(numbers).add_prefix("x").rename_axis("task").reset_index(), truth


def ticks(seed=0, tasks=500, voted=400, depth=2):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(tasks, 3))
    truth = numbers + 0.5 * rng.normal(size=numbers.shape) > 0.3
    task, worker = who_votes(voted, depth, rng)
    ticked = truth[task] ^ (rng.random((len(task), 3)) < 0.2)
    label = ["|".join(np.compress(row, ["a", "b", "c"])) or "none" for row in ticked]
    votes = pd.DataFrame({"task": task, "worker": worker, "label": label})
    return votes, pd.DataFrame(numbers).add_prefix("x").rename_axis("task").reset_index(), truth

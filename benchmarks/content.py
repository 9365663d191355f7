"""What the tasks' content adds to their votes, beside cleanlab's CROWDLAB.

python -m benchmarks.content FOLDER [--seeds 2]

FOLDER holds `content/NAME/` with `label.csv`, `tasks.csv` and `truth.csv`. Each log is scored with the constants that
do best on the other logs.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.sparse import csr_array, hstack

import bayescrowd as bc
from bayescrowd.inference.checks.scores import scores
from bayescrowd.inference.content.features import Features
from bayescrowd.inference.labeller.learner import Learner
from bayescrowd.logs.whole import WholeLog
from bayescrowd.models import ContentModel
from bayescrowd.workers.copies import originals, with_copies
from benchmarks import public
from benchmarks.printing import show

ALL = 99
DEPTHS = 1, 2, 3, ALL
GOLDS = 0, 100
RIDGES = 1.0, 3.0, 10.0
HALVES = 1.0, 3.0, 9.0
VOTES = "Votes alone"
OURS = "With content"
SHUFFLED = "Shuffled content"
PEER = "CROWDLAB"
UNVOTED = "No vote"


def read(folder):
    return bc.read(folder / "label.csv", gold=folder / "truth.csv", inputs=folder / "tasks.csv", content="*")


def crowdlab(log):
    """On our features, with a logistic regression of the majority's labels in five folds. Gold is one more voter."""
    from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    table = np.full((len(log.tasks), len(log.workers) + 1), np.nan)
    table[log.task, log.worker] = log.label
    table[log.has_gold, -1] = log.gold[log.has_gold]
    table = table[:, ~np.isnan(table).all(axis=0)]
    rows = Features.of(log.content).rows(log.content)
    features = 3 * hstack([rows.words, csr_array(rows.numbers)], "csr")
    labels = np.where(log.has_gold, log.gold, get_majority_vote_label(table, verbose=False))
    model = LogisticRegression(solver="newton-cg", tol=1e-3)
    predicted = np.full((len(labels), len(log.classes)), 1e-6)
    predicted[:, np.unique(labels)] += cross_val_predict(model, features, labels, method="predict_proba")
    found = get_label_quality_multiannotator(
        table, predicted / predicted.sum(axis=1, keepdims=True), return_weights=True, verbose=False
    )
    # It gives only the winner's probability. This is its paper's weighted mean, with the weights that it returns.
    given = table[..., None] == np.arange(len(log.classes))
    votes = given.any(axis=2)
    agreement = ((table == labels[:, None]).sum(axis=1) / votes.sum(axis=1))[votes.sum(axis=1) > 1].mean()
    said = np.where(given, agreement, (1 - agreement) / (len(log.classes) - 1)) * votes[..., None]
    total = found["model_weight"] * predicted + np.einsum("twk,w->tk", said, found["annotator_weight"])
    return total / total.sum(axis=1, keepdims=True)


def learned_from(log):
    whole = WholeLog.of(log)
    return Learner().learn(with_copies(whole, originals(whole)).votes_alone)


def with_content(learned, log, **constants):
    learner = Learner(content_model=ContentModel(**constants))
    return learner.with_content(learned, WholeLog.of(log)).labeller


def trial(folder, depth, gold, seed):
    full = read(folder)
    log = public.with_check(public.few_votes(full, depth, seed), gold, seed)
    scored = full.has_gold & ~log.has_gold
    learned = learned_from(log)
    shuffled = replace(log, content=log.content.sample(frac=1, random_state=seed).reset_index(drop=True))
    beliefs = {
        (VOTES, 0, 0): learned.labeller.label(log),
        (SHUFFLED, 0, 0): with_content(learned, shuffled).label(shuffled),
    }
    # It learns its weights from tasks with several votes.
    if depth > 1 and not seed:
        beliefs[PEER, 0, 0] = crowdlab(log)
    silent = log.keep_votes(np.zeros(len(log.task), bool))
    for ridge, half in product(RIDGES, HALVES):
        labeller = with_content(learned, log, ridge=ridge, half=half)
        beliefs[OURS, ridge, half] = labeller.label(log)
        beliefs[UNVOTED, ridge, half] = labeller.label(silent)
    about = {"log": folder.name, "votes": depth, "gold": gold, "seed": seed}
    return [
        about
        | dict(zip(("method", "ridge", "half"), key, strict=True))
        | scores(belief[scored], full.gold[scored])
        for key, belief in beliefs.items()
    ]


def with_constants_of_others(results):
    """For each log, only the rows whose constants give the other logs the least Brier score."""
    ours = results[results["method"] == OURS].assign(family=lambda rows: rows["log"].map(public.family))
    kept = [results[results["ridge"] == 0]]
    for name in results["log"].unique():
        others = ours[ours["family"] != public.family(name)]
        ridge, half = others.groupby(["ridge", "half"])["brier"].mean().idxmin()
        print(f"{name}: ridge {ridge:g}, half {half:g}")
        kept.append(
            results[(results["log"] == name) & (results["ridge"] == ridge) & (results["half"] == half)]
        )
    return pd.concat(kept)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    cases = product(sorted(given.folder.glob("content/*/")), DEPTHS, GOLDS, range(given.seeds))
    found = Parallel(-1, verbose=1)(delayed(trial)(*case) for case in cases)
    results = with_constants_of_others(pd.DataFrame([row for rows in found for row in rows]))
    by_log = results.pivot_table("accuracy", ["gold", "votes", "log"], "method")
    gains = 100 * by_log[[OURS, SHUFFLED]].sub(by_log[VOTES], axis=0)
    show("Points of accuracy gained", gains.groupby(["gold", "votes"]).agg(["mean", "min"]).set_axis(
        ["Content", "Worst log", "Shuffled", "Worst log, shuffled"], axis=1), "z.1f")  # fmt: skip
    show("By log", gains[OURS].unstack("log"), "z.1f")
    first = results[results["seed"] == 0]
    for score in ("accuracy", "brier", "calibration_error"):
        show(score, first.pivot_table(score, ["gold", "votes"], "method"))
    worst = results[results["method"] == OURS].groupby(["gold", "log"])["calibration_error"].mean()
    show("Calibration error by log", worst.unstack("log"))


if __name__ == "__main__":
    main()

"""Ratings, pairs and several labels on real logs with a known truth, beside other tools.

    python -m benchmarks.kinds FOLDER [PART ...]

The folder has ratings/, pairs/ and several/, each with NAME/label.csv and truth.csv. The parts are `ratings`,
`pairs`, `several`, `held-out`, `gold`, `guessers` and `speed`; by default all. For each log, "ours" takes the
constants that do best on the *other* logs of its kind.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import bayescrowd as bc
from bayescrowd.inference.engines.propagation import learn
from bayescrowd.logs import tidy
from bayescrowd.models import PairModel, RatingModel, TickModel
from bayescrowd.workers.account import Account
from benchmarks.printing import show

RATING_MODELS = [
    RatingModel(slope_spread=slope, noise_spread=noise, slips=slips)
    for slope in (0.1, 0.2, 0.3)
    for noise in (0.3, 0.5)
    for slips in (1e-5, 1e-3)
]
PAIR_MODELS = [PairModel(slope_spread=slope, score_sd=sd) for slope in (0.15, 0.3) for sd in (2.0, 4.0, 6.0)]
TICK_MODELS = [
    TickModel(quirk_sd=quirk, tempering=part) for quirk in (0.5, 1.0) for part in (0.35, 0.5, 0.7, 1.0)
]
REPEATS = 5


def folders(root, kind):
    return [folder for folder in sorted((root / kind).iterdir()) if (folder / "truth.csv").is_file()]


@cache
def votes_of(folder):
    return pd.read_csv(folder / "label.csv", dtype=str, keep_default_na=False)


def truth_of(folder):
    table = pd.read_csv(folder / "truth.csv", dtype=str, keep_default_na=False)
    return table.set_index(table.columns[0])["truth"]


def chosen_elsewhere(scores, merit):
    """`scores` is {log: {model: figures}}. For each log, those of the model with the most merit on the others."""
    return {
        name: own[
            max(
                own,
                key=lambda model: np.mean(
                    [merit(each[model]) for other, each in scores.items() if other != name]
                ),
            )
        ]
        for name, own in scores.items()
    }


def report(title, methods, columns):
    rows = {(method, log): figures for method, by_log in methods.items() for log, figures in by_log.items()}
    table = pd.DataFrame(rows, columns).T
    for column in columns:
        wide = table[column].unstack().loc[list(methods)]
        show(f"{title}: {column}", wide.assign(mean=wide.mean(axis=1)), ".4f" if column == "Brier" else ".3f")


def ratings(root):
    methods, ours = {"plain mean": {}, "median": {}}, {}
    for folder in folders(root, "ratings"):
        log, truth = bc.read(votes_of(folder), answers="ratings"), truth_of(folder).astype(float)
        given = pd.Series(log.numbers[log.label]).groupby(log.tasks[log.task])

        def scored(scores, truth=truth, plain=given.mean()):  # noqa: B008
            error, plain_error = (((each[truth.index] - truth) ** 2).mean() for each in (scores, plain))
            return scores.corr(truth), (error / plain_error) ** 0.5

        methods["plain mean"][folder.name], methods["median"][folder.name] = (
            scored(given.mean()),
            scored(given.median()),
        )
        ours[folder.name] = {
            model: scored(pd.Series(learn(model, log, Account.of(log)).belief[:, 0], log.tasks))
            for model in RATING_MODELS
        }
        ours[folder.name][RatingModel()] = scored(bc.fit(log).labels.set_index("task")["score"])
    methods["ours"] = chosen_elsewhere(ours, lambda figures: figures[0] - figures[1])
    methods["ours, the defaults"] = {name: own[RatingModel()] for name, own in ours.items()}
    report("Ratings", methods, ["correlation with the truth", "RMSE against the plain mean's"])


def _pair_cases(votes):
    yield "whole", votes
    for seed in range(REPEATS):
        rng = np.random.default_rng(seed)
        yield "a fifth", votes.sample(frac=0.2, random_state=rng)
        honest, guessed = (votes.sample(frac=0.3, random_state=rng) for _ in range(2))
        label = guessed["left"].where(rng.random(len(guessed)) < 0.5, guessed["right"])
        yield (
            "guessers",
            pd.concat([honest, guessed.assign(worker="guesser " + guessed["worker"], label=label)]),
        )


def pairs(root):
    from crowdkit.aggregation import BradleyTerry, NoisyBradleyTerry

    peers = {
        "crowd-kit Bradley-Terry": BradleyTerry(n_iter=100),
        "crowd-kit noisy Bradley-Terry": NoisyBradleyTerry(),
    }
    rows = []
    for folder in folders(root, "pairs"):
        votes, truth = votes_of(folder), truth_of(folder).astype(float)
        group = (
            votes.assign(group=votes.get("group", ""))
            .melt("group", ["left", "right"])
            .groupby("value")["group"]
            .first()
        )
        group = group[truth.index].to_numpy(object)
        ordered = (truth.to_numpy()[:, None] > truth.to_numpy()) & (group[:, None] == group)
        for case, some in _pair_cases(votes):
            some = some[["worker", "left", "right", "label"]].reset_index(drop=True)
            log = bc.read(some)
            found = {name: peer.fit_predict(some.astype(object)) for name, peer in peers.items()}
            found |= {
                model: pd.Series(learn(model, log, Account.of(log)).state["items"].mean, log.items)
                for model in PAIR_MODELS
            }
            for method, scores in found.items():
                scores = scores.reindex(truth.index).fillna(scores.median()).to_numpy(float)
                rows.append(
                    (method, folder.name, case, (np.sign(scores[:, None] - scores)[ordered].mean() + 1) / 2)
                )
    table = (
        pd.DataFrame(rows, columns=["method", "log", "case", "right"])
        .groupby(["method", "log", "case"], sort=False)["right"]
        .mean()
    )
    table = table.unstack(["log", "case"], sort=False)
    ours = {
        name: {model: table[name].loc[model] for model in PAIR_MODELS} for name in table.columns.unique("log")
    }
    chosen = {
        "ours": pd.concat(chosen_elsewhere(ours, np.mean)),
        "ours, the defaults": table.loc[PairModel()],
    }
    table = pd.concat([table.loc[list(peers)], pd.DataFrame(chosen).T])
    table.columns = table.columns.map(", ".join)
    show("Pairs in the right order", table.assign(mean=table.mean(axis=1)))


def several(root):
    from crowdkit.aggregation import DawidSkene

    methods, ours = {"majority": {}, "crowd-kit Dawid-Skene by box": {}}, {}
    for folder in folders(root, "several"):
        log, truth = bc.read(votes_of(folder), answers="several"), truth_of(folder)
        true = np.array([[box in ticks.split("|") for box in log.options] for ticks in truth])
        known = log.tasks.get_indexer(truth.index)

        def scored(belief, true=true, known=known):
            ticked = belief[known] > 0.5
            return 2 * (ticked & true).sum() / (ticked.sum() + true.sum()), (
                (belief[known] - true) ** 2
            ).mean()

        votes, ticks = (
            pd.DataFrame({"task": log.task, "worker": log.worker}),
            log.ticks[log.label].astype(int),
        )
        by_box = [
            DawidSkene(n_iter=100).fit_predict_proba(votes.assign(label=box))[1].sort_index()
            for box in ticks.T
        ]
        methods["majority"][folder.name] = scored(pd.DataFrame(ticks).groupby(log.task).mean().to_numpy())
        methods["crowd-kit Dawid-Skene by box"][folder.name] = scored(np.transpose(by_box))
        ours[folder.name] = {model: scored(bc.fit(log, model).belief) for model in TICK_MODELS}
    methods["ours"] = chosen_elsewhere(ours, lambda figures: -figures[1])
    methods["ours, the defaults"] = {name: own[TickModel()] for name, own in ours.items()}
    report("Several labels", methods, ["F1", "Brier"])


def held_out(root):
    """This log has no truth, so it had no part in any constant."""
    import choix
    import evalica

    log = bc.read(votes_of(root / "pairs" / "arguments"))
    hidden = np.random.default_rng(0).random(len(log.task)) < 0.2
    seen, asked = log.keep_votes(~hidden), log.keep_votes(hidden & (log.label != 1))
    left, right = seen.sides[:, seen.task]
    winners = np.array([evalica.Winner.X, evalica.Winner.Draw, evalica.Winner.Y], object)[seen.label]
    # choix has no ties.
    wins = np.where(seen.label == 0, [left, right], [right, left]).T[seen.label != 1].tolist()
    found = learn(PairModel(), seen, Account.of(seen))
    scores = {
        "evalica": np.log(
            evalica.bradley_terry(left.tolist(), right.tolist(), list(winners)).scores.sort_index().to_numpy()
            + 1e-9
        ),
        **{
            f"choix, alpha {alpha}": choix.ilsr_pairwise(
                len(log.items), wins, alpha=alpha, max_iter=1000, tol=1e-4
            )
            for alpha in (1e-5, 1e-4, 1e-3)
        },
        "ours, from the scores alone": found.state["items"].mean,
    }
    first, second = asked.sides[:, asked.task]
    chances = {name: expit(score[first] - score[second]) for name, score in scores.items()}
    slope, lean, log_margin = found.parameters.crowd.mean[:, asked.worker]
    flat = 1 / np.sqrt(1 + np.pi / 8 * slope**2 / found.state["totals"][asked.task, 0])
    gap = slope * found.state["mean"][asked.task] + lean * (1 - 2 * asked.swapped)
    one, other = (expit(flat * (sign * gap - np.exp(log_margin))) for sign in (1, -1))
    chances["ours, knowing the worker and the task"] = one / (one + other)
    given = {name: np.where(asked.label == 0, chance, 1 - chance) for name, chance in chances.items()}
    rows = {
        name: {"right": (p > 0.5).mean(), "log loss": -np.log(p.clip(1e-6)).mean()}
        for name, p in given.items()
    }
    show("A hidden fifth of the votes on arguments, less ties", pd.DataFrame(rows).T, ".4f")


def gold(root):
    rows = []
    for folder in folders(root, "ratings"):
        log = bc.read(votes_of(folder), answers="ratings", gold=folder / "truth.csv")
        truth = log.numbers[log.gold]
        for seed in range(2 * REPEATS):
            shown = np.random.default_rng(seed).permutation(len(truth)) < 50
            fit = bc.fit(log.keep_gold(shown), draws=10)
            labels, mean = fit.labels[~shown], bc.estimate(fit).table.iloc[0]
            held = (labels["score_low"] <= truth[~shown]) & (truth[~shown] <= labels["score_high"])
            rows.append((folder.name, held.mean(), mean.low <= truth.mean() <= mean.high))
    table = pd.DataFrame(rows, columns=["log", "a task's truth", "the mean"]).groupby("log").mean().T
    show("With 50 gold tasks, how often a 90% interval holds", table.assign(mean=table.mean(axis=1)), ".2f")


def guessers(root):
    """A fifth more votes come from new accounts that repeat real workers' tasks, with answers drawn from the log's."""
    rows = {}
    for kind in "ratings", "pairs", "several":
        for folder in sorted((root / kind).iterdir()):
            log, shares = bc.read(votes_of(folder), answers=kind), []
            for seed in range(3):
                rng, votes = np.random.default_rng(seed), tidy(log)
                order = rng.permutation(len(log.workers))
                copied = order[: 1 + np.searchsorted(np.cumsum(log.worker_votes[order]), 0.2 * len(votes))]
                added = votes[np.isin(log.worker, copied)]
                added = added.assign(
                    worker="guesser " + added["worker"], label=rng.choice(votes["label"], len(added))
                )
                paid = bc.rewards.compute(bc.fit(pd.concat([votes, added]), draws=50)).shares
                sums = paid.groupby(paid["worker"].str.startswith("guesser"))[["share", "votes"]].sum()
                shares.append((sums["share"] / sums["votes"]).to_numpy())
            real, guessing = np.mean(shares, axis=0)
            rows[kind, folder.name] = {
                "votes a worker": np.median(log.worker_votes[log.worker]),
                "pay": guessing / real,
            }
    table = pd.DataFrame(rows).T.rename_axis(["kind", "log"])
    show(
        "A guesser's pay a vote, as a share of the real workers'",
        table,
        {"votes a worker": ".0f", "pay": ".1%"},
    )
    show("The same, as the mean of each kind", table.groupby("kind")[["pay"]].mean(), ".1%")


def speed(root):
    shape, rng = (200_000, 2_000, 5), np.random.default_rng(0)
    rated = RatingModel().simulate(*shape).log
    truth = rng.integers(5, size=shape[0])[rated.task]
    label = np.where(rng.random(len(truth)) < 0.7, truth, rng.integers(5, size=len(truth)))
    logs = {
        "classes (5)": replace(rated, label=label, classes=tuple("abcde"), answers="classes"),
        "ratings": rated,
        "pairs (2,000 items)": PairModel().simulate(*shape, items=2000).log,
        "several (6 boxes)": TickModel().simulate(*shape).log,
    }
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, log in logs.items():
            tidy(log).drop(columns=["kind_of_answer", "classes"], errors="ignore").to_csv(
                Path(folder, "votes.csv"), index=False
            )
            times = []
            for run in range(2):
                command = [
                    sys.executable,
                    "-m",
                    "bayescrowd",
                    "fit",
                    f"{folder}/votes.csv",
                    "--out",
                    f"{folder}/{len(rows)}-{run}",
                ]
                start, used = time.perf_counter(), _processor_time()
                subprocess.run(command, check=True, capture_output=True)
                times.append((time.perf_counter() - start, _processor_time() - used))
            rows[name] = dict(zip(["seconds", "processor seconds"], np.min(times, axis=0), strict=True))
    show("A million simulated votes, from CSV to results", pd.DataFrame(rows).T, ".1f")


def _processor_time():
    return os.times().children_user + os.times().children_system


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (ratings, pairs, several, held_out, gold, guessers, speed)
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))

"""What people would say, from judges on every task and people on a few; and what `--max-error` accepts.

python -m benchmarks.proxies FOLDER [--draws 50]

FOLDER holds `proxies/summaries`, `proxies/answers` and the logs of `judges/`.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import t

import bayescrowd as bc
from bayescrowd import jobs
from benchmarks.printing import show
from tests.proxies.crowds import classes

OURS = "bayescrowd"
ALONE = "People alone"
SURE = 0.95
CHECKED = 200
ACCURACIES = {"65% right": 0.65, "72% right": 0.72, "80% right": 0.8, "90% right": 0.9}
MAX_ERRORS = 0.05, 0.1, 0.2


def summaries(folder):
    """The votes, the reading options, how many tasks people see, and rows with a `system` and its `value`."""
    votes = pd.read_csv(folder / "proxies/summaries/label.csv")
    return votes, {"answers": "ratings"}, 150, votes.assign(value=votes["label"])


def answers(folder):
    votes = pd.read_csv(folder / "proxies/answers/label.csv").dropna()
    sides = np.sort(votes[["model_a", "model_b"]].to_numpy(str))
    votes = votes.assign(task=votes["question_id"] + " " + sides[:, 0] + " " + sides[:, 1])
    votes = votes[votes["task"].isin(votes["task"][votes["kind"] != "person"])]
    won = votes["winner"].map({"model_a": 1, "tie": 0.5, "model_b": 0})
    values = [
        votes.assign(system=votes["model_a"], value=won),
        votes.assign(system=votes["model_b"], value=1 - won),
    ]
    return votes, {"task": "question_id"}, 100, pd.concat(values)


def ours(votes, options):
    """Each system's estimate and interval, and the first system if it is called sure to beat the second."""
    rated = "system" in votes
    fit = bc.fit(bc.read(votes if rated else votes.drop(columns="task"), **options), draws=250)
    table = bc.estimate(fit, "system" if rated else None).table.set_index("group" if rated else "class")
    rows = table.loc[(table["quantity"] != "difference") & (table.index != ""), ["estimate", "low", "high"]]
    if not rated:
        first, second = fit.items["item"][:2]
        return rows, first if fit.beats(first, second) >= SURE else None
    first, second = rows["estimate"].nlargest(2).index
    gap = table.loc[table.index.isin([f"{first} - {second}", f"{second} - {first}"])].iloc[0]
    return rows, first if gap["low"] * gap["high"] > 0 else None


def alone(tasks):
    said = tasks["people"].dropna()
    reach = t.ppf(0.95, max(len(said) - 1, 1)) * said.sem()
    return pd.Series({"estimate": said.mean(), "low": said.mean() - reach, "high": said.mean() + reach})


def by_ppi(tasks):
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    seen = tasks["people"].notna()
    given = [
        each.to_numpy() for each in (tasks["people"][seen], tasks["judges"][seen], tasks["judges"][~seen])
    ]
    found = np.ravel([ppi_mean_pointestimate(*given), *ppi_mean_ci(*given, alpha=0.1)])
    return pd.Series(found, ["estimate", "low", "high"])


def by_judges(tasks):
    return pd.Series(tasks["judges"].mean(), ["estimate", "low", "high"])


def one_draw(data, seed):
    votes, options, count, values = data
    means = values.groupby(["system", "task", values["kind"] == "person"])["value"].mean().unstack()
    means = means.set_axis(["judges", "people"], axis=1)
    truth = means["people"].groupby("system").mean()
    seen = np.random.default_rng(seed).choice(votes["task"].unique(), count, replace=False)
    means["people"] = means["people"].where(means.index.isin(seen, level="task"))
    plain = {ALONE: alone, "Judges alone": by_judges, "ppi-python": by_ppi}
    found = {name: means.groupby("system").apply(method) for name, method in plain.items()}
    found[OURS], winner = ours(votes[(votes["kind"] != "person") | votes["task"].isin(seen)], options)
    return [
        {
            "method": name,
            "squares": ((rows["estimate"] - truth) ** 2).mean(),
            "Held": truth.between(*(rows[end].reindex(truth.index) for end in ("low", "high"))).mean(),
            "Width": (rows["high"] - rows["low"]).mean(),
            "Wrong winner, 95% sure": float(winner not in (None, truth.idxmax())) if name == OURS else np.nan,
        }
        for name, rows in found.items()
    ]


def of_systems(data, draws):
    found = jobs.run(partial(one_draw, data), range(draws), "Drawing the people's tasks")
    table = pd.DataFrame([row for rows in found for row in rows]).groupby("method", sort=False).mean()
    error = table.pop("squares") ** 0.5
    return pd.concat(
        [error.rename("Error"), (error / error[ALONE]).rename("Against people alone"), table], axis=1
    )


def accepting(folder, seed):
    """A row for each limit, from a check of random tasks. The errors are those among the accepted rest."""
    rng = np.random.default_rng(seed)
    truth = pd.read_csv(folder / "truth.csv", dtype=str).set_index("task").iloc[:, 0]
    votes = pd.read_csv(folder / "label.csv", dtype=str)
    votes = votes[votes["task"].isin(truth.index)]
    checked = rng.choice(votes["task"].unique(), CHECKED, replace=False)
    fit = bc.fit(bc.read(votes, gold=truth[checked].rename("gold").reset_index()), engine="map", draws=50)
    for limit in MAX_ERRORS:
        labels = bc.estimate(fit, max_error=limit).accepted.labels.set_index("task").drop(checked)
        taken = labels[labels["accepted"]]
        wrong = (taken["label"].astype(str) != truth[taken.index]).mean()
        yield {
            "log": folder.name,
            "limit": limit,
            "Accepted": len(taken) / len(labels),
            "Broken": wrong > limit,
        }


def of_limits(folder, draws):
    rows = [
        row
        for log in sorted(folder.iterdir())
        if log.is_dir()
        for seed in range(draws)
        for row in accepting(log, seed)
    ]
    logs = pd.DataFrame(rows).groupby(["limit", "log"]).mean().groupby("limit")
    return logs.mean().assign(**{"Broken, on the worst log": logs["Broken"].max()})


def of_verdicts(draws):
    """Simulated judges beside three people who are each 80% right."""
    rows = [
        {"People's tasks": str(seen), "judge": row.judge, "verdict": row.verdict}
        for seen in (50, 300)
        for seed in range(draws)
        for row in _simulated(seen, seed).itertuples()
        if row.judge in ACCURACIES
    ]
    found = pd.DataFrame(rows)
    return pd.crosstab([found["People's tasks"], found["judge"]], found["verdict"], normalize="index")


def _simulated(seen, seed):
    votes, _ = classes(ACCURACIES, seen, np.random.default_rng(seed))
    return bc.fit(votes, engine="map", draws=10).judges


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=50)
    asked = parser.parse_args()
    for data in summaries, answers:
        show(data.__name__, of_systems(data(asked.folder), asked.draws))
    show("Verdicts", of_verdicts(asked.draws), ".0%")
    show("Accepted labels", of_limits(asked.folder / "judges", asked.draws // 5), ".0%")

"""Labels, confidence and estimates on real logs of people and of judges, beside crowd-kit.

uv run --group benchmarks python -m benchmarks.accuracy [labels] [gold] [judges] [simulated] [matrices]
"""

import sys
import warnings
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

import bayescrowd as bc
from bayescrowd.inference.checks.scores import credit, scores
from bayescrowd.inference.labeller.blend import Recipe
from bayescrowd.inference.labeller.learner import Learner
from bayescrowd.inference.result import class_shares_of
from bayescrowd.models import GoldModel
from bayescrowd.numerics.probability import Z90, interval
from benchmarks import public
from benchmarks.printing import show
from tests.crowds import coin, judged_by_copies, many_classes, sent_to_people, simulate, with_gold

GOLD_GIVEN, GOLD_DRAWS, PEER_DRAWS, RARE = 100, 20, 3, 0.03
GROUPS = {"votes": "The twelve", "harder": "The harder eight", "judges": "Judges"}
DEFAULT, HELD_OUT, MAJORITY = "bayescrowd", "bayescrowd, constants chosen without the log", "majority vote"
HEADINGS = {
    "accuracy": "Accuracy",
    "brier": "Brier",
    "log_loss": "Log loss",
    "calibration_error": "Calibration error",
}
SHARE_WIDTHS = (1.0, 1.25, 1.5, 1.75, 2.0)


def neighbours(constants, factors):
    """The constants as shipped, then with each in turn multiplied by each factor."""
    changed = (
        replace(constants, **{name: value * x}) for name, value in asdict(constants).items() for x in factors
    )
    return [constants, *changed]


def measure(probabilities, log, tasks):
    probabilities, gold = probabilities[tasks], log.gold[tasks]
    sure, right = probabilities.max(axis=1) > 0.99, credit(probabilities, gold)
    more = {
        "too_sure": (probabilities.max(axis=1) - right).mean(),
        "sure": sure.mean(),
        "sure_right": (sure * right).mean(),
    }
    return scores(probabilities, gold) | more


def crowd_kit(log):
    """Its Dawid-Skene is given whatever gold the log has."""
    from crowdkit.aggregation import DawidSkene, MajorityVote, OneCoinDawidSkene

    gold = pd.Series(log.gold)[log.has_gold].rename_axis("task")
    methods = {MAJORITY: MajorityVote, "crowd-kit Dawid-Skene": DawidSkene}
    for name, method in (methods | ({} if len(gold) else {"crowd-kit one-coin": OneCoinDawidSkene})).items():
        with warnings.catch_warnings(action="ignore"):
            found = method().fit_predict_proba(
                public.frame(log), *([gold] if len(gold) and name != MAJORITY else [])
            )
        yield (
            name,
            found.reindex(index=range(len(log.tasks)), columns=range(len(log.classes))).fillna(0).to_numpy(),
        )


def without_gold(log, recipes=()):
    blind = public.without_gold(log)
    ours = [
        (recipe, Learner(recipe=recipe).learn(blind).labeller.label(blind))
        for recipe in recipes or [Recipe()]
    ]
    methods = [*crowd_kit(blind), (DEFAULT, ours[0][1]), *(ours if recipes else ())]
    return [{"method": name, **measure(found, log, log.has_gold)} for name, found in methods]


def left_out(rows):
    """In place of the rows of each set of constants, those of the set that does best on the unrelated logs."""
    table = pd.DataFrame(rows)
    tuned = ~table["method"].map(lambda method: isinstance(method, str))
    trials, picked = table[tuned].assign(method=table["method"][tuned].astype(str)), []
    for name, own in trials.groupby("log", sort=False):
        others = trials[trials["log"].map(public.family) != public.family(name)]
        picked.append(own[own["method"] == others.groupby("method", sort=False)["brier"].mean().idxmin()])
    return pd.concat([table[~tuned], pd.concat(picked).assign(method=HELD_OUT)])


def means(rows):
    by_log = pd.DataFrame(rows).groupby(["group", "method", "log"], sort=False).mean(numeric_only=True)
    table = by_log.groupby(["group", "method"], sort=False).mean()
    sure = {
        "Too sure by": table["too_sure"],
        "Over 99% sure": table["sure"],
        "Of those, right": table["sure_right"] / table["sure"],
    }
    return (
        table[list(HEADINGS)]
        .rename(columns=HEADINGS)
        .assign(**sure)
        .sort_index(level=0, sort_remaining=False, ascending=False)
    )


def rare_classes(log):
    """For each class with enough gold beside it, the gold tasks with that class cut down to a rare one."""
    for rare in range(len(log.classes)):
        keep, own = log.has_gold & (log.gold != rare), np.flatnonzero(log.gold == rare)
        if keep.sum() >= 200 and len(own) > (wanted := round(keep.sum() * RARE / (1 - RARE))):
            keep[np.random.default_rng(0).choice(own, wanted, replace=False)] = True
            yield log.keep_tasks(keep)


def every_log():
    for group, title in GROUPS.items():
        for name in public.names(group):
            yield {"group": title, "log": name}, public.read(name, group)


def labels():
    whole, thin, rare = [], [], []
    for where, log in every_log():
        whole += [where | row for row in without_gold(log, neighbours(Recipe(), (0.7, 1.4)))]
        if where["group"] == GROUPS["votes"]:
            thin += [where | row for row in without_gold(public.few_votes(log))]
            rare += [where | row for cut in rare_classes(log) for row in without_gold(public.few_votes(cut))]
    table = left_out(whole)
    show("No gold", means(table))
    show("No gold, three votes a task", means(thin))
    show("No gold, three votes a task and a rare class", means(rare))
    each = table[table["method"].isin([MAJORITY, DEFAULT])].pivot_table(
        ["accuracy", "brier"], "log", "method", sort=False
    )
    show("Each log", each.set_axis([f"{HEADINGS[score]}, {method}" for score, method in each], axis=1))


def held(table, log, fit, given):
    """Rows on whether the intervals hold the truth of all the tasks that have one."""
    truth = np.bincount(log.gold[log.has_gold], minlength=len(log.classes)) / log.has_gold.sum()
    right = np.where(given.has_gold, 1, credit(fit.probabilities, log.gold))[log.has_gold].mean()
    inside, width = (
        (table["low"] <= [*truth, right]) & ([*truth, right] <= table["high"]),
        table["high"] - table["low"],
    )
    alone = np.bincount(given.gold[given.has_gold], minlength=len(truth)) / GOLD_GIVEN
    plain = 2 * Z90 * np.sqrt(alone * (1 - alone) / GOLD_GIVEN).mean()
    return {
        "Shares held": inside[:-1].mean(),
        "Mean width": width[:-1].mean(),
        "Against gold alone": width[:-1].mean() / plain if plain else np.nan,
        "Accuracy held": float(inside.iloc[-1]),
        "Its width": width.iloc[-1],
        "Busy workers held": workers_held(log, fit),
    }


def workers_held(log, fit):
    """How often the interval of a worker with 100 gold votes holds her record, give or take its own noise."""
    votes, right = public.gold_record(log)
    low, high = interval(np.random.default_rng(0).binomial(votes, fit.interval_draws["accuracy"].clip(0, 1)))
    return ((low <= right) & (right <= high))[votes >= 100].mean() if (votes >= 100).any() else np.nan


def share_widths(log, fit):
    truth = np.bincount(log.gold[log.has_gold], minlength=len(log.classes)) / log.has_gold.sum()
    for width in SHARE_WIDTHS:
        low, high = interval(class_shares_of(fit.measures[0].overall, np.random.default_rng(0), width).draws)
        yield {
            "factor": width,
            "Shares held": ((low <= truth) & (truth <= high)).mean(),
            "Mean width": (high - low).mean(),
        }


def widths_left_out(rows):
    """For each log, the least factor that holds 85% of the unrelated logs' shares."""
    table = pd.DataFrame(rows)
    for name, own in table.groupby("log"):
        others = (
            table[table["log"].map(public.family) != public.family(name)]
            .groupby("factor")["Shares held"]
            .mean()
        )
        factor = min(others.index[others >= 0.85], default=SHARE_WIDTHS[-1])
        yield own[own["factor"] == factor].iloc[0].drop("factor").to_dict() | {
            "given": "no gold, width chosen without the log"
        }


def checked_logs():
    for where, log in every_log():
        if log.has_gold.sum() >= 300 and log.has_gold.mean() >= 0.9:
            yield where | {"group": "Judges" if log.judge.any() else "The seventeen"}, log


def corrected(log, base, model, seed):
    given = public.with_check(log, GOLD_GIVEN, seed)
    found = Learner(gold_model=model).corrected(base, given).labeller.label(log)
    return measure(found, log, log.has_gold & ~given.has_gold)


def priors_left_out(bases):
    """For each log, the priors that do best on the unrelated logs, on draws of gold that score nothing else."""
    models = neighbours(GoldModel(), (0.5, 2))
    brier = {
        name: [
            np.mean([corrected(log, base, model, GOLD_DRAWS + seed)["brier"] for seed in range(2)])
            for model in models
        ]
        for name, (log, base) in bases.items()
    }
    unrelated = {
        name: [brier[other] for other in brier if public.family(other) != public.family(name)]
        for name in brier
    }
    return {name: models[np.mean(others, axis=0).argmin()] for name, others in unrelated.items()}


def gold():
    rows, intervals, widths, logs = [], [], [], list(checked_logs())
    bases = {where["log"]: (log, Learner().from_votes(public.without_gold(log))) for where, log in logs}
    chosen = priors_left_out(bases)
    for where, log in logs:
        blind = public.without_gold(log)
        fit = bc.fit(blind, engine="map")
        intervals.append(where | {"given": "no gold"} | held(bc.estimate(fit).table, log, fit, blind))
        widths += [where | row for row in share_widths(log, fit) if not log.judge.any()]
        for seed in range(GOLD_DRAWS):
            given = public.with_check(log, GOLD_GIVEN, seed)
            fit = bc.fit(given, engine="map", draws=50)
            intervals.append(where | {"given": "100 gold"} | held(bc.estimate(fit).table, log, fit, given))
            for name, found in [
                *(crowd_kit(given) if seed < PEER_DRAWS else ()),
                (DEFAULT, fit.probabilities),
            ]:
                rows.append(where | {"method": name, **measure(found, log, log.has_gold & ~given.has_gold)})
            rows.append(
                where | {"method": HELD_OUT, **corrected(*bases[where["log"]], chosen[where["log"]], seed)}
            )
    show(f"With {GOLD_GIVEN} gold tasks, scored on the rest", means(rows).iloc[:, :5])
    by_log = pd.DataFrame([*intervals, *widths_left_out(widths)]).groupby(["group", "given", "log"]).mean()
    show("90% intervals", by_log.groupby(["group", "given"]).mean())


def three_judges(log, rng):
    """The labels of three random judges, (task, judge), and the truth, on up to 800 tasks that have all four."""
    labels = np.full((len(log.tasks), len(log.workers)), -1)
    labels[log.task, log.worker] = log.label
    labels = labels[:, rng.choice(np.flatnonzero(log.judge), 3, replace=False)]
    tasks = rng.permutation(np.flatnonzero((labels >= 0).all(axis=1) & log.has_gold))[:800]
    return labels[tasks], log.gold[tasks]


def judges():
    rows = []
    for log in (public.read(name, "judges") for name in public.names("judges")):
        for rng in map(np.random.default_rng, range(6)):
            judged, truth = three_judges(log, rng)
            right, split = (judged == truth[:, None]).mean(axis=0), np.ptp(judged, axis=1) > 0
            for design, (sent, votes) in {
                "Every task": (np.ones_like(split), 3),
                "A random quarter": (rng.random(len(split)) < 0.25, 3),
                "Where the judges differ": (split, 3),
                "The same, with one person a task": (split, 1),
            }.items():
                mixed = sent_to_people(judged, truth, len(log.classes), sent, rng, votes)
                found = bc.fit(mixed, engine="map", draws=50).workers[:3]
                mean, low, high = (found[f"accuracy{end}"] for end in ("", "_low", "_high"))
                rows.append((design, abs(mean - right), (low <= right) & (right <= high), high - low))
    table = pd.DataFrame(rows, columns=["People saw", "Error", "Held", "Width"]).set_index("People saw")
    show("Real judges and simulated people", table.map(np.mean).groupby(level=0, sort=False).mean())


def simulated():
    def fitted(accuracy, prevalence=None, gold=0, seed=0):
        log = with_gold(simulate([coin(accuracy)] * 30, 2000, 3, prevalence, seed), gold)
        return bc.fit(log, engine="map", draws=10).probabilities[gold:]

    def over_seeds(figure):
        found = [figure(seed) for seed in range(10)]
        return {"Mean": np.mean(found), "Least": min(found), "Most": max(found)}

    def cost_of_copies(seed):
        people, everyone, truth = judged_by_copies(seed=seed)
        alone, together = (
            credit(Learner().learn(log).labeller.label(log), truth).mean() for log in (people, everyone)
        )
        return together - alone

    figures = {
        f"Confidence, {a:.0%} workers": lambda s, a=a: fitted(a, seed=s).max(axis=1).mean()
        for a in (0.8, 0.9, 0.97, 0.99, 1)
    }
    figures["Tasks over 99% sure, 97% workers, 300 gold"] = lambda s: (
        fitted(0.97, None, 300, s).max(axis=1) > 0.99
    ).mean()
    for given in (0, 200):
        figures[f"Probability of a 2% class, 90% workers, {given} gold"] = lambda s, g=given: fitted(
            0.9, [0.98, 0.02], g, s
        )[:, 1].mean()
    figures["Accuracy added to three 85% people by four copies of a 70% judge"] = cost_of_copies
    show(
        "Simulated crowds, three votes a task, ten seeds",
        pd.DataFrame({name: over_seeds(f) for name, f in figures.items()}).T,
    )


def matrices():
    rows = {}
    for votes in (3, 5):
        for lured in (0, 0.5, 1):
            log, truth, _ = many_classes(1500, 30, workers=200, votes=votes, lured=lured)
            row = rows[f"{votes} votes, {lured:.0%} lured"] = {}
            for name, wanted in (("with", True), ("without", False)):
                found = Learner(matrices=wanted).learn(log).labeller.label(log)
                row[f"Right, {name}"] = credit(found, truth).mean()
                row[f"Confidence, {name}"] = found.max(axis=1).mean()
    show("Thirty classes, with and without matrices", pd.DataFrame(rows).T)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (labels, gold, judges, simulated, matrices)}
    for name in sys.argv[1:] or parts:
        parts[name]()

"""What the reward mechanisms pay real workers, and simulated guessers added to the public logs.

python -m benchmarks.rewards [default] [rare_rate] [exports] [mechanisms]
"""

import os
import sys
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import bayescrowd as bc
from bayescrowd.logs import from_codes
from bayescrowd.rewards.mechanisms import prepare
from bayescrowd.rewards.mechanisms.scoring import vote_mean
from bayescrowd.workers import effort, voices
from bayescrowd.workers.account import Account
from bayescrowd.workers.signs import controls_passed
from benchmarks import public
from benchmarks.printing import show
from tests.crowds import coin, simulate

KINDS = ("random", "constant", "by frequency")
LENGTHS = (1, 3, 10, 50)
GOOD = 0.8
# The account's constants that were tuned on these logs, each made smaller and larger in turn.
TRIALS = [
    (effort, "MISSES", effort.MISSES),
    *((effort, "MISSES", value) for value in (0, 1)),
    *((effort, "LITTLE", value) for value in (0.3, 0.7)),
    *((effort, "EXPERTS", value) for value in (0.03, 0.3)),
    *((effort, "OWN_BATCH", value) for value in (0.01, 0.1)),
    *((voices, "RAREST", value) for value in (0.01, 10)),
]


def fit(log):
    # Rewards are the same under every engine.
    return bc.fit(log, engine="map", draws=25)


def with_workers(log, tasks, labels):
    """The log without gold, and with one more worker for each row of tasks and labels."""
    worker = len(log.workers) + np.repeat(np.arange(len(tasks)), [len(own) for own in tasks])
    votes = (
        np.concatenate([log.task, *tasks]),
        np.concatenate([log.worker, worker]),
        np.concatenate([log.label, *labels]),
    )
    return from_codes(*votes, (len(log.tasks), len(log.workers) + len(tasks), len(log.classes)))


def guesses(kind, log, count, rng):
    if kind == "random":
        return rng.integers(len(log.classes), size=count)
    return (
        np.full(count, np.bincount(log.label).argmax())
        if kind == "constant"
        else rng.choice(log.label, count)
    )


def pay_and_score(log, real, fitted=None):
    """Each worker's pay a vote, as a share of the real workers'."""
    shares = bc.rewards.compute(fitted or fit(log)).shares
    rate = shares["share"][:real].sum() / shares["votes"][:real].sum()
    return pd.DataFrame({"pay": shares["share"] / shares["votes"] / rate})


def guessers(name, log, rng):
    """A fifth as many guessers as workers, of one kind at a time, with 50 votes each."""
    real, count = len(log.workers), round(len(log.workers) / 5)
    for kind in KINDS:
        tasks = [rng.choice(len(log.tasks), 50, replace=False) for _ in range(count)]
        result = pay_and_score(with_workers(log, tasks, [guesses(kind, log, 50, rng) for _ in tasks]), real)
        yield result[real:].assign(log=name, kind=kind)


def brief(name, log, rng, each=10):
    """Workers with few votes: honest ones right on 85% of gold tasks, and guessers by frequency."""
    plan = [(kind, length) for kind in ("honest", "guesser") for length in LENGTHS for _ in range(each)]
    tasks = [rng.choice(np.flatnonzero(log.has_gold), length, replace=False) for _, length in plan]
    labels = []
    for (kind, length), own in zip(plan, tasks, strict=True):
        slip = (rng.random(length) > 0.85) * rng.integers(1, len(log.classes), length)
        labels.append(
            (log.gold[own] + slip) % len(log.classes) if kind == "honest" else rng.choice(log.label, length)
        )
    result = pay_and_score(with_workers(log, tasks, labels), len(log.workers))[len(log.workers) :]
    return result.assign(log=name, kind=[kind for kind, _ in plan], votes=[length for _, length in plan])


def real_workers(log, blind):
    votes, right = public.gold_record(log)
    amounts = bc.rewards.compute(blind, budget=len(log.task) / 100).payouts["amount"]
    # A worker who always gives the gold label shows whether a rate means what it says.
    truth = np.where(log.has_gold, log.gold, blind.probabilities.argmax(axis=1))[log.task]
    skill = gold_skill(log).where(votes >= 10)
    return {
        "Good workers": int((good := (votes > 0) & (right >= GOOD * votes)).sum()),
        "Good workers with nothing": (amounts[good] == 0).mean(),
        "Score for giving the gold label": vote_mean(
            log.worker_votes, prepare(blind, "posterior").score(truth)
        )
        if log.has_gold.mean() > 0.99
        else np.nan,
        "Rank correlation of pay with skill": skill.corr(
            amounts.astype(float) / log.worker_votes, method="spearman"
        ),
    }, [skill.corr(pd.Series(scores_with(blind, *trial)), method="spearman") for trial in TRIALS]


def scores_with(fitted, module, name, value):
    with patch.object(module, name, value):
        return Account.of(fitted.all_votes).score(fitted.class_shares)


def gold_skill(log):
    """Her mean recall on gold, scaled so that guessing is 0, over the two or more classes that she met."""
    known = log.has_gold[log.task]
    gold = log.gold[log.task][known]
    recalls = pd.Series(log.label[known] == gold).groupby([log.worker[known], gold]).mean().groupby(level=0)
    chance = 1 / len(log.classes)
    return (
        ((recalls.mean() - chance) / (1 - chance)).where(recalls.size() > 1).reindex(range(len(log.workers)))
    )


def rank_correlations(log, rng):
    """Against quality on four fifths of the gold. The other fifth is given only to mechanisms that need gold."""
    given = log.has_gold & (rng.random(len(log.tasks)) < 0.2)
    held = log.keep_gold(~given)
    votes, right = public.gold_record(held)
    accuracy = pd.Series(right / np.where(votes >= 10, votes, np.nan))
    skill = gold_skill(held).where(votes >= 10)
    fits = {False: fit(public.without_gold(log)), True: fit(log.keep_gold(given))}
    found = {}
    for name in bc.rewards.MECHANISMS:
        scores = prepare(fits[name in ("gold", "trust")], name).score(log.label)
        for measure, quality in (("skill", skill), ("accuracy", accuracy)):
            found[name, measure] = quality.corr(pd.Series(scores).fillna(0), method="spearman")
    return found


def rejected_work():
    log = bc.read(Path(os.environ["BAYESCROWD_DATA"], "exports", "mturk-rejected.csv"), keep_rejected=True)
    shares = bc.rewards.compute(bc.fit(log), budget=100).shares
    shares["rejected"] = (log.details["status"].str.lower() == "rejected").groupby(log.worker).mean()
    shares["same"] = pd.crosstab(log.worker, log.label).max(axis=1)
    accepted = shares[shares["rejected"] < 0.1]
    shares["pay"] = shares["share"] / shares["votes"] / (accepted["share"].sum() / accepted["votes"].sum())
    busy = shares[
        (shares["votes"] >= 100) & ((shares["rejected"] > 0.8) | (shares["same"] == shares["votes"]))
    ]
    columns = {"votes": "Votes", "same": "Of one label", "rejected": "Rejected", "pay": "Pay a vote"}
    table = busy[list(columns)].rename(columns=columns).set_index("Votes")
    show("Rejected work", table, {"Of one label": "d", "Rejected": ".0%", "Pay a vote": ".1%"})


def adjectives():
    controls = "Answer.pos_qual_ctrl_*=Yes", "Answer.neg_qual_ctrl=No"
    log = bc.read(
        Path(os.environ["BAYESCROWD_DATA"], "exports", "mturk-adjectives.csv"),
        label="Answer.adj_*",
        control=controls,
    )
    fitted = bc.fit(log)
    rate = bc.rewards.compute(fitted, budget=100).payouts.eval("amount").astype(float) / log.worker_votes
    tried, passed = controls_passed(log)
    best, poor = np.argsort(-log.worker_votes)[:2]
    audit = bc.rewards.audit(fitted).table.query("mechanism == 'posterior'").set_index("strategy")["pay"]
    figures = {
        "Rank correlation of pay a vote with controls passed": rate.corr(
            pd.Series(passed / tried), method="spearman"
        ),
        "Invited workers who get nothing": (rate[fitted.workers["flag"] == "invite"] == 0).sum(),
        "The busiest poor worker's pay, against the busiest good one's": rate[poor] / rate[best],
        **{
            f"Pay for the strategy {name}": audit[name]
            for name in ("controls-only", "overuse-rare", "copies")
        },
    }
    show(
        "An MTurk batch with control questions and a rare class",
        pd.Series(figures, name="").to_frame(),
        ".2f",
    )


def rare_rate():
    rows = {}
    for share in (0.5, 0.1, 0.05, 0.02):
        runs = [
            simulate([coin(1.0)] * 5 + [coin(0.88)] * 25, 2000, 3, [1 - share, share], seed).log
            for seed in range(5)
        ]
        rows[f"{share:.0%}"] = {
            "Score of perfect workers": np.mean(
                [bc.rewards.compute(fit(log)).shares["score"][:5] for log in runs]
            )
        }
    show(
        "Simulated crowds: 200 votes a worker, three a task",
        pd.DataFrame(rows).T.rename_axis("The rarer class"),
        ".2f",
    )


def every_log():
    every = [(name, folder) for folder in ("votes", "harder") for name in public.names(folder)]
    for number, (name, group) in enumerate(every):
        yield name, public.read(name, group), np.random.default_rng(number)


def default():
    added, short, real, trials = [], [], {}, {}
    for name, log, rng in every_log():
        added += guessers(name, log, rng)
        short.append(brief(name, log, rng))
        real[name], trials[name] = real_workers(log, fit(public.without_gold(log)))

    pay = pd.concat(added).groupby(["kind", "log"])["pay"].mean().groupby("kind").mean()
    table = pd.concat([pay, pd.Series({"all": pay.mean()})]).to_frame("Pay a vote")
    show("Guessers with 50 votes, against real workers", table.rename_axis("Guesser"), ".1%")

    table = pd.concat(short).pivot_table("pay", "votes", "kind")
    show(
        "Brief workers' pay a vote, against real workers'",
        table.rename_axis("Votes"),
        dict.fromkeys(table, ".0%"),
    )

    real = pd.DataFrame(real).T
    pooled = np.average(real["Good workers with nothing"].fillna(0), weights=real["Good workers"])
    formats = dict(zip(real, (".0f", ".1%", ".2f", ".2f"), strict=True))
    show("Real workers", pd.concat([real, real.mean().to_frame("mean").T]), formats)
    print(f"\nPooled over the logs, {pooled:.1%} of good workers get nothing.")
    trials = pd.DataFrame(trials)
    unrelated = {
        name: [other for other in trials if public.family(other) != public.family(name)] for name in trials
    }
    held = np.nanmean(
        [trials[name][trials[others].mean(axis=1).idxmax()] for name, others in unrelated.items()]
    )
    print(f"With the constants chosen without the log, the scores' rank correlation is {held:.3f}.")


def mechanisms():
    ranks = pd.DataFrame(
        {name: rank_correlations(log, rng) for name, log, rng in islice(every_log(), len(public.NAMES))}
    )
    mean, lowest = ranks.mean(axis=1).unstack(sort=False), ranks.min(axis=1).unstack(sort=False)
    table = {"With skill": mean["skill"], "Lowest": lowest["skill"], "With accuracy": mean["accuracy"]}
    show("Rank correlation with quality on gold", pd.DataFrame(table), ".2f")


def exports():
    if "BAYESCROWD_DATA" in os.environ:
        adjectives()
        rejected_work()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (default, rare_rate, exports, mechanisms)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()

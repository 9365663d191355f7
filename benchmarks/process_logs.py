"""`process choose` and `process next` on real logs, scored against gold.

python -m benchmarks.process_logs [--splits 5] [--gold 0]
"""

import argparse

import numpy as np
import pandas as pd

import bayescrowd as bc
from bayescrowd.processes import Contest, WeightedContest, recombine
from bayescrowd.processes.rules.decide import vote_counts
from benchmarks.printing import show
from benchmarks.public import few_votes, names, read, with_check, without_gold

LOGS = ("rte", "dogs", "web", "bluebirds", "weather-mturk", "movies-mturk", "zencrowd-all")
ERROR_VOTES = 50
ORDERS = 10
ROUNDS = 3
FEW, FORECAST = 3, 7


def arrivals(log, rng):
    """Each vote's place in a random order of its task's votes."""
    places = np.empty(len(log.task), int)
    places[np.argsort(log.task + rng.random(len(log.task)))] = np.arange(len(log.task)) - log.starts[log.task]
    return places


def run(plan, log, places):
    """Buy what `next` asks for, round after round. A task whose votes run out keeps the label that it has."""
    blind, bought = without_gold(log), np.ones(len(log.tasks), int)
    while True:
        decisions = plan.next(blind.keep_votes(places < bought[log.task]))
        more = np.minimum(bought + decisions.wanted.to_numpy(), log.task_votes)
        if (more == bought).all():
            right = decisions.label.to_numpy() == np.array(log.classes)[log.gold]
            return bought.mean(), right.mean(), (decisions.decision == "more").mean()
        bought = more


def fixed(log, places, votes, claims):
    """The mean votes and accuracy with so many votes a task. A tie counts for its share."""
    first = log.keep_votes(places < votes)
    weights = claims(without_gold(first))
    leaders = weights == weights.max(axis=1, keepdims=True)
    return first.task_votes.mean(), (leaders[np.arange(len(leaders)), log.gold] / leaders.sum(axis=1)).mean()


def loss(votes, accuracy):
    return votes + ERROR_VOTES * (1 - accuracy)


def split(name, seed, gold):
    """The result of choosing on one half, and the loss of each fixed number of votes."""
    log, rng = read(name), np.random.default_rng(seed)
    first = rng.permutation(len(log.tasks)) < len(log.tasks) // 2
    # The labeller is the same with any engine, and nothing here needs the sampler's intervals.
    pilot = log.keep_tasks(first)
    fit = bc.fit(with_check(pilot, min(gold, pilot.has_gold.sum()), seed), engine="map", seed=seed)
    choice = bc.processes.choose(fit, vote_cost=1, error_cost=ERROR_VOTES, seed=seed)
    rest = log.keep_tasks(~first & log.has_gold)
    orders = [arrivals(rest, rng) for _ in range(ORDERS)]
    votes, accuracy, short = np.mean([run(choice.plan, rest, places) for places in orders], axis=0)
    expected = choice.processes.iloc[0]
    result = {
        "log": name,
        "loss": loss(votes, accuracy),
        "votes": votes,
        "accuracy": accuracy,
        "short": short,
    }
    result |= {"predicted votes": expected.votes, "predicted accuracy": expected.accuracy}
    result |= {"low": expected.accuracy_low, "high": expected.accuracy_high}
    result["held"] = float(expected.accuracy_low <= accuracy <= expected.accuracy_high)
    brief = bc.processes.choose(fit, vote_cost=1, error_cost=ERROR_VOTES, seed=seed, rounds=ROUNDS).plan
    result["brief"] = loss(*np.mean([run(brief, rest, places) for places in orders], axis=0)[:2])
    baselines = [
        {"log": name, "way": way, "n": n, "loss": np.mean([loss(*fixed(rest, p, n, claims)) for p in orders])}
        for way, claims in {"majority": vote_counts, "model": fit.labeller.label}.items()
        for n in range(1, min(rest.task_votes.max(), 20) + 1)
    ]
    return result, baselines


def forecast(name):
    """Cut a log to a few votes a task, and forecast what more would add; then look at the votes cut off."""
    log = read(name)
    log = log.keep_tasks(log.has_gold)
    rng, more = np.random.default_rng(0), min(FORECAST, int(np.median(log.task_votes)))
    places = arrivals(log, rng)
    fit = bc.fit(without_gold(log.keep_votes(places < FEW)), engine="map")
    space = recombine(Contest, votes=[FEW, more]) + recombine(WeightedContest, votes=[FEW, more])
    said = bc.processes.choose(fit, candidates=space).scores.accuracy
    orders = [arrivals(log, rng) for _ in range(ORDERS)]
    found = [
        np.mean([fixed(log, order, n, claims)[1] for order in orders])
        for claims in (vote_counts, fit.labeller.label)
        for n in (FEW, more)
    ]
    return {
        "log": name,
        "majority, forecast": said[1] - said[0],
        "majority, on gold": found[1] - found[0],
        "model, forecast": said[3] - said[2],
        "model, on gold": found[3] - found[2],
    }


def promise(name, group):
    """What is said without gold of the votes that a log holds, once it is cut to a few a task."""
    log = few_votes(read(name, group), FEW)
    log = log.keep_tasks(log.has_gold & (np.cumsum(log.has_gold) <= 2000))
    fit = bc.fit(without_gold(log), engine="map")
    said = bc.processes.choose(fit, candidates=[Contest(FEW)]).by_majority
    got = fixed(log, np.zeros(len(log.task)), FEW, vote_counts)[1]
    low, high = said.accuracy_low, said.accuracy_high
    return {
        "Forecast": said.accuracy,
        "From": low,
        "To": high,
        "On gold": got,
        "Held": float(low <= got <= high),
    }


def promises():
    """On every log with 300 gold tasks."""
    logs = [(name, group) for group in ("votes", "harder") for name in names(group)]
    logs = [(name, group) for name, group in logs if read(name, group).has_gold.sum() >= 300]
    table = pd.DataFrame({name: promise(name, group) for name, group in logs}).T
    with_mean(
        f"The accuracy of majority vote on {len(logs)} logs, said without gold", table, [".1%"] * 4 + [".0%"]
    )


def with_mean(title, table, formats):
    table = pd.concat([table, table.mean().to_frame("Mean").T]).rename_axis(None)
    show(title, table, dict(zip(table.columns, formats, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--gold", type=int, default=0, help="the size of the pilot's check")
    arguments = parser.parse_args()
    splits = range(arguments.splits)
    results, baselines = zip(
        *(split(name, seed, arguments.gold) for name in LOGS for seed in splits), strict=True
    )
    ours = pd.DataFrame(results).groupby("log", sort=False).mean()
    # Hindsight is generous: each split has its own best number of votes.
    each = pd.concat([pd.DataFrame(rows).groupby(["log", "way"]).loss.min() for rows in baselines])
    best = each.groupby(["log", "way"]).mean().unstack().loc[list(LOGS)]
    losses = pd.DataFrame(
        {
            "Best fixed majority": best.majority,
            "Best fixed, by our model": best.model,
            "Chosen process": ours.loss,
            f"In {ROUNDS} rounds": ours.brief,
        }
    )
    losses["Below majority"] = 1 - ours.loss / best.majority
    with_mean(f"Loss a task, with a vote at 1 and an error at {ERROR_VOTES}", losses, [".2f"] * 4 + [".1%"])
    saved, in_rounds = (1 - each.mean() / best.majority.mean() for each in (ours.loss, ours.brief))
    print(
        f"\nThe mean loss is {saved:.1%} below that of majority vote, and {in_rounds:.1%} in {ROUNDS} rounds."
    )
    titles = {
        "predicted votes": "Votes predicted",
        "votes": "Votes bought",
        "predicted accuracy": "Accuracy predicted",
        "low": "From",
        "high": "To",
        "accuracy": "Accuracy on gold",
        "held": "Splits in which it held",
        "short": "Tasks that ran out of votes",
    }
    with_mean(
        "What was predicted, and what happened",
        ours[list(titles)].rename(columns=titles),
        [".2f"] * 2 + [".1%"] * 4 + [".0%", ".1%"],
    )
    if arguments.gold:
        return
    gains = pd.DataFrame(map(forecast, LOGS)).set_index("log") * 100
    with_mean(
        f"Points of accuracy gained from {FEW} votes to {FORECAST}, forecast from {FEW}", gains, [".1f"] * 4
    )
    promises()


if __name__ == "__main__":
    main()

"""The effect of a bonus, as measured on logs of votes without gold. Run `python -m benchmarks.bonus_grades`."""

from dataclasses import replace

import numpy as np
import pandas as pd

import bayescrowd as bc
from bayescrowd.logs import from_codes
from bayescrowd.logs.whole import WholeLog
from benchmarks import public
from benchmarks.printing import show

TASKS, VOTES, SHARES, PLACEBOS = 6000, 3, (0.75, 0.25), 20
REAL = ("bluebirds", "dogs", "rte", "weather-mturk", "web", "zencrowd-us")
# For a vote with and without a bonus: the chance that its worker tries, and is then right. Otherwise she gives class 0.
CROWDS = {
    "more careful with a bonus": lambda worker, paid: (1, np.where(paid, 0.85, 0.7)),
    "a third never try": lambda worker, paid: (worker % 3 > 0, np.where(paid, 0.9, 0.75)),
    "try more often with a bonus": lambda worker, paid: (np.where(paid, 0.9, 0.5), 0.92),
    "half try only with a bonus": lambda worker, paid: (paid | (worker % 2 > 0), 0.92),
    "a bonus does nothing": lambda worker, paid: (worker % 3 > 0, 0.8),
}


def with_offers(log, paid, rng):
    times = pd.Timestamp("2025-01-01", tz="UTC") + pd.to_timedelta(rng.permutation(len(paid)), "s")
    return replace(log, details=pd.DataFrame({"time": times, "bonus": 1.0 * paid}))


def effects(fit):
    return bc.bonuses.fit(fit, states=1).effects


def simulated(crowd, workers):
    rng = np.random.default_rng(0)
    task = np.arange(TASKS).repeat(VOTES)
    worker = np.sort(rng.permuted(np.tile(np.arange(workers), (TASKS, 1)), axis=1)[:, :VOTES]).ravel()
    truth, paid = rng.choice(2, TASKS, p=SHARES)[task], (rng.random(TASKS) < 0.4)[task]
    tries, right = crowd(worker, paid)
    label = np.where(rng.random(len(task)) < tries, truth ^ (rng.random(len(task)) > right), 0)
    log = with_offers(from_codes(task, worker, label, (TASKS, workers, 2)), paid, rng)
    true = (label == truth)[paid].mean() - (label == truth)[~paid].mean()
    return true, effects(bc.fit(log, engine="map", draws=10))["rise"][1]


def placebo(name):
    """Offers drawn after the fact, for a fifth of the tasks, can have had no effect."""
    log, found = public.read(name), []
    fit = bc.fit(public.without_gold(log), engine="map", draws=10)
    for seed in range(PLACEBOS):
        rng = np.random.default_rng(seed)
        paid = (rng.random(len(log.tasks)) < 0.2)[log.task]
        found.append(effects(replace(fit, whole=WholeLog.of(with_offers(fit.log, paid, rng)))))
    votes, right = public.gold_record(log)
    return {
        "Right, by gold": right.sum() / votes.sum(),
        "Right, by the grades": np.mean([each["high_quality"][0] for each in found]),
        "Intervals that hold zero": np.mean(
            [each["rise_low"][1] <= 0 <= each["rise_high"][1] for each in found]
        ),
    }


def main():
    rows = {}
    for name, crowd in CROWDS.items():
        (true, busy), (_, brief) = simulated(crowd, 30), simulated(crowd, 900)
        rows[name] = {"True rise": true, "Found, 600 votes a worker": busy, "Found, 20 votes a worker": brief}
    show("Simulated crowds", pd.DataFrame(rows).T, "z.2f")
    real = pd.DataFrame({name: placebo(name) for name in REAL}).T
    show("Real logs with placebo offers", pd.concat([real, real.mean().to_frame("mean").T]), ".2f")


if __name__ == "__main__":
    main()

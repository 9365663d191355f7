"""Accounts that do not try, added to a simulated crowd, and what becomes of them and of the honest workers."""

from dataclasses import replace

import numpy as np
import pandas as pd

import bayescrowd as bc
from bayescrowd.answers import answers_of
from tests.ordinary.design import BATCHES
from tests.ordinary.trial import fit_of, log_of

VOTES = 80
RING = 3
# A crowd's tasks are telling if an honest answer has this correlation with the mean of the other honest ones.
TELLING = 0.5
CAUGHT = "guesses", "one answer", "copies", "declining"


def in_time(crowd):
    """The tasks are done in order, from the third batch on. So any harder batch comes last."""
    task = crowd.votes["task"]
    tasks = task.max() + 1
    minutes = (task - 2 * tasks // BATCHES) % tasks
    return replace(crowd, votes=crowd.votes.assign(time=pd.to_datetime(minutes, unit="m", utc=True)))


def guesser(votes, rng):
    return _account(votes, rng).assign(label=rng.choice(votes["label"], VOTES))


def pattern_bot(votes, rng):
    """She goes round a few answers."""
    return _account(votes, rng).assign(label=np.resize(rng.choice(votes["label"], rng.integers(1, 5)), VOTES))


def ring(votes, rng):
    """Accounts that share their guesses, but for one in twenty."""
    shared = guesser(votes, rng)
    own = (
        shared["label"].mask(rng.random(VOTES) < 0.05, rng.choice(votes["label"], VOTES)) for _ in range(RING)
    )
    return pd.concat(shared.assign(worker=-1 - number, label=label) for number, label in enumerate(own))


def decline(votes, rng):
    """The busiest worker guesses on her last tasks."""
    hers = votes[votes["worker"] == votes["worker"].mode()[0]].sort_values("time")
    return (
        hers[-VOTES:].assign(label=rng.choice(votes["label"], VOTES)) if len(hers) >= 2 * VOTES else hers[:0]
    )


CHEATS = guesser, pattern_bot, ring, decline


def _account(votes, rng):
    tasks = votes.drop_duplicates("task")
    return tasks.iloc[rng.permutation(len(tasks))[:VOTES]].sort_values("time").assign(worker=-1)


def outcomes(crowd):
    """For each worker: `flag`, `decision`, and her `pay` a vote as a share of the middle honest worker's."""
    fit = fit_of(crowd, engine="map", draws=10)
    table = (
        bc.roster(fit)
        .table.set_index("worker")
        .join(bc.rewards.compute(fit).shares.set_index("worker")["share"])
    )
    honest = ~table.index.isin(crowd.guessers) & (table.index >= 0)
    pay = table["share"] / table["votes"]
    return table.assign(honest=honest, pay=pay / (pay[honest].median() or 1), agree=fit.beyond_chance)


def did_as_well(crowd):
    """By worker. For classes it is whether she was right as often as the others on her tasks, and otherwise True."""
    votes = crowd.votes
    right = votes["label"] == crowd.truth[votes["task"]] if crowd.kind == "classes" else 0.0 * votes["task"]
    return (right - right.groupby(votes["task"]).transform("mean")).groupby(votes["worker"]).mean() >= 0


def with_cheat(crowd, cheat, rng):
    """The cheating accounts' rows of `outcomes`, or None if the crowd has too few tasks for them."""
    honest = crowd.votes[~crowd.votes["worker"].isin(crowd.guessers)]
    if honest["task"].nunique() < VOTES:
        return None
    added = cheat(honest, rng)
    votes = pd.concat([crowd.votes, added]).drop_duplicates(["task", "worker"], keep="last")
    return outcomes(replace(crowd, votes=votes)).loc[added["worker"].unique()] if len(added) else None


def is_telling(crowd):
    log = log_of(replace(crowd, votes=crowd.votes[~crowd.votes["worker"].isin(crowd.guessers)]))
    log = log.keep_tasks(log.task_votes > 1)
    given = pd.DataFrame(answers_of(log).robust_features[log.label])
    others = (given.groupby(log.task).transform("sum") - given).div(log.task_votes[log.task] - 1, axis=0)
    hers, theirs = ((each - each.mean()).to_numpy().ravel() for each in (given, others))
    return bool(len(hers) and hers @ theirs >= TELLING * np.sqrt((hers @ hers) * (theirs @ theirs)))

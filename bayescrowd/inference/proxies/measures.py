"""Estimates of what people would say of all tasks: their answers where they gave some, and elsewhere a prediction.

This is prediction-powered inference, with people's tasks as its sample.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bayescrowd.answers import answers_of
from bayescrowd.inference.measures import Measure, TaskValues
from bayescrowd.inference.proxies.regression import Proxy
from bayescrowd.inference.proxies.votes import said
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.means import Mean, Quantities, from_gold

PEOPLE = "people"
# On a sort of task that people never saw, the judges' bias is taken to have this sd, as a share of people's answers'.
UNSEEN_BIAS = 0.5

type Reading = Callable[[VoteLog, Floats], tuple[Floats, Bools]]
"""From (task, feature) answers to (task, quantity) values, by a line; and the tasks that have those quantities."""


def of_people(
    like: Measure, log: WholeLog, proxy: Proxy, reading: Reading, doubt: Floats | float = 0
) -> Measure:
    """The quantities of `like`. `doubt` is an sd that no number of tasks removes."""
    sample = proxy.sample
    answered = said(sample, proxy.people).mean
    values, counted = reading(sample, answered)
    residual = values - reading(sample, answered - proxy.residual)[0]
    unseen = UNSEEN_BIAS * proxy.selection.unseen * (values[counted].std(axis=0) if counted.any() else 0.5)
    return replace(
        like,
        tasks=log.shards.map(partial(_values, proxy, reading)),
        sample=sample.keep_tasks(counted),
        residual=residual[counted],
        weight=proxy.selection.weight[counted],
        mean=partial(_mean, like),
        basis=PEOPLE,
        doubt=np.hypot(doubt, unseen),
    )


def _values(proxy: Proxy, reading: Reading, log: VoteLog) -> TaskValues:
    answers = answers_of(log)
    people = said(log, proxy.people)
    seen = (people.votes > 0) & ~log.has_gold
    features = np.where(seen[:, None], people.mean, proxy.regression.predict(log))
    features[log.has_gold] = answers.features[log.gold[log.has_gold]]
    values, counted = reading(log, features)
    # A few people's mean is itself in doubt, by as much as their votes differ.
    sd = np.sqrt(seen * proxy.regression.noise / features.shape[1] / np.maximum(people.votes, 1))
    moved = reading(log, features + sd[:, None])[0] - values
    return TaskValues(log, values, moved**2, counted & ~log.control, seen | log.has_gold)


def _mean(like: Measure, tasks: Quantities, rng: np.random.Generator) -> Mean:
    if not len(tasks.weight):
        return like.mean(tasks, rng)
    mean = (like.mean if like.like_these else from_gold)(tasks, rng)
    noise = np.sqrt(tasks.totals.variance) / tasks.totals.tasks
    return Mean(mean.estimate, mean.draws + noise * rng.standard_normal(mean.draws.shape), PEOPLE)

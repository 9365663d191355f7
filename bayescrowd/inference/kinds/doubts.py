"""Reasons to doubt the gold of ratings, pairs or several labels."""

from collections.abc import Iterator

import numpy as np

from bayescrowd.answers.scales import SAME, SCALE_GOLD, gold_scale
from bayescrowd.logs import VoteLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.words import shorten
from bayescrowd.numerics.arrays import Floats

# It takes this many gold tasks to doubt them. One is named if its error is this many times the others'.
MIN_GOLD, OUTLYING = 10, 6.0


def on_disagreement(truth: Floats, expected: Floats) -> Iterator[Caveat]:
    """Both are (sampled task, feature): from gold, and from the votes."""
    if len(truth) < MIN_GOLD:
        return
    products = ((truth - truth.mean(axis=0)) * (expected - expected.mean(axis=0))).sum(axis=1)
    if products.sum() < np.sqrt(products @ products):
        yield Caveat(
            "gold-disagrees",
            "The gold has little to do with the votes. Gold overrules them, so check that it is for this "
            "batch's tasks.",
        )


def on_scale(log: VoteLog) -> Iterator[Caveat]:
    if gold_scale(log) == SAME:
        return
    gold, votes = (
        f"{log.numbers[codes.min()]:g} to {log.numbers[codes.max()]:g}"
        for codes in (log.gold[log.has_gold], log.label)
    )
    scores = (
        "Scores are on the gold's scale, and workers' bias and noise on the ratings'."
        if np.count_nonzero(log.check) >= SCALE_GOLD
        else "Only a check moves the other scores there, so `labels.csv` mixes the two."
    )
    yield Caveat("gold-scale", f"The gold ({gold}) is on another scale than the ratings ({votes}). {scores}")


def on_outlier(sample: VoteLog, validated: Floats) -> Iterator[Caveat]:
    """For ratings. Such gold may be right, so it still counts."""
    if len(gold := sample.numbers[sample.gold]) < MIN_GOLD:
        return
    mean, sd = validated.T
    squares = ((gold - mean) / sd) ** 2
    worst = squares.argmax()
    if squares[worst] > OUTLYING**2 * max(np.delete(squares, worst).mean(), 1):
        yield Caveat(
            "gold-outlier",
            f"The gold of task {shorten(sample.tasks[worst], 60)!r} is {gold[worst]:g}, where its ratings say "
            f"{mean[worst]:.3g}. It widens every interval, so check that it is no slip.",
        )

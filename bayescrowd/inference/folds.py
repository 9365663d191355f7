"""What the other workers say of each vote, by a labeller that never saw its worker.

Leaving out only the vote is not enough, since a worker's votes shape the weights of those who agree with her.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bayescrowd.answers import Compared
from bayescrowd.inference.labeller.labeller import Labeller
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import is_original, one_vote_a_ring, ring_of
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Ints
from bayescrowd.shards import Shards
from bayescrowd.workers.watching import with_gold

FOLDS = 5


def folds_of(log: WholeLog) -> Ints:
    """(worker,): people dealt out from the busiest down, each ring together. Judges are in no fold, and have -1."""
    people = log.order[(is_original(log.outline) & ~log.judge)[log.order]]
    fold = np.full(len(log.workers), -1)
    if len(people) > 1:
        fold[people] = np.arange(len(people)) % FOLDS
    return fold[ring_of(log.outline)]


def without_worker(log: WholeLog, labeller: Labeller) -> Shards[Compared]:
    """`labeller` has seen the whole log."""
    fold = folds_of(log)
    learn = [partial(_learned, labeller, log, fold != number) for number in range(fold.max() + 1)]
    labellers = [*log.shards.together(learn, "Leaving workers out"), labeller]
    return log.shards.shown("Scoring votes").map(partial(_compared, labellers, fold % len(labellers))).kept()


def _learned(labeller: Labeller, log: WholeLog, workers: Bools) -> Labeller:
    return labeller.learner.learn(log.of_workers(workers)).labeller


def _compared(labellers: Sequence[Labeller], fold: Ints, log: VoteLog) -> Compared:
    voters, place = one_vote_a_ring(log)
    peers = np.empty((len(voters.task), len(log.classes)), np.float32)
    for number, labeller in enumerate(labellers):
        if (theirs := (fold == number)[voters.worker]).any():
            peers[theirs] = labeller.without_vote(voters, theirs)
    return with_gold(log, peers if voters is log else peers[place])

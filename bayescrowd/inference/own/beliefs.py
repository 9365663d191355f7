"""What a user's model says of a task without one of its votes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import softmax

from bayescrowd.inference.own.terms import Terms
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import voter_of
from bayescrowd.numerics.arrays import Floats, Ints


def without_vote(log: VoteLog, draws: Iterable[Terms]) -> Floats:
    """(vote, class): the probabilities of each vote's task without its gold, and without that voter's votes on it.

    The draws have seen what is left out, and through them it would confirm itself. So each is weighted by the
    inverse of the probability that it gives to that. A draw's weight times its belief is then the joint probability
    of the class and the other votes, over the task's whole likelihood.
    """
    bloc = pd.factorize(log.task.astype(np.int64) * len(log.workers) + voter_of(log)[log.worker])[0]
    by_task = _summing(log.task, len(log.tasks))
    by_bloc = _summing(bloc, len(bloc))
    total = np.array(-np.inf)
    for terms in draws:
        joint = terms.log_prior + by_task @ terms.votes - terms.log_likelihood[:, None]
        total = np.logaddexp(total, joint[log.task] - (by_bloc @ terms.votes)[bloc])
    subtypes = softmax(total, axis=1).reshape(len(log.task), len(log.classes), -1)
    return np.asarray(subtypes.sum(axis=2), np.float32)


def _summing(group: Ints, groups: int) -> csr_array:
    """(group, vote): the matrix that adds up each group's votes."""
    return csr_array((np.ones(len(group)), (group, np.arange(len(group)))), (groups, len(group)))

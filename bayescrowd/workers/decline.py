"""Whether a worker has fallen off: a hidden Markov model of her votes in order.

She is either *steady*, at a skill of her own, or has lapsed into one of three ways of guessing. Her state at her
last vote is found by the forward recursion, summed over her unknown skill.
"""

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import normalised

# The chance, at each vote, that a steady worker lapses, or a lapsed one recovers.
HAZARD = 0.002
# She has declined only from a skill of at least GOOD.
SKILLS, GOOD = np.linspace(0, 0.9, 7), 0.4


def lapsed(log: VoteLog, reference: Floats, order: Ints) -> Floats:
    """(worker,): the probability that she was good and now guesses.

    `order` lists the votes to use, oldest first, and `reference`, (vote, class), is what each one's peers say.
    """
    shape = len(log.workers), len(log.classes)
    worker, label = log.worker[order].astype(np.int32), log.label[order].astype(np.int32)
    given = label_counts(worker, label, shape)
    crowd = normalised(given.sum(axis=0) + 1)
    expected = np.stack([np.bincount(worker, column, shape[0]) for column in reference[order].T], axis=1)
    habit = normalised(np.maximum(given[:, None] - SKILLS[:, None] * expected[:, None], 0) + 2 * crowd + 0.5)
    commonest = 0.95 * (np.arange(shape[1]) == crowd.argmax()) + 0.05 / shape[1]
    guessing = np.stack([np.full(shape[1], 1 / shape[1]), crowd, commonest])
    states = _forward(worker, label, reference[order, label].astype(float), habit, guessing, SKILLS)
    return np.asarray(states[:, SKILLS >= GOOD, 1:].sum(axis=(1, 2)))


@kernel
def _forward(
    worker: Ints, label: Ints, matched: Floats, habit: Floats, guessing: Floats, skills: Floats
) -> Floats:
    """(worker, skill, state) after her last vote. State 0 is steady."""
    states = np.zeros((len(habit), len(skills), 1 + len(guessing)))
    states[:, :, 0] = 1 / len(skills)
    for v in range(len(worker)):
        own, total = states[worker[v]], 0.0
        for at in range(len(skills)):
            steady, recovered = own[at, 0], 0.0
            for way in range(len(guessing)):
                recovered += HAZARD * own[at, 1 + way]
                stays = (1 - HAZARD) * own[at, 1 + way] + HAZARD * steady / len(guessing)
                own[at, 1 + way] = stays * guessing[way, label[v]]
                total += own[at, 1 + way]
            likelihood = skills[at] * matched[v] + (1 - skills[at]) * habit[worker[v], at, label[v]]
            own[at, 0] = ((1 - HAZARD) * steady + recovered) * likelihood
            total += own[at, 0]
        for at in range(len(skills)):
            for state in range(own.shape[1]):
                own[at, state] /= total
    return states

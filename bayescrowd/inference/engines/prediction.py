"""Posterior prediction: would the model's own votes look like the real ones?"""

import numpy as np

from bayescrowd.models.votes import Votes
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import pick

STATISTICS = ("agreeing pairs of votes", "unanimous tasks", "split tasks")


@kernel
def statistics(starts: Ints, label: Ints, classes: int) -> Floats:
    """The shares of STATISTICS among tasks with several votes. In a split task no label has over two thirds."""
    sums = np.zeros(3)
    counts = np.empty(classes)
    tasks = 0
    for task in range(len(starts) - 1):
        votes = starts[task + 1] - starts[task]
        if votes < 2:
            continue
        counts[:] = 0
        for v in range(starts[task], starts[task + 1]):
            counts[label[v]] += 1
        top = pairs = 0.0
        for count in counts:
            top = max(top, count)
            pairs = pairs + count * (count - 1)
        sums[0] += pairs / (votes * (votes - 1))
        sums[1] += top == votes
        sums[2] += 3 * top <= 2 * votes
        tasks += 1
    return sums / max(tasks, 1)


@kernel
def replicate(votes: Votes, prevalence: Floats, matrices: Floats, rng: np.random.Generator) -> Ints:
    """New labels from the same workers on as many new tasks."""
    label = np.empty(len(votes.answer), np.int32)
    for task in range(len(votes.gold)):
        subtype = pick(prevalence, rng.random())
        for v in range(votes.starts[task], votes.starts[task + 1]):
            worker = votes.worker[v]
            chance = rng.random()
            choice = 0
            while choice < votes.classes - 1 and chance >= matrices[worker, subtype, choice]:
                chance -= matrices[worker, subtype, choice]
                choice += 1
            label[v] = choice
    return label

"""How much a panel of judges knows beyond one of them."""

from functools import partial

import numpy as np

from bayescrowd.answers import Labelled, answers_of, coarsened
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import is_original
from bayescrowd.logs.whole import task_chances
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import chosen
from bayescrowd.shards import Shards


def panel_worth(labelled: Shards[Labelled]) -> float:
    """The independent votes whose mean error would vary as little as that of a task's judges (Kish's rule)."""
    errors = labelled.map(_errors)
    wrong, votes = errors.total(_by_judge)
    alone, together, beside = errors.total(partial(_squares, wrong / np.maximum(votes, 1)))
    size = beside / votes.sum()
    return float(np.clip(size * alone / together, 1, size)) if together else 1.0


def _errors(labelled: Labelled) -> tuple[VoteLog, Bools]:
    """The judges' first samples, and whether each differs from a truth that is drawn from the belief."""
    answers = answers_of(labelled.log)
    log = coarsened(labelled.log)
    truth = chosen(answers.coarse_belief(answers.settled(*labelled)), task_chances(log))
    theirs = log.keep_votes((log.judge & is_original(log))[log.worker])
    return theirs, theirs.label != truth[theirs.task]


def _by_judge(errors: tuple[VoteLog, Bools]) -> tuple[Ints, Ints]:
    log, wrong = errors
    return np.bincount(log.worker[wrong], minlength=len(log.workers)), log.worker_votes


def _squares(rate: Floats, errors: tuple[VoteLog, Bools]) -> tuple[float, float, int]:
    log, wrong = errors
    residual = wrong - rate[log.worker]
    by_task = np.bincount(log.task, residual)
    return float(residual @ residual), float(by_task @ by_task), int(log.task_votes @ log.task_votes)

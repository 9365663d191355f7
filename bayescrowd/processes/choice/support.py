"""Whether a log can show what a further vote adds."""

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Ints
from bayescrowd.workers.account import beyond_chance

MIN_TASKS = 20


def real_tasks(log: VoteLog) -> Ints:
    return np.flatnonzero(~log.control & (log.task_votes > 0))


def people_can_be_asked(log: VoteLog) -> bool:
    """Whether the log shows what people's votes are worth. Without judges it must."""
    by_judge = log.judge[log.worker]
    if not by_judge.any():
        check_support(log)
    elif len(real_tasks(log)) < MIN_TASKS:
        raise InputError(f"to plan the next batch, a log needs at least {MIN_TASKS} tasks with votes")
    return len(real_tasks(log.keep_votes(~by_judge))) >= MIN_TASKS


def check_support(log: VoteLog) -> None:
    repeated = ~log.control & (log.task_votes > 1)
    if repeated.sum() < MIN_TASKS:
        raise InputError(
            f"to show what a further vote adds, a log needs {MIN_TASKS} tasks with two or more votes, and this "
            f"one has {repeated.sum()}: buy a second vote on more tasks"
        )
    # A model finds some pattern even in noise, and would have the user buy more of it.
    checked = log.keep_tasks(repeated)
    if (checked.check > 0).mean() < 0.5 and not beyond_chance(checked):
        raise InputError(
            "these workers do not clearly agree more than guessers would, so more of their votes may add "
            "nothing: make the instructions clearer, or ask other workers"
        )

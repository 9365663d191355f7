"""Whether the gold that was given as a random sample is one. The votes on its tasks show when it is not."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import rel_entr

from bayescrowd.answers import coarsened
from bayescrowd.inference.posterior.groups import groups_of, tree_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.numerics.arrays import Floats

# A true sample is set aside at most this often.
FALSE_ALARMS = 1e-4
# However large the sample, a divergence under this is let pass. It is that of 22% against 13%, or 62% against 50%.
NOTABLE = 0.03
PICKED = "gold_was_picked"


def is_picked(log: WholeLog) -> bool:
    """Chernoff's bound on each answer's share of the sample's votes, against its share of all."""
    weight = log.gold_tasks.check[log.gold_tasks.task_votes > 0]
    if not weight.any():
        return False
    sampled, overall = (shares / shares.sum() for shares in log.total(_shares))
    divergence = (rel_entr(sampled, overall) + rel_entr(1 - sampled, 1 - overall)).max()
    tasks = weight.sum() ** 2 / (weight @ weight)
    return bool(divergence > max(NOTABLE, np.log(2 * len(overall) / FALSE_ALARMS) / tasks))


def _shares(log: VoteLog) -> tuple[Floats, Floats]:
    """(answer,): the summed shares of the votes on the sample's tasks, and on all real ones."""
    coarse = coarsened(log)
    sampled, overall = (
        np.bincount(coarse.label, tasks[log.task] / log.task_votes[log.task], len(coarse.classes)).astype(
            float
        )
        for tasks in (log.check, ~log.control)
    )
    return sampled, overall


def set_aside(log: WholeLog) -> WholeLog:
    """The same log, with none of its gold taken as a sample."""
    return log.map(_unsampled)


def _unsampled(log: VoteLog) -> VoteLog:
    return replace(log, sampling_weight=np.zeros(len(log.tasks)))


def with_picked(posterior: Any) -> Any:
    """The posterior, with a record that the gold was set aside."""
    groups = groups_of(posterior)
    return tree_of(groups | {"constant_data": groups["constant_data"].assign({PICKED: True})})


def was_picked(posterior: Any) -> bool:
    return PICKED in posterior["constant_data"]


def on_picked_gold(posterior: Any) -> Iterator[Caveat]:
    if was_picked(posterior):
        yield Caveat(
            "gold-not-random",
            "The gold tasks do not look like a random sample, so they fix only their own labels. To measure "
            "accuracy, fill in `check.csv` and give that as gold, or add a `sampling_weight` column.",
        )

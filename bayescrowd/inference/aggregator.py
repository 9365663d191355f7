"""Labels alone, with the methods of a crowd-kit aggregator."""

from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd.answers import answers_of
from bayescrowd.files.tables.cells import folded
from bayescrowd.inference.fitting import check_log
from bayescrowd.inference.labeller.learning import Learner
from bayescrowd.inference.loading import check_classes
from bayescrowd.inference.many.fitting import has_many_classes
from bayescrowd.inference.many.labeller import learn_many
from bayescrowd.logs import read
from bayescrowd.logs.reading.columns.names import GOLD_NAMES
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.workers.copies import originals, with_copies


class Aggregator:
    """The default labeller, in the place of a crowd-kit aggregator. It samples nothing, so it is quick.

    Parameters
    ----------
    **reading
        Options of `read`, such as `judges` or `classes`.

    Attributes
    ----------
    labels_ : pandas.Series
        `agg_label`, by task.
    probas_ : pandas.DataFrame
        A row a task and a column a label.
    skills_ : pandas.Series
        Each worker's expected share of right answers.

    Examples
    --------
    >>> import pandas as pd
    >>> votes = pd.DataFrame({"task": [7, 7, 8, 8], "worker": list("abab"), "label": [1, 1, 0, 0]})
    >>> bc.Aggregator().fit_predict(votes).to_dict()
    {7: 1, 8: 0}
    """

    def __init__(self, **reading: Any) -> None:
        self.reading = reading

    def fit(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> Self:
        """Learn the workers and label the tasks.

        Parameters
        ----------
        data : pandas.DataFrame
            `task, worker, label`.
        true_labels : pandas.Series, optional
            Gold, by task. No column of `data` is taken as gold.

        Returns
        -------
        This aggregator.
        """
        named: dict[str, Any] = {role: role for role in ("task", "worker", "label") if role in data}
        # A frame often keeps the truth for scoring, and that must not come back as the labels.
        spare = [
            name
            for name in data
            if folded(name) in map(folded, GOLD_NAMES) and name not in self.reading.values()
        ]
        log = read(
            data.drop(columns=spare), **{"gold": true_labels, "answers": CLASSES, **named, **self.reading}
        )
        check_classes(log, "Aggregator")
        check_log(log, many := has_many_classes(log))
        belief = answers_of(log).settled(
            log,
            (learn_many if many else Learner().learn)(with_copies(log, originals(log))).labeller.label(log),
        )
        tasks, classes = (
            log.typed("task", log.tasks).rename("task"),
            log.typed("label", log.classes).rename("label"),
        )
        self.probas_ = pd.DataFrame(belief, tasks, classes)
        self.labels_ = pd.Series(classes.take(belief.argmax(axis=1)), tasks, name="agg_label")
        right = np.bincount(log.worker, belief[log.task, log.label]) / log.worker_votes
        self.skills_ = pd.Series(right, log.typed("worker", log.workers).rename("worker"), name="skill")
        return self

    def fit_predict(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> pd.Series:
        """Fit, and give each task's likeliest label.

        Parameters
        ----------
        data, true_labels
            As for `fit`.

        Returns
        -------
        pandas.Series, which is `labels_`.
        """
        return self.fit(data, true_labels).labels_

    def fit_predict_proba(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> pd.DataFrame:
        """Fit, and give each task's probabilities.

        Parameters
        ----------
        data, true_labels
            As for `fit`.

        Returns
        -------
        pandas.DataFrame, which is `probas_`.
        """
        return self.fit(data, true_labels).probas_

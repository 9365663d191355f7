"""Labels alone, with the methods of a crowd-kit aggregator."""

from typing import Any, Self

import pandas as pd

from bayescrowd.answers import answers_of
from bayescrowd.answers.classes import likeliest
from bayescrowd.files.tables.cells import folded
from bayescrowd.inference.labeller.choosing import check_classes, check_log, learner_for
from bayescrowd.logs import read
from bayescrowd.logs.reading.columns.names import GOLD_NAMES
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.logs.whole import WholeLog
from bayescrowd.models import GoldModel
from bayescrowd.workers.copies import originals, with_copies


class Aggregator:
    """The default labeller, in the place of a crowd-kit aggregator. Its labels need no sampling, so it is quick.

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
        Each worker's share of right answers: the `accuracy` of a fit's `workers`. It is sampled when first asked for.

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
        whole = WholeLog.of(log)
        check_log(whole)
        learned = learner_for(whole, None, False, GoldModel()).learn(with_copies(whole, originals(whole)))
        belief = answers_of(log).settled(log, learned.labeller.label(log))
        tasks = log.typed("task", log.tasks).rename("task")
        classes = log.typed("label", log.classes).rename("label")
        self.probas_ = pd.DataFrame(belief, tasks, classes)
        self.labels_ = pd.Series(classes.take(likeliest(belief)), tasks, name="agg_label")
        self._log = log
        self._skills: pd.Series | None = None
        return self

    @property
    def skills_(self) -> pd.Series:
        from bayescrowd.inference.fitting import fit

        if self._skills is None:
            self._skills = fit(self._log).workers.set_index("worker")["accuracy"].rename("skill")
        return self._skills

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

"""A batch as the decider of a run on Label Studio."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bayescrowd.live.batch import Batch
from bayescrowd.logs.batches.book import is_batch
from bayescrowd.logs.batches.events import Checked
from bayescrowd.logs.batches.job import TASK
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Bools
from bayescrowd.platforms.label_studio import Settings
from bayescrowd.processes.running.votes import ProjectVotes

# Of the project's tasks, this share is open at a time, but at least and at most so many.
OPEN_SHARE = 0.2
OPEN_TASKS = 20, 200
_TEXT = r"\w\s+\w"


class ByBatch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.batch = Batch.open(folder) if is_batch(folder) else None

    def classes(self, settings: Settings, label: str | None) -> tuple[str, ...]:
        if self.batch:
            return self.batch.book.job.question.options
        controls = settings.parsed_label_config or {}
        fitting = [
            name for name, control in controls.items() if len(control.labels) > 1 and label in (None, name)
        ]
        if len(fitting) != 1:
            raise InputError(
                f"name one of the project's questions ({listed(controls)}) with {option('label')}"
            )
        return tuple(controls[fitting[0]].labels)

    def knows(self, workers: Sequence[str] | pd.Index) -> Bools:
        return np.zeros(len(workers), bool)

    def warnings(self, votes: ProjectVotes) -> list[Caveat]:
        return []

    def decide(self, votes: ProjectVotes, answerable: Bools) -> pd.DataFrame:
        log = votes.log
        batch = self._told(votes)
        ranked = log.tasks.get_indexer(batch.wanted(len(log.tasks)))
        # Tasks that nobody can answer come last, so that they are wanted only when no other is.
        ranked = ranked[np.argsort(~answerable[ranked], kind="stable")]
        wanted = np.zeros(len(log.tasks), int)
        wanted[ranked[: int(np.clip(OPEN_SHARE * len(wanted), *OPEN_TASKS))]] = 1
        table = batch.labels[["task", "label", "confidence", "votes"]]
        return table.assign(decision=np.where(wanted, "more", "stop"), wanted=wanted)[
            ["task", "decision", "label", "confidence", "votes", "wanted"]
        ]

    def _told(self, votes: ProjectVotes) -> Batch:
        """The batch, with the project's votes and ground truth."""
        log = votes.log
        batch = self.batch = self.batch or self._created(votes)
        if not log.tasks.equals(pd.Index(batch.book.tasks[TASK])):
            raise InputError(
                f"the project's tasks are not those of {self.folder}: name a new {option('out')}"
            )
        batch.add(votes.table)
        for task in np.flatnonzero(log.has_gold).tolist():
            if task not in batch.book.history.checks:
                batch.book.append(Checked(time.time(), task, log.classes[log.gold[task]], False))
        return batch

    def _created(self, votes: ProjectVotes) -> Batch:
        """Label Studio shows the tasks, so the batch needs only their ids and any text."""
        log = votes.log
        texts = log.inputs.loc[:, [cells.str.contains(_TEXT).mean() > 0.5 for _, cells in log.inputs.items()]]
        tasks = texts.add_prefix("text_").assign(task=log.tasks, number=log.tasks)
        content = "text_*" if texts.size else "none"
        return Batch.create(
            self.folder, tasks, prompt="Label Studio", classes=log.classes, show="number", content=content
        )

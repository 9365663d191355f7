"""A project's annotations as votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from bayescrowd.files.tables import as_text
from bayescrowd.logs import NO_GOLD, VoteLog, from_codes
from bayescrowd.logs.reading.columns.labels import key
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import listed
from bayescrowd.numerics.arrays import Ints
from bayescrowd.platforms.label_studio import ProjectTask, Settings


def question_of(settings: Settings, classes: Sequence[str], named: str | None) -> str:
    """The question of the form that the process decides. A wrong project is refused before it is changed."""
    controls = settings.parsed_label_config or {}
    if named is not None and named not in controls:
        raise InputError(f"the project has no question {named!r}: it has {listed(controls)}")
    wanted = set(map(key, classes))
    fitting = [name for name, control in controls.items() if wanted <= set(map(key, control.labels))]
    if named is None and len(fitting) != 1:
        raise InputError(
            f"{len(fitting) or 'none'} of the project's questions ({listed(controls)}) offer the process's "
            f"classes ({listed(classes)}): check {option('project')}, or name the question with {option('label')}"
        )
    return named or fitting[0]


@dataclass(frozen=True, eq=False)
class ProjectVotes:
    """What one reading of a project shows."""

    log: VoteLog
    """Of all the project's tasks, with or without votes."""
    turn: Ints
    """(vote,): how many votes its task had before it."""
    table: pd.DataFrame
    """The votes in the order in which they came."""
    bought: int
    """The annotations that were work to pay for: all but skips and ground truth."""
    disputed: tuple[str, ...]
    """The tasks whose ground truth names several classes. They have no gold."""

    @classmethod
    def of(
        cls, tasks: Sequence[ProjectTask], question: str, classes: tuple[str, ...], names: Mapping[int, str]
    ) -> Self:
        """A worker is called by her entry in `names`, or else by her id."""
        spellings = {key(name): code for code, name in enumerate(classes)}

        @cache
        def class_code(answer: str | None) -> int:
            return classes.index(answer) if answer in classes else spellings.get(key(answer or ""), NO_GOLD)

        rows = []
        truths: list[set[int]] = [set() for _ in tasks]
        bought = 0
        for place, task in enumerate(tasks):
            for given in task.annotations:
                label = NO_GOLD if given.was_cancelled else class_code(given.answer(question))
                if given.ground_truth:
                    truths[place] |= {label} - {NO_GOLD}
                    continue
                bought += not given.was_cancelled
                if label != NO_GOLD:
                    worker = (
                        f"deleted-{given.id}"
                        if given.user is None
                        else names.get(given.user, str(given.user))
                    )
                    rows.append((given.id, place, worker, label, given.created_at, given.lead_time))
        gold = np.array([min(known) if len(known) == 1 else NO_GOLD for known in truths], np.int32)
        disputed = tuple(str(task.id) for task, known in zip(tasks, truths, strict=True) if len(known) > 1)
        votes = pd.DataFrame(rows, columns=["id", "task", "worker", "label", "time", "seconds"])
        # As in an export, a worker's earliest answer to a task stands.
        votes = (
            votes.astype({"task": int, "label": int}).sort_values("id").drop_duplicates(["task", "worker"])
        )
        worker_codes, workers = pd.factorize(votes.worker.astype("str"), sort=True)
        task_codes = votes.task.to_numpy()
        labels = votes.label.to_numpy()
        log = replace(
            from_codes(task_codes, worker_codes, labels, (len(tasks), len(workers), len(classes))),
            tasks=pd.Index([str(task.id) for task in tasks], dtype="str"),
            workers=workers,
            classes=classes,
            gold=gold,
            inputs=pd.DataFrame([task.data for task in tasks], dtype=object).apply(as_text),
        )
        turn = votes.groupby("task").cumcount().to_numpy()[np.lexsort((worker_codes, task_codes))]
        text = np.array([*classes, ""])
        table = votes.assign(task=log.tasks[task_codes], label=text[labels], gold=text[gold[task_codes]])
        return cls(log, turn, table[["task", "worker", "label", "gold", "time", "seconds"]], bought, disputed)

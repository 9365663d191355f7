"""A batch's votes so far, as a log of all its tasks."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayescrowd.logs.batches.book import Book
from bayescrowd.logs.batches.job import GOLD, TASK, inputs_of
from bayescrowd.logs.reading.content import with_content
from bayescrowd.logs.reading.reading import Reading
from bayescrowd.logs.reading.votes.judges import Judge, panel
from bayescrowd.logs.store import originals_of
from bayescrowd.logs.votelog import NO_GOLD, ROUTED_TURN, VoteLog

_ANSWER = [
    "task",
    "worker",
    "label",
    "time",
    "seconds",
    "swapped",
    "pay",
    "bonus",
    "offer_chance",
    "route",
    "assignment",
]
SIMULATED = "This batch is simulated: its workers are not real, so its labels say nothing about the tasks."


class Logger:
    """It keeps what does not change from one log of a batch to the next."""

    def __init__(self, book: Book) -> None:
        self.book = book

    @cached_property
    def _unvoted(self) -> VoteLog:
        job = self.book.job
        table = self.book.tasks
        tasks = pd.Index(table[TASK]).rename(None)
        names = {"task": tasks, "label": pd.Index(job.question.options, dtype="str")}
        none = np.zeros(0, np.int32)
        log = VoteLog(
            none,
            none,
            none,
            tasks,
            tasks[:0],
            job.question.options,
            np.full(len(tasks), NO_GOLD, np.int32),
            np.array(table[GOLD].notna()),
            inputs=inputs_of(table),
            currency=job.terms.currency if job.terms.vote_cost is not None else None,
            notes=(SIMULATED,) * job.simulated,
            originals={role: originals_of(names[role], dtype) for role, dtype in job.types.items()},
            answers=job.question.answers,
            reading=Reading(answers=job.question.answers, content=job.content),
        )
        return with_content(log, job.content)

    def log(self) -> VoteLog:
        """Its tasks are the rows of the batch's table."""
        history = self.book.history
        votes = self._votes()
        worker, workers = pd.factorize(votes["worker"].astype("str"), sort=True)
        order = np.lexsort((worker, votes["task"]))
        known = {task: check.label for task, check in history.checks.items() if check.label is not None}
        known |= self.book.tasks[GOLD].dropna().to_dict()
        classes, codes = self.book.job.question.coded([*votes["label"], *known.values()])
        gold = self._unvoted.gold.copy()
        gold[list(known)] = codes[len(votes) :]
        weight = np.ones(len(gold))
        weight[[task for task, check in history.checks.items() if not check.sampled]] = 0
        judges = panel(workers, [Judge(*each) for each in history.judges.items()])
        return replace(
            self._unvoted,
            task=votes["task"].to_numpy(np.int32)[order],
            worker=worker.astype(np.int32)[order],
            label=codes[order],
            workers=workers,
            classes=classes,
            gold=gold,
            sampling_weight=weight,
            details=self._details(votes.iloc[order].reset_index(drop=True)),
            **judges._asdict(),
        )

    def finished_log(self) -> VoteLog:
        """Without pairs that nobody has seen."""
        log = self.log()
        unseen = (log.task_votes == 0) & self.book.job.question.has_sides
        log = log.keep_tasks(~unseen)
        return replace(log, details=log.details.drop(columns="assignment", errors="ignore"))

    def _votes(self) -> pd.DataFrame:
        history = self.book.history
        terms = self.book.job.terms
        cost = float("nan" if terms.vote_cost is None else terms.vote_cost)
        bonus = float(terms.bonus_cost or "nan")
        rows = [
            (given.task, given.worker, answer.label, answer.time, answer.time - lease.since, given.swapped,
             cost * answer.paid, bonus * given.offer, given.chance, given.route, given.id)
            for lease in history.leases.values()
            if (answer := lease.answer) and (given := lease.given)
        ]  # fmt: skip
        added = [
            pd.DataFrame(
                {
                    "task": each.tasks,
                    "worker": each.workers,
                    "label": each.labels,
                    "swapped": False,
                    "when": each.time,
                }
            )
            for each in history.added
        ]
        served = [pd.DataFrame(rows, columns=_ANSWER)] * bool(rows or not added)
        # A vote that came from elsewhere gives way to the same worker's answer here.
        votes = pd.concat([*served, *added], ignore_index=True).drop_duplicates(["task", "worker"])
        when = votes.reindex(columns=["time", "when"]).astype(float).max(axis=1)
        people = ~votes["worker"].isin(list(history.judges))
        turn = when[people].groupby(votes["task"]).rank(method="first")
        return votes.drop(columns="when", errors="ignore").assign(**{ROUTED_TURN: turn})

    def _details(self, votes: pd.DataFrame) -> pd.DataFrame:
        details = votes.iloc[:, 3:].dropna(axis=1, how="all")
        if not self.book.job.question.has_sides:
            details = details.drop(columns="swapped", errors="ignore")
        if "time" in details:
            details["time"] = pd.to_datetime(details["time"] * 1e6 // 1, unit="us", utc=True)
            details[["route", "assignment"]] = details[["route", "assignment"]].fillna("")
        return details if details.size else pd.DataFrame()

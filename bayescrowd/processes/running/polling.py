"""Read the project, bring its offers in line with the process, and repeat.

Nothing is remembered between readings, and an offer is set to a total and never raised by a step. So a run may
be killed anywhere, and the next one buys nothing twice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import sleep
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from bayescrowd import money, progress
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.logs import store
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.messages.words import counted, listed
from bayescrowd.numerics.arrays import Bools
from bayescrowd.platforms.label_studio import Project, ProjectTask, Settings, Unavailable, connected
from bayescrowd.processes.choice.plan import Plan, next_table
from bayescrowd.processes.rules.staged import asks_expert, judges_of
from bayescrowd.processes.rules.weighted import Weighted
from bayescrowd.processes.running.orders import ByPlan, rationed
from bayescrowd.processes.running.votes import ProjectVotes, question_of

type State = Literal["running", "done", "budget", "nobody"]

# When this many annotations hold no vote, the question is the wrong one, and more would be bought for nothing.
MAX_UNUSABLE = 10


@dataclass(frozen=True, eq=False)
class RunStatus(Result):
    """Where a live project stands.

    Attributes
    ----------
    state : str
        "running"; or why it is over: every task is "done", the "budget" is spent, or "nobody" in the
        organisation is left to answer the open tasks.
    votes : pandas.DataFrame
        `task, worker, label, gold, time, seconds`, in the order in which the votes came.
    next : pandas.DataFrame
        The columns of `Plan.next`, for every task of the project.
    bought : int
        The project's annotations, less skips and ground truth.
    on_offer : int
        The votes that annotators may still give.
    warnings : tuple of Caveat

    Examples
    --------
    >>> status = bc.processes.run("process", "http://localhost:8080", 3, once=True)  # doctest: +SKIP
    >>> status.save("results/run")  # doctest: +SKIP
    """

    state: State
    votes: pd.DataFrame
    next: pd.DataFrame
    bought: int
    on_offer: int
    warnings: tuple[Caveat, ...]

    def files(self) -> Files:
        return {"votes.csv": self.votes, "next.csv": self.next}

    def summary(self) -> dict[str, Any]:
        return {
            "state": self.state,
            "tasks": len(self.next),
            "done": int((self.next.wanted == 0).sum()),
            "bought": self.bought,
            "on_offer": self.on_offer,
            "warnings": list(self.warnings),
        }


def run(
    folder: str | Path,
    label_studio: str,
    project: int,
    *,
    once: bool = False,
    max_votes: int | None = None,
    error_cost: money.Amount | None = None,
    label: str | None = None,
    learn: bool = True,
    every: float = 10.0,
    watch: Callable[[RunStatus | Caveat], None] = lambda news: None,
) -> RunStatus:
    """Run a chosen process on a Label Studio project, with the token in `LABEL_STUDIO_API_KEY`.

    Parameters
    ----------
    folder : str or Path
        What `choose` or `analyze` saved.
    label_studio : str
        The server's address: https, or http on this machine.
    project : int
        The project's id.
    once : bool
        Read and update the project once, instead of until it is over.
    max_votes : int, optional
        The most annotations that the project may hold, those from before the run included. By default, as many as
        the process's budget pays for.
    error_cost : amount, optional
        Run the process that is best for this cost of a wrong label.
    label : str, optional
        The name of the form's question. By default, the one that offers the process's classes.
    learn : bool
        Learn from the project's votes about workers whom the process does not know.
    every : float
        Seconds between readings.
    watch : callable
        Is given the status after each reading, or a `Caveat` when one failed and will be tried again.

    Returns
    -------
    RunStatus
        That of the last reading.

    Examples
    --------
    >>> bc.processes.run("process", "http://localhost:8080", 3, max_votes=5000).state  # doctest: +SKIP
    'done'
    """
    plan = Plan.load(folder) if error_cost is None else Plan.load(folder).at(error_cost)
    if judges_of(plan.rule) or asks_expert(plan.rule):
        raise InputError("Label Studio cannot send a task to a judge or an expert: use `process next`")
    if max_votes is None and plan.costs and plan.budget is not None:
        max_votes = int(round(plan.budget / plan.costs.vote, 6))
    learns = isinstance(plan.rule, Weighted) and learn
    pilot = store.load(folder) if learns and Path(folder, "log").is_dir() else None
    return follow(ByPlan(plan, learns, pilot), label_studio, project, label, max_votes, once, every, watch)


class Decider(Protocol):
    """What says how many more votes each task wants."""

    def classes(self, settings: Settings, label: str | None) -> tuple[str, ...]: ...

    def knows(self, workers: Sequence[str] | pd.Index) -> Bools: ...

    def decide(self, votes: ProjectVotes, answerable: Bools) -> pd.DataFrame:
        """As `Plan.next`, less the inputs."""

    def warnings(self, votes: ProjectVotes) -> list[Caveat]: ...


def follow(
    decider: Decider,
    label_studio: str,
    project: int,
    label: str | None,
    max_votes: int | None,
    once: bool,
    every: float,
    watch: Callable[[RunStatus | Caveat], None],
) -> RunStatus:
    """`run`, for any decider."""
    if max_votes is not None and max_votes < 0:
        raise InputError(f"{option('max_votes')} must be 0 or more, not {max_votes}")
    if not 0 <= every <= 86_400:
        raise InputError(f"{option('every')} must be from 0 to 86,400 seconds, not {every}")
    with connected(label_studio, project) as client:
        poller = _Poller(client, decider, label, max_votes, client.owner().id)
        watch(status := poller.poll())
        while status.state == "running" and not once:
            sleep(every)
            try:
                watch(status := poller.poll())
            except Unavailable as error:
                watch(Caveat("server-unavailable", f"The project will be read again: {error}."))
        return status


@dataclass
class _Poller:
    project: Project
    decider: Decider
    label: str | None
    max_votes: int | None
    owner: int

    def poll(self) -> RunStatus:
        settings = self.project.settings()
        members = self.project.members()
        tasks = self.project.tasks()
        classes = self.decider.classes(settings, self.label)
        question = question_of(settings, classes, self.label)
        if not tasks:
            raise InputError(f"project {self.project.number} has no tasks: import them first")
        # Some exports name an annotator by her address and others by her id.
        names = {user.id: user.email for user in members if self.decider.knows([user.email]).all()}
        votes = ProjectVotes.of(tasks, question, classes, names)
        if votes.bought >= MAX_UNUSABLE and votes.table.empty:
            raise InputError(f"no answer to {question!r} is among the classes {listed(classes)}")
        answerable = _answerable(tasks, {user.id for user in members}, self.owner)
        table = self.decider.decide(votes, answerable)
        before = np.array([settings.on_offer(task) for task in tasks])
        after = table.wanted.to_numpy()
        if self.max_votes is not None:
            reserved = sum(
                settings.requeued(task) for task, wanted in zip(tasks, after, strict=True) if wanted
            )
            after = rationed(table, before, answerable, self.max_votes - votes.bought - reserved)
        withdrawn = after < before
        changed = (after != before) | ((after == 0) != [task.is_labeled for task in tasks])
        # A vote may come in just before its offer is withdrawn, so the budget is counted again before any is added.
        recount = self.max_votes is not None and withdrawn.any()
        if len(due := np.flatnonzero(withdrawn if recount else changed)):
            with progress.bar("Updating tasks", len(due)) as advance:
                for place in due[np.argsort(~withdrawn[due], kind="stable")]:
                    self.project.offer(tasks[place].id, settings.taken(tasks[place]), int(after[place]))
                    advance()
        if recount:
            return self.poll()
        state: State = "running"
        if not after[answerable].any():
            state = "nobody" if after.any() else "budget" if table.wanted.any() else "done"
        table = next_table(table, votes.log)
        return RunStatus(state, votes.table, table, votes.bought, int(after.sum()), self._warnings(votes))

    def _warnings(self, votes: ProjectVotes) -> tuple[Caveat, ...]:
        found = []
        if unusable := votes.bought - len(votes.table):
            message = (
                f"Left out {counted(unusable, 'annotation')} that repeat a worker's answer or are not one of "
                f"{listed(votes.log.classes)}. They count towards the budget."
            )
            found.append(Caveat("unusable-answers", message))
        if known := int(votes.log.has_gold.sum()):
            message = (
                f"Took the ground truth on {counted(known, 'task')} as known answers, not as votes. If they are "
                'votes, import them again with "ground_truth": false.'
            )
            found.append(Caveat("ground-truth", message))
        if votes.disputed:
            message = f"Ignored the ground truth of tasks that have several different ones: {listed(votes.disputed)}."
            found.append(Caveat("gold-conflict", message))
        return (*found, *self.decider.warnings(votes))


def _answerable(tasks: Sequence[ProjectTask], members: set[int], owner: int) -> Bools:
    """(task,): whether some member has neither answered nor skipped it. An owner who never votes is not counted."""
    voters = {given.user for task in tasks for given in task.annotations if not given.ground_truth}
    team = members if owner in voters else members - {owner}
    # Before the first vote, the annotators may not have signed up yet.
    return np.array([not voters or bool(team - {given.user for given in task.annotations}) for task in tasks])

"""The state of a batch, which follows from its events alone."""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

from bayescrowd.logs.batches import events as happened
from bayescrowd.logs.batches.job import Terms

REJECTED = "REJECTED"
# With one of these statuses, Prolific does not pay her.
UNPAID_STATUSES = "RETURNED", "TIMED-OUT", REJECTED


@dataclass(slots=True, eq=False)
class Lease:
    """One task for one worker. It is *open* until she answers or skips it, and *live* until its deadline."""

    given: happened.Leased
    since: float
    """When its time last began to run."""
    answer: happened.Answered | None = None
    skipped: bool = False


@dataclass(slots=True, eq=False)
class Worker:
    name: str
    leases: list[Lease] = field(default_factory=list)
    open: list[Lease] = field(default_factory=list)
    seen: set[int] = field(default_factory=set)
    last: Lease | None = None
    """The one whose answer she may take back."""
    answers: int = 0
    paid_answers: int = 0
    offers: int = 0
    """The paid answers that had a bonus on offer."""
    skips: int = 0
    routes: Counter[str] = field(default_factory=Counter)
    began: bool = False
    finished: bool = False
    stopped: bool | None = None
    """The requester's decision, if she made one."""
    submission: str | None = None
    status: str = ""

    @property
    def dropped(self) -> bool:
        """Whether her submission has ended without Prolific's pay."""
        return self.status in UNPAID_STATUSES

    @property
    def seated(self) -> bool:
        """Whether a whole session's reward is hers or is held for her."""
        return self.submission is not None and (self.finished or not self.dropped)


class History:
    def __init__(self, tasks: int, terms: Terms) -> None:
        self.lease_seconds = 60 * terms.lease_minutes
        self.budget = terms.budget
        self.max_votes = terms.max_votes
        self.session = terms.session
        self.workers: dict[str, Worker] = {}
        self.arrivals: list[Worker] = []
        self.leases: dict[str, Lease] = {}
        self.live: OrderedDict[str, Lease] = OrderedDict()
        """In order of deadline."""
        self.taken = np.zeros(tasks, np.int32)
        """(task,): people's votes, and live leases."""
        self.touched: list[int] = []
        """The tasks that have been given out or have a vote."""
        self._is_touched = np.zeros(tasks, bool)
        self.added: list[happened.Added] = []
        self.judges: dict[str, str] = {}
        self.checks: dict[int, happened.Checked] = {}
        self.skips: Counter[int] = Counter()
        self.measures: list[happened.Measured] = []
        self.served = 0
        """The workers who have been given a task."""
        self.answers = 0
        self.paid_votes = 0
        """Those that count toward the budget, with any that were bought elsewhere."""
        self.offers = 0
        """On paid answers and live leases."""
        self.news = 0
        """Rises with whatever changes what is known of a task."""
        self.freed = 0
        """Rises whenever a task loses a vote or a lease."""
        self.paused = False
        self.closed = False
        self.publishing: happened.Publishing | None = None
        self.study: happened.Published | None = None
        self.rewards: dict[str, tuple[Decimal, str]] | None = None
        self.earned: dict[str, bool] = {}

    @property
    def study_id(self) -> str | None:
        return self.study.study if self.study else None

    def worker(self, name: str) -> Worker:
        """A stranger has a record that is not kept."""
        return self.workers.get(name) or Worker(name)

    def has_left(self, worker: Worker) -> bool:
        """Whether she is gone without Prolific's pay. Where Prolific has said nothing, her last lease shows it."""
        if worker.status or worker.submission is None:
            return worker.dropped
        return not worker.finished and not any(lease.given.id in self.live for lease in worker.open)

    def _kept(self, name: str) -> Worker:
        if name not in self.workers:
            self.workers[name] = Worker(name)
        return self.workers[name]

    def expire(self, now: float) -> None:
        while self.live and (first := next(iter(self.live.values()))).since + self.lease_seconds <= now:
            self._release(first)
            self.freed += 1

    def apply(self, event: happened.Event) -> None:
        self.expire(event.time)
        match event:
            case happened.Leased():
                self._lease(event)
            case happened.Renewed():
                self._hold(self.leases[event.id], event.time)
            case happened.Answered():
                self._answer(self.leases[event.id], event)
            case happened.Undone():
                self._undo(self.leases[event.id], event.time)
            case happened.Skipped():
                self._skip(self.leases[event.id])
            case happened.Added():
                self._add(event)
            case happened.Checked():
                self.checks[event.task] = event
                self.news += 1
            case happened.Unchecked():
                del self.checks[event.task]
                self.news += 1
            case (
                happened.Began()
                | happened.Finished()
                | happened.Stopped()
                | happened.Arrived()
                | happened.Reported()
            ):
                self._apply_to_worker(self._kept(event.worker), event)
            case _:
                self._apply_to_batch(event)

    def _apply_to_worker(self, worker: Worker, event: happened.Event) -> None:
        match event:
            case happened.Began():
                worker.began = True
            case happened.Finished():
                worker.finished = True
            case happened.Stopped():
                worker.stopped = event.stopped
            case happened.Arrived():
                worker.submission = event.submission
                self.arrivals.append(worker)
            case happened.Reported():
                worker.status = event.status
        for lease in worker.open if worker.finished or worker.stopped or worker.dropped else ():
            self._release(lease)
            self.freed += 1

    def _apply_to_batch(self, event: happened.Event) -> None:
        match event:
            case happened.Paused():
                self.paused = event.paused
            case happened.Budgeted():
                self.budget = event.budget
                self.max_votes = event.max_votes
            case happened.Measured():
                self.measures.append(event)
            case happened.Publishing():
                self.publishing = event
            case happened.Published():
                self.study = event
                self.session = event.session
            case happened.Closed():
                self.closed = True
            case happened.Settled():
                self.rewards = event.rewards
                self.earned |= event.earned

    def _touch(self, task: int) -> None:
        if not self._is_touched[task]:
            self._is_touched[task] = True
            self.touched.append(task)

    def _hold(self, lease: Lease, now: float) -> None:
        self._release(lease)
        lease.since = now
        self.live[lease.given.id] = lease
        self.taken[lease.given.task] += 1
        self.offers += lease.given.offer

    def _release(self, lease: Lease) -> None:
        if self.live.pop(lease.given.id, None):
            self.taken[lease.given.task] -= 1
            self.offers -= lease.given.offer

    def _lease(self, event: happened.Leased) -> None:
        lease = self.leases[event.id] = Lease(event, event.time)
        worker = self._kept(event.worker)
        self.served += not worker.leases
        worker.leases.append(lease)
        worker.open.append(lease)
        worker.seen.add(event.task)
        worker.routes[event.route] += 1
        self._touch(event.task)
        self._hold(lease, event.time)

    def _count(self, lease: Lease, paid: bool, sign: int) -> None:
        worker = self.workers[lease.given.worker]
        worker.answers += sign
        worker.paid_answers += sign * paid
        worker.offers += sign * (paid and lease.given.offer)
        self.answers += sign
        self.paid_votes += sign * paid
        self.offers += sign * (paid and lease.given.offer)
        self.taken[lease.given.task] += sign
        self.news += 1

    def _answer(self, lease: Lease, event: happened.Answered) -> None:
        worker = self.workers[lease.given.worker]
        worker.open.remove(lease)
        worker.last = lease if event.paid else None
        lease.answer = event
        self._release(lease)
        self._count(lease, event.paid, 1)

    def _undo(self, lease: Lease, now: float) -> None:
        worker = self.workers[lease.given.worker]
        worker.open.insert(0, lease)
        worker.last = None
        lease.answer = None
        self._count(lease, True, -1)
        self._hold(lease, now)

    def _skip(self, lease: Lease) -> None:
        worker = self.workers[lease.given.worker]
        worker.open.remove(lease)
        worker.skips += 1
        lease.skipped = True
        self._release(lease)
        self.skips[lease.given.task] += 1
        self.freed += 1
        self.news += 1

    def _add(self, event: happened.Added) -> None:
        self.added.append(event)
        self.judges |= event.judges
        self.news += 1
        for task, name in zip(event.tasks, event.workers, strict=True):
            self._kept(name).seen.add(task)
            self._touch(task)
            if name not in self.judges:
                self.taken[task] += 1
                self.paid_votes += event.bought

"""A worker's part in a batch: getting a task, answering it, taking that back and skipping."""

import secrets
import time
from random import Random
from typing import Any

from bayescrowd.files.payees import check_payees, person
from bayescrowd.live.assignments import Assignment, Conflict, Turn, UnknownAssignment
from bayescrowd.live.budget import Budget
from bayescrowd.live.outlook import Outlook
from bayescrowd.live.routing import Queue, Router
from bayescrowd.live.showing import Shown
from bayescrowd.logs.batches import events
from bayescrowd.logs.batches.book import Book
from bayescrowd.logs.batches.history import History, Lease, Worker
from bayescrowd.logs.batches.question import turned
from bayescrowd.messages.errors import InputError

LONGEST_NAME = 100
# She may skip this many more tasks than she answers.
FREE_SKIPS = 10
# Nobody is stopped for an unlucky start.
LEAST_TO_STOP = 40
WAIT = Turn("wait")
DONE = Turn("done")


class Work:
    def __init__(self, book: Book, outlook: Outlook) -> None:
        self.book = book
        self.shown = Shown(book)
        self.router = Router(book, outlook)
        self._spellings: dict[str, str] = {}

    @property
    def outlook(self) -> Outlook:
        return self.router.queue.outlook

    def follow(self, outlook: Outlook) -> None:
        self.router.queue = Queue(outlook)

    @property
    def budget(self) -> Budget:
        return Budget(self.book.job.terms, self.book.history, self.book.history.study)

    def named(self, name: str) -> Worker:
        """Spellings that differ only in case or spaces are one person, as they are when she is paid."""
        history = self.book.history
        if name not in history.workers:
            name = name.strip()
            if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
                raise InputError(f"a worker's id must have from 1 to {LONGEST_NAME} characters, on one line")
            check_payees([name], "the worker's id")
            if len(self._spellings) != len(history.workers):
                self._spellings |= {
                    person(each): each for each in list(history.workers)[len(self._spellings) :]
                }
            name = self._spellings.get(person(name), name)
        if name in history.judges:
            raise InputError(f"{name!r} is the name of a judge, so a worker needs another")
        return history.worker(name)

    def begin(self, name: str) -> None:
        with self.book.deciding():
            if not (worker := self.named(name)).began:
                self.book.append(events.Began(time.time(), worker.name))

    def turn(self, name: str) -> Turn:
        with self.book.deciding() as history:
            worker = self.named(name)
            turn = self._turn(history, worker)
            if turn is DONE and worker.seated:
                self._finish(worker)
            return turn

    def _turn(self, history: History, worker: Worker) -> Turn:
        if worker.open and worker.open[0].given.id in history.live:
            return self._given(worker.open[0])
        if self._is_over(history, worker):
            return DONE
        if history.paused and not worker.seated:
            return WAIT
        offer = bool(worker.open) and worker.open[0].given.offer
        if not self.budget.affords_vote(worker, offer):
            return WAIT if history.live and not worker.seated else DONE
        if worker.open:
            self.book.append(events.Renewed(time.time(), worker.open[0].given.id))
            return self._given(worker.open[0])
        return self._new(history, worker)

    def is_stopped(self, worker: Worker) -> bool:
        """One who is not trying gets no more tasks, unless her session is paid for or the requester says so."""
        if worker.stopped is not None:
            return worker.stopped
        picture = self.outlook.picture
        poor = picture is not None and worker.name in picture.not_trying
        return poor and worker.answers >= LEAST_TO_STOP and not worker.seated

    def _is_over(self, history: History, worker: Worker) -> bool:
        return (
            history.closed
            or worker.finished
            or worker.dropped
            or self.is_stopped(worker)
            or worker.answers >= (history.session or float("inf"))
            or worker.skips >= worker.answers + FREE_SKIPS
        )

    def _new(self, history: History, worker: Worker) -> Turn:
        job = self.book.job
        rng = Random(f"{job.seed} {len(history.leases)}")
        if (chosen := self.router.choose(worker, rng)) is None:
            return WAIT if self._may_change(history, worker) else DONE
        chance = None
        if job.terms.bonus_cost:
            chance = self.outlook.offers.chance(worker, history.served, rng.random())
            chance *= self.budget.affords_vote(worker, offer=True)
        swapped = job.question.has_sides and rng.random() < 0.5
        offer = rng.random() < (chance or 0)
        lease = events.Leased(
            time.time(), secrets.token_urlsafe(12), worker.name, *chosen, swapped, offer, chance
        )
        self.book.append(lease)
        return self._given(history.leases[lease.id])

    def _may_change(self, history: History, worker: Worker) -> bool:
        """Whether a task may yet turn up for her."""
        if len(worker.seen - self.router.known) >= self.router.real_tasks:
            return False
        pending = bool(history.live) and not worker.seated and not self.outlook.reached
        return pending or self.outlook.news != history.news

    def _given(self, lease: Lease) -> Turn:
        given = lease.given
        inputs = self.shown.inputs(given.task, given.swapped)
        offer = self.book.job.terms.bonus_cost if given.offer else None
        return Turn("task", Assignment(given.id, self.shown.name(given.task), inputs, offer))

    def lease(self, assignment: str) -> Lease:
        if (lease := self.book.history.leases.get(assignment)) is None:
            raise UnknownAssignment("there is no such assignment")
        return lease

    def answer(self, assignment: str, label: Any) -> bool:
        """Whether it is paid. A late one is kept in any case, and paid if the budget still has room."""
        with self.book.deciding() as history:
            lease = self.lease(assignment)
            label = turned(self.book.job.question.spelled(label), lease.given.swapped)
            if lease.skipped or (lease.answer and lease.answer.label != label):
                raise Conflict("this task was skipped, or has another answer already")
            if lease.answer:
                return lease.answer.paid
            worker = history.workers[lease.given.worker]
            paid = assignment in history.live or self.budget.affords_vote(worker, lease.given.offer)
            self.book.append(events.Answered(time.time(), assignment, label, paid))
            if worker.answers == history.session and worker.seated:
                self._finish(worker)
            return paid

    def can_undo(self, worker: Worker) -> bool:
        return worker.last is not None and not (self.book.history.closed or worker.stopped or worker.dropped)

    def undo(self, assignment: str) -> None:
        with self.book.deciding() as history:
            lease = self.lease(assignment)
            worker = history.workers[lease.given.worker]
            if lease in worker.open:
                return
            if lease is not worker.last or not self.can_undo(worker):
                raise Conflict("only the last answer can be taken back, while the batch is open")
            self.book.append(events.Undone(time.time(), assignment))

    def skip(self, assignment: str) -> None:
        with self.book.deciding():
            lease = self.lease(assignment)
            if lease.answer:
                raise Conflict("this task has an answer already")
            if not lease.skipped:
                self.book.append(events.Skipped(time.time(), assignment))

    def _finish(self, worker: Worker) -> None:
        if not worker.finished:
            self.book.append(events.Finished(time.time(), worker.name))

"""The workers' link: their page, and the calls that it makes."""

import asyncio
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from msgspec import Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bayescrowd import money
from bayescrowd.live import arrivals
from bayescrowd.live.publishing import COMPLETED, NO_CONSENT, NO_PLACE
from bayescrowd.live.work import Work
from bayescrowd.logs.batches.history import Worker
from bayescrowd.logs.batches.job import EXPLANATION, GOLD, PRACTICE
from bayescrowd.messages.errors import InputError
from bayescrowd.web.desk import Desk
from bayescrowd.web.guards import Pace, call_of, reply
from bayescrowd.web.pages import application, form_of, media_file, page, shown

PROLIFIC_EXIT = "https://app.prolific.com/submissions/complete?cc="


class _Who(Struct):
    worker: str | int
    submission: str = ""


class _Assignment(Struct):
    assignment: str


class _Answer(_Assignment):
    label: str | float | bool | list[str | float]


class WorkersLink:
    def __init__(self, work: Work, desk: Desk) -> None:
        self.work = work
        self.desk = desk
        self.job = work.book.job
        tasks = work.book.tasks
        self._practice = {
            f"practice-{at}": task for at, task in enumerate(tasks.index[tasks[PRACTICE]].tolist())
        }
        self._verified: set[tuple[str, str]] = set()
        self._by_worker = Pace(300, 20)
        self._strangers = Pace(2000, 20)
        self._checks = Pace(200, 3)

    def application(self) -> Starlette:
        calls = self.next, self.answer, self.undo, self.skip, self.hello, self.begin
        routes = [Route(f"/{call.__name__}", call, methods=["POST"]) for call in calls]
        routes += [Route("/", self.page), Route("/media/{key}/{place:int}", self.media)]
        return application(routes, ["task.js", "worker.js"])

    async def page(self, _: Request) -> Response:
        self.work.book.catch_up()
        setup = form_of(self.job) | {"idParameter": self.job.id_parameter}
        return page("worker.html", self.job, setup=setup, pay=self._promises())

    def _written(self, amount: Decimal) -> str:
        return money.written(amount, self.job.terms.currency)

    def _promises(self) -> list[str]:
        budget = self.work.budget
        session = self.work.book.history.session
        each = self._written(budget.vote_cost)
        found = [f"You will get up to {session} tasks."] * bool(session)
        if budget.study:
            found.append(
                f"Finishing pays {self._written(budget.reward)}. If you leave early, each answer pays {each}."
            )
        elif budget.vote_cost:
            found.append(f"Each answer pays {each}.")
        if 100 * budget.vote_cost % money.unit(budget.terms.currency):
            found.append("Your total is rounded down to an amount that can be paid.")
        if budget.bonus:
            found.append(
                f"Some tasks offer a bonus of {self._written(budget.bonus)}, which is paid after the batch ends."
            )
        if budget.terms.rewards:
            found.append(
                f"At the end, {self._written(budget.terms.rewards)} is shared among those who worked carefully."
            )
        return found

    async def media(self, request: Request) -> Response:
        key, place = request.path_params["key"], request.path_params["place"]
        if key in self._practice:
            return media_file(self.work, self._practice[key], False, place)
        given = self.work.lease(key).given
        return media_file(self.work, given.task, given.swapped, place)

    def _pace(self, request: Request, worker: str | None) -> None:
        """Those whom the batch does not know yet share the allowance of their address."""
        if worker not in self.work.book.history.workers:
            self._strangers.check(request.client and request.client.host)
        self._by_worker.check(worker)

    async def _as_worker(self, request: Request, respond: Callable[[Worker], Any], seat: bool) -> Response:
        who = await call_of(request, _Who)
        name = str(who.worker)
        submission = who.submission or request.query_params.get("SESSION_ID", "")
        self._pace(request, name)

        def verified() -> Any:
            study = self.work.book.history.study
            if study and not (
                arrivals.is_known(self.work, name, submission) or (name, submission) in self._verified
            ):
                return None
            if study and seat:
                arrivals.seat(self.work, name, submission)
            return respond(self.work.named(name))

        if (found := await self.desk.do(verified)) is None:
            await self._verify(request, name, submission)
            found = await self.desk.do(verified)
        return reply(found)

    async def _verify(self, request: Request, name: str, submission: str) -> None:
        self._checks.check(request.client and request.client.host)
        try:
            await asyncio.to_thread(arrivals.verify, self.work.book.history.study_id, name, submission)
            # A place may have been returned since Prolific was last asked.
            if not self.work.budget.affords_session():
                news = await asyncio.to_thread(arrivals.news_of, self.work.book.history.study_id)
                await self.desk.do(lambda: arrivals.take_news(self.work, *news))
        except arrivals.Stranger:
            raise
        except InputError:
            raise HTTPException(503, "Prolific is not answering", {"Retry-After": "5"}) from None
        self._verified.add((name, submission))

    async def hello(self, request: Request) -> Response:
        return await self._as_worker(request, self._greeting, seat=False)

    def _greeting(self, worker: Worker) -> dict[str, Any]:
        study = self.work.book.history.study
        if study and not arrivals.has_place(self.work, worker):
            return self._no_place(worker)
        declined = self._exit(worker, NO_CONSENT) if study else {}
        practice = [self._practice_task(key, task) for key, task in self._practice.items()]
        return {
            "state": "begun" if worker.began or worker.leases else "new",
            "practice": practice,
            **declined,
        }

    def _practice_task(self, key: str, task: int) -> dict[str, Any]:
        row = self.work.book.tasks.iloc[task]
        return shown(self.work, key, task) | {
            "right": self.job.question.chosen(row[GOLD]),
            "why": row[EXPLANATION],
        }

    async def begin(self, request: Request) -> Response:
        return await self._as_worker(request, self._begun, seat=True)

    def _begun(self, worker: Worker) -> dict[str, Any]:
        self.work.begin(worker.name)
        return {}

    async def next(self, request: Request) -> Response:
        return await self._as_worker(request, self._turn, seat=True)

    def _turn(self, worker: Worker) -> dict[str, Any]:
        if self.work.book.history.study and worker.submission is None:
            return {"state": "wait"} if arrivals.has_place(self.work, worker) else self._no_place(worker)
        turn = self.work.turn(worker.name)
        found = {"state": turn.state, "progress": self._progress(self.work.named(worker.name))}
        if turn.assignment is None:
            return found | (self._ending(worker) if turn.state == "done" or not worker.submission else {})
        given = self.work.lease(turn.assignment.id).given
        offer = turn.assignment.offer
        promise = (
            offer
            and f"Bonus: {self._written(offer)} if your answer agrees with the final result for this task."
        )
        task = {"assignment": given.id, "offer": offer and float(offer), "promise": promise}
        return found | task | shown(self.work, given.id, given.task, given.swapped)

    def _progress(self, worker: Worker) -> dict[str, Any]:
        budget = self.work.budget
        return {
            "answers": worker.answers,
            "session": self.work.book.history.session,
            "earned": self._written(budget.base_pay(worker)) if budget.vote_cost else None,
            "offers": worker.offers,
            "last": worker.last.given.id if worker.last and self.work.can_undo(worker) else None,
        }

    def _no_place(self, worker: Worker) -> dict[str, Any]:
        words = "There is no place left for you, and we are sorry. Please return the study on Prolific."
        return {"state": "done", "message": words} | self._exit(worker, NO_PLACE)

    def _ending(self, worker: Worker) -> dict[str, Any]:
        if worker.dropped and not worker.finished:
            return {
                "message": "Your submission has ended on Prolific. What you have earned will come as a bonus."
            }
        return self._exit(worker, COMPLETED)

    def _exit(self, worker: Worker, reason: str) -> dict[str, Any]:
        if study := self.work.book.history.study:
            return {"code": study.codes[reason], "exit": PROLIFIC_EXIT + study.codes[reason]}
        address = self.job.exit_url
        return {"exit": address.replace("{worker}", quote(worker.name, safe=""))} if address else {}

    async def _on_assignment[T: _Assignment](
        self, request: Request, shape: type[T], act: Callable[[T], Any]
    ) -> Any:
        call = await call_of(request, shape)
        lease = self.work.book.history.leases.get(call.assignment)
        self._pace(request, lease.given.worker if lease else None)
        return await self.desk.do(lambda: act(call))

    async def answer(self, request: Request) -> Response:
        paid = await self._on_assignment(
            request, _Answer, lambda call: self.work.answer(call.assignment, call.label)
        )
        return reply({"saved": True, "paid": paid})

    async def undo(self, request: Request) -> Response:
        await self._on_assignment(request, _Assignment, lambda call: self.work.undo(call.assignment))
        return reply({})

    async def skip(self, request: Request) -> Response:
        await self._on_assignment(request, _Assignment, lambda call: self.work.skip(call.assignment))
        return reply({})

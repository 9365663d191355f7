"""The expert's link."""

from typing import Any

from msgspec import Struct
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bayescrowd.live.checking import Checking
from bayescrowd.live.work import Work
from bayescrowd.web.desk import Desk
from bayescrowd.web.guards import Pace, call_of, reply
from bayescrowd.web.pages import application, form_of, media_file, page, shown


class _Next(Struct):
    more: bool = False


class _Case(Struct):
    task: int
    sampled: bool = False
    label: str | float | list[str] = ""


class ExpertLink:
    def __init__(self, work: Work, desk: Desk) -> None:
        self.work = work
        self.desk = desk
        self.checking = Checking(work)
        self._pace = Pace(600, 40)

    def application(self) -> Starlette:
        routes = [
            Route(f"/{call.__name__}", call, methods=["POST"])
            for call in (self.next, self.answer, self.skip, self.undo)
        ]
        routes += [Route("/", self.page), Route("/media/{task:int}/{place:int}", self.media)]
        return application(routes, ["task.js", "expert.js"])

    async def page(self, _: Request) -> Response:
        return page("expert.html", self.work.book.job, setup=form_of(self.work.book.job))

    async def media(self, request: Request) -> Response:
        task = self.checking.checkable(request.path_params["task"])
        return media_file(self.work, task, False, request.path_params["place"])

    async def _call[T](self, request: Request, shape: type[T]) -> T:
        self._pace.check("expert")
        return await call_of(request, shape)

    async def next(self, request: Request) -> Response:
        call = await self._call(request, _Next)
        return reply(await self.desk.do(lambda: self._case(call.more)))

    def _case(self, more: bool) -> dict[str, Any]:
        case = self.checking.case(more)
        history = self.work.book.history
        progress = {
            "checked": self.checking.done,
            "size": self.checking.size,
            "last": next(reversed(history.checks), None),
        }
        if case is None:
            return {"state": "done", "progress": progress}
        chosen = self.work.book.job.question.chosen
        votes = case.votes and [(chosen(label), count) for label, count in case.votes.most_common()]
        found = {
            "state": "task",
            "task": case.task,
            "sampled": case.votes is None,
            "votes": votes,
            "progress": progress,
        }
        return found | shown(self.work, str(case.task), case.task)

    async def answer(self, request: Request) -> Response:
        case = await self._call(request, _Case)
        await self.desk.do(lambda: self.checking.answer(case.task, case.sampled, case.label))
        return reply({"saved": True})

    async def skip(self, request: Request) -> Response:
        case = await self._call(request, _Case)
        await self.desk.do(lambda: self.checking.answer(case.task, case.sampled, None, skipped=True))
        return reply({})

    async def undo(self, request: Request) -> Response:
        case = await self._call(request, _Case)
        await self.desk.do(lambda: self.checking.undo(case.task))
        return reply({})

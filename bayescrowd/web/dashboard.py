"""The requester's link."""

import asyncio
import sys
import time
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bayescrowd.live import Batch
from bayescrowd.logs.batches.events import Paused, Stopped
from bayescrowd.messages.errors import InputError
from bayescrowd.web.desk import Desk
from bayescrowd.web.guards import Pace, body_of
from bayescrowd.web.pages import application, page
from bayescrowd.web.standing import MOST_ROWS, Standing

LATEST = "latest"
RESULTS = "results"


class Dashboard:
    def __init__(self, batch: Batch, desk: Desk) -> None:
        self.batch = batch
        self.desk = desk
        self._pace = Pace(120, 5)
        self._one_at_a_time = asyncio.Lock()

    def application(self) -> Starlette:
        routes = [Route("/", self.page), Route("/", self.act, methods=["POST"])]
        routes += [Route("/labels.csv", self.labels), Route("/report.html", self.report)]
        return application([*routes, Route("/payouts.csv", self.payouts)], ["dashboard.js"])

    async def page(self, _: Request, problem: str = "") -> Response:
        self._pace.check("dashboard")
        work = self.batch.work
        history = work.book.catch_up()
        picture = work.outlook.picture
        response = page(
            "dashboard.html",
            work.book.job,
            standing=Standing(work),
            history=history,
            warnings=picture.warnings if picture else (),
            most=MOST_ROWS,
            problem=problem and f"{problem[0].upper()}{problem[1:]}.",
        )
        response.status_code = 400 if problem else 200
        return response

    async def act(self, request: Request) -> Response:
        self._pace.check("dashboard")
        form = dict(parse_qsl((await body_of(request)).decode(errors="replace")))
        try:
            if "close" in form:
                await self._run("close")
            else:
                await self.desk.do(lambda: self._change(form))
        except InputError as error:
            return await self.page(request, str(error))
        return RedirectResponse("./", 303)

    def _change(self, form: dict[str, str]) -> None:
        book = self.batch.book
        if "paused" in form:
            book.append(Paused(time.time(), form["paused"] == "yes"))
        elif "budget" in form:
            self.batch.set_budget(form["budget"])
        elif (name := form.get("stop") or form.get("resume")) in book.history.workers:
            book.append(Stopped(time.time(), str(name), "stop" in form))
        else:
            raise InputError("nothing was changed, since the form named no worker and no amount")

    async def labels(self, request: Request) -> Response:
        return await self._made(request, "labels.csv", "fit", "--no-report")

    async def report(self, request: Request) -> Response:
        return await self._made(request, "report.html", "analyze")

    async def payouts(self, request: Request) -> Response:
        path = self.batch.folder / RESULTS / "payouts.csv"
        missing = "close the batch first, or look in the folder that you gave to the close command"
        return _download(path) if path.exists() else await self.page(request, missing)

    async def _made(self, request: Request, name: str, *command: str) -> Response:
        self._pace.check("dashboard")
        folder = self.batch.folder.absolute() / LATEST / command[0]
        try:
            await self._run(*command, "--out", str(folder))
        except InputError as error:
            return await self.page(request, str(error))
        return _download(folder / name)

    async def _run(self, command: str, *options: str) -> None:
        """In a process of its own, so that workers do not wait for it."""
        words = sys.executable, "-P", "-m", "bayescrowd", command, str(self.batch.folder.absolute()), *options
        async with self._one_at_a_time:
            process = await asyncio.create_subprocess_exec(
                *words, stdout=asyncio.subprocess.DEVNULL, stderr=asyncio.subprocess.PIPE
            )
            _, said = await process.communicate()
        if process.returncode:
            raise InputError(
                (said.decode(errors="replace").splitlines() or ["it failed"])[-1].removeprefix("error: ")
            )


def _download(path: Path) -> Response:
    """Read now, since the next download writes it again."""
    kind = "text/csv" if path.suffix == ".csv" else "text/html"
    return Response(
        path.read_bytes(),
        media_type=kind,
        headers={"content-disposition": f"attachment; filename={path.name}"},
    )

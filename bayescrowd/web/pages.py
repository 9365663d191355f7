"""What the three links share: templates, files, media and refusals."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import BaseRoute, Route

from bayescrowd.live.arrivals import Stranger
from bayescrowd.live.assignments import Conflict, UnknownAssignment
from bayescrowd.live.media import file_in, is_address
from bayescrowd.live.work import Work
from bayescrowd.logs.batches.job import Job
from bayescrowd.messages.errors import InputError
from bayescrowd.web.desk import Unsaved
from bayescrowd.web.guards import reply

_STATIC = Path(__file__).parent / "static"
_LOOK = Path(__file__).parent.parent / "report" / "templates" / "look.css"
_STATUSES: dict[type, int] = {UnknownAssignment: 404, Conflict: 409, Stranger: 403, Unsaved: 503}
# An SVG file that is opened by itself could otherwise run scripts beside the link's pages.
_MEDIA_HEADERS = {
    "content-security-policy": "sandbox; default-src 'none'",
    "cache-control": "private, max-age=3600",
}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayescrowd.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["markdown"] = _markdown
    return environment


@cache
def _markdown(text: str) -> Markup:
    """HTML in it stays text. Its headings come under the page's own."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.parse(text)
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    levels = sorted({token.tag for token in headings})
    for token in headings:
        token.tag = f"h{min(levels.index(token.tag) + 2, 6)}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def page(template: str, job: Job, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates().get_template(template).render(job=job, **values))


def application(routes: Sequence[BaseRoute], scripts: Sequence[str]) -> Starlette:
    paths = [_LOOK, *(_STATIC / name for name in ("page.css", *scripts))]
    files = [Route(f"/{path.name}", partial(_static, path)) for path in paths]
    handlers: dict[Any, Any] = dict.fromkeys((InputError, HTTPException, ClientDisconnect), _refusal)
    return Starlette(routes=[*routes, *files], exception_handlers=handlers)


async def _static(path: Path, _: Request) -> Response:
    return FileResponse(path, media_type="text/css" if path.suffix == ".css" else "text/javascript")


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return reply({"error": error.detail}, error.status_code, error.headers)
    return reply({"error": str(error)}, _STATUSES.get(type(error), 400))


def shown(work: Work, key: str, task: int, swapped: bool = False) -> dict[str, Any]:
    """A task's inputs. A file's name may give its answer away, so it is replaced by an address under the key."""
    job = work.book.job
    inputs = work.shown.inputs(task, swapped)
    for place, (name, cell) in enumerate(inputs.items()):
        if name in job.media and cell and not is_address(cell):
            inputs[name] = f"media/{key}/{place}"
    return {"inputs": inputs, "media": job.media}


def media_file(work: Work, task: int, swapped: bool, place: int) -> Response:
    job = work.book.job
    for name, cell in list(work.shown.inputs(task, swapped).items())[place : place + 1]:
        if name in job.media and (path := file_in(Path(job.media_folder), cell)):
            return FileResponse(path, headers=_MEDIA_HEADERS)
    raise HTTPException(404, "there is no such file")


def form_of(job: Job) -> dict[str, Any]:
    """What a page's script needs in order to ask the question."""
    question = job.question
    return {
        "control": question.control,
        "options": question.options,
        "ends": question.ends,
        "sides": question.has_sides,
    }

"""A batch's server."""

import asyncio
import json
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from bayescrowd.files import records
from bayescrowd.live import Batch
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.web import chores
from bayescrowd.web.dashboard import Dashboard
from bayescrowd.web.desk import Desk
from bayescrowd.web.expert import ExpertLink
from bayescrowd.web.guards import Links
from bayescrowd.web.workers import WorkersLink

LINKS_FILE = "links.json"
USUAL_PORT = 8765
# Longer than a worker thinks, so that her connection is seldom closed just as she answers.
KEEP_ALIVE_SECONDS = 120


def listening(folder: Path, host: str, port: int | None) -> socket.socket:
    """By default on the port that the links have, so that they stay the same."""
    if port is None and (folder / LINKS_FILE).is_file():
        with suppress(ValueError, KeyError, TypeError):
            port = urlsplit(json.loads((folder / LINKS_FILE).read_text())["workers"]).port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, USUAL_PORT), family=family, backlog=2048)
    try:
        return socket.create_server((host, port or 0), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"cannot listen on {host}, port {port} ({getattr(error, 'strerror', error)}): the batch may be served "
            f"already, or you need another {option('port')}"
        ) from None


def write_links(batch: Batch, listener: socket.socket) -> Mapping[str, str]:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    job = batch.book.job
    links = {name: f"http://{host}:{port}/{job.path(name)}" for name in job.secrets}
    with records.drafting(batch.folder) as drafts:
        (drafts / LINKS_FILE).touch(0o600)
        (drafts / LINKS_FILE).write_text(json.dumps(links, indent=1) + "\n")
        (drafts / LINKS_FILE).replace(batch.folder / LINKS_FILE)
    return links


def serve(batch: Batch, listener: socket.socket, simulate: bool, say: Callable[[str], None]) -> None:
    """Until the process is stopped."""
    asyncio.run(_serve(batch, listener, simulate, say))


async def _serve(batch: Batch, listener: socket.socket, simulate: bool, say: Callable[[str], None]) -> None:
    # Otherwise each reply would wait some 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    work = batch.work
    desk = Desk(batch.book)
    pages = {
        "workers": WorkersLink(work, desk).application(),
        "expert": ExpertLink(work, desk).application(),
        "dashboard": Dashboard(batch, desk).application(),
    }
    # A log of requests would hold the secrets.
    settings = uvicorn.Config(
        Links(pages, batch.book.job.secrets),
        lifespan="off",
        ws="none",
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=2,
    )
    duties = [chores.refit(work, desk), chores.follow_prolific(work, desk), chores.announce(work, say)]
    async with asyncio.TaskGroup() as group:
        running = [
            group.create_task(each) for each in duties + ([chores.simulate(work, desk)] if simulate else [])
        ]
        await uvicorn.Server(settings).serve([listener])
        for task in running:
            task.cancel()

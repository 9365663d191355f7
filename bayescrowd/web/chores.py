"""What a server does beside its requests."""

import asyncio
import logging
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from bayescrowd.live import arrivals
from bayescrowd.live.background import SIZE_BYTES
from bayescrowd.live.outlook import Outlook
from bayescrowd.live.simulated import AT_ONCE, Crowd
from bayescrowd.live.work import Work
from bayescrowd.logs.batches.events import Measured
from bayescrowd.messages.errors import InputError
from bayescrowd.web.desk import Desk
from bayescrowd.web.standing import Standing

RESTART_SECONDS = 5
PROLIFIC_SECONDS = 10
# A simulated batch takes about this long, and its workers wait when the model is this many answers behind.
SIMULATED_SECONDS = 30
MOST_BEHIND = 100
TICK = 0.1
_log = logging.getLogger(__name__)


@contextmanager
def _outlooks(work: Work) -> Iterator[asyncio.Queue[Outlook | None]]:
    """From a background process, and then None if it dies. The pickles come from this program alone."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[Outlook | None] = asyncio.Queue()
    command = sys.executable, "-P", "-m", "bayescrowd.live.background", str(work.book.folder.absolute())
    # In a session of its own, it does not get the terminal's Ctrl-C.
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)

    def read() -> None:
        assert process.stdout is not None
        with suppress(RuntimeError):
            with suppress(EOFError, pickle.UnpicklingError):
                while size := int.from_bytes(process.stdout.read(SIZE_BYTES)):
                    loop.call_soon_threadsafe(queue.put_nowait, pickle.loads(process.stdout.read(size)))
            loop.call_soon_threadsafe(queue.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    try:
        yield queue
    finally:
        process.kill()
        process.wait()


async def refit(work: Work, desk: Desk) -> None:
    while True:
        with _outlooks(work) as queue:
            while outlook := await queue.get():
                work.follow(outlook)
                with suppress(InputError):
                    await desk.do(partial(_record, work, outlook))
        _log.warning(
            "The process that updates the labels stopped, and is being restarted. No answer is lost."
        )
        await asyncio.sleep(RESTART_SECONDS)


def _record(work: Work, outlook: Outlook) -> None:
    if picture := outlook.picture:
        measures = work.book.history.measures
        values = picture.votes, picture.estimate, picture.low, picture.high, picture.checked, outlook.enough
        if not measures or measures[-1] != Measured(measures[-1].time, *values):
            work.book.append(Measured(time.time(), *values))


async def follow_prolific(work: Work, desk: Desk) -> None:
    while True:
        if study := work.book.history.study:
            try:
                news = await asyncio.to_thread(arrivals.news_of, study.study)
                await desk.do(partial(arrivals.take_news, work, *news))
            except InputError as error:
                _log.warning(f"Prolific will be asked again: {error}.")
        await asyncio.sleep(PROLIFIC_SECONDS)


async def simulate(work: Work, desk: Desk) -> None:
    crowd = Crowd(work)
    votes = work.budget.votes_left or 3 * work.router.real_tasks
    steps = min(max(round(votes * TICK / SIMULATED_SECONDS), 1), 2 * AT_ONCE)
    while True:
        history = work.book.history
        if history.news - work.outlook.news < max(MOST_BEHIND, history.answers / 4):
            await desk.do(lambda: [crowd.step() for _ in range(steps)])
        await asyncio.sleep(TICK)


async def announce(work: Work, say: Callable[[str], None]) -> None:
    """A line whenever the state changes, and at most every ten seconds while votes come in."""
    said = None
    while True:
        await asyncio.sleep(1)
        with suppress(InputError):
            work.book.catch_up()
        standing = Standing(work)
        running = standing.state.startswith("Running")
        line = f"{'Running.' if running else standing.state} " + "; ".join(
            f"{tile.figure} {tile.words}" for tile in standing.tiles[:-1] if work.outlook.picture
        )
        if line != said and work.outlook.picture:
            say(f"{line}.")
            said = line
            await asyncio.sleep(9 * running)

"""Progress of long work. Silent unless a caller, such as the command line, asks to see it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

__all__ = ["shown"]

_console: ContextVar[Console | None] = ContextVar("console", default=None)


@contextmanager
def _drawing_on(console: Console | None) -> Iterator[None]:
    token = _console.set(console)
    try:
        yield
    finally:
        _console.reset(token)


@contextmanager
def shown() -> Iterator[None]:
    """Draw progress bars on standard error within this block.

    Yields
    ------
    None

    Examples
    --------
    >>> from bayescrowd import progress
    >>> with progress.shown():
    ...     _ = bc.read("data/sample_batch.csv")
    """
    with _drawing_on(Console(stderr=True)):
        yield


@contextmanager
def bar(title: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
    """A bar for the work in this block; call what it yields after each step. Bars inside it stay hidden."""
    console = _console.get()
    if console is None:
        yield lambda: None
        return
    columns = TextColumn("{task.description:<28}", markup=False), BarColumn(24), TaskProgressColumn()
    display = Progress(*columns, TimeElapsedColumn(), console=console, redirect_stdout=False, transient=True)
    task = display.add_task(title, total=steps)
    # A pipe cannot redraw, so it gets one line when the work is over.
    if console.is_terminal:
        display.start()
    try:
        with _drawing_on(None):
            yield lambda: display.advance(task)
        display.update(task, total=1, completed=1)
        if not console.is_terminal:
            console.print(display.get_renderable())
    finally:
        display.live.stop()


def tracked[T](values: Iterable[T], title: str, steps: int) -> Iterator[T]:
    with bar(title, steps) as advance:
        for value in values:
            yield value
            advance()

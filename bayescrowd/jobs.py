"""Independent jobs (chains, folds, restarts, simulations), run in threads or on a Dask cluster.

A job is a pure function of its argument, which carries its own seed. So results do not depend on where
or in which order jobs run, and a cluster may run one twice.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import ContextVar

from bayescrowd import progress
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.cores import cores

__all__ = ["cluster", "threads", "using"]

_executor: ContextVar[Executor | None] = ContextVar("executor", default=None)
_in_job: ContextVar[bool] = ContextVar("in_job", default=False)
_cluster_threads: ContextVar[Callable[[], int]] = ContextVar("cluster_threads", default=lambda: 0)


def run[A, R](function: Callable[[A], R], arguments: Iterable[A], title: str) -> list[R]:
    """`function` of each argument, in order. Jobs that a job starts run in its own thread."""
    if _in_job.get():
        return [function(argument) for argument in arguments]
    executor = _executor.get()
    if executor is None:
        with threads():
            return run(function, arguments, title)
    futures = [executor.submit(_job, function, argument) for argument in arguments]
    with progress.bar(title, len(futures)) as advance:
        for future in as_completed(futures):
            future.result()
            advance()
    return [future.result() for future in futures]


def here[A, R](function: Callable[[A], R], arguments: Sequence[A]) -> list[R]:
    """Like `run`, for pieces of one pass over large arrays, which are not worth sending to a cluster."""
    executor = _executor.get()
    if _in_job.get() or len(arguments) == 1:
        return [function(argument) for argument in arguments]
    if isinstance(executor, ThreadPoolExecutor):
        return list(executor.map(function, arguments))
    with threads():
        return here(function, arguments)


def stream[A, R](function: Callable[[A], R], arguments: Iterable[A]) -> Iterator[R]:
    """Like `run`, for large arguments and results: only enough jobs are under way to keep every thread busy."""
    if _in_job.get():
        yield from map(function, arguments)
        return
    pending: deque[Future[R]] = deque()
    ahead = 2 * (_cluster_threads.get()() or cores())
    with ThreadPoolExecutor(cores()) as own:
        executor = _executor.get() or own
        try:
            for argument in arguments:
                pending.append(executor.submit(_job, function, argument))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def on_cluster() -> bool:
    return _cluster_threads.get()() > 0


def _job[A, R](function: Callable[[A], R], argument: A) -> R:
    token = _in_job.set(True)
    try:
        return function(argument)
    finally:
        _in_job.reset(token)


@contextmanager
def using(executor: Executor) -> Iterator[None]:
    """Run the jobs of this block on `executor`.

    Parameters
    ----------
    executor : concurrent.futures.Executor

    Yields
    ------
    None

    Examples
    --------
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> with ThreadPoolExecutor(2) as pool, bc.jobs.using(pool):
    ...     _ = bc.fit(fit.log, engine="map")
    """
    token = _executor.set(executor)
    try:
        yield
    finally:
        _executor.reset(token)


@contextmanager
def threads(count: int | None = None) -> Iterator[None]:
    """Run the jobs of this block in `count` threads, by default one a core.

    Parameters
    ----------
    count : int, optional

    Yields
    ------
    None

    Examples
    --------
    >>> with bc.jobs.threads(1):
    ...     _ = bc.fit(fit.log, engine="map")
    """
    if count is not None and count < 1:
        raise InputError(f"the number of threads must be at least 1, not {count}")
    pool = ThreadPoolExecutor(count or cores())
    try:
        with using(pool):
            yield
    finally:
        # Not waiting lets Ctrl-C and errors through at once.
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Run the jobs of this block on the Dask scheduler at `address`.

    Parameters
    ----------
    address : str

    Yields
    ------
    None

    Examples
    --------
    >>> from distributed import LocalCluster
    >>> local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    >>> with LocalCluster(n_workers=1, processes=False, **local) as here:
    ...     with bc.jobs.cluster(here.scheduler_address):
    ...         _ = bc.fit(fit.log, engine="map")
    """
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: install bayescrowd with its `dask` extra") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client, using(client.get_executor(pure=False)), warnings.catch_warnings():
        # Each job is meant to carry its votes, and Dask's advice on that is none that a user could follow.
        warnings.filterwarnings("ignore", "Sending large graph")
        token = _cluster_threads.set(lambda: sum(client.nthreads().values()))
        try:
            yield
        finally:
            _cluster_threads.reset(token)

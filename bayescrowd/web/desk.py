"""Requests' work on the batch, done together so that one write to disk serves them all."""

import asyncio
from collections.abc import Callable
from typing import Any

from bayescrowd.logs.batches.book import Book
from bayescrowd.messages.errors import InputError


class Unsaved(InputError):
    """The batch's file could not be written, so nothing was done."""


class Desk:
    def __init__(self, book: Book) -> None:
        self.book = book
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    async def do[T](self, work: Callable[[], T]) -> T:
        """Its result, once all that it wrote is on disk."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        if not self._waiting:
            loop.call_soon(self._serve)
        self._waiting.append((work, future))
        return await future

    def _serve(self) -> None:
        waiting = self._waiting
        self._waiting = []
        try:
            with self.book.deciding():
                outcomes = [_outcome(work) for work, _ in waiting]
        except Exception as error:
            outcomes = [Unsaved(str(error)) if isinstance(error, InputError) else error] * len(waiting)
        for (_, future), outcome in zip(waiting, outcomes, strict=True):
            if not future.done():
                (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)


def _outcome(work: Callable[[], Any]) -> Any:
    """A refusal is about one request alone."""
    try:
        return work()
    except InputError as error:
        return error

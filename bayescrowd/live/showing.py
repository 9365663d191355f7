"""A task's name and inputs, one at a time."""

import re
from typing import Any

import pyarrow as pa

from bayescrowd.logs.batches.book import Book
from bayescrowd.logs.batches.job import INPUT, TASK
from bayescrowd.logs.batches.question import LEFT, RIGHT

_OTHER = {LEFT: RIGHT, RIGHT: LEFT}


class Shown:
    def __init__(self, book: Book) -> None:
        self._names = pa.array(book.tasks[TASK])
        self._is_number = "task" in book.job.types
        self._columns = {name: pa.array(book.tasks[INPUT + name]) for name in book.job.shown}

    def name(self, task: int) -> Any:
        name = self._names[task].as_py()
        return int(name) if self._is_number else name

    def inputs(self, task: int, swapped: bool = False) -> dict[str, str]:
        return {name: self._columns[_twin(name) if swapped else name][task].as_py() for name in self._columns}


def _twin(name: str) -> str:
    return re.sub(f"^({LEFT}|{RIGHT})(?=_|$)", lambda side: _OTHER[side[0]], name)

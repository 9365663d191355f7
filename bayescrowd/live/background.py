"""A process that follows a batch's file and writes an outlook to its output whenever there is news.

It ends when its input does, so it never outlives its server.
"""

import os
import pickle
import sys
import threading
import time
from typing import BinaryIO

from bayescrowd import jobs
from bayescrowd.logs.batches.book import Book

SIZE_BYTES = 8
LEAST_REST = 0.4
# It rests for this many times as long as it worked, but for at most so many seconds.
REST = 2.0
MOST_REST = 10.0
# With little news, the model is learned again after this many times as long as that last took.
PATIENCE = 12.0


def follow(folder: str, output: BinaryIO) -> None:
    from bayescrowd.live.forecasting import Forecaster

    book = Book(folder)
    forecaster = Forecaster(book)
    told = learned = -1
    due = 0.0
    while True:
        news = book.catch_up().news
        start = time.monotonic()
        thorough = news != learned and start >= due
        if news != told or thorough:
            stored = pickle.dumps(forecaster.outlook(thorough))
            output.write(len(stored).to_bytes(SIZE_BYTES) + stored)
            output.flush()
            told = news
        took = time.monotonic() - start
        if thorough:
            learned = news
            due = start + min(PATIENCE * took, took + 3 * MOST_REST)
        time.sleep(min(max(LEAST_REST, REST * took), MOST_REST if took < MOST_REST else took))


def _end_with_input() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_input, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)
    # Anything that a library prints must not get into the outlooks.
    outlooks = sys.stdout.buffer
    sys.stdout = sys.stderr
    with jobs.threads(1):
        follow(sys.argv[1], outlooks)

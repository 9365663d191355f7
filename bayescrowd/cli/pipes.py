"""Output whose reader may leave early, as `head` does."""

import io
from collections.abc import Buffer
from typing import TextIO


class _Pipe(io.FileIO):
    def write(self, data: Buffer, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return memoryview(data).nbytes


def outlasting(stream: TextIO) -> TextIO:
    """The stream, except that what nobody reads is dropped. So a command that writes or pays still finishes."""
    if not isinstance(stream, io.TextIOWrapper) or stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)

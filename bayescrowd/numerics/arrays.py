"""Array types, and the decorators that compile kernels."""

import logging
import sys
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]


# Python runs a light kernel on arrays with this many entries in less time than numba takes to load.
MAX_INTERPRETED = 30_000


class Deferred:
    """Stands for one of numba's functions, and loads numba only when that is first needed."""

    def __init__(self, make: Callable[[], Any], plain: Callable[..., Any]) -> None:
        self.made, self.plain = cache(make), plain
        self.__doc__, self.__module__ = plain.__doc__, plain.__module__

    def __call__(self, *arguments: Any) -> Any:
        return self.made()(*arguments)

    def __reduce__(self) -> str:
        return self.plain.__name__


class Step(Deferred):
    """A part of a kernel. Python calls it only while interpreting one."""

    def __call__(self, *arguments: Any) -> Any:
        return self.plain(*arguments)


class _Light(Deferred):
    def __call__(self, *arguments: Any) -> Any:
        if "numba" in sys.modules or sum(map(np.size, arguments)) > MAX_INTERPRETED:
            return super().__call__(*arguments)
        with np.errstate(all="ignore"):
            return self.plain(*arguments)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with numba: cached on disk, and free of the GIL so that jobs can run in threads."""
    return cast(F, Deferred(partial(compiled, function, cache=True, nogil=True), function))


def light_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel that a short command may need alone. It is interpreted if that spares loading numba."""
    return cast(F, _Light(partial(compiled, function, cache=True, nogil=True), function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A step of a kernel's inner loop, where the cost of passing arrays to a call would be felt."""
    return cast(F, Step(partial(compiled, function, inline="always"), function))


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    import numba

    _announce_compiling()
    # numba knows only its own functions, so it gets a copy that calls those.
    known = function.__globals__
    called = {
        name: known[name].made()
        for name in function.__code__.co_names
        if isinstance(known.get(name), Deferred)
    }
    copy = FunctionType(function.__code__, known | called, argdefs=function.__defaults__)
    return numba.njit(error_model="numpy", **options)(copy)


@cache
def _announce_compiling() -> None:
    """A first run is slower, which must not look like a hang."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, started: Any) -> None:
            # PyMC's generated functions pass through here too, and have no module.
            module = started.data["dispatcher"].py_func.__module__ or ""
            if not self.said and module.startswith("bayescrowd"):
                self.said = True
                logging.getLogger(__name__).info("Compiling for this machine, which only a first run needs.")

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Notice())


@kernel
def load_numba() -> None:
    """Does nothing, but numba sets itself up for the first kernel that is called."""


def distinct_rows(rows: Bools) -> tuple[Bools, Ints]:
    """The distinct rows, and each row's place among them."""
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    keys = packed.view(f"V{packed.shape[1]}" if packed.shape[1] > 2 else f"u{packed.shape[1]}").ravel()
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], place

"""The decorators that compile kernels."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import register_jitable

# Part of each cache file's name. Files outlive an upgrade, and numba fails on one that names a class that has moved.
CACHE_VERSION = 3


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile with numba: cached on disk, and free of the GIL so that jobs can run in threads."""
    function.__qualname__ += f"_v{CACHE_VERSION}"
    return cast(F, numba.njit(function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A step that only kernels call. It compiles quicker than a kernel, and passing arrays to it costs nothing."""
    return cast(F, register_jitable(forceinline=True, error_model="numpy")(function))


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """A first run is slower, which must not look like a hang."""

    said = False

    def on_start(self, started: Any) -> None:
        # PyMC's generated functions pass through here too, and have no module.
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("bayescrowd"):
            self.said = True
            logging.getLogger(__name__).info("Compiling for this machine, which only a first run needs.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilingNotice())

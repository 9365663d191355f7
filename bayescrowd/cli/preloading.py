"""Libraries that take a second to load, fetched while a long command is still reading and fitting."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def preloading(report: bool) -> Iterator[None]:
    """No chart may be drawn inside the block, since two threads cannot safely import matplotlib at once."""
    from bayescrowd.numerics.arrays import load_numba

    with ThreadPoolExecutor(1) as pool:
        pool.submit(load_numba)
        for name in ["xarray", "h5netcdf", *["matplotlib.figure"] * report]:
            pool.submit(import_module, name)
        yield

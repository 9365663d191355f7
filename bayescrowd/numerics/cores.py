"""How many threads are worth running."""

from functools import cache


@cache
def cores() -> int:
    """Those that this process may use, which in a container are fewer than the machine has."""
    from joblib import cpu_count

    return int(cpu_count())

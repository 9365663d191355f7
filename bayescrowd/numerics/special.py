"""SciPy's special functions, loaded when one is first called. A round of a process needs none, and is the quicker."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def _deferred(name: str) -> Callable[..., Any]:
    return lambda *values, **options: getattr(import_module("scipy.special"), name)(*values, **options)


expit, logit, softmax, log_softmax = map(_deferred, ("expit", "logit", "softmax", "log_softmax"))
ndtr, ndtri, stdtrit = map(_deferred, ("ndtr", "ndtri", "stdtrit"))
betainc, betaincinv = map(_deferred, ("betainc", "betaincinv"))

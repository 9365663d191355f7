"""A batch that is being collected. There is no web code here."""

from bayescrowd.live.assignments import Assignment
from bayescrowd.live.batch import Batch

__all__ = ["Assignment", "Batch"]

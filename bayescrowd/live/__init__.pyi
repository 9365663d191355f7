from .assignments import Assignment
from .batch import Batch
from .closing import Closing
from .publishing import Draft

__all__ = ["Assignment", "Batch", "Closing", "Draft"]

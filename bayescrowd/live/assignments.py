"""What a worker is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from bayescrowd.messages.errors import InputError


@dataclass(frozen=True)
class Assignment:
    """One task for one worker.

    Attributes
    ----------
    id : str
        What her answer is given with. Nobody can guess it.
    task : str or int
    inputs : dict
        What to show her. A pair's sides are in the order in which she is to see them.
    offer : Decimal or None
        The bonus on offer.

    Examples
    --------
    >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="positive,neutral,negative", prompt="Mood?")
    >>> list(batch.next("ada").inputs)
    ['text']
    """

    id: str
    task: Any
    inputs: Mapping[str, str]
    offer: Decimal | None


@dataclass(frozen=True)
class Turn:
    state: Literal["task", "wait", "done"]
    assignment: Assignment | None = None


class UnknownAssignment(InputError):
    pass


class Conflict(InputError):
    """The batch's state does not allow it, as when a task has another answer already."""

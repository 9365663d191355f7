"""All that can happen to a batch. A `task` is a row of its table, a `time` is Unix time, and a `label` is as stored."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

type Route = Literal["needed", "random", "gold", "linked"]


class _Event(Struct, frozen=True, tag=True, omit_defaults=True, gc=False):
    time: float


class Began(_Event, frozen=True):
    """She read the instructions, and gave any consent that was asked for."""

    worker: str


class Leased(_Event, frozen=True):
    id: str
    worker: str
    task: int
    route: Route
    swapped: bool = False
    """Whether she sees the pair's left item on the right."""
    offer: bool = False
    chance: float | None = None
    """The probability that there would be an offer."""


class Renewed(_Event, frozen=True):
    id: str


class Answered(_Event, frozen=True):
    id: str
    label: str
    paid: bool = True
    """False if it came after its lease had run out and the budget had gone to others."""


class Undone(_Event, frozen=True):
    id: str


class Skipped(_Event, frozen=True):
    id: str


class Finished(_Event, frozen=True):
    """Her session is over."""

    worker: str


class Added(_Event, frozen=True):
    """Votes from elsewhere."""

    tasks: list[int]
    workers: list[str]
    labels: list[str]
    judges: dict[str, str]
    """The family of each worker who is a model."""
    bought: bool
    """Whether the people's votes count toward the budget."""


class Checked(_Event, frozen=True):
    """An expert's answer, or None if she skipped the task."""

    task: int
    label: str | None
    sampled: bool


class Unchecked(_Event, frozen=True):
    task: int


class Stopped(_Event, frozen=True):
    worker: str
    stopped: bool


class Paused(_Event, frozen=True):
    paused: bool


class Budgeted(_Event, frozen=True):
    budget: Decimal | None
    max_votes: int | None


class Measured(_Event, frozen=True):
    """How good the labels were thought to be after so many votes."""

    votes: int
    estimate: float
    low: float
    high: float
    checked: bool
    enough: bool
    """Whether no further vote was wanted."""


class Published(_Event, frozen=True):
    study: str | None
    """None if the requester makes it by hand."""
    url: str
    reward: Decimal
    fee: Decimal
    places: int
    session: int
    minutes: int
    codes: dict[str, str]


class Publishing(_Event, frozen=True):
    """A study under this internal name is about to be made."""

    name: str
    plan: Published


class Arrived(_Event, frozen=True):
    worker: str
    submission: str


class Reported(_Event, frozen=True):
    """Prolific's status of her submission."""

    worker: str
    status: str


class Closed(_Event, frozen=True):
    pass


class Settled(_Event, frozen=True):
    """What closing decided, which no later vote takes back."""

    rewards: dict[str, tuple[Decimal, str]]
    """Each worker's amount and its reason."""
    earned: dict[str, bool]
    """By assignment, whether its bonus was earned."""


type Event = (
    Began | Leased | Renewed | Answered | Undone | Skipped | Finished | Added | Checked | Unchecked | Stopped
    | Paused | Budgeted | Measured | Publishing | Published | Arrived | Reported | Closed | Settled
)  # fmt: skip

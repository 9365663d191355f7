"""What is fixed when a batch is made."""

from decimal import Decimal

import pandas as pd
from msgspec import Struct

from bayescrowd.logs.batches.question import Question

# The columns of the stored table of tasks. Inputs have the prefix, so that they may have any name.
TASK, GOLD, PRACTICE, EXPLANATION, SIMULATED = "task", "gold", "practice", "explanation", "simulated_answer"
INPUT = "input."


def inputs_of(tasks: pd.DataFrame) -> pd.DataFrame:
    """The inputs in a stored table of tasks, under their own names."""
    own = tasks.loc[:, tasks.columns.str.startswith(INPUT)]
    return own.rename(columns=lambda name: name.removeprefix(INPUT))


class Terms(Struct, frozen=True, kw_only=True):
    """The options of `Batch.create` that are about money and stopping."""

    budget: Decimal | None
    vote_cost: Decimal | None
    max_votes: int | None
    error_cost: Decimal | None
    accuracy: float | None
    session: int | None
    value_high: Decimal | None
    bonus_cost: Decimal | None
    rewards: Decimal | None
    mechanism: str
    currency: str
    lease_minutes: float


class Job(Struct, frozen=True, kw_only=True):
    prompt: str
    question: Question
    terms: Terms
    instructions: str
    consent: str
    """Like `instructions`, in Markdown."""
    shown: tuple[str, ...]
    """The inputs that workers see."""
    media: dict[str, str]
    """Those of them that hold an image, audio or video, with that word."""
    media_folder: str
    content: tuple[str, ...]
    items: int
    """How many items are to be ranked, if the tasks were drawn as pairs of them. Otherwise 0."""
    types: dict[str, str]
    """As in a stored log."""
    id_parameter: str
    exit_url: str | None
    simulated: bool
    secrets: dict[str, str]
    """By link."""
    seed: int

    def path(self, link: str) -> str:
        """From the server's own address."""
        return f"{link}/{self.secrets[link]}/"

"""What every process is: a frozen set of parameters that asks a crowd and returns an answer with its cost."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.processes.rules.crowds import Crowd, Kind, Question, Reply, Task

MAX_REPLIES = 100


@dataclass(frozen=True)
class Outcome:
    """What a process made of one task.

    Attributes
    ----------
    answer
        The option chosen, or the text written.
    cost
        All that its questions cost.
    replies
        Every reply that it bought, in order.

    Examples
    --------
    >>> bc.processes.Outcome("yes", cost=0.15).answer
    'yes'
    """

    answer: str
    cost: float = 0.0
    replies: tuple[Reply, ...] = ()

    @classmethod
    def after(cls, steps: Iterable["Outcome"], answer: str) -> "Outcome":
        """An answer that took several steps.

        Parameters
        ----------
        steps
            The results of the steps.
        answer
            The final answer.

        Returns
        -------
        Outcome
            With the costs and replies of all the steps.

        Examples
        --------
        >>> Outcome.after([Outcome("", 1.0), Outcome("b", 2.0)], "b").cost
        3.0
        """
        steps = list(steps)
        replies = tuple(reply for step in steps for reply in step.replies)
        return cls(answer, sum(step.cost for step in steps), replies)


@dataclass(frozen=True)
class Process(ABC):
    """A way to get a task done. Subclass it as a frozen dataclass, whose fields a search varies, and write `run`.

    Attributes
    ----------
    name
        Its kind and parameters.
    instruction
        What to do, as a phrase that can follow "for each task,".

    Examples
    --------
    >>> bc.processes.Contest(3).name, bc.processes.Contest(3).instruction
    ('contest(votes=3)', 'buy 3 votes and take the majority')
    """

    @abstractmethod
    def run(self, crowd: Crowd, task: Task, rng: np.random.Generator) -> Outcome:
        """Get one task done.

        Parameters
        ----------
        crowd
            Whom to ask.
        task
            What to decide or to write.
        rng
            For ties, and for a simulated crowd.

        Returns
        -------
        Outcome
            The answer, with its cost and replies.

        Examples
        --------
        >>> crowd = bc.processes.FunctionCrowd(lambda question: "no", cost=2)
        >>> result = bc.processes.Contest(3).run(crowd, Task("t", ("yes", "no")), np.random.default_rng(0))
        >>> result.answer, result.cost
        ('no', 6.0)
        """

    @classmethod
    def kind(cls) -> str:
        """The class's name in files.

        Returns
        -------
        str

        Examples
        --------
        >>> bc.processes.BeatByK.kind()
        'beat-by-k'
        """
        return re.sub(r"(?<!^)(?=[A-Z])", "-", cls.__name__).lower()

    @property
    def name(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.repr}
        shown = (f"{key}={_shown(value)}" for key, value in values.items())
        return f"{self.kind()}({', '.join(shown)})"

    @property
    def instruction(self) -> str:
        """What to do, as a phrase that can follow "for each task,"."""
        return f"run {self.name}"

    def document(self) -> dict[str, Any]:
        """The process as it is stored.

        Returns
        -------
        dict
            Its `kind`, and its parameters as plain values.

        Examples
        --------
        >>> bc.processes.Contest(3).document()
        {'kind': 'contest', 'votes': 3}
        """
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.compare}
        plain = {key: v.document() if isinstance(v, Process) else v for key, v in values.items()}
        return {"kind": self.kind(), **plain}

    def check_counts(self, *names: str) -> None:
        """Refuse parameters that are not whole numbers from 1 to 100. Call it in `__post_init__`.

        Parameters
        ----------
        *names
            The fields to check.

        Examples
        --------
        >>> bc.processes.Contest(3).check_counts("votes")
        """
        for name in names:
            value = getattr(self, name)
            if not isinstance(value, Integral) or not 1 <= int(value) <= MAX_REPLIES:
                limits = f"a whole number from 1 to {MAX_REPLIES}"
                raise InputError(f"{self.kind()}: {name} must be {limits}, not {value!r}")

    def check_number(self, name: str, highest: float) -> None:
        """Refuse a parameter that is out of range. Call it in `__post_init__`.

        Parameters
        ----------
        name
            The field to check.
        highest
            It must be from 0 to this.

        Examples
        --------
        >>> bc.processes.UntilSure(0.9).check_number("confidence", 1)
        """
        value = getattr(self, name)
        if not isinstance(value, Real) or not 0 <= float(value) <= highest:
            raise InputError(f"{self.kind()}: {name} must be a number from 0 to {highest:g}, not {value!r}")


def _shown(value: Any) -> str:
    if isinstance(value, Process):
        return value.name
    if isinstance(value, tuple):
        return "+".join(map(str, value)) or "None"
    return f"{value:g}" if isinstance(value, float) else str(value)


def gather(
    crowd: Crowd,
    kind: Kind,
    task: Task,
    count: int,
    rng: np.random.Generator,
    earlier: tuple[Reply, ...] = (),
) -> Outcome:
    """Ask one question several times, as a step of a process.

    Parameters
    ----------
    crowd
        Whom to ask.
    kind
        "choose" one option, "write" the text anew, or "tick" any options.
    task
        What the question is about.
    count
        How many replies to buy. Fewer come if the crowd runs out.
    rng
        For a simulated crowd.
    earlier
        The replies that the question has had.

    Returns
    -------
    Outcome
        The new replies and their cost, with no answer yet.

    Examples
    --------
    >>> crowd = bc.processes.FunctionCrowd(lambda question: question.task.text.upper())
    >>> gather(crowd, "write", Task(text="hi"), 2, np.random.default_rng(0)).replies[0].answer
    'HI'
    """
    replies = earlier
    cost = 0.0
    for _ in range(count):
        question = Question(kind, task, replies)
        if (reply := crowd.ask(question, rng)) is None:
            break
        replies = (*replies, reply)
        cost = cost + crowd.price(question)
    return Outcome("", cost, replies[len(earlier) :])

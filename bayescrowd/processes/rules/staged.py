"""Decide processes that work in a few stages: rounds of votes, with judges before them and an expert after."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.processes.rules.crowds import Crowd, Task
from bayescrowd.processes.rules.decide import Rule, Tally
from bayescrowd.processes.rules.induction import ALWAYS, Induction
from bayescrowd.processes.rules.process import Outcome
from bayescrowd.processes.rules.weighted import WhileWorth

MAX_NAMED = 5


@dataclass(frozen=True)
class InRounds(WhileWorth):
    """`WhileWorth` for a platform on which each round is a new batch.

    Parameters
    ----------
    error_votes, most
        As for `WhileWorth`.
    rounds
        The most batches, the first included.
    looks, enough
        The votes that a task has after each round, and the confidence at which it stops there. `fitted` sets them.

    Examples
    --------
    >>> InRounds(looks=(2, 4, 9), enough=(0.9, 0.8, 0)).instruction
    'buy 2 votes, and go on to 4, then 9, only where the label is in doubt'
    """

    rounds: int = 3
    looks: tuple[int, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_looks()

    def _check_looks(self) -> None:
        self.check_counts("rounds")
        object.__setattr__(self, "looks", tuple(map(int, self.looks)))
        if len(self.looks) != len(self.enough) or list(self.looks) != sorted(set(self.looks)):
            raise InputError(f"{self.kind()}: looks must rise, and each needs a confidence in `enough`")

    @property
    def instruction(self) -> str:
        first, *later = [look for look in self.looks if look] or [1]
        if not later:
            return f"buy {counted(first, 'vote')}"
        steps = f"{later[-1]}, one at a time" if later == list(range(first + 1, later[-1] + 1)) else ""
        steps = steps if len(later) > 2 and steps else ", then ".join(map(str, later))
        return f"buy {counted(first, 'vote')}, and go on to {steps}, only where the label is in doubt"

    def fitted(self, confidence: Floats, risk: Floats | None = None) -> Self:
        induction = self._induction(confidence, risk)
        return self._with_looks(induction, induction.best_looks(self.most, self.rounds))

    def _with_looks(self, induction: Induction, looks: tuple[int, ...]) -> Self:
        enough = induction.thresholds(looks).enough
        # No task gets past a look at which any confidence is enough.
        reached = enough.index(0) + 1 if 0 in enough else len(looks)
        return replace(self, looks=looks[:reached], enough=enough[:reached])

    def _unsure(self, votes: Ints, confidence: Floats) -> tuple[Bools, Ints]:
        """Whether a task goes on, by the last look that it has reached, and the votes up to the next."""
        if not self.looks:
            raise InputError(f"{self.name} cannot run until `process choose` has fitted it to a log")
        passed = np.searchsorted(self.looks, votes, side="right")
        ahead = np.array([*self.looks, 0])[passed] - votes
        return confidence < np.array([ALWAYS, *self.enough])[passed], np.maximum(ahead, 0)

    def wants(self, tally: Tally) -> Ints:
        unsure, ahead = self._unsure(tally.votes, tally.confidence)
        return unsure * ahead


@dataclass(frozen=True)
class Escalate(InRounds):
    """Asks judges first, then people while a vote is worth its price, and last an expert, who is taken to be right.

    Any stage may be missing. It runs through `Plan.next`, which says whom to ask.

    Parameters
    ----------
    error_votes, rounds, looks, enough
        As for `InRounds`. Only people's votes are counted.
    most
        The most votes of people for a task, which may be 0.
    judges
        Their names. All are asked about every task.
    expert_votes
        The expert's price in votes, or None for no expert.

    Examples
    --------
    >>> Escalate(most=0, judges=("gpt",), expert_votes=20, looks=(0,), enough=(0.8,)).instruction
    'ask gpt; if the label is under 80% sure, ask the expert'
    """

    judges: tuple[str, ...] = ()
    expert_votes: float | None = None

    def __post_init__(self) -> None:
        if self.most:
            self.check_counts("most")
        if self.expert_votes is not None:
            self.check_number("expert_votes", 1e18)
        self.check_number("error_votes", 1e18)
        for name, cast in ("judges", str), ("enough", float), ("stakes", float):
            object.__setattr__(self, name, tuple(map(cast, getattr(self, name))))
        self._check_looks()

    @property
    def asks_expert(self) -> bool:
        return self.expert_votes is not None and any(self.enough[-1:])

    @property
    def panel(self) -> str:
        """The judges, in words."""
        if len(self.judges) > MAX_NAMED:
            return counted(len(self.judges), "judge")
        return " and ".join(filter(None, [", ".join(self.judges[:-1]), *self.judges[-1:]]))

    @property
    def instruction(self) -> str:
        stages = [f"ask {self.panel}"] if self.judges else []
        if any(self.looks):
            stages.append(self._if_under(self.enough[0]) * bool(stages) + super().instruction)
        if self.asks_expert:
            stages.append(self._if_under(self.enough[-1]) * bool(stages) + "ask the expert")
        return "; ".join(stages) or f"run {self.name}"

    def _if_under(self, confidence: float) -> str:
        return f"if the label is {'in doubt' if self.stakes else f'under {confidence:.0%} sure'}, "

    def fitted(self, confidence: Floats, risk: Floats | None = None) -> Self:
        if not (self.judges or self.most):
            return replace(self, looks=(0,), enough=(ALWAYS,))
        induction = replace(self._induction(confidence, risk), expert=self.expert_votes)
        return self._with_looks(
            induction, induction.best_looks(self.most, self.rounds, (0,) * bool(self.judges))
        )

    def batch(self, tally: Tally) -> Ints:
        return self.wants(tally)

    def needs_expert(self, votes: Ints, confidence: Floats) -> Bools:
        """Say which tasks go to the expert now.

        Parameters
        ----------
        votes, confidence
            For each task, its people's votes and the model's confidence.

        Returns
        -------
        ndarray of bool

        Examples
        --------
        >>> rule = Escalate(most=0, judges=("gpt",), expert_votes=20, looks=(0,), enough=(0.8,))
        >>> rule.needs_expert(np.array([0, 0]), np.array([0.7, 0.9]))
        array([ True, False])
        """
        unsure, ahead = self._unsure(votes, confidence)
        return np.asarray(unsure & (ahead == 0) & self.asks_expert)

    def run(self, crowd: Crowd, task: Task, rng: np.random.Generator) -> Outcome:
        raise InputError("a crowd has no judges and no expert: run this process with `process next`")


def judges_of(rule: Rule) -> tuple[str, ...]:
    return rule.judges if isinstance(rule, Escalate) else ()


def asks_expert(rule: Rule) -> bool:
    return isinstance(rule, Escalate) and rule.asks_expert


def rounds_of(rule: Rule, options: int) -> int:
    """The most batches that a rule can need from people and the expert. Judges need none."""
    if isinstance(rule, InRounds):
        batches = np.count_nonzero(rule.looks) if rule.looks else min(rule.rounds, rule.most)
        return int(batches) + asks_expert(rule)
    if isinstance(rule, WhileWorth):
        return rule.most
    first = rule.batch(Tally.of(np.zeros((1, options), np.int64), confidence=np.zeros(1)))
    return 1 + rule.limit - int(first[0])

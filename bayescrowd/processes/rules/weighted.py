"""Decide processes that weigh each vote by its worker's record, and answer with the likeliest class."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bayescrowd.inference import Labeller
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.processes.rules.crowds import Reply, Task
from bayescrowd.processes.rules.decide import Contest, Rule, Sequential, Tally
from bayescrowd.processes.rules.induction import Induction


def at_stake(probabilities: Floats, stakes: tuple[float, ...]) -> tuple[Floats, Floats]:
    """The confidence that a rule sees, and each class's claim to be the answer: what missing it would cost.

    The confidence is 1 less the answer's expected cost, as a share of the dearest error.
    """
    if not stakes:
        return probabilities.max(axis=-1), probabilities
    claims = probabilities * np.array(stakes) / max(stakes)
    return 1 - claims.sum(axis=-1) + claims.max(axis=-1), claims


@dataclass(frozen=True)
class Weighted(Rule):
    """A rule that reads `tally.confidence`, and answers with the likeliest class.

    Parameters
    ----------
    labeller
        A fit's, to weigh the votes with. `run` needs it, and `choose` brings its own.
    stakes
        What it costs to miss each class, in ordinary errors. The answer is then the one that risks least.

    Examples
    --------
    >>> crowd, rule = bc.processes.ReplayedCrowd(fit.log), UntilSure(0.9, labeller=fit.labeller)
    >>> rule.run(crowd, crowd.tasks()[0], np.random.default_rng(0)).answer in fit.log.classes
    True
    """

    labeller: Labeller | None = field(default=None, kw_only=True, repr=False, compare=False)
    stakes: tuple[float, ...] = field(default=(), kw_only=True, repr=False)

    def document(self) -> dict[str, Any]:
        return {name: value for name, value in super().document().items() if name != "stakes" or value}

    def fitted(self, confidence: Floats, risk: Floats | None = None) -> Self:
        """Learn from how confidence grew on some tasks. Most rules have nothing to learn.

        Parameters
        ----------
        confidence
            (task, votes so far), from no votes onward.
        risk
            Of the same shape: the expected errors on stopping there. By default, 1 - `confidence`.

        Returns
        -------
        Weighted
            The rule, with what it learned.

        Examples
        --------
        >>> WhileWorth(50, most=2).fitted(np.array([[0.5, 0.6, 0.9], [0.5, 0.99, 0.99]])).enough
        (0.0, 0.79..., 0.0)
        """
        return self

    def weigh(self, task: Task, replies: tuple[Reply, ...]) -> tuple[Tally, Floats]:
        labeller = self.labeller
        if labeller is None or tuple(labeller.classes) != task.options:
            raise InputError(f"{self.name} needs a labeller whose classes are the task's options")
        valid = [reply for reply in replies if reply.answer in task.options]
        workers = labeller.codes([reply.worker for reply in valid])
        state = labeller.start()
        for worker, reply in zip(workers, valid, strict=True):
            state = labeller.update(state, worker, task.options.index(str(reply.answer)))
        confidence, claims = at_stake(labeller.belief(state), self.stakes)
        tally, _ = super().weigh(task, replies)
        return replace(tally, confidence=np.asarray(confidence)), claims


def votes_to_buy(rule: Rule, tally: Tally) -> Ints:
    """The rule's batch, or none where a majority is so far ahead that all the votes left could not change it."""
    batch = rule.batch(tally)
    return batch if isinstance(rule, Weighted) else batch * (tally.lead <= rule.limit - tally.votes)


@dataclass(frozen=True)
class WeightedContest(Weighted, Contest):
    """A fixed number of votes, weighed by the model.

    Parameters
    ----------
    votes
        How many.

    Examples
    --------
    >>> WeightedContest(3).instruction
    'buy 3 votes and trust the better workers more'
    """

    @property
    def instruction(self) -> str:
        return f"buy {counted(self.votes, 'vote')}{' and trust the better workers more' * (self.votes > 1)}"


@dataclass(frozen=True)
class UntilSure(Weighted, Sequential):
    """Stops when the model is sure enough.

    Parameters
    ----------
    confidence
        The probability that the likeliest class must reach.
    most
        The most votes for a task.

    Examples
    --------
    >>> UntilSure(0.9, most=7).instruction
    'buy 1 vote, and add more until the label is 90% sure, up to 7 votes'
    """

    confidence: float = 0.95
    most: int = 20

    def __post_init__(self) -> None:
        self.check_counts("most")
        self.check_number("confidence", 1)

    @property
    def instruction(self) -> str:
        enough = (
            "a costly mistake is unlikely" if self.stakes else f"the label is {100 * self.confidence:g}% sure"
        )
        return f"buy 1 vote, and add more until {enough}, {self.up_to}"

    def wants(self, tally: Tally) -> Ints:
        return np.asarray(tally.confidence < self.confidence, dtype=np.int64)


@dataclass(frozen=True)
class WhileWorth(Weighted, Sequential):
    """Stops when one more vote is worth less than it costs.

    A vote's worth includes the votes that may follow it: often no single vote can change the answer, though a few
    can. It is found by backward induction on real tasks, so the rule learns to give up on the tasks that more
    votes do not settle.

    Parameters
    ----------
    error_votes
        What an error costs, in votes.
    most
        The most votes for a task.
    enough
        After 0, 1, 2... votes, the confidence from which a further vote does not pay. `fitted` sets it.

    Examples
    --------
    >>> WhileWorth(50, most=7).instruction
    'buy 1 vote, and add more only where the label is in doubt, up to 7 votes'
    """

    error_votes: float = 50.0
    most: int = 20
    enough: tuple[float, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        self.check_counts("most")
        self.check_number("error_votes", 1e18)
        object.__setattr__(self, "enough", tuple(map(float, self.enough)))

    @property
    def instruction(self) -> str:
        # No task gets past a vote after which any confidence is enough.
        most = self.enough.index(0, 1) if 0 in self.enough[1:] else self.most
        more = f", and add more only where the label is in doubt, up to {most} votes"
        return f"buy 1 vote{more * (most > 1)}"

    def fitted(self, confidence: Floats, risk: Floats | None = None) -> Self:
        found = self._induction(confidence, risk).thresholds(range(1, self.most + 1))
        return replace(self, enough=(0.0, *found.enough))

    def _induction(self, confidence: Floats, risk: Floats | None) -> Induction:
        errors = 1 - confidence if risk is None else risk
        steps = np.s_[:, : self.most + 1]
        # The induction reads a column at a time.
        return Induction(
            np.asfortranarray(confidence[steps]), np.asfortranarray(self.error_votes * errors[steps])
        )

    def wants(self, tally: Tally) -> Ints:
        if len(self.enough) != self.most + 1:
            raise InputError(f"{self.name} cannot run until `process choose` has fitted it to a log")
        enough = np.array(self.enough)[np.minimum(tally.votes, self.most)]
        return np.asarray(tally.confidence < enough, dtype=np.int64)

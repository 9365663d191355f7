"""A chosen process, stored as process.json, and what it says about a batch in progress."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from msgspec import Meta, Struct, convert

from bayescrowd import money
from bayescrowd.files.documents import read_document
from bayescrowd.files.storage import Files
from bayescrowd.inference import Labeller
from bayescrowd.inference.labeller.storing import labeller_files, load_labeller
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Bools, Ints
from bayescrowd.processes.rules.catalogue import Kinds, naming, restore
from bayescrowd.processes.rules.decide import Rule, Tally, vote_counts
from bayescrowd.processes.rules.staged import Escalate
from bayescrowd.processes.rules.weighted import Weighted, at_stake

FILE = "process.json"


@dataclass(frozen=True)
class Plan:
    """A chosen process, with all that it needs to run.

    Attributes
    ----------
    classes
        The labels.
    process
        The rule, or None while the cost of an error is open.
    labeller
        It weighs the votes, breaks ties and gives the confidence.
    ranges
        Rising costs of an error, each with the process that is best from there on.

    Examples
    --------
    >>> Plan(fit.log.classes, bc.processes.BeatByK(2)).rule.lead
    2
    """

    classes: tuple[str, ...]
    process: Rule | None
    labeller: Labeller | None = None
    ranges: tuple[tuple[float, Rule], ...] = ()

    @property
    def rule(self) -> Rule:
        if self.process is None:
            raise InputError(
                "no process is chosen yet, and the best depends on what a wrong label costs you: "
                f"give {option('error_cost')}"
            )
        return self.process

    def at(self, error_cost: money.Amount) -> Self:
        """The plan for another cost of an error.

        Parameters
        ----------
        error_cost
            What a wrong label costs. Classes with a cost of their own keep their ratio to it.

        Returns
        -------
        Plan

        Examples
        --------
        >>> one, five = bc.processes.Contest(1), bc.processes.Contest(5)
        >>> Plan(("yes", "no"), None, ranges=((0, one), (2, five))).at("2.50").rule
        Contest(votes=5)
        """
        if "=" in str(error_cost):
            raise InputError("a class's own cost changes what is learned: give it to `process choose`")
        cost = float(money.amount(error_cost, "the cost of an error"))
        if not self.ranges:
            raise InputError("this process comes from a search, which holds for one cost of an error only")
        return replace(self, process=[rule for start, rule in self.ranges if start <= cost][-1])

    def next(self, log: VoteLog) -> pd.DataFrame:
        """Say which tasks of a batch in progress are done. A control task needs no more votes.

        Gold is read only by a process with an expert, as her answers.

        Parameters
        ----------
        log
            All the votes so far.

        Returns
        -------
        DataFrame
            `task`; `decision`, "stop" or "more"; `label` so far, and the model's `confidence` in it; the task's
            `votes`; and `wanted`, the votes to buy now. A process with judges or an expert adds `ask`: "judges",
            "people" or "expert".

        Examples
        --------
        >>> int(Plan(fit.log.classes, bc.processes.Contest(6)).next(fit.log).wanted.sum())
        300
        """
        rule = self.rule
        log = self._recoded(log)
        by_judge = self._judges(log)[log.worker]
        counts = vote_counts(log.keep_votes(~by_judge))
        probabilities = self.labeller.label(log) if self.labeller else np.full(counts.shape, np.nan)
        # The model breaks ties, so that a label does not change from one call to the next.
        confidence = None
        claims = counts + np.nan_to_num(probabilities) / 2
        if isinstance(rule, Weighted):
            confidence, claims = at_stake(probabilities, rule.stakes)
        tally = Tally.of(counts, confidence=confidence)
        wanted = rule.batch(tally)
        label = claims.argmax(axis=1)
        ask = None
        if isinstance(rule, Escalate):
            ask, wanted = _whom(rule, log, tally, wanted)
            if rule.asks_expert:
                label = np.where(log.has_gold, log.gold, label)
                wanted = wanted * ~log.has_gold
                probabilities[log.has_gold] = np.eye(len(self.classes))[label[log.has_gold]]
        wanted[log.control] = 0
        columns = {
            "task": log.tasks,
            "decision": np.where(wanted > 0, "more", "stop"),
            "label": np.array(self.classes)[label],
            "confidence": probabilities[np.arange(len(label)), label],
            "votes": log.task_votes,
            "wanted": wanted,
        }
        return pd.DataFrame(columns if ask is None else columns | {"ask": np.where(wanted > 0, ask, "")})

    def _judges(self, log: VoteLog) -> Bools:
        """(worker,): those that the log marks, and those that the labeller knows as judges."""
        if self.labeller is None or self.labeller.panel is None:
            return log.judge
        return np.asarray(
            log.judge | np.append(self.labeller.panel.judge, False)[self.labeller.codes(log.workers)]
        )

    def _recoded(self, log: VoteLog) -> VoteLog:
        places = pd.Index(self.classes).get_indexer(log.classes)
        codes = places[log.label]
        if (codes < 0).any():
            stranger = log.classes[log.label[codes.argmin()]]
            raise InputError(f"the label {stranger!r} is not among this process's: {', '.join(self.classes)}")
        return replace(
            log, classes=self.classes, label=codes, gold=np.where(log.has_gold, places[log.gold], log.gold)
        )

    def files(self) -> Files:
        document = {
            "format": 1,
            "classes": self.classes,
            "process": self.process.document() if self.process else None,
            "ranges": [{"error_cost": start, "process": rule.document()} for start, rule in self.ranges],
            "labeller": self.labeller is not None,
        }
        return {FILE: document, **(labeller_files(self.labeller) if self.labeller else {})}

    @classmethod
    def load(cls, folder: str | Path, kinds: Kinds = ()) -> Self:
        """Open a plan that `choose`, `analyze` or a search saved.

        Parameters
        ----------
        folder
            Where it is.
        kinds
            The classes of your own rules that it names.

        Returns
        -------
        Plan

        Examples
        --------
        >>> bc.processes.choose(fit, 0.05, 2.50, candidates=[bc.processes.Contest(3)]).save("process")
        >>> Plan.load("process").rule
        Contest(votes=3)
        """
        path = Path(folder) / FILE
        if not path.is_file():
            raise InputError(f"{folder} holds no chosen process: run `bayescrowd process choose` first")
        stored = read_document(path, "a chosen process", _StoredPlan)
        with naming(path):
            process = None if stored.process is None else stored.rule(stored.process, kinds)
            ranges = tuple((each.error_cost, stored.rule(each.process, kinds)) for each in stored.ranges)
        labeller = load_labeller(folder) if stored.labeller else None
        if labeller and tuple(labeller.classes) != stored.classes:
            raise InputError(f"{path} has other classes than its labeller: run `process choose` again")
        return cls(stored.classes, process, labeller, ranges)


def _whom(rule: Escalate, log: VoteLog, tally: Tally, wanted: Ints) -> tuple[Any, Ints]:
    """(task,): whom to ask next, and for how many answers."""
    # A judge may give no usable answer, so one answer from the panel, or a person's, moves the task on.
    answers = np.bincount(log.task, log.workers.isin(rule.judges)[log.worker], len(log.tasks)) + tally.votes
    stages = [(answers == 0) & bool(rule.judges), rule.needs_expert(tally.votes, tally.confidence)]
    return np.select(stages, ["judges", "expert"], "people"), np.select(stages, [len(rule.judges), 1], wanted)


class _StoredRange(Struct):
    error_cost: float
    process: dict[str, Any]


class _StoredPlan(Struct):
    classes: tuple[str, ...]
    process: dict[str, Any] | None
    ranges: list[_StoredRange]
    labeller: bool

    def rule(self, document: dict[str, Any], kinds: Kinds) -> Rule:
        rule = restore(document, kinds)
        if not isinstance(rule, Rule):
            raise InputError(f"{rule.name} does not decide by votes")
        if isinstance(rule, Weighted) and not self.labeller:
            raise InputError(f"{rule.name} needs a labeller")
        if isinstance(rule, Weighted) and rule.stakes:
            stakes = convert(rule.stakes, tuple[Annotated[float, Meta(gt=0)], ...])
            if len(stakes) != len(self.classes):
                raise InputError(f"{rule.name} needs a stake for each class")
            return replace(rule, stakes=stakes)
        return rule

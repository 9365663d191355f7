"""A chosen process, stored as process.json, and what it says about a batch in progress."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from msgspec import Meta, Struct, convert

from bayescrowd import money
from bayescrowd.answers.inputs import with_inputs
from bayescrowd.files.documents import read_document
from bayescrowd.files.storage import Files
from bayescrowd.inference import Labeller
from bayescrowd.inference.labeller.storing import labeller_files, load_labeller
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.processes.choice.costs import Costs, fits, vote_prices
from bayescrowd.processes.choice.request import budget_of
from bayescrowd.processes.rules.catalogue import Kinds, naming, restore
from bayescrowd.processes.rules.decide import Rule, Tally, vote_counts
from bayescrowd.processes.rules.staged import Escalate, asks_expert, judges_of
from bayescrowd.processes.rules.weighted import Weighted, at_stake, votes_to_buy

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
    costs
        The prices that it was chosen at, where they are known.
    budget
        The most that a batch may cost at those prices, its votes so far included.

    Examples
    --------
    >>> Plan(fit.log.classes, bc.processes.BeatByK(2)).rule.lead
    2
    """

    classes: tuple[str, ...]
    process: Rule | None
    labeller: Labeller | None = None
    ranges: tuple[tuple[float, Rule], ...] = ()
    costs: Costs | None = None
    budget: float | None = None

    def __post_init__(self) -> None:
        if self.budget is not None and self.costs is None:
            raise InputError(
                "a budget needs the price of a vote, which this process lacks: run `process choose`"
            )

    @property
    def rule(self) -> Rule:
        if self.process is None:
            raise InputError(
                f"no process is chosen yet: give {option('error_cost')}, what a wrong label costs you, or run "
                f"`process choose` again with {option('budget')} or an {option('accuracy')} that is within reach"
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

    def within(self, budget: money.Amount) -> Self:
        """The plan with another budget.

        Parameters
        ----------
        budget
            The most that a batch may cost, its votes so far included.

        Returns
        -------
        Plan

        Examples
        --------
        >>> plan = Plan(fit.log.classes, bc.processes.Contest(9), costs=Costs.of(None, "0.05", None))
        >>> int(plan.within("76.00").next(fit.log).wanted.sum())
        20
        """
        return replace(self, budget=budget_of(budget))

    def next(self, log: VoteLog) -> pd.DataFrame:
        """Say which tasks of a batch in progress are done. A control task needs no more votes.

        Gold is read only by a process with an expert, as her answers. What is left of a budget goes to the tasks
        with the fewest votes, the least sure first.

        Parameters
        ----------
        log
            All the votes so far.

        Returns
        -------
        DataFrame
            `task`; `decision`, "stop" or "more"; `label` so far, and the model's `confidence` in it; the task's
            `votes`; and `wanted`, the votes to buy now. A process with judges or an expert adds `ask`: "judges",
            "people" or "expert". The tasks' inputs come last.

        Examples
        --------
        >>> int(Plan(fit.log.classes, bc.processes.Contest(5)).next(fit.log).wanted.sum())
        0
        """
        return next_table(within_budget(self, log, decided(self, log)), log)

    def files(self) -> Files:
        document = {
            "format": 1,
            "classes": self.classes,
            "process": self.process.document() if self.process else None,
            "ranges": [{"error_cost": start, "process": rule.document()} for start, rule in self.ranges],
            "labeller": self.labeller is not None,
            "costs": self.costs,
            "budget": self.budget,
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
        return cls(stored.classes, process, labeller, ranges, stored.costs, stored.budget)


def decided(plan: Plan, log: VoteLog) -> pd.DataFrame:
    """What the rule says about each task, whatever the budget."""
    rule = plan.rule
    log = _recoded(log, plan.classes)
    counts = vote_counts(log.keep_votes(~_judges(log, plan.labeller)[log.worker]))
    probabilities = plan.labeller.label(log) if plan.labeller else np.full(counts.shape, np.nan)
    # The model breaks ties, so that a label does not change from one call to the next.
    confidence = None
    claims = counts + np.nan_to_num(probabilities) / 2
    if isinstance(rule, Weighted):
        confidence, claims = at_stake(probabilities, rule.stakes)
    tally = Tally.of(counts, confidence=confidence)
    wanted = votes_to_buy(rule, tally)
    label = claims.argmax(axis=1)
    ask = {}
    if isinstance(rule, Escalate):
        ask["ask"], wanted = _whom(rule, log, tally, wanted)
        if rule.asks_expert:
            label = np.where(log.has_gold, log.gold, label)
            wanted = wanted * ~log.has_gold
            probabilities[log.has_gold] = np.eye(len(plan.classes))[label[log.has_gold]]
    columns = {
        "task": log.tasks,
        "decision": "",
        "label": np.array(plan.classes)[label],
        "confidence": probabilities[np.arange(len(label)), label],
        "votes": log.task_votes,
        "wanted": 0,
    }
    return wanting(pd.DataFrame(columns | ask), wanted * ~log.control)


def wanting(table: pd.DataFrame, wanted: Ints) -> pd.DataFrame:
    """The decisions, with these votes to buy."""
    ask = {"ask": table["ask"].where(wanted > 0, "")} if "ask" in table else {}
    return table.assign(decision=np.where(wanted > 0, "more", "stop"), wanted=wanted, **ask)


def next_table(table: pd.DataFrame, log: VoteLog) -> pd.DataFrame:
    """next.csv: the decisions, and the inputs with which a task can be posted again."""
    # Under this name an input would pass for the column of a process with judges.
    return with_inputs(table, log.inputs.rename(columns={"ask": "input_ask"}))


def spent(plan: Plan, log: VoteLog) -> float:
    """On a batch's answers so far."""
    costs = plan.costs or Costs()
    by_expert = asks_expert(plan.rule) * (log.has_gold & ~log.control).sum()
    return float(vote_prices(log, costs).sum() + by_expert * (costs.expert or 0))


def within_budget(plan: Plan, log: VoteLog, table: pd.DataFrame) -> pd.DataFrame:
    """The decisions, less the answers that the budget cannot pay for."""
    if plan.budget is None:
        return table
    wanted = table["wanted"].to_numpy()
    ask = table["ask"].to_numpy() if "ask" in table else np.full(len(table), "people")
    task = np.arange(len(table)).repeat(wanted)
    turn = log.task_votes[task] + np.arange(len(task)) - (wanted.cumsum() - wanted)[task]
    # A panel of judges is asked whole, so its answers share a turn.
    turn[ask[task] == "judges"] = 0
    queue = task[np.lexsort((table["confidence"].to_numpy()[task], turn))]
    paid = fits(spent(plan, log) + _prices(plan, ask)[queue].cumsum(), plan.budget)
    granted = np.bincount(queue[paid], minlength=len(table))
    return wanting(table, np.where((ask == "judges") & (granted < wanted), 0, granted))


def _prices(plan: Plan, ask: Any) -> Floats:
    """(task,): of one answer from whoever is to be asked."""
    costs = plan.costs or Costs()
    panel = [costs.judges.get(name, 0) for name in judges_of(plan.rule)] or [0]
    return np.select([ask == "judges", ask == "expert"], [np.mean(panel), costs.expert or 0], costs.vote)


def _judges(log: VoteLog, labeller: Labeller | None) -> Bools:
    """(worker,): those that the log marks, and those that the labeller knows as judges."""
    if labeller is None or labeller.panel is None:
        return log.judge
    return np.asarray(log.judge | np.append(labeller.panel.judge, False)[labeller.codes(log.workers)])


def _recoded(log: VoteLog, classes: tuple[str, ...]) -> VoteLog:
    places = pd.Index(classes).get_indexer(log.classes)
    codes = places[log.label]
    if (codes < 0).any():
        stranger = log.classes[log.label[codes.argmin()]]
        raise InputError(f"the label {stranger!r} is not among this process's: {', '.join(classes)}")
    return replace(log, classes=classes, label=codes, gold=np.where(log.has_gold, places[log.gold], log.gold))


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
    costs: Costs | None = None
    budget: Annotated[float, Meta(ge=0)] | None = None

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

"""A search on a live crowd. Its whole state is one file, replaced at each step, so it survives a kill."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import Struct

from bayescrowd.files.documents import read_document
from bayescrowd.files.results import spare_fit
from bayescrowd.files.storage import REMOVE, write_folder
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.processes.choice.costs import Costs
from bayescrowd.processes.choice.plan import FILE as PLAN_FILE
from bayescrowd.processes.choice.plan import Plan
from bayescrowd.processes.rules.catalogue import Kinds, naming, restore_space
from bayescrowd.processes.rules.decide import Rule, vote_counts, win_chances
from bayescrowd.processes.rules.process import Process
from bayescrowd.processes.rules.weighted import Weighted
from bayescrowd.processes.search.model import Model
from bayescrowd.processes.search.result import Findings, strategy_from
from bayescrowd.processes.search.state import Search
from bayescrowd.processes.search.trials import Trial, summed

FILE = "search.json"
TRIAL_FOLDER = "trial"


@dataclass(frozen=True)
class LiveSearch:
    """A search on a live crowd. Each step writes its folder and returns the new state.

    Attributes
    ----------
    folder, search, costs, classes
        As given to `start`.
    asked, process
        The number of the candidate whose result is awaited, and that candidate; or None.
    number
        That of the trial under way, or of the next.
    trial_folder
        What `Plan.load` takes to run the awaited trial.
    takes_votes
        Whether `tell_votes` can score it.
    findings
        The result so far.

    Examples
    --------
    >>> live = LiveSearch.start("search", Search(bc.processes.PAPER)).ask()
    >>> live.tell(1, loss=0.85, cost=0.35).number
    2
    """

    folder: Path
    search: Search
    costs: Costs
    classes: tuple[str, ...] = ()
    asked: int | None = None

    @classmethod
    def start(
        cls, folder: str | Path, search: Search, costs: Costs | None = None, classes: tuple[str, ...] = ()
    ) -> Self:
        """Begin a search.

        Parameters
        ----------
        folder
            Where to keep it.
        search
            The space, strategy and budget.
        costs, classes
            The prices and labels. With both, a trial can be scored from its votes.

        Returns
        -------
        LiveSearch

        Examples
        --------
        >>> LiveSearch.start("search", Search(bc.processes.PAPER)).number
        1
        """
        if (Path(folder) / FILE).exists():
            raise InputError(f"{folder} already holds a search: go on with `ask`, or start in another folder")
        spare_fit(Path(folder), "search")
        if any(issubclass(kind, Weighted) for kind in search.space.kinds):
            raise InputError("processes that weigh workers need a fit: compare them with `process choose`")
        if isinstance(search.strategy, Model) and not (classes and costs and costs.error is not None):
            raise InputError(f"the model strategy scores votes, so it needs {_to_score_votes()}")
        if classes and (len(classes) < 2 or len(set(classes)) < len(classes)):
            raise InputError(f"the classes must be two or more different names, not {','.join(classes)}")
        return cls(Path(folder), search, costs or Costs(), classes)._saved()

    @property
    def number(self) -> int:
        """That of the trial under way, or of the next."""
        return len(self.search.trials) + 1

    @property
    def process(self) -> Process | None:
        """What to run now."""
        return None if self.asked is None else self.search.space[self.asked]

    @property
    def trial_folder(self) -> Path:
        """What `process next` takes to run the awaited trial."""
        return self.folder / TRIAL_FOLDER

    @property
    def takes_votes(self) -> bool:
        """Whether the awaited trial can be scored from its log."""
        return isinstance(self.process, Rule) and self.costs.error is not None and bool(self.classes)

    @property
    def findings(self) -> Findings:
        return Findings(self.search, self.costs, self.classes)

    def ask(self) -> Self:
        """Name a process to try, unless one is awaited or the search is over.

        Returns
        -------
        LiveSearch
            Its `process` is the one to run.

        Examples
        --------
        >>> LiveSearch.start("search", Search(bc.processes.PAPER, bc.processes.search.Naive())).ask().process
        Contest(votes=1)
        """
        return self if self.asked is not None else replace(self, asked=self.search.ask())._saved()

    def tell(self, number: int, loss: float, cost: float) -> Self:
        """Record a trial by its loss.

        Parameters
        ----------
        number
            The trial's, so that none is counted twice.
        loss
            The mean for a task, cost included.
        cost
            All that the trial spent.

        Returns
        -------
        LiveSearch

        Examples
        --------
        >>> LiveSearch.start("search", Search(bc.processes.PAPER)).ask().tell(1, 0.85, 0.35).search.spent
        0.35
        """
        candidate = self._awaited(number)
        if isinstance(self.search.strategy, Model):
            raise InputError("the model strategy learns from votes: give the trial's log, not its loss")
        return self._told(Trial(candidate, loss, cost, self.search.tasks))

    def tell_votes(self, number: int, log: VoteLog) -> Self:
        """Record a trial by its votes.

        Parameters
        ----------
        number
            The trial's.
        log
            The votes that it bought, with gold for every task.

        Returns
        -------
        LiveSearch

        Examples
        --------
        >>> log = bc.read("data/sample_batch.csv", gold="data/sample_truth.csv")
        >>> search = Search(bc.processes.recombine(bc.processes.Contest, votes=5))
        >>> LiveSearch.start("search", search, Costs(error=50), log.classes).ask().tell_votes(1, log).search.spent
        1500.0
        """
        candidate = self._awaited(number)
        rule = self.process
        costs = self.costs
        if not isinstance(rule, Rule) or costs.error is None or not self.classes:
            raise InputError(
                f"votes can be scored only for a decide process, in a search started with {_to_score_votes()}: "
                f"give {option('loss')} and {option('cost')} instead"
            )
        log = log.keep_tasks(~log.control)
        _check_complete(Plan(self.classes, rule), log)
        counts = vote_counts(log)
        truth = np.arange(len(log.classes)) == log.gold[:, None]
        wrong = 1 - win_chances(counts)[truth]
        ordered = np.column_stack([counts[truth], counts[~truth].reshape(len(counts), -1)])
        losses = costs.vote * log.task_votes + costs.error * wrong
        votes = dict(zip(log.tasks, ordered.tolist(), strict=True))
        return self._told(summed(candidate, losses, costs.vote * len(log.task), float(wrong.sum()), votes))

    def correct(self, number: int, loss: float, cost: float) -> Self:
        """Mend a slip in what `tell` was given.

        Parameters
        ----------
        number, loss, cost
            As for `tell`.

        Returns
        -------
        LiveSearch

        Examples
        --------
        >>> live = LiveSearch.start("search", Search(bc.processes.PAPER)).ask().tell(1, 0.85, 35)
        >>> live.correct(1, 0.85, 0.35).search.spent
        0.35
        """
        trials = list(self.search.trials)
        if not 1 <= number <= len(trials) or trials[number - 1].votes:
            raise InputError(f"trial {number} was not told a loss and a cost, so there are none to correct")
        trials[number - 1] = replace(trials[number - 1], loss=loss, cost=cost)
        return replace(self, search=replace(self.search, trials=tuple(trials)))._saved()

    def _awaited(self, number: int) -> int:
        if 1 <= number < self.number:
            raise InputError(f"trial {number} has been told already: {option('correct')} mends a slip")
        if self.asked is None:
            raise InputError("no trial is under way: `ask` for one first")
        if number != self.number:
            raise InputError(f"the trial under way is number {self.number}, not {number}")
        return self.asked

    def _told(self, trial: Trial) -> Self:
        return replace(self, search=self.search.tell(trial), asked=None)._saved()

    def _saved(self) -> Self:
        search = self.search
        rule = self.process
        document = {
            "format": 1,
            "processes": search.space.document(),
            "strategy": {"name": search.strategy.name, **asdict(search.strategy)},
            **{name: getattr(search, name) for name in ("tasks", "budget", "vote_cost", "seed")},
            "costs": self.costs,
            "classes": self.classes,
            "asked": self.asked,
            "trials": search.trials,
        }
        runnable = Plan(self.classes, rule) if isinstance(rule, Rule) and self.classes else None
        plan = runnable.files()[PLAN_FILE] if runnable else REMOVE
        write_folder(self.folder, {f"{TRIAL_FOLDER}/{PLAN_FILE}": plan, FILE: document}, "search")
        return self

    @classmethod
    def open(cls, folder: str | Path, kinds: Kinds = ()) -> Self:
        """Go on with a search.

        Parameters
        ----------
        folder
            Where it is kept.
        kinds
            The classes of your own processes that it names.

        Returns
        -------
        LiveSearch

        Examples
        --------
        >>> asked = LiveSearch.start("search", Search(bc.processes.PAPER)).ask().asked
        >>> LiveSearch.open("search").asked == asked
        True
        """
        path = Path(folder) / FILE
        if not path.is_file():
            raise InputError(f"{folder} holds no live search: begin one with `process search start`")
        stored = read_document(path, "a search", _StoredSearch)
        with naming(path):
            space = restore_space(stored.processes, kinds)
            strategy = strategy_from(stored.strategy)
            search = Search(
                space, strategy, stored.tasks, stored.budget, stored.vote_cost, stored.seed, stored.trials
            )
        return cls(Path(folder), search, stored.costs, stored.classes, stored.asked)


class _StoredSearch(Struct):
    processes: list[Any]
    strategy: dict[str, Any]
    tasks: int
    budget: float | None
    vote_cost: float | None
    seed: int
    costs: Costs
    classes: tuple[str, ...]
    asked: int | None
    trials: tuple[Trial, ...]


def _to_score_votes() -> str:
    return f"{option('classes')} and {option('error_cost')}"


def _check_complete(plan: Plan, log: VoteLog) -> None:
    if sorted(log.classes) != sorted(plan.classes):
        raise InputError(f"the log must be read with the search's classes: {', '.join(plan.classes)}")
    if not log.has_gold.all():
        raise InputError(f"task {log.tasks[log.has_gold.argmin()]} has no gold: give {option('gold')}")
    if unfinished := int((plan.next(log).decision == "more").sum()):
        raise InputError(f"the trial is not over: `process next` wants votes for {unfinished} of its tasks")

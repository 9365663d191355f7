"""What a search found, as files and a summary."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from msgspec import convert

from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference import Fit, Labeller
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.processes.choice.costs import Costs
from bayescrowd.processes.choice.plan import FILE, Plan
from bayescrowd.processes.choice.support import check_support
from bayescrowd.processes.rules.catalogue import PAPER, WEIGHTED
from bayescrowd.processes.rules.decide import Rule
from bayescrowd.processes.rules.simulated import SimulatedCrowd
from bayescrowd.processes.rules.space import Space
from bayescrowd.processes.search.bayes import Bayes
from bayescrowd.processes.search.model import Model
from bayescrowd.processes.search.state import Search
from bayescrowd.processes.search.strategies import Naive, Random, Strategy, steadiest
from bayescrowd.processes.search.trials import ErrorCost

STRATEGIES: dict[str, type[Strategy]] = {"bayes": Bayes, "model": Model, "random": Random, "naive": Naive}


def strategy_named(name: str, error_cost: float | None) -> Strategy:
    """A strategy with its default settings.

    Parameters
    ----------
    name
        "bayes", "model", "random" or "naive".
    error_cost
        What a wrong answer costs, for "model".

    Returns
    -------
    Strategy

    Examples
    --------
    >>> strategy_named("random", None)
    Random(patience=20)
    """
    return strategy_from({"name": name, "error_cost": error_cost})


def strategy_from(settings: dict[str, Any]) -> Strategy:
    """The strategy that `settings` names, with those of the other entries that it takes."""
    if (name := str(settings.get("name"))) not in STRATEGIES:
        raise InputError(f"the strategy must be one of {', '.join(STRATEGIES)}, not {name!r}")
    return convert(settings, STRATEGIES[name])


@dataclass(frozen=True, eq=False)
class Findings(Result):
    """What a search found, to save or to report.

    Attributes
    ----------
    search
        The search itself.
    costs, classes
        The prices and the labels, where they are known.
    labeller
        That of the fit from which the crowd was drawn; None for a live crowd.
    ranking
        As for `Search`.
    trials
        `trial`, `process`, `tasks`, `loss` and `cost`, in order.
    warnings
        Reasons to doubt the winner, as `Caveat` values.

    Examples
    --------
    >>> search = Search(PAPER, Random()).tell(bc.processes.search.Trial(2, loss=5, cost=3))
    >>> Findings(search, Costs()).summary()["best"]
    'contest(votes=3)'
    """

    search: Search
    costs: Costs
    classes: tuple[str, ...] = ()
    labeller: Labeller | None = None

    @cached_property
    def ranking(self) -> pd.DataFrame:
        return self.search.ranking

    @property
    def trials(self) -> pd.DataFrame:
        rows = [
            (number, self.search.space[trial.candidate].name, trial.tasks, trial.loss, trial.cost)
            for number, trial in enumerate(self.search.trials, 1)
        ]
        return pd.DataFrame(rows, columns=["trial", "process", "tasks", "loss", "cost"])

    @property
    def warnings(self) -> tuple[Caveat, ...]:
        """Reasons to doubt the winner."""
        message = (
            "The crowd was simulated, and real workers share more mistakes than simulated ones. Where "
            "`process choose` names another process, trust that: it replays your real votes."
        )
        return (Caveat("simulated-crowd", message),) if self.labeller else ()

    @property
    def plan(self) -> Plan | None:
        """What runs the winner, if it decides by votes among known classes."""
        best = self.search.best
        if not (isinstance(best, Rule) and self.classes):
            return None
        return Plan(self.classes, best, self.labeller, costs=self.costs)

    def files(self) -> Files:
        plan_files = self.plan.files() if self.plan else {FILE: None}
        return {"candidates.csv": self.ranking, "trials.csv": self.trials, **plan_files}

    def summary(self) -> dict[str, Any]:
        search = self.search
        return {
            "best": search.best.name,
            "process": search.best.document(),
            "loss": self.ranking.loss.iloc[0],
            "steadiest": search.space[steadiest(search.trials)].name,
            "strategy": search.strategy.name,
            "candidates": search.space.size,
            "trials": len(search.trials),
            "spent": search.spent,
            "budget": search.budget,
            "finished": search.finished,
            "crowd": "live" if self.labeller is None else "simulated",
            "warnings": list(self.warnings),
        }


def simulate(
    fit: Fit,
    costs: Costs,
    space: Space | None = None,
    strategy: str = "bayes",
    tasks: int = 200,
    budget: float | None = None,
    seed: int = 0,
) -> Findings:
    """Search on a crowd drawn from a fit. No money is spent.

    Parameters
    ----------
    fit
        Whose crowd to copy.
    costs
        With the cost of an error.
    space
        By default the paper's processes, and those that weigh workers.
    strategy
        As for `strategy_named`.
    tasks, budget, seed
        As for `Search`.

    Returns
    -------
    Findings

    Examples
    --------
    >>> contests = bc.processes.recombine(bc.processes.Contest, votes=[1, 3])
    >>> len(simulate(fit, Costs(error=50), contests, "naive", tasks=10).trials)
    10
    """
    if costs.error is None:
        raise InputError(f"a search needs the cost of an error: give {option('error_cost')}")
    check_support(fit.log)
    space = space or (PAPER if strategy == "model" else PAPER + WEIGHTED)
    weighing = space.given(labeller=fit.labeller)
    chosen = strategy_named(strategy, costs.error)
    crowd = SimulatedCrowd.from_fit(fit, costs.vote, seed)
    search = Search(weighing, chosen, tasks, budget, costs.vote, seed)
    finished = search.run(crowd, crowd.task, ErrorCost(costs.error))
    return Findings(finished, costs, fit.log.classes, fit.labeller)

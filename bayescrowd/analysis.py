"""All that one log supports, in one result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bayescrowd import bonuses, estimates, inference, money, processes, rewards
from bayescrowd.estimates.accepting import check_max_error
from bayescrowd.files.results import DECISIONS, Result
from bayescrowd.files.storage import Files
from bayescrowd.inference import Fitted, FormFit
from bayescrowd.logs import read
from bayescrowd.logs.batches.book import is_batch
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.rewards import Rewards


@dataclass(frozen=True)
class Missing:
    """A part that the log or the options do not support."""

    why: str
    asked: bool = False
    """Whether an option asked for it."""

    def files(self) -> Files:
        return {}

    def summary(self) -> dict[str, Any]:
        return {"missing": self.why}


UNPAID = Missing("Every worker is a judge, and judges are not paid.")


@dataclass(frozen=True, eq=False)
class Analysis(Result):
    """All that one log supports.

    Attributes
    ----------
    fit : Fit
    estimates : Estimates
    rewards, states, plan, process
        Rewards, worker states, the bonus plan and the next process. One that the log, the model or the options do
        not support is `Missing`, whose `why` says so.

    Examples
    --------
    >>> bc.analyze(fit).plan.why
    'For a schedule, give `value_high`, ...'
    """

    fit: Fitted
    estimates: estimates.Estimates
    rewards: Rewards | Missing
    states: bonuses.BonusFit | Missing
    plan: bonuses.BonusPlan | Missing
    process: processes.Choice | processes.Precision | Missing

    def files(self) -> Files:
        bonus = {**self.states.files(), **self.plan.files()}
        return {
            **dict.fromkeys(DECISIONS),
            **self.process.files(),
            **self.fit.files(),
            **self.estimates.files(),
            **self.rewards.files(),
            **{f"bonus/{name}": content for name, content in bonus.items()},
        }

    def summary(self) -> dict[str, Any]:
        return {
            **self.fit.summary(),
            **self.estimates.summary(),
            "rewards": self.rewards.summary(),
            "states": self.states.summary(),
            "bonuses": self.plan.summary(),
            "process": self.process.summary(),
        }


@dataclass(frozen=True, eq=False)
class FormAnalysis(Result):
    """What a form of several questions supports. Bonuses and processes take one question at a time.

    Attributes
    ----------
    fit : FormFit
    estimates : dict of Estimates
        By question.
    rewards : Rewards
        One payout for each worker.

    Examples
    --------
    >>> bc.analyze(bc.read_form("data/sample_form.csv", ["topic", "faults"]), budget=9).rewards.total
    Decimal('9.00')
    """

    fit: FormFit
    estimates: Mapping[str, estimates.Estimates]
    rewards: Rewards | Missing

    def files(self) -> Files:
        return {
            **dict.fromkeys(DECISIONS),
            **self.fit.files(),
            **self.fit.within(self.estimates),
            **self.rewards.files(),
        }

    def summary(self) -> dict[str, Any]:
        found = {name: each.summary() for name, each in self.estimates.items()}
        return {**self.fit.summary(), "estimates": found, "rewards": self.rewards.summary()}


def analyze(
    log: Any,
    budget: money.Amount | None = None,
    *,
    vote_cost: money.Amount | None = None,
    error_cost: money.Amount | None = None,
    value_high: money.Amount | None = None,
    bonus_cost: money.Amount | list[str] | None = None,
    session: int | None = None,
    assume_randomised: bool = False,
    paying: Mapping[str, Any] | None = None,
    max_error: float | None = None,
    seed: int = 0,
    prior_predictive: bool = False,
) -> Analysis | FormAnalysis:
    """Labels, workers, rewards, worker states, a bonus schedule and the next process.

    No amount of money is assumed: a part that needs one which was not given is `Missing`.

    Parameters
    ----------
    log : Fit, or anything that `fit` takes
    budget : amount, optional
        A sum to share out as rewards.
    vote_cost, error_cost : amount, optional
        What a vote costs, by default what the log paid, and what a wrong label costs you.
    value_high, bonus_cost : amount, optional
        What a well-done task is worth to you, and what a bonus pays.
    session : int, optional
        The tasks that the schedule covers; by default as many as the middle worker did.
    assume_randomised : bool
        Plan bonuses even though the offers do not look random.
    paying : mapping, optional
        Further arguments of `rewards.compute`.
    max_error : float, optional
        Mark the most labels of which at most this share is wrong, as `estimate` does.
    seed : int
    prior_predictive : bool
        Add the groups `prior` and `prior_predictive` to the posteriors of the fit and of the worker states. A fit
        that is given must have been made with it.

    Returns
    -------
    Analysis, or for several questions a FormAnalysis

    Examples
    --------
    >>> bc.analyze(fit, budget="50.00").rewards.total
    Decimal('50.00')
    """
    check_amounts(vote_cost, error_cost, value_high, bonus_cost)
    check_max_error(max_error)
    # An analysis needs the whole log at once, so a folder of Parquet files is read into memory.
    log = read(log) if isinstance(log, str | Path) and not is_batch(log) else log
    fit = _fit_of(log, seed, prior_predictive)
    if isinstance(fit, FormFit):
        found = {
            name: estimates.estimate(each, max_error=max_error, seed=seed) for name, each in fit.fits.items()
        }
        return FormAnalysis(fit, found, _rewards(fit, budget, paying or {}))
    # A slip in the options must stop the run; only what the log or the model lacks may leave a part out.
    processes.Costs.of(fit.whole.outline, vote_cost, error_cost)
    estimated = estimates.estimate(fit, max_error=max_error, seed=seed)
    paid = _rewards(fit, budget, paying or {})
    states = (
        UNPAID
        if isinstance(paid, Missing)
        else _if_supported(lambda: bonuses.fit(fit, seed=seed, prior_predictive=prior_predictive))
    )
    plan: bonuses.BonusPlan | Missing
    if isinstance(states, Missing):
        plan = replace(states, asked=value_high is not None)
    elif len(states.model.levels) == 1:
        plan = Missing(states.obstacle, asked=value_high is not None)
    elif value_high is None or bonus_cost is None:
        plan = Missing(
            f"For a schedule, give {option('value_high')}, what one well-done task is worth to you, and "
            f"{option('bonus_cost')}, what a bonus pays."
        )
    else:
        terms: dict[str, Any] = {
            "value_high": value_high,
            "cost": bonus_cost,
            "assume_randomised": assume_randomised,
        }
        plan = bonuses.plan(states, tasks=states.session if session is None else session, seed=seed, **terms)
    return Analysis(
        fit,
        estimated,
        paid,
        states,
        plan,
        _if_supported(
            lambda: processes.choose(fit, vote_cost, error_cost, seed), asked=error_cost is not None
        ),
    )


def _fit_of(log: Any, seed: int, prior_predictive: bool) -> Fitted | FormFit:
    if not isinstance(log, Fitted | FormFit):
        log = inference.fit(log, seed=seed, prior_predictive=prior_predictive)
    fit: Fitted | FormFit = log
    if prior_predictive and not all("prior" in each.posterior for each in fit.questions.values()):
        raise InputError(
            f"this fit was made without {option('prior_predictive', True)}: fit the log with it, or give the log"
        )
    return fit


def _rewards(
    fit: Fitted | FormFit, budget: money.Amount | None, paying: Mapping[str, Any]
) -> Rewards | Missing:
    if all(each.whole.judge.all() for each in fit.questions.values()):
        return replace(UNPAID, asked=budget is not None)
    return rewards.compute(fit, budget, **paying)


def check_amounts(vote_cost: Any, error_cost: Any, value_high: Any, bonus_cost: Any) -> None:
    """Refuse a slip before the long work starts."""
    for value, what in (
        (vote_cost, "the cost of a vote"),
        (error_cost, "the cost of an error"),
        (value_high, "the value of high-quality work"),
    ):
        if value is not None:
            money.amount(value, what)
    if (value_high is None) != (bonus_cost is None):
        raise InputError(f"a bonus schedule needs both {option('value_high')} and {option('bonus_cost')}")


def _if_supported[T](work: Callable[[], T], asked: bool = False) -> T | Missing:
    try:
        return work()
    except InputError as error:
        words = str(error)
        return Missing(f"{words[0].upper()}{words[1:].rstrip('.')}.", asked)

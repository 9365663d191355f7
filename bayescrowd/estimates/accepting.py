"""The most labels that can be accepted with a given share of errors, by Learn then Test (Angelopoulos and others).

Labels are accepted from the surest down. Each threshold on sureness is tested on a random sample of tasks.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from bayescrowd.answers import answers_of
from bayescrowd.inference import Fit, Fitted, KindFit
from bayescrowd.inference.proxies.measures import PEOPLE
from bayescrowd.inference.proxies.regression import Proxy
from bayescrowd.inference.proxies.votes import said, seen_by
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import judges_alone
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Bools, Floats

RISK = 0.1
# A run of tests ends at its first failure, so there are this many runs, which start at different depths.
RUNS = 2


@dataclass(frozen=True, eq=False)
class Accepted:
    """The labels of which at most a given share is wrong, with 90% confidence.

    Attributes
    ----------
    labels : pandas.DataFrame
        The fit's, with the column `accepted`. Tasks whose answer is known are always accepted.
    max_error : float
    basis : str
        `gold` if a check showed it, or `people` if their votes did.
    tested : int
        The tasks of that sample.
    open, passed : int
        The tasks whose answer is not known, and those of them that are accepted.

    Examples
    --------
    >>> bc.estimate(fit, max_error=0.1).accepted.basis
    'gold'
    """

    labels: pd.DataFrame
    max_error: float
    basis: str
    tested: int
    open: int
    passed: int

    @property
    def least_sample(self) -> int:
        """The tasks that it takes to show so few errors, if none of them is wrong."""
        return _least_sample(self.max_error)

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("max_error", "basis", "tested", "open", "passed")}


class _Sample(NamedTuple):
    sure: Floats
    wrong: Floats
    weight: Floats


def check_max_error(max_error: float | None) -> None:
    if max_error is not None and not 0 < max_error < 1:
        raise InputError(f"{option('max_error')} is a share between 0 and 1, such as 0.05, not {max_error:g}")


def accepted(fit: Fitted, max_error: float) -> Accepted:
    known = fit.log.has_gold
    refused = np.zeros(len(known), bool)
    if len(fit.sample.gold):
        assert isinstance(fit, Fit | KindFit)
        basis = "gold"
        sample = _sample(fit.sample, fit.validated, fit.answers.features[fit.sample.gold], fit.sample.check)
    elif fit.proxy:
        basis = PEOPLE
        sample = _by_people(fit, fit.proxy)
        seen = seen_by(fit.proxy.people, fit.log) & ~known
        refused = seen & (fit.answers.credit(fit.belief, said(fit.log, fit.proxy.people).mean) < 1)
        known = known | (seen & ~refused)
    else:
        raise InputError(
            f"{option('max_error')} needs a measure of the errors: fill in `check.csv` and give it as "
            f"{option('gold')}, or have people vote on a random part of the judges' tasks"
        )
    passed = (_sureness(fit.log, fit.labels) >= _threshold(sample, max_error)) & ~known & ~refused
    labels = fit.labels.rename(columns={"accepted": "input_accepted"}).assign(accepted=passed | known)
    return Accepted(labels, max_error, basis, len(sample.sure), int((~known).sum()), int(passed.sum()))


def _by_people(fit: Fitted, proxy: Proxy) -> _Sample:
    """What the judges alone would have said of the people's tasks."""
    log = proxy.sample
    if proxy.selection.picked:
        raise InputError(
            f"the tasks that people saw are no random sample, so {option('max_error')} cannot be held to them: fill "
            f"in `check.csv` and give it as {option('gold')}"
        )
    belief = fit.belief_about(judges_alone(log))
    return _sample(log, belief, said(log, proxy.people).mean, proxy.selection.weight)


def _sample(log: VoteLog, belief: Floats, truth: Floats, weight: Floats) -> _Sample:
    answers = answers_of(log)
    table = answers.table(log.keep_gold(np.zeros(len(log.tasks), bool)), belief)
    return _Sample(_sureness(log, table), 1 - answers.credit(belief, truth), weight)


def _sureness(log: VoteLog, labels: pd.DataFrame) -> Floats:
    # Rounding error must not be what breaks a tie.
    return np.asarray(answers_of(log).suggestions(labels)[1].to_numpy(float).round(9))


def _least_sample(max_error: float) -> int:
    return int(np.ceil(np.log(RISK / RUNS) / np.log1p(-max_error)))


def _threshold(sample: _Sample, max_error: float) -> float:
    """The least sureness to accept. It is infinite if none passes."""
    order = np.argsort(-sample.sure, kind="stable")
    sure, wrong, weight = (each[order] for each in sample)
    ends = np.flatnonzero(np.diff(sure, append=-np.inf) != 0)
    tasks = (weight.cumsum() ** 2 / (weight**2).cumsum())[ends]
    errors = tasks * ((weight * wrong).cumsum() / weight.cumsum())[ends]
    # The chance of so few errors, if their share were the most that is allowed.
    passes = 1 - betainc(errors + 1, np.maximum(tasks - errors, 1e-9), max_error) <= RISK / RUNS
    starts = np.geomspace(_least_sample(max_error), tasks[-1], RUNS + 1)[:RUNS]
    deepest = max(_last_to_pass(passes, int(np.searchsorted(tasks, start - 1e-9))) for start in starts)
    thresholds = np.append(sure[ends[:-1]], [-np.inf, np.inf])
    return float(thresholds[deepest])


def _last_to_pass(passes: Bools, start: int) -> int:
    """In a run from that place; -1 if its first test fails."""
    run = int(np.cumprod(passes[start:]).sum())
    return start + run - 1 if run else -1

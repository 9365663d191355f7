"""Whether each judge can stand in for a person: judges.csv."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bayescrowd.answers import answers_of
from bayescrowd.inference.proxies.regression import Proxy
from bayescrowd.inference.proxies.votes import by_the_panel, judge_codes
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import judges_alone
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import Z90

COLUMNS = ["judge", "tasks", "agreement", "agreement_low", "agreement_high", "people_agreement", "verdict"]
PANEL = "(panel)"
CAN, CANNOT, NOT_KNOWN = "can stand in", "cannot", "not known"
# A judge can stand in if it disagrees with people at most this share more often than they do, and this much more.
MARGIN = 0.1, 0.01
# No verdict is given from fewer tasks, or if over this share of all are of a sort that people never saw.
MIN_TASKS = 20
MAX_UNSEEN = 0.1
# Beyond this many more tasks, the judge is too near the line to tell.
MAX_MORE = 100_000


def judges_table(outline: VoteLog, proxy: Proxy | None, check: VoteLog) -> pd.DataFrame:
    """Held to people, or if there are none to the gold of the `check`."""
    sample = proxy.sample if proxy else check
    weight = proxy.selection.weight if proxy else check.check
    people = _people(sample, proxy.people) if proxy else _gold(check)
    themselves = _among(sample, people)
    trusted = bool(proxy and proxy.selection.unseen <= MAX_UNSEEN)
    rows = [
        {"judge": name} | _row(_against(sample, people, task, label), themselves, weight, trusted)
        for name, task, label in _answers(outline, sample)
    ]
    return pd.DataFrame(rows, columns=[*COLUMNS, "more_tasks"]).astype({"more_tasks": "Int64"})


def _answers(outline: VoteLog, log: VoteLog) -> list[tuple[Any, Ints, Ints]]:
    """Each judge's name, and the tasks and labels of its votes. Several judges also answer as a panel."""
    codes = judge_codes(outline)
    source = np.where(log.judge, log.source, -1)[log.worker]
    names = outline.typed("worker", outline.workers[codes])
    found = [
        (name, log.task[source == code], log.label[source == code])
        for name, code in zip(names, codes, strict=True)
    ]
    return found + [(PANEL, *_nearest_to_the_mean(log))] * (len(codes) > 1)


def _nearest_to_the_mean(log: VoteLog) -> tuple[Ints, Ints]:
    """The judges' votes that are nearest to their task's mean: for classes, the majority's."""
    theirs = judges_alone(log)
    gap = answers_of(log).features[theirs.label] - by_the_panel(log).mean[theirs.task]
    distance = pd.Series((gap**2).sum(axis=1).round(9))
    nearest = np.asarray(distance == distance.groupby(theirs.task).transform("min"))
    return theirs.task[nearest], theirs.label[nearest]


def _people(log: VoteLog, people: Bools) -> Any:
    """(task, label), sparse: how many gave it."""
    theirs = log.keep_votes(people[log.worker])
    return csr_array(
        (np.ones(len(theirs.task)), (theirs.task, theirs.label)), (len(log.tasks), len(log.classes))
    )


def _gold(log: VoteLog) -> Any:
    tasks = np.arange(len(log.tasks))
    return csr_array((np.ones(len(tasks)), (tasks, log.gold)), (len(tasks), len(log.classes)))


def _matches(log: VoteLog, people: Any, task: Ints, label: Ints) -> Floats:
    """For each of these answers, how far it matches each of the people's on its task, summed."""
    pairs = people[task].tocoo()
    answers = answers_of(log)
    match = answers.score(label[pairs.row], answers.certain(pairs.col))
    return np.bincount(pairs.row, pairs.data * match, len(task)).astype(float)


def _against(log: VoteLog, people: Any, task: Ints, label: Ints) -> Floats:
    """(task,): the mean agreement of these answers with a person's; NaN without one."""
    tasks = len(log.tasks)
    pairs = np.bincount(task, minlength=tasks) * people.sum(axis=1)
    return np.asarray(
        np.bincount(task, _matches(log, people, task, label), tasks) / np.where(pairs, pairs, np.nan)
    )


def _among(log: VoteLog, people: Any) -> Floats:
    """(task,): the mean agreement of two of its people; NaN with one."""
    given = people.tocoo()
    votes = people.sum(axis=1)
    matches = np.bincount(
        given.row, given.data * (_matches(log, people, given.row, given.col) - 1), len(votes)
    )
    return np.asarray(matches / np.where(votes > 1, votes * (votes - 1), np.nan))


def _row(judge: Floats, people: Floats, weight: Floats, trusted: bool) -> dict[str, Any]:
    both = ~np.isnan(judge + people)
    # The two figures must be about the same tasks, where there are enough of those.
    used = both if both.sum() >= MIN_TASKS else ~np.isnan(judge)
    row = {"tasks": int(used.sum()), "verdict": NOT_KNOWN}
    if not used.any():
        return row
    agreement, error = _mean(judge[used], weight[used])
    row |= {"agreement": agreement, "agreement_low": max(agreement - Z90 * error, 0)}
    row |= {"agreement_high": min(agreement + Z90 * error, 1)}
    if not both.any():
        return row
    usual, _ = _mean(people[both], weight[both])
    gap, error = _mean((judge - people)[both], weight[both])
    verdict = (
        _verdict(gap, Z90 * error, MARGIN[0] * (1 - usual) + MARGIN[1], int(both.sum())) if trusted else {}
    )
    return row | {"people_agreement": usual} | verdict


def _mean(values: Floats, weight: Floats) -> tuple[float, float]:
    """With its standard error. One more task, which differs by a half, keeps a few from looking exact."""
    weight = weight / weight.mean()
    mean = float(weight @ values / len(values))
    return mean, float(np.sqrt(weight**2 @ (values - mean) ** 2 + 0.25) / len(values))


def _verdict(gap: float, reach: float, margin: float, tasks: int) -> dict[str, Any]:
    """`reach` is half the 90% interval of the `gap` between the judge's agreement and a person's."""
    if tasks >= MIN_TASKS and gap - reach > -margin:
        return {"verdict": CAN}
    if tasks >= MIN_TASKS and gap + reach < 0:
        return {"verdict": CANNOT}
    needed = max(tasks * (reach / max(gap + margin, -gap)) ** 2, MIN_TASKS)
    return {"more_tasks": int(min(np.ceil((needed - tasks + 1) / 10) * 10, MAX_MORE))}

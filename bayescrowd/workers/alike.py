"""Accounts that agree far more than their skill explains.

Two workers who answer on their own, with skills a and b, have a kappa of about a * b. Their skills show in how
they agree with outsiders and with gold. So good workers who are both right are not copies, and nothing rests on
labels that the copies themselves may have swayed.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from bayescrowd.answers import coarsened
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import is_original
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import normalised
from bayescrowd.workers.kappa import Agreement, Kappas
from bayescrowd.workers.suspects import alike_pairs

MIN_SHARED = 30
# Accounts are tested in groups that are linked by each of these kappas, against everyone outside the group.
LINKS = 0.6, 0.75, 0.9
# Copies differ at most this share as often as their skill explains. Hard tasks alone do not get that low.
ALLOWED = 0.4
# The standard errors by which skill is taken high and agreement low, and by which a finding must be beyond luck.
MARGIN = 1.5
BEYOND_LUCK = 2.5


@dataclass(frozen=True, eq=False)
class Overlap:
    """For each pair: the tasks that they share, those with different answers, and how many chance would make so."""

    shared: Floats
    differing: Floats
    by_chance: Floats

    @classmethod
    def of(cls, log: WholeLog, pairs: Ints) -> Self:
        """The code after the last worker's stands for gold."""
        differing, given = log.total(partial(_overlaps_in, pairs.astype(np.int64)))
        shared = given[:, 0].sum(axis=1)
        by_chance = shared - given.prod(axis=1).sum(axis=1) / np.maximum(shared, 1)
        return cls(shared, differing, np.maximum(by_chance, 1e-9))

    @property
    def kappa(self) -> Floats:
        return 1 - self.differing / self.by_chance

    def beyond(self, explained: Floats, margin: float) -> Bools:
        """Whether they agree far more than the kappa that their skills explain."""
        gap = 1 - explained
        expected = gap * self.by_chance
        # Experts in a misled crowd also seem to share errors, so the smaller the gap, the less copies may differ.
        few = self.differing + margin * np.sqrt(self.differing) < ALLOWED * gap * expected
        return np.asarray(few & (expected - self.differing > BEYOND_LUCK * np.sqrt(expected)))


def linked_pairs(log: WholeLog) -> Ints:
    """(pair, 2): the accounts that agree far more than their skill explains."""
    real = log.of_workers(is_original(log.outline)).map(_without_controls)
    coarse = WholeLog(real.shards.map(coarsened), coarsened(real.outline))
    pairs = _copied(coarse, alike_pairs(coarse, log.order, MIN_SHARED))
    if len(pairs) and coarse.classes != real.classes:
        # Two precise workers can share the coarse classes of their answers, but not the answers.
        return pairs[Overlap.of(real, pairs).kappa >= max(LINKS) - 0.1]
    return pairs


def _without_controls(log: VoteLog) -> VoteLog:
    return log.keep_votes(~log.control[log.task]) if log.control.any() else log


def _copied(log: WholeLog, pairs: Ints) -> Ints:
    """Those of the pairs that are copies."""
    if not len(pairs):
        return pairs
    overlap = Overlap.of(log, pairs)
    tested = (overlap.shared >= MIN_SHARED) & (overlap.kappa >= min(LINKS))
    found = np.zeros(len(pairs), bool)
    while tested.any():
        explained = _explained(log, pairs, tested, overlap.kappa)
        copied = tested & overlap.beyond(explained, MARGIN)
        if not copied.any():
            break
        # A ring bears false witness against honest workers, so the clearest go first and the rest are tried again.
        found |= copied & (explained <= 2 * explained[copied].min() + 0.005)
        # Less is needed to join a ring than to prove one.
        found |= tested & _people_in(log, pairs[found])[pairs].any(axis=1) & overlap.beyond(explained, 0)
        gone = _people_in(log, pairs[found])
        tested &= ~gone[pairs].any(axis=1)
        log = log.of_workers(~gone)
    return pairs[found]


def _people_in(log: WholeLog, pairs: Ints) -> Bools:
    return np.isin(np.arange(len(log.workers)), pairs) & ~log.judge


def _explained(log: WholeLog, pairs: Ints, tested: Bools, kappa: Floats) -> Floats:
    """(pair,): the most kappa that the two workers' skills explain."""
    kappas = Kappas.of(log)
    overall = log.total(partial(kappas.with_peers, np.ones(len(log.workers), bool)))
    explained = np.ones(len(pairs))
    for linked in (tested & (kappa >= link) for link in LINKS):
        bounds = _skill_bounds(log, kappas, overall, pairs[linked])
        explained[linked] = np.minimum(explained[linked], bounds[pairs[linked]].prod(axis=1))
    identical = tested & (kappa == 1)
    if len(log.gold_tasks.tasks) and identical.any():
        explained[identical] = np.minimum(explained[identical], _by_gold(log.gold_tasks, pairs[identical]))
    return explained


def _overlaps_in(pairs: Ints, log: VoteLog) -> tuple[Floats, Floats]:
    theirs = np.flatnonzero(np.isin(np.arange(len(log.workers)), pairs)[log.worker])
    theirs = theirs[np.argsort(log.worker[theirs], kind="stable")]
    known = np.flatnonzero(log.has_gold)
    starts = np.cumsum(np.r_[0, np.bincount(log.worker[theirs], minlength=len(log.workers)), len(known)])
    task = np.append(log.task[theirs], known).astype(np.int32)
    label = np.append(log.label[theirs], log.gold[known]).astype(np.int32)
    return _overlaps(pairs, starts, task, label, len(log.classes))


@kernel
def _overlaps(pairs: Ints, starts: Ints, task: Ints, label: Ints, classes: int) -> tuple[Floats, Floats]:
    """On the tasks that each pair shares: how often they differ, and each one's labels, (pair, 2, label)."""
    differing = np.zeros(len(pairs))
    given = np.zeros((len(pairs), 2, classes))
    for row in range(len(pairs)):
        ours = starts[pairs[row, 0]]
        theirs = starts[pairs[row, 1]]
        while ours < starts[pairs[row, 0] + 1] and theirs < starts[pairs[row, 1] + 1]:
            gap = task[ours] - task[theirs]
            if gap == 0:
                differing[row] += label[ours] != label[theirs]
                given[row, 0, label[ours]] += 1
                given[row, 1, label[theirs]] += 1
            ours += gap <= 0
            theirs += gap >= 0
    return differing, given


def components(pairs: Ints, workers: int) -> Ints:
    """(worker,): her connected group, numbered from 0."""
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (workers, workers))
    return np.asarray(connected_components(links, directed=False)[1])


def _groups(log: WholeLog, links: Ints) -> Ints:
    """(worker,): her linked group if the rest of the crowd can judge it, or else -1."""
    component = components(links, len(log.workers))
    votes = log.census.worker_votes * ~log.judge
    # Most of the crowd, by accounts and votes, is not condemned by the rest, who could as well be the ring.
    size = np.bincount(component, normalised((votes > 0) + 1e-9) + normalised(votes + 1e-9))
    return np.where((size <= 1)[component] & np.isin(component, component[links[:, 0]]), component, -1)


def _is_inside(group: Ints, judge: Bools, number: Ints | int, worker: Ints) -> Bools:
    """Judges share their errors, so none can bear witness against another."""
    return np.asarray((group[worker] == number) | (judge[worker] & np.isin(number, group[judge])))


def _on_their_tasks(kappas: Kappas, group: Ints, log: VoteLog) -> list[pd.DataFrame]:
    """For each group and each worker on its tasks, her `Agreement` there with everyone, and that with outsiders."""
    theirs = np.flatnonzero((group >= 0)[log.worker])
    keys = [np.zeros((0, 2), int)]
    sums = [np.zeros((0, 2 * len(Agreement._fields)))]
    for number, tasks in pd.Series(log.task[theirs]).groupby(group[log.worker[theirs]]):
        workers, votes = kappas.on_tasks(log, tasks.unique())
        outsiders = ~_is_inside(group, log.judge, number, workers)
        keys.append(np.c_[np.full(len(workers), number), workers])
        sums.append(np.c_[*votes(np.ones(len(workers), bool)), *votes(outsiders)])
    return [pd.DataFrame(np.concatenate(sums), pd.MultiIndex.from_arrays(np.concatenate(keys).T))]


def _skill_bounds(log: WholeLog, kappas: Kappas, overall: Agreement, links: Ints) -> Floats:
    """(worker,): the most skill that a linked worker's agreement with outsiders allows; 1 unless she clearly errs."""
    bounds = np.ones(len(log.workers))
    group = _groups(log, links)
    if group.max() < 0:
        return bounds
    sums = pd.concat(log.total(partial(_on_their_tasks, kappas, group))).groupby(level=[0, 1]).sum()
    number, worker = (sums.index.get_level_values(level).to_numpy() for level in (0, 1))
    here, outside = map(Agreement._make, np.split(sums.to_numpy().T, 2))
    inside = _is_inside(group, log.judge, number, worker)
    found = _bounds(number, worker, ~inside, overall, here, outside)
    np.minimum.at(bounds, worker[inside], found[inside])
    return bounds


def _bounds(
    group: Ints, worker: Ints, outsider: Bools, overall: Agreement, here: Agreement, outside: Agreement
) -> Floats:
    """Each array but those of `overall` has an entry for each group and each worker on its tasks."""

    def of_group(values: Floats) -> Floats:
        return np.bincount(group, values)[group]

    # How outsiders agree among themselves, anywhere: those whom the group met, and the whole crowd.
    among = (overall.y[worker] - here.y + outside.y) * outsider
    pairs = (overall.pairs[worker] - here.pairs + outside.pairs) * outsider
    met = here.tasks * outsider / (of_group(here.tasks * outsider) + 1e-12)
    witnesses = of_group(met * among / np.maximum(pairs, 1))
    doubt = np.sqrt(of_group(met**2 * 2 / np.maximum(pairs, 1)))
    heard = witnesses > BEYOND_LUCK * doubt
    witnesses = np.where(heard, witnesses, 1)
    crowd = overall.y.sum() + of_group(among - overall.y[worker])
    crowd /= np.maximum(overall.pairs.sum() + of_group(pairs - overall.pairs[worker]), 1)
    slope, error = (np.sqrt(crowd.clip(0)) / witnesses * each for each in outside.slope())
    error = np.hypot(error, doubt / witnesses / 2)
    skill = (slope + MARGIN * error) * np.sqrt(outside.x / (outside.pairs + 1e-9))
    return np.where(heard & (slope + BEYOND_LUCK * error < 1), skill.clip(0), 1)


def _by_gold(log: VoteLog, pairs: Ints) -> Floats:
    """(pair,): the most kappa that their record on gold explains.

    It is only for pairs that never differ, since honest workers share the crowd's errors too.
    """
    gold = Overlap.of(WholeLog.of(log), np.c_[pairs.ravel(), np.full(pairs.size, len(log.workers))])
    highest = (gold.kappa + MARGIN * np.sqrt(gold.differing + 1) / gold.by_chance).clip(0, 1)
    return np.asarray(np.where(gold.shared >= MIN_SHARED, highest, 1).reshape(-1, 2).prod(axis=1))

"""Accounts that agree far more than their skill explains.

Two workers who answer on their own, with skills a and b, have a kappa of about a * b. Their skills show in how
they agree with outsiders and with gold. So good workers who are both right are not copies, and nothing rests on
labels that the copies themselves may have swayed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bayescrowd.answers import coarsened
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.kernels import kernel
from bayescrowd.numerics.probability import normalised
from bayescrowd.workers.kappa import Kappas

MIN_SHARED = 30
# Accounts are tested in groups that are linked by each of these kappas, against everyone outside the group.
LINKS = 0.6, 0.75, 0.9
# Copies differ at most this share as often as their skill explains. Hard tasks alone do not get that low.
ALLOWED = 0.4
# The standard errors by which skill is taken high and agreement low, and by which a finding must be beyond luck.
MARGIN, BEYOND_LUCK = 1.5, 2.5
# A misled crowd is taken to hide no more of a worker's skill than this factor.
HIDDEN = 2.0
HASHES = 32
# A sorting key is a byte of each of eight hashes, the most significant last.
_FURTHER = np.arange(8)[::-1]


@dataclass(frozen=True, eq=False)
class Overlap:
    """For each pair: the tasks that they share, those with different answers, and how many chance would make so."""

    shared: Floats
    differing: Floats
    by_chance: Floats

    @classmethod
    def of(cls, log: VoteLog, pairs: Ints) -> Self:
        """The code after the last worker's stands for gold."""
        log = log.keep_votes(np.isin(np.arange(len(log.workers)), pairs)[log.worker])
        order, known = np.argsort(log.worker, kind="stable"), np.flatnonzero(log.has_gold)
        starts = np.cumsum(np.r_[0, log.worker_votes, len(known)])
        task = np.append(log.task[order], known).astype(np.int32)
        label = np.append(log.label[order], log.gold[known]).astype(np.int32)
        shared, differing, by_chance = _overlaps(
            pairs.astype(np.int64), starts, task, label, len(log.classes)
        ).T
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


def originals(log: VoteLog) -> Ints:
    """(worker,): the first account of her ring, or the judge that she repeats, or else her own code."""
    first = log.source == np.arange(len(log.workers))
    real = (
        log
        if first.all() and not log.control.any()
        else log.keep_votes(~log.control[log.task] & first[log.worker])
    )
    coarse = coarsened(real)
    pairs = _copied(coarse, _candidates(coarse))
    if coarse is not real:
        # Two precise workers can share the coarse classes of their answers, but not the answers.
        pairs = pairs[Overlap.of(real, pairs).kappa >= max(LINKS) - 0.1]
    ring = _components(pairs, len(log.workers))
    # A judge heads its ring, as the one that the others repeat.
    order = np.lexsort((np.arange(len(ring)), ~log.judge, ring))
    head = order[np.flatnonzero(np.diff(ring[order], prepend=-1))][ring]
    return np.where(log.judge, np.arange(len(ring)), head)


def with_copies(log: VoteLog, original: Ints) -> VoteLog:
    """The log in which each copy is a further sample of her original, and so a judge if that is one."""
    if (original == np.arange(len(original))).all():
        return log
    return replace(log, source=log.source[original], judge=log.judge[original], family=log.family[original])


def one_vote_a_ring(log: VoteLog) -> tuple[VoteLog, Ints]:
    """The log with each ring of people as one worker, and for each vote the place there of its ring's vote."""
    voter = np.where(log.judge, np.arange(len(log.judge)), log.source).astype(np.int32)
    if (voter == np.arange(len(voter))).all():
        return log, np.arange(len(log.task))
    keys = log.task.astype(np.int64) * len(voter) + voter[log.worker]
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    task, worker, label = log.task[first], voter[log.worker[first]], log.label[first]
    return replace(log, task=task, worker=worker, label=label, details=log.details.iloc[:0, :0]), place


def _copied(log: VoteLog, pairs: Ints) -> Ints:
    """Those of the pairs that are copies."""
    overlap = Overlap.of(log, pairs)
    kappa = overlap.kappa
    tested, found = (overlap.shared >= MIN_SHARED) & (kappa >= min(LINKS)), np.zeros(len(pairs), bool)
    while tested.any():
        explained = np.ones(len(pairs))
        for linked in (tested & (kappa >= link) for link in LINKS):
            explained[linked] = np.minimum(explained, _skill_bounds(log, pairs[linked])[pairs].prod(axis=1))[
                linked
            ]
        if log.has_gold.any():
            explained[tested] = _with_gold(log, pairs[tested], explained[tested], kappa[tested] == 1)
        copied = tested & overlap.beyond(explained, MARGIN)
        if not copied.any():
            break
        # A ring bears false witness against honest workers, so the clearest go first and the rest are tried again.
        found |= copied & (explained <= 2 * explained[copied].min() + 0.005)
        gone = np.isin(np.arange(len(log.workers)), pairs[found]) & ~log.judge
        # Less is needed to join a ring than to prove one.
        found |= tested & gone[pairs].any(axis=1) & overlap.beyond(explained, 0)
        gone = np.isin(np.arange(len(log.workers)), pairs[found]) & ~log.judge
        tested &= ~gone[pairs].any(axis=1)
        log = log.keep_votes(~gone[log.worker])
    return pairs[found]


def _candidates(log: VoteLog) -> Ints:
    """(pair, 2): people whose sets of answers have like min-hashes, and each busy person with each judge."""
    busy = log.worker_votes >= MIN_SHARED
    people, judges = np.flatnonzero(busy & ~log.judge), np.flatnonzero(busy & log.judge)
    hashes = _min_hashes(log.task, log.worker, log.label, len(busy))[people]
    found = [np.stack(np.meshgrid(people, judges), axis=-1).reshape(-1, 2)]
    digests = (hashes % 251).astype(np.uint8)
    for first in range(HASHES):
        # Sorting by further hashes brings near copies together, also where many people did the same tasks.
        own = hashes[:, first]
        order = np.argsort(
            np.ascontiguousarray(digests[:, (first + _FURTHER) % HASHES]).view(np.uint64)[:, 0]
        )
        before, after = order[:-1], order[1:]
        alike = np.flatnonzero((own[before] == own[after]) & (own[after] < np.iinfo(np.uint32).max))
        alike = alike[(hashes[before[alike]] == hashes[after[alike]]).sum(axis=1) > 2]
        found.append(np.sort(np.c_[people[before[alike]], people[after[alike]]], axis=1))
    return np.unique(np.concatenate(found), axis=0)


@kernel
def _min_hashes(task: Ints, worker: Ints, label: Ints, workers: int) -> Ints:
    """(worker, bin): the least hash of her answers in each bin."""
    least = np.full((workers, HASHES), np.iinfo(np.uint32).max, np.uint32)
    for v in range(len(task)):
        mixed = (np.uint64(task[v]) * np.uint64(65537) + np.uint64(label[v])) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        place = (mixed >> np.uint64(16)) % np.uint64(HASHES)
        least[worker[v], place] = min(least[worker[v], place], np.uint32(mixed >> np.uint64(32)))
    return least


@kernel
def _overlaps(pairs: Ints, starts: Ints, task: Ints, label: Ints, classes: int) -> Floats:
    found, given = np.zeros((len(pairs), 3)), np.empty((2, classes))
    for row in range(len(pairs)):
        given[:] = 0
        ours, theirs = starts[pairs[row, 0]], starts[pairs[row, 1]]
        while ours < starts[pairs[row, 0] + 1] and theirs < starts[pairs[row, 1] + 1]:
            gap = task[ours] - task[theirs]
            if gap == 0:
                found[row, 0] += 1
                found[row, 1] += label[ours] != label[theirs]
                given[0, label[ours]] += 1
                given[1, label[theirs]] += 1
            ours += gap <= 0
            theirs += gap >= 0
        found[row, 2] = found[row, 0] - (given[0] * given[1]).sum() / max(found[row, 0], 1)
    return found


def _components(pairs: Ints, workers: int) -> Ints:
    """(worker,): her connected group, numbered from 0."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (workers, workers))
    return np.asarray(connected_components(links, directed=False)[1])


def _groups(log: VoteLog, links: Ints) -> Iterator[Bools]:
    component, votes = _components(links, len(log.workers)), log.worker_votes * ~log.judge
    for number in np.unique(component[links[:, 0]]):
        group = component == number
        # Most of the crowd, by accounts and votes, is not condemned by the rest, who could as well be the ring.
        if group @ normalised((votes > 0) + 1e-9) + group @ normalised(votes + 1e-9) <= 1:
            # Judges share their errors, so none can bear witness against another.
            yield group | log.judge if log.judge[group].any() else group


def _skill_bounds(log: VoteLog, links: Ints) -> Floats:
    """(worker,): the most skill that a linked worker's agreement with outsiders allows; 1 unless she clearly errs."""
    bounds, everyone = np.ones(len(log.workers)), np.ones(len(log.workers), bool)
    if not len(links):
        return bounds
    kappas = Kappas.of(log)
    overall = kappas.with_peers(np.arange(len(log.tasks)), everyone)
    for group in _groups(log, links):
        theirs = np.unique(log.task[group[log.worker]])
        here, outside = kappas.with_peers(theirs, everyone), kappas.with_peers(theirs, ~group)
        # How outsiders agree among themselves, anywhere: those whom the group met, and the whole crowd.
        among = (overall.y - here.y + outside.y) * ~group
        counts = np.maximum((overall.pairs - here.pairs + outside.pairs) * ~group, 1)
        met = normalised(here.tasks * ~group + 1e-12)
        witnesses, doubt = met @ (among / counts), np.sqrt(met**2 @ (2 / counts))
        if witnesses > BEYOND_LUCK * doubt:
            scale = np.sqrt(max(among.sum() / counts.sum(), 0)) / witnesses
            slope, error = (scale * each for each in outside.slope())
            error = np.hypot(error, doubt / witnesses / 2)
            skill = (slope + MARGIN * error) * np.sqrt(outside.x / (outside.pairs + 1e-9))
            errs = group & (slope + BEYOND_LUCK * error < 1)
            bounds[errs] = np.minimum(bounds, skill.clip(0))[errs]
    return bounds


def _with_gold(log: VoteLog, pairs: Ints, explained: Floats, identical: Bools) -> Floats:
    """Gold clears experts whom a misled crowd wrongs.

    It counts against a pair only if they never differ, since honest workers share the crowd's errors too.
    """
    gold = Overlap.of(log, np.c_[pairs.ravel(), np.full(pairs.size, len(log.workers))])
    highest = gold.kappa + MARGIN * np.sqrt(gold.differing + 1) / gold.by_chance
    shown, most = (skill.clip(0, 1).reshape(-1, 2).prod(axis=1) for skill in (gold.kappa, highest))
    judged = explained.clip(np.minimum(shown, HIDDEN**2 * explained), np.where(identical, most, 1))
    return np.where((gold.shared.reshape(-1, 2) >= MIN_SHARED).all(axis=1), judged, explained)

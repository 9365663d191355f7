"""The pairs of accounts that are worth testing as copies, found without a pass over all pairs."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Ints
from bayescrowd.numerics.kernels import kernel

HASHES = 32
_EMPTY = np.iinfo(np.uint32).max
# A sorting key is a byte of each of eight hashes, the most significant last.
_FURTHER = np.arange(8)[::-1]


@dataclass(frozen=True, eq=False)
class _MinHashes:
    least: Ints
    """(worker, bin): the least hash of her answers in each bin."""

    def __add__(self, other: "_MinHashes") -> "_MinHashes":
        return _MinHashes(np.minimum(self.least, other.least))


def alike_pairs(log: WholeLog, order: Ints, min_votes: int) -> Ints:
    """(pair, 2): busy people whose sets of answers have like min-hashes, and each busy person with each judge."""
    busy = order[log.census.worker_votes[order] >= min_votes]
    people = busy[~log.judge[busy]]
    hashes = log.total(_min_hashes).least[people]
    found = [np.stack(np.meshgrid(people, busy[log.judge[busy]]), axis=-1).reshape(-1, 2)]
    digests = (hashes % 251).astype(np.uint8)
    for first in range(HASHES):
        # Sorting by further hashes brings near copies together, also where many people did the same tasks.
        keys = np.ascontiguousarray(digests[:, (first + _FURTHER) % HASHES]).view(np.uint64)[:, 0]
        line = np.argsort(keys, kind="stable")
        neighbours = np.c_[line[:-1], line[1:]]
        own = hashes[neighbours, first]
        neighbours = neighbours[(own[:, 0] == own[:, 1]) & (own[:, 0] < _EMPTY)]
        alike = (hashes[neighbours[:, 0]] == hashes[neighbours[:, 1]]).sum(axis=1) > 2
        found.append(np.sort(people[neighbours[alike]], axis=1))
    return np.unique(np.concatenate(found), axis=0)


def _min_hashes(log: VoteLog) -> _MinHashes:
    return _MinHashes(_least(*log.codes, log.task_keys, len(log.workers)))


@kernel
def _least(starts: Ints, worker: Ints, label: Ints, keys: Ints, workers: int) -> Ints:
    least = np.full((workers, HASHES), _EMPTY, np.uint32)
    for task in range(len(keys)):
        for vote in range(starts[task], starts[task + 1]):
            mixed = (keys[task] + np.uint64(label[vote])) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
            place = (mixed >> np.uint64(16)) % np.uint64(HASHES)
            least[worker[vote], place] = min(least[worker[vote], place], np.uint32(mixed >> np.uint64(32)))
    return least

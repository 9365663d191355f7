"""The views that a newcomer of each quality gets among given rivals.

The simulations take `rivals[sample, quality]`, the number of rivals of each quality, and give `views[sample, quality]`.
"""

import math

import numpy as np

from bayescrowd.community.bandits.rules import LOT, UNBEATEN, UNSEEN
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import inlined, kernel

UCB, ONE_FAIL, THOMPSON = range(3)
_MAX_REPEATS = 200


@inlined
def _score(mechanism: int, views: int, upvotes: int, width: float) -> float:
    if views == 0:
        return UNSEEN
    if mechanism == UCB:
        return upvotes / views + math.sqrt(width / views)
    return UNBEATEN if upvotes == views else (upvotes + 1) / (views + 2)


@inlined
def _line_up(counts: Ints, qualities: Floats, spare: int) -> Floats:
    arms = np.empty(counts.sum() + spare)
    filled = 0
    for place in range(len(counts)):
        for _ in range(counts[place]):
            arms[filled] = qualities[place]
            filled += 1
    return arms


@kernel
def against_levels(
    mechanism: int, rivals: Ints, qualities: Floats, viewers: int, rng: np.random.Generator
) -> Floats:
    """For one slot, and scores that depend on a contribution's own votes alone.

    A newcomer then only delays her rivals, and changes nothing in their order. So they are played once, and
    any number of newcomers are tried against that record, each at the cost of her own views.
    """
    result = np.empty(rivals.shape)
    width = 2 * math.log(viewers)
    levels = np.empty(viewers)
    for sample in range(len(rivals)):
        _play_rivals(mechanism, _line_up(rivals[sample], qualities, 0), width, levels, rng)
        for place in range(len(qualities)):
            # A first try sets how many repeats are cheap. Counting it too would bias the mean.
            first = _newcomer(mechanism, qualities[place], width, levels, rng)
            repeats = min(1 + viewers // (2 * first + 2), _MAX_REPEATS)
            total = 0
            for _ in range(repeats):
                total += _newcomer(mechanism, qualities[place], width, levels, rng)
            result[sample, place] = total / repeats
    return result


@kernel
def _play_rivals(
    mechanism: int, arms: Floats, width: float, levels: Floats, rng: np.random.Generator
) -> None:
    """Fill `levels` with the lowest score that has won a view so far, at each view."""
    count = len(arms)
    level = math.inf
    heap = np.arange(count)
    scores = np.empty(count)
    views = np.zeros(count, np.int64)
    upvotes = np.zeros(count, np.int64)
    # The lots of the unseen are drawn in falling order, which makes a heap once the arms are shuffled.
    lot = 1.0
    for place in range(count):
        other = place + int(rng.random() * (count - place))
        arms[place], arms[other] = arms[other], arms[place]
        lot *= rng.random() ** (1 / (count - place))
        scores[place] = UNSEEN + LOT * lot
    for step in range(len(levels)):
        if count == 0:
            levels[step] = -1
            continue
        arm = heap[0]
        levels[step] = level = min(level, scores[0])
        views[arm] += 1
        upvotes[arm] += rng.random() < arms[arm]
        score = _score(mechanism, views[arm], upvotes[arm], width) + LOT * rng.random()
        place = 0
        child = 1
        while child < count:
            child += child + 1 < count and scores[child + 1] > scores[child]
            if scores[child] <= score:
                break
            heap[place] = heap[child]
            scores[place] = scores[child]
            place = child
            child = 2 * child + 1
        heap[place] = arm
        scores[place] = score


@kernel
def _newcomer(mechanism: int, quality: float, width: float, levels: Floats, rng: np.random.Generator) -> int:
    """She gets one more view if her rivals sink below her score within the views that she leaves them."""
    viewers = len(levels)
    upvotes = 0
    lowest = math.inf
    for views in range(viewers):
        lowest = min(lowest, _score(mechanism, views, upvotes, width) + LOT * rng.random())
        if lowest < levels[viewers - views - 1]:
            return views
        upvotes += rng.random() < quality
    return viewers


@kernel
def step_by_step(
    mechanism: int, rivals: Ints, qualities: Floats, viewers: int, slots: int, rng: np.random.Generator
) -> Floats:
    """For any rule: the whole site is played once for each quality of the newcomer."""
    result = np.empty(rivals.shape)
    for sample in range(len(rivals)):
        arms = _line_up(rivals[sample], qualities, 1)
        for place in range(len(qualities)):
            arms[-1] = qualities[place]
            views = _play_site(mechanism, arms, viewers, slots, rng)
            # Rivals of her own quality are in just her position, so their views count as well.
            total = 0
            for arm in range(len(arms)):
                total += views[arm] * (arms[arm] == arms[-1])
            result[sample, place] = total / (rivals[sample, place] + 1)
    return result


@kernel
def _play_site(mechanism: int, arms: Floats, viewers: int, slots: int, rng: np.random.Generator) -> Ints:
    count = len(arms)
    width = 2 * math.log(viewers)
    views = np.zeros(count, np.int64)
    upvotes = np.zeros(count, np.int64)
    scores = np.empty(count)
    last_seen = np.full(count, -1)
    for arm in range(count):
        scores[arm] = UNSEEN + LOT * rng.random()
    for viewer in range(viewers):
        if mechanism == THOMPSON:
            for arm in range(count):
                scores[arm] = rng.beta(upvotes[arm] + 1.0, views[arm] - upvotes[arm] + 1.0)
        for _ in range(min(slots, count)):
            best = 0
            highest = -1.0
            for arm in range(count):
                if scores[arm] > highest and last_seen[arm] < viewer:
                    best = arm
                    highest = scores[arm]
            last_seen[best] = viewer
            views[best] += 1
            upvotes[best] += rng.random() < arms[best]
            scores[best] = _score(mechanism, views[best], upvotes[best], width) + LOT * rng.random()
    return views

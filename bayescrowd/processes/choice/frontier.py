"""Where more votes stop helping, and which candidate is best for each cost of an error."""

import numpy as np

from bayescrowd.numerics.arrays import Bools, Floats

# A candidate gets no range of its own unless it lowers the loss by this share somewhere.
WORTH_A_RANGE = 0.02
ERROR_COSTS = np.concatenate([[0], np.geomspace(1, 10_000, 200)])
# Where errors are both rare and dear, a vote that removes this share of them still helps.
NOTICEABLE = 0.05


def worth_buying(
    cost: Floats, errors: Floats, price: Floats, least: float, error_cost: float | None
) -> Bools:
    """The candidates that cost no more than the last one whose extra answers help.

    An answer, at the candidate's `price`, helps if it lowers the errors by `least`.
    """
    last, *dearer = np.lexsort((errors, cost))
    for each in dearer:
        break_even = price[each] / error_cost if error_cost else np.inf
        needed = min(least, max(break_even, NOTICEABLE * errors[last]))
        if errors[last] - errors[each] > needed * (cost[each] - cost[last]) / price[each]:
            last = each
    return np.asarray(cost <= cost[last])


def frontier(votes: Floats, accuracy: Floats, exact_at: float | None = None) -> dict[int, float]:
    """A few candidates, and the cost in votes from which each takes over. The very best at `exact_at` is one."""
    # Losses are compared as ratios, and a free judge has none where an error is free too.
    losses = np.maximum(votes[:, None] + (1 - accuracy[:, None]) * ERROR_COSTS, 1e-9)
    needed = [] if exact_at is None else [int((votes + exact_at * (1 - accuracy)).argmin())]
    kept = sorted({*_envelope(votes, accuracy), *needed})
    while len(kept) > 1:
        rests = [[other for other in kept if other != dropped] for dropped in kept if dropped not in needed]
        regrets = [(losses[rest].min(axis=0) / losses.min(axis=0)).max() - 1 for rest in rests]
        if min(regrets) > WORTH_A_RANGE:
            break
        kept = rests[int(np.argmin(regrets))]
    return {kept[place]: start for place, start in _envelope(votes[kept], accuracy[kept]).items()}


def _envelope(votes: Floats, accuracy: Floats) -> dict[int, float]:
    """The candidates with the lowest loss as the cost of an error rises from 0, and where each takes over."""
    current = int(np.lexsort((-accuracy, votes))[0])
    starts = {current: 0.0}
    while len(better := np.flatnonzero(accuracy > accuracy[current] + 1e-9)):
        even = (votes[better] - votes[current]) / (accuracy[better] - accuracy[current])
        current = int(better[np.lexsort((-accuracy[better], even))[0]])
        starts[current] = float(even.min())
    return starts

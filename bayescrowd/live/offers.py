"""Whether a task comes with a bonus on offer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bayescrowd.logs.batches.history import Worker
from bayescrowd.numerics.arrays import Floats

# In the pilot, each task has this chance of an offer.
PILOT_CHANCE = 0.4
# The pilot is the first workers, and up to twice as many while the chance that a schedule pays is over `DOUBT` from
# both 0 and 1. After that it keeps a small share of the workers.
PILOT_WORKERS = 30
DOUBT = 0.2
KEPT_RANDOM = 0.05


@dataclass(frozen=True, eq=False)
class Schedule:
    """Offers by the belief about a worker's state."""

    initial: Floats
    transition: Floats
    """(offer, state, state)."""
    values: Floats
    """(tasks left, offer, state): what the rest of her session is expected to bring."""
    beliefs: Mapping[str, tuple[int, Floats]] = field(default_factory=dict)
    """By worker: how many of her tasks have been graded, and the belief after them."""

    def offers(self, worker: Worker) -> bool:
        """Tasks whose grades are not in yet move the belief by their offers alone."""
        tasks = [lease.given for lease in worker.leases if not lease.skipped]
        graded, belief = self.beliefs.get(worker.name, (0, self.initial))
        for given in tasks[graded:]:
            belief = belief @ self.transition[int(given.offer)]
        without, with_offer = self.values[max(len(self.values) - 1 - len(tasks), 1)] @ belief
        return bool(with_offer > without)


@dataclass(frozen=True, eq=False)
class Offers:
    schedule: Schedule | None = None
    """None until one is likely to pay."""
    chance_of_gain: float | None = None
    """That it beats offering nothing. None before the pilot has been fitted."""

    def chance(self, worker: Worker, earlier_workers: int, luck: float) -> float:
        """The probability of an offer on her next task. A worker is in the pilot throughout, or not at all."""
        if worker.leases:
            piloting = worker.leases[0].given.chance == PILOT_CHANCE
        else:
            undecided = self.chance_of_gain is None or DOUBT < self.chance_of_gain < 1 - DOUBT
            piloting = earlier_workers < PILOT_WORKERS * (1 + undecided) or luck < KEPT_RANDOM
        return PILOT_CHANCE if piloting else float(bool(self.schedule and self.schedule.offers(worker)))

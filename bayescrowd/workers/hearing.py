"""A log's voices, ready for many passes, and whether they agree at all."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.shards import Shards
from bayescrowd.workers.comparing import Habits, Peers, Sums, compared, habits_in
from bayescrowd.workers.voices import Reading, Voices

# In standard errors. One log of pure guesses in forty gets past the first. The second is for weights that were learned
# from the same answers, and hardly any such log gets past it.
AGREEMENT = 1.96
WEIGHED_AGREEMENT = 5.0
# Everyone's skill, before anything is known of it.
FIRST_SKILL = 0.5


@dataclass(frozen=True, eq=False)
class Hearing:
    log: WholeLog
    reading: Reading
    voices: Shards[Voices]
    habits: Habits

    @classmethod
    def of(cls, log: WholeLog) -> Self:
        reading = Reading.of(log)
        voices = log.shards.map(reading.read).kept().split(Voices.pieces)
        return cls(log, reading, voices, voices.total(partial(habits_in, reading.voices)))

    def sums(self, peers: Peers) -> Sums:
        return self.voices.total(partial(_sums, peers, self.habits))

    @cached_property
    def as_equals(self) -> Sums:
        """With every voice taken as equally good."""
        habits = self.habits
        none = 0 * habits.answers
        return self.sums(Peers(none + FIRST_SKILL, habits.others, none, none))

    def agree(self, varied: Bools, peers: Peers, sums: Sums) -> bool:
        """Whether the voices whose answers vary all do, or else those that seem to try, whom guessers may drown."""
        as_equals = _agreement(varied * 1.0, self.as_equals)
        return as_equals > AGREEMENT or _agreement(varied * peers.weight, sums) > WEIGHED_AGREEMENT


def _agreement(weight: Floats, sums: Sums) -> float:
    # Each pair of answers is counted from both sides.
    return float(weight @ sums.own.y / np.sqrt(2 * weight**2 @ sums.own.yy + 1e-12))


def _sums(peers: Peers, habits: Habits, voices: Voices) -> Sums:
    return compared(peers, habits, habits, voices.voice, voices, voices)

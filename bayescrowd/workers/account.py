"""The one account of each worker, for every kind of answer. Flags, the roster and the default reward follow from it.

It needs no labeller, so that the labeller can be learned without those who are not trying.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.workers.comparing import Habits, Peers, Sums, compared, habits_in
from bayescrowd.workers.effort import SKILLS, Belief
from bayescrowd.workers.hearing import Hearing
from bayescrowd.workers.patterns import PATTERN, patterns
from bayescrowd.workers.settling import settled
from bayescrowd.workers.signs import Controls, Favourite, controls_passed, haste
from bayescrowd.workers.voices import Reading, Voices, to_voices

# A verdict takes this probability, and answers of her own that are at least this many times likelier under it.
SURE = 0.95
OWN_EVIDENCE = 10.0
# She is good with a skill above the middle worker's, or above this.
GOOD_SKILL = 0.6

type Strategy = Callable[[VoteLog], Ints]
"""Gives a label for every vote of a shard, and the same each time."""


@dataclass(frozen=True, eq=False)
class Account:
    """Arrays are (worker,). The accounts of a ring have the same entries."""

    hearing: Hearing
    controls: Controls
    favourite: Favourite
    peers: Peers
    belief: Belief
    pattern: Floats
    """The factor that patterns in her answers put on the odds that she is not trying."""
    agree: bool
    """Whether the workers match one another, or gold, more than their habits explain."""

    @classmethod
    def of(cls, votes: VoteLog | WholeLog) -> Self:
        """Copies must be marked in the log as samples of their originals."""
        log = WholeLog.of(votes)
        hearing = Hearing.of(log)
        controls = Controls.of(log)
        favourite = Favourite.of(log)
        pattern = patterns(log) * np.where(favourite.contested, PATTERN, 1)
        peers, belief = settled(hearing, to_voices(haste(log) * pattern * controls.suspicion, 1))
        agree = hearing.agree(to_voices(~favourite.constant, True), peers, belief.evidence.sums)
        return cls(hearing, controls, favourite, peers, belief, pattern, agree)

    def _of_workers(self, values: Floats) -> Floats:
        return values[self.hearing.reading.voice]

    @property
    def middle_skill(self) -> float:
        return self.belief.evidence.crowd.middle

    @cached_property
    def checked(self) -> Ints:
        """Her answers that could be held against another's, or against gold."""
        return self._of_workers(self.belief.evidence.sums.answers).astype(int)

    @cached_property
    def trying(self) -> Floats:
        """The probability that she is."""
        return self._of_workers(self.belief.trying) * (1 - self.controls.failing)

    @cached_property
    def good(self) -> Floats:
        """The probability that she is trying, and good."""
        above = self.belief.if_trying @ (min(self.middle_skill, GOOD_SKILL) <= SKILLS)
        return np.asarray(self.trying * self._of_workers(above))

    @cached_property
    def told(self) -> Bools:
        """Whether her tasks could have shown it, had she guessed."""
        evidence = self.belief.evidence
        expected = self._of_workers(evidence.precision * evidence.middle_slope**2) / 2
        return np.asarray(expected >= np.log(OWN_EVIDENCE))

    @cached_property
    def guesses(self) -> Bools:
        belief = self.belief
        sure = self._of_workers(belief.trying) <= 1 - SURE
        shown = self._of_workers(belief.against) * self.controls.suspicion >= OWN_EVIDENCE
        return np.asarray(sure & shown & self.agree)

    @cached_property
    def fails_controls(self) -> Bools:
        return np.asarray(self.controls.failing >= SURE)

    @cached_property
    def one_answer(self) -> Bools:
        """Where nobody agrees, the others' answers must at least have differed from her one."""
        shortfall = self.guesses if self.agree else self.favourite.contested
        return np.asarray(self.favourite.steady & shortfall)

    @cached_property
    def not_trying(self) -> Bools:
        """Judges may be better than the rest and yet unlike them, so only one answer counts against a judge."""
        return np.asarray(self.one_answer | ((self.guesses | self.fails_controls) & ~self.hearing.log.judge))

    @cached_property
    def misleading(self) -> Bools:
        """Those who are not trying, and whose answers a worker model might take for more than noise."""
        ring = np.bincount(self.hearing.reading.voice)[self.hearing.reading.voice] > 1
        return np.asarray(
            self.not_trying & (self.one_answer | self.fails_controls | (self.pattern > 1) | ring)
        )

    def score(self, shares: Floats | None = None) -> Floats:
        """The chance that she is trying, times her skill if she is. It is 0 for one who is shown not to be.

        With the true `shares` of classes, it falls where her answers vary less than the truth, since she misses some.
        """
        skill = self.belief.skill
        if shares is not None:
            evidence = self.belief.evidence
            missed = (1 - evidence.range_used / self.hearing.reading.sd_of(shares)).clip(0)
            skill = skill * (1 - missed * (1 - evidence.untold))
        return np.asarray(self._of_workers(skill) * self.controls.share * ~self.not_trying)

    def had_she(self, strategy: Strategy) -> "Account":
        """Each worker's account, had she alone followed the strategy. The crowd stays as it was judged."""
        hearing = self.hearing
        both = hearing.log.shards.map(partial(_with_given, hearing.reading, strategy)).kept()
        hers = both.total(partial(_given_habits, hearing.reading.voices))
        sums = both.total(partial(_given_sums, self.peers, hearing.habits, hers))
        _, passed = hearing.log.total(partial(_given_controls, strategy))
        controls = replace(self.controls, passed=passed)
        odds = self.belief.odds * to_voices(controls.suspicion / self.controls.suspicion, 1)
        return replace(self, controls=controls, belief=Belief(replace(self.belief.evidence, sums=sums), odds))


def beyond_chance(log: VoteLog | WholeLog) -> bool:
    return Account.of(log).agree


def _with_given(reading: Reading, strategy: Strategy, log: VoteLog) -> tuple[Voices, Voices]:
    return reading.read(log), reading.read(log, strategy(log))


def _given_habits(voices: int, both: tuple[Voices, Voices]) -> Habits:
    return habits_in(voices, both[1])


def _given_sums(peers: Peers, habits: Habits, hers: Habits, both: tuple[Voices, Voices]) -> Sums:
    return compared(peers, habits, hers, both[0].voice, *both)


def _given_controls(strategy: Strategy, log: VoteLog) -> tuple[Ints, Ints]:
    return controls_passed(replace(log, label=strategy(log)))

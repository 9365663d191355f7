"""Each worker is judged by the others, who are weighed by how they are judged. This repeats that until it settles."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, softmax

from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.workers.comparing import Peers, Sums
from bayescrowd.workers.effort import NOT_TRYING, SPREAD, Belief, Crowd, Evidence
from bayescrowd.workers.hearing import FIRST_SKILL, Hearing
from bayescrowd.workers.signs import say_of
from bayescrowd.workers.voices import GOLD, to_voices

MAX_PASSES = 10
# The middle worker's slope is taken to be her skill, as firmly as this many workers would show.
PRIOR_SAY = 0.2
# A worker with this many answers starts with half the weight of a brief one.
BUSY = 100
# It has settled when the skill behind the average answer moves by less than this.
TOLERANCE = 0.01
# The middle worker is never taken for worse than this, and no peer for better or worse than these.
LEAST_SKILL = 0.15
PEER_SKILL = 0.01, 0.95
# The prior sd of the log odds of the share of workers who are not trying.
NOT_TRYING_SD = 1.2
# Accounts whose numbers of answers lie between the same two of these share a prior.
SIZES = 2, 8, 32
# With fewer answers than this, the mean of her tasks is mostly noise.
BATCH = 10


def settled(hearing: Hearing, suspicion: Floats) -> tuple[Peers, Belief]:
    """`suspicion` is each voice's factor on the odds that she is not trying."""
    people = to_voices(hearing.reading.counted, False)
    trying = 1 / (1 + suspicion * NOT_TRYING / (1 - NOT_TRYING))
    # A few busy accounts that agree with each other must not start as the crowd.
    skill = FIRST_SKILL * trying / (1 + hearing.habits.answers / BUSY)
    evidence = _evidence(hearing, hearing.as_equals, FIRST_SKILL, trying * people)
    for _ in range(MAX_PASSES):
        counted = trying * people
        middle = _middle_skill(evidence, counted)
        peers = _peers(evidence, skill * middle / np.average(skill, weights=_say(evidence, counted)), counted)
        evidence = _evidence(hearing, hearing.sums(peers), middle, counted)
        belief = _believed(evidence, suspicion, people)
        before = skill
        trying, skill = _as_peers(belief)
        if np.average(abs(skill - before), weights=evidence.sums.answers + 1e-9) < TOLERANCE:
            break
    return peers, belief


def _as_peers(belief: Belief) -> tuple[Floats, Floats]:
    """Each voice's chance of trying, and her skill. A brief worker's weight must not rest on the answer it weighs."""
    prior = 1 / (1 + belief.odds)
    own = 1 - 1 / np.maximum(belief.evidence.sums.answers, 1)
    usual = prior * belief.evidence.crowd.middle
    return prior + own * (belief.trying - prior), usual + own * (belief.skill - usual) + 1e-9


def _say(evidence: Evidence, counted: Floats) -> Floats:
    """(voice,): her weight in what is usual. It grows with her evidence, but never beyond one worker's."""
    precision = evidence.precision * (SPREAD * evidence.crowd.slope) ** 2
    return np.asarray(counted * precision / (1 + precision) + 1e-30)


def _evidence(hearing: Hearing, sums: Sums, middle: float, counted: Floats) -> Evidence:
    crowd = Crowd(middle, middle)
    found = Evidence(sums, hearing.reading.dimensions, crowd)
    say = _say(found, counted)
    slope = (say @ (found.own.y / (found.own.x + 1e-12)) + PRIOR_SAY * middle) / (say.sum() + PRIOR_SAY)
    return replace(found, crowd=crowd._replace(slope=max(float(slope), LEAST_SKILL / 2)))


def _middle_skill(evidence: Evidence, counted: Floats) -> float:
    """Its square is the covariance of two such workers' answers: within their tasks, and from batch to batch."""
    sums = evidence.sums
    say = _say(evidence, counted)
    within = evidence.crowd.middle * sums.agreeing / evidence.range_used / (sums.known + 1e-12)
    between = ((sums.others**2).sum(axis=1) - sums.others_spread) / np.maximum(sums.answers, BATCH) ** 2
    square = np.average(within, weights=say) + max(
        np.average(between * (sums.answers >= BATCH), weights=say), 0
    )
    return float(np.sqrt(np.clip(square, LEAST_SKILL**2, 1)))


def _peers(evidence: Evidence, skill: Floats, counted: Floats) -> Peers:
    skill = skill.clip(*PEER_SKILL)
    skill[GOLD] = max(PEER_SKILL)
    return Peers(skill, evidence.sums.others, counted * say_of(evidence.sums.answers), evidence.slope)


def _believed(evidence: Evidence, suspicion: Floats, people: Bools) -> Belief:
    """The share who are not trying is learned, since many brief accounts show together what none does alone."""
    answers = evidence.sums.answers
    against = Belief(evidence, suspicion).against * suspicion
    size = np.digitize(answers, SIZES)
    steps = np.linspace(-4, 6, 21)
    shares = expit(logit(NOT_TRYING) + NOT_TRYING_SD * steps)
    counted = people & (answers > 0)
    logs = [np.bincount(size, counted * np.log1p(share * (against - 1)), len(SIZES) + 1) for share in shares]
    learned = shares @ softmax(np.array(logs) - steps[:, None] ** 2 / 2, axis=0)
    # Accounts with no checked answer are like those with one.
    share = np.where(people, learned[size], NOT_TRYING)
    return Belief(evidence, suspicion * share / (1 - share))

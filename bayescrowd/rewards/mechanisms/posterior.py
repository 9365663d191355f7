"""The default mechanism for classes: the chance that a worker was trying, times her skill if she was.

A score that is linear in her votes is unbiased, but where a class is rare it is mostly luck. A posterior weighs
each vote by what it shows. Paying it outright would hand guessers the prior, so guessing is a hypothesis of its own.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from bayescrowd.answers import Compared
from bayescrowd.answers.classes import likeliest
from bayescrowd.inference import Fit
from bayescrowd.logs import VoteLog
from bayescrowd.logs.voters import ring_shares
from bayescrowd.logs.whole import task_chances, vote_chances
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import chosen, normalised
from bayescrowd.rewards.mechanisms.scoring import (
    NO_PEERS,
    VOTES_DRAWN,
    Scorer,
    Strategy,
    by_votes,
    repeats,
    scored_tasks,
)
from bayescrowd.shards import Shards
from bayescrowd.workers.skill import SKILLS, Answering, Picked, SkillEvidence

MATCHING_STEPS = 8
AGAINST = "the likeliest answers, worked out without yours"


@dataclass(frozen=True)
class Terms:
    """The rewards benchmark scores the choice of these leave-one-log-out."""

    guessing: float = 0.5
    """The prior probability that a worker guesses. Otherwise the density of her skill is in proportion to it."""
    overuse: float = 0.5
    """The power of the discount for giving rare labels more often than they are true. With 1, skill becomes kappa."""
    sharpness: float = 1.5
    """The power to which the peers' probabilities are raised."""

    @property
    def log_prior(self) -> Floats:
        """On each of SKILLS."""
        return np.log(np.append(self.guessing, (1 - self.guessing) * SKILLS[1:] / SKILLS.sum()))


def posterior(fit: Fit, terms: Terms | None = None, compared: Shards[Compared] | None = None) -> Scorer:
    """`compared` is `fit.without_worker()`, if that is at hand."""
    terms = terms or Terms()
    log = fit.whole
    workers = len(log.workers)
    votes = _sharpened(fit, compared or fit.without_worker(), terms.sharpness)
    repeaters = np.flatnonzero(fit.all_votes.judge[:workers] & ~log.judge)
    scored = partial(scored_tasks, log.census)
    on_real = SkillEvidence(votes.map(partial(_on_real_tasks, scored, repeaters, fit.originals[repeaters])))
    on_controls = SkillEvidence(votes.map(partial(_on_controls, scored)))
    checked, matches = on_real.votes.total(_checked_and_matching)

    def expected_skill(answering: Answering) -> Floats:
        logs, lucky = on_real.likelihood(answering)
        logs[repeaters] += logs[workers:].reshape(len(repeaters), len(log.classes), len(SKILLS)).sum(axis=1)
        evidence = logs[:workers]
        if log.census.real_tasks < log.census.tasks:
            evidence = evidence + _capped_by(on_controls.likelihood(answering)[0])
        return _expected_skill(evidence, lucky[:workers], on_real.crowd, terms)

    times = range(repeats(log.census, VOTES_DRAWN, 20))
    perfect = np.mean([expected_skill(partial(_perfect_answers, log.rank, time)) for time in times], axis=0)
    # The accounts of a ring share one reward.
    scale = np.where(checked > 0, by_votes(perfect, checked), np.nan) / ring_shares(fit.all_votes)[:workers]

    def rule(strategy: Strategy) -> Floats:
        return np.asarray(np.minimum(expected_skill(partial(_following, strategy)) / scale, 1))

    return Scorer(rule, checked, AGAINST, NO_PEERS, matches=matches)


def _expected_skill(logs: Floats, lucky: Floats, crowd: Floats, terms: Terms) -> Floats:
    chance = crowd @ crowd
    errors = SKILLS * (1 - chance) + (1 - SKILLS) * (1 - lucky)
    value = SKILLS * np.minimum((1 - chance) / errors, 1) ** terms.overuse
    return np.asarray((softmax(terms.log_prior + logs, axis=1) * value).sum(axis=1))


def _sharpened(fit: Fit, compared: Shards[Compared], power: float) -> Shards[Compared]:
    """The peers' probabilities raised to a power, and scaled so that their mean is the fit's class shares.

    The labeller hedges against errors that the crowd shares. An honest worker shares them too, so the hedge would
    expect answers of her that she has no reason to give, most of all for a rare class.
    """
    some = (
        np.concatenate(compared.map(partial(_some, VOTES_DRAWN / fit.whole.census.votes)).collected())
        ** power
    )
    factors = np.ones(some.shape[1], np.float32)
    for _ in range(MATCHING_STEPS):
        mean = normalised(some * factors).mean(axis=0, dtype=float)
        factors = (factors * fit.class_shares / (mean + 1e-9)).clip(1e-2, 1e2).astype(np.float32)
    return compared.map(partial(_scaled, power, factors)).kept()


def _some(share: float, compared: Compared) -> Floats:
    log, peers = compared
    return peers[(~log.control & (task_chances(log) < share))[log.task]]


def _scaled(power: float, factors: Floats, compared: Compared) -> Compared:
    return Compared(compared.log, normalised(compared.peers**power * factors))


def _on_real_tasks(scored: partial[Bools], repeaters: Ints, judges: Ints, compared: Compared) -> Picked:
    """One who repeats a judge has a habit for each of its answers, so that she is scored on what she adds to it."""
    log = compared.log
    workers = len(log.workers)
    unit = log.worker.copy() if len(repeaters) else log.worker
    for number, (worker, judge) in enumerate(zip(repeaters, judges, strict=True)):
        hers = log.worker == worker
        answer = _answers_of(log, judge)[log.task[hers]]
        unit[hers] = np.where(answer < 0, worker, workers + number * len(log.classes) + answer)
    return Picked(compared, scored(log)[log.task], unit, workers + len(repeaters) * len(log.classes))


def _answers_of(log: VoteLog, worker: int) -> Ints:
    """(task,): -1 where she gave none."""
    answers = np.full(len(log.tasks), -1)
    answers[log.task[log.worker == worker]] = log.label[log.worker == worker]
    return answers


def _on_controls(scored: partial[Bools], compared: Compared) -> Picked:
    log = compared.log
    return Picked(
        compared, (log.control & log.has_gold & ~scored(log))[log.task], log.worker, len(log.workers)
    )


def _checked_and_matching(picked: Picked) -> tuple[Ints, Ints]:
    log, peers = picked.compared
    matching = picked.used & (likeliest(peers, tie=1e-6) == log.label)
    checked, matches = (
        np.bincount(log.worker[each], minlength=len(log.workers)) for each in (picked.used, matching)
    )
    return checked, matches


def _perfect_answers(rank: Ints, time: int, compared: Compared) -> Ints:
    return chosen(compared.peers, vote_chances(compared.log, rank, time))


def _following(strategy: Strategy, compared: Compared) -> Ints:
    return strategy(compared.log)


def _capped_by(logs: Floats) -> Floats:
    """(worker, skill): what her controls say of her skill on real tasks.

    Controls are easier and can be spotted, so her skill on them is the same or anything higher. Failing them
    then tells against her, while passing them cannot outweigh poor real work.
    """
    likelihood = softmax(logs, axis=1)
    higher = np.cumsum(likelihood[:, ::-1], axis=1)[:, ::-1] / np.arange(len(SKILLS), 0, -1)
    return np.asarray(np.log(likelihood + higher + 1e-300))

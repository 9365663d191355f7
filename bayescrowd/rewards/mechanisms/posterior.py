"""The default mechanism: the chance that a worker was trying, times her skill if she was.

A score that is linear in her votes is unbiased, but where a class is rare it is mostly luck. A posterior weighs
each vote by what it shows. Paying it outright would hand guessers the prior, so guessing is a hypothesis of its own.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from bayescrowd import jobs
from bayescrowd.answers import answers_of
from bayescrowd.inference import Fit, Fitted
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import drawn, normalised
from bayescrowd.rewards.mechanisms.scoring import NO_PEERS, VOTES_DRAWN, Scorer, repeats, scored_tasks
from bayescrowd.workers.copies import one_vote_a_ring
from bayescrowd.workers.skill import SKILLS, Held

# The size of a log, and the folds to use up to it. Above the last, one worker hardly sways another's weight.
FOLDS = ((30_000, 10), (1_000_000, 5))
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


def posterior(fit: Fit, terms: Terms | None = None, reference: Floats | None = None) -> Scorer:
    """`reference` is `others_posterior`, if that is at hand."""
    log, terms = fit.log, terms or Terms()
    reference = others_posterior(fit) if reference is None else reference
    reference = unhedged(reference, matching(fit, log, reference, terms.sharpness), terms.sharpness)
    real = scored_tasks(log)[log.task]
    control = (log.control & log.has_gold)[log.task] & ~real
    unit, owner = _units(fit)
    on_real = Held.of(unit[real], len(owner), reference[real])
    on_controls = (
        Held.of(log.worker[control], len(log.workers), reference[control]) if control.any() else None
    )
    checked = np.bincount(log.worker[real], minlength=len(log.workers))

    def raw(label: Ints) -> Floats:
        logs, lucky = on_real.likelihood(label[real])
        np.add.at(logs, owner[len(checked) :], logs[len(checked) :])
        controls = on_controls.likelihood(label[control])[0] if on_controls else None
        return expected_skill(logs[: len(checked)], lucky[: len(checked)], controls, on_real.crowd, terms)

    rng = np.random.default_rng(0)
    perfect = [raw(drawn(reference, rng)) for _ in range(repeats(log, VOTES_DRAWN, 20))]
    scale = np.where(checked > 0, by_votes(np.mean(perfect, axis=0), checked), np.nan) * accounts(fit)
    matches = np.bincount(log.worker[real], (reference.argmax(axis=1) == log.label)[real], len(checked))
    return Scorer(
        lambda label: np.minimum(raw(label) / scale, 1), checked, AGAINST, NO_PEERS, matches=matches
    )


def expected_skill(
    logs: Floats, lucky: Floats, controls: Floats | None, crowd: Floats, terms: Terms
) -> Floats:
    """(worker,), from what `Held.likelihood` gives on her real tasks, and its logs on her controls."""
    chance = crowd @ crowd
    evidence = logs + (0 if controls is None else _capped_by(controls))
    errors = SKILLS * (1 - chance) + (1 - SKILLS) * (1 - lucky)
    value = SKILLS * np.minimum((1 - chance) / errors, 1) ** terms.overuse
    return np.asarray((softmax(terms.log_prior + evidence, axis=1) * value).sum(axis=1))


def unhedged(reference: Floats, factors: Floats, sharpness: float) -> Floats:
    return normalised(reference**sharpness * factors.astype(np.float32))


def matching(fit: Fit, log: VoteLog, reference: Floats, sharpness: float) -> Floats:
    """(class,): the factors that give the reference, once it is made surer, the worker model's class shares.

    The labeller hedges against errors that the crowd shares. An honest worker shares them too, so the hedge would
    expect answers of her that she has no reason to give, most of all for a rare class.
    """
    some = reference[~log.control[log.task]][:: 1 + len(reference) // VOTES_DRAWN] ** sharpness
    shares, factors = (
        fit.posterior["posterior"]["prevalence"].values.mean(axis=(0, 1)),
        np.ones(len(log.classes)),
    )
    for _ in range(MATCHING_STEPS):
        factors = (factors * shares / (normalised(some * factors).mean(axis=0) + 1e-9)).clip(1e-2, 1e2)
    return np.asarray(factors)


def _capped_by(logs: Floats) -> Floats:
    """(worker, skill): what her controls say of her skill on real tasks.

    Controls are easier and can be spotted, so her skill on them is the same or anything higher. Failing them
    then tells against her, while passing them cannot outweigh poor real work.
    """
    likelihood = softmax(logs, axis=1)
    higher = np.cumsum(likelihood[:, ::-1], axis=1)[:, ::-1] / np.arange(len(SKILLS), 0, -1)
    return np.asarray(np.log(likelihood + higher + 1e-300))


def by_votes(values: Floats, votes: Ints) -> Floats:
    """Each worker's value, smoothed over those with about as many votes."""
    size = np.log2(np.maximum(votes, 1))
    band, weight = np.rint(size).astype(int), (votes > 0) + 1e-9
    used = np.unique(band)
    centres, means = (
        np.bincount(band, x * weight)[used] / np.bincount(band, weight)[used] for x in (size, values)
    )
    return np.asarray(np.interp(size, centres, means))


def _units(fit: Fit) -> tuple[Ints, Ints]:
    """Each vote's unit, and each unit's worker. The first units are the workers themselves.

    One who repeats a judge has a habit for each of its answers, so that she is scored on what she adds to it.
    """
    log, workers = fit.log, np.arange(len(fit.log.workers))
    original = fit.originals[: len(workers)]
    unit, owners = log.worker.astype(np.int64), [workers]
    for worker in np.flatnonzero(fit.marked.judge[: len(workers)] & ~log.judge):
        said, hers, its = np.full(len(log.tasks), -1), log.worker == worker, log.worker == original[worker]
        said[log.task[its]] = log.label[its]
        answer = said[log.task[hers]]
        unit[hers] = np.where(answer < 0, worker, sum(map(len, owners)) + answer)
        owners.append(np.full(len(log.classes), worker))
    return unit, np.concatenate(owners)


def accounts(fit: Fitted) -> Floats:
    """(worker,): the accounts of her ring that gave each of her answers, on average. They share one reward."""
    log = fit.log
    place = one_vote_a_ring(fit.marked)[1]
    shares = (1 / np.bincount(place))[place[: len(log.task)]]
    return np.asarray(
        np.maximum(log.worker_votes, 1) / np.maximum(np.bincount(log.worker, shares, len(log.workers)), 1e-9)
    )


def others_posterior(fit: Fit) -> Floats:
    """(vote, class): gold, or else the other votes' belief, by a labeller that never saw the worker or her ring.

    Leaving out only the vote is not enough: a worker's votes shape the weights of those who agree with her.
    """
    voters, place = one_vote_a_ring(fit.marked)
    people = np.flatnonzero((voters.worker_votes > 0) & ~voters.judge)
    size = max(len(voters.task), 3 * len(people) * len(voters.classes) ** 2)
    fold = folds_of(voters, people, size)
    held = [fold[voters.worker] == number for number in range(fold.max() + 1)]
    rest = fold[voters.worker] < 0
    reference = (
        fit.labeller.without_vote(voters)
        if rest.any()
        else np.empty((len(rest), len(voters.classes)), np.float32)
    )
    for votes, found in zip(
        held, jobs.run(partial(_held_out, fit, voters), held, "Scoring votes"), strict=True
    ):
        reference[votes] = found
    log, reference = fit.log, reference[place[: len(fit.log.task)]]
    known = np.flatnonzero(log.has_gold[log.task])
    reference[known] = answers_of(log).settled(
        log, np.zeros((len(log.tasks), reference.shape[1]), np.float32)
    )[log.task[known]]
    return reference


def folds_of(log: VoteLog, people: Ints, size: int) -> Ints:
    """(worker,): these people dealt out from the busiest down, and -1 for all who are in no fold."""
    count = min(next((folds for most, folds in FOLDS if size <= most), 0), len(people))
    fold = np.full(len(log.workers), -1)
    if count > 1:
        fold[people[np.argsort(-log.worker_votes[people], kind="stable")]] = np.arange(len(people)) % count
    return fold


def _held_out(fit: Fit, voters: VoteLog, held: Bools) -> Floats:
    return fit.relearn(voters.keep_votes(~held)).without_vote(voters)[held]

"""The default mechanism for ratings, pairs and several labels: the chance that she was trying, times her skill.

Skill here is the correlation of her answers with what the others say, as a share of a perfect worker's. Both are
taken from their means over her own tasks, so no habit, side or constant number earns anything.
"""

from functools import partial

import numpy as np
from scipy.special import softmax

from bayescrowd import jobs
from bayescrowd.inference.engines.propagation import solve
from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.logs.votelog import PAIRS, RATINGS
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.numerics.probability import drawn
from bayescrowd.rewards.mechanisms.posterior import Terms, accounts, by_votes, folds_of
from bayescrowd.rewards.mechanisms.scoring import VOTES_DRAWN, Scorer, repeats, scored_tasks
from bayescrowd.workers.skill import SKILLS

# Two answers always lie on a line.
MIN_VOTES = 3
_UNSCORED = f"fewer than {MIN_VOTES} could be held against other workers', or they repeat a model's"


def correlation(fit: KindFit) -> Scorer:
    from scipy.sparse import csr_array

    log, answers, reference = fit.log, fit.answers, others_belief(fit)
    real = scored_tasks(log)[log.task] & ~(fit.marked.judge & ~log.judge)[log.worker]
    worker, rng = log.worker[real], np.random.default_rng(0)
    checked = np.bincount(worker, minlength=len(log.workers))
    by_worker = csr_array(
        (np.ones(len(worker)), (worker, np.arange(len(worker)))), (len(checked), len(worker))
    )

    def centred(values: Floats) -> Floats:
        """(scored vote, feature), from every vote's, with pairs the way round that she saw them."""
        seen = (
            np.where(log.swapped[real, None], values[real, ::-1], values[real])
            if log.answers == PAIRS
            else values[real]
        )
        return np.asarray(seen - (by_worker @ seen / np.maximum(checked, 1)[:, None])[worker])

    mean, variance = answers.moments(reference)
    theirs = centred(mean)
    squares, pattern = by_worker @ (theirs**2).sum(axis=1), theirs.T @ theirs
    # What a worker who knew the truth would reach, given how little the others know.
    best = np.sqrt(squares.sum() / (squares.sum() + variance[real].sum() + 1e-12)).clip(0.05, 0.98) * SKILLS

    def raw(given: Floats) -> Floats:
        hers = centred(given)
        own = by_worker @ (hers**2).sum(axis=1)
        found = by_worker @ (hers * theirs).sum(axis=1) / np.sqrt(own * squares + 1e-300)
        # Boxes that do not go together are as many separate answers.
        apart = own * pattern.trace() / (by_worker @ (hers @ pattern * hers).sum(axis=1) + 1e-300)
        count = ((checked - 1) * apart.clip(1, hers.shape[1]))[:, None]
        logs = count / 2 * np.log1p(-(best**2)) - (count - 0.5) * np.log1p(-best * found.clip(-1, 1)[:, None])
        varied = (own > 1e-12 * squares) & (squares > 0)
        return np.asarray(softmax(Terms().log_prior + logs, axis=1) @ SKILLS * varied)

    def truth() -> Floats:
        if log.answers == RATINGS:
            return np.asarray(rng.normal(mean, np.sqrt(variance)))
        return (
            np.eye(3)[drawn(mean, rng)]
            if log.answers == PAIRS
            else (rng.random(mean.shape) < mean).astype(float)
        )

    features, times = answers.tamed, range(repeats(log, VOTES_DRAWN, 20))
    perfect = by_votes(np.mean([raw(truth()) for _ in times], axis=0), checked)
    lucky = by_votes(
        np.mean([raw(features[log.seen(rng.permutation(log.seen(log.label)))]) for _ in times], axis=0),
        checked,
    )
    scale = np.where(checked >= MIN_VOTES, np.maximum(perfect - lucky, 0.2), np.nan)
    shared = accounts(fit)
    return Scorer(
        lambda label: np.minimum((raw(features[label]) - lucky) / scale, 1) / shared,
        checked * (checked >= MIN_VOTES),
        "what the other workers said",
        _UNSCORED,
    )


def others_belief(fit: KindFit) -> Floats:
    """For each vote: gold, or else the other votes' belief, by a fit that never saw the worker or her ring."""
    log = fit.marked
    people = np.flatnonzero((log.source == np.arange(len(log.workers))) & ~log.judge)
    fold = folds_of(log, people, len(log.task))[log.source][log.worker]
    reference, held = fit.without_vote.astype(float), [fold == number for number in range(fold.max() + 1)]
    for votes, found in zip(held, jobs.run(partial(_held_out, fit), held, "Scoring votes"), strict=True):
        reference[votes] = found
    return np.where(log.has_gold[log.task, None], fit.settled[log.task], fit.calibrated(reference))


def _held_out(fit: KindFit, held: Bools) -> Floats:
    return solve(fit.worker_model, fit.marked.keep_votes(~held)).belief[fit.log.task[held]]

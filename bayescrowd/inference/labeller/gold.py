"""Correcting a labeller by gold that it has not seen: the mode of the `GoldModel`'s posterior."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from bayescrowd import jobs
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.models.gold import SCALES, Design, Effects, GoldModel, Traits, evidence, gradient, log_odds
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.numerics.probability import normalised

FOLDS = 5
# However sure the votes are, gold can overrule them.
MIN_PROBABILITY = 1e-4
# A worker's traits start with this many votes' worth of the crowd's.
PRIOR_VOTES = 5.0
# The variance of the weight of a worker whom no peer has checked is this many times the usual.
UNCHECKED = 16.0


@dataclass(frozen=True, eq=False)
class Correction:
    temper: Floats
    bias: Floats
    summed: Floats
    averaged: Floats
    """(row, label, class), like `summed`: the terms of the `GoldModel` for each answer."""
    depth: float = np.inf
    """Past this many votes on a task, `summed` stops growing."""

    @property
    def evidence(self) -> Floats:
        """Those two, and a last column that counts votes."""
        return np.dstack([self.summed, self.averaged, np.ones(self.summed.shape[:2])])

    def revise(self, belief: Floats, totals: Floats) -> Floats:
        summed, averaged = np.split(totals[:, :-1], 2, axis=1)
        votes = np.maximum(totals[:, -1:], 1)
        from_votes = summed * np.minimum(1, self.depth / votes) + averaged / votes
        return np.asarray(softmax((1 + self.temper) * _centred_log(belief) + self.bias + from_votes, axis=1))


def teaching(log: VoteLog) -> Bools:
    """The gold to learn from. Control questions are easier than real tasks, in ways that their votes do not show.

    Tasks that were picked for review by their votes are no sample either, but a regression on the votes allows
    for that.
    """
    return log.has_gold & ~log.control & (log.task_votes > 0)


class Activity(NamedTuple):
    """Sums over each worker's votes, with a last row for any new worker. They add across shards."""

    given: Ints
    """(row, label)."""
    agreeing: Floats
    """(row,): of the probabilities of her answers."""
    checked: Floats
    """(row,): her votes beside another's."""


def activity_of(log: VoteLog, belief: Floats) -> Activity:
    rows = len(log.workers) + 1
    return Activity(
        label_counts(log.worker, log.label, (rows, len(log.classes))),
        np.bincount(log.worker, belief[log.task, log.label], rows).astype(float),
        np.bincount(log.worker, (log.task_votes > 1)[log.task], rows).astype(float),
    )


def design_of(log: VoteLog, belief: Floats, activity: Activity | None = None) -> Design:
    """The tasks of `teaching`. `belief` is for all tasks, from a labeller that saw none of that gold."""
    from scipy.sparse import csr_array

    tasks, classes = log.keep_tasks(teaching(log)), len(log.classes)
    answers, column = np.unique(tasks.worker.astype(np.int64) * classes + tasks.label, return_inverse=True)
    incidence = csr_array((np.ones(len(column)), column, tasks.starts), (len(tasks.gold), len(answers)))
    worker, label = np.divmod(answers, classes)
    traits = _traits(log, activity or activity_of(log, belief))
    return Design(_centred_log(belief[teaching(log)]), incidence, worker, label, tasks.gold, traits)


def correction(model: GoldModel, design: Design) -> tuple[Correction, Floats]:
    """The correction, and (task, class) probabilities for the design's tasks from fits without their gold.

    Each scale of the priors weighs by how well it predicts gold that it has not seen.
    """
    fold = np.random.default_rng(0).permutation(len(design.gold)) % FOLDS
    trials = jobs.run(partial(_trial, model, design, fold), SCALES, "Learning from gold")
    held_out = np.stack([logs for _, logs in trials])
    earned = held_out[:, np.arange(len(fold)), design.gold] @ np.eye(FOLDS)[fold]
    weights, without_fold = softmax(earned.sum(axis=1)), softmax(earned.sum(axis=1)[:, None] - earned, axis=0)
    effects = Effects(
        *(np.tensordot(weights, each, 1) for each in zip(*(found for found, _ in trials), strict=True))
    )

    rows, classes = design.traits.habit.shape
    summed, averaged = evidence(effects, design.traits, *np.divmod(np.arange(rows * classes), classes))
    summed[design.worker * classes + design.label] += effects.pattern
    tables = (table.reshape(rows, classes, classes) for table in (summed, averaged))
    validated = softmax(np.einsum("st,stk->tk", without_fold[:, fold], held_out), axis=1)
    return Correction(effects.temper, effects.bias, *tables), validated


def _trial(model: GoldModel, design: Design, fold: Ints, scale: float) -> tuple[Effects, Floats]:
    """The mode at one scale, and each task's log-probabilities from the mode of the other folds."""
    held_out = np.empty_like(design.log_belief)
    for held in (fold == number for number in np.unique(fold)):
        rest = {name: getattr(design, name)[~held] for name in ("log_belief", "incidence", "gold")}
        held_out[held] = log_softmax(
            log_odds(mode(model, design._replace(**rest), scale), design)[held], axis=1
        )
    return mode(model, design, scale), held_out


def mode(model: GoldModel, design: Design, scale: float) -> Effects:
    """The log posterior is concave at a given scale, so there is one."""
    from scipy.optimize import minimize

    prior_sd, truth = model.prior_sd(design), np.eye(design.log_belief.shape[1])[design.gold]
    sds, edges = scale * _flat(prior_sd), np.cumsum([sd.size for sd in prior_sd])[:-1]

    def effects(standard: Floats) -> Effects:
        pieces = zip(np.split(sds * standard, edges), prior_sd, strict=True)
        return Effects(*(piece.reshape(sd.shape) for piece, sd in pieces))

    def loss(standard: Floats) -> tuple[float, Floats]:
        logs = log_softmax(log_odds(effects(standard), design), axis=1)
        slope = sds * _flat(gradient(design, truth - np.exp(logs)))
        return float(standard @ standard / 2 - (truth * logs).sum()), standard - slope

    options = {"ftol": 1e-8, "maxiter": 300}
    return effects(minimize(loss, np.zeros(len(sds)), jac=True, method="L-BFGS-B", options=options).x)


def _flat(effects: Effects) -> Floats:
    return np.concatenate([np.ravel(effect) for effect in effects])


def _centred_log(belief: Floats) -> Floats:
    logs = np.log(np.maximum(belief, MIN_PROBABILITY))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def _traits(log: VoteLog, activity: Activity) -> Traits:
    """With a last row for any new worker, who is like the crowd."""
    given, agreeing, checked = activity
    votes, crowd = given.sum(axis=1), normalised(given.sum(axis=0))
    agreement = (agreeing + PRIOR_VOTES * agreeing.sum() / votes.sum()) / (votes + PRIOR_VOTES)
    standing = np.c_[agreement, np.log1p(votes)]
    standing -= np.average(standing, axis=0, weights=votes)
    standing *= (votes > 0)[:, None] / (np.sqrt(np.average(standing**2, axis=0, weights=votes)) + 1e-3)
    family = np.append(log.family + 1, 0)
    return Traits(
        standing,
        normalised(given + PRIOR_VOTES * crowd) - crowd,
        family,
        (family > 0) / np.sqrt(np.bincount(family))[family],
        np.sqrt(1 + (UNCHECKED - 1) / (1 + checked)),
    )

"""Correcting a labeller by gold that it has not seen: the mode of the `GoldModel`'s posterior."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax

from bayescrowd import jobs
from bayescrowd.inference.labeller.evidence import Evidence, counting
from bayescrowd.logs import VoteLog
from bayescrowd.logs.votelog import label_counts
from bayescrowd.models.gold import SCALES, Design, Effects, GoldModel, Traits, gradient, log_odds, trust_of
from bayescrowd.numerics.arrays import Bools, Floats, Ints, dealt
from bayescrowd.numerics.probability import normalised

FOLDS = 5
# However sure the votes are, gold can overrule them: this much probability is spread over the classes.
MIN_PROBABILITY = 2e-4
# Gold teaches what as many votes add up to as this share of its tasks stays within.
USUAL_DEPTH = 0.9
# A worker's traits start with this many votes' worth of the crowd's.
PRIOR_VOTES = 5.0
# The variance of the weight of a worker whom no peer has checked is this many times the usual.
UNCHECKED = 16.0


@dataclass(frozen=True, eq=False)
class Correction:
    bias: Floats
    summed: Evidence
    averaged: Evidence
    """Like `summed`, the terms of the `GoldModel` for each answer."""
    workers: int
    temper: float
    depth: float
    """Past this many votes on a task `summed` stops growing, or its small terms would outweigh the votes."""
    floor: float
    """The least that a probability from the votes counts as."""

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return self.summed, self.averaged, counting(np.ones(self.workers + 1))

    def heeding(self, workers: Bools) -> "Correction":
        summed, averaged = (
            each.of_rows(np.arange(len(workers)), workers * 1.0) for each in self.evidence[:2]
        )
        return replace(self, summed=summed, averaged=averaged)

    def revise(self, belief: Floats, totals: Floats) -> Floats:
        summed, averaged = np.split(totals[:, :-1], 2, axis=1)
        votes = np.maximum(totals[:, -1:], 1)
        from_votes = summed * np.minimum(1, self.depth / votes) + averaged / votes
        tempered = (1 + self.temper) * _centred_log(belief, self.floor)
        return np.asarray(softmax(tempered + self.bias + from_votes, axis=1))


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


def design_of(
    log: VoteLog, belief: Floats, activity: Activity | None = None, patterns: bool = True
) -> Design:
    """The tasks of `teaching`. `belief` is for all tasks, from a labeller that saw none of that gold.

    With the `activity` of the whole log, `log` need only have the tasks with gold.
    """
    tasks = log.keep_tasks(teaching(log))
    classes = len(log.classes)
    answers, column = np.unique(tasks.worker.astype(np.int64) * classes + tasks.label, return_inverse=True)
    depth = float(np.quantile(tasks.task_votes, USUAL_DEPTH))
    weight = np.minimum(1, depth / tasks.task_votes)[tasks.task]
    incidence = csr_array((weight, column, tasks.starts), (len(tasks.gold), len(answers)))
    worker, label = np.divmod(answers, classes)
    traits = _traits(log, activity or activity_of(log, belief))
    log_belief = _centred_log(belief[teaching(log)], MIN_PROBABILITY / classes)
    return Design(log_belief, incidence, worker, label, tasks.gold, traits, depth, patterns)


def correction(model: GoldModel, design: Design) -> tuple[Correction, Floats]:
    """The correction, and (task, class) probabilities for the design's tasks from fits without their gold.

    Each scale of the priors weighs by how well it predicts gold that it has not seen.
    """
    fold = dealt(
        FOLDS, design.log_belief[np.arange(len(design.gold)), design.gold], design.log_belief.max(axis=1)
    )
    trials = jobs.run(partial(_trial, model, design, fold), SCALES, "Learning from gold")
    held_out = np.stack([logs for _, logs in trials])
    earned = held_out[:, np.arange(len(fold)), design.gold] @ np.eye(FOLDS)[fold]
    weights = softmax(earned.sum(axis=1))
    by_effect = zip(*(found for found, _ in trials), strict=True)
    effects = Effects(*(np.tensordot(weights, each, 1) for each in by_effect))
    without_fold = softmax(earned.sum(axis=1)[:, None] - earned, axis=0)
    validated = softmax(np.einsum("st,stk->tk", without_fold[:, fold], held_out), axis=1)
    return _as_correction(effects, design), validated


def _as_correction(effects: Effects, design: Design) -> Correction:
    rows, classes = design.traits.habit.shape
    summed = Evidence(classes, named=trust_of(effects, design.traits)[:, None, None])
    averaged = Evidence(classes, named=np.full((rows, 1, 1), effects.shares))
    if design.patterns:
        pattern = np.zeros((rows, classes, classes))
        pattern[design.worker, design.label] = effects.pattern
        summed = replace(summed, every=pattern)
        averaged = replace(
            averaged, every=effects.crowd_pattern + effects.habit * design.traits.habit[:, None]
        )
    floor = MIN_PROBABILITY / classes
    return Correction(effects.bias, summed, averaged, rows - 1, float(effects.temper), design.depth, floor)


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

    prior_sd = model.prior_sd(design)
    truth = design.gold[:, None] == np.arange(design.log_belief.shape[1])
    sds = scale * _flat(prior_sd)
    edges = np.cumsum([sd.size for sd in prior_sd])[:-1]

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


def _centred_log(belief: Floats, floor: float) -> Floats:
    logs = np.log(np.maximum(belief, floor))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def _traits(log: VoteLog, activity: Activity) -> Traits:
    """With a last row for any new worker, who is like the crowd."""
    given, agreeing, checked = activity
    votes = given.sum(axis=1)
    crowd = normalised(given.sum(axis=0))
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

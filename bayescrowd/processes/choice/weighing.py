"""The labeller that a process weighs votes with.

A fit's labeller is made for a task's whole set of votes, and leans on vote shares, which say little of one or two.
A process decides on just those few, so half of its belief comes from the crowd model.
"""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from bayescrowd.inference import Fit, Labeller
from bayescrowd.inference.earlier import joined
from bayescrowd.inference.labeller import gold
from bayescrowd.inference.labeller.parts import Blend, Part
from bayescrowd.logs import VoteLog
from bayescrowd.numerics.arrays import Bools
from bayescrowd.processes.choice.crowd import pooled, posterior, work

PART = "crowd"
WEIGHT = 0.5
THINNING = 2
MAX_WORK = 400_000


def for_few_votes(fit: Fit, keep: Bools | None = None) -> Labeller:
    """From all tasks, or only the marked ones. A model that the user named, and one with judges, keep their parts."""
    labeller = fit.labeller if keep is None else fit.labeller_from(keep)
    if fit.model == "auto" and not labeller.panel:
        labeller = _with_crowd_part(fit, labeller, keep)
    if labeller.correction is None:
        return labeller
    # Gold taught what a few votes add up to. Over many more, its small terms would outweigh the votes themselves.
    depth = float(np.quantile(fit.log.task_votes, 0.9))
    return replace(labeller, correction=replace(labeller.correction, depth=max(depth, 1)))


def _with_crowd_part(fit: Fit, labeller: Labeller, keep: Bools | None) -> Labeller:
    log, rng = (
        joined(fit.log if keep is None else fit.log.keep_tasks(keep), fit.earlier),
        np.random.default_rng(0),
    )
    # Of a larger log the crowd model sees a sample, and its weight shrinks in proportion.
    share = min(1, MAX_WORK / work(log))
    seen = log.keep_tasks(~log.control & (rng.random(len(log.tasks)) < share))
    people, weight = labeller.people, WEIGHT * share
    blend = Blend((*people.parts, _part(seen, rng)), np.append((1 - weight) * people.weights, weight))
    labeller = replace(labeller, people=blend, correction=None)
    if not gold.teaching(log).any():
        return labeller
    correction, _ = gold.correction(fit.gold_model, gold.design_of(log, labeller.label(log)))
    return replace(labeller, correction=correction)


def is_for_few_votes(labeller: Labeller | None) -> bool:
    """Whether `for_few_votes` changed it. A plan of release 0.2.0 has the fit's own."""
    if labeller is None:
        return False
    capped = labeller.correction is not None and labeller.correction.depth < np.inf
    return capped or any(part.name == PART for part in labeller.people.parts)


def _part(log: VoteLog, rng: np.random.Generator) -> Part:
    """The posterior mean from the votes alone, since the correction must meet gold that is new to the labeller."""
    row, voters = pooled(log.keep_gold(np.zeros(len(log.tasks), bool)))
    crowds, classes = posterior(voters, rng, THINNING), len(log.classes)
    mean = replace(crowds[0], slips=np.mean([crowd.slips for crowd in crowds], axis=0))
    hits = reduce(add, (crowd.hits for crowd in crowds)) / len(crowds)
    chances = np.stack([mean.likelihood(hits, np.full(len(hits), label)) for label in range(classes)], axis=1)
    # A newcomer is like the average worker, and so is one whom this log never met.
    average = np.average(chances[row], axis=0, weights=(log.worker_votes > 0) + 1e-9)
    rows = np.concatenate([chances, average[None]])[np.append(np.where(log.worker_votes, row, -1), -1)]
    prior = np.mean([np.outer(crowd.prevalence, crowd.levels) for crowd in crowds], axis=0)
    return Part(PART, np.log(prior.ravel()), np.log(rows.reshape(len(rows), classes, -1)), in_logs=True)

"""From a log of classes and a built-in model to its fit."""

from functools import partial
from typing import Any

import numpy as np

from bayescrowd import progress
from bayescrowd.inference.engines.em import Point, SparsePoint
from bayescrowd.inference.fitted import content_group, copies_group, with_earlier
from bayescrowd.inference.judges import judges_of
from bayescrowd.inference.labeller.blend import Training, part_of
from bayescrowd.inference.labeller.gold import teaching
from bayescrowd.inference.labeller.learner import Learned, Learner
from bayescrowd.inference.posterior import sampling as engines
from bayescrowd.inference.posterior.groups import Sampling, drawn_group, plain_group, tree_of
from bayescrowd.inference.posterior.prior import with_prior
from bayescrowd.inference.result import AUTO, Fit, recall_of
from bayescrowd.inference.sharded import ShardedFit
from bayescrowd.logs import ShardedLog, VoteLog
from bayescrowd.logs.voters import is_original, voter_of
from bayescrowd.logs.whole import WholeLog
from bayescrowd.workers import gold
from bayescrowd.workers.copies import copies_in, with_copies


def fit_classes(
    log: VoteLog | ShardedLog,
    whole: WholeLog,
    earlier: VoteLog | None,
    learner: Learner,
    name: str,
    engine: str,
    sampling: Sampling,
) -> Fit:
    voted = whole.votes_alone
    both = with_earlier(voted, earlier).votes_alone
    copies = copies_in(both)
    votes = with_copies(both, copies.original)
    with progress.bar("Learning the labeller"):
        learned = learner.learn(votes)
    everyone = _voters(votes, learned)
    voters = everyone.map(_without_lone_judges) if votes.judge.any() else everyone
    if engine == AUTO:
        engine = (
            "gibbs" if learner.matrices and engines.affordable(learner.model, voters, sampling) else "map"
        )
    point = learned.point
    misleading = learned.account.misleading & ~votes.judge
    if misleading.any() or (engine == "map" and learned.validated is not None):
        # The posterior is of every worker, and knows all the gold.
        point = Training(voters, ~misleading).estimate(learner.model, learner.matrices)
    own = everyone if earlier is None else everyone.map(partial(_first_tasks, voted.census.tasks))
    recorded = engines.in_order(engines.recorded_tasks(own), voters.order)
    sampled = _sampled(voters, recorded, learned, point, engine, sampling)
    if sampling.prior_predictive:
        sampled = with_prior(sampled, learner, recorded, sampling.seed)
    groups = sampled.of_workers(voters.rank[voter_of(votes.outline)][: len(whole.workers)], whole.workers)
    groups |= _corrections(groups, voted, votes, learned, sampling.seed)
    groups |= _validation(voted, votes, learned) | copies_group(copies)
    learned = learner.with_content(learned, with_earlier(whole, earlier))
    if learned.with_content is not None:
        groups |= content_group(learned.with_content[: np.count_nonzero(whole.gold_tasks.check)])
    made: dict[str, Any] = {
        "whole": whole,
        "earlier": earlier,
        "known_account": learned.account,
        "posterior": tree_of(groups),
        "learned": learned.labeller,
        "model": name,
        "engine": engine,
        "convergence": sampled.convergence,
        "em_converged": point.converged,
    }
    return ShardedFit(**made, sharded_log=log) if isinstance(log, ShardedLog) else Fit(**made)


def _voters(votes: WholeLog, learned: Learned) -> WholeLog:
    all_apart = not votes.judge.any() and is_original(votes.outline).all()
    return votes if all_apart else votes.map(learned.as_voters)


def _without_lone_judges(log: VoteLog) -> VoteLog:
    """The panel's lone votes would only let a sampler wander between a good panel and a common class."""
    return log.keep_tasks(log.checkable | (np.bincount(log.task, ~log.judge[log.worker], len(log.tasks)) > 0))


def _first_tasks(count: int, log: VoteLog) -> VoteLog:
    return log.keep_tasks(np.arange(len(log.tasks)) < count)


def _sampled(
    voters: WholeLog,
    recorded: VoteLog,
    learned: Learned,
    point: Point | SparsePoint,
    engine: str,
    sampling: Sampling,
) -> engines.Sampled:
    if engine == "map":
        return engines.around(point, voters.order, recorded, sampling)
    model = learned.labeller.learner.model
    log = engines.in_order(voters.in_memory, voters.order)
    if engine == "nuts":
        return engines.by_nuts(model, log, recorded, sampling)
    start = None
    if isinstance(point, Point) and learned.account.misleading.any():
        # From a start that knows nothing, many accounts with one answer would hold a chain at their answer.
        start = point.estimate.of_workers(voters.order).parameters
    return engines.by_gibbs(model, log, recorded, start, sampling)


def _corrections(
    groups: dict[str, Any], own: WholeLog, votes: WholeLog, learned: Learned, seed: int
) -> dict[str, Any]:
    """Each judge's own accuracy and matrix in place of the panel's, and then what a check says of everyone."""
    judges = np.flatnonzero(votes.judge[: len(own.workers)])
    if not len(judges):
        return checked_workers(groups["posterior"], recall_of(groups["posterior_mean"]), own)
    draws = groups["posterior"][["accuracy", "skill"]].copy(deep=True)
    found = judges_of(
        votes, learned.labeller, part_of(learned.point), draws["accuracy"].values[..., judges[0]], seed
    )
    draws["accuracy"].values[..., judges] = found.accuracy[..., : len(judges)]
    draws["skill"].values[..., judges] = found.skill[..., : len(judges)]
    matrices = found.matrices[: len(judges)]
    recall = recall_of(groups["posterior_mean"]).copy()
    recall[judges] = np.einsum("wkk->wk", matrices)
    names = {"judge": own.workers[judges], "truth": own.classes, "label": own.classes}
    theirs = plain_group({"confusion": (("judge", "truth", "label"), matrices)}, names)
    return {"judges": theirs, "corrected": draws} | checked_workers(draws, recall, own)


def checked_workers(draws: Any, recall: Any, log: WholeLog) -> dict[str, Any]:
    """The group `corrected`, if the log has a check."""
    sample = log.gold_tasks.keep_tasks(log.gold_tasks.check > 0)
    if not len(sample.task):
        return {}
    shape = draws["skill"].shape
    flat = {name: draws[name].values.reshape(-1, shape[-1]) for name in ("accuracy", "skill")}
    found = {
        name: (("worker",), values.reshape(shape))
        for name, values in gold.corrected(sample, flat, recall).items()
    }
    return {"corrected": drawn_group(found, {"worker": log.workers})}


def _validation(own: WholeLog, votes: WholeLog, learned: Learned) -> dict[str, Any]:
    tasks = own.gold_tasks.tasks[own.gold_tasks.check > 0]
    if learned.validated is None or not len(tasks):
        return {}
    known = votes.gold_tasks
    probability = learned.validated[known.check[teaching(known)] > 0][: len(tasks)]
    names = {"task": tasks, "truth": own.classes}
    return {"validation": plain_group({"probability": (("task", "truth"), probability)}, names)}

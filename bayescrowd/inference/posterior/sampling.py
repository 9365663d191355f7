"""The posterior of a worker model of classes.

Workers are sampled from the busiest down, whatever their names, so that renaming them changes no draw.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from bayescrowd import jobs
from bayescrowd.inference.checks.diagnostics import Convergence, convergence
from bayescrowd.inference.engines import gibbs, nuts
from bayescrowd.inference.engines.draws import Draws, Recorder, groups
from bayescrowd.inference.engines.em import Point, SparsePoint
from bayescrowd.inference.posterior.groups import Sampling, drawn_group, plain_group
from bayescrowd.logs import VoteLog
from bayescrowd.logs.whole import WholeLog, task_chances
from bayescrowd.models import Parameters, WorkerModel
from bayescrowd.models.votes import coded
from bayescrowd.numerics.arrays import Ints
from bayescrowd.numerics.probability import dirichlet

# Likelihoods and predictions are kept for about this many tasks or votes.
MAX_TASKS = 3_000
MAX_VOTES = 30_000
# The `map` engine draws about this many cells of matrices in all, or without matrices this many workers.
CELLS_DRAWN = 20_000_000
WORKERS_DRAWN = 1_000_000


@dataclass(frozen=True, eq=False)
class Sampled:
    groups: dict[str, Any]
    """With the workers in the order in which they were sampled."""
    convergence: Convergence | None = None

    def of_workers(self, places: Ints, names: pd.Index) -> dict[str, Any]:
        """The groups, with the draws at these places under these names."""
        coordinate = names.to_numpy(object)
        return {
            name: group.isel(worker=places).assign_coords(worker=coordinate)
            if "worker" in group.dims
            else group
            for name, group in self.groups.items()
        }


def affordable(model: WorkerModel, log: WholeLog, sampling: Sampling) -> bool:
    """Whether the Gibbs sampler would take at most some tens of seconds."""
    sweeps = sampling.chains * (gibbs.WARM_UP + gibbs.FIRST_THINNING * sampling.draws)
    sizes = log.census.votes, log.census.tasks, len(log.workers), len(log.classes)
    return sweeps * gibbs.work(model, *sizes) <= gibbs.MAX_WORK


def recorded_tasks(log: WholeLog) -> VoteLog:
    """The real tasks, or a sample of them."""
    census = log.census
    tasks = min(MAX_TASKS, max(100, MAX_VOTES * census.tasks // max(census.votes, 1)))
    return log.gathered(partial(_real_sample, tasks / max(census.real_tasks, 1)))


def _real_sample(share: float, log: VoteLog) -> VoteLog:
    return log.keep_tasks(~log.control & (task_chances(log) < share))


def in_order(log: VoteLog, order: Ints) -> VoteLog:
    """The votes and gold alone, with the workers numbered in that order."""
    worker = np.argsort(order).astype(np.int32)[log.worker]
    votes = np.lexsort((worker, log.task))
    names = log.tasks, log.workers[order], log.classes
    return VoteLog(log.task, worker[votes], log.label[votes], *names, log.gold, log.control)


def by_gibbs(
    model: WorkerModel, log: VoteLog, recorded: VoteLog, start: Parameters | None, sampling: Sampling
) -> Sampled:
    recorder = Recorder.of(recorded, sampling.chains * sampling.draws)
    chains, checks = gibbs.sample(
        model, coded(log), recorder, sampling.chains, sampling.draws, sampling.seed, start
    )
    return Sampled(groups(chains, recorded), checks)


def by_nuts(model: WorkerModel, log: VoteLog, recorded: VoteLog, sampling: Sampling) -> Sampled:
    recorder = Recorder.of(recorded, sampling.chains * sampling.draws)
    tree = nuts.sample(model.build(log), nuts.VARIABLES, sampling.chains, sampling.draws, sampling.seed)
    rng = np.random.default_rng(sampling.seed)
    chains = [recorder.record(nuts.chain(tree, number), rng) for number in range(sampling.chains)]
    return Sampled(groups(chains, recorded), replace(convergence(chains), divergences=nuts.divergences(tree)))


def around(point: Point | SparsePoint, order: Ints, recorded: VoteLog, sampling: Sampling) -> Sampled:
    """Draws that take the expected counts as known."""
    if isinstance(point, SparsePoint):
        return _without_matrices(point, order, recorded, sampling)
    recorder = Recorder.of(recorded, sampling.chains * sampling.draws)
    point = replace(point, estimate=point.estimate.of_workers(order))
    draws = sampling.within(CELLS_DRAWN // point.estimate.counts.size).draws
    seeds = np.random.SeedSequence(sampling.seed).spawn(sampling.chains)
    return Sampled(
        groups(jobs.run(partial(_chain, point, recorder, draws), seeds, "Drawing intervals"), recorded)
    )


def _chain(point: Point, recorder: Recorder, draws: int, seed: np.random.SeedSequence) -> Draws:
    rng = np.random.default_rng(seed)
    return recorder.record((point.mixture.draw(point.estimate, rng) for _ in range(draws)), rng)


def _without_matrices(point: SparsePoint, order: Ints, log: VoteLog, sampling: Sampling) -> Sampled:
    rng = np.random.default_rng(sampling.seed)
    estimate = point.estimate
    ability = estimate.ability[order, 0]
    habit = estimate.habit[order]
    shape = sampling.chains, sampling.within(WORKERS_DRAWN // max(habit.shape)).draws
    skill = expit(rng.normal(ability, np.sqrt(estimate.variance[order, 0]), (*shape, len(order))))
    weights = np.broadcast_to(1 + estimate.counts.tasks[:, 0], (*shape, point.classes))
    drawn = {
        "prevalence": (("truth",), dirichlet(weights, rng)),
        "accuracy": (("worker",), skill + (1 - skill) * (habit @ estimate.prevalence[:, 0])),
        "skill": (("worker",), skill),
    }
    means = {
        "proficiency": (("worker",), expit(ability)),
        "habit": (("worker", "label"), habit.astype(np.float32)),
    }
    names = {"worker": log.workers, "truth": log.classes, "label": log.classes}
    return Sampled({"posterior": drawn_group(drawn, names), "posterior_mean": plain_group(means, names)})

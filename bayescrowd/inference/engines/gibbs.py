"""The `gibbs` engine: several chains, run on until they agree or the work allowed is spent."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bayescrowd import jobs
from bayescrowd.inference.checks.diagnostics import Convergence, convergence
from bayescrowd.inference.engines.draws import Draws, Recorder
from bayescrowd.inference.engines.em import mixture_of
from bayescrowd.inference.engines.sweeps import State, sweep
from bayescrowd.models import Parameters, WorkerModel
from bayescrowd.models.votes import Votes, as_matrices, as_table

WARM_UP = 200
FIRST_THINNING = 3
LAST_THINNING = 48
# In the units of `work`, this is about twenty seconds of one core.
MAX_WORK = 1.6e10


def work(model: WorkerModel, votes: int, tasks: int, workers: int, classes: int) -> float:
    """Roughly the multiplications in a sweep."""
    subtypes = classes * model.levels
    return float((subtypes + 8) * votes + 5 * subtypes * tasks + 120 * workers * subtypes * classes)


def sample(
    model: WorkerModel,
    votes: Votes,
    recorder: Recorder,
    chains: int,
    draws: int,
    seed: int,
    start: Parameters | None = None,
) -> tuple[list[Draws], Convergence]:
    starts = [start] * chains
    thinning = FIRST_THINNING
    a_sweep = work(model, len(votes.answer), len(votes.gold), len(recorder.log.workers), votes.classes)
    while True:
        seeds = np.random.SeedSequence([seed, thinning]).spawn(chains)
        title = "Sampling" if thinning == FIRST_THINNING else "Sampling for longer"
        run = partial(_chain, model, votes, recorder, draws, thinning)
        results = jobs.run(run, zip(starts, seeds, strict=True), title)
        thinning *= 4
        affordable = a_sweep * chains * draws * thinning <= MAX_WORK
        checks = convergence(results)
        if checks.good or thinning > LAST_THINNING or not affordable:
            return results, checks
        starts = [result.last for result in results]


def _chain(
    model: WorkerModel,
    votes: Votes,
    recorder: Recorder,
    draws: int,
    thinning: int,
    job: tuple[Parameters | None, np.random.SeedSequence],
) -> Draws:
    last, seed = job
    rng = np.random.default_rng(seed)
    start = last or _scattered(model, len(recorder.log.workers), votes.classes, rng)
    return recorder.record(
        chain(model, votes, start, WARM_UP * (thinning == FIRST_THINNING), draws, thinning, rng), rng
    )


def chain(
    model: WorkerModel,
    votes: Votes,
    start: Parameters,
    warm_up: int,
    draws: int,
    thinning: int,
    rng: np.random.Generator,
) -> Iterator[Parameters]:
    mixture = mixture_of(model, votes.classes)
    state = State(
        start.prevalence.copy(),
        as_table(start.matrices).copy(),
        start.ability.copy(),
        start.crowd.copy(),
        start.spread.copy(),
        np.ones((len(start.ability), votes.classes)) if start.habit is None else start.habit.copy(),
    )
    sweep(state, votes, mixture, warm_up, rng)
    for _ in range(draws):
        sweep(state, votes, mixture, thinning, rng)
        matrices = as_matrices(state.table.copy(), votes.classes)
        yield Parameters(state.prevalence.copy(), matrices, *(values.copy() for values in state[2:]))


def _scattered(model: WorkerModel, workers: int, classes: int, rng: np.random.Generator) -> Parameters:
    """A different start for each chain, but always a crowd better than chance: its mirror image fits as well."""
    skill = np.array(model.typical_skill) ** rng.uniform(0.5, 2)
    return mixture_of(replace(model, typical_skill=tuple(skill)), classes).typical(workers).parameters

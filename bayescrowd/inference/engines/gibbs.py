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
FIRST_THINNING, LAST_THINNING = 3, 48
# In the units of `work`, this is about twenty seconds of one core.
MAX_WORK = 1.6e10


def work(model: WorkerModel, votes: Votes, workers: int, sweeps: int) -> float:
    """Roughly the multiplications in that many sweeps."""
    subtypes = votes.classes * model.levels
    cells = workers * subtypes * votes.classes
    return float(sweeps) * ((subtypes + 8) * len(votes.answer) + 5 * subtypes * len(votes.gold) + 120 * cells)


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
    while True:
        seeds = np.random.SeedSequence([seed, thinning]).spawn(chains)
        title = "Sampling" if thinning == FIRST_THINNING else "Sampling for longer"
        run = partial(_chain, model, votes, recorder, draws, thinning)
        results = jobs.run(run, zip(starts, seeds, strict=True), title)
        thinning *= 4
        affordable = work(model, votes, recorder.workers, chains * draws * thinning) <= MAX_WORK
        checks = convergence(results, recorder)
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
    last, rng = job[0], np.random.default_rng(job[1])
    start = last or _scattered(model, recorder.workers, votes.classes, rng)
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

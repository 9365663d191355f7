"""From a log and a model to a Fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayescrowd import jobs, progress
from bayescrowd.inference import stored
from bayescrowd.inference.checks.diagnostics import Convergence, convergence, worst
from bayescrowd.inference.earlier import joined, without_repeats
from bayescrowd.inference.engines import gibbs, nuts
from bayescrowd.inference.engines.draws import Draws, Recorder, groups
from bayescrowd.inference.engines.em import Point
from bayescrowd.inference.judges import restore_judges
from bayescrowd.inference.kinds.fitting import fit_kind
from bayescrowd.inference.kinds.form import FormFit
from bayescrowd.inference.labeller.blend import estimate_of
from bayescrowd.inference.labeller.gold import teaching
from bayescrowd.inference.labeller.learning import Learned, Learner, counted_against
from bayescrowd.inference.loading import AnyFit, check_classes, class_fit
from bayescrowd.inference.many.fitting import drawn_groups, has_many_classes
from bayescrowd.inference.many.labeller import ManyLearned, learn_many
from bayescrowd.inference.result import AUTO, Fit
from bayescrowd.inference.sharded.learning import learned_from
from bayescrowd.inference.sharded.result import ShardedFit
from bayescrowd.logs import ShardedLog, VoteLog, read, read_shards
from bayescrowd.logs.sharded.log import Scratch
from bayescrowd.logs.sharded.reading import IN_MEMORY, parquet_files
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.models import (
    BUILT_IN,
    KIND_MODELS,
    Confusion,
    CustomModel,
    GoldModel,
    ModelChoice,
    Spammer,
    WorkerModel,
    named,
)
from bayescrowd.models.custom import VARIABLE
from bayescrowd.models.votes import MAX_MATRIX_CELLS, Votes, coded
from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.shards import InMemory
from bayescrowd.workers.copies import originals, with_copies

ENGINES = (AUTO, "gibbs", "map", "nuts")
MAX_PROBABILITIES = 200_000_000
MAX_DRAWS = 100_000
# The `map` engine draws about this many cells of matrices in all, but never fewer than MIN_DRAWS a chain.
CELLS_DRAWN, MIN_DRAWS = 20_000_000, 10


@dataclass(frozen=True)
class Sampling:
    chains: int
    draws: int
    seed: int


def fit(
    log: Any,
    model: ModelChoice = AUTO,
    engine: str = AUTO,
    *,
    prior: AnyFit | None = None,
    chains: int = 4,
    draws: int = 250,
    seed: int = 0,
    gold_model: GoldModel | None = None,
) -> Any:
    """Infer the true labels and each worker's quality.

    Parameters
    ----------
    log : VoteLog, or anything that `read` takes
        A folder of Parquet files, or a `ShardedLog`, is fitted a shard at a time and gives a `ShardedFit`.
        Or a dict of logs, as `read_form` gives for several questions.
    model : str, Path, WorkerModel or function
        "auto", a built-in model or its name, a .py file that defines `build(log)`, or such a function.
        For the other kinds of answer, "auto" or a `RatingModel`, `PairModel` or `TickModel`.
    engine : {"auto", "gibbs", "map", "nuts"}
    prior : Fit, str or Path, optional
        The fit of an earlier batch of the same job, or its folder.
    chains, draws : int
        The independent runs of the sampler, and the draws to keep of each.
    seed : int
    gold_model : GoldModel, optional
        The priors on what gold may change.

    Returns
    -------
    Fit
        For ratings and several labels a `KindFit`, for pairs a `PairFit`, and for several questions a `FormFit`.

    Examples
    --------
    >>> bc.fit(bc.read("data/sample_batch.csv", gold="data/sample_truth.csv"), engine="map").gold_check()["tasks"]
    300
    """
    if isinstance(log, ShardedLog) or parquet_files(log):
        _check(engine, chains, draws)
        learner = sharded_learner(model, engine, prior, gold_model)
        return _fit_shards(
            log if isinstance(log, ShardedLog) else read_shards(log), learner, Sampling(chains, draws, seed)
        )
    if isinstance(log, Mapping) and log and all(isinstance(each, VoteLog) for each in log.values()):
        if prior is not None:
            raise InputError(f"{option('prior')} is only for one question of classes")
        settings: dict[str, Any] = {"chains": chains, "draws": draws, "seed": seed, "gold_model": gold_model}
        return FormFit({name: fit(each, model, engine, **settings) for name, each in log.items()})
    previous = None if prior is None else class_fit(prior, option("prior"))
    log = log if isinstance(log, VoteLog) else read(log, classes=previous.log.classes if previous else None)
    if log.answers != CLASSES:
        _check(engine, chains, draws)
        own = KIND_MODELS[log.answers]
        for what, given in (
            (option("prior"), previous),
            (option("gold_model"), gold_model),
            (option("engine", engine), engine not in (AUTO, "map")),
            (
                f"the model {getattr(model, 'name', str(model))!r}",
                model != AUTO and not isinstance(model, own),
            ),
        ):
            if given:
                check_classes(log, what)
        return fit_kind(log, model if isinstance(model, own) else own(), chains, draws, seed)
    if isinstance(model, tuple(KIND_MODELS.values())):
        raise InputError(
            f"{type(model).__name__} is no model of classes: read the log with {option('answers')}"
        )
    chosen = Confusion() if model == AUTO else named(model, max(2, len(log.classes)))
    _check(engine, chains, draws)
    many = model == AUTO and engine in (AUTO, "map") and has_many_classes(log)
    check_log(log, many)
    sampling, gold_model = Sampling(chains, draws, seed), gold_model or GoldModel()
    if isinstance(chosen, CustomModel):
        if engine not in (AUTO, "nuts") or prior is not None:
            raise InputError(
                "a model of your own is sampled by NUTS, and takes no other engine and no prior fit"
            )
        return _fit_custom(log, chosen, gold_model, sampling)
    log, earlier = without_repeats(log, joined(previous.log, previous.earlier)) if previous else (log, None)
    if many:
        return _fit_many(log, earlier, sampling)
    learner = (
        Learner(gold_model=gold_model)
        if model == AUTO
        else Learner(chosen, alone=True, gold_model=gold_model)
    )
    return _fit_built_in(log, earlier, learner, engine, sampling)


def _check(engine: str, chains: int, draws: int) -> None:
    if engine not in ENGINES:
        raise InputError(f"there is no engine {engine!r}: choose {', '.join(ENGINES)}")
    if chains < 2 or draws < 10 or chains * draws > MAX_DRAWS:
        raise InputError(
            f"sampling needs at least 2 chains of 10 draws, and keeps at most {MAX_DRAWS:,} in all"
        )


def check_log(log: VoteLog, many: bool = False) -> None:
    if len(log.classes) < 2:
        raise InputError(f"the log has one class only; name the others with {option('classes')}")
    if log.control.all():
        raise InputError("every task is a control question, so there is nothing to label")
    if len(log.tasks) * len(log.classes) > MAX_PROBABILITIES:
        raise InputError(
            f"tasks times classes may be at most {MAX_PROBABILITIES:,}: fit a part of the tasks at a time"
        )
    if not many and len(log.workers) * len(log.classes) ** 2 > MAX_MATRIX_CELLS:
        raise InputError(
            f"{len(log.workers):,} workers with {len(log.classes)} classes are too many: "
            f"workers times classes squared may be at most {MAX_MATRIX_CELLS:,}"
        )


def _fit_built_in(
    log: VoteLog, earlier: VoteLog | None, learner: Learner, engine: str, sampling: Sampling
) -> Fit:
    model, everything = learner.model or Confusion(), joined(log, earlier)
    everything = with_copies(everything, originals(everything))
    with progress.bar("Learning the labeller"):
        learned = learner.learn(everything)
    voters, workers, point = learned.voters, len(everything.workers), learned.point
    own = (
        replace(voters.keep_tasks(np.arange(len(voters.tasks)) < len(log.tasks)), workers=log.workers)
        if earlier
        else voters
    )
    if everything.judge.any():
        # The panel's lone votes would only let a sampler wander between a good panel and a common class.
        voters = voters.keep_tasks(
            voters.checkable | (np.bincount(voters.task, ~voters.judge[voters.worker]) > 0)
        )
    votes = coded(voters)
    if engine == AUTO:
        sweeps = sampling.chains * (gibbs.WARM_UP + gibbs.FIRST_THINNING * sampling.draws)
        engine = "gibbs" if gibbs.work(model, votes, workers, sweeps) <= gibbs.MAX_WORK else "map"
    if engine == "map" and learned.validated is not None:
        point = estimate_of(model, InMemory([voters]), learned.heard)

    recorder = Recorder.of(own, workers, sampling.chains * sampling.draws)
    chains, checks = _sample(
        voters, model, votes, point, engine, recorder, sampling, scattered=bool(learned.heard.all())
    )
    tree = groups(chains, recorder, log) | _validation(log, everything, learned)
    _restore_rings(
        tree, np.where(everything.judge, np.arange(workers), everything.source)[: len(log.workers)]
    )
    if everything.judge[: len(log.workers)].any():
        restore_judges(tree, everything, learned, point, sampling.seed)
    name = model.name if learner.model else AUTO
    return Fit(
        log,
        learned.labeller,
        _tree(tree),
        name,
        model,
        engine,
        checks,
        earlier,
        point.converged,
        learner.gold_model,
    )


def sharded_learner(model: Any, engine: str, prior: object, gold_model: GoldModel | None = None) -> Learner:
    """It needs no votes, so what a sharded fit cannot do is refused before any are read."""
    chosen = BUILT_IN.get(model) if isinstance(model, str) else model
    for what, refused in (
        (option("prior"), prior is not None),
        (option("engine", engine), engine not in (AUTO, "map")),
        (
            f"the model {str(getattr(model, 'name', model))!r}",
            model != AUTO and not isinstance(chosen, WorkerModel),
        ),
    ):
        if refused:
            raise InputError(f"a sharded log cannot be fitted with {what}: {IN_MEMORY}")
    return Learner(chosen, alone=chosen is not None, gold_model=gold_model or GoldModel())


def _fit_shards(log: ShardedLog, learner: Learner, sampling: Sampling) -> Any:
    place, model = log.scratch.path if log.scratch else None, learner.model or Confusion()
    learned, point = learned_from(log, learner, Scratch(place))
    recorder = Recorder.of(log.excerpt, len(log.workers), sampling.chains * sampling.draws)
    chains, _ = _sample(log.excerpt, model, recorder.checked, point, "map", recorder, sampling)
    tree = _tree(groups(chains, recorder, log.excerpt) | _validation(log.outline, log.outline, learned))
    made = (
        model.name if learner.model else AUTO,
        model,
        "map",
        None,
        None,
        point.converged,
        learner.gold_model,
    )
    result = ShardedFit(log, Fit(log.outline, learned.labeller, tree, *made), Scratch(place))
    # The last passes are made now, while any cluster is at hand.
    _ = result.outline
    return result


def _fit_many(log: VoteLog, earlier: VoteLog | None, sampling: Sampling) -> Fit:
    everything = joined(log, earlier)
    with progress.bar("Learning the labeller"):
        learned = learn_many(with_copies(everything, originals(everything)))
    tree = drawn_groups(log, learned, sampling.chains, sampling.draws, sampling.seed) | _validation(
        log, everything, learned
    )
    return Fit(
        log, learned.labeller, _tree(tree), Spammer.name, Spammer(), "map", None, earlier, learned.converged
    )


def _validation(log: VoteLog, everything: VoteLog, learned: Learned | ManyLearned) -> dict[str, Any]:
    if learned.validated is None or not log.check.any():
        return {}
    checked = everything.check[teaching(everything)] > 0
    return {"validation": _by_task("probability", learned.validated[checked], log.keep_tasks(log.check > 0))}


def _restore_rings(tree: dict[str, Any], source: Ints) -> None:
    """The sampler saw each ring as its first account."""
    source = np.where(source < len(source), source, np.arange(len(source)))
    for name in ("posterior", "posterior_mean") if (source != np.arange(len(source))).any() else ():
        tree[name] = tree[name].isel(worker=source).assign_coords(worker=tree[name]["worker"])


def _sample(
    log: VoteLog,
    model: WorkerModel,
    votes: Votes,
    point: Point,
    engine: str,
    recorder: Recorder,
    sampling: Sampling,
    scattered: bool = True,
) -> tuple[list[Draws], Convergence | None]:
    if engine == "map":
        draws = min(
            sampling.draws, max(MIN_DRAWS, CELLS_DRAWN // (sampling.chains * point.estimate.counts.size))
        )
        return _around(point, recorder, replace(sampling, draws=draws)), None
    if engine == "gibbs":
        # From a start that knows nothing, many accounts with one answer would hold a chain at their answer.
        start = None if scattered else point.estimate.parameters
        return gibbs.sample(model, votes, recorder, sampling.chains, sampling.draws, sampling.seed, start)
    tree = nuts.sample(model.build(log), nuts.VARIABLES, sampling.chains, sampling.draws, sampling.seed)
    rng = np.random.default_rng(sampling.seed)
    chains = [recorder.record(nuts.chain(tree, number), rng) for number in range(sampling.chains)]
    return chains, replace(convergence(chains, recorder), divergences=nuts.divergences(tree))


def _around(point: Point, recorder: Recorder, sampling: Sampling) -> list[Draws]:
    seeds = np.random.SeedSequence(sampling.seed).spawn(sampling.chains)
    return jobs.run(partial(_draws_around, point, recorder, sampling.draws), seeds, "Drawing intervals")


def _draws_around(point: Point, recorder: Recorder, draws: int, seed: np.random.SeedSequence) -> Draws:
    rng = np.random.default_rng(seed)
    return recorder.record((point.mixture.draw(point.estimate, rng) for _ in range(draws)), rng)


def _fit_custom(log: VoteLog, model: CustomModel, gold_model: GoldModel, sampling: Sampling) -> Fit:
    """The user's model gives the labels, and the workers' matrices are counted against those."""
    statement = model.build(log)
    kept = [variable.name for variable in statement.deterministics]
    sampled = nuts.sample(statement, kept, sampling.chains, sampling.draws, sampling.seed)
    own = sampled["posterior"].to_dataset()
    probabilities = _label_probabilities(own, log, model.name)
    point = counted_against(log.keep_tasks(log.checkable), probabilities[log.checkable])
    recorder = Recorder.of(log, len(log.workers), sampling.chains * sampling.draws)

    tree = groups(_around(point, recorder, sampling), recorder, log)
    tree["posterior_mean"] = tree["posterior_mean"].merge(_by_task(VARIABLE, probabilities, log))
    # These describe the counted matrices, and would pass for the user's model.
    for name in ("log_likelihood", "posterior_predictive", "observed_data"):
        del tree[name]
    if "task_log_likelihood" in own:
        likelihood = own["task_log_likelihood"].sel(task=list(recorder.checked_names)).astype(np.float32)
        tree["log_likelihood"] = likelihood.to_dataset(name="votes")
    tree["model_posterior"] = own.drop_vars([VARIABLE, "task_log_likelihood"], errors="ignore").drop_attrs()

    free = [own[variable.name].values for variable in statement.free_RVs]
    checks = replace(worst(free), divergences=nuts.divergences(sampled))
    learned = Learner(gold_model=gold_model).learn(with_copies(log, originals(log)), anchor=probabilities)
    tree |= _validation(log, log, learned)
    return Fit(
        log, learned.labeller, _tree(tree), model.name, Confusion(), "nuts", checks, gold_model=gold_model
    )


def _label_probabilities(posterior: Any, log: VoteLog, name: str) -> Floats:
    values = posterior[VARIABLE].values.mean(axis=(0, 1))
    shape = len(log.tasks), len(log.classes)
    if values.shape != shape or not (values >= 0).all() or not np.allclose(values.sum(axis=1), 1, atol=1e-4):
        raise InputError(
            f"{name}: `{VARIABLE}` must have shape {shape}, with rows of probabilities that sum to 1"
        )
    return np.asarray(values / values.sum(axis=1, keepdims=True))


def _by_task(name: str, probabilities: Floats, log: VoteLog) -> Any:
    """For the log's tasks, which come first in `probabilities`."""
    import xarray as xr

    names = {"task": stored.names(log.tasks), "truth": stored.names(log.classes)}
    return xr.Dataset({name: (("task", "truth"), probabilities[: len(log.tasks)])}, names)


def _tree(datasets: dict[str, Any]) -> Any:
    import xarray as xr

    return xr.DataTree.from_dict({"/": xr.Dataset(attrs={"format": stored.FORMAT}), **datasets})

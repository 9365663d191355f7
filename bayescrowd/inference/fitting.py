"""From a log and a model to a fit."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, overload

from bayescrowd.inference.checks import sample
from bayescrowd.inference.classes import fit_classes
from bayescrowd.inference.earlier import joined, without_repeats
from bayescrowd.inference.fitted import Fitted, with_earlier
from bayescrowd.inference.kinds.fitting import fit_kind
from bayescrowd.inference.kinds.form import FormFit
from bayescrowd.inference.kinds.result import KindFit
from bayescrowd.inference.labeller.choosing import check_classes, check_log, check_matrices, learner_for
from bayescrowd.inference.own import fit_own
from bayescrowd.inference.posterior.groups import Sampling
from bayescrowd.inference.result import AUTO, Fit
from bayescrowd.inference.storage.loading import AnyFit, class_fit
from bayescrowd.logs import ShardedLog, VoteLog, read, read_shards
from bayescrowd.logs.batches.book import is_batch, prior_in
from bayescrowd.logs.reading.content import with_given
from bayescrowd.logs.sharded.buckets import NeedsMemory
from bayescrowd.logs.sharded.reading import calls_for_shards
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.models import KIND_MODELS, CustomModel, GoldModel, ModelChoice, named
from bayescrowd.models.gold import NO_EFFECTS

ENGINES = (AUTO, "gibbs", "map", "nuts")


@overload
def fit(
    log: Mapping[str, VoteLog], model: ModelChoice = ..., engine: str = ..., **options: Any
) -> FormFit: ...
@overload
def fit(log: Any, model: ModelChoice = ..., engine: str = ..., **options: Any) -> Fitted: ...
def fit(  # type: ignore[misc]
    log: Any,
    model: ModelChoice = AUTO,
    engine: str = AUTO,
    *,
    prior: AnyFit | None = None,
    content: Any = None,
    chains: int = 4,
    draws: int = 250,
    seed: int = 0,
    gold_model: GoldModel | None = None,
    prior_predictive: bool = False,
) -> Fitted | FormFit:
    """Infer the true labels and each worker's quality.

    Parameters
    ----------
    log : VoteLog, ShardedLog, or anything that `read` takes
        A folder of Parquet files is fitted in shards if it is large, or if jobs run on a cluster.
        A dict of logs, as `read_form` gives, has several questions.
    model : str, Path, WorkerModel or function
        "auto" for the default labeller, or a `WorkerModel` to set the priors of its worker model. The name of a
        built-in model, which then labels alone. A .py file that defines `build(log)`, or such a function.
        For the other kinds of answer, "auto" or a `RatingModel`, `PairModel` or `TickModel`.
    engine : {"auto", "gibbs", "map", "nuts"}
        What samples the workers, and for pairs the items' scores. It changes no label. Only classes have "gibbs".
    prior : Fit, str or Path, optional
        The fit of an earlier batch of the same job, or its folder. Its model must be a built-in one.
    content : str, list of str, array or pandas.DataFrame, optional
        What each task says, to use as evidence, as in `read`.
    chains, draws : int
        The independent runs of the sampler, and the draws to keep of each.
    seed : int
    gold_model : GoldModel, optional
        The priors on what gold may change.
    prior_predictive : bool
        Add the groups `prior` and `prior_predictive` to the result's `posterior`. The fit is the same.

    Returns
    -------
    Fit
        For ratings and several labels a `KindFit`, for pairs a `PairFit`, and for several questions a `FormFit`.

    Examples
    --------
    >>> bc.fit(bc.read("data/sample_batch.csv", gold="data/sample_truth.csv"), engine="map").gold_check()["tasks"]
    300
    """
    sampling = Sampling(chains, draws, seed, prior_predictive)
    if engine not in ENGINES:
        raise InputError(f"there is no engine {engine!r}: choose {', '.join(ENGINES)}")
    if isinstance(log, Mapping) and log and all(isinstance(each, VoteLog) for each in log.values()):
        if prior is not None:
            raise InputError(f"{option('prior')} is only for one question of classes")
        return FormFit(
            {
                name: _fit(with_given(each, content), model, engine, None, sampling, gold_model)
                for name, each in log.items()
            }
        )
    prior = prior_in(log) if prior is None else prior
    previous = None if prior is None else class_fit(prior, option("prior"))
    if previous is not None and previous.learned is None:
        raise InputError(
            f"{option('prior')} cannot carry on what the model {previous.model} learned: give both logs to one fit "
            "with that model"
        )
    return _fit(_read(log, previous, content), model, engine, previous, sampling, gold_model)


def refit(like: Fitted, log: VoteLog, sampling: Sampling) -> Fitted:
    """A quick fit of other votes, by the same model with the same priors."""
    if isinstance(like, KindFit):
        return fit_kind(log, like.worker_model, sampling)
    assert isinstance(like, Fit)
    return fit_classes(log, WholeLog.of(log), None, like.labeller.learner, like.model, "map", sampling)


def _read(source: Any, previous: Fit | None, content: Any) -> VoteLog | ShardedLog:
    if isinstance(source, VoteLog | ShardedLog):
        return source if content is None else with_given(WholeLog.of(source).in_memory, content)
    if previous is None and content is None and calls_for_shards(source):
        with suppress(NeedsMemory):
            return read_shards(source)
    return read(source, content=content, **(previous.reading if previous and not is_batch(source) else {}))


def _fit(
    log: VoteLog | ShardedLog,
    model: ModelChoice,
    engine: str,
    previous: Fit | None,
    sampling: Sampling,
    gold_model: GoldModel | None,
) -> Fitted:
    given = WholeLog.of(log)
    picked = sample.is_picked(given)
    whole = sample.set_aside(given) if picked else given
    if whole.outline.answers in KIND_MODELS:
        found: Fitted = _fit_kind(whole, model, engine, previous, sampling, gold_model)
    else:
        found = _fit_classes(log, whole, model, engine, previous, sampling, gold_model, picked)
    return replace(found, posterior=sample.with_picked(found.posterior)) if picked else found


def _fit_kind(
    whole: WholeLog,
    model: ModelChoice,
    engine: str,
    previous: Fit | None,
    sampling: Sampling,
    gold_model: GoldModel | None,
) -> KindFit:
    own_type = KIND_MODELS[whole.outline.answers]
    for_classes = {
        option("prior"): previous,
        option("gold_model"): gold_model,
        option("engine", engine): engine == "gibbs",
        f"the model {getattr(model, 'name', str(model))!r}": model != AUTO
        and not isinstance(model, own_type),
    }
    for what in filter(for_classes.get, for_classes):
        check_classes(whole.outline, what)
    return fit_kind(
        whole.in_memory, model if isinstance(model, own_type) else own_type(), sampling, engine == "nuts"
    )


def _fit_classes(
    log: VoteLog | ShardedLog,
    whole: WholeLog,
    model: ModelChoice,
    engine: str,
    previous: Fit | None,
    sampling: Sampling,
    gold_model: GoldModel | None,
    picked: bool,
) -> Fit:
    if isinstance(model, tuple(KIND_MODELS.values())):
        raise InputError(
            f"{type(model).__name__} is no model of classes: read the log with {option('answers')}"
        )
    chosen = None if model == AUTO else named(model, max(2, len(log.classes)))
    check_log(whole, in_memory=isinstance(log, VoteLog))
    if isinstance(chosen, CustomModel):
        if whole.votes_alone is not whole:
            raise InputError(
                f"a model of your own takes no {option('content')} and no task without votes; it can read `log.inputs`"
            )
        if engine not in (AUTO, "nuts") or previous or gold_model:
            raise InputError(
                "a model of your own is sampled by NUTS and holds gold fixed, so it takes no other engine, no prior "
                "fit and no gold model"
            )
        return fit_own(whole.in_memory, chosen, sampling)
    earlier = None
    if previous:
        log, earlier = without_repeats(whole.in_memory, joined(previous.log, previous.earlier))
        whole = WholeLog.of(log)
    both = with_earlier(whole, earlier)
    if engine in ("gibbs", "nuts"):
        check_matrices(both)
    learner = learner_for(both, chosen, isinstance(model, str), gold_model or GoldModel())
    if picked:
        # Gold that was picked by its class would teach that each class is as common as it is there.
        learner = replace(learner, gold_model=NO_EFFECTS)
    return fit_classes(log, whole, earlier, learner, chosen.name if chosen else AUTO, engine, sampling)

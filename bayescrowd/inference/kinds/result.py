"""The fit of ratings, pairs or several labels, and its folder."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from bayescrowd.answers.pairs import Ranking
from bayescrowd.answers.ratings import Ratings
from bayescrowd.answers.scales import as_voted, gold_scale
from bayescrowd.files import documents
from bayescrowd.files.results import FIT_FILE
from bayescrowd.files.storage import Files
from bayescrowd.inference import stored
from bayescrowd.inference.checks import caveats
from bayescrowd.inference.engines.propagation import Solution, solve
from bayescrowd.inference.fitted import Fitted
from bayescrowd.inference.kinds import calibration, doubts
from bayescrowd.logs import VoteLog, read, store
from bayescrowd.logs.votelog import PAIRS, RATINGS, SEVERAL
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.words import counted, listed
from bayescrowd.models import KIND_MODELS
from bayescrowd.models.kinds.interface import KindModel, Parameters
from bayescrowd.models.kinds.traits import Crowd
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import Z90

ENGINE = "propagation"


@dataclass(frozen=True, eq=False, repr=False)
class KindFit(Fitted):
    """The fit of ratings, pairs or several labels.

    Attributes
    ----------
    labels : pandas.DataFrame
        For ratings `task, score, score_low, score_high, votes`, and on a short scale `label, confidence` and
        `p_<step>`. Otherwise `task, label, confidence, votes`, and `p_` for each outcome or box. Then the task's
        inputs, and `flag`.
    workers : pandas.DataFrame
        `worker, votes`, `skill` with `_low` and `_high`, `flag, kind`, and her traits: `careful`, and
        `bias, scale, noise` for ratings, `reliability, lean` for pairs, or `finds, adds` for several labels.
    review : pandas.DataFrame
        The least sure tasks, for an expert to fill in.
    posterior : xarray.DataTree
        Draws of each worker's skill and traits, and of the items' scores or the first 1,000 tasks' truths.
    warnings : tuple of Caveat
    log : VoteLog

    Examples
    --------
    >>> bc.fit("data/sample_ratings.csv").labels.columns[:5].tolist()
    ['task', 'score', 'score_low', 'score_high', 'votes']
    """

    log: VoteLog
    worker_model: KindModel[Any]
    parameters: Parameters
    calibration: Floats
    from_votes: Floats
    """The belief about each task before calibration. A sampled task's own gold has no part in it."""
    validated: Floats
    """The belief about each task of `sample`, from a fit and a calibration that did not see its gold."""
    posterior: Any
    converged: bool
    earlier: None = None

    def __repr__(self) -> str:
        return f"<Fit of {self.log}>"

    def calibrated(self, belief: Floats) -> Floats:
        ends = self.answers.ends if isinstance(self.answers, Ratings) else None
        return calibration.applied(self.log.answers, self.calibration, belief, ends)

    @cached_property
    def belief(self) -> Floats:
        return self.calibrated(self.from_votes)

    @cached_property
    def on_votes_scale(self) -> tuple[VoteLog, Floats]:
        log = as_voted(self.log)
        return log, self.belief if log is self.log else self.from_votes

    @cached_property
    def solution(self) -> Solution:
        """The parameters applied to the log again, so that a stored fit gives what a new one does."""
        return solve(self.worker_model, self.marked, self.parameters)

    @cached_property
    def without_vote(self) -> Floats:
        """The belief about each vote's task from the other voters, on the scale of the votes."""
        return self.solution.without_vote

    @cached_property
    def worker_draws(self) -> Mapping[str, Floats]:
        return {"skill": self.posterior["posterior"]["skill"].values.reshape(-1, len(self.log.workers))}

    @property
    def traits(self) -> Mapping[str, Floats]:
        return {"careful": self.parameters.crowd.care, **self.worker_model.described(self.parameters)}

    @cached_property
    def workers(self) -> pd.DataFrame:
        return super().workers.assign(**self.traits)

    def _peers(self, marked: VoteLog) -> Floats:
        return self.answers.coarse_belief(self.without_vote).copy()

    @cached_property
    def warnings(self) -> tuple[Caveat, ...]:
        return (
            *caveats.on_the_log(self.log, self.beyond_chance),
            *self._own_warnings(),
            *caveats.on_em(self.converged),
        )

    def _own_warnings(self) -> Iterator[Caveat]:
        if self.beyond_chance:
            expected, _ = self.answers.moments(self.from_votes[self.log.check > 0])
            yield from doubts.on_disagreement(self.answers.features[self.sample.gold], expected)
        if self.log.answers == RATINGS:
            yield from doubts.on_scale(self.log)
            yield from doubts.on_outlier(self.sample, self.validated)

    def label(self, votes: Any, **reading: Any) -> pd.DataFrame:
        """Score or label new votes, from known and new workers, without refitting.

        Parameters
        ----------
        votes : VoteLog, or anything that `read` takes
        **reading
            Options of `read`.

        Returns
        -------
        pandas.DataFrame with the columns of `labels`.

        Examples
        --------
        >>> len(bc.fit("data/sample_ratings.csv").label("data/sample_ratings.csv"))
        100
        """
        log = votes if isinstance(votes, VoteLog) else read(votes, **self.reading | reading)
        if log.answers != self.log.answers or (log.answers == SEVERAL and log.options != self.log.options):
            raise InputError(f"the fit is of {self.log}, but these are {log}")
        known = self.parameters.among(self.log.workers.get_indexer(log.workers))
        return self.answers.table(log, self.calibrated(solve(self.worker_model, log, known).belief))

    def gold_check(self) -> dict[str, float] | None:
        """Cross-validated scores on the tasks of `sample`."""
        if not len(gold := self.sample.gold):
            return None
        truth, (mean, variance) = self.answers.features[gold], self.answers.moments(self.validated)
        squared = float(np.mean((truth - mean) ** 2))
        if self.log.answers == RATINGS:
            plain = (
                np.bincount(self.sample.task, self.log.numbers[self.sample.label]) / self.sample.task_votes
            )
            origin, stretch = gold_scale(self.log)
            found = {
                "rmse": squared**0.5,
                "coverage": np.mean(abs(truth - mean) <= Z90 * np.sqrt(variance)),
                "mean_rmse": np.mean((truth[:, 0] - origin - stretch * plain) ** 2) ** 0.5,
            }
        elif self.log.answers == PAIRS:
            found = {"accuracy": np.mean(mean.argmax(axis=1) == gold), "brier": 3 * squared}
        else:
            ticked = mean > 0.5
            f1 = 2 * (ticked * truth).sum() / max(float(ticked.sum() + truth.sum()), 1)
            found = {"accuracy": np.mean(ticked == truth), "f1": f1, "brier": squared}
        return {"tasks": len(gold)} | {name: float(value) for name, value in found.items()}

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"model": self.worker_model.name, "engine": ENGINE}

    def files(self) -> Files:
        import xarray as xr

        arrays = {"crowd": asdict(self.parameters.crowd), "job": self.parameters.job}
        arrays["fit"] = {name: getattr(self, name) for name in ("calibration", "from_votes", "validated")}
        groups = {
            group: xr.Dataset(
                {
                    name: ([f"{name}_{at}" for at in range(np.ndim(each))], np.asarray(each, float))
                    for name, each in values.items()
                }
            )
            for group, values in arrays.items()
        }
        model: Any = self.worker_model
        return {
            **super().files(),
            "labeller.nc": xr.DataTree.from_dict(
                {"/": xr.Dataset(attrs={"format": stored.KINDS_FORMAT}), **groups}
            ),
            FIT_FILE: asdict(
                KindDescription(stored.KINDS_FORMAT, self.log.answers, asdict(model), self.converged)
            ),
        }


@dataclass(frozen=True, eq=False, repr=False)
class PairFit(KindFit):
    """The fit of pairs, which ranks the items too.

    Attributes
    ----------
    items : pandas.DataFrame
        `item, score, score_low, score_high, rank, rank_low, rank_high, comparisons, group`. A higher score wins.
    next_pairs : pandas.DataFrame
        The comparisons most worth asking for: `left, right, chance, why`.

    Examples
    --------
    >>> bc.fit("data/sample_pairs.csv").items["rank"].tolist()
    [1, 2, 3, 4, 5, 6]
    """

    @cached_property
    def ranking(self) -> Ranking:
        means, draws = self.posterior["posterior_mean"], self.posterior["posterior"]["score"].values
        return Ranking(
            self.log, means["score"].values, draws.reshape(-1, draws.shape[2]), means["group"].values
        )

    @property
    def items(self) -> pd.DataFrame:
        return self.ranking.items

    @property
    def next_pairs(self) -> pd.DataFrame:
        return self.ranking.next_pairs

    def beats(self, first: Any, second: Any) -> float:
        """The probability that the first item has the higher score.

        Parameters
        ----------
        first, second : str

        Returns
        -------
        float
            NaN if no chain of comparisons joins them.

        Examples
        --------
        >>> ranked = bc.fit("data/sample_pairs.csv")
        >>> ranked.beats(ranked.items["item"][0], ranked.items["item"][5]) > 0.99
        True
        """
        codes = self.log.items.get_indexer([str(first), str(second)])
        if (codes < 0).any():
            raise InputError(
                f"there is no item {(first, second)[codes.argmin()]!r} among {listed(self.log.items)}"
            )
        return float(self.ranking.chance(codes[:1], codes[1:])[0])

    def _own_warnings(self) -> Iterator[Caveat]:
        yield from super()._own_warnings()
        if (groups := self.ranking.group.max()) > 1:
            yield Caveat(
                "separate-groups",
                f"The items fall into {counted(groups, 'group')} that were never compared, so scores and ranks hold "
                "only within a group. `next_pairs.csv` starts with pairs that would join them.",
            )
        if np.mean(self.log.task_votes > 1) < 0.1:
            yield Caveat(
                "one-vote-a-pair",
                "Nearly every task has one vote. That is enough for the ranking and the win rates, but a single "
                "task's label and confidence then mostly repeat the ranking.",
            )
        sides = self.log.sides[:, self.log.task]
        left, right = np.where(self.log.swapped, sides[::-1], sides)
        if not np.isin(left, right).any():
            yield Caveat(
                "fixed-sides",
                "No item was shown on both sides, so a lean toward one side cannot be told from a better item, and "
                "the intervals are wider for it. Swap the sides at random.",
            )

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"items": len(self.log.items), "groups": int(self.ranking.group.max())}

    def files(self) -> Files:
        ranked = {
            "items.csv": self.items,
            "chances.csv": self.ranking.chances,
            "next_pairs.csv": self.next_pairs,
        }
        return {**ranked, **super().files()}


def fit_type(log: VoteLog) -> type[KindFit]:
    return PairFit if log.answers == PAIRS else KindFit


@dataclass(frozen=True)
class KindDescription:
    """fit.json."""

    format: int
    answers: str
    priors: dict[str, float]
    converged: bool

    def __post_init__(self) -> None:
        self.built()

    def built(self) -> KindModel[Any]:
        if self.answers not in KIND_MODELS:
            raise ValueError(f"there is no kind of answer {self.answers!r}")
        model: KindModel[Any] = msgspec.convert(self.priors, KIND_MODELS[self.answers])
        return model


def load_kind(folder: Path) -> KindFit:
    made = documents.read_document(folder / FIT_FILE, "a fit", KindDescription, version=stored.KINDS_FORMAT)
    log, tree = store.load(folder), stored.read_tree(folder / "labeller.nc")
    try:
        crowd, job, own = (
            {name: each.values for name, each in tree[group].items()} for group in ("crowd", "job", "fit")
        )
        parameters = Parameters(Crowd(**crowd), job)
        whole = (len(parameters.crowd.care), len(own["from_votes"]), made.answers) == (
            len(log.workers),
            len(log.tasks),
            log.answers,
        )
    except (KeyError, TypeError):
        whole = False
    if not whole:
        raise InputError(f"the files in {folder} are not of one fit: fit the log again")
    posterior = stored.read_tree(folder / "posterior.nc")
    return fit_type(log)(log, made.built(), parameters, **own, posterior=posterior, converged=made.converged)

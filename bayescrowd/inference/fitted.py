"""What every fit is, whatever its kind of answer and however its log is stored."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd.answers import Answers, Compared, Labelled, answers_of
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference.checks.agreement import beyond_chance
from bayescrowd.inference.earlier import joined
from bayescrowd.inference.measures import Measure
from bayescrowd.inference.posterior.groups import plain_group
from bayescrowd.inference.review import Tabled, check_table, keeping_answers, review_table
from bayescrowd.logs import VoteLog, read, store
from bayescrowd.logs.voters import merged_rings
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.shards import InMemory, Shards
from bayescrowd.workers.copies import with_copies
from bayescrowd.workers.decline import lapsed
from bayescrowd.workers.judges import panel_worth
from bayescrowd.workers.record import Record
from bayescrowd.workers.table import NOT_TRYING, Watched, worker_table
from bayescrowd.workers.watching import idle, other_accounts


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fitted(Result):
    """A log, a belief about each of its tasks, and a posterior of its workers.

    Its tables are sums over the log's shards. Only `log`, and the arrays that go by its tasks or votes, need all of
    it in memory.
    """

    whole: WholeLog
    posterior: Any
    earlier: VoteLog | None = None
    """The votes of the batches that served as the prior."""

    @property
    @abstractmethod
    def belief(self) -> Floats:
        """About each task. Unlike `settled`, it does not put gold in its place."""

    @property
    @abstractmethod
    def warnings(self) -> tuple[Caveat, ...]: ...

    @property
    @abstractmethod
    def measures(self) -> Sequence[Measure]:
        """What can be estimated over the tasks."""

    @abstractmethod
    def gold_check(self) -> dict[str, float] | None: ...

    @abstractmethod
    def belief_about(self, log: VoteLog) -> Floats:
        """About other tasks, from known and new workers."""

    @abstractmethod
    def _compared(self) -> Shards[Compared]:
        """`all_votes` as coarse classes, each beside what the other workers say."""

    @property
    def log(self) -> VoteLog:
        return self.whole.in_memory

    @property
    def size(self) -> str:
        """The log, in words."""
        return repr(self.log)

    @property
    def questions(self) -> Mapping[str, Self]:
        """As for a form."""
        return {"": self}

    def in_memory(self) -> "Fitted":
        return self

    @property
    def approximate(self) -> bool:
        """Whether the workers' intervals come from an approximation."""
        return True

    @property
    def checked_measures(self) -> Sequence[Measure]:
        """What the size of a check is chosen for."""
        return self.measures

    @cached_property
    def answers(self) -> Answers:
        return answers_of(self.whole.outline)

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `read` for further votes on this job."""
        return self.answers.reading | {"like": self.whole.outline.reading}

    def label(self, votes: Any, **reading: Any) -> pd.DataFrame:
        """Label or score new votes, from known and new workers, without refitting.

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
        >>> len(fit.label("data/sample_batch.csv"))
        300
        """
        log = votes if isinstance(votes, VoteLog) else read(votes, **self.reading | reading)
        if not self.answers.admits(answers_of(log)):
            raise InputError(f"the fit is of {self.size}, but these are {log}")
        return self.answers.table(log, self.belief_about(log))

    def knows(self, workers: pd.Index) -> Bools:
        """Whether the fit has learned about each."""
        return np.asarray(workers.isin(self.all_votes.workers))

    @cached_property
    def settled(self) -> Floats:
        return self.answers.settled(self.log, self.belief)

    @cached_property
    def labelled(self) -> Shards[Labelled]:
        return InMemory([Labelled(self.log, self.belief)])

    @property
    def on_votes_scale(self) -> Shards[Labelled]:
        """The same, for holding votes against: gold for ratings may have a scale of its own."""
        return self.labelled

    @cached_property
    def tabled(self) -> Shards[Tabled]:
        return self.labelled.map(_tabled)

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self.tabled.collected()[0].labels

    @cached_property
    def review(self) -> pd.DataFrame:
        return review_table(self.tabled)

    @cached_property
    def sample(self) -> VoteLog:
        """The tasks whose gold is a random sample."""
        known = self.whole.gold_tasks
        return known.keep_tasks(known.check > 0)

    @property
    def originals(self) -> Ints:
        """For each worker, this log's first: the account or judge that she copies, or else her own code."""
        return np.asarray(self.posterior["constant_data"]["original"].values)

    @cached_property
    def all_votes(self) -> WholeLog:
        """The log followed by any earlier batches, with each copy as a further sample of her original."""
        return with_copies(with_earlier(self.whole, self.earlier), self.originals)

    def without_copies(self, log: WholeLog) -> WholeLog:
        """This log, with or without the earlier ones, with one vote for each ring."""
        own = np.arange(len(log.workers))
        source = self.all_votes.outline.source[own]
        if (source == log.outline.source).all():
            return log
        return log.with_fields(source=np.where(source < len(own), source, own)).map(merged_rings)

    @property
    def as_meant(self) -> WholeLog:
        """The log without the votes that were taken for slips."""
        return self.whole

    @cached_property
    def beyond_chance(self) -> bool:
        """Whether the workers, with those of any earlier batch, agree more than guessers would."""
        return beyond_chance(self.without_copies(with_earlier(self.whole, self.earlier)))

    @cached_property
    def worker_draws(self) -> Mapping[str, Floats]:
        """(draw, worker) arrays of `skill`, and for classes of `accuracy`, as gold and people correct them."""
        draws = self.posterior["posterior"].to_dataset()
        if "corrected" in self.posterior:
            draws = draws.assign(self.posterior["corrected"].data_vars)
        workers = len(self.whole.workers)
        return {
            name: draws[name].values.reshape(-1, workers) for name in ("accuracy", "skill") if name in draws
        }

    @property
    def interval_draws(self) -> Mapping[str, Floats]:
        """The same, with any doubt that all workers share. It widens their intervals, and moves no flag."""
        return self.worker_draws

    @cached_property
    def record(self) -> Record:
        return Record.of(self.on_votes_scale)

    @cached_property
    def workers(self) -> pd.DataFrame:
        workers = len(self.whole.workers)
        copies = other_accounts(self.originals, self.all_votes.workers)
        fallen, unoccupied = self._lapsed_and_idle()
        watched = Watched(copies[:workers], fallen[:workers], unoccupied[:workers])
        draws = self.worker_draws, self.interval_draws
        return worker_table(self.whole, *draws, self.record, watched, self.beyond_chance)

    def _lapsed_and_idle(self) -> tuple[Floats, Bools]:
        census = self.whole.census
        ordered = "time" in self.whole.outline.details or self.all_votes.census.tasks > census.tasks
        controls = census.real_tasks < census.tasks
        unknown = np.full(len(self.whole.workers), np.nan), np.zeros(len(self.whole.workers), bool)
        if not ordered and not controls:
            return unknown
        compared = self._compared()
        return (
            lapsed(compared, census.tasks) if ordered else unknown[0],
            idle(compared, census.tasks) if controls else unknown[1],
        )

    @property
    def not_trying(self) -> Bools:
        """The workers who probably guess, give one answer or fail the controls."""
        return np.asarray(self.workers["flag"].isin(NOT_TRYING))

    @cached_property
    def panel_worth(self) -> float | None:
        """How many independent votes the judges of a task are worth, or None without judges."""
        return panel_worth(self.on_votes_scale) if self.whole.judge.any() else None

    def summary(self) -> dict[str, Any]:
        log = self.whole
        return {
            "answers": log.outline.answers,
            "votes": log.census.votes,
            "workers": len(log.workers),
            "judges": int(log.judge.sum()),
            "panel_worth": self.panel_worth,
            "tasks": log.census.tasks,
            "reading": list(log.outline.notes),
            "approximate_intervals": self.approximate,
            "basis": "gold" if len(self.sample.gold) else "votes",
            "gold": self.gold_check(),
            "warnings": list(self.warnings),
        }

    def files(self) -> Files:
        return {
            **self._votes_and_labels(),
            "workers.csv": self.workers,
            "review.csv": partial(keeping_answers, self.whole, self.review),
            "check.csv": partial(keeping_answers, self.whole, check_table(self.whole)),
            "posterior.nc": self.posterior,
        }

    def _votes_and_labels(self) -> Files:
        return {"labels.csv": self.labels, **store.files(self.log)}


def with_earlier(log: WholeLog, earlier: VoteLog | None) -> WholeLog:
    return log if earlier is None else WholeLog.of(joined(log.in_memory, earlier))


def copies_group(originals: Ints) -> dict[str, Any]:
    """The group of the posterior from which `Fitted.originals` is read."""
    return {"constant_data": plain_group({"original": (("account",), originals)}, {})}


def _tabled(labelled: Labelled) -> Tabled:
    return Tabled(labelled.log, answers_of(labelled.log).table(*labelled))

"""What every fit is, whatever its kind of answer."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.answers import Answers, answers_of, coarsened
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference.checks.agreement import beyond_chance
from bayescrowd.inference.earlier import joined
from bayescrowd.inference.forms import check_table, keeping_answers, review_table
from bayescrowd.logs import VoteLog, store
from bayescrowd.logs.votelog import CLASSES, SEVERAL
from bayescrowd.messages.caveats import Caveat
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.workers.copies import one_vote_a_ring, originals, with_copies
from bayescrowd.workers.judges import panel_worth
from bayescrowd.workers.table import NOT_TRYING, worker_table
from bayescrowd.workers.watching import Watched


class Fitted(Result):
    """A log, and a belief about each of its tasks. `answers` knows how to read the beliefs."""

    log: VoteLog
    posterior: Any
    earlier: VoteLog | None

    @property
    @abstractmethod
    def belief(self) -> Floats:
        """About each task. Unlike `settled`, it does not put gold in its place."""

    @cached_property
    @abstractmethod
    def without_vote(self) -> Floats:
        """The belief about each vote's task from the other workers' votes."""

    @cached_property
    @abstractmethod
    def worker_draws(self) -> Mapping[str, Floats]:
        """(draw, worker) arrays of `skill`, and for classes of `accuracy`."""

    @cached_property
    @abstractmethod
    def warnings(self) -> tuple[Caveat, ...]: ...

    @abstractmethod
    def label(self, votes: Any, **reading: Any) -> pd.DataFrame: ...

    @abstractmethod
    def gold_check(self) -> dict[str, float] | None: ...

    @abstractmethod
    def _peers(self, marked: VoteLog) -> Floats:
        """(vote, coarse class): what the other workers say of each vote of `marked`."""

    @property
    def approximate(self) -> bool:
        """Whether the workers' intervals come from an approximation."""
        return True

    @cached_property
    def answers(self) -> Answers:
        return answers_of(self.log)

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `read` for further votes on this job."""
        names = {CLASSES: self.log.classes}.get(self.log.answers)
        return {
            "answers": self.log.answers,
            "classes": self.log.options if self.log.answers == SEVERAL else names,
        }

    @cached_property
    def settled(self) -> Floats:
        return self.answers.settled(self.log, self.belief)

    @cached_property
    def on_votes_scale(self) -> tuple[VoteLog, Floats]:
        """The log and `belief`, for holding votes against: gold for ratings may have a scale of its own."""
        return self.log, self.belief

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self.answers.table(self.log, self.belief)

    @cached_property
    def workers(self) -> pd.DataFrame:
        watched = Watched.of(
            coarsened(self.log), coarsened(self.marked), self.originals, lambda _: self._peers(self.marked)
        )
        log, belief = self.on_votes_scale
        return worker_table(log, self.worker_draws, belief, self.beyond_chance, watched)

    @cached_property
    def originals(self) -> Ints:
        """For each worker, this log's first: the account or judge that she copies, or else her own code."""
        return originals(joined(self.log, self.earlier))

    @cached_property
    def marked(self) -> VoteLog:
        """The log followed by any earlier batches, with copies marked as samples of their originals."""
        return with_copies(joined(self.log, self.earlier), self.originals)

    @cached_property
    def voters(self) -> VoteLog:
        """The log, with one vote for each ring of copies."""
        own = np.arange(len(self.log.workers))
        source = self.marked.source[own]
        return one_vote_a_ring(replace(self.log, source=np.where(source < len(own), source, own)))[0]

    @cached_property
    def beyond_chance(self) -> bool:
        """Whether the workers, with those of any earlier batch, agree more than guessers would."""
        return beyond_chance(joined(self.voters, self.earlier))

    @property
    def not_trying(self) -> Bools:
        """The workers who probably guess, give one answer or fail the controls."""
        return np.asarray(self.workers["flag"].isin(NOT_TRYING))

    @cached_property
    def review(self) -> pd.DataFrame:
        return review_table(self.log, self.labels)

    @cached_property
    def sample(self) -> VoteLog:
        """The tasks whose gold is a random sample."""
        return self.log.keep_tasks(self.log.check > 0)

    @cached_property
    def panel_worth(self) -> float | None:
        """How many independent votes the judges of a task are worth, or None without judges."""
        if not self.log.judge.any():
            return None
        return panel_worth(
            coarsened(self.log), self.answers.coarse_belief(self.answers.settled(*self.on_votes_scale))
        )

    def summary(self) -> dict[str, Any]:
        log = self.log
        return {
            "answers": log.answers,
            "votes": len(log.task),
            "workers": len(log.workers),
            "judges": int(log.judge.sum()),
            "panel_worth": self.panel_worth,
            "tasks": len(log.tasks),
            "reading": list(log.notes),
            "approximate_intervals": self.approximate,
            "basis": "gold" if len(self.sample.gold) else "votes",
            "gold": self.gold_check(),
            "warnings": list(self.warnings),
        }

    def files(self) -> Files:
        return {
            "labels.csv": self.labels,
            "workers.csv": self.workers,
            "review.csv": partial(keeping_answers, self.log, self.review),
            "check.csv": partial(keeping_answers, self.log, check_table(self.log)),
            "posterior.nc": self.posterior,
            **store.files(self.log),
        }

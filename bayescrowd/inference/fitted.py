"""What every fit is, whatever its kind of answer and however its log is stored."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd.answers import Answers, Labelled, answers_of
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference.checks.caveats import on_selection, on_unused_content, on_unvoted
from bayescrowd.inference.content.effect import ContentEffect
from bayescrowd.inference.content.prior import ContentPrior
from bayescrowd.inference.earlier import joined
from bayescrowd.inference.measures import Measure
from bayescrowd.inference.posterior.groups import plain_group
from bayescrowd.inference.proxies.regression import Proxy, has_both
from bayescrowd.inference.proxies.standing import judges_table
from bayescrowd.inference.review import Tabled, check_table, keeping_answers, review_table
from bayescrowd.logs import VoteLog, read, store
from bayescrowd.logs.reading.content import unvoted_log
from bayescrowd.logs.reading.reading import NONE
from bayescrowd.logs.whole import WholeLog
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option
from bayescrowd.numerics.arrays import Bools, Floats, Ints
from bayescrowd.shards import InMemory, Shards
from bayescrowd.workers.account import Account
from bayescrowd.workers.copies import Copies, settling_tasks, with_copies
from bayescrowd.workers.judges import panel_worth
from bayescrowd.workers.table import worker_table
from bayescrowd.workers.verdicts import Verdicts

CONTENT = "content"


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
    known_account: Account | None = None
    """That of `all_votes`, if it is at hand."""

    @property
    @abstractmethod
    def belief(self) -> Floats:
        """About each task. Unlike `settled`, it does not put gold in its place."""

    @property
    @abstractmethod
    def content(self) -> ContentPrior | None:
        """What gives each task its own prior, if the fit uses content."""

    @property
    @abstractmethod
    def validated_by_votes(self) -> Floats:
        """As `validated`, without content."""

    @abstractmethod
    def _of_votes(self, votes: WholeLog) -> Self:
        """`by_votes`, whose log is that one."""

    @abstractmethod
    def _caveats(self) -> Iterator[Caveat]: ...

    @property
    @abstractmethod
    def measures(self) -> Sequence[Measure]:
        """What can be estimated over the tasks."""

    @abstractmethod
    def measures_of_people(self, proxy: Proxy) -> Sequence[Measure]:
        """The same, as people would have them."""

    @abstractmethod
    def gold_check(self) -> dict[str, float] | None: ...

    @abstractmethod
    def belief_about(self, log: VoteLog) -> Floats:
        """About other tasks, from known and new workers."""

    @property
    def log(self) -> VoteLog:
        return self.whole.in_memory

    @cached_property
    def by_votes(self) -> Self:
        """The fit without content, and of only the tasks that have votes.

        Pay, verdicts and groups rest on this. Content is a prediction: to copy it must not pay, and a chance gap
        between groups must not feed itself.
        """
        votes = self.whole.votes_alone
        return self if votes is self.whole else self._of_votes(votes)

    @cached_property
    def validated(self) -> Floats:
        """The belief about each task of `sample`, from a fit that did not see its gold."""
        return (
            np.asarray(self.posterior[CONTENT]["validated"].values)
            if self.content
            else self.validated_by_votes
        )

    @cached_property
    def content_effect(self) -> ContentEffect | None:
        """What content did to the labels, or None if the fit uses none."""
        if self.content is None:
            return None
        own = self.by_votes
        checked = Labelled(own.sample, self.validated[self.sample.voted]), own.validated
        voted = Labelled(self.log.keep_tasks(self.log.voted), own.belief)
        return ContentEffect.of(
            self.content, self.answers, voted, int((~self.log.voted & ~self.log.has_gold).sum()), checked
        )

    @cached_property
    def warnings(self) -> tuple[Caveat, ...]:
        unused = self.whole.outline.content.size and self.content is None
        unvoted = () if self.by_votes is self else on_unvoted(self.log, self.content is not None)
        return (*self.by_votes._caveats(), *([on_unused_content()] if unused else []), *unvoted)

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
        return (*self.by_votes.measures, *self.label_measures)

    @cached_property
    def answers(self) -> Answers:
        return answers_of(self.whole.outline)

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `read` for further votes on this job."""
        return self.answers.reading | {"like": self.whole.outline.reading}

    def label(self, votes: Any = None, **reading: Any) -> pd.DataFrame:
        """Label or score new votes, from known and new workers, without refitting.

        Parameters
        ----------
        votes : VoteLog, or anything that `read` takes
            A fit with content needs none, and then labels the table of tasks that is given as `inputs`.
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
        log = self._tasks_alone(**reading) if votes is None else votes
        log = log if isinstance(log, VoteLog) else read(log, **self.reading | reading)
        if not self.answers.admits(answers_of(log)):
            raise InputError(f"the fit is of {self.size}, but these are {log}")
        if log.content.size and not self.whole.outline.content.size:
            raise InputError(
                f"this fit has learned nothing from content: fit the votes again with {option('content')}"
            )
        declined = not log.content.size and log.reading is not None and log.reading.content == (NONE,)
        return self.answers.table(log, (self.by_votes if declined else self).belief_about(log))

    def _tasks_alone(self, inputs: Any = None, content: Any = None) -> VoteLog:
        if self.content is None or inputs is None:
            raise InputError(
                f"give the votes to label. Only a fit with {option('content')} labels a table of {option('inputs')} "
                "without any"
            )
        reading = self.log.reading
        return unvoted_log(self.log, inputs, reading.content if content is None and reading else content)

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
        first = settling_tasks(with_earlier(self.whole.votes_alone, self.earlier), self.copies)
        return review_table(
            self.tabled, [*first, *(self.content_effect.contradicted if self.content_effect else ())]
        )

    @cached_property
    def sample(self) -> VoteLog:
        """The tasks whose gold is a random sample."""
        known = self.whole.gold_tasks
        return known.keep_tasks(known.check > 0)

    @property
    def copies(self) -> Copies:
        """Of all batches' workers, with this log's first."""
        return Copies(*(self.posterior["constant_data"][name].values for name in Copies._fields))

    @cached_property
    def all_votes(self) -> WholeLog:
        """The votes followed by any earlier batch's, with each copy as a further sample of her original."""
        return with_copies(
            with_earlier(self.whole.votes_alone, self.earlier).votes_alone, self.copies.original
        )

    @cached_property
    def own_votes(self) -> WholeLog:
        """The same, without the earlier batches."""
        return (
            self.all_votes
            if self.earlier is None
            else with_copies(self.whole.votes_alone, _among(self.copies, self.whole))
        )

    @property
    def as_meant(self) -> WholeLog:
        """The log without the votes that were taken for slips."""
        return self.whole

    @cached_property
    def verdicts(self) -> Verdicts:
        account = self.known_account or Account.of(self.all_votes)
        latest = account if self.earlier is None else Account.of(self.own_votes)
        return Verdicts(account, latest, self.copies, self.whole.judge)

    @property
    def beyond_chance(self) -> bool:
        """Whether the workers, with those of any earlier batch, agree more than guessers would."""
        return self.verdicts.account.agree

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
        """The same, with any doubt that all workers share. It widens their intervals."""
        return self.worker_draws

    @cached_property
    def workers(self) -> pd.DataFrame:
        return worker_table(self.whole, self.worker_draws, self.interval_draws, self.verdicts)

    @property
    def not_trying(self) -> Bools:
        """The workers who are shown to guess, give one answer or fail the controls."""
        return self.verdicts.not_trying

    @property
    def decisions(self) -> Any:
        """(worker,): as in the roster."""
        return self.verdicts.decision

    @cached_property
    def proxy(self) -> Proxy | None:
        """How judges predict the people who are trying, if the log has enough of both."""
        people = ~self.own_votes.judge & ~self.not_trying
        votes = self.whole.votes_alone
        return Proxy.of(votes, people) if has_both(votes, people) else None

    @property
    def estimated(self) -> Sequence[Measure]:
        """`measures`, which are about people's answers if there are judges and no check."""
        own = self.by_votes
        of_tasks = (
            own.measures_of_people(own.proxy) if own.proxy and not len(own.sample.gold) else own.measures
        )
        return (*of_tasks, *self.label_measures)

    @property
    def estimated_overall(self) -> Sequence[Measure]:
        """The same, for all the tasks together. Content may have decided which got no vote, so those count too."""
        predicted = self.content and not self.proxy and not (self.log.voted | self.log.control).all()
        return (*self.measures, *self.label_measures) if predicted else self.estimated

    @property
    def label_measures(self) -> Sequence[Measure]:
        """What can be estimated about the labels themselves."""
        return ()

    @cached_property
    def judges(self) -> pd.DataFrame | None:
        """Whether each judge can stand in for a person, or None without judges."""
        if not self.whole.judge.any():
            return None
        return judges_table(self.whole.outline, self.proxy, self.by_votes.sample)

    def on_people(self) -> Iterator[Caveat]:
        if self.proxy and self.proxy.selection.picked and not len(self.sample.gold):
            yield on_selection(self.proxy.selection.unseen)

    @cached_property
    def panel_worth(self) -> float | None:
        """How many independent votes the judges of a task are worth, or None without judges."""
        return panel_worth(self.by_votes.on_votes_scale) if self.whole.judge.any() else None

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
            **({"content": asdict(self.content_effect)} if self.content_effect else {}),
            "warnings": list(self.warnings),
        }

    def files(self) -> Files:
        return {
            **self._votes_and_labels(),
            "workers.csv": self.workers,
            **({} if self.judges is None else {"judges.csv": self.judges}),
            "review.csv": partial(keeping_answers, self.whole, self.review),
            "check.csv": partial(keeping_answers, self.whole, check_table(self.whole)),
            "posterior.nc": self.posterior,
        }

    def _votes_and_labels(self) -> Files:
        return {"labels.csv": self.labels, **store.files(self.log)}


def with_earlier(log: WholeLog, earlier: VoteLog | None) -> WholeLog:
    return log if earlier is None else WholeLog.of(joined(log.in_memory, earlier))


def copies_group(copies: Copies) -> dict[str, Any]:
    """The group of the posterior from which `Fitted.copies` is read."""
    variables = {name: (("account",), each) for name, each in copies._asdict().items()}
    return {"constant_data": plain_group(variables, {})}


def content_group(validated: Floats) -> dict[str, Any]:
    """Likewise, for `Fitted.validated`."""
    return {CONTENT: plain_group({"validated": (("checked_task", "belief"), validated)}, {})}


def _among(copies: Copies, log: WholeLog) -> Ints:
    """(worker,): her original among this log's workers, though a busier one may have been only in an earlier batch."""
    original = copies.original[: len(log.workers)]
    _, first, ring = np.unique(original, return_index=True, return_inverse=True)
    return np.where(original < len(original), original, first[ring])


def _tabled(labelled: Labelled) -> Tabled:
    return Tabled(labelled.log, answers_of(labelled.log).table(*labelled))

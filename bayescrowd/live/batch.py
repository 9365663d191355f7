"""`Batch`."""

import secrets
import time
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from bayescrowd import money
from bayescrowd.files.storage import check_folder
from bayescrowd.files.tables import Table
from bayescrowd.files.tables.cells import cell_text
from bayescrowd.live.adding import added
from bayescrowd.live.assignments import Assignment
from bayescrowd.live.making import check_address, content_of, first_events, label_type, prior_fit
from bayescrowd.live.media import media_in
from bayescrowd.live.outlook import blind_outlook
from bayescrowd.live.tables import tasks_of
from bayescrowd.live.terms import terms_of
from bayescrowd.live.work import Work
from bayescrowd.live.worth import MOST_TASKS
from bayescrowd.logs import VoteLog
from bayescrowd.logs.batches import book, events
from bayescrowd.logs.batches.job import TASK, Job, inputs_of
from bayescrowd.logs.batches.question import Question
from bayescrowd.logs.batches.reading import with_votes
from bayescrowd.logs.reading.reading import names
from bayescrowd.logs.votelog import CLASSES
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option

if TYPE_CHECKING:
    from bayescrowd.inference import Fitted
    from bayescrowd.live.closing import Closing
    from bayescrowd.live.forecasting import Forecaster
    from bayescrowd.live.publishing import Draft

LINKS = "workers", "expert", "dashboard"
# `next` reads the new votes when they have grown by this share.
STALE = 0.02
# Without a limit, a batch buys this many votes a task, or this many comparisons an item.
USUAL_VOTES = 3
USUAL_COMPARISONS = 15


class Batch:
    """Tasks that are being labelled. It gives each vote to the task where it is worth most, within a budget.

    Make one with `create`, or `open` its folder. Everything is on disk before a call returns, and several programs
    may have the same batch open.

    Attributes
    ----------
    folder : Path
    labels : pandas.DataFrame
        As a fit's, from all the votes so far.
    fit : Fit
        Of those votes.
    log : VoteLog

    Examples
    --------
    >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="positive,neutral,negative", prompt="Mood?")
    >>> batch.answer(batch.next("ada").id, "positive")
    >>> batch.log
    1 vote by 1 worker on 600 tasks, in 3 classes
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.book = book.Book(folder)
        self.work = Work(self.book, blind_outlook(self.book))

    def __repr__(self) -> str:
        return f"<Batch of {len(self.book.tasks):,} tasks in {self.folder}>"

    @classmethod
    def create(
        cls,
        folder: str | Path,
        tasks: Table,
        *,
        prompt: str,
        classes: Any = None,
        answers: str = CLASSES,
        instructions: str = "",
        consent: str = "",
        show: str | Sequence[str] | None = None,
        media: str | Path | None = None,
        content: str | Sequence[str] | None = None,
        gold: Any = None,
        votes: Any = None,
        judges: str | Sequence[str] | None = None,
        prior: Any = None,
        budget: money.Amount | None = None,
        vote_cost: money.Amount | None = None,
        max_votes: int | None = None,
        error_cost: money.Amount | None = None,
        accuracy: float | None = None,
        session: int | None = None,
        value_high: money.Amount | None = None,
        bonus_cost: money.Amount | None = None,
        rewards: money.Amount | None = None,
        mechanism: str = "posterior",
        currency: str = "USD",
        lease_minutes: float = 10.0,
        id_parameter: str = "worker",
        exit_url: str | None = None,
        simulated: bool = False,
        seed: int = 0,
    ) -> Self:
        """Make a batch in a folder that holds none.

        Parameters
        ----------
        folder : path
        tasks : path or pandas.DataFrame
            A row for each task, with an id in `task` or `id`. For pairs, a row for each item, or `left` and `right`.
        prompt : str
            The question.
        classes : list, or str with commas
            The answers to choose from, the boxes, the steps of a scale, or its two ends.
        answers : {"classes", "ratings", "pairs", "several"}
        instructions, consent : str
            In Markdown.
        show : str or list of str, optional
            The columns that workers see. By default, all but the id and any that is named like a right answer.
        media : path, optional
            The folder of the files that the table names. By default, the table's own.
        content : str or list of str, optional
            The columns that serve as evidence, or "none". By default, the text that is shown.
        gold : path, frame, mapping or column, optional
            Known answers. A few become practice, and the rest are mixed in.
        votes : path, frame or VoteLog, optional
            Votes to start from, such as a judge's. They do not count toward the budget.
        judges : str or list of str, optional
            The workers in `votes` that are models, by name or by a pattern with `*`.
        prior : Fit or its folder, optional
            That of an earlier batch. Those whom it would block are not let in.
        budget, vote_cost : amount, optional
            The most to spend in all, and what a vote pays.
        max_votes : int, optional
            In place of a budget. With a `vote_cost` and no other limit, it is three a task.
        error_cost : amount, optional
            What a wrong label costs you. No vote is bought that is not worth its cost.
        accuracy : float, optional
            Stop when the expert's check shows this accuracy.
        session : int, optional
            The most tasks for one worker.
        value_high, bonus_cost : amount, optional
            What a well-done task is worth to you, and what a bonus pays. Offers are then learned as it goes.
        rewards : amount, optional
            A part of the budget to share out by the quality of work, on closing.
        mechanism : str
            How that quality is scored.
        currency : str
        lease_minutes : float
            How long a task is held for a worker.
        id_parameter : str
            The parameter of the workers' link that holds her id.
        exit_url : str, optional
            Where she is sent at the end. `{worker}` in it stands for her id.
        simulated : bool
            Mark the batch as one for simulated workers.
        seed : int

        Returns
        -------
        Batch

        Examples
        --------
        >>> import pandas as pd
        >>> tasks = pd.DataFrame({"text": ["Win a prize", "Lunch at one?"]})
        >>> bc.Batch.create("spam", tasks, classes=["spam", "ham"], prompt="Is it spam?", max_votes=6)
        <Batch of 2 tasks in spam>
        """
        folder = Path(folder)
        check_folder(folder)
        if book.is_batch(folder):
            raise InputError(f"{folder} holds a batch already: go on with that one, or name another folder")
        if not prompt.strip():
            raise InputError(f"{option('prompt')} must hold the question for the workers")
        if seed < 0:
            raise InputError(f"{option('seed')} must be zero or more, not {seed}")
        question = Question.of(answers, classes)
        terms = terms_of(
            question, gold is not None, budget=budget, vote_cost=vote_cost, max_votes=max_votes,
            error_cost=error_cost, accuracy=accuracy, session=session, value_high=value_high, bonus_cost=bonus_cost,
            rewards=rewards, mechanism=mechanism, currency=currency, lease_minutes=lease_minutes,
        )  # fmt: skip
        table, shown, items, id_type = tasks_of(tasks, question, gold, names(show), seed)
        inputs = inputs_of(table)
        home = Path(media or ("." if isinstance(tasks, pd.DataFrame) else Path(tasks).parent)).resolve()
        sorts = media_in(inputs, shown, home)
        types = {"task": id_type, "label": label_type(question, classes)}
        job = Job(
            prompt=prompt,
            question=question,
            terms=terms,
            instructions=instructions,
            consent=consent,
            shown=shown,
            media=sorts,
            media_folder=str(home),
            content=content_of(
                question, inputs, [name for name in shown if name not in sorts], names(content)
            ),
            items=items,
            types={role: name for role, name in types.items() if name},
            id_parameter=id_parameter,
            exit_url=exit_url and check_address(exit_url, "exit_url"),
            simulated=simulated,
            secrets={name: secrets.token_urlsafe(18) for name in LINKS},
            seed=seed,
        )
        earlier = prior_fit(prior, question)
        first = first_events(job, pd.Index(table[TASK]), votes, judges, earlier)
        if earlier:
            earlier.save(folder / book.PRIOR)
        book.create(folder, job, table, first)
        batch = cls(folder)
        if terms.vote_cost:
            batch.limit_by_default()
        return batch

    def limit_by_default(self) -> None:
        """Give it the usual number of votes, if nothing else would ever stop it."""
        history = self.book.catch_up()
        if history.budget is None and history.max_votes is None and self.book.job.terms.error_cost is None:
            self.set_budget(
                USUAL_COMPARISONS * self.book.job.items or USUAL_VOTES * self.work.router.real_tasks
            )

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        """Go on with a batch.

        Parameters
        ----------
        folder : path

        Returns
        -------
        Batch

        Examples
        --------
        >>> _ = bc.Batch.create("batch", "data/sample_tasks.csv", classes="good,bad", prompt="Mood?")
        >>> bc.Batch.open("batch")
        <Batch of 600 tasks in batch>
        """
        return cls(folder)

    @cached_property
    def _forecaster(self) -> "Forecaster":
        from bayescrowd.live.forecasting import Forecaster

        return Forecaster(self.book)

    def _refresh(self, allowed: int = 0) -> None:
        """Read the news, if there is more than is allowed."""
        with self.book.reading() as history:
            if history.news - self.work.outlook.news > allowed:
                self.work.follow(self._forecaster.outlook())

    def next(self, worker: Any) -> Assignment | None:
        """Give a worker her task. Until she answers it, she gets the same one again.

        Parameters
        ----------
        worker : str

        Returns
        -------
        Assignment, or None if there is nothing for her now

        Examples
        --------
        >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="good,bad", prompt="Mood?")
        >>> batch.next("ada") == batch.next("ada")
        True
        """
        self._refresh(int(STALE * self.book.history.answers))
        if (turn := self.work.turn(cell_text(worker))).state == "wait":
            self._refresh()
            turn = self.work.turn(cell_text(worker))
        return turn.assignment

    def answer(self, assignment: str, label: Any) -> None:
        """Take a worker's answer. The same answer given again counts once.

        Parameters
        ----------
        assignment : str
            The `id` of her assignment.
        label : str, number or list
            A class, a rating, the boxes that she ticked, or "left", "tie" or "right" as she saw the pair.

        Examples
        --------
        >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="good,bad", prompt="Mood?")
        >>> batch.answer(batch.next("ada").id, "good")
        """
        self.work.answer(assignment, label)

    def wanted(self, count: int) -> list[Any]:
        """List the tasks that most need a vote, for posting them elsewhere. Nothing is held for them.

        Parameters
        ----------
        count : int
            The most to list. There are fewer where the budget or the need ends.

        Returns
        -------
        list
            Each task once, best first, with a random few among them.

        Examples
        --------
        >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="a,b", prompt="Mood?", max_votes=50)
        >>> len(batch.wanted(100))
        50
        """
        with self.book.reading() as history:
            self._refresh()
            if count > MOST_TASKS and not self.work.outlook.places.complete:
                self.work.follow(self._forecaster.outlook(tasks=count))
            left = 0 if history.closed else self.work.budget.votes_left
            rng = Random(f"{self.book.job.seed} {history.news}")
            tasks = self.work.router.wanted(count if left is None else min(count, left), rng)
        return [self.work.shown.name(task) for task in tasks]

    def add(self, votes: Any, judges: str | Sequence[str] | None = None) -> None:
        """Take votes from elsewhere. People's count toward the budget, and any that the batch has are passed over.

        Parameters
        ----------
        votes : pandas.DataFrame, path or VoteLog
            `task, worker, label`.
        judges : str or list of str, optional
            The workers that are models, by name or by a pattern with `*`.

        Examples
        --------
        >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="positive,neutral,negative", prompt="?")
        >>> batch.add("data/sample_votes.csv")
        >>> int(batch.labels["votes"].sum())
        800
        """
        if isinstance(votes, pd.DataFrame) and votes.empty:
            return
        with self.book.deciding() as history:
            event = added(votes, judges, self._task_names, self.book.job.question, history, bought=True)
            if event.tasks:
                self.book.append(event)

    @cached_property
    def _task_names(self) -> pd.Index:
        return pd.Index(self.book.tasks[TASK])

    def set_budget(self, budget: money.Amount) -> None:
        """Change the budget. It cannot go below what has been promised.

        Parameters
        ----------
        budget : amount
            In money if the batch has a budget in money, and otherwise in votes.

        Examples
        --------
        >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="a,b", prompt="Mood?", max_votes=50)
        >>> batch.set_budget(70)
        >>> len(batch.wanted(100))
        70
        """
        amount = money.amount(budget, "the budget")
        with self.book.deciding() as history:
            in_money = history.budget is not None
            least = self.work.budget.promised if in_money else Decimal(self.work.budget.votes)
            if not in_money and amount % 1:
                raise InputError(f"this batch's budget counts votes, so give a whole number, not {budget}")
            if amount < least:
                raise InputError(
                    f"the budget cannot be below the {least.normalize():f} that is spent or promised"
                )
            self.book.append(
                events.Budgeted(time.time(), *((amount, None) if in_money else (None, int(amount))))
            )

    def publish(
        self,
        url: str,
        *,
        session: int | None = None,
        minutes: int | None = None,
        places: int | None = None,
        fee: float | None = None,
        study: str | None = None,
    ) -> "Draft":
        """Make a draft study on Prolific, with the token in `PROLIFIC_TOKEN`. From then on, pay is by the session.

        It publishes nothing, and a second call makes no second study. Without a token it only says what to enter.

        Parameters
        ----------
        url : str
            The https address at which the served batch is reached.
        session : int, optional
            The tasks in a session, if the batch does not say. By default 30.
        minutes : int, optional
            How long a session takes. By default, from the answers so far, or else ten seconds a task.
        places : int, optional
            By default as many as the budget allows.
        fee : float, optional
            Prolific's fee with any VAT, as a share of the pay. By default Prolific is asked, or else it is 0.428.
        study : str, optional
            The id of a study that you made by hand.

        Returns
        -------
        Draft

        Examples
        --------
        >>> terms = {"budget": 100, "vote_cost": 0.05, "session": 30}
        >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="a,b", prompt="Mood?", **terms)
        >>> batch.publish("https://labels.example.org").cost
        Decimal('98.54')
        """
        from bayescrowd.live.publishing import publish

        return publish(self.work, url, session, minutes, places, fee, study)

    def close(self, rewards: money.Amount | None = None, mechanism: str | None = None) -> "Closing":
        """Give out no more tasks, and work out the labels, the roster and what each worker is owed.

        Closing again adds any answers that were still on their way, and takes nothing back.

        Parameters
        ----------
        rewards : amount, optional
            A sum to share out by the quality of work, if the batch has none. It must fit in the budget.
        mechanism : str, optional
            In place of the batch's.

        Returns
        -------
        Closing

        Examples
        --------
        >>> batch = bc.Batch.create("batch", "data/sample_tasks.csv", classes="a,b", prompt="Mood?", vote_cost=0.05)
        >>> batch.answer(batch.next("ada").id, "a")
        >>> batch.close().payouts[["worker", "amount"]].values.tolist()
        [['ada', Decimal('0.05')]]
        """
        from bayescrowd.live.closing import close

        return close(self.work, self._forecaster.logger, rewards, mechanism)

    def back_up(self, folder: str | Path) -> None:
        """Copy the batch as it is at one moment, also while it is served.

        Parameters
        ----------
        folder : path
            A new one. It is a batch in its own right, with the same links.

        Examples
        --------
        >>> bc.Batch.create("batch", "data/sample_tasks.csv", classes="a,b", prompt="Mood?").back_up("copy")
        >>> bc.Batch.open("copy")
        <Batch of 600 tasks in copy>
        """
        self.book.back_up(Path(folder))

    @property
    def log(self) -> VoteLog:
        with self.book.reading():
            return self._forecaster.logger.finished_log()

    @property
    def fit(self) -> "Fitted":
        return self._forecaster.fit(with_votes(self.log, self.folder))

    @property
    def labels(self) -> pd.DataFrame:
        log = self.log
        if len(log.task):
            return self._forecaster.fit(log).labels
        blank = {"task": log.typed("task", log.tasks), "label": None, "confidence": float("nan"), "votes": 0}
        return pd.concat([pd.DataFrame(blank), log.inputs], axis=1)

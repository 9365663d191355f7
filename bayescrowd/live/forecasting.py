"""From a batch's votes so far to its outlook, by the same fit as any log gets."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescrowd import inference
from bayescrowd.inference import Fit, Fitted, class_fit
from bayescrowd.live.offering import Offering
from bayescrowd.live.offers import PILOT_CHANCE
from bayescrowd.live.outlook import Outlook, blind_outlook, places_in
from bayescrowd.live.picture import Picture
from bayescrowd.live.picturing import picture_of
from bayescrowd.live.worth import MOST_TASKS, worth_of
from bayescrowd.logs import VoteLog
from bayescrowd.logs.batches.book import Book, prior_in
from bayescrowd.logs.batches.events import Checked
from bayescrowd.logs.batches.log import Logger
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import normalised
from bayescrowd.rewards.mechanisms.trust import ORACLE, spread

# The model is learned again when the votes have grown by this share. In between, it only reads the new ones.
GROWTH = 0.1
LEAST_VOTES = 10
MOST_DISPUTED = 100
# The check shows an accuracy when this much of its posterior is above it. It is looked at after every fit.
SHOWN = 0.975
# A task of the pilot grades its workers' answers too, so being right about it is worth this many times more.
GRADING = 8
_CHAINS = 2
_DRAWS = 100


class Forecaster:
    """It keeps the last fit of a batch."""

    def __init__(self, book: Book) -> None:
        self.book = book
        self.logger = Logger(book)
        self.offering = Offering(book.job.terms, book.job.seed)
        # A pair without votes is judged by its items, which only the whole log does.
        self._of_pairs = book.job.question.has_sides
        self._last: _Fitted | None = None

    @cached_property
    def _prior(self) -> Fit | None:
        folder = prior_in(self.book.folder)
        return class_fit(folder, "a prior") if folder else None

    def fit(self, log: VoteLog) -> Fitted:
        return inference.fit(log, engine="map", prior=self._prior, chains=_CHAINS, draws=_DRAWS)

    def outlook(self, thorough: bool = False, tasks: int = MOST_TASKS) -> Outlook:
        """With `thorough`, any news makes the model be learned again. At most so many `tasks` get places."""
        found = self._outlook(thorough, tasks)
        # Workers are sent away only on a model of all the votes.
        return self._outlook(True, tasks) if found.enough and not thorough else found

    def _outlook(self, thorough: bool, tasks: int) -> Outlook:
        history = self.book.history
        log = self.logger.log()
        last = self._last = self._fitted(log, thorough)
        if last is None:
            return replace(blind_outlook(self.book, tasks), news=history.news)
        fit = last.fit
        belief = self._belief(last, log)
        error = fit.answers.uncertainty(belief)
        accuracy = self.book.job.terms.accuracy
        return Outlook(
            history.news,
            places_in(self.book, _with_grading(log, worth_of(error, self._depth(log))), tasks),
            accuracy is not None and _shows(fit, accuracy),
            _disputed(log, error),
            self._linked(fit),
            self.offering.offers(fit, log, history),
            last.picture,
        )

    def _fitted(self, log: VoteLog, thorough: bool) -> "_Fitted | None":
        history = self.book.history
        last = self._last
        if last and last.checks == history.checks:
            grown = len(log.task) >= (1 + GROWTH) * len(last.fit.log.task)
            if last.news == history.news or not (grown or thorough):
                return last
        if len(log.task) < (1 if self._prior else LEAST_VOTES):
            return None
        try:
            fit = self.fit(log.keep_tasks(log.task_votes > 0) if self._of_pairs else log)
        except InputError:
            # The first few votes may be too little for a model, as when all ratings are the same.
            return last
        return _Fitted(fit, history.news, dict(history.checks), picture_of(fit))

    def _belief(self, last: "_Fitted", log: VoteLog) -> Floats:
        """About every task. If a checked task's gold had a part in its votes, the check would flatter the labels."""
        fit = last.fit
        unchecked = log.keep_gold(log.control)
        if self._of_pairs:
            return fit.belief_about(unchecked)
        belief = fit.belief.copy()
        if last.news != self.book.history.news:
            belief[log.voted] = fit.belief_about(unchecked.keep_tasks(log.voted))
        if isinstance(fit, Fit):
            checked = fit.log.check > 0
            belief[checked] = normalised(
                belief[checked] * fit.validated / fit.belief[checked].clip(1e-12) + 1e-12
            )
        return belief

    def _depth(self, log: VoteLog) -> Floats:
        """(task,): its people's votes and one for any judges. Where items are ranked, also those on its items."""
        judged = np.bincount(log.task, log.judge[log.worker], len(log.tasks))
        depth = log.task_votes - judged + (judged > 0)
        if not self.book.job.items:
            return np.asarray(depth)
        return np.asarray(depth + np.bincount(log.sides.ravel(), np.tile(depth, 2))[log.sides].min(axis=0))

    def _linked(self, fit: Fitted) -> tuple[int, ...]:
        votes = fit.by_votes
        if self.book.job.terms.mechanism != "trust" or len(set(votes.log.gold[votes.log.has_gold])) < 2:
            return ()
        links, _ = spread(votes.log, votes.belief[~votes.log.control].mean(axis=0))
        return tuple(np.flatnonzero(fit.log.voted)[links.peer > ORACLE].tolist())


@dataclass(frozen=True, eq=False)
class _Fitted:
    fit: Fitted
    news: int
    checks: dict[int, Checked]
    picture: Picture


def _disputed(log: VoteLog, error: Floats) -> tuple[int, ...]:
    """The least sure tasks among those whose votes differ."""
    differ = np.bincount(log.task, log.label != log.label[log.starts[log.task]], len(log.tasks)) > 0
    tasks = np.flatnonzero(differ & ~log.has_gold)
    return tuple(tasks[np.argsort(-error[tasks], kind="stable")[:MOST_DISPUTED]].tolist())


def _shows(fit: Fitted, accuracy: float) -> bool:
    assert isinstance(fit, Fit)
    return fit.accuracy.basis == "gold" and bool(np.quantile(fit.accuracy.draws, 1 - SHOWN) >= accuracy)


def _with_grading(log: VoteLog, worth: Floats) -> Floats:
    """The pilot teaches little until its answers can be graded, so their tasks get more votes, and sooner."""
    if "offer_chance" not in log.details:
        return worth
    piloted = np.bincount(log.task, log.details["offer_chance"] == PILOT_CHANCE, len(worth)) > 0
    return np.where(piloted, GRADING * worth, worth)

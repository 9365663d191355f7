"""Each task's prior from its content, and how that is learned from a log."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd import jobs, progress
from bayescrowd.answers import answers_of
from bayescrowd.inference.content.features import Features, Rows
from bayescrowd.inference.content.folds import FOLDS, folds_of, shared, teams_of
from bayescrowd.inference.content.ngrams import MOST_LETTERS
from bayescrowd.inference.content.regression import Regression, regressed
from bayescrowd.inference.content.weighing import Weighing
from bayescrowd.logs import VoteLog
from bayescrowd.logs.reading.content import content_named
from bayescrowd.logs.whole import task_chances
from bayescrowd.models.content import ContentModel
from bayescrowd.numerics.arrays import Bools, Floats, Ints, dealt
from bayescrowd.numerics.hashing import mixed

LEAST_TASKS = 20
# The regression learns from at most so many tasks, so many of their letters and numbers, and so many of those times
# the classes.
MOST_TASKS = 50_000
MOST_CELLS = 10_000_000
MOST_WORK = 60_000_000
EXTREME = 0.005
CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class ContentPrior:
    features: Features
    regression: Regression
    weighing: Weighing
    keys: Ints
    """(task,), rising: the name and the content of each task that it learned from, as a hash."""
    held_out: Floats
    """The scores of those tasks, from the other folds. They always get these."""

    @property
    def width(self) -> int:
        """Of a task's scores."""
        return int(self.held_out.shape[1])

    @cached_property
    def _range(self) -> Floats:
        return np.asarray(np.quantile(self.held_out, [EXTREME, 1 - EXTREME], axis=0))

    def scores(self, log: VoteLog) -> Floats:
        table = content_named(log, self.features.columns)
        ends = np.flatnonzero(np.diff(_cells(table).cumsum() // CELLS_AT_ONCE, append=-1)) + 1
        blocks = [slice(*each) for each in zip([0, *ends[:-1]], ends, strict=False)]
        return np.concatenate(
            [self.held_out[:0], *jobs.here(partial(self._scores, table, log.task_keys), blocks)]
        )

    def revise(self, belief: Floats, log: VoteLog) -> Floats:
        """A belief from the log's votes, joined with its tasks' priors."""
        return self.weighing.revise(belief, log.task_votes, self.scores(log))

    def _scores(self, table: pd.DataFrame, names: Ints, block: slice) -> Floats:
        table = table.iloc[block]
        keys = mixed(names[block], self.features.keys(table))
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        scores = self.held_out[place]
        new = self.keys[place] != keys
        # Nothing shows what a score beyond the held-out ones would mean.
        scores[new] = self.regression.scores(self.features.rows(table[new])).clip(*self._range)
        return np.asarray(scores)


class LearnedContent(NamedTuple):
    prior: ContentPrior
    validated: Floats
    """The belief about each task of the check, which that task's gold had no part in."""


def learn_content(model: ContentModel, log: VoteLog, belief: Floats) -> LearnedContent | None:
    """From a belief about each task that its own gold had no part in. None if too few tasks can teach it."""
    teaching = _teaching(log, belief.shape[1])
    if teaching.sum() < LEAST_TASKS:
        return None
    with progress.bar("Learning from the content"):
        prior = _learned(model, log.keep_gold(log.check > 0).keep_tasks(teaching), belief[teaching])
    return _checked(model, prior, log.keep_tasks(log.check > 0), belief[log.check > 0])


def _teaching(log: VoteLog, outputs: int) -> Bools:
    """The check, and then a sample of what people saw. From judges' votes, content would learn their errors again."""
    seen = np.bincount(log.task, ~log.judge[log.worker], len(log.tasks)) > 0
    tasks = np.flatnonzero((seen & ~log.control) | (log.check > 0))
    tasks = tasks[np.lexsort((task_chances(log, 1)[tasks], log.check[tasks] == 0))[:MOST_TASKS]]
    affordable = _cells(log.content.iloc[tasks]).cumsum() <= min(MOST_CELLS, MOST_WORK / outputs)
    return np.isin(np.arange(len(log.tasks)), tasks[affordable])


def _cells(table: pd.DataFrame) -> Ints:
    """(task,): the work that it takes, in letters. A number takes far less than a letter."""
    texts = table.select_dtypes(exclude="number")
    letters = sum(cells.str.len().clip(upper=MOST_LETTERS).to_numpy() for _, cells in texts.items())
    return np.asarray(np.full(len(table), 1 + table.shape[1] // 8) + letters)


def _learned(model: ContentModel, log: VoteLog, belief: Floats) -> ContentPrior:
    answers = answers_of(log)
    features = Features.of(log.content)
    rows = features.rows(log.content)
    fold = folds_of(log, rows.words)
    rows = rows._replace(words=shared(shared(rows.words, fold), teams_of(log)))
    settled = answers.settled(log, belief)
    truth = answers.moments(settled)[0]
    regression, scores = regressed(rows, _centre(rows), truth, fold, model.ridge)
    scores = np.hstack([scores, 0 * scores])
    weighing = Weighing.of(model, answers.family(settled), settled, scores)
    on_errors = Regression(0 * regression.weights, 0 * regression.level)
    if len(known := np.flatnonzero(log.has_gold)) >= LEAST_TASKS:
        revised = weighing.revise(belief[known], log.task_votes[known], scores[known])
        errors = truth[known] - answers.moments(revised)[0]
        on_errors, own = regressed(rows.of_tasks(known), _centre(rows), errors, fold[known], model.ridge)
        scores[:, truth.shape[1] :] = on_errors.scores(rows)
        scores[known, truth.shape[1] :] = own
    both = Regression(*(np.hstack(each) for each in zip(regression, on_errors, strict=True)))
    keys = mixed(log.task_keys, features.keys(log.content))
    order = np.argsort(keys)
    return ContentPrior(features, both, weighing, keys[order], scores[order])


def _centre(rows: Rows) -> Floats:
    tasks = len(rows.numbers)
    return rows.summed(np.full((tasks, 1), 1 / tasks, np.float32))[:, 0]


def _checked(model: ContentModel, prior: ContentPrior, check: VoteLog, belief: Floats) -> LearnedContent:
    if not len(belief):
        return LearnedContent(prior, belief)
    known = belief, check.task_votes, prior.scores(check), answers_of(check).settled(check, belief)
    fold = dealt(FOLDS, task_chances(check, 2))
    validated = np.empty_like(belief)
    for held in (fold == number for number in np.unique(fold)):
        weighing = prior.weighing.with_check(model, *(each[~held] for each in known))
        validated[held] = weighing.revise(*(each[held] for each in known[:3]))
    return LearnedContent(replace(prior, weighing=prior.weighing.with_check(model, *known)), validated)

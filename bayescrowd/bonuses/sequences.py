"""Each worker's tasks in order, with the offer made and the quality that followed."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayescrowd import money
from bayescrowd.bonuses.states.recursions import STAY, Rows
from bayescrowd.files.tables import Table, as_text, find_column, named_table, needed_column, numbers
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Bools, Floats, Ints

UNGRADED = 0.5
_COLUMNS = "worker", "step", "bonus", "quality"
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Workers' answers, in order of worker and step. Answers in one step share an offer and a state.

    Attributes
    ----------
    workers : pandas.Index
        Their names.
    levels : tuple of float
        The offers, from the lowest up.
    worker, step, bonus : (answers,) arrays
        `worker` is an index into `workers`, and `bonus` into `levels`.
    quality : (answers,) array
        1 for high and 0 for low. A value q between is an uncertain grade, whose likelihoods under high and low
        quality are as q to 1 - q. So a half says nothing.
    notes : tuple of str
        How the answers were graded.
    weight : float
        What an answer counts for in the posterior: under 1 where answers share a task and its offer.
    signs, currencies : frozenset of str
        The currency signs of offers written as money ("" for one with cents and no sign), and the codes in a
        `currency` column.

    Examples
    --------
    >>> sequences = bc.bonuses.read_sequences("data/sample_sequences.csv")
    >>> sequences.keep(sequences.step <= 2)
    200 answers by 100 workers
    """

    workers: pd.Index
    levels: tuple[float, ...]
    worker: Ints
    step: Floats
    bonus: Ints
    quality: Floats
    notes: tuple[str, ...] = ()
    weight: float = 1.0
    signs: frozenset[str] = frozenset()
    currencies: frozenset[str] = frozenset()

    def __repr__(self) -> str:
        return f"{len(self.worker):,} answers by {len(self.workers):,} workers"

    @cached_property
    def starts(self) -> Ints:
        """(workers + 1,) Each worker's first row, and then the number of rows."""
        return np.searchsorted(self.worker, np.arange(len(self.workers) + 1))

    @property
    def place(self) -> Ints:
        """For each row, how many of its worker's come before it."""
        return np.asarray(np.arange(len(self.worker)) - self.starts[self.worker])

    @cached_property
    def opens(self) -> Bools:
        """For each row, whether it is the first of its step."""
        return np.asarray((np.diff(self.worker, prepend=-1) != 0) | (np.diff(self.step, prepend=0) != 0))

    @cached_property
    def lengths(self) -> Ints:
        """Each worker's number of steps."""
        return np.bincount(self.worker[self.opens], minlength=len(self.workers))

    @cached_property
    def rows(self) -> Rows:
        """The arrays that the kernels take."""
        # Fresh arrays of one type, so that each kernel is compiled once.
        bonus = np.array(self.bonus, np.int64)
        return Rows(self.starts, np.where(self.opens, bonus, STAY), bonus, np.array(self.quality, float))

    def keep(self, rows: Bools) -> Self:
        """Only the marked rows, and the workers who have any."""
        present, worker = np.unique(self.worker[rows], return_inverse=True)
        kept = {name: getattr(self, name)[rows] for name in ("step", "bonus", "quality")}
        return replace(self, workers=self.workers[present], worker=worker, **kept)

    def without_offers(self) -> Self:
        """As if every offer had been the lowest."""
        return replace(self, levels=self.levels[:1], bonus=np.zeros_like(self.bonus))

    def with_levels_used(self) -> Self:
        """Without the levels that no row has."""
        used, bonus = np.unique(self.bonus, return_inverse=True)
        return replace(self, levels=tuple(self.levels[level] for level in used), bonus=bonus)

    def finished(self) -> Self:
        """Without the ungraded tasks that end a worker's sequence, which she has not done."""
        graded = np.cumsum(self.quality != UNGRADED)
        return self.keep((self.quality != UNGRADED) | (graded < graded[self.starts[1:] - 1][self.worker]))

    def sample(self, answers: int, workers: int, rng: np.random.Generator) -> Self:
        """Random workers, within both limits. A very long sequence is cut, to leave room for others."""
        if len(self.worker) <= answers and len(self.workers) <= workers:
            return self
        longest = answers // 20
        order = rng.permutation(len(self.workers))[:workers]
        chosen = order[np.cumsum(np.minimum(np.diff(self.starts), longest)[order]) <= answers]
        return self.keep((self.place < longest) & np.isin(self.worker, chosen))


def read_sequences(source: Table) -> Sequences:
    """Read a table of offers and the quality of the work that followed.

    Parameters
    ----------
    source
        A file or a frame of `worker`, `step`, `bonus` and `quality`. An empty quality is a task with no grade.

    Returns
    -------
    Sequences

    Examples
    --------
    >>> bc.bonuses.read_sequences("data/sample_sequences.csv")
    900 answers by 100 workers
    """
    table, name = named_table(source, "the table")
    currencies = (
        frozenset(as_text(table[found])) - {""} if (found := find_column(table, "currency")) else frozenset()
    )
    table = _named(table, name)
    written = [
        text for text in table["bonus"].unique() if money.sign_of(text) or re.search(r"[.,]\d\d$", text)
    ]
    signs = frozenset(map(money.sign_of, written))
    step, bonus, quality = (numbers(table, column, name) for column in _COLUMNS[1:])
    repeated = pd.DataFrame({"worker": table["worker"], "step": step}).duplicated()
    for broken, rule in [
        (table["worker"] == "", "the worker is missing"),
        (~np.isfinite(step), "the step must be a number"),
        (~(np.isfinite(bonus) & (bonus >= 0)), "the bonus must be 0, 1 or the amount on offer"),
        (~(np.isin(quality, (0, 1)) | np.isnan(quality)), "the quality must be 0 or 1"),
        (repeated, "this worker already has a row for this step"),
    ]:
        if broken.any():
            raise InputError(f"{name}: in the row {','.join(table[np.asarray(broken)].iloc[0])!r}, {rule}")
    worker, workers = pd.factorize(table["worker"], sort=True)
    levels, level = np.unique(bonus, return_inverse=True)
    order = np.lexsort((step, worker))
    grades = np.nan_to_num(quality, nan=UNGRADED)
    return Sequences(
        workers,
        tuple(levels.tolist()),
        worker[order],
        step[order],
        level[order],
        grades[order],
        signs=signs,
        currencies=currencies,
    )


def _named(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The four columns, under their own names."""
    try:
        found = {column: needed_column(table, name, column, f"{column}_id") for column in _COLUMNS}
    except InputError as error:
        raise InputError(
            f"{error}: sequences need {', '.join(_COLUMNS)}, with each task graded 0 or 1"
        ) from None
    if table.empty:
        raise InputError(f"{name} has no rows")
    named = pd.DataFrame({column: as_text(table[found[column]]) for column in _COLUMNS})
    return named.assign(
        **{name: named[name].str.lower().map(_WORDS).fillna(named[name]) for name in _COLUMNS[2:]}
    )

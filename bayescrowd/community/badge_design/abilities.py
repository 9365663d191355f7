"""How log ability is spread over a site's users."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from bayescrowd.files.tables import needed_column, numbers, read_table
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats

MAX_LOG = 100.0
_TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Ability:
    """A distribution of log ability: normal, unless it has `knots`.

    Parameters
    ----------
    mean, spread
        The mean and the standard deviation.
    knots
        Rising values in standard units, and the share of users below each. Between them it is uniform.

    Examples
    --------
    >>> from bayescrowd.community import Ability
    >>> Ability(0, 1).above(0), round(Ability.uniform(0, 4).above(3), 2), Ability.observed([1, 2, 3]).mean
    (0.5, 0.25, 2.0)
    """

    mean: float = 0.0
    spread: float = 1.0
    knots: tuple[Floats, Floats] | None = None

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 < self.spread < math.inf):
            raise InputError("ability needs a finite mean and a standard deviation above 0")

    @classmethod
    def uniform(cls, low: float, high: float) -> Self:
        """Spread users evenly.

        Parameters
        ----------
        low, high
            The ends of log ability.

        Returns
        -------
        Ability

        Examples
        --------
        >>> bc.community.Ability.uniform(0, 4).mean
        2.0
        """
        if not low < high:
            raise InputError(f"uniform ability needs its low end below its high end, not {low:g},{high:g}")
        ends = np.array([-1, 1]) * math.sqrt(3)
        return cls((low + high) / 2, (high - low) / math.sqrt(12), (ends, np.array([0.0, 1.0])))

    @classmethod
    def observed(cls, log_abilities: ArrayLike) -> Self:
        """Each value stands for the users up to half way to its neighbours, so that none are tied.

        Parameters
        ----------
        log_abilities
            One for each user.

        Returns
        -------
        Ability

        Examples
        --------
        >>> bc.community.Ability.observed([1, 2, 6]).mean
        3.0
        """
        sample = np.asarray(log_abilities, float)
        if not (abs(sample) <= MAX_LOG).all():
            raise InputError(f"abilities are logarithms, so each must be a number within ±{MAX_LOG:g}")
        values, counts = np.unique(sample, return_counts=True)
        if len(values) < 2:
            raise InputError("at least two different abilities are needed")
        padded = np.r_[2 * values[0] - values[1], values, 2 * values[-1] - values[-2]]
        mean = float(sample.mean())
        spread = float(sample.std())
        edges = ((padded[1:] + padded[:-1]) / 2 - mean) / spread
        return cls(mean, spread, (edges, np.r_[0, counts.cumsum() / counts.sum()]))

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Read users' abilities, as for `observed`.

        Parameters
        ----------
        path
            A table with a row for each user, and her log ability in the column `ability`.

        Returns
        -------
        Ability

        Examples
        --------
        >>> import pandas as pd
        >>> pd.DataFrame({"ability": [1, 2, 6]}).to_csv("users.csv", index=False)
        >>> bc.community.Ability.read("users.csv").mean
        3.0
        """
        table = read_table(path)
        values = numbers(table, needed_column(table, path, "ability"), path)
        if np.isnan(values).any():
            raise InputError(f"{path}: row {np.isnan(values).argmax() + 1} below the header has no ability")
        if totals := [cell for cell in table.tail(1).to_numpy().flat if _TOTAL.fullmatch(str(cell).strip())]:
            raise InputError(f"{path} ends in a row called {totals[0]!r}, which is no user: remove it")
        return cls.observed(values)

    def above(self, value: float) -> float:
        """The share of users who are abler than this."""
        standard = (value - self.mean) / self.spread
        return float(ndtr(-standard) if self.knots is None else 1 - np.interp(standard, *self.knots))

    def top(self, shares: Floats) -> Floats:
        """The abilities that these shares of users exceed."""
        standard = (
            -ndtri(shares)
            if self.knots is None
            else np.interp(1 - shares, xp=self.knots[1], fp=self.knots[0])
        )
        return np.asarray(self.mean + self.spread * standard)

    def moved(self, shift: float = 0.0, stretch: float = 1.0) -> Self:
        """The same shape, `shift` standard deviations abler and `stretch` times as varied."""
        return replace(self, mean=self.mean + shift * self.spread, spread=self.spread * stretch)

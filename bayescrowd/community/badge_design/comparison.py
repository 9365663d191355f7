"""Badge designs side by side: the best threshold, what to show, and what a wrong guess about ability costs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit

from bayescrowd.community.badge_design.designs import (
    MIN_SHARE,
    Absolute,
    Design,
    FixedNumber,
    FixedShare,
    badge_outcome,
    hidden,
    shown,
)
from bayescrowd.community.badge_design.users import BadgeOutcome, Response, Users
from bayescrowd.files.results import Result, records
from bayescrowd.files.storage import Files
from bayescrowd.messages.caveats import Caveat, caveats
from bayescrowd.messages.errors import InputError

# Each gives a shift of log ability in standard deviations, and a factor on its spread.
MISTAKES = {
    "as assumed": (0.0, 1.0),
    "much weaker": (-1.0, 1.0),
    "weaker": (-0.5, 1.0),
    "abler": (0.5, 1.0),
    "much abler": (1.0, 1.0),
    "half as varied": (0.0, 0.5),
    "twice as varied": (0.0, 2.0),
}


@dataclass(frozen=True)
class Badges(Result):
    """The three badge designs, compared. Every table has the columns of a `BadgeOutcome`.

    Attributes
    ----------
    users, doubt
        As given to `badges`.
    best : BadgeOutcome
        At the threshold that draws most effort.
    thresholds : pandas.DataFrame
        From easy thresholds to hard.
    designs : pandas.DataFrame
        Each `design` and its `setting`, if ability is as assumed.
    information : pandas.DataFrame
        The same with the `count` of winners shown and hidden, if users are in doubt about the population.
    robustness : pandas.DataFrame
        The same under each other `truth` about ability. `kept` is the effort, as a share of the best possible.
    warnings : tuple of Caveat
        Designs that draw nobody, or have no equilibrium.

    Examples
    --------
    >>> bc.community.badges().designs["design"].tolist()
    ['absolute', 'fixed-number', 'fixed-share']
    """

    users: Users
    doubt: float
    best: BadgeOutcome
    thresholds: pd.DataFrame
    designs: pd.DataFrame
    information: pd.DataFrame
    robustness: pd.DataFrame

    @property
    def worst_kept(self) -> pd.Series:
        """For each design, best first. Having no equilibrium counts as keeping nothing."""
        kept = self.robustness["kept"].fillna(0).groupby(self.robustness["design"], sort=False).min()
        return kept.sort_values(ascending=False, kind="stable")

    @property
    def warnings(self) -> tuple[Caveat, ...]:
        entrants = self.designs["entrants"]
        found = {
            "no-equilibrium": entrants.isna().any()
            and "Under one design, users never settle on whether to take part, so its figures are left empty.",
            "share-too-small": entrants.iloc[-1] == 0
            and "The fixed share is too small. The weakest entrant's chance is not worth her effort, so she leaves. "
            "That takes badges from the rest, so the next leaves too, until nobody is left. Try a larger share.",
        }
        return caveats(found)

    def files(self) -> Files:
        names = "designs", "information", "robustness", "thresholds"
        return {f"{name}.csv": getattr(self, name) for name in names}

    def summary(self) -> dict[str, Any]:
        ability = {"mean": self.users.ability.mean, "spread": self.users.ability.spread}
        return {
            "users": vars(self.users) | {"ability": ability, "doubt": self.doubt},
            "best": asdict(self.best),
            "most_robust": self.worst_kept.index[0],
            "worst_kept": self.worst_kept.to_dict(),
            "designs": records(self.designs),
            "information": records(self.information),
            "warnings": list(self.warnings),
        }


def badges(
    users: Users | None = None,
    *,
    threshold: float | None = None,
    number: float | None = None,
    share: float | None = None,
    doubt: float = 0.5,
) -> Badges:
    """Compare the three ways to award a badge.

    Parameters
    ----------
    users
        By default `Users()`.
    threshold, number, share
        The settings of `Absolute`, `FixedNumber` and `FixedShare`. One left out is set to match the best
        threshold.
    doubt
        Users who are not shown the number of winners think it equally likely that everyone is as assumed, this
        many standard deviations abler, or that much weaker.

    Returns
    -------
    Badges

    Examples
    --------
    >>> compared = bc.community.badges(number=0.1)
    >>> compared.designs["winners"].round(2).tolist()[1]
    0.1
    """
    if not 0 <= doubt <= 5:
        raise InputError(f"doubt must be from 0 to 5 standard deviations, not {doubt:g}")
    users = users or Users()
    best = best_threshold(users)
    designs: list[Design] = [
        Absolute(best.threshold if threshold is None else threshold),
        FixedNumber(best.winners if number is None else number),
        FixedShare(min(best.winners / best.entrants, 1 - MIN_SHARE) if share is None else share),
    ]
    return Badges(
        users,
        doubt,
        best,
        thresholds=pd.DataFrame([_with_winners(users, winners) for winners in _winners(users)[::-1]]),
        designs=pd.DataFrame([_row(design, badge_outcome(users, design)) for design in designs]),
        information=_information(users, designs, doubt),
        robustness=_robustness(users, designs),
    )


def best_threshold(users: Users) -> BadgeOutcome:
    """Find the standard that draws most effort.

    Parameters
    ----------
    users
        The site's users.

    Returns
    -------
    BadgeOutcome

    Examples
    --------
    >>> from bayescrowd.community import Absolute, Users, badge_outcome, best_threshold
    >>> best_threshold(Users()).effort > badge_outcome(Users(), Absolute(1)).effort
    True
    """
    grid = _winners(users)
    place = int(np.argmax([_with_winners(users, winners).effort for winners in grid]))
    bounds = grid[max(place - 1, 0)], grid[min(place + 1, len(grid) - 1)]
    found = minimize_scalar(
        lambda winners: -_with_winners(users, winners).effort,
        bounds=bounds,
        options={"xatol": 1e-6 * bounds[0]},
    )
    return _with_winners(users, float(found.x))


def _winners(users: Users) -> list[float]:
    shares = users.most_winners * expit(np.r_[-12, -9, -7, np.linspace(-5, 4, 37), 5, 7, 10])
    usable = [share for share in shares.tolist() if users.worth(share) > users.outside + 1e-8 * users.value]
    if not usable or usable[-1] < 10 * MIN_SHARE:
        raise InputError(
            "the badge is worth too little more than staying out for any threshold to draw users"
        )
    return [share for share in usable if share >= MIN_SHARE]


def _with_winners(users: Users, winners: float) -> BadgeOutcome:
    return FixedNumber(winners).outcome(Response(users, users.worth(winners)))


def _information(users: Users, designs: Sequence[Design], doubt: float) -> pd.DataFrame:
    worlds = [users.moved(shift) for shift in (-doubt, 0, doubt)]
    return pd.DataFrame(
        _row(design, solve(design, worlds), count=solve.__name__)
        for design in designs
        for solve in (shown, hidden)
    )


def _robustness(users: Users, designs: Sequence[Design]) -> pd.DataFrame:
    rows = []
    for name, mistake in MISTAKES.items():
        truth = users.moved(*mistake)
        most = best_threshold(truth).effort
        for design in designs:
            outcome = badge_outcome(truth, design)
            rows.append(_row(design, outcome, truth=name) | {"kept": outcome.effort / most})
    return pd.DataFrame(rows)


def _row(design: Design, outcome: BadgeOutcome, **case: str) -> dict[str, Any]:
    return {"design": design.name, "setting": design.setting, **case, **asdict(outcome)}

"""What each mechanism would pay a worker of this log who stopped trying."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import progress
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.inference import AnyFit, Fitted, fit_of
from bayescrowd.inference.fitting import refit
from bayescrowd.inference.posterior.groups import Sampling
from bayescrowd.logs import VoteLog
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Bools, Floats
from bayescrowd.rewards.mechanisms import MECHANISMS, prepare
from bayescrowd.rewards.mechanisms.scoring import Scorer, refusal_of, repeats
from bayescrowd.rewards.scores import claims_of, paid_votes
from bayescrowd.rewards.strategies import strategies_for, with_ring

# A mechanism is safe if no way of cheating gets more than these shares of honest pay,
MAX_FOR_CHEATING = 0.25
MAX_FOR_PART_EFFORT = 0.75
# and it can score, and does pay, the workers behind this share of the honest votes.
MIN_COVERED = 0.8
VOTES_DRAWN = 400_000
MAX_REPEATS = 40
_PART_EFFORT = ["half-effort", "overuse-rare"]
_TRYING = ["honest", *_PART_EFFORT]


@dataclass(frozen=True, eq=False)
class Audit(Result):
    """What cheating would pay on one log.

    Attributes
    ----------
    table : pandas.DataFrame
        `mechanism, strategy, score, score_error, pay, safe`, with pay as a share of honest pay.
    verdicts : pandas.DataFrame
        `mechanism, safe, why`.
    safe : list of str

    Examples
    --------
    >>> len(bc.rewards.audit(fit).verdicts)
    7
    """

    table: pd.DataFrame
    verdicts: pd.DataFrame

    def files(self) -> Files:
        return {"audit.csv": self.table}

    def summary(self) -> dict[str, Any]:
        return {"safe": self.safe, "mechanisms": self.verdicts.to_dict("records")}

    @property
    def safe(self) -> list[str]:
        return list(self.verdicts["mechanism"][self.verdicts["safe"]])


def audit(fit: AnyFit, seed: int = 0) -> Audit:
    """Replace each worker's answers in turn by each strategy, leaving the others' as they are.

    Parameters
    ----------
    fit : Fit, or its folder
    seed : int

    Returns
    -------
    Audit

    Examples
    --------
    >>> "posterior" in bc.rewards.audit(fit).safe
    True
    """
    fit = fit_of(fit).by_votes.in_memory()
    if refusal := refusal_of(fit):
        raise InputError(f"there is nothing to audit: {refusal}")
    # Those who already guess have no honest answers to compare with.
    honest = ~fit.not_trying & ~fit.log.judge
    # Copies are found, or not, when a log is fitted, so this strategy needs a fit of its own.
    ringed = refit(fit, with_ring(fit.log, np.random.default_rng(seed)), Sampling(draws=25, seed=seed))
    tables = []
    verdicts = []
    with progress.bar("Auditing mechanisms", len(MECHANISMS)) as advance:
        for name in MECHANISMS:
            try:
                table, covered = _try_strategies(fit, prepare(fit, name), honest, seed)
                table.loc[len(table)] = _copying(ringed, prepare(ringed, name), honest)
                fault = _fault(table, covered)
                tables.append(table.assign(mechanism=name, safe=fault is None))
                verdicts.append((name, fault is None, fault or _worst(table)))
            except InputError as error:
                verdicts.append((name, False, str(error)))
            advance()
    columns = ["mechanism", "strategy", "score", "score_error", "pay", "safe"]
    table = pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
    return Audit(table, pd.DataFrame(verdicts, columns=["mechanism", "safe", "why"]))


def _try_strategies(fit: Fitted, scorer: Scorer, honest: Bools, seed: int) -> tuple[pd.DataFrame, float]:
    """The strategies' results, and the share of the honest votes whose workers are paid."""
    log = fit.log
    own = scorer.score(log.label)
    earned = _claims(log, scorer, own)
    if not earned[honest].any():
        raise InputError("it pays no honest worker of this log")
    tried = honest & ~np.isnan(own)
    weights = log.worker_votes[tried] / log.worker_votes[tried].sum()
    rows = []
    for name, strategy in strategies_for(log).items():
        # Every mechanism meets the same answers.
        rng = np.random.default_rng(seed)
        varies = name in (*_PART_EFFORT, "random", "frequency")
        scores = np.stack(
            [
                scorer.score(strategy(log, rng))
                for _ in range(repeats(fit.whole.census, VOTES_DRAWN, MAX_REPEATS) if varies else 1)
            ]
        )
        means = scores.mean(axis=0)[tried]
        error = np.sqrt(weights**2 @ (means - weights @ means) ** 2)
        pay = _claims(log, scorer, scores).mean(axis=0)[tried].sum() / earned[tried].sum()
        rows.append((name, weights @ means, error, pay))
    covered = log.worker_votes[honest & (earned > 0)].sum() / log.worker_votes[honest].sum()
    return pd.DataFrame(rows, columns=["strategy", "score", "score_error", "pay"]), float(covered)


def _claims(log: VoteLog, scorer: Scorer, scores: Floats) -> Floats:
    return claims_of(log.worker_votes, paid_votes(log.worker_votes, scorer), scores, scorer.flat)


def _copying(ringed: Fitted, scorer: Scorer, honest: Bools) -> tuple[str, float, float, float]:
    scores = scorer.score(ringed.log.label)
    claims = _claims(ringed.log, scorer, scores)
    work = np.ones(len(claims)) if scorer.flat else ringed.log.worker_votes
    real = np.flatnonzero(honest & ~np.isnan(scores[: len(honest)]))
    rate = (claims[real].sum() + 1e-9) / (work[real].sum() + 1e-9)
    return (
        "copies",
        float(np.nan_to_num(scores[-2:]).mean()),
        np.nan,
        claims[-2:].sum() / work[-2:].sum() / rate,
    )


def _fault(table: pd.DataFrame, covered: float) -> str | None:
    pay = table.set_index("strategy")["pay"]
    if pay.drop(_TRYING).max() > MAX_FOR_CHEATING:
        return _worst(table)
    if pay[_PART_EFFORT].max() > MAX_FOR_PART_EFFORT:
        return f"{pay[_PART_EFFORT].idxmax()} still gets {pay[_PART_EFFORT].max():.0%} of honest pay"
    if covered < MIN_COVERED:
        return f"the workers behind {1 - covered:.0%} of the honest votes get nothing"
    return None


def _worst(table: pd.DataFrame) -> str:
    pay = table.set_index("strategy")["pay"].drop(_TRYING)
    return f"the best way to cheat ({pay.idxmax()}) gets {pay.max():.0%} of honest pay"

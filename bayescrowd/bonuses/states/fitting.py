"""From sequences to a fitted worker-state model."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd import jobs
from bayescrowd.bonuses import design
from bayescrowd.bonuses.logged import sequences_of
from bayescrowd.bonuses.sequences import UNGRADED, Sequences, read_sequences
from bayescrowd.bonuses.states import gibbs, predictive
from bayescrowd.bonuses.states.estimate import estimate
from bayescrowd.bonuses.states.groups import Groups
from bayescrowd.bonuses.states.habituation import HABITUATED, with_habituation
from bayescrowd.bonuses.states.model import MAX_LEVELS, MAX_STATES, Parameters, StateModel
from bayescrowd.bonuses.states.recursions import filtered
from bayescrowd.bonuses.states.relabelling import relabelled
from bayescrowd.bonuses.states.selection import choose_states, scoring_sample
from bayescrowd.files.results import Result
from bayescrowd.files.storage import Files
from bayescrowd.files.tables import Table
from bayescrowd.inference import Fitted, FormFit, fit_of
from bayescrowd.messages.caveats import Caveat, caveats
from bayescrowd.messages.errors import InputError
from bayescrowd.numerics.arrays import Floats
from bayescrowd.numerics.probability import interval

MAX_ANSWERS = 150_000
MAX_WORKERS = 10_000
_SEARCHES = 4
_RESTARTS = 6
_FILTERING_DRAWS = 100


@dataclass(frozen=True, eq=False, repr=False)
class BonusFit(Result):
    """Worker states, learned from a pilot.

    Attributes
    ----------
    sequences : Sequences
        The answers.
    model : StateModel
        The estimate and the draws, for `plan`.
    states : pandas.DataFrame
        As `StateModel.table`.
    effects : pandas.DataFrame
        For each `bonus`: `high_quality`, and its `rise` over the lowest offer with `rise_low` and `rise_high`,
        a 90% interval. These are for one task, and the same with `steady_` in front for a whole session of that
        offer.
    workers : pandas.DataFrame
        `worker`, `tasks`, her likeliest `state` after the last, and `p_1` onward.
    selection : pandas.DataFrame
        For each number of `states` tried: `held_out` log-likelihood an answer and `bic`, both also with
        `_no_effect`, `difference_error`, whether it clearly `improves` on the row before, and whether it was
        `chosen`.
    posterior : xarray.DataTree
        For ArviZ: the groups `posterior`, `log_likelihood`, `posterior_predictive` and `observed_data`, the last
        three by worker. On request, also `prior` and `prior_predictive`.
    chains
        The draws by chain, with their `convergence`.
    notes : tuple of str
        How the answers were graded and sampled.
    warnings : tuple of Caveat
        Reasons to doubt the fit.

    Examples
    --------
    >>> fitted = bc.bonuses.fit("data/sample_sequences.csv", states=2)
    >>> fitted.effects["bonus"].tolist(), fitted.warnings
    ([0.0, 1.0], ())
    """

    sequences: Sequences
    model: StateModel
    _groups: Groups
    selection: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"{self.model.states} worker states, from {self.sequences}"

    @property
    def chains(self) -> gibbs.Chains:
        return self._groups.chains

    @property
    def obstacle(self) -> str:
        """Why no schedule should be planned from this fit, or ""."""
        return design.NEVER_VARIED if len(self.model.levels) == 1 else self.model.confounding

    @cached_property
    def warnings(self) -> tuple[Caveat, ...]:
        found = {
            "offers-never-varied": len(self.model.levels) == 1 and design.NEVER_VARIED,
            "offers-confounded": self.model.confounding,
            "habituation": self.model.habituation and HABITUATED,
            "not-converged": self.chains.disagreement(self.session),
            "predictive-check": predictive.misfit(self._groups.observed, self._groups.replicated),
        }
        return caveats(found)

    @property
    def session(self) -> int:
        """The number of tasks in a typical worker's session, within reason."""
        return int(np.clip(np.median(self.sequences.lengths), 2, 200))

    @cached_property
    def states(self) -> pd.DataFrame:
        return self.model.table()

    @cached_property
    def effects(self) -> pd.DataFrame:
        """For each offer, the chance of high quality and its rise over the lowest offer's, with an interval.

        That is given for one task among the pilot's offers, and as `steady_` for a whole session of it.
        """
        shares = np.bincount(self.sequences.bonus) / len(self.sequences.bonus)
        prefixed = {
            "": self.model.possibilities.marginal_quality(shares, self.session),
            "steady_": self.model.steady_quality(self.session),
        }
        table = pd.DataFrame({"bonus": self.model.levels})
        for prefix, quality in prefixed.items():
            rise = quality - quality[:, :1]
            table[f"{prefix}high_quality"] = quality.mean(axis=0)
            table[f"{prefix}rise"] = rise.mean(axis=0)
            table[f"{prefix}rise_low"], table[f"{prefix}rise_high"] = interval(rise)
        return table

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's likeliest state after her last task, and the chance of every state."""
        last = _last_beliefs(self.sequences, self.chains.pooled().thinned(_FILTERING_DRAWS))
        chances = {f"p_{state + 1}": column for state, column in enumerate(last.T)}
        known = {"worker": self.sequences.workers, "tasks": self.sequences.lengths}
        return pd.DataFrame({**known, "state": last.argmax(axis=1) + 1, **chances})

    @cached_property
    def posterior(self) -> Any:
        """An `xarray.DataTree` with named dimensions, ready for ArviZ."""
        return self._groups.tree()

    def files(self) -> Files:
        return {
            "states.csv": self.states,
            "worker_states.csv": self.workers,
            "selection.csv": self.selection,
            "model.json": self.model.document(),
            "posterior.nc": self.posterior,
            # A plan from an earlier fit does not belong to this one.
            "policies.csv": None,
            "schedule.json": None,
        }

    def summary(self) -> dict[str, Any]:
        chosen = self.selection[self.selection["chosen"]].iloc[0]
        return {
            "workers": len(self.sequences.workers),
            "answers": len(self.sequences.worker),
            "levels": list(self.model.levels),
            "states": self.model.states,
            "held_out": float(chosen["held_out"]),
            "held_out_no_effect": float(chosen["held_out_no_effect"]),
            "effects": self.effects.to_dict("records")[1:],
            "confounded": bool(self.model.confounding),
            "habituation": self.model.habituation,
            "obstacle": self.obstacle or None,
            "rhat": self.chains.convergence.r_hat,
            "ess": self.chains.convergence.ess,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }


def fit(
    sequences: Sequences | Fitted | FormFit | Table,
    states: int | None = None,
    seed: int = 0,
    *,
    prior_predictive: bool = False,
) -> BonusFit:
    """Learn workers' states, and how offers move them.

    Parameters
    ----------
    sequences
        A table of `worker`, `step`, `bonus` and `quality`, or a `Fit` of votes that have times.
    states
        The number of states; by default held-out likelihood chooses it.
    seed
        The same seed gives the same fit.
    prior_predictive
        Add the groups `prior` and `prior_predictive` to the result's `posterior`. The fit is the same.

    Returns
    -------
    BonusFit

    Examples
    --------
    >>> bc.bonuses.fit("data/sample_sequences.csv", states=2)
    2 worker states, from 900 answers by 100 workers
    """
    if states is not None and not 1 <= states <= MAX_STATES:
        raise InputError(f"the number of states must be from 1 to {MAX_STATES}, not {states}")
    everyone = _usable(sequences)
    sample = everyone.sample(MAX_ANSWERS, MAX_WORKERS, np.random.default_rng(seed))
    selection = choose_states(sample, states, seed)
    mode = _mode(sample, int(selection["states"][selection["chosen"]].iloc[0]), seed)
    chains = gibbs.sample(sample.rows, mode, seed, sample.weight)
    model = replace(_model_of(chains.pooled(), sample), confounding=design.confounding(everyone))
    notes = () if sample is everyone else (f"To save time, the model was fitted to a random {sample}.",)
    groups = Groups(chains, scoring_sample(sample, np.random.default_rng(seed)), seed, prior_predictive)
    return BonusFit(everyone, model, groups, selection, everyone.notes + notes)


def quick_model(sequences: Sequences, rng: np.random.Generator) -> StateModel:
    """Much as `fit` with two states, in a tenth of the time: one search, one short chain and no checks."""
    sample = sequences.sample(MAX_ANSWERS, MAX_WORKERS, rng)
    mode = estimate(sample, 2, _RESTARTS, rng)
    draws = gibbs.chain(sample.rows, sample.weight, mode, 1, (int(rng.integers(2**32)), 0))
    return _model_of(relabelled(draws, mode), sample)


def _model_of(draws: Parameters, sequences: Sequences) -> StateModel:
    return with_habituation(StateModel(draws.point_estimate(), sequences.levels, draws), sequences)


def _last_beliefs(sequences: Sequences, draws: Parameters) -> Floats:
    """(workers, states) The chance of each state after a worker's last task, averaged over the draws."""
    last = sequences.starts[1:] - 1
    total = sum(filtered(sequences.rows, *draw)[1][last] for draw in zip(*draws, strict=True))
    return np.asarray(total / len(draws.initial))


def _usable(source: Sequences | Fitted | FormFit | Table) -> Sequences:
    if not isinstance(source, Sequences):
        source = (
            sequences_of(fit_of(source)) if isinstance(source, Fitted | FormFit) else read_sequences(source)
        )
    sequences = source.finished()
    if (sequences.quality == UNGRADED).all():
        raise InputError("no task has a quality yet: fill in 1 for high-quality work and 0 for low")
    if len(sequences.workers) < 2 or sequences.lengths.max() < 2:
        raise InputError(
            "worker states need at least two workers, and a worker who did two tasks at different times"
        )
    sequences = sequences.with_levels_used()
    if len(sequences.levels) > MAX_LEVELS:
        raise InputError(
            f"the bonuses take {len(sequences.levels):,} different values, and at most {MAX_LEVELS} can be "
            "learned: give the amount that was on offer, not the amount paid, or round it to a few levels"
        )
    return sequences


def _mode(sequences: Sequences, states: int, seed: int) -> Parameters:
    seeds = [(seed, search) for search in range(_SEARCHES)]
    found = jobs.run(partial(_search, sequences, states), seeds, "Estimating worker states")
    return max(found, key=lambda model: filtered(sequences.rows, *model)[0].sum())


def _search(sequences: Sequences, states: int, seed: tuple[int, int]) -> Parameters:
    from bayescrowd.bonuses.states import no_effect

    search = estimate if len(sequences.levels) > 1 else no_effect.fit
    return search(sequences, states, _RESTARTS, np.random.default_rng(seed))

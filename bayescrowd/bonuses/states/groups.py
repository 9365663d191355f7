"""A fit of worker states as the groups that ArviZ reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayescrowd.bonuses.sequences import Sequences
from bayescrowd.bonuses.states import predictive
from bayescrowd.bonuses.states.gibbs import DRAWS, Chains
from bayescrowd.bonuses.states.model import Parameters, prior_draws
from bayescrowd.numerics.arrays import Floats

_DIMS = {
    "initial": ("state",),
    "transition": ("bonus", "state", "next_state"),
    "high_quality": ("bonus", "state"),
}


@dataclass(frozen=True, eq=False)
class Groups:
    """Each is worked out when it is first needed, and is the same in whatever order they are."""

    chains: Chains
    sequences: Sequences
    """The workers to score and to replicate."""
    seed: int
    with_prior: bool

    @cached_property
    def observed(self) -> predictive.Statistics:
        return predictive.observed(self.sequences)

    @cached_property
    def replicated(self) -> predictive.Statistics:
        return predictive.replicated(self.sequences, self.chains.pooled(), np.random.default_rng(self.seed))

    def tree(self) -> Any:
        """An `xarray.DataTree` with named dimensions."""
        import xarray as xr

        observed = {name: ("worker", values) for name, values in self.observed._asdict().items()}
        likelihoods = predictive.log_likelihoods(self.sequences.rows, self.chains.pooled())
        groups = {
            "/": xr.Dataset(attrs={"format": 1}),
            "posterior": self._parameters(self.chains.pooled()),
            "log_likelihood": self._by_worker({"quality": likelihoods}),
            "posterior_predictive": self._by_worker(self.replicated._asdict()),
            "observed_data": xr.Dataset(observed, self._workers).astype(np.float32),
        }
        return xr.DataTree.from_dict(groups | (self._prior_groups() if self.with_prior else {}))

    def _prior_groups(self) -> dict[str, Any]:
        rng = np.random.default_rng(self.seed)
        levels, states = self.chains.draws.high_quality.shape[2:]
        # Best state first, as in the posterior, so that the two can be compared.
        draws = prior_draws(levels, states, DRAWS, rng).in_order()
        replicates = predictive.replicated(self.sequences, draws, rng)
        return {"prior": self._parameters(draws), "prior_predictive": self._by_worker(replicates._asdict())}

    @property
    def _workers(self) -> dict[str, Any]:
        return {"worker": self.sequences.workers.to_numpy(str)}

    def _parameters(self, draws: Parameters) -> Any:
        states = np.arange(1, draws.initial.shape[-1] + 1)
        coords = {"bonus": list(self.sequences.levels), "state": states, "next_state": states}
        return _by_chain(draws._asdict(), _DIMS, coords)

    def _by_worker(self, variables: Mapping[str, Floats]) -> Any:
        group = _by_chain(variables, dict.fromkeys(variables, ("worker",)), self._workers).astype(np.float32)
        for variable in group.data_vars.values():
            variable.encoding = {"zlib": True, "complevel": 1}
        return group


def _by_chain(
    variables: Mapping[str, Floats], dims: Mapping[str, tuple[str, ...]], coords: Mapping[str, Any]
) -> Any:
    """A dataset of pooled draws, split into their chains again."""
    import xarray as xr

    split = {
        name: (("chain", "draw", *dims[name]), values.reshape(-1, DRAWS, *values.shape[1:]))
        for name, values in variables.items()
    }
    group = xr.Dataset(split, coords)
    return group.assign_coords(chain=np.arange(group.sizes["chain"]), draw=np.arange(DRAWS))

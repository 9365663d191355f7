"""posterior.nc, as ArviZ expects it, for every model and engine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescrowd.inference.storage import stored
from bayescrowd.messages.errors import InputError
from bayescrowd.messages.options import option

MAX_DRAWS = 100_000
MIN_DRAWS = 10

type Variables = Mapping[str, tuple[tuple[str, ...], Any]]
"""Arrays by name, each with the names of its axes."""


@dataclass(frozen=True)
class Sampling:
    chains: int = 4
    draws: int = 250
    seed: int = 0
    prior_predictive: bool = False
    """Whether to draw from the prior too."""

    def __post_init__(self) -> None:
        if self.chains < 2 or self.draws < MIN_DRAWS or self.chains * self.draws > MAX_DRAWS:
            raise InputError(
                f"give at least 2 {option('chains')} and {MIN_DRAWS} {option('draws')}, with chains times draws "
                f"at most {MAX_DRAWS:,}"
            )

    def within(self, draws: int) -> "Sampling":
        """With about that many draws in all, if that is fewer."""
        return replace(self, draws=min(self.draws, max(MIN_DRAWS, draws // self.chains)))


def plain_group(variables: Variables, names: Mapping[str, Iterable[str]]) -> Any:
    """A dataset. Those of its axes that are in `names` get them as coordinates."""
    import xarray as xr

    group = xr.Dataset(dict(variables))
    return group.assign_coords({axis: stored.names(names[axis]) for axis in names if axis in group.dims})


def drawn_group(variables: Variables, names: Mapping[str, Iterable[str]]) -> Any:
    """The same, of arrays that start with the axes chain and draw."""
    compact = {
        name: (("chain", "draw", *axes), values.astype(np.float32) if values.dtype.kind == "f" else values)
        for name, (axes, values) in variables.items()
    }
    group = plain_group(compact, names)
    return group.assign_coords(
        {axis: np.arange(size) for axis, size in group.sizes.items() if axis not in names}
    )


def tree_of(groups: Mapping[str, Any]) -> Any:
    import xarray as xr

    # ArviZ's summary fails on an axis named label, since it makes one of its own.
    named = {
        name: each.rename(label="answer") if "label" in each.dims else each for name, each in groups.items()
    }
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs={"format": stored.FORMAT}), **named})


def groups_of(tree: Any) -> dict[str, Any]:
    return {name: node.to_dataset() for name, node in tree.children.items()}

"""The fit of a user's own PyMC model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescrowd.inference.checks import caveats
from bayescrowd.inference.result import Fit
from bayescrowd.messages.caveats import Caveat
from bayescrowd.messages.errors import InputError
from bayescrowd.models.custom import VARIABLE
from bayescrowd.numerics.arrays import Floats

WITHOUT_VOTE = "without_vote"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OwnFit(Fit):
    """Its beliefs are the model's own. What needs beliefs that the model did not give is refused."""

    owner = Fit.__name__

    @property
    def approximate(self) -> bool:
        return True

    @cached_property
    def probabilities(self) -> Floats:
        return np.asarray(self.posterior["posterior_mean"][VARIABLE].values)

    @property
    def class_shares(self) -> Floats:
        return np.asarray(self.probabilities[~self.log.control].mean(axis=0))

    @cached_property
    def without_vote(self) -> Floats:
        if WITHOUT_VOTE not in self.posterior["posterior_mean"]:
            raise InputError(
                f"this needs to know what the model {self.model} says of a task without one of its votes: add the "
                "votes to it with `bayescrowd.models.observe`, and fit again"
            )
        return np.asarray(self.posterior["posterior_mean"][WITHOUT_VOTE].values)

    def _on_the_labeller(self) -> Iterator[Caveat]:
        yield from caveats.on_gold(self.validated, self.sample.gold)
        if "posterior_predictive" not in self.posterior:
            yield Caveat(
                "no-predictive-check",
                f"Nothing has checked whether the model {self.model} suits these votes. For that check, add the "
                "votes with `bayescrowd.models.observe`, with probabilities that sum to 1 over the labels.",
            )

"""A user's own PyMC model: its fit, and what is worked out from its draws."""

from bayescrowd.inference.own.fitting import fit_own
from bayescrowd.inference.own.result import OwnFit

__all__ = ["OwnFit", "fit_own"]

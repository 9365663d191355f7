"""A user's own PyMC model: its fit, and what is worked out from its draws."""

from bayescrowd.inference.own.fitting import fit_own
from bayescrowd.inference.own.result import NotInModel, OwnFit

__all__ = ["NotInModel", "OwnFit", "fit_own"]

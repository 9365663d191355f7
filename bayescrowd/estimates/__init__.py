"""Numbers about all tasks, with intervals: shares, accuracy, differences between groups, and agreement."""

from bayescrowd.estimates.accepting import Accepted
from bayescrowd.estimates.checking import check
from bayescrowd.estimates.result import Estimates, estimate

__all__ = ["Accepted", "Estimates", "check", "estimate"]

from .aggregator import Aggregator
from .checks.comparison import Comparison, compare, predictive_check
from .fitted import Fitted
from .fitting import fit
from .kinds.form import FormFit
from .kinds.result import KindFit, PairFit
from .labeller.additive import Labeller
from .loading import AnyFit, class_fit, fit_of, load, opened
from .result import Fit
from .sharded.result import ShardedFit

__all__ = [
    "Aggregator",
    "AnyFit",
    "Comparison",
    "Fit",
    "Fitted",
    "FormFit",
    "KindFit",
    "Labeller",
    "PairFit",
    "ShardedFit",
    "class_fit",
    "compare",
    "fit",
    "fit_of",
    "load",
    "opened",
    "predictive_check",
]
